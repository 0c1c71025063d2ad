// A library whose inner function has the name WORK, which only its symbol table knows.
#include "tests/workloads/native/workload.h"

#ifndef WORK
#define WORK plugin_work
#endif

void plugin_enter(void (*work)(long), long ms);

static FRAME void WORK(void (*work)(long), long ms)
{
	work(ms);
}

void plugin_enter(void (*work)(long), long ms)
{
	WORK(work, ms);
}
