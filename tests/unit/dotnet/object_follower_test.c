#include "dotnet/object_follower.h"

#include "base/text.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/unit.h"

// Each generation's region has this size, and starts at its number plus 1 times that.
#define REGION 0x100000
#define YOUNG REGION
#define MIDDLE (2 * REGION)
#define OLD (3 * REGION)
#define LARGE (4 * REGION)
#define BACKGROUND 1

// Its log has "+Type" for a survivor, "?Type" for an unexamined object, "-id" for an end, and "|" for a new beginning.
struct made_heap {
	struct object_follower *follower;
	struct buffer payload, log;
	uint64_t time_ns;
	uint32_t number;
	bool is_full;
	unsigned gap_count;
};

static bool log_event(void *context, const struct stream_event *event)
{
	struct made_heap *heap = context;
	struct live_object_event object;
	struct live_check_event check;
	if (event->id == OWN_LIVE_OBJECT) {
		assert_true(live_object_event_parse(event->payload, &object));
		buffer_text(&heap->log, object.id ? "+" : "?");
		text_from_utf16(&heap->log, object.type_name);
		return true;
	}
	assert_true(live_check_event_parse(event->payload, &check));
	if (heap->is_full && check.sequence)
		return false;
	buffer_text(&heap->log, check.sequence ? "" : "|");
	while (check.freed_ids.left)
		buffer_printf(&heap->log, "-%u", cursor_u32(&check.freed_ids));
	return true;
}

static void count_gap(void *context)
{
	((struct made_heap *)context)->gap_count++;
}

static int set_up(void **state)
{
	struct made_heap *heap = *state = xcalloc(1, sizeof(*heap));
	heap->follower = object_follower_create((struct follower_output){ log_event, count_gap, heap }, 8);
	return 0;
}

static int tear_down(void **state)
{
	struct made_heap *heap = *state;
	object_follower_destroy(heap->follower);
	buffer_free(&heap->payload);
	buffer_free(&heap->log);
	free(heap);
	return 0;
}

static void feed(struct made_heap *heap, uint32_t id)
{
	heap->time_ns += 1000000;
	object_follower_feed(heap->follower,
			     &(struct stream_event){ heap->time_ns, id,
						     .payload = cursor_over(heap->payload.data, heap->payload.size) });
	heap->payload.size = 0;
}

static void allocate(struct made_heap *heap, const char *type, uint64_t address)
{
	memset(buffer_extend(&heap->payload, 14), 0, 14);
	text_to_utf16z(&heap->payload, type);
	buffer_u64(&heap->payload, address);
	buffer_u64(&heap->payload, address >= LARGE ? 0x20000 : 0x10);
	feed(heap, RUNTIME_ALLOCATION_SAMPLED);
}

static uint32_t start(struct made_heap *heap, uint32_t generation, uint32_t type)
{
	buffer_put(&heap->payload, (uint32_t[]){ ++heap->number, generation, 0, type }, 16);
	feed(heap, RUNTIME_GC_START);
	for (uint64_t i = 0; i < 4; i++) {
		buffer_u8(&heap->payload, i);
		buffer_put(&heap->payload, (uint64_t[]){ (i + 1) * REGION, 8, REGION }, 24);
		feed(heap, RUNTIME_GC_GENERATION_RANGE);
	}
	feed(heap, RUNTIME_GC_MARK);
	return heap->number;
}

// It stays in place if `to` is 0.
static void survive(struct made_heap *heap, uint64_t from, uint64_t size, uint64_t to)
{
	buffer_put(&heap->payload, (uint32_t[]){ 0, 1, 0 }, 10);
	buffer_u64(&heap->payload, from);
	if (to)
		buffer_u64(&heap->payload, to);
	buffer_u64(&heap->payload, size);
	feed(heap, to ? RUNTIME_GC_MOVED_RANGES : RUNTIME_GC_SURVIVING_RANGES);
}

static void stop(struct made_heap *heap, uint32_t number)
{
	buffer_u32(&heap->payload, number);
	feed(heap, RUNTIME_GC_STOP);
}

static void collect(struct made_heap *heap, uint32_t generation, uint64_t from, uint64_t size, uint64_t to)
{
	start(heap, generation, 0);
	survive(heap, from, size, to);
	stop(heap, heap->number);
}

static void assert_log(struct made_heap *heap, const char *expected)
{
	assert_string_equal(buffer_string(&heap->log), expected);
	heap->log.size = 0;
}

static void an_object_moves_with_its_range_until_a_collection_of_its_generation_lacks_it(void **state)
{
	struct made_heap *heap = *state;
	allocate(heap, "Before", YOUNG + 0xf0);
	allocate(heap, "First", YOUNG + 0x100);
	allocate(heap, "Last", YOUNG + 0x1f0);
	allocate(heap, "After", YOUNG + 0x200);
	allocate(heap, "Large", LARGE);
	collect(heap, 0, YOUNG + 0x100, 0x100, MIDDLE);
	assert_log(heap, "|+First+Last");
	collect(heap, 0, YOUNG, 0x10, 0);
	assert_log(heap, "");
	collect(heap, 1, MIDDLE + 0xf0, 0x10, OLD);
	assert_log(heap, "-1");
	collect(heap, 1, YOUNG, 0x10, 0);
	object_follower_end(heap->follower, heap->time_ns);
	assert_log(heap, "?Large");
	collect(heap, 2, LARGE, 0x20000, 0);
	assert_log(heap, "+Large-2");
	assert_int_equal(heap->gap_count, 0);
}

static void a_background_collection_judges_the_old_objects_whose_room_is_not_taken(void **state)
{
	struct made_heap *heap = *state;
	allocate(heap, "Kept", YOUNG);
	allocate(heap, "Replaced", YOUNG + 0x10);
	allocate(heap, "Dead", YOUNG + 0x20);
	collect(heap, 0, YOUNG, 0x30, OLD);
	allocate(heap, "LargeReplaced", LARGE);
	assert_log(heap, "|+Kept+Replaced+Dead");
	uint32_t number = start(heap, 2, BACKGROUND);
	collect(heap, 1, MIDDLE, 0x10, OLD + 0x10);
	allocate(heap, "Young", YOUNG);
	allocate(heap, "LargeNew", LARGE);
	survive(heap, YOUNG, REGION, 0);
	survive(heap, OLD, 0x20, 0);
	survive(heap, LARGE, REGION, 0);
	stop(heap, number);
	assert_log(heap, "-2-3");
}

static void young_garbage_does_not_survive_in_the_room_that_a_background_sweep_gave_away(void **state)
{
	struct made_heap *heap = *state;
	allocate(heap, "Leak", YOUNG);
	allocate(heap, "Garbage", YOUNG + 0x100);
	collect(heap, 0, YOUNG, 0x10, OLD);
	uint32_t number = start(heap, 2, BACKGROUND);
	allocate(heap, "Leak", YOUNG);
	for (int i = 1; i <= 4; i++)
		allocate(heap, "Garbage", YOUNG + 0x10 * i);
	buffer_u32(&heap->payload, SUSPEND_FOR_GC_PREPARATION);
	feed(heap, RUNTIME_GC_SUSPEND_START);
	survive(heap, OLD, 0x10, 0);
	stop(heap, number);
	collect(heap, 0, YOUNG, 0x20, MIDDLE);
	assert_log(heap, "|+Leak+Leak");
}

static void a_loss_of_any_kind_makes_readers_forget_every_object(void **state)
{
	struct made_heap *heap = *state;
	for (unsigned kind = 0; kind < 4; kind++) {
		allocate(heap, "Kept", YOUNG);
		collect(heap, 0, YOUNG, 0x10, MIDDLE);
		assert_log(heap, kind ? "+Kept" : "|+Kept");
		if (kind == 0) {
			object_follower_lose(heap->follower, heap->time_ns);
		} else if (kind == 1) { // A whole collection, which nothing else tells of.
			heap->number++;
		} else if (kind == 2) { // A stop.
			start(heap, 0, 0);
		} else { // The recorder's own event.
			heap->is_full = true;
			collect(heap, 0, YOUNG, 0x10, 0);
			heap->is_full = false;
		}
		collect(heap, 1, YOUNG, 4 * REGION, 0);
		assert_log(heap, "|");
		assert_int_equal(heap->gap_count, kind + 1);
	}
}

static void log_id(void *log, const struct stream_event *event)
{
	buffer_printf(log, "%u", event->id);
}

static void the_sorter_releases_by_time_and_then_by_arrival(void **state)
{
	static const uint64_t times_ns[] = { 50, 20, 90, 20, 10, 70, 20, 60 };
	struct made_heap *heap = *state;
	CLEANUP(event_sorter_free) struct event_sorter sorter = { 0 };
	for (uint32_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		event_sorter_add(&sorter, &(struct stream_event){ times_ns[i], i, .payload = cursor_over("", 0) });
	event_sorter_release(&sorter, 70, log_id, &heap->log);
	assert_log(heap, "4136075");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_object_moves_with_its_range_until_a_collection_of_its_generation_lacks_it),
		TEST(a_background_collection_judges_the_old_objects_whose_room_is_not_taken),
		TEST(young_garbage_does_not_survive_in_the_room_that_a_background_sweep_gave_away),
		TEST(a_loss_of_any_kind_makes_readers_forget_every_object),
		TEST(the_sorter_releases_by_time_and_then_by_arrival),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
