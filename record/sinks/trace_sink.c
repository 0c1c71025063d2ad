#include "record/sinks/trace_sink.h"

#include "linux/clock.h"
#include "record/sinks/last_words.h"
#include "record/sinks/stall.h"

#define FLUSH_INTERVAL_NS (90 * NS_PER_MS) // However fast the rounds come.
#define CLOSING_SIZE 6144 // Room for block headers, the recorder's own schemas, some gaps and the closing events.

struct trace_sink {
	struct output output;
	struct summary *summary;
	uint64_t max_size;
	struct output_file unpublished;
	struct trace_writer *writer;
	struct trace_file *file; // The writer's.
	uint64_t start_ns, flushed_ns;
	uint64_t full_at_ns;
	struct output_stall stall;
};

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct trace_sink *trace = (struct trace_sink *)sink;
	if (trace->max_size && !trace->full_at_ns &&
	    trace_writer_size(trace->writer) + trace_writer_most_size(trace->writer, event) + CLOSING_SIZE >
		    trace->max_size) {
		trace->output.stop_reason = STOP_MAX_SIZE;
		trace->full_at_ns = event->time_ns;
	}
	if (trace->full_at_ns)
		return SINK_CLOSED;
	if (output_stall_refuses(&trace->stall, trace_file_backlog(trace->file), event, &trace->summary->gaps))
		return SINK_FULL;
	trace_writer_put(trace->writer, event);
	return SINK_TAKEN;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	(void)written_ns;
	struct trace_sink *trace = (struct trace_sink *)sink;
	if (now_ns >= trace->flushed_ns + FLUSH_INTERVAL_NS && !backlog_is_full(trace_file_backlog(trace->file))) {
		trace->flushed_ns = now_ns;
		trace_writer_put_gaps(trace->writer, now_ns);
		trace_writer_flush(trace->writer);
	}
	trace->summary->bytes = trace_file_held(trace->file);
	if (trace_file_failure(trace->file) && !trace->summary->stop_reason) {
		trace->output.stop_reason = STOP_OUTPUT_FAILED;
		trace_writer_mark_cut_short(trace->writer);
	}
}

static int start(struct output *output, const struct encoder_settings *settings, struct error *err)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	trace->start_ns = settings->start_ns;
	int rc = trace_writer_create(&output->context, settings, &trace->unpublished, &trace->writer, err);
	if (rc < 0)
		return rc;
	trace->file = trace_writer_file(trace->writer);
	if (trace->max_size)
		trace_writer_limit_size(trace->writer, trace->max_size);
	return 0;
}

static int finish(struct output *output, uint64_t end_ns, struct error *err)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	struct summary *summary = trace->summary;
	if (output->context.tally)
		tally_add_gaps(output->context.tally, 0, 0);
	trace_writer_end(trace->writer, trace->full_at_ns ?: end_ns, summary->stop_reason);
	int rc = trace_writer_close(TAKE(trace->writer), &summary->trace, err);
	if (rc < 0 && summary->trace.is_partial)
		gaps_add(&summary->gaps,
			 &(struct gap){ .kind = GAP_OUTPUT_FAILED,
					.from_ns = trace->start_ns + summary->trace.duration_ns,
					.is_uncounted = strcmp(summary->stop_reason, STOP_OUTPUT_FAILED) == 0,
					.cause = err->cause });
	return rc;
}

static void destroy(struct output *output)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	struct error ignored;
	if (trace->writer)
		(void)!trace_writer_close(trace->writer, &trace->summary->trace, &ignored);
	output_file_close(&trace->unpublished);
	free(trace);
}

int trace_sink_create(struct summary *summary, uint64_t max_size, struct output **ret, struct error *err)
{
	struct trace_sink *trace = xmalloc(sizeof(*trace));
	*trace = (struct trace_sink){ .output = { .sink = { .put = put, .tick = tick },
						  .context.gaps = &summary->gaps,
						  .start = start,
						  .finish = finish,
						  .destroy = destroy },
				      .summary = summary,
				      .max_size = max_size };
	const char *extension = summary->naming.extension;
	int rc = extension ? output_file_open_new(&trace->unpublished, summary->path, extension, 0, err)
			   : output_file_open(&trace->unpublished, summary->path, err);
	if (rc < 0)
		destroy(&trace->output);
	else
		*ret = &trace->output;
	return rc;
}
