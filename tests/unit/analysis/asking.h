// Asks a question of a trace that a test has made, and picks values from the answer.
#pragma once
#include "analysis/analysis.h"
#include "tests/unit/trace/made_trace.h"

static inline struct question ask(struct made_trace *made, const char *verb)
{
	struct question question = question_create(analysis_find(verb));
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	return question;
}

// The value at a path such as "processes.0.count".
static inline const struct result_value *at(const struct question *question, const char *path)
{
	CLEANUP(freep) char *copy = xstrdup(path);
	const struct result_value *value = &question->result.root;
	for (char *rest = copy, *step; (step = strsep(&rest, "."));) {
		size_t index = strtoul(step, NULL, 10);
		if (value->type == RESULT_RECORD)
			value = result_get(value, step);
		else
			value = index < value->item_count ? value->items[index] : NULL;
		if (!value) {
			fail_msg("%s has no %s", path, step);
			abort();
		}
	}
	return value;
}
