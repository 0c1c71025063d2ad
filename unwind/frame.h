// The registers of one frame, and the steps from it to its caller. It knows a stack copy, and nothing of code.
#pragma once
#include "unwind/capture.h"
#include "unwind/cfi_row.h"

struct stack_copy {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

struct frame {
	const struct capture *capture;
	struct stack_copy stack; // Of the capture's stacks, the one that the frame is on.
	uint64_t ip;
	bool interrupted; // ip is the next instruction to run, rather than a return address.
	bool sp_is_exact; // On arm64 a frame record does not tell where the caller's frame starts.
	uint64_t known;	  // A bit for each register.
	uint64_t registers[REG_COUNT];
};

void frame_init(struct frame *frame, const struct capture *capture);
// False if the address lies outside the copy.
bool frame_read(const struct frame *frame, uint64_t address, uint64_t *ret);
// False if its value is unknown. The number REG_COUNT is the instruction pointer.
bool frame_read_register(const struct frame *frame, unsigned number, uint64_t *ret);
// Moves the frame to the capture's second stack, if it is on the first and the second holds the address.
bool frame_enter_interrupted_stack(struct frame *frame, uint64_t address);

// Without an exact stack pointer, only a rule that is based on the frame pointer is of use.
static inline bool frame_suits_rule(const struct frame *frame, const struct unwind_rule *rule)
{
	return frame->sp_is_exact || (rule->kind == RULE_OFFSET && rule->cfa_register == REG_FP);
}

// Each turns the frame into its caller's, or returns false and leaves it as it was.
bool frame_step(struct frame *frame, const struct unwind_rule *rule);
// Slow, but it restores every register.
bool frame_step_by_row(struct frame *frame, const struct cfi_row *row);
bool frame_step_by_pointer(struct frame *frame);
