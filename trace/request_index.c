#include "trace/request_index.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/text.h"
#include "events/request_events.h"
#include "events/source.h"
#include "nettrace-reader/event_text.h"
#include "trace/call_targets.h"
#include "trace/sampling.h"

#define MAX_MARKS (4 * (size_t)REQUESTS_MAX)
#define MAX_TEXT_UNITS 512

enum type_kind {
	TYPE_UNDECIDED,
	TYPE_OF_REQUESTS,
	TYPE_OF_OTHER_THINGS,
};

// One step of a request.
struct request_mark {
	uint64_t time_ns, key;
	struct activity_path activity;
	uint32_t order;
	uint32_t process;
	uint32_t holes_before;
	uint16_t status;
	uint8_t step;
	bool is_of_hosting : 1, has_trace_id : 1, is_used : 1;
	union {
		struct {
			const char *method, *path;
			uint64_t earlier_ns;
			uint8_t trace_id[TRACE_ID_SIZE];
		};
		const char *route_values;
		struct {
			const char *exception, *exception_message;
		};
	};
};

struct request_process {
	uint64_t exit_ns;
	bool has_diagnostic_events; // Hosting's own events then only repeat them.
	uint64_t last_stray_ns;	    // Of an end that has no start.
};

struct latest_throw {
	struct activity_path activity;
	const char *type;
};

static struct request_process *process_of(struct request_index *index, uint32_t process)
{
	return map_find_or_add(&index->processes, process, sizeof(struct request_process));
}

static const char *decode_text(struct request_index *index, struct cursor text)
{
	text.left = MIN(text.left, MAX_TEXT_UNITS * sizeof(uint16_t));
	index->text.size = 0;
	text_from_utf16(&index->text, text);
	return buffer_string(&index->text);
}

// Paths hold ids, so looking for an equal one seldom pays.
static const char *copy_utf16(struct request_index *index, struct cursor text)
{
	const char *decoded = decode_text(index, text);
	return interned_copy_text(index->interned, decoded, index->text.size);
}

// An id of zeros is none.
static bool parse_trace_id(struct cursor text, uint8_t id[TRACE_ID_SIZE])
{
	uint8_t any = 0;
	for (size_t i = 0; i < 2 * (size_t)TRACE_ID_SIZE; i++) {
		uint16_t unit = cursor_u16(&text);
		if (unit > 'f' || !isxdigit(unit))
			return false;
		any |= id[i / 2] = id[i / 2] << 4 | (isdigit(unit) ? unit - '0' : tolower(unit) - 'a' + 10);
	}
	return any && !text.left;
}

// The exception that leaves an application has just been thrown on the same thread.
static const char *exception_type(const struct request_index *index, const struct trace_event *event)
{
	const struct latest_throw *latest = map_get(&index->throws, event->thread->index);
	struct activity_path activity = activity_path_of(event->raw->activity_id);
	return latest && memcmp(&latest->activity, &activity, sizeof(activity)) == 0 ? latest->type : "";
}

static void add_mark(struct request_index *index, const struct trace_event *event)
{
	if (index->is_postponed && index->has_request && event->type->role != ROLE_ACTIVITY_START)
		return;
	struct request_event read = request_event_read(event->description, event->payload);
	if (read.step == REQUEST_STEP_NONE)
		return;
	struct request_process *process = process_of(index, event->thread->process->index);
	process->has_diagnostic_events |= !read.is_of_hosting;
	if (read.is_of_hosting && process->has_diagnostic_events)
		return;
	index->has_request |= read.step == REQUEST_STEP_START || read.step == REQUEST_STEP_END;
	if (index->is_postponed) {
		index->start_count += read.step == REQUEST_STEP_START;
		return;
	}
	if (index->start_count == REQUESTS_MAX || index->mark_count == MAX_MARKS) {
		index->requests.left_out_count += read.step == REQUEST_STEP_START;
		index->last_loss_ns = UINT64_MAX;
		return;
	}
	struct request_mark *mark = ARRAY_PUSH(index->marks, index->mark_count, index->mark_capacity);
	*mark = (struct request_mark){ .time_ns = event->time_ns,
				       .key = read.key ? hash_pair(event->thread->process->index, read.key) : 0,
				       .activity = activity_path_of(event->raw->activity_id),
				       .order = index->mark_count,
				       .process = event->thread->process->index,
				       .holes_before = event->file->holes_before,
				       .status = read.status,
				       .step = read.step,
				       .is_of_hosting = read.is_of_hosting };
	if (read.step == REQUEST_STEP_START) {
		index->start_count++;
		mark->method = intern_text(index->interned, decode_text(index, read.method));
		mark->path = copy_utf16(index, read.path);
		mark->earlier_ns = MIN(read.earlier_ns, INT64_MAX);
		mark->has_trace_id = parse_trace_id(read.trace_id, mark->trace_id);
	} else if (read.step == REQUEST_STEP_ROUTED) {
		mark->route_values = copy_utf16(index, read.route_values);
	} else if (read.has_exception) {
		mark->exception = exception_type(index, event);
		mark->exception_message = intern_text(index->interned, decode_text(index, read.exception_message));
	}
}

static const char *text_field(struct request_index *index, const struct trace_event *event, const char *name)
{
	return event_field_text(&index->text, &event->description->schema, event->payload, name);
}

static bool is_dotnet_source(const char *name)
{
	return strcmp(name, source_name(SOURCE_STREAM)) == 0 || strcmp(name, source_name(SOURCE_USER_EVENTS)) == 0;
}

void request_index_learn(struct request_index *index, const struct trace_event *event)
{
	while (index->type_kinds.size <= event->type->index)
		buffer_u8(&index->type_kinds, TYPE_UNDECIDED);
	uint8_t *kind = &index->type_kinds.data[event->type->index];
	if (*kind == TYPE_UNDECIDED)
		*kind = request_events_include(event->description) ? TYPE_OF_REQUESTS : TYPE_OF_OTHER_THINGS;
	enum event_role role = event->type->role;
	if (*kind == TYPE_OF_REQUESTS) {
		add_mark(index, event);
	} else if (role == ROLE_EXCEPTION && event->raw->activity_id && index->mark_count) {
		struct latest_throw *latest = map_find_or_add(&index->throws, event->thread->index, sizeof(*latest));
		*latest = (struct latest_throw){ activity_path_of(event->raw->activity_id),
						 intern_text(index->interned,
							     text_field(index, event, "ExceptionType")) };
	} else if (role == ROLE_PROCESS_EXIT) {
		struct request_process *process = map_get(&index->processes, event->thread->process->index);
		if (process)
			process->exit_ns = event->time_ns;
	} else if (role == ROLE_LOST && is_dotnet_source(text_field(index, event, "Source"))) {
		index->last_loss_ns = MAX(index->last_loss_ns, event->time_ns);
	}
}

// A request while the marks are paired.
struct paired_request {
	const struct request_mark *start, *routed, *failed, *end;
	const struct request_mark *latest_start; // After a hole, the one that restates it.
	uint64_t id_end_ns; // If not 0, it shared its activity id with others, the last of which ended then.
	struct paired_request *older_twin;
};

// The open requests that have one activity id.
struct request_twins {
	struct paired_request *latest;
	size_t open_count;
};

static void take_mark(struct paired_request *request, struct request_mark *mark)
{
	mark->is_used = true;
	// A page for errors is routed to after the request's own endpoint.
	if (mark->step == REQUEST_STEP_ROUTED)
		request->routed = request->routed ?: mark;
	else if (mark->step == REQUEST_STEP_END)
		request->end = mark;
	if (mark->step != REQUEST_STEP_ROUTED && mark->exception)
		request->failed = mark;
}

static bool restates(const struct request_mark *later, const struct request_mark *start)
{
	return later->earlier_ns && later->time_ns - later->earlier_ns == start->time_ns - start->earlier_ns;
}

// Gives each start its request, and those the steps that have their key. Returns the count of requests.
static size_t pair_by_keys(struct request_index *index, struct paired_request *requests)
{
	CLEANUP(map_free) struct map open = { 0 };
	size_t count = 0;
	for (struct request_mark *mark = index->marks; mark < index->marks + index->mark_count; mark++) {
		struct paired_request *earlier = map_get(&open, mark->key);
		if (mark->is_of_hosting && process_of(index, mark->process)->has_diagnostic_events) {
			mark->is_used = true;
		} else if (mark->step == REQUEST_STEP_START && earlier && restates(mark, earlier->start)) {
			mark->is_used = true;
			earlier->latest_start = mark;
		} else if (mark->step == REQUEST_STEP_START) {
			requests[count++] = (struct paired_request){ mark, .latest_start = mark };
			if (mark->key)
				map_put(&open, mark->key, &requests[count - 1]);
		} else if (earlier && earlier->latest_start->holes_before == mark->holes_before) {
			take_mark(mark->step == REQUEST_STEP_END ? map_remove(&open, mark->key) : earlier, mark);
		}
	}
	return count;
}

static void end_twin(struct map *open, uint64_t key, struct request_mark *end)
{
	struct request_twins *twins = map_get(open, key);
	end->is_used = true;
	if (--twins->open_count)
		return;
	for (struct paired_request *request = twins->latest; request; request = request->older_twin)
		request->id_end_ns = end->time_ns;
	free(map_remove(open, key));
}

// For the steps that are left: an activity id tells their request if only one has it meanwhile.
static void pair_by_activities(struct request_index *index, struct paired_request *requests)
{
	CLEANUP(map_free_with_values) struct map open = { 0 };
	for (struct request_mark *mark = index->marks; mark < index->marks + index->mark_count; mark++) {
		struct paired_request *started = mark->step == REQUEST_STEP_START && !mark->is_used ? requests++ : NULL;
		if (mark->is_used || (started && started->end))
			continue;
		uint64_t key = activity_path_key(&mark->activity, mark->process) + mark->holes_before;
		struct request_twins *twins =
			started ? map_find_or_add(&open, key, sizeof(*twins)) : map_get(&open, key);
		if (started) {
			started->older_twin = twins->latest;
			*twins = (struct request_twins){ started, twins->open_count + 1 };
			continue;
		}
		// With a key, the end of a request from before the recording is not to be taken for another's.
		bool may_pair = twins && (!mark->key || !activity_path_is_empty(&mark->activity));
		if (may_pair && !twins->latest->older_twin)
			take_mark(twins->latest, mark);
		if (may_pair && mark->step == REQUEST_STEP_END)
			end_twin(&open, key, mark);
		else if (mark->step == REQUEST_STEP_END)
			process_of(index, mark->process)->last_stray_ns = mark->time_ns;
	}
	// Of twins that have seen an end, nobody knows which are still open.
	struct request_twins *twins;
	MAP_FOR_EACH(twins, &open) {
		size_t count = 0;
		for (struct paired_request *request = twins->latest; request; request = request->older_twin)
			count++;
		for (struct paired_request *request = twins->latest; request && count > twins->open_count;
		     request = request->older_twin)
			request->id_end_ns = UINT64_MAX;
	}
}

static const struct trace_route *count_in_route(struct request_index *index, const struct trace_process *process,
						enum route_kind kind, const char *method, const char *pattern)
{
	// Routing ignores case.
	CLEANUP(freep) char *folded = xstrdup(pattern);
	for (char *at = folded; *at; at++)
		*at = tolower((unsigned char)*at);
	uint64_t key =
		XXH3_64bits_withSeed(folded, strlen(folded), hash_pair((uintptr_t)method + kind, process->index));
	struct trace_route *route = map_get(&index->routes, key);
	if (!route) {
		CLEANUP(freep) char *title = xasprintf("%s%s%s", method, *method ? " " : "", pattern);
		route = xmalloc(sizeof(*route));
		*route = (struct trace_route){ .index = index->routes.count,
					       .kind = kind,
					       .process = process,
					       .method = method,
					       .pattern = intern_text(index->interned, pattern),
					       .title = intern_text(index->interned, title) };
		map_put(&index->routes, key, route);
	}
	route->request_count++;
	return route;
}

static const struct trace_route *route_of(struct request_index *index, const struct trace_process *process,
					  const struct paired_request *paired)
{
	const struct request_mark *start = paired->start;
	if (!start)
		return count_in_route(index, process, ROUTE_NONE, "", "(unknown)");
	if (!paired->routed && paired->end && paired->end->status == 404)
		return count_in_route(index, process, ROUTE_NONE, start->method, "(no route)");
	index->text.size = 0;
	if (!paired->routed) {
		put_folded_path(&index->text, start->path);
		return count_in_route(index, process, ROUTE_PATH, start->method, buffer_string(&index->text));
	}
	route_template_put(&index->text, start->path, paired->routed->route_values);
	return count_in_route(index, process, ROUTE_TEMPLATE, start->method, buffer_string(&index->text));
}

static bool may_have_lost_end(const struct request_index *index, const struct trace_contents *contents,
			      const struct request_mark *start)
{
	// The runtime's own traces have a count of what was lost, but no event at its time.
	if (index->last_loss_ns > start->time_ns || (contents->lost_count && !(contents->roles & ROLE_BIT(ROLE_LOST))))
		return true;
	for (size_t i = 0; contents->has_uncounted_gap && i < contents->gap_count; i++) {
		const struct trace_gap *gap = &contents->gaps[i];
		if (gap->is_uncounted && gap->pid && trace_gap_is_of(gap, contents->processes[start->process]) &&
		    is_dotnet_source(gap->source) && MAX(gap->from_ns, gap->until_ns) > start->time_ns)
			return true;
	}
	return false;
}

static void add_request(struct request_index *index, const struct trace *trace, struct paired_request paired)
{
	const struct trace_contents *contents = trace_contents(trace);
	const struct request_mark *start = paired.start, *any = start ?: paired.end;
	const struct request_process *process = process_of(index, any->process);
	const struct trace_process *owner = contents->processes[any->process];
	uint64_t covered_ns = trace_covered_until(owner, (paired.latest_start ?: any)->time_ns);
	// Without any id, the end may have been that of a request from before the recording.
	if (start && !start->key && activity_path_is_empty(&start->activity) && start->time_ns < process->last_stray_ns)
		paired = (struct paired_request){ start, .id_end_ns = process->last_stray_ns };
	struct trace_request *request = (struct trace_request *)&index->requests.items[index->requests.count];
	*request =
		(struct trace_request){ .index = index->requests.count++,
					.route = route_of(index, owner, &paired),
					.path = start ? start->path : "",
					.exception = paired.failed ? paired.failed->exception : NULL,
					.exception_message = paired.failed ? paired.failed->exception_message : NULL,
					.start_ns = start ? start->time_ns : trace_covered_since(owner, any->time_ns),
					.end_ns = paired.end ? paired.end->time_ns
							     : MIN(process->exit_ns ?: UINT64_MAX, covered_ns),
					.earlier_ns = start ? start->earlier_ns : 0,
					.status = paired.end ? paired.end->status : 0,
					.began_before = !start || start->earlier_ns,
					.has_trace_id = start && start->has_trace_id };
	request->weight = trace_sampling_factor(trace, NEED_REQUESTS, request->route->process, any->time_ns);
	if (!start)
		return;
	const struct sampling_pause *pause =
		trace_sampling_next_pause(trace, NEED_REQUESTS, request->route->process, start->time_ns);
	request->is_cut = !paired.end && pause && pause->from_ns <= covered_ns;
	if (request->is_cut)
		request->end_ns = pause->from_ns;
	request->end_ns = MAX(request->end_ns, request->start_ns);
	memcpy(request->trace_id, start->trace_id, TRACE_ID_SIZE);
	if (!activity_path_is_empty(&start->activity))
		activity_spans_add(&index->spans, activity_path_key(&start->activity, start->process),
				   request->start_ns, paired.id_end_ns ?: request->end_ns, request->index);
	if (!paired.end)
		request->ending = paired.id_end_ns || request->is_cut || may_have_lost_end(index, contents, start)
					  ? REQUEST_END_UNKNOWN
					  : REQUEST_OPEN;
	if (request->ending == REQUEST_END_UNKNOWN && !request->is_cut)
		request->end_ns = request->start_ns;
}

static int compare_marks(const void *left, const void *right)
{
	const struct request_mark *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

// Not if it began while requests were paused: others stand in for those.
static bool is_stray_end(const struct trace *trace, const struct request_mark *mark)
{
	if (mark->step != REQUEST_STEP_END || mark->is_used)
		return false;
	const struct trace_process *process = trace_contents(trace)->processes[mark->process];
	const struct sampling_pause *first =
		trace_sampling_next_pause(trace, NEED_REQUESTS, process, trace_covered_since(process, mark->time_ns));
	return !first || mark->time_ns < first->from_ns;
}

static void free_marks(struct request_index *index)
{
	free(TAKE(index->marks));
	buffer_free(&index->type_kinds);
	buffer_free(&index->text);
	map_free_with_values(&index->processes);
	map_free_with_values(&index->throws);
}

void request_index_complete(struct request_index *index, const struct trace *trace)
{
	if (!index->mark_count)
		return;
	for (size_t i = 1; i < index->mark_count; i++) {
		if (index->marks[i].time_ns < index->marks[i - 1].time_ns) {
			qsort(index->marks, index->mark_count, sizeof(*index->marks), compare_marks);
			break;
		}
	}
	CLEANUP(freep) struct paired_request *paired = xcalloc(index->start_count + 1, sizeof(*paired));
	size_t count = pair_by_keys(index, paired), stray_count = 0;
	pair_by_activities(index, paired);
	for (size_t i = 0; i < index->mark_count; i++)
		stray_count += is_stray_end(trace, &index->marks[i]);

	index->requests.items = xcalloc(count + stray_count + 1, sizeof(*index->requests.items));
	for (const struct request_mark *mark = index->marks; mark < index->marks + index->mark_count; mark++)
		if (is_stray_end(trace, mark))
			add_request(index, trace,
				    (struct paired_request){ .end = mark, .failed = mark->exception ? mark : NULL });
	for (size_t i = 0; i < count; i++)
		add_request(index, trace, paired[i]);
	free_marks(index);
	activity_spans_complete(&index->spans);
	index->requests.has_shared_ids = index->spans.has_shared_key;

	const struct trace_route **routes = xcalloc(index->routes.count + 1, sizeof(const struct trace_route *));
	const struct trace_route *route;
	MAP_FOR_EACH(route, &index->routes)
		routes[route->index] = route;
	index->requests.routes = routes;
	index->requests.route_count = index->routes.count;
}

void request_index_free(struct request_index *index)
{
	free_marks(index);
	free((void *)index->requests.items);
	free((void *)index->requests.routes);
	map_free_with_values(&index->routes);
	activity_spans_free(&index->spans);
}
