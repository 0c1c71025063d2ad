// The events of --profile native-leaks.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "nettrace-format/schema.h"

#define NATIVE_ALLOC_EVENT "NativeAlloc"
#define NATIVE_FREE_EVENT "NativeFree"

// A sampled block. Its id is unique in the recording.
struct native_alloc_event {
	uint64_t id;
	uint64_t size;
	uint64_t weight; // The bytes that it stands for.
	uint64_t age_ns; // If it is restated: how long before the event it was allocated.
	bool is_mapping;
};

// All of a block, or a part of a mapping.
struct native_free_event {
	uint64_t id;
	uint64_t size;
};

extern const struct event_schema own_native_alloc, own_native_free;

void native_alloc_event_put(struct buffer *payload, const struct native_alloc_event *event);
void native_free_event_put(struct buffer *payload, const struct native_free_event *event);
// A payload that is cut short gives a size of 0.
struct native_alloc_event native_alloc_event_read(struct cursor payload);
struct native_free_event native_free_event_read(struct cursor payload);
