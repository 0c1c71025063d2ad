#include "trace/trace.h"

#include "nettrace-reader/event_text.h"
#include "trace/await_sites.h"
#include "trace/model.h"
#include "trace/task_clock.h"

#define MAX_SWITCHES 256

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = {
		[FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel", [FRAME_MANAGED] = "managed"
	};
	return names[kind];
}

const char *path_file_name(const char *path)
{
	const char *name = path + strlen(path);
	while (name > path && name[-1] != '/' && name[-1] != '\\')
		name--;
	return name;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	trace_input_close(&trace->file.input);
	free((void *)trace->file.header.keys);
	map_free(&trace->file.processes_by_pid);
	code_ids_free(&trace->file.code_ids);
	free(trace->file.late_events.items);
	trace_tasks_free(&trace->tasks);
	trace_code_free(&trace->code);
	trace_gaps_free(&trace->gaps);
	activity_witnesses_free(&trace->witnesses);
	request_index_free(&trace->request_index);
	task_gaps_free(&trace->task_gaps);
	stack_grafts_free(&trace->async_callers.grafts);
	task_clocks_free(&trace->task_clocks);
	await_sites_free(&trace->await_sites);
	free(trace->switches);
	trace_sampling_free(&trace->sampling);
	trace_event_types_free(&trace->types);
	interned_free(&trace->interned);
	buffer_free(&trace->text);
	free(trace);
}

static void learn_header(void *context, const struct nettrace_file_header *header)
{
	struct trace *trace = context;
	struct nettrace_key *keys = xcalloc(header->key_count + 1, sizeof(*keys));
	for (size_t i = 0; i < header->key_count; i++)
		keys[i] = (struct nettrace_key){ trace_keep_text(trace, header->keys[i].key),
						 trace_keep_text(trace, header->keys[i].value) };
	trace->file.header = *header;
	trace->file.header.keys = keys;
	trace->contents.header = &trace->file.header;
}

static void learn_switch(struct trace *trace, const struct trace_event *event)
{
	if (trace->contents.switch_count == MAX_SWITCHES)
		return;
	*ARRAY_PUSH(trace->switches, trace->contents.switch_count, trace->switch_capacity) =
		(struct switched_on){ trace_event_text(trace, event, "Kind"), trace_event_text(trace, event, "Name"),
				      trace_event_number(event, "Keywords"), trace_event_number(event, "Level") };
	trace->contents.switches = trace->switches;
}

static void learn_event(void *context, const struct nettrace_event *raw)
{
	struct trace *trace = context;
	struct model_file *file = &trace->file;
	struct trace_event event =
		model_event(file, raw, trace_event_types_describe(&trace->types, raw), file->event_count++);
	// Over half of a recording's rows are only for other tools.
	if ((event.type->is_borrowed || event.type->role == ROLE_THREAD_SAMPLE) &&
	    event.type->role != ROLE_THREAD_NAME && !raw->activity_id && !raw->is_late &&
	    trace_tasks_find(&file->processes_by_pid, &event)) {
		trace->contents.duration_ns = MAX(trace->contents.duration_ns, event.time_ns);
		return;
	}
	struct task_process *process = trace_tasks_learn(&trace->tasks, &file->processes_by_pid, &event);
	trace_code_learn(&trace->code, &file->code_ids, &process->code, &event);
	activity_witnesses_learn(&trace->witnesses, &event);
	trace_sampling_learn(trace, &event);
	size_t start_count = trace->request_index.start_count;
	request_index_learn(&trace->request_index, &event);
	if (trace->request_index.start_count > start_count)
		trace_sampling_count_request(trace, &event);
	if (raw->is_late)
		late_events_add(&file->late_events, event.ordinal, event.time_ns);
	if (event.type->role == ROLE_GAP)
		trace_gaps_learn(&trace->gaps, trace, &event);
	else if (event.type->role == ROLE_SWITCHED_ON)
		learn_switch(trace, &event);
	else if (event.type->role == ROLE_AWAIT_SITE)
		await_sites_learn(&trace->await_sites, trace, &event);
	else if (event.type->role == ROLE_TASK || event.type->role == ROLE_LOST)
		task_gaps_learn(&trace->task_gaps, trace, &event);
	if (event.type->role == ROLE_TASK)
		task_clocks_learn(&trace->task_clocks, &event);
	// A runtime writes its rundown once the session has stopped, which can take seconds.
	if (!event.type->is_rundown)
		trace->contents.duration_ns = MAX(trace->contents.duration_ns, event.time_ns);
}

static void learn_loss(void *context, uint64_t ticks, uint64_t count)
{
	(void)ticks;
	((struct trace *)context)->contents.lost_count += count;
}

static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	trace_event_types_forget(metadata);
}

// The first pass. A bad ending is only a warning once the header has been read.
static int learn_file(struct trace *trace, struct error *err)
{
	static const struct nettrace_handlers handlers = {
		.header = learn_header,
		.forget = forget_metadata,
		.event = learn_event,
		.lost = learn_loss,
		.ignores_frames = true,
	};
	struct trace_input *input = &trace->file.input;
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, trace);
	int rc = trace_input_feed(input, reader, &(const int){ 0 }, err);
	struct error ending;
	int ending_rc = rc ? 0 : nettrace_reader_finish(reader, &ending);
	nettrace_reader_destroy(reader);
	if (ending_rc == 0)
		return rc;

	CLEANUP(freep) char *cause = xasprintf("%s: %s", input->name, ending.cause);
	if (trace->contents.header) {
		trace->contents.warning = trace_keep_text(trace, cause);
		return 0;
	}
	error_say(err, ERROR_INPUT, ending_rc, "%s", cause);
	error_advise(err, "%s", ending.remedy);
	return ending_rc;
}

enum {
	OPEN_ONLY_REGULAR = 1,
	OPEN_WITHOUT_REQUESTS = 2,
};

static int open_trace(const char *path, unsigned flags, struct trace **ret, struct error *err)
{
	CLEANUP(trace_destroyp) struct trace *trace = xcalloc(1, sizeof(*trace));
	trace->code.interned = trace->code.lines.interned = trace->tasks.interned = trace->types.interned =
		trace->request_index.interned = trace->async_callers.grafts.interned = &trace->interned;
	trace->request_index.is_postponed = flags & OPEN_WITHOUT_REQUESTS;
	int rc = (flags & OPEN_ONLY_REGULAR ? trace_input_open_regular : trace_input_open)(&trace->file.input, path,
											   err);
	if (rc == 0)
		rc = learn_file(trace, err);
	if (rc < 0)
		return rc;
	trace->code.has_return_addresses = !trace_header_value(trace, "Recorder");
	struct trace_contents *contents = &trace->contents;
	contents->roles = trace_event_types_complete(&trace->types);
	contents->path = strcmp(path, "-") == 0 ? NULL : trace_keep_text(trace, path);
	contents->size_bytes = trace->file.input.size;
	contents->event_count = trace->file.event_count;
	// Each task's first member is its public part.
	contents->processes = (const struct trace_process *const *)trace->tasks.processes;
	contents->process_count = trace->tasks.process_count;
	contents->threads = (const struct trace_thread *const *)trace->tasks.threads;
	contents->thread_count = trace->tasks.thread_count;
	contents->types = (const struct trace_event_type *const *)trace->types.items;
	contents->type_count = trace->types.count;
	trace_gaps_complete(&trace->gaps, trace, trace->file.input.name);
	trace_sampling_complete(trace);
	task_gaps_complete(&trace->task_gaps, trace);
	request_index_complete(&trace->request_index, trace);
	trace->request_index.requests.has_samples = trace->witnesses.sampled_processes.count;
	*ret = TAKE(trace);
	return 0;
}

int trace_open(const char *path, struct trace **ret, struct error *err)
{
	return open_trace(path, 0, ret, err);
}

int trace_open_without_requests(const char *path, struct trace **ret, struct error *err)
{
	return open_trace(path, OPEN_WITHOUT_REQUESTS, ret, err);
}

int trace_open_regular(const char *path, struct trace **ret, struct error *err)
{
	return open_trace(path, OPEN_ONLY_REGULAR, ret, err);
}

void trace_set_app_patterns(struct trace *trace, const struct app_code *patterns)
{
	app_code_take_patterns(&trace->interned.app_code, patterns);
}

void trace_keep_stacks_physical(struct trace *trace)
{
	trace->code.is_physical = true;
}

const struct trace_contents *trace_contents(const struct trace *trace)
{
	return &trace->contents;
}

const char *trace_header_value(const struct trace *trace, const char *key)
{
	const struct nettrace_file_header *header = trace->contents.header;
	for (size_t i = 0; i < header->key_count; i++)
		if (strcmp(header->keys[i].key, key) == 0)
			return header->keys[i].value;
	return NULL;
}

bool trace_has_role(const struct trace *trace, enum event_role role)
{
	return trace->contents.roles & ROLE_BIT(role);
}

const char *trace_keep_text(struct trace *trace, const char *text)
{
	return intern_text(&trace->interned, text);
}

struct keyed_event trace_event_keyed(const struct trace_event *event)
{
	return (struct keyed_event){ .time_ns = event->time_ns,
				     .process_key = event->thread->process->index,
				     .thread_key = event->thread->index,
				     .description = event->description,
				     .payload = event->payload,
				     .activity_id = event->raw->activity_id,
				     .related_id = event->raw->related_activity_id };
}

uint64_t trace_event_number(const struct trace_event *event, const char *field)
{
	return event_field_number(&event->description->schema, event->payload, field, 0);
}

const char *trace_event_text(struct trace *trace, const struct trace_event *event, const char *field)
{
	return trace_keep_text(trace,
			       event_field_text(&trace->text, &event->description->schema, event->payload, field));
}

const struct trace_stack *trace_stack_of(struct trace *trace, const struct trace_event *event)
{
	return trace_detailed_stack_of(trace, event, STACK_OF_FUNCTIONS);
}

const struct trace_stack *trace_thread_stack_of(struct trace *trace, const struct trace_event *event,
						enum stack_detail detail)
{
	struct process_code *process = &trace->tasks.processes[event->thread->process->index]->code;
	return detail == STACK_OF_FUNCTIONS ? trace_code_resolve(&trace->code, process, event)
					    : trace_code_resolve_lines(&trace->code, process, event, detail);
}

const struct trace_stack *trace_detailed_stack_of(struct trace *trace, const struct trace_event *event,
						  enum stack_detail detail)
{
	struct last_stack *last = &trace->last_stacks[detail];
	if (!last->stack || last->ordinal != event->ordinal) {
		last->stack = trace_thread_stack_of(trace, event, detail);
		if (trace->async_callers.threads)
			last->stack = async_callers_apply(trace, event, last->stack, detail);
		last->ordinal = event->ordinal;
	}
	return last->stack;
}

const struct trace_frame *trace_function_at(struct trace *trace, const struct trace_process *process, uint64_t address,
					    uint64_t time_ns)
{
	return trace_code_function_at(&trace->code, &trace->tasks.processes[process->index]->code, address, time_ns);
}

size_t trace_frame_count(const struct trace *trace)
{
	return trace->interned.frame_count;
}

const struct trace_frame *trace_frame_at(const struct trace *trace, size_t index)
{
	return trace->interned.frames[index];
}
