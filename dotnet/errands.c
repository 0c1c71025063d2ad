#include "dotnet/errands.h"

#include <errno.h>
#include <pthread.h>

#include "base/buffer.h"
#include "linux/clock.h"

#define PATIENCE_NS (200 * NS_PER_MS)
#define MAX_WAITS 10 // For an errand that is slow but at work.
#define MAX_STUCK 256

// Whichever of its thread and its owner leaves last frees it.
struct runner {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned users;
	bool busy;
	bool dismissed; // Nobody takes its result, and it gets no more work.
	struct buffer errand;

	// The owner's.
	clockid_t cpu_clock;
	struct errand head;
	struct runner *next;
};

// Called with the lock held.
static void leave(struct runner *runner)
{
	bool last = --runner->users == 0;
	runner->dismissed = true;
	pthread_cond_broadcast(&runner->changed);
	pthread_mutex_unlock(&runner->lock);
	if (!last)
		return;
	pthread_cond_destroy(&runner->changed);
	pthread_mutex_destroy(&runner->lock);
	buffer_free(&runner->errand);
	free(runner);
}

static void discard(struct errand *errand)
{
	if (errand->discard)
		errand->discard(errand);
}

static void *serve(void *argument)
{
	struct runner *runner = argument;
	pthread_mutex_lock(&runner->lock);
	while (runner->busy || !runner->dismissed) {
		if (!runner->busy) {
			pthread_cond_wait(&runner->changed, &runner->lock);
			continue;
		}
		struct errand *errand = (struct errand *)runner->errand.data;
		pthread_mutex_unlock(&runner->lock);
		errand->run(errand);
		pthread_mutex_lock(&runner->lock);
		if (runner->dismissed) {
			pthread_mutex_unlock(&runner->lock); // Closing a file can block too.
			discard(errand);
			pthread_mutex_lock(&runner->lock);
		}
		runner->busy = false;
		pthread_cond_broadcast(&runner->changed);
	}
	leave(runner);
	return NULL;
}

static struct runner *runner_create(void)
{
	struct runner *runner = xcalloc(1, sizeof(*runner));
	pthread_mutex_init(&runner->lock, NULL);
	pthread_cond_init(&runner->changed, NULL);
	runner->users = 2;
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve, runner) != 0) {
		free(runner);
		return NULL;
	}
	pthread_getcpuclockid(thread, &runner->cpu_clock);
	pthread_detach(thread);
	return runner;
}

static void dismiss(struct runner *runner)
{
	pthread_mutex_lock(&runner->lock);
	leave(runner);
}

void errands_free(struct errands *errands)
{
	if (errands->ready)
		dismiss(TAKE(errands->ready));
	for (struct runner *runner; (runner = errands->stuck);) {
		errands->stuck = runner->next;
		dismiss(runner);
	}
}

// Forgets the runners that have come back, and tells whether the errand would only join those that have not.
static bool is_hopeless(struct errands *errands, const struct errand *errand)
{
	size_t count = 0;
	for (struct runner **link = &errands->stuck, *runner; (runner = *link);) {
		pthread_mutex_lock(&runner->lock);
		if (!runner->busy) {
			*link = runner->next;
			leave(runner);
			continue;
		}
		pthread_mutex_unlock(&runner->lock);
		if (++count == MAX_STUCK || (runner->head.pid == errand->pid && runner->head.run == errand->run))
			return true;
		link = &runner->next;
	}
	return false;
}

static uint64_t read_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

// Called with the lock held.
static void wait_while_it_works(struct runner *runner)
{
	uint64_t cpu_ns = 0;
	for (unsigned waits = 0; runner->busy && waits < MAX_WAITS; waits++) {
		uint64_t before_ns = cpu_ns, limit_ns = read_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
		if (waits && (cpu_ns = read_ns(runner->cpu_clock)) == before_ns)
			return;
		struct timespec limit = { limit_ns / NS_PER_S, limit_ns % NS_PER_S };
		while (runner->busy)
			if (pthread_cond_clockwait(&runner->changed, &runner->lock, CLOCK_MONOTONIC, &limit) != 0)
				break;
	}
}

bool errands_run(struct errands *errands, struct errand *errand, size_t size)
{
	if (is_hopeless(errands, errand) || (!errands->ready && !(errands->ready = runner_create()))) {
		discard(errand);
		return false;
	}
	struct runner *runner = errands->ready;
	pthread_mutex_lock(&runner->lock);
	runner->errand.size = 0;
	buffer_put(&runner->errand, errand, size);
	runner->busy = true;
	pthread_cond_broadcast(&runner->changed);
	wait_while_it_works(runner);
	bool done = !runner->busy;
	if (done) {
		memcpy(errand, runner->errand.data, size);
	} else {
		runner->dismissed = true;
		runner->head = *errand;
		runner->next = errands->stuck;
		errands->stuck = TAKE(errands->ready);
	}
	pthread_mutex_unlock(&runner->lock);
	return done;
}

struct asking {
	struct errand errand;
	bool (*question)(pid_t pid);
	bool answer;
};

static void run_asking(struct errand *errand)
{
	struct asking *asking = (struct asking *)errand;
	asking->answer = asking->question(errand->pid);
}

bool errands_ask(struct errands *errands, pid_t pid, bool (*question)(pid_t pid))
{
	struct asking asking = { { run_asking, NULL, pid }, question, false };
	return errands_run(errands, &asking.errand, sizeof(asking)) && asking.answer;
}

struct reading {
	struct errand errand;
	struct proc_status status;
	int rc;
};

static void run_reading(struct errand *errand)
{
	struct reading *reading = (struct reading *)errand;
	reading->rc = proc_read_status(errand->pid, &reading->status);
}

int errands_read_status(struct errands *errands, pid_t pid, struct proc_status *ret)
{
	struct reading reading = { .errand = { run_reading, NULL, pid } };
	if (!errands_run(errands, &reading.errand, sizeof(reading)))
		return -ETIMEDOUT;
	*ret = reading.status;
	return reading.rc;
}

struct opening {
	struct errand errand;
	int (*opener)(pid_t pid);
	int fd;
};

static void run_opening(struct errand *errand)
{
	struct opening *opening = (struct opening *)errand;
	opening->fd = opening->opener(errand->pid);
}

static void discard_opening(struct errand *errand)
{
	closep(&((struct opening *)errand)->fd);
}

int errands_open(struct errands *errands, pid_t pid, int (*opener)(pid_t pid))
{
	struct opening opening = { { run_opening, discard_opening, pid }, opener, -1 };
	return errands_run(errands, &opening.errand, sizeof(opening)) ? opening.fd : -ETIMEDOUT;
}
