// Internal to the trace model: texts, records, frames and stacks, each kept once. A zeroed struct is empty.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "trace/trace.h"

struct trace_interned {
	struct map texts;      // By hash.
	struct map records;    // By hash.
	struct map functions;  // By the address of the interned text.
	struct map type_sizes; // Of the methods whose names leave it open, by the address of the interned name.
	struct map locations;  // By hash.
	struct map lines;      // By hash.
	char **text_slabs;
	size_t text_slab_count, text_slab_capacity;
	char *text_room; // What is left of the latest slab.
	size_t text_room_size;
	struct trace_frame **frames;
	size_t frame_count, frame_capacity;
	// Stacks far outnumber the rest, so they lie in slabs, and their hash table holds only indexes, plus 1.
	struct trace_stack **slabs;
	size_t slab_count, slab_capacity;
	size_t stack_count;
	uint32_t *slots;
	size_t slot_count;	  // Zero or a power of two.
	struct app_code app_code; // Of all processes, as they share their frames.
	size_t joined_count;	  // Its frames and stacks when their functions were last joined.
	struct buffer scratch;
};

void interned_free(struct trace_interned *interned);
// The text ends at its first zero, if it has one.
const char *intern_bytes(struct trace_interned *interned, const void *bytes, size_t size);
const char *intern_text(struct trace_interned *interned, const char *text);
// A copy that lasts as long, for a text that seldom recurs. Equal texts get different addresses.
const char *interned_copy_text(struct trace_interned *interned, const void *bytes, size_t size);
const struct trace_stack *interned_stack_at(const struct trace_interned *interned, size_t index);
// A copy of a struct. Equal bytes give one pointer, so zero its padding.
const void *intern_record(struct trace_interned *interned, const void *bytes, size_t size);
// module and function may be NULL.
const struct trace_frame *intern_function(struct trace_interned *interned, const char *module, const char *function,
					  enum frame_kind kind);
// The function of a symbol in that module. A NativeAOT program's method is in its assembly instead.
const struct trace_frame *intern_symbol(struct trace_interned *interned, const char *module, const char *symbol,
					enum frame_kind kind);
const struct trace_frame *intern_unnamed_function(struct trace_interned *interned, const char *module, uint64_t start);
// Returns the function itself if there is no line and it was not inlined.
const struct trace_frame *intern_line(struct trace_interned *interned, const struct trace_frame *function,
				      const char *file, uint32_t line, uint32_t extra_lines, bool is_inlined);
// Returns the location that equals `wanted`, whose own frame is not looked at.
struct trace_location *intern_location(struct trace_interned *interned, const struct trace_location *wanted);
const struct trace_stack *intern_stack_node(struct trace_interned *interned, const struct trace_stack *caller,
					    const struct trace_frame *frame, bool is_inferred);

static inline const struct trace_stack *intern_stack(struct trace_interned *interned, const struct trace_stack *caller,
						     const struct trace_frame *frame)
{
	return intern_stack_node(interned, caller, frame, false);
}
