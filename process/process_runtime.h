// What is known of the runtime that generates a process's code.
#pragma once
#include "base/jobs.h"
#include "events/switched_on.h"

// Where the names of generated code come from.
enum jit_source {
	JIT_FROM_PERF_MAP, // If it writes one.
	JIT_UNDECIDED,	   // The .NET side is still setting it up.
	JIT_FROM_EVENTS,
};

struct process_runtime {
	bool is_dotnet, is_python;
	uint64_t coreclr_mapped_ns; // 0 unless that happened during the recording.
	struct reached_runtime reached;
	enum jit_source jit_source;
	uint64_t jit_source_set_ns;
	uint64_t last_event_ns;
	bool has_activities; // One of its events has had an activity id.
};

// Whether it is worth waiting for the names of generated code.
static inline bool process_runtime_names_are_coming(const struct process_runtime *runtime, uint64_t now_ns)
{
	return runtime->jit_source == JIT_UNDECIDED && now_ns < runtime->jit_source_set_ns + JOB_PATIENCE_NS;
}
