// The row that an encoder has at hand, shared by the parts that fill it.
#pragma once
#include "base/map.h"
#include "nettrace-writer/writer.h"
#include "process/threads.h"

// The id of a thread or a stack, which lasts an epoch.
struct epoch_id {
	uint32_t epoch;
	uint32_t id;
};

struct rows {
	struct nettrace_writer *writer;
	struct map declared;	 // By the schema's address.
	struct nettrace_row row; // The time, thread and CPU of the event at hand.
	struct buffer payload;
	uint32_t epoch; // From 1.
	struct slot_table threads;
	struct epoch_id no_thread;
	// Set by a row that TraceEvent's thread-time computers take for what the thread does from then on.
	bool has_moved_thread;
};

// Takes over the writer.
void rows_init(struct rows *rows, struct nettrace_writer *writer);
void rows_free(struct rows *rows);

// Sets the time, thread and CPU of the rows that follow. The thread may be NULL. Earlier stack ids may become void.
void rows_begin(struct rows *rows, uint64_t time_ns, struct thread *thread, uint32_t cpu);
// Declares the schema on its first use, and fills in the row's metadata id.
void rows_add(struct rows *rows, const struct event_schema *schema, struct nettrace_row *row);
// Writes a row with the payload that has been built up, and empties that.
void rows_put(struct rows *rows, const struct event_schema *schema, uint32_t stack_id);

static inline bool rows_has_declared(const struct rows *rows, const struct event_schema *schema)
{
	return map_get(&rows->declared, (uintptr_t)schema);
}

// No byte of a text takes more than three in a row, which is what an invalid one becomes. It may be NULL.
static inline size_t most_text_size(const char *text)
{
	return text ? 3 * strlen(text) : 0;
}
