// The input is the texts of the four options, with zero bytes between them. An empty one is not given.
#include <assert.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "dotnet/providers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *next_option(struct cursor *c)
{
	const char *text = cursor_string(c);
	return *text ? text : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *texts = xcalloc(size + 1, 1);
	memcpy(texts, data, size);
	struct cursor c = cursor_over(texts, size + 1);
	struct event_request request = { 0 };
	request.providers = next_option(&c);
	request.profiles = next_option(&c);
	request.clr_events = next_option(&c);
	request.clr_event_level = next_option(&c);
	request.spans = next_option(&c);

	CLEANUP(provider_list_free) struct provider_list list = { 0 };
	unsigned sources;
	struct error err;
	if (providers_resolve(&request, &list, &sources, &err) < 0) {
		assert(err.kind == ERROR_INPUT && *err.cause);
		return 0;
	}
	for (size_t i = 0; i < list.count; i++) {
		const struct provider *provider = &list.items[i];
		assert(*provider->name && !strchr(provider->name, '*') && provider->level <= 5);
		for (size_t j = 0; j < i; j++)
			assert(strcasecmp(provider->name, list.items[j].name) != 0);
	}
	return 0;
}
