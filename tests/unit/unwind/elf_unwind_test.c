#include "unwind/elf_unwind.h"

#include "tests/unit/image/elf_fixture.h"
#include "unwind/frame.h"

struct loaded_file {
	struct elf_identity *identity;
	struct elf_unwind *unwind;
};

static struct loaded_file load(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error err;
	assert_int_equal(elf_file_open(fd, &file, &err), 0);
	struct elf_identity *identity = elf_identity_create(&file);
	return (struct loaded_file){ identity, elf_unwind_create(&file, identity) };
}

static void unload(struct loaded_file *file)
{
	elf_unwind_destroy(file->unwind);
	free(file->identity);
}

static struct unwind_rule find_rule(const struct loaded_file *file, uint64_t offset)
{
	uint64_t size;
	return elf_unwind_find_row(file->unwind, offset, &size);
}

// Optimised code with several epilogues remembers and restores rows.
static void a_rule_holds_for_as_long_as_its_row_says(void **state)
{
	CLEANUP(unload) struct loaded_file file = load("/proc/self/exe");
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	uint64_t start = offset_of(self, "cfi_rule_at"), size, longest = 0;
	for (uint64_t offset = start; offset < start + 8192; offset += size) {
		struct unwind_rule rule = elf_unwind_find_row(file.unwind, offset, &size);
		for (uint64_t i = 1; i < size; i++) {
			struct unwind_rule same = find_rule(&file, offset + i);
			assert_memory_equal(&same, &rule, sizeof(rule));
		}
		longest = MAX(longest, size);
	}
	assert_true(longest > 100);
}

#if defined(__x86_64__)
static const char described[] = ".globl _start; _start: .cfi_startproc; .cfi_undefined rip; hlt; .cfi_endproc\n"
				"framed: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
				"pushed: mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
				"body: hlt; .cfi_def_cfa r10, 0\n"
				"on_r10: hlt; .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0\n"
				"realigned: hlt; .cfi_escape 0x0f, 5, 0x77, 0x28, 0x06, 0x23, 8\n"
				"with_addend: hlt; .cfi_endproc\n"
				"beyond: hlt\n"
				"trampoline: .cfi_startproc; .cfi_signal_frame; .cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 6\n"
				"hlt; .cfi_def_cfa rsp, 8\n"
				"own_interruption: hlt; .cfi_endproc\n"
				"huge_register: .cfi_startproc; .cfi_undefined 100000000; hlt; .cfi_endproc\n";

static struct unwind_rule rule_at(const char *symbol, int distance)
{
	CLEANUP(unload) struct loaded_file file = load("tested");
	return find_rule(&file, offset_of("program", symbol) + distance);
}

static void assert_frame(struct unwind_rule rule, enum rule_kind kind, int reg, int offset)
{
	assert_int_equal(rule.kind, kind);
	assert_int_equal(rule.cfa_register, reg);
	assert_int_equal(rule.cfa_offset, offset);
	assert_int_equal(rule.return_address.where, SAVED_AT_CFA);
	assert_int_equal(rule.return_address.offset, -8);
}

static void assert_saved(struct saved_register saved, enum saved_where where, int offset)
{
	assert_int_equal(saved.where, where);
	assert_int_equal(saved.offset, offset);
}

static void assert_described_rules(const char *build)
{
	write_file("code.s", described);
	shell(build);
	assert_int_equal(rule_at("_start", 0).kind, RULE_OUTERMOST);
	assert_frame(rule_at("framed", 0), RULE_OFFSET, REG_SP, 8);
	assert_saved(rule_at("framed", 0).fp, SAVED_SAME, 0);
	assert_saved(rule_at("framed", 0).base, SAVED_SAME, 0);
	assert_frame(rule_at("pushed", 0), RULE_OFFSET, REG_SP, 16);
	assert_frame(rule_at("body", 0), RULE_OFFSET, REG_FP, 16);
	assert_saved(rule_at("body", 0).fp, SAVED_AT_CFA, -16);
	assert_frame(rule_at("on_r10", 0), RULE_OFFSET, 10, 0);
	assert_frame(rule_at("realigned", 0), RULE_DEREF, REG_FP, -8);
	assert_saved(rule_at("realigned", 0).fp, SAVED_AT_FP, 0);
	assert_frame(rule_at("with_addend", 0), RULE_DEREF, REG_SP, 40);
	assert_int_equal(rule_at("with_addend", 0).cfa_addend, 8);
	assert_int_equal(rule_at("beyond", 0).kind, RULE_NONE);
	assert_int_equal(rule_at("trampoline", 0).kind, RULE_SIGNAL);
	assert_int_equal(rule_at("own_interruption", 0).kind, RULE_GENERAL);
	assert_int_equal(rule_at("huge_register", 0).kind, RULE_NONE);
}

static void eh_frame_needs_no_header(void **state)
{
	assert_described_rules("gcc -nostdlib -static code.s -Wl,--no-eh-frame-hdr -o program && cp program tested");
}

static void eh_frame_needs_no_section_table(void **state)
{
	assert_described_rules("gcc -nostdlib -static code.s -Wl,--eh-frame-hdr -o program && cp program tested &&"
			       "dd if=/dev/zero of=tested bs=1 seek=60 count=4 conv=notrunc status=none");
}

static void debug_frame_serves_when_it_is_all_there_is(void **state)
{
	assert_described_rules("sed -i '1i .cfi_sections .debug_frame' code.s &&"
			       "gcc -nostdlib -static code.s -o program && cp program tested");
}

// Steps from a frame whose register N holds 0x1000 + N, and whose stack at 0x100 holds 0x2000, 0x2001 and so on.
static struct frame step_by_row(const char *symbol)
{
	static const uint64_t words[] = { 0x2000, 0x2001, 0x2002, 0x2003 };
	static struct capture capture = { .stack = words, .stack_size = sizeof(words) };
	for (int i = 0; i < REG_COUNT; i++)
		capture.registers[i] = i == REG_SP ? 0x100 : 0x1000 + i;
	CLEANUP(unload) struct loaded_file file = load("program");
	struct cfi_row row;
	assert_true(elf_unwind_find_whole_row(file.unwind, offset_of("program", symbol), &row));
	struct frame frame;
	frame_init(&frame, &capture);
	return frame_step_by_row(&frame, &row) ? frame : (struct frame){ 0 };
}

static void whole_rows_follow_every_kind_of_rule(void **state)
{
	write_file("code.s",
		   ".globl _start; _start: nop\n"
		   "jumps: .cfi_startproc; .cfi_register rip, rdx; .cfi_register rsp, r8; .cfi_offset r12, 8\n"
		   ".cfi_val_offset r13, 16; .cfi_undefined r14; hlt; .cfi_endproc\n"
		   "other_column: .cfi_startproc; .cfi_return_column r11; hlt; .cfi_endproc\n"
		   // rsp + (1 ? 24 : 8), by lit1, bra, lit8, skip, lit24, plus.
		   "branches: .cfi_startproc; .cfi_escape 0x0f, 12, 0x77, 0, 0x31, 0x28, 4, 0, 0x38, 0x2f, 1, 0, 0x48, "
		   "0x22\n"
		   "hlt; .cfi_endproc\n"
		   "loops: .cfi_startproc; .cfi_escape 0x0f, 5, 0x77, 8, 0x2f, 0xfd, 0xff; hlt; .cfi_endproc\n");
	shell("gcc -nostdlib -static code.s -o program");
	struct frame frame = step_by_row("jumps");
	assert_int_equal(frame.ip, 0x1001);
	assert_int_equal(frame.registers[REG_SP], 0x1008);
	assert_int_equal(frame.registers[12], 0x2002);
	assert_int_equal(frame.registers[13], 0x118);
	assert_int_equal(frame.registers[15], 0x100f);
	assert_int_equal(frame.known >> 12, 0xb);
	assert_int_equal(step_by_row("other_column").ip, 0x100b);
	assert_int_equal(step_by_row("branches").ip, 0x2002);
	assert_int_equal(step_by_row("loops").ip, 0);
}

static void plt_stub_accounts_for_its_push(void **state)
{
	shell("echo 'int getpid(); int main(){return getpid();}' |"
	      "gcc -xc - -fcf-protection=none -Wl,-z,lazy -o program && cp program tested");
	assert_frame(rule_at("getpid@plt", 6), RULE_OFFSET, REG_SP, 8);
	assert_frame(rule_at("getpid@plt", 11), RULE_OFFSET, REG_SP, 16);
}

static void code_without_tables_is_followed(void **state)
{
	write_file("code.s",
		   ".globl _start; _start: xor %ebp, %ebp; mov %rsp, %rdi; call root\n"
		   "saver: push %rbp; push %rbx; sub $24, %rsp; mov %rdi, %rbx; mov %rsi, %rbp; call leaf\n"
		   "returned: test %eax, %eax; jz 1f; call leaf; ud2; 1: add $24, %rsp; pop %rbx; pop %rbp; ret\n"
		   ".fill 300, 1, 0x90\n"
		   "root: push %rbx; sub $16, %rsp; call saver\n"
		   "in_root: call leaf\n"
		   "leaf: ret\n"
		   "dynamic: push %rbp; mov %rsp, %rbp; sub %rdi, %rsp\n"
		   "allocated: call leaf; leave; ret\n"
		   "stray: push %rax; call leaf\n"
		   "after_stray: ret\n");
	shell("gcc -nostdlib -static code.s -o program && strip program -o tested");
	assert_int_equal(rule_at("saver", -1).kind, RULE_OUTERMOST);
	assert_frame(rule_at("saver", 0), RULE_OFFSET, REG_SP, 8);
	assert_saved(rule_at("saver", 0).fp, SAVED_SAME, 0);
	assert_frame(rule_at("returned", -1), RULE_OFFSET, REG_SP, 48);
	assert_saved(rule_at("returned", -1).fp, SAVED_AT_CFA, -16);
	assert_saved(rule_at("returned", -1).base, SAVED_AT_CFA, -24);
	assert_frame(rule_at("in_root", -1), RULE_OFFSET, REG_SP, 32);
	assert_frame(rule_at("allocated", 0), RULE_OFFSET, REG_FP, 16);
	assert_int_equal(rule_at("after_stray", -1).kind, RULE_NONE);
}

static void musl_has_thread_roots_and_a_signal_trampoline(void **state)
{
	write_file("code.c", "#include <pthread.h>\n#include <signal.h>\n"
			     "int main() { pthread_t t; signal(2, SIG_IGN); return pthread_create(&t, 0, 0, 0); }");
	shell("musl-gcc -static code.c -o program && strip -R .debug_frame program -o tested");
	assert_int_equal(rule_at("__restore_rt", -1).kind, RULE_SIGNAL);
	assert_int_equal(rule_at("__restore_rt", 7).kind, RULE_SIGNAL);
	CLEANUP(unload) struct loaded_file file = load("tested");
	static const struct {
		const char *function;
		enum rule_kind kind;
	} roots[] = { { "_start", RULE_OUTERMOST },
		      { "__clone", RULE_OUTERMOST },
		      { "libc_start_main_stage2", RULE_OFFSET },
		      { "start", RULE_OFFSET } };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		CLEANUP(freep)
		char *first_return =
			xasprintf("objdump -d program | sed -n '/<%s>:/,$p' | grep -wm1 -A2 call | tail -n2 | grep :",
				  roots[i].function);
		CLEANUP(freep) char *start = xasprintf("nm program | grep ' %s$'", roots[i].function);
		uint64_t offset =
			number_from(first_return) - number_from(start) + offset_of("program", roots[i].function);
		assert_int_equal(find_rule(&file, offset - 1).kind, roots[i].kind);
	}
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_holds_for_as_long_as_its_row_says),
#if defined(__x86_64__)
		cmocka_unit_test(eh_frame_needs_no_header),
		cmocka_unit_test(eh_frame_needs_no_section_table),
		cmocka_unit_test(debug_frame_serves_when_it_is_all_there_is),
		cmocka_unit_test(whole_rows_follow_every_kind_of_rule),
		cmocka_unit_test(plt_stub_accounts_for_its_push),
		cmocka_unit_test(code_without_tables_is_followed),
		cmocka_unit_test(musl_has_thread_roots_and_a_signal_trampoline),
#endif
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
