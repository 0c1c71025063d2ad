#include "dotnet/heard_providers.h"

void heard_providers_free(struct heard_providers *heard)
{
	buffer_free(&heard->type_was_seen);
	free(heard->names);
	*heard = (struct heard_providers){ 0 };
}

void heard_providers_add(struct heard_providers *heard, const struct event_type *type)
{
	struct buffer *seen = &heard->type_was_seen;
	while (seen->size <= type->index)
		buffer_u8(seen, false);
	if (seen->data[type->index])
		return;
	seen->data[type->index] = true;
	if (!heard_providers_has(heard, type->schema->provider))
		*ARRAY_PUSH(heard->names, heard->count, heard->capacity) = type->schema->provider;
}

bool heard_providers_has(const struct heard_providers *heard, const char *provider)
{
	for (size_t i = 0; i < heard->count; i++)
		if (strcmp(heard->names[i], provider) == 0)
			return true;
	return false;
}
