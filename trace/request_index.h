// Internal to the trace model: the making of the index in requests.h. The first pass notes each step of a request, in
// the file's order, and they are paired at its end. Start with { .interned = ... }.
#pragma once
#include "trace/activity_spans.h"
#include "trace/interned.h"
#include "trace/requests.h"

struct request_index {
	struct trace_interned *interned;
	struct trace_requests requests;
	struct activity_spans spans; // Their owners are the requests' indexes.
	struct map routes;	     // By hash.
	bool is_postponed;	     // Requests are only counted, and nothing is kept.
	bool has_request;

	// Until the index is complete:
	struct buffer type_kinds; // By the type's index: whether it can tell of a request.
	struct request_mark *marks;
	size_t mark_count, mark_capacity, start_count;
	struct map processes; // By index.
	struct map throws;    // By the thread's index, its latest.
	uint64_t last_loss_ns;
	struct buffer text;
};

void request_index_learn(struct request_index *index, const struct trace_event *event);
// The trace's contents and sampling must be complete.
void request_index_complete(struct request_index *index, const struct trace *trace);
void request_index_free(struct request_index *index);
