#include "record/sinks/trace_sink.h"

#include "base/memory_budget.h"
#include "linux/clock.h"
#include "record/sinks/trace_file.h"

#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)
#define FLUSH_SIZE (512 * 1024)
#define CLOSING_SIZE 4096 // Room for block headers, the recorder's own schemas and the closing events.

struct trace_sink {
	struct output output;
	struct summary *summary;
	uint64_t max_size;
	struct output_file unpublished;
	struct encoder *encoder;
	struct trace_file *file;
	uint64_t flushed_ns, flushed_size;
	uint64_t full_at_ns;
};

static void flush(struct trace_sink *trace)
{
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	nettrace_writer_take(encoder_writer(trace->encoder), &blocks);
	trace->flushed_size += blocks.size;
	trace_file_append(trace->file, &blocks);
}

static bool would_overflow(const struct trace_sink *trace, size_t pending, const struct event *event)
{
	return trace->max_size &&
	       trace->flushed_size + pending + encoder_most_size(trace->encoder, event) + CLOSING_SIZE >
		       trace->max_size;
}

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct trace_sink *trace = (struct trace_sink *)sink;
	size_t pending = nettrace_writer_pending_size(encoder_writer(trace->encoder));
	if (!trace->full_at_ns && would_overflow(trace, pending, event)) {
		trace->output.stop_reason = STOP_MAX_SIZE;
		trace->full_at_ns = event->time_ns;
	}
	if (trace->full_at_ns)
		return SINK_CLOSED;
	if (event->kind != EVENT_LOST && (trace_file_has_failed(trace->file) ||
					  !memory_share_holds(MEMORY_BACKLOG, trace_file_backlog(trace->file))))
		return SINK_FULL;
	if (pending > FLUSH_SIZE)
		flush(trace);
	encoder_put(trace->encoder, event);
	return SINK_TAKEN;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	(void)written_ns;
	struct trace_sink *trace = (struct trace_sink *)sink;
	if (now_ns >= trace->flushed_ns + FLUSH_INTERVAL_NS) {
		trace->flushed_ns = now_ns;
		flush(trace);
	}
	trace->summary->bytes = trace_file_size(trace->file);
	if (trace_file_has_failed(trace->file))
		trace->output.stop_reason = "the trace could not be written";
}

static int start(struct output *output, const struct encoder_settings *settings, struct error *err)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	trace->encoder = encoder_create(settings);
	nettrace_writer_take(encoder_writer(trace->encoder), &blocks);
	trace->flushed_size = blocks.size;
	return trace_file_create(&trace->unpublished, &blocks, &trace->file, err);
}

static int finish(struct output *output, uint64_t end_ns, struct error *err)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	if (trace->full_at_ns)
		trace->summary->duration_ns -= end_ns - MIN(end_ns, trace->full_at_ns);
	encoder_end(trace->encoder, trace->full_at_ns ?: end_ns, trace->summary->stop_reason);
	flush(trace);
	return trace_file_close(TAKE(trace->file), &trace->summary->bytes, err);
}

static void destroy(struct output *output)
{
	struct trace_sink *trace = (struct trace_sink *)output;
	uint64_t size;
	struct error ignored;
	if (trace->file)
		(void)!trace_file_close(trace->file, &size, &ignored);
	encoder_destroy(trace->encoder);
	output_file_close(&trace->unpublished);
	free(trace);
}

int trace_sink_create(struct summary *summary, uint64_t max_size, struct output **ret, struct error *err)
{
	struct trace_sink *trace = xmalloc(sizeof(*trace));
	*trace = (struct trace_sink){ .output = { .sink = { .put = put, .tick = tick },
						  .start = start,
						  .finish = finish,
						  .destroy = destroy },
				      .summary = summary,
				      .max_size = max_size };
	int rc = output_file_open(&trace->unpublished, summary->path, err);
	if (rc < 0)
		destroy(&trace->output);
	else
		*ret = &trace->output;
	return rc;
}
