#include "process/process_app.h"

#include "events/deps_file.h"
#include "linux/dotnet_host.h"
#include "linux/maps.h"
#include "process/model.h"

// A process has no arguments yet for a moment after its exec.
#define MAX_ATTEMPTS 3
#define MAX_COMMAND_LINE_SIZE 30000 // In UTF-16, it must fit into an event.

struct app_job {
	struct job job;
	struct process *process;
	bool is_dotnet, keeps_arguments;
	struct app *app; // NULL if the process could not be read.
	int deps_rc;
};

static void put_word(struct buffer *line, const char *word)
{
	buffer_text(line, line->size ? " " : "");
	if (*word && !strpbrk(word, " \t\n\"")) {
		buffer_text(line, word);
		return;
	}
	buffer_text(line, "\"");
	for (; *word; word++)
		buffer_printf(line, "%s%c", *word == '"' ? "\\" : "", *word);
	buffer_text(line, "\"");
}

// A new string, or NULL. The first argument is whatever the parent chose, so the program takes its place.
static char *make_command_line(const char *program, const char *assembly, struct buffer *arguments)
{
	struct buffer line = { 0 };
	// TraceEvent takes the process's name from the text before the first space, quoted or not.
	put_word(&line, strchr(program, ' ') ? basename(program) : program);
	size_t program_size = line.size;
	if (arguments) {
		const char *word = buffer_string(arguments), *end = word + arguments->size;
		while ((word += strlen(word) + 1) < end && line.size <= MAX_COMMAND_LINE_SIZE)
			put_word(&line, word);
	} else if (assembly) {
		put_word(&line, assembly);
	}
	if (line.size > MAX_COMMAND_LINE_SIZE) {
		line.size = MAX_COMMAND_LINE_SIZE;
		buffer_text(&line, "...");
	}
	char *text = line.size > program_size ? xstrdup(buffer_string(&line)) : NULL;
	buffer_free(&line);
	return text;
}

static void run_app(struct job *base)
{
	struct app_job *job = (struct app_job *)base;
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	CLEANUP(freep) char *link = proc_read_link(base->owner, "exe");
	if (!link || proc_read(base->owner, "cmdline", &arguments) < 0 || !arguments.size)
		return;
	CLEANUP(freep) char *program = path_without_deleted(link);
	CLEANUP(host_files_free) struct host_files files = dotnet_host_find_files(base->owner, program, &arguments);
	struct app *app = job->app = xcalloc(1, sizeof(*app));
	app->references = 1;
	app->command_line = make_command_line(program, files.assembly, job->keeps_arguments ? &arguments : NULL);
	if (files.assembly) {
		app_code_add(&app->code, APP_ENTRY, files.assembly);
		const char *entry = buffer_string(&app->code.lists[APP_ENTRY]);
		app->name = *entry ? xstrndup(entry, strcspn(entry, APP_LIST_SEPARATOR)) : NULL;
	}
	app->is_dotnet = job->is_dotnet;
	app->tool = dotnet_host_find_tool(program, files.assembly, &arguments);
	app->folder = app->tool.works_in_folder ? proc_read_link(base->owner, "cwd") : NULL;
	if (!job->is_dotnet || app->tool.is_in_sdk) // Its projects are Microsoft's, and not the user's.
		return;
	CLEANUP(buffer_free) struct buffer deps = { 0 };
	job->deps_rc = dotnet_host_read(base->owner, HOST_DEPS_FILE, &files, DEPS_FILE_MAX_SIZE, &deps)
			       ?: deps_file_parse(cursor_over(deps.data, deps.size), &app->code);
}

static void finish_app(struct job *base)
{
	struct app_job *job = (struct app_job *)base;
	struct process *process = job->process;
	struct process_app read = { .known = job->app };
	process->app.job = 0;
	// What was read after an exec describes the next program.
	if (job->app && !(process->replaced && process->end_ns < base->finished_ns)) {
		app_code_take_patterns(&job->app->code, &process->model->app_patterns);
		if (job->deps_rc < 0 && job->deps_rc != -ENOENT)
			gaps_add(process->model->gaps,
				 &(struct gap){ .kind = GAP_DEPS_FILE_UNUSABLE, .pid = process->pid });
		if (job->app->name)
			gaps_name_app(process->model->gaps, process->pid, job->app->name);
		process_app_free(&process->app);
		process->app = (struct process_app){ .known = TAKE(read.known), .version = process->app.version + 1 };
	}
	process_app_free(&read);
	process_unref(process);
	free(job);
}

job_id process_app_refresh(struct process *process)
{
	struct process_app *app = &process->app;
	bool keeps_arguments = process->model->keeps_command_lines;
	// For its arguments, a process is read as it starts, before it has shown whether it is .NET.
	bool is_due =
		process->runtime.is_dotnet ? !app->known || !app->known->is_dotnet : keeps_arguments && !app->known;
	if (!is_due || app->job || app->attempts == MAX_ATTEMPTS || process->end_ns)
		return app->job;
	app->attempts++;
	struct app_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_app, .finish = finish_app, .owner = process->pid, .urgent = true };
	job->process = process_ref(process);
	job->is_dotnet = process->runtime.is_dotnet;
	job->keeps_arguments = keeps_arguments;
	return app->job = jobs_submit(process->model->jobs, &job->job);
}

void process_app_inherit(struct process_app *app, const struct process_app *parent)
{
	*app = (struct process_app){ .known = parent->known, .version = parent->version };
	if (app->known)
		app->known->references++;
}

void process_app_free(struct process_app *app)
{
	struct app *known = TAKE(app->known);
	if (!known || --known->references)
		return;
	free(known->name);
	free(known->command_line);
	free(known->folder);
	app_code_free(&known->code);
	free(known);
}

enum assembly_role process_assembly_role(const struct process *process, const char *file)
{
	return app_code_role(process->app.known ? &process->app.known->code : &process->model->app_patterns, file);
}

const char *process_program_name(const struct process *process)
{
	return process->program ? (process->program[0] == '/' ? basename(process->program) : process->program) : "?";
}

const char *process_title(const struct process *process)
{
	return process->app.known && process->app.known->name ? process->app.known->name
							      : process_program_name(process);
}
