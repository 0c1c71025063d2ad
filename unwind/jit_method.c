// In a code heap each method is laid out as
//
//	pointer to header | code, aligned | constants | unwind records | header, for a dynamic method only
//
// and the header is four pointers (debug, exception and GC information, MethodDesc), a count, and that many
// RUNTIME_FUNCTIONs, whose addresses count from the start of the heap. The runtime finds a method's start in a table
// that only its private symbols lead to, so we scan backwards for a word that leads to a header which fits the place.
// On arm64 a RUNTIME_FUNCTION has no end: the length is in its record.
#include "unwind/jit_method.h"

#include <elf.h>
#include <errno.h>

#include "base/buffer.h"
#include "unwind/arm64_record_rule.h"
#include "unwind/unwind_info_rule.h"

#define POINTER_SIZE 8
#define PAGE_SIZE_MIN 4096
#define LOWEST_POINTER 0x10000
#define HEAP_PREAMBLE_MAX 64 // A heap of dynamic methods counts from just behind its first allocation record.

#define HEADER_METHOD_DESC_AT 24
#define HEADER_FIXED_SIZE 36
#define MAX_FUNCTION_SIZE 12
#define HEADER_SLACK 32 // Padding between the last unwind record and the header of a dynamic method.

// Bounds on the work that hostile memory can cause.
#define FIRST_SCAN_SIZE 4096
#define MAX_SCAN_SIZE (256 << 10)
#define MAX_METHOD_SIZE (4 << 20)
#define MAX_CONSTANTS_SIZE (1 << 20)
#define MAX_RECORDS_SIZE (256 << 10)
#define MAX_FUNCTIONS 8192
#define MAX_CANDIDATES 256

struct heap_layout {
	bool is_arm64;
	unsigned code_alignment, pointer_bits, function_size;
	unsigned record_size; // The most that is read for a method's last record.
};

static const struct heap_layout x64_layout = { false, 16, 47, 12, UNWIND_INFO_MAX_SIZE };
static const struct heap_layout arm64_layout = { true, 8, 48, 8, 16 << 10 };

struct jit_method {
	bool is_arm64, inherits_frame;
	struct jit_extent extent;
	struct runtime_function *functions; // Code counts from extent.start, unwind_info from the start of records.
	size_t function_count;
	struct buffer records;
};

struct method_search {
	const struct heap_layout *layout;
	memory_reader *read;
	void *context;
	unsigned candidates_left;
};

void jit_method_destroy(struct jit_method *method)
{
	if (!method)
		return;
	free(method->functions);
	buffer_free(&method->records);
	free(method);
}

DEFINE_CLEANUP(struct jit_method, jit_method_destroy)

static bool is_pointer(const struct method_search *search, uint64_t word)
{
	return word >= LOWEST_POINTER && !(word >> search->layout->pointer_bits) && word % POINTER_SIZE == 0;
}

static bool is_plausible_main_body(uint64_t start, struct runtime_function body)
{
	uint64_t heap = start - body.begin;
	return body.begin < start && heap % PAGE_SIZE_MIN <= HEAP_PREAMBLE_MAX && heap % POINTER_SIZE == 0 &&
	       body.begin < body.end && body.end <= body.unwind_info &&
	       body.unwind_info - body.begin <= MAX_METHOD_SIZE + MAX_CONSTANTS_SIZE;
}

// Where there is no end, it is taken to be as early as it can be.
static struct runtime_function parse_function(bool is_arm64, struct cursor *table)
{
	if (!is_arm64)
		return runtime_function_parse(table);
	uint32_t begin = cursor_u32(table);
	return (struct runtime_function){ begin, begin + ARM64_INSTRUCTION_SIZE, cursor_u32(table) };
}

// The records must ascend.
static bool parse_functions(struct jit_method *method, struct cursor table, struct runtime_function body)
{
	uint32_t previous_record = 0;
	for (size_t i = 0; i < method->function_count; i++) {
		struct runtime_function next = i ? parse_function(method->is_arm64, &table) : body;
		if (next.unwind_info <= previous_record || next.unwind_info % sizeof(uint32_t) ||
		    next.unwind_info - body.unwind_info > MAX_RECORDS_SIZE)
			return false;
		method->functions[i] = (struct runtime_function){ .begin = next.begin - body.begin,
								  .end = next.end - body.begin,
								  .unwind_info = next.unwind_info - body.unwind_info };
		previous_record = next.unwind_info;
	}
	return true;
}

// The code must ascend too, and end before the records.
static bool measure_code(struct jit_method *method, uint64_t records)
{
	uint32_t end = 0;
	for (const struct runtime_function *next = method->functions; next < method->functions + method->function_count;
	     end = next++->end)
		if (next->begin < end || next->end <= next->begin)
			return false;
	method->extent.end = method->extent.start + end;
	return records - method->extent.end <= MAX_CONSTANTS_SIZE;
}

static struct cursor record_of(const struct jit_method *method, const struct runtime_function *function)
{
	return cursor_at(cursor_over(method->records.data, method->records.size), function->unwind_info);
}

// Returns the size of the function's record, or 0 if it has none. On arm64 it learns the function's end.
static size_t check_record(const struct jit_method *method, struct runtime_function *function)
{
	if (!method->is_arm64)
		return unwind_info_size(record_of(method, function));
	struct arm64_record record;
	if (!arm64_record_parse(record_of(method, function), &record) || !record.codes.left)
		return 0;
	function->end = function->begin + record.length * ARM64_INSTRUCTION_SIZE;
	return record.size;
}

static bool read_records(const struct method_search *search, struct jit_method *method, uint64_t address)
{
	struct runtime_function *last = &method->functions[method->function_count - 1];
	// The last record's size is not known yet, and the page after it may not be mapped.
	size_t most = last->unwind_info + search->layout->record_size;
	uint8_t *bytes = buffer_reserve(&method->records, most);
	size_t end = MIN(most, ALIGN_UP(address + last->unwind_info + 1, PAGE_SIZE_MIN) - address), last_size = 0;
	for (size_t *size = &method->records.size; !last_size; end = MIN(most, end + PAGE_SIZE_MIN)) {
		if (*size == most || !search->read(search->context, address + *size, bytes + *size, end - *size))
			return false;
		*size = end;
		last_size = check_record(method, last);
	}
	for (struct runtime_function *function = method->functions; function < last; function++)
		if (!check_record(method, function))
			return false;
	size_t size = last->unwind_info + last_size;
	method->records = (struct buffer){ .data = xreallocarray(bytes, size, 1), .size = size, .capacity = size };
	return true;
}

// The method that begins at start and has its header at `header`, or NULL if these do not fit together.
static struct jit_method *read_method(const struct method_search *search, uint64_t start, uint64_t header)
{
	const struct heap_layout *layout = search->layout;
	uint8_t head[HEADER_FIXED_SIZE + MAX_FUNCTION_SIZE];
	size_t head_size = HEADER_FIXED_SIZE + layout->function_size;
	if (!search->read(search->context, header, head, head_size))
		return NULL;
	struct cursor c = cursor_at(cursor_over(head, head_size), HEADER_METHOD_DESC_AT);
	uint64_t method_desc = cursor_u64(&c);
	uint32_t count = cursor_u32(&c);
	struct runtime_function body = parse_function(layout->is_arm64, &c);
	if (!is_pointer(search, method_desc) || !count || count > MAX_FUNCTIONS || !is_plausible_main_body(start, body))
		return NULL;

	CLEANUP(buffer_free) struct buffer handlers = { 0 };
	size_t size = (size_t)(count - 1) * layout->function_size;
	if (size && !search->read(search->context, header + head_size, buffer_extend(&handlers, size), size))
		return NULL;

	CLEANUP(jit_method_destroyp) struct jit_method *method = xcalloc(1, sizeof(*method));
	method->is_arm64 = layout->is_arm64;
	method->extent.start = start;
	method->function_count = count;
	method->functions = xcalloc(count, sizeof(*method->functions));
	uint64_t records = start + (body.unwind_info - body.begin);
	if (!parse_functions(method, cursor_over(handlers.data, size), body) ||
	    !read_records(search, method, records) || !measure_code(method, records))
		return NULL;
	uint32_t instruction;
	method->inherits_frame = layout->is_arm64 &&
				 search->read(search->context, start, &instruction, sizeof(instruction)) &&
				 arm64_record_inherits_frame(record_of(method, method->functions), instruction);
	// The runtime reserves a few bytes more for each record than it may use.
	method->extent.transient = header - records <= method->records.size + count * POINTER_SIZE + HEADER_SLACK;
	return TAKE(method);
}

// Unoptimised x86-64 code is full of `mov register, pointer`, and each would cost a read.
static bool is_mov_immediate(uint16_t opcode)
{
	return (opcode & 0xf8fe) == 0xb848;
}

// Tries as a method's start each aligned address in (low, low + size], from the top.
static struct jit_method *scan(struct method_search *search, struct cursor bytes, uint64_t low)
{
	for (size_t at = bytes.left; at && search->candidates_left; at -= search->layout->code_alignment) {
		struct cursor c = cursor_at(bytes, at - POINTER_SIZE);
		uint64_t word = cursor_u64(&c);
		if (!is_pointer(search, word))
			continue;
		c = cursor_at(bytes, at - POINTER_SIZE - sizeof(uint16_t));
		if (!search->layout->is_arm64 && is_mov_immediate(cursor_u16(&c)))
			continue;
		search->candidates_left--;
		struct jit_method *method = read_method(search, low + at, word);
		if (method)
			return method;
	}
	return NULL;
}

int jit_method_create(unsigned machine, memory_reader *read, void *context, uint64_t region_start, uint64_t address,
		      struct jit_extent *extent, struct jit_method **ret)
{
	struct method_search search = { machine == EM_AARCH64 ? &arm64_layout : &x64_layout, read, context,
					MAX_CANDIDATES };
	const uint64_t alignment = search.layout->code_alignment;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	CLEANUP(jit_method_destroyp) struct jit_method *method = NULL;
	const uint64_t top = address - address % alignment;
	const uint64_t floor = MAX(ALIGN_UP(region_start, alignment), top - MIN(top, MAX_METHOD_SIZE));
	uint64_t low = top;
	for (size_t step = FIRST_SCAN_SIZE; !method && low > floor && search.candidates_left;
	     step = MIN(step * 4, MAX_SCAN_SIZE)) {
		size_t size = MIN(step, low - floor);
		low -= size;
		if (!read(context, low, buffer_reserve(&bytes, size), size))
			return -EFAULT;
		method = scan(&search, cursor_over(bytes.data, size), low);
	}
	if (method && address < method->extent.end) {
		*extent = method->extent;
		*ret = TAKE(method);
		return 0;
	}
	*extent = (struct jit_extent){ .start = search.candidates_left ? low : top, .end = top + alignment };
	if (method) {
		extent->start = method->extent.end;
		extent->transient = method->extent.transient;
	}
	return -ENOENT;
}

uint32_t jit_method_body_size(const struct jit_method *method)
{
	return method->functions[0].end;
}

struct unwind_rule jit_method_rule(const struct jit_method *method, uint64_t address, const struct code_point *point)
{
	// A call can be the last instruction of a function.
	uint64_t inside = address - method->extent.start - !point->interrupted;
	const struct runtime_function *function =
		runtime_function_at_or_below(method->functions, method->function_count, inside);
	if (!function || inside >= function->end)
		return (struct unwind_rule){ .kind = RULE_NONE };
	if (method->is_arm64)
		return arm64_record_rule(record_of(method, function), address - method->extent.start - function->begin,
					 method->inherits_frame && function == method->functions, point);
	struct function_position position = {
		.offset = address - method->extent.start - function->begin,
		.method_begin = -(int64_t)function->begin,
		.method_end = method->extent.end - method->extent.start - function->begin,
	};
	return unwind_info_rule(record_of(method, function), &position, point);
}
