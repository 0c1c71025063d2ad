// Pairs the entries and exits of --calls by the stack pointer, and tells what became of the calls without an exit.
#pragma once
#include "base/map.h"
#include "events/call_events.h"

enum call_outcome {
	CALL_RETURNED,
	CALL_THREW,   // It has no exit, and an exception was thrown beneath it. It is timed until the last such throw.
	CALL_UNTIMED, // Its exit had no breakpoint, or lies outside the recording.
};

struct paired_call {
	enum call_outcome outcome;
	uint64_t start_ns, duration_ns, cpu_ns;
	uint64_t stack_pointer;
	uint64_t name_key; // call_name_key of its function.
	void *user;	   // NULL if its entry was not seen.
};

// Start with the first two members. Thread keys are opaque, and differ between processes too.
struct call_pairs {
	void (*ended)(void *context, const struct paired_call *call);
	void *context;
	struct map threads;
};

// `name` is a function's short name, "Cart.Add".
uint64_t call_name_key(const char *name);
// The part of an event's Function that follows its module. It replaces the content of `text` with the whole.
const char *call_short_name(struct buffer *text, const struct call_payload *payload);

// Returns whether a call of that name seems to be open on the thread already.
bool call_pairs_enter(struct call_pairs *pairs, uint64_t thread_key, const struct paired_call *call);
void call_pairs_exit(struct call_pairs *pairs, uint64_t thread_key, uint64_t time_ns, const struct call_payload *exit);
bool call_pairs_has_open(const struct call_pairs *pairs, uint64_t thread_key);
// An exception, with the name keys of its stack's frames, which this overwrites. Returns the call that has lasted
// longest among those, or NULL.
const struct paired_call *call_pairs_throw(struct call_pairs *pairs, uint64_t thread_key, uint64_t time_ns,
					   uint64_t *frames, size_t frame_count);
// Ends the open calls, and frees everything.
void call_pairs_finish(struct call_pairs *pairs);
