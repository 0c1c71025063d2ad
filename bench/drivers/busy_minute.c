// busy_minute [TIMES]: writes a minute of a busy machine with 16 CPUs to standard output, for measuring the HTML page.
//
// It has a million CPU samples of 64 threads in 50,000 .NET methods. They fall on 300,000 stacks of up to 100 frames,
// of which a few are hot and most are rare. TIMES multiplies the samples and the stacks.
#include <stdio.h>

#include "base/file.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-writer/universal.h"
#include "nettrace-writer/writer.h"

#define SAMPLES 1000000
#define SAMPLE_STEP_NS 60000
#define SAMPLES_PER_EPOCH 100000
#define THREADS 64
#define METHODS 50000
#define MODULES 100
#define METHODS_PER_TYPE 8
#define STACKS 300000
#define SHARED_DEPTH 25 // The thread pool and the server's middleware.
#define MAX_DEPTH 100
#define MOST_NEW_FRAMES 6
#define CODE_START 0x10000
#define METHOD_SIZE 64

struct call {
	uint32_t caller, method, depth;
};

struct minute {
	struct nettrace_writer *writer;
	struct buffer payload;
	uint32_t thread_ids[THREADS];
	struct call *calls; // The first is none.
	size_t call_count, call_capacity;
	uint32_t *leaves;
};

// The same sequence in every run.
static uint32_t pick(uint32_t limit)
{
	static uint64_t seed = 1;
	seed = seed * UINT64_C(2862933555777941757) + 3037000493;
	return (seed >> 32) * limit >> 32;
}

static void put_row(struct minute *m, struct nettrace_row row)
{
	row.payload = m->payload.data;
	row.payload_size = m->payload.size;
	nettrace_writer_add_row(m->writer, &row);
	m->payload.size = 0;
}

static const char *word(void)
{
	static const char *const words[] = { "Order",  "Basket", "Price",   "Stock",  "Query",	 "Buffer",
					     "Reader", "Writer", "Handler", "Cache",  "Pool",	 "Context",
					     "Get",    "Build",	 "Parse",   "Create", "Resolve", "Validate" };
	return words[pick(ARRAY_SIZE(words))];
}

static void put_methods(struct minute *m)
{
	struct nettrace_row row = { .thread_id = m->thread_ids[0] };
	row.metadata_id = nettrace_writer_add_metadata(m->writer, &rundown_module_schema);
	for (int i = 0; i < MODULES; i++) {
		CLEANUP(freep) char *path = xasprintf("/app/Acme.%s%d.dll", word(), i);
		rundown_put_module(&m->payload, &(struct rundown_module){ .id = 1 + i, .path = path });
		put_row(m, row);
	}
	row.metadata_id = nettrace_writer_add_metadata(m->writer, &rundown_method_schema);
	char type[100], name[100], signature[100];
	for (int i = 0; i < METHODS; i++) {
		if (i % METHODS_PER_TYPE == 0)
			snprintf(type, sizeof(type), "Acme.%s.%s.%s%s%d", word(), word(), word(), word(), i);
		snprintf(name, sizeof(name), "%s%s%s", word(), word(), word());
		snprintf(signature, sizeof(signature), "void  (class Acme.%s%s,int32)", word(), word());
		rundown_put_method(&m->payload,
				   &(struct rundown_method){ 1 + i, 1 + i / METHODS_PER_TYPE % MODULES,
							     CODE_START + i * METHOD_SIZE, METHOD_SIZE, .type = type,
							     .name = name, .signature = signature });
		put_row(m, row);
	}
}

// Each stack leaves an earlier one a few frames from its leaf. Every other frame is one of the commoner methods.
static void invent_stacks(struct minute *m, uint32_t count)
{
	m->leaves = xcalloc(count, sizeof(*m->leaves));
	*ARRAY_PUSH(m->calls, m->call_count, m->call_capacity) = (struct call){ 0 };
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = i ? m->leaves[pick(i)] : 0;
		for (uint32_t up = pick(4); up && m->calls[at].depth > SHARED_DEPTH; up--)
			at = m->calls[at].caller;
		for (uint32_t down = i ? 1 + pick(MOST_NEW_FRAMES) : SHARED_DEPTH;
		     down && m->calls[at].depth < MAX_DEPTH; down--) {
			struct call call = { at, pick(down % 2 ? METHODS : 1 + pick(METHODS / 50)),
					     m->calls[at].depth + 1 };
			at = m->call_count;
			*ARRAY_PUSH(m->calls, m->call_count, m->call_capacity) = call;
		}
		m->leaves[i] = at;
	}
}

static void add_threads(struct minute *m)
{
	for (int i = 0; i < THREADS; i++)
		m->thread_ids[i] = nettrace_writer_add_thread(m->writer, 100, 100 + i, ".NET TP Worker");
}

int main(int argc, char **argv)
{
	uint32_t times = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	if (argc > 2 || !times) {
		fputs("usage: busy_minute [TIMES]\n", stderr);
		return 2;
	}
	static const struct nettrace_key_value keys[] = { { "Recorder", "busy_minute" },
							  { "ExpectedCPUSamplingRate", "960000" } };
	static struct minute m;
	m.writer = nettrace_writer_create(&(struct nettrace_header){ .keys = keys, .key_count = ARRAY_SIZE(keys) });
	uint32_t cpu_id = nettrace_writer_add_metadata(m.writer, &universal_cpu);
	add_threads(&m);
	put_methods(&m);
	invent_stacks(&m, times * STACKS);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	for (uint64_t sample = 1; sample <= (uint64_t)times * SAMPLES; sample++) {
		uint64_t addresses[MAX_DEPTH];
		size_t depth = 0;
		uint32_t among = (times * STACKS >> (pick(2) ? 0 : pick(16))) ?: 1;
		for (uint32_t at = m.leaves[pick(among)]; at; at = m.calls[at].caller)
			addresses[depth++] = CODE_START + m.calls[at].method * METHOD_SIZE + 1;
		buffer_varint(&m.payload, 1);
		put_row(&m, (struct nettrace_row){ .time_ns = sample * SAMPLE_STEP_NS,
						   .metadata_id = cpu_id,
						   .thread_id = m.thread_ids[pick(THREADS)],
						   .stack_id = nettrace_writer_add_stack(m.writer, addresses, depth) });
		if (sample % SAMPLES_PER_EPOCH)
			continue;
		nettrace_writer_begin_epoch(m.writer);
		add_threads(&m);
		bytes.size = 0;
		nettrace_writer_take(m.writer, &bytes);
		if (file_write_all(STDOUT_FILENO, bytes.data, bytes.size) < 0)
			return 1;
	}
	return file_write_all(STDOUT_FILENO, (uint8_t[NETTRACE_END_SIZE]){ 0 }, NETTRACE_END_SIZE) < 0;
}
