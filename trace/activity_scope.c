#include <ctype.h>

#include "base/text.h"
#include "events/diagnostic_source.h"
#include "trace/activity_scan.h"
#include "trace/model.h"
#include "trace/needs.h"
#include "trace/request_scope.h"

#define MAX_SUGGESTIONS 5
#define MAX_LISTED_NAMES 1024

struct selected_activity {
	uint64_t start_ns;
	struct activity_path path;
	const struct trace_thread *thread;
};

struct activity_selection {
	struct trace *trace;
	struct trace_scope *scope;
	char *wanted;	  // As by plain_name.
	struct map names; // Of the activities that were met, by their address.
	struct buffer text;
	size_t count;
	// Of those without an id:
	struct activity_spans on_threads;
	const struct trace_thread *paired_thread; // Where the one that has just ended began.
	bool has_left_thread;
};

// Without case, slashes, and a Start or Stop at its end.
static char *plain_name(const char *name)
{
	char *plain = xstrdup(name), *end = plain;
	for (; *name; name++)
		if (*name != '/')
			*end++ = tolower((unsigned char)*name);
	*end = '\0';
	for (const char *const *step = (const char *const[]){ "start", "stop", NULL }; *step; step++)
		if ((size_t)(end - plain) > strlen(*step) && strcmp(end - strlen(*step), *step) == 0)
			*(end - strlen(*step)) = '\0';
	return plain;
}

static bool is_wanted(struct activity_selection *selection, const char *name)
{
	CLEANUP(freep) char *plain = plain_name(name);
	return strcmp(plain, selection->wanted) == 0;
}

// DiagnosticSource's activities share a few types, and are named in their payloads.
static bool selects(struct activity_selection *selection, const struct trace_event *event)
{
	const char *name = event->type->full_name;
	if (strcmp(event->type->provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0) {
		selection->text.size = 0;
		text_from_utf16(&selection->text, diagnostic_event_read(event->payload).name);
		if (is_wanted(selection, buffer_string(&selection->text)))
			return true;
	}
	if (selection->names.count < MAX_LISTED_NAMES)
		map_put(&selection->names, (uintptr_t)name, (void *)name);
	return is_wanted(selection, name) || is_wanted(selection, event->type->name);
}

static void *start_activity(void *context, const struct trace_event *event)
{
	struct activity_selection *selection = context;
	if (!selects(selection, event))
		return NULL;
	selection->count++;
	struct selected_activity activity = { event->time_ns, activity_path_of(event->raw->activity_id),
					      event->thread };
	return xmemdup(&activity, sizeof(activity));
}

static void end_activity(void *context, void *record, enum activity_outcome outcome, uint64_t end_ns)
{
	struct activity_selection *selection = context;
	CLEANUP(freep) struct selected_activity *activity = record;
	if (activity && !activity_path_is_empty(&activity->path)) {
		activity_spans_add(&selection->scope->activities,
				   activity_path_key(&activity->path, activity->thread->process->index),
				   activity->start_ns, end_ns, 0);
	} else if (activity && outcome == ACTIVITY_PAIRED) {
		activity_spans_add(&selection->on_threads, activity->thread->index, activity->start_ns, end_ns, 0);
		selection->paired_thread = activity->thread;
	}
}

static int see_stop(void *context, const struct trace_event *event, bool is_paired)
{
	(void)is_paired;
	struct activity_selection *selection = context;
	selection->has_left_thread |= selection->paired_thread && selection->paired_thread != event->thread;
	selection->paired_thread = NULL;
	return 0;
}

static int fail_to_find(struct activity_selection *selection, struct error *err)
{
	int rc = selection->names.count ? 0 : trace_require(selection->trace, NEED_ACTIVITIES, err);
	if (rc < 0)
		return rc;
	const struct trace_contents *contents = trace_contents(selection->trace);
	CLEANUP(buffer_free) struct buffer near = { 0 }, first = { 0 };
	for (size_t i = 0, count = 0, near_count = 0; i < contents->type_count; i++) {
		const struct trace_event_type *type = contents->types[i];
		if (!map_get(&selection->names, (uintptr_t)type->full_name))
			continue;
		int length = strrchr(type->full_name, '/') - type->full_name;
		CLEANUP(freep) char *plain = plain_name(type->name);
		struct nearest_name nearest = { .typed = selection->wanted };
		nearest_name_offer(&nearest, plain);
		if (count < MAX_SUGGESTIONS)
			buffer_printf(&first, "%s'%.*s'", count++ ? ", " : "", MIN(length, 80), type->full_name);
		if (near_count < MAX_SUGGESTIONS && (nearest.best || strcasestr(type->full_name, selection->wanted)))
			buffer_printf(&near, "%s'%.*s'", near_count++ ? " or " : "", MIN(length, 80), type->full_name);
	}
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no activity '%s'", selection->scope->options.activity);
	if (near.size)
		error_advise(err, "Did you mean %s?", buffer_string(&near));
	else if (first.size)
		error_advise(err, "Among its activities are %s.", buffer_string(&first));
	else
		error_advise(err, "Record with --providers and the EventSource that has its Start and Stop events.");
	return -ESRCH;
}

static void free_selection(struct activity_selection *selection)
{
	free(selection->wanted);
	map_free(&selection->names);
	buffer_free(&selection->text);
	activity_spans_free(&selection->on_threads);
}

int scope_select_activities(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	CLEANUP(free_selection)
	struct activity_selection selection = { trace, scope, .wanted = plain_name(scope->options.activity) };
	// An activity that one thread starts goes on on others.
	CLEANUP(trace_scope_free) struct trace_scope whole = { 0 };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &whole };
	struct activity_scan *activities = NULL;
	struct activity_visitor visitor = { &selection, start_activity, end_activity, see_stop };
	int rc = trace_scope_resolve(&whole, trace, &(struct scope_options){ .process = scope->options.process }, err)
			 ?: activity_scan_create(&scan, &visitor, &activities, err);
	if (rc == 0 && scan.listener_count)
		rc = trace_scan_run(&scan, err);
	activity_scan_destroy(activities);
	if (rc < 0 || !selection.count)
		return rc ?: fail_to_find(&selection, err);

	if (scope->activities.count) {
		if (!trace_requests(trace)->has_samples && trace_has_events(trace, NEED_CPU | NEED_WAITS))
			scope->warning =
				"No CPU sample or wait is known to belong to an activity, so all are left out. "
				"Telling that takes a recording of rec-trace's own, with BPF.";
	} else if (selection.on_threads.count && !selection.has_left_thread) {
		scope->activities = selection.on_threads;
		selection.on_threads = (struct activity_spans){ 0 };
		scope->activities_are_of_threads = true;
		scope->warning =
			"The activities have no ids, so each is taken to be all that its thread did from its start "
			"to its stop. To follow awaits, add --profile requests to the recording.";
	} else {
		error_say(err, ERROR_INPUT, -ENODATA,
			  "the activities '%s' have no ids, and do not stay on their threads", scope->options.activity);
		error_advise(err, "Add --profile requests to the recording, which gives every activity an id.");
		return -ENODATA;
	}
	activity_spans_complete(&scope->activities);
	return 0;
}

bool scope_activities_hold(const struct trace_scope *scope, const struct trace *trace, const struct trace_event *event)
{
	return (scope->activities_are_of_threads
			? activity_spans_find(&scope->activities, event->thread->index, event->time_ns)
			: activity_witnesses_owner(&trace->witnesses, &scope->activities, event)) != NO_OWNER;
}
