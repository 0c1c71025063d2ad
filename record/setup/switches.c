#include "record/setup/switches.h"

#include "base/alloc.h"

static const struct {
	enum kernel_source source;
	const char *name;
} kernel_names[] = {
	{ KERNEL_CPU_SAMPLES, KERNEL_NAME_CPU },
	{ KERNEL_WAITS, KERNEL_NAME_WAITS },
	{ KERNEL_SOFT_FAULTS, KERNEL_NAME_SOFT_FAULTS },
	{ KERNEL_HARD_FAULTS, KERNEL_NAME_HARD_FAULTS },
	{ KERNEL_DISK_IO, KERNEL_NAME_DISK_IO },
	{ KERNEL_SYSTEM_CALLS, KERNEL_NAME_SYSTEM_CALLS },
	{ KERNEL_FILE_IO, KERNEL_NAME_FILE_IO },
	{ KERNEL_SOCKET_IO, KERNEL_NAME_SOCKET_IO },
	{ KERNEL_NATIVE_BLOCKS, KERNEL_NAME_NATIVE_BLOCKS },
};

struct switched_on *switches_list(const struct record_settings *settings, unsigned kernel_sources, size_t *ret_count)
{
	struct switched_on *items = NULL;
	size_t count = 0, capacity = 0;
	for (size_t i = 0; i < profile_count; i++)
		if (provider_list_has_profile(&settings->providers, profiles[i].name))
			*ARRAY_PUSH(items, count, capacity) =
				(struct switched_on){ SWITCH_PROFILE, .name = profiles[i].name };
	for (size_t i = 0; i < ARRAY_SIZE(kernel_names); i++)
		if (kernel_sources & kernel_names[i].source)
			*ARRAY_PUSH(items, count, capacity) =
				(struct switched_on){ SWITCH_KERNEL, .name = kernel_names[i].name };
	if (settings->calls)
		*ARRAY_PUSH(items, count, capacity) = (struct switched_on){ SWITCH_KERNEL, .name = KERNEL_NAME_CALLS };
	if (settings->perf_events)
		*ARRAY_PUSH(items, count, capacity) =
			(struct switched_on){ SWITCH_PERF_EVENTS, .name = settings->perf_events };
	const char *source;
	BUFFER_FOR_EACH_STRING(source, &settings->providers.span_sources)
		*ARRAY_PUSH(items, count, capacity) = (struct switched_on){ SWITCH_SPANS, .name = source };
	for (size_t i = 0; i < settings->meters.count; i++)
		*ARRAY_PUSH(items, count, capacity) =
			(struct switched_on){ SWITCH_METER, .name = settings->meters.patterns[i] };
	for (size_t session = 0; session <= SIDE_COUNT; session++) {
		const struct provider_list *list = session ? &settings->sides[session - 1] : &settings->providers;
		for (size_t i = 0; i < list->count; i++)
			*ARRAY_PUSH(items, count, capacity) =
				(struct switched_on){ SWITCH_PROVIDER, list->items[i].name, list->items[i].keywords,
						      list->items[i].level };
	}
	*ret_count = count;
	return items;
}
