#include "report/convert/sums.h"

#include <xxhash.h>

#include "base/map.h"

struct collecting {
	struct sums *sums;
	enum sum_grouping grouping;
	struct map rows; // To a row's index + 1. In order, from a thread; otherwise from a hash.
};

static const void *owner_of(const struct collecting *c, const struct view_thread *thread)
{
	return c->grouping == GROUP_BY_PROCESS ? (const void *)thread->process : thread;
}

static bool belongs_in(const struct collecting *c, const struct sum *row, const struct view_sample *sample)
{
	return row->stack == sample->stack && row->label == sample->label &&
	       owner_of(c, row->thread) == owner_of(c, sample->thread);
}

// NULL if there is none yet; *key is then where the new one goes.
static struct sum *find_row(struct collecting *c, const struct view_sample *sample, uint64_t *key)
{
	const void *identity[] = { owner_of(c, sample->thread), sample->stack, sample->label };
	bool in_order = c->grouping == GROUP_IN_ORDER;
	for (*key = in_order ? sample->thread->index : XXH3_64bits(identity, sizeof(identity));; ++*key) {
		uintptr_t number = (uintptr_t)map_get(&c->rows, *key);
		if (number && belongs_in(c, &c->sums->rows[number - 1], sample))
			return &c->sums->rows[number - 1];
		if (!number || in_order)
			return NULL;
	}
}

static int add_sample(void *context, const struct view_sample *sample)
{
	struct collecting *c = context;
	struct sums *sums = c->sums;
	uint64_t key;
	struct sum *row = find_row(c, sample, &key);
	if (!row) {
		if (c->grouping == GROUP_IN_ORDER && sums->count == SUMS_MAX_ORDERED_ROWS)
			return 1;
		row = ARRAY_PUSH(sums->rows, sums->count, sums->capacity);
		*row = (struct sum){ .thread = sample->thread, .stack = sample->stack, .label = sample->label };
		map_put(&c->rows, key, (void *)(uintptr_t)sums->count);
	}
	row->weight += sample->weight;
	row->count++;
	return 0;
}

int sums_collect(struct sums *sums, const struct conversion *conversion, enum sum_grouping grouping, struct error *err)
{
	struct collecting c = { .sums = sums, .grouping = grouping };
	int rc = metric_scan(conversion->view, &conversion->metric, add_sample, &c, err);
	map_free(&c.rows);
	if (rc != 0)
		sums_free(sums);
	if (rc != 0 || sums->count)
		return rc;
	error_say(err, ERROR_INPUT, -ENODATA, "no sample of %s passes the filter", conversion->metric.name);
	error_advise(err, "Widen --process, --thread or --time; rec-trace info lists what the trace holds.");
	return -ENODATA;
}

void sums_free(struct sums *sums)
{
	free(sums->rows);
	*sums = (struct sums){ 0 };
}

void stack_path_set(struct stack_path *path, const struct view_stack *stack)
{
	path->depth = stack ? stack->depth : 0;
	path->nodes = array_reserve(path->nodes, &path->capacity, path->depth + 1, sizeof(void *));
	for (size_t i = path->depth; stack; stack = stack->caller)
		path->nodes[--i] = stack;
}

void stack_path_free(struct stack_path *path)
{
	free(path->nodes);
}

const char *process_frame_text(struct buffer *out, const struct view_process *process)
{
	out->size = 0;
	buffer_printf(out, "%s (%u)", *process->name ? process->name : "process", process->pid);
	return buffer_string(out);
}

const char *label_frame_text(struct buffer *out, const char *label)
{
	out->size = 0;
	buffer_printf(out, "[%s]", label);
	return buffer_string(out);
}
