// The state machine for one runtime, from the first request to the last. No call waits for the runtime. A runtime is
// "held" while it is paused before Main, until the recorder sends its pid back to the keeper.
#pragma once
#include "dotnet/endpoint.h"
#include "dotnet/runtime_gaps.h"
#include "dotnet/session.h"

enum watch_mode {
	WATCH_RUNNING,
	WATCH_SUSPENDED, // No stream is open, and no request is begun.
	WATCH_STOPPING,
};

// A message that a runtime began to write to user_events, or, with inner_pid 0, that it never will again.
struct writer_change {
	pid_t pid;
	pid_t inner_pid;
	bool has_managed_lock_owners;
};

// What all runtimes share.
struct runtime_shared {
	const struct dotnet_settings *settings;
	const struct user_events *user_events; // NULL if only streams are to be used.
	struct dotnet_queue *queue;
	struct event_layouts *layouts;
	int epoll_fd; // A runtime adds its sockets, with its pid as their data.
	uint64_t start_unix_ns;
	enum watch_mode mode;
	struct jobs *jobs;

	unsigned recorded_count;      // Runtimes that have had a session for the user's events.
	unsigned sourceless_count;    // Those of them whose EventSources are switched off.
	uint64_t answered_meters;     // A bit for each pattern of --meters that has had a value.
	bool missed_user_events;      // A runtime that supports user_events had to use a stream.
	struct buffer writer_changes; // Of struct writer_change, for the owner to take away.
};

struct dotnet_runtime;

// Takes the endpoint's descriptors over. Call runtime_advance after this, and after each function below that changes
// the runtime.
struct dotnet_runtime *runtime_create(struct runtime_shared *shared, const struct proc_status *process,
				      struct ipc_endpoint endpoint);
void runtime_destroy(struct dotnet_runtime *runtime);

// Does all that can be done now. Call it when a socket is ready, when the mode changes, and when it is due.
void runtime_advance(struct dotnet_runtime *runtime);
uint64_t runtime_due_ns(const struct dotnet_runtime *runtime);

void runtime_hint(struct dotnet_runtime *runtime, enum dotnet_hint hint);
// Tells when the runtime started, if that was during the recording. Only the first call counts.
void runtime_set_start(struct dotnet_runtime *runtime, uint64_t start_ns);
// Marks the runtime as held. It is released once its sessions are set up.
void runtime_hold(struct dotnet_runtime *runtime);
// Restarts the runtime's user_events session so that it sends its metadata again, at a bounded rate.
void runtime_recover_metadata(struct dotnet_runtime *runtime);

enum runtime_progress {
	RUNTIME_ATTACHING,
	RUNTIME_SETTLED,
	RUNTIME_FINISHED, // Destroy it.
	RUNTIME_REPLACED, // The same, but the pid may live on in another program, which may be .NET again.
};

enum runtime_progress runtime_progress(const struct dotnet_runtime *runtime);
bool runtime_is_held(const struct dotnet_runtime *runtime);

// Whether the process is past the part of its start-up that runs no managed code. It can block.
bool runtime_has_mapped_corelib(pid_t pid);
// Sends the pid of a held runtime back to the keeper, which resumes it.
void runtime_release_pid(const struct runtime_shared *shared, pid_t pid);
// Reports where the names of an unreachable runtime come from: its perf map if it writes one, or else nowhere.
void runtime_report_unreachable(struct runtime_shared *shared, pid_t pid);
