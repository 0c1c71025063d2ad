#include "trace/true_counts.h"

#include "base/sorted.h"
#include "base/time_units.h"

#define LEAST_STAND_INS 10
#define LEAST_COVERED_NS (200 * NS_PER_MS)
#define MAX_SCALE 1e4

struct counted_event {
	uint64_t time_ns;
	double amount; // Once it is summed, with that of all before it.
};

struct counted_interval {
	uint64_t from_ns, until_ns;
	double amount;
};

// What the counter says of one pause.
struct coverage {
	uint64_t ns;
	double missed, effort;
};

void true_counts_add_event(struct true_counts *counts, uint64_t time_ns, double amount)
{
	*ARRAY_PUSH(counts->events, counts->event_count, counts->event_capacity) =
		(struct counted_event){ time_ns, amount };
}

void true_counts_add_interval(struct true_counts *counts, uint64_t from_ns, uint64_t until_ns, double amount)
{
	if (counts->interval_count)
		from_ns = MAX(from_ns, counts->intervals[counts->interval_count - 1].until_ns);
	if (from_ns < until_ns && amount >= 0)
		*ARRAY_PUSH(counts->intervals, counts->interval_count, counts->interval_capacity) =
			(struct counted_interval){ from_ns, until_ns, amount };
}

static int compare_events(const void *left, const void *right)
{
	const struct counted_event *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void undo_sums(struct true_counts *counts)
{
	for (; counts->summed_count > 1; counts->summed_count--)
		counts->events[counts->summed_count - 1].amount -= counts->events[counts->summed_count - 2].amount;
	counts->summed_count = 0;
}

static void sum_events(struct true_counts *counts)
{
	undo_sums(counts);
	qsort(counts->events, counts->event_count, sizeof(*counts->events), compare_events);
	for (size_t i = 1; i < counts->event_count; i++)
		counts->events[i].amount += counts->events[i - 1].amount;
	counts->summed_count = counts->event_count;
}

static size_t count_before(const struct true_counts *counts, uint64_t time_ns)
{
	return COUNT_BELOW(counts->events, counts->event_count, time_ns, time_ns);
}

static double amount_between(const struct true_counts *counts, uint64_t from_ns, uint64_t until_ns)
{
	size_t first = count_before(counts, from_ns), end = count_before(counts, until_ns);
	return (end ? counts->events[end - 1].amount : 0) - (first ? counts->events[first - 1].amount : 0);
}

static uint64_t overlap_ns(const struct counted_interval *interval, const struct sampling_pause *pause)
{
	uint64_t from_ns = MAX(interval->from_ns, pause->from_ns), until_ns = MIN(interval->until_ns, pause->until_ns);
	return until_ns - MIN(from_ns, until_ns);
}

// The time of a pause, each part of it weighed by the process's use of CPU time then, if that is known.
static double effort_in(const struct true_counts *cpu, struct sampling_pause span)
{
	size_t low = COUNT_UP_TO(cpu->intervals, cpu->interval_count, until_ns, span.from_ns);
	double sum = 0, known_ns = 0, length_ns = span.until_ns - span.from_ns;
	for (size_t i = low; i < cpu->interval_count && cpu->intervals[i].from_ns < span.until_ns; i++) {
		known_ns += overlap_ns(&cpu->intervals[i], &span);
		sum += overlap_ns(&cpu->intervals[i], &span) * cpu->intervals[i].amount;
	}
	if (known_ns > 0)
		return sum / known_ns * length_ns;
	return length_ns * (cpu->interval_count ? cpu->intervals[MIN(low, cpu->interval_count - 1)].amount : 1);
}

// What an interval has beyond the recorded events is shared by the pauses within it.
static struct coverage *cover_pauses(const struct true_counts *counts, const struct true_counts *cpu,
				     const struct sampling_pause *pauses, size_t pause_count)
{
	struct coverage *covered = xcalloc(pause_count, sizeof(*covered));
	size_t first = 0;
	for (size_t i = 0; i < counts->interval_count; i++) {
		const struct counted_interval *interval = &counts->intervals[i];
		while (first < pause_count && pauses[first].until_ns <= interval->from_ns)
			first++;
		size_t end = first;
		uint64_t paused_ns = 0;
		for (; end < pause_count && pauses[end].from_ns < interval->until_ns; end++)
			paused_ns += overlap_ns(interval, &pauses[end]);
		double missed = interval->amount - amount_between(counts, interval->from_ns, interval->until_ns);
		for (size_t j = first; paused_ns && j < end; j++) {
			covered[j].ns += overlap_ns(interval, &pauses[j]);
			uint64_t from_ns = MAX(interval->from_ns, pauses[j].from_ns);
			covered[j].effort += effort_in(
				cpu, (struct sampling_pause){ .from_ns = from_ns,
							      .until_ns = from_ns + overlap_ns(interval, &pauses[j]) });
			covered[j].missed += missed * overlap_ns(interval, &pauses[j]) / paused_ns;
		}
	}
	return covered;
}

// The amount in each nanosecond of a pause's stretches, or 0 if they hold too little to go by.
static double stand_in_rate(const struct true_counts *counts, const struct sampling_pause *pause)
{
	uint64_t from_ns = pause->from_ns - pause->before_ns, until_ns = pause->until_ns + pause->after_ns;
	if (count_before(counts, until_ns) - count_before(counts, from_ns) < LEAST_STAND_INS || until_ns <= from_ns)
		return 0;
	return amount_between(counts, from_ns, until_ns) / MAX(pause->before_ns + pause->after_ns, 1);
}

// A pause that the counter hardly covers, such as the last, goes by all the others together.
double true_counts_scale(struct true_counts *counts, const struct true_counts *cpu, struct sampling_pause *pauses,
			 size_t pause_count)
{
	if (!pause_count || !counts->event_count)
		return 0;
	sum_events(counts);
	CLEANUP(freep) struct coverage *covered = cover_pauses(counts, cpu, pauses, pause_count);
	struct coverage all = { 0 };
	double paused_ns = 0;
	for (size_t i = 0; i < pause_count; i++) {
		all = (struct coverage){ all.ns + covered[i].ns, all.missed + covered[i].missed,
					 all.effort + covered[i].effort };
		paused_ns += pauses[i].until_ns - pauses[i].from_ns;
	}
	if (all.ns < LEAST_COVERED_NS || all.effort <= 0)
		return 0;
	for (size_t i = 0; i < pause_count; i++) {
		struct coverage model = covered[i].ns >= LEAST_COVERED_NS && covered[i].effort > 0 ? covered[i] : all;
		double missed = covered[i].missed +
				(effort_in(cpu, pauses[i]) - covered[i].effort) * model.missed / model.effort;
		double expected = stand_in_rate(counts, &pauses[i]) * (pauses[i].until_ns - pauses[i].from_ns);
		if (expected > 0)
			pauses[i].scale = MIN(MAX(missed / expected, 0), MAX_SCALE);
	}
	return all.ns / paused_ns;
}

void true_counts_forget_before(struct true_counts *counts, uint64_t time_ns)
{
	undo_sums(counts);
	struct true_counts kept = { 0 };
	for (size_t i = 0; i < counts->event_count; i++)
		if (counts->events[i].time_ns >= time_ns)
			true_counts_add_event(&kept, counts->events[i].time_ns, counts->events[i].amount);
	for (size_t i = 0; i < counts->interval_count; i++)
		if (counts->intervals[i].from_ns >= time_ns)
			*ARRAY_PUSH(kept.intervals, kept.interval_count, kept.interval_capacity) = counts->intervals[i];
	true_counts_free(counts);
	*counts = kept;
}

void true_counts_free(struct true_counts *counts)
{
	free(counts->events);
	free(counts->intervals);
	*counts = (struct true_counts){ 0 };
}
