#include "analysis/profile.h"

#include "trace/functions.h"

void sample_profile_free(struct sample_profile *profile)
{
	struct profile_label *label;
	MAP_FOR_EACH(label, &profile->labels)
		free(label);
	map_free(&profile->labels);
	free(profile->processes);
	free(profile->threads);
	stack_sums_free(&profile->stacks);
	free(profile->functions);
}

static void add_sample(void *context, const struct trace_sample *sample)
{
	struct sample_profile *profile = context;
	struct sample_sum sum = sample_sum_of(sample);
	sample_sum_add(&profile->all, sum);
	sample_sum_add(&profile->processes[sample->thread->process->index], sum);
	sample_sum_add(&profile->threads[sample->thread->index], sum);
	stack_sums_add(&profile->stacks, sample);
	if (!sample->label)
		return;
	struct profile_label *label = map_get(&profile->labels, (uintptr_t)sample->label);
	if (!label) {
		label = xmemdup(&(struct profile_label){ .text = sample->label }, sizeof(*label));
		map_put(&profile->labels, (uintptr_t)sample->label, label);
	}
	sample_sum_add(&label->sum, sum);
}

void sample_profile_listen(struct sample_profile *profile, struct trace_scan *scan, const struct metric *metric)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	profile->processes = xcalloc(contents->process_count + 1, sizeof(*profile->processes));
	profile->threads = xcalloc(contents->thread_count + 1, sizeof(*profile->threads));
	profile->stacks.grouping = GROUP_BY_STACK;
	metric_listen(scan, metric, add_sample, profile);
}

// counted_for holds, for each frame, the last stack that added to its total.
static void add_stack(struct sample_profile *profile, const struct stack_sum *row,
		      const struct trace_stack **counted_for)
{
	const struct trace_stack *leaf = row->stack;
	const struct trace_frame *callee = NULL;
	bool found_application = false;
	for (const struct trace_stack *node = leaf; node; node = node->caller) {
		const struct trace_frame *frame = trace_stack_function(node);
		struct profile_function *function = &profile->functions[frame->index];
		if (!function->frame)
			*function = (struct profile_function){ frame, .passes_through = true, .first_callee = callee };
		function->passes_through &= callee && callee == function->first_callee;
		callee = frame;
		if (counted_for[frame->index] == leaf)
			continue;
		counted_for[frame->index] = leaf;
		sample_sum_add(&function->total, row->sum);
		if (node == leaf)
			sample_sum_add(&function->self, row->sum);
		if (!found_application && frame->is_app_code) {
			sample_sum_add(&function->application, row->sum);
			found_application = true;
		}
	}
}

void sample_profile_finish(struct sample_profile *profile, const struct trace *trace)
{
	stack_sums_finish(&profile->stacks);
	trace_join_functions(trace);
	profile->function_count = trace_frame_count(trace);
	profile->functions = xcalloc(profile->function_count + 1, sizeof(*profile->functions));
	CLEANUP(freep) const struct trace_stack **counted_for = xcalloc(profile->function_count + 1, sizeof(void *));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack_sum *row = &profile->stacks.rows[i];
		if (row->stack)
			add_stack(profile, row, counted_for);
		else
			profile->without_stack = row->sum;
	}
}
