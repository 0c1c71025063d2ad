// Work that may block (on a disk, a network mount, another process's locks) runs on a pool of threads, so that the
// recording's thread never does. All functions here are for that one thread.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/error.h"

// Nothing waits for a job that is older than this. It may still finish and be used.
#define JOB_PATIENCE_NS UINT64_C(3000000000)

typedef uint64_t job_id; // 0 is no job.

// The first member of a struct that holds the job's input and output.
struct job {
	// On a pool thread. It may touch nothing but its own struct: it can outlive everything else.
	void (*run)(struct job *job);
	// On the recording's thread; frees the job. At the end of a recording it is also called for jobs that never
	// ran.
	void (*finish)(struct job *job);
	int owner;   // A pid. One owner's jobs never take the whole pool.
	bool urgent; // Stack copies are waiting for it.
	// Set by the pool.
	job_id id;
	uint64_t submitted_ns, started_ns, finished_ns;
	TAILQ_ENTRY(job) link;
};

struct jobs;

MUST_CHECK int jobs_create(struct jobs **ret, struct error *err);
// A job that is stuck is abandoned with its thread.
void jobs_destroy(struct jobs *jobs);

job_id jobs_submit(struct jobs *jobs, struct job *job);
// Closes *fd, if it is open, on the pool: on a FUSE or network file system even that can wait. jobs may be NULL.
void jobs_close(struct jobs *jobs, int *fd);
// Whether it is unfinished, and young enough to wait for.
bool jobs_is_awaited(const struct jobs *jobs, job_id id, uint64_t now_ns);

// How many were submitted so far.
uint64_t jobs_count(const struct jobs *jobs);

// An eventfd that is signalled as jobs end. It is never read: watch it edge-triggered.
int jobs_fd(const struct jobs *jobs);
// Finishes the jobs that had ended by that time.
void jobs_collect(struct jobs *jobs, uint64_t until_ns);
