// SIGINT, SIGTERM, SIGHUP and SIGQUIT, by which a user asks the recorder to stop.
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct stop_signals {
	int fd; // Readable when one is pending.
	sigset_t set;
	unsigned count;
	int first;	       // The first one's number, or 0.
	bool is_from_terminal; // The first one went to the whole job.
};

// Blocks them, so call it before any thread starts. Returns 0 or a negative errno.
int stop_signals_block(struct stop_signals *signals);
// The requests so far. One that comes twice in quick succession, as from timeout or sudo, counts once.
unsigned stop_signals_count(struct stop_signals *signals);
// From now on, a new request ends the process at once, with the status 128 plus the signal's number.
void stop_signals_make_fatal(struct stop_signals *signals);
