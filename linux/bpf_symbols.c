#include "linux/bpf_symbols.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols.skel.h"

// Before Linux 6.15, x86's list starts with offsets of per-CPU variables, of which the first few are 0.
#define TELLING_LINE_COUNT 16

struct bpf_symbols {
	struct symbols_bpf *skeleton;
};

static bool addresses_are_shown(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	if (!file)
		return false;
	bool is_shown = false;
	char line[1024];
	for (int i = 0; !is_shown && i < TELLING_LINE_COUNT && fgets(line, sizeof(line), file); i++)
		is_shown = strtoull(line, NULL, 16);
	fclose(file);
	return is_shown;
}

struct bpf_symbols *bpf_symbols_create(void)
{
	struct symbols_bpf *skeleton = addresses_are_shown() ? symbols_bpf__open_and_load() : NULL;
	return skeleton ? xmemdup(&(struct bpf_symbols){ skeleton }, sizeof(struct bpf_symbols)) : NULL;
}

void bpf_symbols_destroy(struct bpf_symbols *symbols)
{
	if (symbols)
		symbols_bpf__destroy(symbols->skeleton);
	free(symbols);
}

// Of several names for one function the kernel gives the first, which can be that of its copy for the boot or, for a
// system call without arguments, that for 32-bit programs.
static const char *usual_alias(char *name)
{
	static const char early[] = "__pi_", narrow[] = "__ia32_sys_", wide[] = "__x64_sys_";
	static const char *const plain_calls[] = {
		"fork",	   "getegid",	      "geteuid",      "getgid",	      "getpgrp",    "getpid",
		"getppid", "gettid",	      "getuid",	      "inotify_init", "munlockall", "ni_syscall",
		"pause",   "restart_syscall", "rt_sigreturn", "sched_yield",  "setsid",	    "sync",
		"uprobe",  "uretprobe",	      "vfork",	      "vhangup"
	};
	if (text_starts_with(name, early))
		return name + strlen(early);
	for (size_t i = 0; text_starts_with(name, narrow) && i < ARRAY_SIZE(plain_calls); i++)
		if (strcmp(name + strlen(narrow), plain_calls[i]) == 0)
			return memcpy(name + strlen(narrow) - strlen(wide), wide, sizeof(wide) - 1);
	return name;
}

// The answer is "name+0x10/0x200", then " [module]" if it has one; or just the address.
bool bpf_symbols_find(struct bpf_symbols *symbols, uint64_t address, struct kernel_symbol *ret)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address) };
	char *rest = symbols->skeleton->bss->answer;
	*rest = '\0';
	if (bpf_prog_test_run_opts(bpf_program__fd(symbols->skeleton->progs.describe), &run) < 0)
		return false;
	char *name = strsep(&rest, "+");
	uint64_t offset = rest ? strtoull(rest, &rest, 16) : 0;
	uint64_t size = rest && *rest == '/' ? strtoull(rest + 1, &rest, 16) : 0;
	if (offset >= size)
		return false;
	strsep(&rest, "[");
	*ret = (struct kernel_symbol){ { address - offset, address - offset + size },
				       usual_alias(name),
				       strsep(&rest, "] ") };
	return true;
}
