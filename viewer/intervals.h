// Requests, spans and calls one by one, so that the page can sum those of any time, process or thread.
#pragma once
#include "trace/scan.h"
#include "viewer/page_json.h"

enum interval_ending {
	INTERVAL_ENDED,
	INTERVAL_OPEN,
	INTERVAL_CUT, // It lasted at least so long.
	INTERVAL_END_UNKNOWN,
};

struct page_interval {
	uint64_t start_ns, duration_ns;
	double weight;
	uint32_t name, process;
	int32_t thread, parent; // Or -1.
	enum interval_ending ending;
	bool has_failed, lacks_outcome;
	bool is_recursive; // Its time is part of another's of its name.
};

// A zeroed struct is empty.
struct page_intervals {
	struct page_interval *items;
	size_t count, capacity;
	bool are_too_many; // It then holds none.
	char **names;
	size_t name_count, name_capacity;
	struct map name_numbers;
};

void page_intervals_add_requests(struct page_intervals *intervals, const struct trace *trace,
				 const struct trace_scope *scope);
MUST_CHECK int page_intervals_add_spans(struct page_intervals *intervals, struct trace *trace,
					const struct trace_scope *scope, struct error *err);
// The intervals must not move until the scan has ended.
void page_intervals_listen_to_calls(struct page_intervals *intervals, struct trace_scan *scan);
void page_intervals_write(const struct page_intervals *intervals, struct json *json, const char *key);
// Also serves as a CLEANUP guard.
void page_intervals_free(struct page_intervals *intervals);
