#include "dotnet/event_layouts.h"

#include <malloc.h>

#include "base/buffer.h"
#include "base/map.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/payload_repair.h"

#define MAX_LAYOUT_BYTES (16 << 20)
#define ACTIVITY_CHECKSUM_SEED 0x599D99ADu

#define METHOD_NUMBERS_SIZE 36 // Method, module, address, size, token and flags.
#define METHOD_NAME_COUNT 3
#define METHOD_V2_TAIL_SIZE 10 // ClrInstanceID and ReJITID.

// One declaration can stand for two encodings, its variants. This says which two; each payload shows which it has.
enum layout_ambiguity {
	AMBIGUITY_NONE,
	AMBIGUITY_METHOD_VERSION, // Version 1, or 2. A user_events record does not say.
	AMBIGUITY_BOOL_SIZE,	  // Bools of 4 bytes, or so many of 1 byte that the event has no room to widen them.
	AMBIGUITY_UNDECLARED,	  // No payload, or one for which the runtime could declare no fields.
};

enum layout_variant {
	VARIANT_FIRST,
	VARIANT_SECOND,
	VARIANT_COUNT,
};

struct event_layout {
	struct event_schema *declared;
	enum layout_ambiguity ambiguity;
	struct event_schema *variants[VARIANT_COUNT];
	const struct event_type *types[VARIANT_COUNT]; // Made on first use, since each takes an event id in the file.
	struct payload_repair *repair;		       // Of the first variant; may be NULL.
	struct event_schema narrow_pointers;	       // The built-in layout, if it is that of a 32-bit process.
	struct event_layout *same_hash;
};

struct event_layouts {
	struct event_types *types;
	struct map by_hash;
	size_t bytes;
	struct buffer payload;
	uint8_t activity_id[GUID_SIZE];
	uint8_t related_activity_id[GUID_SIZE];
};

struct event_layouts *event_layouts_create(struct event_types *types)
{
	struct event_layouts *layouts = xcalloc(1, sizeof(*layouts));
	layouts->types = types;
	return layouts;
}

void event_layouts_destroy(struct event_layouts *layouts)
{
	if (!layouts)
		return;
	struct event_layout *layout;
	MAP_FOR_EACH(layout, &layouts->by_hash) {
		for (struct event_layout *next; layout; layout = next) {
			next = layout->same_hash;
			payload_repair_destroy(layout->repair);
			free(layout->declared);
			free(layout->variants[VARIANT_FIRST]);
			free(layout->variants[VARIANT_SECOND]);
			free(layout);
		}
	}
	map_free(&layouts->by_hash);
	buffer_free(&layouts->payload);
	free(layouts);
}

static bool is_method_event(const struct event_schema *schema)
{
	return (strcmp(schema->provider, PROVIDER_RUNTIME) == 0 || strcmp(schema->provider, PROVIDER_RUNDOWN) == 0) &&
	       schema->id >= RUNTIME_METHOD_LOAD_TERSE && schema->id <= RUNTIME_METHOD_UNLOAD &&
	       (schema->version == 1 || schema->version == 2);
}

static enum layout_ambiguity find_ambiguity(const struct event_schema *schema)
{
	if (provider_is_built_in(schema->provider))
		return is_method_event(schema) ? AMBIGUITY_METHOD_VERSION : AMBIGUITY_NONE;
	if (!schema->field_count) {
		// Readers know the fields of native events, which have no name. TraceEvent also supplies those that
		// DiagnosticSource leaves out.
		bool is_known = !schema->name[0] || strcmp(schema->provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0;
		return is_known ? AMBIGUITY_NONE : AMBIGUITY_UNDECLARED;
	}
	for (size_t i = 0; i < schema->field_count; i++)
		if (schema->fields[i].type == FIELD_BOOL32 || schema->fields[i].type == FIELD_BOOL8)
			return AMBIGUITY_BOOL_SIZE;
	return AMBIGUITY_NONE;
}

static struct event_schema *copy_with_bools(const struct event_schema *schema, enum field_type bool_type)
{
	struct event_schema *copy = schema_copy(schema);
	struct field *fields = (struct field *)copy->fields;
	for (size_t i = 0; i < copy->field_count; i++)
		if (fields[i].type == FIELD_BOOL8 || fields[i].type == FIELD_BOOL32)
			fields[i].type = bool_type;
	return copy;
}

static struct event_schema *make_variant(const struct event_layout *layout, enum layout_variant variant)
{
	static const struct field undeclared[] = { { "Payload", FIELD_ARRAY, 0 }, { "", FIELD_U8, 0 } };
	struct event_schema schema = *layout->declared;
	schema.is_32_bit = false;
	if (layout->ambiguity == AMBIGUITY_METHOD_VERSION)
		schema.version = variant == VARIANT_FIRST ? 1 : 2;
	if (layout->ambiguity == AMBIGUITY_UNDECLARED && variant == VARIANT_SECOND) {
		schema.fields = undeclared;
		schema.field_count = ARRAY_SIZE(undeclared);
	}
	return copy_with_bools(&schema, variant == VARIANT_SECOND ? FIELD_U8 : FIELD_BOOL32);
}

struct event_layout *event_layouts_add(struct event_layouts *layouts, const struct event_schema *declared)
{
	uint64_t hash = schema_hash(declared);
	struct event_layout *layout = map_get(&layouts->by_hash, hash);
	while (layout && !schema_equal(layout->declared, declared))
		layout = layout->same_hash;
	if (layout || layouts->bytes > MAX_LAYOUT_BYTES)
		return layout;

	layout = xcalloc(1, sizeof(*layout));
	layout->declared = schema_copy(declared);
	layout->ambiguity = find_ambiguity(declared);
	layout->variants[VARIANT_FIRST] = make_variant(layout, VARIANT_FIRST);
	layout->repair = payload_repair_create(layout->variants[VARIANT_FIRST]);
	if (declared->is_32_bit && provider_is_built_in(declared->provider))
		layout->narrow_pointers = runtime_event_describe(layout->declared);
	if (layout->ambiguity != AMBIGUITY_NONE)
		layout->variants[VARIANT_SECOND] = make_variant(layout, VARIANT_SECOND);
	layout->same_hash = map_put(&layouts->by_hash, hash, layout);
	layouts->bytes += sizeof(*layout) + (1 + VARIANT_COUNT) * malloc_usable_size(layout->declared) +
			  malloc_usable_size(layout->repair);
	return layout;
}

static bool has_rejit_id(const struct event_schema *schema, const struct undecoded_event *event)
{
	struct cursor c = cursor_at(cursor_over(event->payload, event->payload_size), METHOD_NUMBERS_SIZE);
	for (int i = 0; i < METHOD_NAME_COUNT && schema->id >= RUNTIME_METHOD_LOAD; i++)
		cursor_utf16z(&c);
	return !c.overrun && c.left >= METHOD_V2_TAIL_SIZE;
}

// The payload as the first variant has it, and as a file with pointers of 8 bytes needs it.
static struct cursor fit_payload(struct event_layouts *layouts, const struct event_layout *layout, struct cursor given)
{
	if (layout->narrow_pointers.field_count)
		return payload_widen_pointers(&layout->narrow_pointers, given, &layouts->payload);
	return payload_repair(layout->repair, given, &layouts->payload);
}

static bool needs_second_variant(const struct event_layout *layout, const struct undecoded_event *event,
				 size_t fitted_size)
{
	switch (layout->ambiguity) {
	case AMBIGUITY_METHOD_VERSION:
		return has_rejit_id(layout->declared, event);
	case AMBIGUITY_BOOL_SIZE:
		return fitted_size > UINT16_MAX;
	case AMBIGUITY_UNDECLARED:
		return event->payload_size > 0 && event->payload_size <= UINT16_MAX - sizeof(uint16_t);
	default:
		return false;
	}
}

// The id of a start/stop activity ends in a checksum that includes the pid, and readers test it against the pid in the
// file. Any other GUID fails that test, and stays as it is.
static const uint8_t *translate_activity(const uint8_t *id, const struct undecoded_event *event, uint8_t *space)
{
	uint32_t words[GUID_SIZE / sizeof(uint32_t)];
	if (!id || event->pid == event->inner_pid)
		return id;
	memcpy(words, id, GUID_SIZE);
	uint32_t sum = words[0] + words[1] + words[2] + ACTIVITY_CHECKSUM_SEED;
	if (words[3] != (sum ^ (uint32_t)event->inner_pid))
		return id;
	words[3] = sum ^ (uint32_t)event->pid;
	return memcpy(space, words, GUID_SIZE);
}

int event_layouts_apply(struct event_layouts *layouts, struct event_layout *layout, const struct undecoded_event *given,
			struct dotnet_event *ret)
{
	if (given->payload_size > UINT16_MAX)
		return -EMSGSIZE;
	if (!layout)
		return -ENOSPC;
	struct cursor as_given = cursor_over(given->payload, given->payload_size);
	struct cursor payload = fit_payload(layouts, layout, as_given);
	enum layout_variant variant =
		needs_second_variant(layout, given, payload.left) ? VARIANT_SECOND : VARIANT_FIRST;
	if (variant == VARIANT_SECOND)
		payload = as_given;
	if (payload.left > UINT16_MAX)
		return -EMSGSIZE;
	if (!layout->types[variant])
		layout->types[variant] = event_types_add(layouts->types, layout->variants[variant]);
	if (!layout->types[variant])
		return -ENOSPC;

	*ret = (struct dotnet_event){
		.type = layout->types[variant],
		.payload = payload.pos,
		.payload_size = payload.left,
		.activity_id = translate_activity(given->activity_id, given, layouts->activity_id),
		.related_activity_id =
			translate_activity(given->related_activity_id, given, layouts->related_activity_id),
	};
	if (layout->ambiguity == AMBIGUITY_UNDECLARED && variant == VARIANT_SECOND) {
		layouts->payload.size = 0;
		buffer_u16(&layouts->payload, given->payload_size);
		buffer_put(&layouts->payload, given->payload, given->payload_size);
		ret->payload = layouts->payload.data;
		ret->payload_size = layouts->payload.size;
	}
	return 0;
}

uint8_t *event_expose_lock_owner(struct dotnet_event *event, uint8_t copy[CONTENTION_START_SIZE])
{
	const struct event_schema *schema = event->type->schema;
	if (schema->id != RUNTIME_CONTENTION_START || event->payload_size != CONTENTION_START_SIZE ||
	    strcmp(schema->provider, PROVIDER_RUNTIME) != 0)
		return NULL;
	event->payload = memcpy(copy, event->payload, CONTENTION_START_SIZE);
	return copy + CONTENTION_START_SIZE - sizeof(uint64_t);
}
