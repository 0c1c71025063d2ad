// The unwinder must find the same frames whether or not it remembers steps.
#include "unwind/known_steps.h"

#include "base/macros.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

#define SP UINT64_C(0x7000000)
#define CODE UINT64_C(0x100000)
#define FUNCTION_COUNT 24
#define STACK_WORDS 160
#define MAX_FRAMES 12

struct program {
	struct code_rule functions[FUNCTION_COUNT];
	size_t question_count;
};

static struct code_rule find_code(void *context, uint64_t address, const struct frame *frame)
{
	struct program *program = context;
	uint64_t index = (address - CODE) / 16;
	program->question_count += frame != NULL;
	return index < FUNCTION_COUNT ? program->functions[index] : (struct code_rule){ .kind = CODE_NONE };
}

static const struct cfi_row *find_row(void *context, uint64_t address)
{
	return NULL;
}

static struct saved_register any_place(struct random *random)
{
	if (random_below(random, 8))
		return (struct saved_register){ random_below(random, 2) ? SAVED_SAME : SAVED_AT_CFA,
						-8 * (int)(1 + random_below(random, 3)) };
	return (struct saved_register){ random_below(random, SAVED_UNKNOWN + 1), 16 - (int)random_below(random, 64) };
}

static struct code_rule any_code(struct random *random)
{
	static const uint8_t registers[] = { REG_SP, REG_SP, REG_SP, REG_SP,   REG_SP, REG_SP,
					     REG_SP, REG_FP, REG_FP, REG_BASE, 1 };
	static const uint8_t rare_kinds[] = { RULE_NONE, RULE_OUTERMOST, RULE_DEREF };
	struct unwind_rule rule = { .kind = random_below(random, 12) ? RULE_OFFSET
								     : rare_kinds[random_below(random, 3)],
				    .cfa_register = registers[random_below(random, ARRAY_SIZE(registers))],
				    .cfa_offset = random_below(random, 8) ? 24 + 8 * (int)random_below(random, 4)
									  : 8 * (int)random_below(random, 4) - 8,
				    .return_address = { SAVED_AT_CFA, -8 } };
	if (!random_below(random, 12))
		rule.return_address = any_place(random);
	rule.fp = any_place(random);
	rule.base = any_place(random);
	return (struct code_rule){ .rule = rule,
				   .kind = random_below(random, 4) ? CODE_FILE : CODE_GENERATED,
				   .is_lasting = random_below(random, 8) };
}

static uint64_t any_word(struct random *random, size_t index)
{
	return random_below(random, 4) ? CODE + 16 * random_below(random, FUNCTION_COUNT) + 5
				       : SP + 8 * (index + random_below(random, 8));
}

static void remembered_steps_give_the_same_stacks_with_fewer_questions(void **state)
{
	struct random random = random_from_seed();
	struct known_steps *steps = known_steps_create();
	size_t plain_questions = 0, remembering_questions = 0;
	for (uint64_t version = 1; version <= 300; version++) {
		struct program plain = { 0 };
		for (size_t i = 0; i < FUNCTION_COUNT; i++)
			plain.functions[i] = any_code(&random);
		struct program remembering = plain;
		for (int turn = 0; turn < 200; turn++) {
			uint64_t words[STACK_WORDS], expected[MAX_FRAMES], found[MAX_FRAMES];
			size_t count = random_below(&random, STACK_WORDS);
			for (size_t i = 0; i < STACK_WORDS; i++)
				words[i] = any_word(&random, i);
			struct capture capture = { .has_registers = true,
						   .ip = any_word(&random, 0),
						   .stack = words + STACK_WORDS - count,
						   .stack_size = 8 * count,
						   .stack_complete = true };
			capture.registers[REG_SP] = SP + 8 * (STACK_WORDS - count);
			capture.registers[REG_FP] = capture.registers[REG_SP] + 8 * random_below(&random, 8);
			capture.registers[REG_BASE] = capture.registers[REG_SP] + 8 * random_below(&random, 8);
			struct unwound a = { .addresses = expected, .capacity = MAX_FRAMES };
			struct unwound b = { .addresses = found, .capacity = MAX_FRAMES };
			assert_true(
				unwind(&capture, &(struct code_source){ find_code, find_row, &plain, NULL, 0 }, &a));
			assert_true(unwind(&capture,
					   &(struct code_source){ find_code, find_row, &remembering, steps, version },
					   &b));
			assert_int_equal(a.count, b.count);
			assert_memory_equal(expected, found, a.count * sizeof(*found));
			assert_int_equal(a.is_truncated, b.is_truncated);
			assert_int_equal(a.is_approximate, b.is_approximate);
			assert_int_equal(a.has_generated_code, b.has_generated_code);
			assert_int_equal(a.root_sp, b.root_sp);
		}
		plain_questions += plain.question_count;
		remembering_questions += remembering.question_count;
	}
	assert_in_range(remembering_questions, 1, plain_questions * 9 / 10);
	free(steps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(remembered_steps_give_the_same_stacks_with_fewer_questions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
