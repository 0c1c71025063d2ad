#include "dotnet/lock_owner.h"

#include "base/alloc.h"
#include "dotnet/managed_ids.h"
#include "tests/unit/unit.h"

#define BASE UINT64_C(0x100000)
#define AT(index) (BASE + 8 * (index))
#define SELF 7

enum {
	HELD = 0,
	OTHER_HELD = 4,
	FREE = 8,
	OWN = 12,
	LOCK = 16,
	LOOKALIKE = 20,
	TYPE = 24,
	OTHER_TYPE = 25,
	EVENT = 26
};

// clang-format off
static const uint64_t memory[] = {
	[HELD] = 0x100000041, 0, 9, 0x8000000200000001,
	[OTHER_HELD] = 0x100000081, 0, 11, 0x8000000300000002,
	[FREE] = 0x100000040, 0, 9, 0x8000000400000001,
	[OWN] = 0x100000041, 0, SELF, 0x8000000500000001,
	[LOCK] = AT(TYPE), AT(EVENT), 0x810000000c, 0,
	[LOOKALIKE] = AT(OTHER_TYPE), AT(EVENT), 0x7eff00000006, 0,
	[TYPE] = UINT64_C(40) << 32,
	[OTHER_TYPE] = UINT64_C(48) << 32,
	[EVENT + 4] = 0,
};
// clang-format on

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	if (address < BASE || address - BASE > sizeof(memory) - size)
		return false;
	return memcpy(bytes, (const char *)memory + (address - BASE), size);
}

static pid_t translate(void *context, uint32_t owner_id)
{
	return 100 + owner_id;
}

#define FIND(...)                                                                                                \
	lock_owner_in_stack(cursor_over((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ })), SELF, \
			    read_memory, translate, NULL)

static void a_lock_counts_with_its_event_and_another_owner(void **state)
{
	struct lock_owner owner = FIND(1, AT(HELD + 4), 0xdead0000, AT(HELD), AT(HELD));
	assert_int_equal(owner.lock_id, AT(HELD));
	assert_int_equal(owner.tid, 9);
	assert_int_equal(FIND(AT(EVENT), AT(LOOKALIKE), AT(LOCK)).tid, 112);
	assert_int_equal(FIND(AT(HELD)).lock_id, 0);
	assert_int_equal(FIND(AT(LOCK)).lock_id, 0);
	assert_int_equal(FIND(AT(FREE), AT(FREE + 4), AT(OWN + 4)).lock_id, 0);
}

static void two_possible_locks_are_no_answer(void **state)
{
	assert_int_equal(FIND(AT(OTHER_HELD), AT(OTHER_HELD + 4)).tid, 11);
	assert_int_equal(FIND(AT(HELD), AT(OTHER_HELD), AT(OTHER_HELD + 4)).lock_id, 0);
}

static bool parse(const char *sync_block, const char *tid, struct thread_list_layout *ret)
{
	CLEANUP(freep)
	char *json = xasprintf("{\"types\":{\"SyncBlock\":{\"%s\":0},\"ThreadStore\":{\"FirstThreadLink\":88},"
			       "\"Thread\":{\"Id\":[16,\"uint32\"],\"OSId\":%s,\"LinkNext\":112}},"
			       "\"globals\":{\"ThreadStore\":[[3],\"pointer\"]}}",
			       sync_block, tid);
	return thread_list_layout_parse(cursor_over(json, strlen(json)), ret);
}

static void a_descriptor_gives_offsets_only_if_monitors_are_locks(void **state)
{
	struct thread_list_layout layout;
	assert_true(parse("Lock", "224", &layout));
	assert_memory_equal(&layout, (&(struct thread_list_layout){ 3, 88, 112, 16, 224 }), sizeof(layout));
	assert_false(parse("InteropInfo", "224", &layout));
	assert_false(parse("Lock", "-8", &layout));
	assert_false(parse("Lock", "\"224\"", &layout));
	assert_false(parse("Lock", "", &layout));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lock_counts_with_its_event_and_another_owner),
		cmocka_unit_test(a_descriptor_gives_offsets_only_if_monitors_are_locks),
		cmocka_unit_test(two_possible_locks_are_no_answer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
