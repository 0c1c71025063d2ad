// The probe verb: what a recording here would hold, and how to get the rest.
#include <sys/utsname.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/record_options.h"
#include "cli/verbs.h"
#include "record/probe/machine.h"
#include "record/probe/runtimes.h"
#include "record/setup/targets.h"
#include "record/sinks/output_file.h"

#define FIRST_WITH_USER_EVENTS 10

enum {
	KEY_JSON = 256,
	KEY_IGNORED
};

struct probe_options {
	struct target_settings targets;
	const char *csv;
	bool json;
};

struct probe_result {
	struct utsname machine;
	struct capability_check checks[CAPABILITY_COUNT];
	struct probed_runtime *runtimes;
	size_t runtime_count;
};

static int handle_option(void *context, int key, const char *value, struct error *err)
{
	struct probe_options *options = context;
	if (key == 'p')
		return target_settings_add_pids(&options->targets, value, err);
	if (key == ARGP_KEY_ARG)
		return error_say(err, ERROR_INPUT, -EINVAL, "probe takes no argument, but got '%s'", value);
	options->targets.name = key == 'n' && *value ? value : options->targets.name;
	options->csv = key == 'o' && strcasecmp(value, "default") != 0 ? value : options->csv;
	options->json |= key == KEY_JSON;
	return 0;
}

static const char *transport_of(const struct probe_result *result, const struct probed_runtime *runtime)
{
	if (runtime->support != RUNTIME_SUPPORTED)
		return NULL;
	return result->checks[CAN_USE_USER_EVENTS].available && runtime->major_version >= FIRST_WITH_USER_EVENTS
		       ? "user-events"
		       : "stream";
}

static void put_text(struct buffer *out, const struct probe_result *result)
{
	put_line(out, "Linux %s on %s, as %s. A recording here would hold:", result->machine.release,
		 result->machine.machine, geteuid() ? "a user who is not root" : "root");
	for (const struct capability_check *check = result->checks; check < result->checks + CAPABILITY_COUNT;
	     check++) {
		put_line(out, "  %-4s %s", check->available ? "yes" : "no", check->title);
		if (!check->available)
			put_line(out, "       Because %s. %s", check->why_not.cause, check->why_not.remedy);
	}
	put_line(out, result->runtime_count ? ".NET processes:" : "No .NET process was found.");
	for (const struct probed_runtime *runtime = result->runtimes;
	     runtime < result->runtimes + result->runtime_count; runtime++) {
		const char *name = *runtime->app ? runtime->app : runtime->process.comm;
		if (runtime->obstacle)
			put_line(out, "  %7d %-15s no events: %s", runtime->process.pid, name, runtime->obstacle);
		else if (!runtime->major_version)
			put_line(out, "  %7d %-15s .NET of unknown version, events and names", runtime->process.pid,
				 name);
		else
			put_line(out, "  %7d %-15s .NET %u, events and names (%s)", runtime->process.pid, name,
				 runtime->major_version, transport_of(result, runtime));
	}
}

static void put_json(struct buffer *out, const struct probe_result *result)
{
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	json_string(&json, "kernel", result->machine.release);
	json_string(&json, "architecture", result->machine.machine);
	json_bool(&json, "root", geteuid() == 0);
	json_begin_object(&json, "checks");
	for (const struct capability_check *check = result->checks; check < result->checks + CAPABILITY_COUNT;
	     check++) {
		json_begin_object(&json, check->key);
		json_bool(&json, "available", check->available);
		json_string(&json, "cause", check->available ? NULL : check->why_not.cause);
		json_string(&json, "remedy", check->available ? NULL : check->why_not.remedy);
		json_end_object(&json);
	}
	json_end_object(&json);
	json_begin_array(&json, "runtimes");
	for (const struct probed_runtime *runtime = result->runtimes;
	     runtime < result->runtimes + result->runtime_count; runtime++) {
		json_begin_object(&json, NULL);
		json_unsigned(&json, "pid", runtime->process.pid);
		json_string(&json, "name", runtime->process.comm);
		json_string(&json, "app", *runtime->app ? runtime->app : NULL);
		json_unsigned(&json, "version", runtime->major_version);
		json_string(&json, "transport", transport_of(result, runtime));
		json_string(&json, "obstacle", runtime->obstacle);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	buffer_u8(out, '\n');
}

// Writes collect-linux's table. Commas are removed from a name, as they are there, and so is whatever would open a
// quote or a spreadsheet formula.
static void put_csv(struct buffer *out, const struct probe_result *result)
{
	static const char *const verdicts[] = { "true", "false", "unknown" };
	buffer_text(out, "pid,processName,supportsCollectLinux\n");
	for (const struct probed_runtime *runtime = result->runtimes;
	     runtime < result->runtimes + result->runtime_count; runtime++) {
		char name[COMM_SIZE] = "", *end = name;
		for (const char *c = runtime->process.comm; *c; c++)
			if (!strchr(end == name ? ",\"=+-@ " : ",\"", *c))
				*end++ = *c;
		buffer_printf(out, "%d,", runtime->process.pid);
		text_put_printable(out, name);
		buffer_printf(out, ",%s\n", verdicts[runtime->support]);
	}
}

static int write_csv(const struct probe_result *result, const char *path, struct error *err)
{
	CLEANUP(buffer_free) struct buffer table = { 0 };
	put_csv(&table, result);
	if (strcasecmp(path, "stdout") == 0 || strcmp(path, "-") == 0)
		return output_flush(&table, err);
	CLEANUP(output_file_close) struct output_file file = { 0 };
	return output_file_open(&file, path, err) ?: output_file_publish(&file, table.data, table.size, err);
}

static int probe(const struct probe_options *options, struct error *err)
{
	CLEANUP(targets_free) struct targets targets = { 0 };
	int rc = targets_resolve(&targets, &options->targets, 0, err);
	if (rc < 0)
		return rc;
	size_t count = targets.count;
	CLEANUP(freep) pid_t *all = targets.machine ? proc_list_processes(&count) : NULL;
	struct probe_result result;
	rc = probe_runtimes(all ?: targets.pids, count, &result.runtimes, &result.runtime_count, err);
	if (rc < 0)
		return rc;
	if (options->csv) {
		rc = write_csv(&result, options->csv, err);
	} else {
		uname(&result.machine);
		probe_machine(result.checks);
		CLEANUP(buffer_free) struct buffer out = { 0 };
		(options->json ? put_json : put_text)(&out, &result);
		rc = output_flush(&out, err);
	}
	free(result.runtimes);
	return rc;
}

bool take_probe_option(int *argc, char **argv)
{
	static const char option[] = "--probe";
	bool is_asked = false;
	for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0;) {
		const char *rest = text_starts_with(argv[i], option) ? argv[i] + strlen(option) : NULL;
		bool is_joined = rest && (*rest == ':' || *rest == '=') && rest[1];
		const char *value = is_joined ? rest + 1 : i + 1 < *argc ? argv[i + 1] : "";
		bool is_false = strcasecmp(value, "false") == 0, has_value = is_false || strcasecmp(value, "true") == 0;
		if (!rest || (*rest && *rest != ':' && *rest != '=') || (is_joined && !has_value)) {
			i++;
			continue;
		}
		is_asked = !is_false;
		int taken = 1 + (has_value && !is_joined);
		*argc -= taken;
		memmove(argv + i, argv + i + taken, (*argc - i + 1) * sizeof(*argv));
	}
	return is_asked;
}

int probe_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "pid", 'p', "PID", .doc = "Ask only this process" },
		{ "process-id", .flags = OPTION_ALIAS },
		{ "name", 'n', "NAME", .doc = "Ask only the processes with this name" },
		{ "output", 'o', "FILE",
		  .doc = "Write collect-linux's CSV table of the processes instead; 'stdout' prints it" },
		{ "json", KEY_JSON, .doc = "Print JSON" },
		// collect-linux takes these beside --probe.
		{ "providers", KEY_IGNORED, "LIST", .flags = OPTION_HIDDEN },
		{ "profile", KEY_IGNORED, "LIST", .flags = OPTION_HIDDEN },
		{ "clrevents", KEY_IGNORED, "A+B", .flags = OPTION_HIDDEN },
		{ "clreventlevel", KEY_IGNORED, "LEVEL", .flags = OPTION_HIDDEN },
		{ "perf-events", KEY_IGNORED, "LIST", .flags = OPTION_HIDDEN },
		{ "duration", KEY_IGNORED, "TIME", .flags = OPTION_HIDDEN },
		{ 0 },
	};
	static const struct verb_syntax syntax = {
		"rec-trace probe", table, NULL,
		"Tells what a recording here would hold, and how to get the rest. It records nothing.", handle_option
	};
	struct probe_options options = { 0 };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	if (rc == 0)
		rc = probe(&options, &err);
	free(options.targets.pids);
	return verb_exit_status(rc, &err);
}
