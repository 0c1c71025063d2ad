#include "record/calls/placer.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/map.h"
#include "linux/clock.h"

#define PATIENCE_MS 200

struct placer_request {
	struct placed_process process;
	uint32_t function;
	struct call_match match; // Without a function, the process is gone.
};

struct placer_requests {
	struct placer_request *items;
	size_t count, capacity;
};

struct placer {
	pthread_t thread;
	struct placement_context context;
	struct map placements; // The thread's own, by the process's serial.
	_Atomic uint64_t entries[MAX_CALL_FUNCTIONS], missed_hits;
	atomic_bool has_begun, has_suspended, has_stopped;

	pthread_mutex_t lock; // For the rest.
	pthread_cond_t changed;
	bool may_begin, is_suspended, is_stopping;
	struct placer_requests requests;
	struct gaps gaps;
	struct inlined_function *inlined;
	size_t inlined_count, inlined_capacity;
};

static void add_gap(void *listener, const struct gap *gap)
{
	struct placer *placer = listener;
	pthread_mutex_lock(&placer->lock);
	gaps_add(&placer->gaps, gap);
	pthread_mutex_unlock(&placer->lock);
}

static void add_inlined(void *listener, uint32_t function, const uint64_t *method_ids, size_t count)
{
	struct placer *placer = listener;
	struct inlined_function inlined = { function, .count = count };
	memcpy(inlined.method_ids, method_ids, count * sizeof(*method_ids));
	pthread_mutex_lock(&placer->lock);
	*ARRAY_PUSH(placer->inlined, placer->inlined_count, placer->inlined_capacity) = inlined;
	pthread_mutex_unlock(&placer->lock);
}

static void serve_request(struct placer *placer, const struct placer_request *request)
{
	const struct placed_process *process = &request->process;
	struct placement *placement = map_get(&placer->placements, process->serial);
	if (!request->match.function) {
		if (placement)
			placer->missed_hits += placement_destroy(map_remove(&placer->placements, process->serial));
		return;
	}
	if (!placement) {
		placement = placement_create(&placer->context, process->pid, process->start_ns);
		map_put(&placer->placements, process->serial, placement);
	}
	placement_add(placement, request->function, &request->match, process->runtime_version);
}

static void requests_free(struct placer_requests *requests)
{
	for (size_t i = 0; i < requests->count; i++)
		call_match_free(&requests->items[i].match);
	free(requests->items);
}

// One turn of the thread. Returns how long to wait before the next, or 0 to end.
static uint64_t take_turn(struct placer *placer, uint64_t wait_ns)
{
	struct timespec deadline = clock_deadline(wait_ns);
	pthread_mutex_lock(&placer->lock);
	if (!placer->requests.count && !placer->is_stopping)
		pthread_cond_timedwait(&placer->changed, &placer->lock, &deadline);
	CLEANUP(requests_free) struct placer_requests requests = placer->requests;
	placer->requests = (struct placer_requests){ 0 };
	bool may_begin = placer->may_begin, is_suspended = placer->is_suspended, is_stopping = placer->is_stopping;
	pthread_mutex_unlock(&placer->lock);

	for (size_t i = 0; i < requests.count; i++)
		serve_request(placer, &requests.items[i]);
	uint64_t next_wait_ns = PLACEMENT_LONGEST_WAIT_NS;
	struct placement *placement;
	MAP_FOR_EACH(placement, &placer->placements) {
		if (is_suspended || is_stopping) {
			placement_suspend(placement);
		} else if (may_begin) {
			uint64_t wanted_ns = placement_update(placement, !placer->has_begun);
			next_wait_ns = MIN(next_wait_ns, wanted_ns);
		}
	}
	placer->has_begun = may_begin;
	placer->has_suspended = is_suspended;
	return is_stopping ? 0 : next_wait_ns;
}

static void *run(void *context)
{
	struct placer *placer = context;
	for (uint64_t wait_ns = PLACEMENT_LONGEST_WAIT_NS; wait_ns;)
		wait_ns = take_turn(placer, wait_ns);
	struct placement *placement;
	MAP_FOR_EACH(placement, &placer->placements)
		placer->missed_hits += placement_destroy(placement);
	map_free(&placer->placements);
	placer->has_stopped = true;
	return NULL;
}

int placer_create(struct call_tables tables, uint64_t calls_per_second, struct placer **ret, struct error *err)
{
	CLEANUP(freep) struct placer *placer = xcalloc(1, sizeof(*placer));
	placer->context =
		(struct placement_context){ tables, calls_per_second, placer->entries, placer, add_gap, add_inlined };
	pthread_mutex_init(&placer->lock, NULL);
	pthread_cond_init(&placer->changed, NULL);
	sigset_t all, before; // Signals are for the recording's thread.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int rc = -pthread_create(&placer->thread, NULL, run, placer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (rc < 0)
		return error_set(err, rc, "cannot start the thread that places breakpoints");
	*ret = TAKE(placer);
	return 0;
}

static void set_wish(struct placer *placer, bool *wish, bool value)
{
	pthread_mutex_lock(&placer->lock);
	*wish = value;
	pthread_cond_signal(&placer->changed);
	pthread_mutex_unlock(&placer->lock);
}

static bool await_briefly(const atomic_bool *condition)
{
	for (int i = 0; i < PATIENCE_MS && !*condition; i++)
		poll(NULL, 0, 1);
	return *condition;
}

bool placer_destroy(struct placer *placer)
{
	if (!placer)
		return true;
	placer_stop(placer);
	if (!await_briefly(&placer->has_stopped)) {
		pthread_detach(placer->thread);
		return false;
	}
	pthread_join(placer->thread, NULL);
	requests_free(&placer->requests);
	gaps_free(&placer->gaps);
	free(placer->inlined);
	free(placer);
	return true;
}

void placer_add(struct placer *placer, const struct placed_process *process, uint32_t function, struct call_match match)
{
	pthread_mutex_lock(&placer->lock);
	*ARRAY_PUSH(placer->requests.items, placer->requests.count, placer->requests.capacity) =
		(struct placer_request){ *process, function, match };
	pthread_cond_signal(&placer->changed);
	pthread_mutex_unlock(&placer->lock);
}

void placer_forget(struct placer *placer, uint64_t process_serial)
{
	placer_add(placer, &(struct placed_process){ .serial = process_serial }, 0, (struct call_match){ 0 });
}

void placer_begin(struct placer *placer)
{
	set_wish(placer, &placer->may_begin, true);
}

bool placer_has_begun(struct placer *placer)
{
	return placer->has_begun;
}

void placer_suspend(struct placer *placer, bool is_suspended)
{
	set_wish(placer, &placer->is_suspended, is_suspended);
	if (is_suspended)
		await_briefly(&placer->has_suspended);
}

void placer_stop(struct placer *placer)
{
	set_wish(placer, &placer->is_stopping, true);
}

bool placer_has_stopped(struct placer *placer)
{
	return placer->has_stopped;
}

uint64_t placer_collect(struct placer *placer, struct gaps *gaps)
{
	pthread_mutex_lock(&placer->lock);
	for (size_t i = 0; i < placer->gaps.count; i++)
		gaps_add(gaps, &placer->gaps.items[i]);
	gaps_free(&placer->gaps);
	pthread_mutex_unlock(&placer->lock);
	return atomic_exchange(&placer->missed_hits, 0);
}

bool placer_take_inlined(struct placer *placer, struct inlined_function *ret)
{
	pthread_mutex_lock(&placer->lock);
	bool has_one = placer->inlined_count;
	if (has_one)
		*ret = placer->inlined[--placer->inlined_count];
	pthread_mutex_unlock(&placer->lock);
	return has_one;
}

uint64_t placer_entry_of(const struct placer *placer, uint32_t function)
{
	return placer->entries[function % MAX_CALL_FUNCTIONS];
}
