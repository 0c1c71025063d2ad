#include "trace/scan.h"

#include "trace/model.h"
#include "trace/time_order.h"

#define HELD_BYTES_PER_HOST (8 << 20) // For the copies of a piece of its file.

// The listeners that take an event as soon as it is read, and those that take it once its place in time is certain.
enum {
	IN_FILE_ORDER = 1,
	IN_TIME_ORDER = 2,
};

// A file that is being read, or some of whose events are still held. Those point into its reader's metadata.
struct open_file {
	struct pass *pass;
	struct model_file *file;
	struct input_feed feed;
	struct map processes_by_pid;
	uint64_t ordinal, end_ordinal;
	size_t late_position;
	uint64_t floor_ns; // None of its further events is older.
	struct open_file *next;
};

// A host's files are read one after the other, and the hosts by turns.
struct host_cursor {
	struct open_file *open; // Or NULL.
	struct model_file *next, *end;
};

struct pass {
	const struct trace_scan *scan;
	const struct trace_listener **
		*listeners_by_type; // Each list is made at its type's first event, and ends in NULL.
	struct time_order order;
	uint64_t others_floor_ns; // No further event of another file is older.
	struct open_file *finished;
	struct reading_progress progress;
	struct buffer payload;
	int result; // Ends the pass unless it is 0.
	struct error *err;
};

void trace_scan_add(struct trace_scan *scan, struct trace_listener listener)
{
	listener.roles = listener.roles ?: UINT64_MAX;
	*ARRAY_PUSH(scan->listeners, scan->listener_count, scan->listener_capacity) = listener;
}

void trace_scan_free(struct trace_scan *scan)
{
	for (size_t i = 0; i < scan->listener_count; i++)
		if (scan->listeners[i].release)
			scan->listeners[i].release(scan->listeners[i].context);
	free(scan->listeners);
}

static const struct trace_listener **listeners_of(struct pass *pass, const struct trace_event_type *type)
{
	const struct trace_listener **list = pass->listeners_by_type[type->index];
	if (list)
		return list;
	const struct trace_scan *scan = pass->scan;
	list = xcalloc(scan->listener_count + 1, sizeof(const struct trace_listener *));
	for (size_t i = 0, count = 0; i < scan->listener_count; i++) {
		const struct trace_listener *listener = &scan->listeners[i];
		if (listener->roles & ROLE_BIT(type->role) && (!listener->types || listener->types[type->index]))
			list[count++] = listener;
	}
	return pass->listeners_by_type[type->index] = list;
}

// Visits the listeners of those orders that want the event. Returns whether a listener of another order wants it too.
static bool deliver(struct pass *pass, const struct trace_event *event, unsigned orders)
{
	const struct trace_scan *scan = pass->scan;
	bool in_time = trace_scope_has_time(scan->scope, event->time_ns);
	bool in_threads = trace_scope_has_event(scan->scope, scan->trace, event), others_want = false;
	for (const struct trace_listener **next = listeners_of(pass, event->type); *next && !pass->result; next++) {
		const struct trace_listener *listener = *next;
		if (!(in_time || listener->takes_all_times) || !(in_threads || listener->takes_all_threads))
			continue;
		if (scan->scope->root && listener->follows_root &&
		    !trace_scope_has_stack(scan->scope, trace_stack_of(scan->trace, event)))
			continue;
		if (orders & (listener->takes_file_order ? IN_FILE_ORDER : IN_TIME_ORDER))
			pass->result = listener->visit(listener->context, event);
		else
			others_want = true;
	}
	return others_want;
}

static void release_held(struct pass *pass, uint64_t until_ns)
{
	for (struct trace_event *event; (event = time_order_take(&pass->order, until_ns)); free(event)) {
		if (event->time_ns > until_ns && pass->scan->trace->async_callers.threads)
			pass->scan->trace->async_callers.disorder_ns = event->time_ns + 1;
		deliver(pass, event, IN_TIME_ORDER);
		model_file_of(event->file)->held_count--;
	}
}

// A set does without the rest of that file, which its recorder may have pruned or sent away meanwhile.
static void give_up_file(struct open_file *open, int code)
{
	struct pass *pass = open->pass;
	open->ordinal = open->end_ordinal;
	if (pass->scan->trace->contents.is_set)
		model_warn_of_file(pass->scan->trace, open->file, pass->err->cause);
	else
		pass->result = code;
}

static void give_up_changed_file(struct open_file *open)
{
	give_up_file(open, error_say(open->pass->err, ERROR_INPUT, -ESTALE, "%s was replaced while it was being read",
				     open->file->input.name));
}

static void scan_event(void *context, const struct nettrace_event *raw)
{
	struct open_file *open = context;
	struct pass *pass = open->pass;
	struct model_file *file = open->file;
	struct trace *trace = pass->scan->trace;
	// A trace that is still being recorded may have grown since it was opened.
	if (pass->result || open->ordinal == open->end_ordinal)
		return;
	const struct described_metadata *metadata = trace_event_types_describe(&trace->types, raw);
	struct nettrace_event repaired;
	if (metadata->repair) {
		struct cursor payload = cursor_over(raw->payload, raw->payload_size);
		payload = payload_repair(metadata->repair, payload, &pass->payload);
		repaired = *raw;
		repaired.payload = payload.pos;
		repaired.payload_size = payload.left;
		raw = &repaired;
	}
	struct trace_event event = model_event(file, raw, metadata, open->ordinal++);
	if (event.type && is_repeat(&file->repeats, &event))
		return;
	event.thread = trace_tasks_find(&trace->tasks, &open->processes_by_pid, &event);
	if (!event.thread || !event.type) {
		give_up_changed_file(open);
		return;
	}
	if (!*listeners_of(pass, event.type)) {
		raw->metadata->is_unwanted = true;
		return;
	}
	bool is_in_place = false;
	if (raw->sorted) {
		uint64_t late_ns = late_events_earliest_after(&file->late_events, event.ordinal, &open->late_position);
		open->floor_ns = MIN(event.time_ns, late_ns);
		uint64_t floor_ns = MIN(open->floor_ns, pass->others_floor_ns);
		if (pass->order.count)
			release_held(pass, floor_ns);
		is_in_place = event.time_ns == floor_ns;
	}
	if (deliver(pass, &event, is_in_place ? IN_FILE_ORDER | IN_TIME_ORDER : IN_FILE_ORDER)) {
		time_order_hold(&pass->order, &event);
		file->held_count++;
		release_held(pass, 0); // Those that exceed the limit.
	}
}

static void skip_event(void *context)
{
	struct open_file *open = context;
	open->ordinal += open->ordinal < open->end_ordinal;
}

// A file forgets its metadata at a sequence point, after which none of its events is older.
static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	struct open_file *open = context;
	if (open->file->held_count)
		release_held(open->pass, UINT64_MAX);
	trace_event_types_forget(metadata);
}

static struct open_file *open_file(struct pass *pass, struct model_file *file)
{
	static const struct nettrace_handlers handlers = {
		.forget = forget_metadata, .event = scan_event, .skipped = skip_event, .ignores_checksums = true
	};
	struct open_file *open = xmalloc(sizeof(*open));
	*open = (struct open_file){ pass,
				    file,
				    { &file->input, nettrace_reader_create(&handlers, open),
				      .progress = &pass->progress },
				    .ordinal = file->first_ordinal,
				    .end_ordinal = file->first_ordinal + file->event_count,
				    .floor_ns = file->earliest_ns };
	file->is_being_scanned = true;
	return open;
}

static void finish_file(struct pass *pass, struct host_cursor *cursor)
{
	cursor->open->next = pass->finished;
	pass->finished = TAKE(cursor->open);
}

static void tell_of_cut(const struct pass *pass, const struct model_file *file)
{
	const struct trace_scan *scan = pass->scan;
	if (!file->cut_ns || file->cut_ns == scan->trace->contents.duration_ns)
		return;
	for (size_t i = 0; i < scan->listener_count && !pass->result; i++)
		if (scan->listeners[i].cut)
			scan->listeners[i].cut(scan->listeners[i].context, file->file.host, file->cut_ns);
}

static void close_finished_files(struct pass *pass)
{
	for (struct open_file **link = &pass->finished, *open; (open = *link);) {
		if (open->file->held_count) {
			link = &open->next;
			continue;
		}
		*link = open->next;
		nettrace_reader_destroy(open->feed.reader);
		map_free(&open->processes_by_pid);
		open->file->is_being_scanned = false;
		if (pass->scan->trace->contents.is_set)
			file_code_destroy(TAKE(open->file->code));
		tell_of_cut(pass, open->file);
		free(open);
	}
}

static uint64_t unopened_floor_ns(const struct host_cursor *cursor)
{
	return cursor->next < cursor->end ? cursor->next->earliest_ns : UINT64_MAX;
}

// The host that is furthest behind, or NULL once all are read. Sets the floor of all files but the one that it reads.
static struct host_cursor *choose_host(struct pass *pass, struct host_cursor *cursors, size_t count)
{
	struct host_cursor *chosen = NULL;
	uint64_t least_ns = UINT64_MAX, second_ns = UINT64_MAX;
	for (struct host_cursor *cursor = cursors; cursor < cursors + count; cursor++) {
		uint64_t floor_ns = MIN(cursor->open ? cursor->open->floor_ns : UINT64_MAX, unopened_floor_ns(cursor));
		second_ns = MIN(second_ns, MAX(floor_ns, least_ns));
		if (floor_ns < least_ns) {
			least_ns = floor_ns;
			chosen = cursor;
		}
	}
	release_held(pass, least_ns);
	close_finished_files(pass);
	if (!chosen || pass->result)
		return NULL;
	chosen->open = chosen->open ?: open_file(pass, chosen->next++);
	pass->others_floor_ns = MIN(second_ns, unopened_floor_ns(chosen));
	return chosen;
}

static void read_hosts(struct pass *pass, struct host_cursor *cursors, size_t count)
{
	for (struct host_cursor *cursor; (cursor = choose_host(pass, cursors, count));) {
		struct open_file *open = cursor->open;
		int rc = input_feed_next(&open->feed, pass->err);
		if (rc < 0)
			give_up_file(open, rc);
		else if (rc == 0 && !pass->result && open->ordinal != open->end_ordinal)
			give_up_changed_file(open);
		if (open->ordinal == open->end_ordinal)
			finish_file(pass, cursor);
	}
	for (size_t i = 0; i < count; i++)
		if (cursors[i].open)
			finish_file(pass, &cursors[i]);
	release_held(pass, UINT64_MAX);
	close_finished_files(pass);
}

static int run_pass(const struct trace_scan *scan, struct error *err)
{
	struct trace *trace = scan->trace;
	struct pass pass = { .scan = scan, .progress = model_progress(trace), .err = err };
	size_t type_count = trace->types.count, host_count = trace->contents.host_count, hosts_at_once = 1;
	pass.listeners_by_type = xcalloc(type_count + 1, sizeof(*pass.listeners_by_type));
	CLEANUP(freep) struct host_cursor *cursors = xcalloc(host_count, sizeof(*cursors));
	for (size_t i = 0; i < host_count; i++) {
		struct model_host *host = trace->hosts[i];
		cursors[i] = (struct host_cursor){ .next = host->files, .end = host->files + host->host.file_count };
	}
	for (size_t i = 0; i < scan->listener_count; i++)
		hosts_at_once = scan->listeners[i].takes_file_order ? hosts_at_once : host_count;
	pass.order.more_bytes = (hosts_at_once - 1) * HELD_BYTES_PER_HOST;
	for (size_t i = 0; i < host_count; i += hosts_at_once)
		read_hosts(&pass, cursors + i, hosts_at_once);
	reading_progress_end(&pass.progress);
	for (size_t i = 0; i < scan->listener_count && !pass.result; i++)
		if (scan->listeners[i].end)
			scan->listeners[i].end(scan->listeners[i].context);
	time_order_free(&pass.order);
	for (size_t i = 0; i < type_count; i++)
		free(pass.listeners_by_type[i]);
	free(pass.listeners_by_type);
	wait_classifier_free(&trace->classifier);
	trace->classifier = (struct wait_classifier){ 0 };
	buffer_free(&pass.payload);
	return pass.result;
}

int trace_scan_run(const struct trace_scan *scan, struct error *err)
{
	if (!trace_infers_callers(scan->trace))
		return run_pass(scan, err);
	// A stack's callers depend on the task events before it.
	CLEANUP(trace_scan_free) struct trace_scan ordered = { .trace = scan->trace, .scope = scan->scope };
	trace_scan_add(&ordered, async_callers_listen(scan->trace));
	for (size_t i = 0; i < scan->listener_count; i++) {
		struct trace_listener listener = scan->listeners[i];
		listener.takes_file_order = false;
		listener.release = NULL;
		trace_scan_add(&ordered, listener);
	}
	return run_pass(&ordered, err);
}
