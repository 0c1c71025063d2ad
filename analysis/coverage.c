#include "analysis/coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "trace/sampling.h"

static void add_name(struct buffer *list, const char *name)
{
	buffer_printf(list, "%s%s", list->size ? ", " : "", name);
}

static void show_names(struct result *result, const char *title, struct buffer *list)
{
	if (list->size)
		result_show_fact(result, title, VALUE_TEXT(buffer_string(list)));
}

static void put_switches(const struct trace_contents *contents, struct result *result)
{
	struct result_value *list =
		result_put(&result->root, "switchedOn", contents->switch_count ? VALUE_LIST : VALUE_NULL);
	CLEANUP(buffer_free) struct buffer profiles = { 0 };
	for (size_t i = 0; i < contents->switch_count; i++) {
		const struct switched_on *on = &contents->switches[i];
		bool is_provider = strcmp(on->kind, SWITCH_PROVIDER) == 0;
		char keywords[24]; // Text, since readers of JSON keep only 53 bits of a number.
		snprintf(keywords, sizeof(keywords), "0x%" PRIx64, on->keywords);
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		result_put(row, "kind", VALUE_TEXT(on->kind));
		result_put(row, "name", VALUE_TEXT(on->name));
		result_put(row, "keywords", is_provider ? VALUE_TEXT(keywords) : VALUE_NULL);
		result_put(row, "level", is_provider ? VALUE_INTEGER(on->level) : VALUE_NULL);
		if (strcmp(on->kind, SWITCH_PROFILE) == 0)
			add_name(&profiles, on->name);
	}
	show_names(result, "Profiles", &profiles);
}

void coverage_put(const struct trace *trace, struct result *result)
{
	put_switches(trace_contents(trace), result);
	struct result_value *record = result_put(&result->root, "recorded", VALUE_RECORD);
	CLEANUP(buffer_free) struct buffer some = { 0 };
	CLEANUP(buffer_free) struct buffer none = { 0 };
	CLEANUP(buffer_free) struct buffer not_recorded = { 0 };
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++) {
		enum recorded recorded = trace_recorded(trace, info->need, NULL);
		result_put(record, info->name,
			   recorded == RECORDED_UNKNOWN ? VALUE_NULL : VALUE_TRUTH(recorded == RECORDED_YES));
		if (recorded == RECORDED_YES)
			add_name(trace_has_events(trace, info->need) ? &some : &none, info->name);
		else if (recorded == RECORDED_NO)
			add_name(&not_recorded, info->name);
	}
	if (!trace_contents(trace)->switch_count)
		return;
	show_names(result, "Recorded", &some);
	show_names(result, "Recorded, but none", &none);
	show_names(result, "Not recorded", &not_recorded);
}

void coverage_explain_absence(const struct trace_scan *scan, unsigned needs, struct result *result)
{
	struct result_value events = VALUE_TEXT(trace_need_info(needs)->events);
	const char *sampling_note =
		trace_sampling_note(scan->trace, needs | (scan->scope->estimate ? NEED_REQUESTS : 0), scan->scope);
	if (sampling_note)
		result_warn(result, VALUE_TEXT(sampling_note));
	else if (trace_scope_recorded(scan->trace, needs, scan->scope) == RECORDED_NO)
		result_warn(result,
			    SENTENCE("Not recorded for the chosen processes: {}. They are not .NET, or their runtime "
				     "was not reached or lacks these events; see rec-trace info.",
				     events));
	else if (!trace_has_events(scan->trace, needs))
		result_show_line(result, SENTENCE("None: the recording had {} switched on, and saw none.", events));
}
