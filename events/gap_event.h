// A gap as the event RecTrace/Gap. The event carries its own words, so a reader can show a kind that it does not know.
#pragma once
#include "base/buffer.h"
#include "events/gaps.h"
#include "nettrace-format/schema.h"

// u32 Number, text Kind, text Source, u32 Pid, text Process, u64 FromNs, u64 UntilNs, u64 Count, text Subject,
// bool Uncounted, text Text. An event supersedes an earlier one with its Number.
extern const struct event_schema own_gap;

// Appends the payload for a trace that starts at start_ns. FromNs and UntilNs count from there; 0 means no bound.
void gap_event_put(struct buffer *payload, const struct gap *gap, uint32_t number, uint64_t start_ns);
// Calls `put` with the payload of each gap that has changed since that revision of the list and bears on that time.
// Those that hide a loss come first, in case not all fit.
void gap_events_for_each(const struct gaps *gaps, uint64_t revision, uint64_t start_ns, uint64_t end_ns,
			 void (*put)(void *context, const struct buffer *payload), void *context);
