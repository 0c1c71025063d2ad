// One matching function of a process: the compilations that it has had, and the way into the present one. Everything
// here reads the process's memory or files, and can block.
#pragma once
#include "base/ranges.h"
#include "dotnet/method_entry.h"
#include "image/function_exits.h"
#include "record/calls/search.h"

#define MAX_COMPILATIONS 8

struct process_memory {
	pid_t pid;
	int fd;
	unsigned runtime_version;  // 0 if it is unknown.
	struct range runtime_code; // Known once a function has a cell.
};

struct compiled_code {
	uint64_t start;
	struct function_exits exits;
	bool is_final, is_partial; // As in struct call_match.
};

// A zeroed struct knows of no code.
struct function_code {
	bool is_native;
	uint64_t module_id, method_id, table;
	uint32_t row, row_count;
	struct method_entry entry;
	bool has_entry;
	bool has_run, has_precompiled;
	struct compiled_code compilations[MAX_COMPILATIONS]; // In the order in which they were found.
	size_t count;
	uint64_t current;      // Where the one starts that new calls enter, or 0.
	uint64_t unknown_code; // The last address that turned out to be none.
};

// Takes what a search has found.
void function_code_add(struct function_code *code, const struct process_memory *memory, const struct call_match *match);
// Asks the runtime's structures where calls go now.
void function_code_refresh(struct function_code *code, struct process_memory *memory);
// NULL if there is none yet.
const struct compiled_code *function_code_current(const struct function_code *code);
bool function_code_may_change(const struct function_code *code);
// As method_inliners_find.
size_t function_code_find_inliners(const struct function_code *code, const struct process_memory *memory, uint64_t *ids,
				   size_t max_count);
