#include "process/code_names.h"

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define METHOD_ID 7
#define LARGE_COUNT 6000

// Each entry is a run of its own.
static const uint8_t *make_offsets(uint16_t count)
{
	static uint32_t offsets[2 * LARGE_COUNT];
	for (uint32_t i = 0; i < count; i++)
		offsets[i] = offsets[count + i] = 200 * i;
	return (const uint8_t *)offsets;
}

static size_t count_runs(const struct symbol *method)
{
	CLEANUP(line_map_free) struct line_map map = { 0 };
	il_map_unpack(method->il_map, &map);
	return map.count;
}

static struct assembly *describe(struct code_names *names, uint64_t id, const char *path, const char *pdb_path)
{
	struct assembly *assembly = code_names_assembly(names, id);
	assembly->path = xstrdup(path);
	assembly->pdb_path = pdb_path ? xstrdup(pdb_path) : NULL;
	return assembly;
}

// The set owns it.
static struct symbol *add_method(struct code_names *names, struct assembly *assembly, uint64_t start)
{
	struct symbol *method = symbol_create_method((struct range){ start, start + 1 }, assembly, "Cart", "Add", "");
	method->method_id = METHOD_ID;
	method->token = 0x06000001;
	assert_true(code_names_add_generated(names, method));
	return method;
}

static struct symbol *load(struct code_names *names, struct assembly *assembly, uint64_t start, uint16_t count)
{
	struct symbol *method = add_method(names, assembly, start);
	il_maps_see_loaded(&names->il_maps, method);
	il_maps_add_after_load(&names->il_maps, METHOD_ID, make_offsets(count), count);
	return method;
}

static struct symbol *list(struct code_names *names, struct assembly *assembly, uint64_t start, uint16_t count)
{
	il_maps_add_before_listing(&names->il_maps, METHOD_ID, make_offsets(count), count);
	struct symbol *method = add_method(names, assembly, start);
	il_maps_see_listed(&names->il_maps, method);
	return method;
}

static void each_tier_gets_its_own_map_while_a_rundown_and_loads_interleave(void **state)
{
	CLEANUP(code_names_free) struct code_names names = { .total_bytes = &(size_t){ 0 } };
	struct assembly *app = describe(&names, 1, "/app/Shop.dll", "Shop.pdb");
	struct symbol *third = add_method(&names, app, 0x3000);
	il_maps_see_loaded(&names.il_maps, third);
	struct symbol *first = list(&names, app, 0x1000, 1), *second = list(&names, app, 0x2000, 2);
	il_maps_add_after_load(&names.il_maps, METHOD_ID, make_offsets(3), 3);
	assert_int_equal(count_runs(first), 1);
	assert_int_equal(count_runs(second), 2);
	assert_int_equal(count_runs(third), 3);
}

static void maps_stop_at_a_limit_and_displaced_code_makes_room(void **state)
{
	CLEANUP(code_names_free) struct code_names names = { .total_bytes = &(size_t){ 0 } };
	struct assembly *app = describe(&names, 1, "/app/Shop.dll", "Shop.pdb");
	uint64_t count = 0;
	while (load(&names, app, ++count, LARGE_COUNT)->il_map)
		assert_true(count * LARGE_COUNT * 4 < 17 << 20);
	struct symbol *unloaded = ranges_find(&names.generated, 1, 2);
	code_names_remove_generated(&names, (struct unloaded_method){ unloaded->range.start, unloaded->method_id });
	assert_non_null(load(&names, app, 1, LARGE_COUNT)->il_map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_tier_gets_its_own_map_while_a_rundown_and_loads_interleave),
		cmocka_unit_test(maps_stop_at_a_limit_and_displaced_code_makes_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
