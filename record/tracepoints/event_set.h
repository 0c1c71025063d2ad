// Kernel events that share a set of rings: where each is opened, what the kernel filters out, and whose a sample is.
#pragma once
#include "linux/perf_rings.h"
#include "linux/perf_sample.h"
#include "record/sources/source.h"

struct event_set;

struct event_sample {
	struct perf_sample fields;
	const struct perf_record *record;
	uint64_t sample_type; // What the record's body holds.
	const struct own_processes *own;
};

// What hears of an event's samples. An owner embeds this as its first member.
struct sample_handler {
	void (*handle_sample)(struct sample_handler *handler, const struct event_sample *sample);
	void (*destroy)(struct sample_handler *handler);
	// May be NULL. Some event of the set has lost records at this point of its ring.
	void (*handle_loss)(struct sample_handler *handler);
};

struct kernel_event_options {
	const char *name; // For errors.
	uint32_t type;	  // Of perf_event, like the next.
	uint64_t config;
	uint64_t period; // Of a software event.
	const char *filter;
	uint32_t stack_window; // 0 for no stack.
	bool user_stack_only;  // The kernel's frames would show only how the event is made.
	bool has_address;
	bool system_wide;   // Also what happens while other processes or the recorder run.
	bool in_time_order; // Across CPUs.
	struct sample_handler *handler;
};

// Borrows the context.
struct event_set *event_set_create(const struct source_context *context);
void event_set_destroy(struct event_set *set);

// The set destroys the taker at its own end.
void event_set_add_handler(struct event_set *set, struct sample_handler *handler);
// Before the first event is opened. The count, which may be an estimate, decides whether the targets' threads can each
// have events of their own.
MUST_CHECK int event_set_prepare(struct event_set *set, size_t event_count, struct error *err);
// ERROR_INPUT if the kernel refuses the filter. A failure leaves the set as it was.
MUST_CHECK int event_set_open(struct event_set *set, const struct kernel_event_options *options, struct error *err);
// After the last event is opened.
MUST_CHECK int event_set_cover_new_threads(struct event_set *set, struct error *err);

void event_set_enable(struct event_set *set, bool enabled);
void event_set_drain(struct event_set *set, uint64_t until_ns);

// The thread to give a sample to. NULL if it is not a target's, or is the recorder's own doing.
struct thread *event_sample_thread(const struct source_context *context, const struct event_sample *sample);
// Adds an event with the sample's CPU and stack.
void event_sample_add(const struct source_context *context, const struct event_sample *sample, struct thread *thread,
		      const struct event_type *type, const struct buffer *payload);
