#include "record/io/source.h"

#include "base/text.h"
#include "events/own_events.h"
#include "linux/bpf_captures.h"
#include "linux/bpf_io.h"
#include "linux/clock.h"
#include "record/io/target_names.h"
#include "record/sources/own_processes.h"

#define INTERVAL_NS (500 * NS_PER_MS) // Between changes of the period.
#define SETTLING_NS (2 * NS_PER_MS)   // For the programs that were running when the tables were switched.
#define MIN_PERIOD_NS NS_PER_MS
#define MAX_PERIOD_NS NS_PER_S
// In each interval.
#define MAX_SAMPLES 250
#define FIRST_SAMPLES 25
// Triage takes the hooks off for a while when a second has had so many calls on sockets, and none on a file.
#define QUIET_NS NS_PER_S
#define FLOOD_OF_CALLS 10000
#define PAUSE_NS (9 * NS_PER_S)

static const struct field totals_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 }, { "Target", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 },
	{ "Count", FIELD_U64, 0 },   { "Errors", FIELD_U64, 0 },    { "Bytes", FIELD_U64, 0 },
	{ "TotalNs", FIELD_U64, 0 }, { "MaxNs", FIELD_U64, 0 },
};
static const struct event_schema totals_schema = { OWN_EVENT(OWN_IO_TOTALS, "IOTotals"), FIELDS(totals_fields) };

static const struct field sample_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 },  { "Target", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 },
	{ "Bytes", FIELD_U64, 0 },    { "Error", FIELD_U32, 0 },     { "DurationNs", FIELD_U64, 0 },
	{ "WeightNs", FIELD_U64, 0 },
};
static const struct event_schema sample_schema = { OWN_EVENT(OWN_IO, "IO"), FIELDS(sample_fields) };

static const char *const kind_names[IO_KIND_COUNT] = {
	[IO_FILE] = "file", [IO_SPECIAL] = "special", [IO_PIPE] = "pipe", [IO_SOCKET] = "socket"
};
static const char *const operation_names[IO_OPERATION_COUNT] = {
	[IO_READ] = "read",	[IO_WRITE] = "write",	  [IO_SYNC] = "sync",	[IO_OPEN] = "open",
	[IO_RESIZE] = "resize", [IO_CONNECT] = "connect", [IO_REPLY] = "reply",
};

struct io_source {
	struct event_source source;
	const struct source_context *context;
	struct own_processes own;
	struct bpf_io *programs;
	struct told_count skipped;
	const struct event_type *totals_type, *sample_type;
	struct buffer name, payload;

	uint64_t period_ns, sample_count, interval_start_ns;
	uint64_t switched_ns; // When the tables were last switched.
	struct {
		uint64_t since_ns, socket_calls; // The start of the stretch without a file, and the count then.
	} quiet;
	uint64_t paused_ns; // 0 while the programs are attached.
	bool has_table_to_take, is_stopping, has_stopped;
};

static struct thread *thread_of(struct io_source *source, pid_t pid, pid_t tid, uint64_t time_ns)
{
	struct thread *thread = pipeline_thread(source->context->pipeline, pid, tid, time_ns);
	return thread && !own_processes_include(&source->own, thread->process) ? thread : NULL;
}

static void begin_payload(struct io_source *source, const struct io_key *key, const struct io_name *name,
			  enum io_operation operation)
{
	source->name.size = source->payload.size = 0;
	io_target_put_name(&source->name, key, name);
	text_to_utf16z(&source->payload, kind_names[key->kind]);
	text_to_utf16z(&source->payload, buffer_string(&source->name));
	text_to_utf16z(&source->payload, operation_names[operation]);
}

static void add(struct io_source *source, struct thread *thread, struct observation observation)
{
	observation.kind = EVENT_DATA;
	observation.source = SOURCE_KERNEL_EVENTS;
	observation.payload = source->payload.data;
	observation.payload_size = source->payload.size;
	pipeline_add(source->context->pipeline, thread, &observation);
}

static void handle_sample(void *context, const struct bpf_record_header *header)
{
	struct io_source *source = context;
	const struct io_record *record = (const struct io_record *)header;
	source->sample_count++;
	struct thread *thread = thread_of(source, header->pid, header->tid, header->time_ns);
	if (!thread)
		return;
	begin_payload(source, &record->key, &record->name, record->operation);
	buffer_u64(&source->payload, record->bytes);
	buffer_u32(&source->payload, record->error);
	buffer_u64(&source->payload, record->duration_ns);
	buffer_u64(&source->payload, record->weight_ns);
	struct capture capture;
	capture_from_record(&record->capture, record + 1, &capture);
	add(source, thread,
	    (struct observation){
		    .time_ns = header->time_ns, .cpu = header->cpu, .type = source->sample_type, .capture = &capture });
}

static void begin_quiet_stretch(struct io_source *source)
{
	source->quiet.since_ns = clock_now_ns();
	source->quiet.socket_calls = bpf_io_count_calls(source->programs).socket_calls;
}

static void handle_totals(void *context, const struct io_key *key, const struct io_totals *totals)
{
	struct io_source *source = context;
	if (key->kind == IO_FILE)
		begin_quiet_stretch(source);
	struct thread *thread = totals->last_ns ? thread_of(source, key->pid, key->pid, totals->last_ns) : NULL;
	for (enum io_operation operation = 0; thread && operation < IO_OPERATION_COUNT; operation++) {
		const struct io_sum *sum = &totals->sums[operation];
		if (!sum->count)
			continue;
		begin_payload(source, key, &totals->name, operation);
		buffer_u64(&source->payload, sum->count);
		buffer_u64(&source->payload, sum->errors);
		buffer_u64(&source->payload, sum->bytes);
		buffer_u64(&source->payload, sum->total_ns);
		buffer_u64(&source->payload, sum->max_ns);
		add(source, thread,
		    (struct observation){
			    .time_ns = totals->last_ns, .cpu = CPU_UNKNOWN, .type = source->totals_type });
	}
}

static void switch_tables(struct io_source *source)
{
	bpf_io_switch_tables(source->programs);
	source->switched_ns = clock_now_ns();
	source->has_table_to_take = true;
}

// Lengthens the period as far as keeps the stacks within their budget, and shortens it again by steps.
static void begin_interval(struct io_source *source)
{
	if (source->sample_count > MAX_SAMPLES)
		source->period_ns = MIN(source->period_ns * source->sample_count / MAX_SAMPLES * 5 / 4, MAX_PERIOD_NS);
	else if (source->sample_count < MAX_SAMPLES / 3)
		source->period_ns = MAX(source->period_ns / 2, MIN_PERIOD_NS);
	source->sample_count = 0;
	source->interval_start_ns = clock_now_ns();
	bpf_io_set_sampling(source->programs, source->period_ns, FIRST_SAMPLES);
}

// Call it right after the totals were taken.
static void pause_if_needless(struct io_source *source, uint64_t now_ns)
{
	if (source->paused_ns || now_ns < source->quiet.since_ns + QUIET_NS)
		return;
	struct io_call_counts counts = bpf_io_count_calls(source->programs);
	double seconds = (double)(now_ns - source->quiet.since_ns) / NS_PER_S;
	if (counts.open_calls || counts.socket_calls - source->quiet.socket_calls < FLOOD_OF_CALLS * seconds) {
		begin_quiet_stretch(source);
		return;
	}
	bpf_io_detach(source->programs);
	source->paused_ns = now_ns;
}

static void resume_if_due(struct io_source *source, uint64_t now_ns)
{
	struct gaps *gaps = &source->context->summary->gaps;
	gaps_add(gaps, &(struct gap){ .kind = GAP_FILE_IO_SAMPLED, .from_ns = source->paused_ns, .until_ns = now_ns });
	if (now_ns < source->paused_ns + PAUSE_NS && source->context->kernel->disk_wait_ns < source->paused_ns)
		return;
	struct error err;
	int rc = bpf_io_attach(source->programs, &err);
	if (rc < 0)
		gaps_add_error(gaps, GAP_IO_UNAVAILABLE, rc, &err);
	source->paused_ns = 0;
	begin_quiet_stretch(source);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct io_source *source = (struct io_source *)base;
	uint64_t lost = bpf_io_drain(source->programs, until_ns, handle_sample, source);
	pipeline_add_lost(source->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_KERNEL, lost);
	if (source->has_table_to_take && until_ns > source->switched_ns + SETTLING_NS) {
		bpf_io_take_totals(source->programs, handle_totals, source);
		source->has_table_to_take = false;
		if (!source->is_stopping)
			pause_if_needless(source, until_ns);
	}
	if (source->paused_ns && !source->is_stopping)
		resume_if_due(source, until_ns);
	if (source->has_table_to_take || source->has_stopped)
		return;
	if (source->is_stopping) {
		source->has_stopped = true;
		switch_tables(source);
		return;
	}
	if (until_ns > source->switched_ns + pipeline_window_ns(source->context->pipeline) / 2)
		switch_tables(source);
	if (until_ns > source->interval_start_ns + INTERVAL_NS)
		begin_interval(source);
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	struct io_source *source = (struct io_source *)base;
	source->switched_ns = clock_now_ns();
	begin_interval(source);
	begin_quiet_stretch(source);
	return 0;
}

static void stop(struct event_source *base)
{
	struct io_source *source = (struct io_source *)base;
	bpf_io_set_sampling(source->programs, 0, 0);
	source->is_stopping = true;
}

static void add_gaps(struct event_source *base, uint64_t until_ns)
{
	struct io_source *source = (struct io_source *)base;
	gaps_add_growth(&source->context->summary->gaps, GAP_IO_SKIPPED, &source->skipped,
			bpf_io_count_skipped(source->programs), until_ns);
}

static bool has_stopped(struct event_source *base)
{
	struct io_source *source = (struct io_source *)base;
	return source->has_stopped && !source->has_table_to_take;
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return bpf_io_add_cpu(((struct io_source *)base)->programs, scope->cpus->items[0], err);
}

static void destroy(struct event_source *base)
{
	struct io_source *source = (struct io_source *)base;
	bpf_io_destroy(source->programs);
	buffer_free(&source->name);
	buffer_free(&source->payload);
	free(source);
}

int io_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	unsigned wanted = context->settings->kernel_sources;
	if (!(wanted & KERNEL_FILE_IO))
		return 0;
	struct bpf_io_settings settings = { .programs = context->kernel->bpf,
					    .cpus = &context->kernel->online,
					    .with_sockets = wanted & KERNEL_SOCKET_IO,
					    .ring_size = context->kernel->io_ring_size,
					    .wake_fd = context->wake_fd };
	struct bpf_io *programs = NULL;
	int rc = -ENOTSUP;
	if (settings.programs) {
		rc = bpf_io_create(&settings, &programs, err);
	} else {
		error_say(err, ERROR_MACHINE, rc, "this recording does not use BPF");
		error_advise(err, "rec-trace probe tells whether it could.");
	}
	if (rc < 0) {
		gaps_add_error(&context->summary->gaps, GAP_IO_UNAVAILABLE, rc, err);
		return 0;
	}
	context->kernel->has_io = true;
	struct io_source *source = xmalloc(sizeof(*source));
	*source = (struct io_source){
		.source = { .start = start,
			    .drain = drain,
			    .restore_cpu = restore_cpu,
			    .add_gaps = add_gaps,
			    .stop = stop,
			    .has_stopped = has_stopped,
			    .destroy = destroy },
		.context = context,
		.own = own_processes_find(context),
		.programs = programs,
		.totals_type = event_types_add(context->types, &totals_schema),
		.sample_type = event_types_add(context->types, &sample_schema),
	};
	*ret = &source->source;
	return 0;
}
