// The forms that System.CommandLine, the parser of dotnet-trace, takes.
#include "cli/record_options.h"

#include "base/time_units.h"
#include "cli/response_files.h"
#include "tests/unit/unit.h"

#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })

static int parse(struct record_options *options, char **words)
{
	int count = 0;
	while (words[count])
		count++;
	struct error err;
	return record_options_parse(options, count, words, &err);
}

static void each_spelling_gives_the_same_recording(void **state)
{
	char **lines[] = {
		WORDS("collect-linux", "-p", "7", "--duration", "00:30:00", "-o", "x=y"),
		WORDS("collect-linux", "-p:7", "--duration:00:00:30:00", "-o=x=y"),
		WORDS("collect-linux", "-p=7", "--duration=00:30", "--output:x=y", "--"),
		WORDS("collect-linux", "-p7", "--duration:", "0.00:30", "-ox=y"),
		WORDS("collect-linux", "--process-id:", " +7 ", "--duration=", "0:30:0", "-o=", "x=y"),
		WORDS("collect", "--process-id=7", "--duration", "0:30", "-o:x=y", "--providers", "", "--profile", "",
		      "--clrevents", "", "--clreventlevel", "", "--perf-events", "", "-n", ""),
		WORDS("record", "-p:7", "--duration:30m", "-o:x=y", "--providers", " , ", "--perf-events", ",",
		      "--profile=", "--name="),
	};
	CLEANUP(record_options_free) struct record_options plain;
	assert_int_equal(parse(&plain, WORDS("record")), 0);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		CLEANUP(record_options_free) struct record_options options;
		const struct record_settings *settings = &options.settings;
		assert_int_equal(parse(&options, lines[i]), 0);
		assert_int_equal(settings->targets.pid_count, 1);
		assert_int_equal(settings->targets.pids[0], 7);
		assert_int_equal(settings->duration_ns, 1800 * NS_PER_S);
		assert_string_equal(settings->output, "x=y");
		assert_null(settings->targets.name);
		assert_null(settings->targets.command.argv);
		assert_null(settings->perf_events);
		assert_int_equal(settings->kernel_sources, KERNEL_CPU_SAMPLES);
		assert_int_equal(settings->providers.count, plain.settings.providers.count);
	}
}

static void a_value_is_never_taken_for_an_option(void **state)
{
	CLEANUP(record_options_free) struct record_options options;
	assert_int_equal(parse(&options, WORDS("collect-linux", "-o", "=x", "-n", "-p:7")), 0);
	assert_string_equal(options.settings.output, "=x");
	assert_string_equal(options.settings.targets.name, "-p:7");
	assert_int_equal(options.settings.targets.pid_count, 0);
}

static void quotes_in_a_file_keep_blanks_and_vanish(void **state)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 }, joined = { 0 };
	CLEANUP(command_words_free) struct command_words words = { 0 };
	buffer_text(&bytes, " # no\n-o a\"b c\"d\t\"e\"f\r\n\"\" 'g' #h\rk=\"v;w x\" \"open end\n");
	assert_true(response_file_split(&bytes, &words));
	for (size_t i = 0; i < words.argc; i++)
		buffer_printf(&joined, "%s|", words.argv[i]);
	assert_string_equal(buffer_string(&joined), "-o|ab cd|e|f||'g'|#h|k=v;w x|open end|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_spelling_gives_the_same_recording),
		cmocka_unit_test(a_value_is_never_taken_for_an_option),
		cmocka_unit_test(quotes_in_a_file_keep_blanks_and_vanish),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
