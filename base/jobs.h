// A pool of threads for work that may block for ever: on a disk, a network mount or another process's locks.
//
// There are two ways to use it. jobs_submit queues a job, and jobs_collect delivers its result later. jobs_call runs a
// job at once and waits for it, but abandons it if it stops making progress.
//
// One thread at a time may use a pool. The pool starts no thread before its first job, so the process can still fork
// safely until then. Its threads inherit the signal mask of the thread that gives it the jobs.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "base/error.h"

// Nothing waits for a submitted job that is older than this. It may still finish and be used.
#define JOB_PATIENCE_NS UINT64_C(3000000000)

typedef uint64_t job_id; // 0 is no job.

// The first member of a struct that holds the job's input and output.
struct job {
	// Runs on a pool thread. It may touch nothing but its own struct: it can outlive everything else.
	void (*run)(struct job *job);
	// For jobs_submit: uses the result and frees the job, on the thread that collects it. jobs_destroy also calls
	// it for jobs that never ran.
	void (*finish)(struct job *job);
	// Optional: releases what the struct holds, on any thread, when nobody will get it: for a call that is refused
	// or abandoned, and for a submitted job that outlasts the pool, which then frees it. One without this is left
	// alone.
	void (*discard)(struct job *job);
	int owner;   // A pid. One owner's jobs never take the whole pool.
	bool urgent; // For jobs_submit: it goes ahead of the queued jobs.
	// Set by the pool, for submitted jobs.
	job_id id;
	uint64_t submitted_ns, started_ns, finished_ns;
	TAILQ_ENTRY(job) link;
};

struct jobs;

// now_ns is the clock for every time in this header. The pool's threads call it too.
MUST_CHECK int jobs_create(uint64_t (*now_ns)(void), struct jobs **ret, struct error *err);
// Waits up to 100 ms for submitted jobs that are running. A job that is still stuck is abandoned with its thread.
void jobs_destroy(struct jobs *jobs);
DEFINE_CLEANUP(struct jobs, jobs_destroy)

// Owners take turns. One owner's jobs start in the order of submission, except for urgent ones.
job_id jobs_submit(struct jobs *jobs, struct job *job);
// Closes *fd, if it is open, on the pool: on a FUSE or network file system even that can wait. jobs may be NULL.
void jobs_close(struct jobs *jobs, int *fd);
// Whether the job is unfinished, and young enough to wait for.
bool jobs_is_awaited(const struct jobs *jobs, job_id id, uint64_t now_ns);
// How many jobs were submitted so far.
uint64_t jobs_count(const struct jobs *jobs);
// An eventfd that is signalled as submitted jobs end. It is never read: watch it edge-triggered.
int jobs_fd(const struct jobs *jobs);
// Finishes the submitted jobs that had ended by that time.
void jobs_collect(struct jobs *jobs, uint64_t until_ns);

// Runs a copy of the `size` bytes at `job` and copies them back. Returns false if it gave up, and the pool then
// discards the job. It gives up after 400 ms on a job that uses no CPU time, and after 2 s on any job. While that job
// is stuck, a call with the same `run` and `owner` fails at once, so a process delays the caller only once.
bool jobs_call(struct jobs *jobs, struct job *job, size_t size);
// predicate(pid) through jobs_call; false if it gave up.
bool jobs_call_predicate(struct jobs *jobs, pid_t pid, bool (*predicate)(pid_t pid));
// The descriptor or negative errno from opener(pid), through jobs_call; -ETIMEDOUT if it gave up.
int jobs_call_open(struct jobs *jobs, pid_t pid, int (*opener)(pid_t pid));
