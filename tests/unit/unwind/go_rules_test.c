#include "unwind/go_rules.h"

#include "base/memory_budget.h"
#include "image/go_table.h"
#include "tests/unit/image/go_fixture.h"
#include "tests/unit/unit.h"

#define TEXT 0x401000
#define FUNCTION_SIZE 32
#define RECORD_SIZE 44
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

static const struct {
	const char *name;
	uint8_t flags;
} functions[] = {
	{ "main.work", 0 }, { "runtime.goexit", 1 }, { "runtime.systemstack", 2 }, { "runtime.sigreturn", 0 }
};

// Each function has no frame for 4 bytes, one of 200 for 20, and none for 1. Padding follows.
static struct buffer make_table(uint32_t magic, size_t leading_zeros)
{
	static const uint8_t programs[] = { 0, 2, 4, 0x90, 3, 20, 0x8f, 3, 1, 0 };
	const size_t count = ARRAY_SIZE(functions), index_size = 8 * count + 4;
	CLEANUP(buffer_free) struct buffer names = { 0 }, index = { 0 }, records = { 0 };
	for (size_t i = 0; i < count; i++) {
		buffer_u32(&index, i * FUNCTION_SIZE);
		buffer_u32(&index, index_size + records.size);
		uint32_t record[RECORD_SIZE / 4] = { i * FUNCTION_SIZE, names.size, [4] = 1 };
		record[magic == MAGIC_1_18 ? 9 : 10] = functions[i].flags << 8;
		buffer_put(&records, record, sizeof(record));
		buffer_put(&names, functions[i].name, strlen(functions[i].name) + 1);
	}
	buffer_u32(&index, count * FUNCTION_SIZE);
	const uint64_t header[] = { magic | UINT64_C(0x0801) << 48,    count, 0, TEXT, 72, 0, 0, 72 + names.size,
				    72 + names.size + sizeof(programs) };
	struct buffer table = { 0 };
	while (leading_zeros--)
		buffer_u8(&table, 0);
	buffer_put(&table, header, sizeof(header));
	buffer_put(&table, names.data, names.size);
	buffer_put(&table, programs, sizeof(programs));
	buffer_put(&table, index.data, index.size);
	buffer_put(&table, records.data, records.size);
	return table;
}

static struct go_rules rules_of(const struct buffer *table)
{
	CLEANUP(elf_file_close) struct elf_file file = go_file_of(table->data, table->size, ".gopclntab");
	struct go_rules rules;
	go_rules_read(&rules, &file);
	close(file.fd);
	return rules;
}

static void a_table_is_found_among_other_data(void **state)
{
	CLEANUP(buffer_free) struct buffer bytes = make_table(MAGIC_1_20, 4096);
	CLEANUP(elf_file_close) struct elf_file file = go_file_of(bytes.data, bytes.size, ".data.rel.ro");
	CLEANUP(go_table_free) struct go_table table = go_table_read(&file);
	close(file.fd);
	assert_int_equal(table.count, ARRAY_SIZE(functions));
	for (size_t i = 0; i < table.count; i++) {
		struct go_function function;
		assert_true(go_table_function(&table, i, &function));
		assert_string_equal(function.name, functions[i].name);
		assert_int_equal(function.start, TEXT + i * FUNCTION_SIZE);
		assert_int_equal(function.size, FUNCTION_SIZE);
	}
}

static void both_layouts_give_roots_and_frames(void **state)
{
	for (uint32_t magic = MAGIC_1_18; magic <= MAGIC_1_20; magic++) {
		CLEANUP(buffer_free) struct buffer table = make_table(magic, 0);
		CLEANUP(go_rules_free) struct go_rules rules = rules_of(&table);
		uint64_t end;
		assert_int_equal(go_rule_at(&rules, TEXT - 1, &end).kind, RULE_NONE);
		assert_int_equal(go_rule_at(&rules, TEXT + 25, &end).kind, RULE_NONE);
		assert_int_equal(go_rule_at(&rules, TEXT + FUNCTION_SIZE, &end).kind, RULE_OUTERMOST);
#if defined(__x86_64__)
		assert_int_equal(go_rule_at(&rules, TEXT + 3, &end).cfa_offset, 8);
		assert_int_equal(go_rule_at(&rules, TEXT + 4, &end).cfa_offset, 208);
		assert_int_equal(end, TEXT + 24);
		assert_int_equal(go_rule_at(&rules, TEXT + 24, &end).cfa_offset, 8);
		assert_int_equal(go_rule_at(&rules, TEXT + 2 * FUNCTION_SIZE, &end).kind, RULE_GO_SWITCH);
		assert_int_equal(go_rule_at(&rules, TEXT + 3 * FUNCTION_SIZE - 1, &end).kind, RULE_SIGNAL);
#endif
	}
}

static void a_table_that_is_cut_short_keeps_its_whole_functions(void **state)
{
	CLEANUP(buffer_free) struct buffer table = make_table(MAGIC_1_20, 0);
	table.size -= RECORD_SIZE + 4;
	CLEANUP(go_rules_free) struct go_rules rules = rules_of(&table);
	assert_int_equal(rules.end, TEXT + 2 * FUNCTION_SIZE);
}

// All of its functions share one long program, so a table of 20 KB gives rules of 1 MB.
static struct buffer make_swelling_table(void)
{
	const size_t count = 64, program_size = 16000, names = 72, programs = names + 1;
	const uint64_t header[] = {
		MAGIC_1_20 | UINT64_C(0x0801) << 48, count, 0, TEXT, names, 0, 0, programs, programs + program_size
	};
	struct buffer table = { 0 };
	buffer_put(&table, header, sizeof(header));
	buffer_u8(&table, 0);
	for (size_t i = 0; i < program_size; i++)
		buffer_u8(&table, 2);
	for (size_t i = 0; i <= count; i++) {
		buffer_u32(&table, i * FUNCTION_SIZE);
		buffer_u32(&table, 8 * (count + 1) + i * RECORD_SIZE);
	}
	for (size_t i = 0; i < count; i++)
		buffer_put(&table, (uint32_t[RECORD_SIZE / 4]){ i * FUNCTION_SIZE, [4] = 1 }, RECORD_SIZE);
	return table;
}

static void rules_keep_to_the_memory_budget(void **state)
{
	CLEANUP(buffer_free) struct buffer table = make_swelling_table();
	CLEANUP(go_rules_free) struct go_rules whole = rules_of(&table);
	memory_budget_divide(&(struct memory_plan){ .table_ceiling = 0 });
	CLEANUP(go_rules_free) struct go_rules cut = rules_of(&table);
	memory_budget_lift();
	assert_false(whole.is_partial);
	assert_int_equal(whole.count, 64);
	assert_true(cut.is_partial && memory_take_table_refusal());
	assert_in_range(cut.count, 1, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_is_found_among_other_data),
		cmocka_unit_test(both_layouts_give_roots_and_frames),
		cmocka_unit_test(a_table_that_is_cut_short_keeps_its_whole_functions),
		cmocka_unit_test(rules_keep_to_the_memory_budget),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
