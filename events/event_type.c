#include "events/event_type.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/map.h"

#define MAX_TYPES 32768
#define MAX_BYTES (16 << 20)
#define MAX_EVENT_ID 65000 // TraceEvent keeps 16 bits, and has uses of its own for the last few values.

struct entry {
	struct event_type type;
	struct event_schema *given;
	struct event_schema renumbered;
	struct entry *same_hash;
};

struct event_types {
	_Atomic unsigned owner_count;
	pthread_mutex_t lock;
	struct map by_schema; // Hash -> chain of entries.
	struct map by_id;     // Hash of provider and id in the file -> an entry.
	uint32_t count;
	uint32_t next_free_id;
	size_t bytes;
};

struct event_types *event_types_create(void)
{
	struct event_types *types = xcalloc(1, sizeof(*types));
	pthread_mutex_init(&types->lock, NULL);
	types->owner_count = 1;
	types->next_free_id = MAX_EVENT_ID;
	return types;
}

struct event_types *event_types_ref(struct event_types *types)
{
	types->owner_count++;
	return types;
}

void event_types_destroy(struct event_types *types)
{
	if (!types || --types->owner_count)
		return;
	struct entry *entry;
	MAP_FOR_EACH(entry, &types->by_schema) {
		for (struct entry *next; entry; entry = next) {
			next = entry->same_hash;
			free(entry->given);
			free(entry);
		}
	}
	map_free(&types->by_schema);
	map_free(&types->by_id);
	pthread_mutex_destroy(&types->lock);
	free(types);
}

static uint64_t id_key(const struct event_schema *schema)
{
	return XXH3_64bits_withSeed(schema->provider, strlen(schema->provider), schema->id);
}

static struct entry *add_entry(struct event_types *types, const struct event_schema *schema, uint64_t hash)
{
	struct entry *entry = xcalloc(1, sizeof(*entry));
	entry->given = schema_copy(schema);
	entry->renumbered = *entry->given;
	entry->type = (struct event_type){ .index = types->count++, .schema = &entry->renumbered };
	entry->same_hash = map_put(&types->by_schema, hash, entry);
	types->bytes += malloc_usable_size(entry->given);
	if (provider_is_built_in(schema->provider))
		return entry;
	while (entry->renumbered.id > MAX_EVENT_ID || map_get(&types->by_id, id_key(&entry->renumbered))) {
		entry->renumbered.id = types->next_free_id;
		types->next_free_id = types->next_free_id > 1 ? types->next_free_id - 1 : MAX_EVENT_ID;
	}
	map_put(&types->by_id, id_key(&entry->renumbered), entry);
	return entry;
}

const struct event_type *event_types_add(struct event_types *types, const struct event_schema *schema)
{
	uint64_t hash = schema_hash(schema);
	pthread_mutex_lock(&types->lock);
	struct entry *entry = map_get(&types->by_schema, hash);
	while (entry && !schema_equal(entry->given, schema))
		entry = entry->same_hash;
	if (!entry && types->count < MAX_TYPES && types->bytes < MAX_BYTES)
		entry = add_entry(types, schema, hash);
	pthread_mutex_unlock(&types->lock);
	return entry ? &entry->type : NULL;
}
