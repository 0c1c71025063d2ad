// Internal to the model of awaits: the way of an await to its visitor, on which it gets the line and the kind that only
// its method's code or other awaits tell, and stands in for those that a pause of the recording missed.
#pragma once
#include "base/map.h"
#include "trace/awaits.h"

// Start with the first four.
struct await_output {
	struct trace *trace;
	enum stack_detail detail;
	trace_await_visitor *visit;
	void *context;
	struct map methods; // Of struct await_method, by process and function.
	struct held_await *held;
	size_t held_count, held_capacity;
};

// The runtime reports both ends of an await of a Task, also to a window that began in between. Of any other await it
// says only that the method stops and goes on.
enum await_form {
	AWAIT_OF_TASK,
	AWAIT_OF_OTHER,
	AWAIT_OF_EITHER, // It began before the runtime reported any.
};

// For an await as it begins at a known line. Its kind may be unknown.
void await_output_note_line(struct await_output *output, const struct trace_await *await, enum await_form form);
// For an await that has ended, or is open. An await of a Task comes whole, however many pauses it spans. Any other must
// have gone on whenever the recording ran between its times.
void await_output_add(struct await_output *output, struct trace_await await, enum await_form form);
// Gives out what is held.
void await_output_flush(struct await_output *output);
void await_output_free(struct await_output *output);
