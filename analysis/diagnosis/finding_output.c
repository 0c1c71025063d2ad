#include "analysis/diagnosis/finding_output.h"

#include "analysis/values.h"
#include "trace/functions.h"

static void put_finding(const struct diagnosis *diagnosis, const struct finding *finding, struct result_value *row,
			struct result *result)
{
	const struct trace_frame *place = finding->place;
	result_put(row, "kind", VALUE_TEXT(finding_kind_name(finding->kind)));
	result_put(row, "severity", VALUE_TEXT(finding->is_high ? "high" : "low"));
	result_put(row, "pid", VALUE_INTEGER(finding->pid));
	result_put(row, "lostMs", VALUE_TIME(finding->lost_ns));
	const struct result_value *summary = result_put(row, "summary", *result_get(&finding->words.root, "summary"));
	result_put(row, "function", VALUE_TEXT(place ? trace_frame_function(place)->function : NULL));
	result_put_line(row, place ?: &(struct trace_frame){ 0 });
	const struct result_value *evidence =
		result_put(row, "evidence", *result_get(&finding->words.root, "evidence"));
	result_put(row, "next", VALUE_TEXT(finding->next));

	result_show_line(result, SENTENCE("{} ({}) in {} ({}), {} lost: {}",
					  VALUE_TEXT(finding_kind_name(finding->kind)), *result_get(row, "severity"),
					  VALUE_TEXT(diagnosis_work(diagnosis, finding->pid).name),
					  VALUE_INTEGER(finding->pid), VALUE_TIME(finding->lost_ns), *summary));
	if (place)
		result_show_line(result, SENTENCE("  {}:{} {}", *result_get(row, "file"), *result_get(row, "line"),
						  VALUE_TEXT(trace_frame_title(place))));
	for (size_t i = 0; i < evidence->item_count; i++)
		result_show_line(result, SENTENCE("  {}", *evidence->items[i]));
	result_show_line(result, SENTENCE("  rec-trace {}", VALUE_TEXT(finding->next)));
}

void findings_put(const struct diagnosis *diagnosis, struct result_value *findings, struct result *result)
{
	trace_join_functions(diagnosis->scan->trace);
	for (size_t i = 0; i < diagnosis->finding_count; i++)
		put_finding(diagnosis, diagnosis->findings[i], result_put(findings, NULL, VALUE_RECORD), result);
	if (!diagnosis->finding_count)
		result_show_line(result, VALUE_TEXT("Nothing found."));
	for (size_t i = 0; i < diagnosis->not_checked->item_count; i++)
		result_show_line(result, SENTENCE("Not checked: {}", *diagnosis->not_checked->items[i]));
}
