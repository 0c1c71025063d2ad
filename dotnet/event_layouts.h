// Turns an event as a runtime gave it into the type and payload that go into the file, alike for both transports.
// One thread uses an instance; instances may share one set of types.
//
// What a runtime declares is not always what it sends, and version 6 readers reject some of it. The payload
// is made to fit the declaration, and the file's pointer size. A payload for which no fields were declared becomes one
// array of bytes, named Payload.
#pragma once
#include "dotnet/dotnet.h"

struct event_layouts;
struct event_layout;

struct undecoded_event {
	pid_t pid;	 // The recorder's.
	pid_t inner_pid; // As the process sees it.
	const uint8_t *payload;
	size_t payload_size;
	const uint8_t *activity_id; // GUID_SIZE bytes each, or NULL.
	const uint8_t *related_activity_id;
};

// Borrows types.
struct event_layouts *event_layouts_create(struct event_types *types);
void event_layouts_destroy(struct event_layouts *layouts);

// The one layout for this metadata, which is copied. It lives as long as layouts, so cache it for each metadata row.
// NULL once too many different ones have been seen.
struct event_layout *event_layouts_add(struct event_layouts *layouts, const struct event_schema *declared);
// The event points into `given` or into layouts, until the next call. A failure is an event to count as lost:
// -EMSGSIZE if its payload is too large for the file, -ENOSPC if layout is NULL or the set of types is full.
MUST_CHECK int event_layouts_apply(struct event_layouts *layouts, struct event_layout *layout,
				   const struct undecoded_event *given, struct dotnet_event *ret);

#define CONTENTION_START_SIZE 27
// Moves the payload of a Contention/Start to `copy`, and returns where its 8 bytes of LockOwnerThreadID are there.
// NULL for any other event.
uint8_t *event_expose_lock_owner(struct dotnet_event *event, uint8_t copy[CONTENTION_START_SIZE]);
