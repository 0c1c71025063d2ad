// Several files as one trace. Times are milliseconds after 2026-12-31T03:00:00Z.
#include <fcntl.h>
#include <sys/resource.h>

#include "analysis/command.h"
#include "base/text.h"
#include "events/diagnostic_source.h"
#include "events/own_events.h"
#include "events/request_events.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/analysis/asking.h"
#include "tests/unit/remove_tree.h"
#include "trace/requests.h"
#include "trace/span_tree.h"
#include "trace/stack_sums.h"

#define EPOCH_NS (UINT64_C(1798686000) * NS_PER_S)
#define MINUTE 60000
#define DAY (UINT64_C(1440) * MINUTE)
#define FIRST 0x1000
#define SECOND 0x1100

// Zeroed members are those of one recording on one host.
struct file_plan {
	uint64_t from_ms, to_ms;
	const char *machine, *boot, *recording, *period_ns, *program;
	bool states_end;
};

static struct made_trace *when(struct made_trace *made, uint64_t ms)
{
	made->ms = ms;
	return made;
}

static struct made_trace begin_file(struct file_plan plan)
{
	CLEANUP(freep) char *start = xasprintf("%ju", (uintmax_t)(EPOCH_NS + plan.from_ms * MS));
	CLEANUP(freep) char *end = xasprintf("%ju", (uintmax_t)(EPOCH_NS + plan.to_ms * MS));
	const struct nettrace_key_value keys[] = {
		{ "Recorder", "rec-trace test" },
		{ "ExpectedCPUSamplingRate", plan.period_ns ?: "1000000" },
		{ "MachineName", plan.machine ?: "a" },
		{ "BootId", plan.boot ?: "1" },
		{ "RecordingId", plan.recording ?: "1" },
		{ "StartUnixNs", start },
		{ "EndUnixNs", end },
	};
	const struct nettrace_header header = { (plan.from_ms + 1) * MS, EPOCH_NS + plan.from_ms * MS, keys,
						ARRAY_SIZE(keys) - (plan.states_end ? 0 : 2) };
	struct made_trace made = { nettrace_writer_create(&header), .pid = 10, .tid = 10, .ms = plan.from_ms };
	universal_put_process(&made.payload, 10, plan.program ?: "shop");
	made_event(&made, &universal_existing_process, NO_STACK);
	return made;
}

static void save(struct made_trace *made, uint64_t end_ms, const char *path)
{
	made->pid = made->tid = 0;
	made->activity_id = NULL;
	text_to_utf16z(&made->payload, "the test is over");
	made_event(when(made, end_ms), &own_recording_ended, NO_STACK);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	nettrace_writer_take(made->writer, &bytes);
	buffer_u32(&bytes, 0);
	CLEANUP(closep) int fd = creat(path, 0600);
	assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
	made_trace_free(made);
}

// It has a sample of `Work` at every hundredth millisecond.
static void save_busy(struct file_plan plan, const char *path)
{
	struct made_trace made = begin_file(plan);
	made_module(&made, 1, "/lib/shop.so", NAMES("Work"));
	for (uint64_t ms = plan.from_ms / 100 * 100 + 100; ms <= plan.to_ms; ms += 100)
		made_sample(when(&made, ms), STACK(FIRST));
	save(&made, plan.to_ms, path);
}

static int try_set(struct made_trace *made, struct scope_options options, struct error *err)
{
	struct trace_selection selection = { NAMES("."),
					     1,
					     options.host,
					     options.clock,
					     { options.from_ns, options.to_ns },
					     .postpones_requests = true };
	return trace_open_selection(&selection, &made->trace, err)
		       ?: trace_scope_resolve(&made->scope, made->trace, &options, err);
}

static struct made_trace open_set(struct scope_options options)
{
	struct made_trace made = { 0 };
	struct error err;
	if (try_set(&made, options, &err) < 0)
		fail_msg("%s", err.cause);
	return made;
}

#define OPEN_SET(name, ...) \
	CLEANUP(made_trace_free) struct made_trace name = open_set((struct scope_options){ __VA_ARGS__ })
#define ASK(name, made, verb) CLEANUP(question_free) struct question name = ask(&(made), verb)

static struct clock_range clock_of(const char *text)
{
	struct clock_range range = { .is_one_unit = true };
	assert_true(clock_time_parse(text, 0, &range.from));
	return range;
}

static bool has_notice(const struct made_trace *made, const char *part)
{
	for (size_t i = 0; i < made->scope.notice_count; i++)
		if (strstr(made->scope.notices[i], part))
			return true;
	return false;
}

// Of the report: its samples, their weight and the time that they are set against.
static void assert_cpu(struct made_trace *made, uint64_t samples, uint64_t weight_ms, uint64_t duration_ms)
{
	ASK(report, *made, "report");
	assert_int_equal(at(&report, "samples")->number, samples);
	assert_int_equal(at(&report, "weight")->number, weight_ms * MS);
	assert_int_equal(at(&report, "durationMs")->number, duration_ms * MS);
}

static size_t count_processes(const struct made_trace *made)
{
	const struct trace_contents *contents = trace_contents(made->trace);
	size_t count = 0;
	for (size_t i = 0; i < contents->process_count; i++)
		count += contents->processes[i]->pid != 0;
	return count;
}

static void a_process_goes_on_across_files_whose_periods_differ(void **state)
{
	(void)state;
	save_busy((struct file_plan){ 1000, 2000, .period_ns = "10000000" }, "1.nettrace");
	save_busy((struct file_plan){ .to_ms = 1000 }, "2.nettrace");
	OPEN_SET(made, 0);
	assert_cpu(&made, 20, 110, 2000);
	assert_int_equal(count_processes(&made), 1);
	assert_int_equal(made.scope.notice_count, 0);
}

static void each_file_names_its_own_addresses(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < 3; i++) {
		struct made_trace file = begin_file((struct file_plan){ .from_ms = 10 * i });
		made_module(&file, 1, "/lib/shop.so", i == 1 ? NAMES("B", "A") : NAMES("A", "B"));
		made_sample(when(&file, 10 * i + 5), STACK(i == 1 ? SECOND : FIRST));
		save(&file, 10 * i + 10, NAMES("x.nettrace", "y.nettrace", "z.nettrace")[i]);
	}
	OPEN_SET(made, 0);
	ASK(report, made, "report");
	assert_int_equal(at(&report, "bySelf")->item_count, 1);
	assert_string_equal(at(&report, "bySelf.0.function")->text, "A");
}

static void a_pid_is_another_process_on_another_machine_or_boot(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 1000 }, "a.nettrace");
	save_busy((struct file_plan){ .to_ms = 2000, .machine = "b" }, "b.nettrace");
	save_busy((struct file_plan){ 3000, 3500, .boot = "2" }, "c.nettrace");
	OPEN_SET(all, 0);
	assert_int_equal(count_processes(&all), 3);
	assert_cpu(&all, 35, 35, 2500);
	OPEN_SET(rebooted, .process = "10@a#2");
	assert_cpu(&rebooted, 5, 5, 500);
	OPEN_SET(first, .process = "10@a");
	assert_cpu(&first, 10, 10, 1000);
	OPEN_SET(machine, .host = "A");
	assert_cpu(&machine, 15, 15, 1500);
	ASK(info, all, "info");
	assert_string_equal(at(&info, "processes.0.pid")->text, "b");
}

static void a_pid_with_another_program_is_another_process(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 1000 }, "a.nettrace");
	save_busy((struct file_plan){ 5000, 7000, .recording = "2", .program = "cron" }, "b.nettrace");
	OPEN_SET(made, .process = "shop");
	assert_int_equal(count_processes(&made), 2);
	assert_cpu(&made, 10, 10, 1000);
}

static void dumps_that_overlap_and_copies_count_once(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 1000 }, "first.nettrace");
	save_busy((struct file_plan){ .to_ms = 400 }, "earlier.nettrace");
	save_busy((struct file_plan){ .from_ms = 550, .to_ms = 1500 }, "second.nettrace");
	assert_int_equal(mkdir("copy", 0700), 0);
	assert_int_equal(link("second.nettrace", "copy/second.nettrace"), 0);
	OPEN_SET(made, 0);
	assert_cpu(&made, 15, 15, 1500);
}

static void of_two_recorders_at_once_only_what_both_have_is_dropped(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 1000 }, "first.nettrace");
	struct made_trace file = begin_file((struct file_plan){ 500, .recording = "2" });
	for (uint64_t ms = 650; ms < 1500; ms += 100)
		for (file.pid = 10; file.pid <= 11; file.pid++)
			made_sample(when(&file, ms), STACK(FIRST));
	save(&file, 1500, "second.nettrace");
	OPEN_SET(made, 0);
	assert_cpu(&made, 10 + 5 + 9, 24, 1500);
	assert_true(has_notice(&made, "Two recorders"));
}

static void put_request_event(struct made_trace *file, const char *step, const char *key, uint64_t earlier_ms)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, DIAGNOSTICS_OF_ASP_NET);
	text_to_utf16z(&payload, step);
	buffer_u16(&payload, 2);
	for (const char *const *text = NAMES("Id", key, "Path", key); *text; text++)
		text_to_utf16z(&payload, *text);
	if (earlier_ms)
		diagnostic_event_restate(&file->payload, cursor_over(payload.data, payload.size), earlier_ms * MS);
	else
		buffer_put(&file->payload, payload.data, payload.size);
	const char *name = *step == 'B' ? "RecursiveActivity1Start" : "RecursiveActivity1Stop";
	made_event(file, &(struct event_schema){ PROVIDER_DIAGNOSTIC_SOURCE, name, .id = 1 }, NO_STACK);
}

static void assert_requests(struct made_trace *made, const char *expected)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct trace_requests *requests = trace_requests(made->trace);
	for (const struct trace_request *request = requests->items; request < requests->items + requests->count;
	     request++)
		buffer_printf(&text, "%s %ju-%ju%s; ", request->path, (uintmax_t)(request->start_ns / MS),
			      (uintmax_t)(request->end_ns / MS), trace_request_is_whole(request) ? "" : " cut");
	assert_string_equal(buffer_string(&text), expected);
}

static void save_requests(uint64_t second_ms)
{
	struct made_trace file = begin_file((struct file_plan){ 0 });
	put_request_event(when(&file, 10), "Begin", "a", 0);
	put_request_event(when(&file, 20), "Begin", "b", 0);
	save(&file, 100, "1.nettrace");
	file = begin_file((struct file_plan){ .from_ms = second_ms });
	put_request_event(&file, "Begin", "a", second_ms - 10);
	put_request_event(when(&file, second_ms + 5), "End", "a", 0);
	put_request_event(when(&file, second_ms + 6), "End", "b", 0);
	save(&file, second_ms + 100, "2.nettrace");
}

static void requests_pair_across_a_seam_and_across_a_hole_only_if_restated(void **state)
{
	(void)state;
	save_requests(100);
	OPEN_SET(seamless, 0);
	assert_requests(&seamless, "a 10-105; b 20-106; ");
	save_requests(1000);
	OPEN_SET(holed, 0);
	assert_requests(&holed, " 1000-1006 cut; a 10-1005; b 20-100 cut; ");
	assert_true(has_notice(&holed, "No file of a covers 2026-12-31 03:00:00.1 UTC to 03:00:01 UTC."));
}

static void save_pause_and_wait(uint64_t second_ms)
{
	struct made_trace file = begin_file((struct file_plan){ 0 });
	made_event(when(&file, 80), RUNTIME_EVENT(301, 0), STACK(FIRST));
	buffer_u64(&file.payload, 1);
	made_event(when(&file, 90), RUNTIME_EVENT(9, 1), NO_STACK);
	for (uint32_t word = 0; word < 4; word++)
		buffer_u32(&file.payload, 0);
	made_event(when(&file, 91), RUNTIME_EVENT(1, 1), NO_STACK);
	save(&file, 100, "1.nettrace");
	file = begin_file((struct file_plan){ .from_ms = second_ms });
	made_event(&file, RUNTIME_EVENT(301, 0), STACK(FIRST));
	made_event(when(&file, second_ms + 7), RUNTIME_EVENT(3, 1), NO_STACK);
	made_event(when(&file, second_ms + 8), RUNTIME_EVENT(302, 0), NO_STACK);
	save(&file, second_ms + 100, "2.nettrace");
}

static void add_weight(void *sum, const struct trace_sample *sample)
{
	sample_sum_add(sum, sample_sum_of(sample));
}

static void assert_pause_and_waits(uint64_t pause_ms, uint64_t wait_count, uint64_t waited_ms)
{
	OPEN_SET(made, 0);
	ASK(gc, made, "gc");
	assert_int_equal(at(&gc, "pauseMs")->number, pause_ms * MS);
	assert_int_equal(at(&gc, "durationMs")->number, 200 * MS);
	struct sample_sum waits = { 0 };
	MADE_SCAN(scan, &made);
	metric_listen(&scan, &(struct metric){ .kind = METRIC_WAIT }, add_weight, &waits);
	made_scan_run(&scan);
	assert_int_equal(waits.samples, wait_count);
	assert_int_equal(waits.weight, waited_ms * MS);
}

static void pauses_and_waits_pair_across_a_seam_but_not_a_hole(void **state)
{
	(void)state;
	save_pause_and_wait(100);
	assert_pause_and_waits(17, 1, 28);
	save_pause_and_wait(5000);
	assert_pause_and_waits(0, 2, 28);
}

static void a_timeline_has_no_rate_in_a_hole(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 10000 }, "1.nettrace");
	save_busy((struct file_plan){ .from_ms = 50000, .to_ms = 60000 }, "2.nettrace");
	OPEN_SET(made, 0);
	ASK(timeline, made, "timeline");
	assert_int_equal(at(&timeline, "series.0.points.30")->type, RESULT_NULL);
	assert_float_equal(at(&timeline, "series.0.mean")->real, 0.01, 1e-6);
}

static void save_with_switch(uint64_t from_ms, const char *name, const char *path)
{
	struct made_trace file = begin_file((struct file_plan){ .from_ms = from_ms, .recording = name });
	switched_on_put(&file.payload, &(struct switched_on){ SWITCH_KERNEL, .name = name });
	made_event(&file, &own_switched_on, NO_STACK);
	for (uint64_t ms = 50; strcmp(name, KERNEL_NAME_CPU) == 0 && ms < 10000; ms += 100)
		made_sample(when(&file, from_ms + ms), STACK(FIRST));
	save(&file, from_ms + 10000, path);
}

static void a_rate_is_over_the_files_that_recorded_its_events(void **state)
{
	(void)state;
	save_with_switch(0, KERNEL_NAME_CPU, "1.nettrace");
	save_with_switch(10000, KERNEL_NAME_WAITS, "2.nettrace");
	OPEN_SET(made, 0);
	assert_cpu(&made, 100, 100, 10000);
	ASK(timeline, made, "timeline");
	assert_float_equal(at(&timeline, "series.0.mean")->real, 0.01, 1e-6);
	const struct trace_process *shop = trace_contents(made.trace)->processes[0];
	assert_int_equal(trace_scope_process_ns_with(&made.scope, made.trace, shop, NEED_WAITS), 10000 * MS);
}

static void a_file_that_has_only_the_copy_of_a_sample_is_not_the_runtimes(void **state)
{
	(void)state;
	save_with_switch(0, KERNEL_NAME_CPU, "1.nettrace");
	struct made_trace file = begin_file((struct file_plan){ .from_ms = 10000 });
	switched_on_put(&file.payload, &(struct switched_on){ SWITCH_KERNEL, .name = KERNEL_NAME_CPU });
	made_event(&file, &own_switched_on, NO_STACK);
	buffer_u32(&file.payload, 2);
	made_event(when(&file, 10010), &(struct event_schema){ "Microsoft-DotNETCore-SampleProfiler", .name = "" },
		   STACK(FIRST));
	save(&file, 10100, "2.nettrace");
	OPEN_SET(made, 0);
	assert_true(trace_has_role(made.trace, ROLE_THREAD_SAMPLE));
	assert_false(has_notice(&made, "runtime's own samples"));
}

static void a_span_goes_on_after_a_hole_if_it_is_restated(void **state)
{
	(void)state;
	const uint8_t id[16] = { 1 };
	for (uint64_t i = 0; i < 2; i++) {
		struct made_trace file = begin_file((struct file_plan){ .from_ms = 1000 * i });
		file.activity_id = id;
		put_request_event(when(&file, i ? 1000 : 10), "Begin", "a", 990 * i);
		if (i)
			put_request_event(when(&file, 1005), "End", "a", 0);
		save(&file, 1000 * i + 100, i ? "2.nettrace" : "1.nettrace");
	}
	OPEN_SET(made, 0);
	CLEANUP(span_tree_free) struct span_tree tree = { .trace = made.trace };
	struct error err;
	assert_int_equal(span_tree_build(&tree, &made.scope, &err), 0);
	assert_int_equal(tree.count, 1);
	assert_int_equal(tree.items->ending, SPAN_ENDED);
	assert_int_equal(tree.items->duration_ns, 995 * MS);
}

static void an_hour_that_comes_twice_is_the_one_that_the_files_have(void **state)
{
	(void)state;
	// Summer time ends on the year's last day, at 04:00 UTC.
	setenv("TZ", "WIN0SUM,J100,J365/5", 1);
	for (uint64_t i = 0; i < 2; i++) {
		uint64_t from_ms = (12 + 60 * i) * MINUTE;
		save_busy((struct file_plan){ from_ms, from_ms + 1000, .states_end = true }, "1.nettrace");
		for (const char *const *text = NAMES("04:12", "2026-12-31 04:12"); *text; text++) {
			OPEN_SET(made, .clock = clock_of(*text));
			assert_cpu(&made, 10, 10, 1000);
		}
	}
	setenv("TZ", "UTC", 1);
}

// Two seconds in seven are recorded, and the others have more throws with each minute. Returns the true count.
static uint64_t put_triage_second(struct made_trace *file, uint64_t second)
{
	static const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					       { "Increment", FIELD_DOUBLE, 0 },
					       { "IntervalSec", FIELD_DOUBLE, 0 } };
	static const struct event_schema counter = { "System.Runtime", "EventCounters", FIELDS(fields) };
	bool is_paused = second % 7 >= 2;
	uint64_t count = is_paused ? 100 + 10 * (second / 60) : 20;
	if (second % 7 == 0 || second % 7 == 2) {
		text_to_utf16z(&file->payload, "exceptions");
		buffer_u32(&file->payload, is_paused);
		made_event(when(file, 1000 * second + !!second), &own_sampling, NO_STACK);
	}
	for (uint64_t i = 0; !is_paused && i < count; i++) {
		text_to_utf16z(&file->payload, "Failure");
		text_to_utf16z(&file->payload, "");
		memset(buffer_extend(&file->payload, 16), 0, 16);
		made_event(when(file, 1000 * second + 25 + 50 * i), RUNTIME_EVENT(80, 1), NO_STACK);
	}
	text_to_utf16z(&file->payload, "exception-count");
	buffer_put(&file->payload, (double[]){ count, 1 }, 2 * sizeof(double));
	made_event(when(file, 1000 * second + 1000), &counter, NO_STACK);
	return count;
}

static void triage_scales_its_counts_for_longer_than_it_keeps_the_counters(void **state)
{
	(void)state;
	uint64_t count = 0;
	for (uint64_t minute = 0; minute < 25; minute++) {
		struct made_trace file = begin_file((struct file_plan){ .from_ms = minute * MINUTE });
		switched_on_put(&file.payload, &(struct switched_on){ SWITCH_PROFILE, .name = "triage" });
		made_event(&file, &own_switched_on, NO_STACK);
		for (uint64_t second = 0; second < 60; second++)
			count += put_triage_second(&file, 60 * minute + second);
		CLEANUP(freep) char *path = xasprintf("%ju.nettrace", (uintmax_t)minute);
		save(&file, (minute + 1) * MINUTE, path);
	}
	OPEN_SET(made, 0);
	struct sample_sum throws = { 0 };
	MADE_SCAN(scan, &made);
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(made.trace, "exceptions", &metric, &err), 0);
	metric_listen(&scan, &metric, add_weight, &throws);
	made_scan_run(&scan);
	assert_in_range(throws.weight, count - count / 1000, count + count / 1000);
}

static int check_order(void *context, const struct trace_event *event)
{
	uint64_t *seen = context;
	assert_true(event->time_ns >= seen[0]);
	assert_string_equal(trace_stack_of((struct trace *)seen[2], event)->frame->function, event->file->host->name);
	seen[0] = event->time_ns;
	seen[1]++;
	return 0;
}

static void hosts_and_late_events_come_in_order_of_time_with_few_descriptors(void **state)
{
	(void)state;
	enum {
		HOSTS = 40,
		FILES = 3
	};
	for (uint64_t i = 0; i < HOSTS * FILES; i++) {
		CLEANUP(freep)
		char *machine = xasprintf("%ju", (uintmax_t)(i / FILES)),
		     *path = xasprintf("%ju.nettrace", (uintmax_t)i);
		uint64_t from_ms = i % FILES * 100 + i / FILES;
		struct made_trace file = begin_file((struct file_plan){ from_ms, .machine = machine });
		made_module(&file, 1, "/lib/shop.so", NAMES(machine));
		made_sample(when(&file, from_ms + 10), STACK(FIRST));
		made_sample(when(&file, i % FILES ? from_ms - 30 : from_ms + 5), STACK(FIRST));
		made_sample(when(&file, from_ms + 90), STACK(FIRST));
		save(&file, from_ms + 100, path);
	}
	struct rlimit limit;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 24, limit.rlim_max }), 0);
	OPEN_SET(made, 0);
	uint64_t seen[] = { 0, 0, (uintptr_t)made.trace };
	MADE_SCAN(scan, &made);
	trace_scan_add(&scan, (struct trace_listener){ check_order, seen, .roles = ROLE_BIT(ROLE_CPU_SAMPLE) });
	made_scan_run(&scan);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(seen[1], 3 * HOSTS * FILES);
}

static void a_clock_time_reads_only_its_files(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < 8; i++) {
		uint64_t from_ms = i / 4 * DAY + (10 + i % 4) * MINUTE + 500;
		CLEANUP(freep) char *path = xasprintf("%ju.nettrace", (uintmax_t)i);
		save_busy((struct file_plan){ from_ms, from_ms + MINUTE, .states_end = i < 4 }, path);
		if (i % 4 == 0 || i == 3) // Whoever read beyond its header would warn.
			assert_int_equal(truncate(path, 600), 0);
	}
	OPEN_SET(first_day, .clock = clock_of("2026-12-31T04:12+01:00"));
	assert_cpu(&first_day, 600, 600, MINUTE);
	assert_int_equal(trace_contents(first_day.trace)->file_count, 2);
	assert_null(trace_contents(first_day.trace)->warning);
	assert_int_equal(first_day.scope.notice_count, 0);

	OPEN_SET(last_day, .clock = clock_of("03:12"));
	assert_cpu(&last_day, 600, 600, MINUTE);
	assert_null(trace_contents(last_day.trace)->warning);
	assert_true(has_notice(&last_day, "several days"));
	MADE_SCAN(scan, &last_day);
	CLEANUP(freep) char *command = NEXT_COMMAND(&scan, "gc");
	assert_string_equal(command, "rec-trace gc . --time 2027-01-01T03:12:00Z,+60s");

	CLEANUP(made_trace_free) struct made_trace none = { 0 };
	struct error err;
	assert_int_equal(try_set(&none, (struct scope_options){ .clock = clock_of("2026-12-31T05:00") }, &err),
			 -ERANGE);
	assert_non_null(strstr(err.remedy, "from 2026-12-31 03:10:00.5 UTC to 2027-01-01 03:14:00.5 UTC"));
}

static void other_files_are_passed_over_or_named(void **state)
{
	(void)state;
	save_busy((struct file_plan){ .to_ms = 1000 }, "1.nettrace");
	save_busy((struct file_plan){ .from_ms = 1000, .to_ms = 2000 }, "2.nettrace.part");
	save_busy((struct file_plan){ .from_ms = 2000, .to_ms = 3000 }, "3.nettrace");
	save_busy((struct file_plan){ .from_ms = 3000, .to_ms = 4000 }, ".hidden.nettrace");
	save_busy((struct file_plan){ .from_ms = 4000, .to_ms = 5000 }, "notes.txt");
	assert_int_equal(mkfifo("pipe.nettrace", 0600), 0);
	assert_int_equal(close(creat("empty.nettrace", 0600)), 0);
	assert_int_equal(symlink(".", "loop"), 0);
	OPEN_SET(made, 0);
	assert_int_equal(made.scope.notice_count, 2);
	assert_true(has_notice(&made, "pipe.nettrace is not a regular file"));

	// The recorder goes on between the passes.
	assert_int_equal(rename("2.nettrace.part", "2.nettrace"), 0);
	assert_cpu(&made, 30, 30, 3000);
	assert_null(trace_contents(made.trace)->warning);
	assert_int_equal(unlink("1.nettrace"), 0);
	assert_cpu(&made, 20, 20, 3000);
	assert_non_null(strstr(trace_contents(made.trace)->warning, "cannot read ./1.nettrace"));
}

static int enter_folder(void **state)
{
	*state = xasprintf("%s/many_files.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_folder(void **state)
{
	CLEANUP(freep) char *folder = *state;
	return chdir("/") ?: remove_tree(folder);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

int main(void)
{
	setenv("TZ", "UTC", 1);
	const struct CMUnitTest tests[] = {
		TEST(a_process_goes_on_across_files_whose_periods_differ),
		TEST(each_file_names_its_own_addresses),
		TEST(a_pid_is_another_process_on_another_machine_or_boot),
		TEST(a_pid_with_another_program_is_another_process),
		TEST(dumps_that_overlap_and_copies_count_once),
		TEST(of_two_recorders_at_once_only_what_both_have_is_dropped),
		TEST(requests_pair_across_a_seam_and_across_a_hole_only_if_restated),
		TEST(pauses_and_waits_pair_across_a_seam_but_not_a_hole),
		TEST(a_timeline_has_no_rate_in_a_hole),
		TEST(hosts_and_late_events_come_in_order_of_time_with_few_descriptors),
		TEST(a_rate_is_over_the_files_that_recorded_its_events),
		TEST(a_file_that_has_only_the_copy_of_a_sample_is_not_the_runtimes),
		TEST(triage_scales_its_counts_for_longer_than_it_keeps_the_counters),
		TEST(a_span_goes_on_after_a_hole_if_it_is_restated),
		TEST(an_hour_that_comes_twice_is_the_one_that_the_files_have),
		TEST(a_clock_time_reads_only_its_files),
		TEST(other_files_are_passed_over_or_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
