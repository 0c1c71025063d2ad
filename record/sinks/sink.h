// Where events go, with their stacks named. They come in order of time, but for those that reached the recorder too
// late for that. A sink embeds this as its first member.
#pragma once
#include "record/events/event.h"

enum sink_result {
	SINK_TAKEN,
	SINK_FULL,   // The event is lost to this sink alone. Never the answer to an EVENT_LOST.
	SINK_CLOSED, // Its trace has ended, so the event is not lost.
};

struct sink {
	// The event lasts for the call.
	enum sink_result (*put)(struct sink *sink, const struct event *event);
	// After each round. Every event before written_ns has been put.
	void (*tick)(struct sink *sink, uint64_t now_ns, uint64_t written_ns);
};
