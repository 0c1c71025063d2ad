#include "analysis/unnamed_work.h"

#include "analysis/values.h"

static struct unnamed_work *work_of(struct unnamed_works *works, const struct trace_frame *frame,
				    const struct trace_frame *works_for)
{
	uint64_t key = (uint64_t)frame->index << 32 | (works_for ? works_for->index + 1 : 0);
	struct unnamed_work *work = map_get(&works->by_pair, key);
	if (!work) {
		work = xmemdup(&(struct unnamed_work){ .part.frame = frame, .works_for = works_for }, sizeof(*work));
		map_put(&works->by_pair, key, work);
	}
	return work;
}

static void add_stack(struct unnamed_works *works, const struct stack_sum *row)
{
	for (const struct trace_stack *node = row->stack; node; node = node ? node->caller : NULL) {
		const struct trace_stack *named = node;
		while (named && !named->frame->named)
			named = named->caller;
		bool is_function = named && strcmp(named->frame->module, MARKER_MODULE) != 0;
		for (; node != named; node = node->caller) {
			struct unnamed_work *work = work_of(works, trace_stack_function(node),
							    is_function ? trace_stack_function(named) : NULL);
			if (node == row->stack)
				sample_sum_add(&work->part.self, row->sum);
			if (work->counted_for != row->stack)
				sample_sum_add(&work->part.total, row->sum);
			work->counted_for = row->stack;
		}
	}
}

static bool is_heavier(const struct unnamed_work *a, const struct unnamed_work *b)
{
	return (sample_sum_compare(a->part.total, b->part.total)
			?: strcmp(a->works_for ? a->works_for->text : "", b->works_for ? b->works_for->text : "")) < 0;
}

struct unnamed_works unnamed_works_find(const struct sample_profile *profile)
{
	struct unnamed_works works = { .by_frame = xcalloc(profile->function_count + 1, sizeof(void *)) };
	for (size_t i = 0; i < profile->stacks.count; i++)
		add_stack(&works, &profile->stacks.rows[i]);
	struct unnamed_work *work;
	MAP_FOR_EACH(work, &works.by_pair) {
		struct unnamed_work **place = &works.by_frame[work->part.frame->index];
		if (*place && !is_heavier(work, *place))
			place = &(*place)->next;
		work->next = *place;
		*place = work;
	}
	return works;
}

void unnamed_works_free(struct unnamed_works *works)
{
	struct unnamed_work *work;
	MAP_FOR_EACH(work, &works->by_pair)
		free(work);
	map_free(&works->by_pair);
	free(works->by_frame);
}

void unnamed_work_put(const struct unnamed_work *work, struct sample_sum total, struct result_value *record,
		      struct buffer *title)
{
	const struct trace_frame *frame = work->part.frame;
	if (frame->has_start)
		buffer_text(title, frame->text);
	else
		buffer_printf(title, "unnamed code in %s",
			      strcmp(frame->module, "?") == 0 ? "no module" : frame->module);
	if (!work->works_for) {
		result_put(record, "worksFor", VALUE_NULL);
		return;
	}
	bool has_others = work->part.total.samples < total.samples;
	buffer_printf(title, ", %s %s", has_others ? "chiefly for" : "for", trace_frame_title(work->works_for));
	result_put_frame(result_put(record, "worksFor", VALUE_RECORD), work->works_for);
}
