#include "record/continuous/rotation.h"

#include "base/time_units.h"
#include "events/series_keys.h"
#include "record/restate/restatement.h"
#include "record/sinks/stall.h"
#include "record/sinks/trace_sink.h"

#define FLUSH_INTERVAL_NS NS_PER_S // Each flush wakes the writer, which costs more than a quiet second's events.
#define RETRY_NS (10 * NS_PER_S)   // After a failure, the next file begins this soon at the latest.
#define MAX_ENDED_FILES 64	   // While the disk is that far behind, no further file is opened.

struct rotated_file {
	struct rotated_file *next;
	struct trace_writer *writer;
	struct trace_context context;
	struct gaps gaps; // Once it has ended: those of its time.
	uint64_t start_ns, end_ns;
	struct source_counts earlier[SOURCE_COUNT]; // The losses that it tells for files that could not.
};

struct rotation {
	struct output output;
	struct file_series *series;
	struct summary *summary;
	uint64_t period_ns, max_size;
	struct encoder_settings encoder;
	struct restatement restatement;
	struct output_stall stall;
	uint64_t flushed_ns;

	struct rotated_file *current;
	struct rotated_file *ended; // The oldest first. They are still being written or synced.
	size_t ended_count, ended_backlog;
	struct gaps past_gaps; // For the summary.
	int failure;
	struct error failure_error;
	bool is_failing;
};

static void begin_file(struct rotation *rotation, uint64_t start_ns, uint64_t end_ns)
{
	struct rotated_file *file = rotation->current = xcalloc(1, sizeof(*file));
	*file = (struct rotated_file){ .context = rotation->output.context, .start_ns = start_ns, .end_ns = end_ns };
	struct encoder_settings settings = rotation->encoder;
	settings.start_ns = start_ns;
	settings.continues = start_ns > rotation->encoder.start_ns;
	file->writer = file_series_begin(rotation->series, SERIES_ROTATION, &file->context, &settings, end_ns);
	trace_writer_set_restating(file->writer, true);
	restatement_write(&rotation->restatement, file->writer, start_ns, file->context.gaps);
	trace_writer_set_restating(file->writer, false);
	trace_writer_flush(file->writer);
}

static void end_file(struct rotation *rotation, const char *reason)
{
	struct rotated_file *file = TAKE(rotation->current), **last = &rotation->ended;
	struct gaps *gaps = &rotation->summary->gaps;
	if (file->context.tally) // The next file begins at this one's end, and must not get the gap.
		tally_add_gaps(file->context.tally, file->start_ns, MAX(file->end_ns - 1, file->start_ns));
	trace_writer_end(file->writer, file->end_ns, reason);
	file->gaps = gaps_copy(gaps);
	file->context.gaps = &file->gaps;
	while (*last)
		last = &(*last)->next;
	*last = file;
	rotation->ended_count++;
	rotation->ended_backlog += trace_file_backlog(trace_writer_file(file->writer));
}

// Moves on to the file that the time belongs to. After a suspension, that file covers several periods.
static void advance(struct rotation *rotation, uint64_t time_ns)
{
	uint64_t end_ns = rotation->current->end_ns;
	if (time_ns <= end_ns || rotation->ended_count >= MAX_ENDED_FILES)
		return;
	end_file(rotation, REASON_ROTATED);
	begin_file(rotation, end_ns,
		   rotation_boundary_after(rotation->encoder.start_ns, rotation->period_ns, time_ns - 1));
	gaps_retire(&rotation->summary->gaps, end_ns, &rotation->past_gaps);
}

static size_t backlog_of(const struct rotation *rotation)
{
	return rotation->ended_backlog + trace_file_backlog(trace_writer_file(rotation->current->writer));
}

// The file at hand tells what an earlier one lost and could not say.
static void pass_on_losses(struct rotated_file *file, const struct source_counts sources[SOURCE_COUNT])
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++) {
			struct loss loss = { sources[source].lost[place], source, place };
			if (loss.count)
				trace_writer_put_loss(file->writer, loss, 0);
			file->earlier[source].lost[place] += loss.count;
		}
	}
}

static void close_oldest(struct rotation *rotation)
{
	CLEANUP(freep) struct rotated_file *file = rotation->ended;
	struct summary *summary = rotation->summary;
	rotation->ended = file->next;
	rotation->ended_count--;
	struct trace_report report;
	struct error err;
	int rc = trace_writer_close(file->writer, &report, &err);
	gaps_free(&file->gaps);
	struct notices *notices = file_store_notices(rotation->series->store);
	if (rc < 0) {
		rotation->failure = rc;
		rotation->failure_error = err;
		if (!rotation->is_failing && rotation->current)
			notices_add(notices, "Events are being lost: %s. The recording goes on.", err.cause);
	} else if (rotation->is_failing) {
		notices_add(notices, "Files are being written again.");
	}
	rotation->is_failing = rc < 0;
	if (rotation->current)
		pass_on_losses(rotation->current, report.untold);
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++)
			report.sources[source].lost[place] -= file->earlier[source].lost[place];
	summary->file_count += report.path != NULL;
	trace_report_add(&summary->trace, &report);
	if (report.path) {
		free(summary->trace.path);
		summary->trace.path = report.path;
	}
}

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct rotation *rotation = (struct rotation *)sink;
	advance(rotation, event->time_ns);
	struct rotated_file *file = rotation->current;
	// An event whose file cannot be opened yet is refused as if the backlog were full.
	size_t backlog = event->time_ns > file->end_ns ? SIZE_MAX : backlog_of(rotation);
	bool is_refused = output_stall_refuses(&rotation->stall, backlog, event, file->context.gaps);
	restatement_pass(&rotation->restatement, event);
	if (is_refused)
		return SINK_FULL;
	if (event->kind == EVENT_LOST) {
		trace_writer_put_loss(file->writer, *(const struct loss *)event->data,
				      MIN(event->time_ns, file->end_ns));
	} else if (event->time_ns == file->start_ns) { // Only what is restated may have that time.
		CLEANUP(freep) struct event *copy = xmemdup(event, event_size(event));
		copy->time_ns--;
		trace_writer_put(file->writer, copy);
	} else {
		trace_writer_put(file->writer, event);
	}
	return SINK_TAKEN;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	struct rotation *rotation = (struct rotation *)sink;
	advance(rotation, written_ns);
	rotation->ended_backlog = 0;
	for (const struct rotated_file *ended = rotation->ended; ended; ended = ended->next)
		rotation->ended_backlog += trace_file_backlog(trace_writer_file(ended->writer));
	// One at a time, so that the files are finished in their order.
	while (rotation->ended && trace_writer_poll(rotation->ended->writer))
		close_oldest(rotation);

	struct rotated_file *file = rotation->current;
	struct trace_file *on_disk = trace_writer_file(file->writer);
	if (trace_file_failure(on_disk))
		file->end_ns = MIN(file->end_ns, MAX(written_ns, file->start_ns) + RETRY_NS);
	if (now_ns >= rotation->flushed_ns + FLUSH_INTERVAL_NS && !backlog_is_full(backlog_of(rotation))) {
		rotation->flushed_ns = now_ns;
		trace_writer_put_gaps(file->writer, now_ns);
		trace_writer_flush(file->writer);
	}
	rotation->summary->bytes = file_store_bytes(rotation->series->store) + trace_file_held(on_disk);
	if (rotation->max_size && rotation->summary->bytes > rotation->max_size)
		rotation->output.stop_reason = STOP_MAX_SIZE;
}

static int start(struct output *output, const struct encoder_settings *settings, struct error *err)
{
	(void)err;
	struct rotation *rotation = (struct rotation *)output;
	rotation->encoder = *settings;
	begin_file(rotation, settings->start_ns, settings->start_ns + rotation->period_ns);
	return 0;
}

static int finish(struct output *output, uint64_t end_ns, struct error *err)
{
	struct rotation *rotation = (struct rotation *)output;
	struct summary *summary = rotation->summary;
	while (rotation->ended)
		close_oldest(rotation);
	advance(rotation, end_ns);
	while (rotation->ended)
		close_oldest(rotation);
	rotation->current->end_ns = MAX(end_ns, rotation->current->start_ns);
	end_file(rotation, summary->stop_reason);
	close_oldest(rotation);
	for (size_t i = 0; i < rotation->past_gaps.count; i++)
		gaps_add(&summary->gaps, &rotation->past_gaps.items[i]);
	if (rotation->failure)
		*err = rotation->failure_error;
	return rotation->failure;
}

static void destroy(struct output *output)
{
	struct rotation *rotation = (struct rotation *)output;
	if (rotation->current)
		end_file(rotation, "the recording failed");
	while (rotation->ended)
		close_oldest(rotation);
	restatement_free(&rotation->restatement);
	gaps_free(&rotation->past_gaps);
	free(rotation);
}

struct output *rotation_create(struct file_series *series, uint64_t period_ns, uint64_t max_size,
			       struct summary *summary)
{
	struct rotation *rotation = xmalloc(sizeof(*rotation));
	*rotation = (struct rotation){ .output = { .sink = { .put = put, .tick = tick },
						   .context.gaps = &summary->gaps,
						   .start = start,
						   .finish = finish,
						   .destroy = destroy },
				       .series = series,
				       .summary = summary,
				       .period_ns = period_ns,
				       .max_size = max_size };
	summary->is_rotation = true;
	return &rotation->output;
}
