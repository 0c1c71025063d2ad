#include "base/jobs.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define THREADS_PER_OWNER 3
#define WORKING_THREADS 12

static _Atomic uint64_t test_time_ns;

static uint64_t test_now_ns(void)
{
	return test_time_ns;
}

// A pool, and a gate at which its blocking jobs wait.
struct fixture {
	struct jobs *jobs;
	sem_t started, gate;
	size_t finished_count, ran_count;
	int finished_labels[8];
};

struct test_job {
	struct job job;
	struct fixture *fixture;
	bool blocks, ran;
	int label;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
	sem_init(&fixture->started, 0, 0);
	sem_init(&fixture->gate, 0, 0);
	test_time_ns = 1;
	struct error err;
	return jobs_create(test_now_ns, &fixture->jobs, &err);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	jobs_destroy(fixture->jobs);
	free(fixture);
	return 0;
}

static void run_test_job(struct job *base)
{
	struct test_job *job = (struct test_job *)base;
	job->ran = true;
	if (job->blocks) {
		sem_post(&job->fixture->started);
		sem_wait(&job->fixture->gate);
	}
}

static void finish_test_job(struct job *base)
{
	struct test_job *job = (struct test_job *)base;
	struct fixture *fixture = job->fixture;
	if (fixture->finished_count < ARRAY_SIZE(fixture->finished_labels))
		fixture->finished_labels[fixture->finished_count] = job->label;
	fixture->finished_count++;
	fixture->ran_count += job->ran;
	free(job);
}

static job_id submit(struct fixture *fixture, struct test_job job)
{
	job.job.run = run_test_job;
	job.job.finish = finish_test_job;
	job.fixture = fixture;
	return jobs_submit(fixture->jobs, xmemdup(&job, sizeof(job)));
}

static void occupy_threads(struct fixture *fixture, int owner, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		submit(fixture, (struct test_job){ .job.owner = owner, .blocks = true });
		sem_wait(&fixture->started);
	}
}

static void open_gate(struct fixture *fixture, unsigned count)
{
	while (count--)
		sem_post(&fixture->gate);
}

static void collect_until(struct fixture *fixture, size_t finished_count)
{
	for (;;) {
		eventfd_t ignored;
		eventfd_read(jobs_fd(fixture->jobs), &ignored);
		jobs_collect(fixture->jobs, UINT64_MAX);
		if (fixture->finished_count >= finished_count)
			return;
		poll(&(struct pollfd){ jobs_fd(fixture->jobs), POLLIN, 0 }, 1, -1);
	}
}

static void job_is_awaited_until_it_is_collected_or_old(void **state)
{
	struct fixture *fixture = *state;
	test_time_ns = 100;
	job_id id = submit(fixture, (struct test_job){ 0 });
	poll(&(struct pollfd){ jobs_fd(fixture->jobs), POLLIN, 0 }, 1, -1);
	jobs_collect(fixture->jobs, 99);
	assert_true(jobs_is_awaited(fixture->jobs, id, 99 + JOB_PATIENCE_NS));
	assert_false(jobs_is_awaited(fixture->jobs, id, 100 + JOB_PATIENCE_NS));
	jobs_collect(fixture->jobs, 100);
	assert_int_equal(fixture->ran_count, 1);
	assert_false(jobs_is_awaited(fixture->jobs, id, 100));
}

// The backlog is large enough that a scan of it for each job would take many minutes.
static void backlog_of_a_stuck_owner_delays_no_other(void **state)
{
	struct fixture *fixture = *state;
	const size_t backlog = 200000, others = 1000;
	occupy_threads(fixture, 1, THREADS_PER_OWNER);
	for (size_t i = 0; i < backlog; i++)
		submit(fixture, (struct test_job){ .job.owner = 1 });
	for (size_t i = 0; i < others; i++)
		submit(fixture, (struct test_job){ .job.owner = 2 + i % 7 });
	collect_until(fixture, others);
	assert_int_equal(fixture->finished_count, others);

	open_gate(fixture, THREADS_PER_OWNER);
	collect_until(fixture, THREADS_PER_OWNER + backlog + others);
	assert_int_equal(fixture->ran_count, THREADS_PER_OWNER + backlog + others);
}

static void urgent_jobs_go_first_and_owners_take_turns(void **state)
{
	struct fixture *fixture = *state;
	for (int owner = 0; owner < WORKING_THREADS; owner++)
		occupy_threads(fixture, 100 + owner, 1);
	submit(fixture, (struct test_job){ .job.owner = 1, .label = 1 });
	submit(fixture, (struct test_job){ .job.owner = 1, .label = 2 });
	submit(fixture, (struct test_job){ .job.owner = 2, .label = 3 });
	submit(fixture, (struct test_job){ .job.owner = 3, .label = 4 });
	submit(fixture, (struct test_job){ .job = { .owner = 3, .urgent = true }, .label = 5 });
	open_gate(fixture, 1);
	collect_until(fixture, 6);
	const int expected[] = { 0, 5, 1, 3, 4, 2 };
	assert_memory_equal(fixture->finished_labels, expected, sizeof(expected));
	open_gate(fixture, WORKING_THREADS - 1);
	collect_until(fixture, WORKING_THREADS + 5);
}

static void stuck_threads_are_replaced(void **state)
{
	struct fixture *fixture = *state;
	for (int owner = 0; owner < WORKING_THREADS; owner++)
		occupy_threads(fixture, 100 + owner, 1);
	test_time_ns += JOB_PATIENCE_NS;
	submit(fixture, (struct test_job){ .label = 1 });
	collect_until(fixture, 1);
	assert_int_equal(fixture->finished_labels[0], 1);
	open_gate(fixture, WORKING_THREADS);
	collect_until(fixture, WORKING_THREADS + 1);
}

static void destroy_finishes_queued_jobs_and_abandons_stuck_ones(void **state)
{
	// Static, because the stuck jobs outlive the test.
	static struct fixture fixture;
	struct error err;
	sem_init(&fixture.started, 0, 0);
	sem_init(&fixture.gate, 0, 0);
	assert_int_equal(jobs_create(test_now_ns, &fixture.jobs, &err), 0);
	occupy_threads(&fixture, 1, THREADS_PER_OWNER);
	submit(&fixture, (struct test_job){ .job.owner = 1 });
	jobs_destroy(fixture.jobs);
	assert_int_equal(fixture.finished_count, 1);
	assert_int_equal(fixture.ran_count, 0);
}

// The "pid" is a pipe, and the call is stuck until a byte arrives on it.
static int open_after_byte(pid_t pipe_fd)
{
	char byte;
	return read(pipe_fd, &byte, 1) == 1 ? dup(pipe_fd) : -EIO;
}

static void stuck_call_is_abandoned_and_delays_no_other(void **state)
{
	struct jobs *jobs = ((struct fixture *)*state)->jobs;
	int stuck[2], ready[2];
	assert_int_equal(pipe(stuck), 0);
	assert_int_equal(pipe(ready), 0);
	assert_int_equal(write(ready[1], "x", 1), 1);
	assert_int_equal(jobs_call_open(jobs, stuck[0], open_after_byte), -ETIMEDOUT);
	assert_int_equal(jobs_call_open(jobs, stuck[0], open_after_byte), -ETIMEDOUT);
	CLEANUP(closep) int fd = jobs_call_open(jobs, ready[0], open_after_byte);
	assert_true(fd >= 0);

	// One byte frees the only call that was begun, and the other serves the next.
	assert_int_equal(write(stuck[1], "xx", 2), 2);
	int again;
	while ((again = jobs_call_open(jobs, stuck[0], open_after_byte)) == -ETIMEDOUT)
		usleep(1000);
	assert_int_equal(close(again), 0);

	// The abandoned call's descriptor was closed too, or the pipe would still have a reader.
	close(stuck[0]);
	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(write(stuck[1], "x", 1), -1);
}

struct gated_call {
	struct job job;
	sem_t *gate, *discarded;
};

static void run_gated(struct job *job)
{
	sem_wait(((struct gated_call *)job)->gate);
}

static void discard_gated(struct job *job)
{
	sem_post(((struct gated_call *)job)->discarded);
}

static void refused_and_abandoned_calls_are_discarded_even_after_destroy(void **state)
{
	struct fixture *fixture = *state;
	static sem_t gate, discarded;
	sem_init(&gate, 0, 0);
	sem_init(&discarded, 0, 0);
	struct gated_call call = { { .run = run_gated, .discard = discard_gated }, &gate, &discarded };
	assert_false(jobs_call(fixture->jobs, &call.job, sizeof(call)));
	assert_int_equal(sem_trywait(&discarded), -1);
	assert_false(jobs_call(fixture->jobs, &call.job, sizeof(call)));
	assert_int_equal(sem_trywait(&discarded), 0);
	jobs_destroy(TAKE(fixture->jobs));
	sem_post(&gate);
	assert_int_equal(sem_wait(&discarded), 0);
}

static void announce_and_run_gated(struct job *job)
{
	sem_post(((struct gated_call *)job)->discarded);
	run_gated(job);
}

static void submitted_job_that_outlasts_the_pool_is_discarded(void **state)
{
	struct fixture *fixture = *state;
	static sem_t gate, progress; // The job posts the second as it starts, and again as it is discarded.
	sem_init(&gate, 0, 0);
	sem_init(&progress, 0, 0);
	struct gated_call job = { { .run = announce_and_run_gated, .discard = discard_gated }, &gate, &progress };
	jobs_submit(fixture->jobs, xmemdup(&job, sizeof(job)));
	sem_wait(&progress);
	jobs_destroy(TAKE(fixture->jobs));
	assert_int_equal(sem_trywait(&progress), -1);
	sem_post(&gate);
	assert_int_equal(sem_wait(&progress), 0);
}

static bool is_signal_blocked(pid_t signal_number)
{
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	return sigismember(&mask, signal_number);
}

// The pool exists before the signal is blocked, so this also shows that it had no thread yet.
static void call_passes_a_full_pool_and_has_the_signal_mask_of_its_caller(void **state)
{
	struct fixture *fixture = *state;
	sigset_t blocked, before;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	assert_true(jobs_call_predicate(fixture->jobs, SIGUSR1, is_signal_blocked));
	for (int owner = 0; owner < WORKING_THREADS; owner++)
		occupy_threads(fixture, 100 + owner, 1);
	assert_true(jobs_call_predicate(fixture->jobs, SIGUSR1, is_signal_blocked));
	assert_false(jobs_call_predicate(fixture->jobs, SIGUSR2, is_signal_blocked));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	open_gate(fixture, WORKING_THREADS);
	collect_until(fixture, WORKING_THREADS);
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		POOL_TEST(job_is_awaited_until_it_is_collected_or_old),
		POOL_TEST(backlog_of_a_stuck_owner_delays_no_other),
		POOL_TEST(urgent_jobs_go_first_and_owners_take_turns),
		POOL_TEST(stuck_threads_are_replaced),
		cmocka_unit_test(destroy_finishes_queued_jobs_and_abandons_stuck_ones),
		POOL_TEST(stuck_call_is_abandoned_and_delays_no_other),
		POOL_TEST(refused_and_abandoned_calls_are_discarded_even_after_destroy),
		POOL_TEST(submitted_job_that_outlasts_the_pool_is_discarded),
		POOL_TEST(call_passes_a_full_pool_and_has_the_signal_mask_of_its_caller),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
