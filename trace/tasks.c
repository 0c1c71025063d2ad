#include "trace/tasks.h"

#include "base/text.h"
#include "nettrace-reader/event_text.h"

#define MAX_NAMELESS_DISTANCE 256 // In processes.
#define LATEST_AFTER_EXIT_NS (5 * NS_PER_S)

void trace_tasks_free(struct trace_tasks *tasks)
{
	for (size_t i = 0; i < tasks->process_count; i++) {
		map_free(&tasks->processes[i]->threads);
		free(tasks->processes[i]);
	}
	for (size_t i = 0; i < tasks->thread_count; i++)
		free(tasks->threads[i]);
	free(tasks->processes);
	free(tasks->threads);
	map_free(&tasks->first_by_key);
	buffer_free(&tasks->text);
}

static struct task_process *add_process(struct trace_tasks *tasks, struct map *by_pid, const struct trace_event *event)
{
	struct task_process *task = xcalloc(1, sizeof(*task));
	task->process = (struct trace_process){ .index = tasks->process_count,
						.pid = event->raw->pid,
						.host = event->file->host,
						.key = process_key(event->file->host, event->raw->pid),
						.name = "",
						.program = "",
						.arguments = "" };
	task->first_ordinal = event->ordinal;
	task->first_file = event->file;
	*ARRAY_PUSH(tasks->processes, tasks->process_count, tasks->process_capacity) = task;
	struct task_process *earlier = map_put(by_pid, event->raw->pid, task);
	if (earlier) {
		earlier->successor = task;
		struct trace_process *ended = &earlier->process;
		uint64_t seen_ns = earlier->last_file->start_ns;
		if (!ended->has_ended)
			ended->life.end_ns = trace_has_hole_between(ended, seen_ns, event->time_ns)
						     ? trace_covered_until(ended, seen_ns)
						     : event->time_ns;
		ended->has_ended = true;
	} else {
		map_put(&tasks->first_by_key, task->process.key, task);
	}
	return task;
}

static struct trace_thread *thread_of(struct trace_tasks *tasks, struct task_process *task, uint64_t tid)
{
	struct trace_thread *thread = map_get(&task->threads, tid);
	if (thread)
		return thread;
	thread = xmalloc(sizeof(*thread));
	*thread = (struct trace_thread){ tasks->thread_count, tid, &task->process, "" };
	map_put(&task->threads, tid, thread);
	task->first_thread = task->first_thread ?: thread;
	*ARRAY_PUSH(tasks->threads, tasks->thread_count, tasks->thread_capacity) = thread;
	return thread;
}

// NULL if it is missing or empty.
static const char *text_field(struct trace_tasks *tasks, const struct trace_event *event, const char *name)
{
	const char *text = event_field_text(&tasks->text, &event->description->schema, event->payload, name);
	return *text ? intern_text(tasks->interned, text) : NULL;
}

// A kernel thread's name, such as kworker/0:1, is no path.
static const char *program_name(struct trace_tasks *tasks, const char *path)
{
	const char *slash = *path == '/' || *path == '.' ? strrchr(path, '/') : NULL;
	return intern_text(tasks->interned, slash ? slash + 1 : path);
}

// The runtime gives the assembly's full path as the first argument, without quotes even if it has spaces. Where the
// arguments are as they were typed, the host's options may come first, or the line may be a command of the SDK.
static void learn_entry_assembly(struct trace_tasks *tasks, struct trace_process *process)
{
	static const char extension[] = ".dll";
	const char *first = process->arguments + strspn(process->arguments, " ");
	const char *end = strcasestr(first, extension);
	while (end && !strchr("\" ", end[strlen(extension)]))
		end = strcasestr(end + 1, extension);
	size_t plain_length = strcspn(first, "/\\\". ");
	if (!end || (first[plain_length] == ' ' && *first != '-' && !text_starts_with(first, "exec ")))
		return;
	const char *start = end;
	while (start > first && !strchr("/\\\"", start[-1]))
		start--;
	if (start == end)
		return;
	process->name = process->app = intern_bytes(tasks->interned, start, end - start);
	end += strlen(extension);
	process->arguments = end + (*end == '"');
}

// The runtime's traces may come from Windows, where the program may be in quotes, or have spaces although it is not.
static void learn_command_line(struct trace_tasks *tasks, struct trace_process *process, const char *line)
{
	static const char extension[] = ".exe";
	const size_t extension_length = strlen(extension);
	bool is_quoted = *line == '"';
	const char *start = line + is_quoted, *end = strchrnul(start, is_quoted ? '"' : ' ');
	const char *later_extension =
		!is_quoted && strncmp(line + 1, ":\\", 2) == 0 ? strcasestr(line, extension) : NULL;
	if (later_extension && strchr(" ", later_extension[extension_length]))
		end = later_extension + extension_length;
	process->command_line = line;
	process->arguments = end + (is_quoted && *end);
	for (const char *at = start; at < end; at++)
		if (*at == '/' || *at == '\\')
			start = at + 1;
	if ((size_t)(end - start) > extension_length &&
	    strncasecmp(end - extension_length, extension, extension_length) == 0)
		end -= extension_length;
	if (!*process->program)
		process->name = process->program = intern_bytes(tasks->interned, start, end - start);
	if (strcmp(process->program, "dotnet") == 0)
		learn_entry_assembly(tasks, process);
}

static void learn_assemblies(struct trace_tasks *tasks, struct trace_process *process, const struct trace_event *event)
{
	const char *list_name = text_field(tasks, event, "List"), *names = text_field(tasks, event, "Names");
	for (int list = 0; list_name && names && list < APP_LIST_COUNT; list++) {
		if (strcmp(list_name, app_list_name(list)) != 0)
			continue;
		app_code_add_all(&tasks->interned->app_code, list, names);
		if (list == APP_ENTRY)
			process->name = process->app = names;
	}
}

static void label_process(struct trace_tasks *tasks, struct trace_process *process)
{
	CLEANUP(freep) char *label = xasprintf("%s [%s]", process->name, process->pod.path);
	process->pod.label = intern_text(tasks->interned, label);
}

static void learn_pod(struct trace_tasks *tasks, struct trace_process *process, const struct trace_event *event)
{
	struct trace_pod pod = { text_field(tasks, event, "Namespace"), text_field(tasks, event, "Pod"),
				 .container = text_field(tasks, event, "Container") };
	if (!pod.namespace || !pod.name)
		return;
	CLEANUP(freep)
	char *path = xasprintf("%s/%s%s%s", pod.namespace, pod.name, pod.container ? "/" : "", pod.container ?: "");
	pod.path = intern_text(tasks->interned, path);
	process->pod = pod;
	// What ran in the container before the kubelet had noted its name.
	size_t first = tasks->process_count - MIN(tasks->process_count, MAX_NAMELESS_DISTANCE);
	for (size_t i = first; pod.container && process->container_id && i < tasks->process_count; i++) {
		struct trace_process *earlier = &tasks->processes[i]->process;
		if (earlier->container_id == process->container_id && earlier->pod.path && !earlier->pod.container) {
			earlier->pod = pod;
			label_process(tasks, earlier);
		}
	}
}

static void learn_about_process(struct trace_tasks *tasks, struct task_process *task, const struct trace_event *event)
{
	struct trace_process *process = &task->process;
	enum event_role role = event->type->role;
	if (role == ROLE_PROCESS_EXISTS && task->announced_in && task->announced_in != event->file)
		return; // Each file says it anew.
	const char *earlier_name = process->name;
	if (role == ROLE_PROCESS_CREATE || role == ROLE_PROCESS_EXISTS) {
		process->program = program_name(tasks, text_field(tasks, event, "Name") ?: "");
		process->name = process->app ?: process->program;
		task->announced_in = event->file;
		process->life.is_new = role == ROLE_PROCESS_CREATE;
		process->life.start_ns = process->life.is_new ? event->time_ns : 0;
	} else if (role == ROLE_ASSEMBLIES) {
		learn_assemblies(tasks, process, event);
	} else if (role == ROLE_RUNTIME) {
		process->runtime = (struct reached_runtime){ true, trace_event_number(event, "EventSources"),
							     trace_event_number(event, "Version") };
	} else if (role == ROLE_ATTACHED && (!process->attached_ns || event->file == task->first_file)) {
		process->attached_ns = event->time_ns;
	} else if (role == ROLE_PROCESS_EXIT) {
		process->has_ended = true;
		process->life.end_ns = event->time_ns;
	} else if (role == ROLE_PROCESS_STATUS) {
		process->life.has_status = true;
		process->life.exit_code = (int32_t)trace_event_number(event, "ExitCode");
		process->life.signal = (int32_t)trace_event_number(event, "Signal");
	} else if (role == ROLE_SDK_TOOL) {
		process->is_sdk_tool = true;
		process->command = text_field(tasks, event, "Command");
		process->folder = text_field(tasks, event, "Folder");
	} else if (role == ROLE_PROCESS_INFO) {
		process->life.parent_pid = trace_event_number(event, "ParentPid");
		process->container_id = text_field(tasks, event, "ContainerId");
	} else if (role == ROLE_POD) {
		learn_pod(tasks, process, event);
	} else if (role == ROLE_RUNTIME_PROCESS_INFO && !process->command_line) {
		const char *line = text_field(tasks, event, "CommandLine");
		if (line)
			learn_command_line(tasks, process, line);
	}
	if (process->pod.path && (!process->pod.label || process->name != earlier_name))
		label_process(tasks, process);
}

// Between two files, the pid may have passed to another process unseen.
static bool announces_another(struct trace_tasks *tasks, const struct task_process *task,
			      const struct trace_event *event)
{
	enum event_role role = event->type->role;
	if (role != ROLE_PROCESS_EXISTS || !task->announced_in || task->announced_in == event->file)
		return role == ROLE_PROCESS_CREATE && task->announced_in;
	const struct trace_process *process = &task->process;
	return process->program != program_name(tasks, text_field(tasks, event, "Name") ?: "") ||
	       (process->has_ended && (event->time_ns > process->life.end_ns + LATEST_AFTER_EXIT_NS ||
				       trace_has_hole_between(process, process->life.end_ns, event->time_ns)));
}

void trace_tasks_learn(struct trace_tasks *tasks, struct map *by_pid, struct trace_event *event)
{
	const struct nettrace_event *raw = event->raw;
	struct task_process *task = map_get(by_pid, raw->pid);
	if (!task || announces_another(tasks, task, event))
		task = add_process(tasks, by_pid, event);
	task->last_file = event->file;
	learn_about_process(tasks, task, event);

	struct trace_thread *thread = thread_of(tasks, task, raw->tid);
	event->thread = thread;
	if (raw->thread_name && strcmp(raw->thread_name, thread->name) != 0)
		thread->name = intern_text(tasks->interned, raw->thread_name);
	if (event->type->role == ROLE_THREAD_NAME) {
		uint64_t tid = event_field_number(&event->description->schema, event->payload, "ThreadID", raw->tid);
		thread_of(tasks, task, tid)->name = text_field(tasks, event, "ThreadName") ?: "";
	}
}

bool trace_tasks_know(const struct map *by_pid, const struct trace_event *event)
{
	const struct task_process *task = map_get(by_pid, event->raw->pid);
	return task && map_get(&task->threads, event->raw->tid);
}

void trace_tasks_complete(struct trace_tasks *tasks)
{
	for (size_t i = 0; i < tasks->process_count; i++) {
		const struct task_process *task = tasks->processes[i];
		struct trace_process *process = &tasks->processes[i]->process;
		uint64_t first_ns = task->first_file->start_ns, last_ns = task->last_file->end_ns;
		process->recorded =
			(struct time_stretch){ process->life.is_new ? first_ns : trace_covered_since(process, first_ns),
					       process->has_ended ? MAX(last_ns, process->life.end_ns)
								  : trace_covered_until(process, last_ns) };
	}
}

inline struct task_process *trace_tasks_process_of(const struct trace_tasks *tasks, struct map *by_pid,
						   const struct trace_event *event)
{
	struct task_process *task = map_get(by_pid, event->raw->pid);
	if (task && (!task->successor || task->successor->first_ordinal > event->ordinal))
		return task;
	task = task ?: map_get(&tasks->first_by_key, process_key(event->file->host, event->raw->pid));
	while (task && task->successor && task->successor->first_ordinal <= event->ordinal)
		task = task->successor;
	if (task)
		map_put(by_pid, event->raw->pid, task);
	return task;
}

const struct trace_thread *trace_tasks_find(const struct trace_tasks *tasks, struct map *by_pid,
					    const struct trace_event *event)
{
	const struct task_process *task = trace_tasks_process_of(tasks, by_pid, event);
	return task ? map_get(&task->threads, event->raw->tid) : NULL;
}
