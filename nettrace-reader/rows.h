// For the reader, and for what copies a file: steps through the rows of a block of events.
#pragma once
#include "base/cursor.h"
#include "nettrace-format/format.h"

struct row {
	uint32_t metadata_id;
	uint32_t sequence;
	uint64_t capture_thread;
	uint64_t thread;
	uint32_t cpu;
	uint32_t stack_id;
	uint32_t labels_id;
	uint64_t ticks;
	const uint8_t *activity_id;
	const uint8_t *related_activity_id;
	uint32_t payload_size;
	const uint8_t *payload;
	bool sorted;
};

struct row_cursor {
	struct cursor bytes; // Overrun once the block's header or a row has proved incomplete.
	bool v4;
	bool compressed;
	struct row row;
};

struct row_cursor row_cursor_over(struct cursor body, uint32_t version);
// Reads the next row into rows->row. False at the block's end, and after an overrun.
bool row_cursor_next(struct row_cursor *rows);
