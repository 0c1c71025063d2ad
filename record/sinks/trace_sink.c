#include "record/sinks/trace_sink.h"

#include "record/proc/clock.h"

#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)
#define FLUSH_SIZE (512 * 1024)
#define MAX_BACKLOG (32 << 20)

static void flush(struct trace_sink *trace)
{
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	nettrace_writer_take(encoder_writer(trace->encoder), &blocks);
	trace_file_append(trace->file, &blocks);
}

static bool put(struct sink *sink, const struct event *event)
{
	struct trace_sink *trace = (struct trace_sink *)sink;
	size_t pending = nettrace_writer_pending_size(encoder_writer(trace->encoder));
	size_t backlog = trace->file ? trace_file_backlog(trace->file) : pending;
	bool stuck = backlog > MAX_BACKLOG || (trace->file && trace_file_has_failed(trace->file));
	if (stuck && event->kind != EVENT_LOST)
		return false;
	if (trace->file && pending > FLUSH_SIZE)
		flush(trace);
	encoder_put(trace->encoder, event);
	return true;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	(void)written_ns;
	struct trace_sink *trace = (struct trace_sink *)sink;
	if (trace->file && now_ns >= trace->flushed_ns + FLUSH_INTERVAL_NS) {
		trace->flushed_ns = now_ns;
		flush(trace);
	}
}

void trace_sink_init(struct trace_sink *trace, const struct encoder_settings *settings)
{
	*trace = (struct trace_sink){ .sink = { put, tick }, .encoder = encoder_create(settings) };
}

int trace_sink_publish(struct trace_sink *trace, struct output_file *file, struct error *err)
{
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	nettrace_writer_take(encoder_writer(trace->encoder), &blocks);
	return trace_file_create(file, &blocks, &trace->file, err);
}

int trace_sink_finish(struct trace_sink *trace, uint64_t end_ns, uint64_t *ret_size, struct error *err)
{
	encoder_end(trace->encoder, end_ns);
	flush(trace);
	return trace_file_close(TAKE(trace->file), ret_size, err);
}

void trace_sink_free(struct trace_sink *trace)
{
	uint64_t size;
	struct error ignored;
	if (trace->file)
		(void)!trace_file_close(TAKE(trace->file), &size, &ignored);
	encoder_destroy(TAKE(trace->encoder));
}
