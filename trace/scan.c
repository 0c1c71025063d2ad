#include "trace/scan.h"

#include "trace/model.h"
#include "trace/time_order.h"

// The listeners that take an event as soon as it is read, and those that take it once its place in time is certain.
enum {
	IN_FILE_ORDER = 1,
	IN_TIME_ORDER = 2,
};

struct pass {
	const struct trace_scan *scan;
	struct model_file *file;
	uint64_t ordinal;
	const struct trace_listener **
		*listeners_by_type; // Each list is made at its type's first event, and ends in NULL.
	struct time_order order;
	size_t late_position;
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
	}
}

static int fail_as_changed(const struct pass *pass)
{
	return error_say(pass->err, ERROR_INPUT, -ESTALE, "%s was replaced while it was being read",
			 pass->file->input.name);
}

static void scan_event(void *context, const struct nettrace_event *raw)
{
	struct pass *pass = context;
	// A trace that is still being recorded may have grown since it was opened.
	if (pass->result || pass->ordinal == pass->file->event_count)
		return;
	const struct described_metadata *metadata = trace_event_types_describe(&pass->scan->trace->types, raw);
	struct nettrace_event repaired;
	if (metadata->repair) {
		struct cursor payload = cursor_over(raw->payload, raw->payload_size);
		payload = payload_repair(metadata->repair, payload, &pass->payload);
		repaired = *raw;
		repaired.payload = payload.pos;
		repaired.payload_size = payload.left;
		raw = &repaired;
	}
	struct trace_event event = model_event(pass->file, raw, metadata, pass->ordinal++);
	event.thread = trace_tasks_find(&pass->file->processes_by_pid, &event);
	if (!event.thread || !event.type) {
		pass->result = fail_as_changed(pass);
		return;
	}
	// Most rows of a recording are bookkeeping. Any other event may begin a process, and so has to be seen.
	if (!*listeners_of(pass, event.type) && event.type->is_bookkeeping)
		raw->metadata->is_unwanted = true;
	uint64_t late_ns = late_events_earliest_after(&pass->file->late_events, event.ordinal, &pass->late_position);
	if (raw->sorted && pass->order.count)
		release_held(pass, MIN(event.time_ns, late_ns));
	bool is_in_place = raw->sorted && event.time_ns <= late_ns;
	if (deliver(pass, &event, is_in_place ? IN_FILE_ORDER | IN_TIME_ORDER : IN_FILE_ORDER)) {
		time_order_hold(&pass->order, &event);
		release_held(pass, 0); // Those that exceed the limit.
	}
}

static void skip_event(void *context)
{
	struct pass *pass = context;
	pass->ordinal += pass->ordinal < pass->file->event_count;
}

// Held events point into their metadata. A file forgets that at a sequence point, after which no event is older.
static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	release_held(context, UINT64_MAX);
	trace_event_types_forget(metadata);
}

static int run_pass(const struct trace_scan *scan, struct error *err)
{
	static const struct nettrace_handlers handlers = {
		.forget = forget_metadata, .event = scan_event, .skipped = skip_event, .ignores_checksums = true
	};
	struct pass pass = { .scan = scan, .file = &scan->trace->file, .err = err };
	size_t type_count = scan->trace->types.count;
	pass.listeners_by_type = xcalloc(type_count + 1, sizeof(*pass.listeners_by_type));
	trace_tasks_rewind(&scan->trace->tasks, &pass.file->processes_by_pid);
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, &pass);
	int rc = trace_input_feed(&pass.file->input, reader, &pass.result, err);
	if (rc < 0)
		pass.result = rc;
	else if (!pass.result && pass.ordinal != pass.file->event_count)
		pass.result = fail_as_changed(&pass);
	release_held(&pass, UINT64_MAX);
	for (size_t i = 0; i < scan->listener_count && !pass.result; i++)
		if (scan->listeners[i].end)
			scan->listeners[i].end(scan->listeners[i].context);
	nettrace_reader_destroy(reader);
	time_order_free(&pass.order);
	for (size_t i = 0; i < type_count; i++)
		free(pass.listeners_by_type[i]);
	free(pass.listeners_by_type);
	wait_classifier_free(&scan->trace->classifier);
	scan->trace->classifier = (struct wait_classifier){ 0 };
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
