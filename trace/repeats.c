#include "trace/repeats.h"

#include "base/alloc.h"

struct sighting {
	const char *recording;
	uint64_t end_ns; // Just after the latest event.
};

static uint64_t key_of(const struct trace_event *event)
{
	return (uint64_t)event->type->index << 32 | event->raw->pid;
}

void repeat_search_begin_file(struct repeat_search *search, struct file_repeats *repeats, const char *recording,
			      uint64_t start_ns)
{
	uint64_t own_end_ns = (uintptr_t)map_get(&search->ends, (uintptr_t)recording);
	if (own_end_ns > start_ns)
		*repeats = (struct file_repeats){ own_end_ns, own_end_ns, .is_seamless = own_end_ns == start_ns + 1 };
}

void repeat_search_see(struct repeat_search *search, struct file_repeats *repeats, const char *recording,
		       const struct trace_event *event)
{
	// Each recorder speaks for itself in the rows that have no process.
	if (!event->raw->pid)
		return;
	struct sighting *sighting = map_find_or_add(&search->sightings, key_of(event), sizeof(*sighting));
	if (event->time_ns >= sighting->end_ns) {
		*sighting = (struct sighting){ recording, event->time_ns + 1 };
	} else if (sighting->recording != recording) {
		repeats->others = repeats->others ?: xcalloc(1, sizeof(*repeats->others));
		map_put(repeats->others, key_of(event), (void *)(uintptr_t)sighting->end_ns);
		repeats->end_ns = MAX(repeats->end_ns, sighting->end_ns);
	}
}

void repeat_search_end_file(struct repeat_search *search, const char *recording, uint64_t end_ns)
{
	if (end_ns >= (uintptr_t)map_get(&search->ends, (uintptr_t)recording))
		map_put(&search->ends, (uintptr_t)recording, (void *)(uintptr_t)(end_ns + 1));
}

void repeat_search_free(struct repeat_search *search)
{
	map_free(&search->ends);
	map_free_with_values(&search->sightings);
}

bool file_repeats_hold(const struct file_repeats *repeats, const struct trace_event *event)
{
	if (event->time_ns < repeats->own_end_ns && !(repeats->is_seamless && event->raw->is_late))
		return true;
	return repeats->others && event->time_ns < (uintptr_t)map_get(repeats->others, key_of(event));
}

void file_repeats_free(struct file_repeats *repeats)
{
	if (repeats->others)
		map_free(repeats->others);
	free(repeats->others);
}
