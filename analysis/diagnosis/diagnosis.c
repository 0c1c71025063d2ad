#include "analysis/diagnosis/diagnosis.h"

#include <stdarg.h>

#include "analysis/diagnosis/ranking.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[FINDING_KIND_COUNT] = {
		[FINDING_CPU] = "cpu",
		[FINDING_CPU_THROTTLED] = "cpu-throttled",
		[FINDING_CPU_STARVED] = "cpu-starved",
		[FINDING_GC] = "gc",
		[FINDING_LARGE_OBJECTS] = "large-objects",
		[FINDING_EXCEPTIONS] = "exceptions",
		[FINDING_LOCK] = "lock",
		[FINDING_DEADLOCK] = "deadlock",
		[FINDING_THREAD_POOL] = "thread-pool",
		[FINDING_AWAIT] = "await",
		[FINDING_DEPENDENCY] = "dependency",
		[FINDING_MANY_CALLS] = "many-calls",
		[FINDING_DISK] = "disk",
		[FINDING_JIT] = "jit",
		[FINDING_LEAK] = "leak",
		[FINDING_NATIVE_LEAK] = "native-leak",
	};
	return names[kind];
}

struct process_work diagnosis_work(const struct diagnosis *diagnosis, uint64_t key)
{
	const struct process_use *process = map_get(&diagnosis->use->processes, key);
	return process ? process->work : (struct process_work){ key, .name = "" };
}

struct process_work diagnosis_work_with(const struct diagnosis *diagnosis, uint64_t key, unsigned needs)
{
	const struct trace_scan *scan = diagnosis->scan;
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct process_work work = diagnosis_work(diagnosis, key);
	uint64_t duration_ns = 0;
	for (size_t i = 0; contents->is_set && i < contents->process_count; i++)
		if (contents->processes[i]->key == key)
			duration_ns = MAX(duration_ns, trace_scope_process_ns_with(scan->scope, scan->trace,
										   contents->processes[i], needs));
	work.duration_ns = duration_ns ?: work.duration_ns;
	return work;
}

uint64_t diagnosis_stall_ns(const struct diagnosis *diagnosis, uint64_t key, uint64_t stall_ns)
{
	struct process_work work = diagnosis_work(diagnosis, key);
	if (work.busy_ns <= work.duration_ns || !work.duration_ns)
		return stall_ns;
	return (double)MIN(stall_ns, work.duration_ns) / work.duration_ns * work.busy_ns;
}

const struct trace_scan *diagnosis_scan(const struct diagnosis *diagnosis)
{
	return diagnosis->scan;
}

struct finding *diagnosis_add(struct diagnosis *diagnosis, uint64_t key, uint64_t lost_ns, struct result_value summary)
{
	struct finding *finding = xmalloc(sizeof(*finding));
	*finding = (struct finding){ diagnosis->kind, key, lost_ns, .causes = usual_symptoms(diagnosis->kind),
				     .words = RESULT_EMPTY };
	result_put(&finding->words.root, "summary", summary);
	result_put(&finding->words.root, "evidence", VALUE_LIST);
	return *ARRAY_PUSH(diagnosis->findings, diagnosis->finding_count, diagnosis->finding_capacity) = finding;
}

void finding_add_evidence(struct finding *finding, struct result_value sentence)
{
	result_put((struct result_value *)result_get(&finding->words.root, "evidence"), NULL, sentence);
}

void finding_set_next(struct finding *finding, const char *verb, ...)
{
	finding->next.size = 0;
	va_list arguments;
	va_start(arguments, verb);
	for (const char *word = verb; word; word = va_arg(arguments, const char *))
		buffer_put(&finding->next, word, strlen(word) + 1);
	va_end(arguments);
}

void finding_set_next_recording(struct finding *finding, const char *profile)
{
	finding->next_profile = profile;
}

bool diagnosis_require(struct diagnosis *diagnosis, unsigned needs)
{
	enum recorded recorded = trace_scope_recorded(diagnosis->scan->trace, needs, diagnosis->scan->scope);
	if (recorded == RECORDED_YES)
		return true;
	struct result_value events = VALUE_TEXT(trace_need_info(needs)->events);
	diagnosis_not_checked(
		diagnosis,
		recorded == RECORDED_NO
			? SENTENCE("It needs {}, which were not recorded.", events)
			: SENTENCE("It needs {}. The trace has none, and they may not have been recorded.", events));
	return false;
}

void diagnosis_not_checked(struct diagnosis *diagnosis, struct result_value reason)
{
	diagnosis->checked_kinds &= ~FINDING_BIT(diagnosis->kind);
	struct result_value *row = result_put(diagnosis->not_checked, NULL, VALUE_RECORD);
	result_put(row, "kind", VALUE_TEXT(finding_kind_name(diagnosis->kind)));
	result_put(row, "reason", reason);
}

void diagnosis_needs_profile(struct diagnosis *diagnosis, const char *reason, const char *profile)
{
	const struct process_use *process, *managed = NULL;
	size_t count = 0;
	MAP_FOR_EACH(process, &diagnosis->use->processes) {
		managed = process->is_managed ? process : managed;
		count += process->is_managed;
	}
	struct result_value pid = count == 1 ? VALUE_INTEGER((uint32_t)managed->work.key) : VALUE_TEXT("PID");
	diagnosis_not_checked(diagnosis,
			      SENTENCE("{} Record it next: sudo rec-trace --profile {} --pid {} --duration 10s",
				       VALUE_TEXT(reason), VALUE_TEXT(profile), pid));
	diagnosis->kinds_beyond_triage |= FINDING_BIT(diagnosis->kind);
	if (count)
		diagnosis->next_recording = diagnosis->not_checked->items[diagnosis->not_checked->item_count - 1];
}

size_t diagnosis_keep_first(struct diagnosis *diagnosis, size_t count)
{
	while (diagnosis->finding_count > count) {
		struct finding *finding = diagnosis->findings[--diagnosis->finding_count];
		result_free(&finding->words);
		buffer_free(&finding->next);
		free(finding);
	}
	return diagnosis->finding_count;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	diagnosis_keep_first(diagnosis, 0);
	free(diagnosis->findings);
}
