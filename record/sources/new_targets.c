// Finds the processes that come to match the targets' rules during the recording, as with `docker exec` or a service's
// restart. Each new process is checked a few times while it is young. An older one can only be moved into a cgroup,
// which the group's list shows. Where those two ways are closed, all processes are checked now and then.
#include "base/cursor.h"
#include "base/timespec.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/clock.h"
#include "record/sources/source.h"

#define POLL_INTERVAL_NS (250 * NS_PER_MS)
#define SWEEP_REST_FACTOR 200 // Checking all processes takes at most half a percent of a CPU.
// A child has its parent's name until its exec, which nearly always comes sooner.
#define LEAST_NAMED_FORK_AGE_NS (100 * NS_PER_MS)

// A process may enter its group, get its arguments or rename itself a moment after its start.
static const uint64_t check_ages_ns[] = { 0, 30 * NS_PER_MS, 200 * NS_PER_MS, NS_PER_S };

struct new_target_source {
	struct event_source source;
	const struct source_context *context;
	struct model *model;
	LIST_HEAD(, match_job) jobs;
	uint64_t next_poll_ns, next_sweep_ns; // The first is UINT64_MAX while a poll runs.
};

struct found_target {
	pid_t pid;
	unsigned match;
};

// It checks its owner; or, without one, polls.
struct match_job {
	struct job job;
	LIST_ENTRY(match_job) link;
	struct new_target_source *source; // NULL once the source is destroyed.
	struct target_rules *rules;
	struct buffer listed_groups;
	bool may_sweep, must_sweep;
	uint64_t sweep_ns; // The CPU time that checking all processes took.
	struct found_target *found;
	size_t count, capacity;
};

static void add_found(struct match_job *job, pid_t pid, unsigned match)
{
	if (match)
		*ARRAY_PUSH(job->found, job->count, job->capacity) = (struct found_target){ pid, match };
}

static void run_check(struct job *base)
{
	struct match_job *job = (struct match_job *)base;
	add_found(job, base->owner, target_rules_match(job->rules, base->owner));
}

static void run_poll(struct job *base)
{
	struct match_job *job = (struct match_job *)base;
	CLEANUP(buffer_free) struct buffer members = { 0 };
	const char *path;
	BUFFER_FOR_EACH_STRING(path, &job->listed_groups)
		job->must_sweep |= !cgroup_list_processes(cgroup_root(), path, &members);
	for (struct cursor pids = cursor_over(members.data, members.size); pids.left;)
		add_found(job, cursor_u32(&pids), MATCHES_GROUP);
	if (!job->may_sweep || !job->must_sweep)
		return;
	uint64_t start_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t count;
	CLEANUP(freep) pid_t *all = proc_list_processes(&count);
	for (size_t i = 0; i < count; i++)
		add_found(job, all[i], target_rules_match(job->rules, all[i]));
	job->sweep_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void begin_recording(const struct source_context *context, struct process *process)
{
	const char *name = basename(process->program ?: "process");
	if (context->dotnet && process->runtime.coreclr_mapped_ns)
		dotnet_hint_start(context->dotnet, process->pid, name, process->runtime.coreclr_mapped_ns);
	if (process->end_ns)
		return;
	pipeline_select(context->pipeline, process);
	if (context->dotnet) {
		dotnet_hint(context->dotnet, process->pid, HINT_EXISTING);
		dotnet_hint(context->dotnet, process->pid, process->start_ns ? HINT_MAY_START : HINT_NEW_THREAD);
	}
	struct kernel_access *kernel = context->kernel;
	// Events on threads reach only the descendants of those, and only such processes have a known start.
	if (kernel->scope.tid_count && !process->start_ns && context->settings->kernel_sources)
		gaps_add(&context->summary->gaps,
			 &(struct gap){ .kind = GAP_NEW_TARGET_HIDDEN, .pid = process->pid, .process_name = name });
	if (!kernel->uncovered.pid)
		kernel->uncovered = (struct uncovered_target){ process->pid, process->start_ns ?: clock_now_ns(),
							       GAP_NEW_TARGET_LATE };
}

static void select_process(struct new_target_source *source, struct found_target found, uint64_t time_ns)
{
	const struct source_context *context = source->context;
	struct process *process = model_process(source->model, found.pid, time_ns);
	if (process->replaced) // The answer may be about the next program, which gets its own checks.
		return;
	if (process->is_fork && time_ns < process->start_ns + LEAST_NAMED_FORK_AGE_NS)
		found.match &= ~MATCHES_NAME;
	if (!found.match)
		return;
	if (!process->selected)
		begin_recording(context, process);
	if (process->end_ns)
		return;
	targets_add_match(context->targets, process, found.match);
	if (context->kernel->bpf)
		bpf_programs_add_target(context->kernel->bpf, process->pid, process->selects_children);
}

static void finish_match(struct job *base)
{
	struct match_job *job = (struct match_job *)base;
	struct new_target_source *source = job->source;
	if (source) {
		LIST_REMOVE(job, link);
		for (size_t i = 0; i < job->count; i++)
			select_process(source, job->found[i], base->submitted_ns);
		if (!base->owner)
			source->next_poll_ns = base->submitted_ns + POLL_INTERVAL_NS;
		if (job->sweep_ns)
			source->next_sweep_ns = base->submitted_ns + SWEEP_REST_FACTOR * job->sweep_ns;
	}
	target_rules_unref(job->rules);
	buffer_free(&job->listed_groups);
	free(job->found);
	free(job);
}

static struct match_job *add_job(struct new_target_source *source, void (*run)(struct job *job), pid_t owner)
{
	struct match_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run, .finish = finish_match, .owner = owner, .urgent = true };
	job->source = source;
	job->rules = source->context->targets->rules;
	job->rules->references++;
	LIST_INSERT_HEAD(&source->jobs, job, link);
	return job;
}

static void check_newcomers(struct new_target_source *source, uint64_t now_ns)
{
	struct targets *targets = source->context->targets;
	size_t kept = 0;
	for (size_t i = 0; i < targets->newcomer_count; i++) {
		struct newcomer newcomer = targets->newcomers[i];
		const struct process *process = map_get(&source->model->processes, newcomer.pid);
		if (!process || process->serial != newcomer.serial || process->end_ns)
			continue;
		bool is_due = false;
		for (; newcomer.check_count < ARRAY_SIZE(check_ages_ns) &&
		       now_ns >= process->start_ns + check_ages_ns[newcomer.check_count];
		     newcomer.check_count++)
			is_due = true;
		if (is_due && target_rules_may_match(targets->rules, process))
			jobs_submit(source->model->jobs, &add_job(source, run_check, process->pid)->job);
		if (newcomer.check_count < ARRAY_SIZE(check_ages_ns))
			targets->newcomers[kept++] = newcomer;
	}
	targets->newcomer_count = kept;
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct new_target_source *source = (struct new_target_source *)base;
	struct targets *targets = source->context->targets;
	const struct kernel_access *kernel = source->context->kernel;
	check_newcomers(source, until_ns);
	bool may_sweep = until_ns >= source->next_sweep_ns;
	bool must_sweep = targets->may_have_missed || !kernel->has_perf || kernel->scope.tid_count ||
			  targets->rules->names_pod_containers;
	if (until_ns < source->next_poll_ns || (!targets->listed_groups.size && !(may_sweep && must_sweep)))
		return;
	struct match_job *job = add_job(source, run_poll, 0);
	buffer_put(&job->listed_groups, targets->listed_groups.data, targets->listed_groups.size);
	job->may_sweep = may_sweep;
	job->must_sweep = must_sweep;
	targets->may_have_missed &= !may_sweep;
	source->next_poll_ns = UINT64_MAX;
	jobs_submit(source->model->jobs, &job->job);
}

static void destroy(struct event_source *base)
{
	struct new_target_source *source = (struct new_target_source *)base;
	struct match_job *job;
	LIST_FOREACH(job, &source->jobs, link)
		job->source = NULL;
	free(source);
}

int new_target_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	(void)err;
	if (!targets_can_grow(context->targets))
		return 0;
	struct new_target_source *source = xmalloc(sizeof(*source));
	*source = (struct new_target_source){ .source = { .drain = drain, .destroy = destroy },
					      .context = context,
					      .model = pipeline_model(context->pipeline) };
	context->targets->may_have_missed = true; // Between the first search and the first process record.
	*ret = &source->source;
	return 0;
}
