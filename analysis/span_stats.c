#include "analysis/span_stats.h"

#include "base/compare.h"
#include "trace/metric.h"

#define MAX_COUNTED_DEPTH 128 // So many ancestors of a span get its CPU time in their groups.

static void take_sample(void *context, const struct trace_sample *sample)
{
	struct span_stats *stats = context;
	bool is_doubtful;
	uint32_t owner = sample->event ? span_tree_owner(&stats->tree, sample->event, &is_doubtful) : NO_SPAN;
	if (owner == NO_SPAN)
		return;
	stats->figures[owner].cpu_ns += sample->weight;
	stats->sample_count++;
	stats->cpu_ns += sample->weight;
	stats->doubtful_cpu_ns += is_doubtful ? sample->weight : 0;
}

int span_stats_listen(struct span_stats *stats, struct trace_scan *scan, struct error *err)
{
	stats->scope = scan->scope;
	int rc = span_tree_build(&stats->tree, scan->scope, err);
	stats->figures = xcalloc(stats->tree.count + 1, sizeof(*stats->figures));
	struct metric cpu;
	stats->has_cpu = rc == 0 && metric_find(scan->trace, "cpu", &cpu, &(struct error){ 0 }) == 0 &&
			 !metric_is_wall_clock(scan->trace, &cpu);
	if (stats->has_cpu) {
		cpu.ignores_scope = true; // A span in the scope counts whole.
		metric_listen(scan, &cpu, take_sample, stats);
	}
	return rc;
}

bool span_stats_knows_cpu(const struct span_stats *stats, const struct trace_span *span)
{
	return stats->has_cpu && (trace_span_has_id(span) ? trace_requests(stats->tree.trace)->has_samples
							  : trace_span_is_of_thread(span) && !span->id);
}

static struct span_group *find_group(struct span_stats *stats, struct map *by_key, const struct trace_span *span)
{
	uint64_t key = span->value ? (uintptr_t)span->value : hash_pair((uintptr_t)span->source, (uintptr_t)span->name);
	struct span_group *group = map_get(by_key, key);
	if (!group && stats->group_count > MAX_SPAN_GROUPS)
		group = stats->groups[MAX_SPAN_GROUPS];
	if (!group) {
		group = xmalloc(sizeof(*group));
		*group = (struct span_group){ stats->group_count < MAX_SPAN_GROUPS ? span->value ?: span->name
										   : "(others)",
					      span->source, .last_counted = NO_SPAN };
		map_put(by_key, key, *ARRAY_PUSH(stats->groups, stats->group_count, stats->group_capacity) = group);
	}
	group->source = group->source == span->source ? span->source : NULL;
	return group;
}

// Returns, for each span, its nearest ancestor that is in a group.
static uint32_t *assign_groups(struct span_stats *stats)
{
	const struct span_tree *tree = &stats->tree;
	uint32_t *above = xcalloc(tree->count + 1, sizeof(*above));
	CLEANUP(map_free) struct map by_key = { 0 };
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct trace_span *span = &tree->items[i];
		above[i] = span->parent == NO_SPAN || stats->figures[span->parent].group ? span->parent
											 : above[span->parent];
		uint64_t start_ns = span->start_ns, end_ns = span->end_ns;
		// Within a span of the same value, one would count twice.
		if (!span->is_in_scope || !span->is_selected || !trace_scope_clip(stats->scope, &start_ns, &end_ns) ||
		    (tree->field &&
		     (!span->value || (above[i] != NO_SPAN && tree->items[above[i]].value == span->value))))
			continue;
		if (span->ending == SPAN_END_UNKNOWN)
			stats->unknown_end_count++;
		else
			stats->figures[i].group = find_group(stats, &by_key, span);
	}
	return above;
}

// Children come in order of their starts, so one time for each span says how far it is covered.
static void cover(struct span_stats *stats, uint64_t *covered_until_ns, uint32_t index, const struct trace_span *child)
{
	uint64_t from_ns = MAX(child->start_ns, covered_until_ns[index]);
	uint64_t to_ns = MIN(child->end_ns, stats->tree.items[index].end_ns);
	if (from_ns >= to_ns)
		return;
	stats->figures[index].own_ns -= MIN(stats->figures[index].own_ns, to_ns - from_ns);
	covered_until_ns[index] = to_ns;
}

static void find_own_times(struct span_stats *stats, const uint32_t *above)
{
	const struct span_tree *tree = &stats->tree;
	CLEANUP(freep) uint64_t *covered_until_ns = xcalloc(tree->count + 1, sizeof(*covered_until_ns));
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct trace_span *span = &tree->items[i];
		if (!span->waits_for_others && !span->runs_siblings)
			stats->figures[i].own_ns =
				span->began_before ? span->end_ns - span->start_ns : span->duration_ns;
		if (span->ending == SPAN_END_UNKNOWN || span->parent == NO_SPAN)
			continue;
		if (!tree->field || !stats->figures[span->parent].group)
			cover(stats, covered_until_ns, span->parent, span);
		bool is_others = span->waits_for_others || (span->runs_siblings && above[i] == span->parent);
		if (tree->field && above[i] != NO_SPAN && (stats->figures[i].group || is_others))
			cover(stats, covered_until_ns, above[i], span);
	}
}

// While the span's figure is still its own CPU time alone.
static void add_cpu(struct span_stats *stats, const uint32_t *above, uint32_t index)
{
	uint64_t cpu_ns = stats->figures[index].cpu_ns;
	uint32_t at = stats->figures[index].group ? index : above[index];
	for (size_t depth = 0; cpu_ns && at != NO_SPAN && depth < MAX_COUNTED_DEPTH; depth++, at = above[at]) {
		struct span_group *group = stats->figures[at].group;
		group->own_cpu_ns += depth ? 0 : cpu_ns;
		group->cpu_ns += group->last_counted == index ? 0 : cpu_ns;
		group->last_counted = index;
	}
}

static void add_span(struct span_stats *stats, uint32_t index)
{
	const struct trace_span *span = &stats->tree.items[index];
	struct span_group *group = stats->figures[index].group;
	group->total_ns += span->duration_ns;
	group->own_ns += stats->figures[index].own_ns;
	group->lacks_cpu |= !span_stats_knows_cpu(stats, span);
	group->has_outcomes |= span->has_outcome;
	if (span->ending == SPAN_OPEN) {
		group->open_count++;
		return;
	}
	group->error_count += span->is_error;
	*ARRAY_PUSH(group->durations, group->count, group->duration_capacity) = span->duration_ns;
}

static struct duration_spread spread_of(uint64_t *ns, size_t count)
{
	if (!count)
		return (struct duration_spread){ 0 };
	qsort(ns, count, sizeof(*ns), compare_u64);
	return (struct duration_spread){ count, ns[(count - 1) / 2], ns[(99 * count - 1) / 100], ns[count - 1] };
}

static int compare_groups(const void *left, const void *right)
{
	const struct span_group *a = *(struct span_group *const *)left, *b = *(struct span_group *const *)right;
	return (a->own_ns < b->own_ns) - (a->own_ns > b->own_ns) ?: strcmp(a->name, b->name)
		       ?: strcmp(a->source ?: "", b->source ?: "");
}

void span_stats_finish(struct span_stats *stats)
{
	CLEANUP(freep) uint32_t *above = assign_groups(stats);
	find_own_times(stats, above);
	for (uint32_t i = 0; i < stats->tree.count; i++) {
		add_cpu(stats, above, i);
		if (stats->figures[i].group)
			add_span(stats, i);
		stats->figures[i].first_child = stats->figures[i].next_sibling = NO_SPAN;
	}
	for (uint32_t i = stats->tree.count; i-- > 0;) {
		const struct trace_span *span = &stats->tree.items[i];
		if (span->parent == NO_SPAN || span->ending == SPAN_END_UNKNOWN)
			continue;
		struct span_figures *parent = &stats->figures[span->parent];
		parent->cpu_ns += stats->figures[i].cpu_ns;
		stats->figures[i].next_sibling = parent->first_child;
		parent->first_child = i;
	}
	for (size_t i = 0; i < stats->group_count; i++)
		stats->groups[i]->duration = spread_of(stats->groups[i]->durations, stats->groups[i]->count);
	if (stats->group_count)
		qsort(stats->groups, stats->group_count, sizeof(void *), compare_groups);
}

void span_stats_free(struct span_stats *stats)
{
	for (size_t i = 0; i < stats->group_count; i++) {
		free(stats->groups[i]->durations);
		free(stats->groups[i]);
	}
	free(stats->groups);
	free(stats->figures);
	span_tree_free(&stats->tree);
}
