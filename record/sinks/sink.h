// Where events go, in order of time and with their stacks named. A sink embeds this as its first member.
#pragma once
#include "record/events/event.h"

struct sink {
	// The event lasts for the call. False if there was no room for it: it then counts as lost, and later sinks do
	// not get it.
	bool (*put)(struct sink *sink, const struct event *event);
	// After each round; may be NULL. Every event before written_ns has been put.
	void (*tick)(struct sink *sink, uint64_t now_ns, uint64_t written_ns);
	bool closed; // Its trace has ended, so what it refuses is not lost.
};
