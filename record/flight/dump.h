// Writes a stretch of the history as a complete trace, a slice in each round, so that recording goes on meanwhile.
#pragma once
#include "record/flight/history.h"
#include "record/sinks/trace_writer.h"

struct dump {
	struct trace_writer *writer; // NULL unless a dump is being written.
	const struct interrupts *interrupts;
	bool is_encoding; // It still needs the history from the cursor on.
	struct history_cursor cursor;
	uint64_t end_ns;
	char *reason;
};

// Takes over the writer, and gives it the events from the oldest to end_ns. Its trace must not start after the oldest.
void dump_begin(struct dump *dump, struct trace_writer *writer, const struct interrupts *interrupts,
		const struct history *history, uint64_t end_ns, const char *reason);
// Encodes a slice, unless the disk is behind. Returns whether dump_end would return at once.
bool dump_continue(struct dump *dump, const struct history *history);
// Writes the rest, waits for the disk, and leaves a zeroed struct. It fills *ret in any case.
MUST_CHECK int dump_end(struct dump *dump, const struct history *history, struct dump_report *ret, struct error *err);
