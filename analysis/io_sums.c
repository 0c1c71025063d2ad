#include "analysis/io_sums.h"

#include <xxhash.h>

#include "analysis/place_sums.h"
#include "nettrace-reader/event_text.h"
#include "trace/requests.h"

#define MAX_NAME_SIZE 512
#define MAX_PLACES 100000

const char *const target_kind_names[TARGET_KIND_COUNT] = {
	[TARGET_FILE] = "file",	      [TARGET_SOCKET] = "socket",	  [TARGET_PIPE] = "pipe",
	[TARGET_SPECIAL] = "special", [TARGET_DESCRIPTOR] = "descriptor", [TARGET_DISK] = "disk",
};

const char *const target_operation_names[OPERATION_COUNT] = {
	[OPERATION_OPEN] = "open",   [OPERATION_CONNECT] = "connect", [OPERATION_READ] = "read",
	[OPERATION_WRITE] = "write", [OPERATION_SYNC] = "sync",	      [OPERATION_RESIZE] = "resize",
	[OPERATION_FLUSH] = "flush", [OPERATION_DISCARD] = "discard", [OPERATION_OTHER] = "other",
	[OPERATION_REPLY] = "reply",
};

struct io_target *io_sums_target(struct io_sums *sums, const struct trace_process *process, enum target_kind kind,
				 const char *name)
{
	uint64_t seed = hash_pair(process ? process->index : UINT64_MAX, kind);
	size_t size = strnlen(name, MAX_NAME_SIZE);
	uint64_t key = XXH64(name, size, seed);
	struct io_target *target = map_get(&sums->targets_by_hash, key);
	if (target)
		return target;
	if (sums->target_count >= IO_MAX_TARGETS && strcmp(name, "(others)") != 0)
		return io_sums_target(sums, process, kind, "(others)");
	target = xcalloc(1, sizeof(*target) + size + 1);
	target->process = process;
	target->kind = kind;
	memcpy(target->name, name, size);
	map_put(&sums->targets_by_hash, key, target);
	return *ARRAY_PUSH(sums->targets, sums->target_count, sums->target_capacity) = target;
}

void operation_sum_add(struct operation_sum *sum, struct operation_sum more)
{
	sum->count += more.count;
	sum->errors += more.errors;
	sum->bytes += more.bytes;
	sum->total_ns += more.total_ns;
	sum->untimed_count += more.untimed_count;
	sum->max_ns = MAX(sum->max_ns, more.max_ns);
}

void io_target_add(struct io_target *target, enum target_operation operation, struct operation_sum more)
{
	operation_sum_add(&target->operations[operation], more);
	if (operation != OPERATION_REPLY)
		operation_sum_add(&target->total, more);
}

const struct trace_frame *io_sums_frame_of(struct io_sums *sums, const struct trace_event *event)
{
	return stack_app_place(trace_detailed_stack_of(sums->trace, event, STACK_OF_LINES));
}

static void keep_if_slow(struct io_sums *sums, const struct single_operation *sample)
{
	size_t i = MIN(sums->slowest_count, IO_SLOWEST_COUNT - 1);
	if (sums->slowest_count == IO_SLOWEST_COUNT && sample->duration_ns <= sums->slowest[i].duration_ns)
		return;
	sums->slowest_count = i + 1;
	for (; i && sums->slowest[i - 1].duration_ns < sample->duration_ns; i--)
		sums->slowest[i] = sums->slowest[i - 1];
	sums->slowest[i] = *sample;
}

struct io_place *io_sums_add_sample(struct io_sums *sums, const struct single_operation *sample, uint64_t weight_ns)
{
	const struct trace_frame *frame = sample->frame;
	struct io_place *place = map_get(&sums->places_by_hash, hash_pair((uintptr_t)sample->target, (uintptr_t)frame));
	if (!place && sums->place_count >= MAX_PLACES) {
		frame = NULL;
		place = map_get(&sums->places_by_hash, hash_pair((uintptr_t)sample->target, 0));
	}
	if (!place) {
		place = *ARRAY_PUSH(sums->places, sums->place_count, sums->place_capacity) = xmalloc(sizeof(*place));
		*place = (struct io_place){ .target = sample->target, .frame = frame };
		map_put(&sums->places_by_hash, hash_pair((uintptr_t)sample->target, (uintptr_t)frame), place);
	}
	place->weight_ns += weight_ns;
	place->operation_ns[sample->operation] += weight_ns;
	place->samples++;
	sample->target->sampled_ns += weight_ns;
	sums->sample_count++;
	if (sample->target->kind == TARGET_FILE)
		keep_if_slow(sums, sample);
	return place;
}

static const char *text_of(struct io_sums *sums, const struct trace_event *event, const char *field)
{
	return event_field_text(&sums->text, &event->description->schema, event->payload, field);
}

static size_t find_name(const char *const *names, size_t count, const char *name, size_t fallback)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return fallback;
}

static enum target_operation operation_of(struct io_sums *sums, const struct trace_event *event)
{
	return find_name(target_operation_names, OPERATION_COUNT, text_of(sums, event, "Operation"), OPERATION_OTHER);
}

static struct io_target *target_of(struct io_sums *sums, const struct trace_event *event)
{
	enum target_kind kind = find_name(target_kind_names, TARGET_DISK, text_of(sums, event, "Kind"), TARGET_SPECIAL);
	return io_sums_target(sums, event->thread->process, kind, text_of(sums, event, "Target"));
}

static int add_totals(void *context, const struct trace_event *event)
{
	struct io_sums *sums = context;
	struct io_target *target = target_of(sums, event);
	io_target_add(target, operation_of(sums, event),
		      (struct operation_sum){ .count = trace_event_number(event, "Count"),
					      .errors = trace_event_number(event, "Errors"),
					      .bytes = trace_event_number(event, "Bytes"),
					      .total_ns = trace_event_number(event, "TotalNs"),
					      .max_ns = trace_event_number(event, "MaxNs") });
	return 0;
}

static int add_sample(void *context, const struct trace_event *event)
{
	struct io_sums *sums = context;
	struct single_operation sample = { .target = target_of(sums, event),
					   .thread = event->thread,
					   .frame = io_sums_frame_of(sums, event),
					   .end_ns = event->time_ns,
					   .duration_ns = trace_event_number(event, "DurationNs") };
	sample.operation = operation_of(sums, event);
	uint64_t weight_ns = trace_event_number(event, "WeightNs");
	struct io_place *place = io_sums_add_sample(sums, &sample, weight_ns);
	const struct trace_request *request = trace_request_of(sums->trace, event);
	if (request) {
		place->request_ns += (uint64_t)MIN((double)weight_ns * request->weight, 0x1p63);
		place->route_bits |= IO_ROUTE_BIT(request->route);
	}
	if (!sums->is_estimated)
		return 0;
	uint64_t count = sample.duration_ns ? (weight_ns + sample.duration_ns / 2) / sample.duration_ns : 1;
	io_target_add(sample.target, sample.operation,
		      (struct operation_sum){ .count = count,
					      .errors = trace_event_number(event, "Error") ? count : 0,
					      .bytes = count * trace_event_number(event, "Bytes"),
					      .total_ns = weight_ns,
					      .max_ns = sample.duration_ns });
	return 0;
}

static int add_disk_request(void *context, const struct trace_event *event)
{
	struct io_sums *sums = context;
	uint64_t duration_ns = trace_event_number(event, "QueuedNs") + trace_event_number(event, "LatencyNs");
	struct io_target *target = io_sums_target(sums, NULL, TARGET_DISK, text_of(sums, event, "Device"));
	struct single_operation request = { .target = target,
					    .operation = operation_of(sums, event),
					    .frame = io_sums_frame_of(sums, event) };
	io_target_add(target, request.operation,
		      (struct operation_sum){ .count = 1,
					      .errors = trace_event_number(event, "Error") != 0,
					      .bytes = trace_event_number(event, "Bytes"),
					      .total_ns = duration_ns,
					      .max_ns = duration_ns });
	io_sums_add_sample(sums, &request, duration_ns);
	return 0;
}

// Returns the listener's array of types.
static bool *listen_for(struct io_sums *sums, struct trace_scan *scan, const char *name, trace_event_visitor *visit)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	bool *types = xcalloc(contents->type_count + 1, sizeof(*types)), has_any = false;
	for (size_t i = 0; i < contents->type_count; i++)
		has_any |= types[i] = strcmp(contents->types[i]->full_name, name) == 0;
	if (has_any)
		trace_scan_add(scan,
			       (struct trace_listener){ visit, sums, .roles = ROLE_BIT(ROLE_OTHER), .types = types,
							.takes_file_order = true, .follows_root = true });
	return types;
}

void io_sums_listen(struct io_sums *sums, struct trace_scan *scan)
{
	const struct scope_options *scope = &scan->scope->options;
	sums->trace = scan->trace;
	sums->is_estimated =
		scope->thread || scope->route || scope->trace_id || scope->activity || scope->root || scope->benchmark;
	if (!sums->is_estimated)
		sums->totals_types = listen_for(sums, scan, PROVIDER_OWN "/IOTotals", add_totals);
	sums->sample_types = listen_for(sums, scan, PROVIDER_OWN "/IO", add_sample);
	sums->disk_types = listen_for(sums, scan, PROVIDER_OWN "/DiskIO", add_disk_request);
}

static uint64_t rank_of(const struct io_target *target)
{
	return MAX(target->total.total_ns, target->operations[OPERATION_REPLY].total_ns);
}

static int compare_targets(const void *left, const void *right)
{
	const struct io_target *a = *(struct io_target *const *)left, *b = *(struct io_target *const *)right;
	if (rank_of(a) != rank_of(b))
		return rank_of(a) > rank_of(b) ? -1 : 1;
	return strcmp(a->name, b->name);
}

static int compare_places(const void *left, const void *right)
{
	const struct io_place *a = *(struct io_place *const *)left, *b = *(struct io_place *const *)right;
	if (a->weight_ns != b->weight_ns)
		return a->weight_ns > b->weight_ns ? -1 : 1;
	return strcmp(a->target->name, b->target->name);
}

void io_sums_finish(struct io_sums *sums)
{
	if (sums->target_count)
		qsort(sums->targets, sums->target_count, sizeof(*sums->targets), compare_targets);
	if (sums->place_count)
		qsort(sums->places, sums->place_count, sizeof(*sums->places), compare_places);
	for (size_t i = sums->place_count; i--;)
		if (sums->places[i]->frame)
			sums->places[i]->target->heaviest_place = sums->places[i];
}

void io_sums_free(struct io_sums *sums)
{
	for (size_t i = 0; i < sums->target_count; i++)
		free(sums->targets[i]);
	for (size_t i = 0; i < sums->place_count; i++)
		free(sums->places[i]);
	free(sums->targets);
	free(sums->places);
	map_free(&sums->targets_by_hash);
	map_free(&sums->places_by_hash);
	free(sums->totals_types);
	free(sums->sample_types);
	free(sums->disk_types);
	buffer_free(&sums->text);
}
