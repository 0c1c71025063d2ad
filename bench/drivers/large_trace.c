// large_trace MEGABYTES: writes a trace of that size to standard output, for measuring the verbs that read.
//
// Whatever its size, it has 4 processes of 16 threads, 2,000 functions and 20,000 stacks of 10 to 40 frames. Of its
// steps, 9 in 10 are CPU samples, each with its copy for other tools, and the rest are waits. Every 50th step also ends
// a request and begins another, and every 5,000th has a collection.
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-writer/universal.h"
#include "nettrace-writer/writer.h"

#define PROCESSES 4
#define THREADS 64
#define FUNCTIONS 2000
#define STACKS 20000
#define MIN_DEPTH 10
#define MAX_DEPTH 40
#define CODE_START 0x10000
#define FUNCTION_SIZE 64
#define STEPS_PER_EPOCH 100000
#define STEP_NS 20000

enum row_kind {
	ROW_CPU,
	ROW_SAMPLE_COPY,
	ROW_WAIT,
	ROW_SWITCH,
	ROW_REQUEST_START,
	ROW_REQUEST_STOP,
	ROW_SUSPEND,
	ROW_COLLECTION,
	ROW_RESTART,
	ROW_PROCESS,
	ROW_MAPPING,
	ROW_SYMBOL,
	ROW_KIND_COUNT,
};

struct generated_stack {
	uint64_t addresses[MAX_DEPTH]; // The root is the last.
	size_t depth;
	uint32_t id; // In this epoch, or 0.
};

struct generator {
	struct nettrace_writer *writer;
	struct nettrace_row row;
	struct buffer payload;
	uint32_t metadata_ids[ROW_KIND_COUNT];
	uint32_t thread_ids[THREADS];
	struct generated_stack stacks[STACKS];
};

// The same sequence in every run.
static uint32_t random_below(uint32_t limit)
{
	static uint64_t state;
	state = state * UINT64_C(6364136223846793005) + 1;
	return (state >> 32) % limit;
}

static void put_row(struct generator *g, enum row_kind kind, uint32_t stack_id)
{
	g->row.metadata_id = g->metadata_ids[kind];
	g->row.stack_id = stack_id;
	g->row.payload = g->payload.data;
	g->row.payload_size = g->payload.size;
	nettrace_writer_add_row(g->writer, &g->row);
	g->payload.size = 0;
}

static void add_schemas(struct generator *g)
{
	static const struct field kind = { "Kind", FIELD_UTF16Z, 0 };
	const struct event_schema schemas[ROW_KIND_COUNT] = {
		[ROW_CPU] = universal_cpu,
		[ROW_SAMPLE_COPY] = thread_sample_schema,
		[ROW_WAIT] = { PROVIDER_OWN, "Wait", .id = 1, .fields = &kind, .field_count = 1 },
		[ROW_SWITCH] = universal_cswitch,
		[ROW_REQUEST_START] = { "Shop", "RequestStart", .id = 1 },
		[ROW_REQUEST_STOP] = { "Shop", "RequestStop", .id = 2 },
		[ROW_SUSPEND] = { PROVIDER_RUNTIME, "", .id = RUNTIME_GC_SUSPEND_START, .version = 1 },
		[ROW_COLLECTION] = { PROVIDER_RUNTIME, "", .id = RUNTIME_GC_START, .version = 1 },
		[ROW_RESTART] = { PROVIDER_RUNTIME, "", .id = RUNTIME_GC_RESTART_STOP, .version = 1 },
		[ROW_PROCESS] = universal_existing_process,
		[ROW_MAPPING] = universal_mapping,
		[ROW_SYMBOL] = universal_symbol,
	};
	for (int i = 0; i < ROW_KIND_COUNT; i++)
		g->metadata_ids[i] = nettrace_writer_add_metadata(g->writer, &schemas[i]);
}

// Each stack shares all but its last few frames with an earlier one.
static void invent_stacks(struct generator *g)
{
	for (int i = 0; i < STACKS; i++) {
		struct generated_stack *stack = &g->stacks[i];
		if (i)
			*stack = g->stacks[random_below(i)];
		stack->depth = MIN_DEPTH + random_below(MAX_DEPTH - MIN_DEPTH + 1);
		size_t end = i ? MAX_DEPTH - stack->depth + 1 + random_below(MIN_DEPTH / 2) : MAX_DEPTH;
		for (size_t level = 0; level < end; level++)
			stack->addresses[level] = CODE_START + FUNCTION_SIZE * random_below(FUNCTIONS);
	}
}

static void add_threads(struct generator *g)
{
	for (int i = 0; i < THREADS; i++)
		g->thread_ids[i] = nettrace_writer_add_thread(g->writer, 100 + i % PROCESSES, 100 + i, "worker");
}

static void put_names(struct generator *g)
{
	for (uint64_t process = 0; process < PROCESSES; process++) {
		g->row.thread_id = g->thread_ids[process];
		universal_put_process(&g->payload, 100 + process, "shop");
		put_row(g, ROW_PROCESS, 0);
		universal_put_mapping(&g->payload, process + 1, CODE_START, CODE_START + FUNCTIONS * FUNCTION_SIZE, 0,
				      "/bin/shop", 0);
		put_row(g, ROW_MAPPING, 0);
		for (uint64_t i = 0; i < FUNCTIONS; i++) {
			CLEANUP(freep) char *name = xasprintf("function_%d", (int)i);
			uint64_t start = CODE_START + i * FUNCTION_SIZE;
			universal_put_symbol(&g->payload, process * FUNCTIONS + i + 1, process + 1, start,
					     start + FUNCTION_SIZE, name);
			put_row(g, ROW_SYMBOL, 0);
		}
	}
}

static void put_step(struct generator *g, uint64_t step)
{
	uint32_t number = random_below(STACKS);
	struct generated_stack *stack = &g->stacks[number];
	if (!stack->id)
		stack->id =
			nettrace_writer_add_stack(g->writer, stack->addresses + MAX_DEPTH - stack->depth, stack->depth);
	g->row.time_ns = step * STEP_NS;
	g->row.thread_id = g->thread_ids[number % THREADS];
	if (step % 10) {
		buffer_varint(&g->payload, 1);
		put_row(g, ROW_CPU, stack->id);
		buffer_u32(&g->payload, THREAD_SAMPLE_RUNNING);
		put_row(g, ROW_SAMPLE_COPY, stack->id);
	} else {
		text_to_utf16z(&g->payload, "lock");
		put_row(g, ROW_WAIT, 0);
		buffer_varint(&g->payload, STEP_NS);
		put_row(g, ROW_SWITCH, stack->id);
	}
	if (step % 50 == 0) {
		put_row(g, ROW_REQUEST_STOP, 0);
		put_row(g, ROW_REQUEST_START, 0);
	}
	for (int kind = ROW_SUSPEND; step % 5000 == 0 && kind <= ROW_RESTART; kind++) {
		buffer_u64(&g->payload, SUSPEND_FOR_GC);
		buffer_u64(&g->payload, 0);
		put_row(g, kind, 0);
	}
}

int main(int argc, char **argv)
{
	uint64_t wanted = argc == 2 ? strtoull(argv[1], NULL, 10) << 20 : 0;
	if (!wanted) {
		fputs("usage: large_trace MEGABYTES\n", stderr);
		return 2;
	}
	static struct generator g;
	static const struct nettrace_key_value keys[] = { { "Recorder", "large_trace" },
							  { "ExpectedCPUSamplingRate", "1000000" } };
	g.writer = nettrace_writer_create(&(struct nettrace_header){ .keys = keys, .key_count = ARRAY_SIZE(keys) });
	add_schemas(&g);
	invent_stacks(&g);
	add_threads(&g);
	put_names(&g);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	for (uint64_t written = 0, step = 0; written < wanted; written += bytes.size) {
		for (int i = 0; i < STEPS_PER_EPOCH; i++)
			put_step(&g, step++);
		nettrace_writer_begin_epoch(g.writer);
		add_threads(&g);
		for (int i = 0; i < STACKS; i++)
			g.stacks[i].id = 0;
		bytes.size = 0;
		nettrace_writer_take(g.writer, &bytes);
		if (file_write_all(STDOUT_FILENO, bytes.data, bytes.size) < 0)
			return 1;
	}
	return file_write_all(STDOUT_FILENO, (uint8_t[NETTRACE_END_SIZE]){ 0 }, NETTRACE_END_SIZE) < 0;
}
