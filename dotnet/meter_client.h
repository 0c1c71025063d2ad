// The recorder as one client of a runtime's meters: what to ask for, and what the answers mean. It does no I/O.
//
// A runtime sums its meters once, for all tools that ask for the session "SHARED" (MetricsEventSource.cs). So:
//  - A tool that asks for a session of its own, as `dotnet-counters collect` does, and any other exclude each other.
//    Whoever comes second is turned away, but still hears the values of the first.
//  - The first tool sets the interval and the limits, and one that names others is turned away. We name those of
//    dotnet-counters, so that it can follow us. If we are turned away, we ask again and name none.
//  - The summing ends when as many sessions have stopped as client ids have been seen. Each of our sessions therefore
//    has an id of its own, and none has a backup stream: two with one id would end another tool's values.
//  - Each tool gets the values that any has asked for. We keep only ours.
//  - A further session adds meters, which stay when it stops. That is how we ask again, and how a prefix reaches
//    .NET 8, which takes only whole names: it lists its instruments, and we ask for the meters that match.
#pragma once
#include "dotnet/meter_settings.h"
#include "dotnet/runtime_gaps.h"
#include "events/meter_events.h"

#define KEYWORDS_METERS 0x6 // Values, and the list of instruments.
#define MAX_KNOWN_METERS 256

struct known_meter {
	char *name;
	uint64_t listed_ns;
	enum {
		KNOWN_UNWANTED,
		KNOWN_WANTED, // Nothing says yet that its measurements count.
		KNOWN_ASKED,
	} state;
};

// Set the first four members, and zero the rest.
struct meter_client {
	const struct meter_settings *settings;
	struct dotnet_queue *queue;	   // For its gaps,
	const struct proc_status *process; // which are about this.
	uint64_t *answered_patterns;	   // Gets a bit for each pattern that has had a value.

	// The rest is about the current session.
	char id[40];
	uint64_t begun_ns, interval_ns, max_series, max_histograms;
	bool was_turned_away, has_joined;
	bool has_instruments;			// So readings are to come.
	uint64_t reading_ns;			// The end of the latest; or 0.
	uint64_t series_count, histogram_count; // In the current reading, of all tools.
	uint64_t stop_ns;
	struct known_meter known[MAX_KNOWN_METERS];
	size_t known_count;
	uint64_t added_gaps;
	struct meter_event event;
};

void meter_client_free(struct meter_client *client);

// Each replaces the content of `out` with the provider's arguments: for the session that stays, and for a further one,
// which is to be stopped at once.
void meter_client_begin(struct meter_client *client, uint64_t now_ns, struct buffer *out);
void meter_client_ask_again(struct meter_client *client, uint64_t now_ns, struct buffer *out);
bool meter_client_wants_to_ask(const struct meter_client *client);

// Takes each event of the session that stays. Returns whether it belongs in the trace, and may move its time.
bool meter_client_take(struct meter_client *client, const struct event_schema *schema, struct cursor payload,
		       uint64_t *time_ns);

// A runtime drops the sums of an interval that a stop cuts short. Call this when the recording ends, and again later.
// It returns until when to wait for the last reading, or 0. That reading gets the time of the first call.
uint64_t meter_client_await_reading(struct meter_client *client, uint64_t now_ns);
