#include "report/profile.h"

#include "base/alloc.h"

void profile_free(struct profile *profile)
{
	struct profile_label *label;
	MAP_FOR_EACH(label, &profile->labels)
		free(label);
	map_free(&profile->labels);
	free(profile->processes);
	free(profile->threads);
	free(profile->stacks);
	free(profile->places);
	free(profile->functions);
}

static struct amount *amount_of_label(struct profile *profile, const char *text)
{
	struct profile_label *label = map_get(&profile->labels, (uintptr_t)text);
	if (!label) {
		label = xcalloc(1, sizeof(*label));
		label->text = text;
		map_put(&profile->labels, (uintptr_t)text, label);
	}
	return &label->amount;
}

static struct amount *amount_of_stack(struct profile *profile, const struct view_stack *stack)
{
	if (!stack)
		return &profile->without_stack;
	while (profile->place_count <= stack->index)
		*ARRAY_PUSH(profile->places, profile->place_count, profile->place_capacity) = 0;
	uint32_t *place = &profile->places[stack->index];
	if (!*place) {
		*ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity) =
			(struct profile_stack){ .leaf = stack };
		*place = profile->stack_count;
	}
	return &profile->stacks[*place - 1].amount;
}

static int add_sample(void *context, const struct view_sample *sample)
{
	struct profile *profile = context;
	struct amount amount = { sample->weight, 1 };
	amount_add(&profile->all, amount);
	amount_add(&profile->processes[sample->thread->process->index], amount);
	amount_add(&profile->threads[sample->thread->index], amount);
	amount_add(amount_of_stack(profile, sample->stack), amount);
	if (sample->label)
		amount_add(amount_of_label(profile, sample->label), amount);
	return 0;
}

static bool is_application_code(const struct view_frame *frame)
{
	static const char *const platform[] = { "System.", "Microsoft.", "[", "?" };
	if (frame->kind != FRAME_MANAGED || !frame->named)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(platform); i++)
		if (strncasecmp(frame->module, platform[i], strlen(platform[i])) == 0)
			return false;
	return true;
}

// counted_for holds, for each frame, the last stack that added to its total.
static void add_stack(struct profile *profile, const struct profile_stack *stack, const struct view_stack **counted_for)
{
	const struct view_stack *leaf = stack->leaf;
	struct amount amount = stack->amount;
	const struct view_frame *callee = NULL;
	bool found_application = false;
	for (const struct view_stack *node = leaf; node; callee = node->frame, node = node->caller) {
		struct profile_function *function = &profile->functions[node->frame->index];
		if (!function->frame)
			*function = (struct profile_function){ node->frame, .passes_through = true,
							       .first_callee = callee };
		function->passes_through &= callee && callee == function->first_callee;
		if (counted_for[node->frame->index] == leaf)
			continue;
		counted_for[node->frame->index] = leaf;
		amount_add(&function->total, amount);
		if (node == leaf)
			amount_add(&function->self, amount);
		if (!found_application && is_application_code(node->frame)) {
			amount_add(&function->application, amount);
			found_application = true;
		}
	}
}

int profile_build(struct profile *profile, struct trace_view *view, const struct metric *metric, struct error *err)
{
	const struct view_contents *contents = trace_view_contents(view);
	profile->processes = xcalloc(contents->process_count + 1, sizeof(*profile->processes));
	profile->threads = xcalloc(contents->thread_count + 1, sizeof(*profile->threads));
	int rc = metric_scan(view, metric, add_sample, profile, err);
	if (rc < 0)
		return rc;
	profile->function_count = trace_view_frame_count(view);
	profile->functions = xcalloc(profile->function_count + 1, sizeof(*profile->functions));
	CLEANUP(freep)
	const struct view_stack **counted_for = xcalloc(profile->function_count + 1, sizeof(*counted_for));
	for (size_t i = 0; i < profile->stack_count; i++)
		add_stack(profile, &profile->stacks[i], counted_for);
	return 0;
}
