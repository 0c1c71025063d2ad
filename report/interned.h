// Internal to the view: texts, frames and stacks, each kept once. A zeroed struct is empty.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "report/trace.h"

struct interned {
	struct map texts;	   // By hash.
	struct map frames_by_text; // By the address of the interned text.
	struct view_frame **frames;
	size_t frame_count, frame_capacity;
	// Stacks far outnumber the rest, so they lie in slabs, and their hash table holds only indexes, plus 1.
	struct view_stack **slabs;
	size_t slab_count, slab_capacity;
	size_t stack_count;
	uint32_t *slots;
	size_t slot_count; // Zero or a power of two.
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
struct view_stack *interned_stack_at(const struct interned *interned, size_t index);
