// write_story timeline|renamed|tangle|forest|crowd: writes a trace for the converters, with known answers, to standard
// output.
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-writer/universal.h"
#include "nettrace-writer/writer.h"

#define MS 1000000
#define PID 100
#define FUNCTION_SIZE 16
#define FOREST_DIGITS 5
#define FOREST_STACKS 100000
#define FOREST_DEPTH 1000
#define CROWD_METHODS 20000
#define NOT_FOR_GC 0

// MAIN to DIGIT + 9 are native.
enum {
	MAIN = 0x1000,
	WORK = 0x1010,
	DIGIT = 0x1020,
	NATIVE_END = 0x2000,
	ADD = 0x9000,
	CROWD = 0x10000
};
#define READ 0xffffffff81000000

struct story {
	struct nettrace_writer *writer;
	struct nettrace_row row;
	struct buffer payload;
	uint32_t cpu_id;
	uint32_t threads[2];
};

// Each row takes the payload and the stack that were gathered for it.
static void add_row(struct story *s, uint64_t ms, uint32_t metadata_id)
{
	s->row.time_ns = ms * MS;
	s->row.metadata_id = metadata_id;
	s->row.payload = s->payload.data;
	s->row.payload_size = s->payload.size;
	nettrace_writer_add_row(s->writer, &s->row);
	s->payload.size = 0;
	s->row = (struct nettrace_row){ .thread_id = s->threads[0] };
}

static void add_event(struct story *s, uint64_t ms, const struct event_schema *schema)
{
	add_row(s, ms, nettrace_writer_add_metadata(s->writer, schema));
}

static void add_symbol(struct story *s, uint64_t mapping, uint64_t start, const char *name)
{
	universal_put_symbol(&s->payload, start, mapping, start, start + FUNCTION_SIZE, name);
	add_event(s, 0, &universal_symbol);
}

// The story "renamed" is the timeline with other names for the program and for one function.
static void add_names(struct story *s, bool is_renamed)
{
	struct buffer *p = &s->payload;
	universal_put_process(p, PID, is_renamed ? "mall" : "shop");
	add_event(s, 0, &universal_existing_process);
	universal_put_mapping(p, 1, MAIN, NATIVE_END, 0, is_renamed ? "/bin/mall" : "/bin/shop", 0);
	add_event(s, 0, &universal_mapping);
	universal_put_mapping(p, 2, READ, UINT64_MAX, 0, "vmlinux", 0);
	add_event(s, 0, &universal_mapping);
	add_symbol(s, 1, MAIN, "main");
	add_symbol(s, 1, WORK, is_renamed ? "toil" : "work");
	add_symbol(s, 2, READ, "read");
	for (char name[] = "digit0"; name[5] <= '9'; name[5]++)
		add_symbol(s, 1, DIGIT + (name[5] - '0') * FUNCTION_SIZE, name);
	rundown_put_module(p, &(struct rundown_module){ .id = 1, .path = "/app/Cart.dll" });
	add_event(s, 0, &rundown_module_schema);
	struct rundown_method add = {
		1, 1, ADD, FUNCTION_SIZE, .type = "Cart", .name = "Add", .signature = "void  ()"
	};
	rundown_put_method(p, &add);
	add_event(s, 0, &rundown_method_schema);
}

static void add_sample(struct story *s, uint64_t ms, const uint64_t *stack, size_t depth)
{
	s->row.stack_id = nettrace_writer_add_stack(s->writer, stack, depth);
	buffer_varint(&s->payload, 1);
	add_row(s, ms, s->cpu_id);
}

static void add_samples(struct story *s, uint64_t from_ms, uint64_t to_ms, uint64_t leaf)
{
	for (uint64_t ms = from_ms; ms < to_ms; ms++)
		add_sample(s, ms, (uint64_t[]){ leaf, MAIN }, 2);
}

static void add_wait(struct story *s, uint64_t from_ms, uint64_t to_ms)
{
	static const struct field kind = { "Kind", FIELD_UTF16Z, 0 };
	text_to_utf16z(&s->payload, "disk");
	add_event(
		s, to_ms,
		&(struct event_schema){ .provider = "RecTrace", .name = "Wait", 8, .fields = &kind, .field_count = 1 });
	s->row.stack_id = nettrace_writer_add_stack(s->writer, (uint64_t[]){ READ, MAIN }, 2);
	buffer_varint(&s->payload, (to_ms - from_ms) * MS);
	add_event(s, to_ms, &universal_cswitch);
}

// The reason is the first field of a suspension; the other events take it for something that does not matter here.
static void add_runtime_event(struct story *s, uint64_t ms, int thread, uint32_t id, uint32_t reason)
{
	s->row.thread_id = s->threads[thread];
	buffer_u32(&s->payload, reason);
	buffer_u64(&s->payload, 0);
	add_event(s, ms, &(struct event_schema){ .provider = PROVIDER_RUNTIME, .name = "", .id = id, .version = 1 });
}

static void add_request(struct story *s, uint64_t ms, int thread, bool starts, uint8_t number)
{
	const uint8_t id[GUID_SIZE] = { number };
	s->row.thread_id = s->threads[thread];
	s->row.activity_id = id;
	add_event(s, ms, &(struct event_schema){ "Shop", starts ? "RequestStart" : "RequestStop", .id = 1 + starts });
}

static void add_timeline(struct story *s)
{
	add_samples(s, 10, 16, ADD);
	add_samples(s, 16, 19, WORK);
	add_samples(s, 40, 41, READ); // In the scheduler, before the wait is known to have ended.
	add_wait(s, 19, 40);
	add_samples(s, 50, 52, ADD);

	// Two requests overlap and end on another thread, and a third never ends.
	add_request(s, 60, 0, true, 1);
	add_request(s, 61, 0, true, 2);
	add_request(s, 62, 1, false, 1);
	add_request(s, 65, 1, false, 2);
	add_request(s, 66, 0, true, 3);

	// The runtime's sampler lets go just after the collector has asked for its turn.
	add_runtime_event(s, 70, 1, RUNTIME_GC_SUSPEND_START, NOT_FOR_GC);
	add_runtime_event(s, 71, 0, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC);
	add_runtime_event(s, 72, 1, RUNTIME_GC_RESTART_STOP, 0);
	add_runtime_event(s, 75, 0, RUNTIME_GC_RESTART_STOP, 0);
	add_event(s, 80, &universal_process_exit);
}

// At 1 ms a function ends below its caller and begins again as a root. It has 2 ms in all, and main has 1.
static void add_tangle(struct story *s)
{
	add_samples(s, 0, 1, WORK);
	for (uint64_t ms = 1; ms < 10; ms++)
		add_sample(s, ms, (uint64_t[]){ ms == 1 ? WORK : ADD }, 1);

	// On the other thread, a sample and a request's start come late.
	static const uint64_t sample_times_ms[] = { 20, 21, 22, 12 };
	for (size_t i = 0; i < ARRAY_SIZE(sample_times_ms); i++) {
		s->row.thread_id = s->threads[1];
		add_sample(s, sample_times_ms[i], (uint64_t[]){ i < 3 ? WORK : ADD }, 1);
	}
	add_request(s, 30, 1, false, 1);
	add_request(s, 25, 1, true, 1);
}

// One stack for each number of five digits, and one deep stack that weighs twice as much as all of those.
static void add_forest(struct story *s)
{
	uint64_t ms = 0, stack[FOREST_DEPTH];
	for (int number = 0; number < FOREST_STACKS; number++) {
		for (int place = 0, rest = number; place < FOREST_DIGITS; place++, rest /= 10)
			stack[place] = DIGIT + rest % 10 * FUNCTION_SIZE;
		add_sample(s, ms++, stack, FOREST_DIGITS);
	}
	for (int level = 0; level < FOREST_DEPTH; level++)
		stack[level] = level ? WORK : ADD;
	uint32_t deep = nettrace_writer_add_stack(s->writer, stack, FOREST_DEPTH);
	for (int i = 0; i < 2 * FOREST_STACKS; i++) {
		s->row.stack_id = deep;
		buffer_varint(&s->payload, 1);
		add_row(s, ms++, s->cpu_id);
	}
}

// Three quarters of the samples are in small methods, which have one each; two share a name. The rest are in a
// recursion.
static void add_crowd(struct story *s)
{
	for (int i = 0; i < CROWD_METHODS; i++) {
		CLEANUP(freep) char *name = xasprintf("Rule%d", i == 1 ? 0 : i);
		rundown_put_method(&s->payload,
				   &(struct rundown_method){ 2 + i, 1, CROWD + i * FUNCTION_SIZE, FUNCTION_SIZE,
							     .type = "Shop.Rules", .name = name,
							     .signature = i == 1 ? "void  (int32)"
										 : "void  (class Shop.Basket)" });
		add_event(s, 0, &rundown_method_schema);
	}
	uint64_t ms = 0;
	for (int i = 0; i < CROWD_METHODS; i++)
		add_sample(s, ms++, (uint64_t[]){ CROWD + i * FUNCTION_SIZE, MAIN }, 2);
	for (int i = 0; i < CROWD_METHODS / 3; i++)
		add_sample(s, ms++, (uint64_t[]){ ADD, WORK, WORK, WORK, MAIN }, 5);
}

int main(int argc, char **argv)
{
	const char *name = argc == 2 ? argv[1] : "";
	bool is_renamed = strcmp(name, "renamed") == 0;
	void (*add_story)(struct story *) = is_renamed || strcmp(name, "timeline") == 0 ? add_timeline
					    : strcmp(name, "tangle") == 0		? add_tangle
					    : strcmp(name, "forest") == 0		? add_forest
					    : strcmp(name, "crowd") == 0		? add_crowd
											: NULL;
	if (!add_story) {
		fputs("usage: write_story timeline|renamed|tangle|forest|crowd\n", stderr);
		return 2;
	}
	struct story s = { .writer = nettrace_writer_create(&(struct nettrace_header){ 0 }) };
	s.cpu_id = nettrace_writer_add_metadata(s.writer, &universal_cpu);
	s.threads[0] = s.row.thread_id = nettrace_writer_add_thread(s.writer, PID, PID, "front");
	s.threads[1] = nettrace_writer_add_thread(s.writer, PID, PID + 1, "back");
	add_names(&s, is_renamed);
	add_story(&s);

	CLEANUP(buffer_free) struct buffer file = { 0 };
	nettrace_writer_take(s.writer, &file);
	memset(buffer_extend(&file, NETTRACE_END_SIZE), 0, NETTRACE_END_SIZE);
	nettrace_writer_destroy(s.writer);
	buffer_free(&s.payload);
	return file_write_all(STDOUT_FILENO, file.data, file.size) < 0;
}
