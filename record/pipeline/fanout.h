// Gives each event to every sink. A sink that refuses one costs the others nothing, and is later told of its own loss.
// A zeroed struct has no sinks.
#pragma once
#include "record/sinks/sink.h"

struct fanout {
	struct fanout_branch {
		struct sink *sink;
		uint64_t refused[SOURCE_COUNT]; // Since it was last told.
	} * branches;
	size_t count, capacity;
};

// The sink is borrowed.
void fanout_add(struct fanout *fanout, struct sink *sink);
void fanout_put(struct fanout *fanout, const struct event *event);
// Gives each sink that has refused events an EVENT_LOST for them. No event may have been put for a later time.
void fanout_report_refusals(struct fanout *fanout, uint64_t time_ns);
void fanout_tick(struct fanout *fanout, uint64_t now_ns, uint64_t written_ns);
void fanout_free(struct fanout *fanout);
