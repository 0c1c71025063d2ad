#include "trace/span_tree.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "events/activity_names.h"
#include "events/span_events.h"
#include "nettrace-reader/event_text.h"
#include "trace/activity_scan.h"

#define MAX_FIELDS 64
#define MAX_TEXT_SIZE 256
#define MAX_KEY_SIZE 128

// Among a thread's spans without ids.
struct thread_cursor {
	uint32_t next, current;
};

struct tree_builder {
	struct span_tree *tree;
	const struct trace_scope *scope;
	uint32_t paired; // The span that the stop being fed has ended.
	uint64_t unpaired_count;
	struct map cut; // The spans that were open when a hole began, by their identity.
	struct buffer text, valid, tags;
};

// Maps hold indexes so, since a value cannot be NULL.
static void *index_to_pointer(uint32_t index)
{
	return (void *)((uintptr_t)index + 1);
}

static uint32_t pointer_to_index(const void *pointer)
{
	return (uintptr_t)pointer - 1;
}

static const char *keep(struct tree_builder *builder, const char *text)
{
	builder->valid.size = 0;
	text_put_valid(&builder->valid, text, MAX_TEXT_SIZE);
	return trace_keep_text(builder->tree->trace, buffer_string(&builder->valid));
}

static const char *keep_utf16(struct tree_builder *builder, struct cursor text)
{
	builder->text.size = 0;
	text_from_utf16(&builder->text, text);
	return keep(builder, buffer_string(&builder->text));
}

static void take_field(struct tree_builder *builder, struct trace_span *span, const char *name, const char *text)
{
	struct span_tree *tree = builder->tree;
	if (tree->fields.count < MAX_FIELDS) {
		const char *kept = keep(builder, name);
		map_put(&tree->fields, (uintptr_t)kept, (void *)kept);
	}
	if (tree->field && *text && strcasecmp(name, tree->field) == 0)
		span->value = keep(builder, text);
}

static void read_span_event(struct tree_builder *builder, struct trace_span *span, const struct trace_event *event)
{
	struct span_event read = span_event_read(event->payload);
	span->source = keep_utf16(builder, read.source);
	span->name = keep_utf16(builder, read.name);
	span->id = read.id;
	span->parent_id = read.parent_id;
	for (size_t i = 0; i < TRACE_ID_SIZE && read.trace_id.left; i++) {
		char digits[3] = { (char)cursor_u16(&read.trace_id) };
		digits[1] = (char)cursor_u16(&read.trace_id);
		span->trace_id[i] = strtoul(digits, NULL, 16);
	}
	span->began_before |= read.earlier_ns > 0;
	span->duration_ns = read.duration_ns ?: span->duration_ns + MIN(read.earlier_ns, (uint64_t)INT64_MAX / 2);
	// The framework sets a status only on the spans that the app's tracing samples.
	span->has_outcome = read.has_status && (read.is_taken || read.is_error ||
						!text_matches_any(span->source, "System.Net.|Microsoft.AspNetCore"));
	span->is_error = read.is_error;
	if (read.status_description.left)
		span->detail = keep_utf16(builder, read.status_description);

	builder->tags.size = 0;
	text_from_utf16(&builder->tags, read.tags);
	const char *tags = buffer_string(&builder->tags);
	for (struct span_tag tag; span_tags_next(&tags, &tag);) {
		CLEANUP(freep) char *name = xstrndup(tag.name, tag.name_length);
		CLEANUP(freep) char *value = xstrndup(tag.value, tag.value_length);
		// The framework's own sources, and libraries from before .NET 6, tell of an error by a tag.
		if ((strcmp(name, "error.type") == 0 && *value) ||
		    (strcmp(name, "otel.status_code") == 0 && strcmp(value, "ERROR") == 0))
			span->is_error = span->has_outcome = true;
		take_field(builder, span, name, value);
	}
}

struct field_reading {
	struct tree_builder *builder;
	struct trace_span *span;
	bool takes_detail;
	char key[MAX_KEY_SIZE]; // The last value, if that was of a field named Key.
};

static void read_field(void *context, const char *name, const char *text, const struct field_value *value)
{
	struct field_reading *reading = context;
	if (strcmp(name, "Key") == 0) {
		snprintf(reading->key, sizeof(reading->key), "%s", text);
		return;
	}
	take_field(reading->builder, reading->span, *reading->key && strcmp(name, "Value") == 0 ? reading->key : name,
		   text);
	if (reading->takes_detail && value->kind == VALUE_UTF16 && *text &&
	    (!reading->span->detail || strcmp(name, "pathAndQuery") == 0))
		reading->span->detail = keep(reading->builder, text);
	if (value->kind == VALUE_BOOL && (strcasecmp(name, "success") == 0 || strcasecmp(name, "succeeded") == 0)) {
		reading->span->has_outcome = true;
		reading->span->is_error = !value->number;
	}
}

// Of a start, and then of its stop.
static void read_event(struct tree_builder *builder, struct trace_span *span, const struct trace_event *event)
{
	const char *wanted = builder->scope->options.activity;
	span->is_named |= wanted && activity_is_named(event->description, event->payload, wanted, &builder->text);
	if (span_events_include(event->description)) {
		// Npgsql's command ends with its span, which only --spans gives a name.
		if (!span->name || span_event_read(event->payload).is_whole)
			read_span_event(builder, span, event);
		return;
	}
	bool is_diagnostic = strcmp(event->type->provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0;
	struct field_reading reading = { builder, span, .takes_detail = !span->name && !is_diagnostic };
	event_text_values(&event->description->schema, event->payload, read_field, &reading);
	if (span->name)
		return;
	span->name = keep(builder, activity_name(event->description, event->payload, &builder->text));
	span->source = is_diagnostic ? keep_utf16(builder, diagnostic_event_read(event->payload).source)
				     : keep(builder, event->type->provider);
	if (span->detail && strcmp(event->type->full_name, BUILD_TASK "/Start") == 0) {
		span->waits_for_others = strcasecmp(span->detail, "MSBuild") == 0;
		span->runs_siblings = strcasecmp(span->detail, "CallTarget") == 0;
	}
}

static bool is_in_scope(const struct trace_scope *scope, const struct trace_event *event,
			const struct trace_request *request)
{
	return scope->has_thread[event->thread->index] &&
	       (!scope->has_request || (request && trace_scope_has_request(scope, request)));
}

static uint64_t identity_of(const struct trace_span *span)
{
	return hash_pair(hash_pair(trace_span_key(span), span->id), (uintptr_t)span->source);
}

// If the span that has just started restates one that a hole has cut, that one goes on in its place. Else NULL.
static void *resume_span(struct tree_builder *builder, const struct trace_event *event)
{
	struct span_tree *tree = builder->tree;
	if (event->time_ns != event->file->start_ns)
		return NULL;
	void *record = map_remove(&builder->cut, identity_of(&tree->items[tree->count - 1]));
	if (record) {
		struct trace_span *span = &tree->items[pointer_to_index(record)];
		span->duration_ns -= span->end_ns - span->start_ns;
		tree->count--;
	}
	return record;
}

static void *start_span(void *context, const struct trace_event *event)
{
	struct tree_builder *builder = context;
	struct span_tree *tree = builder->tree;
	if (tree->count == SPANS_MAX) {
		tree->left_out_count++;
		return NULL;
	}
	const struct trace_request *request = trace_request_of(tree->trace, event);
	struct trace_span *span = ARRAY_PUSH(tree->items, tree->count, tree->capacity);
	*span = (struct trace_span){ .start_ns = event->time_ns,
				     .thread = event->thread,
				     .path = activity_path_of(event->raw->activity_id),
				     .related_path = activity_path_of(event->raw->related_activity_id),
				     .parent = NO_SPAN,
				     .next_on_thread = NO_SPAN,
				     .is_in_scope = is_in_scope(builder->scope, event, request) };
	read_event(builder, span, event);
	void *resumed = resume_span(builder, event);
	if (resumed)
		return resumed;
	// DiagnosticSource's name for a request says nothing.
	if (request && request->start_ns == event->time_ns && !span_events_include(event->description)) {
		span->name = keep(builder, request->route->title);
		span->detail = strchr(span->name, '{') ? keep(builder, request->path) : NULL;
		span->is_named |= strcasecmp(span->name, builder->scope->options.activity ?: "") == 0;
		span->duration_ns = MIN(request->earlier_ns, (uint64_t)INT64_MAX / 2);
		span->began_before = request->began_before;
		span->has_outcome = true;
		span->is_error = trace_request_has_failed(request);
		memcpy(span->trace_id, request->trace_id, request->has_trace_id ? TRACE_ID_SIZE : 0);
	}
	return index_to_pointer(tree->count - 1);
}

static void end_span(void *context, void *record, enum activity_outcome outcome, uint64_t end_ns)
{
	struct tree_builder *builder = context;
	if (!record)
		return;
	struct trace_span *span = &builder->tree->items[pointer_to_index(record)];
	if (outcome == ACTIVITY_MERGED) { // It has only just started, within the command that stands for it.
		builder->tree->count -= pointer_to_index(record) + 1 == builder->tree->count;
		return;
	}
	span->end_ns = MAX(end_ns, span->start_ns);
	span->duration_ns += span->end_ns - span->start_ns;
	span->ending = outcome == ACTIVITY_PAIRED	? SPAN_ENDED
		       : outcome == ACTIVITY_UNFINISHED ? SPAN_OPEN
							: SPAN_END_UNKNOWN;
	builder->unpaired_count += outcome == ACTIVITY_UNPAIRED;
	if (outcome == ACTIVITY_UNFINISHED && (span->id || trace_span_has_id(span)))
		map_put(&builder->cut, identity_of(span), record);
	if (outcome == ACTIVITY_PAIRED)
		builder->paired = pointer_to_index(record);
}

static int see_stop(void *context, const struct trace_event *event, bool is_paired)
{
	struct tree_builder *builder = context;
	const struct trace_scope *scope = builder->scope;
	if (builder->paired != NO_SPAN) {
		struct trace_span *span = &builder->tree->items[builder->paired];
		span->left_thread = span->thread != event->thread;
		read_event(builder, span, event);
	}
	builder->paired = NO_SPAN;
	builder->tree->startless_count += !is_paired && trace_scope_has_time(scope, event->time_ns) &&
					  trace_scope_has_event(scope, builder->tree->trace, event);
	return 0;
}

// Spans that overlap with one id and name count as one for their samples, so that sums by name stay true.
static void index_ids(struct span_tree *tree)
{
	CLEANUP(map_free) struct map firsts = { 0 }, longest = { 0 }; // Of the twins that were open last, by key.
	for (uint32_t i = 0; i < tree->count; i++) {
		struct trace_span *span = &tree->items[i];
		if (!trace_span_has_id(span) || span->ending == SPAN_END_UNKNOWN)
			continue;
		uint64_t key = trace_span_key(span);
		struct trace_span *twin = map_get(&longest, key);
		uint32_t owner = i;
		if (twin && twin->end_ns > span->start_ns) {
			struct trace_span *first = twin->shares_id ? map_get(&firsts, key) : twin;
			map_put(&firsts, key, first);
			twin->shares_id = span->shares_id = true;
			owner = first->name == span->name && first->value == span->value ? first - tree->items : i;
			activity_spans_add(&tree->shared, key, first->start_ns, MAX(twin->end_ns, span->end_ns), 0);
		}
		if (!twin || span->end_ns >= twin->end_ns)
			map_put(&longest, key, span);
		activity_spans_add(&tree->owners, key, span->start_ns, span->end_ns, owner);
	}
	map_free(&longest);
	activity_spans_complete(&tree->owners);
	activity_spans_complete(&tree->shared);
}

static uint32_t if_open(const struct span_tree *tree, uint32_t index, uint64_t time_ns)
{
	return index != NO_SPAN && tree->items[index].end_ns >= time_ns ? index : NO_SPAN;
}

// `twins` has the latest span that shares its id, by that and its thread.
static uint32_t find_parent_by_path(const struct span_tree *tree, uint32_t index, const struct map *twins)
{
	const struct trace_span *span = &tree->items[index];
	struct activity_path paths[ACTIVITY_PATH_MAX_DEPTH];
	size_t count = activity_path_lineage(&span->path, paths);
	// A path that .NET 10 has spoilt does not show its last ancestor. The related id does, unless it is stale.
	if (count > 1 && activity_path_begins_with(&span->path, &span->related_path))
		paths[count - 1] = span->related_path;
	else
		count--;
	while (count--) {
		uint64_t key = activity_path_key(&paths[count], span->thread->process->index);
		uint32_t parent = if_open(tree, pointer_to_index(map_get(twins, hash_pair(key, span->thread->index))),
					  span->start_ns);
		parent = parent != NO_SPAN ? parent : activity_spans_find(&tree->owners, key, span->start_ns);
		if (parent < index)
			return parent;
	}
	return NO_SPAN;
}

static uint32_t enclosing_on_thread(const struct span_tree *tree, uint32_t latest, uint64_t time_ns)
{
	while (latest != NO_SPAN && tree->items[latest].end_ns < time_ns)
		latest = tree->items[latest].parent;
	return latest;
}

static uint32_t find_parent_on_thread(struct span_tree *tree, uint32_t index)
{
	const struct trace_span *span = &tree->items[index];
	struct thread_cursor *cursor = &tree->threads[span->thread->index];
	uint32_t parent = enclosing_on_thread(tree, cursor->current, span->end_ns);
	*(cursor->current == NO_SPAN ? &cursor->next : &tree->items[cursor->current].next_on_thread) = index;
	cursor->current = index;
	return parent;
}

static void link_parents(struct span_tree *tree)
{
	CLEANUP(map_free) struct map by_id = { 0 }, twins = { 0 };
	for (uint32_t i = 0; i < tree->count; i++) {
		struct trace_span *span = &tree->items[i];
		uint32_t process = span->thread->process->index;
		uint32_t named = pointer_to_index(map_get(&by_id, hash_pair(process, span->parent_id)));
		if (if_open(tree, named, span->start_ns) != NO_SPAN)
			span->parent = named;
		else if (trace_span_has_id(span))
			span->parent = find_parent_by_path(tree, i, &twins);
		else if (trace_span_is_of_thread(span) && !span->id)
			span->parent = find_parent_on_thread(tree, i);
		// A span of another trace is no part of the one in whose context it was started.
		if (span->parent != NO_SPAN && span->id && tree->items[span->parent].id &&
		    memcmp(span->trace_id, tree->items[span->parent].trace_id, TRACE_ID_SIZE) != 0)
			span->parent = NO_SPAN;
		if (span->ending == SPAN_END_UNKNOWN)
			continue;
		if (span->id)
			map_put(&by_id, hash_pair(process, span->id), index_to_pointer(i));
		if (span->shares_id)
			map_put(&twins, hash_pair(trace_span_key(span), span->thread->index), index_to_pointer(i));
	}
}

static void select_spans(struct span_tree *tree, const struct trace_scope *scope)
{
	static const uint8_t no_id[TRACE_ID_SIZE];
	for (struct trace_span *span = tree->items; span < tree->items + tree->count; span++) {
		const struct trace_span *parent = span->parent != NO_SPAN ? &tree->items[span->parent] : NULL;
		if (parent && memcmp(span->trace_id, no_id, TRACE_ID_SIZE) == 0)
			memcpy(span->trace_id, parent->trace_id, TRACE_ID_SIZE);
		span->is_selected =
			(span->is_named || !scope->options.activity || (parent && parent->is_selected)) &&
			(!scope->has_trace_id || memcmp(span->trace_id, scope->trace_id, TRACE_ID_SIZE) == 0);
	}
}

int span_tree_build(struct span_tree *tree, const struct trace_scope *scope, struct error *err)
{
	size_t thread_count = trace_contents(tree->trace)->thread_count + 1;
	struct tree_builder builder = { tree, scope, .paired = NO_SPAN };
	// What one thread starts, another can go on with.
	CLEANUP(trace_scope_free) struct trace_scope whole = { 0 };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = tree->trace, .scope = &whole };
	struct activity_scan *activities = NULL;
	struct activity_visitor visitor = { &builder, start_span, end_span, see_stop };
	int rc = trace_scope_resolve(
			 &whole, tree->trace,
			 &(struct scope_options){ .process = scope->options.process, .pod = scope->options.pod }, err)
			 ?: activity_scan_create(&scan, &visitor, &activities, err);
	if (rc == 0 && scan.listener_count)
		rc = trace_scan_run(&scan, err);
	activity_scan_destroy(activities);
	tree->startless_count -= MIN(tree->startless_count, builder.unpaired_count);
	map_free(&builder.cut);
	buffer_free(&builder.text);
	buffer_free(&builder.valid);
	buffer_free(&builder.tags);

	tree->threads = xcalloc(thread_count, sizeof(*tree->threads));
	for (size_t i = 0; i < thread_count; i++)
		tree->threads[i] = (struct thread_cursor){ NO_SPAN, NO_SPAN };
	index_ids(tree);
	link_parents(tree);
	select_spans(tree, scope);
	for (size_t i = 0; i < thread_count; i++)
		tree->threads[i].current = NO_SPAN;
	return rc;
}

void span_tree_free(struct span_tree *tree)
{
	free(tree->items);
	free(tree->threads);
	map_free(&tree->fields);
	activity_spans_free(&tree->owners);
	activity_spans_free(&tree->shared);
}

uint32_t span_tree_owner(struct span_tree *tree, const struct trace_event *sample, bool *is_doubtful)
{
	struct activity_path path = activity_path_of(sample->raw->activity_id);
	uint32_t process = sample->thread->process->index;
	uint64_t key = activity_path_key(&path, process), time_ns = sample->time_ns;
	*is_doubtful = activity_spans_find(&tree->shared, key, time_ns) != NO_OWNER &&
		       activity_spans_find(&tree->owners, key, time_ns) == NO_OWNER;
	if (!activity_path_is_empty(&path))
		return activity_spans_owner(&tree->owners, process, &path, time_ns);
	struct thread_cursor *cursor = &tree->threads[sample->thread->index];
	while (cursor->next != NO_SPAN && tree->items[cursor->next].start_ns <= time_ns) {
		cursor->current = cursor->next;
		cursor->next = tree->items[cursor->next].next_on_thread;
	}
	return cursor->current = enclosing_on_thread(tree, cursor->current, time_ns);
}
