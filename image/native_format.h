// The .NET runtime's "native format", in which ReadyToRun images and NativeAOT programs have their tables.
#pragma once
#include "base/cursor.h"

#define NATIVE_ARRAY_BLOCK_SIZE 16

struct native_entries {
	struct cursor table, items;
};

uint32_t native_read_unsigned(struct cursor *c);
// An element of a sparse array.
bool native_array_find(struct cursor table, uint32_t index, struct cursor *ret);

// All the entries of a hash table.
struct native_entries native_hashtable_entries(struct cursor table);
// False at the end. *ret runs from the entry to the table's end, and is overrun if the entry lies outside.
bool native_entries_next(struct native_entries *entries, struct cursor *ret);
