#include "record/pipeline/pipeline.h"

#include <sys/epoll.h>

#include "base/memory_budget.h"
#include "events/redactor.h"
#include "linux/clock.h"
#include "process/perf_map_follower.h"
#include "process/unwind_rules.h"
#include "record/pipeline/fanout.h"
#include "record/pipeline/merge.h"
#include "record/pipeline/namer.h"

#define MERGE_WINDOW_NS NS_PER_S // Streams arrive 50 to 150 ms late, and more from a throttled container.
#define SHORT_WINDOW_NS (300 * NS_PER_MS)
#define SWEEP_INTERVAL_NS (500 * NS_PER_MS)
#define PURGE_INTERVAL_NS (2 * NS_PER_S) // A purge reads every cached stack.
#define RETENTION_NS NS_PER_S		 // Behind the merge's horizon.
#define LOSS_INTERVAL_NS (20 * NS_PER_MS)
// After this long the targets have pushed our tables out of the CPU's caches. Fetching them whole is then cheaper than
// a miss for each frame, if the round has this many stacks.
#define COOLING_NS (50 * NS_PER_MS)
#define MIN_STACKS_TO_WARM 64

// An observation whose stack needs something that a job is fetching.
struct waiting_observation {
	struct observation *observation;
	size_t size;
	struct thread *thread;
	job_id job;
};

struct pipeline {
	struct process_observer observer;
	struct summary *summary;
	struct jobs *jobs;
	struct model model;
	struct rule_cache *rules;
	struct stack_cache *stacks;
	struct namer *namer;
	struct merge *merge;
	struct fanout fanout;
	struct redactor redactor;
	bool keeps_secrets;

	struct waiting_observation *waiting;
	size_t waiting_count, waiting_capacity, waiting_bytes;
	uint64_t unreported[SOURCE_COUNT][LOSS_PLACE_COUNT];
	uint64_t window_ns, written_ns, swept_ns, purged_ns, losses_reported_ns;
	size_t round_stack_count;
	uint64_t addresses[STACK_MAX_FRAMES];
};

static void enqueue(struct pipeline *pipeline, struct thread *thread, const struct observation *observation,
		    struct stack *stack)
{
	const uint8_t *activity_id = observation->activity_id ?: capture_activity_id(observation->capture);
	struct event head = { .time_ns = MIN(observation->time_ns, pipeline->model.now_ns + MERGE_WINDOW_NS),
			      .type = observation->type,
			      .thread = thread ? thread_ref(thread) : NULL,
			      .stack = stack,
			      .cpu = observation->cpu,
			      .payload_size = observation->payload_size,
			      .kind = observation->kind,
			      .source = observation->source,
			      .has_activity_id = activity_id,
			      .has_related_id = observation->related_id };
	uint8_t *data = merge_add(pipeline->merge, &head)->data;
	if (observation->payload_size)
		data = mempcpy(data, observation->payload, observation->payload_size);
	if (activity_id)
		data = mempcpy(data, activity_id, GUID_SIZE);
	if (observation->related_id)
		memcpy(data, observation->related_id, GUID_SIZE);
}

static void add_process_event(struct pipeline *pipeline, struct process *process, enum event_kind kind,
			      uint64_t time_ns)
{
	struct thread *leader = process_thread_named(process, process->pid, "");
	enqueue(pipeline, leader,
		&(struct observation){
			.time_ns = time_ns, .kind = kind, .source = SOURCE_PROCESSES, .cpu = CPU_UNKNOWN },
		NULL);
}

static void process_started(void *context, struct process *process, const struct process *origin)
{
	struct pipeline *pipeline = context;
	pipeline->observer.started(pipeline->observer.context, process, origin);
	if (!process->selected || !process->start_ns)
		return;
	// A parent that forks once will do so again, and later children can then copy its mappings.
	if (process->scan.is_needed && process->parent_pid)
		process_scan(model_process(&pipeline->model, process->parent_pid, process->start_ns));
	process_scan(process);
	if (!process->cgroup.path || (origin && origin->pid == process->pid))
		process_cgroup_read(process);
	add_process_event(pipeline, process, EVENT_PROCESS_START, process->start_ns);
}

void pipeline_select(struct pipeline *pipeline, struct process *process)
{
	process->selected = true;
	process_scan(process);
	process_cgroup_read(process);
	process_app_refresh(process);
	if (process->start_ns)
		add_process_event(pipeline, process, EVENT_PROCESS_START, process->start_ns);
}

static void process_ended(void *context, struct process *process)
{
	struct pipeline *pipeline = context;
	pipeline->observer.ended(pipeline->observer.context, process);
	if (process->selected)
		add_process_event(pipeline, process, EVENT_PROCESS_END, process->end_ns);
}

static void code_named(void *context, struct process *process, struct symbol *symbol, uint64_t time_ns)
{
	pipeline_add_code(context, process, symbol, time_ns);
}

int pipeline_create(const struct process_observer *observer, bool use_perf_maps, struct summary *summary, int wake_fd,
		    struct pipeline **ret, struct error *err)
{
	struct jobs *jobs;
	int rc = jobs_create(clock_now_ns, &jobs, err);
	if (rc < 0)
		return rc;
	epoll_ctl(wake_fd, EPOLL_CTL_ADD, jobs_fd(jobs), &(struct epoll_event){ .events = EPOLLIN | EPOLLET });

	struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline));
	pipeline->observer = *observer;
	pipeline->summary = summary;
	pipeline->jobs = jobs;
	pipeline->window_ns = MERGE_WINDOW_NS;
	model_init(&pipeline->model, jobs, &summary->gaps,
		   &(struct model_listener){ pipeline, process_started, process_ended, code_named }, use_perf_maps);
	pipeline->rules = rule_cache_create();
	pipeline->stacks = stack_cache_create();
	pipeline->namer = namer_create(jobs, pipeline->stacks, &summary->gaps);
	pipeline->merge = merge_create(pipeline_begin_round(pipeline));
	*ret = pipeline;
	return 0;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	jobs_destroy(pipeline->jobs);
	pipeline->model.jobs = pipeline->model.modules.jobs = NULL;
	for (size_t i = 0; i < pipeline->waiting_count; i++) {
		thread_unref(pipeline->waiting[i].thread);
		free(pipeline->waiting[i].observation);
	}
	free(pipeline->waiting);
	fanout_free(&pipeline->fanout);
	redactor_free(&pipeline->redactor);
	merge_destroy(pipeline->merge);
	namer_destroy(pipeline->namer);
	stack_cache_destroy(pipeline->stacks);
	rule_cache_destroy(pipeline->rules);
	model_free(&pipeline->model);
	free(pipeline);
}

struct model *pipeline_model(struct pipeline *pipeline)
{
	return &pipeline->model;
}

void pipeline_add_sink(struct pipeline *pipeline, struct sink *sink)
{
	fanout_add(&pipeline->fanout, sink);
}

void pipeline_shorten_window(struct pipeline *pipeline)
{
	pipeline->window_ns = SHORT_WINDOW_NS;
}

uint64_t pipeline_window_ns(const struct pipeline *pipeline)
{
	return pipeline->window_ns;
}

double pipeline_backlog(const struct pipeline *pipeline)
{
	return (double)pipeline->waiting_bytes / MAX(memory_share(MEMORY_WAITING_STACKS), 1);
}

void pipeline_keep_secrets(struct pipeline *pipeline)
{
	pipeline->keeps_secrets = true;
}

void pipeline_load_kernel_names(struct pipeline *pipeline, bool may_use_bpf)
{
	kernel_code_load(&pipeline->model.kernel, may_use_bpf);
}

uint64_t pipeline_begin_round(struct pipeline *pipeline)
{
	uint64_t now_ns = clock_now_ns();
	if (pipeline->round_stack_count >= MIN_STACKS_TO_WARM && now_ns >= pipeline->model.now_ns + COOLING_NS) {
		rule_cache_warm(pipeline->rules);
		stack_cache_warm(pipeline->stacks);
	}
	pipeline->round_stack_count = 0;
	return pipeline->model.now_ns = now_ns;
}

struct thread *pipeline_thread(struct pipeline *pipeline, pid_t pid, pid_t tid, uint64_t time_ns)
{
	if (pid <= 0) // Idle, outside our PID namespace, or at the very end of its exit.
		return NULL;
	struct process *process = model_process(&pipeline->model, pid, time_ns);
	return process->selected && !process->is_launcher ? process_thread(process, tid) : NULL;
}

// Unwinds the observation and queues its event, or returns the job that it has to wait for.
static job_id try_to_add(struct pipeline *pipeline, struct thread *thread, const struct observation *observation,
			 bool may_wait)
{
	struct process *process = thread->process;
	job_id job = process_scan(process);
	process_activate(process);
	process_cgroup_refresh(process);
	process_app_refresh(process);
	struct stack *stack = NULL;
	if (observation->capture) {
		// The last place is kept for the mark of a truncated stack.
		struct unwound unwound = { .addresses = pipeline->addresses, .capacity = STACK_MAX_FRAMES - 1 };
		if (may_wait && jobs_is_awaited(pipeline->jobs, job, pipeline->model.now_ns))
			return job;
		if ((job = process_unwind(pipeline->rules, process, observation->time_ns, observation->capture,
					  may_wait, &unwound)))
			return job;
		pipeline->round_stack_count++;
		if (observation->capture->thread_pointer)
			thread_data_see(&process->thread_data, thread->tid, observation->capture->thread_pointer,
					&unwound);
		if (unwound.has_generated_code)
			perf_map_follow(process, observation->time_ns);
		if (unwound.is_truncated)
			unwound.addresses[unwound.count++] = ADDRESS_TRUNCATED;
		unsigned flags =
			(unwound.is_truncated ? STACK_TRUNCATED : 0) | (unwound.is_approximate ? STACK_APPROXIMATE : 0);
		if (unwound.count)
			stack = stack_cache_get(pipeline->stacks, process->serial, unwound.addresses, unwound.count,
						unwound.leaf_count, flags);
	}
	enqueue(pipeline, thread, observation, stack);
	return 0;
}

void pipeline_add(struct pipeline *pipeline, struct thread *thread, const struct observation *observation)
{
	struct observation redacted;
	bool is_dotnet = observation->source == SOURCE_STREAM || observation->source == SOURCE_USER_EVENTS;
	if (is_dotnet && observation->type && !pipeline->keeps_secrets) {
		struct cursor payload = redactor_apply(&pipeline->redactor, observation->type,
						       cursor_over(observation->payload, observation->payload_size));
		redacted = *observation;
		redacted.payload = payload.pos;
		redacted.payload_size = payload.left;
		observation = &redacted;
	}
	if (!thread) {
		enqueue(pipeline, NULL, observation, NULL);
		return;
	}
	thread->process->runtime.last_event_ns = pipeline->model.now_ns;
	thread->process->runtime.has_activities |= observation->activity_id != NULL;
	// Past its share, a stack is unwound with what is at hand.
	job_id job = try_to_add(pipeline, thread, observation,
				memory_share_holds(MEMORY_WAITING_STACKS, pipeline->waiting_bytes));
	if (!job)
		return;
	struct waiting_observation waiting = { .thread = thread_ref(thread), .job = job };
	waiting.observation = observation_copy(observation, &waiting.size);
	pipeline->waiting_bytes += waiting.size;
	*ARRAY_PUSH(pipeline->waiting, pipeline->waiting_count, pipeline->waiting_capacity) = waiting;
}

// Returns the time of the oldest observation that still waits.
static uint64_t retry_waiting(struct pipeline *pipeline, bool can_wait)
{
	uint64_t now_ns = pipeline->model.now_ns, oldest_ns = UINT64_MAX;
	size_t kept = 0;
	for (size_t i = 0; i < pipeline->waiting_count; i++) {
		struct waiting_observation waiting = pipeline->waiting[i];
		bool may_wait = can_wait && now_ns < waiting.observation->time_ns + JOB_PATIENCE_NS;
		if (!may_wait || !jobs_is_awaited(pipeline->jobs, waiting.job, now_ns))
			waiting.job = try_to_add(pipeline, waiting.thread, waiting.observation, may_wait);
		if (waiting.job) {
			oldest_ns = MIN(oldest_ns, waiting.observation->time_ns);
			pipeline->waiting[kept++] = waiting;
			continue;
		}
		pipeline->waiting_bytes -= waiting.size;
		thread_unref(waiting.thread);
		free(waiting.observation);
	}
	pipeline->waiting_count = kept;
	return oldest_ns;
}

void pipeline_collect_jobs(struct pipeline *pipeline)
{
	jobs_collect(pipeline->jobs, pipeline->model.now_ns);
}

void pipeline_add_lost(struct pipeline *pipeline, enum source source, enum loss_place place, uint64_t count)
{
	pipeline->unreported[source][place] += count;
	pipeline->summary->sources[source].lost[place] += count;
}

static void report_losses(struct pipeline *pipeline)
{
	pipeline->losses_reported_ns = pipeline->model.now_ns;
	for (int source = 0; source < SOURCE_COUNT; source++) {
		for (int place = 0; place < LOSS_PLACE_COUNT; place++) {
			struct loss loss = { pipeline->unreported[source][place], source, place };
			struct observation observation = { .time_ns = MAX(pipeline->model.now_ns, pipeline->written_ns),
							   .kind = EVENT_LOST,
							   .source = SOURCE_RECORDER,
							   .cpu = CPU_UNKNOWN,
							   .payload = &loss,
							   .payload_size = sizeof(loss) };
			if (loss.count)
				enqueue(pipeline, NULL, &observation, NULL);
			pipeline->unreported[source][place] = 0;
		}
	}
}

static void name_code(struct pipeline *pipeline, struct process *process, struct symbol *symbol, uint64_t time_ns)
{
	if (symbol->listed_ns ? !code_names_add_listed(&process->names, symbol, time_ns)
			      : !code_names_add_generated(&process->names, symbol))
		gaps_add(&pipeline->summary->gaps,
			 &(struct gap){ .kind = GAP_TOO_MUCH_GENERATED_CODE, .pid = process->pid });
}

// False if the merge has passed that time, so that the change is due at once.
static bool enqueue_code_change(struct pipeline *pipeline, struct process *process, enum event_kind kind,
				const void *change, size_t size, uint64_t time_ns)
{
	if (time_ns < merge_horizon_ns(pipeline->merge))
		return false;
	struct observation observation = { .time_ns = time_ns, .kind = kind, .payload = change, .payload_size = size };
	enqueue(pipeline, process_thread(process, process->pid), &observation, NULL);
	return true;
}

void pipeline_add_code(struct pipeline *pipeline, struct process *process, struct symbol *symbol, uint64_t time_ns)
{
	jit_code_confirm(process, symbol->range);
	if (!enqueue_code_change(pipeline, process, EVENT_CODE_LOADED, &symbol, sizeof(symbol), time_ns))
		name_code(pipeline, process, symbol, time_ns);
}

void pipeline_remove_code(struct pipeline *pipeline, struct process *process, struct range range, uint64_t method_id,
			  uint64_t time_ns)
{
	jit_code_forget(process, range.start, range.end);
	pipeline->model.code_gone_ns = pipeline->model.now_ns;
	struct unloaded_method unloaded = { range.start, method_id };
	if (!enqueue_code_change(pipeline, process, EVENT_CODE_UNLOADED, &unloaded, sizeof(unloaded), time_ns))
		code_names_remove_generated(&process->names, unloaded);
}

static void deliver(struct pipeline *pipeline, struct event *event)
{
	if (event->kind == EVENT_CODE_LOADED) {
		name_code(pipeline, event->thread->process, symbol_ref(*(struct symbol **)event->data), event->time_ns);
		return;
	}
	if (event->kind == EVENT_CODE_UNLOADED) {
		code_names_remove_generated(&event->thread->process->names, *(struct unloaded_method *)event->data);
		return;
	}
	pipeline->summary->retimed += event->time_ns < pipeline->written_ns;
	pipeline->written_ns = MAX(event->time_ns, pipeline->written_ns);
	fanout_put(&pipeline->fanout, event);
}

// Returns false if it stopped at an event whose names are still on their way.
static bool release_events(struct pipeline *pipeline, uint64_t before_ns, bool can_wait)
{
	for (;;) {
		bool is_full = !memory_share_holds(MEMORY_MERGE, merge_bytes(pipeline->merge)); // They leave early.
		struct event *event =
			merge_peek(pipeline->merge, is_full ? MAX(before_ns, pipeline->model.now_ns) : before_ns);
		if (!event)
			return true;
		bool may_wait = can_wait && !is_full &&
				pipeline->model.now_ns < event->time_ns + MERGE_WINDOW_NS + JOB_PATIENCE_NS;
		namer_prepare(pipeline->namer, merge_ahead(pipeline->merge, 3), merge_ahead(pipeline->merge, 1));
		if (event->stack && !namer_name(pipeline->namer, event, may_wait))
			return false;
		deliver(pipeline, event);
		merge_pop(pipeline->merge);
	}
}

void pipeline_end_round(struct pipeline *pipeline)
{
	uint64_t now_ns = pipeline->model.now_ns, oldest_waiting_ns = retry_waiting(pipeline, true);
	if (now_ns >= pipeline->losses_reported_ns + LOSS_INTERVAL_NS)
		report_losses(pipeline);
	bool caught_up = release_events(pipeline, MIN(now_ns - pipeline->window_ns, oldest_waiting_ns), true);

	uint64_t horizon_ns = caught_up ? merge_horizon_ns(pipeline->merge) : pipeline->written_ns;
	fanout_report_refusals(&pipeline->fanout, pipeline->written_ns);
	fanout_tick(&pipeline->fanout, now_ns, horizon_ns);
	if (now_ns >= pipeline->swept_ns + SWEEP_INTERVAL_NS) {
		pipeline->swept_ns = now_ns;
		model_sweep(&pipeline->model, horizon_ns - MIN(horizon_ns, RETENTION_NS));
	}
	if (pipeline->model.has_stale_symbols && now_ns >= pipeline->purged_ns + PURGE_INTERVAL_NS) {
		pipeline->purged_ns = now_ns;
		pipeline->model.has_stale_symbols = false;
		namer_drop_stale(pipeline->namer);
	}
}

void pipeline_add_gaps(struct pipeline *pipeline, uint64_t until_ns)
{
	namer_add_gaps(pipeline->namer, until_ns);
}

bool pipeline_drain(struct pipeline *pipeline, bool can_wait)
{
	uint64_t oldest_waiting_ns = retry_waiting(pipeline, can_wait);
	if (!release_events(pipeline, oldest_waiting_ns, can_wait) || pipeline->waiting_count)
		return false;
	pipeline_add_gaps(pipeline, 0);
	report_losses(pipeline);
	release_events(pipeline, UINT64_MAX, false);
	fanout_report_refusals(&pipeline->fanout, pipeline->written_ns);
	return true;
}
