#include "ir/eval/eval.h"
#include "test/unit/unit.h"
#include "tools/run/run.h"

static Binding *buffer_of(Type *element, bool column_major) {
    Binding **bindings = NULL;
    bindings_add(&bindings, "data", type_buffer(SPACE_STORAGE, element), (Layout){.column_major = column_major},
                 INTERP_BINDING_RULES);
    return bindings[0];
}

static Text npy_file(const char *header, const void *numbers, size_t size) {
    Text file = NULL;
    text_append_span(&file, (uint8_t[]){0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, strlen(header), 0}, 10);
    text_append(&file, header);
    text_append_span(&file, numbers, size);
    return file;
}

static const char *printed(const Binding *binding) {
    Text text = NULL;
    print_binding(&text, binding, false);
    return text;
}

UNIT_TEST(reads_big_endian_numbers_in_fortran_order) {
    const uint8_t numbers[] = {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0xff, 0xfa};
    Text file = npy_file("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", numbers, sizeof numbers);
    Binding *binding = buffer_of(type_vector(T_I32, 3), false);
    read_npy(binding, "file", file, LEN(file));
    ck_assert_str_eq(printed(binding), "type: int32_t\n1\n2\n3\n0\n4\n5\n-6\n0\n");
}

UNIT_TEST(a_matrix_is_saved_by_rows_whatever_its_layout) {
    Type *matrix = type_matrix(type_vector(T_I32, 2), 2);
    Binding *by_columns = buffer_of(matrix, true), *by_rows = buffer_of(matrix, false);
    set_binding_from_text(by_columns, "1 2 3 4");
    ck_assert_str_eq(printed(by_columns), "type: int32_t\n1\n3\n2\n4\n");
    Text file = NULL;
    write_npy(&file, by_columns);
    ck_assert_uint_eq((LEN(file) - 4 * sizeof(int32_t)) % 64, 0);
    read_npy(by_rows, "file", file, LEN(file));
    ck_assert_str_eq(printed(by_rows), "type: int32_t\n1\n2\n3\n4\n");
}

static void read_floats(void *file) { read_npy(buffer_of(T_F32, false), "file", file, LEN((Text)file)); }

static void expect_refusal(Text file, const char *reason) {
    ck_assert(!context_run(context_current(), read_floats, file));
    ck_assert_ptr_nonnull(strstr(context_take_diagnostics(context_current()), reason));
}

UNIT_TEST(refuses_damaged_files) {
    const float one = 1;
    expect_refusal(npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", &one, 4), "ends before");
    expect_refusal(npy_file("{'descr': '<c8', 'fortran_order': False, 'shape': ()}", &one, 4), "must hold");
    expect_refusal(npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (1", &one, 4), "no valid shape");
    expect_refusal(npy_file("{'descr': '<f4', 'shape': (4000000000, 4000000000, 4000000000)}", &one, 4),
                   "no valid shape");
    expect_refusal(npy_file("{'descr': '<f4', 'shape': (1,)}", &one, 4), "no 'fortran_order'");
    Text cut = npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}", &one, 4);
    arrsetlen(cut, 20);
    expect_refusal(cut, "ends within its header");
}
