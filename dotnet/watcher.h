// The thread that talks to runtimes. These functions are for one other thread.
#pragma once
#include "dotnet/runtime.h"

struct runtime_watcher;

// Borrows its arguments. user_events is NULL if only streams are to be used.
MUST_CHECK int watcher_create(const struct dotnet_settings *settings, const struct user_events *user_events,
			      struct dotnet_queue *queue, struct runtime_watcher **ret, struct error *err);
// Stops the watcher, waits for that, and frees it. Returns false if its thread is stuck and was abandoned. That thread
// will do no more I/O, but may still use the memory that the watcher borrows, so the caller must never free it.
MUST_CHECK bool watcher_destroy(struct runtime_watcher *watcher);

void watcher_hint(struct runtime_watcher *watcher, pid_t pid, enum dotnet_hint hint);
void watcher_hint_start(struct runtime_watcher *watcher, pid_t pid, const char *name, uint64_t time_ns);
void watcher_recover_metadata(struct runtime_watcher *watcher, pid_t pid);
// Waits, briefly, only for WATCH_SUSPENDED to take effect. WATCH_STOPPING is final.
void watcher_set_mode(struct runtime_watcher *watcher, enum watch_mode mode);

struct watcher_status {
	bool settled;
	bool stopped; // Everything has been flushed to the queue, or it is stuck.
	bool stuck;   // It was told to stop, and its thread has not come back from a system call.
	bool missed_user_events;
	unsigned recorded_count;   // Runtimes that have had a session for the user's events.
	unsigned sourceless_count; // Those of them whose EventSources are switched off.
	uint64_t answered_meters;  // A bit for each pattern of --meters that has had a value.
};

struct watcher_status watcher_status(struct runtime_watcher *watcher);
// The struct writer_change items since the last call. The caller frees the buffer.
struct buffer watcher_take_writer_changes(struct runtime_watcher *watcher);
