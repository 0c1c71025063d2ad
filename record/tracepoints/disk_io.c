// A request is made by one thread, issued to the device by any thread, and completed in an interrupt. The tracepoints
// have no id for a request, so device, operation and first sector stand in for one, and requests that share those are
// taken to keep their order. While a request waits, it can grow at its front or be absorbed by another.
//
// A flush of the device's cache has no maker of its own: the kernel issues one for all the requests that need one by
// then. Each of those gets an event for it.
#include "record/tracepoints/disk_io.h"

#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "events/own_events.h"
#include "linux/clock.h"
#include "record/tracepoints/layout.h"
#include "record/tracepoints/selection.h"

#define MAX_TARGET_REQUESTS 4096 // Each holds a copy of a stack.
#define MAX_OTHER_REQUESTS 65536
#define MAX_AGE_NS (60 * NS_PER_S) // When there is no room, an older request is taken never to complete.
#define SWEEP_INTERVAL_NS NS_PER_S
#define SECTOR_SIZE 512
#define MINOR_BITS 20 // The bits of the minor number in the kernel's own dev_t.

enum block_step {
	MADE,
	MERGED_AT_FRONT,
	ABSORBED,
	ISSUED,
	REQUEUED,
	COMPLETED,
	STEP_COUNT
};

static const char *const tracepoint_names[STEP_COUNT] = {
	[MADE] = "block:block_getrq",	       [MERGED_AT_FRONT] = "block:block_bio_frontmerge",
	[ABSORBED] = "block:block_rq_merge",   [ISSUED] = "block:block_rq_issue",
	[REQUEUED] = "block:block_rq_requeue", [COMPLETED] = "block:block_rq_complete",
};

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

// What one record says of a request.
struct block_record {
	const struct event_sample *sample;
	uint32_t device;
	uint64_t sector, sector_count;
	char flags[16];
	char operation;
	bool flushes_first, forces_access; // The kernel's REQ_PREFLUSH and REQ_FUA.
};

struct disk_request {
	struct disk_request *next; // The next one with the same key.
	uint64_t made_ns, queued_ns;
	uint64_t issued_ns; // 0 while it waits.
	bool forces_access;
	// The sample that made the request, if a target did; else body_size is 0.
	uint64_t sample_type;
	size_t body_size;
	uint8_t body[];
};

struct disk_io {
	struct sample_handler handler;
	const struct source_context *context;
	const struct event_type *type;
	struct block_tracepoint tracepoints[STEP_COUNT];
	struct map requests;
	size_t target_count, other_count;
	struct map device_names;
	uint64_t swept_ns;
	struct buffer payload;
};

// The kernel's letters are an optional F for a flush beforehand, the operation, and then its attributes.
static struct block_record parse_record(const struct block_tracepoint *tracepoint, const struct event_sample *sample)
{
	struct cursor raw = sample->fields.raw, letters = tracepoint_field_bytes(tracepoint->flags, raw);
	struct block_record record = { .sample = sample,
				       .device = tracepoint_field_number(tracepoint->device, raw),
				       .sector_count = tracepoint_field_number(tracepoint->sector_count, raw) };
	// The tracepoints differ in what they give as the first sector of a request that has none.
	record.sector = record.sector_count ? tracepoint_field_number(tracepoint->sector, raw) : 0;
	memcpy(record.flags, letters.pos, MIN(letters.left, sizeof(record.flags) - 1));
	record.flushes_first = record.flags[0] == 'F' && record.flags[1] && strchr("WDFRN", record.flags[1]);
	record.operation = record.flags[record.flushes_first];
	record.forces_access = record.flags[record.flushes_first + 1] == 'F';
	return record;
}

static uint64_t key_of(uint32_t device, char operation, uint64_t sector)
{
	return hash_pair((uint64_t)device << 8 | (uint8_t)operation, sector);
}

static uint64_t flush_key(uint32_t device)
{
	return key_of(device, 'F', 0);
}

static size_t *count_of(struct disk_io *io, size_t body_size)
{
	return body_size ? &io->target_count : &io->other_count;
}

static void add_request(struct disk_io *io, uint64_t key, struct disk_request *request)
{
	struct disk_request *last = map_get(&io->requests, key);
	while (last && last->next)
		last = last->next;
	if (last)
		last->next = request;
	else
		map_put(&io->requests, key, request);
	++*count_of(io, request->body_size);
}

// The oldest request with that key that is at the device, or that is not.
static struct disk_request *find_request(const struct disk_io *io, uint64_t key, bool is_issued)
{
	struct disk_request *request = map_get(&io->requests, key);
	while (request && (request->issued_ns != 0) != is_issued)
		request = request->next;
	return request;
}

// Like find_request, but the caller takes the request over.
static struct disk_request *take_request(struct disk_io *io, uint64_t key, bool is_issued)
{
	struct disk_request *request = find_request(io, key, is_issued), *before = map_get(&io->requests, key);
	if (!request)
		return NULL;
	while (before != request && before->next != request)
		before = before->next;
	if (before != request)
		before->next = request->next;
	else if (request->next)
		map_put(&io->requests, key, request->next);
	else
		map_remove(&io->requests, key);
	request->next = NULL;
	--*count_of(io, request->body_size);
	return request;
}

static void count_lost(const struct disk_io *io, uint64_t count)
{
	pipeline_add_lost(io->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_RECORDER, count);
}

// Returns how many of them were the targets'.
static size_t drop_requests(struct disk_io *io, uint64_t before_ns)
{
	CLEANUP(map_free) struct map all = io->requests;
	size_t count_before = io->target_count;
	io->requests = (struct map){ 0 };
	io->target_count = io->other_count = 0;
	struct disk_request *chain;
	MAP_FOR_EACH(chain, &all) {
		while (chain) {
			struct disk_request *request = chain;
			chain = TAKE(request->next);
			if (request->queued_ns < before_ns)
				free(request);
			else
				add_request(io, MAP_KEY(chain, &all), request);
		}
	}
	return count_before - io->target_count;
}

// Other processes' requests are followed too, so that a target that merely issues one is not taken for its maker.
// Returns NULL if there is no room.
static struct disk_request *begin_request(struct disk_io *io, uint64_t key, const struct event_sample *sample)
{
	const struct perf_record *record = sample->record;
	size_t size = event_sample_thread(io->context, sample) ? record->body.left : 0;
	size_t most = size ? MAX_TARGET_REQUESTS : MAX_OTHER_REQUESTS;
	if (*count_of(io, size) >= most && record->time_ns >= io->swept_ns + SWEEP_INTERVAL_NS) {
		io->swept_ns = record->time_ns;
		count_lost(io, drop_requests(io, record->time_ns - MIN(record->time_ns, MAX_AGE_NS)));
	}
	if (*count_of(io, size) >= most) {
		count_lost(io, size > 0);
		return NULL;
	}
	struct disk_request *request = xmalloc(sizeof(*request) + size);
	*request = (struct disk_request){ .made_ns = record->time_ns,
					  .queued_ns = record->time_ns,
					  .sample_type = sample->sample_type,
					  .body_size = size };
	memcpy(request->body, record->body.pos, size);
	add_request(io, key, request);
	return request;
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

static const char *operation_name(char letter)
{
	switch (letter) {
	case 'W':
		return "write";
	case 'R':
		return "read";
	case 'D':
		return "discard";
	case 'F':
		return "flush";
	default:
		return "other";
	}
}

static void report_request(struct disk_io *io, const struct disk_request *request, const struct block_record *end)
{
	if (!request->body_size)
		return;
	uint64_t end_ns = end->sample->record->time_ns;
	struct perf_record record = { .time_ns = request->made_ns, .cpu = end->sample->record->cpu };
	struct event_sample making = { .record = &record, .own = end->sample->own };
	bool is_parsed = perf_sample_parse_as(cursor_over(request->body, request->body_size), request->sample_type,
					      io->context->kernel->max_chain, &making.fields);
	struct thread *thread = is_parsed ? event_sample_thread(io->context, &making) : NULL;
	if (!thread) {
		count_lost(io, 1);
		return;
	}
	// A write can outlive its process. It then keeps the time of its making, because readers would give a later
	// event to no process.
	if (!thread->process->end_ns || thread->process->end_ns > end_ns)
		record.time_ns = end_ns;

	struct buffer *payload = &io->payload;
	payload->size = 0;
	text_to_utf16z(payload, device_name(io, end->device));
	text_to_utf16z(payload, operation_name(end->operation));
	text_to_utf16z(payload, end->flags);
	buffer_u64(payload, end->sector);
	buffer_u64(payload, end->sector_count * SECTOR_SIZE);
	buffer_u64(payload, end_ns - MIN(request->issued_ns, end_ns));
	buffer_u64(payload, request->issued_ns - MIN(request->queued_ns, request->issued_ns));
	buffer_u32(payload, tracepoint_field_number(io->tracepoints[COMPLETED].error, end->sample->fields.raw));
	event_sample_add(io->context, &making, thread, io->type, payload);
}

static void follow_flush(struct disk_io *io, enum block_step step, const struct block_record *record)
{
	uint64_t key = flush_key(record->device);
	if (step == COMPLETED) {
		// A device with several queues can have a flush under way in each.
		const struct disk_request *next = find_request(io, key, true);
		for (uint64_t issued_ns = next ? next->issued_ns : 0; next && next->issued_ns == issued_ns;) {
			CLEANUP(freep) struct disk_request *request = take_request(io, key, true);
			report_request(io, request, record);
			next = find_request(io, key, true);
		}
		return;
	}
	for (struct disk_request *request = map_get(&io->requests, key); request; request = request->next)
		request->issued_ns = step == ISSUED ? request->issued_ns ?: record->sample->record->time_ns : 0;
}

static void complete_request(struct disk_io *io, uint64_t key, const struct block_record *record)
{
	struct disk_request *request = take_request(io, key, true) ?: take_request(io, key, false);
	if (!request)
		return;
	request->issued_ns = request->issued_ns ?: record->sample->record->time_ns; // It can fail before it is issued.
	report_request(io, request, record);
	// If the device cannot force a write through its cache, the kernel drops that attribute and flushes afterwards.
	if (!request->body_size || !request->forces_access || record->forces_access) {
		free(request);
		return;
	}
	request->queued_ns = record->sample->record->time_ns;
	request->issued_ns = 0;
	add_request(io, flush_key(record->device), request);
}

static void follow_transfer(struct disk_io *io, enum block_step step, const struct block_record *record)
{
	uint64_t key = key_of(record->device, record->operation, record->sector);
	struct disk_request *request;
	switch (step) {
	case MADE:
		if ((request = begin_request(io, key, record->sample)))
			request->forces_access = record->forces_access;
		break;
	case MERGED_AT_FRONT:
		request = take_request(
			io, key_of(record->device, record->operation, record->sector + record->sector_count), false);
		if (request)
			add_request(io, key, request);
		break;
	case ABSORBED:
		free(take_request(io, key, false));
		break;
	case ISSUED:
		// A command that bypasses the block layer, such as an ioctl's, shows here first.
		if ((request = find_request(io, key, false) ?: begin_request(io, key, record->sample)))
			request->issued_ns = record->sample->record->time_ns;
		break;
	case REQUEUED:
		if ((request = find_request(io, key, true)))
			request->issued_ns = 0;
		break;
	default:
		complete_request(io, key, record);
	}
}

static void handle_sample(struct sample_handler *handler, const struct event_sample *sample)
{
	struct disk_io *io = (struct disk_io *)handler;
	enum block_step step = MADE;
	for (uint16_t id = tracepoint_field_number(COMMON_TYPE, sample->fields.raw);
	     step < COMPLETED && io->tracepoints[step].id != id;)
		step++;
	struct block_record record = parse_record(&io->tracepoints[step], sample);
	if (step == MADE && record.flushes_first && event_sample_thread(io->context, sample))
		begin_request(io, flush_key(record.device), sample);
	if (record.operation == 'F')
		follow_flush(io, step, &record);
	else if (record.sector_count || record.operation != 'W') // An empty write only asks for the flush.
		follow_transfer(io, step, &record);
}

// Any request may have ended unseen, and a later one at its sector would take its place.
static void handle_loss(struct sample_handler *handler)
{
	struct disk_io *io = (struct disk_io *)handler;
	count_lost(io, drop_requests(io, UINT64_MAX));
}

static void destroy(struct sample_handler *handler)
{
	struct disk_io *io = (struct disk_io *)handler;
	drop_requests(io, UINT64_MAX);
	char *name;
	MAP_FOR_EACH(name, &io->device_names)
		free(name);
	map_free(&io->device_names);
	buffer_free(&io->payload);
	free(io);
}

static int open_step(struct disk_io *io, struct event_set *set, enum block_step step, struct error *err)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	int rc = layout_read(tracepoint_names[step], &layout, err);
	if (rc < 0)
		return rc;
	io->tracepoints[step] =
		(struct block_tracepoint){ layout_schema(layout)->id,		layout_find_field(layout, "dev"),
					   layout_find_field(layout, "sector"), layout_find_field(layout, "nr_sector"),
					   layout_find_field(layout, "rwbs"),	layout_find_field(layout, "error") };
	struct kernel_event_options options = { .name = tracepoint_names[step],
						.type = PERF_TYPE_TRACEPOINT,
						.config = io->tracepoints[step].id,
						.stack_window = step == MADE ? DEFAULT_STACK_WINDOW : 0,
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
	*io = (struct disk_io){ .handler = { handle_sample, destroy, handle_loss },
				.context = context,
				.type = event_types_add(context->types, &schema) };
	event_set_add_handler(set, &io->handler);
	int rc = 0;
	for (enum block_step step = 0; rc == 0 && step < STEP_COUNT; step++)
		rc = open_step(io, set, step, err);
	return rc;
}
