// Internal to the reader: what a trace has defined so far, and the parsers of its blocks. They take a block's body,
// and fail with -EBADMSG or -E2BIG after setting `problem`.
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "nettrace-reader/reader.h"

// Values from malloc, which it owns.
struct table {
	struct map map;
	size_t bytes;
};

struct thread {
	uint32_t pid;
	uint32_t sequence; // Of the last event that it captured or lost.
	uint64_t tid;
	char name[];
};

struct stack {
	size_t count;
	uint64_t frames[];
};

struct labels {
	uint16_t present; // A bit for each label_kind.
	uint8_t opcode;
	uint8_t level;
	uint8_t version;
	uint64_t keywords;
	uint8_t activity_id[GUID_SIZE];
	uint8_t related_activity_id[GUID_SIZE];
};

struct trace {
	struct trace_handlers handlers;
	void *context;
	struct trace_header header;
	struct table metadata; // Of struct trace_metadata.
	struct table threads;  // By index; in version 4, capture threads by tid.
	struct table stacks;
	struct table labels;
	size_t key_bytes;
	size_t memory_limit;
	bool dropped_threads; // Version 4: a thread that is not in the table may have been seen before.
	uint64_t last_ticks;
	const char *problem;
};

static inline int trace_malformed(struct trace *trace, const char *problem)
{
	trace->problem = problem;
	return -EBADMSG;
}

// trace.c: the tables.
void trace_free(struct trace *trace);
// Each takes the value, also when it fails, and replaces an earlier one.
int trace_define(struct trace *trace, struct table *table, uint64_t id, void *value);
int trace_define_metadata(struct trace *trace, uint64_t id, struct event_schema *schema);
void table_remove(struct table *table, uint64_t id);
void table_clear(struct table *table);
void trace_forget_metadata(struct trace *trace);
// Notes that a capture thread has used every number up to `sequence`, of which the last `delivered` are in the trace.
int trace_advance_sequence(struct trace *trace, uint64_t capture_thread, uint32_t sequence, uint32_t delivered,
			   uint64_t ticks);

// header.c
int header_parse_v4(struct trace *trace, struct cursor body);
int header_parse_v6(struct trace *trace, struct cursor body);

// blocks.c
int block_parse_metadata(struct trace *trace, struct cursor body); // Version 6.
int block_parse_sequence_point(struct trace *trace, struct cursor body);
int block_parse_stacks(struct trace *trace, struct cursor body);
int block_parse_threads(struct trace *trace, struct cursor body);
int block_parse_removed_threads(struct trace *trace, struct cursor body);
int block_parse_labels(struct trace *trace, struct cursor body);

// rows.c: event blocks, and the metadata blocks of version 4, which have their shape.
int block_parse_rows(struct trace *trace, struct cursor body);
