// Turns events into the rows of one trace. Processes, threads and names go in just before the first event that needs
// them, so the trace holds only those, and any whole prefix of it is named. All that it knows of its trace is its own,
// so any number of encoders can take the same events.
#pragma once
#include "events/switched_on.h"
#include "nettrace-writer/writer.h"
#include "record/sinks/thread_time.h"

struct encoder;

struct encoder_settings {
	uint64_t start_ns;
	struct thread_time_settings time;
	const struct nettrace_key_value *keys; // For the header, beside those that readers need.
	size_t key_count;
	const struct switched_on *switches;
	size_t switch_count;
	bool continues; // Earlier files hold the recording up to its start.
};

// The trace starts with a RecordingBegan event, so it is valid from the first bytes on.
struct encoder *encoder_create(const struct encoder_settings *settings);
void encoder_destroy(struct encoder *encoder);

void encoder_put(struct encoder *encoder, const struct event *event);
// The most bytes that encoder_put would add for the event, and for what must precede it. A few kilobytes of the
// recorder's own rows and schemas come on top.
size_t encoder_most_size(const struct encoder *encoder, const struct event *event);
void encoder_end(struct encoder *encoder, uint64_t end_ns, const char *reason);
// For taking the bytes.
struct nettrace_writer *encoder_writer(struct encoder *encoder);
