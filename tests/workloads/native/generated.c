#include <err.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/workloads/native/workload.h"

#define CODE_ADDRESS 0x10000000
#define CODE_SIZE 256

// It refers to nothing outside itself, so a copy of it runs anywhere.
static FRAME void count_down(long count)
{
	while (count--)
		__asm__ volatile("");
}

void run_generated(long ms)
{
	char *code = mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (code == MAP_FAILED)
		err(1, "mmap");
	memcpy(code, count_down, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		((void (*)(long))code)(1000000);
}

void run_processes(long count, const char *program)
{
	while (count--) {
		pid_t pid;
		if (posix_spawn(&pid, program, NULL, NULL, (char *[]){ (char *)program, NULL }, NULL) != 0)
			errx(1, "cannot run %s", program);
		waitpid(pid, NULL, 0);
	}
}
