// The verb of each analysis.
#include "cli/analyze.h"

#include "cli/arguments.h"
#include "cli/comparison_page.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/output_choice.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "render/result_output.h"
#include "viewer/reports.h"

struct analyze_options {
	struct trace_options trace;
	struct question *question;
	bool wants_page;
	const char *output;
};

static int key_of(const struct analysis *analysis, const struct analysis_parameter *parameter)
{
	return parameter->letter ?: OPTION_VERB_FIRST + (int)(parameter - analysis->parameters);
}

static struct argp_option *list_options(const struct analysis *analysis, bool may_write_file)
{
	static const struct argp_option writing[] = {
		{ "format", 'f', "html", 0, "Write a page with a flame graph of the changes", 0 },
		{ "output", 'o', "FILE", 0, OUTPUT_CHOICE_HELP, 0 },
	};
	static const struct argp_option shared[] = { TRACE_SCOPE_OPTIONS, TRACE_JSON_OPTION, { 0 } };
	static const struct argp_option comparing[] = { TRACE_COMPARISON_OPTIONS };
	struct argp_option *options = NULL;
	size_t count = 0, capacity = 0;
	for (const struct analysis_parameter *p = analysis->parameters; p && p->name; p++)
		*ARRAY_PUSH(options, count, capacity) =
			(struct argp_option){ p->name, key_of(analysis, p), p->value_name, 0, p->help, 0 };
	for (size_t i = 0; analysis->take_baseline && i < ARRAY_SIZE(comparing); i++)
		*ARRAY_PUSH(options, count, capacity) = comparing[i];
	for (size_t i = 0; analysis->take_baseline && may_write_file && i < ARRAY_SIZE(writing); i++)
		*ARRAY_PUSH(options, count, capacity) = writing[i];
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		*ARRAY_PUSH(options, count, capacity) = shared[i];
	return options;
}

struct argp_option *analyze_list_options(const struct analysis *analysis)
{
	return list_options(analysis, false);
}

static int set_parameter(struct question *question, const struct analysis_parameter *parameter, const char *value,
			 struct error *err)
{
	void *member = question_parameter(question, parameter->name);
	if (parameter->type == PARAMETER_FLAG) {
		*(bool *)member = true;
		return 0;
	}
	if (parameter->type == PARAMETER_TEXT) {
		*(const char **)member = value;
		return 0;
	}
	CLEANUP(freep) char *option = xasprintf("--%s", parameter->name);
	if (parameter->type == PARAMETER_DURATION)
		return parse_duration(option, value, member, err);
	if (parameter->type == PARAMETER_PERCENT) {
		struct percent_parameter *percent = member;
		percent->is_given = true;
		return parse_percent(option, value, &percent->percent, err);
	}
	uint64_t rows;
	int rc = parse_number(option, value, 0, UINT32_MAX, &rows, err);
	if (rc == 0)
		*(size_t *)member = rows ?: SIZE_MAX;
	return rc;
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct analyze_options *options = context;
	const struct analysis *analysis = options->question->analysis;
	for (const struct analysis_parameter *p = analysis->parameters; p && p->name; p++)
		if (key == key_of(analysis, p))
			return set_parameter(options->question, p, value, err);
	if (key == 'o') {
		options->output = *value ? value : NULL;
		return 0;
	}
	if (key != 'f')
		return trace_options_handle(&options->trace, key, value, err);
	options->wants_page = true;
	return parse_choice("--format", value, (const char *const[]){ "html", NULL }, &(int){ 0 }, err);
}

static int check_options(const struct analyze_options *options, struct error *err)
{
	if (options->wants_page ? !options->trace.json : !options->output)
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL,
		  options->wants_page ? "--json and --format html are different outputs" : "--output is for a page");
	error_advise(err, "Give --format html without --json, or neither --format nor --output.");
	return -EINVAL;
}

int analyze_main(const struct analysis *analysis, int argc, char **argv)
{
	// The question points into the trace, so it is declared later and freed first.
	CLEANUP(scoped_trace_free) struct scoped_trace baseline = { 0 }, input = { 0 };
	CLEANUP(question_free) struct question question = question_create(analysis);
	CLEANUP(freep) char *name = xasprintf("rec-trace %s", analysis->name);
	CLEANUP(freep) struct argp_option *table = list_options(analysis, true);
	const struct verb_syntax syntax = { name, table, analysis->take_baseline ? "BEFORE [AFTER]" : TRACE_OPERANDS,
					    analysis->description, handle };
	struct analyze_options options = { .trace.reads_requests =
						   analysis->reads_requests || analysis->needs & NEED_REQUESTS,
					   .question = &question };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err) ?: check_options(&options, &err);
	if (rc == 0 && options.wants_page) {
		size_t *top = question_parameter(&question, "top");
		*top = *top ?: PAGE_ROWS;
	}
	options.trace.reads_requests |= analysis->asks_of_requests && analysis->asks_of_requests(question.state);
	if (rc == 0 && analysis->take_baseline)
		rc = trace_options_open_both(&options.trace, &baseline, &input, &err)
			     ?: analysis->take_baseline(question.state, baseline.trace, &baseline.scope, &err);
	else if (rc == 0)
		rc = trace_options_open(&options.trace, &input, &err);
	if (rc == 0)
		rc = questions_answer(&question, 1, input.trace ?: baseline.trace, &input.scope, &err);
	if (rc == 0 && options.wants_page) {
		rc = comparison_page_write(&options.trace, &baseline, &input, &question, options.output, &err);
	} else if (rc == 0) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		(options.trace.json ? result_write_json : result_write_text)(&question.result, &out);
		rc = output_flush(&out, &err);
	}
	trace_options_free(&options.trace);
	return verb_exit_status(rc, &err) ?: question.result.fails_check ? EXIT_CHECK_FAILED : 0;
}
