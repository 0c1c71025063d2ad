// writer COUNT: encodes that many CPU samples into memory, and prints the cost as JSON.
#include "nettrace-writer/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "linux/clock.h"
#include "nettrace-writer/universal.h"

#define THREAD_COUNT 64
#define STACK_COUNT 4096
#define STACK_DEPTH 40
#define CPU_COUNT 16
#define ROWS_PER_TAKE 32768

struct ids {
	uint32_t threads[THREAD_COUNT], stacks[STACK_COUNT];
};

static void define(struct nettrace_writer *writer, struct ids *ids)
{
	for (uint32_t i = 0; i < THREAD_COUNT; i++)
		ids->threads[i] = nettrace_writer_add_thread(writer, 1, 1 + i, "worker");
	for (uint64_t i = 0; i < STACK_COUNT; i++) {
		uint64_t addresses[STACK_DEPTH];
		for (uint64_t depth = 0; depth < STACK_DEPTH; depth++)
			addresses[depth] = i * STACK_DEPTH + depth;
		ids->stacks[i] = nettrace_writer_add_stack(writer, addresses, STACK_DEPTH);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: writer COUNT\n", stderr);
		return EXIT_FAILURE;
	}
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ 0 });
	struct ids ids;
	define(writer, &ids);
	const uint8_t weight = 1;
	struct nettrace_row row = { .metadata_id = nettrace_writer_add_metadata(writer, &universal_cpu),
				    .payload = &weight,
				    .payload_size = sizeof(weight) };
	CLEANUP(buffer_free) struct buffer blocks = { 0 };
	uint64_t count = strtoull(argv[1], NULL, 10), bytes = 0, random = 1;
	clock_t start = clock();
	for (uint64_t i = 1; i <= count; i++) {
		// Every field changes, so that the rows' compression saves no work.
		random = random * UINT64_C(6364136223846793005) + 1;
		row.time_ns += random >> 50;
		row.thread_id = ids.threads[(random >> 44) % THREAD_COUNT];
		row.stack_id = ids.stacks[(random >> 32) % STACK_COUNT];
		row.cpu = (random >> 28) % CPU_COUNT;
		nettrace_writer_add_row(writer, &row);
		if (i % ROWS_PER_TAKE == 0 || i == count) {
			nettrace_writer_take(writer, &blocks);
			bytes += blocks.size;
			blocks.size = 0;
		}
	}
	uint64_t cpu_ns = (clock() - start) * (NS_PER_S / CLOCKS_PER_SEC);
	printf("{\"cpuNs\":%" PRIu64 ",\"bytes\":%" PRIu64 "}\n", cpu_ns, bytes);
	nettrace_writer_destroy(writer);
	return EXIT_SUCCESS;
}
