// The CPU's hardware breakpoints, in all present and future threads of one process. They change none of its memory and
// send it no signal, and the kernel removes them when their descriptors close.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define BREAKPOINT_COUNT 4

// A zeroed struct has none.
struct breakpoints {
	int (*fds)[BREAKPOINT_COUNT]; // For each thread that was there at the start.
	size_t thread_count, capacity;
};

// Tries one in the calling thread. ERROR_MACHINE, with cause and remedy, if it does not fire.
MUST_CHECK int breakpoints_check(struct error *err);

// Takes all of the process's breakpoints, switched off. Each hit will run the BPF program.
MUST_CHECK int breakpoints_open(struct breakpoints *set, pid_t pid, int program_fd, struct error *err);
void breakpoints_close(struct breakpoints *set);

// Moves one to an instruction, or to a word that is read or written; address 0 switches it off. Each thread runs
// without it for some microseconds. False if a thread did not get it.
bool breakpoints_move(const struct breakpoints *set, unsigned index, uint64_t address, bool is_word);
// As the kernel has counted them, whether or not the program ran.
uint64_t breakpoints_count_hits(const struct breakpoints *set);
