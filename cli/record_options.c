#include "cli/record_options.h"

#include "analysis/analysis.h"
#include "cli/arguments.h"
#include "cli/flight_options.h"
#include "cli/record_defaults.h"
#include "cli/values.h"
#include "dotnet/provider_spec.h"
#include "linux/clock.h"
#include "record/calls/patterns.h"

#define MAX_FREQUENCY 100000
#define MAX_CALL_BUDGET 1000000
#define MIN_METER_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_METER_INTERVAL_NS (3600 * NS_PER_S)
#define MIN_ROTATE_NS (100 * NS_PER_MS)
#define MAX_ROTATE_NS (7 * 86400 * NS_PER_S)
#define MAX_METER_LIMIT 100000

enum {
	KEY_ON_CPU = 256,
	KEY_OFF_CPU,
	KEY_OFF_CPU_MIN,
	KEY_PERF_EVENTS,
	KEY_SOFT_FAULTS,
	KEY_HARD_FAULTS,
	KEY_PROFILE,
	KEY_PROVIDERS,
	KEY_SPANS,
	KEY_METERS,
	KEY_METER_INTERVAL,
	KEY_MAX_SERIES,
	KEY_MAX_HISTOGRAMS,
	KEY_CLR_EVENTS,
	KEY_CLR_EVENT_LEVEL,
	KEY_CALLS,
	KEY_CALL_BUDGET,
	KEY_KEEP_SECRETS,
	KEY_COMMAND_LINES,
	KEY_APP,
	KEY_CPU,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_POD,
	KEY_LIVE,
	KEY_FORMAT,
	KEY_NO_SAMPLER_EVENTS,
	KEY_MAX_SIZE,
	KEY_RING,
	KEY_TRIGGER,
	KEY_AFTER,
	KEY_MAX_DUMPS,
	KEY_ROTATE,
	KEY_KEEP,
	KEY_ON_FILE,
	KEY_ON_FILE_TIMEOUT,
	KEY_AS_ROOT,
	KEY_DURATION,
	KEY_SAMPLE_RATE,
	KEY_BUFFER_SIZE,
	KEY_SAMPLER,
	KEY_TRANSPORT,
	KEY_JIT_SYMBOLS,
	KEY_SCRIPT,
	KEY_MAX_MEMORY,
};

static const struct argp_option option_table[] = {
	{ .doc = "What to record (by default, the profiles dotnet-common and cpu-sampling):" },
	{ "on-cpu", KEY_ON_CPU, .doc = "CPU samples, with dotnet-common unless other .NET events are named" },
	{ "off-cpu", KEY_OFF_CPU, .doc = "Why and how long threads wait, with dotnet-common as above" },
	{ "off-cpu-min", KEY_OFF_CPU_MIN, "TIME", .doc = "Shorter waits are only totalled for each thread (100us)" },
	{ "profile", KEY_PROFILE, "LIST", .doc = "Profiles, separated by commas: see list-profiles" },
	{ "providers", KEY_PROVIDERS, "LIST",
	  .doc = ".NET providers, each as NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]], or *NAME for all of an EventSource" },
	{ "spans", KEY_SPANS, "SOURCE",
	  .doc = "The spans of an ActivitySource, and CPU samples; a trailing * matches a prefix; may be repeated" },
	{ "meters", KEY_METERS, "NAME", .doc = "A .NET Meter, or with a final * all that begin so; may be repeated" },
	{ "meter-interval", KEY_METER_INTERVAL, "TIME", .doc = "The time between the readings of meters (1s)" },
	{ "max-time-series", KEY_MAX_SERIES, "N", .doc = "The most series of meters that a process keeps (1000)" },
	{ "max-histograms", KEY_MAX_HISTOGRAMS, "N", .doc = "The most histograms among them (10)" },
	{ "clrevents", KEY_CLR_EVENTS, "A+B", .doc = "Keywords of the .NET runtime, such as gc+exception" },
	{ "clreventlevel", KEY_CLR_EVENT_LEVEL, "LEVEL", .doc = "The level for --clrevents" },
	{ "perf-events", KEY_PERF_EVENTS, "LIST",
	  .doc = "Kernel tracepoints such as sched:*, and software events: see list-events" },
	{ "soft-page-faults", KEY_SOFT_FAULTS, .doc = "Page faults that needed no disk" },
	{ "hard-page-faults", KEY_HARD_FAULTS, .doc = "Page faults that waited for a disk" },
	{ "calls", KEY_CALLS, "PATTERN",
	  .doc = "Each entry and exit of the .NET methods or native functions that match, such as 'Cart.Add*'; may be "
		 "repeated" },
	{ "call-budget", KEY_CALL_BUDGET, "N", .doc = "Switch a function off if it gets more calls a second (5000)" },
	{ "keep-secrets", KEY_KEEP_SECRETS,
	  .doc = "Also connection strings, the values in SQL and in URLs, and passwords in messages" },
	{ "command-lines", KEY_COMMAND_LINES, .doc = "Also each process's arguments, which may hold secrets" },
	{ "app", KEY_APP, "PATTERN",
	  .doc = "The assemblies that are your own code, if not the app's projects; may be repeated" },

	{ .doc = "Whom to record (by default, the whole machine):" },
	{ "pid", 'p', "PID", .doc = "A process; may be repeated" },
	{ "process-id", .flags = OPTION_ALIAS },
	{ "name", 'n', "NAME", .doc = "The processes with this program, or assembly run by dotnet, now and later" },
	{ "cgroup", KEY_CGROUP, "PATH",
	  .doc = "The processes in and below a control group, now and later; may be repeated" },
	{ "container", KEY_CONTAINER, "ID",
	  .doc = "The same for a container, by its name or the beginning of its id; may be repeated" },
	{ "pod", KEY_POD, "NAMESPACE/NAME",
	  .doc = "The same for a pod, or with /CONTAINER for that container; * stands for any text; may be repeated" },
	{ "cpu", KEY_CPU, "LIST", .doc = "Sample only these CPUs, such as 0,4-7" },
	{ "all", 'a', .doc = "The whole machine, for as long as COMMAND or the named processes run" },
	{ "as-root", KEY_AS_ROOT, .doc = "Under sudo, run COMMAND as root instead of as you" },

	{ .doc = "How long, how often and where to:" },
	{ "duration", KEY_DURATION, "TIME", .doc = "Stop after 30s, 5m, 01:30:00 and so on" },
	{ "frequency", 'F', "HZ", .doc = "CPU samples a second (1000; with triage, 250)" },
	{ "sample-rate", KEY_SAMPLE_RATE, "TIME", .doc = "The time between CPU samples, such as 10ms" },
	{ "output", 'o', "PATH", .doc = "A file, a folder, or - for standard output (NAME_DATE_TIME.nettrace)" },
	{ "out", .flags = OPTION_ALIAS },
	{ "live", KEY_LIVE, "json", OPTION_ARG_OPTIONAL,
	  .doc = "Also print the events as they happen, as text or JSON Lines" },
	{ "format", KEY_FORMAT, "FORMAT",
	  .doc = "Also write the trace as speedscope, chromium, pprof, folded or html, or write the sidecar for "
		 "filtrace" },
	{ "no-sampler-events", KEY_NO_SAMPLER_EVENTS,
	  .doc = "Leave out the copies of CPU samples that dotnet-trace and filtrace need" },

	{ .doc = "Bounds, and the flight recorder:" },
	{ "max-size", KEY_MAX_SIZE, "SIZE", .doc = "Stop before the trace grows past this, such as 500MB" },
	{ "ring", KEY_RING, "TIME|SIZE",
	  .doc = "Keep only the last 30s or 64MB; write it on SIGUSR2, on a trigger and at the end" },
	{ "trigger", KEY_TRIGGER, "WHEN",
	  .doc = "'gc-pause>200ms', exception[:TYPE], 'activity[:NAME]>2s', 'call>50ms', 'cpu>90%', "
		 "event:PROVIDER/NAME, exit or "
		 "oom; may "
		 "be repeated" },
	{ "after", KEY_AFTER, "TIME", .doc = "Record on for this long after a trigger" },
	{ "max-dumps", KEY_MAX_DUMPS, "N",
	  .doc = "Stop after this many dumps (10 with a trigger); a storm of firings makes one" },
	{ "buffersize", KEY_BUFFER_SIZE, "MB",
	  .doc = "The most that the kernel's buffers take together, and the size of each runtime's" },

	{ .doc = "Continuous recording, to the folder that --output names:" },
	{ "rotate", KEY_ROTATE, "TIME", .doc = "Begin a new, self-contained file this often, such as 1m" },
	{ "keep", KEY_KEEP, "SIZE",
	  .doc = "Delete the oldest rotated files or dumps, of earlier runs too, to stay under this, such as 2GB" },
	{ "on-file", KEY_ON_FILE, "COMMAND",
	  .doc = "Run this shell command on each finished trace, whose path is \"$1\" or else is appended; retried if "
		 "it fails" },
	{ "on-file-timeout", KEY_ON_FILE_TIMEOUT, "TIME", .doc = "Kill that command after this long (5m)" },

	{ .doc = "Which way (one that is named and unavailable is an error):" },
	{ "sampler", KEY_SAMPLER, "WAY", .doc = "auto, bpf or perf" },
	{ "dotnet-transport", KEY_TRANSPORT, "WAY", .doc = "auto, user-events or stream" },
	{ "jit-symbols", KEY_JIT_SYMBOLS, "WAY", .doc = "auto, perf-map, events or none" },

	// record-trace's options that have another form here.
	{ "script", KEY_SCRIPT, "TEXT", .flags = OPTION_HIDDEN },
	{ "script-file", KEY_SCRIPT, "FILE", .flags = OPTION_HIDDEN },
	{ "max-memory", KEY_MAX_MEMORY, "MB", .flags = OPTION_HIDDEN },
	{ 0 },
};

// A new string.
static char *describe_program(void)
{
	struct buffer text = { 0 };
	buffer_text(&text,
		    "Records CPU samples with whole stacks, and .NET events, into one .nettrace file. It stops when "
		    "COMMAND or the last named process ends, after --duration, or on Enter or Ctrl-C.\v"
		    "Other verbs, each with its own --help: probe, list-profiles, list-events, ");
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		buffer_printf(&text, "%s, ", (*analysis)->name);
	buffer_text(
		&text,
		"events, convert, symbolize, mcp.\n\n"
		"Exit status: 0, or COMMAND's; 1 the recording failed; 3 bad arguments; 4 this machine cannot do it.");
	return buffer_string(&text);
}

// As in collect-linux, a list with no item is as good as none.
static int append(struct buffer *list, const char *value)
{
	if (value[strspn(value, ", \t\r\n")])
		buffer_printf(list, "%s%s", list->size ? "," : "", value);
	return 0;
}

static int add_kernel_source(struct record_settings *settings, enum kernel_source source)
{
	settings->kernel_sources |= source;
	return 0;
}

int target_settings_add_pids(struct target_settings *targets, const char *value, struct error *err)
{
	CLEANUP(freep) char *copy = xstrdup(value);
	char *rest, *word = strtok_r(copy, ", \t\r\n", &rest);
	do {
		uint64_t pid;
		int rc = parse_number("--pid", word ?: value, 0, INT32_MAX, &pid, err);
		if (rc < 0)
			return rc;
		if (pid)
			*ARRAY_PUSH(targets->pids, targets->pid_count, targets->pid_capacity) = pid;
	} while ((word = strtok_r(NULL, ", \t\r\n", &rest)));
	return 0;
}

// dotnet-trace reads two parts as hours and minutes.
static int set_duration(struct record_options *options, const char *value, struct error *err)
{
	bool lacks_seconds =
		options->is_dotnet_trace_verb && strchr(value, ':') && strchr(value, ':') == strrchr(value, ':');
	CLEANUP(freep) char *whole = xasprintf("%s%s", value, lacks_seconds ? ":00" : "");
	return parse_duration("--duration", whole, &options->settings.duration_ns, err);
}

static int handle_option(void *context, int key, const char *value, struct error *err)
{
	struct record_options *options = context;
	struct record_settings *settings = &options->settings;
	struct flight_settings *flight = &settings->flight;
	struct continuous_settings *continuous = &settings->continuous;
	struct trigger trigger;
	uint64_t number = 0;
	int choice = 0, rc;
	switch (key) {
	case KEY_ON_CPU:
		return add_kernel_source(settings, KERNEL_CPU_SAMPLES);
	case KEY_OFF_CPU:
		return add_kernel_source(settings, KERNEL_WAITS);
	case KEY_SOFT_FAULTS:
		return add_kernel_source(settings, KERNEL_SOFT_FAULTS);
	case KEY_HARD_FAULTS:
		return add_kernel_source(settings, KERNEL_HARD_FAULTS);
	case KEY_OFF_CPU_MIN:
		return parse_duration("--off-cpu-min", value, &settings->off_cpu_min_ns, err);
	case KEY_PERF_EVENTS:
		return append(&options->perf_events, value);
	case KEY_PROFILE:
		return append(&options->profiles, value);
	case KEY_COMMAND_LINES:
		settings->command_lines = true;
		return 0;
	case KEY_APP:
		return parse_app_pattern(value, &settings->app_patterns, err);
	case KEY_CALLS:
		settings->calls = settings->calls ?: xcalloc(1, sizeof(*settings->calls));
		return call_patterns_add(settings->calls, value, err);
	case KEY_CALL_BUDGET:
		return parse_number("--call-budget", value, 1, MAX_CALL_BUDGET, &settings->calls_per_second, err);
	case KEY_KEEP_SECRETS:
		settings->keep_secrets = true;
		return 0;
	case KEY_PROVIDERS:
		*ARRAY_PUSH(options->provider_values, options->provider_value_count, options->provider_value_capacity) =
			value;
		return append(&options->providers, value);
	case KEY_SPANS:
		buffer_printf(&options->spans, "%s%s", options->spans.data ? "," : "", value);
		return 0;
	case KEY_METERS:
		return meter_settings_add(&settings->meters, value, err);
	case KEY_METER_INTERVAL:
		rc = parse_duration("--meter-interval", value, &number, err);
		settings->meters.interval_ms = number / NS_PER_MS;
		if (rc == 0 && (number < MIN_METER_INTERVAL_NS || number > MAX_METER_INTERVAL_NS))
			return refuse_option(err, "--meter-interval takes from 100ms to 1h",
					     "Write it like 500ms or 5s.");
		return rc;
	case KEY_MAX_SERIES:
		return parse_number("--max-time-series", value, 1, MAX_METER_LIMIT, &settings->meters.max_series, err);
	case KEY_MAX_HISTOGRAMS:
		return parse_number("--max-histograms", value, 1, MAX_METER_LIMIT, &settings->meters.max_histograms,
				    err);
	case KEY_CLR_EVENTS:
		return append(&options->clr_events, value);
	case KEY_CLR_EVENT_LEVEL:
		options->clr_event_level = *value ? value : NULL;
		return 0;
	case 'p':
		return target_settings_add_pids(&settings->targets, value, err);
	case 'n':
		if (settings->targets.name)
			return refuse_option(err, "--name can be given only once",
					     "Choose several processes with --pid.");
		settings->targets.name = *value ? value : NULL;
		return 0;
	case KEY_CPU:
		return cpu_list_parse(&settings->cpus, value)
			       ? 0
			       : refuse_option(err, "--cpu takes a list of CPU numbers", "Write it like 0,4-7.");
	case KEY_CGROUP:
	case KEY_CONTAINER:
		buffer_put(key == KEY_CGROUP ? &settings->targets.cgroups : &settings->targets.containers, value,
			   strlen(value) + 1);
		return 0;
	case KEY_POD:
		buffer_put(&settings->targets.pods, value, strlen(value) + 1);
		return 0;
	case KEY_LIVE:
		rc = value ? parse_choice("--live", value, (const char *[]){ "text", "json", NULL }, &choice, err) : 0;
		options->live = LIVE_TEXT + choice;
		return rc;
	case KEY_FORMAT:
		return convert_format_parse(value, &options->format, err);
	case KEY_NO_SAMPLER_EVENTS:
		settings->no_sampler_events = true;
		return 0;
	case KEY_MAX_SIZE:
		return parse_size("--max-size", value, &settings->max_size, err);
	case KEY_RING:
		return parse_ring(value, flight, err);
	case KEY_AFTER:
		return parse_duration("--after", value, &flight->after_ns, err);
	case KEY_TRIGGER:
		if ((rc = parse_trigger(value, &trigger, err)) == 0)
			*ARRAY_PUSH(flight->triggers, flight->trigger_count, flight->trigger_capacity) = trigger;
		return rc;
	case KEY_MAX_DUMPS:
		rc = parse_number("--max-dumps", value, 1, 1000000, &number, err);
		flight->max_dumps = number;
		return rc;
	case KEY_ROTATE:
		rc = parse_duration("--rotate", value, &continuous->rotate_ns, err);
		if (rc == 0 && (continuous->rotate_ns < MIN_ROTATE_NS || continuous->rotate_ns > MAX_ROTATE_NS))
			return refuse_option(err, "--rotate takes from 100ms to 7d", "Write it like 30s or 1m.");
		return rc;
	case KEY_KEEP:
		return parse_size("--keep", value, &continuous->keep_bytes, err);
	case KEY_ON_FILE:
		if (continuous->on_file || !value[strspn(value, "; \t\r\n")])
			return refuse_option(
				err, "--on-file takes one command",
				"Write it like --on-file 'rclone move \"$1\" s3:traces', and join several with &&.");
		continuous->on_file = value;
		return 0;
	case KEY_ON_FILE_TIMEOUT:
		rc = parse_duration("--on-file-timeout", value, &continuous->on_file_timeout_ns, err);
		if (rc == 0 && (!continuous->on_file_timeout_ns || continuous->on_file_timeout_ns > MAX_ROTATE_NS))
			return refuse_option(err, "--on-file-timeout takes a time of up to 7d",
					     "Write it like 30s or 10m.");
		return rc;
	case 'a':
		settings->targets.machine = true;
		return 0;
	case KEY_AS_ROOT:
		settings->targets.command.as_root = true;
		return 0;
	case KEY_DURATION:
		return set_duration(options, value, err);
	case 'F':
		if ((rc = parse_number("--frequency", value, 1, MAX_FREQUENCY, &number, err)) == 0)
			settings->period_ns = NS_PER_S / number;
		return rc;
	case KEY_SAMPLE_RATE:
		rc = parse_duration("--sample-rate", value, &settings->period_ns, err);
		if (rc == 0 && (settings->period_ns < NS_PER_S / MAX_FREQUENCY || settings->period_ns > NS_PER_S))
			return refuse_option(
				err, "--sample-rate is the time between samples, from 10us to 1s",
				"Write it with a unit, like 10ms, or give samples a second with --frequency.");
		return rc;
	case 'o':
		// "default" is collect-linux's word for no name.
		settings->output = strcmp(value, "default") == 0       ? NULL
				   : strcmp(value, "/dev/stdout") == 0 ? "-"
								       : value;
		return 0;
	case KEY_BUFFER_SIZE:
		return parse_megabytes("--buffersize", value, 16384, &settings->buffer_mb, err);
	case KEY_SAMPLER:
		rc = parse_choice("--sampler", value, (const char *[]){ "auto", "bpf", "perf", NULL }, &choice, err);
		settings->sampler = choice;
		return rc;
	case KEY_TRANSPORT:
		rc = parse_choice("--dotnet-transport", value,
				  (const char *[]){ "auto", "user-events", "stream", NULL }, &choice, err);
		settings->transport = choice;
		return rc;
	case KEY_JIT_SYMBOLS:
		rc = parse_choice("--jit-symbols", value,
				  (const char *[]){ "auto", "perf-map", "events", "none", NULL }, &choice, err);
		settings->jit_symbols = choice;
		return rc;
	case KEY_SCRIPT:
		return refuse_option(err, "record-trace's scripts are not supported",
				     "Use --providers for .NET events, and --perf-events for tracepoints.");
	case KEY_MAX_MEMORY:
		return refuse_option(err,
				     "--max-memory is not needed: the trace streams to disk, and memory does not grow",
				     "Leave it out, or bound the recording with --max-size or --ring.");
	default:
		error_say(err, ERROR_INPUT, -EINVAL, "'%s' is neither a verb nor an option", value);
		error_advise(err, "To record a command, put -- before it. See rec-trace --help.");
		return -EINVAL;
	}
}

// A word may end with the value of --providers or --on-file, however the option is spelled.
static void add_to_command_line(struct record_options *options, const char *word)
{
	size_t length = strlen(word), kept = length;
	const char *command = options->settings.continuous.on_file; // It may hold a token.
	if (command && strlen(command) <= length && strcmp(word + length - strlen(command), command) == 0) {
		buffer_printf(&options->command_line, " %.*sCOMMAND", (int)(length - strlen(command)), word);
		return;
	}
	for (size_t i = 0; i < options->provider_value_count && !options->settings.keep_secrets; i++) {
		size_t value_length = strlen(options->provider_values[i]);
		if (value_length <= length && strcmp(word + length - value_length, options->provider_values[i]) == 0)
			kept = MIN(kept, length - value_length);
	}
	buffer_printf(&options->command_line, " %.*s", (int)kept, word);
	provider_specs_redact(&options->command_line, word + kept);
}

int record_options_parse(struct record_options *options, int argc, char **argv, struct error *err)
{
	CLEANUP(freep) char *description = describe_program();
	const struct verb_syntax syntax = { "rec-trace", option_table, "[-- COMMAND...]", description, handle_option };
	*options = (struct record_options){ .format = CONVERT_NONE,
					    .is_dotnet_trace_verb = strcmp(argv[0], "collect") == 0 ||
								    strcmp(argv[0], "collect-linux") == 0,
					    .settings.off_cpu_min_ns = 100 * NS_PER_US };
	struct record_settings *settings = &options->settings;
	int own = 1;
	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	int rc = arguments_parse(&syntax, own, argv, options, err);
	if (rc != 0)
		return rc;
	if (own + 1 == argc && !options->is_dotnet_trace_verb)
		return refuse_option(err, "no command follows --", "Name the program to record, or leave -- out.");
	settings->targets.command.argv = own + 1 < argc ? argv + own + 1 : NULL;
	settings->targets.command.stdout_to_stderr = settings->output && strcmp(settings->output, "-") == 0;
	// The trace gets the command line without COMMAND, whose arguments may hold secrets.
	buffer_text(&options->command_line, "rec-trace");
	for (int i = 1; i < own; i++)
		add_to_command_line(options, argv[i]);
	settings->command_line = buffer_string(&options->command_line);
	return record_options_complete(options, err);
}

void record_options_free(struct record_options *options)
{
	provider_list_free(&options->settings.providers);
	for (size_t i = 0; i < SIDE_COUNT; i++)
		provider_list_free(&options->settings.sides[i]);
	cpu_list_free(&options->settings.cpus);
	app_code_free(&options->settings.app_patterns);
	free(options->settings.calls);
	free(options->settings.targets.pids);
	buffer_free(&options->settings.targets.cgroups);
	buffer_free(&options->settings.targets.containers);
	buffer_free(&options->settings.targets.pods);
	for (size_t i = 0; i < options->settings.flight.trigger_count; i++)
		trigger_free(&options->settings.flight.triggers[i]);
	free(options->settings.flight.triggers);
	buffer_free(&options->command_line);
	free(options->provider_values);
	buffer_free(&options->providers);
	buffer_free(&options->profiles);
	buffer_free(&options->spans);
	buffer_free(&options->clr_events);
	buffer_free(&options->perf_events);
}
