#include "record/flight/slow_activities.h"

#include "base/time_units.h"
#include "events/activities.h"
#include "record/events/keyed_event.h"

// For a moment between its two stops, each of Npgsql's commands makes it doubtful whether the others are running.
#define PATIENCE_NS (100 * NS_PER_MS)

struct watched_activity {
	struct activity activity;
	const struct event_schema *schema; // Of its start.
	struct thread *thread;		   // A counted reference.
	enum {
		WATCHED_WAITING,
		WATCHED_IN_DOUBT, // It is overdue, unless one of the stops that no start explains was its own.
		WATCHED_REPORTED,
	} state;
	TAILQ_ENTRY(watched_activity) link;
};

struct slow_activities {
	uint64_t limit_ns, time_ns;
	const struct gaps *gaps;
	slow_activity_handler *handler;
	void *context;
	struct activities *open;
	TAILQ_HEAD(, watched_activity) waiting; // Oldest first.
};

static void report(struct slow_activities *slow, struct watched_activity *watched)
{
	watched->state = WATCHED_REPORTED;
	slow->handler(slow->context, watched->schema, watched->thread, watched->activity.start_ns + slow->limit_ns);
}

static void end_activity(void *context, struct activity *activity, enum activity_outcome outcome)
{
	struct slow_activities *slow = context;
	struct watched_activity *watched = (struct watched_activity *)activity;
	if (watched->state == WATCHED_WAITING)
		TAILQ_REMOVE(&slow->waiting, watched, link);
	if (outcome == ACTIVITY_PAIRED && watched->state != WATCHED_REPORTED &&
	    slow->time_ns > activity->start_ns + slow->limit_ns)
		report(slow, watched);
	thread_unref(watched->thread);
	free(watched);
}

struct slow_activities *slow_activities_create(uint64_t limit_ns, const struct gaps *gaps,
					       slow_activity_handler *handler, void *context)
{
	struct slow_activities *slow = xmalloc(sizeof(*slow));
	*slow = (struct slow_activities){ .limit_ns = limit_ns,
					  .gaps = gaps,
					  .handler = handler,
					  .context = context,
					  .open = activities_create(end_activity, slow) };
	TAILQ_INIT(&slow->waiting);
	return slow;
}

void slow_activities_destroy(struct slow_activities *slow)
{
	if (slow)
		activities_destroy(slow->open);
	free(slow);
}

static bool was_running(const struct slow_activities *slow, const struct watched_activity *watched, uint64_t time_ns)
{
	const struct process *process = watched->thread->process;
	if ((process->end_ns && process->end_ns <= time_ns) || !activities_is_running(slow->open, &watched->activity))
		return false;
	// Its stop may have fallen into a gap, as when the recorder was suspended.
	for (size_t i = 0; i < slow->gaps->count; i++) {
		const struct gap *gap = &slow->gaps->items[i];
		if (gap->is_uncounted && (!gap->pid || gap->pid == process->pid) &&
		    MAX(gap->from_ns, gap->until_ns) >= watched->activity.start_ns && gap->from_ns < time_ns)
			return false;
	}
	return true;
}

void slow_activities_advance(struct slow_activities *slow, uint64_t time_ns)
{
	for (struct watched_activity *oldest; (oldest = TAILQ_FIRST(&slow->waiting));) {
		uint64_t due_ns = oldest->activity.start_ns + slow->limit_ns;
		bool is_running = time_ns > due_ns && was_running(slow, oldest, due_ns);
		if (!is_running && time_ns <= due_ns + PATIENCE_NS)
			return;
		TAILQ_REMOVE(&slow->waiting, oldest, link);
		oldest->state = WATCHED_IN_DOUBT;
		if (is_running)
			report(slow, oldest);
	}
}

void slow_activities_feed(struct slow_activities *slow, const struct event *event, const struct keyed_event *keyed)
{
	slow->time_ns = event->time_ns;
	if (event->kind == EVENT_LOST) {
		enum source source = ((const struct loss *)event->data)->source;
		if (source == SOURCE_STREAM || source == SOURCE_USER_EVENTS)
			activities_note_loss(slow->open);
	} else if (event->kind == EVENT_PROCESS_END && event->thread->process->runtime.is_dotnet) {
		activities_forget_process(slow->open, event_process_key(event));
	}
	// A connection is an activity too, but lasts long when all is well.
	if (!keyed || !(ACTIVITY_ROLES & ROLE_BIT(keyed->description->role)) ||
	    strncmp(keyed->description->name, "Connection", strlen("Connection")) == 0)
		return;
	if (keyed->description->role == ROLE_ACTIVITY_STOP) {
		activities_stop(slow->open, keyed);
		return;
	}
	struct watched_activity *watched = xmalloc(sizeof(*watched));
	*watched =
		(struct watched_activity){ .schema = &keyed->description->schema, .thread = thread_ref(event->thread) };
	TAILQ_INSERT_TAIL(&slow->waiting, watched, link);
	activities_start(slow->open, keyed, &watched->activity);
}
