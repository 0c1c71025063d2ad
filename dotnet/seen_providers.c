#include "dotnet/seen_providers.h"

void seen_providers_free(struct seen_providers *seen)
{
	buffer_free(&seen->type_was_seen);
	free(seen->names);
	*seen = (struct seen_providers){ 0 };
}

void seen_providers_add(struct seen_providers *seen, const struct event_type *type)
{
	struct buffer *types = &seen->type_was_seen;
	while (types->size <= type->index)
		buffer_u8(types, false);
	if (types->data[type->index])
		return;
	types->data[type->index] = true;
	if (!seen_providers_has(seen, type->schema->provider))
		*ARRAY_PUSH(seen->names, seen->count, seen->capacity) = type->schema->provider;
}

bool seen_providers_has(const struct seen_providers *seen, const char *provider)
{
	for (size_t i = 0; i < seen->count; i++)
		if (strcmp(seen->names[i], provider) == 0)
			return true;
	return false;
}
