// Through the two users of a trace writer, the plain output and a dump, and read back from the file.
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "linux/clock.h"
#include "record/flight/dump.h"
#include "record/sinks/trace_sink.h"
#include "trace/trace.h"

#define PAYLOAD_SIZE 50000

static const struct event_schema bulk_schema = { "Test", "Bulk", .id = 1 };
static const struct event_type bulk_type = { .schema = &bulk_schema };
static const struct encoder_settings settings = { .start_ns = 1, .time.period_ns = NS_PER_MS };

struct fixture {
	char folder[40];
	struct summary summary;
	struct event *event;
	struct trace *trace;
	int pipe_fds[2];
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xmalloc(sizeof(*fixture));
	*fixture = (struct fixture){ .folder = "/tmp/trace_writer_test.XXXXXX",
				     .event = xcalloc(1, sizeof(struct event) + PAYLOAD_SIZE + 8) };
	*fixture->event = (struct event){ .type = &bulk_type, .payload_size = PAYLOAD_SIZE, .source = SOURCE_STREAM };
	return mkdtemp(fixture->folder) ? chdir(fixture->folder) : -1;
}

static int tear_down(void **state)
{
	CLEANUP(freep) struct fixture *fixture = *state;
	trace_destroy(fixture->trace);
	summary_free(&fixture->summary);
	free(fixture->event);
	unlink("trace");
	return rmdir(fixture->folder);
}

static struct event *next_event(struct fixture *fixture)
{
	fixture->event->time_ns += NS_PER_MS;
	return fixture->event;
}

static struct output *start_output(struct fixture *fixture, char *path)
{
	struct output *output;
	struct error err;
	fixture->summary.path = path;
	assert_int_equal(trace_sink_create(&fixture->summary, 0, &output, &err), 0);
	assert_int_equal(output->start(output, &settings, &err), 0);
	return output;
}

static int finish_output(struct fixture *fixture, struct output *output)
{
	struct error err;
	fixture->summary.stop_reason = "the test ended";
	int rc = output->finish(output, fixture->event->time_ns, &err);
	output->destroy(output);
	return rc;
}

// The file must be whole, and have a gap of that kind, which this returns.
static const struct trace_gap *open_with_gap(struct fixture *fixture, const char *kind)
{
	struct error err;
	assert_int_equal(trace_open("trace", &fixture->trace, &err), 0);
	const struct trace_contents *contents = trace_contents(fixture->trace);
	assert_null(contents->warning);
	assert_true(trace_has_role(fixture->trace, ROLE_RECORDING_ENDED));
	size_t i = 0;
	while (i < contents->gap_count && strcmp(contents->gaps[i].kind, kind) != 0)
		i++;
	assert_true(i < contents->gap_count);
	return &contents->gaps[i];
}

static void assert_accounted(struct fixture *fixture, const struct trace_report *report, uint64_t produced)
{
	const struct trace_contents *contents = trace_contents(fixture->trace);
	uint64_t written = sources_written(report->sources);
	assert_in_range(written, 1, produced - 1);
	assert_int_equal(written, contents->size_bytes / PAYLOAD_SIZE);
	assert_int_equal(sources_lost(report->sources), produced - written);
	assert_int_equal(contents->lost_count, produced - written);
	assert_int_equal(report->bytes, contents->size_bytes);
}

static void a_limit_on_the_files_size_leaves_room_for_the_last_words(void **state)
{
	struct fixture *fixture = *state;
	struct rlimit before;
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, before.rlim_max });
	struct output *output = start_output(fixture, xstrdup("trace"));
	for (int i = 0; i < 100; i++)
		output->sink.put(&output->sink, next_event(fixture));
	gaps_add(&fixture->summary.gaps, &(struct gap){ .kind = GAP_SOCKET_DENIED, .pid = 7 });
	int rc = finish_output(fixture, output);
	setrlimit(RLIMIT_FSIZE, &before);

	assert_int_equal(rc, -EFBIG);
	assert_int_equal(open_with_gap(fixture, "socket-denied")->pid, 7);
	assert_accounted(fixture, &fixture->summary.trace, 100);
}

static void late_events_are_counted_in_a_gap(void **state)
{
	struct fixture *fixture = *state;
	struct output *output = start_output(fixture, xstrdup("trace"));
	static const uint64_t times_ms[] = { 10, 3, 4, 10, 11 };
	for (size_t i = 0; i < ARRAY_SIZE(times_ms); i++) {
		fixture->event->time_ns = times_ms[i] * NS_PER_MS;
		output->sink.put(&output->sink, fixture->event);
	}
	assert_int_equal(finish_output(fixture, output), 0);
	assert_int_equal(fixture->summary.trace.late_count, 2);
	assert_int_equal(open_with_gap(fixture, "late-events")->count, 2);
}

static unsigned pressed_twice(void *context)
{
	return INTERRUPTS_TO_GIVE_UP;
}

static void an_interrupted_dump_is_valid_and_counts_the_rest_as_lost(void **state)
{
	struct fixture *fixture = *state;
	struct history history = { 0 };
	for (int i = 0; i < 100; i++)
		history_add(&history, next_event(fixture));
	// The waits for the disk stay patient, so that the result does not depend on its speed.
	struct trace_context context = { .gaps = &fixture->summary.gaps };
	struct dump dump;
	dump_begin(&dump, trace_writer_create_later(&context, &settings, "trace", (struct output_naming){ 0 }, NULL),
		   &(struct interrupts){ pressed_twice, NULL }, &history, fixture->event->time_ns, "SIGUSR2");
	struct summary *summary = &fixture->summary;
	struct dump_report *report = ARRAY_PUSH(summary->dumps, summary->dump_count, summary->dump_capacity);
	struct error err;
	assert_int_equal(dump_end(&dump, &history, report, &err), -EINTR);
	history_free(&history);

	assert_non_null(strstr(open_with_gap(fixture, "output-failed")->text, "interrupted"));
	assert_accounted(fixture, &report->trace, 100);
}

static void *copy_pipe_to_file(void *argument)
{
	const struct fixture *fixture = argument;
	CLEANUP(closep) int fd = open("trace", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	while (splice(fixture->pipe_fds[0], NULL, fd, NULL, 1 << 20, 0) > 0)
		continue;
	return NULL;
}

static void a_pipe_that_stalls_for_a_time_leaves_a_gap_with_that_time(void **state)
{
	struct fixture *fixture = *state;
	assert_int_equal(pipe2(fixture->pipe_fds, O_CLOEXEC), 0);
	struct output *output = start_output(fixture, xasprintf("/dev/fd/%d", fixture->pipe_fds[1]));
	close(fixture->pipe_fds[1]);
	while (output->sink.put(&output->sink, next_event(fixture)) == SINK_TAKEN)
		continue;
	uint64_t from_ns = fixture->event->time_ns;
	pthread_t reader;
	assert_int_equal(pthread_create(&reader, NULL, copy_pipe_to_file, fixture), 0);
	while (output->sink.put(&output->sink, next_event(fixture)) == SINK_FULL)
		sched_yield();
	assert_int_equal(finish_output(fixture, output), 0);
	pthread_join(reader, NULL);
	close(fixture->pipe_fds[0]);

	const struct trace_gap *gap = open_with_gap(fixture, "output-stalled");
	assert_int_equal(gap->from_ns, from_ns - settings.start_ns);
	assert_int_equal(gap->until_ns, fixture->event->time_ns - settings.start_ns);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_limit_on_the_files_size_leaves_room_for_the_last_words),
		TEST(late_events_are_counted_in_a_gap),
		TEST(an_interrupted_dump_is_valid_and_counts_the_rest_as_lost),
		TEST(a_pipe_that_stalls_for_a_time_leaves_a_gap_with_that_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
