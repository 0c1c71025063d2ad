#include "base/text.h"
#include "trace/model.h"
#include "trace/needs.h"
#include "trace/request_scope.h"
#include "trace/span_tree.h"

#define MAX_SUGGESTIONS 5
#define MAX_LISTED_NAMES 1024

static int fail_to_find(const struct span_tree *tree, const char *wanted, struct error *err)
{
	int rc = tree->count ? 0 : trace_require(tree->trace, NEED_ACTIVITIES, err);
	if (rc < 0)
		return rc;
	CLEANUP(map_free) struct map met = { 0 };
	CLEANUP(buffer_free) struct buffer near = { 0 }, first = { 0 };
	for (size_t i = 0, near_count = 0; i < tree->count && met.count < MAX_LISTED_NAMES; i++) {
		const struct trace_span *span = &tree->items[i];
		if (map_put(&met, hash_pair((uintptr_t)span->source, (uintptr_t)span->name), &met))
			continue;
		CLEANUP(freep) char *title = xasprintf("%s/%s", span->source, span->name);
		struct nearest_name nearest = { .typed = wanted };
		nearest_name_offer(&nearest, span->name);
		if (met.count <= MAX_SUGGESTIONS)
			buffer_printf(&first, "%s'%.80s'", first.size ? ", " : "", title);
		if (near_count < MAX_SUGGESTIONS && (nearest.best || strcasestr(title, wanted)))
			buffer_printf(&near, "%s'%.80s'", near_count++ ? " or " : "", title);
	}
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no activity '%s'", wanted);
	if (near.size)
		error_advise(err, "Did you mean %s?", buffer_string(&near));
	else if (first.size)
		error_advise(err, "Among its activities are %s.", buffer_string(&first));
	else
		error_advise(err, "Record its ActivitySource with --spans, or its EventSource with --providers.");
	return -ESRCH;
}

// The activities within a selected one are added too, since the ids of .NET 10 do not always show that they are.
static void add_by_ids(struct trace_scope *scope, struct span_tree *tree)
{
	CLEANUP(map_free) struct map shared_keys = { 0 };
	for (struct trace_span *span = tree->items; span < tree->items + tree->count; span++) {
		if (!span->is_selected || !trace_span_has_id(span))
			continue;
		const struct trace_span *parent = span->parent != NO_SPAN ? &tree->items[span->parent] : NULL;
		if (parent && !span->is_named && scope->options.activity)
			span->end_ns = MAX(span->start_ns, MIN(span->end_ns, parent->end_ns));
		activity_spans_add(&scope->activities, trace_span_key(span), span->start_ns, span->end_ns, 0);
		if (span->shares_id)
			map_put(&shared_keys, trace_span_key(span), span);
	}
	for (const struct trace_span *span = tree->items; span < tree->items + tree->count; span++)
		if (!span->is_selected && span->shares_id && map_get(&shared_keys, trace_span_key(span)))
			activity_spans_add(&scope->activities, trace_span_key(span), span->start_ns, span->end_ns,
					   NO_OWNER);
}

// False if there is none, or one leaves its thread.
static bool add_by_threads(struct trace_scope *scope, const struct span_tree *tree)
{
	for (const struct trace_span *span = tree->items; span < tree->items + tree->count; span++) {
		if (span->is_selected && span->left_thread)
			return false;
		if (span->is_selected && trace_span_is_of_thread(span))
			activity_spans_add(&scope->activities, span->thread->index, span->start_ns, span->end_ns, 0);
	}
	return scope->activities_are_of_threads = scope->activities.count;
}

int scope_select_activities(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	CLEANUP(span_tree_free) struct span_tree tree = { .trace = trace };
	int rc = span_tree_build(&tree, scope, err);
	if (rc < 0)
		return rc;
	bool is_found = false;
	for (size_t i = 0; i < tree.count; i++)
		is_found |= tree.items[i].is_selected;
	if (!is_found && scope->has_trace_id) {
		error_say(err, ERROR_INPUT, -ESRCH, "the trace has no %s with the trace id %s",
			  scope->options.activity ? "such activity" : "request or span", scope->options.trace_id);
		error_advise(err,
			     "It may have begun before the recording, or in another process. rec-trace spans shows "
			     "the ids of the slowest.");
		return -ESRCH;
	}
	if (!is_found)
		return fail_to_find(&tree, scope->options.activity, err);

	add_by_ids(scope, &tree);
	if (!scope->activities.count && !add_by_threads(scope, &tree)) {
		error_say(err, ERROR_INPUT, -ENODATA,
			  "the activities '%s' have no ids, and do not stay on their threads",
			  scope->options.activity ?: scope->options.trace_id);
		error_advise(err, "Add --profile requests to the recording, which gives every activity an id.");
		return -ENODATA;
	}
	activity_spans_complete(&scope->activities);
	if (scope->activities_are_of_threads)
		scope->warning = "The activities have no ids, so each is taken to be all that its thread did from its "
				 "start to its stop. To follow awaits, add --profile requests to the recording.";
	else if (!trace_requests(trace)->has_samples && trace_has_events(trace, NEED_CPU | NEED_WAITS))
		scope->warning = "No CPU sample or wait is known to belong to an activity, so all are left out. "
				 "Telling that takes a recording of rec-trace's own, with BPF.";
	else if (tree.left_out_count)
		scope->warning =
			"The trace has too many activities, and the later ones are left out. --process narrows them.";
	else if (scope->activities.has_shared_key)
		scope->warning = "Some of these activities overlapped with others that .NET 10 gave the same id, so "
				 "their events of that time are left out.";
	return 0;
}

bool scope_activities_hold(const struct trace_scope *scope, struct trace *trace, const struct trace_event *event)
{
	return (scope->activities_are_of_threads
			? activity_spans_find(&scope->activities, event->thread->index, event->time_ns)
			: activity_witnesses_owner(model_witnesses(trace), &scope->activities, event)) != NO_OWNER;
}
