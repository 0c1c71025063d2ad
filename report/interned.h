// Internal to the view: texts, frames and stacks, each kept once. A zeroed struct is empty.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "report/trace.h"

struct interned {
	struct map texts;	   // By hash.
	struct map frames_by_text; // By the address of the interned text.
	struct map stacks_by_step; // By a hash of the caller and the frame.
	struct view_frame **frames;
	size_t frame_count, frame_capacity;
	struct view_stack **stacks;
	size_t stack_count, stack_capacity;
	struct buffer scratch;
};

void interned_free(struct interned *interned);
// The text ends at its first zero, if it has one.
const char *intern_bytes(struct interned *interned, const void *bytes, size_t size);
const char *intern_text(struct interned *interned, const char *text);
// module and function may be NULL.
const struct view_frame *intern_frame(struct interned *interned, const char *module, const char *function,
				      enum frame_kind kind);
const struct view_stack *intern_stack(struct interned *interned, const struct view_stack *caller,
				      const struct view_frame *frame);
