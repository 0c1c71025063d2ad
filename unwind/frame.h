// The registers of one frame, and the steps from it to its caller. It knows a stack copy, and nothing of code.
#pragma once
#include "unwind/capture.h"

struct frame {
	const struct capture *capture;
	uint64_t ip;
	bool interrupted; // ip is the next instruction to run, rather than a return address.
	bool sp_is_exact; // On arm64 a frame record does not tell where the caller's frame starts.
	uint64_t known;	  // A bit for each register.
	uint64_t registers[REG_COUNT];
};

void frame_init(struct frame *frame, const struct capture *capture);
// False if the address lies outside the copy.
bool frame_read(const struct frame *frame, uint64_t address, uint64_t *ret);

// Each turns the frame into its caller's, or returns false and leaves it as it was.
bool frame_step(struct frame *frame, const struct unwind_rule *rule);
bool frame_step_by_pointer(struct frame *frame);
