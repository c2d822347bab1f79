// A test that includes this prints the first line whose expectation failed, or 0, and then 1 if any was checked.
RWStructuredBuffer<int> verdict;

void expectAt(int line, bool holds) {
    if (!holds && verdict[0] == 0)
        verdict[0] = line;
    verdict[1] = 1;
}

#define EXPECT(...) expectAt(__LINE__, all(__VA_ARGS__))
#define NEAR(actual, wanted) EXPECT(abs((actual) - (wanted)) <= 1e-5 * abs(wanted) + 1e-6)
