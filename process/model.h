// The processes and threads of the machine through time, kept up from the kernel's records. Those must arrive in order
// of time; questions may be about the recent past. A process that was there before is read from /proc when it first has
// an event, so the number of idle processes costs nothing.
#pragma once
#include "process/kernel_code.h"
#include "process/process.h"

// What the model tells the rest of the recording.
struct model_listener {
	void *context;
	// Each new process, before anything else is said of it. origin is what forked it or ran under its pid before
	// exec; NULL for one that was there before. This is where `selected` gets set.
	void (*started)(void *context, struct process *process, const struct process *origin);
	void (*ended)(void *context, struct process *process);
	// A line of a perf map, which holds from that time on. The listener takes over the symbol.
	void (*code_named)(void *context, struct process *process, struct symbol *symbol, uint64_t time_ns);
};

struct model {
	struct jobs *jobs;
	struct gaps *gaps;
	struct model_listener listener;
	bool use_perf_maps;
	bool keeps_command_lines;
	bool reads_awaits; // From the IL of the async methods that stacks touch.
	struct app_code app_patterns;
	uint64_t now_ns; // Of the current round.
	struct modules modules;
	struct kernel_code kernel;
	struct map processes; // By pid, the latest run.
	uint64_t last_serial;
	uint64_t code_gone_ns;	// When generated code was last found to have been freed, or 0.
	bool has_stale_symbols; // Set by a sweep, for whoever caches symbols to clear.
	size_t generated_bytes; // What the names of generated code take in all processes.
};

void model_init(struct model *model, struct jobs *jobs, struct gaps *gaps, const struct model_listener *listener,
		bool use_perf_maps);
void model_free(struct model *model);

void model_fork(struct model *model, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid, uint64_t time_ns);
void model_exec(struct model *model, pid_t pid, const char *name, uint64_t time_ns);
void model_rename(struct model *model, pid_t pid, pid_t tid, const char *name, uint64_t time_ns);
void model_map(struct model *model, pid_t pid, const struct mapping *mapping, uint64_t time_ns);
void model_exit(struct model *model, pid_t pid, pid_t tid, uint64_t time_ns);
// The last thread is exiting, as only BPF can tell for certain.
void model_end(struct model *model, pid_t pid, int wait_status, uint64_t time_ns);
// Records were lost: each process is read from /proc again at its next event.
void model_rescan_all(struct model *model);

// The run that had the pid at that time. Borrowed. It is created if the model has not heard of the pid.
struct process *model_process(struct model *model, pid_t pid, uint64_t time_ns);

// Forgets what ended before that time, and notices exits that no record told of.
void model_sweep(struct model *model, uint64_t before_ns);
