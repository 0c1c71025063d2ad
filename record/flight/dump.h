// Writes a stretch of the history as a complete trace, a slice in each round, so that recording goes on meanwhile.
#pragma once
#include "record/flight/history.h"
#include "record/sinks/encoder.h"
#include "record/sinks/trace_file.h"

struct dump {
	struct encoder *encoder; // NULL once everything is encoded.
	struct trace_file *file;
	struct history_cursor cursor;
	uint64_t end_ns;
	char *reason;
};

// From the oldest event to end_ns. settings->start_ns must not lie after that event.
void dump_begin(struct dump *dump, const char *path, const struct encoder_settings *settings,
		const struct history *history, uint64_t end_ns, const char *reason);
// Encodes a slice, unless the disk is behind.
void dump_continue(struct dump *dump, const struct history *history);
// Whether dump_end would return at once.
bool dump_is_done(const struct dump *dump);
// Writes the rest, waits for the disk, and leaves a zeroed struct.
MUST_CHECK int dump_end(struct dump *dump, const struct history *history, uint64_t *ret_size, struct error *err);
