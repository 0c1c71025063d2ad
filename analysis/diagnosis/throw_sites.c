#include "analysis/diagnosis/throw_sites.h"

#include "analysis/diagnosis/rule.h"
#include "trace/metric.h"

static void add_throw(void *state, const struct trace_sample *sample)
{
	struct throw_sites *all = state;
	uint64_t key = sample->thread->process->key;
	struct process_throws *process = map_find_or_add(&all->processes, key, sizeof(*process));
	process->key = key;
	process->count += sample->weight;
	const struct trace_frame *place = stack_app_place(sample->stack);
	struct throw_origin *site =
		map_find_or_add(&process->sites, hash_pair((uintptr_t)place, (uintptr_t)sample->label), sizeof(*site));
	*site = (struct throw_origin){ place, sample->label, site->count + sample->weight };
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	metric_listen(scan, &(struct metric){ METRIC_EXCEPTIONS, .detail = STACK_OF_LINES }, add_throw, state);
	return 0;
}

// The map's order depends on addresses, so ties are settled here.
static bool precedes(const struct throw_origin *a, const struct throw_origin *b)
{
	if (a->count != b->count)
		return a->count > b->count;
	if (a->place != b->place)
		return a->place && (!b->place || a->place->index < b->place->index);
	return strcmp(a->type ?: "", b->type ?: "") < 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	struct process_throws *process;
	MAP_FOR_EACH(process, &((struct throw_sites *)state)->processes) {
		const struct throw_origin *site;
		MAP_FOR_EACH(site, &process->sites) {
			if (precedes(site, &process->commonest[0])) {
				process->commonest[1] = process->commonest[0];
				process->commonest[0] = *site;
			} else if (precedes(site, &process->commonest[1])) {
				process->commonest[1] = *site;
			}
		}
	}
	return 0;
}

static void release(void *state)
{
	struct throw_sites *all = state;
	struct process_throws *process;
	MAP_FOR_EACH(process, &all->processes)
		map_free_with_values(&process->sites);
	map_free_with_values(&all->processes);
}

const struct analysis throw_sites_analysis = {
	.name = "throw-sites",
	.needs = NEED_EXCEPTIONS,
	.state_size = sizeof(struct throw_sites),
	.begin = begin,
	.finish = finish,
	.release = release,
};
