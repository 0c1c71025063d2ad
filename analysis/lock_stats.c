#include "analysis/lock_stats.h"

#include "base/text.h"
#include "base/time_units.h"
#include "trace/functions.h"

// Beyond these, a line stands for further locks, and further lines count as unknown.
#define MAX_LOCKS 20000
#define MAX_PLACES 200000
#define MAX_HELD_LOCKS 8 // Of one thread, that get its samples.
#define MAX_WAIT_NS (UINT64_C(1) << 52)
#define MAX_START_DELAY_NS (2 * NS_PER_S)
#define STUCK_NS NS_PER_S
#define LEAST_STUCK_NS (100 * NS_PER_MS) // In a scope that is too short for that.

bool lock_stats_began_before(const struct lock_stats *stats, uint64_t since_ns)
{
	// The waits that were open when the kernel began to report them all start at that moment.
	return since_ns <= (stats->has_waits ? stats->first_wait_ns : stats->scan->scope->from_ns);
}

const struct trace_sample *lock_thread_wait(const struct lock_thread *thread)
{
	return thread->contention.thread ? &thread->contention : &thread->last_wait;
}

static const char *lock_type_of(const struct trace_sample *wait)
{
	static const char *const types[] = { "Lock", "SemaphoreSlim", "ReaderWriterLockSlim", "ReaderWriterLock",
					     "SpinLock" };
	static const char prefix[] = "System.Threading.";
	// From .NET 11 on, a Monitor waits in a Lock.
	for (const struct trace_stack *node = wait->stack; wait->marks.on_monitor && node && !node->frame->is_app_code;
	     node = node->caller)
		if (text_starts_with(node->frame->function, "System.Threading.Monitor."))
			return "Monitor";
	for (const struct trace_stack *node = wait->stack; node && !node->frame->is_app_code; node = node->caller) {
		const char *name = node->frame->function;
		for (size_t i = 0;
		     text_starts_with(name, prefix) && i < (wait->marks.on_monitor ? 1 : ARRAY_SIZE(types)); i++)
			if (text_starts_with(name + strlen(prefix), types[i]) &&
			    name[strlen(prefix) + strlen(types[i])] == '.')
				return types[i];
	}
	return wait->marks.on_monitor ? "Monitor" : "mutex";
}

static struct contended_lock *find_lock(struct lock_stats *stats, const struct trace_sample *wait, uint64_t id)
{
	const struct trace_process *process = wait->thread->process;
	uint64_t key = hash_pair(2 * process->index, id);
	struct contended_lock *lock = id ? map_get(&stats->locks_by_key, key) : NULL;
	if (!lock && (!id || stats->lock_count >= MAX_LOCKS)) {
		id = 0;
		key = hash_pair(2 * process->index + 1, (uintptr_t)stack_waiting_place(wait->stack));
		lock = map_get(&stats->locks_by_key, key);
	}
	if (!lock) {
		lock = xmemdup(&(struct contended_lock){ process, stats->lock_count, .id = id }, sizeof(*lock));
		*ARRAY_PUSH(stats->locks, stats->lock_count, stats->lock_capacity) = lock;
		map_put(&stats->locks_by_key, key, lock);
	}
	return lock;
}

static void add_place(struct lock_stats *stats, struct lock_places *places, struct lock_place more)
{
	uint64_t owner = hash_pair((uintptr_t)places, (uintptr_t)more.doing);
	if (stats->places_by_key.count >= MAX_PLACES &&
	    !map_get(&stats->places_by_key, hash_pair(owner, (uintptr_t)more.place)))
		more.place = NULL;
	uint64_t key = hash_pair(owner, (uintptr_t)more.place);
	struct lock_place *row = map_get(&stats->places_by_key, key);
	places->weight += more.sum.weight;
	if (row) {
		sample_sum_add(&row->sum, more.sum);
	} else {
		row = *ARRAY_PUSH(places->rows, places->count, places->capacity) = xmemdup(&more, sizeof(more));
		map_put(&stats->places_by_key, key, row);
	}
}

// The wait has been clipped to the scope. `length_ns` is that of all its parts so far.
static void add_waiter(struct lock_stats *stats, struct contended_lock *lock, const struct trace_sample *wait,
		       uint64_t length_ns)
{
	if (!lock->type) {
		lock->type = lock_type_of(wait);
		lock->is_semaphore = strcmp(lock->type, "SemaphoreSlim") == 0;
		lock->is_of_tracing = stack_waits_in_tracing(wait->stack);
	}
	sample_sum_add(&lock->waited, sample_sum_of(wait));
	lock->pool_ns += wait->marks.on_pool_thread ? wait->weight : 0;
	lock->longest_ns = MAX(lock->longest_ns, length_ns);
	if (!wait->is_ongoing)
		lock->last_taken_ns = MAX(lock->last_taken_ns, wait->time_ns);
	add_place(stats, &lock->waiters,
		  (struct lock_place){ stack_waiting_place(wait->stack), .sum = sample_sum_of(wait) });
}

static void set_holder(struct lock_stats *stats, struct contended_lock *lock, uint64_t tid, uint64_t time_ns)
{
	if (!lock->id || time_ns < lock->holder_seen_ns || time_ns >= stats->scan->scope->to_ns)
		return;
	lock->holder_seen_ns = time_ns;
	if (tid == lock->holder_tid)
		return;
	if (lock->holder)
		LIST_REMOVE(lock, holders_link);
	lock->holder_tid = tid;
	lock->held_since_ns = time_ns;
	lock->holder = tid ? map_get(&stats->threads_by_tid, hash_pair(lock->process->index, tid)) : NULL;
	if (lock->holder)
		LIST_INSERT_HEAD(&lock->holder->held, lock, holders_link);
}

static void set_wanted(struct lock_stats *stats, struct lock_thread *thread, struct contended_lock *lock,
		       uint64_t time_ns)
{
	struct contended_lock *earlier = thread->wanted;
	thread->wanted = lock;
	if (lock)
		lock->most_waiters = MAX(lock->most_waiters, lock->waiter_count + (lock != earlier));
	if (lock)
		lock->waiter_count++;
	// What a holder does while nobody waits holds up nobody.
	if (earlier && !--earlier->waiter_count)
		set_holder(stats, earlier, 0, time_ns);
}

static void add_contention(struct lock_stats *stats, const struct lock_thread *thread, uint64_t length_ns,
			   uint64_t end_ns, bool is_ongoing)
{
	struct trace_sample wait = thread->contention;
	uint64_t start_ns = end_ns - MIN(length_ns, end_ns);
	wait.time_ns = end_ns;
	if (!trace_scope_clip(stats->scan->scope, &start_ns, &wait.time_ns))
		return;
	wait.weight = wait.time_ns - start_ns;
	wait.is_ongoing = is_ongoing;
	add_waiter(stats, thread->wanted, &wait, wait.weight);
}

static void begin_contention(struct lock_stats *stats, struct lock_thread *thread, const struct trace_event *event)
{
	struct trace *trace = stats->scan->trace;
	uint64_t id = trace_event_number(event, "LockID"), owner = trace_event_number(event, "LockOwnerThreadID");
	thread->has_events = true;
	if (event->time_ns >= stats->scan->scope->to_ns)
		return;
	thread->contention = (struct trace_sample){ 0 };
	set_wanted(stats, thread, NULL, event->time_ns);
	if (!trace_scope_has_event(stats->scan->scope, trace, event))
		return;
	const struct trace_stack *stack = trace_detailed_stack_of(trace, event, STACK_OF_LINES);
	if (!trace_scope_has_stack(stats->scan->scope, stack))
		return;
	thread->contention =
		(struct trace_sample){ event->time_ns, .thread = event->thread, .stack = stack, .purpose = PURPOSE_LOCK,
				       .marks = wait_classify(&stats->classifier,
							      trace_thread_stack_of(trace, event, STACK_OF_FUNCTIONS),
							      event->thread, NULL)
							.marks };
	thread->contention.marks.on_monitor = true;
	set_wanted(stats, thread, find_lock(stats, &thread->contention, id), event->time_ns);
	// Through user_events, a process in a container gives its own id of the thread, which is not the trace's.
	bool is_known = owner != event->thread->tid &&
			map_get(&stats->threads_by_tid, hash_pair(event->thread->process->index, owner));
	if (is_known)
		set_holder(stats, thread->wanted, owner, event->time_ns);
}

static int note_event(void *context, const struct trace_event *event)
{
	struct lock_stats *stats = context;
	struct lock_thread *thread = &stats->threads[event->thread->index];
	if (event->type->role == ROLE_CONTENTION_START) {
		begin_contention(stats, thread, event);
	} else if (event->type->role == ROLE_LOCK_OWNER) {
		thread->named_id = trace_event_number(event, "LockID");
		thread->named_tid = trace_event_number(event, "OwnerTid");
		uint64_t age_ns = trace_event_number(event, "AgeNs");
		thread->named_ns = event->time_ns - MIN(age_ns, event->time_ns);
	} else if (thread->contention.thread && event->time_ns < stats->scan->scope->to_ns) {
		uint64_t length_ns = trace_event_number(event, "DurationNs")
					     ?: event->time_ns - MIN(thread->contention.time_ns, event->time_ns);
		add_contention(stats, thread, MIN(length_ns, MAX_WAIT_NS), event->time_ns, false);
		set_holder(stats, thread->wanted, event->thread->tid, event->time_ns);
		set_wanted(stats, thread, NULL, event->time_ns);
		thread->contention = (struct trace_sample){ 0 };
	}
	return 0;
}

static void note_holder(struct lock_stats *stats, const struct trace_sample *sample, bool is_wait)
{
	struct lock_thread *thread = &stats->threads[sample->thread->index];
	struct lock_place more = { .doing = is_wait ? wait_purpose_name(sample->purpose) : "cpu",
				   .doing_words = !is_wait ? "on a CPU"
						  : sample->purpose == PURPOSE_OTHER
							  ? "blocked"
							  : wait_purpose_description(sample->purpose),
				   .sum = sample_sum_of(sample) };
	size_t count = 0;
	struct contended_lock *lock;
	LIST_FOREACH(lock, &thread->held, holders_link) {
		if (count++ == MAX_HELD_LOCKS)
			break;
		// A thread that has gone back to the pool, or that wants the lock again, has released it.
		if (lock == thread->wanted || !lock->waiter_count || sample->time_ns < lock->held_since_ns ||
		    (is_wait && sample->purpose == PURPOSE_IDLE && sample->marks.on_pool_thread))
			continue;
		more.place = stack_waiting_place(sample->stack);
		uint64_t held_ns = sample->time_ns - lock->held_since_ns;
		more.sum.weight = is_wait && held_ns < sample->length_ns
					  ? sample->weight * ((double)held_ns / sample->length_ns)
					  : sample->weight;
		add_place(stats, &lock->holders, more);
	}
}

static void note_holders_cpu(void *context, const struct trace_sample *sample)
{
	note_holder(context, sample, false);
}

static void note_holders_wait(void *context, const struct trace_sample *wait)
{
	note_holder(context, wait, true);
}

static void note_wait(void *context, const struct trace_sample *wait)
{
	struct lock_stats *stats = context;
	struct lock_thread *thread = &stats->threads[wait->thread->index];
	// The recorder does not know whether a thread is entering a lock; the stack tells.
	uint64_t named_id = wait->marks.on_monitor && wait->is_ongoing ? thread->named_id : 0;
	thread->named_id = 0;
	bool goes_on = wait->is_continuation && thread->last_wait.is_ongoing;
	if (!goes_on)
		thread->since_ns = wait->time_ns - wait->length_ns;
	thread->last_wait = *wait;
	stats->first_wait_ns = MIN(stats->first_wait_ns, thread->since_ns);
	stats->last_wait_ns = MAX(stats->last_wait_ns, wait->time_ns);
	if (stats->waits_are_of_all)
		note_holder(stats, wait, true);
	if (thread->contention.thread) {
		thread->contention.stack = thread->contention.stack ?: wait->stack;
		if (named_id)
			set_holder(stats, thread->wanted, thread->named_tid, thread->named_ns);
		return;
	}
	// A thread spins before the runtime calls it contention.
	bool only_spins = wait->marks.on_monitor &&
			  (thread->has_events || (wait->runnable_ns && wait->runnable_ns >= wait->weight));
	struct contended_lock *lock = NULL;
	if (wait->purpose == PURPOSE_LOCK && !only_spins) {
		lock = goes_on && thread->wanted && (thread->wanted->id || !named_id)
			       ? thread->wanted
			       : find_lock(stats, wait, named_id);
		add_waiter(stats, lock, wait, wait->time_ns - thread->since_ns);
	}
	set_wanted(stats, thread, wait->is_ongoing ? lock : NULL, wait->time_ns);
	if (lock && named_id)
		set_holder(stats, lock, thread->named_tid, thread->named_ns);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct lock_stats *stats = state;
	const struct trace_contents *contents = trace_contents(scan->trace);
	const struct scope_options *options = &scan->scope->options;
	stats->scan = scan;
	stats->has_waits = trace_has_role(scan->trace, ROLE_SWITCH_IN);
	stats->waits_are_of_all = !options->thread && !options->route && !options->trace_id && !options->activity;
	stats->end_ns = MIN(scan->scope->to_ns, contents->duration_ns);
	stats->first_wait_ns = scan->scope->from_ns + MAX_START_DELAY_NS;
	stats->threads = xcalloc(contents->thread_count + 1, sizeof(*stats->threads));
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct trace_thread *thread = stats->threads[i].thread = contents->threads[i];
		map_put(&stats->threads_by_tid, hash_pair(thread->process->index, thread->tid), &stats->threads[i]);
	}
	uint64_t roles = ROLE_BIT(ROLE_CONTENTION_START) | ROLE_BIT(ROLE_CONTENTION_STOP) | ROLE_BIT(ROLE_LOCK_OWNER);
	trace_scan_add(scan, (struct trace_listener){ note_event, stats, .roles = roles, .takes_all_times = true,
						      .takes_all_threads = true });
	struct metric metric = { METRIC_OFF_CPU, .detail = STACK_OF_LINES, .in_time_order = true };
	metric_listen(scan, &metric, note_wait, stats);
	if (!(contents->roles & roles))
		return 0; // No holder will be known.
	metric.of_all_threads = true;
	if (!stats->waits_are_of_all)
		metric_listen(scan, &metric, note_holders_wait, stats);
	metric.kind = METRIC_CPU;
	if (trace_has_role(scan->trace, ROLE_CPU_SAMPLE))
		metric_listen(scan, &metric, note_holders_cpu, stats);
	return 0;
}

uint64_t lock_stats_end_ns(const struct lock_stats *stats, const struct lock_thread *thread)
{
	uint64_t seen_ns = MAX(thread->last_wait.time_ns, thread->contention.time_ns);
	return MIN(stats->end_ns, trace_covered_until(thread->thread->process, seen_ns));
}

static void end_thread(struct lock_stats *stats, struct lock_thread *thread)
{
	const struct trace_sample *last = &thread->last_wait;
	bool has_ended = thread->thread->process->has_ended &&
			 stats->scan->scope->to_ns > trace_contents(stats->scan->trace)->duration_ns;
	uint64_t known_ns = lock_stats_end_ns(stats, thread);
	bool still_waits = last->is_ongoing && !has_ended;
	if (thread->contention.thread) {
		// The runtime's session ends a little before the kernel's waits do, so they know better.
		uint64_t start_ns = thread->contention.time_ns;
		still_waits |= !stats->has_waits && !has_ended;
		uint64_t end_ns = MAX(still_waits ? known_ns : last->time_ns, start_ns);
		add_contention(stats, thread, end_ns - start_ns, end_ns, true);
		thread->since_ns = MAX(MAX(start_ns, thread->since_ns), stats->scan->scope->from_ns);
	}
	const struct trace_sample *wait = lock_thread_wait(thread);
	uint64_t length_ns = known_ns - MIN(thread->since_ns, known_ns);
	bool is_long = length_ns >= (lock_stats_began_before(stats, thread->since_ns) ? LEAST_STUCK_NS : STUCK_NS);
	bool is_held_up = wait->purpose == PURPOSE_LOCK || wait->purpose == PURPOSE_TASK ||
			  (wait->purpose != PURPOSE_IDLE && wait->marks.on_pool_thread);
	const struct contended_lock *held;
	LIST_FOREACH(held, &thread->held, holders_link)
		is_held_up |= held->waiter_count > 0;
	thread->is_stuck = still_waits && is_long && is_held_up;
}

// The stuck thread that holds up a stuck thread; or NULL.
static struct lock_thread *blocker_of(const struct lock_thread *thread)
{
	struct lock_thread *holder = thread->wanted ? thread->wanted->holder : NULL;
	return holder && holder != thread && holder->is_stuck ? holder : NULL;
}

// Each thread waits for one other at most, so a walk that meets its own track has found a cycle.
static void find_cycles(struct lock_stats *stats, size_t thread_count)
{
	for (size_t i = 0; i < thread_count; i++) {
		struct lock_thread *first = &stats->threads[i], *at = first;
		if (!first->is_stuck)
			continue;
		for (; at && !at->walk; at = blocker_of(at))
			at->walk = i + 1;
		if (at && at->walk == i + 1) {
			struct lock_cycle *cycle =
				xmemdup(&(struct lock_cycle){ at, .is_confirmed = true }, sizeof(*cycle));
			*ARRAY_PUSH(stats->cycles, stats->cycle_count, stats->cycle_capacity) = cycle;
			for (; !at->is_in_cycle; at = blocker_of(at)) {
				at->is_in_cycle = true;
				cycle->is_confirmed &= at->wanted->holder_seen_ns >= at->wanted->holder->since_ns ||
						       lock_stats_began_before(stats, at->wanted->holder->since_ns);
			}
			at->cycle = cycle;
		}
		struct lock_cycle *cycle = at ? at->cycle : NULL;
		if (cycle && at->walk == i + 1)
			at->cycle = NULL;
		for (at = first; cycle && !at->cycle; at = blocker_of(at)) {
			at->cycle = cycle;
			at->wanted->is_deadlocked = true;
			cycle->length += at->is_in_cycle;
			cycle->behind_count += !at->is_in_cycle;
			cycle->lost_ns += lock_stats_end_ns(stats, at) - at->since_ns;
		}
	}
}

static int compare_groups(const void *left, const void *right)
{
	const struct stuck_group *a = left, *b = right;
	return (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns) ?: (a->first > b->first) - (a->first < b->first);
}

static void group_stuck(struct lock_stats *stats, size_t thread_count)
{
	CLEANUP(map_free) struct map groups = { 0 };
	stats->stuck = xcalloc(thread_count + 1, sizeof(*stats->stuck));
	for (const struct lock_thread *thread = stats->threads; thread < stats->threads + thread_count; thread++) {
		if (!thread->is_stuck)
			continue;
		const struct trace_sample *wait = lock_thread_wait(thread);
		const struct trace_frame *place = stack_waiting_place(wait->stack);
		uint64_t key = hash_pair(hash_pair(thread->thread->process->index, (uintptr_t)place),
					 (uintptr_t)thread->wanted ?: wait->purpose);
		struct stuck_group *group = map_get(&groups, key);
		if (!group) {
			group = &stats->stuck[stats->stuck_count++];
			*group = (struct stuck_group){ thread, place, .since_ns = thread->since_ns };
			map_put(&groups, key, group);
		}
		group->count++;
		group->pool_count += wait->marks.on_pool_thread;
		group->lost_ns += lock_stats_end_ns(stats, thread) - thread->since_ns;
		group->since_ns = MIN(group->since_ns, thread->since_ns);
	}
	qsort(stats->stuck, stats->stuck_count, sizeof(*stats->stuck), compare_groups);
}

static void find_standstills(struct lock_stats *stats)
{
	CLEANUP(freep)
	uint64_t *counts = xcalloc(trace_contents(stats->scan->trace)->process_count + 1, sizeof(*counts));
	struct stuck_group *end = stats->stuck + stats->stuck_count;
	for (struct stuck_group *group = stats->stuck; group < end; group++) {
		const struct contended_lock *lock = group->first->wanted;
		// A thread of the app's own that waits for a semaphore is as likely a consumer with nothing to do.
		group->stands_still = lock && !lock->holder && lock->last_taken_ns <= group->since_ns &&
				      (!lock->is_semaphore || group->pool_count) &&
				      lock_stats_end_ns(stats, group->first) - group->since_ns >= STUCK_NS;
		counts[group->first->thread->process->index] += group->stands_still ? group->count : 0;
	}
	for (struct stuck_group *group = stats->stuck; group < end; group++) {
		group->stands_still &= counts[group->first->thread->process->index] > 1;
		if (group->stands_still)
			group->first->wanted->is_deadlocked = true;
	}
}

static int compare_locks(const void *left, const void *right)
{
	const struct contended_lock *a = *(struct contended_lock *const *)left,
				    *b = *(struct contended_lock *const *)right;
	return sample_sum_compare(a->waited, b->waited) ?: (a->index > b->index) - (a->index < b->index);
}

static int compare_places(const void *left, const void *right)
{
	const struct lock_place *a = *(struct lock_place *const *)left, *b = *(struct lock_place *const *)right;
	int64_t a_frame = a->place ? (int64_t)a->place->index : -1, b_frame = b->place ? (int64_t)b->place->index : -1;
	return sample_sum_compare(a->sum, b->sum) ?: (a_frame > b_frame) - (a_frame < b_frame) ?: strcmp(a->doing ?: "", b->doing ?: "");
}

static void sort_places(struct lock_places *places)
{
	if (places->count)
		qsort(places->rows, places->count, sizeof(void *), compare_places);
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)result, (void)err;
	struct lock_stats *stats = state;
	size_t thread_count = trace_contents(scan->trace)->thread_count;
	trace_join_functions(scan->trace);
	stats->end_ns = stats->last_wait_ns ?: stats->end_ns;
	for (size_t i = 0; i < thread_count; i++)
		end_thread(stats, &stats->threads[i]);
	find_cycles(stats, thread_count);
	group_stuck(stats, thread_count);
	find_standstills(stats);
	if (stats->lock_count)
		qsort(stats->locks, stats->lock_count, sizeof(void *), compare_locks);
	for (size_t i = 0; i < stats->lock_count; i++) {
		sort_places(&stats->locks[i]->waiters);
		sort_places(&stats->locks[i]->holders);
	}
	return 0;
}

static void release(void *state)
{
	struct lock_stats *stats = state;
	for (size_t i = 0; i < stats->lock_count; i++) {
		free(stats->locks[i]->waiters.rows);
		free(stats->locks[i]->holders.rows);
		free(stats->locks[i]);
	}
	for (size_t i = 0; i < stats->cycle_count; i++)
		free(stats->cycles[i]);
	struct lock_place *row;
	MAP_FOR_EACH(row, &stats->places_by_key)
		free(row);
	map_free(&stats->places_by_key);
	map_free(&stats->locks_by_key);
	map_free(&stats->threads_by_tid);
	wait_classifier_free(&stats->classifier);
	free(stats->locks);
	free(stats->cycles);
	free(stats->stuck);
	free(stats->threads);
}

const struct analysis lock_stats_analysis = {
	.name = "lock-stats",
	.needs = NEED_CONTENTION | NEED_WAITS,
	.state_size = sizeof(struct lock_stats),
	.begin = begin,
	.finish = finish,
	.release = release,
};
