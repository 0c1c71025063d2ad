#include "linux/clock.h"

#include <pthread.h>
#include <time.h>

#include "base/timespec.h"
#include "linux/proc.h"

static int64_t own_offset_ns;

static void read_own_offset(void)
{
	own_offset_ns = clock_offset_ns(0);
}

uint64_t clock_now_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_own_offset);
	return read_clock_ns(CLOCK_MONOTONIC) - own_offset_ns;
}

uint64_t clock_to_unix_ns(uint64_t time_ns)
{
	// A preemption between the readings of the two clocks would shift the result by its length.
	uint64_t offset_ns = 0, shortest_ns = UINT64_MAX;
	for (int i = 0; i < 3; i++) {
		uint64_t before_ns = clock_now_ns(), unix_ns = read_clock_ns(CLOCK_REALTIME), after_ns = clock_now_ns();
		if (after_ns - before_ns < shortest_ns) {
			shortest_ns = after_ns - before_ns;
			offset_ns = unix_ns - (before_ns + shortest_ns / 2);
		}
	}
	return time_ns + offset_ns;
}

int64_t clock_offset_ns(int pid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (proc_read(pid, "timens_offsets", &text) < 0)
		return 0;
	char *rest = strstr(buffer_string(&text), "monotonic");
	if (!rest)
		return 0;
	uint64_t seconds = strtoll(rest + strlen("monotonic"), &rest, 10);
	return (int64_t)(seconds * NS_PER_S + strtoull(rest, NULL, 10));
}

struct timespec clock_deadline(uint64_t delay_ns)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t ns = now.tv_nsec + delay_ns;
	return (struct timespec){ .tv_sec = now.tv_sec + ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}
