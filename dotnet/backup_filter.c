#include "dotnet/backup_filter.h"

#include <xxhash.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/time_units.h"

#define MAX_USER_EVENT_SIZE 8173 // PERF_MAX_TRACE_SIZE less the record's headers. Each activity id takes a byte more.
#define THREAD_WEIGHT 16	 // A thread takes the memory of that many notes.
// A session takes the runtime's lowest free slot, so after another tool has left, the stream can be the first.
#define MAX_LEAD_NS NS_PER_MS
#define MAX_LAG_NS (100 * NS_PER_MS) // Between the two writes of one event, unless its thread is starved.

struct noted_event {
	uint64_t time_ns;
	uint32_t checksum; // Of its payload.
	uint32_t type_index;
};

struct noted_thread {
	pid_t pid, tid;
	struct noted_event *events; // Those before `first` are used up.
	size_t first, count, capacity;
	bool is_unsorted;   // The thread moved to a CPU whose ring was read earlier.
	uint64_t picked_ns; // The time of its latest copy that was picked.
};

struct backup_filter {
	size_t limit, weight;
	struct map threads; // By tid.
	struct noted_thread *latest;
	uint64_t forgotten_ns; // Nothing is known of earlier events.
};

struct event_fingerprint event_fingerprint_of(const struct undecoded_event *event)
{
	size_t ids_size = (!!event->activity_id + !!event->related_activity_id) * (size_t)(1 + GUID_SIZE);
	return (struct event_fingerprint){ XXH3_64bits(event->payload, event->payload_size),
					   event->payload_size + ids_size <= MAX_USER_EVENT_SIZE };
}

struct backup_filter *backup_filter_create(size_t limit)
{
	return xmemdup(&(struct backup_filter){ .limit = limit }, sizeof(struct backup_filter));
}

static void destroy_thread(struct noted_thread *thread)
{
	free(thread->events);
	free(thread);
}

void backup_filter_destroy(struct backup_filter *filter)
{
	if (!filter)
		return;
	struct noted_thread *thread;
	MAP_FOR_EACH(thread, &filter->threads)
		destroy_thread(thread);
	map_free(&filter->threads);
	free(filter);
}

static int compare_times(const void *a, const void *b)
{
	const struct noted_event *x = a, *y = b;
	return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

// The index of the thread's first event after that time.
static size_t first_after(struct noted_thread *thread, uint64_t time_ns)
{
	if (thread->is_unsorted)
		qsort(thread->events + thread->first, thread->count - thread->first, sizeof(*thread->events),
		      compare_times);
	thread->is_unsorted = false;
	size_t i = thread->first;
	while (i < thread->count && thread->events[i].time_ns <= time_ns)
		i++;
	return i;
}

static void use_up(struct backup_filter *filter, struct noted_thread *thread, size_t end)
{
	filter->weight -= end - thread->first;
	thread->first = end;
	if (end <= thread->count / 2)
		return;
	thread->count -= end;
	thread->first = 0;
	memmove(thread->events, thread->events + end, thread->count * sizeof(*thread->events));
}

// Forgets the older half of the time that is remembered, until half of the limit is free.
static void make_room(struct backup_filter *filter, uint64_t now_ns)
{
	while (filter->weight > filter->limit / 2 && filter->forgotten_ns < now_ns) {
		filter->forgotten_ns += (now_ns - filter->forgotten_ns + 1) / 2;
		struct map kept = { 0 };
		struct noted_thread *thread;
		MAP_FOR_EACH(thread, &filter->threads) {
			use_up(filter, thread, first_after(thread, filter->forgotten_ns));
			if (thread->count || thread->picked_ns > filter->forgotten_ns) {
				map_put(&kept, thread->tid, thread);
				continue;
			}
			filter->weight -= THREAD_WEIGHT;
			destroy_thread(thread);
		}
		map_free(&filter->threads);
		filter->threads = kept;
		filter->latest = NULL;
	}
}

static struct noted_thread *get_thread(struct backup_filter *filter, const struct dotnet_origin *origin)
{
	if (filter->weight > filter->limit)
		make_room(filter, origin->time_ns);
	struct noted_thread *thread = filter->latest;
	if (!thread || thread->tid != origin->tid)
		thread = map_get(&filter->threads, origin->tid);
	if (!thread) {
		thread = xmemdup(&(struct noted_thread){ .tid = origin->tid }, sizeof(*thread));
		map_put(&filter->threads, origin->tid, thread);
		filter->weight += THREAD_WEIGHT;
	}
	thread->pid = origin->pid;
	return filter->latest = thread;
}

static struct noted_event describe(const struct dotnet_origin *origin, const struct dotnet_event *event)
{
	return (struct noted_event){ origin->time_ns, event->fingerprint.checksum, event->type->index };
}

bool backup_filter_note(struct backup_filter *filter, const struct dotnet_origin *origin,
			const struct dotnet_event *event)
{
	struct noted_thread *thread = get_thread(filter, origin);
	if (origin->time_ns <= thread->picked_ns)
		return false;
	thread->is_unsorted |= thread->count && thread->events[thread->count - 1].time_ns > origin->time_ns;
	*ARRAY_PUSH(thread->events, thread->count, thread->capacity) = describe(origin, event);
	filter->weight++;
	return true;
}

// The index of the event that this is a copy of, or SIZE_MAX.
static size_t find_original(struct noted_thread *thread, struct noted_event copy)
{
	// Types are not compared here: user_events may have decoded the event from the built-in table.
	size_t next = first_after(thread, copy.time_ns);
	if (next > thread->first && thread->events[next - 1].checksum == copy.checksum)
		return next - 1;
	if (next == thread->count)
		return SIZE_MAX;
	struct noted_event later = thread->events[next];
	bool is_same = later.checksum == copy.checksum && later.type_index == copy.type_index;
	return is_same && later.time_ns < copy.time_ns + MAX_LEAD_NS ? next : SIZE_MAX;
}

// For a thread in another PID namespace that ended before its id was learnt: the one with the nearest such event.
static struct noted_thread *guess_thread(struct backup_filter *filter, pid_t pid, struct noted_event copy)
{
	struct noted_thread *thread, *nearest = NULL;
	uint64_t least_ns = UINT64_MAX;
	MAP_FOR_EACH(thread, &filter->threads) {
		size_t i = thread->pid == pid ? find_original(thread, copy) : SIZE_MAX;
		// One that is later than the copy wraps round to a distance that any earlier one beats.
		if (i != SIZE_MAX && copy.time_ns - thread->events[i].time_ns <= least_ns) {
			least_ns = copy.time_ns - thread->events[i].time_ns;
			nearest = thread;
		}
	}
	return nearest;
}

static void release_if_idle(struct backup_filter *filter, struct noted_thread *thread)
{
	if (thread->count)
		return;
	free(TAKE(thread->events));
	thread->capacity = 0;
	if (thread->picked_ns)
		return;
	filter->weight -= THREAD_WEIGHT;
	filter->latest = NULL;
	destroy_thread(map_remove(&filter->threads, thread->tid));
}

bool backup_filter_pick(struct backup_filter *filter, const struct dotnet_origin *origin,
			const struct dotnet_event *event)
{
	if (!event->fingerprint.fits_user_events)
		return true;
	struct noted_event copy = describe(origin, event);
	struct noted_thread *thread =
		origin->tid ? get_thread(filter, origin) : guess_thread(filter, origin->pid, copy);
	size_t original = thread ? find_original(thread, copy) : SIZE_MAX;
	bool is_forgotten = filter->forgotten_ns && copy.time_ns < filter->forgotten_ns + MAX_LAG_NS;
	bool is_missing = original == SIZE_MAX && !is_forgotten;
	if (!thread)
		return is_missing;
	if (is_missing)
		thread->picked_ns = copy.time_ns;
	use_up(filter, thread, original == SIZE_MAX ? first_after(thread, copy.time_ns) : original + 1);
	release_if_idle(filter, thread);
	return is_missing;
}
