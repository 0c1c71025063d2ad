// The structures are in src/coreclr/vm of dotnet/runtime: method.hpp, precode.h, callcounting.h, ceeload.h,
// inlinetracking.h and crossloaderallocatorhash.h.
#include "dotnet/method_entry.h"

#include <string.h>

#include "base/alloc.h"

#define WORD sizeof(uint64_t)
#define FIRST_VERSION 8
#define LOWEST_POINTER 0x10000
#define POINTER_BITS 47

// MethodDesc
#define TOKEN_MASK 0xfff
#define IS_TIERED 0x8000
#define KIND_MASK 0x7
#define KIND_IL 0
#define KIND_INSTANTIATED 5
#define INSTANTIATION_SIZE 24
#define HAS_OWN_SLOT 0x8
#define HAS_METHOD_IMPL 0x10
#define METHOD_IMPL_SIZE 16
#define HAS_CODE_SLOT 0x20
#define IS_NEVER_INLINED 0x2000
#define CHUNK_HEADER_SIZE 24

// MethodTable
#define VIRTUAL_COUNT_AT 12
#define VTABLE_AT 64
#define SLOTS_IN_CHUNK 8

#define MAX_STUB_DEPTH 4
#define MODULE_WORDS 192
#define MAX_TABLE_SIZE (1 << 20)
#define MAX_TABLE_TRIES 8
#define MAX_HASH_ITEMS (1 << 15) // In all the tables that one search tries.
#define HASH_WORDS 3

struct method_desc {
	uint16_t token_and_flags;
	uint8_t chunk_index, unused;
	uint16_t slot, flags;
};

static bool is_pointer(uint64_t word)
{
	return word >= LOWEST_POINTER && !(word >> POINTER_BITS) && word % WORD == 0;
}

static bool read_bytes(const struct runtime_memory *memory, uint64_t address, void *bytes, size_t size)
{
	return memory->version >= FIRST_VERSION && address >= LOWEST_POINTER && !(address >> POINTER_BITS) &&
	       memory->read(memory->context, address, bytes, size);
}

// 0 if it cannot be read.
static uint64_t read_word(const struct runtime_memory *memory, uint64_t address)
{
	uint64_t word;
	return read_bytes(memory, address, &word, WORD) ? word : 0;
}

uint64_t method_id_find(const struct runtime_memory *memory, uint64_t table, uint32_t row)
{
	uint64_t id = read_word(memory, table + row * WORD);
	return is_pointer(id) && (read_word(memory, id) & TOKEN_MASK) == (row & TOKEN_MASK) ? id : 0;
}

// A module has several tables, each described as { next, rows, count }. Other tables can have the same count, so one
// counts only once it holds a method, and nothing else.
uint64_t method_table_find(const struct runtime_memory *memory, uint64_t module_id, uint32_t row_count)
{
	uint64_t words[MODULE_WORDS];
	if (row_count >= MAX_TABLE_SIZE || !read_bytes(memory, module_id, words, sizeof(words)))
		return 0;
	CLEANUP(freep) uint64_t *rows = xcalloc(row_count + 1, WORD);
	for (size_t i = 0, tries = 0; i + 2 < MODULE_WORDS; i++) {
		if (words[i] || !is_pointer(words[i + 1]) || (uint32_t)words[i + 2] != row_count + 1 ||
		    tries++ >= MAX_TABLE_TRIES || !read_bytes(memory, words[i + 1], rows, (row_count + 1) * WORD))
			continue;
		uint32_t row = 1;
		while (row <= row_count && !rows[row])
			row++;
		if (row <= row_count && method_id_find(memory, words[i + 1], row))
			return words[i + 1];
	}
	return 0;
}

// Where an instruction's operand points that counts from the instruction's end, at that offset in the code.
static uint64_t relative_target(uint64_t address, const uint8_t *code, size_t end)
{
	int32_t distance;
	memcpy(&distance, code + end - sizeof(distance), sizeof(distance));
	return address + end + distance;
}

// Follows the method's stubs to its code. The first precode gives the cell.
static void follow_stubs(const struct runtime_memory *memory, uint64_t method_id, uint64_t address,
			 struct method_entry *entry)
{
	uint8_t code[24];
	for (int depth = 0; depth < MAX_STUB_DEPTH && read_bytes(memory, address, code, sizeof(code)); depth++) {
		// jmp [target]; mov r10, [method]; jmp [the runtime]
		if (memcmp(code, "\xff\x25", 2) == 0 && memcmp(code + 6, "\x4c\x8b\x15", 3) == 0) {
			uint64_t cell = relative_target(address, code, 6), stub = address + 6;
			if (read_word(memory, relative_target(address, code, 13)) != method_id)
				return;
			if (!depth) {
				entry->cell = cell;
				entry->compiler_stub = stub;
				entry->runtime_code = read_word(memory, relative_target(address, code, 19));
			}
			if ((address = read_word(memory, cell)) == stub)
				return;
			// mov rax, [counter]; dec word [rax]; je; jmp [target]
		} else if (memcmp(code, "\x48\x8b\x05", 3) == 0 &&
			   memcmp(code + 7, "\x66\xff\x08\x74\x06\xff\x25", 7) == 0) {
			address = read_word(memory, relative_target(address, code, 18));
		} else {
			entry->code = address;
			return;
		}
	}
}

// What the type's table has for the method, if that is virtual; else 0.
static uint64_t read_virtual_slot(const struct runtime_memory *memory, uint64_t id, const struct method_desc *desc)
{
	uint64_t type = read_word(memory, id - desc->chunk_index * WORD - CHUNK_HEADER_SIZE);
	if (desc->slot >= (uint16_t)read_word(memory, type + VIRTUAL_COUNT_AT))
		return 0;
	uint64_t chunk = read_word(memory, type + VTABLE_AT + desc->slot / SLOTS_IN_CHUNK * WORD);
	return read_word(memory, chunk + desc->slot % SLOTS_IN_CHUNK * WORD);
}

bool method_entry_read(const struct runtime_memory *memory, uint64_t method_id, struct method_entry *ret)
{
	struct method_desc desc;
	if (!read_bytes(memory, method_id, &desc, sizeof(desc)))
		return false;
	unsigned kind = desc.flags & KIND_MASK;
	if (kind != KIND_IL && kind != KIND_INSTANTIATED)
		return false;
	// From .NET 9 on, the second word points to { versions, first entry point }. Optional slots follow the struct.
	bool has_code_data = memory->version > FIRST_VERSION, has_own_slot = desc.flags & HAS_OWN_SLOT;
	uint64_t slots = method_id + (1 + has_code_data) * WORD + (kind == KIND_INSTANTIATED ? INSTANTIATION_SIZE : 0);
	uint64_t code_slot = slots + has_own_slot * WORD + (desc.flags & HAS_METHOD_IMPL ? METHOD_IMPL_SIZE : 0);
	uint64_t first_code = desc.flags & HAS_CODE_SLOT ? read_word(memory, code_slot) & ~UINT64_C(1) : 0;
	uint64_t virtual_entry = has_own_slot ? 0 : read_virtual_slot(memory, method_id, &desc);
	uint64_t entry = has_own_slot ? read_word(memory, slots) : virtual_entry;
	if (!entry && has_code_data)
		entry = read_word(memory, read_word(memory, method_id + WORD) + WORD);

	*ret = (struct method_entry){ .is_tiered = desc.token_and_flags & IS_TIERED,
				      .is_never_inlined = desc.flags & IS_NEVER_INLINED };
	follow_stubs(memory, method_id, entry, ret);
	if (virtual_entry || !ret->is_tiered)
		ret->cell = 0;
	if (!ret->is_tiered)
		ret->code = first_code ?: ret->code;
	ret->has_run = first_code || ret->code;
	return true;
}

// A hash table is { items, u32 size, u32 count, u32 occupied, u32 limit }. An item is { vtable, capacity, key, values
// }.
static size_t search_inliners(const struct runtime_memory *memory, const uint64_t *hash, size_t *items_left,
			      uint64_t method_id, uint64_t *ids, size_t max_count)
{
	uint32_t size = hash[1], count = hash[1] >> 32;
	if (!is_pointer(hash[0]) || !count || count > size || (uint32_t)hash[2] < count || hash[2] >> 32 > size ||
	    size > *items_left)
		return 0;
	*items_left -= size;
	CLEANUP(freep) uint64_t *items = xcalloc(size, WORD);
	if (!read_bytes(memory, hash[0], items, size * WORD))
		return 0;
	for (size_t i = 0; i < size; i++) {
		uint64_t item[3];
		if (!is_pointer(items[i]) || !read_bytes(memory, items[i], item, sizeof(item)) || item[2] != method_id)
			continue;
		// The places that are not in use hold a count, or zero.
		size_t found = 0;
		while (found < max_count && found < (uint32_t)item[1] &&
		       is_pointer(ids[found] = read_word(memory, items[i] + sizeof(item) + found * WORD)))
			found++;
		return found;
	}
	return 0;
}

// The module points to { allocator, a hash table of other allocators, the hash table of inlined methods }.
size_t method_inliners_find(const struct runtime_memory *memory, uint64_t module_id, uint64_t method_id, uint64_t *ids,
			    size_t max_count)
{
	uint64_t words[MODULE_WORDS], map[1 + 2 * HASH_WORDS];
	size_t count = 0, items_left = MAX_HASH_ITEMS;
	if (!read_bytes(memory, module_id, words, sizeof(words)))
		return 0;
	for (size_t i = 0; !count && i < MODULE_WORDS; i++)
		if (is_pointer(words[i]) && read_bytes(memory, words[i], map, sizeof(map)) && is_pointer(map[0]) &&
		    (!map[1] || is_pointer(map[1])))
			count = search_inliners(memory, map + 1 + HASH_WORDS, &items_left, method_id, ids, max_count);
	return count;
}
