#include "symbolize/r2r_functions.h"

#include <xxhash.h>

#define MACHINE_LINUX_X64 0xfd1d
#define MACHINE_LINUX_ARM64 0xd11d
#define X64_FUNCTION_SIZE 12
#define ARM64_FUNCTION_SIZE 8
#define ARM64_LENGTH_MASK 0x3ffff
#define ARM64_PACKED_LENGTH_MASK 0x7ff
#define ARM64_INSTRUCTION_SIZE 4
#define RECENT_RECORDS 1024
#define MAX_RECORDS_SIZE (16 << 20)
#define NO_RECORD UINT32_MAX

// The part of the image that holds the unwind records, among data that we do not keep.
struct record_area {
	struct buffer bytes;
	uint32_t rva;
};

static void record_area_free(struct record_area *area)
{
	buffer_free(&area->bytes);
}

static bool record_area_read(struct record_area *area, const struct pe_file *pe, const struct r2r_functions *functions)
{
	uint32_t low = UINT32_MAX, high = 0;
	for (size_t i = 0; i < functions->count; i++) {
		uint32_t rva = functions->items[i].unwind_info;
		if (pe->machine == MACHINE_LINUX_ARM64 && rva & 3) // The record is packed into the word itself.
			continue;
		low = MIN(low, rva);
		high = MAX(high, rva);
	}
	if (low > high)
		return true;
	const struct pe_section *section = pe_section_of(&pe->layout, high);
	if (!section)
		return false;
	uint32_t end = high + MIN(UNWIND_INFO_MAX_SIZE, section->range.rva + section->range.size - high);
	area->rva = low;
	return pe_file_read(pe, (struct pe_range){ low, end - low }, &area->bytes);
}

static struct cursor record_at(const struct record_area *area, uint32_t rva)
{
	return cursor_at(pe_bytes(&area->bytes), rva - area->rva);
}

// Few prologues differ, so most functions share a record that was kept before.
static uint32_t keep_record(struct buffer *records, uint32_t *recent, const uint8_t *record, size_t size)
{
	uint32_t *slot = &recent[XXH3_64bits(record, size) % RECENT_RECORDS];
	if (*slot + size > records->size || memcmp(records->data + *slot, record, size) != 0) {
		if (records->size > MAX_RECORDS_SIZE)
			return NO_RECORD;
		*slot = records->size;
		buffer_put(records, record, size);
	}
	return *slot;
}

static void keep_x64_records(struct r2r_functions *functions, const struct record_area *area)
{
	uint32_t recent[RECENT_RECORDS] = { 0 };
	uint8_t finished[UNWIND_INFO_MAX_SIZE];
	for (size_t i = 0; i < functions->count; i++) {
		struct runtime_function *function = &functions->items[i];
		struct cursor record = record_at(area, function->unwind_info);
		struct runtime_function parent;
		bool is_cold = unwind_info_parent(record, &parent);
		if (is_cold) {
			functions->has_cold_code = true;
			record = record_at(area, parent.unwind_info);
			unwind_info_copy_as_finished(record, finished);
		}
		size_t size = unwind_info_size(record);
		function->unwind_info =
			size ? keep_record(&functions->records, recent, is_cold ? finished : record.pos, size)
			     : NO_RECORD;
	}
}

// On arm64 a function's length is in its record, and that is all we take from there.
static void find_arm64_ends(struct r2r_functions *functions, const struct record_area *area)
{
	for (size_t i = 0; i < functions->count; i++) {
		struct runtime_function *function = &functions->items[i];
		struct cursor record = record_at(area, function->unwind_info);
		uint32_t length = function->unwind_info & 3 ? function->unwind_info >> 2 & ARM64_PACKED_LENGTH_MASK
							    : cursor_u32(&record) & ARM64_LENGTH_MASK;
		function->end = function->begin + length * ARM64_INSTRUCTION_SIZE;
		function->unwind_info = NO_RECORD;
	}
}

static bool is_sorted(const struct r2r_functions *functions)
{
	for (size_t i = 0; i < functions->count; i++)
		if (functions->items[i].end < functions->items[i].begin ||
		    (i && functions->items[i].begin < functions->items[i - 1].end))
			return false;
	return true;
}

bool r2r_functions_read(struct r2r_functions *functions, const struct pe_file *pe, struct pe_range table)
{
	bool is_x64 = pe->machine == MACHINE_LINUX_X64;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	if ((!is_x64 && pe->machine != MACHINE_LINUX_ARM64) || !pe_file_read(pe, table, &bytes))
		return false;
	struct cursor c = pe_bytes(&bytes);
	functions->count = table.size / (is_x64 ? X64_FUNCTION_SIZE : ARM64_FUNCTION_SIZE);
	functions->items = xcalloc(functions->count, sizeof(*functions->items));
	for (size_t i = 0; i < functions->count; i++) {
		functions->items[i].begin = cursor_u32(&c);
		functions->items[i].end = is_x64 ? cursor_u32(&c) : 0;
		functions->items[i].unwind_info = cursor_u32(&c);
	}
	CLEANUP(record_area_free) struct record_area area = { 0 };
	if (!record_area_read(&area, pe, functions))
		return false;
	if (is_x64)
		keep_x64_records(functions, &area);
	else
		find_arm64_ends(functions, &area);
	return is_sorted(functions);
}

void r2r_functions_free(struct r2r_functions *functions)
{
	free(functions->items);
	buffer_free(&functions->records);
}

const struct runtime_function *r2r_functions_find(const struct r2r_functions *functions, uint32_t rva)
{
	const struct runtime_function *function = runtime_function_at_or_below(functions->items, functions->count, rva);
	return function && rva < function->end ? function : NULL;
}

struct unwind_rule r2r_functions_rule(const struct r2r_functions *functions, uint32_t rva,
				      const struct code_point *point)
{
	// A call can be the last instruction of a function.
	const struct runtime_function *function = r2r_functions_find(functions, rva - !point->interrupted);
	if (!function)
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct function_position position = { .offset = rva - function->begin,
					      .method_end = function->end - function->begin };
	if (functions->has_cold_code) {
		// Direct jumps then lead between the parts of a method. Tail calls go through import cells.
		position.method_begin = INT64_MIN;
		position.method_end = INT64_MAX;
	}
	return unwind_info_rule(cursor_at(pe_bytes(&functions->records), function->unwind_info), &position, point);
}
