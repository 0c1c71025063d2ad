// On a made-up clock, and read back from the files.
#include "tests/unit/record/continuous/scratch_folder.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/time_units.h"
#include "events/series_keys.h"
#include "nettrace-reader/reader.h"
#include "record/continuous/rotation.h"

#define START_NS (1000 * NS_PER_S)
#define PERIOD_NS (60 * NS_PER_S)

// AddressSanitizer has it, but GCC has no header for it.
size_t __sanitizer_get_current_allocated_bytes(void); // NOLINT(bugprone-reserved-identifier)

static const struct event_schema schema = { "Test", "Mark", .id = 1 };
static const struct event_type type = { .schema = &schema };

static _Atomic time_t clock_step_s;

// Takes the C library's place, since a test must not set the machine's clock.
int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
	int rc = syscall(SYS_clock_gettime, clock, now);
	now->tv_sec += clock == CLOCK_REALTIME ? clock_step_s : 0;
	return rc;
}

struct fixture {
	char *folder;
	struct trace_identity identity;
	struct file_series series;
	struct summary summary;
	struct tally tally;
	struct output *output;
};

// What one file holds.
struct contents {
	uint64_t start_ns, last_ns, start_unix_ns, end_unix_ns, number, calendar_ns;
	uint64_t mark_count, late_count, lost_count, gap_count;
	uint64_t first_mark_ns;
};

static void start(struct fixture *fixture, uint64_t keep_bytes)
{
	struct error err;
	assert_int_equal(file_series_init(&fixture->series, "out", "a b/c", &fixture->identity, &err), 0);
	struct file_store_settings store = { { PERIOD_NS, .keep_bytes = keep_bytes },
					     fixture->series.folder,
					     .owner = fixture->series.owner };
	assert_int_equal(file_store_create(&store, &fixture->series.store, &err), 0);
	fixture->output = rotation_create(&fixture->series, PERIOD_NS, 0, &fixture->summary);
	fixture->output->context.tally = fixture->tally.summary ? &fixture->tally : NULL;
	struct encoder_settings settings = { .start_ns = START_NS, .time.period_ns = NS_PER_MS };
	assert_int_equal(fixture->output->start(fixture->output, &settings, &err), 0);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
	fixture->folder = scratch_folder_enter();
	fixture->summary.stop_reason = "the test ended";
	trace_identity_init(&fixture->identity);
	return 0;
}

static int tear_down(void **state)
{
	CLEANUP(freep) struct fixture *fixture = *state;
	CLEANUP(freep) char *folder = fixture->folder;
	fixture->output->destroy(fixture->output);
	file_store_destroy(fixture->series.store);
	file_series_free(&fixture->series);
	tally_free(&fixture->tally);
	summary_free(&fixture->summary);
	return remove_tree(folder);
}

// Times count from the start.
static void put_mark(struct fixture *fixture, uint64_t time_ns)
{
	struct event event = { START_NS + time_ns, &type, .source = SOURCE_STREAM };
	assert_int_equal(fixture->output->sink.put(&fixture->output->sink, &event), SINK_TAKEN);
}

static void tick(struct fixture *fixture, uint64_t time_ns)
{
	fixture->output->sink.tick(&fixture->output->sink, START_NS + time_ns, START_NS + time_ns);
}

static void tick_until_written(struct fixture *fixture, uint64_t time_ns, uint64_t file_count)
{
	for (tick(fixture, time_ns); fixture->summary.file_count < file_count; tick(fixture, time_ns))
		usleep(100);
}

static int finish(struct fixture *fixture, uint64_t time_ns)
{
	struct error err;
	return fixture->output->finish(fixture->output, START_NS + time_ns, &err);
}

static void read_header(void *context, const struct nettrace_file_header *header)
{
	struct contents *file = context;
	file->calendar_ns = header->start_unix_ns;
	file->start_ns = header->start_ticks - START_NS;
	for (size_t i = 0; i < header->key_count; i++) {
		const char *key = header->keys[i].key;
		uint64_t value = strtoull(header->keys[i].value, NULL, 10);
		file->start_unix_ns = strcmp(key, KEY_START_UNIX_NS) == 0 ? value : file->start_unix_ns;
		file->end_unix_ns = strcmp(key, KEY_END_UNIX_NS) == 0 ? value : file->end_unix_ns;
		file->number = strcmp(key, KEY_FILE_NUMBER) == 0 ? value : file->number;
	}
}

static void read_event(void *context, const struct nettrace_event *event)
{
	struct contents *file = context;
	const char *name = event->metadata->schema->name;
	file->last_ns = event->ticks - START_NS;
	file->late_count += event->is_late;
	file->gap_count += strcmp(name, "Gap") == 0;
	if (strcmp(name, "Mark") == 0 && !file->mark_count++)
		file->first_mark_ns = file->last_ns;
}

static void read_loss(void *context, uint64_t ticks, uint64_t count)
{
	((struct contents *)context)->lost_count += count;
}

static struct contents read_file(unsigned number)
{
	CLEANUP(freep) char *pattern = xasprintf("out/a_b_c_*_*T*Z_*_%06u*.nettrace", number);
	CLEANUP(globfree) glob_t found = { 0 };
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	assert_int_equal(file_read_all(AT_FDCWD, found.gl_pathv[0], 1 << 20, &bytes), 0);
	struct contents file = { 0 };
	struct error err;
	struct nettrace_reader *reader = nettrace_reader_create(
		&(struct nettrace_handlers){ read_header, .event = read_event, .lost = read_loss }, &file);
	assert_int_equal(nettrace_reader_feed(reader, bytes.data, bytes.size, &err), 0);
	assert_int_equal(nettrace_reader_finish(reader, &err), 0);
	nettrace_reader_destroy(reader);
	assert_int_equal(file.number, number);
	assert_int_equal(file.end_unix_ns - file.start_unix_ns, file.last_ns - file.start_ns);
	return file;
}

static void files_meet_to_the_nanosecond_and_each_event_is_in_one(void **state)
{
	struct fixture *fixture = *state;
	start(fixture, 0);
	static const uint64_t times_ns[] = { 1, PERIOD_NS, PERIOD_NS + 1, PERIOD_NS - 5, PERIOD_NS, 9 * PERIOD_NS + 7 };
	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		put_mark(fixture, times_ns[i]);
	assert_int_equal(finish(fixture, 9 * PERIOD_NS + 8), 0);

	struct contents first = read_file(1), second = read_file(2), third = read_file(3);
	assert_true(first.start_ns == 0 && first.last_ns == PERIOD_NS && first.mark_count == 2);
	assert_true(second.start_ns == PERIOD_NS && second.last_ns == 2 * PERIOD_NS);
	assert_true(second.mark_count == 3 && second.late_count == 2);
	assert_true(third.start_ns == 2 * PERIOD_NS && third.last_ns == 9 * PERIOD_NS + 8 && third.mark_count == 1);
	assert_int_equal(fixture->summary.file_count, 3);
	assert_int_equal(sources_written(fixture->summary.trace.sources), ARRAY_SIZE(times_ns));
}

static void a_step_of_the_clock_moves_the_times_of_the_next_file(void **state)
{
	struct fixture *fixture = *state;
	start(fixture, 0);
	clock_step_s = -60; // Both files then begin in the same second.
	put_mark(fixture, PERIOD_NS + 1);
	clock_step_s = 0;
	assert_int_equal(finish(fixture, PERIOD_NS + 2), 0);
	struct contents first = read_file(1), second = read_file(2);
	assert_in_range(second.start_unix_ns, first.start_unix_ns - NS_PER_S, first.start_unix_ns + NS_PER_S);
	assert_in_range(second.calendar_ns, second.start_unix_ns - NS_PER_S, second.start_unix_ns + NS_PER_S);
}

static void a_file_has_only_the_gaps_that_still_hold(void **state)
{
	struct fixture *fixture = *state;
	struct gaps *gaps = &fixture->summary.gaps;
	start(fixture, 0);
	gaps_add(gaps, &(struct gap){ .kind = GAP_KERNEL_TIME_HIDDEN });
	gaps_add(gaps,
		 &(struct gap){ .kind = GAP_SAMPLES_THROTTLED, .from_ns = START_NS + 1, .until_ns = START_NS + 2 });
	put_mark(fixture, PERIOD_NS + 1);
	assert_false(gaps_have_uncounted(gaps));
	assert_int_equal(finish(fixture, PERIOD_NS + 2), 0);
	assert_int_equal(read_file(1).gap_count, 2);
	assert_int_equal(read_file(2).gap_count, 1);
	assert_int_equal(gaps->count, 2);
}

static void stripped_code_is_noted_in_each_file_in_which_it_was_hot(void **state)
{
	struct fixture *fixture = *state;
	tally_init(&fixture->tally, NULL, &fixture->summary);
	start(fixture, 0);
	struct stack_cache *cache = stack_cache_create();
	struct event samples[2];
	for (uint64_t i = 0; i < 2; i++) {
		struct range range = { 0x1000 << i, 0x1100 << i };
		struct symbol *symbol = symbol_create_alone(range, NULL, i ? "/lib/one.so" : "/lib/other.so");
		symbol->region->build_id = xstrdup("ab12");
		samples[i] = (struct event){ .kind = EVENT_CPU_SAMPLE,
					     .stack = stack_cache_get(cache, 1, &range.start, 1, 1, 0) };
		stack_cache_name(cache, &samples[i].stack, &symbol, NULL);
		symbol_unref(symbol);
	}
	// Which of the two is the hotter changes, and that makes no second note.
	static const int counts[][2] = { { 200, 100 }, { 1, 0 }, { 100, 400 }, { 0, 1 } };
	for (unsigned number = 1; number <= 4; number++) {
		put_mark(fixture, number * PERIOD_NS - 1);
		for (int i = 0; i < counts[number - 1][0] + counts[number - 1][1]; i++)
			tally_add_stack(&fixture->tally, &samples[i >= counts[number - 1][0]]);
	}
	assert_int_equal(finish(fixture, 4 * PERIOD_NS), 0);
	for (unsigned number = 1; number <= 4; number++)
		assert_int_equal(read_file(number).gap_count, number % 2);
	assert_int_equal(fixture->summary.gaps.count, 1);
	stack_unref(samples[0].stack);
	stack_unref(samples[1].stack);
	stack_cache_destroy(cache);
}

static void wait_for_notice(struct fixture *fixture, uint64_t time_ns, const char *words)
{
	CLEANUP(freep) char *line = NULL;
	for (; !(line = notices_take(file_store_notices(fixture->series.store))); usleep(100))
		tick(fixture, time_ns);
	assert_non_null(strstr(line, words));
}

static void assert_losses_reach_the_next_file(struct fixture *fixture, rlim_t max_file_size)
{
	struct rlimit before;
	getrlimit(RLIMIT_FSIZE, &before);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ max_file_size, before.rlim_max });
	start(fixture, 0);
	for (int i = 1; i <= 3; i++)
		put_mark(fixture, i);
	put_mark(fixture, PERIOD_NS + 1);
	wait_for_notice(fixture, PERIOD_NS + 1, "Events are being lost");
	setrlimit(RLIMIT_FSIZE, &before);
	put_mark(fixture, 2 * PERIOD_NS + 1);
	assert_int_equal(finish(fixture, 2 * PERIOD_NS + 2), -EFBIG);

	// Whether the second file met the limit depends on its thread.
	struct contents total = read_file(3);
	if (count_matches("out/*_000002*")) {
		total.mark_count += read_file(2).mark_count;
		total.lost_count += read_file(2).lost_count;
	}
	assert_in_range(total.lost_count, 3, 4);
	assert_int_equal(total.mark_count + total.lost_count, 5);
	assert_int_equal(sources_written(fixture->summary.trace.sources), total.mark_count);
	assert_int_equal(sources_lost(fixture->summary.trace.sources), total.lost_count);
}

static void what_a_file_that_was_never_made_has_lost_is_counted_in_the_next(void **state)
{
	assert_losses_reach_the_next_file(*state, 0);
}

static void so_is_what_a_file_without_room_for_its_last_words_has_lost(void **state)
{
	assert_losses_reach_the_next_file(*state, 700);
	assert_int_equal(read_file(1).lost_count, 0);
}

static void a_folder_that_is_deleted_comes_back_with_the_open_file(void **state)
{
	struct fixture *fixture = *state;
	start(fixture, 0);
	put_mark(fixture, 1);
	while (!count_matches("out/*.part"))
		usleep(100);
	assert_int_equal(remove_tree("out"), 0);
	assert_int_equal(finish(fixture, 2), 0);
	assert_int_equal(read_file(1).first_mark_ns, 1);
	assert_int_equal(count_matches("out/.rec-trace.*/0/*.due"), 1);
}

static bool any_is_gone(pid_t pid)
{
	return true;
}

static void a_day_of_files_and_of_processes_with_gaps_leaves_nothing_behind(void **state)
{
	struct fixture *fixture = *state;
	start(fixture, 64 << 10);
	size_t heap_size = 0, descriptor_count = 0;
	for (unsigned minute = 1; minute <= 1440; minute++) {
		for (pid_t pid = 10 * minute; pid < 10 * ((pid_t)minute + 1); pid++)
			gaps_add(&fixture->summary.gaps, &(struct gap){ .kind = GAP_RUNTIME_MISSED, .pid = pid });
		gaps_mark_gone(&fixture->summary.gaps, START_NS + minute * PERIOD_NS - 1, any_is_gone);
		put_mark(fixture, minute * PERIOD_NS - 1);
		tick_until_written(fixture, minute * PERIOD_NS + 1, minute);
		assert_int_equal(fixture->summary.gaps.count, 0);
		if (minute == 200) {
			heap_size = __sanitizer_get_current_allocated_bytes();
			descriptor_count = count_matches("/proc/self/fd/*");
		}
	}
	// The writer of the open file may be anywhere in its first steps.
	assert_in_range(__sanitizer_get_current_allocated_bytes(), 0, heap_size + (32 << 10));
	assert_in_range(count_matches("/proc/self/fd/*"), 1, descriptor_count + 4);
	assert_in_range(file_store_bytes(fixture->series.store), 32 << 10, 64 << 10);
	assert_int_equal(read_file(1440).gap_count, MAX_NAMED_PROCESSES + 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(files_meet_to_the_nanosecond_and_each_event_is_in_one),
		TEST(a_step_of_the_clock_moves_the_times_of_the_next_file),
		TEST(a_file_has_only_the_gaps_that_still_hold),
		TEST(stripped_code_is_noted_in_each_file_in_which_it_was_hot),
		TEST(what_a_file_that_was_never_made_has_lost_is_counted_in_the_next),
		TEST(so_is_what_a_file_without_room_for_its_last_words_has_lost),
		TEST(a_folder_that_is_deleted_comes_back_with_the_open_file),
		TEST(a_day_of_files_and_of_processes_with_gaps_leaves_nothing_behind),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
