// Finds out which of the processes that were hinted at are .NET runtimes, by looking for their sockets.
#pragma once
#include "dotnet/runtime.h"

// A zeroed struct, with commons set, is a search with nothing to do.
struct runtime_search {
	struct runtime_shared *shared;
	struct map candidates;
	uint64_t due_ns;	// No look is due before this.
	size_t unsettled_count; // Of existing processes that have not had their first look.
};

// Drops every candidate, and lets those go that are held.
void search_clear(struct runtime_search *search);

void search_hint(struct runtime_search *search, pid_t pid, enum dotnet_hint hint);
// For a runtime that waits before Main. It is let go at once unless it is found.
void search_hold(struct runtime_search *search, pid_t pid);

// Takes the looks that are due, for a few milliseconds at most. `found` owns each new runtime, and must not call the
// functions above.
void search_advance(struct runtime_search *search,
		    void (*found)(void *context, pid_t pid, struct dotnet_runtime *runtime), void *context);
