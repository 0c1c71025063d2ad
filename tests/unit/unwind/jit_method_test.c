#include "unwind/jit_method.h"

#include <elf.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "tests/unit/unit.h"

#define HEAP (heap->is_arm64 ? UINT64_C(0xffff00000000) : UINT64_C(0x7f0000000000))
#define HEAP_SIZE (1 << 20)
#define START 0x100
#define FAR_HEADER (HEAP_SIZE - 0x100)
#define HANDLER_SIZE 0x20

struct heap {
	uint8_t bytes[HEAP_SIZE];
	bool is_arm64;
	unsigned reads;
	struct jit_extent extent;
	struct jit_method *method;
};

static bool read_heap(void *context, uint64_t address, void *bytes, size_t size)
{
	struct heap *heap = context;
	heap->reads++;
	struct cursor c = cursor_at(cursor_over(heap->bytes, HEAP_SIZE), address - HEAP);
	const uint8_t *source = cursor_take(&c, size, 1);
	if (source)
		memcpy(bytes, source, size);
	return source;
}

static void put_pointer(struct heap *heap, uint32_t at, uint32_t target)
{
	memcpy(heap->bytes + at, &(uint64_t){ HEAP + target }, sizeof(uint64_t));
}

// A method whose body pushes rbp, and whose handler allocates 0x18 bytes. The records take 16 bytes behind the code.
static void put_method(struct heap *heap, uint32_t end, uint32_t header)
{
	const uint32_t table[] = { 2, START, end - HANDLER_SIZE, end, end - HANDLER_SIZE, end, end + 8 };
	const uint8_t records[] = { 1, 1, 1, 0, 1, 0x50, 0, 0, 1, 4, 1, 0, 4, 0x22, 0, 0 };
	put_pointer(heap, START - 8, header);
	put_pointer(heap, header + 24, 0);
	memcpy(heap->bytes + header + 32, table, sizeof(table));
	memcpy(heap->bytes + end, records, sizeof(records));
}

static int find(struct heap *heap, uint32_t at)
{
	jit_method_destroy(TAKE(heap->method));
	return jit_method_create(heap->is_arm64 ? EM_AARCH64 : EM_X86_64, read_heap, heap, HEAP, HEAP + at,
				 &heap->extent, &heap->method);
}

static void finds_a_large_method_from_either_end_in_few_reads(void **state)
{
	struct heap *heap = *state;
	put_method(heap, 0x80000, FAR_HEADER);
	assert_int_equal(find(heap, 0x7ffff), 0);
	assert_in_range(heap->reads, 1, 10);
	assert_int_equal(heap->extent.start, HEAP + START);
	assert_false(heap->extent.transient);
	assert_int_equal(find(heap, START), 0);
	assert_int_equal(heap->extent.end, HEAP + 0x80000);
}

static void header_behind_the_code_marks_a_dynamic_method(void **state)
{
	struct heap *heap = *state;
	put_method(heap, 0x200, 0x210);
	assert_int_equal(find(heap, 0x180), 0);
	assert_true(heap->extent.transient);
}

static void return_address_belongs_to_the_function_before_it(void **state)
{
#if !defined(__x86_64__)
	skip();
#endif
	struct heap *heap = *state;
	put_method(heap, 0x200, FAR_HEADER);
	assert_int_equal(find(heap, 0x180), 0);
	uint64_t handler = HEAP + 0x200 - HANDLER_SIZE;
	struct code_point returned = { .interrupted = false }, interrupted = { .interrupted = true };
	assert_int_equal(jit_method_rule(heap->method, handler, &returned).cfa_offset, 16);
	assert_int_equal(jit_method_rule(heap->method, handler, &interrupted).cfa_offset, 8);
	assert_int_equal(jit_method_rule(heap->method, handler + 9, &returned).cfa_offset, 32);
}

static void address_behind_a_method_is_in_none(void **state)
{
	struct heap *heap = *state;
	put_method(heap, 0x200, FAR_HEADER);
	assert_int_equal(find(heap, 0x305), -ENOENT);
	assert_int_equal(heap->extent.start, HEAP + 0x200);
	assert_int_equal(heap->extent.end, HEAP + 0x310);
}

static void stray_pointer_to_a_header_starts_no_method(void **state)
{
	struct heap *heap = *state;
	put_method(heap, 0x400, FAR_HEADER);
	put_pointer(heap, START + 0x18, FAR_HEADER);
	put_pointer(heap, START + 0x108, FAR_HEADER);
	assert_int_equal(find(heap, 0x300), 0);
	assert_int_equal(heap->extent.start, HEAP + START);
}

static void memory_full_of_pointers_costs_bounded_work(void **state)
{
	struct heap *heap = *state;
	for (uint32_t at = 0; at < HEAP_SIZE; at += 8)
		put_pointer(heap, at, 0);
	assert_int_equal(find(heap, HEAP_SIZE - 1), -ENOENT);
	assert_in_range(heap->reads, 1, 300);
}

// It starts at an odd multiple of 8, on-stack replacement enters it, and its handler's record crosses a page.
static void arm64_method_has_its_ends_in_its_records(void **state)
{
	struct heap *heap = *state;
	heap->is_arm64 = true;
	const uint32_t start = START + 8, handler = 0xf00, end = 0xfe0, records_at = 0xff0;
	const uint32_t table[] = { 2, start, records_at, handler, records_at + 12 };
	const uint32_t records[] = { 1 << 27 | 1 << 20 | (handler - start) / 4, 0xe40481e1, 0,
				     1 << 27 | (end - handler) / 4, 0xe4e4e483 };
	put_pointer(heap, start - 8, FAR_HEADER);
	put_pointer(heap, FAR_HEADER + 24, 0);
	memcpy(heap->bytes + FAR_HEADER + 32, table, sizeof(table));
	memcpy(heap->bytes + records_at, records, sizeof(records));
	assert_int_equal(find(heap, end - 4), 0);
	assert_int_equal(heap->extent.start, HEAP + start);
	assert_int_equal(heap->extent.end, HEAP + end);
	struct code_point returned = { .interrupted = false }, interrupted = { .interrupted = true };
	assert_int_equal(jit_method_rule(heap->method, HEAP + start, &interrupted).cfa_offset, 64);
	assert_int_equal(jit_method_rule(heap->method, HEAP + handler, &returned).cfa_offset, 80);
	assert_int_equal(jit_method_rule(heap->method, HEAP + handler, &interrupted).cfa_offset, 0);
	assert_int_equal(jit_method_rule(heap->method, HEAP + handler + 8, &returned).cfa_offset, 32);
	assert_int_equal(find(heap, end), -ENOENT);
	heap->bytes[records_at] += 1; // The body would overlap the handler.
	assert_int_equal(find(heap, end - 4), -ENOENT);
}

static void unreadable_memory_is_a_fault(void **state)
{
	assert_int_equal(find(*state, 2 * HEAP_SIZE), -EFAULT);
}

static int create_heap(void **state)
{
	*state = xcalloc(1, sizeof(struct heap));
	return 0;
}

static int destroy_heap(void **state)
{
	struct heap *heap = *state;
	jit_method_destroy(heap->method);
	free(heap);
	return 0;
}

#define HEAP_TEST(test) cmocka_unit_test_setup_teardown(test, create_heap, destroy_heap)

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEAP_TEST(finds_a_large_method_from_either_end_in_few_reads),
		HEAP_TEST(header_behind_the_code_marks_a_dynamic_method),
		HEAP_TEST(return_address_belongs_to_the_function_before_it),
		HEAP_TEST(address_behind_a_method_is_in_none),
		HEAP_TEST(stray_pointer_to_a_header_starts_no_method),
		HEAP_TEST(memory_full_of_pointers_costs_bounded_work),
		HEAP_TEST(arm64_method_has_its_ends_in_its_records),
		HEAP_TEST(unreadable_memory_is_a_fault),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
