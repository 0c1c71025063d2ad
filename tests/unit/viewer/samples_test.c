#include "viewer/samples.h"

#include "tests/unit/trace/made_trace.h"

#define LENGTH_MS 2000
#define WAIT_COUNT 40
#define FUNCTIONS 8

static uint64_t wait_end_ms(int i)
{
	return 500 + 37 * i;
}

static uint64_t wait_ns(int i)
{
	return (uint64_t)i * i * 300007 + 1; // From within a slice to over many.
}

// Each wait has a thread. One stack has nearly all CPU samples, and each of the others has one.
static struct made_trace make_trace(void)
{
	struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "/bin/shop", NAMES("main", "a", "b", "c", "d", "e", "f", "g"));
	for (int waits = 0; made.ms < LENGTH_MS; made.ms++) {
		made.tid = 10;
		made_sample(&made, STACK(0x1000 + 0x100 * (made.ms < FUNCTIONS ? made.ms : 1), 0x1000));
		if (waits < WAIT_COUNT && made.ms == wait_end_ms(waits)) {
			made.tid = 11 + waits;
			buffer_varint(&made.payload, wait_ns(waits++));
			made_event(&made, &universal_cswitch, STACK(0x1200, 0x1000));
		}
	}
	made_trace_open(&made);
	return made;
}

static void gather(struct made_trace *made, struct page_samples *samples)
{
	page_samples_init(samples, 0, LENGTH_MS * MS, true);
	MADE_SCAN(scan, made);
	for (const char *const *name = NAMES("cpu", "off-cpu"); *name; name++) {
		struct metric metric;
		struct error err;
		assert_int_equal(metric_find(made->trace, *name, &metric, &err), 0);
		page_samples_listen(samples, &scan, &metric, NULL);
	}
	made_scan_run(&scan);
	page_samples_finish(samples, NULL);
}

static void assert_slices_hold_their_parts_of_the_waits(const struct page_samples *samples)
{
	const struct sample_set *set = samples->sets[1];
	for (uint64_t slice = 0; slice * samples->slice_ns < LENGTH_MS * MS; slice++) {
		int64_t from_ns = slice * samples->slice_ns, to_ns = from_ns + samples->slice_ns;
		uint64_t expected = 0, found = 0, open = 0;
		for (int i = 0; i < WAIT_COUNT; i++) {
			int64_t end_ns = wait_end_ms(i) * MS;
			open += end_ns - (int64_t)wait_ns(i) < to_ns && end_ns > to_ns;
			expected += MAX(MIN(end_ns, to_ns) - MAX(end_ns - (int64_t)wait_ns(i), from_ns), (int64_t)0);
		}
		for (const struct sample_cell *cell = set->cells; cell < set->cells + set->count; cell++) {
			found += slice >= cell->slice && slice < cell->slice + cell->slice_count ? cell->weight : 0;
			open -= cell->slice <= slice ? cell->opened : 0;
		}
		assert_int_equal(open, 0);
		assert_int_equal(found, expected);
	}
}

static void assert_totals(const struct page_samples *samples)
{
	uint64_t weight = 0, counts[2] = { 0 };
	for (size_t s = 0; s < ARRAY_SIZE(counts); s++) {
		for (size_t i = 0; i < samples->sets[s]->count; i++) {
			const struct sample_cell *cell = &samples->sets[s]->cells[i];
			assert_in_range(cell->node, 1, samples->stacks.node_count);
			counts[s] += cell->samples;
			weight += s ? 0 : cell->weight * cell->slice_count;
		}
	}
	assert_int_equal(weight, LENGTH_MS * MS);
	assert_int_equal(counts[0], LENGTH_MS);
	assert_int_equal(counts[1], WAIT_COUNT);
}

static uint64_t samples_ending_in(const struct page_samples *samples, const char *title)
{
	const struct page_stacks *stacks = &samples->stacks;
	uint64_t count = 0;
	for (size_t i = 0; i < samples->sets[0]->count; i++) {
		const struct sample_cell *cell = &samples->sets[0]->cells[i];
		uint32_t function = stacks->places[stacks->nodes[cell->node - 1].place].function;
		count += strcmp(stacks->functions[function].title, title) == 0 ? cell->samples : 0;
	}
	return count;
}

static void each_step_of_coarsening_keeps_the_totals_and_the_times(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = make_trace();
	CLEANUP(page_samples_free) struct page_samples samples;
	gather(&made, &samples);
	assert_int_equal(samples.slice_ns, 5 * MS);
	assert_false(samples.is_coarse_in_time);
	assert_int_equal(samples_ending_in(&samples, "shop!g"), 1);
	do {
		assert_totals(&samples);
		assert_slices_hold_their_parts_of_the_waits(&samples);
	} while (page_samples_coarsen(&samples));
	assert_int_equal(samples.slice_ns, 20 * MS);
	assert_true(samples.is_coarse_in_time && samples.are_threads_merged && samples.least_share > 0);
	assert_int_equal(samples_ending_in(&samples, "shop!a"), LENGTH_MS - FUNCTIONS + 1);
	assert_int_equal(samples_ending_in(&samples, "[rare stacks]"), FUNCTIONS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_step_of_coarsening_keeps_the_totals_and_the_times) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
