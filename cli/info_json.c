#include "cli/info.h"
#include "cli/trace_text.h"
#include "render/units.h"

static void put_trace(const struct info *info, struct json *json)
{
	const struct view_contents *contents = info->contents;
	json_unsigned(json, "version", contents->header->version);
	json_unsigned(json, "sizeBytes", contents->size_bytes);
	json_string(json, "warning", contents->warning);
	json_string(json, "started", *info->started ? info->started : NULL);
	json_scaled(json, "durationMs", contents->duration_ns, MS_DECIMALS);
	json_unsigned(json, "cpus", contents->header->cpu_count);
	json_string(json, "endReason", info->overview.end_reason);
	json_begin_object(json, "header");
	for (size_t i = 0; i < contents->header->key_count; i++)
		json_string(json, contents->header->keys[i].key, contents->header->keys[i].value);
	json_end_object(json);
	json_begin_array(json, "triggers");
	for (size_t i = 0; i < info->overview.trigger_count; i++) {
		const struct trigger_overview *trigger = &info->overview.triggers[i];
		json_begin_object(json, NULL);
		json_scaled(json, "ms", trigger->time_ns, MS_DECIMALS);
		json_string(json, "trigger", trigger->trigger);
		json_string(json, "detail", trigger->detail);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_events(const struct info *info, struct json *json)
{
	const struct overview *overview = &info->overview;
	json_unsigned(json, "eventCount", info->event_count);
	json_begin_array(json, "events");
	for (size_t i = 0; i < info->type_count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "provider", info->types[i]->provider);
		json_string(json, "name", info->types[i]->name);
		json_unsigned(json, "count", overview->event_counts[info->types[i]->index]);
		json_end_object(json);
	}
	json_end_array(json);
	json_unsigned(json, "lost", info->contents->lost_count);
	json_begin_array(json, "losses");
	for (size_t i = 0; i < overview->loss_count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "source", overview->losses[i].source);
		json_string(json, "where", overview->losses[i].where);
		json_unsigned(json, "count", overview->losses[i].count);
		json_end_object(json);
	}
	json_end_array(json);
	json_unsigned(json, "shortWaits", overview->short_waits);
	json_scaled(json, "shortWaitMs", overview->short_wait_ns, MS_DECIMALS);
}

static void put_if_known(struct json *json, const char *key, bool known, int64_t value)
{
	if (known)
		json_signed(json, key, value);
	else
		json_null(json, key);
}

static void put_stacks(const struct info *info, struct json *json)
{
	const struct overview *overview = &info->overview;
	json_unsigned(json, "stacks", overview->stack_count);
	put_if_known(json, "wholeStacks", info->knows_whole_stacks, overview->stack_count - overview->truncated_stacks);
	put_if_known(json, "approximateStacks", overview->unwound_stacks, overview->approximate_stacks);
	json_unsigned(json, "frames", overview->frame_count);
	json_unsigned(json, "namedFrames", overview->named_frames);
	json_begin_array(json, "modulesWithoutSymbols");
	for (size_t i = 0; i < overview->module_count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "module", overview->modules[i].module);
		json_unsigned(json, "unnamedFrames", overview->modules[i].unnamed_frames);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_process(const struct process_overview *row, struct json *json)
{
	json_begin_object(json, NULL);
	json_unsigned(json, "pid", row->process->pid);
	json_string(json, "name", row->process->name);
	json_string(json, "commandLine", row->process->command_line);
	json_string(json, "containerId", row->process->container_id);
	put_if_known(json, "exitCode", row->has_status && !row->signal, row->exit_code);
	put_if_known(json, "signal", row->has_status && row->signal, row->signal);
	json_scaled(json, "cpuMs", row->cpu_ns, MS_DECIMALS);
	json_unsigned(json, "samples", row->cpu_samples);
	json_unsigned(json, "events", row->event_count);
	json_begin_object(json, "gc");
	json_unsigned(json, "count", row->gc_count);
	json_begin_array(json, "byGeneration");
	for (size_t i = 0; i < GC_GENERATIONS; i++)
		json_unsigned(json, NULL, row->gcs_by_generation[i]);
	json_end_array(json);
	json_scaled(json, "pauseMs", row->gc_pause_ns, MS_DECIMALS);
	json_scaled(json, "longestPauseMs", row->longest_gc_pause_ns, MS_DECIMALS);
	json_end_object(json);
	json_end_object(json);
}

void info_put_json(const struct info *info, struct buffer *out)
{
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	put_trace(info, &json);
	put_events(info, &json);
	put_stacks(info, &json);
	json_begin_array(&json, "processes");
	for (size_t i = 0; i < info->overview.process_count; i++)
		put_process(&info->overview.processes[i], &json);
	json_end_array(&json);
	json_end_object(&json);
	buffer_u8(out, '\n');
}
