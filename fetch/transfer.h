// What downloads through libcurl and libdebuginfod share: their limits, and the loading of the library.
#pragma once
#include <signal.h>

#include "fetch/observer.h"
#include "fetch/store_key.h"

// One file's way from one server.
struct transfer {
	const struct fetch_observer *observer;
	struct fetch_progress progress;
	uint64_t max_size, max_stall_ns, max_time_ns;
	uint64_t began_ns, moved_ns;
};

// Borrows its arguments. The limits come from the variables that debuginfod's clients know.
struct transfer transfer_begin(const struct store_key *key, const char *server, const struct fetch_observer *observer);
// Shows the progress. Past a limit it fails with -EFBIG or -ETIMEDOUT, and a cause that can stand after a colon.
MUST_CHECK int transfer_advance(struct transfer *transfer, uint64_t received, uint64_t total, struct error *err);

// Until they are released, Ctrl-C and its like wait. Returns the mask from before.
sigset_t interruptions_hold(void);
bool interruptions_are_waiting(void);
void interruptions_release(const sigset_t *before);

struct wanted_function {
	const char *name;
	void *pointer; // To a pointer to a function.
};

// Linked in the usual way, these libraries and their thirty dependencies would be loaded by each recorder. `names` are
// alternatives, and end with NULL. The library stays loaded. ERROR_MACHINE if it is missing.
MUST_CHECK int library_load(const char *const *names, const char *package, const struct wanted_function *functions,
			    size_t count, struct error *err);
