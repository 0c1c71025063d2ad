// speedscope's own format: one profile for each thread, heaviest first, with its samples in the order of time. Other
// readers add up all the profiles, so no sample may be in two.
#include <inttypes.h>

#include "base/json.h"
#include "export/formats.h"
#include "render/frame_names.h"
#include "trace/stack_path.h"

struct speedscope {
	const struct conversion *conversion;
	struct conversion_output *out;
	struct json json;
	struct frame_names names;
	struct stack_path path;
};

static const char *const unit_names[] = {
	[UNIT_COUNT] = "none",
	[UNIT_NANOSECONDS] = "nanoseconds",
	[UNIT_BYTES] = "bytes",
};

static void put_stack(struct speedscope *s, const struct stack_sum *row)
{
	json_begin_array(&s->json, NULL);
	stack_path_set(&s->path, row->stack);
	for (size_t i = 0; i < s->path.depth; i++)
		json_unsigned(&s->json, NULL, frame_names_of_code(&s->names, s->path.nodes[i]));
	if (!row->stack)
		json_unsigned(&s->json, NULL, frame_names_of_code(&s->names, NULL));
	if (row->label)
		json_unsigned(&s->json, NULL, frame_names_of_label(&s->names, row->label));
	json_end_array(&s->json);
}

static void put_profile(struct speedscope *s, const char *name, const struct stack_sums *sums)
{
	json_begin_object(&s->json, NULL);
	json_string(&s->json, "type", "sampled");
	json_string(&s->json, "name", name);
	json_string(&s->json, "unit", unit_names[s->conversion->metric.unit]);
	json_begin_array(&s->json, "samples");
	for (size_t i = 0; i < sums->count && conversion_output_drain(s->out) == 0; i++)
		put_stack(s, &sums->rows[i]);
	json_end_array(&s->json);

	uint64_t total = 0;
	json_begin_array(&s->json, "weights");
	for (size_t i = 0; i < sums->count && conversion_output_drain(s->out) == 0; i++) {
		json_unsigned(&s->json, NULL, sums->rows[i].sum.weight);
		total += sums->rows[i].sum.weight;
	}
	json_end_array(&s->json);
	json_unsigned(&s->json, "startValue", 0);
	json_unsigned(&s->json, "endValue", total);
	json_end_object(&s->json);
}

struct thread_profile {
	struct stack_sums sums;
	uint64_t weight;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct thread_profile *a = left, *b = right;
	return (a->weight < b->weight) - (a->weight > b->weight);
}

static void put_threads(struct speedscope *s, const struct stack_sums *all)
{
	size_t count = trace_contents(s->conversion->trace)->thread_count;
	CLEANUP(freep) struct thread_profile *threads = xcalloc(count, sizeof(*threads));
	for (size_t i = 0; i < all->count; i++) {
		struct thread_profile *thread = &threads[all->rows[i].thread->index];
		*ARRAY_PUSH(thread->sums.rows, thread->sums.count, thread->sums.capacity) = all->rows[i];
		thread->weight += all->rows[i].sum.weight;
	}
	qsort(threads, count, sizeof(*threads), heaviest_first);

	CLEANUP(buffer_free) struct buffer name = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (!threads[i].sums.count)
			continue;
		const struct trace_thread *thread = threads[i].sums.rows[0].thread;
		process_frame_text(&name, thread->process);
		buffer_printf(&name, ": %s (%" PRIu64 ")%s", *thread->name ? thread->name : "thread", thread->tid,
			      all->grouping == GROUP_IN_ORDER ? "" : ", merged");
		put_profile(s, buffer_string(&name), &threads[i].sums);
		stack_sums_free(&threads[i].sums);
	}
}

struct weighed_line {
	const struct trace_stack *node;
	uint64_t weight;
	const struct stack_sum *counted_for;
};

// A frame for each line would cut the flame graph's functions to pieces, so a function gets its heaviest line. Returns
// a new array, by the numbers of the names.
static struct weighed_line *choose_lines(struct speedscope *s, const struct stack_sums *by_line)
{
	size_t count = 2 * trace_frame_count(s->conversion->trace); // Each can be inferred too.
	CLEANUP(freep) struct weighed_line *lines = xcalloc(count + 1, sizeof(*lines));
	for (size_t i = 0; i < by_line->count; i++) {
		const struct stack_sum *row = &by_line->rows[i];
		for (const struct trace_stack *node = row->stack; node; node = node->caller) {
			struct weighed_line *line = &lines[2 * node->frame->index + node->is_inferred];
			if (node->frame->line && line->counted_for != row)
				*line = (struct weighed_line){ node, line->weight + row->sum.weight, row };
		}
	}
	struct weighed_line *chosen = xcalloc(s->names.count + count + 1, sizeof(*chosen));
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].node)
			continue;
		struct weighed_line *best = &chosen[frame_names_of_code(&s->names, lines[i].node)];
		if (!best->node || lines[i].weight > best->weight)
			*best = lines[i];
	}
	return chosen;
}

static void put_frames(struct speedscope *s, const struct stack_sums *by_line)
{
	CLEANUP(freep) struct weighed_line *lines = choose_lines(s, by_line);
	json_begin_object(&s->json, "shared");
	json_begin_array(&s->json, "frames");
	for (size_t i = 0; i < s->names.count && conversion_output_drain(s->out) == 0; i++) {
		json_begin_object(&s->json, NULL);
		json_string(&s->json, "name", s->names.items[i]->text);
		if (lines[i].node) {
			json_string(&s->json, "file", lines[i].node->frame->file);
			json_unsigned(&s->json, "line", lines[i].node->frame->line);
		}
		json_end_object(&s->json);
	}
	json_end_array(&s->json);
	json_end_object(&s->json);
}

int speedscope_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_IN_ORDER };
	CLEANUP(stack_sums_free) struct stack_sums by_line = { .grouping = GROUP_BY_STACK };
	int rc = conversion_sum(conversion, &sums, err)
			 ?: conversion_sum_in_detail(conversion, STACK_OF_LINES, &by_line, err);
	if (rc < 0)
		return rc;

	struct speedscope s = { .conversion = conversion, .out = out, .json = { .out = &out->pending } };
	json_begin_object(&s.json, NULL);
	json_string(&s.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&s.json, "exporter", "rec-trace " REC_TRACE_VERSION);
	json_string(&s.json, "name", conversion->title);
	json_begin_array(&s.json, "profiles");
	put_threads(&s, &sums);
	json_end_array(&s.json);
	put_frames(&s, &by_line);
	json_end_object(&s.json);
	buffer_u8(&out->pending, '\n');
	frame_names_free(&s.names);
	stack_path_free(&s.path);
	return 0;
}
