#include "trace/event_types.h"

#include "base/text.h"

bool trace_event_type_is_named(const struct trace_event_type *type, const char *name)
{
	return strcasecmp(type->name, name) == 0 || strcasecmp(type->full_name, name) == 0;
}

static struct trace_event_type *type_of(struct trace_event_types *types, const struct event_description *description)
{
	const char *full_name = intern_text(types->interned, description->full_name);
	struct trace_event_type *type = map_get(&types->by_name, (uintptr_t)full_name);
	if (type || types->is_complete)
		return type;
	type = xmalloc(sizeof(*type));
	*type = (struct trace_event_type){ .index = types->count,
					   .role = description->role,
					   .provider = intern_text(types->interned, description->schema.provider),
					   .name = full_name + (description->name - description->full_name),
					   .full_name = full_name };
	type->is_own = strcmp(type->provider, PROVIDER_OWN) == 0;
	type->is_rundown = strcmp(type->provider, PROVIDER_RUNDOWN) == 0;
	type->is_borrowed = text_starts_with(type->provider, PROVIDERS_BORROWED);
	map_put(&types->by_name, (uintptr_t)full_name, type);
	*ARRAY_PUSH(types->items, types->count, types->capacity) = type;
	return type;
}

const struct described_metadata *trace_event_types_add(struct trace_event_types *types,
						       const struct nettrace_event *raw)
{
	struct event_schema declared = *raw->metadata->schema;
	declared.version = raw->version;
	struct event_description *description = event_describe(&declared);
	struct described_metadata *added = xmalloc(sizeof(*added));
	*added = (struct described_metadata){ description, type_of(types, description), raw->metadata->user,
					      payload_repair_create(&description->schema) };
	raw->metadata->user = added;
	return added;
}

void trace_event_types_forget(struct nettrace_metadata *metadata)
{
	for (struct described_metadata *known = metadata->user, *next; known; known = next) {
		next = known->other_version;
		payload_repair_destroy(known->repair);
		free(known->description);
		free(known);
	}
}

uint64_t trace_event_types_complete(struct trace_event_types *types)
{
	uint64_t roles = 0;
	for (size_t i = 0; i < types->count; i++)
		roles |= ROLE_BIT(types->items[i]->role);
	for (size_t i = 0; i < types->count; i++) {
		struct trace_event_type *type = types->items[i];
		if (type->role == ROLE_THREAD_SAMPLE)
			type->is_bookkeeping = roles & ROLE_BIT(ROLE_CPU_SAMPLE);
		else if (strcmp(type->provider, PROVIDER_SYSTEM) == 0)
			type->is_bookkeeping = type->role != ROLE_PROCESS_CREATE && type->role != ROLE_PROCESS_EXIT;
		else
			type->is_bookkeeping = type->role == ROLE_SWITCHED_ON || type->role == ROLE_RUNTIME ||
					       type->role == ROLE_ATTACHED || type->role == ROLE_ASSEMBLIES ||
					       type->role == ROLE_SDK_TOOL || type->role == ROLE_POD ||
					       type->role == ROLE_METHOD_LINES || type->role == ROLE_UNNAMED_FUNCTION ||
					       type->role == ROLE_ASSEMBLY_LINES || type->role == ROLE_NATIVE_LINES ||
					       type->role == ROLE_AWAIT_SITE || type->is_rundown || type->is_borrowed;
	}
	types->is_complete = true;
	return roles;
}

void trace_event_types_free(struct trace_event_types *types)
{
	for (size_t i = 0; i < types->count; i++)
		free(types->items[i]);
	free(types->items);
	map_free(&types->by_name);
}
