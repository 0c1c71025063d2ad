#include <assert.h>

#include "analysis/analysis.h"
#include "analysis/command.h"
#include "analysis/coverage.h"
#include "trace/symbol_source.h"

struct question question_create(const struct analysis *analysis)
{
	return (struct question){ analysis, xcalloc(1, analysis->state_size), .result = RESULT_EMPTY };
}

void question_free(struct question *question)
{
	if (question->state && question->analysis->release)
		question->analysis->release(question->state);
	free(TAKE(question->state));
	free(TAKE(question->failure));
	result_free(&question->result);
}

void *question_parameter(struct question *question, const char *name)
{
	const struct analysis_parameter *parameter = question->analysis->parameters;
	while (parameter->name && strcmp(parameter->name, name) != 0)
		parameter++;
	assert(parameter->name);
	return (char *)question->state + parameter->offset;
}

int question_begin(struct question *question, struct trace_scan *scan, struct error *err)
{
	const struct analysis *analysis = question->analysis;
	int rc = analysis->needs ? trace_require(scan->trace, analysis->needs, err) : 0;
	return rc ?: analysis->begin(question->state, scan, err);
}

void result_warn_of_loss(struct result *result, const struct trace *trace)
{
	const struct trace_contents *contents = trace_contents(trace);
	if (contents->lost_count)
		result_warn(result, SENTENCE("The recording lost {}{} events; see rec-trace info.",
					     VALUE_TEXT(contents->lost_is_lower_bound ? "at least " : ""),
					     VALUE_COUNT(contents->lost_count)));
	else if (contents->has_uncounted_gap)
		result_warn(result, VALUE_TEXT(UNCOUNTED_WARNING));
}

void result_warn_of_scope(struct result *result, const struct trace_scope *scope)
{
	for (size_t i = 0; i < scope->notice_count; i++)
		result_warn(result, VALUE_TEXT(scope->notices[i]));
	if (scope->warning)
		result_warn(result, VALUE_TEXT(scope->warning));
}

int question_finish(struct question *question, const struct trace_scan *scan, struct error *err)
{
	question->result.damage = trace_contents(scan->trace)->warning;
	if (!question->analysis->explains_loss)
		result_warn_of_loss(&question->result, scan->trace);
	int rc = question->analysis->finish ? question->analysis->finish(question->state, scan, &question->result, err)
					    : 0;
	if (rc == 0 && question->analysis->needs)
		coverage_explain_absence(scan, question->analysis->needs, &question->result);
	for (const char *warning; rc == 0 && (warning = trace_take_symbol_warning(scan->trace));)
		result_warn(&question->result, VALUE_TEXT(warning));
	return rc;
}

static int count_event(void *count, const struct trace_event *event)
{
	(void)event;
	++*(uint64_t *)count;
	return 0;
}

static void state_scope(struct question *question, const struct trace_scan *scan, uint64_t event_count)
{
	struct result *result = &question->result;
	if (!result->basis.what)
		result_rests_on(result, event_count, "events", 0);
	const struct result_basis *basis = &result->basis;
	result_warn_of_scope(result, scan->scope);
	struct result_value *record = result_put(&result->root, "scope", VALUE_RECORD);
	const struct result_value *words = scope_describe(scan->trace, scan->scope, record);
	const struct result_value *count = result_put(record, "count", VALUE_COUNT(basis->count));
	const struct result_value *what = result_put(record, "countOf", VALUE_TEXT(basis->what));
	result_put(record, "thin", VALUE_TRUTH(basis->count < basis->enough));
	if (scan->scope->options.root && !question->analysis->follows_root)
		result_warn(result,
			    VALUE_TEXT("--root selects what is summed by stack. Figures that have no stack, such as "
				       "collections, counters and the lengths of requests, are not cut down to it."));
	const char *callers_warning = trace_callers_warning(scan->trace, scan->scope);
	if (callers_warning && (question->analysis->follows_root || scan->scope->options.root))
		result_warn(result, VALUE_TEXT(callers_warning));
	if (!result->scope_line)
		result->scope_line =
			result_put_text_only(record, "line", SENTENCE("Scope: {}; {}: {}", *words, *what, *count));
	if (basis->count && basis->count < basis->enough)
		result_warn(result,
			    SENTENCE("This is thin: with fewer than {} {}, take the figures as rough. Record for "
				     "longer, or widen the scope.",
				     VALUE_COUNT(basis->enough), *what));
	else if (basis->count < basis->enough)
		result_warn(result, SENTENCE("The scope holds no {}.", *what));
}

static int keep_failure(struct question *question, int rc, const struct error *err)
{
	if (rc == 0 || !question->may_fail)
		return rc;
	question->failure = xmemdup(err, sizeof(*err));
	return 0;
}

int questions_answer(struct question *questions, size_t count, struct trace *trace, const struct trace_scope *scope,
		     struct error *err)
{
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = scope };
	const struct trace_contents *contents = trace_contents(trace);
	CLEANUP(freep) bool *counted = xcalloc(contents->type_count + 1, sizeof(*counted));
	for (size_t i = 0; i < contents->type_count; i++)
		counted[i] = !contents->types[i]->is_bookkeeping;
	int rc = 0;
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = keep_failure(&questions[i], question_begin(&questions[i], &scan, err), err);
	uint64_t event_count = 0;
	trace_scan_add(&scan, (struct trace_listener){ count_event, &event_count, .types = counted,
						       .follows_root = true, .takes_file_order = true });
	if (rc == 0)
		rc = trace_scan_run(&scan, err);
	for (size_t i = 0; i < count && rc == 0; i++) {
		if (!questions[i].failure)
			rc = keep_failure(&questions[i], question_finish(&questions[i], &scan, err), err);
		if (rc == 0 && !questions[i].failure)
			state_scope(&questions[i], &scan, event_count);
	}
	return rc;
}
