#include "dotnet/search.h"

#include "dotnet/app_settings.h"
#include "dotnet/status_job.h"
#include "linux/clock.h"

#define TIME_SLICE_NS (5 * NS_PER_MS)
#define ATTEMPTS_PER_HINT 3
#define FIRST_DELAY_NS (5 * NS_PER_MS)
#define DELAY_GROWTH 4
#define MAX_DELAY_NS (2 * NS_PER_S)
#define STOPPED_DELAY_NS (200 * NS_PER_MS)
#define CONFIRM_DELAY_NS (300 * NS_PER_MS) // A runtime has no socket for a moment as it starts, and as it exits.
// A starting runtime has a socket some 10 ms before it runs managed code, and nothing tells us when.
#define EAGER_DELAY_NS NS_PER_MS
#define EAGER_TIME_NS (300 * NS_PER_MS)
#define RETENTION_NS (10 * NS_PER_S)

// A process that may be a runtime. It is kept for RETENTION_NS after its last attempt, so that a program that keeps
// starting threads is checked ever less often.
struct search_candidate {
	pid_t pid;
	unsigned attempts_left;
	uint64_t next_attempt_ns;
	uint64_t delay_ns;
	uint64_t eager_until_ns; // Until then, attempts come quickly and are not counted.
	uint64_t start_ns;	 // If not 0, it loaded CoreCLR then, and has that name.
	char name[COMM_SIZE];
	bool unsettled;
	bool held;
	bool has_coreclr;
	bool names_reported;
	bool lacked_socket; // At the last attempt, though it has CoreCLR.
	uint64_t added_gaps;
};

static uint64_t due_ns(const struct search_candidate *candidate)
{
	return candidate->next_attempt_ns + (candidate->attempts_left ? 0 : RETENTION_NS);
}

static void settle_candidate(struct runtime_search *search, struct search_candidate *candidate)
{
	search->unsettled_count -= candidate->unsettled;
	candidate->unsettled = false;
	if (candidate->held)
		runtime_release_pid(search->shared, candidate->pid);
	candidate->held = false;
}

static void free_candidate(struct runtime_search *search, struct search_candidate *candidate)
{
	settle_candidate(search, candidate);
	if (candidate->start_ns && !candidate->added_gaps) {
		struct proc_status process = { .pid = candidate->pid };
		memcpy(process.comm, candidate->name, sizeof(process.comm));
		runtime_gaps_add_interval(search->shared->queue, GAP_RUNTIME_MISSED, &process, candidate->start_ns,
					  clock_now_ns());
	}
	free(candidate);
}

static void remove_candidate(struct runtime_search *search, struct search_candidate *candidate)
{
	map_remove(&search->candidates, candidate->pid);
	free_candidate(search, candidate);
}

void search_clear(struct runtime_search *search)
{
	struct search_candidate *candidate;
	MAP_FOR_EACH(candidate, &search->candidates)
		free_candidate(search, candidate);
	map_free(&search->candidates);
	search->due_ns = UINT64_MAX;
}

static struct search_candidate *schedule_attempts(struct runtime_search *search, pid_t pid, unsigned count,
						  bool at_once)
{
	struct search_candidate *candidate = map_get(&search->candidates, pid);
	if (!candidate) {
		candidate = xcalloc(1, sizeof(*candidate));
		candidate->pid = pid;
		map_put(&search->candidates, pid, candidate);
	}
	candidate->attempts_left = MAX(candidate->attempts_left, count);
	if (at_once)
		candidate->next_attempt_ns = candidate->delay_ns = 0;
	search->due_ns = MIN(search->due_ns, due_ns(candidate));
	return candidate;
}

void search_hint(struct runtime_search *search, pid_t pid, enum dotnet_hint hint)
{
	struct search_candidate *candidate;
	switch (hint) {
	case HINT_EXISTING:
		candidate = schedule_attempts(search, pid, 1, true);
		search->unsettled_count += !candidate->unsettled;
		candidate->unsettled = true;
		break;
	case HINT_MAY_START:
		schedule_attempts(search, pid, ATTEMPTS_PER_HINT, true)->eager_until_ns =
			clock_now_ns() + EAGER_TIME_NS;
		break;
	case HINT_NEW_THREAD:
		schedule_attempts(search, pid, ATTEMPTS_PER_HINT, false);
		break;
	case HINT_CORELIB_MAPPED:
		candidate = schedule_attempts(search, pid, 1, true);
		candidate->has_coreclr = true;
		candidate->attempts_left = 1; // If it has no socket by now, it will get none.
		candidate->eager_until_ns = 0;
		break;
	case HINT_GONE:
		candidate = map_get(&search->candidates, pid);
		if (candidate && !candidate->held)
			remove_candidate(search, candidate);
		break;
	}
}

void search_hint_start(struct runtime_search *search, pid_t pid, const char *name, uint64_t start_ns)
{
	for (size_t i = 0; i < SEARCH_RECENT_COUNT; i++)
		if (search->recent[i].pid == pid && search->recent[i].found_ns >= start_ns)
			return;
	search_hint(search, pid, HINT_MAY_START);
	struct search_candidate *candidate = map_get(&search->candidates, pid);
	candidate->start_ns = start_ns;
	strncpy(candidate->name, name, sizeof(candidate->name) - 1);
}

void search_hold(struct runtime_search *search, pid_t pid)
{
	struct search_candidate *candidate = schedule_attempts(search, pid, ATTEMPTS_PER_HINT, true);
	candidate->held = true;
	candidate->has_coreclr = true;
	candidate->eager_until_ns = 0;
}

static void retry_after(struct search_candidate *candidate, uint64_t delay_ns)
{
	candidate->attempts_left = MAX(candidate->attempts_left, 1);
	candidate->next_attempt_ns = clock_now_ns() + delay_ns;
}

static void report_gap(struct runtime_search *search, struct search_candidate *candidate,
		       const struct proc_status *process, enum gap_kind kind)
{
	runtime_gaps_add(search->shared->queue, kind, process, &candidate->added_gaps);
	if (!candidate->names_reported)
		runtime_report_unreachable(search->shared, candidate->pid);
	candidate->names_reported = true;
}

static void explain_missing_socket(struct runtime_search *search, struct search_candidate *candidate,
				   const struct proc_status *process, int rc)
{
	if (rc == -EACCES) {
		report_gap(search, candidate, process, GAP_SOCKET_DENIED);
	} else if (jobs_call_predicate(search->shared->jobs, process->pid, app_disables_diagnostics)) {
		report_gap(search, candidate, process, GAP_DIAGNOSTICS_DISABLED);
	} else if (candidate->start_ns &&
		   !jobs_call_predicate(search->shared->jobs, process->pid, runtime_has_mapped_corelib)) {
		retry_after(candidate, CONFIRM_DELAY_NS); // It is still starting, and may yet be held.
	} else if (candidate->lacked_socket ||
		   jobs_call_predicate(search->shared->jobs, process->pid, endpoint_lacks_folder)) {
		report_gap(search, candidate, process, GAP_SOCKET_NOT_FOUND);
	} else {
		candidate->lacked_socket = true;
		retry_after(candidate, CONFIRM_DELAY_NS);
	}
}

// Returns the runtime if it has been found.
static struct dotnet_runtime *find_runtime(struct runtime_search *search, struct search_candidate *candidate,
					   const struct proc_status *process)
{
	// Nothing is sent to a stopped process, not even a connection.
	bool stopped = proc_is_stopped(process);
	struct jobs *jobs = search->shared->jobs;
	struct ipc_endpoint endpoint, *wanted = stopped ? NULL : &endpoint;
	int rc = endpoint_find(jobs, process, candidate->has_coreclr, wanted);
	if (rc == -ENOENT && !candidate->has_coreclr && !candidate->attempts_left &&
	    jobs_call_predicate(jobs, process->pid, endpoint_is_expected)) {
		candidate->has_coreclr = true;
		rc = endpoint_find(jobs, process, true, wanted);
	}
	if (rc == 0 && !stopped)
		return runtime_create(search->shared, process, endpoint);
	// A runtime that is held has made its socket, if it ever will.
	if (rc == -ENOENT && candidate->held && !stopped &&
	    !jobs_call_predicate(jobs, process->pid, app_disables_diagnostics))
		return runtime_create(search->shared, process, endpoint_of_keeper(search->shared->settings->pause_fd));

	if (rc == 0 || rc == -EAGAIN) {
		report_gap(search, candidate, process, stopped ? GAP_RUNTIME_STOPPED : GAP_RUNTIME_SILENT);
		retry_after(candidate, STOPPED_DELAY_NS);
	} else if (rc == -ETIMEDOUT || rc == -EMFILE) {
		report_gap(search, candidate, process, rc == -EMFILE ? GAP_OPEN_FILES_LIMIT : GAP_SOCKET_SEARCH_STUCK);
		retry_after(candidate, MAX(candidate->delay_ns, STOPPED_DELAY_NS));
	} else if ((candidate->start_ns || candidate->held) && !candidate->added_gaps &&
		   jobs_call_predicate(jobs, process->pid, app_disables_diagnostics)) {
		report_gap(search, candidate, process, GAP_DIAGNOSTICS_DISABLED); // At once, since it may not last.
	} else if (!candidate->attempts_left &&
		   (candidate->has_coreclr ||
		    (rc == -EACCES && jobs_call_predicate(jobs, process->pid, endpoint_is_expected)))) {
		explain_missing_socket(search, candidate, process, rc);
	} else if (!candidate->attempts_left && search->shared->settings->providers->count &&
		   jobs_call_predicate(jobs, process->pid, app_is_aot_without_events)) {
		report_gap(search, candidate, process, GAP_AOT_WITHOUT_EVENTS);
	}
	return NULL;
}

static struct dotnet_runtime *try_candidate(struct runtime_search *search, struct search_candidate *candidate)
{
	struct proc_status process;
	int rc = candidate->attempts_left ? status_job_read(search->shared->jobs, candidate->pid, &process) : -ENOENT;
	if (rc == -EMFILE || rc == -ENFILE)
		runtime_gaps_add(search->shared->queue, GAP_OPEN_FILES_LIMIT,
				 &(struct proc_status){ .pid = candidate->pid, .comm = "process" },
				 &candidate->added_gaps);
	if (rc == -ETIMEDOUT || rc == -EMFILE || rc == -ENFILE) {
		retry_after(candidate, STOPPED_DELAY_NS);
		settle_candidate(search, candidate);
		return NULL;
	}
	// A runtime is a user process with a second thread, which listens on the socket.
	uint64_t now_ns = clock_now_ns();
	bool is_eager = now_ns < candidate->eager_until_ns;
	if (rc < 0 || process.pid != candidate->pid || process.kernel_thread || process.pid == getpid() ||
	    proc_has_exited(&process) || (process.thread_count <= 1 && !is_eager && !candidate->start_ns)) {
		remove_candidate(search, candidate);
		return NULL;
	}
	if (!is_eager) {
		candidate->attempts_left--;
		candidate->delay_ns = MIN(candidate->delay_ns * DELAY_GROWTH + FIRST_DELAY_NS, MAX_DELAY_NS);
	}
	candidate->next_attempt_ns = now_ns + (is_eager ? EAGER_DELAY_NS : candidate->delay_ns);
	struct dotnet_runtime *runtime = process.thread_count > 1 ? find_runtime(search, candidate, &process) : NULL;
	if (!runtime) {
		settle_candidate(search, candidate);
		return NULL;
	}
	size_t slot = search->found_count++ % SEARCH_RECENT_COUNT;
	search->recent[slot].pid = candidate->pid;
	search->recent[slot].found_ns = clock_now_ns();
	// Without the hint of a start, as for a single-file app, the start of the process stands for it.
	uint64_t start_unix_ns = proc_start_unix_ns(&process), now_unix_ns = clock_to_unix_ns(now_ns);
	if (candidate->start_ns || start_unix_ns >= search->shared->start_unix_ns)
		runtime_set_start(runtime,
				  candidate->start_ns ?: now_ns - (now_unix_ns - MIN(start_unix_ns, now_unix_ns)));
	if (candidate->held)
		runtime_hold(runtime);
	candidate->held = false;
	candidate->start_ns = 0;
	remove_candidate(search, candidate);
	return runtime;
}

// Returns the candidates that are due, the held ones first.
static struct search_candidate **list_due(struct runtime_search *search, uint64_t now_ns, size_t *count)
{
	struct search_candidate **due = NULL, *candidate;
	size_t capacity = 0, held_count = 0;
	*count = 0;
	search->due_ns = UINT64_MAX;
	MAP_FOR_EACH(candidate, &search->candidates) {
		if (due_ns(candidate) > now_ns) {
			search->due_ns = MIN(search->due_ns, due_ns(candidate));
			continue;
		}
		*ARRAY_PUSH(due, *count, capacity) = candidate;
		if (candidate->held) {
			due[*count - 1] = due[held_count];
			due[held_count++] = candidate;
		}
	}
	return due;
}

void search_advance(struct runtime_search *search,
		    void (*found)(void *context, pid_t pid, struct dotnet_runtime *runtime), void *context)
{
	uint64_t start_ns = clock_now_ns();
	if (start_ns < search->due_ns)
		return;
	size_t count;
	CLEANUP(freep) struct search_candidate **due = list_due(search, start_ns, &count);
	for (size_t i = 0; i < count && (i == 0 || clock_now_ns() < start_ns + TIME_SLICE_NS); i++) {
		pid_t pid = due[i]->pid;
		struct dotnet_runtime *runtime = try_candidate(search, due[i]);
		if (runtime)
			found(context, pid, runtime);
	}
	if (count)
		search->due_ns = start_ns; // The next call finds out what is left.
}
