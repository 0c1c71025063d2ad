// Asks for counters without changing the interval at which the application's own listeners get them.
//
// An EventSource has one timer for all listeners. It runs at the shortest interval that anyone has asked for, until the
// last listener has gone (CounterGroup.cs). So a profile asks for its interval only if the timer is off. If it is on,
// the recording gets the counters at the application's interval.
//
// One thread serves all timers, and it exists only once one has been on. If it does, a probe tells whether this timer
// is on: a session that asks for an interval of weeks. That changes nothing if the timer is on, and wakes the thread if
// not.
#pragma once
#include "base/jobs.h"
#include "dotnet/providers.h"

// A zeroed struct is for a recording that asks for no interval.
struct counter_interval {
	const struct provider *provider;
	enum {
		INTERVAL_AS_ASKED, // Sessions carry the provider's arguments.
		INTERVAL_DEFERRED, // The application is starting, and may be about to ask for its own.
		INTERVAL_PROBING,
		INTERVAL_TO_SET, // The timer is off, and one more session is to start it.
		INTERVAL_APPS,
	} state;
	pid_t pid, poller_tid;
	long switches; // Of the thread, before the probe.
	unsigned wake_count;
	char probe_arguments[48];
};

void counter_interval_init(struct counter_interval *interval, const struct provider_list *providers, struct jobs *jobs,
			   pid_t pid, bool is_starting);
// The provider whose arguments the user's sessions must leave out, or NULL.
const struct provider *counter_interval_withheld(const struct counter_interval *interval);

// Whether a further session is needed, beside the user's. It is to be stopped as soon as it has started.
bool counter_interval_wants_session(const struct counter_interval *interval);
// The provider's arguments for that session; or NULL if it cannot be started just now. Call it just before the request.
const char *counter_interval_begin_session(struct counter_interval *interval, struct jobs *jobs);
// Call it as soon as the runtime has answered that request.
void counter_interval_end_session(struct counter_interval *interval, struct jobs *jobs, bool has_started);
