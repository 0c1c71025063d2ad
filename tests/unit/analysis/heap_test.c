#include "analysis/analysis.h"
#include "base/text.h"
#include "events/heap_events.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/random.h"
#include "tests/unit/trace/made_trace.h"

#define MAX_OBJECTS 24
#define MAX_TARGETS 3

// Objects count from 1. Type 0 ends a list of them, and target 0 an object's.
struct made_object {
	unsigned type, size;
	unsigned targets[MAX_TARGETS];
};

struct made_snapshot {
	struct made_object objects[MAX_OBJECTS + 2];
	unsigned static_root, stack_root, weak_root, key, value;
	unsigned lost_edges; // The object whose event of references is lost.
};

static const char *const type_names[] = { "", "System.Collections.Generic.List`1[Shop.Order]", "Shop.Order[]",
					  "Shop.Order", "System.String" };

// The walk takes regions in any order, and a region can lie between two that follow each other.
static uint64_t address_of(uint64_t object)
{
	return object ? (object / 3 * 5 % 9 + 1) << 20 | object << 8 : 0;
}

static void begin_series(struct made_trace *made, uint32_t index, uint32_t count)
{
	buffer_put(&made->payload, (uint32_t[]){ index, count, 0 }, 10);
}

static void put_root(struct made_trace *made, unsigned object, uint8_t kind, uint32_t flags)
{
	buffer_u64(&made->payload, address_of(object));
	buffer_u8(&made->payload, kind);
	buffer_u32(&made->payload, flags);
	buffer_u64(&made->payload, 0);
}

static struct made_trace take(const struct made_snapshot *snapshot)
{
	struct made_trace made = made_trace_begin("1000000");
	buffer_put(&made.payload, (uint32_t[]){ ARRAY_SIZE(type_names), 0 }, 6);
	for (uint64_t i = 0; i < ARRAY_SIZE(type_names); i++) {
		buffer_put(&made.payload, (uint64_t[4]){ i }, 25);
		text_to_utf16z(&made.payload, type_names[i]);
		buffer_u32(&made.payload, 0);
	}
	made_event(&made, RUNTIME_EVENT(RUNTIME_BULK_TYPE, 0), NO_STACK);
	buffer_put(&made.payload, (uint32_t[4]){ 1 }, 14);
	buffer_put(&made.payload, (uint64_t[4]){ 0x77, address_of(snapshot->static_root) }, 28);
	text_to_utf16z(&made.payload, "<All>k__BackingField");
	made_event(&made, RUNTIME_EVENT(RUNTIME_HEAP_STATICS, 0), NO_STACK);
	begin_series(&made, 0, 2);
	put_root(&made, snapshot->stack_root, 0, 0);
	put_root(&made, snapshot->weak_root, 2, 2);
	made_event(&made, RUNTIME_EVENT(RUNTIME_HEAP_ROOTS, 0), NO_STACK);
	begin_series(&made, 0, 1);
	buffer_put(&made.payload, (uint64_t[3]){ address_of(snapshot->key), address_of(snapshot->value) }, 24);
	made_event(&made, RUNTIME_EVENT(RUNTIME_HEAP_DEPENDENT_ROOTS, 0), NO_STACK);
	for (unsigned i = 1; snapshot->objects[i].type; i++) {
		const struct made_object *object = &snapshot->objects[i];
		uint64_t count = 0;
		while (count < MAX_TARGETS && object->targets[count])
			count++;
		begin_series(&made, i - 1, 1);
		buffer_put(&made.payload, (uint64_t[]){ address_of(i), object->size, object->type, count }, 32);
		made_event(&made, RUNTIME_EVENT(RUNTIME_HEAP_NODES, 0), NO_STACK);
		if (i == snapshot->lost_edges)
			continue;
		begin_series(&made, i - 1, count);
		for (unsigned j = 0; j < count; j++)
			buffer_put(&made.payload, (uint64_t[2]){ address_of(object->targets[j]) }, 12);
		made_event(&made, RUNTIME_EVENT(RUNTIME_HEAP_EDGES, 0), NO_STACK);
	}
	made_event(&made, RUNTIME_EVENT(RUNTIME_GC_STOP, 1), NO_STACK);
	buffer_u64(&made.payload, 0x77);
	text_to_utf16z(&made.payload, "Shop.Cache+Shard");
	made_event(&made, &own_static_field, NO_STACK);
	made_trace_open(&made);
	return made;
}

static struct question ask(struct made_trace *before, struct made_trace *made)
{
	struct question question = question_create(analysis_find(before ? "diff" : "heap"));
	struct error err;
	if (before)
		assert_int_equal(question.analysis->take_baseline(question.state, before->trace, &before->scope, &err),
				 0);
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	return question;
}

// Each row is those two numbers and its chain.
static void assert_types(const struct question *question, const char *first, const char *second, const char *expected)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct result_value *types = result_get(&question->result.root, "types");
	for (size_t i = 0; i < types->item_count; i++) {
		const struct result_value *row = types->items[i], *chain = result_get(row, "chain");
		buffer_printf(&text, "%d %d %s\n", (int)result_get(row, first)->number,
			      (int)result_get(row, second)->number, (chain ?: result_get(row, "type"))->text);
	}
	assert_string_equal(buffer_string(&text), expected);
}

// The stack has the shorter way to an order, which has a list of two more.
static const struct made_snapshot shop = {
	{ [1] = { 1, 32, { 2 } },
	  { 2, 100, { 3 } },
	  { 3, 50, { 4 } },
	  { 3, 50, { 5 } },
	  { 3, 50, { 0 } },
	  { 4, 200, { 0 } } },
	.static_root = 1,
	.stack_root = 4,
	.weak_root = 6,
	.key = 5,
	.value = 6,
};

static void a_chain_starts_at_a_static_and_skips_a_collections_array_and_a_lists_nodes(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = take(&shop);
	CLEANUP(question_free) struct question heap = ask(NULL, &made);
	assert_types(&heap, "count", "retainedBytes",
		     "1 200 static Cache.Shard.All → List<Order> → Order → string\n"
		     "3 350 static Cache.Shard.All → List<Order> → Order\n"
		     "1 150 static Cache.Shard.All → List<Order> → Order[]\n"
		     "1 182 static Cache.Shard.All → List<Order>\n");
	assert_true(result_get(&heap.result.root, "complete")->number);
}

static void after_a_loss_objects_are_counted_and_no_reference_is_guessed(void **state)
{
	struct made_snapshot snapshot = shop;
	snapshot.lost_edges = 2;
	snapshot.stack_root = 0;
	CLEANUP(made_trace_free) struct made_trace made = take(&snapshot);
	CLEANUP(question_free) struct question heap = ask(NULL, &made);
	assert_types(&heap, "count", "bytes",
		     "1 200 no known root → Order → string\n"
		     "3 150 no known root → Order\n"
		     "1 100 static Cache.Shard.All → List<Order> → Order[]\n"
		     "1 32 static Cache.Shard.All → List<Order>\n");
	assert_false(result_get(&heap.result.root, "complete")->number);
	assert_int_equal(heap.result.warnings.item_count, 1);
}

static void diff_has_the_types_that_changed(void **state)
{
	struct made_snapshot later = shop;
	later.objects[6] = (struct made_object){ 3, 50, { 0 } };
	CLEANUP(made_trace_free) struct made_trace before = take(&shop), after = take(&later);
	CLEANUP(question_free) struct question diff = ask(&before, &after);
	assert_types(&diff, "change", "countAfter",
		     "50 4 static Cache.Shard.All → List<Order> → Order\n-200 0 string\n");
}

// A bit for each object that the roots reach without those of `removed`.
static uint32_t reach(const struct made_snapshot *snapshot, uint32_t removed)
{
	uint32_t reached = (1U << snapshot->static_root | 1U << snapshot->stack_root) & ~removed;
	for (unsigned round = 0; round < MAX_OBJECTS; round++)
		for (unsigned i = 1; i <= MAX_OBJECTS; i++)
			for (unsigned j = 0; reached >> i & 1 && j < MAX_TARGETS; j++)
				reached |= 1U << snapshot->objects[i].targets[j] & ~removed;
	return reached & ~1U;
}

static void retained_sizes_are_what_removing_an_object_would_free(void **state)
{
	struct random random = random_from_seed();
	for (int round = 0; round < 300; round++) {
		struct made_snapshot snapshot = { .static_root = 1,
						  .stack_root = 1 + random_below(&random, MAX_OBJECTS) };
		// Every object is the first or second target of an earlier one.
		for (unsigned i = 1; i <= MAX_OBJECTS; i++) {
			snapshot.objects[i] = (struct made_object){ 1 + random_below(&random, 4), 8 * i, { 0 } };
			while (i > 1) {
				unsigned *targets = snapshot.objects[1 + random_below(&random, i - 1)].targets;
				if (!targets[1] && (targets[!!targets[0]] = i))
					break;
			}
		}
		for (unsigned i = 1; i <= MAX_OBJECTS; i++) {
			unsigned *targets = snapshot.objects[i].targets;
			targets[!!targets[0] + !!targets[1]] =
				random_below(&random, 2) * random_below(&random, MAX_OBJECTS + 1);
		}
		uint32_t freed[ARRAY_SIZE(type_names)] = { 0 };
		for (unsigned i = 1; i <= MAX_OBJECTS; i++)
			freed[snapshot.objects[i].type] |= ~reach(&snapshot, 1U << i);
		CLEANUP(made_trace_free) struct made_trace made = take(&snapshot);
		CLEANUP(question_free) struct question heap = ask(NULL, &made);
		const struct result_value *types = result_get(&heap.result.root, "types");
		assert_true(types->item_count > 0);
		for (size_t row = 0; row < types->item_count; row++) {
			const char *name = result_get(types->items[row], "type")->text;
			unsigned type = strchr(name, '<') ? 1 : strchr(name, '[') ? 2 : strchr(name, '.') ? 3 : 4;
			uint64_t expected = 0;
			for (unsigned i = 1; i <= MAX_OBJECTS; i++)
				expected += freed[type] >> i & 1 ? snapshot.objects[i].size : 0;
			assert_int_equal(result_get(types->items[row], "retainedBytes")->number, expected);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_starts_at_a_static_and_skips_a_collections_array_and_a_lists_nodes),
		cmocka_unit_test(after_a_loss_objects_are_counted_and_no_reference_is_guessed),
		cmocka_unit_test(diff_has_the_types_that_changed),
		cmocka_unit_test(retained_sizes_are_what_removing_an_object_would_free),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
