// What kind of work a stack stands for: the app's, the garbage collector's, the JIT's and so on.
//
// The innermost frame decides. Where that is the runtime's own code, which ships without names, the frames around it
// do, and then the thread's name. What none of these explains is CATEGORY_UNKNOWN.
#pragma once
#include "trace/trace.h"

enum category {
	CATEGORY_UNKNOWN,
	CATEGORY_APP,
	CATEGORY_LIBRARY,
	CATEGORY_FRAMEWORK,
	CATEGORY_GC,
	CATEGORY_ALLOCATION,
	CATEGORY_JIT,
	CATEGORY_TYPE_LOADING,
	CATEGORY_EXCEPTIONS,
	CATEGORY_LOCKS,
	CATEGORY_INTEROP,
	CATEGORY_RUNTIME, // Its other services, where a name tells which: write barriers, stubs, its own start.
	CATEGORY_TRACING,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	CATEGORY_COUNT,
};

// For programs, "gc"; and for people, "the garbage collector".
const char *category_name(enum category category);
const char *category_description(enum category category);

// Remembers what each frame of one trace says. A zeroed struct is ready for use.
struct categorizer {
	struct frame_evidence *frames; // By index.
	size_t frame_capacity;
};

// The stack may be NULL, and may have a frame for each function, line or address. The thread may be NULL too, for a
// stack of many threads; more of those are unknown.
enum category categorizer_classify(struct categorizer *categorizer, const struct trace_stack *stack,
				   const struct trace_thread *thread);
// Also serves as a CLEANUP guard.
void categorizer_free(struct categorizer *categorizer);
