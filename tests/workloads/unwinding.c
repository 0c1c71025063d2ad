// Stacks that take more than the usual rules to unwind. Each command is "VERB MS", and is run by run_VERB.
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"
#include "tests/workloads/native/workload.h"

#define TURNS 100000
#define SIGNAL_STACK_SIZE (128 << 10)
#define PAGE 4096

static int64_t end_us;

int64_t thread_cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static FRAME void work(void)
{
	for (int turn = 0; turn < TURNS; turn++)
		__asm__ volatile("");
}

#if defined(__x86_64__)
#define FUNCTION(name, body)                                                                       \
	__asm__(".pushsection .text; .type " #name ", @function; " #name ": .cfi_startproc\n" body \
		"\n.cfi_endproc; .size " #name ", . - " #name "; .popsection")
#define LOOP "mov $100000, %ecx; 1: dec %ecx; jnz 1b\n"

// CFA = [rsp - 8] + 8, and the frame holds a duplicate of that word.
void in_red_zone(void);
FUNCTION(in_red_zone, "mov %rsp, %rax; .cfi_def_cfa rax, 8; sub $256, %rsp; and $-64, %rsp\n"
		      "mov %rax, (%rsp); mov %rax, -8(%rsp); .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n" LOOP
		      "mov -8(%rsp), %rsp; .cfi_def_cfa rsp, 8; ret");

// CFA = [rsp + r9 * 8] + 8, as in OpenSSL's Montgomery multiplication.
void in_expression(void);
FUNCTION(in_expression, "mov %rsp, %rax; .cfi_def_cfa rax, 8; sub $256, %rsp; mov $5, %r9d; mov %rax, (%rsp, %r9, 8)\n"
			".cfi_escape 0x0f, 10, 0x77, 0, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8\n" LOOP
			"mov (%rsp, %r9, 8), %rsp; .cfi_def_cfa rsp, 8; ret");

// The outer frame is based on r13, which the inner one saves and overwrites.
void on_r13(void (*function)(void));
FUNCTION(on_r13, "push %r13; .cfi_def_cfa_offset 16; .cfi_offset r13, -16; mov %rsp, %r13; .cfi_def_cfa_register r13\n"
		 "sub $100, %rsp; and $-64, %rsp; call saves_r13\n"
		 "mov %r13, %rsp; .cfi_def_cfa_register rsp; pop %r13; .cfi_def_cfa_offset 8; ret");
FUNCTION(saves_r13, "push %r13; .cfi_def_cfa_offset 16; .cfi_offset r13, -16; xor %r13d, %r13d; call *%rdi\n"
		    "pop %r13; .cfi_def_cfa_offset 8; ret");

static FRAME void run_rules(void)
{
	while (thread_cpu_us() < end_us) {
		in_red_zone();
		in_expression();
		on_r13(work);
	}
}
#endif

static FRAME void run_vfork(void)
{
	while (thread_cpu_us() < end_us) {
		pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject.
		if (child == 0)
			_exit(0);
		waitpid(child, NULL, 0);
	}
}

static FRAME void in_inner_handler(int number)
{
	(void)number;
	work();
}

static FRAME void in_handler(int number)
{
	(void)number;
	work();
	raise(SIGUSR2);
}

static FRAME void run_signal_stack(void)
{
	static char memory[SIGNAL_STACK_SIZE];
	if (sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL) < 0)
		err(1, "sigaltstack");
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler, .sa_flags = SA_ONSTACK }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = in_inner_handler, .sa_flags = SA_ONSTACK }, NULL);
	while (thread_cpu_us() < end_us)
		raise(SIGUSR1);
}

// The linker's marks.
extern char image_start[] __asm__("__executable_start");
extern char movable_start[] __asm__("__start_movable");

// It has a page to itself.
static FRAME __attribute__((section("movable"), aligned(PAGE))) void in_moved_code(void)
{
	for (int turn = 0; turn < TURNS; turn++)
		__asm__ volatile("");
	work();
}
__asm__(".pushsection movable, \"ax\"; .subsection 1; .balign 4096; .popsection");

static void move_code(void)
{
	char copy[PAGE];
	memcpy(copy, movable_start, PAGE);
	if (mmap(movable_start, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	    MAP_FAILED)
		err(1, "mmap");
	memcpy(movable_start, copy, PAGE);
	mprotect(movable_start, PAGE, PROT_READ | PROT_EXEC);
}

static FRAME void run_moved(void)
{
	while (thread_cpu_us() < end_us)
		in_moved_code();
}

static FRAME void probed_inner(void)
{
	work();
}

static FRAME void probed_outer(void)
{
	probed_inner();
}

static FRAME void probed_often(void)
{
	(void)getppid();
}

// A uretprobe that fires in this thread alone, and ends with the descriptor. The code's offset in the file is its
// distance from the start of the image.
static int probe_return_of(void (*function)(void))
{
	char type[16] = "";
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	if (!file || !fgets(type, sizeof(type), file))
		err(1, "the kernel has no uprobes");
	fclose(file);
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = strtol(type, NULL, 10),
					.config = 1,
					.uprobe_path = (uintptr_t) "/proc/self/exe",
					.probe_offset = (uintptr_t)function - (uintptr_t)image_start };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static FRAME void run_probed(void)
{
	const int fds[] = { probe_return_of(probed_outer), probe_return_of(probed_inner),
			    probe_return_of(probed_often) };
	while (thread_cpu_us() < end_us) {
		probed_outer();
		for (int i = 0; i < 10; i++)
			probed_often();
	}
	for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
		close(fds[i]);
}

// Runs a BPF program of that name, which is attached to nothing, and unloads it.
static void run_program(const char *name)
{
	static struct bpf_insn code[2000];
	const size_t count = sizeof(code) / sizeof(*code);
	for (size_t i = 0; i < count; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | (i ? BPF_MUL : BPF_MOV), .imm = 3 };
	code[count - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	static union bpf_attr load, test;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insn_cnt = count;
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "MIT";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
	int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	static char packet[64];
	test.test.prog_fd = fd;
	test.test.data_in = (uintptr_t)packet;
	test.test.data_size_in = sizeof(packet);
	test.test.repeat = 1000;
	while (thread_cpu_us() < end_us) {
		test.test.data_size_out = 0;
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test)) < 0)
			err(1, "bpf");
	}
	close(fd);
}

static FRAME void run_first_program(void)
{
	run_program("first");
}

static FRAME void run_second_program(void)
{
	run_program("second");
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n");
	end_us = thread_cpu_us() + 1000 * strtol(command ?: "", NULL, 10);
	if (!strcmp(verb, "vfork"))
		run_vfork();
#if defined(__x86_64__)
	else if (!strcmp(verb, "rules"))
		run_rules();
#endif
	else if (!strcmp(verb, "signal-stack"))
		run_signal_stack();
	else if (!strcmp(verb, "move"))
		move_code();
	else if (!strcmp(verb, "moved"))
		run_moved();
	else if (!strcmp(verb, "probed"))
		run_probed();
	else if (!strcmp(verb, "first-program"))
		run_first_program();
	else if (!strcmp(verb, "second-program"))
		run_second_program();
	else
		errx(2, "unknown verb %s", verb);
	printf("{\"pid\":%d}\n", getpid());
	fflush(stdout);
}
