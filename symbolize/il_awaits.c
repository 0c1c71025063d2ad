// Compilers write an await as its operand, perhaps a call of ConfigureAwait, and a call of GetAwaiter. A struct passes
// through a local on the way. The instructions are those of ECMA-335, III.
#include "symbolize/il_awaits.h"

#include "base/text.h"
#include "image/r2r_directory.h"
#include "symbolize/cli_signature.h"

#define MAX_AWAITS 200000
#define MAX_AWAITS_OF_METHOD 128
#define MAX_NAME_SIZE 256
#define MAX_NAMES_SIZE (8 << 20)
#define MAX_IL_SIZE (64 << 20) // Of all methods, whose bodies may overlap.
#define MAX_METHODS 2000000
#define READ_COST 256 // What a method counts for beside its IL.

#define HEADER_TINY 2
#define HEADER_FAT 3
#define HEADER_FAT_SIZE 12

enum {
	IL_CALL = 0x28,
	IL_SWITCH = 0x45,
	IL_CALLVIRT = 0x6f,
	IL_PREFIX = 0xfe,
	IL_CONSTRAINED = 0xfe16,
};

struct opcode_range {
	uint16_t first, last;
	uint8_t operand_size;
};

static const struct opcode_range operands[] = {
	{ 0x0e, 0x13, 1 },     { 0x1f, 0x1f, 1 },     { 0x20, 0x20, 4 },     { 0x21, 0x21, 8 },
	{ 0x22, 0x22, 4 },     { 0x23, 0x23, 8 },     { 0x27, 0x29, 4 },     { 0x2b, 0x37, 1 },
	{ 0x38, 0x45, 4 },     { 0x6f, 0x75, 4 },     { 0x79, 0x79, 4 },     { 0x7b, 0x81, 4 },
	{ 0x8c, 0x8d, 4 },     { 0x8f, 0x8f, 4 },     { 0xa3, 0xa5, 4 },     { 0xc2, 0xc2, 4 },
	{ 0xc6, 0xc6, 4 },     { 0xd0, 0xd0, 4 },     { 0xdd, 0xdd, 4 },     { 0xde, 0xde, 1 },
	{ 0xfe06, 0xfe07, 4 }, { 0xfe09, 0xfe0e, 2 }, { 0xfe12, 0xfe12, 1 }, { 0xfe15, 0xfe16, 4 },
	{ 0xfe19, 0xfe19, 1 }, { 0xfe1c, 0xfe1c, 4 },
};

static size_t operand_size(unsigned opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(operands) && opcode >= operands[i].first; i++)
		if (opcode <= operands[i].last)
			return operands[i].operand_size;
	return 0;
}

static bool stores_local(unsigned opcode)
{
	return (opcode >= 0x0a && opcode <= 0x0d) || opcode == 0x13 || opcode == 0xfe0e;
}

// What lies between an operand and its GetAwaiter: stloc and ldloca, a constant for ConfigureAwait, a prefix.
static bool keeps_operand(unsigned opcode, unsigned previous)
{
	bool is_address = opcode == 0x12 || opcode == 0xfe0d;
	return stores_local(opcode) || (is_address && stores_local(previous)) || (opcode >= 0x15 && opcode <= 0x20) ||
	       opcode == IL_CONSTRAINED;
}

static void put_owner(struct buffer *out, const struct cli_metadata *metadata, const struct cli_method *method)
{
	cli_put_type_name(out, metadata, cli_generic_type(metadata, method->owner));
}

static void add_await(struct il_awaits *awaits, const struct cli_metadata *metadata, struct il_await await,
		      const struct cli_method *getter, const struct cli_method *callee)
{
	CLEANUP(buffer_free) struct buffer name = { 0 };
	put_owner(&name, metadata, getter);
	await.is_task = text_matches_any(buffer_string(&name), "System.Threading.Tasks.Task|*.ConfiguredTaskAwaitable");
	name.size = 0;
	if (callee->name) {
		put_owner(&name, metadata, callee);
		buffer_printf(&name, ".%.*s", MAX_NAME_SIZE, callee->name);
	}
	await.callee_at = awaits->names.size;
	text_put_valid(&awaits->names, buffer_string(&name), MAX_NAME_SIZE);
	buffer_u8(&awaits->names, 0);
	*ARRAY_PUSH(awaits->items, awaits->count, awaits->capacity) = await;
}

static void scan_body(struct il_awaits *awaits, const struct cli_metadata *metadata, uint32_t token, struct cursor il)
{
	size_t size = il.left, limit = awaits->count + MAX_AWAITS_OF_METHOD;
	struct cli_method callee = { 0 };
	for (unsigned previous = 0, opcode; il.left && !il.overrun && awaits->count < limit; previous = opcode) {
		uint32_t offset = size - il.left;
		opcode = cursor_u8(&il);
		if (opcode == IL_PREFIX)
			opcode = opcode << 8 | cursor_u8(&il);
		struct cursor operand = cursor_split(&il, operand_size(opcode));
		uint32_t number = cursor_u32(&operand);
		if (opcode == IL_SWITCH)
			cursor_take(&il, number, sizeof(uint32_t));
		if (keeps_operand(opcode, previous))
			continue;
		struct cli_method called = { 0 };
		if (opcode == IL_CALL || opcode == IL_CALLVIRT)
			cli_method_get(metadata, (struct cli_token){ number >> 24, number & 0xffffff }, &called);
		if (called.name && strcmp(called.name, "GetAwaiter") == 0)
			add_await(awaits, metadata, (struct il_await){ token, .il_offset = offset }, &called, &callee);
		if (!called.name || strcmp(called.name, "ConfigureAwait") != 0)
			callee = called;
	}
}

// Empty if its header is malformed.
static struct pe_range find_body(const struct pe_file *pe, uint32_t rva)
{
	CLEANUP(buffer_free) struct buffer header = { 0 };
	if (!pe_file_read(pe, (struct pe_range){ rva, HEADER_FAT_SIZE }, &header))
		return (struct pe_range){ 0 };
	struct cursor c = pe_bytes(&header);
	uint32_t flags = cursor_u32(&c), size = cursor_u32(&c);
	if ((flags & 3) == HEADER_TINY)
		return (struct pe_range){ rva + 1, (flags & 0xff) >> 2 };
	return (struct pe_range){ rva + (flags >> 12 & 0xf) * 4, (flags & 3) == HEADER_FAT ? size : 0 };
}

void il_awaits_read(struct il_awaits *awaits, const struct pe_file *pe)
{
	struct cli_metadata *metadata = cli_metadata_create(pe, r2r_find_metadata(pe));
	CLEANUP(buffer_free) struct buffer il = { 0 };
	struct cli_method method;
	uint64_t cost = 0;
	for (struct cli_token token = { CLI_METHOD_DEF, 1 };
	     metadata && token.row < MAX_METHODS && cli_method_get(metadata, token, &method); token.row++) {
		if (strcmp(method.name, "MoveNext") != 0 || !method.rva)
			continue;
		struct pe_range body = find_body(pe, method.rva);
		cost += READ_COST + (uint64_t)body.size;
		if (cost > MAX_IL_SIZE || awaits->count > MAX_AWAITS || awaits->names.size > MAX_NAMES_SIZE)
			break;
		if (pe_file_read(pe, body, &il))
			scan_body(awaits, metadata, CLI_METHOD_DEF << 24 | token.row, pe_bytes(&il));
	}
	cli_metadata_destroy(metadata);
}

static int compare_token(const void *key, const void *item)
{
	uint32_t a = *(const uint32_t *)key, b = ((const struct il_await *)item)->token;
	return (a > b) - (a < b);
}

const struct il_await *il_awaits_find(const struct il_awaits *awaits, uint32_t token, size_t *ret_count)
{
	const struct il_await *first =
		awaits->count ? bsearch(&token, awaits->items, awaits->count, sizeof(*first), compare_token) : NULL;
	*ret_count = 0;
	while (first && first > awaits->items && first[-1].token == token)
		first--;
	while (first && first + *ret_count < awaits->items + awaits->count && first[*ret_count].token == token)
		++*ret_count;
	return first;
}

const char *il_await_callee(const struct il_awaits *awaits, const struct il_await *await)
{
	return (const char *)awaits->names.data + await->callee_at;
}

size_t il_awaits_size(const struct il_awaits *awaits)
{
	return awaits->capacity * sizeof(*awaits->items) + awaits->names.capacity;
}

void il_awaits_free(struct il_awaits *awaits)
{
	free(awaits->items);
	buffer_free(&awaits->names);
	*awaits = (struct il_awaits){ 0 };
}
