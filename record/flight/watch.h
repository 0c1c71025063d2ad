// Watches the events of a recording, in order of time, for its triggers.
#pragma once
#include "events/gaps.h"
#include "record/events/event.h"
#include "record/flight/trigger.h"

struct watch;

struct firing {
	const struct trigger *trigger;
	uint64_t time_ns;
	struct thread *thread; // NULL if it is about no process.
	const char *detail;    // What was seen, for people.
};

struct watch_settings {
	const struct trigger *triggers; // Borrowed.
	size_t trigger_count;
	uint64_t period_ns;
	unsigned full_cpu_count; // How many busy CPUs make 100 %.
	void (*fire)(void *context, const struct firing *firing);
	void *context;
	const struct gaps *gaps; // Those of the recording so far, borrowed.
};

struct watch *watch_create(const struct watch_settings *settings);
void watch_destroy(struct watch *watch);

// For what fires because time passes. Call it before each event, and when none comes.
void watch_advance(struct watch *watch, uint64_t time_ns);
void watch_feed(struct watch *watch, const struct event *event);

// Adds a note for each trigger that has never fired, with the likely cause.
void watch_explain_silence(const struct watch *watch, struct gaps *gaps);
