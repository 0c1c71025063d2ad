#include "process/jobs.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/alloc.h"
#include "base/map.h"
#include "linux/clock.h"

#define MAX_WORKING_THREADS 12
#define MAX_THREADS 64 // With those that are stuck.
#define MAX_THREADS_PER_OWNER 3
#define CLOSING_OWNER (-1)
#define SHUTDOWN_WAIT_NS (100 * NS_PER_MS)

TAILQ_HEAD(job_list, job);

struct jobs {
	struct map unfinished; // By id. The recording's thread alone uses this and last_id.
	job_id last_id;
	int event_fd;

	pthread_mutex_t lock;
	pthread_cond_t work_arrived;
	struct job_list queued, running, ended;
	pthread_t threads[MAX_THREADS];
	unsigned thread_count, idle_count;
	bool closing;
};

int jobs_create(struct jobs **ret, struct error *err)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return error_set(err, -errno, "cannot create an eventfd");
	struct jobs *jobs = xcalloc(1, sizeof(*jobs));
	jobs->event_fd = fd;
	pthread_mutex_init(&jobs->lock, NULL);
	pthread_cond_init(&jobs->work_arrived, NULL);
	TAILQ_INIT(&jobs->queued);
	TAILQ_INIT(&jobs->running);
	TAILQ_INIT(&jobs->ended);
	*ret = jobs;
	return 0;
}

static bool owner_has_room(const struct jobs *jobs, int owner)
{
	unsigned count = 0;
	const struct job *job;
	TAILQ_FOREACH(job, &jobs->running, link)
		count += job->owner == owner;
	return count < MAX_THREADS_PER_OWNER;
}

static struct job *next_runnable(const struct jobs *jobs)
{
	struct job *job;
	TAILQ_FOREACH(job, &jobs->queued, link)
		if (owner_has_room(jobs, job->owner))
			break;
	return job;
}

static bool may_grow(const struct jobs *jobs)
{
	uint64_t now_ns = clock_now_ns();
	unsigned working = 0;
	const struct job *job;
	TAILQ_FOREACH(job, &jobs->running, link)
		working += now_ns < job->started_ns + JOB_PATIENCE_NS;
	return working < MAX_WORKING_THREADS && jobs->thread_count < MAX_THREADS;
}

static void *work(void *argument);

// With the lock held. A thread that takes a job calls this for the next, so the pool grows only while all are busy.
static void wake_a_thread(struct jobs *jobs)
{
	if (!next_runnable(jobs))
		return;
	if (jobs->idle_count) {
		pthread_cond_signal(&jobs->work_arrived);
	} else if (may_grow(jobs) && pthread_create(&jobs->threads[jobs->thread_count], NULL, work, jobs) == 0) {
		jobs->thread_count++;
		jobs->idle_count++;
	}
}

static void *work(void *argument)
{
	struct jobs *jobs = argument;
	pthread_setname_np(pthread_self(), "rec-trace load");
	pthread_mutex_lock(&jobs->lock);
	while (!jobs->closing) {
		struct job *job = next_runnable(jobs);
		if (!job) {
			pthread_cond_wait(&jobs->work_arrived, &jobs->lock);
			continue;
		}
		TAILQ_REMOVE(&jobs->queued, job, link);
		TAILQ_INSERT_TAIL(&jobs->running, job, link);
		job->started_ns = clock_now_ns();
		jobs->idle_count--;
		wake_a_thread(jobs);
		pthread_mutex_unlock(&jobs->lock);

		job->run(job);

		pthread_mutex_lock(&jobs->lock);
		job->finished_ns = clock_now_ns();
		TAILQ_REMOVE(&jobs->running, job, link);
		TAILQ_INSERT_TAIL(&jobs->ended, job, link);
		jobs->idle_count++;
		pthread_mutex_unlock(&jobs->lock);
		eventfd_write(jobs->event_fd, 1);
		pthread_mutex_lock(&jobs->lock);
	}
	pthread_mutex_unlock(&jobs->lock);
	return NULL;
}

job_id jobs_submit(struct jobs *jobs, struct job *job)
{
	job_id id = job->id = ++jobs->last_id;
	job->submitted_ns = clock_now_ns();
	map_put(&jobs->unfinished, id, job);
	pthread_mutex_lock(&jobs->lock);
	if (job->urgent)
		TAILQ_INSERT_HEAD(&jobs->queued, job, link);
	else
		TAILQ_INSERT_TAIL(&jobs->queued, job, link);
	if (!jobs->closing)
		wake_a_thread(jobs);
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
	*job = (struct close_job){ { .run = run_close, .finish = finish_close, .owner = CLOSING_OWNER }, TAKE_FD(*fd) };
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

static void finish_jobs(struct jobs *jobs, struct job_list *list, uint64_t until_ns)
{
	for (;;) {
		pthread_mutex_lock(&jobs->lock);
		struct job *job = TAILQ_FIRST(list);
		bool due = job && job->finished_ns <= until_ns;
		if (due)
			TAILQ_REMOVE(list, job, link);
		pthread_mutex_unlock(&jobs->lock);
		if (!due)
			return;
		map_remove(&jobs->unfinished, job->id);
		job->finish(job);
	}
}

void jobs_collect(struct jobs *jobs, uint64_t until_ns)
{
	finish_jobs(jobs, &jobs->ended, until_ns);
}

void jobs_destroy(struct jobs *jobs)
{
	if (!jobs)
		return;
	pthread_mutex_lock(&jobs->lock);
	jobs->closing = true;
	pthread_cond_broadcast(&jobs->work_arrived);
	pthread_mutex_unlock(&jobs->lock);

	uint64_t deadline_ns = clock_to_unix_ns(clock_now_ns()) + SHUTDOWN_WAIT_NS;
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	bool stuck = false;
	for (unsigned i = 0; i < jobs->thread_count; i++)
		stuck |= pthread_timedjoin_np(jobs->threads[i], NULL, &deadline) != 0;
	finish_jobs(jobs, &jobs->ended, UINT64_MAX);
	finish_jobs(jobs, &jobs->queued, UINT64_MAX);
	if (stuck)
		return; // Its thread still uses the pool.
	map_free(&jobs->unfinished);
	close(jobs->event_fd);
	free(jobs);
}
