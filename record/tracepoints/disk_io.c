// A request is inserted into a scheduler's queue by the thread that makes it, issued to the device by any thread, and
// completed in an interrupt. Without a scheduler its maker issues it at once. The tracepoints have no id for a
// request, so device and sector stand in for one.
#include "record/tracepoints/disk_io.h"

#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/text.h"
#include "events/own_events.h"
#include "linux/clock.h"
#include "record/tracepoints/layout.h"
#include "record/tracepoints/selection.h"

#define MAX_REQUESTS 4096
#define MAX_AGE_NS (60 * NS_PER_S) // A request that was merged into another, or whose end was lost, never completes.
#define SWEEP_INTERVAL_NS NS_PER_S
#define SECTOR_SIZE 512
#define MINOR_BITS 20 // The bits of the minor number in the kernel's own dev_t.

enum request_stage {
	INSERTED,
	ISSUED,
	REQUEUED,
	COMPLETED,
	STAGE_COUNT
};

static const char *const tracepoint_names[STAGE_COUNT] = { "block:block_rq_insert", "block:block_rq_issue",
							   "block:block_rq_requeue", "block:block_rq_complete" };

static const struct field fields[] = {
	{ "Device", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 }, { "Flags", FIELD_UTF16Z, 0 },
	{ "Sector", FIELD_U64, 0 },    { "Bytes", FIELD_U64, 0 },	 { "LatencyNs", FIELD_U64, 0 },
	{ "QueuedNs", FIELD_U64, 0 },  { "Error", FIELD_I32, 0 },
};
static const struct event_schema schema = { OWN_EVENT(OWN_DISK_IO, "DiskIO"), FIELDS(fields) };

struct block_tracepoint {
	uint32_t id;
	struct tracepoint_field device, sector, sector_count, flags, error;
};

struct disk_request {
	enum request_stage stage;
	uint64_t submitted_ns, issued_ns;
	// The sample that submitted the request, if a target did; else body_size is 0.
	uint64_t sample_type;
	size_t body_size;
	uint8_t body[];
};

struct disk_io {
	struct sample_handler handler;
	const struct source_context *context;
	const struct event_type *type;
	struct block_tracepoint tracepoints[STAGE_COUNT];
	struct map requests;
	struct map device_names;
	uint64_t swept_ns;
	struct buffer payload;
};

// A flush has no sectors, and the tracepoints differ in what they give as its first.
static uint64_t first_sector(const struct block_tracepoint *tracepoint, struct cursor raw)
{
	return tracepoint_field_number(tracepoint->sector_count, raw) ? tracepoint_field_number(tracepoint->sector, raw)
								      : 0;
}

static uint64_t key_of(const struct block_tracepoint *tracepoint, struct cursor raw)
{
	uint64_t words[] = { tracepoint_field_number(tracepoint->device, raw), first_sector(tracepoint, raw),
			     !tracepoint_field_number(tracepoint->sector_count, raw) };
	return XXH3_64bits(words, sizeof(words));
}

static void count_lost(const struct disk_io *io)
{
	pipeline_add_lost(io->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_RECORDER, 1);
}

static void drop_request(const struct disk_io *io, struct disk_request *request)
{
	if (request && request->body_size && request->stage == ISSUED)
		count_lost(io);
	free(request);
}

static void drop_old_requests(struct disk_io *io, uint64_t now_ns)
{
	struct map kept = { 0 };
	struct disk_request *request;
	MAP_FOR_EACH(request, &io->requests) {
		if (request->submitted_ns + MAX_AGE_NS > now_ns)
			map_put(&kept, MAP_KEY(request, &io->requests), request);
		else
			drop_request(io, request);
	}
	map_free(&io->requests);
	io->requests = kept;
	io->swept_ns = now_ns;
}

// Other processes' requests are tracked too, so that a target that merely issues one is not taken for its submitter.
static void begin_request(struct disk_io *io, uint64_t key, enum request_stage stage, const struct event_sample *sample)
{
	const struct perf_record *record = sample->record;
	size_t size = event_sample_thread(io->context, sample) ? record->body.left : 0;
	if (record->time_ns >= io->swept_ns + SWEEP_INTERVAL_NS)
		drop_old_requests(io, record->time_ns);
	if (io->requests.count >= MAX_REQUESTS) {
		if (size)
			count_lost(io);
		return;
	}
	struct disk_request *request = xmalloc(sizeof(*request) + size);
	*request = (struct disk_request){ stage, record->time_ns, record->time_ns, sample->sample_type, size };
	memcpy(request->body, record->body.pos, size);
	drop_request(io, map_put(&io->requests, key, request));
}

static const char *device_name(struct disk_io *io, uint32_t device)
{
	char *name = map_get(&io->device_names, device);
	if (name)
		return name;
	char link[64], target[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/sys/dev/block/%u:%u", device >> MINOR_BITS, device & ((1U << MINOR_BITS) - 1));
	name = xstrdup(basename(readlink(link, target, sizeof(target) - 1) > 0 ? target : link));
	map_put(&io->device_names, device, name);
	return name;
}

// The kernel's letters are an optional F for a flush beforehand, the operation, and then its attributes.
static const char *operation_name(const char *flags)
{
	if (strchr(flags, 'W'))
		return "write";
	if (strchr(flags, 'R'))
		return "read";
	if (strchr(flags, 'D'))
		return "discard";
	return *flags == 'F' ? "flush" : "other";
}

static void put_payload(struct disk_io *io, const struct disk_request *request, const struct event_sample *end)
{
	const struct block_tracepoint *tracepoint = &io->tracepoints[COMPLETED];
	struct cursor raw = end->fields.raw, letters = tracepoint_field_bytes(tracepoint->flags, raw);
	char flags[16] = "";
	memcpy(flags, letters.pos, MIN(letters.left, sizeof(flags) - 1));
	struct buffer *payload = &io->payload;
	payload->size = 0;
	text_to_utf16z(payload, device_name(io, tracepoint_field_number(tracepoint->device, raw)));
	text_to_utf16z(payload, operation_name(flags));
	text_to_utf16z(payload, flags);
	buffer_u64(payload, first_sector(tracepoint, raw));
	buffer_u64(payload, tracepoint_field_number(tracepoint->sector_count, raw) * SECTOR_SIZE);
	buffer_u64(payload, end->record->time_ns - MIN(request->issued_ns, end->record->time_ns));
	buffer_u64(payload, request->issued_ns - MIN(request->submitted_ns, request->issued_ns));
	buffer_u32(payload, tracepoint_field_number(tracepoint->error, raw));
}

static void complete_request(struct disk_io *io, const struct disk_request *request, const struct event_sample *end)
{
	struct perf_record record = { .time_ns = request->submitted_ns, .cpu = end->record->cpu };
	struct event_sample submission = { .record = &record, .own = end->own };
	if (!perf_sample_parse_as(cursor_over(request->body, request->body_size), request->sample_type,
				  io->context->kernel->max_chain, &submission.fields))
		return;
	struct thread *thread = event_sample_thread(io->context, &submission);
	if (!thread) {
		count_lost(io);
		return;
	}
	// A write can outlive its process. It then keeps its submission time, because readers would give a later event
	// to no process.
	if (!thread->process->end_ns || thread->process->end_ns > end->record->time_ns)
		record.time_ns = end->record->time_ns;
	put_payload(io, request, end);
	event_sample_add(io->context, &submission, thread, io->type, &io->payload);
}

static void handle_sample(struct sample_handler *handler, const struct event_sample *sample)
{
	struct disk_io *io = (struct disk_io *)handler;
	enum request_stage stage = INSERTED;
	for (uint16_t id = tracepoint_field_number(COMMON_TYPE, sample->fields.raw);
	     stage < COMPLETED && io->tracepoints[stage].id != id;)
		stage++;
	uint64_t key = key_of(&io->tracepoints[stage], sample->fields.raw);
	struct disk_request *request = map_get(&io->requests, key);
	if (stage == COMPLETED) {
		if (request)
			complete_request(io, request, sample);
		free(map_remove(&io->requests, key));
	} else if (request && (stage == REQUEUED || request->stage == REQUEUED ||
			       (stage == ISSUED && request->stage == INSERTED))) {
		request->stage = stage;
		request->issued_ns = sample->record->time_ns;
	} else if (stage != REQUEUED) {
		begin_request(io, key, stage, sample);
	}
}

static void free_values(struct map *map)
{
	void *value;
	MAP_FOR_EACH(value, map)
		free(value);
	map_free(map);
}

static void destroy(struct sample_handler *handler)
{
	struct disk_io *io = (struct disk_io *)handler;
	free_values(&io->requests);
	free_values(&io->device_names);
	buffer_free(&io->payload);
	free(io);
}

static int open_stage(struct disk_io *io, struct event_set *set, enum request_stage stage, struct error *err)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	int rc = layout_read(tracepoint_names[stage], &layout, err);
	if (rc < 0)
		return rc;
	io->tracepoints[stage] =
		(struct block_tracepoint){ layout_schema(layout)->id,		layout_find_field(layout, "dev"),
					   layout_find_field(layout, "sector"), layout_find_field(layout, "nr_sector"),
					   layout_find_field(layout, "rwbs"),	layout_find_field(layout, "error") };
	struct kernel_event_options options = { .name = tracepoint_names[stage],
						.type = PERF_TYPE_TRACEPOINT,
						.config = io->tracepoints[stage].id,
						.stack_window =
							stage == INSERTED || stage == ISSUED ? DEFAULT_STACK_WINDOW : 0,
						.system_wide = true,
						.in_time_order = true,
						.handler = &io->handler };
	return event_set_open(set, &options, err);
}

int disk_io_open(struct event_set *set, const struct source_context *context, struct error *err)
{
	if (context->kernel->scope.tid_count) {
		error_say(err, ERROR_MACHINE, -EACCES,
			  "disk-io needs the events of the whole machine, which this user may not see");
		error_advise(err, "Run with sudo or with CAP_PERFMON.");
		return -EACCES;
	}
	struct disk_io *io = xmalloc(sizeof(*io));
	*io = (struct disk_io){ .handler = { .handle_sample = handle_sample, .destroy = destroy },
				.context = context,
				.type = event_types_add(context->types, &schema) };
	event_set_add_handler(set, &io->handler);
	int rc = 0;
	for (enum request_stage stage = 0; rc == 0 && stage < STAGE_COUNT; stage++)
		rc = open_stage(io, set, stage, err);
	return rc;
}
