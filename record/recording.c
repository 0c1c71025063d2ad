#include "record/recording.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/open_files.h"
#include "events/own_events.h"
#include "events/series_keys.h"
#include "linux/clock.h"
#include "record/calls/source.h"
#include "record/io/source.h"
#include "record/native/source.h"
#include "record/outputs.h"
#include "record/pace.h"
#include "record/setup/memory_watch.h"
#include "record/setup/switches.h"
#include "record/sinks/tally.h"
#include "record/sources/hotplug.h"
#include "record/sources/source.h"
#include "record/tracepoints/source.h"
#include "record/waits/cut_schedule.h"
#include "record/waits/sources.h"

#define MAX_START_NS (5 * NS_PER_S)
#define MAX_DRAIN_NS (2 * NS_PER_S)
#define GONE_CHECK_INTERVAL_NS (500 * NS_PER_MS)
#define HEADER_KEY_COUNT 9
#define PASSING_CODE_NS (5 * NS_PER_S) // Where code was freed, more will be, and it must be read before that.
#define START_POLL_MS 5
#define STOP_POLL_MS 2
#define DRAIN_PRIORITY (-10)

// The sources, in the order in which they are started and drained.
static source_factory *const factories[] = {
	process_source_create,	   // The model must be up to date before any event asks it.
	new_target_source_create,  //
	bpf_source_create,	   //
	perf_sampler_create,	   //
	kernel_events_create,	   //
	io_source_create,	   //
	native_source_create,	   //
	wait_source_create,	   //
	user_events_source_create, // Its tracepoints must be enabled before a runtime writes to them.
	dotnet_source_create,
	context_source_create, // It follows the runtimes that the one above has reached.
	call_source_create,    // So does this.
};

struct recording {
	struct source_context context;
	struct command *command;
	struct memory_watch *memory;
	struct targets targets;
	struct kernel_access kernel;
	struct summary summary;
	struct dotnet_settings dotnet_settings;
	struct method_listener method_listener;
	struct event_source *sources[ARRAY_SIZE(factories)];
	size_t source_count;

	struct outputs outputs;
	struct sink *live;
	struct interrupts interrupts;
	struct nettrace_key_value keys[HEADER_KEY_COUNT];
	struct switched_on *switches;
	struct tally tally;
	struct round_pace pace;
	uint32_t process_change_count;
	uint64_t start_ns, running_ns, paused_ns, gone_checked_ns, gaps_added_ns;
	const char *memory_stop_reason;
	unsigned pause_count;
	bool is_released;
};

static void process_started(void *context, struct process *process, const struct process *origin)
{
	struct recording *recording = context;
	targets_select(&recording->targets, process, origin);
}

static void process_ended(void *context, struct process *process)
{
	struct recording *recording = context;
	targets_mark_ended(&recording->targets, process);
	if (process->selected && recording->context.dotnet)
		dotnet_hint(recording->context.dotnet, process->pid, HINT_GONE);
}

static int check_proc(struct error *err)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid())
		return 0;
	error_say(err, ERROR_MACHINE, -ENOENT, "/proc does not show this PID namespace");
	error_advise(err, "Mount it: mount -t proc proc /proc, or unshare --mount-proc.");
	return -ENOENT;
}

// Whoever could not open a file of the kernel's has blamed that file.
static int blame_open_files(int rc, struct error *err)
{
	return open_files_failure_count() ? error_set(err, -EMFILE, "cannot set up the recording") : rc;
}

static bool wants_dotnet(const struct record_settings *settings)
{
	return settings->providers.count || settings->jit_symbols != JIT_SYMBOLS_NONE;
}

static int choose_targets_and_output(struct recording *recording, struct error *err)
{
	const struct record_settings *settings = recording->context.settings;
	struct command_settings command = settings->targets.command;
	command.pause_runtimes = wants_dotnet(settings);
	int rc = command.argv ? command_create(&command, &recording->command, err) : 0;
	open_files_raise_limit(); // Each CPU takes several descriptors, and each file of code one.
	if (rc < 0 || (rc = targets_resolve(&recording->targets, &settings->targets,
					    recording->command ? command_pid(recording->command) : 0, err)) < 0)
		return rc;
	return outputs_create(&recording->outputs, &recording->context, recording->memory,
			      recording->command ? command_pid(recording->command) : 0, err);
}

static int create_dotnet(struct recording *recording, struct error *err)
{
	struct source_context *context = &recording->context;
	const struct record_settings *settings = context->settings;
	recording->dotnet_settings = (struct dotnet_settings){
		.providers = &settings->providers,
		.sides = settings->sides,
		.meters = settings->meters,
		.transport = settings->transport,
		.jit_symbols = settings->jit_symbols,
		.buffer_mb = settings->buffer_mb,
		.types = context->types,
		.lists_precompiled_generics = settings->calls,
		.pause_fd = recording->command ? command_pause_fd(recording->command) : -1,
		// Among a whole machine's or a cgroup's, such a runtime may be waiting for another tool.
		.resumes_runtimes = !recording->targets.machine && !target_rules_have_groups(recording->targets.rules),
	};
	return wants_dotnet(settings) ? dotnet_create(&recording->dotnet_settings, &context->dotnet, err) : 0;
}

static int create_sources(struct recording *recording, struct error *err)
{
	struct source_context *context = &recording->context;
	const struct record_settings *settings = context->settings;
	context->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (context->wake_fd < 0)
		return error_set(err, -errno, "cannot create an epoll descriptor");
	struct process_observer observer = { recording, process_started, process_ended };
	int rc = create_dotnet(recording, err);
	size_t tracepoint_count = 0;
	if (context->dotnet)
		dotnet_tracepoints(context->dotnet, &tracepoint_count);
	if (context->dotnet && dotnet_wake_fd(context->dotnet) >= 0)
		epoll_ctl(context->wake_fd, EPOLL_CTL_ADD, dotnet_wake_fd(context->dotnet),
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	if (rc < 0 ||
	    (rc = kernel_access_open(&recording->kernel, settings, &recording->targets, tracepoint_count > 0,
				     context->wake_fd, recording->memory, &recording->summary.gaps, err)) < 0 ||
	    (rc = pipeline_create(&observer, settings->jit_symbols != JIT_SYMBOLS_NONE, &recording->summary,
				  context->wake_fd, &context->pipeline, err)) < 0)
		return rc;
	for (size_t i = 0; rc == 0 && i < ARRAY_SIZE(factories); i++) {
		struct event_source *source = NULL;
		rc = factories[i](context, &source, err);
		if (source)
			recording->sources[recording->source_count++] = source;
	}
	return rc;
}

int recording_create(const struct record_settings *settings, struct recording **ret, struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));
	recording->context = (struct source_context){ .settings = settings,
						      .targets = &recording->targets,
						      .kernel = &recording->kernel,
						      .types = event_types_create(),
						      .summary = &recording->summary,
						      .method_listener = &recording->method_listener,
						      .wake_fd = -1 };
	recording->summary.gaps.clock_ns = clock_now_ns;
	if (!settings->providers.count) // Runtimes are then asked for the names of their code at most.
		recording->summary.gaps.unrecorded_sources = 1U << SOURCE_STREAM | 1U << SOURCE_USER_EVENTS;
	int rc = check_proc(err);
	if (rc < 0 || (rc = memory_watch_create(flight_awaits_oom(&settings->flight), &recording->memory, err)) < 0 ||
	    (rc = choose_targets_and_output(recording, err)) < 0) {
		recording_destroy(recording);
		return blame_open_files(rc, err);
	}
	*ret = recording;
	return 0;
}

// Frees all but the summary and the command.
static void release(struct recording *recording)
{
	struct source_context *context = &recording->context;
	while (recording->source_count) {
		struct event_source *source = recording->sources[--recording->source_count];
		source->destroy(source);
	}
	dotnet_destroy(TAKE(context->dotnet));
	kernel_access_close(&recording->kernel);
	if (recording->outputs.output)
		recording->outputs.output->destroy(recording->outputs.output);
	tally_free(&recording->tally);
	pipeline_destroy(context->pipeline);
	event_types_destroy(context->types);
	closep(&context->wake_fd);
	memory_watch_destroy(recording->memory);
	recording->is_released = true;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	if (!recording->is_released)
		release(recording);
	outputs_free(&recording->outputs);
	command_destroy(recording->command);
	targets_free(&recording->targets);
	summary_free(&recording->summary);
	free(recording->switches);
	free(recording);
}

void recording_set_live_sink(struct recording *recording, struct sink *sink)
{
	recording->live = sink;
}

static int start_sinks(struct recording *recording, struct error *err)
{
	const struct record_settings *settings = recording->context.settings;
	struct pipeline *pipeline = recording->context.pipeline;
	tally_init(&recording->tally, &recording->outputs.output->sink, &recording->summary);
	recording->outputs.output->context.tally = &recording->tally;
	recording->outputs.output->context.interrupts = recording->interrupts;
	pipeline_add_sink(pipeline, &recording->tally.sink);
	if (recording->live) {
		pipeline_add_sink(pipeline, recording->live);
		pipeline_shorten_window(pipeline);
	}
	pipeline_model(pipeline)->keeps_command_lines = settings->command_lines;
	pipeline_model(pipeline)->reads_awaits = provider_list_has_profile(&settings->providers, "async");
	app_code_take_patterns(&pipeline_model(pipeline)->app_patterns, &settings->app_patterns);
	if (settings->keep_secrets)
		pipeline_keep_secrets(pipeline);
	const struct trace_identity *identity = &recording->outputs.identity;
	const struct nettrace_key_value keys[HEADER_KEY_COUNT] = {
		{ "Recorder", "rec-trace " REC_TRACE_VERSION },
		{ "CommandLine", settings->command_line },
		{ KEY_MACHINE_NAME, identity->machine.nodename },
		{ "KernelRelease", identity->machine.release },
		{ "Architecture", identity->machine.machine },
		{ "Sampler", recording->summary.sampler ?: "none" },
		{ KEY_BOOT_ID, identity->boot_id },
		{ KEY_PID_NAMESPACE, identity->pid_namespace },
		{ KEY_RECORDING_ID, identity->recording_id },
	};
	struct encoder_settings encoder = { .start_ns = recording->start_ns,
					    .time = { .period_ns = recording->kernel.period_ns,
						      .has_samples = settings->kernel_sources & KERNEL_CPU_SAMPLES,
						      .has_waits = settings->kernel_sources & KERNEL_WAITS,
						      .sampler_events = !settings->no_sampler_events },
					    .keys = memcpy(recording->keys, keys, sizeof(keys)),
					    .key_count = HEADER_KEY_COUNT };
	unsigned kernel_sources = recording->kernel.has_perf ? settings->kernel_sources : 0;
	if (!recording->kernel.has_io)
		kernel_sources &= ~(KERNEL_FILE_IO | KERNEL_SOCKET_IO);
	encoder.switches = recording->switches = switches_list(settings, kernel_sources, &encoder.switch_count);
	return outputs_start(&recording->outputs, &encoder, err);
}

int recording_start(struct recording *recording, const struct interrupts *interrupts, struct error *err)
{
	recording->interrupts = *interrupts;
	// Raise the priority, so that a busy machine does not starve the thread that reads the rings.
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, DRAIN_PRIORITY);

	int rc = memory_watch_start(recording->memory, err);
	if (rc < 0 || (rc = create_sources(recording, err)) < 0)
		return blame_open_files(rc, err);
	if (!open_files_have_room(WORKING_OPEN_FILES))
		return error_set(err, -EMFILE, "cannot record with so few descriptors");
	recording->pace.period_ns = recording->kernel.period_ns;
	struct pipeline *pipeline = recording->context.pipeline;
	recording->start_ns = recording->summary.gaps.start_ns = pipeline_begin_round(pipeline);
	for (size_t i = 0; rc == 0 && i < recording->source_count; i++)
		if (recording->sources[i]->start)
			rc = recording->sources[i]->start(recording->sources[i], err);
	if (rc == 0 && interrupts_count(interrupts))
		rc = error_say(err, ERROR_FAILED, -EINTR, "interrupted before the recording began");
	if (rc == 0 && recording->command) {
		pid_t pid = command_pid(recording->command);
		model_process(pipeline_model(pipeline), pid, recording->start_ns)->is_launcher = true;
		rc = command_release(recording->command, err);
	}
	if (rc < 0)
		return rc;
	if (recording->kernel.has_perf && !recording->kernel.scope.user_only &&
	    (recording->context.settings->kernel_sources || recording->context.settings->perf_events))
		pipeline_load_kernel_names(pipeline, recording->kernel.bpf);
	if (recording->command)
		epoll_ctl(recording->context.wake_fd, EPOLL_CTL_ADD, command_exit_fd(recording->command),
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return start_sinks(recording, err);
}

int recording_fd(const struct recording *recording)
{
	return recording->context.wake_fd;
}

static uint64_t drain_sources(struct recording *recording, int timeout_ms)
{
	struct epoll_event ready[64];
	while (epoll_wait(recording->context.wake_fd, ready, ARRAY_SIZE(ready), timeout_ms) == ARRAY_SIZE(ready))
		timeout_ms = 0;
	uint64_t now_ns = pipeline_begin_round(recording->context.pipeline);
	for (size_t i = 0; i < recording->source_count; i++) {
		recording->sources[i]->drain(recording->sources[i], now_ns);
		if (i == 0)
			pipeline_collect_jobs(recording->context.pipeline);
	}
	return now_ns;
}

static bool sources_are_ready(struct recording *recording)
{
	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->is_ready && !recording->sources[i]->is_ready(recording->sources[i]))
			return false;
	return true;
}

static const char *reason_to_stop(struct recording *recording, uint64_t now_ns)
{
	int status;
	uint64_t limit_ns = recording->context.settings->duration_ns;
	if (recording->outputs.output->stop_reason)
		return recording->outputs.output->stop_reason;
	if (recording->memory_stop_reason)
		return recording->memory_stop_reason;
	if (limit_ns && now_ns >= recording->running_ns + limit_ns)
		return "--duration had passed";
	if (recording->command)
		return command_has_ended(recording->command, &status) ? REASON_COMMAND_ENDED : NULL;
	return targets_have_ended(&recording->targets) ? "the last target ended" : NULL;
}

static void check_own_limits(struct recording *recording, uint64_t now_ns)
{
	struct summary *summary = &recording->summary;
	recording->memory_stop_reason = memory_watch_report(recording->memory, summary->bytes, now_ns, &summary->gaps);
	if (open_files_failure_count())
		gaps_add(&summary->gaps, &(struct gap){ .kind = GAP_OPEN_FILES_RAN_OUT, .count = open_files_limit() });
}

static bool process_is_gone(pid_t pid)
{
	return kill(pid, 0) < 0 && errno == ESRCH;
}

// So that a flight recorder's later dumps and a rotation's later files do not carry the gaps of a process that is long
// gone.
static void mark_gaps_of_ended_processes(struct recording *recording, uint64_t now_ns)
{
	if ((!recording->summary.is_flight && !recording->summary.is_rotation) ||
	    now_ns < recording->gone_checked_ns + GONE_CHECK_INTERVAL_NS)
		return;
	recording->gone_checked_ns = now_ns;
	gaps_mark_gone(&recording->summary.gaps, now_ns, process_is_gone);
}

static void add_sources_gaps(struct recording *recording, uint64_t until_ns)
{
	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->add_gaps)
			recording->sources[i]->add_gaps(recording->sources[i], until_ns);
}

// A file stays open until the merge has passed its end, so it still gets these.
static void add_gaps_at_end_of_file(struct recording *recording, uint64_t now_ns)
{
	uint64_t rotate_ns = recording->context.settings->continuous.rotate_ns;
	if (!rotate_ns || now_ns < rotation_boundary_after(recording->start_ns, rotate_ns, recording->gaps_added_ns))
		return;
	recording->gaps_added_ns = now_ns;
	add_sources_gaps(recording, now_ns);
	pipeline_add_gaps(recording->context.pipeline, now_ns);
}

enum recording_state recording_advance(struct recording *recording)
{
	uint64_t now_ns = drain_sources(recording, 0);
	add_gaps_at_end_of_file(recording, now_ns);
	pipeline_end_round(recording->context.pipeline);
	recording->summary.duration_ns = now_ns - recording->start_ns;
	check_own_limits(recording, now_ns);
	mark_gaps_of_ended_processes(recording, now_ns);
	if (now_ns >= MAX(recording->kernel.cpus_checked_ns, recording->start_ns) + HOTPLUG_CHECK_INTERVAL_NS)
		hotplug_check(&recording->context, recording->sources, recording->source_count);
	if (recording->running_ns) {
		recording->summary.stop_reason = reason_to_stop(recording, now_ns);
		return recording->summary.stop_reason ? RECORDING_OVER : RECORDING_RUNNING;
	}
	if (now_ns < recording->start_ns + MAX_START_NS && !recording->memory_stop_reason &&
	    !sources_are_ready(recording))
		return RECORDING_STARTING;
	recording->running_ns = now_ns;
	return RECORDING_RUNNING;
}

int recording_interval_ms(struct recording *recording)
{
	if (!recording->running_ns)
		return START_POLL_MS;
	struct bpf_programs *bpf = recording->kernel.bpf;
	if (!bpf || recording->live || recording->context.settings->calls) // These two should act promptly.
		return PACE_FAST_MS;
	// A second process of a name is rare, and not worth fast rounds whenever any process starts.
	const struct targets *targets = &recording->targets;
	bool awaits_name = targets->rules->name && !targets->running && !targets->later_named.count;
	bpf_programs_count_all_starts(bpf, awaits_name || target_rules_have_groups(targets->rules));
	const struct model *model = pipeline_model(recording->context.pipeline);
	uint32_t change_count = bpf_programs_count_process_changes(bpf);
	int interval_ms = pace_interval_ms(&recording->pace, model->now_ns, jobs_count(model->jobs),
					   change_count != recording->process_change_count);
	recording->process_change_count = change_count;
	if (model->code_gone_ns && model->now_ns < model->code_gone_ns + PASSING_CODE_NS)
		interval_ms = PACE_FAST_MS;
	if (interval_ms > PACE_FAST_MS && !bpf_programs_wake_on_process_change(bpf, change_count))
		interval_ms = PACE_FAST_MS;
	if (cut_schedule_nears_boundary(recording->context.settings, recording->start_ns, model->now_ns, interval_ms))
		interval_ms = PACE_FAST_MS;
	uint64_t limit_ns = recording->context.settings->duration_ns,
		 elapsed_ns = model->now_ns - recording->running_ns;
	return limit_ns ? (int)MIN((limit_ns - MIN(limit_ns, elapsed_ns)) / NS_PER_MS + 1, (uint64_t)interval_ms)
			: interval_ms;
}

bool recording_dump(struct recording *recording)
{
	if (recording->outputs.output->dump)
		recording->outputs.output->dump(recording->outputs.output, clock_now_ns());
	return recording->outputs.output->dump;
}

static void suspend_sources(struct recording *recording, bool is_suspended)
{
	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->suspend)
			recording->sources[i]->suspend(recording->sources[i], is_suspended);
}

void recording_pause(struct recording *recording)
{
	recording->paused_ns = clock_now_ns();
	suspend_sources(recording, true);
	if (recording->context.dotnet)
		dotnet_pause(recording->context.dotnet);
}

void recording_resume(struct recording *recording)
{
	// The number keeps each suspension a gap of its own.
	gaps_add(&recording->summary.gaps, &(struct gap){ .kind = GAP_SUSPENDED,
							  .total = ++recording->pause_count,
							  .from_ns = recording->paused_ns,
							  .until_ns = clock_now_ns() });
	if (recording->context.dotnet)
		dotnet_resume(recording->context.dotnet);
	suspend_sources(recording, false);
}

static bool sources_have_stopped(struct recording *recording)
{
	bool stopped = true;
	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->has_stopped)
			stopped &= recording->sources[i]->has_stopped(recording->sources[i]);
	return stopped;
}

int recording_finish(struct recording *recording, struct error *err)
{
	struct pipeline *pipeline = recording->context.pipeline;
	hotplug_check(&recording->context, recording->sources, recording->source_count);
	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->stop)
			recording->sources[i]->stop(recording->sources[i]);
	add_sources_gaps(recording, 0);
	uint64_t end_ns = clock_now_ns();
	while (!sources_have_stopped(recording)) {
		drain_sources(recording, STOP_POLL_MS);
		pipeline_end_round(pipeline);
	}
	// Keep draining the sources: a job's result is valid only together with the process records of its time.
	uint64_t now_ns = drain_sources(recording, 0), deadline_ns = now_ns + MAX_DRAIN_NS;
	while (!pipeline_drain(pipeline, now_ns < deadline_ns &&
						 interrupts_count(&recording->interrupts) < INTERRUPTS_TO_GIVE_UP))
		now_ns = drain_sources(recording, STOP_POLL_MS);

	struct summary *summary = &recording->summary;
	summary->duration_ns = end_ns - recording->start_ns;
	summary->stopped_at_limit = recording->outputs.output->stop_reason || recording->memory_stop_reason;
	summary->stop_reason = recording->outputs.output->stop_reason ?: summary->stop_reason ?: "the user stopped it";
	check_own_limits(recording, now_ns);
	summary->stop_reason = memory_watch_explain_stop(recording->memory, summary->stop_reason, &summary->gaps);
	int rc = recording->outputs.output->finish(recording->outputs.output, end_ns, err);
	tally_finish(&recording->tally);
	summary_finish(summary);
	release(recording);
	struct error shipping;
	int shipping_rc = outputs_ship(&recording->outputs, summary, &recording->interrupts, rc < 0 ? &shipping : err);
	return rc ?: shipping_rc;
}

char *recording_take_notice(struct recording *recording)
{
	return recording->outputs.store ? notices_take(file_store_notices(recording->outputs.store)) : NULL;
}

const struct summary *recording_summary(const struct recording *recording)
{
	return &recording->summary;
}

struct command *recording_command(const struct recording *recording)
{
	return recording->command;
}
