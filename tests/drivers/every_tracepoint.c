// Writes a trace to standard output that has one event of each of this kernel's tracepoints, from a record of zeros.
#include <stdio.h>

#include "base/file.h"
#include "nettrace-writer/writer.h"
#include "record/tracepoints/catalog.h"
#include "record/tracepoints/layout.h"

static bool add_event(struct nettrace_writer *writer, uint32_t thread, const char *name)
{
	static const uint8_t record[4096];
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	struct error err;
	if (layout_read(name, &layout, &err) < 0) {
		fprintf(stderr, "%s\n", err.cause);
		return false;
	}
	layout_convert(layout, cursor_over(record, sizeof(record)), &payload);
	nettrace_writer_add_row(writer, &(struct nettrace_row){ .metadata_id = nettrace_writer_add_metadata(
									writer, layout_schema(layout)),
								.thread_id = thread,
								.payload = payload.data,
								.payload_size = payload.size });
	return true;
}

int main(void)
{
	CLEANUP(catalog_free) struct kernel_event_catalog catalog = { 0 };
	catalog_read(&catalog);
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ .start_ns = 1 });
	uint32_t thread = nettrace_writer_add_thread(writer, 1, 1, NULL);
	bool complete = !catalog.lacks_tracepoints;
	for (size_t i = 0; i < catalog.count; i++)
		if (!catalog.items[i].software)
			complete &= add_event(writer, thread, catalog.items[i].full_name);

	CLEANUP(buffer_free) struct buffer trace = { 0 };
	nettrace_writer_take(writer, &trace);
	buffer_u32(&trace, 0);
	nettrace_writer_destroy(writer);
	return file_write_all(STDOUT_FILENO, trace.data, trace.size) < 0 || !complete;
}
