// Makes targets of the processes that enter a recorded cgroup from outside, as with `docker exec` or a service's
// restart. Their descendants then follow by themselves.
#include "base/cursor.h"
#include "linux/cgroup.h"
#include "linux/clock.h"
#include "record/sources/source.h"

#define POLL_INTERVAL_NS (250 * NS_PER_MS)
#define EAGER_INTERVAL_NS (10 * NS_PER_MS) // A poll's end starts a round, which must not start the next poll.

struct group_source {
	struct event_source source;
	const struct source_context *context;
	struct poll_job *job;
	uint64_t polled_ns, eager_until_ns, seen_serial;
};

struct poll_job {
	struct job job;
	struct group_source *source; // NULL once the source is destroyed.
	struct buffer paths;	     // Each with its final zero.
	struct buffer pids;
};

static void run_poll(struct job *base)
{
	struct poll_job *job = (struct poll_job *)base;
	for (struct cursor paths = cursor_over(job->paths.data, job->paths.size); paths.left;)
		cgroup_list_processes(cursor_string(&paths), &job->pids);
}

static void select_process(const struct source_context *context, pid_t pid, uint64_t time_ns)
{
	struct process *process = model_process(pipeline_model(context->pipeline), pid, time_ns);
	if (process->selects_children)
		return;
	if (context->dotnet && !process->selected && process->runtime.coreclr_mapped_ns)
		dotnet_hint_start(context->dotnet, pid, basename(process->program ?: ""),
				  process->runtime.coreclr_mapped_ns);
	if (process->end_ns)
		return;
	bool was_selected = process->selected;
	process->selected = process->selects_children = true;
	if (context->kernel->bpf)
		bpf_programs_add_target(context->kernel->bpf, pid, true);
	if (context->dotnet && !was_selected) {
		dotnet_hint(context->dotnet, pid, HINT_EXISTING);
		dotnet_hint(context->dotnet, pid, process->start_ns ? HINT_MAY_START : HINT_NEW_THREAD);
	}
}

static void finish_poll(struct job *base)
{
	struct poll_job *job = (struct poll_job *)base;
	if (job->source) {
		job->source->job = NULL;
		for (struct cursor pids = cursor_over(job->pids.data, job->pids.size); pids.left;)
			select_process(job->source->context, cursor_u32(&pids), UINT64_MAX);
	}
	buffer_free(&job->paths);
	buffer_free(&job->pids);
	free(job);
}

// A process usually enters a group between its fork and its exec, or just after. So poll in every round for a while
// once the model has a new process.
static void drain(struct event_source *base, uint64_t until_ns)
{
	struct group_source *source = (struct group_source *)base;
	struct model *model = pipeline_model(source->context->pipeline);
	if (model->last_serial != source->seen_serial)
		source->eager_until_ns = until_ns + POLL_INTERVAL_NS;
	source->seen_serial = model->last_serial;
	uint64_t interval_ns = until_ns < source->eager_until_ns ? EAGER_INTERVAL_NS : POLL_INTERVAL_NS;
	if (source->job || until_ns < source->polled_ns + interval_ns)
		return;
	source->polled_ns = until_ns;
	struct poll_job *job = source->job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_poll, .finish = finish_poll, .urgent = true };
	job->source = source;
	buffer_put(&job->paths, source->context->targets->groups.data, source->context->targets->groups.size);
	jobs_submit(model->jobs, &job->job);
}

static void destroy(struct event_source *base)
{
	struct group_source *source = (struct group_source *)base;
	if (source->job)
		source->job->source = NULL;
	free(source);
}

int group_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	(void)err;
	if (!context->targets->groups.size || context->targets->machine)
		return 0;
	struct group_source *source = xmalloc(sizeof(*source));
	*source = (struct group_source){ .source = { .drain = drain, .destroy = destroy }, .context = context };
	*ret = &source->source;
	return 0;
}
