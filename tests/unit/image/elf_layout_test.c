#include "image/elf_layout.h"

#include <fcntl.h>

#include "tests/unit/unit.h"

// The headers are those of this program, changed in memory.
static void a_section_or_a_relocation_outside_the_layout_is_left_out(void **state)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	assert_int_equal(elf_file_open(fd, &file, &(struct error){ 0 }), 0);
	Elf64_Shdr *data = (Elf64_Shdr *)elf_file_section_named(&file, ".data");
	data->sh_addr = UINT64_C(1) << 60;
	// Without the writable segments, every relocation points past the end.
	for (size_t i = 0; i < file.segment_count; i++)
		if (file.segments[i].p_flags & PF_W)
			file.segments[i].p_type = PT_NULL;
	CLEANUP(elf_layout_free) struct elf_layout layout = elf_layout_read(&file);
	assert_non_null(layout.bytes);
	assert_int_equal(elf_layout_at(&layout, layout.size - 1).left, 1);
	assert_int_equal(elf_layout_at(&layout, layout.size + 1).left, 0);
	assert_null(elf_layout_identifier(&layout, data->sh_addr));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		a_section_or_a_relocation_outside_the_layout_is_left_out) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
