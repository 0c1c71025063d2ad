#include "dotnet/stream.h"

#include "base/memory_budget.h"
#include "dotnet/backup_filter.h"
#include "dotnet/buffer_gauge.h"
#include "dotnet/object_stream.h"
#include "dotnet/request_ages.h"
#include "events/method_events.h"
#include "linux/clock.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-format/schema.h"
#include "nettrace-reader/reader.h"

#define PROVIDER_EVENT_PIPE "Microsoft-DotNETCore-EventPipe" // Describes the stream itself.
// Of DiagnosticSource, whose events have no fixed ids. Only requests use these.
#define REQUEST_START "RecursiveActivity1Start"
#define REQUEST_STOP "RecursiveActivity1Stop"
#define QUIET_NS NS_PER_S
#define OBJECTS_QUIET_NS (400 * NS_PER_MS)
#define HEAVY_BYTES (1 << 20)
#define HEAVY_LAG_NS (500 * NS_PER_MS)

enum row_use {
	ROW_IGNORED,
	ROW_EVENT,
	ROW_OBJECTS,
	ROW_METHOD_LOADED,
	ROW_METHOD_UNLOADED,
	ROW_METHOD_EXISTING,
	ROW_MODULE,
	ROW_IL_MAP_LOADED,
	ROW_IL_MAP_EXISTING,
};

// What the events of one metadata row are for.
struct stream_metadata {
	enum row_use use;
	struct event_layout *layout;
	bool starts_request, ends_request;
};

struct dotnet_stream {
	enum stream_content content;
	struct stream_source *source;
	struct nettrace_reader *reader;
	const struct nettrace_file_header *header;
	uint64_t fed_ns; // When the bytes in hand were read.
	uint64_t complete_ns;
	const struct side_profile *side; // Or NULL.
	struct request_ages *ages;	 // Or NULL.
	struct object_stream *objects;	 // Or NULL.
	struct meter_client *meters;	 // Or NULL.
	uint64_t kept_from_ns, kept_until_ns;
	uint64_t event_count, newest_event_ns;

	struct buffer_size buffer;
	struct buffer_gauge gauge;
	uint64_t lost[LOSS_PLACE_COUNT]; // Not yet reported.
	// Events that the runtime dropped up to dropped_ns. Their cause is known once the events before them have come.
	uint64_t dropped_count, dropped_ns;
	bool has_overflowed;	   // The runtime dropped events, and its buffer may have been full.
	uint64_t reported_full_ns; // The gauge's full_until_ns, as last reported.
	struct buffer text;
};

// Converts an event's time to the recording's clock. It cannot be later than when its bytes were read.
static uint64_t time_of(const struct dotnet_stream *stream, uint64_t ticks)
{
	return MIN(nettrace_ticks_to_ns(stream->header, ticks) - stream->source->clock_offset_ns, stream->fed_ns);
}

static enum row_use use_for_events(const struct dotnet_stream *stream, const struct event_schema *schema)
{
	if (strcmp(schema->provider, PROVIDER_EVENT_PIPE) == 0)
		return ROW_IGNORED;
	if (stream->objects)
		return object_stream_wants(schema) ? ROW_OBJECTS : ROW_IGNORED;
	if (stream->side) {
		const uint32_t *ids = stream->side->event_ids;
		return !ids[0] || schema->id == ids[0] || (ids[1] && schema->id == ids[1]) ? ROW_EVENT : ROW_IGNORED;
	}
	static const uint32_t details[] = { TRIAGE_HIDDEN_IDS };
	for (size_t i = 0; stream->source->hide_details && i < ARRAY_SIZE(details); i++)
		if (schema->id == details[i] && strcmp(schema->provider, PROVIDER_RUNTIME) == 0)
			return ROW_IGNORED;
	bool is_method_load = schema->id == EVENT_METHOD_LOAD && strcmp(schema->provider, PROVIDER_RUNTIME) == 0;
	return is_method_load && stream->source->hide_method_loads ? ROW_IGNORED : ROW_EVENT;
}

static enum row_use use_for_names(const struct event_schema *schema)
{
	static const struct {
		const char *provider;
		uint32_t id;
		enum row_use use;
	} uses[] = {
		{ PROVIDER_RUNTIME, EVENT_METHOD_LOAD, ROW_METHOD_LOADED },
		{ PROVIDER_RUNTIME, EVENT_METHOD_UNLOAD, ROW_METHOD_UNLOADED },
		{ PROVIDER_RUNTIME, EVENT_MODULE_LOAD, ROW_MODULE },
		{ PROVIDER_RUNTIME, EVENT_IL_MAP, ROW_IL_MAP_LOADED },
		{ PROVIDER_RUNDOWN, RUNDOWN_IL_MAP, ROW_IL_MAP_EXISTING },
		{ PROVIDER_RUNDOWN, RUNDOWN_METHOD, ROW_METHOD_EXISTING },
		{ PROVIDER_RUNDOWN, RUNDOWN_MODULE, ROW_MODULE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (uses[i].id == schema->id && strcmp(uses[i].provider, schema->provider) == 0)
			return uses[i].use;
	return ROW_IGNORED;
}

static void on_header(void *context, const struct nettrace_file_header *header)
{
	struct dotnet_stream *stream = context;
	stream->header = header;
	if (stream->content == STREAM_OBJECTS && !stream->objects)
		stream->objects =
			object_stream_create(stream->source, header->pointer_size, &stream->lost[LOST_IN_RECORDER]);
}

static void on_metadata(void *context, struct nettrace_metadata *metadata)
{
	struct dotnet_stream *stream = context;
	struct stream_metadata *row = xcalloc(1, sizeof(*row));
	row->use = stream->content == STREAM_NAMES ? use_for_names(metadata->schema)
						   : use_for_events(stream, metadata->schema);
	if (row->use == ROW_EVENT)
		row->layout = event_layouts_add(stream->source->layouts, metadata->schema);
	if (row->layout && stream->content == STREAM_BACKUP && !queue_is_full(stream->source->queue))
		queue_put_metadata(stream->source->queue, stream->source->pid, metadata->schema);
	if (stream->ages && strcmp(metadata->schema->provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0) {
		row->starts_request = strcmp(metadata->schema->name, REQUEST_START) == 0;
		row->ends_request = strcmp(metadata->schema->name, REQUEST_STOP) == 0;
	}
	metadata->user = row;
}

static void on_forget(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	free(metadata->user);
}

static void on_lost(void *context, uint64_t ticks, uint64_t count)
{
	struct dotnet_stream *stream = context;
	if (stream->content == STREAM_NAMES) {
		stream->source->names_lost = true;
		return;
	}
	stream->dropped_count += count;
	stream->dropped_ns = MAX(stream->dropped_ns, time_of(stream, ticks));
	if (stream->content != STREAM_BACKUP)
		stream->lost[LOST_IN_RUNTIME] += count;
	if (stream->objects)
		object_stream_lose(stream->objects, time_of(stream, ticks));
}

// The runtime drops an event if it is too large, or if the buffer is full.
static void explain_drops(struct dotnet_stream *stream)
{
	if (!stream->dropped_count)
		return;
	if (stream->gauge.full_until_ns) {
		stream->has_overflowed = true;
	} else {
		runtime_gaps_add(stream->source->queue, GAP_EVENTS_TOO_LARGE, stream->source->process,
				 &stream->source->added_gaps);
		// Only now is it certain that user_events has not delivered them.
		stream->lost[LOST_IN_RUNTIME] += stream->content == STREAM_BACKUP ? stream->dropped_count : 0;
	}
	stream->dropped_count = 0;
}

static void gauge_event(struct dotnet_stream *stream, const struct nettrace_event *event)
{
	size_t frame_count = stream->source->pads_stacks ? RUNTIME_FRAME_LIMIT : event->frame_count;
	struct gauged_event gauged = { .tid = event->tid,
				       .time_ns = time_of(stream, event->ticks),
				       .received_ns = stream->fed_ns,
				       .size = event->payload_size + frame_count * sizeof(uint64_t),
				       .is_oldest = event->sorted };
	buffer_gauge_add(&stream->gauge, &gauged);
	if (!event->sorted)
		return;
	stream->complete_ns = MAX(stream->complete_ns, gauged.time_ns);
	if (stream->complete_ns >= stream->dropped_ns)
		explain_drops(stream);
}

static void count_unkept_event(struct dotnet_stream *stream, const struct undecoded_event *event)
{
	// If user_events lost one that fits it, it is counted there.
	if (stream->content == STREAM_BACKUP && event_fingerprint_of(event).fits_user_events)
		return;
	// The runtime's limit is one byte above the file's.
	bool is_too_large = event->payload_size > UINT16_MAX;
	stream->lost[is_too_large ? LOST_IN_RUNTIME : LOST_IN_RECORDER]++;
	if (is_too_large)
		runtime_gaps_add(stream->source->queue, GAP_EVENTS_TOO_LARGE, stream->source->process,
				 &stream->source->added_gaps);
}

// Like every id in the trace, that of the thread that holds a lock must be ours.
// .NET 11 gives a ManagedThreadId, which becomes 0.
static void translate_lock_owner(struct stream_source *source, struct dotnet_event *event, uint64_t time_ns,
				 uint8_t copy[CONTENTION_START_SIZE])
{
	uint8_t *field = source->threads.foreign || source->has_managed_lock_owners
				 ? event_expose_lock_owner(event, copy)
				 : NULL;
	if (!field)
		return;
	uint64_t owner;
	memcpy(&owner, field, sizeof(owner));
	owner = owner && owner <= INT32_MAX && !source->has_managed_lock_owners
			? thread_ids_translate(&source->threads, owner, time_ns)
			: 0;
	memcpy(field, &owner, sizeof(owner));
}

static void put_event(struct dotnet_stream *stream, struct event_layout *layout, const struct nettrace_event *given)
{
	struct stream_source *source = stream->source;
	uint64_t time_ns = time_of(stream, given->ticks);
	if (time_ns < stream->kept_from_ns || time_ns >= stream->kept_until_ns)
		return;
	bool is_cut = given->frame_count >= RUNTIME_FRAME_LIMIT;
	stream->event_count += stream->side ? side_event_weight(stream->side, given->frame_count, is_cut) : 1;
	stream->newest_event_ns = MAX(stream->newest_event_ns, time_ns);
	struct undecoded_event raw = {
		.pid = source->pid,
		.inner_pid = source->inner_pid,
		.payload = given->payload,
		.payload_size = given->payload_size,
		.activity_id = given->activity_id,
		.related_activity_id = given->related_activity_id,
	};
	struct dotnet_event event;
	if (event_layouts_apply(source->layouts, layout, &raw, &event) < 0) {
		count_unkept_event(stream, &raw);
		return;
	}
	if (stream->meters && !meter_client_take(stream->meters, event.type->schema,
						 cursor_over(event.payload, event.payload_size), &time_ns))
		return;
	if (stream->content == STREAM_BACKUP)
		event.fingerprint = event_fingerprint_of(&raw);
	struct dotnet_origin origin = {
		.pid = source->pid,
		.inner_tid = given->tid,
		.time_ns = time_ns,
		.frames = given->frames,
		.frame_count = MIN(given->frame_count, RUNTIME_FRAME_LIMIT),
		.truncated = is_cut,
		.is_backup = stream->content == STREAM_BACKUP,
	};
	origin.tid = thread_ids_translate(&source->threads, origin.inner_tid, origin.time_ns);
	uint8_t payload[CONTENTION_START_SIZE];
	translate_lock_owner(source, &event, origin.time_ns, payload);
	if (!queue_put_event(source->queue, &origin, &event))
		count_unkept_event(stream, &raw);
}

static bool put_method(struct dotnet_stream *stream, enum row_use use, const struct nettrace_event *event)
{
	struct dotnet_method method;
	int rc = method_event_parse(cursor_over(event->payload, event->payload_size), &stream->text, &method);
	if (rc < 0 ||
	    !(dotnet_method_is_jitted(&method) || (stream->source->lists_precompiled_generics &&
						   use == ROW_METHOD_EXISTING && dotnet_method_is_generic(&method))))
		return rc == 0;
	method.time_ns = time_of(stream, event->ticks);
	method.change = use == ROW_METHOD_LOADED     ? METHOD_LOADED
			: use == ROW_METHOD_UNLOADED ? METHOD_UNLOADED
						     : METHOD_EXISTING;
	if (method.change == METHOD_UNLOADED) // Its id is enough, and a collection unloads thousands at once.
		method.type = method.name = method.signature = "";
	return queue_put_method(stream->source->queue, stream->source->pid, &method);
}

static bool put_module(struct dotnet_stream *stream, const struct nettrace_event *event)
{
	struct dotnet_module module;
	return module_event_parse(cursor_over(event->payload, event->payload_size), &stream->text, &module) == 0 &&
	       queue_put_module(stream->source->queue, stream->source->pid, &module);
}

static bool put_il_map(struct dotnet_stream *stream, enum row_use use, const struct nettrace_event *event)
{
	struct dotnet_il_map map;
	int rc = il_map_event_parse(cursor_over(event->payload, event->payload_size), &map);
	if (rc < 0)
		return rc == -ENOENT;
	map.time_ns = time_of(stream, event->ticks);
	map.from_rundown = use == ROW_IL_MAP_EXISTING;
	return queue_put_il_map(stream->source->queue, stream->source->pid, &map);
}

static void on_event(void *context, const struct nettrace_event *event)
{
	struct dotnet_stream *stream = context;
	const struct stream_metadata *row = event->metadata->user;
	struct stream_source *source = stream->source;
	if (stream->content != STREAM_NAMES)
		gauge_event(stream, event);
	switch (row->use) {
	case ROW_IGNORED:
		break;
	case ROW_EVENT:
		put_event(stream, row->layout, event);
		if ((row->starts_request || row->ends_request) && event->activity_id)
			request_ages_add(stream->ages, event->activity_id, row->starts_request,
					 time_of(stream, event->ticks));
		break;
	case ROW_OBJECTS:
		object_stream_add(stream->objects, event, time_of(stream, event->ticks));
		break;
	case ROW_IL_MAP_LOADED:
	case ROW_IL_MAP_EXISTING:
		if (!put_il_map(stream, row->use, event))
			runtime_gaps_add(source->queue, GAP_IL_MAPS_LOST, source->process, &source->added_gaps);
		break;
	case ROW_MODULE:
		source->names_lost |= !put_module(stream, event);
		break;
	default:
		source->names_lost |= !put_method(stream, row->use, event);
	}
}

struct dotnet_stream *stream_create(enum stream_content content, struct stream_source *source, uint64_t asked_ns,
				    struct buffer_size buffer)
{
	static const struct nettrace_handlers handlers = {
		.header = on_header,
		.metadata = on_metadata,
		.forget = on_forget,
		.event = on_event,
		.lost = on_lost,
	};
	struct dotnet_stream *stream = xcalloc(1, sizeof(*stream));
	stream->content = content;
	stream->source = source;
	stream->complete_ns = stream->fed_ns = asked_ns;
	stream->kept_until_ns = UINT64_MAX;
	stream->buffer = buffer;
	stream->gauge.size = (size_t)buffer.mb << 20;
	stream->reader = nettrace_reader_create(&handlers, stream);
	nettrace_reader_expect_stream(stream->reader);
	return stream;
}

void stream_set_side(struct dotnet_stream *stream, const struct side_profile *profile)
{
	stream->side = profile;
	if (profile->has_requests)
		stream->ages = xcalloc(1, sizeof(*stream->ages));
}

void stream_set_meters(struct dotnet_stream *stream, struct meter_client *client)
{
	stream->meters = client;
}

bool stream_has_slow_requests(const struct dotnet_stream *stream)
{
	return stream->ages && request_ages_have_slow(stream->ages, stream->newest_event_ns);
}

void stream_keep_from(struct dotnet_stream *stream, uint64_t time_ns)
{
	stream->kept_from_ns = time_ns;
}

void stream_keep_until(struct dotnet_stream *stream, uint64_t time_ns)
{
	stream->kept_until_ns = time_ns;
}

static void report_losses(struct dotnet_stream *stream)
{
	const struct stream_source *source = stream->source;
	for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++) {
		if (stream->lost[place])
			queue_put_lost(source->queue, source->pid, place, stream->lost[place]);
		stream->lost[place] = 0;
	}
	const struct buffer_gauge *gauge = &stream->gauge;
	if ((!stream->has_overflowed && !gauge->was_likely_full) || gauge->full_until_ns == stream->reported_full_ns)
		return;
	stream->reported_full_ns = gauge->full_until_ns;
	runtime_gaps_add_interval(source->queue,
				  stream->buffer.is_cut ? GAP_RUNTIME_BUFFER_CUT : GAP_RUNTIME_BUFFER_FULL,
				  source->process, gauge->full_from_ns, gauge->full_until_ns);
}

void stream_destroy(struct dotnet_stream *stream)
{
	if (!stream)
		return;
	// A process that exits may be gone by the time that its last bytes are read.
	object_stream_destroy(stream->objects, stream->fed_ns - MIN(stream->fed_ns, OBJECTS_QUIET_NS));
	// If it broke off, the events that filled the buffer may never have come.
	if (stream_has_ended(stream) || stream->gauge.full_until_ns)
		explain_drops(stream);
	report_losses(stream);
	buffer_gauge_free(&stream->gauge);
	nettrace_reader_destroy(stream->reader);
	buffer_free(&stream->text);
	if (stream->ages)
		request_ages_free(stream->ages);
	free(stream->ages);
	free(stream);
}

int stream_feed(struct dotnet_stream *stream, const void *bytes, size_t size)
{
	struct error ignored;
	stream->fed_ns = clock_now_ns();
	nettrace_reader_limit_memory(stream->reader, memory_share(MEMORY_STREAM));
	int rc = nettrace_reader_feed(stream->reader, bytes, size, &ignored);
	if (!queue_is_full(stream->source->queue))
		report_losses(stream);
	return rc == -E2BIG && memory_share_ran_out(MEMORY_STREAM) ? -ENOMEM : rc;
}

bool stream_has_ended(const struct dotnet_stream *stream)
{
	return nettrace_reader_has_ended(stream->reader);
}

void stream_report_if_quiet(struct dotnet_stream *stream, uint64_t now_ns)
{
	if (now_ns < stream->fed_ns + QUIET_NS)
		return;
	explain_drops(stream);
	report_losses(stream);
}

uint64_t stream_objects_due_ns(const struct dotnet_stream *stream)
{
	return stream->objects && object_stream_holds_events(stream->objects) ? stream->fed_ns + OBJECTS_QUIET_NS
									      : UINT64_MAX;
}

void stream_flush_objects(struct dotnet_stream *stream)
{
	object_stream_flush(stream->objects);
}

struct stream_progress stream_progress(const struct dotnet_stream *stream)
{
	const struct request_ages *ages = stream->ages;
	bool has_requests = ages && ages->first_ns < stream->newest_event_ns;
	return (struct stream_progress){
		.request_rate =
			has_requests ? (double)ages->start_count * NS_PER_S / (stream->newest_event_ns - ages->first_ns)
				     : 0,
		.complete_ns = stream->complete_ns,
		.fed_ns = stream->fed_ns,
		.event_count = stream->event_count,
		.newest_event_ns = stream->newest_event_ns,
		.buffer_mb = stream->buffer.mb,
		.is_heavy = buffer_gauge_recent_bytes(&stream->gauge) >= HEAVY_BYTES ||
			    stream->fed_ns > stream->complete_ns + HEAVY_LAG_NS,
	};
}
