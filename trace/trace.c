#include "trace/trace.h"

#include <stdio.h>

#include "nettrace-reader/event_text.h"
#include "trace/await_sites.h"
#include "trace/file_list.h"
#include "trace/file_set.h"
#include "trace/model.h"
#include "trace/task_clock.h"

#define MAX_NOTICES 16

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
	for (size_t i = 0; i < trace->contents.file_count; i++) {
		struct model_file *file = &trace->files[i];
		trace_input_close(&file->input);
		file_repeats_free(&file->repeats);
		file_code_destroy(file->code);
		free(file->late_events.items);
	}
	for (size_t i = 0; i < trace->contents.host_count; i++) {
		free((void *)trace->hosts[i]->host.stretches);
		free(trace->hosts[i]);
	}
	free(trace->files);
	free(trace->hosts);
	free(trace->notices);
	free((void *)trace->header.keys);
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

void model_notice(struct trace *trace, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	const char *notice = trace_keep_text(trace, text);
	struct trace_contents *contents = &trace->contents;
	for (size_t i = 0; i < contents->notice_count; i++)
		if (trace->notices[i] == notice)
			return;
	if (contents->notice_count < MAX_NOTICES)
		*ARRAY_PUSH(trace->notices, contents->notice_count, trace->notice_capacity) = notice;
	contents->notices = trace->notices;
}

void model_warn_of_file(struct trace *trace, struct model_file *file, const char *cause)
{
	if (file->is_incomplete)
		return;
	file->is_incomplete = true;
	trace->contents.warning = trace->first_warning = trace->first_warning ?: trace_keep_text(trace, cause);
	if (!trace->incomplete_count++)
		return;
	CLEANUP(freep)
	char *text = xasprintf("%zu files are incomplete or damaged, such as %s", trace->incomplete_count,
			       trace->first_warning);
	trace->contents.warning = trace_keep_text(trace, text);
}

struct reading_progress model_progress(const struct trace *trace)
{
	struct reading_progress progress = { trace->contents.path ?: trace->files->input.name, .size_bytes = 0 };
	for (size_t i = 0; i < trace->contents.file_count; i++)
		progress.size_bytes += trace->files[i].input.size;
	return progress;
}

bool trace_selection_is_set(const struct trace_selection *selection)
{
	return selection->operand_count > 1 || operand_is_group(selection->operands[0]);
}

static void name_operands(struct trace *trace, const struct trace_selection *selection)
{
	const char *first = selection->operands[0];
	size_t count = selection->operand_count;
	CLEANUP(freep) char *words = file_list_shell_words(selection->operands, count);
	CLEANUP(freep) char *several = xasprintf("%s and %zu more", first, count - 1);
	trace->contents.shell_words = trace_keep_text(trace, words);
	if (count > 1 || strcmp(first, "-") != 0)
		trace->contents.path = trace_keep_text(trace, count > 1 ? several : first);
}

int trace_open_selection(const struct trace_selection *selection, struct trace **ret, struct error *err)
{
	CLEANUP(trace_destroyp) struct trace *trace = xcalloc(1, sizeof(*trace));
	trace->code.interned = trace->code.lines.interned = trace->tasks.interned = trace->types.interned =
		trace->request_index.interned = trace->async_callers.grafts.interned = &trace->interned;
	bool is_set = trace_selection_is_set(selection);
	trace->contents.is_set = trace->code.lines.is_of_set = is_set;
	trace->request_index.is_postponed = selection->postpones_requests;
	trace->postpones_witnesses = selection->postpones_requests && is_set;
	name_operands(trace, selection);
	int rc = (is_set ? file_set_choose : file_set_choose_one)(trace, selection, err)
			 ?: model_learn_files(trace, err);
	if (rc == 0)
		*ret = TAKE(trace);
	return rc;
}

int trace_open(const char *path, struct trace **ret, struct error *err)
{
	return trace_open_selection(&(struct trace_selection){ &path, .operand_count = 1 }, ret, err);
}

bool trace_host_is_named(const struct trace_host *host, const char *name)
{
	size_t length = strlen(name);
	if (length && name[length - 1] == '*')
		return strncasecmp(host->name, name, length - 1) == 0;
	return strcasecmp(host->name, name) == 0 || strcasecmp(host->machine, name) == 0;
}

const struct trace_host *process_key_host(const struct trace *trace, uint64_t key)
{
	return trace->contents.hosts[key >> 32];
}

struct pid_text pid_text(const struct trace_host *host, uint32_t pid)
{
	struct pid_text text;
	snprintf(text.text, sizeof(text.text), host->label ? "%u@%s" : "%u", pid, host->label);
	return text;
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
	return file_header_value(trace->contents.header, key);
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
				     .related_id = event->raw->related_activity_id,
				     .holes_before = event->file->holes_before };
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
	if (!event->raw->frame_count)
		return NULL;
	// The file's stacks recur, and the note spares hashing their addresses. Processes may share one.
	const struct nettrace_stack_note *note = event->raw->stack_note;
	if (detail == STACK_OF_FUNCTIONS && note && note->key == event->thread->process)
		return note->value;
	struct process_code *process = model_code_of(trace, event->file, event->thread->process);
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

const struct trace_frame *trace_function_at(struct trace *trace, const struct recorded_file *file,
					    const struct trace_process *process, uint64_t address, uint64_t time_ns)
{
	return trace_code_function_at(&trace->code, model_code_of(trace, file, process), address, time_ns);
}

size_t trace_frame_count(const struct trace *trace)
{
	return trace->interned.frame_count;
}

const struct trace_frame *trace_frame_at(const struct trace *trace, size_t index)
{
	return trace->interned.frames[index];
}
