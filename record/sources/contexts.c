// Tells the BPF programs where each .NET process keeps its threads' contexts, so that CPU samples and waits get the id
// of the activity that their thread works for. It gives no events.
//
// The search needs a managed Thread, which an app that has used no task or thread lacks. So it is repeated while the
// process does something, at growing intervals, and at once when the process shows its first activity.
#include "base/time_units.h"
#include "dotnet/managed_threads.h"
#include "record/sources/source.h"

#define MAX_SEARCHED_THREADS 32
#define FIRST_RETRY_NS (20 * NS_PER_MS)
#define LAST_RETRY_NS (10 * NS_PER_S)

struct layout_job {
	struct job job;
	struct searched_process *searched; // NULL once nobody waits for it.
	struct managed_thread threads[MAX_SEARCHED_THREADS];
	size_t thread_count;
	bool is_found;
	struct context_layout layout;
};

struct searched_process {
	struct context_source *source;
	uint64_t serial;
	struct layout_job *job;
	uint64_t tried_ns, delay_ns;
	bool had_activities; // When the last try began.
	bool is_found;
};

struct context_source {
	struct event_source source;
	const struct source_context *context;
	struct model *model;
	struct map searched; // By pid.
};

static void run_search(struct job *base)
{
	struct layout_job *job = (struct layout_job *)base;
	job->is_found = context_layout_find(job->threads, job->thread_count, &job->layout);
}

static void finish_search(struct job *base)
{
	CLEANUP(freep) struct layout_job *job = (struct layout_job *)base;
	struct searched_process *searched = job->searched;
	if (!searched)
		return;
	const struct source_context *context = searched->source->context;
	searched->job = NULL;
	searched->is_found = job->is_found && bpf_programs_set_layout(context->kernel->bpf, base->owner, &job->layout);
	searched->delay_ns = MIN(searched->delay_ns * 3 / 2 ?: FIRST_RETRY_NS, LAST_RETRY_NS);
}

static void searched_process_destroy(struct searched_process *searched)
{
	if (searched && searched->job)
		searched->job->searched = NULL;
	free(searched);
}

static void search(struct context_source *source, const struct process *process, uint64_t now_ns)
{
	struct searched_process *searched = map_get(&source->searched, process->pid);
	if (!searched || searched->serial != process->serial) {
		searched = xmalloc(sizeof(*searched));
		*searched = (struct searched_process){ source, .serial = process->serial };
		searched_process_destroy(map_put(&source->searched, process->pid, searched));
	}
	const struct process_runtime *runtime = &process->runtime;
	bool is_due =
		!searched->tried_ns || runtime->has_activities != searched->had_activities ||
		(runtime->last_event_ns > searched->tried_ns && now_ns >= searched->tried_ns + searched->delay_ns);
	if (searched->is_found || searched->job || !is_due)
		return;
	searched->tried_ns = now_ns;
	searched->had_activities = runtime->has_activities;
	struct layout_job *job = searched->job = xmalloc(sizeof(*job));
	*job = (struct layout_job){
		{ .run = run_search, .finish = finish_search, .owner = process->pid, .urgent = true },
		.searched = searched
	};
	job->thread_count = bpf_programs_list_threads(source->context->kernel->bpf, process->pid, job->threads,
						      MAX_SEARCHED_THREADS);
	jobs_submit(source->model->jobs, &job->job);
}

static void forget_ended(struct context_source *source)
{
	struct searched_process *searched;
	MAP_FOR_EACH(searched, &source->searched) {
		uint64_t pid = MAP_KEY(searched, &source->searched);
		if (!map_get(&source->model->processes, pid)) {
			searched_process_destroy(map_remove(&source->searched, pid));
			return; // The next round takes the next.
		}
	}
}

static bool runs_dotnet(const struct process *process)
{
	return process->selected && process->runtime.is_dotnet && process->runtime.jit_source_set_ns &&
	       !process->end_ns;
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct context_source *source = (struct context_source *)base;
	const struct process *process;
	MAP_FOR_EACH(process, &source->model->processes)
		if (runs_dotnet(process))
			search(source, process, until_ns);
	forget_ended(source);
}

static bool is_ready(struct event_source *base)
{
	const struct searched_process *searched;
	MAP_FOR_EACH(searched, &((struct context_source *)base)->searched)
		if (!searched->delay_ns)
			return false;
	return true;
}

static void stop(struct event_source *base)
{
	struct context_source *source = (struct context_source *)base;
	const struct process *process;
	MAP_FOR_EACH(process, &source->model->processes) {
		const struct searched_process *searched = map_get(&source->searched, process->pid);
		if (searched && !searched->is_found && !searched->job && searched->had_activities)
			gaps_add(&source->context->summary->gaps,
				 &(struct gap){ .kind = GAP_CONTEXTS_NOT_FOUND,
						.pid = process->pid,
						.process_name = process_title(process) });
	}
}

static void destroy(struct event_source *base)
{
	struct context_source *source = (struct context_source *)base;
	struct searched_process *searched;
	MAP_FOR_EACH(searched, &source->searched)
		searched_process_destroy(searched);
	map_free(&source->searched);
	free(source);
}

int context_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	(void)err;
	if (!context->dotnet || !settings_want_contexts(context->settings))
		return 0;
	if (!context->kernel->bpf) {
		if (context->kernel->has_perf)
			gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_CONTEXTS_WITHOUT_BPF });
		return 0;
	}
	struct context_source *source = xmalloc(sizeof(*source));
	*source = (struct context_source){ { .is_ready = is_ready, .drain = drain, .stop = stop, .destroy = destroy },
					   context,
					   .model = pipeline_model(context->pipeline) };
	*ret = &source->source;
	return 0;
}
