// Internal to the reader: what a trace has defined so far, and the parsers of its blocks. They take a block's body,
// and fail with -EBADMSG or -E2BIG after setting `problem`.
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "nettrace-reader/reader.h"

// Values from malloc, which it owns, but for labels. Writers count their ids up, so an array has most of them.
struct reader_table {
	uint64_t first_id;
	void **items; // By id, from first_id on. One that was removed is NULL.
	size_t item_count, item_capacity;
	struct map others;
	size_t count, bytes;
};

static inline void *reader_table_get(const struct reader_table *table, uint64_t id)
{
	uint64_t index = id - table->first_id;
	return index < table->item_count ? table->items[index] : map_get(&table->others, id);
}

struct reader_thread {
	uint32_t pid;
	uint32_t sequence; // Of the last event that it captured or lost.
	uint64_t tid;
	char name[];
};

struct reader_stack {
	struct nettrace_stack_note note;
	size_t count;
	uint64_t frames[];
};

struct reader_labels {
	uint16_t present; // A bit for each label_kind.
	uint8_t opcode;
	uint8_t level;
	uint8_t version;
	uint64_t keywords;
	uint64_t late_ticks;
	uint8_t activity_id[GUID_SIZE];
	uint8_t related_activity_id[GUID_SIZE];
};

struct reader_state {
	struct nettrace_handlers handlers;
	void *context;
	struct nettrace_file_header header;
	struct reader_table metadata; // Of struct nettrace_metadata.
	struct reader_table threads;  // By index; in version 4, capture threads by tid.
	struct reader_table stacks;
	struct reader_table labels;
	// Busy services define labels for most events, so these lie in slabs, which each sequence point frees for
	// reuse.
	struct reader_labels **label_slabs;
	size_t slab_count, slab_capacity;
	size_t key_bytes;
	size_t memory_limit;
	bool dropped_threads; // Version 4: a thread that is not in the table may have been seen before.
	uint64_t last_ticks;
	const char *problem;
};

static inline int reader_state_malformed(struct reader_state *state, const char *problem)
{
	state->problem = problem;
	return -EBADMSG;
}

// state.c: the tables.
void reader_state_free(struct reader_state *state);
// Each takes the value, also when it fails, and replaces an earlier one. Labels are copied.
int reader_state_define(struct reader_state *state, struct reader_table *table, uint64_t id, void *value);
int reader_state_define_labels(struct reader_state *state, uint64_t id, const struct reader_labels *labels);
void reader_state_forget_labels(struct reader_state *state);
int reader_state_define_metadata(struct reader_state *state, uint64_t id, struct event_schema *schema);
void reader_table_remove(struct reader_table *table, uint64_t id);
void reader_table_clear(struct reader_table *table);
void reader_state_forget_metadata(struct reader_state *state);
// Notes that a capture thread has used every number up to `sequence`, of which the last `delivered` are in the trace.
int reader_state_advance_sequence(struct reader_state *state, uint64_t capture_thread, uint32_t sequence,
				  uint32_t delivered, uint64_t ticks);

// header.c
int header_parse_v4(struct reader_state *state, struct cursor body);
int header_parse_v6(struct reader_state *state, struct cursor body);

// blocks.c
int block_parse_metadata(struct reader_state *state, struct cursor body); // Version 6.
int block_parse_sequence_point(struct reader_state *state, struct cursor body);
int block_parse_stacks(struct reader_state *state, struct cursor body);
int block_parse_threads(struct reader_state *state, struct cursor body);
int block_parse_removed_threads(struct reader_state *state, struct cursor body);
int block_parse_labels(struct reader_state *state, struct cursor body);

// rows.c: event blocks, and the metadata blocks of version 4, which have their shape.
int block_parse_rows(struct reader_state *state, struct cursor body);
