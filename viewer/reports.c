#include "viewer/reports.h"

#include "render/result_output.h"
#include "trace/metric.h"

#define MAX_COLLECTIONS 20000

static void *find_parameter(struct question *question, const char *name)
{
	for (const struct analysis_parameter *p = question->analysis->parameters; p && p->name; p++)
		if (strcmp(p->name, name) == 0)
			return question_parameter(question, name);
	return NULL;
}

struct question *page_questions_add(struct page_questions *questions, const struct analysis *analysis, size_t top)
{
	struct question *question = ARRAY_PUSH(questions->items, questions->count, questions->capacity);
	*question = question_create(analysis);
	question->may_fail = true;
	size_t *rows = find_parameter(question, "top");
	if (rows)
		*rows = top;
	bool *steps = find_parameter(question, "steps");
	if (steps)
		*steps = true;
	return question;
}

// These metrics have tables of their own, such as what was awaited, and the ages of objects.
static void add_metric_reports(struct page_questions *questions, const struct trace *trace)
{
	static const enum metric_kind kinds[] = { METRIC_AWAIT, METRIC_LIVE, METRIC_NATIVE_LIVE };
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (trace_recorded(trace, metric_info(kinds[i])->needs, NULL) != RECORDED_YES)
			continue;
		struct question *question = page_questions_add(questions, analysis_find("report"), PAGE_ROWS);
		*(const char **)question_parameter(question, "metric") = metric_info(kinds[i])->name;
		*(bool *)question_parameter(question, "lines") = true;
	}
}

void page_questions_add_all(struct page_questions *questions, const struct trace *trace, uint64_t interval_ns)
{
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
		const char *name = (*analysis)->name;
		if (strcmp(name, "report") == 0) {
			add_metric_reports(questions, trace);
		} else if (!(*analysis)->take_baseline) {
			struct question *question = page_questions_add(
				questions, *analysis, strcmp(name, "gc") == 0 ? MAX_COLLECTIONS : PAGE_ROWS);
			if (strcmp(name, "timeline") == 0)
				*(uint64_t *)question_parameter(question, "interval") = interval_ns;
		}
	}
}

const struct result *page_questions_find(const struct page_questions *questions, const char *name)
{
	for (size_t i = 0; i < questions->count; i++)
		if (!questions->items[i].failure && strcmp(questions->items[i].analysis->name, name) == 0)
			return &questions->items[i].result;
	return NULL;
}

void page_questions_free(struct page_questions *questions)
{
	for (size_t i = 0; i < questions->count; i++)
		question_free(&questions->items[i]);
	free(questions->items);
}

static void put_words(struct json *json, const char *key, const struct result_value *value)
{
	CLEANUP(buffer_free) struct buffer words = { 0 };
	if (value)
		result_value_write_words(value, &words);
	page_put_text(json, key, buffer_string(&words));
}

// What a column is sorted by, unless that is its words.
static void put_order(struct json *json, const struct result_value *value)
{
	switch (value ? value->type : RESULT_NULL) {
	case RESULT_INTEGER:
	case RESULT_PID:
	case RESULT_COUNT:
	case RESULT_BYTES:
	case RESULT_NANOSECONDS:
	case RESULT_TIME:
		json_signed(json, NULL, value->number);
		break;
	case RESULT_SHARE:
		json_real(json, NULL, value->whole ? (double)value->number / value->whole : 0);
		break;
	case RESULT_REAL:
		json_real(json, NULL, value->real);
		break;
	default:
		json_null(json, NULL);
	}
}

static void put_table(struct json *json, const struct result_block *block)
{
	const struct result_value *table = block->value;
	size_t shown = MIN(table->item_count, block->row_limit);
	json_string(json, "table", table->key ?: "");
	json_unsigned(json, "more", table->item_count - shown + table->number);
	json_begin_array(json, "columns");
	for (const struct result_column *column = block->columns; column->key; column++) {
		json_begin_object(json, NULL);
		page_put_text(json, "heading", column->heading ?: "");
		json_bool(json, "isText", !column->width);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "rows");
	for (size_t i = 0; i < shown; i++) {
		json_begin_object(json, NULL);
		json_begin_array(json, "words");
		for (const struct result_column *column = block->columns; column->key; column++)
			put_words(json, NULL, result_get(table->items[i], column->key));
		json_end_array(json);
		json_begin_array(json, "order");
		for (const struct result_column *column = block->columns; column->key; column++)
			put_order(json, result_get(table->items[i], column->key));
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_answer(struct json *json, const struct result *result)
{
	put_words(json, "scope", result->scope_line);
	json_begin_array(json, "warnings");
	for (size_t i = 0; i < result->warnings.item_count; i++)
		put_words(json, NULL, result->warnings.items[i]);
	json_end_array(json);
	json_begin_array(json, "blocks");
	for (const struct result_block *block = result->blocks; block && block < result->blocks + result->block_count;
	     block++) {
		if (block->columns && !block->value->item_count)
			continue;
		json_begin_object(json, NULL);
		if (block->columns)
			put_table(json, block);
		else
			put_words(json, "line", block->value);
		if (block->name)
			page_put_text(json, "name", block->name);
		json_end_object(json);
	}
	json_end_array(json);
	result_value_write_whole(&result->root, json, "data");
}

void page_report_write(struct question *question, const char *route, struct json *json)
{
	const char **metric = find_parameter(question, "metric");
	json_begin_object(json, NULL);
	json_string(json, "verb", question->analysis->name);
	if (metric && *metric)
		page_put_text(json, "metric", *metric);
	if (route)
		page_put_text(json, "route", route);
	if (question->failure) {
		page_put_text(json, "cause", question->failure->cause);
		page_put_text(json, "remedy", question->failure->remedy);
	} else {
		put_answer(json, &question->result);
	}
	json_end_object(json);
}
