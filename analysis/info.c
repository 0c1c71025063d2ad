// info: what a trace holds, and what it lacks.
#include <time.h>

#include "analysis/analysis.h"
#include "analysis/coverage.h"
#include "analysis/line_profile.h"
#include "analysis/overview.h"
#include "analysis/pods.h"
#include "analysis/values.h"
#include "base/time_units.h"

#define SHORT_ID_DIGITS 12

struct info {
	size_t top;
	struct overview overview;
};

static void put_recording(const struct overview *overview, struct result *result)
{
	const struct trace_contents *contents = trace_contents(overview->trace);
	const struct nettrace_file_header *header = contents->header;
	struct result_value *root = &result->root;
	time_t start = contents->start_unix_ns / NS_PER_S;
	struct tm date;
	char started[32];
	bool has_start = start && gmtime_r(&start, &date) && strftime(started, sizeof(started), "%FT%TZ", &date);
	result_put(root, "version", VALUE_INTEGER(header->version));
	result_put(root, "sizeBytes", VALUE_BYTES(contents->size_bytes));
	result_put(root, "warning", VALUE_TEXT(contents->warning));
	result_put(root, "started", VALUE_TEXT(has_start ? started : NULL));
	result_put(root, "durationMs", VALUE_TIME(contents->duration_ns));
	result_put(root, "cpus", VALUE_INTEGER(header->cpu_count));
	result_put(root, "endReason", VALUE_TEXT(overview->end_reason));
	struct result_value *keys = result_put(root, "header", VALUE_RECORD);
	struct result_value *triggers = result_put(root, "triggers", VALUE_LIST);

	if (has_start)
		result_show_fact(result, "Started", VALUE_TEXT(started));
	result_show_fact(result, "Duration", VALUE_TIME(contents->duration_ns));
	if (overview->end_reason && !contents->is_set)
		result_show_fact(result, "Ended by", VALUE_TEXT(overview->end_reason));
	for (size_t i = 0; i < overview->trigger_count; i++) {
		struct result_value *row = result_put(triggers, NULL, VALUE_RECORD);
		struct result_value *time = result_put(row, "ms", VALUE_TIME(overview->triggers[i].time_ns));
		struct result_value *trigger = result_put(row, "trigger", VALUE_TEXT(overview->triggers[i].trigger));
		struct result_value *detail = result_put(row, "detail", VALUE_TEXT(overview->triggers[i].detail));
		result_show_fact(result, "Trigger", SENTENCE("{} at {}: {}", *trigger, *time, *detail));
	}
	result_show_fact(result, contents->is_set ? "Files" : "File",
			 contents->is_set ? SENTENCE("{}, of {}{}", VALUE_COUNT(contents->file_count),
						     VALUE_BYTES(contents->size_bytes),
						     VALUE_TEXT(contents->warning ? ", not all complete" : ""))
					  : SENTENCE("{}, format version {}{}", VALUE_BYTES(contents->size_bytes),
						     VALUE_INTEGER(header->version),
						     VALUE_TEXT(contents->warning ? ", incomplete" : "")));
	if (header->cpu_count && !contents->is_set)
		result_show_fact(result, "CPUs", VALUE_INTEGER(header->cpu_count));
	for (size_t i = 0; i < header->key_count; i++) {
		const struct nettrace_key *key = &header->keys[i];
		result_put(keys, key->key, VALUE_TEXT(key->value));
		if (contents->is_set) // They are only the first file's.
			continue;
		if (strcmp(key->key, "ExpectedCPUSamplingRate") == 0)
			result_show_fact(result, "Sampling period", VALUE_TIME(strtoull(key->value, NULL, 10)));
		else if (strcmp(key->key, "HardwareThreadCount") != 0 && strcmp(key->key, "SystemPageSize") != 0)
			result_show_fact(result, key->key, VALUE_TEXT(key->value));
	}
}

static void put_hosts(const struct trace_contents *contents, struct result *result, size_t row_limit)
{
	static const struct result_column columns[] = {
		{ "files", "Files", 8 }, { "recordedMs", "Recorded", 11 }, { "holeCount", "Holes", 6 },
		{ "cpus", "CPUs", 5 },	 { "title", "Host", 0 },	   { 0 },
	};
	struct result_value *table = result_put(&result->root, "hosts", VALUE_LIST);
	for (size_t i = 0; i < contents->host_count; i++) {
		const struct trace_host *host = contents->hosts[i];
		const struct time_stretch *first = host->stretches, *last = first + host->stretch_count - 1;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "host", VALUE_TEXT(host->name));
		result_put(row, "files", VALUE_COUNT(host->file_count));
		result_put(row, "cpus", host->cpu_count ? VALUE_INTEGER(host->cpu_count) : VALUE_NULL);
		result_put(row, "recordedMs",
			   VALUE_TIME(stretches_overlap_ns(first, host->stretch_count, 0, UINT64_MAX)));
		result_put_text_only(row, "holeCount", VALUE_COUNT(host->stretch_count - 1));
		struct result_value *stretches = result_put(row, "recorded", VALUE_LIST);
		for (const struct time_stretch *stretch = first; stretch <= last; stretch++) {
			struct result_value *times = result_put(stretches, NULL, VALUE_RECORD);
			result_put(times, "fromTime",
				   VALUE_TEXT(clock_text_iso(contents->start_unix_ns + stretch->from_ns).text));
			result_put(times, "toTime",
				   VALUE_TEXT(clock_text_iso(contents->start_unix_ns + stretch->to_ns).text));
		}
		const struct clock_range local = { 0 };
		struct clock_text from = clock_text_plain(contents->start_unix_ns + first->from_ns, &local),
				  to = clock_text_plain(contents->start_unix_ns + last->to_ns, &local);
		result_put_text_only(row, "title",
				     SENTENCE("{}, from {} to {}", VALUE_TEXT(host->name), VALUE_TEXT(from.text),
					      VALUE_TEXT(clock_text_after(&from, &to))));
	}
	result_show_table(result, table, columns, row_limit);
}

static void put_events(const struct overview *overview, struct result *result)
{
	struct result_value *root = &result->root;
	result_put(root, "eventCount", VALUE_COUNT(overview->event_count));
	struct result_value *events = result_put(root, "events", VALUE_LIST);
	for (size_t i = 0; i < overview->type_count; i++) {
		struct result_value *row = result_put(events, NULL, VALUE_RECORD);
		result_put(row, "provider", VALUE_TEXT(overview->types[i].type->provider));
		result_put(row, "name", VALUE_TEXT(overview->types[i].type->name));
		result_put(row, "count", VALUE_COUNT(overview->types[i].count));
	}

	struct result_value *lost = result_put(root, "lost", VALUE_COUNT(trace_contents(overview->trace)->lost_count));
	bool is_lower_bound = trace_contents(overview->trace)->lost_is_lower_bound;
	result_put(root, "lostIsLowerBound", VALUE_TRUTH(is_lower_bound));
	struct result_value bound = VALUE_TEXT(is_lower_bound ? "at least " : "");
	result_show_fact(result, "Events",
			 SENTENCE("{}, and {} lost", VALUE_COUNT(overview->event_count),
				  is_lower_bound && !lost->number ? VALUE_TEXT("an unknown number")
								  : SENTENCE("{}{}", bound, *lost)));
	if (lost->number)
		result_warn(result, SENTENCE("The recording lost {}{} events.", bound, *lost));
	struct result_value *losses = result_put(root, "losses", VALUE_LIST);
	for (size_t i = 0; i < overview->loss_count; i++) {
		struct result_value *row = result_put(losses, NULL, VALUE_RECORD);
		struct result_value *source = result_put(row, "source", VALUE_TEXT(overview->losses[i].source));
		struct result_value *where = result_put(row, "where", VALUE_TEXT(overview->losses[i].where));
		struct result_value *count = result_put(row, "count", VALUE_COUNT(overview->losses[i].count));
		result_show_fact(result, "  Lost", SENTENCE("{} of {}: {}", *count, *source, *where));
	}
	struct result_value *waits = result_put(root, "shortWaits", VALUE_COUNT(overview->short_waits));
	struct result_value *waited = result_put(root, "shortWaitMs", VALUE_TIME(overview->short_wait_ns));
	if (overview->short_waits)
		result_show_fact(result, "Waits too short to list", SENTENCE("{}, for {} in all", *waits, *waited));
}

// A gap that hides a loss is a warning, and any other a note.
static void put_gaps(const struct trace_contents *contents, struct result *result)
{
	struct result_value *gaps = result_put(&result->root, "gaps", VALUE_LIST);
	for (size_t i = 0; i < contents->gap_count; i++) {
		const struct trace_gap *gap = &contents->gaps[i];
		struct result_value *row = result_put(gaps, NULL, VALUE_RECORD);
		result_put(row, "kind", VALUE_TEXT(gap->kind));
		result_put(row, "source", VALUE_TEXT(gap->source));
		result_put(row, "pid", gap->pid ? VALUE_PID_ON(gap->host, gap->pid) : VALUE_NULL);
		result_put(row, "process", VALUE_TEXT(gap->process_name));
		result_put(row, "fromMs", gap->from_ns ? VALUE_TIME(gap->from_ns) : VALUE_NULL);
		result_put(row, "untilMs", gap->until_ns ? VALUE_TIME(gap->until_ns) : VALUE_NULL);
		result_put(row, "count", VALUE_COUNT(gap->count));
		result_put(row, "subject", VALUE_TEXT(gap->subject));
		result_put(row, "uncounted", VALUE_TRUTH(gap->is_uncounted));
		struct result_value *text = result_put(row, "text", VALUE_TEXT(gap->text));
		if (gap->is_uncounted)
			result_warn(result, *text);
		else
			result_show_fact(result, "Note", *text);
	}
}

// The list of events counts throws and rethrows alike, as Exception/Start.
static void put_exceptions(const struct overview *overview, struct result *result)
{
	if (trace_recorded(overview->trace, NEED_EXCEPTIONS, NULL) != RECORDED_YES) {
		result_put(&result->root, "exceptions", VALUE_NULL);
		return;
	}
	const struct metric_findings *findings = &overview->exception_findings;
	struct result_value *record = result_put(&result->root, "exceptions", VALUE_RECORD);
	struct result_value *thrown = result_put(record, "thrown", VALUE_COUNT(overview->throws));
	struct result_value *rethrows = result_put(record, "rethrows", VALUE_COUNT(findings->rethrows));
	result_show_fact(result, "Exceptions", SENTENCE("{} thrown, and {} rethrows", *thrown, *rethrows));
	if (findings->caveat)
		result_warn(result, VALUE_TEXT(findings->caveat));
}

static void put_stacks(const struct overview *overview, struct result *result)
{
	struct result_value *root = &result->root;
	// Only rec-trace marks the stacks that do not reach their root.
	bool knows_whole_stacks = trace_header_value(overview->trace, "Recorder");
	uint64_t stacks = overview->stack_count, whole = stacks - overview->truncated_stacks;
	result_put(root, "stacks", VALUE_COUNT(stacks));
	result_put(root, "wholeStacks", knows_whole_stacks ? VALUE_COUNT(whole) : VALUE_NULL);
	result_put(root, "approximateStacks",
		   overview->unwound_stacks ? VALUE_COUNT(overview->approximate_stacks) : VALUE_NULL);
	result_put(root, "frames", VALUE_COUNT(overview->frame_count));
	result_put(root, "namedFrames", VALUE_COUNT(overview->named_frames));
	result_put(root, "samples", VALUE_COUNT(overview->samples));
	result_put(root, "namedSamples", VALUE_COUNT(overview->named_samples));
	if (!stacks)
		return;
	if (knows_whole_stacks)
		result_show_fact(result, "Whole stacks",
				 SENTENCE("{} of {}", VALUE_SHARE(whole, stacks), VALUE_COUNT(stacks)));
	if (overview->approximate_stacks)
		result_show_fact(result, "Approximate stacks",
				 SENTENCE("{} may have skipped a frame",
					  VALUE_SHARE(overview->approximate_stacks, overview->unwound_stacks)));
	if (overview->samples)
		result_show_fact(result, "Named samples",
				 SENTENCE("{} of {} end in a named function{}",
					  VALUE_SHARE(overview->named_samples, overview->samples),
					  VALUE_COUNT(overview->samples),
					  VALUE_TEXT(overview->named_samples < overview->samples
							     ? "; --symbols URL names stripped files from a symbol "
							       "server, such as Microsoft's"
							     : "")));
	result_show_fact(result, "Named frames",
			 SENTENCE("{} of {}", VALUE_SHARE(overview->named_frames, overview->frame_count),
				  VALUE_COUNT(overview->frame_count)));
}

static struct result_value *put_modules(const struct overview *overview, struct result *result)
{
	struct result_value *table = result_put(&result->root, "modulesWithoutSymbols", VALUE_LIST);
	for (size_t i = 0; i < overview->module_count; i++) {
		const struct module_overview *module = &overview->modules[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "module", VALUE_TEXT(module->module));
		result_put(row, "unnamedFrames", VALUE_COUNT(module->unnamed_frames));
		result_put_text_only(row, "share", VALUE_SHARE(module->unnamed_frames, overview->frame_count));
		result_put_text_only(
			row, "title",
			VALUE_TEXT(strcmp(module->module, "?") == 0 ? "[outside any known module]" : module->module));
	}
	return table;
}

static void put_process(struct result_value *row, const struct process_overview *overview, uint64_t all_cpu_ns)
{
	const struct trace_process *process = overview->process;
	bool exited = overview->has_status && !overview->signal,
	     was_signalled = overview->has_status && overview->signal;
	result_put(row, "pid", VALUE_PID(process));
	result_put_pod(row, &process->pod);
	result_put(row, "name", VALUE_TEXT(process->program));
	result_put(row, "app", VALUE_TEXT(process->app));
	result_put(row, "commandLine", VALUE_TEXT(process->command_line));
	result_put(row, "containerId", VALUE_TEXT(process->container_id));
	result_put(row, "runtime", process->runtime.version ? VALUE_INTEGER(process->runtime.version) : VALUE_NULL);
	result_put(row, "exitCode", exited ? VALUE_INTEGER(overview->exit_code) : VALUE_NULL);
	result_put(row, "signal", was_signalled ? VALUE_INTEGER(overview->signal) : VALUE_NULL);
	result_put(row, "cpuMs", VALUE_TIME(overview->cpu.weight));
	result_put(row, "samples", VALUE_COUNT(overview->cpu.samples));
	result_put(row, "events", VALUE_COUNT(overview->event_count));
	result_put_text_only(row, "share", VALUE_SHARE(overview->cpu.weight, all_cpu_ns));

	CLEANUP(buffer_free) struct buffer title = { 0 };
	process_title_value(&title, process);
	if (process->container_id && !process->pod.container)
		buffer_printf(&title, "  [container %.*s]", SHORT_ID_DIGITS, process->container_id);
	if (was_signalled)
		buffer_printf(&title, "  [ended by signal %d]", overview->signal);
	else if (exited && overview->exit_code)
		buffer_printf(&title, "  [exit status %d]", overview->exit_code);
	result_put_text_only(row, "title", VALUE_TEXT(buffer_string(&title)));
}

static struct result_value *put_collections(struct result_value *row, const struct process_overview *overview)
{
	static const char *const generation_keys[GC_GENERATIONS] = { "gen0", "gen1", "gen2" };
	struct result_value *gc = result_put(row, "gc", VALUE_RECORD);
	result_put(gc, "count", VALUE_COUNT(overview->gc_count));
	struct result_value *generations = result_put(gc, "byGeneration", VALUE_LIST);
	for (size_t i = 0; i < GC_GENERATIONS; i++) {
		result_put(generations, NULL, VALUE_COUNT(overview->gcs_by_generation[i]));
		result_put_text_only(gc, generation_keys[i], VALUE_COUNT(overview->gcs_by_generation[i]));
	}
	result_put(gc, "pauseMs", VALUE_TIME(overview->gc_pause_ns));
	result_put(gc, "longestPauseMs", VALUE_TIME(overview->longest_gc_pause_ns));
	CLEANUP(buffer_free) struct buffer title = { 0 };
	result_put_text_only(gc, "pid", VALUE_PID(overview->process));
	result_put_text_only(gc, "title", process_title_value(&title, overview->process));
	return gc;
}

static void put_processes(const struct overview *overview, struct result *result, size_t row_limit)
{
	struct result_value *processes = result_put(&result->root, "processes", VALUE_LIST);
	struct result_value *collectors = result_put_text_only(&result->root, "collectors", VALUE_LIST);
	for (size_t i = 0; i < overview->process_count; i++) {
		struct result_value *row = result_put(processes, NULL, VALUE_RECORD);
		put_process(row, &overview->processes[i], overview->cpu_ns);
		struct result_value *gc = put_collections(row, &overview->processes[i]);
		if (overview->processes[i].gc_count)
			result_put(collectors, NULL, *gc);
	}
	bool is_wall_clock = overview->cpu_ns && !trace_has_role(overview->trace, ROLE_CPU_SAMPLE);
	const struct result_column process_columns[] = {
		{ "share", NULL, 8 },	    { "cpuMs", is_wall_clock ? "Thread time" : "CPU time", 10 },
		{ "events", "Events", 11 }, { "pid", "PID", 8 },
		{ "title", "Process", 0 },  { 0 },
	};
	static const struct result_column collector_columns[] = {
		{ "count", "GCs", 8 },	{ "gen0", "Gen 0", 7 },	     { "gen1", "Gen 1", 7 },
		{ "gen2", "Gen 2", 7 }, { "pauseMs", "Paused", 10 }, { "longestPauseMs", "Longest", 10 },
		{ "pid", "PID", 8 },	{ "title", "Process", 0 },   { 0 },
	};
	result_show_table(result, processes, process_columns, row_limit);
	result_show_table(result, collectors, collector_columns, row_limit);
}

// In text, each provider's events are a table of their own, under a row that has their sum.
static void show_providers(const struct overview *overview, struct result *result, size_t row_limit)
{
	static const struct result_column first_columns[] = { { "count", "Events", 12 },
							      { "title", "Provider and event", 0 },
							      { 0 } };
	static const struct result_column later_columns[] = { { "count", NULL, 12 }, { "title", NULL, 0 }, { 0 } };
	struct result_value *providers = result_put_text_only(&result->root, "providers", VALUE_LIST);
	struct result_value *table = NULL, *sum = NULL;
	for (size_t i = 0; i < overview->type_count; i++) {
		const struct type_overview *type = &overview->types[i];
		if (!table || type->type->provider != type[-1].type->provider) {
			table = result_put(providers, NULL, VALUE_LIST);
			struct result_value *provider = result_put(table, NULL, VALUE_RECORD);
			sum = result_put(provider, "count", VALUE_COUNT(0));
			result_put(provider, "title", VALUE_TEXT(type->type->provider));
			result_show_table(result, table, i ? later_columns : first_columns,
					  MIN(row_limit, overview->type_count) + 1);
		}
		sum->number += type->count;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "count", VALUE_COUNT(type->count));
		result_put(row, "title", SENTENCE("    {}", VALUE_TEXT(type->type->name)));
	}
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	overview_listen(&((struct info *)state)->overview, scan);
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	static const struct result_column module_columns[] = { { "share", NULL, 8 },
							       { "unnamedFrames", "Unnamed frames", 10 },
							       { "title", "Module that lacks symbols", 0 },
							       { 0 } };
	(void)err;
	struct info *info = state;
	struct overview *overview = &info->overview;
	size_t row_limit = info->top ?: DEFAULT_ROW_LIMIT;
	overview_finish(overview);
	result_rests_on(result, overview->event_count, "events", 0);
	put_recording(overview, result);
	coverage_put(overview->trace, result);
	put_events(overview, result);
	put_exceptions(overview, result);
	put_stacks(overview, result);
	put_gaps(trace_contents(overview->trace), result);
	struct result_value *modules = put_modules(overview, result);
	if (trace_contents(scan->trace)->is_set)
		put_hosts(trace_contents(scan->trace), result, row_limit);
	put_processes(overview, result, row_limit);
	result_show_table(result, modules, module_columns, row_limit);
	line_profile_put_modules(scan->trace, row_limit, result);
	show_providers(overview, result, row_limit);
	return 0;
}

static void release(void *state)
{
	overview_free(&((struct info *)state)->overview);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15); 0 for all. JSON always has all",
	  offsetof(struct info, top) },
	{ 0 },
};

const struct analysis info_analysis = {
	.name = "info",
	.description = "Says what a trace holds, and what it lacks.",
	.parameters = parameters,
	.explains_loss = true,
	.state_size = sizeof(struct info),
	.begin = begin,
	.finish = finish,
	.release = release,
};
