// A Windows program that hands many files to dxcompiler.dll, which lies beside it. Each line of standard input is a
// file's name and DXC's arguments, between tabs. For each it prints "accepted", or "refused" and DXC's messages.
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

typedef struct {
    void **methods;
} Object;

typedef struct {
    const void *bytes;
    size_t size;
    UINT encoding;
} Source;

// Positions in the tables of methods of IUnknown, IDxcCompiler3, IDxcResult and IDxcBlob.
enum { RELEASE = 2, COMPILE = 3, GET_STATUS = 3, GET_ERRORS = 5, GET_BYTES = 3, GET_SIZE = 4 };
enum { MOST_ARGUMENTS = 32, MOST_BYTES = 1 << 26 };

static const GUID compiler_class = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID compiler_type = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID result_type = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

#define CALL(type, object, method, ...) ((type(*)())(object)->methods[method])(object, ##__VA_ARGS__)

static void judge(Object *compiler, wchar_t *line) {
    static char text[MOST_BYTES];
    const wchar_t *arguments[MOST_ARGUMENTS];
    UINT count = 0;
    for (wchar_t *word = wcstok(line, L"\t\r\n"); word && count < MOST_ARGUMENTS; word = wcstok(NULL, L"\t\r\n"))
        arguments[count++] = word;
    FILE *file = count ? _wfopen(arguments[0], L"rb") : NULL;
    if (!file)
        exit(2);
    Source source = {text, fread(text, 1, sizeof text, file), CP_UTF8};
    fclose(file);

    Object *result = NULL, *messages = NULL;
    HRESULT status = CALL(HRESULT, compiler, COMPILE, &source, arguments, count, NULL, &result_type, &result);
    if (result)
        CALL(HRESULT, result, GET_STATUS, &status);
    printf("\f%s\n", FAILED(status) ? "refused" : "accepted");
    if (FAILED(status) && result && SUCCEEDED(CALL(HRESULT, result, GET_ERRORS, &messages)) && messages)
        fwrite(CALL(void *, messages, GET_BYTES), 1, CALL(size_t, messages, GET_SIZE), stdout);
    if (result)
        CALL(ULONG, result, RELEASE);
    fflush(stdout);
}

int wmain(void) {
    HMODULE library = LoadLibraryW(L"dxcompiler.dll");
    HRESULT (*create)(const GUID *, const GUID *, Object **) = (void *)GetProcAddress(library, "DxcCreateInstance");
    Object *compiler = NULL;
    if (!create || FAILED(create(&compiler_class, &compiler_type, &compiler)))
        return fputs("cannot load dxcompiler.dll\n", stderr), 2;
    for (wchar_t line[4096]; fgetws(line, sizeof line / sizeof *line, stdin);)
        judge(compiler, line);
    return 0;
}
