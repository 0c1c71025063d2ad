#include "tests/unit/unit.h"

#include <sys/stat.h>

#include "linux/clock.h"
#include "record/sinks/trace_sink.h"

#define MAX_SIZE (256 * 1024)
#define MAX_DEPTH 2000
#define FUNCTION_SIZE 0x100

struct fixture {
	char folder[32];
	struct summary summary;
	struct output *output;
	struct stack_cache *stacks;
	struct process process;
	struct thread thread;
	struct region *region;
	struct assembly assembly;
	uint64_t next_address;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xmalloc(sizeof(*fixture));
	*fixture = (struct fixture){ .folder = "/tmp/trace_sink_test.XXXXXX",
				     .summary.stop_reason = "the test ended",
				     .stacks = stack_cache_create(),
				     .process = { .references = 1, .pid = 1 },
				     .thread = { .references = 1, .tid = 1, .process = &fixture->process },
				     .region = region_create((struct range){ 0, UINT32_MAX }, "/bin/app"),
				     .assembly = { .references = 1, .id = 1 } };
	assert_non_null(mkdtemp(fixture->folder));
	fixture->summary.path = xasprintf("%s/trace.nettrace", fixture->folder);
	struct error err;
	assert_int_equal(trace_sink_create(&fixture->summary, MAX_SIZE, &fixture->output, &err), 0);
	struct encoder_settings settings = { .start_ns = 1, .time.period_ns = NS_PER_MS };
	return fixture->output->start(fixture->output, &settings, &err);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	fixture->output->destroy(fixture->output);
	stack_cache_destroy(fixture->stacks);
	region_unref(fixture->region);
	unlink(fixture->summary.path);
	rmdir(fixture->folder);
	summary_free(&fixture->summary);
	free(fixture);
	return 0;
}

static struct symbol *new_function(struct fixture *fixture, size_t name_length, bool managed)
{
	CLEANUP(freep) char *name = memset(xcalloc(name_length + 1, 1), 'x', name_length);
	fixture->next_address += FUNCTION_SIZE;
	struct range range = { fixture->next_address, fixture->next_address + FUNCTION_SIZE };
	return managed ? symbol_create_method(range, &fixture->assembly, name, name, name)
		       : symbol_create(range, name, fixture->region);
}

// Takes over the symbols.
static bool put_sample(struct fixture *fixture, struct symbol *const *symbols, size_t depth)
{
	uint64_t addresses[MAX_DEPTH];
	for (size_t i = 0; i < depth; i++)
		addresses[i] = symbols[i]->range.start;
	struct event event = { .time_ns = 2,
			       .thread = &fixture->thread,
			       .stack = stack_cache_get(fixture->stacks, 1, addresses, depth, depth, 0),
			       .kind = EVENT_CPU_SAMPLE };
	stack_cache_name(fixture->stacks, &event.stack, symbols, NULL);
	bool taken = fixture->output->sink.put(&fixture->output->sink, &event) == SINK_TAKEN;
	stack_unref(event.stack);
	for (size_t i = 0; i < depth; i++)
		symbol_unref(symbols[i]);
	return taken;
}

static void assert_fills_up_within_the_limit(struct fixture *fixture, size_t name_length, bool managed)
{
	struct symbol *symbols[20];
	do {
		for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
			symbols[i] = new_function(fixture, name_length, managed);
	} while (put_sample(fixture, symbols, ARRAY_SIZE(symbols)));

	struct error err;
	struct stat file;
	assert_int_equal(fixture->output->finish(fixture->output, 3, &err), 0);
	assert_int_equal(stat(fixture->summary.path, &file), 0);
	assert_in_range(file.st_size, MAX_SIZE / 2, MAX_SIZE);
}

static void long_native_names_keep_within_the_limit(void **state)
{
	assert_fills_up_within_the_limit(*state, 2000, false);
}

static void long_managed_names_keep_within_the_limit(void **state)
{
	assert_fills_up_within_the_limit(*state, 400, true);
}

static void a_deep_recursion_does_not_end_a_trace_that_has_room_for_it(void **state)
{
	struct symbol *symbols[MAX_DEPTH] = { new_function(*state, 100, false) };
	for (size_t i = 1; i < MAX_DEPTH; i++)
		symbols[i] = symbol_ref(symbols[0]);
	assert_true(put_sample(*state, symbols, MAX_DEPTH));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(long_native_names_keep_within_the_limit, set_up, tear_down),
		cmocka_unit_test_setup_teardown(long_managed_names_keep_within_the_limit, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_deep_recursion_does_not_end_a_trace_that_has_room_for_it, set_up,
						tear_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
