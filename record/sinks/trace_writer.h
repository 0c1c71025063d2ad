// Makes one trace, a whole recording or a dump: it encodes events and gaps, hands them to the file in batches, and
// knows what the file holds after each batch. So if the file fails, the rest is counted as lost, and the trace says so.
#pragma once
#include "record/sinks/encoder.h"
#include "record/sinks/summary.h"
#include "record/sinks/tally.h"
#include "record/sinks/trace_file.h"

struct trace_writer;

// What the traces of one recording share. It must outlive their writers.
struct trace_context {
	struct gaps *gaps;
	struct tally *tally; // May be NULL.
	struct interrupts interrupts;
};

// Publishes the file at once. Takes over the file, even when it fails.
MUST_CHECK int trace_writer_create(const struct trace_context *context, const struct encoder_settings *settings,
				   struct output_file *file, struct trace_writer **ret, struct error *err);
// The file is opened in the background, as by trace_file_create_later.
struct trace_writer *trace_writer_create_later(const struct trace_context *context,
					       const struct encoder_settings *settings, const char *path,
					       struct output_naming naming, struct file_custody *custody);
// Gaps are left out if they would take the trace past this size.
void trace_writer_limit_size(struct trace_writer *writer, uint64_t max_size);

// After a failure, this only counts the event as lost.
void trace_writer_put(struct trace_writer *writer, const struct event *event);
// The same for a count of lost events. It gets a time that makes it neither late nor restated.
void trace_writer_put_loss(struct trace_writer *writer, struct loss loss, uint64_t time_ns);
// While this is set, events count neither as written nor as lost, since another file has them.
void trace_writer_set_restating(struct trace_writer *writer, bool is_restating);
// Adds the gaps that are new or have changed. Changes alone are written once a second at most.
void trace_writer_put_gaps(struct trace_writer *writer, uint64_t now_ns);
// Hands what has been put to the file. Enough events do that by themselves.
void trace_writer_flush(struct trace_writer *writer);
// With all that has been put.
uint64_t trace_writer_size(const struct trace_writer *writer);
// As encoder_most_size.
size_t trace_writer_most_size(const struct trace_writer *writer, const struct event *event);
// For its backlog and its failure.
struct trace_file *trace_writer_file(struct trace_writer *writer);
// Gives up as if the file had failed, because the user will not wait.
void trace_writer_interrupt(struct trace_writer *writer);
// Says that the file's failure has ended the recording, so that more is missing than was counted.
void trace_writer_mark_cut_short(struct trace_writer *writer);

// Adds the gaps that bear on the trace's time, and its last event.
void trace_writer_end(struct trace_writer *writer, uint64_t end_ns, const char *reason);
// After the end, this moves the closing on without blocking, and says whether trace_writer_close would return at once.
bool trace_writer_poll(struct trace_writer *writer);
// After the end, this waits for the disk, frees the writer and returns the first failure. It fills *ret in any case.
MUST_CHECK int trace_writer_close(struct trace_writer *writer, struct trace_report *ret, struct error *err);
