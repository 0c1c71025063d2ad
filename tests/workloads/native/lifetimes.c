// Verbs that start and end threads, processes and mappings.
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/native/workload.h"

struct worker {
	char name[32];
	long ms;
};

static FRAME void *in_thread(void *argument)
{
	const struct worker *worker = argument;
	prctl(PR_SET_NAME, worker->name);
	spin(worker->ms);
	return NULL;
}

// Runs the threads worker-0, worker-1... one after the other.
FRAME void run_threads(long ms, long count)
{
	for (long i = 0; i < count; i++) {
		struct worker worker = { .ms = ms };
		snprintf(worker.name, sizeof(worker.name), "worker-%ld", i);
		pthread_t thread;
		if (pthread_create(&thread, NULL, in_thread, &worker) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
}

static FRAME void in_child(long ms)
{
	spin(ms);
}

FRAME void run_fork(long ms)
{
	pid_t child = fork();
	if (child == 0) {
		in_child(ms);
		_exit(0);
	}
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(1, "cannot run a child");
}

void run_exec(const char *program, const char *command)
{
	execl(program, program, command, NULL);
	err(1, "cannot run %s", program);
}

// Loads a library, works in it and unloads it, so that the next one takes its address.
FRAME void run_plugin(long ms, const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*enter)(void (*)(long), long) = library ? dlsym(library, "plugin_enter") : NULL;
	if (!enter)
		errx(1, "%s", dlerror());
	enter(spin, ms);
	dlclose(library);
}
