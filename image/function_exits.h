// The instructions at which an x86-64 function leaves: its returns and its tail calls.
#pragma once
#include "base/cursor.h"

#define MAX_KEPT_EXITS 8
#define MAX_DECODED_FUNCTION_SIZE (1 << 20)

struct function_exits {
	uint64_t addresses[MAX_KEPT_EXITS]; // The first ones, returns before tail calls.
	size_t count;			    // Of all.
	bool jumps_to_entry;
};

// `code` is the whole function, which lies at `address`, without its exception handlers. None on another CPU.
struct function_exits function_exits_find(struct cursor code, uint64_t address);
