#include "symbolize/clr_stubs.h"

#include <elf.h>

#include "base/macros.h"
#include "tests/unit/unit.h"

#define ADDRESS "\x10\x20\x30\x40\x50\x7f\0\0"
#define OFFSET "\xfa\x3f\0\0"
#define PADDING 16
#define assert_stub(bytes, name) check(EM_X86_64, bytes, sizeof(bytes) - 1, name)
#define assert_arm64_stub(name, ...) \
	check(EM_AARCH64, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }), name)

// Each byte of the stub gives its name and its whole extent, and the bytes around it give nothing.
static void check(unsigned machine, const void *bytes, size_t size, const char *name)
{
	uint8_t memory[CLR_STUB_MAX_SIZE] = { 0 };
	memcpy(memory + PADDING, bytes, size);
	for (size_t at = 0; at < sizeof(memory); at++) {
		struct range found;
		const char *answer = clr_stub_find(machine, cursor_over(memory, sizeof(memory)), at, &found);
		if (!name || at < PADDING || at >= PADDING + size) {
			assert_null(answer);
			continue;
		}
		assert_non_null(answer);
		assert_string_equal(answer, name);
		assert_int_equal(found.start, PADDING);
		assert_int_equal(found.end, PADDING + size);
	}
}

static void a_stub_is_known_from_any_of_its_bytes(void **state)
{
	assert_stub("\xff\x25" OFFSET "\x4c\x8b\x15" OFFSET "\xff\x25" OFFSET, "[precode]");
	assert_stub("\x48\x8b\xc4\x49\x89\xfb\x48\x89\xf7\x4d\x8b\x53\x20\x49\x83\xc3\x20\x41\xff\xe2",
		    "[delegate thunk]");
	assert_stub("\x48\x8b\x47\x30\x48\x8b\x40\x10\x48\x85\xc0\x74\x01\xc3\x48\xbe" ADDRESS "\xe9" OFFSET,
		    "[generic lookup stub]");
}

static void the_end_of_a_stub_is_not_taken_for_a_jump_stub(void **state)
{
	assert_stub("\x48\xb8" ADDRESS "\xff\xe0", "[jump stub]");
	assert_stub("\x90\x48\xb8" ADDRESS "\x50\x48\xb8" ADDRESS "\xff\xe0", "[interface dispatch stub]");
	assert_stub("\x48\x83\xc7\x08\x48\xb8" ADDRESS "\xff\xe0", "[unboxing stub]");
}

static void other_code_gets_no_name(void **state)
{
	assert_stub("\x55\x48\x8b\xec\x48\x8b\x47\x08\x5d\xc3", NULL);
	assert_stub("\x48\x89\x37\xc3", NULL);
	assert_stub("\x48\x89\x37\x49\x89\xf8\x48\xb8" ADDRESS, NULL); // A barrier would not fit in the memory.
}

static void arm64_stubs_are_known_by_their_instructions(void **state)
{
	assert_arm64_stub("[precode]", 0x5802000b, 0xd61f0160, 0x5802000c, 0x5802002b, 0xd61f0160);
	assert_arm64_stub("[delegate thunk]", 0xf9401010, 0x9100800b, 0xaa0103e0, 0xaa0203e1, 0xd61f0200);
	assert_arm64_stub("[write barrier]", 0xc89ffdcf, 0x58001f0c, 0xeb0c01ff, 0x910021ce, 0xd65f03c0);
	assert_arm64_stub(NULL, 0xc89ffdcf, 0x58001f0c, 0xd65f03c0);
	assert_arm64_stub(NULL, 0xa9bf7bfd, 0x910003fd, 0xa8c17bfd, 0xd65f03c0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stub_is_known_from_any_of_its_bytes),
		cmocka_unit_test(the_end_of_a_stub_is_not_taken_for_a_jump_stub),
		cmocka_unit_test(arm64_stubs_are_known_by_their_instructions),
		cmocka_unit_test(other_code_gets_no_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
