// The input is a code heap, and also an unwind record followed by code.
#include <elf.h>

#include "unwind/jit_method.h"
#include "unwind/unwind_info_rule.h"

#define HEAP 0x10000
#define STEP 61

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_heap(void *context, uint64_t address, void *bytes, size_t size)
{
	struct cursor c = cursor_at(*(struct cursor *)context, address - HEAP);
	const uint8_t *source = cursor_take(&c, size, 1);
	if (source)
		memcpy(bytes, source, size);
	return source;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor heap = cursor_over(data, size);
	for (size_t at = 0; at < size; at += STEP) {
		struct code_point point = { true, data + at, MIN(size - at, MANAGED_CODE_PEEK) };
		managed_stub_rule(&point);
		unwind_info_rule(heap, &(struct function_position){ .offset = at, .method_end = size }, &point);
		struct jit_extent extent;
		struct jit_method *method;
		int rc = jit_method_create(size % 2 ? EM_AARCH64 : EM_X86_64, read_heap, &heap, HEAP, HEAP + at,
					   &extent, &method);
		if (HEAP + at < extent.start || HEAP + at >= extent.end)
			abort();
		if (rc == 0) {
			jit_method_rule(method, HEAP + at, &point);
			jit_method_destroy(method);
		}
	}
	return 0;
}
