#include "nettrace-format/runtime_events.h"

#include <string.h>

#include "nettrace-format/runtime_layouts.h"

static const struct {
	const char *name;
	const struct built_in_event *events;
} providers[] = {
	{ PROVIDER_RUNTIME, runtime_layouts },	       { PROVIDER_RUNDOWN, rundown_layouts },
	{ PROVIDER_RUNTIME_PRIVATE, private_layouts }, { PROVIDER_RUNTIME_STRESS, stress_layouts },
	{ PROVIDER_SAMPLER, sampler_layouts },	       { PROVIDER_SYSTEM, universal_layouts },
};

// The row of the event's oldest version, or NULL.
static const struct built_in_event *find_versions(const struct event_schema *schema, size_t *ret_count)
{
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		if (strcmp(providers[i].name, schema->provider) != 0)
			continue;
		const struct built_in_event *first = providers[i].events;
		while (first->name && first->id != schema->id)
			first++;
		size_t count = 0;
		while (first[count].name && first[count].id == schema->id)
			count++;
		*ret_count = count;
		return count ? first : NULL;
	}
	return NULL;
}

// collect-linux states version 0 for every event, and records only runtimes that send the newest. Those send both
// versions of a method's events, of which the first fits either.
static unsigned likely_version(const struct event_schema *declared)
{
	if (declared->version)
		return declared->version;
	return declared->id == RUNTIME_METHOD_LOAD || declared->id == RUNTIME_METHOD_UNLOAD ? 1 : UINT8_MAX;
}

static struct event_schema with_fields(struct event_schema schema, const struct built_in_event *event)
{
	schema.fields = event->fields;
	schema.field_count = event->field_count;
	return schema;
}

struct event_schema runtime_event_describe(const struct event_schema *declared)
{
	size_t count;
	const struct built_in_event *versions = find_versions(declared, &count);
	struct event_schema described = *declared;
	if (!versions)
		return described;
	described.name = versions->name;
	while (count && versions[count - 1].version > likely_version(declared))
		count--;
	return count ? with_fields(described, &versions[count - 1]) : described;
}

bool runtime_event_version(const struct event_schema *described, size_t index, struct event_schema *ret)
{
	size_t count;
	const struct built_in_event *versions = find_versions(described, &count);
	if (!versions || index >= count)
		return false;
	*ret = with_fields(*described, &versions[count - 1 - index]);
	return true;
}

static bool starts_with_utf16z(struct cursor payload, const char *ascii)
{
	for (; *ascii; ascii++)
		if (cursor_u16(&payload) != (uint8_t)*ascii)
			return false;
	return !cursor_u16(&payload);
}

struct event_schema runtime_event_refine(const struct event_schema *described, struct cursor payload)
{
	if (described->id == RUNTIME_GC_DYNAMIC && strcmp(described->provider, PROVIDER_RUNTIME) == 0)
		for (const struct built_in_event *layout = dynamic_layouts; layout->name; layout++)
			if (starts_with_utf16z(payload, layout->name))
				return with_fields(*described, layout);
	return *described;
}
