// Kernel events that share a set of rings. The set decides on which threads each is opened, filters out the recorder's
// own activity, and passes each sample to its event's handler.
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

// Receives an event's samples. An owner embeds this as its first member.
struct sample_handler {
	void (*handle_sample)(struct sample_handler *handler, const struct event_sample *sample);
	void (*destroy)(struct sample_handler *handler);
	// Called, unless it is NULL, where a ring of the set has lost records.
	void (*handle_loss)(struct sample_handler *handler);
};

struct kernel_event_options {
	const char *name; // A tracepoint's "system:name", or else any name for messages.
	uint32_t type;	  // type and config are those of perf_event_attr.
	uint64_t config;
	uint64_t period; // The sample period of a software event.
	const char *filter;
	uint32_t stack_window; // 0 for no stack.
	bool user_stack_only;  // The kernel's frames would show only how the event is made.
	bool has_address;
	bool system_wide;   // Also sample while other processes or the recorder run.
	bool in_time_order; // Deliver samples in order of time across CPUs.
	struct sample_handler *handler;
};

// Borrows the context.
struct event_set *event_set_create(const struct source_context *context);
void event_set_destroy(struct event_set *set);

// The set takes over the handler, and destroys it with itself.
void event_set_add_handler(struct event_set *set, struct sample_handler *handler);
// Creates the rings; call it before the first event is opened. The count, which may be an estimate, decides whether
// each thread of the targets can have events of its own.
MUST_CHECK int event_set_prepare(struct event_set *set, size_t event_count, struct error *err);
// Fails with ERROR_INPUT if the kernel refuses the filter. A failure leaves the set as it was.
MUST_CHECK int event_set_open(struct event_set *set, const struct kernel_event_options *options, struct error *err);
// Call it after the last event is opened. It reopens the events if the targets have started threads meanwhile.
MUST_CHECK int event_set_cover_new_threads(struct event_set *set, struct error *err);

void event_set_start(struct event_set *set);
void event_set_stop(struct event_set *set);
void event_set_drain(struct event_set *set, uint64_t until_ns);

// Returns the thread that a sample belongs to; NULL if that is not a target, or the recorder itself caused the sample.
struct thread *event_sample_thread(const struct source_context *context, const struct event_sample *sample);
// Adds an event with the sample's CPU and stack.
void event_sample_add(const struct source_context *context, const struct event_sample *sample, struct thread *thread,
		      const struct event_type *type, const struct buffer *payload);
