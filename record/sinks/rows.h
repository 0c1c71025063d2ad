// The row that an encoder has at hand, shared by the parts that fill it.
#pragma once
#include "base/map.h"
#include "nettrace-writer/writer.h"

struct rows {
	struct nettrace_writer *writer;
	struct map metadata_ids; // By the schema's address.
	struct nettrace_row row; // The time, thread and CPU of the event at hand.
	struct buffer payload;
};

// Declares the schema on its first use.
uint32_t rows_metadata_id(struct rows *rows, const struct event_schema *schema);
// Writes a row with the payload that has been built up, and empties that.
void rows_put(struct rows *rows, const struct event_schema *schema, uint32_t stack_id);
void rows_free(struct rows *rows);

// No byte of a text takes more than three in a row, which is what an invalid one becomes. It may be NULL.
static inline size_t most_text_size(const char *text)
{
	return text ? 3 * strlen(text) : 0;
}
