#include "analysis/diagnosis/finding_output.h"

#include "analysis/command.h"
#include "analysis/pods.h"
#include "analysis/values.h"

#define BRIEF_WHOLE_FINDINGS 3
#define BRIEF_FINDINGS 5
#define BRIEF_EVIDENCE 2

static size_t number_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
	size_t index = 0;
	while (diagnosis->findings[index] != finding)
		index++;
	return index + 1;
}

static const struct trace_host *host_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
	return process_key_host(diagnosis->scan->trace, finding->key);
}

static void put_next(const struct diagnosis *diagnosis, const struct finding *finding, struct result_value *row)
{
	const struct trace_host *host = host_of(diagnosis, finding);
	if (finding->next_profile) {
		CLEANUP(freep)
		char *command = xasprintf("sudo rec-trace --profile %s --pid %u --duration 60s%s%s",
					  finding->next_profile, (uint32_t)finding->key, host->label ? "  # on " : "",
					  host->label ? host->machine : "");
		result_put(row, "next", VALUE_TEXT(command));
		return;
	}
	const char **words = NULL, *all = (const char *)finding->next.data;
	size_t count = 0, capacity = 0;
	for (size_t at = 0; at < finding->next.size; at += strlen(all + at) + 1)
		*ARRAY_PUSH(words, count, capacity) = all + at;
	if (!count)
		*ARRAY_PUSH(words, count, capacity) = "report";
	struct pid_text pid = pid_text(host, finding->key);
	if (diagnosis->use->busy_process_count != 1) {
		*ARRAY_PUSH(words, count, capacity) = "--process";
		*ARRAY_PUSH(words, count, capacity) = pid.text;
	}
	*ARRAY_PUSH(words, count, capacity) = NULL;
	CLEANUP(freep) char *command = next_command(diagnosis->scan, words[0], words + 1);
	result_put(row, "next", VALUE_TEXT(command));
	free(words);
}

static void put_finding(const struct diagnosis *diagnosis, const struct finding *finding, struct result_value *row)
{
	const struct trace_frame *place = finding->place;
	result_put(row, "kind", VALUE_TEXT(finding_kind_name(finding->kind)));
	result_put(row, "severity", VALUE_TEXT(finding->is_high ? "high" : "low"));
	result_put(row, "pid", VALUE_PID_ON(host_of(diagnosis, finding), (uint32_t)finding->key));
	struct process_work work = diagnosis_work(diagnosis, finding->key);
	result_put(row, "process", VALUE_TEXT(work.name));
	result_put_pod(row, &work.pod);
	result_put_text_only(row, "label", VALUE_TEXT(work.pod.label ?: work.name));
	result_put(row, "lostMs", VALUE_TIME(finding->lost_ns));
	if (finding->grown_bytes)
		result_put(row, "grownBytes", VALUE_BYTES(finding->grown_bytes));
	result_put(row, "summary", *result_get(&finding->words.root, "summary"));
	result_put(row, "function", VALUE_TEXT(place ? trace_frame_function(place)->function : NULL));
	result_put(row, "shortName", VALUE_TEXT(place ? trace_frame_joined(place)->short_name : NULL));
	result_put_line(row, place ?: &(struct trace_frame){ 0 });
	const struct trace_route *route = place && place->line ? NULL : thread_use_route_of(diagnosis->use, finding);
	result_put(row, "route", VALUE_TEXT(route ? route->title : NULL));
	result_put(row, "evidence", *result_get(&finding->words.root, "evidence"));
	result_put(row, "symptomOf",
		   finding->cause ? VALUE_INTEGER(number_of(diagnosis, finding->cause) - 1) : VALUE_NULL);
	put_next(diagnosis, finding, row);
}

// "Pricing.cs:88, in Shop!Pricing.Quote"
static const char *place_text(struct buffer *text, const struct trace_frame *place)
{
	if (place->line) {
		put_line_text(text, place);
		buffer_text(text, ", in ");
	}
	buffer_text(text, trace_frame_title(place));
	return buffer_string(text);
}

// With no evidence to show, it is one line.
static void show_finding(const struct diagnosis *diagnosis, const struct finding *finding,
			 const struct result_value *row, size_t evidence_limit, struct result *result)
{
	CLEANUP(buffer_free) struct buffer place = { 0 };
	CLEANUP(buffer_free) struct buffer ending = { 0 };
	if (finding->cause)
		buffer_printf(&ending, "; a symptom of %zu", number_of(diagnosis, finding->cause));
	if (finding->place && !evidence_limit)
		buffer_printf(&ending, "; at %s", place_text(&place, finding->place));
	result_show_line(
		result,
		SENTENCE("{}. {} ({}): {} {} in {} ({}){}", VALUE_COUNT(number_of(diagnosis, finding)),
			 *result_get(row, "kind"), *result_get(row, "severity"),
			 finding->grown_bytes ? VALUE_BYTES(finding->grown_bytes) : VALUE_TIME(finding->lost_ns),
			 VALUE_TEXT(finding->grown_bytes ? "of growth" : "lost"), *result_get(row, "label"),
			 *result_get(row, "pid"), VALUE_TEXT(buffer_string(&ending))));
	if (!evidence_limit)
		return;
	result_show_line(result, SENTENCE("   {}", *result_get(row, "summary")));
	if (finding->place)
		result_show_line(result, SENTENCE("   At:       {}", VALUE_TEXT(place_text(&place, finding->place))));
	else if (!finding->next_profile && finding->kind != FINDING_CPU_STARVED &&
		 finding->kind != FINDING_CPU_THROTTLED)
		result_show_line(
			result,
			VALUE_TEXT("   At:       unknown, as the trace has no stack of it with the app's own code"));
	if (finding->place && frame_is_generated(finding->place))
		result_show_line(result, VALUE_TEXT("             Generated code has no lines. The JIT may have "
						    "inlined the handler into it."));
	if (result_get(row, "route")->text)
		result_show_line(result, SENTENCE("   Route:    {}", *result_get(row, "route")));
	const struct result_value *evidence = result_get(row, "evidence");
	for (size_t i = 0; i < MIN(evidence->item_count, evidence_limit); i++)
		result_show_line(result,
				 SENTENCE("   {} {}", VALUE_TEXT(i ? "         " : "Evidence:"), *evidence->items[i]));
	result_show_line(result, SENTENCE("   Next:     {}", *result_get(row, "next")));
}

static void show_findings(const struct diagnosis *diagnosis, bool is_brief, const struct result_value *rows,
			  struct result *result)
{
	if (!diagnosis->finding_count)
		result_show_line(result,
				 VALUE_TEXT(diagnosis->checked_kinds ? "Nothing found." : "Nothing could be checked."));
	else if (!diagnosis->findings[0]->is_high)
		result_show_line(result, VALUE_TEXT("Nothing of high severity found."));
	size_t shown = is_brief ? MIN(diagnosis->finding_count, BRIEF_FINDINGS) : diagnosis->finding_count;
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = diagnosis->findings[i];
		bool is_whole = i < BRIEF_WHOLE_FINDINGS && (!i || (finding->is_high && !finding->cause));
		show_finding(diagnosis, finding, rows->items[i],
			     !is_brief	? SIZE_MAX
			     : is_whole ? BRIEF_EVIDENCE
					: 0,
			     result);
		if (!is_brief)
			result_show_line(result, VALUE_TEXT(""));
	}
	if (!is_brief || !shown)
		return;
	CLEANUP(freep) char *command = NEXT_COMMAND(diagnosis->scan, "diagnose");
	result_show_line(result, SENTENCE("In full: {}", VALUE_TEXT(command)));
}

static void show_coverage(const struct diagnosis *diagnosis, bool is_brief, struct result *result)
{
	struct result_value *checked = result_put(&result->root, "checked", VALUE_LIST);
	struct result_value *unchecked = result_put_text_only(&result->root, "unchecked", VALUE_LIST);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		result_put(diagnosis->checked_kinds & FINDING_BIT(kind) ? checked : unchecked, NULL,
			   VALUE_TEXT(finding_kind_name(kind)));
	if (checked->item_count && (!is_brief || !diagnosis->finding_count))
		result_show_line(result, SENTENCE("Checked: {}", *checked));
	if (!diagnosis->not_checked->item_count)
		return;
	if (is_brief) {
		result_show_line(result, SENTENCE("Not checked: {}", *unchecked));
		bool is_explained = diagnosis->finding_count && diagnosis->findings[0]->is_high;
		if (diagnosis->next_recording && !is_explained)
			result_show_line(result, *result_get(diagnosis->next_recording, "reason"));
		return;
	}
	result_show_line(result, VALUE_TEXT("Not checked:"));
	for (size_t i = 0; i < diagnosis->not_checked->item_count; i++) {
		const struct result_value *row = diagnosis->not_checked->items[i];
		result_show_line(result, SENTENCE("   {}: {}", *result_get(row, "kind"), *result_get(row, "reason")));
	}
	if (diagnosis->not_checked->item_count > (size_t)__builtin_popcount(diagnosis->kinds_beyond_triage))
		result_show_line(result, VALUE_TEXT("A recording with --profile triage, as root, holds what each check "
						    "but await needs."));
}

void findings_put(const struct diagnosis *diagnosis, bool is_brief, struct result_value *findings,
		  struct result *result)
{
	const struct trace_frame *lineless = NULL;
	const struct process_use *nameless = NULL;
	for (size_t i = 0; i < diagnosis->finding_count; i++) {
		const struct finding *finding = diagnosis->findings[i];
		put_finding(diagnosis, finding, result_put(findings, NULL, VALUE_RECORD));
		if (!lineless && finding->place && finding->place->is_app_code && !finding->place->line &&
		    !frame_is_generated(finding->place))
			lineless = finding->place;
		const struct process_use *process = map_get(&diagnosis->use->processes, finding->key);
		if (!nameless && !finding->place && !finding->next_profile && finding->kind != FINDING_CPU_STARVED &&
		    process && process->unnamed_ns > process->work.cpu_ns / 4)
			nameless = process;
	}
	if (nameless)
		result_warn(result, SENTENCE("Places are missing, because {} of the CPU time of {} is in code without "
					     "names. A runtime "
					     "that is short of CPU is slow to give them: record for longer.",
					     VALUE_SHARE(nameless->unnamed_ns, nameless->work.cpu_ns),
					     VALUE_TEXT(nameless->work.name)));
	if (lineless)
		result_warn(result,
			    SENTENCE("The line in {} is not known. rec-trace info says which modules have lines.",
				     VALUE_TEXT(trace_frame_title(lineless))));
	show_findings(diagnosis, is_brief, findings, result);
	show_coverage(diagnosis, is_brief, result);
}
