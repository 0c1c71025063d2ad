#include "record/pipeline/namer.h"

#include "tests/unit/process/model_fixture.h"
#include "tests/unit/record/events/stack_frame.h"

struct fixture {
	struct model_fixture base;
	struct stack_cache *stacks;
	struct namer *namer;
	struct process *process;
	struct event events[4];
	size_t event_count;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
	model_fixture_init(&fixture->base);
	fixture->stacks = stack_cache_create();
	fixture->namer = namer_create(fixture->base.model.jobs, fixture->stacks, &fixture->base.gaps);
	fixture->process = model_start_program(&fixture->base.model, FIRST_PID, 100);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	model_fixture_stop_jobs(&fixture->base);
	for (size_t i = 0; i < fixture->event_count; i++)
		event_release(&fixture->events[i]);
	namer_destroy(fixture->namer);
	stack_cache_destroy(fixture->stacks);
	model_fixture_free(&fixture->base);
	free(fixture);
	return 0;
}

static struct event *sample(struct fixture *fixture, uint64_t leaf, uint64_t caller)
{
	struct process *process = fixture->process;
	struct event *event = &fixture->events[fixture->event_count++];
	*event = (struct event){ .time_ns = fixture->base.model.now_ns,
				 .thread = thread_ref(process_thread(process, process->pid)),
				 .stack = stack_cache_get(fixture->stacks, process->serial,
							  (uint64_t[]){ leaf, caller }, 2, 1, 0),
				 .kind = EVENT_CPU_SAMPLE };
	return event;
}

static void compile(struct fixture *fixture, uint64_t start, const char *name)
{
	struct symbol *symbol = symbol_create_alone((struct range){ start, start + 0x100 }, name, REGION_GENERATED);
	assert_true(code_names_add_generated(&fixture->process->names, symbol));
}

static void assert_frame(const struct event *event, size_t index, const char *expected)
{
	CLEANUP(freep) char *text = symbol_describe(stack_frame(event->stack, index)->symbol);
	assert_string_equal(text, expected);
}

static void an_event_keeps_the_name_of_its_own_time(void **state)
{
	struct fixture *fixture = *state;
	compile(fixture, CODE_START, "first");
	struct event *early = sample(fixture, CODE_START + 1, CODE_START + 0x201);
	assert_true(namer_name(fixture->namer, early, true));

	compile(fixture, CODE_START, "second");
	compile(fixture, CODE_START + 0x200, "caller");
	struct event *late = sample(fixture, CODE_START + 1, CODE_START + 0x201);
	assert_true(namer_name(fixture->namer, late, true));

	assert_frame(early, 0, "[jit]!first");
	assert_frame(early, 1, "[jit]!?");
	assert_frame(late, 0, "[jit]!second");
	assert_frame(late, 1, "[jit]!caller");
	assert_int_equal(early->stack->named_count, 1);
	assert_int_equal(late->stack->named_count, 2);
}

static void it_waits_for_a_runtimes_names_but_not_for_ever(void **state)
{
	struct fixture *fixture = *state;
	struct model *model = &fixture->base.model;
	fixture->process->runtime = (struct process_runtime){ .is_dotnet = true,
							      .jit_source = JIT_UNDECIDED,
							      .jit_source_set_ns = model->now_ns };
	fixture->process->unpacked.is_listed = true; // It is no compressed app.
	struct event *event = sample(fixture, CODE_START, ADDRESS_TRUNCATED);
	assert_false(namer_name(fixture->namer, event, true));
	assert_false(event->stack->named);
	model->now_ns += JOB_PATIENCE_NS;
	assert_true(namer_name(fixture->namer, event, true));
	assert_frame(event, 0, "[jit]!?");
	assert_frame(event, 1, "rec-trace![truncated]");
}

static void code_without_symbols_still_has_its_module(void **state)
{
	struct fixture *fixture = *state;
	struct event *event = sample(fixture, UINT64_C(0xffffffff81000000), CODE_END);
	assert_true(namer_name(fixture->namer, event, true));
	assert_frame(event, 0, "vmlinux!?");
	assert_frame(event, 1, "[unknown]!?");
}

static void a_name_that_cannot_be_waited_for_is_a_gap_and_comes_later(void **state)
{
	struct fixture *fixture = *state;
	struct model *model = &fixture->base.model;
	fixture->process = model_process(model, getpid(), model->now_ns);
	process_scan(fixture->process);
	struct event *hasty = sample(fixture, (uintptr_t)set_up, (uintptr_t)tear_down + 1);
	assert_true(namer_name(fixture->namer, hasty, false));
	assert_frame(hasty, 0, "[unknown]!?");
	namer_add_gaps(fixture->namer, model->now_ns);
	namer_add_gaps(fixture->namer, 0);
	assert_int_equal(fixture->base.gaps.count, 1);
	assert_int_equal(fixture->base.gaps.items[0].kind, GAP_SYMBOLS_LATE);
	assert_int_equal(fixture->base.gaps.items[0].count, 2);

	// The model's clock stands still, so no job gets too old to wait for.
	struct event *patient = sample(fixture, (uintptr_t)set_up, (uintptr_t)tear_down + 1);
	while (!namer_name(fixture->namer, patient, true)) {
		poll(NULL, 0, 1);
		jobs_collect(model->jobs, clock_now_ns());
	}
	assert_frame(patient, 0, "namer_test!set_up");
	assert_frame(patient, 1, "namer_test!tear_down");
	assert_frame(hasty, 0, "[unknown]!?");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_event_keeps_the_name_of_its_own_time),
		TEST(it_waits_for_a_runtimes_names_but_not_for_ever),
		TEST(code_without_symbols_still_has_its_module),
		TEST(a_name_that_cannot_be_waited_for_is_a_gap_and_comes_later),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
