// No step here scans a list of jobs: a process whose file system hangs can queue any number of them.
#include "base/jobs.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/open_files.h"
#include "base/timespec.h"

// Limits for submitted jobs.
#define MAX_WORKING_THREADS 12
#define OPEN_FILES_PER_THREAD 24 // A job opens a few files at once, and most of the limit goes to others.
#define MAX_THREADS 64		 // With those that are stuck.
#define MAX_THREADS_PER_OWNER 3
#define CLOSING_OWNER (-1)
#define SHUTDOWN_WAIT_NS (100 * NS_PER_MS)

// Limits for calls.
#define CALL_WAIT_NS (200 * NS_PER_MS)
#define MAX_CALL_WAITS 10 // For a call that is slow but uses CPU time.
#define MAX_ABANDONED_CALLS 256

TAILQ_HEAD(job_list, job);

// Exists while its pid has a submitted job that is queued or running.
struct job_owner {
	struct job_list queued;
	unsigned running_count;
	bool is_ready; // It is in ready_owners.
	TAILQ_ENTRY(job_owner) link;
};

// Belongs to the caller until it is abandoned, and then to the thread that runs it.
struct job_call {
	struct job *job;
	enum {
		CALL_PENDING,
		CALL_RUNNING,
		CALL_DONE
	} state;
	bool is_abandoned;
	clockid_t cpu_clock; // Of the thread that runs it.
	TAILQ_ENTRY(job_call) link;
};

// Freed by whichever leaves last: jobs_destroy or one of the threads.
struct jobs {
	uint64_t (*now_ns)(void);
	struct map unfinished; // Submitted jobs by id. The pool's threads use neither this nor last_id.
	job_id last_id;
	int event_fd;
	unsigned max_working_count;

	pthread_mutex_t lock;
	pthread_cond_t work_arrived, work_ended;
	struct map owners;		      // By pid.
	TAILQ_HEAD(, job_owner) ready_owners; // Those with a queued job and room to run it.
	struct job_list running, ended;	      // In the order of starting, and of ending.
	TAILQ_HEAD(, job_call) pending_calls;
	struct map abandoned_calls; // By call_key.
	unsigned pending_call_count, thread_count, idle_count;
	bool is_closing, is_destroyed;
};

int jobs_create(uint64_t (*now_ns)(void), struct jobs **ret, struct error *err)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return error_set(err, -errno, "cannot create an eventfd");
	struct jobs *jobs = xcalloc(1, sizeof(*jobs));
	jobs->now_ns = now_ns;
	jobs->event_fd = fd;
	jobs->max_working_count = MIN(open_files_limit() / OPEN_FILES_PER_THREAD, MAX_WORKING_THREADS);
	pthread_mutex_init(&jobs->lock, NULL);
	pthread_cond_init(&jobs->work_arrived, NULL);
	pthread_cond_init(&jobs->work_ended, NULL);
	TAILQ_INIT(&jobs->ready_owners);
	TAILQ_INIT(&jobs->running);
	TAILQ_INIT(&jobs->ended);
	TAILQ_INIT(&jobs->pending_calls);
	*ret = jobs;
	return 0;
}

static void unlock_and_free_if_unused(struct jobs *jobs)
{
	bool is_unused = jobs->is_destroyed && !jobs->thread_count;
	pthread_mutex_unlock(&jobs->lock);
	if (!is_unused)
		return;
	struct job_owner *owner;
	MAP_FOR_EACH(owner, &jobs->owners)
		free(owner);
	map_free(&jobs->owners);
	map_free(&jobs->unfinished);
	map_free(&jobs->abandoned_calls);
	pthread_cond_destroy(&jobs->work_arrived);
	pthread_cond_destroy(&jobs->work_ended);
	pthread_mutex_destroy(&jobs->lock);
	close(jobs->event_fd);
	free(jobs);
}

static uint64_t call_key(const struct job *job)
{
	return hash_pair((uintptr_t)job->run, job->owner);
}

// From here to jobs_submit, every function but serve is called with the lock held.

// Returns false at the deadline, which is on CLOCK_MONOTONIC.
static bool await_end_of_work(struct jobs *jobs, uint64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	return pthread_cond_clockwait(&jobs->work_ended, &jobs->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

// Puts the owner in line for a thread if it can use one: first if its next job is urgent, and otherwise last.
static void schedule_owner(struct jobs *jobs, struct job_owner *owner)
{
	const struct job *next = TAILQ_FIRST(&owner->queued);
	if (!next || owner->running_count == MAX_THREADS_PER_OWNER || (owner->is_ready && !next->urgent))
		return;
	if (owner->is_ready)
		TAILQ_REMOVE(&jobs->ready_owners, owner, link);
	if (next->urgent)
		TAILQ_INSERT_HEAD(&jobs->ready_owners, owner, link);
	else
		TAILQ_INSERT_TAIL(&jobs->ready_owners, owner, link);
	owner->is_ready = true;
}

static void *serve(void *argument);

static bool start_thread(struct jobs *jobs)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve, jobs) != 0)
		return false;
	pthread_detach(thread);
	jobs->thread_count++;
	jobs->idle_count++;
	return true;
}

// A thread that takes a job calls this for the next, so the pool grows only while all its threads are busy.
static void wake_thread_for_queue(struct jobs *jobs)
{
	if (TAILQ_EMPTY(&jobs->ready_owners))
		return;
	if (jobs->idle_count) {
		pthread_cond_signal(&jobs->work_arrived);
		return;
	}
	if (jobs->thread_count >= MAX_THREADS + jobs->abandoned_calls.count)
		return;
	// A thread whose job is older than JOB_PATIENCE_NS is stuck, and does not count as working.
	const struct job *job = TAILQ_LAST(&jobs->running, job_list);
	for (unsigned newer = 1; job && newer < jobs->max_working_count; newer++)
		job = TAILQ_PREV(job, job_list, link);
	if (!job || jobs->now_ns() >= job->started_ns + JOB_PATIENCE_NS)
		start_thread(jobs);
}

// Ends a job whose result nobody will take.
static void discard_job(struct jobs *jobs, struct job *job)
{
	pthread_mutex_unlock(&jobs->lock); // Closing a file can block too.
	if (job->discard)
		job->discard(job);
	free(job);
	pthread_mutex_lock(&jobs->lock);
}

static void run_queued_job(struct jobs *jobs)
{
	struct job_owner *owner = TAILQ_FIRST(&jobs->ready_owners);
	struct job *job = TAILQ_FIRST(&owner->queued);
	int pid = job->owner;
	TAILQ_REMOVE(&jobs->ready_owners, owner, link);
	TAILQ_REMOVE(&owner->queued, job, link);
	TAILQ_INSERT_TAIL(&jobs->running, job, link);
	owner->is_ready = false;
	owner->running_count++;
	schedule_owner(jobs, owner);
	job->started_ns = jobs->now_ns();
	jobs->idle_count--;
	wake_thread_for_queue(jobs);

	pthread_mutex_unlock(&jobs->lock);
	job->run(job);
	pthread_mutex_lock(&jobs->lock);

	job->finished_ns = jobs->now_ns();
	TAILQ_REMOVE(&jobs->running, job, link);
	if (jobs->is_destroyed && job->discard)
		discard_job(jobs, job);
	else
		TAILQ_INSERT_TAIL(&jobs->ended, job, link);
	jobs->idle_count++;
	if (--owner->running_count || !TAILQ_EMPTY(&owner->queued))
		schedule_owner(jobs, owner);
	else
		free(map_remove(&jobs->owners, pid));
	pthread_cond_signal(&jobs->work_ended);

	pthread_mutex_unlock(&jobs->lock); // The collector needs the lock as soon as it wakes.
	eventfd_write(jobs->event_fd, 1);
	pthread_mutex_lock(&jobs->lock);
}

// Returns false if the caller had abandoned the call.
static bool run_pending_call(struct jobs *jobs)
{
	struct job_call *call = TAILQ_FIRST(&jobs->pending_calls);
	struct job *job = call->job;
	uint64_t key = call_key(job);
	TAILQ_REMOVE(&jobs->pending_calls, call, link);
	jobs->pending_call_count--;
	pthread_getcpuclockid(pthread_self(), &call->cpu_clock);
	call->state = CALL_RUNNING;
	jobs->idle_count--;
	wake_thread_for_queue(jobs);

	pthread_mutex_unlock(&jobs->lock);
	job->run(job);
	pthread_mutex_lock(&jobs->lock);

	bool is_awaited = !call->is_abandoned;
	if (is_awaited) {
		call->state = CALL_DONE;
		pthread_cond_signal(&jobs->work_ended);
	} else {
		discard_job(jobs, job);
		map_remove(&jobs->abandoned_calls, key);
		free(call);
	}
	jobs->idle_count++;
	return is_awaited;
}

static void *serve(void *argument)
{
	struct jobs *jobs = argument;
	pthread_setname_np(pthread_self(), "rec-trace load");
	pthread_mutex_lock(&jobs->lock);
	for (;;) {
		if (jobs->pending_call_count) {
			// The thread of an abandoned call has been replaced, so it ends unless work is waiting for it.
			if (!run_pending_call(jobs) && !jobs->pending_call_count && TAILQ_EMPTY(&jobs->ready_owners))
				break;
		} else if (jobs->is_closing) {
			break;
		} else if (!TAILQ_EMPTY(&jobs->ready_owners)) {
			run_queued_job(jobs);
		} else {
			pthread_cond_wait(&jobs->work_arrived, &jobs->lock);
		}
	}
	jobs->thread_count--;
	jobs->idle_count--;
	unlock_and_free_if_unused(jobs);
	return NULL;
}

job_id jobs_submit(struct jobs *jobs, struct job *job)
{
	job_id id = job->id = ++jobs->last_id;
	job->submitted_ns = jobs->now_ns();
	map_put(&jobs->unfinished, id, job);
	pthread_mutex_lock(&jobs->lock);
	if (jobs->is_closing) { // It comes from a `finish` that jobs_destroy called.
		TAILQ_INSERT_TAIL(&jobs->ended, job, link);
		pthread_mutex_unlock(&jobs->lock);
		return id;
	}
	struct job_owner *owner = map_get(&jobs->owners, job->owner);
	if (!owner) {
		owner = xcalloc(1, sizeof(*owner));
		TAILQ_INIT(&owner->queued);
		map_put(&jobs->owners, job->owner, owner);
	}
	if (job->urgent)
		TAILQ_INSERT_HEAD(&owner->queued, job, link);
	else
		TAILQ_INSERT_TAIL(&owner->queued, job, link);
	schedule_owner(jobs, owner);
	wake_thread_for_queue(jobs);
	pthread_mutex_unlock(&jobs->lock);
	return id;
}

struct close_job {
	struct job job;
	int fd;
};

static void run_close(struct job *job)
{
	closep(&((struct close_job *)job)->fd);
}

static void finish_close(struct job *job)
{
	run_close(job);
	free(job);
}

void jobs_close(struct jobs *jobs, int *fd)
{
	if (!jobs || *fd < 0) {
		closep(fd);
		return;
	}
	struct close_job *job = xmalloc(sizeof(*job));
	// Closing a uprobe can outlast the pool.
	job->job =
		(struct job){ .run = run_close, .finish = finish_close, .discard = run_close, .owner = CLOSING_OWNER };
	job->fd = TAKE_FD(*fd);
	jobs_submit(jobs, &job->job);
}

bool jobs_is_awaited(const struct jobs *jobs, job_id id, uint64_t now_ns)
{
	const struct job *job = id ? map_get(&jobs->unfinished, id) : NULL;
	return job && now_ns < job->submitted_ns + JOB_PATIENCE_NS;
}

uint64_t jobs_count(const struct jobs *jobs)
{
	return jobs->last_id;
}

int jobs_fd(const struct jobs *jobs)
{
	return jobs->event_fd;
}

void jobs_collect(struct jobs *jobs, uint64_t until_ns)
{
	for (;;) {
		pthread_mutex_lock(&jobs->lock);
		struct job *job = TAILQ_FIRST(&jobs->ended);
		bool is_due = job && job->finished_ns <= until_ns;
		if (is_due)
			TAILQ_REMOVE(&jobs->ended, job, link);
		pthread_mutex_unlock(&jobs->lock);
		if (!is_due)
			return;
		map_remove(&jobs->unfinished, job->id);
		job->finish(job);
	}
}

void jobs_destroy(struct jobs *jobs)
{
	if (!jobs)
		return;
	pthread_mutex_lock(&jobs->lock);
	jobs->is_closing = true;
	pthread_cond_broadcast(&jobs->work_arrived);
	uint64_t deadline_ns = read_clock_ns(CLOCK_MONOTONIC) + SHUTDOWN_WAIT_NS;
	while (!TAILQ_EMPTY(&jobs->running) && await_end_of_work(jobs, deadline_ns))
		continue;
	struct job_owner *owner;
	MAP_FOR_EACH(owner, &jobs->owners) {
		TAILQ_CONCAT(&jobs->ended, &owner->queued, link);
		owner->is_ready = false;
	}
	TAILQ_INIT(&jobs->ready_owners);
	while (!TAILQ_EMPTY(&jobs->ended)) { // A job can end while the lock is free.
		pthread_mutex_unlock(&jobs->lock);
		jobs_collect(jobs, UINT64_MAX);
		pthread_mutex_lock(&jobs->lock);
	}
	jobs->is_destroyed = true;
	unlock_and_free_if_unused(jobs);
}

bool jobs_call(struct jobs *jobs, struct job *job, size_t size)
{
	uint64_t key = call_key(job);
	pthread_mutex_lock(&jobs->lock);
	if (jobs->abandoned_calls.count == MAX_ABANDONED_CALLS || map_get(&jobs->abandoned_calls, key) ||
	    (jobs->idle_count <= jobs->pending_call_count && !start_thread(jobs))) {
		pthread_mutex_unlock(&jobs->lock);
		if (job->discard)
			job->discard(job);
		return false;
	}
	struct job_call *call = xcalloc(1, sizeof(*call));
	call->job = xmemdup(job, size);
	TAILQ_INSERT_TAIL(&jobs->pending_calls, call, link);
	jobs->pending_call_count++;
	pthread_cond_signal(&jobs->work_arrived);

	uint64_t cpu_ns = 0;
	for (unsigned waits = 0; call->state != CALL_DONE && waits < MAX_CALL_WAITS; waits++) {
		if (call->state == CALL_RUNNING) {
			uint64_t earlier_cpu_ns = cpu_ns;
			cpu_ns = read_clock_ns(call->cpu_clock);
			if (cpu_ns == earlier_cpu_ns)
				break;
		}
		uint64_t deadline_ns = read_clock_ns(CLOCK_MONOTONIC) + CALL_WAIT_NS;
		while (call->state != CALL_DONE && await_end_of_work(jobs, deadline_ns))
			continue;
	}
	bool is_done = call->state == CALL_DONE;
	if (is_done) {
		memcpy(job, call->job, size);
		free(call->job);
		free(call);
	} else {
		call->is_abandoned = true;
		map_put(&jobs->abandoned_calls, key, call);
	}
	pthread_mutex_unlock(&jobs->lock);
	return is_done;
}

struct predicate_job {
	struct job job;
	bool (*predicate)(pid_t pid);
	bool result;
};

static void run_predicate(struct job *base)
{
	struct predicate_job *job = (struct predicate_job *)base;
	job->result = job->predicate(base->owner);
}

bool jobs_call_predicate(struct jobs *jobs, pid_t pid, bool (*predicate)(pid_t pid))
{
	struct predicate_job job = { { .run = run_predicate, .owner = pid }, predicate, false };
	return jobs_call(jobs, &job.job, sizeof(job)) && job.result;
}

struct open_job {
	struct job job;
	int (*opener)(pid_t pid);
	int fd;
};

static void run_open(struct job *base)
{
	struct open_job *job = (struct open_job *)base;
	job->fd = job->opener(base->owner);
}

static void discard_open(struct job *job)
{
	closep(&((struct open_job *)job)->fd);
}

int jobs_call_open(struct jobs *jobs, pid_t pid, int (*opener)(pid_t pid))
{
	struct open_job job = { { .run = run_open, .discard = discard_open, .owner = pid }, opener, -1 };
	return jobs_call(jobs, &job.job, sizeof(job)) ? job.fd : -ETIMEDOUT;
}
