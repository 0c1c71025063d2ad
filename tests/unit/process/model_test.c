#include "base/memory_budget.h"
#include "tests/unit/process/model_fixture.h"

#define PID FIRST_PID
#define CHILD (FIRST_PID + 1)

static int set_up(void **state)
{
	*state = xmalloc(sizeof(struct model_fixture));
	model_fixture_init(*state);
	return 0;
}

static int tear_down(void **state)
{
	model_fixture_free(*state);
	free(*state);
	return 0;
}

static bool has_code(const struct process *process, uint64_t time_ns)
{
	return address_space_find(&process->mappings.space, CODE_START, time_ns);
}

static void a_child_has_its_parents_code_until_it_calls_exec(void **state)
{
	struct model *model = *state;
	model_start_program(model, PID, 100);
	model_fork(model, CHILD, CHILD, PID, PID, 200);
	model_exec(model, CHILD, "tool", 300);
	struct mapping program = { 0x400000, 0x500000, .file = { 1, 2 }, .executable = true,
				   .path = "/bin/tool (deleted)" };
	model_map(model, CHILD, &program, 301);

	const struct process *copy = model_process(model, CHILD, 250), *tool = model_process(model, CHILD, 350);
	assert_string_equal(copy->program, "app");
	assert_true(has_code(copy, 250) && copy->replaced);
	assert_int_equal(copy->end_ns, 300);
	assert_string_equal(tool->program, "/bin/tool");
	assert_false(has_code(tool, 350));
	assert_int_equal(tool->parent_pid, PID);
}

static void a_process_ends_with_its_last_thread_and_only_once(void **state)
{
	struct model_fixture *fixture = *state;
	struct model *model = &fixture->model;
	const struct process *process = model_start_program(model, PID, 100);
	unsigned ended_before = fixture->ended_count;
	model_fork(model, PID, PID + 7, PID, PID, 200);
	model_exit(model, PID, PID, 300);
	assert_int_equal(process->end_ns, 0);
	model_exit(model, PID, PID + 7, 400);
	model_end(model, PID, 3 << 8, 401);
	assert_int_equal(process->end_ns, 400);
	assert_int_equal(process->wait_status, 3 << 8);
	assert_int_equal(fixture->ended_count - ended_before, 1);
}

static void a_thread_has_its_creators_name_until_it_takes_one(void **state)
{
	struct model *model = *state;
	struct process *process = model_start_program(model, PID, 100);
	model_fork(model, PID, PID + 7, PID, PID, 200);
	const struct thread *thread = process_thread(process, PID + 7);
	assert_string_equal(thread->name, "app");
	model_rename(model, PID, PID + 7, "worker", 300);
	assert_string_equal(thread->name, "worker");
	assert_int_equal(thread->rename_count, 1);
}

static void a_reused_pid_is_another_process(void **state)
{
	struct model *model = *state;
	const struct process *first = model_start_program(model, PID, 100);
	const struct process *second = model_start_program(model, PID, 500);
	assert_int_not_equal(first->end_ns, 0);
	assert_ptr_equal(model_process(model, PID, 400), first);
	assert_ptr_equal(model_process(model, PID, 600), second);
	assert_int_not_equal(process_code_version(first), process_code_version(second));
}

static void a_sweep_forgets_what_has_ended_but_an_event_keeps_its_thread(void **state)
{
	struct model *model = *state;
	struct thread *held = thread_ref(process_thread(model_start_program(model, PID, 100), PID));
	struct process *living = model_start_program(model, CHILD, 100);
	model_fork(model, CHILD, CHILD + 7, CHILD, CHILD, 150);
	threads_add_inner_tid(&living->threads, 2, CHILD + 7);
	model_exit(model, CHILD, CHILD + 7, 200);
	model_exit(model, PID, PID, 200);

	model_sweep(model, 199);
	assert_int_equal(model->processes.count, 2);
	assert_int_equal(threads_find_inner_tid(&living->threads, 2), CHILD + 7);
	model_sweep(model, 201);
	assert_int_equal(model->processes.count, 1);
	assert_int_equal(living->threads.by_tid.count, 1);
	assert_int_equal(threads_find_inner_tid(&living->threads, 2), 0);
	assert_string_equal(held->process->program, "app");
	thread_unref(held);
}

static void after_lost_records_a_sweep_notices_an_exit(void **state)
{
	struct model *model = *state;
	const struct process *process = model_start_program(model, PID, 100);
	model_sweep(model, 0);
	assert_int_equal(process->end_ns, 0);
	model_rescan_all(model);
	model_sweep(model, 0);
	assert_int_equal(process->end_ns, model->now_ns);
}

static void a_process_that_was_there_before_is_read_from_proc(void **state)
{
	struct model *model = *state;
	struct process *process = model_process(model, getpid(), model->now_ns);
	while (process_scan(process)) {
		poll(NULL, 0, 1);
		jobs_collect(model->jobs, clock_now_ns());
	}
	assert_string_equal(basename(process->program), "model_test");
	assert_int_equal(process->parent_pid, getppid());
	const struct span *span = address_space_find(&process->mappings.space, (uintptr_t)set_up, 1);
	assert_non_null(span);
	assert_string_equal(span->module->path, process->program);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void children_past_the_share_of_memory_wait_for_their_mappings(void **state)
{
	struct model *model = *state;
	model_start_program(model, PID, 100);
	memory_budget_divide(&(struct memory_plan){ .steady = 4096 });
	for (int i = 0; i < 100; i++)
		model_fork(model, CHILD + i, CHILD + i, PID, PID, 200);
	assert_int_equal(memory_take_shortfalls(), 1U << MEMORY_MAPPINGS);
	assert_true(has_code(model_process(model, CHILD, 250), 250));
	const struct process *last = model_process(model, CHILD + 99, 250);
	assert_true(!has_code(last, 250) && last->scan.is_needed);

	for (int i = 0; i < 100; i++)
		model_end(model, CHILD + i, 0, 300);
	model_sweep(model, 400);
	assert_true(address_spaces_have_room());
	memory_budget_lift();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_has_its_parents_code_until_it_calls_exec),
		TEST(children_past_the_share_of_memory_wait_for_their_mappings),
		TEST(a_process_ends_with_its_last_thread_and_only_once),
		TEST(a_thread_has_its_creators_name_until_it_takes_one),
		TEST(a_reused_pid_is_another_process),
		TEST(a_sweep_forgets_what_has_ended_but_an_event_keeps_its_thread),
		TEST(after_lost_records_a_sweep_notices_an_exit),
		TEST(a_process_that_was_there_before_is_read_from_proc),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
