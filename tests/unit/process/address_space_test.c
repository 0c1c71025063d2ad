#include "tests/unit/unit.h"

#include "process/address_space.h"
#include "tests/unit/random.h"

#define PAGE 4096
#define PAGES 48
#define STEPS 120

struct page {
	bool mapped;
	struct module *module;
	uint64_t offset;
};

// The model is a copy of every page after every step. Where it has code, the space must have the same at that time.
static void every_address_has_the_code_that_was_there_at_the_time(void **state)
{
	struct random random = random_from_seed();
	for (int round = 0; round < 50; round++) {
		struct module modules[3] = { { .references = 1 }, { .references = 1 }, { .references = 1 } };
		static struct page pages[STEPS + 1][PAGES];
		struct address_space space = { 0 };
		for (uint64_t time = 1; time <= STEPS; time++) {
			uint64_t first = random_below(&random, PAGES),
				 end = first + 1 + random_below(&random, MIN(8, PAGES - first));
			uint64_t choice = random_below(&random, 4);
			struct span span = { .start = first * PAGE, .end = end * PAGE, .from_ns = time };
			span.module = choice < 3 ? &modules[choice] : NULL;
			span.offset = span.module ? span.start + random_below(&random, 2) * PAGE : 0;
			address_space_add(&space, &span);
			memcpy(pages[time], pages[time - 1], sizeof(pages[time]));
			for (uint64_t page = first; page < end; page++)
				pages[time][page] =
					(struct page){ true, span.module, span.offset + (page - first) * PAGE };
		}
		for (uint64_t time = 1; time <= STEPS; time++) {
			for (uint64_t page = 0; page < PAGES; page++) {
				const struct page *expected = &pages[time][page];
				const struct span *span = address_space_find(&space, page * PAGE, time);
				if (!expected->mapped)
					continue;
				assert_non_null(span);
				assert_ptr_equal(span->module, expected->module);
				assert_true(!span->module || page * PAGE + span_to_offset(span) == expected->offset);
			}
		}
		address_space_free(&space);
		assert_int_equal(modules[0].references + modules[1].references + modules[2].references, 3);
	}
}

static void a_scan_fills_only_the_gaps(void **state)
{
	struct module recorded = { .references = 1 }, scanned = { .references = 1 };
	struct address_space space = { 0 };
	address_space_add(&space, &(struct span){ .start = 0x2000, .end = 0x3000, .module = &recorded, .from_ns = 5 });
	address_space_fill(&space, &(struct span){ .start = 0x1000, .end = 0x4000, .module = &scanned });
	assert_ptr_equal(address_space_find(&space, 0x2000, 5)->module, &recorded);
	assert_null(address_space_find(&space, 0x2000, 4));
	assert_int_equal(address_space_find(&space, 0x3000, 0)->offset, 0x2000);
	address_space_free(&space);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_address_has_the_code_that_was_there_at_the_time),
		cmocka_unit_test(a_scan_fills_only_the_gaps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
