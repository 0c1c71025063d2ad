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
#define MINOR_BITS 20 // Of the kernel's own dev_t.

enum step {
	INSERTED,
	ISSUED,
	REQUEUED,
	COMPLETED,
	STEP_COUNT
};

static const char *const tracepoints[STEP_COUNT] = { "block:block_rq_insert", "block:block_rq_issue",
						     "block:block_rq_requeue", "block:block_rq_complete" };

static const struct field fields[] = {
	{ "Device", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 }, { "Flags", FIELD_UTF16Z, 0 },
	{ "Sector", FIELD_U64, 0 },    { "Bytes", FIELD_U64, 0 },	 { "LatencyNs", FIELD_U64, 0 },
	{ "QueuedNs", FIELD_U64, 0 },  { "Error", FIELD_I32, 0 },
};
static const struct event_schema schema = { OWN_EVENT(OWN_DISK_IO, "DiskIO"), FIELDS(fields) };

struct places {
	uint32_t id;
	struct place device, sector, sector_count, flags, error;
};

struct request {
	enum step step;
	uint64_t made_ns, issued_ns;
	// The sample of its making, if that was a target's.
	uint64_t sample_type;
	size_t body_size;
	uint8_t body[];
};

struct disk_io {
	struct sample_taker taker;
	const struct source_context *context;
	const struct event_type *type;
	struct places places[STEP_COUNT];
	struct map requests;
	struct map device_names;
	uint64_t swept_ns;
	struct buffer payload;
};

// A flush has no sectors, and the tracepoints differ in what they give as its first.
static uint64_t first_sector(const struct places *places, struct cursor raw)
{
	return place_number(places->sector_count, raw) ? place_number(places->sector, raw) : 0;
}

static uint64_t key_of(const struct places *places, struct cursor raw)
{
	uint64_t words[] = { place_number(places->device, raw), first_sector(places, raw),
			     !place_number(places->sector_count, raw) };
	return XXH3_64bits(words, sizeof(words));
}

static void count_lost(const struct disk_io *io)
{
	pipeline_add_lost(io->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_RECORDER, 1);
}

static void give_up(const struct disk_io *io, struct request *request)
{
	if (request && request->body_size && request->step == ISSUED)
		count_lost(io);
	free(request);
}

static void sweep(struct disk_io *io, uint64_t now_ns)
{
	struct map kept = { 0 };
	struct request *request;
	MAP_FOR_EACH(request, &io->requests) {
		if (request->made_ns + MAX_AGE_NS > now_ns)
			map_put(&kept, MAP_KEY(request, &io->requests), request);
		else
			give_up(io, request);
	}
	map_free(&io->requests);
	io->requests = kept;
	io->swept_ns = now_ns;
}

// Other processes' requests are kept too: a target that happens to issue one has not made it.
static void begin(struct disk_io *io, uint64_t key, enum step step, const struct event_sample *sample)
{
	const struct perf_record *record = sample->record;
	size_t size = event_sample_thread(io->context, sample) ? record->body.left : 0;
	if (record->time_ns >= io->swept_ns + SWEEP_INTERVAL_NS)
		sweep(io, record->time_ns);
	if (io->requests.count >= MAX_REQUESTS) {
		if (size)
			count_lost(io);
		return;
	}
	struct request *request = xmalloc(sizeof(*request) + size);
	*request = (struct request){ step, record->time_ns, record->time_ns, sample->sample_type, size };
	memcpy(request->body, record->body.pos, size);
	give_up(io, map_put(&io->requests, key, request));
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

static void put_payload(struct disk_io *io, const struct request *request, const struct event_sample *end)
{
	const struct places *places = &io->places[COMPLETED];
	struct cursor raw = end->fields.raw, letters = place_bytes(places->flags, raw);
	char flags[16] = "";
	memcpy(flags, letters.pos, MIN(letters.left, sizeof(flags) - 1));
	struct buffer *payload = &io->payload;
	payload->size = 0;
	text_to_utf16z(payload, device_name(io, place_number(places->device, raw)));
	text_to_utf16z(payload, operation_name(flags));
	text_to_utf16z(payload, flags);
	buffer_u64(payload, first_sector(places, raw));
	buffer_u64(payload, place_number(places->sector_count, raw) * SECTOR_SIZE);
	buffer_u64(payload, end->record->time_ns - MIN(request->issued_ns, end->record->time_ns));
	buffer_u64(payload, request->issued_ns - MIN(request->made_ns, request->issued_ns));
	buffer_u32(payload, place_number(places->error, raw));
}

static void complete(struct disk_io *io, const struct request *request, const struct event_sample *end)
{
	struct perf_record record = { .time_ns = request->made_ns, .cpu = end->record->cpu };
	struct event_sample made = { .record = &record, .own = end->own };
	if (!perf_sample_parse_as(cursor_over(request->body, request->body_size), request->sample_type,
				  io->context->kernel->max_chain, &made.fields))
		return;
	struct thread *thread = event_sample_thread(io->context, &made);
	if (!thread) {
		count_lost(io);
		return;
	}
	// A write can outlive its process, and readers would give a later event to no one.
	if (!thread->process->end_ns || thread->process->end_ns > end->record->time_ns)
		record.time_ns = end->record->time_ns;
	put_payload(io, request, end);
	event_sample_add(io->context, &made, thread, io->type, &io->payload);
}

static void take(struct sample_taker *taker, const struct event_sample *sample)
{
	struct disk_io *io = (struct disk_io *)taker;
	enum step step = INSERTED;
	for (uint16_t id = place_number(COMMON_TYPE, sample->fields.raw);
	     step < COMPLETED && io->places[step].id != id;)
		step++;
	uint64_t key = key_of(&io->places[step], sample->fields.raw);
	struct request *request = map_get(&io->requests, key);
	if (step == COMPLETED) {
		if (request)
			complete(io, request, sample);
		free(map_remove(&io->requests, key));
	} else if (request &&
		   (step == REQUEUED || request->step == REQUEUED || (step == ISSUED && request->step == INSERTED))) {
		request->step = step;
		request->issued_ns = sample->record->time_ns;
	} else if (step != REQUEUED) {
		begin(io, key, step, sample);
	}
}

static void free_values(struct map *map)
{
	void *value;
	MAP_FOR_EACH(value, map)
		free(value);
	map_free(map);
}

static void destroy(struct sample_taker *taker)
{
	struct disk_io *io = (struct disk_io *)taker;
	free_values(&io->requests);
	free_values(&io->device_names);
	buffer_free(&io->payload);
	free(io);
}

static int open_step(struct disk_io *io, struct event_set *set, enum step step, struct error *err)
{
	CLEANUP(layout_destroyp) struct layout *layout = NULL;
	int rc = layout_read(tracepoints[step], &layout, err);
	if (rc < 0)
		return rc;
	io->places[step] = (struct places){ layout_schema(layout)->id,	   layout_find(layout, "dev"),
					    layout_find(layout, "sector"), layout_find(layout, "nr_sector"),
					    layout_find(layout, "rwbs"),   layout_find(layout, "error") };
	struct event_wish wish = { .name = tracepoints[step],
				   .type = PERF_TYPE_TRACEPOINT,
				   .config = io->places[step].id,
				   .stack_window = step == INSERTED || step == ISSUED ? DEFAULT_STACK_WINDOW : 0,
				   .from_everyone = true,
				   .in_time_order = true,
				   .taker = &io->taker };
	return event_set_open(set, &wish, err);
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
	*io = (struct disk_io){ .taker = { .take = take, .destroy = destroy },
				.context = context,
				.type = event_types_add(context->types, &schema) };
	event_set_adopt(set, &io->taker);
	int rc = 0;
	for (enum step step = 0; rc == 0 && step < STEP_COUNT; step++)
		rc = open_step(io, set, step, err);
	return rc;
}
