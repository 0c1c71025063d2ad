// A program whose stacks and events are known. It answers each command with pid, cpuMs and wallMs.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"
#include "tests/workloads/native/workload.h"

static long now_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static FRAME void run(const char *verb, const char *first, const char *rest)
{
	long ms = strtol(first, NULL, 10), number = strtol(rest, NULL, 10);
	if (!strcmp(verb, "spin"))
		spin(ms);
	else if (!strcmp(verb, "split"))
		run_split(ms);
	else if (!strcmp(verb, "deep"))
		run_deep(ms, number);
	else if (!strcmp(verb, "chain"))
		run_chain(ms);
	else if (!strcmp(verb, "system-calls"))
		run_system_calls(ms);
	else if (!strcmp(verb, "writes"))
		run_writes(ms);
	else if (!strcmp(verb, "faults"))
		run_faults(ms, rest);
	else if (!strcmp(verb, "disk-writes"))
		run_disk_writes(ms, rest);
	else if (!strcmp(verb, "user-events"))
		run_user_events(ms);
	else if (!strcmp(verb, "clock"))
		run_clock(ms);
	else if (!strcmp(verb, "signal"))
		run_signal(ms);
	else if (!strcmp(verb, "threads"))
		run_threads(ms, number);
	else if (!strcmp(verb, "fork"))
		run_fork(ms);
	else if (!strcmp(verb, "exec"))
		run_exec(first, rest);
	else if (!strcmp(verb, "generated"))
		run_generated(ms);
	else if (!strcmp(verb, "processes"))
		run_processes(ms, rest);
	else if (!strcmp(verb, "plugin"))
		run_plugin(ms, rest);
	else
		errx(2, "unknown verb %s", verb);
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n");
	const char *first = strsep(&command, " \n");
	const char *rest = strsep(&command, "\n");
	long cpu_ms = now_ms(CLOCK_PROCESS_CPUTIME_ID), wall_ms = now_ms(CLOCK_MONOTONIC);
	run(verb, first ? first : "", rest ? rest : "");
	printf("{\"pid\":%d,\"cpuMs\":%ld,\"wallMs\":%ld}\n", getpid(), now_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms,
	       now_ms(CLOCK_MONOTONIC) - wall_ms);
	fflush(stdout);
}
