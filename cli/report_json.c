#include "base/json.h"
#include "cli/output.h"
#include "cli/report.h"
#include "render/units.h"

static void put_amount(struct json *json, struct amount amount)
{
	json_unsigned(json, "weight", amount.weight);
	json_unsigned(json, "samples", amount.samples);
}

static void put_frame(struct json *json, const struct view_frame *frame)
{
	json_string(json, "module", frame->module);
	json_string(json, "function", frame->function);
	json_string(json, "kind", frame_kind_name(frame->kind));
}

static void put_row(struct json *json, const struct row *row)
{
	json_begin_object(json, NULL);
	if (row->function) {
		put_frame(json, row->function->frame);
		json_unsigned(json, "self", row->function->self.weight);
		json_unsigned(json, "total", row->function->total.weight);
	} else {
		json_string(json, "name", row->text);
	}
	if (row->process || row->thread)
		json_unsigned(json, "pid", (row->process ?: row->thread->process)->pid);
	if (row->thread)
		json_unsigned(json, "tid", row->thread->tid);
	put_amount(json, row->amount);
	json_end_object(json);
}

static void put_table(struct json *json, const struct report *report, enum table table)
{
	static const char *const keys[] = { "processes", "threads", "labels", "bySelf", "byTotal", "byApplication" };
	CLEANUP(ranking_free) struct ranking rows = report_rank(report, table);
	json_begin_array(json, keys[table]);
	for (size_t i = 0; i < MIN(rows.count, report->top); i++)
		put_row(json, &rows.items[i]);
	json_end_array(json);
}

static void put_callers(struct json *json, const struct callers *callers)
{
	json_begin_object(json, "callee");
	put_frame(json, callers->function->frame);
	put_amount(json, callers->function->total);
	json_end_object(json);
	json_unsigned(json, "otherMatches", callers->other_matches);
	json_begin_array(json, "callers");
	for (size_t i = 0; i < callers->row_count; i++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "level", callers->rows[i].level);
		put_frame(json, callers->rows[i].frame);
		put_amount(json, callers->rows[i].amount);
		json_end_object(json);
	}
	json_end_array(json);
}

void report_put_json(const struct report *report, struct buffer *out)
{
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	json_string(&json, "metric", report->metric.name);
	json_string(&json, "unit", metric_unit_name(report->metric.unit));
	json_bool(&json, "wallClock", report_is_wall_clock(report));
	json_scaled(&json, "durationMs", report_window_ns(report), MS_DECIMALS);
	put_amount(&json, report->profile.all);
	json_unsigned(&json, "weightWithoutStack", report->profile.without_stack.weight);
	if (report->callers_of)
		put_callers(&json, &report->callers);
	for (enum table table = 0; table < TABLE_COUNT && !report->callers_of; table++)
		put_table(&json, report, table);
	json_end_object(&json);
	buffer_u8(out, '\n');
}
