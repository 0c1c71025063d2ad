#include "record/heap/static_owners.h"

#include <xxhash.h>

#include "base/sorted.h"

#define MAX_BYTES (128 << 20)
#define MAX_NAME_SIZE 1024
#define MAX_NESTING 16
#define MAX_CHOICES 32
#define FIELD_IS_STATIC 0x10
#define FIELD_IS_LITERAL 0x40
#define FIELD_HAS_RVA 0x100
#define NO_PLACE SIZE_MAX

// Of signatures.
enum element_type {
	ELEMENT_BOOLEAN = 0x02,
	ELEMENT_STRING = 0x0e,
	ELEMENT_POINTER,
	ELEMENT_VALUE_TYPE = 0x11,
	ELEMENT_CLASS,
	ELEMENT_GENERIC = 0x15,
	ELEMENT_NINT = 0x18,
	ELEMENT_NUINT,
	ELEMENT_VECTOR = 0x1d,
	ELEMENT_MODIFIER = 0x1f,
};

static const char *const simple_types[] = { "Boolean", "Char",	"SByte",  "Byte",   "Int16",  "UInt16", "Int32",
					    "UInt32",  "Int64", "UInt64", "Single", "Double", "String" };

struct declared_static {
	uint64_t name_hash;
	uint64_t place; // In the order of declaration.
	char *owner, *type_words;
};

static bool has_room(struct static_owners *owners, size_t size)
{
	owners->bytes += size;
	return owners->bytes <= MAX_BYTES;
}

void static_owners_list(struct static_owners *owners, uint64_t address, const char *name, uint64_t type_id)
{
	if (has_room(owners, sizeof(*owners->listed) + strlen(name)))
		*ARRAY_PUSH(owners->listed, owners->listed_count, owners->listed_capacity) =
			(struct listed_static){ address, type_id, xstrdup(name), NULL };
}

void static_owners_name_type(struct static_owners *owners, uint64_t type_id, const char *name)
{
	if (has_room(owners, sizeof(struct map_slot) + strlen(name)))
		free(map_put(&owners->type_names, type_id, xstrndup(name, MAX_NAME_SIZE)));
}

static uint64_t hash_name(const char *name)
{
	return XXH3_64bits(name, strnlen(name, MAX_NAME_SIZE));
}

void static_owners_declare(struct static_owners *owners, const char *owner, const char *name, const char *type_words)
{
	struct declared_static declared = { hash_name(name), .place = owners->declared_count };
	if (!has_room(owners, sizeof(declared) + strlen(owner) + strlen(type_words)))
		return;
	declared.owner = xstrdup(owner);
	declared.type_words = xstrdup(type_words);
	*ARRAY_PUSH(owners->declared, owners->declared_count, owners->declared_capacity) = declared;
}

static void put_class(struct buffer *out, const struct cli_metadata *metadata, struct cli_token token, unsigned depth)
{
	struct cli_type type;
	if (!cli_type_get(metadata, token, &type))
		return;
	if (type.outer.row && depth < MAX_NESTING)
		put_class(out, metadata, type.outer, depth + 1);
	buffer_printf(out, "%.*s%s%.*s", MAX_NAME_SIZE, type.namespace,
		      type.outer.row	? "+"
		      : *type.namespace ? "."
					: "",
		      MAX_NAME_SIZE, type.name);
}

// Returns whether the type may hold an object.
static bool put_type_words(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature,
			   unsigned depth)
{
	uint8_t element = depth < MAX_NESTING && out->size < MAX_NAME_SIZE ? cursor_u8(signature) : 0;
	struct cli_type type;
	if (element >= ELEMENT_BOOLEAN && element <= ELEMENT_STRING) {
		buffer_printf(out, "%s ", simple_types[element - ELEMENT_BOOLEAN]);
	} else if (element == ELEMENT_VALUE_TYPE || element == ELEMENT_CLASS) {
		if (cli_type_get(metadata, cli_read_type_token(signature), &type))
			buffer_printf(out, "%.*s ", MAX_NAME_SIZE, type.name);
	} else if (element == ELEMENT_VECTOR) {
		put_type_words(out, metadata, signature, depth + 1);
	} else if (element == ELEMENT_MODIFIER) {
		cli_read_type_token(signature);
		return put_type_words(out, metadata, signature, depth + 1);
	} else if (element == ELEMENT_GENERIC) {
		put_type_words(out, metadata, signature, depth + 1);
		for (uint32_t count = cli_read_number(signature), i = 0; i < MIN(count, MAX_NESTING); i++)
			put_type_words(out, metadata, signature, depth + MAX_NESTING / 4);
	}
	return element >= ELEMENT_STRING && element != ELEMENT_POINTER && element != ELEMENT_NINT &&
	       element != ELEMENT_NUINT;
}

void static_owners_add_assembly(struct static_owners *owners, const struct cli_metadata *metadata)
{
	CLEANUP(buffer_free) struct buffer owner = { 0 };
	CLEANUP(buffer_free) struct buffer words = { 0 };
	struct cli_field field;
	for (uint32_t row = 1; owners->bytes <= MAX_BYTES && cli_field_get(metadata, row, &field); row++) {
		owner.size = words.size = 0;
		cursor_skip(&field.signature, 1); // That it is a field's.
		if ((field.flags & (FIELD_IS_STATIC | FIELD_IS_LITERAL | FIELD_HAS_RVA)) != FIELD_IS_STATIC ||
		    !put_type_words(&words, metadata, &field.signature, 0))
			continue;
		put_class(&owner, metadata, field.owner, 0);
		if (!strchr(buffer_string(&owner), '`')) // The runtime leaves out those of generic classes.
			static_owners_declare(owners, buffer_string(&owner), field.name, buffer_string(&words));
	}
}

static int compare_declared(const void *left, const void *right)
{
	const struct declared_static *a = left, *b = right;
	return (a->name_hash > b->name_hash) - (a->name_hash < b->name_hash)
		       ?: (a->place > b->place) - (a->place < b->place);
}

// The declarations of one name, by their place.
struct namesakes {
	const struct declared_static *items;
	size_t count;
	const char *type_name; // Of the field's object, or NULL.
	size_t earliest;       // Of the items: the first that the listed fields before this one allow; or NO_PLACE.
};

static uint64_t only_place(const struct namesakes *namesakes)
{
	return namesakes->count == 1 ? namesakes->items->place : NO_PLACE;
}

static bool has_type_words(const char *type_name, const char *words)
{
	for (const char *word = words, *end; (end = strchr(word, ' ')); word = end + 1) {
		size_t size = end - word;
		const char *at = type_name;
		while (*at && !(strncmp(at, word, size) == 0 && strchr("[],+", at[size]))) {
			at += strcspn(at, ".+[,");
			at += !!*at;
		}
		if (!*at)
			return false;
	}
	return *words;
}

static const char *choose_owner(const struct namesakes *namesakes, size_t latest)
{
	if (latest == namesakes->earliest)
		return namesakes->items[latest].owner;
	const char *owner = NULL;
	for (size_t i = namesakes->earliest;
	     namesakes->type_name && i <= latest && latest - namesakes->earliest < MAX_CHOICES; i++) {
		if (!has_type_words(namesakes->type_name, namesakes->items[i].type_words))
			continue;
		if (owner)
			return NULL;
		owner = namesakes->items[i].owner;
	}
	return owner;
}

// Matches the fields between two anchors as early as they can be, and as late. Where both agree, there is no doubt.
static void match_between(struct listed_static *listed, struct namesakes *namesakes, size_t count, uint64_t from,
			  uint64_t until)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = COUNT_BELOW(namesakes[i].items, namesakes[i].count, place, from);
		bool fits = at < namesakes[i].count && namesakes[i].items[at].place < until;
		namesakes[i].earliest = fits ? at : NO_PLACE;
		from = fits ? namesakes[i].items[at].place + 1 : from;
	}
	for (size_t i = count; i--;) {
		if (namesakes[i].earliest == NO_PLACE)
			continue;
		size_t latest = COUNT_BELOW(namesakes[i].items, namesakes[i].count, place, until) - 1;
		until = namesakes[i].items[latest].place;
		listed[i].owner = choose_owner(&namesakes[i], latest);
	}
}

// A name that is declared once is an anchor. A field of an assembly that could not be read may have that name too, so
// it must also come before one of the next two such names.
static bool is_anchor(const struct namesakes *namesakes, size_t count, size_t at, uint64_t from)
{
	uint64_t place = only_place(&namesakes[at]);
	if (place == NO_PLACE || place < from)
		return false;
	unsigned earlier_count = 0;
	for (size_t i = at + 1; i < count && earlier_count < 2; i++) {
		if (only_place(&namesakes[i]) == NO_PLACE)
			continue;
		if (only_place(&namesakes[i]) > place)
			return true;
		earlier_count++;
	}
	return earlier_count < 2;
}

void static_owners_match(struct static_owners *owners)
{
	if (!owners->declared_count)
		return;
	qsort(owners->declared, owners->declared_count, sizeof(*owners->declared), compare_declared);
	size_t count = owners->listed_count, first = 0;
	CLEANUP(freep) struct namesakes *namesakes = xcalloc(count + 1, sizeof(*namesakes));
	for (size_t i = 0; i < count; i++) {
		uint64_t hash = hash_name(owners->listed[i].name);
		size_t start = COUNT_BELOW(owners->declared, owners->declared_count, name_hash, hash);
		namesakes[i].type_name = map_get(&owners->type_names, owners->listed[i].type_id);
		namesakes[i].items = owners->declared + start;
		namesakes[i].count = COUNT_UP_TO(owners->declared, owners->declared_count, name_hash, hash) - start;
	}
	uint64_t from = 0;
	for (size_t i = 0; i <= count && count; i++) {
		if (i < count && !is_anchor(namesakes, count, i, from))
			continue;
		uint64_t until = i < count ? only_place(&namesakes[i]) : NO_PLACE;
		match_between(owners->listed + first, namesakes + first, i - first, from, until);
		if (i < count)
			owners->listed[i].owner = namesakes[i].items->owner;
		first = i + 1;
		from = until + 1;
	}
}

void static_owners_free(struct static_owners *owners)
{
	for (size_t i = 0; i < owners->listed_count; i++)
		free(owners->listed[i].name);
	for (size_t i = 0; i < owners->declared_count; i++) {
		free(owners->declared[i].owner);
		free(owners->declared[i].type_words);
	}
	map_free_with_values(&owners->type_names);
	free(owners->listed);
	free(owners->declared);
	*owners = (struct static_owners){ 0 };
}
