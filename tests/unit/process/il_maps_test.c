#include "process/code_names.h"

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define METHOD_ID 7
#define LARGE_COUNT 7000

static const uint8_t offsets[LARGE_COUNT * IL_MAP_ENTRY_SIZE];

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
	il_maps_add_after_load(&names->il_maps, METHOD_ID, offsets, count);
	return method;
}

static struct symbol *list(struct code_names *names, struct assembly *assembly, uint64_t start, uint16_t count)
{
	il_maps_add_before_listing(&names->il_maps, METHOD_ID, offsets, count);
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
	il_maps_add_after_load(&names.il_maps, METHOD_ID, offsets, 3);
	assert_int_equal(first->il_map->count, 1);
	assert_int_equal(second->il_map->count, 2);
	assert_int_equal(third->il_map->count, 3);
}

static void the_framework_and_assemblies_without_a_pdb_keep_no_map(void **state)
{
	CLEANUP(code_names_free) struct code_names names = { .total_bytes = &(size_t){ 0 } };
	const char *shared = "/usr/share/dotnet/shared/Microsoft.AspNetCore.App/8.0.0/Microsoft.AspNetCore.dll";
	assert_null(load(&names, describe(&names, 1, shared, "a.pdb"), 0x1000, 1)->il_map);
	assert_null(load(&names, describe(&names, 2, "/app/System.Linq.dll", "a.pdb"), 0x2000, 1)->il_map);
	assert_null(load(&names, describe(&names, 3, "/app/Shop.dll", NULL), 0x3000, 1)->il_map);
}

static void a_rundowns_maps_are_judged_once_its_modules_are_known(void **state)
{
	CLEANUP(code_names_free) struct code_names names = { .total_bytes = &(size_t){ 0 } };
	struct symbol *own = list(&names, code_names_assembly(&names, 1), 0x1000, 1);
	struct symbol *other = list(&names, code_names_assembly(&names, 2), 0x2000, 1);
	describe(&names, 1, "/app/Shop.dll", "Shop.pdb");
	describe(&names, 2, "/app/System.Linq.dll", "System.Linq.pdb");
	il_maps_drop_unwanted(&names.il_maps);
	assert_non_null(own->il_map);
	assert_null(other->il_map);
}

static void maps_stop_at_a_limit_and_displaced_code_makes_room(void **state)
{
	CLEANUP(code_names_free) struct code_names names = { .total_bytes = &(size_t){ 0 } };
	struct assembly *app = describe(&names, 1, "/app/Shop.dll", "Shop.pdb");
	uint64_t count = 0;
	while (load(&names, app, ++count, LARGE_COUNT)->il_map)
		assert_true(count * sizeof(offsets) < 17 << 20);
	struct symbol *unloaded = ranges_find(&names.generated, 1, 2);
	code_names_remove_generated(&names, (struct unloaded_method){ unloaded->range.start, unloaded->method_id });
	assert_non_null(load(&names, app, 1, LARGE_COUNT)->il_map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_tier_gets_its_own_map_while_a_rundown_and_loads_interleave),
		cmocka_unit_test(the_framework_and_assemblies_without_a_pdb_keep_no_map),
		cmocka_unit_test(a_rundowns_maps_are_judged_once_its_modules_are_known),
		cmocka_unit_test(maps_stop_at_a_limit_and_displaced_code_makes_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
