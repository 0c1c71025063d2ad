// Finds out which of the processes that were hinted at are .NET runtimes, by looking for their sockets.
#pragma once
#include "dotnet/runtime.h"

#define SEARCH_RECENT_COUNT 256

// A zeroed struct with `shared` set is an empty search.
struct runtime_search {
	struct runtime_shared *shared;
	struct map candidates;
	uint64_t due_ns;	// No attempt is due before this.
	size_t unsettled_count; // Of existing processes that have not had their first attempt.
	// The last runtimes that were found. The hint of a start can come after its runtime has ended.
	struct {
		pid_t pid;
		uint64_t found_ns;
	} recent[SEARCH_RECENT_COUNT];
	size_t found_count;
};

// Drops every candidate, and releases those that are held.
void search_clear(struct runtime_search *search);

void search_hint(struct runtime_search *search, pid_t pid, enum dotnet_hint hint);
void search_hint_start(struct runtime_search *search, pid_t pid, const char *name, uint64_t start_ns);
// Adds a runtime that is held before Main. If it has no socket, it is reached through the keeper.
void search_hold(struct runtime_search *search, pid_t pid);

// Makes the attempts that are due, for a few milliseconds at most. `found` owns each new runtime, and must not call the
// functions above.
void search_advance(struct runtime_search *search,
		    void (*found)(void *context, pid_t pid, struct dotnet_runtime *runtime), void *context);
