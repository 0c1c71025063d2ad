// Further passes over one file, for what the first pass did not keep. They may run within a scan.
#include "trace/model.h"

struct file_pass {
	struct trace *trace;
	struct model_file *file;
	uint64_t roles;
	void (*visit)(struct trace *trace, const struct trace_event *event);
	struct map processes_by_pid;
	uint64_t count;
};

static void visit_event(void *context, const struct nettrace_event *raw)
{
	struct file_pass *pass = context;
	if (pass->count == pass->file->event_count)
		return;
	struct trace_event event = model_event(pass->file, raw, trace_event_types_describe(&pass->trace->types, raw),
					       pass->file->first_ordinal + pass->count++);
	raw->metadata->is_unwanted = !event.type || !(pass->roles & ROLE_BIT(event.type->role));
	if (raw->metadata->is_unwanted)
		return;
	// A repeat may be on a thread that the first pass did not meet.
	struct task_process *task = trace_tasks_process_of(&pass->trace->tasks, &pass->processes_by_pid, &event);
	if (!task)
		return;
	event.thread = map_get(&task->threads, raw->tid) ?: task->first_thread;
	pass->visit(pass->trace, &event);
}

static void skip_event(void *context)
{
	struct file_pass *pass = context;
	pass->count += pass->count < pass->file->event_count;
}

static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	trace_event_types_forget(metadata);
}

void model_read_file(struct trace *trace, struct model_file *file, uint64_t roles,
		     void (*visit)(struct trace *trace, const struct trace_event *event))
{
	static const struct nettrace_handlers handlers = { .forget = forget_metadata,
							   .event = visit_event,
							   .skipped = skip_event,
							   .ignores_frames = true,
							   .ignores_checksums = true };
	struct file_pass pass = { trace, file, roles, visit, .count = 0 };
	struct input_feed feed = { &file->input, .reader = nettrace_reader_create(&handlers, &pass) };
	struct error err;
	if (input_feed_all(&feed, &err) < 0)
		model_warn_of_file(trace, file, err.cause);
	nettrace_reader_destroy(feed.reader);
	map_free(&pass.processes_by_pid);
}

static void learn_code(struct trace *trace, const struct trace_event *event)
{
	trace_code_learn(&trace->code, model_file_of(event->file)->code, event);
	// The first tells all that they can.
	event->raw->metadata->is_unwanted = event->type->role == ROLE_CPU_SAMPLE;
}

struct process_code *model_code_of(struct trace *trace, const struct recorded_file *file,
				   const struct trace_process *process)
{
	struct model_file *own = model_file_of(file);
	if (!own->code) {
		if (!own->is_being_scanned) {
			if (trace->spare_file)
				file_code_destroy(TAKE(trace->spare_file->code));
			trace->spare_file = own;
		}
		own->code = xcalloc(1, sizeof(*own->code));
		model_read_file(trace, own, CODE_ROLES, learn_code);
	}
	own->code->has_return_addresses = !own->recorder;
	return file_code_of(&trace->code, own->code, process);
}
