// What a source could tell of a thread's stack at one moment. The pointers are borrowed, and need not be aligned.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/unwind_rule.h"

struct capture {
	const void *kernel_frames; // 64-bit addresses, leaf first.
	size_t kernel_frame_count;

	bool has_registers;
	bool is_at_entry; // Its function has yet to touch the stack.
	uint64_t ip;
	uint64_t registers[REG_COUNT]; // By DWARF number.
	const void *code;	       // The instructions at ip, or NULL.
	size_t code_size;
	const void *stack; // From the stack pointer upwards.
	size_t stack_size;
	const void *red_zone; // The RED_ZONE_SIZE bytes below the stack pointer, or NULL.
	// If that stack is a signal handler's own: the one that the signal interrupted, from this address upwards.
	// Likewise the stack of a goroutine that the thread has left for a while.
	const void *interrupted_stack;
	size_t interrupted_size;
	uint64_t interrupted_address;
	// These two describe the interrupted stack, if there is one.
	size_t unread_end;	 // Up to this offset, the copy may have zeros in place of pages that could not be read.
	bool stack_complete;	 // The copy reaches the top of the stack.
	uint64_t thread_pointer; // If the source took that for the top, and can leave the thread's data out; else 0.

	// With registers: the frame-pointer chain that the kernel walked, starting with ip, to go on from where the
	// copy ends. Without: return addresses that a runtime walked, to be taken as they are.
	const void *chain;
	size_t chain_count;
	bool chain_cut; // The walk stopped at a limit.

	// Of the .NET activity that the thread worked for.
	bool has_activity_id;
	uint32_t activity_id[4];
};

// NULL if there is no capture, or it has no id.
static inline const uint8_t *capture_activity_id(const struct capture *capture)
{
	return capture && capture->has_activity_id ? (const uint8_t *)capture->activity_id : NULL;
}
