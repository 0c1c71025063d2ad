// Internal to the trace model: which events of a file an earlier file of its host has told already.
//
// Files of one recording repeat each other by time. A rotation's file begins by restating what is open, at the very
// instant at which the last one ended; dumps of a ring overlap; a copy repeats everything. Two recorders that ran at
// once repeat each other only for the processes and the kinds of event that both recorded.
#pragma once
#include "base/map.h"
#include "trace/trace.h"

// One for each file. A zeroed struct is for a file that repeats nothing.
struct file_repeats {
	uint64_t end_ns;     // No event from then on is a repeat.
	uint64_t own_end_ns; // The same for the repeats of its own recording; 0 if there are none.
	bool is_seamless;    // It starts as those end. Its late events came too late for the last file, and are new.
	struct map *others;  // For each pid and type, the same end for other recordings. May be NULL.
};

// What the first pass keeps while it is in a host's files. A zeroed struct is empty.
struct repeat_search {
	struct map ends;      // By the address of the recording's id.
	struct map sightings; // By pid and type.
	bool has_several_recordings;
};

void repeat_search_begin_file(struct repeat_search *search, struct file_repeats *repeats, const char *recording,
			      uint64_t start_ns);
// For each event of a host that has several recordings, before it is tested.
void repeat_search_see(struct repeat_search *search, struct file_repeats *repeats, const char *recording,
		       const struct trace_event *event);
void repeat_search_end_file(struct repeat_search *search, const char *recording, uint64_t end_ns);
void repeat_search_free(struct repeat_search *search);

bool file_repeats_hold(const struct file_repeats *repeats, const struct trace_event *event);
void file_repeats_free(struct file_repeats *repeats);

static inline bool is_repeat(const struct file_repeats *repeats, const struct trace_event *event)
{
	return event->time_ns < repeats->end_ns && file_repeats_hold(repeats, event);
}
