// Where an assembly's async methods await, and what, as their IL tells it. Immutable once read.
#pragma once
#include "image/pe_file.h"

struct il_await {
	uint32_t token; // Of its state machine's MoveNext.
	uint32_t il_offset;
	uint32_t callee_at; // In the names.
	bool is_task;	    // It awaits a Task. A ValueTask may hold one too.
};

// A zeroed struct is empty.
struct il_awaits {
	struct il_await *items; // By token and offset.
	size_t count, capacity;
	struct buffer names;
};

// What is malformed, or beyond its caps on time and memory, is left out.
void il_awaits_read(struct il_awaits *awaits, const struct pe_file *pe);
// Those of one method.
const struct il_await *il_awaits_find(const struct il_awaits *awaits, uint32_t token, size_t *ret_count);
// The method whose result it awaits: "System.Threading.SemaphoreSlim.WaitAsync". "" for a variable or a generic method.
const char *il_await_callee(const struct il_awaits *awaits, const struct il_await *await);
size_t il_awaits_size(const struct il_awaits *awaits);
// Also serves as a CLEANUP guard.
void il_awaits_free(struct il_awaits *awaits);
