// A trace's awaits, each counted once: at the innermost async method of the app's own code.
//
// An await of a library's async method lasts as long as it does, and is of the kind that the library awaited longest.
// Time in which an async method of the app is beneath an await, also through WhenAll, Task.Run, an iterator or a
// library, is that method's. Awaits that no method of the app is behind are left out.
#pragma once
#include "trace/scan.h"

enum await_kind {
	AWAIT_UNKNOWN,
	AWAIT_DELAY, // Any timer.
	AWAIT_SEMAPHORE,
	AWAIT_CHANNEL,	    // For something to read.
	AWAIT_FULL_CHANNEL, // For room to write.
	AWAIT_SIGNAL,	    // A TaskCompletionSource.
	AWAIT_SOCKET,
	AWAIT_PIPE,
	AWAIT_FILE,
	AWAIT_POOL,   // Task.Run, Task.Yield or Parallel.
	AWAIT_METHOD, // A library's async method, of which no more is known.
	AWAIT_KIND_COUNT,
};

// "semaphore"
const char *await_kind_name(enum await_kind kind);

// A gate is an await that other work can end: of a semaphore, a signal or a channel. Work has passed it from then on,
// with the tasks that it starts and those that await it, until it ends an await of that kind itself. Work that takes
// turns is thus woken by work that has passed the same gate, and a consumer is not. A gate goes by its function.
struct trace_await {
	uint64_t begin_ns, end_ns;	   // Not clipped to the scope.
	double factor;			   // It stands for so many; at least 1.
	const struct trace_thread *thread; // On which its method last began an await.
	const struct trace_stack *stack;   // Its leaf is the method.
	const struct trace_frame *place;   // Its line, or else its function.
	const struct trace_request *request;
	const struct trace_frame *passed_gate; // By its own work; or NULL.
	const struct trace_frame *wakers_gate; // Passed by the work that ended it; or NULL.
	enum await_kind kind;
	bool is_open;	       // It had not ended with the trace, or with its process.
	bool began_before;     // The recording did, and it counts from there.
	bool is_stand_in;      // No await of its own: an estimate for a pause of the recording, or a later part.
	bool is_line_inferred; // The runtime gave none, and only this one in its method fits.
};

// The await lasts for the call, and what it points to as long as the trace.
typedef void trace_await_visitor(void *context, const struct trace_await *await);

// For one scan. It gives `visit` the awaits of the scope's threads, requests and activities, of all times and in no
// order. `release`, unless NULL, takes the context as the scan is freed.
struct trace_listener awaits_listener(struct trace *trace, const struct trace_scope *scope, enum stack_detail detail,
				      trace_await_visitor *visit, void *context, void (*release)(void *));
