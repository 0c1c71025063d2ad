// A gap is one way in which a recording fell short: events lost, a runtime not reached, a file not read. It is plain
// data, with no pointer into the recorder's state. gap_notes.h makes the words for people.
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "events/gap_kinds.h"

// How many gaps of one kind a list keeps, by the kind's listing.
#define MAX_SINGLE_GAPS 32
#define MAX_NAMED_PROCESSES 5
#define MAX_EXAMPLE_GAPS 6

// The words of a kind show which details it has. The other details are 0 or NULL.
struct gap {
	enum gap_kind kind;
	enum source source; // gaps_add takes it from the kind, except for GAP_LIST_AS_TOTAL.
	uint64_t time_ns;   // When it was first noticed.
	// The time that it affects, on the recording's clock. 0 stands for the start, and for the end.
	uint64_t from_ns, until_ns;
	bool is_uncounted; // gaps_add sets it if the kind has it.
	pid_t pid;	   // 0 if it is not about one process.
	const char *process_name;
	const char *app_name; // What the notes call the process instead; or NULL.
	// If this is not 0, the record has no details: it stands for that many gaps of its kind that were not kept.
	uint64_t omitted;
	struct buffer
		omitted_pids; // The list's own: those of them that still run, and a 0 for any that it cannot follow.
	uint64_t revision;    // That of the list, when this gap last changed.
	uint32_t number;      // The list gives it, and never gives it again.
	uint64_t seen_ns;     // When it was last added.
	uint64_t process_gone_ns; // When its process was found to have ended, or 0. It bears on no later time.

	uint64_t count, total; // "count of total"
	uint64_t bytes;
	double peak; // The highest value that a trigger saw: nanoseconds, or a percentage.
	uint64_t keywords;
	unsigned level;
	const char *subject; // A path, the names of files, or a trigger.
	const char *provider;
	const char *suggestion;	    // The name that the user may have meant.
	int error_number;	    // A positive errno.
	const char *cause, *remedy; // Those of a struct error.
};

// A list whose size is bounded, in the order of adding. A zeroed struct is an empty list. It is not thread-safe.
struct gaps {
	struct gap *items; // Their strings belong to the list.
	size_t count;
	size_t capacity;
	uint32_t next_number;
	uint64_t revision;	    // It grows with each change.
	uint64_t (*clock_ns)(void); // If set, it gives the time of a gap that is added without one.
	uint64_t start_ns;	    // The notes count time from here.
	// A bit for each source of which no events were asked, so that none can be missing.
	unsigned unrecorded_sources;
};

// Copies the gap and its strings. A gap that differs from a kept one only in its times widens that one's interval, and
// decides whether it is still open: so add a gap when it begins, and again with until_ns when it ends. A gap past its
// kind's limit is counted in one record with `omitted` set, and is counted again if it is repeated.
void gaps_add(struct gaps *gaps, const struct gap *gap);
// How much of a growing count has been told, and from what time the rest is. It starts zeroed.
struct told_count {
	uint64_t count, from_ns;
};

// Adds a gap with what the count has grown by, if anything. until_ns is 0 at the recording's end.
void gaps_add_growth(struct gaps *gaps, enum gap_kind kind, struct told_count *told, uint64_t count, uint64_t until_ns);
// Adds a gap whose details are a failure. `code` is the negative errno that came with err.
void gaps_add_error(struct gaps *gaps, enum gap_kind kind, int code, const struct error *err);
// Gives the app's name to the gaps that the running process of that pid has so far.
void gaps_name_app(struct gaps *gaps, pid_t pid, const char *app_name);
// Whether it affects a trace of that time.
bool gap_bears_on(const struct gap *gap, uint64_t start_ns, uint64_t end_ns);
// Whether events may be missing beyond those that were counted as lost.
bool gaps_have_uncounted(const struct gaps *gaps);
// Whether a .NET event of that process may have gone missing since that time, without being counted.
bool gaps_may_hide_dotnet_event(const struct gaps *gaps, pid_t pid, uint64_t since_ns);

// Sets process_gone_ns in the gaps whose processes have all ended.
void gaps_mark_gone(struct gaps *gaps, uint64_t now_ns, bool (*is_gone)(pid_t pid));
// Moves the gaps that were over before that time to another list, which makes room for new ones of their kinds.
void gaps_retire(struct gaps *gaps, uint64_t time_ns, struct gaps *past);
struct gaps gaps_copy(const struct gaps *gaps);
void gaps_free(struct gaps *gaps);
