// The verb `diagnose`: it answers the questions of all rules in one scan, runs the rules, and ranks their findings.
#include "analysis/diagnosis/finding_output.h"
#include "analysis/diagnosis/ranking.h"
#include "trace/functions.h"
#include "trace/sampling.h"
#include "trace/symbol_source.h"

#define MAX_SILENT_RUNTIMES 3
#define MAX_QUESTIONS (FINDING_KIND_COUNT * MAX_RULE_INPUTS + 1)

struct shared_question {
	struct rule_input input;
	struct question question;
	struct error *absence; // Why it has no answer, or NULL.
};

struct diagnose {
	bool is_brief;
	struct shared_question questions[MAX_QUESTIONS];
	size_t question_count;
};

static const struct rule_input base_input = { .analysis = &thread_use_analysis };

static struct shared_question *question_for(struct diagnose *diagnose, const struct rule_input *input)
{
	struct shared_question *shared = diagnose->questions;
	for (; shared < diagnose->questions + diagnose->question_count; shared++)
		if (shared->input.analysis == input->analysis && shared->input.prepare == input->prepare)
			return shared;
	diagnose->question_count++;
	*shared = (struct shared_question){ *input, .question = question_create(input->analysis) };
	if (input->prepare)
		input->prepare(&shared->question);
	return shared;
}

// What was not recorded leaves the other questions their answers.
static int tolerate_absence(struct shared_question *shared, int rc, const struct error *err)
{
	if (rc != -ENODATA)
		return rc;
	shared->absence = xmemdup(err, sizeof(*err));
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct diagnose *diagnose = state;
	const struct trace_contents *contents = trace_contents(scan->trace);
	for (size_t i = 0; i < contents->process_count; i++)
		if (contents->processes[i]->runtime.version)
			trace_skip_lines_outside_app(scan->trace);
	question_for(diagnose, &base_input);
	for (const struct diagnosis_rule *const *rule = diagnosis_rules; *rule; rule++)
		for (size_t i = 0; i < MAX_RULE_INPUTS && (*rule)->inputs[i].analysis; i++)
			question_for(diagnose, &(*rule)->inputs[i]);
	int rc = 0;
	for (size_t i = 0; i < diagnose->question_count && rc == 0; i++) {
		struct shared_question *shared = &diagnose->questions[i];
		rc = tolerate_absence(shared, question_begin(&shared->question, scan, err), err);
	}
	return rc;
}

static void run_rule(struct diagnose *diagnose, const struct diagnosis_rule *rule, struct diagnosis *diagnosis)
{
	const struct question *inputs[MAX_RULE_INPUTS] = { 0 };
	diagnosis->kind = rule->kind;
	diagnosis->checked_kinds |= FINDING_BIT(rule->kind);
	for (size_t i = 0; i < MAX_RULE_INPUTS && rule->inputs[i].analysis; i++) {
		struct shared_question *shared = question_for(diagnose, &rule->inputs[i]);
		unsigned needs = rule->inputs[i].analysis->needs;
		if (needs && !rule->inputs[i].is_optional && !diagnosis_require(diagnosis, needs))
			return;
		if (!shared->absence) {
			inputs[i] = &shared->question;
		} else if (!rule->inputs[i].is_optional) {
			char *cause = shared->absence->cause;
			*cause = *cause >= 'a' && *cause <= 'z' ? *cause - 'a' + 'A' : *cause;
			diagnosis_not_checked(diagnosis, SENTENCE("{}.", VALUE_TEXT(cause)));
			return;
		}
	}
	rule->check(diagnosis, inputs);
}

// A kind counts as checked if it was for any process.
static void warn_of_silent_runtimes(const struct diagnosis *diagnosis, struct result *result)
{
	const struct trace *trace = diagnosis->scan->trace;
	const struct trace_contents *contents = trace_contents(trace);
	if (!(diagnosis->checked_kinds & FINDING_BIT(FINDING_GC)))
		return;
	for (size_t i = 0, count = 0; i < contents->process_count && count < MAX_SILENT_RUNTIMES; i++) {
		const struct trace_process *process = contents->processes[i];
		const struct process_use *use = map_get(&diagnosis->use->processes, process->key);
		if (!use->is_managed || use->work.name != process->name ||
		    trace_recorded(trace, NEED_GC, process) == RECORDED_YES)
			continue;
		result_warn(
			result,
			SENTENCE("The runtime of {} ({}) gave no events, so only its CPU time and waits were checked.",
				 VALUE_TEXT(trace_process_label(process)), VALUE_PID(process)));
		count++;
	}
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	struct diagnose *diagnose = state;
	for (const char *warning; (warning = trace_take_symbol_warning(scan->trace));)
		result_warn(result, VALUE_TEXT(warning));
	for (size_t i = 0; i < diagnose->question_count; i++) {
		struct shared_question *shared = &diagnose->questions[i];
		int rc = shared->absence ? 0
					 : tolerate_absence(shared, question_finish(&shared->question, scan, err), err);
		if (rc < 0)
			return rc;
	}
	struct result_value *findings = result_put(&result->root, "findings", VALUE_LIST);
	CLEANUP(diagnosis_free)
	struct diagnosis diagnosis = { scan, question_for(diagnose, &base_input)->question.state,
				       .not_checked = result_put(&result->root, "notChecked", VALUE_LIST) };
	for (const struct diagnosis_rule *const *rule = diagnosis_rules; *rule; rule++)
		run_rule(diagnose, *rule, &diagnosis);
	warn_of_silent_runtimes(&diagnosis, result);
	const char *note = trace_sampling_note(
		scan->trace, NEED_REQUESTS | NEED_EXCEPTIONS | NEED_ALLOCATIONS | NEED_AWAITS, scan->scope);
	if (note && !diagnose->is_brief) // A recording's summary has it among its notes.
		result_warn(result, VALUE_TEXT(note));
	trace_join_functions(scan->trace);
	diagnosis_rank(&diagnosis);
	if (diagnosis.use->sample_count)
		result_rests_on(result, diagnosis.use->sample_count, "CPU samples and waits", ENOUGH_SAMPLES);
	findings_put(&diagnosis, diagnose->is_brief, findings, result);
	return 0;
}

static void release(void *state)
{
	struct diagnose *diagnose = state;
	for (size_t i = 0; i < diagnose->question_count; i++) {
		question_free(&diagnose->questions[i].question);
		free(diagnose->questions[i].absence);
	}
}

static const struct analysis_parameter parameters[] = {
	{ "brief", 0, PARAMETER_FLAG, NULL, "Show only the worst findings, as at the end of a recording",
	  offsetof(struct diagnose, is_brief) },
	{ 0 },
};

const struct analysis diagnose_analysis = {
	.name = "diagnose",
	.description = "Says what is wrong, what it costs and where in the app it is.",
	.parameters = parameters,
	.reads_requests = true,
	.state_size = sizeof(struct diagnose),
	.begin = begin,
	.finish = finish,
	.release = release,
};
