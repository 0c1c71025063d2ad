#include "record/sinks/rows.h"

#include "nettrace-writer/universal.h"
#include "process/process.h"

struct thread_row {
	uint32_t generation;
	uint32_t rename_count;
	struct epoch_id id;
};

void rows_init(struct rows *rows, struct nettrace_writer *writer)
{
	*rows = (struct rows){ .writer = writer, .epoch = 1, .threads = SLOT_TABLE(struct thread_row, NULL) };
}

void rows_free(struct rows *rows)
{
	nettrace_writer_destroy(rows->writer);
	map_free(&rows->declared);
	buffer_free(&rows->payload);
	slot_table_free(&rows->threads);
}

void rows_begin(struct rows *rows, uint64_t time_ns, struct thread *thread, uint32_t cpu)
{
	if (nettrace_writer_epoch_is_full(rows->writer)) {
		nettrace_writer_begin_epoch(rows->writer);
		rows->epoch++;
	}
	struct epoch_id *id = &rows->no_thread;
	if (thread) {
		struct thread_row *written = slot_table_get(&rows->threads, thread_slot(thread));
		if (written->rename_count != thread->rename_count)
			written->id.epoch = 0;
		written->rename_count = thread->rename_count;
		id = &written->id;
	}
	if (id->epoch != rows->epoch) {
		id->epoch = rows->epoch;
		id->id = thread ? nettrace_writer_add_thread(rows->writer, thread->process->pid, thread->tid,
							     *thread->name ? thread->name : NULL)
				: nettrace_writer_add_thread(rows->writer, 0, 0, NULL);
	}
	rows->row = (struct nettrace_row){ .time_ns = time_ns, .thread_id = id->id, .cpu = cpu };
}

void rows_add(struct rows *rows, const struct event_schema *schema, struct nettrace_row *row)
{
	// The lowest bit saves testing the schema for each row.
	uintptr_t declared = (uintptr_t)map_get(&rows->declared, (uintptr_t)schema);
	if (!declared) {
		declared = (uintptr_t)nettrace_writer_add_metadata(rows->writer, schema) << 1 |
			   schema_moves_thread(schema);
		map_put(&rows->declared, (uintptr_t)schema, (void *)declared);
	}
	rows->has_moved_thread |= declared & 1;
	row->metadata_id = declared >> 1;
	nettrace_writer_add_row(rows->writer, row);
}

void rows_put(struct rows *rows, const struct event_schema *schema, uint32_t stack_id)
{
	struct nettrace_row row = rows->row;
	row.stack_id = stack_id;
	row.payload = rows->payload.data;
	row.payload_size = rows->payload.size;
	rows_add(rows, schema, &row);
	rows->payload.size = 0;
}
