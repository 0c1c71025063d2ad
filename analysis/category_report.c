#include "analysis/category_report.h"

#include "analysis/values.h"

#define UNKNOWN_PERCENT_TO_WARN 5

static void add_sample(void *context, const struct trace_sample *sample)
{
	struct category_report *report = context;
	enum category category = categorizer_classify(&report->categorizer, sample->stack, sample->thread);
	sample_sum_add(&report->sums[category], sample_sum_of(sample));
	const struct trace_stack *user = sample->stack;
	while (user && user->frame->kind == FRAME_KERNEL)
		user = user->caller;
	if (user && user != sample->stack)
		report->kernel_weights[categorizer_classify(&report->categorizer, user, sample->thread)] +=
			sample->weight;
}

void category_report_listen(struct category_report *report, struct trace_scan *scan, const struct metric *metric)
{
	metric_listen(scan, metric, add_sample, report);
}

static int compare_categories(const void *left, const void *right, void *context)
{
	const struct category_report *report = context;
	enum category a = *(const enum category *)left, b = *(const enum category *)right;
	uint64_t kernel_a = report->kernel_weights[a], kernel_b = report->kernel_weights[b];
	return sample_sum_compare(report->sums[a], report->sums[b])
		       ?: (kernel_a < kernel_b) - (kernel_a > kernel_b) ?: (int)a - (int)b;
}

void category_report_put(const struct category_report *report, enum metric_unit unit, struct result *result)
{
	static const struct result_column columns[] = {
		{ "share", "Share", 8 },    { "weight", NULL, 10 },	      { "kernelShare", "+ Kernel", 9 },
		{ "name", "Category", 13 }, { "description", "Spent in", 0 }, { 0 },
	};
	enum category order[CATEGORY_COUNT];
	uint64_t all = 0;
	for (int i = 0; i < CATEGORY_COUNT; i++) {
		order[i] = i;
		all += report->sums[i].weight;
	}
	qsort_r(order, CATEGORY_COUNT, sizeof(*order), compare_categories, (void *)report);
	struct result_value *table = result_put(&result->root, "byCategory", VALUE_LIST);
	for (int i = 0; i < CATEGORY_COUNT; i++) {
		struct sample_sum sum = report->sums[order[i]];
		uint64_t kernel_weight = report->kernel_weights[order[i]];
		if (!sum.samples && !sum.weight && !kernel_weight)
			continue;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(category_name(order[i])));
		result_put(row, "weight", weight_value(sum.weight, unit));
		result_put(row, "samples", VALUE_COUNT(sum.samples));
		result_put(row, "kernelWeight", weight_value(kernel_weight, unit));
		result_put_text_only(row, "share", VALUE_SHARE(sum.weight, all));
		result_put_text_only(row, "kernelShare",
				     kernel_weight ? VALUE_SHARE(kernel_weight, all) : VALUE_TEXT(""));
		result_put_text_only(row, "description", VALUE_TEXT(category_description(order[i])));
	}
	result_show_table(result, table, columns, SIZE_MAX);
	uint64_t unknown = report->sums[CATEGORY_UNKNOWN].weight;
	if (unknown > all / 100 * UNKNOWN_PERCENT_TO_WARN)
		result_warn(result,
			    SENTENCE("{} is unknown, so any other category may be larger than it is shown. If that "
				     "is the runtime's code, --symbols can name it.",
				     VALUE_SHARE(unknown, all)));
}

void category_report_free(struct category_report *report)
{
	categorizer_free(&report->categorizer);
}
