// A model that is told everything through records. Its pids lie above the kernel's limit, so /proc has none of them.
#pragma once
#include <poll.h>

#include "linux/clock.h"
#include "process/model.h"
#include "tests/unit/unit.h"

#define FIRST_PID 5000000
#define CODE_START UINT64_C(0x10000)
#define CODE_END UINT64_C(0x20000)

struct model_fixture {
	struct model model;
	struct gaps gaps;
	unsigned started_count, ended_count;
};

static inline void fixture_count_start(void *context, struct process *process, const struct process *origin)
{
	((struct model_fixture *)context)->started_count++;
	process->selected = true;
}

static inline void fixture_count_end(void *context, struct process *process)
{
	((struct model_fixture *)context)->ended_count++;
}

static inline void model_fixture_init(struct model_fixture *fixture)
{
	struct jobs *jobs;
	*fixture = (struct model_fixture){ 0 };
	assert_int_equal(jobs_create(clock_now_ns, &jobs, &(struct error){ 0 }), 0);
	model_init(&fixture->model, jobs, &fixture->gaps,
		   &(struct model_listener){ fixture, fixture_count_start, fixture_count_end, NULL }, false);
	fixture->model.now_ns = clock_now_ns();
}

static inline void model_fixture_stop_jobs(struct model_fixture *fixture)
{
	jobs_destroy(fixture->model.jobs);
	fixture->model.jobs = fixture->model.modules.jobs = NULL;
}

static inline void model_fixture_free(struct model_fixture *fixture)
{
	model_fixture_stop_jobs(fixture);
	model_free(&fixture->model);
	gaps_free(&fixture->gaps);
}

// A process that began at that time, with anonymous code from CODE_START to CODE_END.
static inline struct process *model_start_program(struct model *model, pid_t pid, uint64_t time_ns)
{
	model_fork(model, pid, pid, 0, 0, time_ns - 1);
	model_exec(model, pid, "app", time_ns);
	model_map(model, pid, &(struct mapping){ CODE_START, CODE_END, .executable = true, .path = "//anon" }, time_ns);
	struct process *process = model_process(model, pid, time_ns);
	process->mappings.awaits_program = false;
	return process;
}
