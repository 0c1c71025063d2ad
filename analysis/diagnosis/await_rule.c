// Work queues at one await. Consumers wait at the same kinds of await, and are told apart by who wakes them.
#include <math.h>

#include "analysis/diagnosis/rule.h"
#include "base/time_units.h"
#include "trace/awaits.h"

#define MAX_AWAIT_FINDINGS 2 // Of a process.
#define LEAST_NS (50 * NS_PER_MS)
#define LEAST_WAITERS 0.1 // These are averages over the scope's time.
#define HIGH_WAITERS 0.5
#define HIGH_WRITERS 2 // One producer that a full channel holds back is what the bound is for.
#define FEWEST_TURNS 3
#define FEWEST_PILED 20

// The awaits of one kind at one line, or in one function.
struct await_sum {
	const struct trace_process *process;
	const struct trace_frame *place;
	enum await_kind kind;
	uint64_t waited_ns, longest_ns;
	uint64_t ended_count, open_count;
	uint64_t passed_on_count; // Ended by work that had passed a gate of that kind.
	uint64_t turn_count;	  // The same, and this very gate.
	bool is_cut;		  // The longest began before the recording, or outlasts it.
};

// What work awaits after it has passed a gate.
struct gate_holders {
	struct map sites;
	const struct await_sum *heaviest;
};

struct await_stats {
	const struct trace_scope *scope;
	struct map lines, functions; // Of struct await_sum.
	struct map gates;	     // Of struct gate_holders.
};

static uint64_t place_key(const struct trace_process *process, const struct trace_frame *place, enum await_kind kind)
{
	return hash_pair(hash_pair(process->index, place->index), kind);
}

static struct await_sum *add_to_site(struct map *sites, const struct trace_frame *place,
				     const struct trace_await *await, uint64_t length_ns)
{
	const struct trace_process *process = await->thread->process;
	struct await_sum *site = map_find_or_add(sites, place_key(process, place, await->kind), sizeof(*site));
	site->process = process;
	site->place = place;
	site->kind = await->kind;
	site->waited_ns +=
		MIN(length_ns * await->factor, (double)(UINT64_MAX / 4 - MIN(site->waited_ns, UINT64_MAX / 4)));
	if (await->is_stand_in)
		return site;
	site->is_cut = length_ns > site->longest_ns ? await->is_open || await->began_before : site->is_cut;
	site->longest_ns = MAX(site->longest_ns, length_ns);
	site->open_count += await->is_open;
	site->ended_count += !await->is_open;
	site->passed_on_count += await->wakers_gate != NULL;
	site->turn_count += await->wakers_gate == trace_frame_function(place);
	return site;
}

static void add_await(void *context, const struct trace_await *await)
{
	struct await_stats *stats = context;
	uint64_t begin_ns = await->begin_ns, end_ns = await->end_ns;
	if (!trace_scope_clip(stats->scope, &begin_ns, &end_ns) || !trace_scope_has_stack(stats->scope, await->stack))
		return;
	const struct trace_frame *function = trace_frame_function(await->place);
	add_to_site(&stats->lines, await->place, await, end_ns - begin_ns);
	add_to_site(&stats->functions, function, await, end_ns - begin_ns);
	bool is_gate = await->kind == AWAIT_UNKNOWN || (await->kind >= AWAIT_SEMAPHORE && await->kind <= AWAIT_SIGNAL);
	if (!await->passed_gate || is_gate)
		return;
	struct gate_holders *holders = map_find_or_add(
		&stats->gates, place_key(await->thread->process, await->passed_gate, 0), sizeof(*holders));
	const struct await_sum *site = add_to_site(&holders->sites, await->place, await, end_ns - begin_ns);
	if (!holders->heaviest || site->waited_ns > holders->heaviest->waited_ns)
		holders->heaviest = site;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	((struct await_stats *)state)->scope = scan->scope;
	trace_scan_add(scan, awaits_listener(scan->trace, scan->scope, STACK_OF_LINES, add_await, state, NULL));
	return 0;
}

static void release(void *state)
{
	struct await_stats *stats = state;
	struct gate_holders *holders;
	MAP_FOR_EACH(holders, &stats->gates)
		map_free_with_values(&holders->sites);
	map_free_with_values(&stats->gates);
	map_free_with_values(&stats->lines);
	map_free_with_values(&stats->functions);
}

static const struct analysis await_stats_analysis = {
	.name = "await-stats",
	.needs = NEED_AWAITS,
	.state_size = sizeof(struct await_stats),
	.begin = begin,
	.release = release,
};

static double mean_waiters(const struct trace_scan *scan, const struct await_sum *site)
{
	uint64_t duration_ns = trace_scope_process_ns_with(scan->scope, scan->trace, site->process, NEED_AWAITS);
	uint64_t unseen_ns =
		site->process->attached_ns -
		MIN(site->process->attached_ns, MAX(scan->scope->from_ns, site->process->recorded.from_ns));
	return (double)site->waited_ns / MAX(duration_ns - MIN(unseen_ns, duration_ns), 1);
}

static bool takes_turns(const struct await_stats *stats, const struct await_sum *site)
{
	const struct await_sum *whole =
		map_get(&stats->functions, place_key(site->process, trace_frame_function(site->place), site->kind));
	return whole->turn_count >= FEWEST_TURNS && whole->passed_on_count >= whole->ended_count / 2;
}

// More and more arrive, and hardly any goes on. Consumers that were started together have all waited equally long.
static bool piles_up(const struct await_sum *site)
{
	return (site->kind == AWAIT_SEMAPHORE || site->kind == AWAIT_UNKNOWN) && site->open_count >= FEWEST_PILED &&
	       site->ended_count <= site->open_count / 10 &&
	       site->waited_ns / site->open_count < site->longest_ns / 4 * 3;
}

static void add_finding(struct diagnosis *diagnosis, const struct await_stats *stats, const struct await_sum *site,
			double waiters)
{
	struct result_value crowd =
		waiters >= 1.5 ? SENTENCE(", about {} at a time", VALUE_COUNT(round(waiters))) : VALUE_TEXT("");
	bool is_full = site->kind == AWAIT_FULL_CHANNEL, is_turn = takes_turns(stats, site);
	struct finding *finding = diagnosis_add(
		diagnosis, site->process->key, site->waited_ns,
		is_full ? SENTENCE("Work queues to write to a full channel{}. Its readers do not keep up.", crowd)
		: is_turn
			? SENTENCE("Work queues at the await of a {}{}. Hold it for less time, or let more work in at "
				   "once.",
				   VALUE_TEXT(await_kind_name(site->kind)), crowd)
			: SENTENCE("Work piles up at one await{}, and hardly any goes on. Look for who should end it.",
				   crowd));
	// Long polls pile up too.
	finding->is_high = waiters >= (is_full ? HIGH_WRITERS : HIGH_WAITERS) && site->kind != AWAIT_UNKNOWN;
	finding->place = site->place;
	finding->is_beyond_stalls = !is_turn;
	finding_add_evidence(finding,
			     SENTENCE("{} await{s} ended and {} had not; the longest took {}{}.",
				      VALUE_COUNT(site->ended_count), VALUE_COUNT(site->open_count),
				      VALUE_TEXT(site->is_cut ? "at least " : ""), VALUE_TIME(site->longest_ns)));
	const struct gate_holders *holders =
		map_get(&stats->gates, place_key(site->process, trace_frame_function(site->place), 0));
	if (is_turn && holders) {
		finding->is_beyond_stalls = true;
		CLEANUP(buffer_free) struct buffer where = { 0 };
		put_place_text(&where, holders->heaviest->place);
		finding_add_evidence(finding, SENTENCE("The work that had its turn awaited most at {}: {}, {} in all.",
						       VALUE_TEXT(buffer_string(&where)),
						       VALUE_TEXT(await_kind_name(holders->heaviest->kind)),
						       VALUE_TIME(holders->heaviest->waited_ns)));
	}
	finding_set_next(finding, "report", "-m", "await", "--lines", NULL);
}

static int compare_sites(const void *left, const void *right)
{
	const struct await_sum *a = left, *b = right;
	if (a->waited_ns != b->waited_ns)
		return a->waited_ns > b->waited_ns ? -1 : 1;
	return (a->place->index > b->place->index) - (a->place->index < b->place->index);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct trace_scan *scan = diagnosis_scan(diagnosis);
	if (!inputs[0] || trace_scope_recorded(scan->trace, NEED_AWAITS, scan->scope) != RECORDED_YES) {
		diagnosis_needs_profile(
			diagnosis, "Work that queues at an await holds no thread, and shows nowhere else.", "async");
		return;
	}
	const struct await_stats *stats = inputs[0]->state;
	CLEANUP(freep) struct await_sum *sites = xcalloc(stats->lines.count + 1, sizeof(*sites));
	CLEANUP(freep) unsigned *counts = xcalloc(trace_contents(scan->trace)->process_count + 1, sizeof(*counts));
	size_t count = 0;
	const struct await_sum *site;
	MAP_FOR_EACH(site, &stats->lines)
		if (site->waited_ns >= LEAST_NS && mean_waiters(scan, site) >= LEAST_WAITERS &&
		    (site->kind == AWAIT_FULL_CHANNEL || takes_turns(stats, site) || piles_up(site)))
			sites[count++] = *site;
	qsort(sites, count, sizeof(*sites), compare_sites);
	for (site = sites; site < sites + count; site++)
		if (counts[site->process->index]++ < MAX_AWAIT_FINDINGS)
			add_finding(diagnosis, stats, site, mean_waiters(scan, site));
}

const struct diagnosis_rule await_rule = { FINDING_AWAIT, { { &await_stats_analysis, .is_optional = true } }, check };
