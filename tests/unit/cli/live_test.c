#include "cli/live.h"

#include "base/buffer.h"
#include "process/model.h"
#include "tests/unit/unit.h"

#define FLOOD_COUNT 200000

static void put_samples(struct live *live, size_t count)
{
	struct process process = { .pid = 12, .program = "/bin/sh\x1b[2J" };
	struct thread thread = { .tid = 13, .process = &process };
	struct sink *sink = live_sink(live);
	assert_int_equal(sink->put(sink, &(struct event){ .kind = EVENT_PROCESS_START, .thread = &thread }),
			 SINK_TAKEN);
	while (count--)
		assert_int_equal(sink->put(sink, &(struct event){ .kind = EVENT_CPU_SAMPLE, .thread = &thread }),
				 SINK_TAKEN);
}

// Returns how many lines the reader got, who reads only after the end.
static size_t print_samples(size_t count, struct buffer *text, uint64_t *dropped)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	struct live *live = live_create(false, ends[1]);
	put_samples(live, count);
	*dropped = live_finish(live);
	live_destroy(live);
	close(ends[1]);
	for (ssize_t size; (size = read(ends[0], buffer_reserve(text, 4096), 4096)) > 0;)
		text->size += size;
	close(ends[0]);
	size_t lines = 0;
	for (const char *at = buffer_string(text); (at = strchr(at, '\n')); at++)
		lines++;
	return lines;
}

static void a_name_cannot_steer_the_terminal(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t dropped;
	assert_int_equal(print_samples(1, &text, &dropped), 1);
	assert_string_equal(strchr(buffer_string(&text), ' '), " sh\\x1b[2J 12/13 cpu\n");
	assert_int_equal(dropped, 0);
}

static void a_stalled_reader_gets_whole_lines_and_the_rest_are_counted(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t dropped;
	size_t lines = print_samples(FLOOD_COUNT, &text, &dropped);
	assert_true(lines > 0 && dropped > 0);
	assert_int_equal(lines + dropped, FLOOD_COUNT);
	assert_int_equal(text.data[text.size - 1], '\n');
}

static void a_closed_pipe_drops_every_line_and_raises_no_signal(void **state)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	struct live *live = live_create(true, ends[1]);
	put_samples(live, 5000);
	assert_int_equal(live_finish(live), 5000);
	live_destroy(live);
	close(ends[1]);
}

static void an_event_shows_the_innermost_frame_of_the_apps_own_assemblies(void **state)
{
	struct assembly platform = { .path = "/usr/share/dotnet/System.Private.CoreLib.dll" };
	struct assembly app = { .path = "/app/Shop.dll" };
	struct symbol leaf = { .assembly = &platform, .type = "Interop+Sys", .name = "Read" };
	struct symbol caller = { .assembly = &app, .type = "Microsoft.Extensions.Carts", .name = "Add" };
	CLEANUP(freep) struct stack *stack = xcalloc(1, sizeof(*stack) + 2 * sizeof(struct stack_frame));
	stack->count = stack->own_count = 2;
	stack->frames[0].symbol = &leaf;
	stack->frames[1].symbol = &caller;
	struct process process = { .pid = 12, .model = &(struct model){ 0 } };
	struct thread thread = { .tid = 13, .process = &process };
	struct event_type type = { .schema = &(struct event_schema){ .provider = "Web", .name = "Read" } };

	int ends[2];
	assert_int_equal(pipe(ends), 0);
	struct live *live = live_create(false, ends[1]);
	struct sink *sink = live_sink(live);
	assert_int_equal(sink->put(sink, &(struct event){ .type = &type, .thread = &thread, .stack = stack }),
			 SINK_TAKEN);
	assert_int_equal(live_finish(live), 0);
	live_destroy(live);
	close(ends[1]);
	char line[200] = "";
	assert_true(read(ends[0], line, sizeof(line) - 1) > 0);
	close(ends[0]);
	assert_string_equal(strchr(line, ' '), " ? 12/13 Web/Read at Shop!Carts.Add\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_cannot_steer_the_terminal),
		cmocka_unit_test(a_stalled_reader_gets_whole_lines_and_the_rest_are_counted),
		cmocka_unit_test(a_closed_pipe_drops_every_line_and_raises_no_signal),
		cmocka_unit_test(an_event_shows_the_innermost_frame_of_the_apps_own_assemblies),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
