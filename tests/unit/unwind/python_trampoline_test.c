#include "unwind/python_trampoline.h"

#include "tests/unit/unit.h"

#define BODY "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define FRAMED "\x55\x48\x89\xe5\xff\xd1\x5d\xc3\0\0\0\0\0\0\0\0"
#define CODE(text) cursor_over(text, sizeof(text) - 1)

static void assert_copy(struct cursor code, uint64_t offset, const char *words)
{
	for (size_t i = 0; words[i]; i++)
		assert_int_equal(python_trampoline_rule(code, offset + i).cfa_offset, 8 * (words[i] - '0'));
}

static void each_instruction_of_each_copy_has_its_rule(void **state)
{
	assert_copy(CODE(BODY BODY), 7 * UINT64_C(11), "11112222221");
	assert_copy(CODE(BODY BODY), 65536 + 11, "11112222221");
	assert_copy(CODE(BODY "\0\0\0\0\0" BODY), 7 * UINT64_C(16), "11112222221");
	assert_copy(CODE(ENDBR64 BODY "\0" ENDBR64 BODY), 7 * UINT64_C(16), "111111112222221");
}

static void other_code_has_none(void **state)
{
	assert_int_equal(python_trampoline_rule(CODE(FRAMED FRAMED), 5).kind, RULE_NONE);
	assert_int_equal(python_trampoline_rule(CODE(BODY FRAMED), 5).kind, RULE_NONE);
	assert_int_equal(python_trampoline_rule(CODE(""), 5).kind, RULE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_instruction_of_each_copy_has_its_rule),
		cmocka_unit_test(other_code_has_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
