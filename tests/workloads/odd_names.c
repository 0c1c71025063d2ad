// Works in a function whose callers' names mean something to HTML, JSON, terminals or the folded format. No compiler
// takes such names, so tests/workloads/Makefile puts them in afterwards.
#include <sys/prctl.h>
#include <time.h>

#include "tests/workloads/native/workload.h"

#define WORK_MS 300
#define ROUND 1000000

static FRAME void odd_bytes(void)
{
	while (clock() < WORK_MS * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < ROUND; i++)
			continue;
}

static FRAME void odd_punctuation(void)
{
	odd_bytes();
}

static FRAME void odd_markup(void)
{
	odd_punctuation();
}

static FRAME void odd_generic(void)
{
	odd_markup();
}

int main(void)
{
	prctl(PR_SET_NAME, "<b>;\"\n\xff");
	odd_generic();
	return 0;
}
