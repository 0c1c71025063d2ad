#include "record/sinks/rows.h"

uint32_t rows_metadata_id(struct rows *rows, const struct event_schema *schema)
{
	uintptr_t id = (uintptr_t)map_get(&rows->metadata_ids, (uintptr_t)schema);
	if (!id) {
		id = nettrace_writer_add_metadata(rows->writer, schema);
		map_put(&rows->metadata_ids, (uintptr_t)schema, (void *)id);
	}
	return id;
}

void rows_put(struct rows *rows, const struct event_schema *schema, uint32_t stack_id)
{
	struct nettrace_row row = rows->row;
	row.metadata_id = rows_metadata_id(rows, schema);
	row.stack_id = stack_id;
	row.payload = rows->payload.data;
	row.payload_size = rows->payload.size;
	nettrace_writer_add_row(rows->writer, &row);
	rows->payload.size = 0;
}

void rows_free(struct rows *rows)
{
	nettrace_writer_destroy(rows->writer);
	map_free(&rows->metadata_ids);
	buffer_free(&rows->payload);
}
