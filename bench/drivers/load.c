// Native workloads. Each prints "ready".
//   load spin PROCESSES THREADS   that many processes of that many busy threads, until the first process ends
//   load ping-pong                two threads pass a byte to and fro. Each line of input is a number of milliseconds,
//                                 and is answered with the nanoseconds of CPU time that a round trip took
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define TRIPS_PER_BATCH 1000

struct pipes {
	int there[2], back[2];
};

static void check(int succeeded, const char *what)
{
	if (succeeded)
		return;
	perror(what);
	exit(EXIT_FAILURE);
}

static void *spin(void *unused)
{
	for (volatile unsigned turns = 0;; turns++)
		continue;
	return unused;
}

static void start_spinning(long processes, long threads)
{
	pid_t child = 1;
	for (long i = 1; i < processes && child; i++)
		check((child = fork()) >= 0, "fork");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	pthread_t thread;
	for (long i = 0; i < threads; i++)
		check(pthread_create(&thread, NULL, spin, NULL) == 0, "pthread_create");
	if (child)
		puts("ready");
	pause();
}

static void *echo(void *context)
{
	const struct pipes *pipes = context;
	for (char byte; read(pipes->there[0], &byte, 1) == 1;)
		check(write(pipes->back[1], &byte, 1) == 1, "write");
	return NULL;
}

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double round_trip_ns(const struct pipes *pipes, double duration_ms)
{
	double trips = 0, start_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
	double end_ns = now_ns(CLOCK_MONOTONIC) + duration_ms * 1e6;
	do {
		char byte = 0;
		for (int i = 0; i < TRIPS_PER_BATCH; i++)
			check(write(pipes->there[1], &byte, 1) == 1 && read(pipes->back[0], &byte, 1) == 1, "pipe");
		trips += TRIPS_PER_BATCH;
	} while (now_ns(CLOCK_MONOTONIC) < end_ns);
	return (now_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / trips;
}

static void play_ping_pong(void)
{
	struct pipes pipes;
	pthread_t partner;
	check(pipe(pipes.there) == 0 && pipe(pipes.back) == 0, "pipe");
	check(pthread_create(&partner, NULL, echo, &pipes) == 0, "pthread_create");
	puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		printf("%f\n", round_trip_ns(&pipes, strtod(line, NULL)));
	close(pipes.there[1]);
	pthread_join(partner, NULL);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc == 4 && strcmp(argv[1], "spin") == 0) {
		start_spinning(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	} else if (argc == 2 && strcmp(argv[1], "ping-pong") == 0) {
		play_ping_pong();
	} else {
		fputs("usage: load spin PROCESSES THREADS | load ping-pong\n", stderr);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
