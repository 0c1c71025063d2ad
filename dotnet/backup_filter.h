// Picks from a backup stream the events that user_events did not deliver. One thread at a time.
//
// user_events drops an event of over 8 KB without a trace, and others when a ring is full. So a stream runs beside it
// with the same providers. A runtime writes each event to its sessions in turn, the older one first: the copy in the
// stream is a little later than the one in user_events, and earlier than the thread's next event.
#pragma once
#include "dotnet/event_layouts.h"

struct backup_filter;

struct event_fingerprint event_fingerprint_of(const struct undecoded_event *event);

// It remembers about that many events whose copies have not come. Beyond that, a copy that fits counts as delivered.
struct backup_filter *backup_filter_create(size_t limit);
void backup_filter_destroy(struct backup_filter *filter);

// Notes an event from user_events. False if it is too late, since its copy may have been picked already.
MUST_CHECK bool backup_filter_note(struct backup_filter *filter, const struct dotnet_origin *origin,
				   const struct dotnet_event *event);
// Whether this event from the stream is still missing. Note those of user_events up to its time first.
MUST_CHECK bool backup_filter_pick(struct backup_filter *filter, const struct dotnet_origin *origin,
				   const struct dotnet_event *event);
