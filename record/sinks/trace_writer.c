#include "record/sinks/trace_writer.h"

#include "base/time_units.h"
#include "events/gap_event.h"
#include "events/own_events.h"
#include "nettrace-reader/event_text.h"
#include "record/sinks/last_words.h"

#define FLUSH_SIZE (256 * 1024)
#define GAP_CHANGE_INTERVAL_NS NS_PER_S
#define ENDING_SIZE 3072 // Room for block headers, the recorder's own schemas and the closing events.

struct waiting_thread {
	uint32_t generation;
	bool is_ongoing; // As its last Wait event in this file has it.
};

struct trace_writer {
	const struct trace_context *context;
	struct encoder *encoder;
	struct trace_file *file;
	uint64_t start_ns, end_ns, max_size;
	uint64_t end_size; // With the last event, or 0 if that was never put.
	uint64_t newest_event_ns;
	size_t gap_count;
	uint64_t gaps_put_ns;
	struct slot_table waiting_threads;

	struct trace_state taken;    // With all that has been put.
	struct trace_state held;     // With the last batch that is known to be in the file.
	struct trace_state *batches; // With each batch after that.
	size_t batch_count, batch_capacity;

	uint32_t own_gap_numbers; // The first of two, for its late events and its failure.
	bool is_restating, is_interrupted, is_cut_short, is_closing;
	struct error interruption;
};

static struct trace_writer *allocate(const struct trace_context *context, const struct encoder_settings *settings)
{
	struct trace_writer *writer = xcalloc(1, sizeof(*writer));
	writer->context = context;
	writer->encoder = encoder_create(settings);
	writer->start_ns = settings->start_ns;
	writer->max_size = UINT64_MAX;
	writer->waiting_threads = SLOT_TABLE(struct waiting_thread, NULL);
	return writer;
}

static void destroy(struct trace_writer *writer)
{
	encoder_destroy(writer->encoder);
	slot_table_free(&writer->waiting_threads);
	free(writer->batches);
	free(writer);
}

static struct buffer take_batch(struct trace_writer *writer)
{
	struct buffer blocks = { 0 };
	struct nettrace_writer *rows = encoder_writer(writer->encoder);
	nettrace_writer_take(rows, &blocks);
	writer->taken.size += blocks.size;
	writer->taken.position = nettrace_writer_position(rows);
	if (blocks.size)
		*ARRAY_PUSH(writer->batches, writer->batch_count, writer->batch_capacity) = writer->taken;
	return blocks;
}

static void settle_batches(struct trace_writer *writer, uint64_t held_size)
{
	size_t count = 0;
	while (count < writer->batch_count && writer->batches[count].size <= held_size)
		writer->held = writer->batches[count++];
	writer->batch_count -= count;
	if (count)
		memmove(writer->batches, writer->batches + count, writer->batch_count * sizeof(*writer->batches));
	if (!held_size) // It may have been destroyed since.
		writer->held = (struct trace_state){ .position.time_ns = writer->start_ns };
}

int trace_writer_create(const struct trace_context *context, const struct encoder_settings *settings,
			struct output_file *file, struct trace_writer **ret, struct error *err)
{
	struct trace_writer *writer = allocate(context, settings);
	CLEANUP(buffer_free) struct buffer blocks = take_batch(writer);
	int rc = trace_file_create(file, &blocks, &writer->file, err);
	if (rc < 0)
		destroy(writer);
	else
		*ret = writer;
	return rc;
}

struct trace_writer *trace_writer_create_later(const struct trace_context *context,
					       const struct encoder_settings *settings, const char *path,
					       struct output_naming naming, struct file_custody *custody)
{
	struct trace_writer *writer = allocate(context, settings);
	writer->file = trace_file_create_later(path, naming, custody);
	return writer;
}

void trace_writer_limit_size(struct trace_writer *writer, uint64_t max_size)
{
	writer->max_size = max_size;
}

void trace_writer_set_restating(struct trace_writer *writer, bool is_restating)
{
	writer->is_restating = is_restating;
}

static const struct error *failure_of(struct trace_writer *writer)
{
	return trace_file_failure(writer->file) ?: writer->is_interrupted ? &writer->interruption : NULL;
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
	return writer->taken.size + nettrace_writer_pending_size(encoder_writer(writer->encoder));
}

static void count_later_wait_part(struct trace_writer *writer, const struct event *event)
{
	if (event->source != SOURCE_RECORDER || event->kind != EVENT_DATA || !event->thread ||
	    event->type->schema->id != OWN_WAIT || strcmp(event->type->schema->provider, PROVIDER_OWN) != 0)
		return;
	struct waiting_thread *thread = slot_table_get(&writer->waiting_threads, thread_slot(event->thread));
	writer->taken.later_wait_parts += thread->is_ongoing;
	thread->is_ongoing =
		event_field_number(event->type->schema, cursor_over(event->data, event->payload_size), "Ongoing", 0);
}

void trace_writer_put(struct trace_writer *writer, const struct event *event)
{
	struct trace_state *taken = &writer->taken;
	if (event->kind == EVENT_LOST) {
		const struct loss *loss = (const struct loss *)event->data;
		taken->sources[loss->source].lost[loss->place] += loss->count;
	}
	taken->sources[event->source].written += source_is_counted(event->source) && !writer->is_restating;
	if (failure_of(writer))
		return;
	count_later_wait_part(writer, event);
	taken->late_count += event->time_ns < writer->newest_event_ns;
	writer->newest_event_ns = MAX(writer->newest_event_ns, event->time_ns);
	if (event->stack) {
		taken->stack_count++;
		taken->approximate_count += event->stack->flags == STACK_APPROXIMATE;
		if (writer->context->tally && !writer->is_restating)
			tally_add_stack(writer->context->tally, event);
	}
	encoder_put(writer->encoder, event);
	if (trace_writer_size(writer) > taken->size + FLUSH_SIZE)
		trace_writer_flush(writer);
}

void trace_writer_put_loss(struct trace_writer *writer, struct loss loss, uint64_t time_ns)
{
	CLEANUP(freep) struct event *event = xmalloc(sizeof(*event) + sizeof(loss));
	*event = (struct event){ .time_ns = MAX(time_ns, MAX(writer->newest_event_ns, writer->start_ns + 1)),
				 .cpu = CPU_UNKNOWN,
				 .payload_size = sizeof(loss),
				 .kind = EVENT_LOST,
				 .source = SOURCE_RECORDER };
	memcpy(event->data, &loss, sizeof(loss));
	trace_writer_put(writer, event);
}

// A gap is noticed ahead of the events that are being written, so its row has the time of the last of those.
static void put_gap_row(void *context, const struct buffer *payload)
{
	static const struct event_type type = { .schema = &own_gap };
	struct trace_writer *writer = context;
	if (trace_writer_size(writer) + payload->size + ENDING_SIZE > writer->max_size)
		return;
	CLEANUP(freep) struct event *event = xmalloc(sizeof(*event) + payload->size);
	*event = (struct event){ .time_ns = nettrace_writer_position(encoder_writer(writer->encoder)).time_ns,
				 .type = &type,
				 .cpu = CPU_UNKNOWN,
				 .payload_size = payload->size,
				 .kind = EVENT_DATA,
				 .source = SOURCE_RECORDER };
	memcpy(event->data, payload->data, payload->size);
	encoder_put(writer->encoder, event);
}

static void put_changed_gaps(struct trace_writer *writer, uint64_t end_ns)
{
	const struct gaps *gaps = writer->context->gaps;
	gap_events_for_each(gaps, writer->taken.gap_revision, writer->start_ns, end_ns, put_gap_row, writer);
	writer->taken.gap_revision = gaps->revision;
	writer->gap_count = gaps->count;
}

void trace_writer_put_gaps(struct trace_writer *writer, uint64_t now_ns)
{
	const struct gaps *gaps = writer->context->gaps;
	if (failure_of(writer) || gaps->revision == writer->taken.gap_revision ||
	    (gaps->count == writer->gap_count && now_ns < writer->gaps_put_ns + GAP_CHANGE_INTERVAL_NS))
		return;
	writer->gaps_put_ns = now_ns;
	put_changed_gaps(writer, UINT64_MAX);
}

void trace_writer_flush(struct trace_writer *writer)
{
	if (failure_of(writer))
		return;
	settle_batches(writer, trace_file_held(writer->file));
	struct buffer blocks = take_batch(writer);
	trace_file_append(writer->file, &blocks);
}

size_t trace_writer_most_size(const struct trace_writer *writer, const struct event *event)
{
	return encoder_most_size(writer->encoder, event);
}

struct trace_file *trace_writer_file(struct trace_writer *writer)
{
	return writer->file;
}

void trace_writer_interrupt(struct trace_writer *writer)
{
	trace_writer_flush(writer);
	writer->is_interrupted = true;
	error_say(&writer->interruption, ERROR_FAILED, -EINTR, "the user interrupted the writing of the trace");
}

void trace_writer_mark_cut_short(struct trace_writer *writer)
{
	writer->is_cut_short = true;
}

void trace_writer_end(struct trace_writer *writer, uint64_t end_ns, const char *reason)
{
	writer->end_ns = end_ns;
	writer->gap_count = writer->context->gaps->count;
	writer->own_gap_numbers = writer->context->gaps->next_number;
	writer->context->gaps->next_number += 2;
	if (failure_of(writer))
		return;
	put_changed_gaps(writer, end_ns);
	if (writer->taken.late_count) {
		CLEANUP(buffer_free) struct buffer payload = { 0 };
		struct gap late = { GAP_LATE_EVENTS, SOURCE_RECORDER, .count = writer->taken.late_count };
		gap_event_put(&payload, &late, writer->own_gap_numbers, writer->start_ns);
		put_gap_row(writer, &payload);
	}
	encoder_end(writer->encoder, end_ns, reason);
	struct buffer blocks = take_batch(writer);
	trace_file_append(writer->file, &blocks);
	writer->end_size = writer->taken.size;
}

static bool is_partial(const struct trace_writer *writer)
{
	return !writer->end_size || writer->held.size < writer->end_size;
}

static bool has_uncounted_gap(const struct trace_writer *writer)
{
	const struct gaps *gaps = writer->context->gaps;
	for (size_t i = 0; i < writer->gap_count; i++)
		if (gaps->items[i].is_uncounted && gap_bears_on(&gaps->items[i], writer->start_ns, writer->end_ns))
			return true;
	return false;
}

// Counts what the file does not hold as lost.
static void count_held_and_lost(const struct trace_writer *writer, struct source_counts *ret)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		ret[source] = writer->taken.sources[source];
		ret[source].written = writer->held.sources[source].written;
		ret[source].lost[LOST_IN_RECORDER] += writer->taken.sources[source].written - ret[source].written;
	}
}

static struct gap failure_gap(const struct trace_writer *writer, const struct error *failure)
{
	return (struct gap){ .kind = GAP_OUTPUT_FAILED,
			     .source = SOURCE_RECORDER,
			     .number = writer->own_gap_numbers + 1,
			     .from_ns = writer->held.position.time_ns,
			     .is_uncounted = writer->is_cut_short,
			     .cause = failure->cause };
}

// Once every batch is written or dropped.
static void begin_closing(struct trace_writer *writer)
{
	const struct error *failure = failure_of(writer);
	settle_batches(writer, trace_file_held(writer->file));
	if (failure && is_partial(writer)) {
		struct source_counts sources[SOURCE_COUNT];
		count_held_and_lost(writer, sources);
		struct gap gap = failure_gap(writer, failure);
		struct buffer blocks = last_words_make(&writer->held, sources, &gap, writer->context->gaps,
						       writer->start_ns, writer->end_ns);
		trace_file_append_last(writer->file, &blocks);
		writer->batch_count = 0;
	}
	trace_file_set_ending(writer->file, writer->held.position.time_ns, !is_partial(writer));
	trace_file_begin_closing(writer->file);
	writer->is_closing = true;
}

bool trace_writer_poll(struct trace_writer *writer)
{
	if (!writer->is_closing && !trace_file_backlog(writer->file))
		begin_closing(writer);
	return writer->is_closing && trace_file_is_closed(writer->file);
}

int trace_writer_close(struct trace_writer *writer, struct trace_report *ret, struct error *err)
{
	const struct interrupts *interrupts = &writer->context->interrupts;
	if (!writer->is_closing && trace_file_wait(writer->file, 0, interrupts))
		begin_closing(writer);
	struct closed_file closed;
	int rc = trace_file_close(writer->file, interrupts, &closed, err);
	if (rc == 0 && writer->is_interrupted) {
		*err = writer->interruption;
		rc = -EINTR;
	}
	settle_batches(writer, closed.held);
	*ret = (struct trace_report){ .path = closed.path,
				      .fate = closed.fate,
				      .has_uncounted = has_uncounted_gap(writer),
				      .bytes = closed.size,
				      .late_count = writer->held.late_count,
				      .later_wait_parts = writer->held.later_wait_parts,
				      .is_partial = is_partial(writer),
				      .duration_ns = writer->held.position.time_ns - writer->start_ns };
	count_held_and_lost(writer, ret->sources);
	bool has_last_words = closed.held > writer->held.size;
	for (enum source source = 0; !has_last_words && source < SOURCE_COUNT; source++)
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++)
			ret->untold[source].lost[place] =
				ret->sources[source].lost[place] - writer->held.sources[source].lost[place];
	destroy(writer);
	return rc;
}
