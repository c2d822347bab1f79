// RUN: sd-run %s 2> %t | FileCheck %s --match-full-lines
// RUN: FileCheck %s --check-prefix=WARN --implicit-check-not=warning: < %t

//TEST_INPUT: set output = out ubuffer(data=[5 5 5], stride=4)
RWStructuredBuffer<int> output;
groupshared int board[2];

[numthreads(1, 1, 1)]
void computeMain()
{
    int local[2] = { 1, 2 };
    int far = output[2];
    // WARN: bounds.slang:[[@LINE+1]]:{{[0-9]+}}: warning: read out of bounds of 'output': index 5, but the size is 3
    output[0] = output[far];
    // A place is reported once, however often it runs.
    for (int i = 0; i < 4; i++)
        // WARN: bounds.slang:[[@LINE+1]]:{{[0-9]+}}: warning: write out of bounds of 'local': index -5, but the size is 2
        local[i - far] = 9;
    // WARN: bounds.slang:[[@LINE+1]]:{{[0-9]+}}: warning: write out of bounds of 'board'
    board[far] = 9;
    output[1] = local[0] + local[1] + board[0] + board[1];
}

// CHECK:      0
// CHECK-NEXT: 3
// CHECK-NEXT: 5
