// Numbers the frames that a file uses, in the order of their first use, be they code or not.
#pragma once
#include "base/map.h"
#include "trace/trace.h"

// Stands for the stack of a sample that has none.
#define NO_STACK_TEXT "[no stack]"

// The texts of frames that are not code. Each empties `out` and returns the text in it.
const char *process_frame_text(struct buffer *out, const struct trace_process *process); // "name (pid)"
const char *label_frame_text(struct buffer *out, const char *label);			 // "[label]"
// The same for a frame's text, with INFERRED_MARK.
const char *inferred_frame_text(struct buffer *out, const char *text);

// Beyond enum frame_kind: a label, or the lack of a stack.
#define NAME_NOT_CODE (FRAME_MANAGED + 1)

struct frame_name {
	uint32_t number;
	unsigned kind; // An enum frame_kind, or NAME_NOT_CODE.
	char text[];
};

// A zeroed struct is empty.
struct frame_names {
	struct frame_name **items;
	size_t count;
	size_t capacity;
	struct map by_address;
	struct buffer scratch;
};

// Of the node's function, which has another number where it is inferred. NULL is the frame of a sample without a stack.
uint32_t frame_names_of_code(struct frame_names *names, const struct trace_stack *node);
uint32_t frame_names_of_label(struct frame_names *names, const char *label);
// Also serves as a CLEANUP guard.
void frame_names_free(struct frame_names *names);
