#include "viewer/samples.h"

#include "base/time_units.h"
#include "render/frame_names.h"
#include "trace/functions.h"

#define MAX_SLICES 600
#define FEWEST_SLICES 60 // Beyond that, stacks give way.
#define MAX_CELLS 2000000
#define MAX_NODES 2000000
#define FIRST_MERGE_COUNT 65536
#define FIRST_LEAST_SHARE 1e-6
#define LAST_LEAST_SHARE 0.01

void page_samples_init(struct page_samples *samples, uint64_t from_ns, uint64_t to_ns, bool has_slices)
{
	*samples = (struct page_samples){ from_ns, to_ns, .slice_ns = has_slices ? NS_PER_MS : UINT64_MAX };
	for (size_t step = 0; (to_ns - from_ns) / samples->slice_ns >= MAX_SLICES; step++) // 1, 2, 5, 10 and so on.
		samples->slice_ns = step % 3 == 1 ? samples->slice_ns / 2 * 5 : samples->slice_ns * 2;
}

static uint16_t slice_at(const struct page_samples *samples, uint64_t time_ns)
{
	uint64_t last_ns = MAX(samples->to_ns, samples->from_ns + 1) - 1;
	return (MIN(MAX(time_ns, samples->from_ns), last_ns) - samples->from_ns) / samples->slice_ns;
}

static bool has_many_slices(const struct page_samples *samples)
{
	return slice_at(samples, samples->to_ns) >= 2 * FEWEST_SLICES;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_cells(const void *left, const void *right)
{
	const struct sample_cell *a = left, *b = right;
	return COMPARE(a->slice, b->slice) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->node, b->node) ?: COMPARE(a->slice_count, b->slice_count) ?:
	       COMPARE(a->category, b->category) ?:
	       COMPARE(a->stack ? a->stack->index + 1 : 0, b->stack ? b->stack->index + 1 : 0) ?:
	       strcmp(a->label ?: "", b->label ?: "");
}

static void merge(struct sample_set *set)
{
	if (set->count)
		qsort(set->cells, set->count, sizeof(*set->cells), compare_cells);
	size_t kept = 0;
	for (size_t i = 0; i < set->count; i++) {
		if (kept && compare_cells(&set->cells[kept - 1], &set->cells[i]) == 0) {
			set->cells[kept - 1].weight += set->cells[i].weight;
			set->cells[kept - 1].samples += set->cells[i].samples;
			set->cells[kept - 1].opened += set->cells[i].opened;
		} else {
			set->cells[kept++] = set->cells[i];
		}
	}
	set->count = set->merged_count = kept;
}

static void add_cell(struct sample_set *set, struct sample_cell cell, unsigned slice, unsigned slice_count,
		     uint64_t weight)
{
	cell.slice = slice;
	cell.slice_count = slice_count;
	cell.weight = weight;
	if (slice_count && (weight || cell.samples || cell.opened))
		*ARRAY_PUSH(set->cells, set->count, set->capacity) = cell;
}

static void double_slices(struct page_samples *samples)
{
	samples->slice_ns *= 2;
	samples->is_coarse_in_time = true;
	for (size_t s = 0; s < samples->set_count; s++) {
		struct sample_set *set = samples->sets[s];
		CLEANUP(freep) struct sample_cell *old = TAKE(set->cells);
		size_t old_count = set->count;
		set->count = set->capacity = 0;
		for (size_t i = 0; i < old_count; i++) {
			// Only a cell of one slice has samples, and it has only one of these parts.
			unsigned first = old[i].slice, end = first + old[i].slice_count;
			add_cell(set, old[i], first / 2, first % 2, old[i].weight);
			first += first % 2;
			add_cell(set, old[i], first / 2, (end - first) / 2, 2 * old[i].weight);
			add_cell(set, old[i], end / 2, (end - first) % 2, old[i].weight);
		}
		merge(set);
	}
}

static size_t count_cells(const struct page_samples *samples)
{
	size_t count = 0;
	for (size_t i = 0; i < samples->set_count; i++)
		count += samples->sets[i]->merged_count;
	return count;
}

// An interval is shared out among its slices, as --time would clip it. It counts as a sample in the last.
static void add_sample(void *context, const struct trace_sample *sample)
{
	struct sample_set *set = context;
	struct page_samples *samples = set->owner;
	struct sample_cell cell = { sample->stack, sample->label, .thread = sample->thread->index };
	if (set->metric.kind == METRIC_CPU && samples->slice_ns != UINT64_MAX)
		cell.category = categorizer_classify(&samples->categorizer, sample->stack, sample->thread);
	uint64_t start_ns = MAX(trace_sample_start_ns(sample), samples->from_ns), rest = sample->weight;
	unsigned first = slice_at(samples, start_ns), last = slice_at(samples, sample->time_ns - !!sample->length_ns);
	if (sample->length_ns && first < last) {
		uint64_t head_ns = samples->from_ns + (first + 1) * samples->slice_ns - start_ns;
		uint64_t head = (unsigned __int128)sample->weight * head_ns / sample->length_ns;
		uint64_t each = (unsigned __int128)sample->weight * samples->slice_ns / sample->length_ns;
		add_cell(set, cell, first + 1, last - first - 1, each);
		cell.opened = !sample->is_continuation;
		add_cell(set, cell, first, 1, head);
		cell.opened = -cell.opened;
		rest -= head + each * (last - first - 1);
	}
	cell.samples = !sample->is_continuation;
	add_cell(set, cell, last, 1, rest);
	if (set->count < MAX(2 * set->merged_count, (size_t)FIRST_MERGE_COUNT))
		return;
	merge(set);
	if (count_cells(samples) > MAX_CELLS && has_many_slices(samples))
		double_slices(samples);
}

void page_samples_listen(struct page_samples *samples, struct trace_scan *scan, const struct metric *metric,
			 const char *route)
{
	struct sample_set *set = xmalloc(sizeof(*set));
	*set = (struct sample_set){ samples, scan->trace, *metric, .route = route };
	set->metric.detail = STACK_OF_LINES;
	set->metric.starts_at_root = true;
	set->metric.findings = &set->findings;
	*ARRAY_PUSH(samples->sets, samples->set_count, samples->set_capacity) = set;
	metric_listen(scan, &set->metric, add_sample, set);
}

// Waits stand under their threads' names, since most threads of a pool wait in the same code.
static uint32_t add_root(struct page_stacks *stacks, const struct sample_set *set, const struct trace_thread *thread)
{
	CLEANUP(buffer_free) struct buffer title = { 0 };
	uint32_t root = page_stacks_add_group(stacks, ROOT_NODE, process_frame_text(&title, thread->process));
	if (set->metric.kind != METRIC_OFF_CPU && set->metric.kind != METRIC_WAIT)
		return root;
	CLEANUP(freep)
	char *name = *thread->name ? xasprintf("thread %s", thread->name)
				   : xasprintf("thread %llu", (unsigned long long)thread->tid);
	return page_stacks_add_group(stacks, root, name);
}

static void place_cells(struct sample_set *set)
{
	const struct trace_contents *contents = trace_contents(set->trace);
	struct page_stacks *stacks = &set->owner->stacks;
	CLEANUP(freep) uint32_t *roots = xcalloc(contents->thread_count + 1, sizeof(*roots));
	merge(set);
	for (struct sample_cell *cell = set->cells; cell && cell < set->cells + set->count; cell++) {
		if (!roots[cell->thread] && !stacks->counterparts)
			roots[cell->thread] = add_root(stacks, set, contents->threads[cell->thread]);
		cell->node = page_stacks_add(stacks, roots[cell->thread], TAKE(cell->stack));
		if (cell->label)
			cell->node = page_stacks_add_label(stacks, cell->node, TAKE(cell->label));
	}
	merge(set);
}

// A node stays if it has the least share of any set.
static void prune(struct page_samples *samples)
{
	struct page_stacks *stacks = &samples->stacks;
	size_t count = stacks->node_count + 1;
	CLEANUP(freep) bool *keeps = xcalloc(count, sizeof(*keeps));
	CLEANUP(freep) double *totals = xcalloc(count, sizeof(*totals));
	for (size_t s = 0; s < samples->set_count; s++) {
		const struct sample_set *set = samples->sets[s];
		memset(totals, 0, count * sizeof(*totals));
		for (size_t i = 0; i < set->count; i++)
			totals[set->cells[i].node] += (double)set->cells[i].weight * set->cells[i].slice_count;
		for (size_t node = count - 1; node > 0; node--)
			totals[stacks->nodes[node - 1].parent] += totals[node];
		for (size_t node = 0; node < count; node++)
			keeps[node] |= totals[node] > totals[ROOT_NODE] * samples->least_share;
	}
	keeps[ROOT_NODE] = true;
	CLEANUP(freep) uint32_t *numbers = page_stacks_prune(stacks, keeps);
	for (size_t s = 0; s < samples->set_count; s++) {
		struct sample_set *set = samples->sets[s];
		for (size_t i = 0; i < set->count; i++)
			set->cells[i].node = numbers[set->cells[i].node];
		merge(set);
	}
}

static void merge_threads(struct sample_set *set)
{
	const struct trace_contents *contents = trace_contents(set->trace);
	CLEANUP(freep) uint32_t *firsts = xcalloc(contents->process_count + 1, sizeof(*firsts));
	for (size_t i = contents->thread_count; i--;)
		firsts[contents->threads[i]->process->index] = i;
	for (size_t i = 0; i < set->count; i++)
		set->cells[i].thread = firsts[contents->threads[set->cells[i].thread]->process->index];
	merge(set);
}

bool page_samples_coarsen(struct page_samples *samples)
{
	bool has_more_cells = count_cells(samples) > samples->stacks.node_count;
	if (has_more_cells && has_many_slices(samples)) {
		double_slices(samples);
		return true;
	}
	if (has_more_cells && !samples->are_threads_merged) {
		samples->are_threads_merged = true;
		for (size_t i = 0; i < samples->set_count; i++)
			merge_threads(samples->sets[i]);
		return true;
	}
	if (samples->least_share >= LAST_LEAST_SHARE)
		return false;
	samples->least_share = samples->least_share ? samples->least_share * 2 : FIRST_LEAST_SHARE;
	prune(samples);
	return true;
}

void page_samples_finish(struct page_samples *samples, const struct counterparts *counterparts)
{
	samples->stacks.counterparts = counterparts;
	for (size_t i = 0; i < samples->set_count; i++) {
		if (!i || samples->sets[i]->trace != samples->sets[i - 1]->trace)
			trace_join_functions(samples->sets[i]->trace);
		samples->stacks.side = (int)i;
		place_cells(samples->sets[i]);
	}
	while ((count_cells(samples) > MAX_CELLS || samples->stacks.node_count > MAX_NODES) &&
	       page_samples_coarsen(samples))
		continue;
}

static void write_set(const struct sample_set *set, struct json *json)
{
	const struct sample_cell *cells = set->cells;
	json_begin_object(json, NULL);
	page_put_text(json, "metric", set->metric.name);
	json_bool(json, "setsIdleAside", set->metric.sets_idle_aside);
	json_string(json, "title", metric_info(set->metric.kind)->title);
	json_string(json, "unit", metric_unit_name(set->metric.unit));
	json_bool(json, "isSampled", metric_info(set->metric.kind)->is_sampled);
	json_string(json, "caveat", set->findings.caveat);
	if (set->route)
		page_put_text(json, "route", set->route);
	JSON_COLUMN(json, "slice", i, set->count, cells[i].slice);
	JSON_COLUMN(json, "sliceCount", i, set->count, cells[i].slice_count);
	JSON_COLUMN(json, "thread", i, set->count, cells[i].thread);
	JSON_COLUMN(json, "nodeStep", i, set->count, (int64_t)cells[i].node - (i ? cells[i - 1].node : 0));
	JSON_COLUMN(json, "weight", i, set->count, cells[i].weight);
	JSON_COLUMN(json, "samples", i, set->count, cells[i].samples);
	bool has_intervals = false;
	for (size_t i = 0; i < set->count; i++)
		has_intervals |= cells[i].opened != 0;
	JSON_COLUMN(json, "opened", i, has_intervals ? set->count : 0, cells[i].opened);
	JSON_COLUMN(json, "category", i, set->metric.kind == METRIC_CPU ? set->count : 0, cells[i].category);
	json_end_object(json);
}

void page_samples_write(const struct page_samples *samples, struct json *json)
{
	json_unsigned(json, "fromNs", samples->from_ns);
	json_unsigned(json, "toNs", samples->to_ns);
	json_unsigned(json, "sliceNs", MIN(samples->slice_ns, MAX(samples->to_ns - samples->from_ns, UINT64_C(1))));
	json_bool(json, "isCoarseInTime", samples->is_coarse_in_time);
	json_bool(json, "areThreadsMerged", samples->are_threads_merged);
	json_real(json, "leastShare", samples->least_share);
	json_begin_array(json, "categories");
	for (enum category category = 0; category < CATEGORY_COUNT; category++)
		json_string(json, NULL, category_name(category));
	json_end_array(json);
	page_stacks_write(&samples->stacks, json);
	json_begin_array(json, "sets");
	for (size_t i = 0; i < samples->set_count; i++)
		write_set(samples->sets[i], json);
	json_end_array(json);
}

void page_samples_free(struct page_samples *samples)
{
	for (size_t i = 0; i < samples->set_count; i++) {
		free(samples->sets[i]->cells);
		free(samples->sets[i]);
	}
	free(samples->sets);
	page_stacks_free(&samples->stacks);
	categorizer_free(&samples->categorizer);
}
