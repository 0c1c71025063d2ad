// A program that waits in known ways. It answers each command with pid, and the main thread's wallMs, cpuMs and
// switches.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"
#include "tests/workloads/native/workload.h"

#define BLOCK_SIZE 4096
#define THREAD_STACK_SIZE 262144

static double now_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static FRAME void work(long ms)
{
	for (double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + (double)ms; now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

static pthread_t start_thread(const char *name, void *(*function)(void *), void *argument)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	if (pthread_create(&thread, &attributes, function, argument))
		errx(1, "cannot start a thread");
	pthread_attr_destroy(&attributes);
	pthread_setname_np(thread, name);
	return thread;
}

static FRAME void block_in_sleep(long ms)
{
	usleep(ms * 1000);
}

static FRAME void alternate(long count)
{
	for (long i = 0; i < count; i++) {
		work(5);
		block_in_sleep(10);
	}
}

struct channel {
	sem_t semaphore;
	int there[2], back[2];
	long count;
};

static FRAME void send_byte(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "cannot write");
}

static FRAME void block_in_read(int fd)
{
	char byte;
	if (read(fd, &byte, 1) != 1)
		err(1, "cannot read");
}

static FRAME void block_in_futex(sem_t *semaphore)
{
	sem_wait(semaphore);
}

static void *release(void *argument)
{
	struct channel *channel = argument;
	for (long i = 0; i < channel->count; i++) {
		usleep(4000);
		sem_post(&channel->semaphore);
		usleep(2000);
		send_byte(channel->back[1]);
		block_in_read(channel->there[0]);
	}
	return NULL;
}

static FRAME void be_released(struct channel *channel)
{
	block_in_sleep(1);
	block_in_futex(&channel->semaphore);
	block_in_read(channel->back[0]);
	send_byte(channel->there[1]);
}

static void *pong(void *argument)
{
	struct channel *channel = argument;
	for (long i = 0; i < channel->count; i++) {
		block_in_read(channel->there[0]);
		send_byte(channel->back[1]);
	}
	return NULL;
}

static FRAME void ping(struct channel *channel)
{
	send_byte(channel->there[1]);
	block_in_read(channel->back[0]);
}

static FRAME void converse(long count, void (*turn)(struct channel *), void *(*partner)(void *))
{
	struct channel channel = { .count = count };
	if (sem_init(&channel.semaphore, 0, 0) || pipe(channel.there) || pipe(channel.back))
		err(1, "cannot make a channel");
	pthread_t thread = start_thread("partner", partner, &channel);
	for (long i = 0; i < count; i++)
		turn(&channel);
	pthread_join(thread, NULL);
	for (int i = 0; i < 2; i++) {
		close(channel.there[i]);
		close(channel.back[i]);
	}
}

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold;

static FRAME void *lock_both(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(first == locks ? &locks[1] : &locks[0]);
	return NULL;
}

static FRAME void *join_deadlock(void *unused)
{
	pthread_mutex_lock(&locks[0]);
	return unused;
}

static void deadlock(void)
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start_thread("left", lock_both, &locks[0]);
	start_thread("right", lock_both, &locks[1]);
}

static FRAME void *stay_idle(void *unused)
{
	pause();
	return unused;
}

static void *work_aside(void *ms)
{
	work(*(long *)ms);
	return NULL;
}

static FRAME void work_in_pair(long ms)
{
	pthread_t thread = start_thread("partner", work_aside, &ms);
	work(ms);
	pthread_join(thread, NULL);
}

static FRAME void write_through(long count)
{
	static _Alignas(BLOCK_SIZE) char block[BLOCK_SIZE];
	int fd = open(".", O_TMPFILE | O_WRONLY | O_DIRECT | O_DSYNC, 0600);
	for (long i = 0; i < count; i++)
		if (write(fd, block, sizeof(block)) < 0)
			err(1, "cannot write to the disk");
	close(fd);
}

static FRAME void run(const char *verb, long number)
{
	if (!strcmp(verb, "alternate"))
		alternate(number);
	else if (!strcmp(verb, "sleep"))
		block_in_sleep(number);
	else if (!strcmp(verb, "libc"))
		converse(number, be_released, release);
	else if (!strcmp(verb, "ping-pong"))
		converse(number, ping, pong);
	else if (!strcmp(verb, "deadlock"))
		deadlock();
	else if (!strcmp(verb, "join-deadlock"))
		start_thread("late", join_deadlock, NULL);
	else if (!strcmp(verb, "idle"))
		while (number--)
			start_thread("idle", stay_idle, NULL);
	else if (!strcmp(verb, "pair"))
		work_in_pair(number);
	else if (!strcmp(verb, "disk"))
		write_through(number);
	else
		errx(2, "unknown verb %s", verb);
}

static long count_switches(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n");
	double wall_ms = now_ms(CLOCK_MONOTONIC), cpu_ms = now_ms(CLOCK_THREAD_CPUTIME_ID);
	long switches = count_switches();
	run(verb, command ? strtol(command, NULL, 10) : 0);
	printf("{\"pid\":%d,\"wallMs\":%.3f,\"cpuMs\":%.3f,\"switches\":%ld}\n", getpid(),
	       now_ms(CLOCK_MONOTONIC) - wall_ms, now_ms(CLOCK_THREAD_CPUTIME_ID) - cpu_ms,
	       count_switches() - switches);
	fflush(stdout);
}
