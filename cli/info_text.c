#include <inttypes.h>

#include "cli/info.h"
#include "cli/trace_text.h"
#include "render/units.h"

#define NAME_WIDTH 24
#define SHORT_ID_DIGITS 12

PRINTF(3, 4) static void put_fact(struct buffer *out, const char *name, const char *format, ...)
{
	CLEANUP(freep) char *value = FORMAT_ARGUMENTS(format);
	put_line(out, "%-*s %s", NAME_WIDTH, name, value);
}

static void put_trace(const struct info *info, struct buffer *out)
{
	const struct view_contents *contents = info->contents;
	const struct overview *overview = &info->overview;
	if (*info->started)
		put_fact(out, "Started", "%s", info->started);
	put_fact(out, "Duration", "%s", format_duration(contents->duration_ns).text);
	if (overview->end_reason)
		put_fact(out, "Ended by", "%s", overview->end_reason);
	for (size_t i = 0; i < overview->trigger_count; i++)
		put_fact(out, "Trigger", "%s at %s: %s", overview->triggers[i].trigger,
			 format_duration(overview->triggers[i].time_ns).text, overview->triggers[i].detail);
	put_fact(out, "File", "%s, format version %" PRIu32 "%s", format_bytes(contents->size_bytes).text,
		 contents->header->version, contents->warning ? ", incomplete" : "");
	if (contents->header->cpu_count)
		put_fact(out, "CPUs", "%" PRIu32, contents->header->cpu_count);
	for (size_t i = 0; i < contents->header->key_count; i++) {
		const struct nettrace_key *key = &contents->header->keys[i];
		if (strcmp(key->key, "ExpectedCPUSamplingRate") == 0)
			put_fact(out, "Sampling period", "%s", format_duration(strtoull(key->value, NULL, 10)).text);
		else if (strcmp(key->key, "HardwareThreadCount") != 0 && strcmp(key->key, "SystemPageSize") != 0)
			put_fact(out, key->key, "%s", key->value);
	}
}

static void put_quality(const struct info *info, struct buffer *out)
{
	const struct overview *overview = &info->overview;
	put_fact(out, "Events", "%s, and %s lost", format_count(info->event_count).text,
		 format_count(info->contents->lost_count).text);
	for (size_t i = 0; i < overview->loss_count; i++)
		put_fact(out, "  Lost", "%s of %s: %s", format_count(overview->losses[i].count).text,
			 overview->losses[i].source, overview->losses[i].where);
	if (overview->short_waits)
		put_fact(out, "Waits too short to list", "%s, for %s in all", format_count(overview->short_waits).text,
			 format_duration(overview->short_wait_ns).text);
	if (!overview->stack_count)
		return;
	if (info->knows_whole_stacks)
		put_fact(out, "Whole stacks", "%s of %s",
			 format_percent(overview->stack_count - overview->truncated_stacks, overview->stack_count).text,
			 format_count(overview->stack_count).text);
	if (overview->approximate_stacks)
		put_fact(out, "Approximate stacks", "%s may have skipped a frame",
			 format_percent(overview->approximate_stacks, overview->unwound_stacks).text);
	put_fact(out, "Named frames", "%s of %s", format_percent(overview->named_frames, overview->frame_count).text,
		 format_count(overview->frame_count).text);
}

static void put_process(const struct process_overview *row, uint64_t all_ns, struct buffer *out)
{
	CLEANUP(freep) char *title = process_title(row->process);
	CLEANUP(buffer_free) struct buffer notes = { 0 };
	if (row->process->container_id)
		buffer_printf(&notes, "  [container %.*s]", SHORT_ID_DIGITS, row->process->container_id);
	if (row->has_status && row->signal)
		buffer_printf(&notes, "  [ended by signal %d]", row->signal);
	else if (row->has_status && row->exit_code)
		buffer_printf(&notes, "  [exit status %d]", row->exit_code);
	put_line(out, "%8s %10s %11s %8" PRIu32 "  %s%s", format_percent(row->cpu_ns, all_ns).text,
		 format_duration(row->cpu_ns).text, format_count(row->event_count).text, row->process->pid, title,
		 buffer_string(&notes));
}

static void put_processes(const struct info *info, struct buffer *out)
{
	const struct overview *overview = &info->overview;
	if (!overview->process_count)
		return;
	uint64_t all_ns = 0;
	for (size_t i = 0; i < overview->process_count; i++)
		all_ns += overview->processes[i].cpu_ns;
	bool wall_clock = all_ns && !trace_view_has(info->view, ROLE_CPU_SAMPLE);
	buffer_printf(out, "\n%19s %11s %8s  Process\n", wall_clock ? "Thread time" : "CPU time", "Events", "PID");
	size_t shown = MIN(overview->process_count, info->top);
	for (size_t i = 0; i < shown; i++)
		put_process(&overview->processes[i], all_ns, out);
	put_rest(out, shown, overview->process_count);
}

static void put_collections(const struct info *info, struct buffer *out)
{
	size_t count = 0;
	for (size_t i = 0; i < info->overview.process_count; i++) {
		const struct process_overview *row = &info->overview.processes[i];
		if (!row->gc_count || count++ >= info->top)
			continue;
		if (count == 1)
			buffer_printf(out, "\n%8s %7s %7s %7s %10s %10s %8s  Process\n", "GCs", "Gen 0", "Gen 1",
				      "Gen 2", "Paused", "Longest", "PID");
		CLEANUP(freep) char *title = process_title(row->process);
		put_line(out, "%8s %7s %7s %7s %10s %10s %8" PRIu32 "  %s", format_count(row->gc_count).text,
			 format_count(row->gcs_by_generation[0]).text, format_count(row->gcs_by_generation[1]).text,
			 format_count(row->gcs_by_generation[2]).text, format_duration(row->gc_pause_ns).text,
			 format_duration(row->longest_gc_pause_ns).text, row->process->pid, title);
	}
	put_rest(out, info->top, count);
}

static void put_modules(const struct info *info, struct buffer *out)
{
	const struct overview *overview = &info->overview;
	if (!overview->module_count)
		return;
	buffer_printf(out, "\n%19s  Module that lacks symbols\n", "Unnamed frames");
	size_t shown = MIN(overview->module_count, info->top);
	for (size_t i = 0; i < shown; i++) {
		const struct module_overview *row = &overview->modules[i];
		put_line(out, "%8s %10s  %s", format_percent(row->unnamed_frames, overview->frame_count).text,
			 format_count(row->unnamed_frames).text,
			 strcmp(row->module, "?") == 0 ? "[outside any known module]" : row->module);
	}
	put_rest(out, shown, overview->module_count);
}

static void put_events(const struct info *info, struct buffer *out)
{
	const uint64_t *counts = info->overview.event_counts;
	if (info->type_count)
		buffer_printf(out, "\n%12s  Provider and event\n", "Events");
	for (size_t first = 0, end; first < info->type_count; first = end) {
		uint64_t sum = 0;
		for (end = first; end < info->type_count && info->types[end]->provider == info->types[first]->provider;
		     end++)
			sum += counts[info->types[end]->index];
		put_line(out, "%12s  %s", format_count(sum).text, info->types[first]->provider);
		size_t shown = MIN(end - first, info->top);
		for (size_t i = first; i < first + shown; i++)
			put_line(out, "%12s      %s", format_count(counts[info->types[i]->index]).text,
				 info->types[i]->name);
		put_rest(out, shown, end - first);
	}
}

void info_put_text(const struct info *info, struct buffer *out)
{
	put_trace(info, out);
	put_quality(info, out);
	put_processes(info, out);
	put_collections(info, out);
	put_modules(info, out);
	put_events(info, out);
}
