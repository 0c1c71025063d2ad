// The way of an event through a recording: process model, unwinding, merge by time, names, sinks.
//
// It runs in rounds on one thread, which never blocks. Each round begins by reading the clock; the sources then deliver
// everything up to that time, the process records first.
#pragma once
#include "process/model.h"
#include "record/pipeline/observation.h"
#include "record/sinks/sink.h"
#include "record/sinks/summary.h"

struct pipeline;

// Hears of processes, after the pipeline's own model has. `started` decides which are selected.
struct process_observer {
	void *context;
	void (*started)(void *context, struct process *process, const struct process *origin);
	void (*ended)(void *context, struct process *process);
};

// The summary is borrowed, and gets the counts of losses and the gaps. wake_fd is an epoll descriptor, which becomes
// ready when a job has ended.
MUST_CHECK int pipeline_create(const struct process_observer *observer, bool use_perf_maps, struct summary *summary,
			       int wake_fd, struct pipeline **ret, struct error *err);
void pipeline_destroy(struct pipeline *pipeline);

struct model *pipeline_model(struct pipeline *pipeline);
// Borrowed. Each sink gets every event, whatever the others do.
void pipeline_add_sink(struct pipeline *pipeline, struct sink *sink);
// Shortens the merge's window, for someone who is watching, at the price of retiming more late events.
void pipeline_shorten_window(struct pipeline *pipeline);
// How long after its time an event may come without being late.
uint64_t pipeline_window_ns(const struct pipeline *pipeline);
// How much of the room for stacks that wait for a job is in use, from 0 to about 1.
double pipeline_backlog(const struct pipeline *pipeline);
// Lets .NET events pass as they are. Otherwise they lose their secrets before any sink sees them.
void pipeline_keep_secrets(struct pipeline *pipeline);
// Once the recorder's own BPF programs are loaded.
void pipeline_load_kernel_names(struct pipeline *pipeline, bool may_use_bpf);

// Returns the round's time.
uint64_t pipeline_begin_round(struct pipeline *pipeline);
// After the round's process records, and before its other events.
void pipeline_collect_jobs(struct pipeline *pipeline);
void pipeline_end_round(struct pipeline *pipeline);
// Adds now the gaps that pipeline_drain would add at the end.
void pipeline_add_gaps(struct pipeline *pipeline, uint64_t until_ns);
// In place of pipeline_end_round once the sources have stopped. It gives the sinks what they can have now, and returns
// whether that was everything. Unless can_wait, it waits for no job.
bool pipeline_drain(struct pipeline *pipeline, bool can_wait);

// Makes a target of a process that was none when the model first heard of it.
void pipeline_select(struct pipeline *pipeline, struct process *process);

// The thread that an event of these ids belongs to, or NULL if its process is not selected or has yet to become
// COMMAND. Borrowed.
struct thread *pipeline_thread(struct pipeline *pipeline, pid_t pid, pid_t tid, uint64_t time_ns);
// thread is NULL for an event of the whole recording.
void pipeline_add(struct pipeline *pipeline, struct thread *thread, const struct observation *observation);
void pipeline_add_lost(struct pipeline *pipeline, enum source source, enum loss_place place, uint64_t count);
// Generated code that came at that time, and a method that went. The first takes over the symbol.
void pipeline_add_code(struct pipeline *pipeline, struct process *process, struct symbol *symbol, uint64_t time_ns);
void pipeline_remove_code(struct pipeline *pipeline, struct process *process, struct range range, uint64_t method_id,
			  uint64_t time_ns);
