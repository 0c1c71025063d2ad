// The ways in which a recording can fall short. To add one, give it a line here and a row in gap_kinds.c.
#pragma once
#include <stdbool.h>

#include "events/source.h"

// The numbers may change between releases. The names in gap_kinds.c may not.
enum gap_kind {
	// What went wrong with one .NET runtime. These come first, so that a set of them fits in 32 bits.
	GAP_RUNTIME_STOPPED,
	GAP_RUNTIME_SILENT,
	GAP_SOCKET_SEARCH_STUCK,
	GAP_DIAGNOSTICS_DISABLED,
	GAP_SOCKET_NOT_FOUND,
	GAP_SOCKET_DENIED,
	GAP_OPEN_FILES_LIMIT,
	GAP_CONNECTION_BROKEN,
	GAP_RUNTIME_TOO_OLD,
	GAP_SESSION_REFUSED,
	GAP_RUNTIME_LACKS_USER_EVENTS,
	GAP_PERF_MAP_UNAVAILABLE,
	GAP_PERF_MAP_PATH_TAKEN,
	GAP_METHOD_EVENTS_LOST,
	GAP_SESSION_RESTARTED,
	GAP_RECORDER_SUSPENDED,
	GAP_SESSION_CUT_SHORT,

	// .NET events as a whole.
	GAP_USER_EVENTS_UNAVAILABLE,
	GAP_USER_EVENTS_NOT_OPENED,
	GAP_PROC_READ_STUCK,
	GAP_PROVIDER_NOT_REACHED,
	GAP_PROVIDER_WITHOUT_KEYWORDS,
	GAP_PROVIDER_IDLE,
	GAP_PROVIDER_SILENT_AT_LEVEL,
	GAP_PROVIDER_SILENT,

	// Counts of events. Whoever adds one of these names its source.
	GAP_LOST_IN_KERNEL,
	GAP_LOST_IN_RUNTIME,
	GAP_LOST_IN_RECORDER,
	GAP_LATE_EVENTS,

	// What the kernel allowed.
	GAP_KERNEL_TIME_HIDDEN,
	GAP_PERF_UNAVAILABLE,
	GAP_BPF_UNAVAILABLE,
	GAP_RINGS_OVER_BUFFERSIZE,
	GAP_RINGS_OVER_CGROUP_SHARE,
	GAP_SAMPLE_RINGS_SHRUNK,
	GAP_TRACEPOINTS_REFUSED,
	GAP_TRACEPOINTS_SLOW_TO_CLOSE,
	GAP_SAMPLE_RATE_LOWERED,

	// What the kernel drops without counting it.
	GAP_SAMPLES_THROTTLED,
	GAP_SAMPLES_SKIPPED,
	GAP_CLOCK_EVENTS_THROTTLED,
	GAP_TRACEPOINT_HIDDEN,
	GAP_PRIVILEGED_PROGRAM_HIDDEN,
	GAP_PRIVILEGED_PROGRAM_LATE,
	GAP_NEW_THREADS_MISSED,
	GAP_CPU_ADDED,
	GAP_BPF_PROGRAMS_SKIPPED,
	GAP_LAST_LOSS_UNREPORTED,

	// What the recorder's own limits allowed. `bytes` is its memory budget.
	GAP_MEMORY_DROPPED_EVENTS,
	GAP_MEMORY_HURRIED_EVENTS,
	GAP_MEMORY_CUT_STACKS,
	GAP_MEMORY_LACKED_FOR_NAMES,
	GAP_MEMORY_LACKED_FOR_FILE,
	GAP_MEMORY_LACKED_FOR_STREAM,
	GAP_MEMORY_CUT_BUFFERSIZE,
	GAP_MEMORY_SHORTENED_RING,
	GAP_MEMORY_RAN_OUT,
	GAP_MEMORY_FILLED_BY_TRACE,
	GAP_OPEN_FILES_RAN_OUT,

	// Waits.
	GAP_WAITS_BPF_UNAVAILABLE,
	GAP_WAITS_KERNEL_HIDDEN,
	GAP_WAITS_THROTTLING_HIDDEN,
	GAP_WAITS_WITHOUT_WAKERS,
	GAP_WAIT_RINGS_OVERFLOWED,
	GAP_WAITS_WITHOUT_STACKS,
	GAP_WAITS_OF_TOO_MANY_THREADS,
	GAP_OPEN_WAITS_NOT_LISTED,
	GAP_OPEN_WAITS_TRUNCATED,
	GAP_DUMP_LACKS_OPEN_WAITS,

	// Names of code.
	GAP_KERNEL_SYMBOLS_UNAVAILABLE,
	GAP_SYMBOLS_LATE,
	GAP_HOT_CODE_STRIPPED,

	// Something of one file or process was skipped.
	GAP_FILE_NOT_OPENED,
	GAP_FILE_NOT_UNDERSTOOD,
	GAP_TOO_MANY_UNWIND_RULES,
	GAP_TOO_MANY_SYMBOLS,
	GAP_TOO_MANY_THREADS,
	GAP_TOO_MANY_MAPPINGS,
	GAP_TOO_MUCH_GENERATED_CODE,
	GAP_PERF_MAP_FOREIGN,
	GAP_PERF_MAP_NOT_REGULAR,
	GAP_PERF_MAP_STALE,
	GAP_PERF_MAP_LONG_LINES,

	// The flight recorder. A trigger's text is the subject.
	GAP_RING_SHORTENED,
	GAP_TRIGGER_HELD_OFF,
	GAP_TRIGGER_SAW_NO_GC,
	GAP_TRIGGER_SAW_SHORTER_PAUSES,
	GAP_TRIGGER_SAW_NO_EXCEPTION,
	GAP_TRIGGER_SAW_OTHER_EXCEPTIONS,
	GAP_TRIGGER_SAW_NO_LONG_ACTIVITY,
	GAP_TRIGGER_SAW_LOWER_LOAD,
	GAP_TRIGGER_SAW_NO_TRACEPOINT,
	GAP_TRIGGER_SAW_NO_EVENTS,
	GAP_TRIGGER_SAW_OTHER_EVENTS,
	GAP_TRIGGER_SAW_NO_EXIT,
	GAP_TRIGGER_SAW_NO_OOM,

	GAP_KIND_COUNT,
};

#define GAP_RUNTIME_KIND_COUNT (GAP_SESSION_CUT_SHORT + 1)
_Static_assert(GAP_RUNTIME_KIND_COUNT <= 32, "a set of the runtime's kinds is kept in an unsigned");

// How the gaps of a kind are kept and shown.
enum gap_listing {
	GAP_LIST_SINGLY,     // Each has its own note.
	GAP_LIST_BY_PROCESS, // One note names the first few processes and counts the others.
	GAP_LIST_AS_EXAMPLE, // Only the first few gaps of all such kinds have a note.
	GAP_LIST_AS_TOTAL,   // The counts are summed for each source, and these notes come before all others.
};

struct gap_kind_info {
	const char *name;
	enum gap_listing listing;
	enum source source; // Ignored for GAP_LIST_AS_TOTAL.
	const char *words;  // The cause and the remedy. gap_notes.c lists the {placeholders}.
	// Events may be missing that nobody could count, so the number of lost events is only a lower bound.
	bool is_uncounted;
};

extern const struct gap_kind_info gap_kinds[GAP_KIND_COUNT];

// False if no kind has that name.
bool gap_kind_find(const char *name, enum gap_kind *ret);
