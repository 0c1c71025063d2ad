// The figures of a scope's requests by route, and of its outgoing calls by target. The verb `requests` shows them, and
// the rules of `diagnose` read them.
//
// Counts and sums are of what was recorded. Where triage sampled the requests, multiply them by their `weight`.
#pragma once
#include "analysis/analysis.h"
#include "analysis/request_time.h"
#include "base/time_units.h"

#define SLOW_CALL_NS (100 * NS_PER_MS)
#define VERY_SLOW_CALL_NS NS_PER_S

// By nearest rank; all are 0 without a duration. One that a pause of the sampling cut counts as at least so long.
struct duration_spread {
	uint64_t count;
	uint64_t p50_ns, p99_ns, max_ns;
};

struct route_stats {
	const struct trace_route *route;
	uint64_t count, error_count; // Of the requests that began in the trace, and are not open.
	uint64_t open_count;
	double weight;
	struct duration_spread latency;
	struct time_account account; // It has the open requests too.
};

struct target_stats {
	const struct call_target *target;
	struct site_vote vote;
	uint64_t count, error_count, open_count;
	uint64_t cut_count, count_in_requests, longest_open_ns;
	double weight;
	uint64_t total_ns, queue_ns, error_ns;
	uint16_t error_status; // The latest; 0 if that call had none.
	struct duration_spread duration;
	// By request_time_of_callee: of all calls, and of those that took SLOW_CALL_NS or VERY_SLOW_CALL_NS.
	uint64_t callee_ns, longest_callee_ns;
	uint64_t slow_count, slow_ns, very_slow_count;
	// The sums of its groups, and the route to which it costs most or NULL.
	uint64_t latency_ns, blocked_ns, request_count;
	const struct route_stats *heaviest_route;
	uint64_t heaviest_route_ns;
};

struct request_stats {
	struct request_time time;
	// Those that were running within the scope's times, and whose start is known. In order of their starts.
	const struct trace_request **requests;
	size_t request_count;
	uint64_t began_before_count, unknown_end_count, unknown_call_count;
	struct route_stats *routes; // Those with a request in the scope, by their total time.
	size_t route_count;
	struct target_stats *targets; // Those with a call in the scope, likewise.
	size_t target_count;

	bool *is_touched; // By index: the request has an event in the scope. NULL if that does not matter.
};

static inline uint64_t weighted(uint64_t amount, double weight)
{
	return weight == 1 ? amount : (uint64_t)MIN((double)amount * weight + 0.5, 0x1p62);
}

// Its state is a struct request_stats, and its result is empty.
extern const struct analysis request_stats_analysis;

#define REQUEST_STATS_NEEDS (NEED_REQUESTS | NEED_HTTP_CALLS | NEED_SQL_CALLS)

// The same steps, for a state that holds the struct.
void request_stats_listen(struct request_stats *stats, struct trace_scan *scan, bool keeps_sites);
void request_stats_finish(struct request_stats *stats);
// After that, for who needs the routes' `latency`.
void request_stats_find_latencies(struct request_stats *stats);
void request_stats_free(struct request_stats *stats);
