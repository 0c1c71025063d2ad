// The runtime's table of JIT helpers has no names, and its order changes with each version. The JIT has the names in
// that order, for its listings.
//
// An entry is 0, a function, or a number that counts from 1 into a second table. That one holds the helpers which the
// runtime may exchange as it starts, as it does to get its fast allocators.
#include "base/text.h"
#include "image/arm64_constants.h"
#include "image/code_shape.h"
#include "symbolize/clr_reader.h"

#define WORD sizeof(uint64_t)
#define PREFIX "CORINFO_HELP_"
#define LEAST_HELPERS 100
#define MAX_HELPERS 512
#define MAX_SETTER_SIZE 64
#define JUMP_SIZE (ELF_MACHINE == EM_AARCH64 ? ARM64_INSTRUCTION_SIZE : 5)

struct helpers {
	const char *names[MAX_HELPERS];
	size_t count;
	size_t new_object, new_small_object, new_array, new_value_array; // Indexes of entries that tell the tables.
	uint64_t table, second_table;
	const char *second_names[MAX_HELPERS];
	size_t second_count;
};

static size_t index_of(const struct helpers *helpers, const char *name)
{
	for (size_t i = 0; i < helpers->count; i++)
		if (strcmp(helpers->names[i] + strlen(PREFIX), name) == 0)
			return i;
	return 0;
}

static bool read_names(struct helpers *helpers, const struct elf_layout *jit)
{
	for (uint64_t at = jit->data_start; at < jit->size && helpers->count < MAX_HELPERS; at += WORD) {
		const char *name = elf_layout_identifier(jit, at);
		if (name && text_starts_with(name, PREFIX))
			helpers->names[helpers->count++] = name;
		else if (helpers->count >= LEAST_HELPERS)
			break;
		else
			helpers->count = 0;
	}
	helpers->new_object = index_of(helpers, "NEWFAST");
	helpers->new_small_object = index_of(helpers, "NEWSFAST");
	helpers->new_array = index_of(helpers, "NEWARR_1_DIRECT");
	helpers->new_value_array = index_of(helpers, "NEWARR_1_VC");
	return helpers->count >= LEAST_HELPERS && strcmp(helpers->names[0], PREFIX "UNDEF") == 0 &&
	       helpers->new_object && helpers->new_small_object && helpers->new_array && helpers->new_value_array;
}

static uint64_t entry(const struct clr_reader *reader, uint64_t table, uint64_t index)
{
	return elf_layout_word(&reader->layout, table + index * WORD);
}

static bool is_number(uint64_t word)
{
	return word && word < MAX_HELPERS;
}

static bool is_table(const struct clr_reader *reader, const struct helpers *helpers, uint64_t table)
{
	if (entry(reader, table, 0) || !is_number(entry(reader, table, helpers->new_small_object)) ||
	    !is_number(entry(reader, table, helpers->new_value_array)) ||
	    entry(reader, table, helpers->new_object) < MAX_HELPERS ||
	    entry(reader, table, helpers->new_array) < MAX_HELPERS)
		return false;
	uint64_t next_number = 1;
	for (size_t i = 0; i < helpers->count; i++) {
		uint64_t word = entry(reader, table, i);
		if (is_number(word) ? word != next_number++ : word && !elf_layout_is_code(&reader->layout, word))
			return false;
	}
	return true;
}

// Until they are exchanged, the allocators for special cases are the general ones. NEWSFAST is the first of them.
static bool is_second_table(const struct clr_reader *reader, const struct helpers *helpers, uint64_t table)
{
	uint64_t first = helpers->table, new_object = entry(reader, first, helpers->new_object);
	uint64_t small_object = entry(reader, first, helpers->new_small_object) - 1;
	return entry(reader, table, small_object) == new_object &&
	       entry(reader, table, small_object - 1) != new_object &&
	       entry(reader, table, entry(reader, first, helpers->new_value_array) - 1) ==
		       entry(reader, first, helpers->new_array);
}

// 0 unless exactly one place passes the test.
static uint64_t find_table(const struct clr_reader *reader, const struct helpers *helpers,
			   bool (*test)(const struct clr_reader *, const struct helpers *, uint64_t))
{
	uint64_t found = 0;
	for (uint64_t at = reader->layout.data_start; at < reader->layout.size; at += WORD) {
		if (!test(reader, helpers, at))
			continue;
		if (found)
			return 0;
		found = at;
	}
	return found;
}

// Whether a small function starts there that refers to the second table.
static bool is_setter(const struct clr_reader *reader, const struct helpers *helpers, uint64_t start)
{
	struct range function = clr_function_at(reader, start);
	if (function.start != start || function.end - start > MAX_SETTER_SIZE)
		return false;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor code = clr_read_code(reader, start, function.end - start, &bytes);
	struct arm64_constants constants = { .layout = &reader->layout };
	for (size_t i = 0; i < code.left; i += ELF_MACHINE == EM_AARCH64 ? ARM64_INSTRUCTION_SIZE : 1) {
		struct cursor rest = cursor_at(code, i);
		uint64_t address = ELF_MACHINE == EM_AARCH64
					   ? arm64_constants_step(&constants, start + i, cursor_u32(&rest))
					   : clr_displaced(rest, start + i);
		if (address == helpers->second_table)
			return true;
	}
	return false;
}

// From .NET 10 on, the fast allocator of objects ends in a jump to a slow one that no table lists.
static void name_slow_allocator(struct clr_reader *reader, uint64_t fast_allocator)
{
	uint64_t jump = clr_function_at(reader, fast_allocator).end - JUMP_SIZE, slow = 0;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor code = clr_read_code(reader, jump, JUMP_SIZE, &bytes);
	if (ELF_MACHINE == EM_AARCH64) {
		uint32_t instruction = cursor_u32(&code);
		slow = arm64_is_jump(instruction) ? arm64_branch_target(jump, instruction) : 0;
	} else if (code_shape_match(code, "e9 *4")) {
		slow = clr_displaced(cursor_at(code, 1), jump + 1);
	}
	clr_name_function(reader, slow, "[allocation]", SYMBOL_LABEL);
}

// Names the function if this is a call of SetJitHelperFunction(index, function).
static void name_replacement(struct clr_reader *reader, const struct helpers *helpers, uint64_t callee, uint64_t index,
			     uint64_t function)
{
	if (index >= helpers->second_count || !elf_layout_is_code(&reader->layout, function) ||
	    !is_setter(reader, helpers, callee))
		return;
	clr_name_function(reader, function, helpers->second_names[index], SYMBOL_LOCAL);
	if (helpers->second_names[index] == helpers->names[helpers->new_small_object])
		name_slow_allocator(reader, function);
}

static void name_arm64_replacements(struct clr_reader *reader, const struct helpers *helpers,
				    const struct clr_piece *piece, struct arm64_constants *constants)
{
	uint32_t instruction;
	for (uint64_t at = 0; clr_next_instruction(piece, &at, &instruction);) {
		if (arm64_is_call(instruction) || arm64_is_jump(instruction))
			name_replacement(reader, helpers, arm64_branch_target(at, instruction),
					 arm64_constants_get(constants, 0), arm64_constants_get(constants, 1));
		arm64_constants_step(constants, at, instruction);
	}
}

static void name_x64_replacements(struct clr_reader *reader, const struct helpers *helpers,
				  const struct clr_piece *piece)
{
	static const struct {
		const char *shape;
		size_t function, index, callee; // Where each operand is.
	} calls[] = {
		{ "48 8d 35 *4 bf *4 e8 *4", 3, 8, 13 },
		{ "48 8d 1d *4 bf *4 48 89 de e8 *4", 3, 8, 16 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		for (uint64_t at = 0; (at = clr_find_shape(piece, at, calls[i].shape));) {
			struct cursor operand = clr_piece_at(piece, at + calls[i].index);
			name_replacement(reader, helpers, clr_piece_displaced(piece, at + calls[i].callee),
					 cursor_u32(&operand), clr_piece_displaced(piece, at + calls[i].function));
		}
	}
}

void clr_name_helpers(struct clr_reader *reader, const struct elf_layout *jit)
{
	struct helpers helpers = { 0 };
	if (!read_names(&helpers, jit))
		return;
	helpers.table = find_table(reader, &helpers, is_table);
	if (!helpers.table)
		return;
	for (size_t i = 0; i < helpers.count; i++) {
		uint64_t word = entry(reader, helpers.table, i);
		if (is_number(word))
			helpers.second_names[helpers.second_count++] = helpers.names[i];
		else
			clr_name_function(reader, word, helpers.names[i], SYMBOL_LOCAL);
	}
	helpers.second_table = find_table(reader, &helpers, is_second_table);
	if (!helpers.second_table)
		return;
	// These yield to the first table, whose names are the general ones.
	for (size_t i = 0; i < helpers.second_count; i++)
		clr_name_function(reader, entry(reader, helpers.second_table, i), helpers.second_names[i],
				  SYMBOL_LABEL);
	struct arm64_constants constants = { .layout = &reader->layout };
	for (struct clr_piece piece = { 0 }; clr_next_piece(reader, &piece);) {
		if (ELF_MACHINE == EM_AARCH64)
			name_arm64_replacements(reader, &helpers, &piece, &constants);
		else
			name_x64_replacements(reader, &helpers, &piece);
	}
}
