#include "record/pipeline/pipeline.h"

#include <inttypes.h>
#include <sys/epoll.h>

#include "record/sinks/tally.h"
#include "tests/unit/process/model_fixture.h"
#include "tests/unit/record/events/stack_frame.h"

// Writes down its samples, as milliseconds and frames, and its losses.
struct logging_sink {
	struct sink sink;
	uint64_t start_ns;
	unsigned room;
	enum sink_result without_room;
	struct buffer log;
	struct tally *tally; // Or NULL.
};

struct fixture {
	struct summary summary;
	struct pipeline *pipeline;
	int wake_fd;
	uint64_t start_ns;
	struct tally tally;
	struct logging_sink file, other; // The first is behind the tally.
};

static enum sink_result put(struct sink *base, const struct event *event)
{
	struct logging_sink *sink = (struct logging_sink *)base;
	const struct loss *loss = (const struct loss *)event->data;
	if (event->kind == EVENT_LOST)
		buffer_printf(&sink->log, "lost %" PRIu64 " in %s, ", loss->count, loss_place_name(loss->place));
	if (event->kind != EVENT_CPU_SAMPLE)
		return SINK_TAKEN;
	if (!sink->room)
		return sink->without_room;
	sink->room--;
	if (sink->tally && event->stack)
		tally_add_stack(sink->tally, event);
	buffer_printf(&sink->log, "%" PRIu64, (event->time_ns - sink->start_ns) / NS_PER_MS);
	for (size_t i = 0; event->stack && i < event->stack->count; i++)
		buffer_printf(&sink->log, " %s", stack_frame(event->stack, i)->symbol->name ?: "?");
	buffer_text(&sink->log, ", ");
	return SINK_TAKEN;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
}

static void select_process(void *context, struct process *process, const struct process *origin)
{
	process->selected = process->pid != FIRST_PID + 1;
}

static void ignore_end(void *context, struct process *process)
{
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
	fixture->wake_fd = epoll_create1(0);
	assert_int_equal(pipeline_create(&(struct process_observer){ NULL, select_process, ignore_end }, false,
					 &fixture->summary, fixture->wake_fd, &fixture->pipeline, &(struct error){ 0 }),
			 0);
	fixture->start_ns = pipeline_begin_round(fixture->pipeline);
	fixture->file = fixture->other =
		(struct logging_sink){ { put, tick }, fixture->start_ns, 100, SINK_FULL, { 0 }, NULL };
	fixture->file.tally = &fixture->tally;
	tally_init(&fixture->tally, &fixture->file.sink, &fixture->summary);
	pipeline_add_sink(fixture->pipeline, &fixture->tally.sink);
	pipeline_add_sink(fixture->pipeline, &fixture->other.sink);
	model_start_program(pipeline_model(fixture->pipeline), FIRST_PID, fixture->start_ns);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	tally_free(&fixture->tally);
	pipeline_destroy(fixture->pipeline);
	summary_free(&fixture->summary);
	buffer_free(&fixture->file.log);
	buffer_free(&fixture->other.log);
	close(fixture->wake_fd);
	free(fixture);
	return 0;
}

static void add_sample(struct fixture *fixture, unsigned ms, const struct capture *capture)
{
	uint64_t time_ns = fixture->start_ns + ms * NS_PER_MS;
	pipeline_add(fixture->pipeline, pipeline_thread(fixture->pipeline, FIRST_PID, FIRST_PID, time_ns),
		     &(struct observation){
			     .time_ns = time_ns, .kind = EVENT_CPU_SAMPLE, .source = SOURCE_CPU, .capture = capture });
}

static void drain(struct fixture *fixture)
{
	while (!pipeline_drain(fixture->pipeline, true)) {
		poll(NULL, 0, 1);
		pipeline_begin_round(fixture->pipeline);
		pipeline_collect_jobs(fixture->pipeline);
	}
}

static void events_leave_in_order_of_time_and_a_late_one_keeps_its_time_and_is_counted(void **state)
{
	struct fixture *fixture = *state;
	add_sample(fixture, 300, NULL);
	add_sample(fixture, 100, NULL);
	add_sample(fixture, 200, NULL);
	drain(fixture);
	assert_int_equal(fixture->summary.retimed, 0);
	add_sample(fixture, 150, NULL);
	drain(fixture);
	assert_string_equal(buffer_string(&fixture->file.log), "100, 200, 300, 150, ");
	assert_int_equal(fixture->summary.retimed, 1);
}

static void a_full_output_starves_no_other_and_has_its_own_loss(void **state)
{
	struct fixture *fixture = *state;
	fixture->file.room = 1;
	fixture->other.room = 3;
	for (unsigned ms = 1; ms <= 4; ms++)
		add_sample(fixture, ms, NULL);
	drain(fixture);
	assert_string_equal(buffer_string(&fixture->file.log), "1, lost 3 in recorder, ");
	assert_string_equal(buffer_string(&fixture->other.log), "1, 2, 3, lost 1 in recorder, ");
	assert_int_equal(sources_written(fixture->summary.sources), 1);
	assert_int_equal(sources_lost(fixture->summary.sources), 3);
}

static void an_output_that_has_ended_loses_nothing(void **state)
{
	struct fixture *fixture = *state;
	fixture->file.room = 1;
	fixture->file.without_room = SINK_CLOSED;
	add_sample(fixture, 1, NULL);
	add_sample(fixture, 2, NULL);
	drain(fixture);
	assert_string_equal(buffer_string(&fixture->file.log), "1, ");
	assert_string_equal(buffer_string(&fixture->other.log), "1, 2, ");
	assert_int_equal(sources_written(fixture->summary.sources), 1);
	assert_int_equal(sources_lost(fixture->summary.sources), 0);
}

static void a_sources_loss_reaches_every_output(void **state)
{
	struct fixture *fixture = *state;
	pipeline_add_lost(fixture->pipeline, SOURCE_CPU, LOST_IN_KERNEL, 2);
	pipeline_add_lost(fixture->pipeline, SOURCE_CPU, LOST_IN_KERNEL, 5);
	drain(fixture);
	assert_string_equal(buffer_string(&fixture->file.log), "lost 7 in kernel, ");
	assert_string_equal(buffer_string(&fixture->other.log), "lost 7 in kernel, ");
	assert_int_equal(sources_lost(fixture->summary.sources), 7);
}

static void code_is_named_as_of_each_event_whenever_its_name_arrives(void **state)
{
	struct fixture *fixture = *state;
	struct capture capture = { .chain = &(uint64_t){ CODE_START + 8 }, .chain_count = 1, .chain_cut = true };
	for (unsigned ms = 100; ms <= 700; ms += 200)
		add_sample(fixture, ms, &capture);
	struct process *process = model_process(pipeline_model(fixture->pipeline), FIRST_PID, fixture->start_ns);
	struct range range = { CODE_START, CODE_START + 0x100 };
	pipeline_add_code(fixture->pipeline, process, symbol_create_alone(range, "second", REGION_GENERATED),
			  fixture->start_ns + 600 * NS_PER_MS);
	pipeline_add_code(fixture->pipeline, process, symbol_create_alone(range, "first", REGION_GENERATED),
			  fixture->start_ns + 200 * NS_PER_MS);
	pipeline_remove_code(fixture->pipeline, process, range, 0, fixture->start_ns + 400 * NS_PER_MS);
	drain(fixture);
	assert_string_equal(buffer_string(&fixture->file.log),
			    "100 ? [truncated], 300 first [truncated], 500 ? [truncated], 700 second [truncated], ");
	assert_int_equal(fixture->summary.stacks, 4);
	assert_int_equal(fixture->summary.whole_stacks, 0);
}

static void only_selected_processes_have_threads(void **state)
{
	struct fixture *fixture = *state;
	assert_non_null(pipeline_thread(fixture->pipeline, FIRST_PID, FIRST_PID, fixture->start_ns));
	assert_null(pipeline_thread(fixture->pipeline, FIRST_PID + 1, FIRST_PID + 1, fixture->start_ns));
	assert_null(pipeline_thread(fixture->pipeline, 0, 0, fixture->start_ns));
}

static void a_command_has_threads_from_its_exec_on_or_once_records_were_lost(void **state)
{
	struct fixture *fixture = *state;
	struct model *model = pipeline_model(fixture->pipeline);
	uint64_t exec_ns = fixture->start_ns + 10;
	model_process(model, FIRST_PID, fixture->start_ns)->is_launcher = true;
	model_exec(model, FIRST_PID, "command", exec_ns);
	assert_null(pipeline_thread(fixture->pipeline, FIRST_PID, FIRST_PID, exec_ns - 1));
	assert_non_null(pipeline_thread(fixture->pipeline, FIRST_PID, FIRST_PID, exec_ns));

	model_process(model, FIRST_PID, exec_ns)->is_launcher = true;
	model_rescan_all(model);
	assert_non_null(pipeline_thread(fixture->pipeline, FIRST_PID, FIRST_PID, exec_ns));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(events_leave_in_order_of_time_and_a_late_one_keeps_its_time_and_is_counted),
		TEST(a_full_output_starves_no_other_and_has_its_own_loss),
		TEST(an_output_that_has_ended_loses_nothing),
		TEST(a_sources_loss_reaches_every_output),
		TEST(code_is_named_as_of_each_event_whenever_its_name_arrives),
		TEST(only_selected_processes_have_threads),
		TEST(a_command_has_threads_from_its_exec_on_or_once_records_were_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
