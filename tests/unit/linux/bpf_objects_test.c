// Checks the instructions of every BPF object that the build has compiled.
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <linux/bpf.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/unit/unit.h"

static const char *program_path;

// Returns the number of additions.
static size_t assert_only_plain_additions(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	assert_non_null(elf);
	size_t additions = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const Elf_Data *data = elf_getdata(section, NULL);
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) || !data)
			continue;
		const struct bpf_insn *code = data->d_buf;
		for (size_t i = 0; i < data->d_size / sizeof(*code); i++) {
			if (BPF_CLASS(code[i].code) != BPF_STX || BPF_MODE(code[i].code) != BPF_XADD)
				continue;
			if (code[i].imm != BPF_ADD)
				fail_msg("%s has the atomic operation %#x. Use atomic_add.", path, code[i].imm);
			additions++;
		}
	}
	elf_end(elf);
	return additions;
}

static void atomics_are_those_that_arm64_has_before_linux_5_18(void **state)
{
	int folder_length = (int)(strrchr(program_path, '/') - program_path);
	CLEANUP(freep) char *pattern = xasprintf("%.*s/../../../../skeletons/*.bpf.o", folder_length, program_path);
	glob_t objects;
	assert_int_equal(glob(pattern, 0, NULL, &objects), 0);
	size_t additions = 0;
	for (size_t i = 0; i < objects.gl_pathc; i++)
		additions += assert_only_plain_additions(objects.gl_pathv[i]);
	globfree(&objects);
	assert_true(additions > 0);
}

int main(int argc, char **argv)
{
	program_path = argv[0];
	elf_version(EV_CURRENT);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(atomics_are_those_that_arm64_has_before_linux_5_18),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
