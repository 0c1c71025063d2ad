// write_trace names|bulk|fields: writes a trace with known content to standard output.
#include <stdio.h>

#include "base/file.h"
#include "nettrace-writer/universal.h"
#include "nettrace-writer/writer.h"

#define PID 100
#define TID 101
#define START_NS 5000000000
#define STEP_NS 1000

struct trace {
	struct nettrace_writer *writer;
	struct nettrace_row row;
	struct buffer payload;
};

// Writes the payload that was gathered, and empties it.
static void add_row(struct trace *t)
{
	t->row.time_ns += STEP_NS;
	t->row.payload = t->payload.data;
	t->row.payload_size = t->payload.size;
	nettrace_writer_add_row(t->writer, &t->row);
	t->payload.size = 0;
}

static void add_event(struct trace *t, const struct event_schema *schema)
{
	t->row.metadata_id = nettrace_writer_add_metadata(t->writer, schema);
	add_row(t);
}

static void write_names(struct trace *t)
{
	struct buffer *p = &t->payload;
	universal_put_process(p, 1, "/usr/bin/shop");
	add_event(t, &universal_process_create);
	etw_put_thread(p, PID, PID);
	add_event(t, &etw_thread_start);
	etw_put_thread(p, PID, TID);
	add_event(t, &etw_thread_start);
	etw_put_thread_name(p, PID, TID, "worker");
	add_event(t, &etw_thread_name);
	etw_put_sample_period(p, 10000000);
	add_event(t, &etw_sample_period);
	universal_put_elf_metadata(p, 1, "abcdef01", 0x1000, 0x1000);
	add_event(t, &universal_mapping_metadata);
	universal_put_mapping(p, 1, 0x1000, 0x2000, 0x1000, "/usr/bin/shop", 1);
	add_event(t, &universal_mapping);
	universal_put_symbol(p, 1, 1, 0x1100, 0x1200, "größe");
	add_event(t, &universal_symbol);

	const uint64_t stack[] = { 0x9010, 0x1150 };
	t->row.stack_id = nettrace_writer_add_stack(t->writer, stack, ARRAY_SIZE(stack));
	buffer_varint(p, 10);
	add_event(t, &universal_cpu);
	buffer_varint(p, 500);
	add_event(t, &universal_cswitch);
	t->row.stack_id = 0;

	rundown_put_module(p, &(struct rundown_module){ .id = 7, .path = "/app/Cart.dll", .pdb_path = "Cart.pdb" });
	add_event(t, &rundown_module_schema);
	rundown_put_method(p, &(struct rundown_method){ .id = 8,
							.module_id = 7,
							.start = 0x9000,
							.size = 0x100,
							.type = "Shop.Cart",
							.name = "Add",
							.signature = "void  (int32)" });
	add_event(t, &rundown_method_schema);
	add_event(t, &universal_process_exit);
}

// In each of 3 epochs, 50,000 samples with a stack and an activity each, and 7 + 3 lost.
static void write_bulk(struct trace *t)
{
	t->row.metadata_id = nettrace_writer_add_metadata(t->writer, &universal_cpu);
	for (int epoch = 0; epoch < 3; epoch++) {
		nettrace_writer_add_lost(t->writer, 3);
		nettrace_writer_begin_epoch(t->writer);
		t->row.thread_id = nettrace_writer_add_thread(t->writer, PID + epoch, TID + epoch, NULL);
		for (uint64_t i = 0; i < 50000; i++) {
			const uint64_t stack[] = { 0x1000 + i % 8, 0x2000, 0x3000, 0x4000 };
			const uint64_t activity[2] = { i / 2 + 1 };
			if (i == 40000)
				nettrace_writer_add_lost(t->writer, 7);
			t->row.stack_id = nettrace_writer_add_stack(t->writer, stack, ARRAY_SIZE(stack));
			t->row.activity_id = (const uint8_t *)activity;
			t->row.cpu = i % 2;
			buffer_varint(&t->payload, 1);
			add_row(t);
			t->row.activity_id = NULL;
		}
	}
}

static void add_demo_event(struct trace *t, uint32_t id, const char *name, const struct field *fields, size_t count)
{
	add_event(t, &(struct event_schema){ .provider = "Demo",
					     .name = name,
					     .id = id,
					     .version = 2,
					     .level = 4,
					     .keywords = 1,
					     .fields = fields,
					     .field_count = count });
}

static void write_fields(struct trace *t)
{
	static const uint8_t activity[GUID_SIZE] = { 1 }, related[GUID_SIZE] = { 2 };
	static const struct field good[] = {
		{ "flag", FIELD_BOOL8, 0 }, { "point", FIELD_STRUCT, 2 },  { "x", FIELD_U8, 0 },
		{ "y", FIELD_U8, 0 },	    { "price", FIELD_DECIMAL, 0 }, { "last", FIELD_U8, 0 },
	};
	static const struct field huge[] = { { "a", FIELD_FIXED_ARRAY, 9000 }, { "", FIELD_U64, 0 } };
	static const struct field varying[] = { { "a", FIELD_DATA_LOC, 0 }, { "", FIELD_UTF16Z, 0 } };
	static const struct field unknown[] = { { "a", 99, 0 } };

	const uint8_t payload[12] = { 1, 2, 3, [11] = 9 };
	buffer_put(&t->payload, payload, sizeof(payload));
	t->row.activity_id = activity;
	t->row.related_activity_id = related;
	add_demo_event(t, 1, "Good", good, ARRAY_SIZE(good));
	t->row.activity_id = t->row.related_activity_id = NULL;
	add_demo_event(t, 2, "Huge", huge, ARRAY_SIZE(huge));
	add_demo_event(t, 3, "Varying", varying, ARRAY_SIZE(varying));
	add_demo_event(t, 4, "Unknown", unknown, ARRAY_SIZE(unknown));
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: write_trace names|bulk|fields\n", stderr);
		return EXIT_FAILURE;
	}
	const struct nettrace_key_value cpus = { "HardwareThreadCount", "2" };
	const struct nettrace_header header = { START_NS, 1700000000000000000, &cpus, 1 };
	struct trace t = { .writer = nettrace_writer_create(&header), .row.time_ns = START_NS };
	t.row.thread_id = nettrace_writer_add_thread(t.writer, PID, TID, "worker");
	if (strcmp(argv[1], "names") == 0)
		write_names(&t);
	else if (strcmp(argv[1], "bulk") == 0)
		write_bulk(&t);
	else
		write_fields(&t);

	CLEANUP(buffer_free) struct buffer file = { 0 };
	nettrace_writer_take(t.writer, &file);
	memset(buffer_extend(&file, NETTRACE_END_SIZE), 0, NETTRACE_END_SIZE);
	nettrace_writer_destroy(t.writer);
	buffer_free(&t.payload);
	return file_write_all(STDOUT_FILENO, file.data, file.size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
