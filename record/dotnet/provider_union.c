#include "record/dotnet/provider_spec.h"

#include "base/alloc.h"
#include <string.h>

int provider_list_widen(struct provider_list *list, const char *specs, struct error *err)
{
	CLEANUP(provider_list_free) struct provider_list more = { 0 };
	int rc = provider_specs_parse(specs, &more, err);
	for (struct provider *added = more.items; rc == 0 && added < more.items + more.count; added++) {
		struct provider *known = list->items;
		while (known < list->items + list->count && strcasecmp(known->name, added->name) != 0)
			known++;
		if (known == list->items + list->count) {
			*ARRAY_PUSH(list->items, list->count, list->capacity) =
				(struct provider){ TAKE(added->name), added->keywords, added->level,
						   TAKE(added->arguments), false };
		} else {
			known->keywords |= added->keywords;
			known->level = known->level ? MAX(known->level, added->level) : 0;
		}
	}
	return rc;
}
