#include "report/tasks.h"

#include "base/text.h"
#include "nettrace-reader/event_text.h"

void tasks_free(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->process_count; i++) {
		map_free(&tasks->processes[i]->threads);
		process_code_free(&tasks->processes[i]->code);
		free(tasks->processes[i]);
	}
	for (size_t i = 0; i < tasks->thread_count; i++)
		free(tasks->threads[i]);
	free(tasks->processes);
	free(tasks->threads);
	map_free(&tasks->current);
	buffer_free(&tasks->text);
}

static struct task_process *add_process(struct tasks *tasks, uint32_t pid, uint64_t ordinal)
{
	struct task_process *process = xcalloc(1, sizeof(*process));
	process->view = (struct view_process){ .index = tasks->process_count, .pid = pid, .name = "" };
	process->first_ordinal = ordinal;
	*ARRAY_PUSH(tasks->processes, tasks->process_count, tasks->process_capacity) = process;
	struct task_process *earlier = map_put(&tasks->current, pid, process);
	if (earlier)
		earlier->successor = process;
	return process;
}

static struct task_thread *thread_of(struct tasks *tasks, struct task_process *process, uint64_t tid)
{
	struct task_thread *thread = map_get(&process->threads, tid);
	if (thread)
		return thread;
	thread = xcalloc(1, sizeof(*thread));
	thread->view = (struct view_thread){ tasks->thread_count, tid, &process->view, "" };
	thread->process = process;
	map_put(&process->threads, tid, thread);
	*ARRAY_PUSH(tasks->threads, tasks->thread_count, tasks->thread_capacity) = thread;
	return thread;
}

// NULL if it is missing or empty.
static const char *text_field(struct tasks *tasks, const struct view_event *event, const char *name)
{
	const char *text = event_field_text(&tasks->text, event->schema, event->payload, name);
	return *text ? intern_text(tasks->interned, text) : NULL;
}

// A kernel thread's name, such as kworker/0:1, is no path.
static const char *program_name(struct tasks *tasks, const char *path, size_t length)
{
	const char *slash = *path == '/' || *path == '.' ? memrchr(path, '/', length) : NULL;
	const char *name = slash ? slash + 1 : path;
	return intern_bytes(tasks->interned, name, path + length - name);
}

static void learn_about_process(struct tasks *tasks, struct task_process *process, const struct view_event *event)
{
	struct view_process *view = &process->view;
	enum event_role role = event->type->role;
	if (role == ROLE_PROCESS_CREATE || role == ROLE_PROCESS_EXISTS) {
		const char *path = text_field(tasks, event, "Name") ?: "";
		view->name = program_name(tasks, path, strlen(path));
		process->announced = true;
	} else if (role == ROLE_PROCESS_INFO) {
		view->container_id = text_field(tasks, event, "ContainerId");
	} else if (role == ROLE_RUNTIME_PROCESS_INFO && !view->command_line) {
		view->command_line = text_field(tasks, event, "CommandLine");
		if (view->command_line && !*view->name)
			view->name = program_name(tasks, view->command_line, strcspn(view->command_line, " "));
	}
}

struct task_thread *tasks_learn(struct tasks *tasks, const struct view_event *event, uint64_t ordinal)
{
	const struct nettrace_event *raw = event->raw;
	struct task_process *process = map_get(&tasks->current, raw->pid);
	if (!process || (event->type->role == ROLE_PROCESS_CREATE && process->announced))
		process = add_process(tasks, raw->pid, ordinal);
	learn_about_process(tasks, process, event);

	struct task_thread *thread = thread_of(tasks, process, raw->tid);
	if (raw->thread_name && strcmp(raw->thread_name, thread->view.name) != 0)
		thread->view.name = intern_text(tasks->interned, raw->thread_name);
	if (event->type->role == ROLE_THREAD_NAME) {
		uint64_t tid = event_field_number(event->schema, event->payload, "ThreadID", raw->tid);
		thread_of(tasks, process, tid)->view.name = text_field(tasks, event, "ThreadName") ?: "";
	}
	return thread;
}

void tasks_rewind(struct tasks *tasks)
{
	for (size_t i = tasks->process_count; i > 0; i--)
		map_put(&tasks->current, tasks->processes[i - 1]->view.pid, tasks->processes[i - 1]);
}

struct task_thread *tasks_find(struct tasks *tasks, const struct nettrace_event *event, uint64_t ordinal)
{
	struct task_process *process = map_get(&tasks->current, event->pid);
	if (process && process->successor && process->successor->first_ordinal == ordinal) {
		process = process->successor;
		map_put(&tasks->current, event->pid, process);
	}
	return process ? map_get(&process->threads, event->tid) : NULL;
}

static bool names_task(const char *wanted, uint64_t id, const char *name)
{
	char *end;
	bool is_id = *wanted >= '0' && *wanted <= '9' && strtoull(wanted, &end, 10) == id && !*end;
	return is_id || (*name && strcasecmp(wanted, name) == 0);
}

// Most .NET processes are called dotnet, and people know them by the assembly that they run. rec-trace's own traces
// have no command lines, so there any of the process's assemblies will do.
static bool runs_assembly(const struct task_process *process, const char *wanted)
{
	const char *line = process->view.command_line;
	if (strcmp(process->view.name, "dotnet") != 0)
		return false;
	if (!line)
		return process_code_has_assembly(&process->code, wanted);
	const char *end = strstr(line, ".dll");
	size_t length = strlen(wanted);
	if (!end || (size_t)(end - line) <= length)
		return false;
	const char *start = end - length;
	return strncasecmp(start, wanted, length) == 0 && strchr("/ ", start[-1]);
}

static int reject_filter(const char *what, const struct nearest_name *nearest, struct error *err)
{
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no %s '%s'", what, nearest->typed);
	if (nearest->best)
		error_advise(err, "Did you mean '%s'?", nearest->best);
	else
		error_advise(err, "rec-trace report lists the processes and threads.");
	return -ESRCH;
}

int tasks_filter(struct tasks *tasks, const struct view_filter *filter, struct error *err)
{
	struct nearest_name near_process = { .typed = filter->process }, near_thread = { .typed = filter->thread };
	bool any_process = false, any_thread = false;
	for (size_t i = 0; i < tasks->thread_count; i++) {
		struct task_thread *thread = tasks->threads[i];
		const struct view_process *process = thread->view.process;
		bool in_process = !filter->process || names_task(filter->process, process->pid, process->name) ||
				  runs_assembly(thread->process, filter->process);
		bool is_thread = !filter->thread || names_task(filter->thread, thread->view.tid, thread->view.name);
		if (!in_process && *process->name)
			nearest_name_offer(&near_process, process->name);
		else if (in_process && !is_thread && *thread->view.name)
			nearest_name_offer(&near_thread, thread->view.name);
		thread->filtered_out = !in_process || !is_thread;
		any_process |= in_process;
		any_thread |= !thread->filtered_out;
	}
	if (filter->process && !any_process)
		return reject_filter("process", &near_process, err);
	if (filter->thread && !any_thread)
		return reject_filter(filter->process ? "thread in that process called" : "thread", &near_thread, err);
	return 0;
}
