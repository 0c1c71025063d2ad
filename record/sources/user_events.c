// .NET's events through user_events. The kernel runs no BPF program for these, so they come through perf rings, with a
// window of the stack that covers the runtime's own frames, and the frame-pointer chain for the rest.
#include "linux/clock.h"
#include "linux/perf_rings.h"
#include "linux/perf_sample.h"
#include "record/sources/source.h"

#define STACK_WINDOW 4096
#define METADATA_WAIT_NS (500 * NS_PER_MS) // It can come through the backup stream.
#define MAX_EARLY_BYTES (4 << 20)

struct user_events_source {
	struct event_source source;
	const struct source_context *context;
	struct perf_rings *rings;
	struct buffer early; // Records that came before their metadata: a struct perf_record, then its body.
	bool stopped;
};

// Returns false if the record must wait for its metadata.
static bool try_to_add(struct user_events_source *source, const struct perf_record *record, bool last_try)
{
	const struct source_context *context = source->context;
	struct perf_sample sample;
	struct thread *thread = NULL;
	if (perf_sample_parse(record->body, true, context->kernel->max_chain, &sample))
		thread = pipeline_thread(context->pipeline, sample.pid, sample.tid, record->time_ns);
	struct dotnet_event event;
	int rc = -ESRCH;
	if (thread) {
		struct dotnet_origin origin = { .pid = sample.pid, .tid = sample.tid, .time_ns = record->time_ns };
		rc = dotnet_decode(context->dotnet, &origin, sample.raw, last_try, &event);
	}
	if (rc == -EAGAIN && !last_try)
		return false;
	if (rc < 0) {
		dotnet_add_lost(context->dotnet, LOST_IN_RECORDER, 1);
		return true;
	}
	pipeline_add(context->pipeline, thread,
		     &(struct observation){ .time_ns = record->time_ns,
					    .kind = EVENT_DATA,
					    .source = SOURCE_USER_EVENTS,
					    .cpu = record->cpu,
					    .type = event.type,
					    .payload = event.payload,
					    .payload_size = event.payload_size,
					    .activity_id = event.activity_id,
					    .related_id = event.related_activity_id,
					    .capture = &sample.capture });
	return true;
}

static void handle_record(void *context, const struct perf_record *record)
{
	struct user_events_source *source = context;
	uint64_t now_ns = pipeline_model(source->context->pipeline)->now_ns;
	bool last_try =
		source->stopped || source->early.size > MAX_EARLY_BYTES || now_ns > record->time_ns + METADATA_WAIT_NS;
	if (record->header.type != PERF_RECORD_SAMPLE || try_to_add(source, record, last_try))
		return;
	buffer_put(&source->early, record, sizeof(*record));
	buffer_put(&source->early, record->body.pos, record->body.left);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct user_events_source *source = (struct user_events_source *)base;
	uint64_t lost = perf_rings_drain(source->rings, until_ns, handle_record, source);
	dotnet_add_lost(source->context->dotnet, LOST_IN_KERNEL, lost);

	// The metadata for the early records may have come by now.
	CLEANUP(buffer_free) struct buffer early = source->early;
	source->early = (struct buffer){ 0 };
	for (struct cursor rest = cursor_over(early.data, early.size); rest.left;) {
		struct perf_record record;
		memcpy(&record, cursor_take(&rest, 1, sizeof(record)), sizeof(record));
		record.body = cursor_split(&rest, record.body.left);
		handle_record(source, &record);
	}
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	perf_rings_enable(((struct user_events_source *)base)->rings, true);
	return 0;
}

// The events stay enabled for as long as a runtime may still write to them.
static bool has_stopped(struct event_source *base)
{
	struct user_events_source *source = (struct user_events_source *)base;
	if (!source->stopped && dotnet_has_stopped(source->context->dotnet)) {
		perf_rings_enable(source->rings, false);
		source->stopped = true;
	}
	return source->stopped;
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return perf_rings_restore_cpu(((struct user_events_source *)base)->rings, scope, err);
}

static void destroy(struct event_source *base)
{
	struct user_events_source *source = (struct user_events_source *)base;
	perf_rings_destroy(source->rings);
	buffer_free(&source->early);
	free(source);
}

static int open_tracepoints(struct user_events_source *source, const uint32_t *ids, size_t count, struct error *err)
{
	const struct source_context *context = source->context;
	int rc = perf_rings_create(&context->kernel->scope, context->kernel->user_event_ring_size, context->wake_fd,
				   &source->rings, err);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		struct perf_event_attr attr = perf_attr(PERF_TYPE_TRACEPOINT, ids[i]);
		attr.sample_period = 1;
		attr.sample_type |= PERF_SAMPLE_RAW;
		attr.exclude_callchain_kernel = 1; // It would show only the write that delivered the event.
		perf_attr_add_stack(&attr, STACK_WINDOW);
		rc = perf_rings_add(source->rings, &attr, "the user_events tracepoints", err);
	}
	return rc;
}

int user_events_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	size_t count = 0;
	const uint32_t *ids = context->dotnet ? dotnet_tracepoints(context->dotnet, &count) : NULL;
	if (!count)
		return 0;
	struct user_events_source *source = xcalloc(1, sizeof(*source));
	source->source = (struct event_source){ .start = start,
						.drain = drain,
						.restore_cpu = restore_cpu,
						.has_stopped = has_stopped,
						.destroy = destroy };
	source->context = context;
	int rc = open_tracepoints(source, ids, count, err);
	if (rc == 0) {
		context->kernel->has_user_events = true;
		*ret = &source->source;
		return 0;
	}
	destroy(&source->source);
	if (context->settings->transport == TRANSPORT_USER_EVENTS)
		return rc;
	gaps_add_error(&context->summary->gaps, GAP_USER_EVENTS_NOT_OPENED, rc, err);
	return 0;
}
