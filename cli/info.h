// The two forms of the info verb's output.
#pragma once
#include "base/buffer.h"
#include "report/overview.h"

struct info {
	const struct trace_view *view;
	const struct view_contents *contents;
	struct overview overview;
	const struct view_event_type **types; // Those with events, by provider and then the commonest first.
	size_t type_count;
	uint64_t event_count;
	char started[32]; // In UTC; empty if unknown.
	// Only rec-trace marks the stacks that do not reach their root.
	bool knows_whole_stacks;
	size_t top;
};

void info_put_text(const struct info *info, struct buffer *out);
void info_put_json(const struct info *info, struct buffer *out);
