#include "report/trace.h"

#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"
#include "report/input.h"
#include "report/roles.h"
#include "report/tasks.h"

#define NS_PER_SECOND 1000000000

struct trace_view {
	struct input input;
	struct view_contents contents;
	struct nettrace_file_header header;
	struct nettrace_key *keys;
	struct interned interned;
	struct code code;
	struct tasks tasks;
	struct map types_by_name; // By the address of the interned name.
	struct view_event_type **types;
	size_t type_count, type_capacity;
	uint64_t from_ns, to_ns;
	struct buffer text;
};

// Kept with each metadata row that has an event.
struct described_row {
	struct event_schema schema;
	struct view_event_type *type;
};

// One pass over the input.
struct reading {
	struct trace_view *view;
	uint64_t ordinal;
	int result; // Ends the pass unless it is 0.
	// These are for scans.
	uint64_t from_ns, to_ns;
	view_event_visitor *visit;
	void *context;
	struct error *err;
};

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = {
		[FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel", [FRAME_MANAGED] = "managed"
	};
	return names[kind];
}

bool view_type_is_named(const struct view_event_type *type, const char *name)
{
	return strcasecmp(type->name, name) == 0 || strcasecmp(type->full_name, name) == 0;
}

void trace_view_destroy(struct trace_view *view)
{
	if (!view)
		return;
	input_close(&view->input);
	tasks_free(&view->tasks);
	code_free(&view->code);
	interned_free(&view->interned);
	for (size_t i = 0; i < view->type_count; i++)
		free(view->types[i]);
	free(view->types);
	map_free(&view->types_by_name);
	free(view->keys);
	buffer_free(&view->text);
	free(view);
}

const char *trace_view_keep_text(struct trace_view *view, const char *text)
{
	return intern_text(&view->interned, text);
}

// NULL if it is new and may not be added.
static struct view_event_type *type_of(struct trace_view *view, const struct event_schema *schema, bool may_add)
{
	view->text.size = 0;
	buffer_printf(&view->text, "%s/", schema->provider);
	event_text_name(&view->text, schema);
	const char *full_name = intern_text(&view->interned, buffer_string(&view->text));
	struct view_event_type *type = map_get(&view->types_by_name, (uintptr_t)full_name);
	if (type || !may_add)
		return type;
	type = xmalloc(sizeof(*type));
	*type = (struct view_event_type){ .index = view->type_count,
					  .role = role_of(full_name),
					  .provider = intern_text(&view->interned, schema->provider),
					  .name = full_name + strlen(schema->provider) + 1,
					  .full_name = full_name };
	map_put(&view->types_by_name, (uintptr_t)full_name, type);
	*ARRAY_PUSH(view->types, view->type_count, view->type_capacity) = type;
	return type;
}

static struct described_row *describe(struct trace_view *view, const struct nettrace_event *raw, bool may_add)
{
	struct described_row *row = raw->metadata->user;
	if (row && row->schema.version == raw->version)
		return row;
	if (!row)
		row = raw->metadata->user = xmalloc(sizeof(*row));
	// A label of the event may override the version.
	struct event_schema declared = *raw->metadata->schema;
	declared.version = raw->version;
	row->schema = runtime_event_describe(&declared);
	row->type = type_of(view, &row->schema, may_add);
	return row;
}

static void forget_row(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	free(metadata->user);
}

static struct view_event event_of(const struct trace_view *view, const struct nettrace_event *raw,
				  const struct described_row *row)
{
	uint64_t ticks = raw->ticks - MIN(raw->ticks, view->header.start_ticks);
	uint64_t ns =
		view->header.ticks_per_second == NS_PER_SECOND ? ticks : nettrace_ticks_to_ns(&view->header, ticks);
	return (struct view_event){ .time_ns = MIN(ns, INT64_MAX),
				    .type = row->type,
				    .schema = &row->schema,
				    .payload = cursor_over(raw->payload, raw->payload_size),
				    .raw = raw };
}

static void learn_header(void *context, const struct nettrace_file_header *header)
{
	struct trace_view *view = ((struct reading *)context)->view;
	view->keys = xreallocarray(view->keys, header->key_count + 1, sizeof(*view->keys));
	for (size_t i = 0; i < header->key_count; i++)
		view->keys[i] = (struct nettrace_key){ intern_text(&view->interned, header->keys[i].key),
						       intern_text(&view->interned, header->keys[i].value) };
	view->header = *header;
	view->header.keys = view->keys;
	view->contents.header = &view->header;
}

static void learn_event(void *context, const struct nettrace_event *raw)
{
	struct trace_view *view = ((struct reading *)context)->view;
	struct described_row *row = describe(view, raw, true);
	struct view_event event = event_of(view, raw, row);
	struct task_thread *thread = tasks_learn(&view->tasks, &event, view->contents.event_count++);
	code_learn(&view->code, &thread->process->code, &event);
	view->contents.duration_ns = MAX(view->contents.duration_ns, event.time_ns);
}

static void learn_loss(void *context, uint64_t ticks, uint64_t count)
{
	(void)ticks;
	((struct reading *)context)->view->contents.lost_count += count;
}

static int judge_ending(struct trace_view *view, struct nettrace_reader *reader, struct error *err)
{
	struct error ending;
	int rc = nettrace_reader_finish(reader, &ending);
	if (rc == 0)
		return 0;
	view->text.size = 0;
	buffer_printf(&view->text, "%s: %s", view->input.name, ending.cause);
	if (view->contents.header) {
		view->contents.warning = intern_text(&view->interned, buffer_string(&view->text));
		return 0;
	}
	error_say(err, ERROR_INPUT, rc, "%s", buffer_string(&view->text));
	error_advise(err, "%s", ending.remedy);
	return rc;
}

static int learn(struct trace_view *view, struct error *err)
{
	static const struct nettrace_handlers handlers = {
		.header = learn_header,
		.forget = forget_row,
		.event = learn_event,
		.lost = learn_loss,
	};
	struct reading reading = { .view = view };
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, &reading);
	int rc = input_feed(&view->input, reader, &reading.result, err);
	if (rc == 0)
		rc = judge_ending(view, reader, err);
	nettrace_reader_destroy(reader);
	return rc;
}

int trace_view_open(const char *path, struct trace_view **ret, struct error *err)
{
	CLEANUP(trace_view_destroyp) struct trace_view *view = xcalloc(1, sizeof(*view));
	view->code.interned = view->tasks.interned = &view->interned;
	view->to_ns = UINT64_MAX;
	int rc = input_open(&view->input, path, err);
	if (rc == 0)
		rc = learn(view, err);
	if (rc < 0)
		return rc;
	bool has_cpu_samples = trace_view_has(view, ROLE_CPU_SAMPLE);
	for (size_t i = 0; i < view->type_count; i++)
		view->types[i]->is_bookkeeping = is_bookkeeping(view->types[i], has_cpu_samples);
	struct view_contents *contents = &view->contents;
	contents->size_bytes = view->input.size;
	// Each task starts with its view.
	contents->processes = (const struct view_process *const *)view->tasks.processes;
	contents->process_count = view->tasks.process_count;
	contents->threads = (const struct view_thread *const *)view->tasks.threads;
	contents->thread_count = view->tasks.thread_count;
	contents->types = (const struct view_event_type *const *)view->types;
	contents->type_count = view->type_count;
	*ret = TAKE(view);
	return 0;
}

const struct view_contents *trace_view_contents(const struct trace_view *view)
{
	return &view->contents;
}

const char *trace_view_key(const struct trace_view *view, const char *key)
{
	for (size_t i = 0; i < view->header.key_count; i++)
		if (strcmp(view->keys[i].key, key) == 0)
			return view->keys[i].value;
	return NULL;
}

bool trace_view_has(const struct trace_view *view, enum event_role role)
{
	for (size_t i = 0; i < view->type_count; i++)
		if (view->types[i]->role == role)
			return true;
	return false;
}

int trace_view_set_filter(struct trace_view *view, const struct view_filter *filter, struct error *err)
{
	if (filter->from_ns > view->contents.duration_ns) {
		error_say(err, ERROR_INPUT, -ERANGE, "--time starts after the trace's end, which is at %.3f s",
			  (double)view->contents.duration_ns / NS_PER_SECOND);
		error_advise(err, "Times count from the trace's start, in seconds unless they have a unit.");
		return -ERANGE;
	}
	view->from_ns = filter->from_ns;
	view->to_ns = filter->to_ns ?: UINT64_MAX;
	return tasks_filter(&view->tasks, filter, err);
}

void trace_view_times(const struct trace_view *view, uint64_t *from_ns, uint64_t *to_ns)
{
	*from_ns = view->from_ns;
	*to_ns = view->to_ns;
}

static int fail_as_changed(const struct trace_view *view, struct error *err)
{
	return error_say(err, ERROR_INPUT, -ESTALE, "%s was replaced while it was being read", view->input.name);
}

static void scan_event(void *context, const struct nettrace_event *raw)
{
	struct reading *reading = context;
	struct trace_view *view = reading->view;
	// A trace that is still being recorded may have grown since it was opened.
	if (reading->result || reading->ordinal == view->contents.event_count)
		return;
	struct view_event event = event_of(view, raw, describe(view, raw, false));
	const struct task_thread *thread = tasks_find(&view->tasks, raw, reading->ordinal++);
	if (!thread || !event.type) {
		reading->result = fail_as_changed(view, reading->err);
	} else if (!thread->filtered_out && event.time_ns >= reading->from_ns && event.time_ns < reading->to_ns) {
		event.thread = &thread->view;
		reading->result = reading->visit(reading->context, &event);
	}
}

static int scan(struct reading *reading)
{
	static const struct nettrace_handlers handlers = { .forget = forget_row, .event = scan_event };
	struct trace_view *view = reading->view;
	tasks_rewind(&view->tasks);
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, reading);
	int rc = input_feed(&view->input, reader, &reading->result, reading->err);
	nettrace_reader_destroy(reader);
	if (rc < 0 || reading->result)
		return rc ?: reading->result;
	return reading->ordinal == view->contents.event_count ? 0 : fail_as_changed(view, reading->err);
}

int trace_view_scan(struct trace_view *view, view_event_visitor *visit, void *context, struct error *err)
{
	return scan(&(struct reading){ view, .from_ns = view->from_ns, .to_ns = view->to_ns, .visit = visit,
				       .context = context, .err = err });
}

int trace_view_scan_all_times(struct trace_view *view, view_event_visitor *visit, void *context, struct error *err)
{
	return scan(&(struct reading){ view, .to_ns = UINT64_MAX, .visit = visit, .context = context, .err = err });
}

const struct view_stack *trace_view_stack(struct trace_view *view, const struct view_event *event)
{
	return code_resolve(&view->code, &view->tasks.threads[event->thread->index]->process->code, event);
}

size_t trace_view_frame_count(const struct trace_view *view)
{
	return view->interned.frame_count;
}

const struct view_frame *trace_view_frame_at(const struct trace_view *view, size_t index)
{
	return view->interned.frames[index];
}

const struct view_stack *trace_view_stack_at(const struct trace_view *view, size_t index)
{
	return interned_stack_at(&view->interned, index);
}
