#include "events/activities.h"

#include <strings.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/text.h"
#include "events/diagnostic_source.h"

#define MAX_KINDS 16384
#define MAX_THREADS_OF_KIND 4096
#define MAX_SEARCHED_TARGETS 256
#define NPGSQL_COMMAND PROVIDER_NPGSQL "/Command"

struct activity_kind {
	uint64_t process_key;
	TAILQ_HEAD(activity_list, activity) open;
	struct map by_thread; // The thread's latest start while that is open; then the kind itself.
	int64_t balance;      // Starts minus stops.
	int64_t strays;	      // Stops that may belong to any start that was open.
	bool has_payload_ids;
	bool has_spans; // Its own stops only announce those of spans.

	// What a rehearsal learns.
	bool needs_ids;
	bool has_spare_stop;
	bool crosses_threads;
	bool has_start_on_start, has_thread_that_began_with_stop;
};

struct activities {
	activity_end_handler *end;
	void *context;
	struct map kinds, new_processes;
	struct map by_payload_id, by_id; // The latter has the oldest of its twins.
	TAILQ_HEAD(, activity) open;
	size_t open_count;
	uint64_t losses;
	bool is_rehearsed;
};

// What an event says of its activity.
struct activity_keys {
	uint64_t kind, payload, id;
	uint64_t target; // Of the name of MSBuild's target.
	bool is_npgsql_command, is_npgsql_span, is_unnamed;
};

static uint64_t kind_key(uint64_t process_key, const char *name, size_t length)
{
	return XXH3_64bits_withSeed(name, length, process_key);
}

static uint64_t id_key(uint64_t kind, const uint8_t *id)
{
	static const uint8_t no_id[GUID_SIZE];
	return id && memcmp(id, no_id, GUID_SIZE) != 0 ? XXH3_64bits_withSeed(id, GUID_SIZE, kind) : 0;
}

static void read_diagnostic_source(struct cursor payload, struct activity_keys *keys)
{
	struct diagnostic_event event = diagnostic_event_read(payload);
	keys->kind = XXH3_64bits_withSeed(event.source.pos, event.source.left, keys->kind);
	keys->is_npgsql_span = utf16_is(event.source, DIAGNOSTICS_OF_NPGSQL);
	const char *id_name = utf16_is(event.source, DIAGNOSTICS_OF_ENTITY_FRAMEWORK) ? "CommandId"
			      : utf16_is(event.source, DIAGNOSTICS_OF_SQL_CLIENT)     ? "OperationId"
			      : utf16_is(event.source, DIAGNOSTICS_OF_HTTP_HANDLER)   ? "LoggingRequestId"
										      : "SpanId";
	struct cursor id = diagnostic_event_value(&event, id_name);
	// A span whose id is not of the W3C's form has zeros for this one.
	if (id.left && !utf16_is(id, "0000000000000000"))
		keys->payload = XXH3_64bits_withSeed(id.pos, id.left, keys->kind);
}

// CallTarget nests tasks and targets, which the runtime does not expect. It ends the outer ones at once, so that their
// stops have their project's id.
static void read_build_event(const struct keyed_event *event, struct activity_keys *keys)
{
	const char *name = event->description->full_name;
	struct cursor payload = event->payload, text = cursor_utf16z(&payload);
	uint64_t named_kind = XXH3_64bits_withSeed(text.pos, text.left, keys->kind);
	if (text_starts_with(name, BUILD_TASK "/")) {
		keys->payload = hash_pair(named_kind, cursor_u32(&payload));
	} else if (text_starts_with(name, PROVIDER_BUILD "/Target/")) {
		keys->target = named_kind;
		keys->id = id_key(named_kind, event->activity_id);
	}
}

static struct activity_keys read_keys(const struct keyed_event *event)
{
	const struct event_description *description = event->description;
	const char *name = description->full_name, *step = strrchr(name, '/') + 1; // "Start" or "Stop".
	const char *declared = description->schema.name;
	size_t declared_length = strlen(declared), step_length = strlen(step);
	// Events that are starts and stops only by their opcodes, such as LoopBegin and LoopEnd, share no name. Their
	// provider stands in for it.
	bool is_unnamed =
		declared_length < step_length || strcasecmp(declared + declared_length - step_length, step) != 0;
	size_t length = is_unnamed ? strlen(description->schema.provider) : (size_t)(step - 1 - name);
	struct activity_keys keys = {
		.kind = kind_key(event->process_key, name, length),
		.is_npgsql_command = length == strlen(NPGSQL_COMMAND) && memcmp(name, NPGSQL_COMMAND, length) == 0,
		.is_unnamed = is_unnamed,
	};
	if (strcmp(description->schema.provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0)
		read_diagnostic_source(event->payload, &keys);
	keys.id = id_key(keys.kind, event->activity_id);
	if (strcmp(description->schema.provider, PROVIDER_BUILD) == 0)
		read_build_event(event, &keys);
	return keys;
}

// NULL if there are too many.
static struct activity_kind *get_kind(struct activities *activities, const struct keyed_event *event,
				      const struct activity_keys *keys)
{
	struct activity_kind *kind = map_get(&activities->kinds, keys->kind);
	if (kind || activities->kinds.count >= MAX_KINDS)
		return kind;
	kind = xmalloc(sizeof(*kind));
	*kind = (struct activity_kind){ .process_key = event->process_key,
					.needs_ids = keys->is_unnamed,
					.crosses_threads = keys->is_npgsql_command };
	TAILQ_INIT(&kind->open);
	map_put(&activities->kinds, keys->kind, kind);
	return kind;
}

struct activities *activities_create(activity_end_handler *end, void *context)
{
	struct activities *activities = xmalloc(sizeof(*activities));
	*activities = (struct activities){ .end = end, .context = context };
	TAILQ_INIT(&activities->open);
	return activities;
}

static void end_activity(struct activities *activities, struct activity *activity, enum activity_outcome outcome)
{
	struct activity_kind *kind = activity->kind;
	if (activity->payload_key)
		map_remove(&activities->by_payload_id, activity->payload_key);
	if (activity->id_key && activity->newer_twin == activity)
		map_remove(&activities->by_id, activity->id_key);
	else if (activity->id_key && map_get(&activities->by_id, activity->id_key) == activity)
		map_put(&activities->by_id, activity->id_key, activity->newer_twin);
	activity->newer_twin->older_twin = activity->older_twin;
	activity->older_twin->newer_twin = activity->newer_twin;
	if (map_get(&kind->by_thread, activity->thread_key) == activity)
		map_put(&kind->by_thread, activity->thread_key, kind);
	TAILQ_REMOVE(&kind->open, activity, in_kind);
	TAILQ_REMOVE(&activities->open, activity, in_set);
	activities->open_count--;
	activities->end(activities->context, activity, outcome);
}

bool activities_is_running(const struct activities *activities, const struct activity *activity)
{
	return (activity->payload_key || activity->id_key) && activity->kind->strays <= activity->earlier_strays &&
	       activity->earlier_losses == activities->losses;
}

// Returns the value that the thread had.
static void *set_thread(struct activity_kind *kind, uint32_t thread_key, void *value)
{
	if (kind->by_thread.count >= MAX_THREADS_OF_KIND) {
		map_free(&kind->by_thread);
		kind->crosses_threads = true;
	}
	return map_put(&kind->by_thread, thread_key, value);
}

// Npgsql opens the span right after its CommandStart, on the same thread and as its child.
static bool merge_span(struct activities *activities, const struct keyed_event *event, uint64_t payload_key)
{
	uint64_t key = kind_key(event->process_key, NPGSQL_COMMAND, strlen(NPGSQL_COMMAND));
	struct activity_kind *kind = map_get(&activities->kinds, key);
	void *latest = kind ? map_get(&kind->by_thread, event->thread_key) : NULL;
	struct activity *command = latest == kind ? NULL : latest;
	if (!command || command->payload_key || !command->id_key || command->id_key != id_key(key, event->related_id))
		return false;
	command->payload_key = payload_key;
	map_put(&activities->by_payload_id, payload_key, command);
	kind->has_spans = true;
	return true;
}

static void add_twin(struct activities *activities, struct activity *activity)
{
	struct activity *oldest;
	// One whose stop was lost would make every later one with its id seem to overlap.
	while ((oldest = map_get(&activities->by_id, activity->id_key)) && !oldest->payload_key &&
	       oldest->earlier_losses != activities->losses)
		end_activity(activities, oldest, ACTIVITY_UNPAIRED);
	if (!oldest) {
		map_put(&activities->by_id, activity->id_key, activity);
		return;
	}
	activity->newer_twin = oldest;
	activity->older_twin = oldest->older_twin;
	oldest->older_twin->newer_twin = activity;
	oldest->older_twin = activity;
	oldest->shares_id = activity->shares_id = true;
}

void activities_start(struct activities *activities, const struct keyed_event *event, struct activity *activity)
{
	struct activity_keys keys = read_keys(event);
	struct activity *repeated = keys.payload ? map_get(&activities->by_payload_id, keys.payload) : NULL;
	if (repeated)
		end_activity(activities, repeated, ACTIVITY_UNPAIRED);
	*activity = (struct activity){ .start_ns = event->time_ns,
				       .kind = get_kind(activities, event, &keys),
				       .payload_key = keys.payload,
				       .id_key = keys.id,
				       .target_key = keys.target,
				       .path = activity_path_of(event->activity_id),
				       .thread_key = event->thread_key,
				       .earlier_losses = activities->losses,
				       .older_twin = activity,
				       .newer_twin = activity };
	bool is_merged = keys.is_npgsql_span && keys.payload && merge_span(activities, event, keys.payload);
	struct activity_kind *kind = activity->kind;
	if (is_merged || !kind) {
		activities->end(activities->context, activity, is_merged ? ACTIVITY_MERGED : ACTIVITY_UNPAIRED);
		return;
	}
	if (activities->open_count == ACTIVITIES_MAX_OPEN)
		end_activity(activities, TAILQ_FIRST(&activities->open), ACTIVITY_UNPAIRED);

	activity->earlier_strays = kind->strays;
	kind->balance++;
	if (keys.payload) {
		kind->has_payload_ids = true;
		map_put(&activities->by_payload_id, keys.payload, activity);
	}
	if (keys.id)
		add_twin(activities, activity);
	void *earlier = set_thread(kind, event->thread_key, activity);
	kind->has_start_on_start |= earlier && earlier != kind;
	TAILQ_INSERT_TAIL(&kind->open, activity, in_kind);
	TAILQ_INSERT_TAIL(&activities->open, activity, in_set);
	activities->open_count++;
}

// The start of a stop that no id explains; NULL if it cannot be told. thread_start is the open one of its thread.
static struct activity *deduce_start(const struct activities *activities, const struct activity_kind *kind,
				     struct activity *thread_start, bool is_count_known)
{
	struct activity *oldest = TAILQ_FIRST(&kind->open);
	if (is_count_known && kind->balance == 0 && oldest && !TAILQ_NEXT(oldest, in_kind))
		return oldest;
	// A thread that begins with a stop may have started before the recording, or have taken over from another.
	bool crosses_threads =
		kind->crosses_threads || (kind->has_thread_that_began_with_stop && kind->has_start_on_start);
	return activities->is_rehearsed && !activities->losses && !kind->needs_ids && !crosses_threads ? thread_start
												       : NULL;
}

// The latest open target of that name in the project whose id the stop has.
static struct activity *find_target(struct activity_kind *kind, uint64_t target_key, const uint8_t *project_id)
{
	struct activity_path project = activity_path_of(project_id);
	struct activity *open = TAILQ_LAST(&kind->open, activity_list);
	for (size_t i = 0; open && i < MAX_SEARCHED_TARGETS; i++, open = TAILQ_PREV(open, activity_list, in_kind))
		if (open->target_key == target_key && activity_path_begins_with(&open->path, &project))
			return open;
	return NULL;
}

bool activities_stop(struct activities *activities, const struct keyed_event *event)
{
	struct activity_keys keys = read_keys(event);
	struct activity *start = keys.payload ? map_get(&activities->by_payload_id, keys.payload) : NULL;
	if (start) {
		start->kind->strays -= start->kind->has_spans;
		start->kind->balance--;
		end_activity(activities, start, ACTIVITY_PAIRED);
		return true;
	}
	struct activity_kind *kind = get_kind(activities, event, &keys);
	if (!kind || (keys.payload && kind->has_payload_ids))
		return false;
	if (kind->has_spans) {
		// It stays a stray unless its span ends too, which it never does if the reader is not disposed.
		kind->strays++;
		return true;
	}

	bool is_new_process = map_get(&activities->new_processes, event->process_key);
	void *on_thread = set_thread(kind, event->thread_key, kind);
	kind->has_spare_stop |= --kind->balance < 0;
	kind->crosses_threads |= on_thread == kind || (!on_thread && is_new_process);
	kind->has_thread_that_began_with_stop |= !on_thread;
	bool is_count_known = activities->is_rehearsed && !activities->losses && is_new_process &&
			      !kind->has_spare_stop && !kind->needs_ids;

	struct activity *twin = keys.id ? map_get(&activities->by_id, keys.id) : NULL;
	if (twin && !twin->shares_id)
		start = twin;
	else if (keys.target)
		start = find_target(kind, keys.target, event->activity_id);
	if (!start)
		start = deduce_start(activities, kind, on_thread == kind ? NULL : on_thread, is_count_known);
	if (start)
		end_activity(activities, start, ACTIVITY_PAIRED);
	else if (twin) // With the oldest gone, those that are left are no older than the true ones.
		end_activity(activities, twin, ACTIVITY_UNPAIRED);
	else
		kind->strays++;
	while (is_count_known && kind->balance == 0 && !TAILQ_EMPTY(&kind->open))
		end_activity(activities, TAILQ_FIRST(&kind->open), ACTIVITY_UNPAIRED);
	return start;
}

void activities_note_loss(struct activities *activities)
{
	activities->losses++;
}

void activities_note_new_process(struct activities *activities, uint64_t process_key)
{
	map_put(&activities->new_processes, process_key, activities);
}

static void end_open(struct activities *activities, struct activity_kind *kind)
{
	for (struct activity *activity; (activity = TAILQ_FIRST(&kind->open));) {
		// Which of several with one id are left is not known.
		bool is_unfinished =
			activities_is_running(activities, activity) && (activity->payload_key || !activity->shares_id);
		end_activity(activities, activity, is_unfinished ? ACTIVITY_UNFINISHED : ACTIVITY_UNPAIRED);
	}
	map_free(&kind->by_thread);
}

void activities_forget_process(struct activities *activities, uint64_t process_key)
{
	CLEANUP(freep) uint64_t *keys = NULL;
	size_t count = 0, capacity = 0;
	struct activity_kind *kind;
	MAP_FOR_EACH(kind, &activities->kinds)
		if (kind->process_key == process_key)
			*ARRAY_PUSH(keys, count, capacity) = MAP_KEY(kind, &activities->kinds);
	for (size_t i = 0; i < count; i++) {
		kind = map_remove(&activities->kinds, keys[i]);
		end_open(activities, kind);
		free(kind);
	}
	map_remove(&activities->new_processes, process_key);
}

void activities_rewind(struct activities *activities)
{
	struct activity_kind *kind;
	MAP_FOR_EACH(kind, &activities->kinds) {
		end_open(activities, kind);
		kind->balance = kind->strays = 0;
	}
	activities->is_rehearsed = true;
}

void activities_destroy(struct activities *activities)
{
	if (!activities)
		return;
	activities_rewind(activities);
	struct activity_kind *kind;
	MAP_FOR_EACH(kind, &activities->kinds)
		free(kind);
	map_free(&activities->kinds);
	map_free(&activities->new_processes);
	map_free(&activities->by_payload_id);
	map_free(&activities->by_id);
	free(activities);
}
