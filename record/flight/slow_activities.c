#include "record/flight/slow_activities.h"

#include "base/text.h"
#include "base/time_units.h"
#include "events/activities.h"
#include "events/activity_names.h"
#include "events/span_events.h"
#include "record/events/keyed_event.h"

// For a moment between its two stops, each of Npgsql's commands makes it doubtful whether the others are running.
#define PATIENCE_NS (100 * NS_PER_MS)

struct watched_activity {
	struct activity activity;
	const struct event_schema *schema; // Of its start.
	char *span_title;		   // NULL unless it is a span.
	struct thread *thread;		   // A counted reference.
	enum {
		WATCHED_WAITING,
		WATCHED_IN_DOUBT, // It is overdue, unless one of the stops that no start explains was its own.
		WATCHED_DONE,	  // It was reported, or has another name.
	} state;
	TAILQ_ENTRY(watched_activity) link;
};

struct slow_activities {
	uint64_t limit_ns, time_ns;
	const struct gaps *gaps;
	const char *name;
	struct slow_activity_handlers handlers;
	struct buffer text;
	struct activities *open;
	TAILQ_HEAD(, watched_activity) waiting; // Oldest first.
};

static void report(struct slow_activities *slow, struct watched_activity *watched)
{
	watched->state = WATCHED_DONE;
	CLEANUP(freep) char *title = xasprintf("%s/%s", watched->schema->provider, watched->schema->name);
	slow->handlers.slow(slow->handlers.context, watched->span_title ?: title, watched->thread,
			    watched->activity.start_ns + slow->limit_ns);
}

static void end_activity(void *context, struct activity *activity, enum activity_outcome outcome)
{
	struct slow_activities *slow = context;
	struct watched_activity *watched = (struct watched_activity *)activity;
	if (watched->state == WATCHED_WAITING)
		TAILQ_REMOVE(&slow->waiting, watched, link);
	if (outcome == ACTIVITY_PAIRED && watched->state != WATCHED_DONE &&
	    slow->time_ns > activity->start_ns + slow->limit_ns)
		report(slow, watched);
	thread_unref(watched->thread);
	free(watched->span_title);
	free(watched);
}

struct slow_activities *slow_activities_create(const char *name, uint64_t limit_ns, const struct gaps *gaps,
					       struct slow_activity_handlers handlers)
{
	struct slow_activities *slow = xmalloc(sizeof(*slow));
	*slow = (struct slow_activities){ .limit_ns = limit_ns,
					  .gaps = gaps,
					  .name = name,
					  .handlers = handlers,
					  .open = activities_create(end_activity, slow) };
	TAILQ_INIT(&slow->waiting);
	return slow;
}

void slow_activities_destroy(struct slow_activities *slow)
{
	if (!slow)
		return;
	activities_destroy(slow->open);
	buffer_free(&slow->text);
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

static char *span_title_of(struct cursor payload)
{
	struct span_event span = span_event_read(payload);
	CLEANUP(buffer_free) struct buffer name = { 0 }, source = { 0 };
	text_from_utf16(&name, span.name);
	text_from_utf16(&source, span.source);
	return xasprintf("the span %.80s of %.80s", buffer_string(&name), buffer_string(&source));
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
	    (!slow->name && text_starts_with(keyed->description->name, "Connection")))
		return;
	if (keyed->description->role == ROLE_ACTIVITY_STOP) {
		activities_stop(slow->open, keyed);
		return;
	}
	struct watched_activity *watched = xmalloc(sizeof(*watched));
	*watched =
		(struct watched_activity){ .schema = &keyed->description->schema, .thread = thread_ref(event->thread) };
	if (!slow->name || activity_is_named(keyed->description, keyed->payload, slow->name, &slow->text)) {
		watched->span_title = span_events_include(keyed->description) ? span_title_of(keyed->payload) : NULL;
		TAILQ_INSERT_TAIL(&slow->waiting, watched, link);
	} else {
		watched->state = WATCHED_DONE;
		slow->handlers.other(slow->handlers.context,
				     activity_name(keyed->description, keyed->payload, &slow->text));
	}
	activities_start(slow->open, keyed, &watched->activity);
}
