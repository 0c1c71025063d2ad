// In a code heap each method is laid out as
//
//	pointer to header | code, aligned to 16 | constants | unwind records | header, for a dynamic method only
//
// and the header is four pointers (debug, exception and GC information, MethodDesc), a count, and that many
// RUNTIME_FUNCTIONs, whose addresses count from the start of the heap. The runtime finds a method's start in a table
// that only its private symbols lead to, so we scan backwards for a word that leads to a header which fits the place.
#include "unwind/jit_method.h"

#include <errno.h>

#include "base/buffer.h"
#include "unwind/unwind_info_rule.h"

#define CODE_ALIGNMENT 16
#define POINTER_SIZE 8
#define PAGE_SIZE_MIN 4096
#define LOWEST_POINTER 0x10000
#define POINTER_BITS 47
#define HEAP_PREAMBLE_MAX 64 // A heap of dynamic methods counts from just behind its first allocation record.

#define HEADER_METHOD_DESC_AT 24
#define HEADER_FIXED_SIZE 36
#define FUNCTION_SIZE 12
#define HEADER_SLACK 32 // Padding between the last unwind record and the header of a dynamic method.

// Bounds on the work that hostile memory can cause.
#define FIRST_SCAN_SIZE 4096
#define MAX_SCAN_SIZE (256 << 10)
#define MAX_METHOD_SIZE (4 << 20)
#define MAX_CONSTANTS_SIZE (1 << 20)
#define MAX_RECORDS_SIZE (256 << 10)
#define MAX_FUNCTIONS 8192
#define MAX_CANDIDATES 256

struct jit_method {
	struct jit_extent extent;
	struct runtime_function *functions; // Code counts from extent.start, unwind_info from the start of records.
	size_t function_count;
	struct buffer records;
};

struct method_search {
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

static bool is_pointer(uint64_t word)
{
	return word >= LOWEST_POINTER && !(word >> POINTER_BITS) && word % POINTER_SIZE == 0;
}

static bool is_plausible_main_body(uint64_t start, struct runtime_function body)
{
	uint64_t heap = start - body.begin;
	return body.begin < start && heap % PAGE_SIZE_MIN <= HEAP_PREAMBLE_MAX && heap % POINTER_SIZE == 0 &&
	       body.begin < body.end && body.end <= body.unwind_info &&
	       body.unwind_info - body.begin <= MAX_METHOD_SIZE + MAX_CONSTANTS_SIZE;
}

// Code and records must both ascend, with all records behind all code.
static bool parse_functions(struct jit_method *method, struct cursor table, struct runtime_function body)
{
	struct runtime_function previous = { .end = body.begin };
	for (size_t i = 0; i < method->function_count; i++) {
		struct runtime_function next = i ? runtime_function_parse(&table) : body;
		if (next.begin < previous.end || next.end <= next.begin || next.end > body.unwind_info ||
		    next.unwind_info <= previous.unwind_info || next.unwind_info % sizeof(uint32_t) ||
		    next.unwind_info - body.unwind_info > MAX_RECORDS_SIZE)
			return false;
		method->functions[i] = (struct runtime_function){ .begin = next.begin - body.begin,
								  .end = next.end - body.begin,
								  .unwind_info = next.unwind_info - body.unwind_info };
		previous = next;
	}
	method->extent.end = method->extent.start + (previous.end - body.begin);
	return body.unwind_info - previous.end <= MAX_CONSTANTS_SIZE;
}

static struct cursor record_of(const struct jit_method *method, const struct runtime_function *function)
{
	return cursor_at(cursor_over(method->records.data, method->records.size), function->unwind_info);
}

static bool read_records(const struct method_search *search, struct jit_method *method, uint64_t address)
{
	const struct runtime_function *last = &method->functions[method->function_count - 1];
	// The last record's size is not known yet, and the page after it may not be mapped.
	size_t most = last->unwind_info + UNWIND_INFO_MAX_SIZE;
	size_t within_page = ALIGN_UP(address + last->unwind_info + 1, PAGE_SIZE_MIN) - address;
	uint8_t *bytes = buffer_reserve(&method->records, most);
	if (search->read(search->context, address, bytes, most))
		method->records.size = most;
	else if (within_page < most && search->read(search->context, address, bytes, within_page))
		method->records.size = within_page;
	for (size_t i = 0; i < method->function_count; i++)
		if (!unwind_info_size(record_of(method, &method->functions[i])))
			return false;
	size_t size = last->unwind_info + unwind_info_size(record_of(method, last));
	method->records = (struct buffer){ .data = xreallocarray(bytes, size, 1), .size = size, .capacity = size };
	return true;
}

// The method that begins at start and has its header at `header`, or NULL if these do not fit together.
static struct jit_method *read_method(const struct method_search *search, uint64_t start, uint64_t header)
{
	uint8_t head[HEADER_FIXED_SIZE + FUNCTION_SIZE];
	if (!search->read(search->context, header, head, sizeof(head)))
		return NULL;
	struct cursor c = cursor_at(cursor_over(head, sizeof(head)), HEADER_METHOD_DESC_AT);
	uint64_t method_desc = cursor_u64(&c);
	uint32_t count = cursor_u32(&c);
	struct runtime_function body = runtime_function_parse(&c);
	if (!is_pointer(method_desc) || !count || count > MAX_FUNCTIONS || !is_plausible_main_body(start, body))
		return NULL;

	CLEANUP(buffer_free) struct buffer handlers = { 0 };
	size_t size = (count - 1) * FUNCTION_SIZE;
	if (size && !search->read(search->context, header + sizeof(head), buffer_extend(&handlers, size), size))
		return NULL;

	CLEANUP(jit_method_destroyp) struct jit_method *method = xcalloc(1, sizeof(*method));
	method->extent.start = start;
	method->function_count = count;
	method->functions = xcalloc(count, sizeof(*method->functions));
	uint64_t records = start + (body.unwind_info - body.begin);
	if (!parse_functions(method, cursor_over(handlers.data, size), body) || !read_records(search, method, records))
		return NULL;
	// The runtime reserves a few bytes more for each record than it may use.
	method->extent.transient = header - records <= method->records.size + count * POINTER_SIZE + HEADER_SLACK;
	return TAKE(method);
}

// Unoptimised code is full of `mov register, pointer`, and each would cost a read.
static bool is_mov_immediate(uint16_t opcode)
{
	return (opcode & 0xf8fe) == 0xb848;
}

// Tries as a method's start each multiple of 16 in (low, low + size], from the top.
static struct jit_method *scan(struct method_search *search, struct cursor bytes, uint64_t low)
{
	for (size_t at = bytes.left; at && search->candidates_left; at -= CODE_ALIGNMENT) {
		struct cursor c = cursor_at(bytes, at - POINTER_SIZE - sizeof(uint16_t));
		uint16_t before = cursor_u16(&c);
		uint64_t word = cursor_u64(&c);
		if (!is_pointer(word) || is_mov_immediate(before))
			continue;
		search->candidates_left--;
		struct jit_method *method = read_method(search, low + at, word);
		if (method)
			return method;
	}
	return NULL;
}

int jit_method_create(memory_reader *read, void *context, uint64_t region_start, uint64_t address,
		      struct jit_extent *extent, struct jit_method **ret)
{
	struct method_search search = { .read = read, .context = context, .candidates_left = MAX_CANDIDATES };
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	CLEANUP(jit_method_destroyp) struct jit_method *method = NULL;
	const uint64_t top = address - address % CODE_ALIGNMENT;
	const uint64_t floor = MAX(ALIGN_UP(region_start, CODE_ALIGNMENT), top - MIN(top, MAX_METHOD_SIZE));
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
	*extent = (struct jit_extent){ .start = search.candidates_left ? low : top, .end = top + CODE_ALIGNMENT };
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
	struct function_position position = {
		.offset = address - method->extent.start - function->begin,
		.method_begin = -(int64_t)function->begin,
		.method_end = method->extent.end - method->extent.start - function->begin,
	};
	return unwind_info_rule(record_of(method, function), &position, point);
}
