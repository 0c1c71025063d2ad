// A runtime serves one request at a time, and carries out even those that its client has abandoned. So an overdue
// request is neither repeated nor withdrawn. The recording stops waiting for it, and a late reply is handled like any
// other.
#include <sys/epoll.h>
#include <sys/socket.h>

#include "dotnet/exchange.h"
#include "dotnet/runtime_state.h"
#include "dotnet/status_job.h"
#include "linux/clock.h"

#define REPLY_TIME_NS NS_PER_S
#define SLOW_REPLY_TIME_NS (5 * NS_PER_S) // For requests that make the runtime work, and while it is held.
#define RETRY_DELAY_NS (100 * NS_PER_MS)
#define LOAN_POLL_NS NS_PER_MS
#define CHECK_PERIOD_NS NS_PER_S
#define SUSPICION_DELAY_NS (300 * NS_PER_MS)
#define END_TIME_NS (900 * NS_PER_MS)
#define SIDE_END_TIME_NS (200 * NS_PER_MS) // A runtime takes up to 100 ms to stop each session.
#define LONGEST_END_TIME_NS (10 * NS_PER_S)
#define BYTES_FOR_MORE_TIME (256 << 10) // A runtime that still has much to send is waited for; a trickle is not.
#define FIRST_RESTART_DELAY_NS NS_PER_S

void runtime_add_gap(struct dotnet_runtime *runtime, enum gap_kind kind)
{
	runtime_gaps_add(runtime->shared->queue, kind, &runtime->process, &runtime->source.added_gaps);
}

void runtime_suspect_gap(struct dotnet_runtime *runtime, enum gap_kind kind)
{
	if (!runtime->suspected_gaps)
		runtime->next_check_ns = clock_now_ns() + SUSPICION_DELAY_NS;
	runtime->suspected_gaps |= UINT64_C(1) << kind;
}

void runtime_report_names(struct dotnet_runtime *runtime, enum dotnet_names names, int map_fd)
{
	if (names != runtime->names || map_fd >= 0)
		queue_put_names(runtime->shared->queue, runtime->process.pid, names, map_fd);
	runtime->names = names;
}

int runtime_open_live_map(struct runtime_shared *shared, pid_t pid)
{
	enum jit_symbols wanted = shared->settings->jit_symbols;
	if (wanted != JIT_SYMBOLS_AUTO && wanted != JIT_SYMBOLS_PERF_MAP)
		return -1;
	int fd = jobs_call_open(shared->jobs, pid, perf_map_open_live);
	return MAX(fd, -1);
}

void runtime_report_unreachable(struct runtime_shared *shared, pid_t pid)
{
	int map_fd = runtime_open_live_map(shared, pid);
	queue_put_names(shared->queue, pid, map_fd < 0 ? NAMES_NONE : NAMES_PERF_MAP, map_fd);
}

// Reports the best source of names that the runtime has, so that no frame waits for better ones.
static void stop_awaiting_names(struct dotnet_runtime *runtime)
{
	if (runtime->names != NAMES_COMING)
		return;
	int map_fd = runtime_open_live_map(runtime->shared, runtime->process.pid);
	if (map_fd >= 0)
		runtime_report_names(runtime, NAMES_PERF_MAP, map_fd);
	else
		runtime_report_names(runtime, runtime->has_had_names_session ? NAMES_EVENTS : NAMES_NONE, -1);
}

void runtime_release_pid(const struct runtime_shared *shared, pid_t pid)
{
	// If this fails the keeper is gone, or lets the runtime go by itself.
	send(shared->settings->pause_fd, &pid, sizeof(pid), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void mark_stalled(struct dotnet_runtime *runtime, enum gap_kind kind)
{
	runtime->stalled = true;
	// Sessions that run need no replies, and one that does not end has a gap of its own.
	runtime_add_gap(runtime, kind == GAP_RUNTIME_SILENT && runtime_is_set_up(runtime) ? GAP_RUNTIME_SLOW : kind);
	stop_awaiting_names(runtime);
}

static bool has_request(const struct dotnet_runtime *runtime)
{
	return runtime->request.step.action != STEP_NONE;
}

static void close_request(struct dotnet_runtime *runtime)
{
	closep(&runtime->request.fd);
	buffer_free(&runtime->request.reply);
	runtime->request.step.action = STEP_NONE;
}

static void start_end_deadline(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	if (runtime->end_ns)
		return;
	runtime->end_ns = now_ns + END_TIME_NS;
	runtime->end_ns += runtime->sessions[SESSION_OBJECTS].state == SESSION_OFF ? 0 : SIDE_END_TIME_NS;
	for (enum session_kind kind = SESSION_FIRST_SIDE; kind <= SESSION_TOTALS; kind++)
		runtime->end_ns += runtime->sessions[kind].state == SESSION_OFF ? 0 : SIDE_END_TIME_NS;
	runtime->latest_end_ns = now_ns + LONGEST_END_TIME_NS;
	runtime->bytes_read = 0;
}

static void stop_requests(struct dotnet_runtime *runtime)
{
	if (runtime->phase != PHASE_ACTIVE)
		return;
	close_request(runtime);
	runtime->phase = PHASE_DRAINING;
	start_end_deadline(runtime, clock_now_ns());
}

void runtime_give_up(struct dotnet_runtime *runtime, enum gap_kind kind)
{
	runtime_suspect_gap(runtime, kind);
	stop_requests(runtime);
}

// Brings process.state up to date. False if the process has exited.
static bool refresh_process(struct dotnet_runtime *runtime)
{
	struct proc_status now;
	int rc = status_job_read(runtime->shared->jobs, runtime->process.pid, &now);
	if (rc == -ENOENT || rc == -ESRCH ||
	    (rc == 0 && (now.start_ticks != runtime->process.start_ticks || proc_has_exited(&now)))) {
		runtime->has_exited = true;
		stop_requests(runtime);
	} else if (rc == 0) {
		runtime->process.state = now.state;
		runtime->process.exiting = now.exiting;
		runtime->process.thread_count = now.thread_count;
	}
	return !runtime->has_exited;
}

static void check_process(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	runtime->next_check_ns = now_ns + CHECK_PERIOD_NS;
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		if (runtime->sessions[kind].stream)
			stream_report_if_quiet(runtime->sessions[kind].stream, now_ns);
	bool lives = refresh_process(runtime);
	runtime_explain_hang_up(runtime);
	if (!lives || runtime->maybe_gone)
		return;
	for (enum gap_kind kind = 0; kind < GAP_RUNTIME_KIND_COUNT; kind++)
		if (runtime->suspected_gaps & UINT64_C(1) << kind)
			runtime_add_gap(runtime, kind);
	runtime->suspected_gaps = 0;
}

static int reconnect(struct dotnet_runtime *runtime)
{
	return endpoint_connect(runtime->shared->jobs, &runtime->endpoint, runtime->process.pid);
}

// Returns a connection for the next request. Otherwise it schedules a retry or gives the runtime up, and returns -1.
static int connect_for_request(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	if (runtime->endpoint.connection_fd >= 0)
		return TAKE_FD(runtime->endpoint.connection_fd);
	if (!refresh_process(runtime))
		return -1;
	// A stopped process would carry the request out whenever it is continued, perhaps long after we have gone.
	bool stopped = proc_is_stopped(&runtime->process);
	int fd = stopped ? -EAGAIN : reconnect(runtime);
	if (fd == -EINPROGRESS) {
		runtime->next_request_ns = now_ns + LOAN_POLL_NS;
	} else if (fd == -EAGAIN || fd == -EMFILE) {
		mark_stalled(runtime, fd == -EMFILE ? GAP_OPEN_FILES_LIMIT
				      : stopped	    ? GAP_RUNTIME_STOPPED
						    : GAP_RUNTIME_SILENT);
		runtime->next_request_ns = now_ns + RETRY_DELAY_NS;
	} else if (fd < 0) {
		runtime_give_up(runtime, GAP_CONNECTION_BROKEN);
	}
	return MAX(fd, -1);
}

static void send_next_request(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	CLEANUP(buffer_free) struct buffer message = { 0 };
	CLEANUP(closep) int fd = -1;
	struct runtime_step step;
	int passed_fd;
	do {
		step = runtime_next_step(runtime, now_ns);
		if (step.action == STEP_NONE || (fd < 0 && (fd = connect_for_request(runtime, now_ns)) < 0))
			return;
	} while (!runtime_encode_step(runtime, step, &message, &passed_fd));

	struct epoll_event event = { .events = EPOLLIN, .data.u64 = runtime->process.pid };
	if (epoll_ctl(runtime->shared->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ||
	    exchange_send(fd, &message, passed_fd) < 0) {
		runtime_give_up(runtime, GAP_CONNECTION_BROKEN);
		return;
	}
	runtime->stalled = false;
	// Starting a session runs managed code, which takes long in a throttled container.
	bool may_be_slow = runtime->held || step.action == STEP_ENABLE_MAP || step.action == STEP_START_SESSION ||
			   step.session == SESSION_RUNDOWN;
	runtime->request = (struct runtime_request){
		.step = step,
		.fd = TAKE_FD(fd),
		.sent_ns = now_ns,
		.overdue_ns = now_ns + (may_be_slow ? SLOW_REPLY_TIME_NS : REPLY_TIME_NS),
	};
}

static void receive_reply(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	struct runtime_request *request = &runtime->request;
	struct ipc_reply reply;
	int rc = exchange_receive(request->fd, &request->reply, &reply);
	if (rc == 0) {
		runtime->stalled = false;
		runtime_handle_reply(runtime, request->step, &reply);
		close_request(runtime);
	} else if (rc != -EAGAIN) {
		runtime_give_up(runtime, GAP_CONNECTION_BROKEN);
	} else if (now_ns >= request->overdue_ns && !runtime->stalled && refresh_process(runtime)) {
		mark_stalled(runtime, proc_is_stopped(&runtime->process) ? GAP_RUNTIME_STOPPED : GAP_RUNTIME_SILENT);
	}
}

static void read_session(struct dotnet_runtime *runtime, enum session_kind kind)
{
	uint64_t before = runtime->bytes_read;
	enum session_read_result result = session_read(&runtime->sessions[kind], &runtime->bytes_read);
	runtime->has_streamed |= runtime->bytes_read > before;
	if (result == SESSION_CONTINUES)
		return;
	bool restarts = runtime_explain_end(runtime, kind, result);
	if (session_is_side(kind))
		runtime_count_side_window(runtime, kind - SESSION_FIRST_SIDE);
	session_close(&runtime->sessions[kind]);
	if (kind == SESSION_RUNDOWN)
		runtime_end_rundown(runtime, result == SESSION_ENDED);
	else if (!restarts)
		runtime->wants[kind] = false; // The process is probably exiting, so start no new session.
}

static void close_streams(struct dotnet_runtime *runtime)
{
	struct runtime_step step = runtime->request.step;
	if (step.action == STEP_START_SESSION && (step.session != SESSION_EVENTS || !runtime->uses_user_events))
		close_request(runtime);
	runtime_note_suspension(runtime, clock_now_ns());
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		if (runtime->sessions[kind].stream)
			session_close(&runtime->sessions[kind]);
}

static bool has_sessions(const struct dotnet_runtime *runtime)
{
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		if (runtime->sessions[kind].state != SESSION_OFF)
			return true;
	return false;
}

// Switches off the perf map of a runtime that does not answer. Unlike a session, the map stays on when we hang up.
static void send_disable_map_without_waiting(struct dotnet_runtime *runtime)
{
	CLEANUP(closep) int fd = reconnect(runtime);
	CLEANUP(buffer_free) struct buffer message = { 0 };
	ipc_encode_disable_perf_map(&message);
	if (fd >= 0 && exchange_send(fd, &message, -1) == 0)
		runtime->map_is_on = false;
}

static void close_all(struct dotnet_runtime *runtime)
{
	close_request(runtime);
	closep(&runtime->endpoint.connection_fd);
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		session_close(&runtime->sessions[kind]);
	if (runtime->map_is_on && runtime->endpoint.path_fd >= 0)
		send_disable_map_without_waiting(runtime);
	perf_map_files_remove(runtime->shared->jobs, &runtime->map_files);
	endpoint_close(&runtime->endpoint);
	stop_awaiting_names(runtime);
	runtime->phase = PHASE_DORMANT;
}

static void close_when_ended(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	if (runtime->bytes_read >= BYTES_FOR_MORE_TIME) {
		runtime->bytes_read = 0;
		runtime->end_ns = MIN(MAX(now_ns + END_TIME_NS, runtime->end_ns), runtime->latest_end_ns);
	}
	bool busy = has_request(runtime) || has_sessions(runtime);
	bool is_futile = runtime->stalled && (!has_sessions(runtime) || proc_is_stopped(&runtime->process));
	if (busy && !is_futile && now_ns < runtime->end_ns)
		return;
	if (!runtime_note_unfinished_stream(runtime) && busy && !runtime->stalled && !runtime->has_exited)
		runtime_add_gap(runtime, runtime->has_had_events_session ? GAP_RUNTIME_SLOW : GAP_RUNTIME_SILENT);
	close_all(runtime);
}

static void await_last_reading(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	bool is_coming = runtime->sessions[SESSION_METERS].state == SESSION_RUNNING && !runtime->stalled &&
			 !proc_is_stopped(&runtime->process);
	runtime->last_reading_ns = is_coming ? meter_client_await_reading(runtime->meters, now_ns) : 0;
	if (runtime->last_reading_ns)
		runtime->end_ns = MAX(runtime->end_ns, runtime->last_reading_ns + END_TIME_NS);
}

static void advance_requests(struct dotnet_runtime *runtime, uint64_t now_ns)
{
	enum watch_mode mode = runtime->shared->mode;
	if (mode == WATCH_SUSPENDED) {
		close_streams(runtime);
		return;
	}
	if (mode == WATCH_STOPPING) {
		start_end_deadline(runtime, now_ns);
		await_last_reading(runtime, now_ns);
	} else {
		runtime_guard_memory(runtime, now_ns);
	}
	runtime_update_sides(runtime, now_ns);
	if (runtime->source.names_lost && runtime->sessions[SESSION_RUNDOWN].state == SESSION_OFF)
		runtime_recover_names(runtime);
	if (!has_request(runtime) && (now_ns >= runtime->next_request_ns || mode == WATCH_STOPPING))
		send_next_request(runtime, now_ns);
}

static uint64_t objects_due_ns(const struct dotnet_runtime *runtime)
{
	const struct dotnet_stream *stream = runtime->sessions[SESSION_OBJECTS].stream;
	return stream ? stream_objects_due_ns(stream) : UINT64_MAX;
}

void runtime_advance(struct dotnet_runtime *runtime)
{
	uint64_t now_ns = clock_now_ns();
	bool stopping = runtime->shared->mode == WATCH_STOPPING;
	runtime_note_absence(runtime, now_ns);
	if (has_request(runtime))
		receive_reply(runtime, now_ns);
	for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
		read_session(runtime, kind);
	if (now_ns >= objects_due_ns(runtime))
		stream_flush_objects(runtime->sessions[SESSION_OBJECTS].stream);
	if (now_ns >= runtime->next_check_ns)
		check_process(runtime, now_ns);
	if (runtime->phase == PHASE_ACTIVE)
		advance_requests(runtime, now_ns);
	if (runtime->phase == PHASE_DRAINING && runtime->shared->mode == WATCH_SUSPENDED)
		close_streams(runtime);
	if (runtime->end_ns && runtime->phase < PHASE_DORMANT)
		close_when_ended(runtime, now_ns);
	bool ready =
		runtime->phase == PHASE_ACTIVE ? runtime->stalled || runtime_is_set_up(runtime) : !runtime->maybe_gone;
	runtime->settled |= ready;
	runtime_note_attached(runtime);
	if (runtime->held && (ready || runtime->shared->mode != WATCH_RUNNING)) {
		runtime_release_pid(runtime->shared, runtime->process.pid);
		runtime->held = false;
	}
	if (runtime->phase == PHASE_DORMANT && (stopping || runtime->has_exited || runtime->maybe_gone)) {
		check_process(runtime, now_ns);
		runtime->phase = PHASE_FINISHED;
	}
	runtime->advanced_ns = now_ns;
}

uint64_t runtime_due_ns(const struct dotnet_runtime *runtime)
{
	const uint64_t times_ns[] = {
		has_request(runtime) ? runtime->request.overdue_ns : 0,
		runtime->next_request_ns,
		runtime->next_info_ns,
		runtime->next_restart_ns,
		runtime->next_probe_ns,
		runtime->end_ns,
		runtime->rundown_ns,
		runtime->last_reading_ns,
		runtime->totals_session.start_ns,
		runtime->totals_session.reading_ns,
		runtime_sides_due_ns(runtime),
		objects_due_ns(runtime),
	};
	uint64_t due_ns = runtime->next_check_ns;
	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		if (times_ns[i] > runtime->advanced_ns)
			due_ns = MIN(due_ns, times_ns[i]);
	return due_ns;
}

struct dotnet_runtime *runtime_create(struct runtime_shared *shared, const struct proc_status *process,
				      struct ipc_endpoint endpoint)
{
	struct dotnet_runtime *runtime = xmalloc(sizeof(*runtime));
	*runtime = (struct dotnet_runtime){
		.shared = shared,
		.process = *process,
		.endpoint = endpoint,
		.source = {
			.pid = process->pid,
			.inner_pid = process->inner_id,
			.process = &runtime->process,
			.clock_offset_ns = clock_offset_ns(process->pid),
			.queue = shared->queue,
			.layouts = shared->layouts,
			.types = shared->settings->types,
		},
		.request.fd = -1,
		.map_files.folder_fd = -1,
		.wants_info = true,
		.start.found_ns = clock_now_ns(),
		.names = NAMES_COMING,
		.next_check_ns = clock_now_ns() + CHECK_PERIOD_NS,
	};
	thread_ids_init(&runtime->source.threads, process->pid, process->inner_id);
	queue_put_names(shared->queue, process->pid, NAMES_COMING, -1);
	return runtime;
}

void runtime_destroy(struct dotnet_runtime *runtime)
{
	if (!runtime)
		return;
	runtime_explain_silence(runtime);
	close_all(runtime);
	if (runtime->has_written_user_events) {
		struct writer_change change = { .pid = runtime->process.pid };
		buffer_put(&runtime->shared->writer_changes, &change, sizeof(change));
	}
	thread_ids_free(&runtime->source.threads);
	free(runtime->span_arguments);
	if (runtime->meters)
		meter_client_free(runtime->meters);
	free(runtime->meters);
	free(runtime);
}

// The hint of an exec can arrive after the new program's runtime was found. So the runtime is asked again, and only a
// failure proves that it is gone.
static void mark_maybe_gone(struct dotnet_runtime *runtime)
{
	runtime->maybe_gone = true;
	runtime->wants_info = true;
	refresh_process(runtime);
}

void runtime_hint(struct dotnet_runtime *runtime, enum dotnet_hint hint)
{
	if (hint == HINT_GONE)
		mark_maybe_gone(runtime);
	else if (hint == HINT_NEW_THREAD)
		thread_ids_refresh(&runtime->source.threads);
	else if (hint == HINT_CORELIB_MAPPED && runtime->identified && !runtime->has_corelib)
		runtime->next_info_ns = 0; // Only check: the hint may be about an earlier program.
}

void runtime_hold(struct dotnet_runtime *runtime)
{
	runtime->held = true;
	// Its socket is there before it is held, so a request may be on its way. Were that overdue, we would let go.
	if (has_request(runtime))
		runtime->request.overdue_ns = clock_now_ns() + SLOW_REPLY_TIME_NS;
	if (!runtime->has_streamed && runtime->wants[SESSION_RUNDOWN]) { // It has compiled nothing yet.
		runtime->wants[SESSION_RUNDOWN] = false;
		runtime_report_names(runtime, NAMES_EVENTS, -1);
	}
	if (runtime->identified || runtime->phase != PHASE_ACTIVE)
		mark_maybe_gone(runtime);
}

void runtime_recover_metadata(struct dotnet_runtime *runtime)
{
	// A backup stream brings the metadata by itself.
	if (!runtime->uses_user_events || runtime->wants_restart || runtime->wants[SESSION_BACKUP])
		return;
	runtime->wants_restart = true;
	// The delay doubles, since an event that is always too large never brings its metadata.
	runtime->next_restart_ns = clock_now_ns() + runtime->restart_delay_ns;
	runtime->restart_delay_ns = runtime->restart_delay_ns * 2 + FIRST_RESTART_DELAY_NS;
}

enum runtime_progress runtime_progress(const struct dotnet_runtime *runtime)
{
	if (runtime->phase == PHASE_FINISHED)
		return runtime->maybe_gone ? RUNTIME_REPLACED : RUNTIME_FINISHED;
	return runtime->settled ? RUNTIME_SETTLED : RUNTIME_ATTACHING;
}

bool runtime_is_held(const struct dotnet_runtime *runtime)
{
	return runtime->held;
}
