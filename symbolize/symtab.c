#include "base/memory_budget.h"
#include "symbolize/demangle.h"
#include "symbolize/demangle_batch.h"
#include "symbolize/symtab_builder.h"

#define MAX_NAME_SIZE (64 << 10)
#define MAX_DEMANGLED_SIZE 8192
#define MAX_SYMBOLS (2 << 20)
#define MAX_POOL_SIZE (256 << 20)
#define GROWTH_STEP (256 << 10)

struct symtab *symtab_begin(void)
{
	struct symtab *tab = xcalloc(1, sizeof(*tab));
	buffer_u8(&tab->pool, '\0'); // So that no text has offset 0.
	return tab;
}

uint32_t symtab_add_text(struct symtab *tab, const char *text, size_t length)
{
	size_t offset = tab->pool.size;
	if (offset > MAX_POOL_SIZE)
		return 0;
	buffer_put(&tab->pool, text, MIN(length, MAX_NAME_SIZE));
	buffer_u8(&tab->pool, '\0');
	return offset;
}

void symtab_add(struct symtab *tab, struct symtab_symbol symbol, const char *name, size_t length)
{
	size_t size = tab->pool.size + tab->count * sizeof(*tab->symbols);
	if (!tab->is_partial && size > tab->checked_size + GROWTH_STEP) {
		tab->checked_size = size;
		// Sorting takes a copy of the symbols.
		tab->is_partial = !memory_has_room_for_table(GROWTH_STEP + tab->count * sizeof(*tab->symbols));
	}
	tab->is_partial |= tab->count == MAX_SYMBOLS || tab->pool.size > MAX_POOL_SIZE;
	if (tab->is_partial || !length || symbol.start + symbol.size <= symbol.start)
		return;
	symbol.name = symtab_add_text(tab, name, length);
	if (symbol.name)
		*ARRAY_PUSH(tab->symbols, tab->count, tab->capacity) = symbol;
}

bool symtab_is_partial(const struct symtab *tab)
{
	return tab->is_partial;
}

static const char *text_at(const struct symtab *tab, uint32_t offset)
{
	return (const char *)tab->pool.data + offset;
}

static uint64_t end_of(const struct symtab_symbol *symbol)
{
	return symbol->start + symbol->size;
}

static int compare_starts(const void *left, const void *right)
{
	const struct symtab_symbol *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

// Prefers the name that a programmer would have written: "read" to "__read" and "__libc_read".
static bool is_better_alias(const struct symtab *tab, const struct symtab_symbol *a, const struct symtab_symbol *b)
{
	if (a->binding != b->binding)
		return a->binding < b->binding;
	const char *a_name = text_at(tab, a->name), *b_name = text_at(tab, b->name);
	if (strspn(a_name, "_") != strspn(b_name, "_"))
		return strspn(a_name, "_") < strspn(b_name, "_");
	if (strlen(a_name) != strlen(b_name))
		return strlen(a_name) < strlen(b_name);
	return strcmp(a_name, b_name) < 0;
}

static void merge_alias(const struct symtab *tab, struct symtab_symbol *kept, const struct symtab_symbol *alias)
{
	if (kept->size_is_limit == alias->size_is_limit ? alias->size > kept->size : kept->size_is_limit) {
		kept->size = alias->size;
		kept->size_is_limit = alias->size_is_limit;
	}
	if (is_better_alias(tab, alias, kept)) {
		kept->name = alias->name;
		kept->module = alias->module;
		kept->binding = alias->binding;
	}
}

static void remove_overlaps(struct symtab *tab)
{
	size_t count = 1;
	for (size_t i = 1; i < tab->count; i++) {
		struct symtab_symbol *last = &tab->symbols[count - 1], next = tab->symbols[i];
		if (next.start == last->start) {
			merge_alias(tab, last, &next);
			continue;
		}
		if (next.start < end_of(last)) {
			// A label or a second entry point within a function is part of that function.
			if (!last->size_is_limit && (next.size_is_limit || end_of(&next) < end_of(last)))
				continue;
			last->size = next.start - last->start;
		}
		tab->symbols[count++] = next;
	}
	tab->count = count;
}

// Drops the SYMBOL_BOUNDARY entries, and frees unused capacity.
static void compact(struct symtab *tab)
{
	size_t count = 0;
	for (size_t i = 0; i < tab->count; i++)
		if (tab->symbols[i].binding != SYMBOL_BOUNDARY)
			tab->symbols[count++] = tab->symbols[i];
	tab->count = count;
	tab->capacity = MAX(count, 1);
	tab->symbols = xreallocarray(tab->symbols, tab->capacity, sizeof(*tab->symbols));
	tab->pool.capacity = tab->pool.size;
	tab->pool.data = xreallocarray(tab->pool.data, tab->pool.capacity, 1);
}

// qsort allocates a copy of what it sorts, and kallsyms is sorted except for the modules at its end. So only the
// symbols from the first misplaced one on are sorted.
static void sort_by_start(struct symtab *tab)
{
	size_t placed = 1;
	while (placed < tab->count && tab->symbols[placed - 1].start <= tab->symbols[placed].start)
		placed++;
	for (size_t i = placed; i < tab->count; i++)
		while (placed && tab->symbols[placed - 1].start > tab->symbols[i].start)
			placed--;
	qsort(tab->symbols + placed, tab->count - placed, sizeof(*tab->symbols), compare_starts);
}

static void demangle_hard_names(struct symtab *tab)
{
	CLEANUP(freep) const char **names = NULL;
	CLEANUP(freep) size_t *indexes = NULL;
	size_t count = 0, capacity = 0, index_count = 0, index_capacity = 0;
	for (size_t i = 0; i < tab->count; i++) {
		const char *name = text_at(tab, tab->symbols[i].name);
		if (name[0] != '_' || !demangle_is_hard(name))
			continue;
		*ARRAY_PUSH(names, count, capacity) = name;
		*ARRAY_PUSH(indexes, index_count, index_capacity) = i;
	}
	CLEANUP(freep) char **results = count ? demangle_batch(names, count) : NULL;
	for (size_t i = 0; i < index_count; i++) {
		CLEANUP(freep) char *text = results[i];
		uint32_t *name = &tab->symbols[indexes[i]].name;
		if (text)
			*name = symtab_add_text(tab, text, strnlen(text, MAX_DEMANGLED_SIZE)) ?: *name;
	}
}

void symtab_finish(struct symtab *tab)
{
	if (!tab->count)
		return;
	sort_by_start(tab);
	remove_overlaps(tab);
	demangle_hard_names(tab);
	compact(tab);
}

void symtab_destroy(struct symtab *tab)
{
	if (!tab)
		return;
	free(tab->symbols);
	buffer_free(&tab->pool);
	free(tab);
}

static int compare_address(const void *key, const void *item)
{
	const struct symtab_symbol *symbol = item;
	uint64_t address = *(const uint64_t *)key;
	return address < symbol->start ? -1 : address >= end_of(symbol);
}

bool symtab_get(const struct symtab *tab, size_t index, struct symtab_entry *ret)
{
	if (index >= tab->count)
		return false;
	const struct symtab_symbol *symbol = &tab->symbols[index];
	*ret = (struct symtab_entry){
		.start = symbol->start,
		.end = end_of(symbol),
		.name = text_at(tab, symbol->name),
		.module = symbol->module ? text_at(tab, symbol->module) : NULL,
	};
	return true;
}

bool symtab_find(const struct symtab *tab, uint64_t address, struct symtab_entry *ret)
{
	const struct symtab_symbol *symbol =
		tab->count ? bsearch(&address, tab->symbols, tab->count, sizeof(*symbol), compare_address) : NULL;
	return symbol && symtab_get(tab, symbol - tab->symbols, ret);
}
