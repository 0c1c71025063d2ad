#include "report/convert/spans.h"

#include <xxhash.h>

#include "base/map.h"
#include "nettrace-format/format.h"
#include "report/gc_edges.h"

#define MAX_WAITING_MARKS 65536
#define MAX_ARGUMENTS_SIZE 2048

enum mark_action {
	MARK_BEGIN,
	MARK_DESCRIBE,
	MARK_END
};

// An event's part in a span. A span that is open is its MARK_BEGIN.
struct mark {
	uint64_t time_ns;
	uint64_t order;
	uint64_t key; // Equal for the marks of one span.
	enum mark_action action;
	bool has_id;
	const struct view_thread *thread;
	const struct view_event_type *activity; // NULL for a GC pause.
	char *arguments;
};

struct spans {
	struct timeline *timeline;
	uint64_t duration_ns;
	// The runtime's own traces are not in time order across threads, so marks wait until an event says that
	// nothing older follows.
	struct mark *waiting;
	size_t waiting_count;
	size_t waiting_capacity;
	uint64_t marks_seen;
	struct map open;
	bool *in_other_suspension; // For gc_edge_of.
};

struct spans *spans_create(struct timeline *timeline, const struct view_contents *contents)
{
	struct spans *spans = xcalloc(1, sizeof(*spans));
	spans->timeline = timeline;
	spans->duration_ns = contents->duration_ns;
	spans->in_other_suspension = xcalloc(contents->thread_count, sizeof(bool));
	return spans;
}

// The length of "Provider/Request" in "Provider/Request/Start".
static size_t stem_length(const struct view_event_type *type)
{
	return strrchr(type->full_name, '/') - type->full_name;
}

static void put_span(struct spans *spans, const struct mark *begin, uint64_t end_ns, bool finished)
{
	struct timeline *timeline = spans->timeline;
	uint64_t times_ns[] = { begin->time_ns, MAX(end_ns, begin->time_ns) };
	if (!timeline_clip(timeline, &times_ns[0], &times_ns[1]))
		return;
	const struct view_event_type *type = begin->activity;
	CLEANUP(freep) char *stem = type ? xstrndup(type->full_name, stem_length(type)) : xstrdup("GC pause");
	CLEANUP(freep) char *name = xasprintf("%s%s", stem, finished ? "" : " (unfinished)");
	CLEANUP(freep) char *id = xasprintf("0x%llx", (unsigned long long)begin->order);
	for (int is_end = 0; is_end <= 1; is_end++) {
		timeline_begin_event(timeline, is_end ? PHASE_ASYNC_END : PHASE_ASYNC_BEGIN, type ? "activity" : "gc",
				     name, begin->thread, times_ns[is_end]);
		json_begin_object(&timeline->json, "id2");
		json_string(&timeline->json, "local", id);
		json_end_object(&timeline->json);
		timeline_put_arguments(timeline, is_end ? NULL : begin->arguments);
		json_end_object(&timeline->json);
	}
}

static void put_unpaired(struct spans *spans, const struct mark *mark)
{
	if (mark->activity)
		timeline_put_instant(spans->timeline, "activity", mark->activity->full_name, mark->thread,
				     mark->time_ns, mark->arguments);
}

static void mark_destroy(struct mark *mark)
{
	if (mark)
		free(mark->arguments);
	free(mark);
}
DEFINE_CLEANUP(struct mark, mark_destroy)

static void begin_span(struct spans *spans, struct mark *mark)
{
	if (mark->activity && spans->open.count >= SPANS_MAX_OPEN) {
		put_unpaired(spans, mark);
		return;
	}
	CLEANUP(mark_destroyp) struct mark *earlier = map_put(&spans->open, mark->key, xmemdup(mark, sizeof(*mark)));
	mark->arguments = NULL;
	if (earlier)
		put_unpaired(spans, earlier);
}

static void apply(struct spans *spans, struct mark *mark)
{
	struct mark *begin = map_get(&spans->open, mark->key);
	if (mark->action == MARK_BEGIN) {
		begin_span(spans, mark);
	} else if (!begin) {
		put_unpaired(spans, mark);
	} else if (mark->action == MARK_DESCRIBE) {
		free(begin->arguments);
		begin->arguments = TAKE(mark->arguments);
	} else {
		put_span(spans, begin, mark->time_ns, true);
		mark_destroy(map_remove(&spans->open, mark->key));
	}
	free(mark->arguments);
}

static int oldest_first(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static void apply_until(struct spans *spans, uint64_t time_ns)
{
	if (!spans->waiting_count)
		return;
	qsort(spans->waiting, spans->waiting_count, sizeof(*spans->waiting), oldest_first);
	size_t done = 0;
	while (done < spans->waiting_count && spans->waiting[done].time_ns <= time_ns)
		apply(spans, &spans->waiting[done++]);
	spans->waiting_count -= done;
	memmove(spans->waiting, spans->waiting + done, spans->waiting_count * sizeof(*spans->waiting));
}

static struct mark *add_mark(struct spans *spans, const struct view_event *event, enum mark_action action)
{
	struct mark *mark = ARRAY_PUSH(spans->waiting, spans->waiting_count, spans->waiting_capacity);
	*mark = (struct mark){
		.time_ns = event->time_ns,
		.order = ++spans->marks_seen,
		.key = event->thread->process->index,
		.action = action,
		.thread = event->thread,
		.arguments = action == MARK_END ? NULL : timeline_arguments_of(event),
	};
	if (mark->arguments && strlen(mark->arguments) > MAX_ARGUMENTS_SIZE)
		free(TAKE(mark->arguments));
	return mark;
}

// Activities have ids only if the runtime was asked to track them. Without one, a stop belongs to its thread's start.
static void add_activity(struct spans *spans, const struct view_event *event)
{
	static const uint8_t no_id[GUID_SIZE];
	const struct view_event_type *type = event->type;
	const char *suffix = strrchr(type->name, '/');
	bool starts = suffix && strcmp(suffix, "/Start") == 0, stops = suffix && strcmp(suffix, "/Stop") == 0;
	// The runtime's providers use those words for much that is no activity.
	if (!(starts || stops) || strncmp(type->provider, PROVIDER_RUNTIME, strlen(PROVIDER_RUNTIME)) == 0)
		return;

	struct mark *mark = add_mark(spans, event, starts ? MARK_BEGIN : MARK_END);
	const uint8_t *id = event->raw->activity_id;
	mark->activity = type;
	mark->has_id = id && memcmp(id, no_id, GUID_SIZE) != 0;
	uint64_t seed = XXH3_64bits_withSeed(type->full_name, stem_length(type), mark->key);
	mark->key = mark->has_id ? XXH3_64bits_withSeed(id, GUID_SIZE, seed)
				 : XXH3_64bits_withSeed(&event->thread->index, sizeof(event->thread->index), seed);
}

void spans_add(struct spans *spans, const struct view_event *event)
{
	enum event_role role = event->type->role;
	enum gc_edge edge = gc_edge_of(spans->in_other_suspension, event);
	if (edge != GC_EDGE_NONE)
		add_mark(spans, event, edge == GC_PAUSE_BEGINS ? MARK_BEGIN : MARK_END);
	else if (role == ROLE_GC_START)
		add_mark(spans, event, MARK_DESCRIBE);
	else if (role == ROLE_OTHER)
		add_activity(spans, event);
	if (spans->waiting_count >= MAX_WAITING_MARKS)
		apply_until(spans, UINT64_MAX);
	else if (event->raw->sorted)
		apply_until(spans, event->time_ns);
}

void spans_finish(struct spans *spans)
{
	apply_until(spans, UINT64_MAX);
	struct mark *begin;
	MAP_FOR_EACH(begin, &spans->open) {
		// Without an id, it may well have stopped on another thread.
		if (begin->has_id || !begin->activity)
			put_span(spans, begin, spans->duration_ns, false);
		else
			put_unpaired(spans, begin);
		mark_destroy(begin);
	}
	map_free(&spans->open);
	free(spans->waiting);
	free(spans->in_other_suspension);
	free(spans);
}
