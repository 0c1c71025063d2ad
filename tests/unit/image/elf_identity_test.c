#include "image/elf_identity.h"

#include "tests/unit/image/elf_fixture.h"

static void other_files_are_refused(void **state)
{
	write_file("text", "#!/bin/sh\n");
	CLEANUP(closep) int fd = open("text", O_RDONLY);
	struct elf_file file;
	struct error err;
	assert_int_equal(elf_file_open(fd, &file, &err), -ENOEXEC);
}

static void build_id_and_segment_are_the_linkers(void **state)
{
	shell("echo 'int main(){}' | gcc -xc - -no-pie -Wl,--build-id=0x0123abcd -o program");
	CLEANUP(closep) int fd = open("program", O_RDONLY);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error err;
	assert_int_equal(elf_file_open(fd, &file, &err), 0);
	CLEANUP(freep) struct elf_identity *identity = elf_identity_create(&file);
	assert_string_equal(identity->build_id, "0123abcd");
	uint64_t offset = offset_of("program", "main");
	const struct elf_segment *segment = elf_identity_mapped_segment(identity, offset & -(uint64_t)getpagesize());
	assert_non_null(segment);
	assert_int_equal(offset - segment->offset + segment->vaddr, number_from("nm program | grep ' main$'"));
	assert_null(elf_identity_mapped_segment(identity, 1 << 30));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(build_id_and_segment_are_the_linkers),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
