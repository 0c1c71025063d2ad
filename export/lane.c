#include "export/lane.h"

#include "render/frame_names.h"

static uint32_t depth_of(const struct trace_stack *stack)
{
	return stack ? stack->depth : 0;
}

static const struct trace_stack *common_caller(const struct trace_stack *a, const struct trace_stack *b)
{
	while (a && b && a != b) {
		if (a->depth > b->depth)
			a = a->caller;
		else
			b = b->caller;
	}
	return a == b ? a : NULL;
}

// An end names its frame too, because speedscope pairs the two by name.
static void put_frame(struct lane *lane, struct timeline *timeline, const char *phase, uint64_t time_ns)
{
	const struct trace_frame *frame = lane->open->frame;
	CLEANUP(buffer_free) struct buffer marked = { 0 };
	const char *text = lane->open->is_inferred ? inferred_frame_text(&marked, frame->text) : frame->text;
	timeline_begin_event(timeline, phase, frame_kind_name(frame->kind), text, lane->thread, time_ns);
	json_end_object(&timeline->json);
}

static void close_down_to(struct lane *lane, struct timeline *timeline, const struct trace_stack *kept,
			  uint64_t time_ns)
{
	for (; lane->open != kept; lane->open = lane->open->caller) {
		put_frame(lane, timeline, PHASE_END, time_ns);
		lane->next_begin_ns = time_ns + 1;
	}
	lane->written_ns = time_ns;
}

static void put_wait(struct lane *lane, struct timeline *timeline, const struct stretch *stretch)
{
	timeline_begin_event(timeline, PHASE_BEGIN, "wait", stretch->wait, lane->thread, stretch->start_ns);
	timeline_put_arguments(timeline, stretch->wait_arguments);
	json_end_object(&timeline->json);
	timeline_begin_event(timeline, PHASE_END, "wait", stretch->wait, lane->thread, stretch->end_ns);
	timeline_put_arguments(timeline, stretch->wait_arguments); // To speedscope they are a part of the name.
	json_end_object(&timeline->json);
	lane->next_begin_ns = stretch->end_ns + 1;
	lane->written_ns = stretch->end_ns;
}

static void put_stretch(struct lane *lane, struct timeline *timeline, struct stretch stretch,
			struct stack_path *scratch)
{
	static const struct trace_frame no_frame = { .text = NO_STACK_TEXT };
	static const struct trace_stack no_stack = { .frame = &no_frame, .depth = 1 };
	if (!stretch.stack && !stretch.wait)
		stretch.stack = &no_stack;
	stretch.start_ns = MAX(stretch.start_ns, lane->written_ns);
	if (stretch.end_ns <= stretch.start_ns ||
	    !trace_scope_clip(timeline->scope, &stretch.start_ns, &stretch.end_ns))
		return;

	bool after_gap = stretch.start_ns > lane->end_ns && stretch.start_ns - lane->end_ns > lane->reach_ns;
	const struct trace_stack *kept = after_gap ? NULL : common_caller(lane->open, stretch.stack);
	close_down_to(lane, timeline, kept, after_gap || lane->waited ? lane->end_ns : stretch.start_ns);
	// speedscope does not keep the file's order between the begins and ends of one instant, and nests them wrongly.
	stretch.start_ns = MAX(stretch.start_ns, lane->next_begin_ns);
	stretch.end_ns = MAX(stretch.end_ns, stretch.start_ns + 1);
	stack_path_set(scratch, stretch.stack);
	for (size_t level = depth_of(kept); level < scratch->depth; level++) {
		lane->open = scratch->nodes[level];
		put_frame(lane, timeline, PHASE_BEGIN, stretch.start_ns);
	}
	lane->written_ns = stretch.start_ns + 1; // A slice without length would leave its nesting to the reader's sort.
	if (stretch.wait)
		put_wait(lane, timeline, &stretch);
	lane->waited = stretch.wait != NULL;
	lane->end_ns = stretch.end_ns;
	lane->reach_ns = stretch.reach_ns;
}

static void put_held(struct lane *lane, struct timeline *timeline, struct stack_path *scratch)
{
	put_stretch(lane, timeline, lane->held, scratch);
	lane->held = (struct stretch){ 0 };
}

// A thread can be sampled in the scheduler, microseconds before its wait is taken to end. Written at once, that sample
// would leave no room for the wait, so each sample is held until the next stretch shows which of the two began first.
void lane_add(struct lane *lane, struct timeline *timeline, struct stretch stretch, struct stack_path *scratch)
{
	if (!stretch.wait || lane->held.start_ns < stretch.start_ns)
		put_held(lane, timeline, scratch);
	if (stretch.wait)
		put_stretch(lane, timeline, stretch, scratch);
	else
		lane->held = stretch;
}

void lane_close(struct lane *lane, struct timeline *timeline, struct stack_path *scratch)
{
	put_held(lane, timeline, scratch);
	close_down_to(lane, timeline, NULL, lane->end_ns);
}
