// Verbs whose stacks have a known shape.
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/native/workload.h"

enum {
	SLICE_TURNS = 100000,
	READ_BYTES = 65536,
	CLOCK_READS = 10000
};

int64_t thread_cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

FRAME void spin(long ms)
{
	for (int64_t end_us = thread_cpu_us() + ms * 1000; thread_cpu_us() < end_us;)
		for (int turn = 0; turn < SLICE_TURNS; turn++)
			__asm__ volatile("");
}

static FRAME void heavy(long ms)
{
	spin(3 * ms);
}

static FRAME void light(long ms)
{
	spin(ms);
}

// heavy uses three times the CPU of light.
FRAME void run_split(long ms)
{
	const long rounds = 10;
	for (long round = 0; round < rounds; round++) {
		heavy(ms / rounds / 4);
		light(ms / rounds / 4);
	}
}

static FRAME void recurse(long ms, long depth)
{
	if (depth == 1)
		spin(ms);
	else
		recurse(ms, depth - 1);
}

FRAME void run_deep(long ms, long depth)
{
	recurse(ms, depth);
}

// A true return address, into a function that is never on the stack of the chain.
static void *stale_address;

static FRAME void remember_caller(void)
{
	stale_address = __builtin_return_address(0);
}

static FRAME void decoy(void)
{
	remember_caller();
}

// Each link holds the stale address in its locals, where a scan of the stack would take it for a frame.
#define LINK(name, next)                                                          \
	static FRAME void name(long ms)                                           \
	{                                                                         \
		void *locals[] = { stale_address, stale_address, stale_address }; \
		__asm__ volatile("" : : "r"(locals) : "memory");                  \
		next(ms);                                                         \
	}
LINK(link30, spin)
LINK(link29, link30)
LINK(link28, link29)
LINK(link27, link28)
LINK(link26, link27)
LINK(link25, link26)
LINK(link24, link25)
LINK(link23, link24)
LINK(link22, link23)
LINK(link21, link22)
LINK(link20, link21)
LINK(link19, link20)
LINK(link18, link19)
LINK(link17, link18)
LINK(link16, link17)
LINK(link15, link16)
LINK(link14, link15)
LINK(link13, link14)
LINK(link12, link13)
LINK(link11, link12)
LINK(link10, link11)
LINK(link09, link10)
LINK(link08, link09)
LINK(link07, link08)
LINK(link06, link07)
LINK(link05, link06)
LINK(link04, link05)
LINK(link03, link04)
LINK(link02, link03)
LINK(link01, link02)

FRAME void run_chain(long ms)
{
	decoy();
	link01(ms);
}

FRAME void run_system_calls(long ms)
{
	static char buffer[READ_BYTES];
	int fd = open("/dev/zero", O_RDONLY);
	if (fd < 0)
		err(1, "open /dev/zero");
	for (int64_t end_us = thread_cpu_us() + ms * 1000; thread_cpu_us() < end_us;)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			err(1, "read /dev/zero");
	close(fd);
}

// Spends its time in the vDSO and the PLT stub that leads there.
FRAME void run_clock(long ms)
{
	struct timespec now;
	for (int64_t end_us = thread_cpu_us() + ms * 1000; thread_cpu_us() < end_us;)
		for (int i = 0; i < CLOCK_READS; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static long handler_ms;

static FRAME void in_handler(int number)
{
	(void)number;
	spin(handler_ms);
}

FRAME void run_signal(long ms)
{
	handler_ms = ms;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	raise(SIGUSR1);
}
