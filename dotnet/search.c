#include "dotnet/search.h"

#include "dotnet/status_job.h"
#include "linux/clock.h"

#define TURN_NS (5 * NS_PER_MS)
#define LOOKS_PER_HINT 3
#define FIRST_DELAY_NS (5 * NS_PER_MS)
#define DELAY_GROWTH 4
#define MAX_DELAY_NS (2 * NS_PER_S)
#define STOPPED_DELAY_NS (200 * NS_PER_MS)
#define CONFIRM_DELAY_NS (300 * NS_PER_MS) // A runtime has no socket for a moment as it starts, and as it exits.
#define MEMORY_NS (10 * NS_PER_S)

// It stays a while after its last look, so that a program that keeps starting threads is looked at ever less often.
struct candidate {
	pid_t pid;
	unsigned looks_left;
	uint64_t next_look_ns;
	uint64_t delay_ns;
	bool unsettled;
	bool held;
	bool has_coreclr;
	bool names_reported;
	bool lacked_socket; // At the last look, though it has CoreCLR.
	unsigned noted;
};

static uint64_t due_ns(const struct candidate *candidate)
{
	return candidate->next_look_ns + (candidate->looks_left ? 0 : MEMORY_NS);
}

static void settle(struct search *search, struct candidate *candidate)
{
	search->unsettled_count -= candidate->unsettled;
	candidate->unsettled = false;
	if (candidate->held)
		runtime_release_pid(search->commons, candidate->pid);
	candidate->held = false;
}

static void drop(struct search *search, struct candidate *candidate)
{
	settle(search, candidate);
	map_remove(&search->candidates, candidate->pid);
	free(candidate);
}

void search_clear(struct search *search)
{
	struct candidate *candidate;
	MAP_FOR_EACH(candidate, &search->candidates) {
		settle(search, candidate);
		free(candidate);
	}
	map_free(&search->candidates);
	search->due_ns = UINT64_MAX;
}

static struct candidate *want_looks(struct search *search, pid_t pid, unsigned count, bool at_once)
{
	struct candidate *candidate = map_get(&search->candidates, pid);
	if (!candidate) {
		candidate = xcalloc(1, sizeof(*candidate));
		candidate->pid = pid;
		map_put(&search->candidates, pid, candidate);
	}
	candidate->looks_left = MAX(candidate->looks_left, count);
	if (at_once)
		candidate->next_look_ns = candidate->delay_ns = 0;
	search->due_ns = MIN(search->due_ns, due_ns(candidate));
	return candidate;
}

void search_hint(struct search *search, pid_t pid, enum dotnet_hint hint)
{
	struct candidate *candidate;
	switch (hint) {
	case HINT_EXISTING:
		candidate = want_looks(search, pid, 1, true);
		search->unsettled_count += !candidate->unsettled;
		candidate->unsettled = true;
		break;
	case HINT_NEW_THREAD:
		want_looks(search, pid, LOOKS_PER_HINT, false);
		break;
	case HINT_CORELIB_MAPPED:
		want_looks(search, pid, 1, true)->has_coreclr = true;
		break;
	case HINT_GONE:
		candidate = map_get(&search->candidates, pid);
		if (candidate && !candidate->held)
			drop(search, candidate);
		break;
	}
}

void search_hold(struct search *search, pid_t pid)
{
	struct candidate *candidate = want_looks(search, pid, LOOKS_PER_HINT, true);
	candidate->held = true;
	candidate->has_coreclr = true;
}

static void look_again(struct candidate *candidate, uint64_t delay_ns)
{
	candidate->looks_left = MAX(candidate->looks_left, 1);
	candidate->next_look_ns = clock_now_ns() + delay_ns;
}

static void report_gap(struct search *search, struct candidate *candidate, const struct proc_status *process,
		       enum gap_kind kind)
{
	runtime_gaps_add(&search->commons->gaps, kind, process, &candidate->noted);
	if (!candidate->names_reported)
		runtime_report_unreachable(search->commons, candidate->pid);
	candidate->names_reported = true;
}

static void explain_missing_socket(struct search *search, struct candidate *candidate,
				   const struct proc_status *process, int rc)
{
	if (rc == -EACCES) {
		report_gap(search, candidate, process, GAP_SOCKET_DENIED);
	} else if (jobs_call_predicate(search->commons->jobs, process->pid, endpoint_is_disabled)) {
		report_gap(search, candidate, process, GAP_DIAGNOSTICS_DISABLED);
	} else if (candidate->lacked_socket) {
		report_gap(search, candidate, process, GAP_SOCKET_NOT_FOUND);
	} else {
		candidate->lacked_socket = true;
		look_again(candidate, CONFIRM_DELAY_NS);
	}
}

// Returns the runtime if it has been found.
static struct runtime *look(struct search *search, struct candidate *candidate, const struct proc_status *process)
{
	// Nothing is sent to a stopped process, not even a connection.
	bool stopped = proc_is_stopped(process);
	struct jobs *jobs = search->commons->jobs;
	struct endpoint endpoint, *wanted = stopped ? NULL : &endpoint;
	int rc = endpoint_find(jobs, process, candidate->has_coreclr, wanted);
	if (rc == -ENOENT && !candidate->has_coreclr && !candidate->looks_left &&
	    jobs_call_predicate(jobs, process->pid, endpoint_is_expected)) {
		candidate->has_coreclr = true;
		rc = endpoint_find(jobs, process, true, wanted);
	}
	if (rc == 0 && !stopped)
		return runtime_create(search->commons, process, endpoint);

	if (rc == 0 || rc == -EAGAIN) {
		report_gap(search, candidate, process, stopped ? GAP_RUNTIME_STOPPED : GAP_RUNTIME_SILENT);
		look_again(candidate, STOPPED_DELAY_NS);
	} else if (rc == -ETIMEDOUT) {
		report_gap(search, candidate, process, GAP_SOCKET_SEARCH_STUCK);
		look_again(candidate, MAX(candidate->delay_ns, STOPPED_DELAY_NS));
	} else if (!candidate->looks_left &&
		   (candidate->has_coreclr ||
		    (rc == -EACCES && jobs_call_predicate(jobs, process->pid, endpoint_is_expected)))) {
		explain_missing_socket(search, candidate, process, rc);
	}
	return NULL;
}

// A runtime that listens has a thread to do it.
static bool may_be_runtime(pid_t pid, const struct proc_status *process)
{
	return process->pid == pid && !process->kernel_thread && process->thread_count > 1 && pid != getpid();
}

static struct runtime *take_turn(struct search *search, struct candidate *candidate)
{
	struct proc_status process;
	int rc = candidate->looks_left ? status_job_read(search->commons->jobs, candidate->pid, &process) : -ENOENT;
	if (rc == -ETIMEDOUT) {
		look_again(candidate, STOPPED_DELAY_NS);
		settle(search, candidate);
		return NULL;
	}
	if (rc < 0 || !may_be_runtime(candidate->pid, &process)) {
		drop(search, candidate);
		return NULL;
	}
	candidate->looks_left--;
	candidate->delay_ns = MIN(candidate->delay_ns * DELAY_GROWTH + FIRST_DELAY_NS, MAX_DELAY_NS);
	candidate->next_look_ns = clock_now_ns() + candidate->delay_ns;
	struct runtime *runtime = look(search, candidate, &process);
	if (!runtime) {
		settle(search, candidate);
		return NULL;
	}
	if (candidate->held)
		runtime_hold(runtime);
	candidate->held = false;
	drop(search, candidate);
	return runtime;
}

// Those that are held come first.
static struct candidate **list_due(struct search *search, uint64_t now_ns, size_t *count)
{
	struct candidate **due = NULL, *candidate;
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

void search_advance(struct search *search, void (*found)(void *context, pid_t pid, struct runtime *runtime),
		    void *context)
{
	uint64_t start_ns = clock_now_ns();
	if (start_ns < search->due_ns)
		return;
	size_t count;
	CLEANUP(freep) struct candidate **due = list_due(search, start_ns, &count);
	for (size_t i = 0; i < count && (i == 0 || clock_now_ns() < start_ns + TURN_NS); i++) {
		pid_t pid = due[i]->pid;
		struct runtime *runtime = take_turn(search, due[i]);
		if (runtime)
			found(context, pid, runtime);
	}
	if (count)
		search->due_ns = start_ns; // The next call finds out what is left.
}
