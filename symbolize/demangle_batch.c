#include "symbolize/demangle_batch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/memory_budget.h"
#include "symbolize/confinement.h"
#include "symbolize/demangle.h"

#define NAME_LIMIT_US 20000
#define CHILD_LIMIT_CLOCKS (CLOCKS_PER_SEC)
#define CHILD_LIMITS ((struct child_limits){ .memory_bytes = 16 << 20, .cpu_seconds = 2 })
#define MAX_CHILDREN 8 // A name that ends one is skipped by the next.
#define SIZE_STEP (256 << 10)

// Writes each result with a zero behind it. A name that takes too long, or overflows the stack, ends the process.
static _Noreturn void run_child(const char *const *names, size_t count, int fd)
{
	dup2(fd, STDIN_FILENO);
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGPROF);
	sigaddset(&signals, SIGSEGV);
	signal(SIGPROF, SIG_DFL);
	signal(SIGSEGV, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	// A name sets the size of libiberty's arrays on the stack, so they can reach past its guard page.
	confine_child(CHILD_LIMITS, STDIN_FILENO);
	for (size_t i = 0; i < count && clock() < CHILD_LIMIT_CLOCKS; i++) {
		setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = NAME_LIMIT_US }, NULL);
		CLEANUP(freep) char *text = demangle_without_limits(names[i]);
		setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
		if (file_write_all(STDIN_FILENO, text ?: "", strlen(text ?: "") + 1) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

// Returns how many names need no further try.
static size_t demangle_in_child(const char *const *names, size_t count, char **results)
{
	int fds[2];
	if (pipe2(fds, O_CLOEXEC) < 0)
		return count;
	pid_t pid = fork();
	if (pid == 0)
		run_child(names, count, fds[1]);
	close(fds[1]);
	FILE *answers = fdopen(fds[0], "r");
	CLEANUP(freep) char *text = NULL;
	size_t done = 0, capacity = 0, unchecked_size = 0;
	bool has_room = answers;
	for (ssize_t size;
	     has_room && done < count && (size = getdelim(&text, &capacity, '\0', answers)) > 0 && !text[size - 1];) {
		results[done++] = *text ? xstrdup(text) : NULL;
		if ((unchecked_size += size) > SIZE_STEP) {
			has_room = memory_has_room_for_table(2 * unchecked_size);
			unchecked_size = 0;
		}
	}
	if (answers)
		fclose(answers);
	else
		close(fds[0]);
	int status = 0;
	bool has_ended_well = pid < 0 || (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFEXITED(status));
	return has_ended_well || !has_room ? count : done + 1;
}

char **demangle_batch(const char *const *names, size_t count)
{
	char **results = xcalloc(count, sizeof(*results));
	for (size_t done = 0, children = 0; done < count && children < MAX_CHILDREN; children++)
		done += demangle_in_child(names + done, count - done, results + done);
	return results;
}
