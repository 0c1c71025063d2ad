#include "analysis/comparison.h"

#include "trace/functions.h"

// The samples of one stack or label.
struct keyed_sum {
	const void *key;
	struct noisy_sum sum;
};

static void add_by_key(struct map *sums, const void *key, struct noisy_sum more)
{
	if (!key)
		return;
	struct keyed_sum *sum = map_find_or_add(sums, (uintptr_t)key, sizeof(*sum));
	sum->key = key;
	noisy_sum_add(&sum->sum, more);
}

static void add_sample(void *context, const struct trace_sample *sample)
{
	struct comparison_side *side = context;
	struct noisy_sum sum = noisy_sum_of(sample);
	noisy_sum_add(&side->all, sum);
	add_by_key(&side->stacks, sample->stack, sum);
	add_by_key(&side->labels, sample->label, sum);
}

void comparison_listen(struct comparison *comparison, int side, struct trace_scan *scan, const struct metric *metric)
{
	comparison->sides[side] = (struct comparison_side){ .trace = scan->trace, .scope = scan->scope };
	metric_listen(scan, metric, add_sample, &comparison->sides[side]);
}

// A new array by frame index. A part of a wait counts as a sample here, and so does each round of a recursion.
static uint64_t *count_samples(const struct comparison_side *side)
{
	uint64_t *samples = xcalloc(trace_frame_count(side->trace) + 1, sizeof(*samples));
	const struct keyed_sum *stack;
	MAP_FOR_EACH(stack, &side->stacks)
		for (const struct trace_stack *node = stack->key; node; node = node->caller)
			samples[trace_stack_function(node)->index] += MAX(stack->sum.samples, 1);
	return samples;
}

static void add_stack(struct comparison *comparison, int side, const uint32_t *numbers, const struct keyed_sum *stack)
{
	const struct compared_function *callee = NULL;
	bool found_application = false;
	for (const struct trace_stack *node = stack->key; node; node = node->caller) {
		const struct trace_frame *frame = trace_stack_function(node);
		struct compared_function *function = &comparison->functions[numbers[frame->index]];
		if (function == callee)
			continue;
		if (!callee)
			noisy_sum_add(&function->sums[MEASURE_SELF][side], stack->sum);
		if (!found_application && frame->is_app_code)
			noisy_sum_add(&function->sums[MEASURE_APPLICATION][side], stack->sum);
		found_application |= frame->is_app_code;
		if (function->counted_for != stack)
			noisy_sum_add(&function->sums[MEASURE_TOTAL][side], stack->sum);
		function->counted_for = stack;
		function->first_callee = function->first_callee ?: callee;
		function->is_notable |= !callee || callee != function->first_callee;
		callee = function;
	}
}

// Equal texts are one pointer in the later trace.
static void join_labels(struct comparison *comparison)
{
	CLEANUP(map_free) struct map numbers = { 0 };
	for (int side = 0; side < SIDES; side++) {
		const struct keyed_sum *label;
		MAP_FOR_EACH(label, &comparison->sides[side].labels) {
			const char *text = trace_keep_text(comparison->sides[AFTER].trace, label->key);
			uintptr_t number = (uintptr_t)map_get(&numbers, (uintptr_t)text);
			if (!number) {
				*ARRAY_PUSH(comparison->labels, comparison->label_count, comparison->label_capacity) =
					(struct compared_label){ .text = text };
				number = comparison->label_count;
				map_put(&numbers, (uintptr_t)text, (void *)number);
			}
			comparison->labels[number - 1].sums[side] = label->sum;
		}
	}
}

void comparison_finish(struct comparison *comparison)
{
	const struct trace *traces[SIDES];
	uint64_t *samples[SIDES];
	for (int side = 0; side < SIDES; side++) {
		traces[side] = comparison->sides[side].trace;
		trace_join_functions(traces[side]);
		samples[side] = count_samples(&comparison->sides[side]);
	}
	struct counterparts counterparts = comparison->counterparts = counterparts_find(traces, samples);
	comparison->function_count = counterparts.count;
	comparison->functions = xcalloc(counterparts.count + 1, sizeof(*comparison->functions));
	for (size_t i = 0; i < counterparts.count; i++)
		comparison->functions[i].counterpart = counterparts.items[i];
	for (int side = 0; side < SIDES; side++) {
		const struct keyed_sum *stack;
		MAP_FOR_EACH(stack, &comparison->sides[side].stacks)
			add_stack(comparison, side, counterparts.numbers[side], stack);
		free(samples[side]);
	}
	join_labels(comparison);
}

void comparison_free(struct comparison *comparison)
{
	for (int side = 0; side < SIDES; side++) {
		map_free_with_values(&comparison->sides[side].stacks);
		map_free_with_values(&comparison->sides[side].labels);
	}
	counterparts_free(&comparison->counterparts);
	free(comparison->functions);
	free(comparison->labels);
}
