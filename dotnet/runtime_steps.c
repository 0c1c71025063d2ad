// The order of requests: ask what the runtime is; start the session for names, then the user's; let it run if it is
// held; list the methods that it already had, or switch its perf map on. The end undoes them in reverse.
//
// Names come first because each change to a provider's sessions repeats what its keywords do when they are switched
// on, such as forcing a collection. The rundown comes after the live session so that no method falls between them.
//
// A starting runtime keeps the ids of its sessions until it can make threads for them. If one is stopped meanwhile, the
// next gets the same id and two threads, and the app crashes. A stream's first bytes show that this time is over.
#include <errno.h>

#include "dotnet/managed_ids.h"
#include "dotnet/runtime_state.h"
#include "dotnet/send_timeout.h"
#include "dotnet/span_filter.h"
#include "linux/clock.h"
#include "linux/perf_map_file.h"

#define FIRST_WITH_PERF_MAP_SWITCH 8
#define FIRST_WITH_COMPACT_STACKS 8 // Or 7, which is not tested.
#define FIRST_WITH_SHARED_METERS 8
#define FIRST_WITH_COLLECT_4 9
#define FIRST_WITH_COLLECT_5 10
#define MAX_RECOVERIES 3
#define MIN_SOCKET_ROOM (256 << 10)
#define MAX_SOCKET_ROOM (4 << 20)
#define FIRST_INFO_DELAY_NS (10 * NS_PER_MS)
#define MAX_INFO_DELAY_NS NS_PER_S
#define LISTENER_START_NS NS_PER_S // For a new application to set up its own listeners to counters.
#define PROBE_DELAY_NS (5 * NS_PER_MS)

static bool is_running(const struct dotnet_runtime *runtime, enum session_kind kind)
{
	return runtime->sessions[kind].state == SESSION_RUNNING;
}

static bool should_start(const struct dotnet_runtime *runtime, enum session_kind kind)
{
	return runtime->wants[kind] && runtime->sessions[kind].state == SESSION_OFF;
}

bool runtime_is_set_up(const struct dotnet_runtime *runtime)
{
	for (enum session_kind kind = SESSION_FIRST_SIDE; kind <= SESSION_LAST_SIDE; kind++)
		if (should_start(runtime, kind) && !runtime->sides[kind - SESSION_FIRST_SIDE].is_paused)
			return false;
	if (runtime->rundown_ns && !runtime->settled && should_start(runtime, SESSION_RUNDOWN))
		return false;
	return runtime->identified && !runtime->maybe_gone && !should_start(runtime, SESSION_NAMES) &&
	       !should_start(runtime, SESSION_OBJECTS) && !should_start(runtime, SESSION_EVENTS) &&
	       !should_start(runtime, SESSION_BACKUP) && !should_start(runtime, SESSION_METERS);
}

static struct runtime_step next_closing_step(struct dotnet_runtime *runtime)
{
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++) {
		if (kind == SESSION_METERS && runtime->last_reading_ns)
			continue;
		if (is_running(runtime, kind) && (runtime->has_streamed || runtime->has_corelib))
			return (struct runtime_step){ STEP_STOP_SESSION, kind };
		if (is_running(runtime, kind))
			session_close(&runtime->sessions[kind]);
	}
	return (struct runtime_step){ .action = runtime->map_is_on ? STEP_DISABLE_MAP : STEP_NONE };
}

static bool shares_meters(const struct dotnet_runtime *runtime)
{
	return !runtime->major_version || runtime->major_version >= FIRST_WITH_SHARED_METERS;
}

// NULL if none needs a session.
static struct counter_interval *unsettled_interval(struct dotnet_runtime *runtime)
{
	if (counter_interval_wants_session(&runtime->counters) && is_running(runtime, SESSION_EVENTS))
		return &runtime->counters;
	if (counter_interval_wants_session(&runtime->totals) && is_running(runtime, SESSION_TOTALS))
		return &runtime->totals;
	return NULL;
}

struct runtime_step runtime_next_step(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	if (runtime->shared->mode == WATCH_STOPPING)
		return next_closing_step(runtime);
	if (runtime->wants_info)
		return (struct runtime_step){ .action = STEP_ASK_INFO };
	if (runtime->map_is_on && runtime->wants[SESSION_NAMES])
		return (struct runtime_step){ .action = STEP_DISABLE_MAP };
	if (should_start(runtime, SESSION_NAMES))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_NAMES };
	if (should_start(runtime, SESSION_EVENTS))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_EVENTS };
	if (should_start(runtime, SESSION_BACKUP))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_BACKUP };
	if (should_start(runtime, SESSION_OBJECTS))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_OBJECTS };
	for (enum session_kind kind = SESSION_FIRST_SIDE; kind <= SESSION_LAST_SIDE; kind++) {
		const struct side_schedule *schedule = &runtime->sides[kind - SESSION_FIRST_SIDE].schedule;
		if (is_running(runtime, kind) && schedule->wants_stop)
			return (struct runtime_step){ STEP_STOP_SESSION, kind };
		if (should_start(runtime, kind) && now_ns >= schedule->resume_ns)
			return (struct runtime_step){ STEP_START_SESSION, kind };
	}
	if (should_start(runtime, SESSION_METERS))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_METERS };
	if (runtime->wants_resume)
		return (struct runtime_step){ .action = STEP_RESUME };
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		if (is_running(runtime, kind) && runtime->sessions[kind].wants_smaller_buffer)
			return (struct runtime_step){ STEP_STOP_SESSION, kind };
	if (is_running(runtime, SESSION_MORE_METERS))
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_MORE_METERS };
	if (is_running(runtime, SESSION_METERS) && runtime->sessions[SESSION_MORE_METERS].state == SESSION_OFF &&
	    shares_meters(runtime) && meter_client_wants_to_ask(runtime->meters))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_MORE_METERS };
	if (is_running(runtime, SESSION_REFRESH))
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_REFRESH };
	if (should_start(runtime, SESSION_REFRESH))
		return (struct runtime_step){ STEP_START_SESSION, SESSION_REFRESH };
	if (is_running(runtime, SESSION_TOTALS) && runtime_has_enough_totals(runtime, now_ns))
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_TOTALS };
	if (should_start(runtime, SESSION_TOTALS) && now_ns >= runtime->totals_session.start_ns)
		return (struct runtime_step){ STEP_START_SESSION, SESSION_TOTALS };
	if (is_running(runtime, SESSION_INTERVAL))
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_INTERVAL };
	if (unsettled_interval(runtime) && runtime->sessions[SESSION_INTERVAL].state == SESSION_OFF &&
	    now_ns >= runtime->next_probe_ns)
		return (struct runtime_step){ STEP_START_SESSION, SESSION_INTERVAL };
	if (is_running(runtime, SESSION_RUNDOWN))
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_RUNDOWN };
	if (should_start(runtime, SESSION_RUNDOWN) && runtime->has_streamed && now_ns >= runtime->rundown_ns)
		return (struct runtime_step){ STEP_START_SESSION, SESSION_RUNDOWN };
	if (runtime->wants_map && runtime->has_corelib && !runtime->held)
		return (struct runtime_step){ .action = STEP_ENABLE_MAP };
	if (runtime->wants_map && now_ns >= runtime->next_info_ns)
		return (struct runtime_step){ .action = STEP_ASK_INFO };
	if (runtime->wants_restart && is_running(runtime, SESSION_EVENTS) && now_ns >= runtime->next_restart_ns)
		return (struct runtime_step){ STEP_STOP_SESSION, SESSION_EVENTS };
	return (struct runtime_step){ .action = STEP_NONE };
}

static void fall_back_to_method_events(struct dotnet_runtime *runtime, enum gap_kind why)
{
	runtime_suspect_gap(runtime, why);
	runtime->wants_map = false;
	runtime->wants[SESSION_NAMES] = true;
}

static enum gap_kind perf_map_gap(int code)
{
	if (code == -EMFILE || code == -ENFILE)
		return GAP_OPEN_FILES_LIMIT;
	return code == -EEXIST ? GAP_PERF_MAP_PATH_TAKEN : GAP_PERF_MAP_UNAVAILABLE;
}

static void give_up_user_events(struct dotnet_runtime *runtime)
{
	runtime->uses_user_events = false;
	if (runtime->shared->settings->transport == TRANSPORT_USER_EVENTS) {
		runtime->wants[SESSION_EVENTS] = false;
		runtime_suspect_gap(runtime, GAP_RUNTIME_LACKS_USER_EVENTS);
	}
}

// The arguments for the session, or NULL if it must wait.
static const char *begin_interval_session(struct dotnet_runtime *runtime)
{
	struct jobs *jobs = runtime->shared->jobs;
	// It will be stopped at once, so the runtime must be past its start-up.
	bool has_started = runtime->has_streamed || runtime->has_corelib ||
			   jobs_call_predicate(jobs, runtime->process.pid, runtime_has_mapped_corelib);
	const char *arguments = has_started ? counter_interval_begin_session(runtime->probed, jobs) : NULL;
	if (!arguments)
		runtime->next_probe_ns = clock_now_ns() + (has_started ? PROBE_DELAY_NS : LISTENER_START_NS);
	return arguments;
}

static void end_interval_session(struct dotnet_runtime *runtime, bool has_started)
{
	counter_interval_end_session(runtime->probed, runtime->shared->jobs, has_started);
	if (has_started && runtime->probed == &runtime->counters && runtime->counters.state == INTERVAL_APPS)
		runtime_add_gap(runtime, GAP_COUNTERS_AT_APP_INTERVAL);
}

static void give_up_session(struct dotnet_runtime *runtime, enum session_kind kind)
{
	if (kind == SESSION_EVENTS && runtime->uses_user_events) {
		give_up_user_events(runtime);
		return;
	}
	if (kind == SESSION_INTERVAL)
		end_interval_session(runtime, false);
	runtime->wants[kind] = false;
	runtime_suspect_gap(runtime, GAP_SESSION_REFUSED);
	if (kind != SESSION_NAMES && kind != SESSION_RUNDOWN)
		return;
	int map_fd = runtime_open_live_map(runtime->shared, runtime->process.pid);
	runtime_report_names(runtime, map_fd < 0 ? NAMES_NONE : NAMES_PERF_MAP, map_fd);
}

static bool has_sides(const struct dotnet_runtime *runtime)
{
	for (enum session_kind kind = SESSION_FIRST_SIDE; kind <= SESSION_LAST_SIDE; kind++)
		if (runtime->wants[kind])
			return true;
	return false;
}

static bool encode_start(struct dotnet_runtime *runtime, enum session_kind kind, struct buffer *out, int *passed_fd)
{
	const struct runtime_shared *shared = runtime->shared;
	// Every names session follows this decision, even one that stands in for a perf map later on.
	runtime->source.hide_method_loads = (shared->settings->jit_symbols != JIT_SYMBOLS_NONE || has_sides(runtime) ||
					     runtime->wants[SESSION_OBJECTS]) &&
					    session_would_gain_method_loads(shared->settings->providers);
	runtime->source.hide_details = side_sessions_hide_details(shared->settings->providers);
	runtime->source.lists_precompiled_generics = shared->settings->lists_precompiled_generics;
	size_t free_bytes = buffer_free_memory(shared->jobs, runtime->process.pid);
	runtime->asked_buffer =
		buffer_size_within(session_wanted_mb(kind, shared->settings, runtime->process.thread_count),
				   session_is_side(kind) ? free_bytes / 2 / SIDE_COUNT : free_bytes);
	struct session_options options = {
		.kind = kind,
		.command = runtime->command,
		.buffer_mb = runtime->asked_buffer.mb,
		.settings = shared->settings,
		.user_events = kind == SESSION_EVENTS && runtime->uses_user_events ? shared->user_events : NULL,
		.hide_method_loads = runtime->source.hide_method_loads,
		.span_arguments = runtime->span_arguments,
		.counters = counter_interval_withheld(&runtime->counters),
	};
	if (session_is_side(kind)) {
		struct side_schedule *schedule = &runtime->sides[kind - SESSION_FIRST_SIDE].schedule;
		options.lacks_stacks = schedule->lacks_stacks =
			schedule->is_flooded && runtime->command >= IPC_COLLECT_3 &&
			side_profiles[kind - SESSION_FIRST_SIDE].windows_lack_stacks;
	}
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	if (session_is_of_meters(kind)) {
		(kind == SESSION_METERS ? meter_client_begin : meter_client_ask_again)(runtime->meters, clock_now_ns(),
										       &arguments);
		options.meters_arguments = buffer_string(&arguments);
	} else if (kind == SESSION_TOTALS) {
		options.counters = runtime->totals.provider;
		options.counters_arguments =
			counter_interval_withheld(&runtime->totals) ? NULL : options.counters->arguments;
	} else if (kind == SESSION_INTERVAL) {
		runtime->probed = unsettled_interval(runtime);
		options.counters = runtime->probed->provider;
		if (!(options.counters_arguments = begin_interval_session(runtime)))
			return false;
	}
	if (session_encode_start(out, &options) < 0) {
		give_up_session(runtime, kind);
		return false;
	}
	if (options.user_events)
		*passed_fd = user_events_fd(options.user_events);
	return true;
}

static bool encode_enable_map(struct dotnet_runtime *runtime, struct buffer *out)
{
	int rc = ipc_encode_enable_perf_map(out, runtime->has_corelib && !runtime->held);
	if (rc == 0)
		rc = perf_map_files_locate(runtime->shared->jobs, &runtime->process, &runtime->map_files);
	if (rc < 0) {
		fall_back_to_method_events(runtime, perf_map_gap(rc));
		return false;
	}
	runtime->wants_map = false;
	runtime->map_is_on = true; // From now on: a request that is never answered may still be carried out.
	return true;
}

bool runtime_encode_step(struct dotnet_runtime *runtime, struct runtime_step step, struct buffer *out, int *passed_fd)
{
	*passed_fd = -1;
	switch (step.action) {
	case STEP_ASK_INFO:
		runtime->version_request = version_request_encode(runtime->shared->jobs, runtime->process.pid, out);
		return true;
	case STEP_START_SESSION:
		return encode_start(runtime, step.session, out, passed_fd);
	case STEP_STOP_SESSION:
		ipc_encode_stop(out, runtime->sessions[step.session].id);
		runtime->sessions[step.session].state = SESSION_STOPPING;
		if (runtime->sessions[step.session].wants_smaller_buffer && runtime->shared->mode != WATCH_STOPPING)
			runtime_begin_interruption(runtime, GAP_RUNTIME_BUFFER_SHRUNK, clock_now_ns());
		if (session_is_side(step.session) && runtime->shared->mode != WATCH_STOPPING)
			runtime_end_side_window(runtime, step.session - SESSION_FIRST_SIDE);
		return true;
	case STEP_RESUME:
		ipc_encode_resume(out);
		return true;
	case STEP_ENABLE_MAP:
		return encode_enable_map(runtime, out);
	case STEP_DISABLE_MAP:
		ipc_encode_disable_perf_map(out);
		return true;
	case STEP_NONE:
		break;
	}
	return false;
}

static void plan_names(struct dotnet_runtime *runtime, unsigned version)
{
	enum jit_symbols wanted = runtime->shared->settings->jit_symbols;
	// Switching the map on can crash a runtime that is starting or exiting, and no sign tells for sure that it is
	// not.
	bool started_during_recording = runtime->held || runtime->start.time_ns || runtime->start.waits_on_socket;
	int map_fd = runtime_open_live_map(runtime->shared, runtime->process.pid);
	// Only events have the IL maps that lead to source lines. The perf map then still names the stubs.
	if (map_fd >= 0)
		runtime_report_names(runtime, wanted == JIT_SYMBOLS_AUTO ? NAMES_COMING : NAMES_PERF_MAP, map_fd);
	if (map_fd >= 0 && wanted != JIT_SYMBOLS_AUTO)
		return;
	if (wanted == JIT_SYMBOLS_NONE)
		runtime_report_names(runtime, NAMES_NONE, -1);
	else if (wanted != JIT_SYMBOLS_PERF_MAP || started_during_recording)
		runtime->wants[SESSION_NAMES] = true;
	else if (version < FIRST_WITH_PERF_MAP_SWITCH)
		fall_back_to_method_events(runtime, GAP_PERF_MAP_UNAVAILABLE);
	else
		runtime->wants_map = true;
}

static void plan_counters(struct dotnet_runtime *runtime)
{
	struct jobs *jobs = runtime->shared->jobs;
	pid_t pid = runtime->process.pid;
	bool is_starting = runtime->held || runtime->start.time_ns ||
			   (!runtime->has_corelib && jobs_call_predicate(jobs, pid, endpoint_is_expected));
	counter_interval_init(&runtime->counters, runtime->shared->settings->providers, jobs, pid, is_starting);
	if (runtime->counters.state == INTERVAL_DEFERRED)
		runtime->next_probe_ns = clock_now_ns() + LISTENER_START_NS;
}

static void plan_meters(struct dotnet_runtime *runtime)
{
	struct runtime_shared *shared = runtime->shared;
	if (!shared->settings->meters.count)
		return;
	runtime->meters = xmalloc(sizeof(*runtime->meters));
	*runtime->meters = (struct meter_client){ &shared->settings->meters, shared->queue, &runtime->process,
						  .answered_patterns = &shared->answered_meters };
	runtime->wants[SESSION_METERS] = true;
	if (!shares_meters(runtime))
		runtime_gaps_add_interval(shared->queue, GAP_METERS_OF_OLD_RUNTIME, &runtime->process, 0, 0);
}

static void plan_sessions(struct dotnet_runtime *runtime, unsigned reported_version)
{
	// Where the version is unknown, stepping down finds the commands that it has.
	unsigned version = reported_version ?: FIRST_WITH_COLLECT_5;
	runtime->identified = true;
	runtime->major_version = reported_version;
	runtime->source.has_managed_lock_owners = reported_version >= FIRST_WITH_MANAGED_LOCK_OWNERS;
	runtime->command = version >= FIRST_WITH_COLLECT_5   ? IPC_COLLECT_5
			   : version >= FIRST_WITH_COLLECT_4 ? IPC_COLLECT_4
							     : IPC_COLLECT_2;
	runtime_plan_start(runtime);
	plan_names(runtime, version);
	if (!runtime->shared->settings->providers->count)
		return;
	plan_counters(runtime);
	bool may_lack_sources;
	runtime->span_arguments = span_filter_for_process(runtime->shared->settings->providers, runtime->shared->jobs,
							  runtime->process.pid, &may_lack_sources);
	if (may_lack_sources)
		runtime_suspect_gap(runtime, GAP_SPAN_SEARCH_CUT);
	plan_meters(runtime);
	runtime->wants[SESSION_EVENTS] = true;
	runtime->wants[SESSION_OBJECTS] = provider_list_has_profile(runtime->shared->settings->providers, "leaks");
	for (size_t side = 0; runtime->shared->settings->sides && side < SIDE_COUNT; side++)
		runtime->wants[SESSION_FIRST_SIDE + side] = runtime->shared->settings->sides[side].count;
	runtime->uses_user_events = runtime->command == IPC_COLLECT_5 && runtime->shared->user_events;
	if (!runtime->uses_user_events)
		give_up_user_events(runtime);
}

static void handle_info_reply(struct dotnet_runtime *runtime, const struct ipc_reply *reply)
{
	int version = version_request_parse(runtime->version_request, reply);
	if (version < 0) {
		runtime_give_up(runtime, version == -ENOTSUP ? GAP_RUNTIME_TOO_OLD : GAP_CONNECTION_BROKEN);
		return;
	}
	runtime->wants_info = false;
	runtime->maybe_gone = false;
	if (!runtime->has_corelib)
		runtime->has_corelib =
			jobs_call_predicate(runtime->shared->jobs, runtime->process.pid, runtime_has_mapped_corelib);
	if (!runtime->identified)
		plan_sessions(runtime, version);
	if (runtime->has_corelib)
		return;
	runtime->info_delay_ns = MIN(runtime->info_delay_ns * 2 + FIRST_INFO_DELAY_NS, MAX_INFO_DELAY_NS);
	runtime->next_info_ns = clock_now_ns() + runtime->info_delay_ns;
	// A single-file app never maps CoreLib by name.
	if (runtime->wants_map && runtime->info_delay_ns == MAX_INFO_DELAY_NS)
		fall_back_to_method_events(runtime, GAP_PERF_MAP_UNAVAILABLE);
}

static void count_recording(struct dotnet_runtime *runtime)
{
	struct runtime_shared *shared = runtime->shared;
	if (runtime->has_had_events_session)
		return;
	runtime->has_had_events_session = true;
	shared->recorded_count++;
	runtime_note_first_session(runtime);
	if (runtime->uses_user_events) {
		struct writer_change change = { runtime->process.pid, runtime->process.inner_id,
						runtime->source.has_managed_lock_owners };
		buffer_put(&shared->writer_changes, &change, sizeof(change));
		runtime->has_written_user_events = true;
		// It starts second, so that its copy of an event follows the one in user_events.
		runtime->wants[SESSION_BACKUP] = shared->settings->transport == TRANSPORT_AUTO;
		if (!runtime->wants[SESSION_BACKUP])
			runtime_add_gap(runtime, GAP_USER_EVENTS_ALONE);
	} else {
		shared->missed_user_events |= runtime->command == IPC_COLLECT_5;
	}
}

static struct dotnet_stream *open_stream(struct dotnet_runtime *runtime, enum session_kind kind)
{
	size_t room = ((size_t)runtime->asked_buffer.mb << 20) / 8;
	send_timeout_set(runtime->shared->jobs, runtime->process.pid, MIN(MAX(room, MIN_SOCKET_ROOM), MAX_SOCKET_ROOM));
	runtime->source.pads_stacks =
		runtime->command == IPC_COLLECT_2 && runtime->major_version < FIRST_WITH_COMPACT_STACKS;
	enum stream_content content =
		kind == SESSION_EVENTS || kind == SESSION_TOTALS || kind == SESSION_METERS || session_is_side(kind)
			? STREAM_EVENTS
		: kind == SESSION_OBJECTS ? STREAM_OBJECTS
		: kind == SESSION_BACKUP  ? STREAM_BACKUP
					  : STREAM_NAMES;
	return stream_create(content, &runtime->source, runtime->request.sent_ns, runtime->asked_buffer);
}

static void open_session(struct dotnet_runtime *runtime, enum session_kind kind, uint64_t id)
{
	if (kind == SESSION_INTERVAL)
		end_interval_session(runtime, true);
	if (kind == SESSION_TOTALS || (kind == SESSION_INTERVAL && runtime->probed == &runtime->totals))
		runtime_begin_totals(runtime);
	struct dotnet_stream *stream = NULL;
	if (kind != SESSION_EVENTS || !runtime->uses_user_events)
		stream = open_stream(runtime, kind);
	session_open(&runtime->sessions[kind], id, TAKE_FD(runtime->request.fd), stream);

	if (kind == SESSION_EVENTS || kind == SESSION_BACKUP) {
		count_recording(runtime);
		runtime_end_interruption(runtime);
	} else if (session_is_side(kind)) {
		stream_set_side(stream, &side_profiles[kind - SESSION_FIRST_SIDE]);
		runtime_begin_side_window(runtime, kind - SESSION_FIRST_SIDE);
	} else if (kind == SESSION_METERS) {
		stream_set_meters(stream, runtime->meters);
	} else if (kind == SESSION_RUNDOWN || kind == SESSION_REFRESH) {
		runtime->wants[kind] = false;
	} else if (kind == SESSION_NAMES) {
		runtime->has_had_names_session = true;
		runtime->wants[SESSION_RUNDOWN] = runtime->has_streamed || !runtime->held;
		runtime_report_names(runtime, runtime->wants[SESSION_RUNDOWN] ? NAMES_COMING : NAMES_EVENTS, -1);
	}
}

static void handle_start_reply(struct dotnet_runtime *runtime, enum session_kind kind, const struct ipc_reply *reply)
{
	uint64_t id;
	if (reply->ok && ipc_parse_session_id(reply->payload, &id) == 0) {
		open_session(runtime, kind, id);
	} else if (reply->ok) {
		runtime_give_up(runtime, GAP_CONNECTION_BROKEN);
	} else if (reply->error == IPC_UNKNOWN_COMMAND && runtime->command > IPC_COLLECT_2) {
		runtime->command--;
		if (runtime->uses_user_events)
			give_up_user_events(runtime);
	} else {
		give_up_session(runtime, kind);
	}
}

static void handle_stop_reply(struct dotnet_runtime *runtime, enum session_kind kind)
{
	// A stream ends with its last byte, but nothing more comes on the connection of a user_events session.
	if (!runtime->sessions[kind].stream)
		session_close(&runtime->sessions[kind]);
	if (kind == SESSION_EVENTS && runtime->wants_restart && runtime->shared->mode != WATCH_STOPPING) {
		runtime->wants_restart = false;
		runtime_begin_interruption(runtime, GAP_SESSION_RESTARTED, runtime->request.sent_ns);
	}
}

static void handle_enable_map_reply(struct dotnet_runtime *runtime, const struct ipc_reply *reply)
{
	// The runtime reports success even if it could not create the file.
	int map_fd = reply->ok ? jobs_call_open(runtime->shared->jobs, runtime->process.pid, perf_map_file_open) : -1;
	if (map_fd >= 0)
		runtime_report_names(runtime, NAMES_PERF_MAP, map_fd);
	else
		fall_back_to_method_events(runtime, perf_map_gap(map_fd));
}

void runtime_handle_reply(struct dotnet_runtime *runtime, struct runtime_step step, const struct ipc_reply *reply)
{
	switch (step.action) {
	case STEP_ASK_INFO:
		handle_info_reply(runtime, reply);
		break;
	case STEP_START_SESSION:
		handle_start_reply(runtime, step.session, reply);
		break;
	case STEP_STOP_SESSION:
		handle_stop_reply(runtime, step.session);
		break;
	case STEP_RESUME:
		runtime->wants_resume = false;
		break;
	case STEP_ENABLE_MAP:
		handle_enable_map_reply(runtime, reply);
		break;
	case STEP_DISABLE_MAP:
		runtime->map_is_on = false;
		perf_map_files_remove(runtime->shared->jobs, &runtime->map_files);
		break;
	case STEP_NONE:
		break;
	}
}

void runtime_recover_names(struct dotnet_runtime *runtime)
{
	runtime->source.names_lost = false;
	runtime_suspect_gap(runtime, GAP_METHOD_EVENTS_LOST);
	if (!runtime->wants[SESSION_RUNDOWN] && runtime->recovery_count < MAX_RECOVERIES) {
		runtime->recovery_count++;
		runtime->wants[SESSION_RUNDOWN] = true;
	}
}

void runtime_end_rundown(struct dotnet_runtime *runtime, bool whole)
{
	if (!whole || runtime->source.names_lost)
		runtime_recover_names(runtime);
	// After the last try, the methods that did arrive are still the best names there are.
	if (!runtime->wants[SESSION_RUNDOWN])
		runtime_report_names(runtime, NAMES_EVENTS, -1);
}
