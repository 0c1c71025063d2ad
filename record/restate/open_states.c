#include "record/restate/open_states.h"

#include <xxhash.h>

#include "record/events/keyed_event.h"

#define MAX_WAITS_PER_PROCESS 8192

// All hold copies of events. The waits are by thread; one for a lock can enclose one for a handle.
struct process_states {
	struct thread *thread; // Any of the process, as a counted reference.
	struct event *reached; // Or NULL.
	struct map pauses, lock_waits, handle_waits;
};

static struct event *hold(const struct event *event)
{
	thread_ref(event->thread);
	stack_ref(event->stack);
	return xmemdup(event, event_size(event));
}

static void let_go(struct event *event)
{
	if (event)
		event_release(event);
	free(event);
}

static void forget(struct map *events)
{
	struct event *event;
	MAP_FOR_EACH(event, events)
		let_go(event);
	map_free(events);
}

static void process_states_destroy(struct process_states *states)
{
	if (!states)
		return;
	thread_unref(states->thread);
	let_go(states->reached);
	forget(&states->pauses);
	forget(&states->lock_waits);
	forget(&states->handle_waits);
	free(states);
}

static struct process_states *states_of(struct open_states *open, const struct event *event)
{
	struct process_states *states = map_find_or_add(&open->by_process, event_process_key(event), sizeof(*states));
	states->thread = states->thread ?: thread_ref(event->thread);
	return states;
}

static void change(struct map *events, uint64_t key, const struct event *event, bool is_open)
{
	let_go(map_remove(events, key));
	if (is_open && events->count < MAX_WAITS_PER_PROCESS)
		map_put(events, key, hold(event));
}

void open_states_pass(struct open_states *open, const struct event *event)
{
	struct process_states *states;
	struct keyed_event keyed;
	if (event->kind == EVENT_LOST && source_is_dotnet(((const struct loss *)event->data)->source)) {
		MAP_FOR_EACH(states, &open->by_process) { // The end of any wait may be among them.
			forget(&states->lock_waits);
			forget(&states->handle_waits);
		}
	} else if (event->kind == EVENT_PROCESS_END) {
		process_states_destroy(map_remove(&open->by_process, event_process_key(event)));
	} else if (event->kind == EVENT_RUNTIME_REACHED) {
		states = states_of(open, event);
		let_go(states->reached);
		states->reached = hold(event);
	}
	if (!event_to_keyed(&open->descriptions, event, &keyed))
		return;
	enum event_role role = keyed.description->role;
	bool is_of_lock = role == ROLE_CONTENTION_START || role == ROLE_CONTENTION_STOP;
	bool is_of_handle = role == ROLE_HANDLE_WAIT_START || role == ROLE_HANDLE_WAIT_STOP;
	if (role != ROLE_SAMPLING && !is_of_lock && !is_of_handle)
		return;
	states = states_of(open, event);
	if (role == ROLE_SAMPLING) {
		struct cursor profile = cursor_utf16z(&keyed.payload);
		change(&states->pauses, XXH3_64bits(profile.pos, profile.left), event, cursor_u32(&keyed.payload));
	} else {
		change(is_of_lock ? &states->lock_waits : &states->handle_waits, keyed.thread_key, event,
		       role == ROLE_CONTENTION_START || role == ROLE_HANDLE_WAIT_START);
	}
}

static void put_at(struct trace_writer *writer, const struct event *event, uint64_t time_ns)
{
	CLEANUP(freep) struct event *copy = xmemdup(event, event_size(event));
	copy->time_ns = time_ns;
	trace_writer_put(writer, copy);
}

// Forgets those whose end may have gone unseen.
static void put_waits(struct map *waits, struct trace_writer *writer, uint64_t time_ns, const struct gaps *gaps)
{
	struct map kept = { 0 };
	struct event *start;
	MAP_FOR_EACH(start, waits) {
		if ((start->thread->exited_ns ?: UINT64_MAX) < time_ns ||
		    gaps_may_hide_dotnet_event(gaps, start->thread->process->pid, start->time_ns)) {
			let_go(start);
			continue;
		}
		map_put(&kept, MAP_KEY(start, waits), start);
		put_at(writer, start, time_ns);
	}
	map_free(waits);
	*waits = kept;
}

void open_states_restate(struct open_states *open, struct trace_writer *writer, uint64_t time_ns,
			 const struct gaps *gaps)
{
	struct map living = { 0 };
	struct process_states *states;
	const struct event *pause;
	MAP_FOR_EACH(states, &open->by_process) {
		if (process_had_ended(states->thread->process, time_ns)) {
			process_states_destroy(states);
			continue;
		}
		map_put(&living, MAP_KEY(states, &open->by_process), states);
		if (states->reached)
			put_at(writer, states->reached, time_ns);
		MAP_FOR_EACH(pause, &states->pauses)
			put_at(writer, pause, time_ns);
		put_waits(&states->lock_waits, writer, time_ns, gaps);
		put_waits(&states->handle_waits, writer, time_ns, gaps);
	}
	map_free(&open->by_process);
	open->by_process = living;
}

void open_states_free(struct open_states *open)
{
	struct process_states *states;
	MAP_FOR_EACH(states, &open->by_process)
		process_states_destroy(states);
	map_free(&open->by_process);
	event_descriptions_free(&open->descriptions);
}
