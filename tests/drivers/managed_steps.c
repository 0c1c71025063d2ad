// managed_steps COMMAND...: single-steps a .NET program's main thread from one SIGWINCH to the next, keeping a stack
// of the calls that it sees, and compares that with the unwind rule at every managed instruction and return address.
// Then compares the extents of jitted methods with the program's perf map. Prints counts as JSON.
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/file.h"
#include "image/elf_file.h"
#include "unwind/arch.h"
#include "unwind/jit_method.h"
#include "unwind/r2r_rule.h"

#define MAX_REGIONS 1024
#define MAX_CALLS 4096

enum code_kind {
	NATIVE,
	JITTED,
	PRECOMPILED,
	STUB,
	CODE_KIND_COUNT
};

struct region {
	uint64_t start, end, offset;
	enum code_kind kind;
	struct r2r_image *image;
};

// The caller's registers.
struct call {
	uint64_t sp, fp, base, ip, link;
};

struct tracee {
	pid_t pid;
	int memory;
	struct region regions[MAX_REGIONS];
	size_t region_count;
	struct call calls[MAX_CALLS];
	size_t depth;
	bool may_replace, at_marker, was_in_runtime;
	unsigned checked[CODE_KIND_COUNT], wrong[CODE_KIND_COUNT];
	unsigned dropped_stubs, replaced, methods, transient, wrong_extents;
};

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct tracee *t = context;
	return file_read_at(t->memory, bytes, size, address) == 0;
}

static uint64_t word_at(struct tracee *t, uint64_t address)
{
	uint64_t word;
	return read_memory(t, address, &word, sizeof(word)) ? word : 0;
}

static bool transfer(const struct tracee *t, enum __ptrace_request how, long set, void *bytes, size_t size)
{
	return ptrace(how, t->pid, set, &(struct iovec){ bytes, size }) == 0;
}

#if defined(__x86_64__)

#define MAX_INSTRUCTION_SIZE 15
#define DEBUG_CONTROL 7
#define TRAP_FLAG 0x100

static struct call read_registers(struct tracee *t)
{
	struct user_regs_struct now = { 0 };
	transfer(t, PTRACE_GETREGSET, NT_PRSTATUS, &now, sizeof(now));
	return (struct call){ now.rsp, now.rbp, now.rbx, .ip = now.rip };
}

// 0 if the step was no call.
static uint64_t return_address_of_step(struct tracee *t, struct call before, struct call now)
{
	uint64_t pushed = now.sp == before.sp - 8 ? word_at(t, now.sp) : 0;
	return pushed > before.ip && pushed <= before.ip + MAX_INSTRUCTION_SIZE ? pushed : 0;
}

static bool set_debug_register(const struct tracee *t, size_t number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, t->pid, offsetof(struct user, u_debugreg) + number * sizeof(long), value) == 0;
}

// The address 0 removes it.
static bool set_breakpoint(const struct tracee *t, uint64_t address)
{
	if (!address)
		return set_debug_register(t, DEBUG_CONTROL, 0);
	// A context that the runtime has saved and restored keeps the flag set.
	size_t flags = offsetof(struct user, regs.eflags);
	ptrace(PTRACE_POKEUSER, t->pid, flags, ptrace(PTRACE_PEEKUSER, t->pid, flags, NULL) & ~TRAP_FLAG);
	return set_debug_register(t, 0, address) && set_debug_register(t, DEBUG_CONTROL, 1);
}

#else

#define BREAK_IN_USER_CODE 0x1e5

// A step makes an exclusive store fail, for ever. So this carries out one that is next.
static struct call read_registers(struct tracee *t)
{
	struct user_regs_struct now = { 0 };
	transfer(t, PTRACE_GETREGSET, NT_PRSTATUS, &now, sizeof(now));
	uint32_t word = word_at(t, now.pc), value = word & 31, base = word >> 5 & 31, status = word >> 16 & 31;
	if ((word & 0x3fe07c00) == 0x08007c00 && base < 31 && status < 31 &&
	    pwrite(t->memory, &(uint64_t){ value < 31 ? now.regs[value] : 0 }, 1 << (word >> 30), now.regs[base]) > 0) {
		now.regs[status] = 0;
		now.pc += 4;
		transfer(t, PTRACE_SETREGSET, NT_PRSTATUS, &now, sizeof(now));
	}
	return (struct call){ now.sp, now.regs[29], now.regs[19], now.pc, now.regs[30] };
}

static uint64_t return_address_of_step(struct tracee *t, struct call before, struct call now)
{
	uint32_t word = now.link == before.ip + 4 ? word_at(t, before.ip) : 0;
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000 ? now.link : 0; // bl, blr
}

static bool set_breakpoint(const struct tracee *t, uint64_t address)
{
	uint64_t state[] = { 0, address, address ? BREAK_IN_USER_CODE : 0 };
	return transfer(t, PTRACE_SETREGSET, NT_ARM_HW_BREAK, state, sizeof(state));
}

#endif

static bool has_returned(const struct call *call, struct call now)
{
	return now.sp > call->sp || (now.sp == call->sp && (!HAS_LINK_REGISTER || now.ip == call->ip));
}

static void forget_regions(struct tracee *t)
{
	while (t->region_count)
		r2r_image_destroy(t->regions[--t->region_count].image);
}

static void read_regions(struct tracee *t)
{
	forget_regions(t);
	CLEANUP(freep) char *path = xasprintf("/proc/%d/maps", t->pid);
	FILE *maps = fopen(path, "re");
	for (char line[PATH_MAX]; fgets(line, sizeof(line), maps) && t->region_count < MAX_REGIONS;) {
		struct region region = { 0 };
		char mode[5], file[sizeof(line)] = "";
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %[^\n]", &region.start, &region.end, mode,
		       &region.offset, file);
		if (mode[2] != 'x')
			continue;
		CLEANUP(closep) int fd = open(file, O_RDONLY | O_CLOEXEC);
		struct pe_file pe;
		struct error err;
		if (!*file || strstr(file, "doublemapper"))
			region.kind = JITTED;
		else if (pe_file_find(fd, region.offset, &pe) && r2r_image_create(&pe, &region.image, &err) == 0)
			region.kind = PRECOMPILED;
		t->regions[t->region_count++] = region;
	}
	fclose(maps);
}

static struct region region_of(const struct tracee *t, uint64_t address)
{
	for (size_t i = 0; i < t->region_count; i++)
		if (address >= t->regions[i].start && address < t->regions[i].end)
			return t->regions[i];
	return (struct region){ .kind = NATIVE };
}

static enum code_kind find_rule(struct tracee *t, uint64_t address, bool interrupted, struct unwind_rule *rule)
{
	struct region region = region_of(t, address);
	uint8_t code[MANAGED_CODE_PEEK];
	struct code_point point = { interrupted, code, MIN(sizeof(code), region.end - address) };
	if (region.kind == NATIVE || !read_memory(t, address, code, point.code_size))
		return NATIVE;
	struct jit_extent extent;
	struct jit_method *method;
	if (region.image) {
		*rule = r2r_rule(region.image, address - region.start + region.offset, &point);
		if (rule->kind != RULE_NONE)
			return PRECOMPILED;
	} else if (jit_method_create(ELF_MACHINE, read_memory, t, region.start, address - !interrupted, &extent,
				     &method) == 0) {
		*rule = jit_method_rule(method, address, &point);
		jit_method_destroy(method);
		// On-stack replacement enters a method from a call into the runtime that never returns. From .NET 11
		// on, the call returns, and the old code jumps.
		if (address == extent.start && rule->cfa_offset > RULE_AT_ENTRY.cfa_offset && t->depth > 1) {
			t->replaced++;
			t->depth -= t->was_in_runtime;
		}
		return JITTED;
	}
	*rule = managed_stub_rule(&point);
	return STUB;
}

static uint64_t restore(struct tracee *t, struct saved_register saved, uint64_t cfa, uint64_t current)
{
	return saved.where == SAVED_SAME ? current : word_at(t, cfa + saved.offset);
}

static void check(struct tracee *t, bool interrupted, struct call now)
{
	struct unwind_rule rule;
	enum code_kind kind = t->depth ? find_rule(t, now.ip, interrupted, &rule) : NATIVE;
	// The precode of .NET 6 makes a call only to pass its own address, which the callee pops at once.
	if (kind == NATIVE || (kind == STUB && !interrupted))
		return;
	const struct call *caller = &t->calls[t->depth - 1];
	uint64_t cfa = (rule.cfa_register == REG_FP ? now.fp : now.sp) + rule.cfa_offset;
	uint64_t return_address = restore(t, rule.return_address, cfa, now.link) & CODE_ADDRESS_MASK;
	t->checked[kind]++;
	if (rule.kind == RULE_OFFSET && cfa == caller->sp && return_address == caller->ip &&
	    restore(t, rule.fp, cfa, now.fp) == caller->fp && restore(t, rule.base, cfa, now.base) == caller->base)
		return;
	// The unwinder drops a stub's rule if that leads to no code.
	if (kind == STUB && !region_of(t, return_address).end)
		t->dropped_stubs++;
	else if (t->wrong[kind]++ < 10)
		fprintf(stderr, "kind %d at %" PRIx64 " (%016" PRIx64 "): the frame is off by %" PRId64 "\n", kind,
			now.ip, __builtin_bswap64(word_at(t, now.ip)), cfa - caller->sp);
}

static void follow_step(struct tracee *t, struct call before, struct call now)
{
	t->was_in_runtime = region_of(t, before.ip).kind == NATIVE;
	while (t->depth && has_returned(&t->calls[t->depth - 1], now))
		t->depth--;
	struct call call = { before.sp, now.fp, now.base, .ip = return_address_of_step(t, before, now) };
	if (call.ip && t->depth < MAX_CALLS) {
		check(t, false, call);
		t->calls[t->depth++] = call;
	}
	check(t, true, now);
}

// Jitted code may make one call that never returns, to be replaced on the stack.
static bool may_never_return(const struct tracee *t)
{
	for (size_t i = t->depth; t->may_replace && !t->replaced && i--;) {
		enum code_kind kind = region_of(t, t->calls[i].ip).kind;
		if (kind != NATIVE)
			return kind == JITTED;
	}
	return false;
}

// Most instructions are the runtime's own, so its inner calls run at full speed up to a breakpoint. Its entry points
// are stepped, since they may jump on to the method that they have bound.
static void finish_native_call(struct tracee *t, struct call *now)
{
	if (!t->depth || region_of(t, now->ip).kind != NATIVE)
		return;
	const struct call *call = &t->calls[t->depth - 1];
	if (region_of(t, call->ip).kind != NATIVE || may_never_return(t))
		return;
	for (int status; !has_returned(call, *now) && !t->at_marker; *now = read_registers(t)) {
		bool is_in_recursion = now->ip == call->ip;
		if (!set_breakpoint(t, is_in_recursion ? 0 : call->ip) ||
		    ptrace(is_in_recursion ? PTRACE_SINGLESTEP : PTRACE_CONT, t->pid, NULL, NULL) < 0 ||
		    waitpid(t->pid, &status, 0) < 0)
			break;
		t->at_marker = WSTOPSIG(status) == SIGWINCH;
	}
	set_breakpoint(t, 0);
	if (!t->at_marker && has_returned(call, *now))
		follow_step(t, *now, *now);
}

// False if the program ends before its next SIGWINCH.
static bool run_to_marker(struct tracee *t, enum __ptrace_request how)
{
	struct call before = { 0 };
	for (long signal = 0; signal != SIGWINCH && !t->at_marker;) {
		int status;
		if (ptrace(how, t->pid, NULL, signal) < 0 || waitpid(t->pid, &status, 0) < 0 || !WIFSTOPPED(status))
			return false;
		signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
		if (how == PTRACE_SINGLESTEP && !signal) {
			struct call now = read_registers(t);
			follow_step(t, before, now);
			finish_native_call(t, &now);
			before = now;
		}
	}
	return true;
}

static void check_extent(struct tracee *t, uint64_t start, uint64_t size, const char *name)
{
	struct jit_extent extent = { 0 };
	struct jit_method *method = NULL;
	int rc = jit_method_create(ELF_MACHINE, read_memory, t, region_of(t, start).start, start + size - 1, &extent,
				   &method);
	jit_method_destroy(method);
	bool is_dynamic = strstr(name, "dynamicClass::") && !strstr(name, "IL_STUB");
	t->methods++;
	t->transient += extent.transient;
	if (rc == 0 && extent.start == start && extent.end == start + size && extent.transient == is_dynamic)
		return;
	t->wrong_extents++;
	fprintf(stderr, "%" PRIx64 "+%" PRIx64 " gives %d, %" PRIx64 "-%" PRIx64 ", transient %d:%s", start, size, rc,
		extent.start, extent.end, extent.transient, name);
}

static void check_extents(struct tracee *t)
{
	CLEANUP(freep) char *path = xasprintf("/tmp/perf-%d.map", t->pid);
	FILE *map = fopen(path, "re");
	if (!map)
		return;
	unlink(path);
	for (char line[1 << 16]; fgets(line, sizeof(line), map) && strchr(line, '\n');) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t size = strtoull(rest, &rest, 16);
		if (strncmp(rest, " stub", 5) != 0 && region_of(t, start).kind == JITTED)
			check_extent(t, start, size, rest);
	}
	fclose(map);
}

// The two take turns at every step, which is far cheaper on one CPU.
static void share_cpu(pid_t pid)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	sched_setaffinity(pid, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	CLEANUP(freep) struct tracee *t = xcalloc(1, sizeof(*t));
	t->may_replace = !getenv("DOTNET_TieredCompilation");
	t->pid = fork();
	if (t->pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	if (t->pid < 0 || waitpid(t->pid, NULL, 0) < 0 || !run_to_marker(t, PTRACE_CONT))
		return 1;
	CLEANUP(freep) char *path = xasprintf("/proc/%d/mem", t->pid);
	t->memory = open(path, O_RDWR | O_CLOEXEC);
	read_regions(t);
	share_cpu(t->pid);
	if (!run_to_marker(t, PTRACE_SINGLESTEP))
		return 1;
	read_regions(t);
	check_extents(t);
	forget_regions(t);
	ptrace(PTRACE_DETACH, t->pid, NULL, NULL);
	waitpid(t->pid, NULL, 0);
	printf("{\"jitted\":%u,\"wrong_jitted\":%u,\"precompiled\":%u,\"wrong_precompiled\":%u,\"stubs\":%u,"
	       "\"wrong_stubs\":%u,\"dropped_stubs\":%u,\"replaced\":%u,\"methods\":%u,\"transient\":%u,\"wrong_"
	       "extents\":%u}\n",
	       t->checked[JITTED], t->wrong[JITTED], t->checked[PRECOMPILED], t->wrong[PRECOMPILED], t->checked[STUB],
	       t->wrong[STUB], t->dropped_stubs, t->replaced, t->methods, t->transient, t->wrong_extents);
	return 0;
}
