#include "events/throws.h"

#include <xxhash.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "base/text.h"
#include "base/time_units.h"
#include "nettrace-reader/event_text.h"

#define FLAG_RETHROWN 0x4
#define MAX_ORIGINS 16384
// The awaits of one exception follow each other far sooner than this.
#define QUIET_NS NS_PER_S
#define MAX_SITES_OF_ORIGIN 8

// Where the exceptions of one type and message come from.
struct exception_origin {
	uint64_t last_ns;
	bool is_thrown; // A throw statement or the runtime raised one.
	size_t site_count;
	uint64_t sites[MAX_SITES_OF_ORIGIN]; // Otherwise, the methods that get them first.
};

// The type and the method's own name end at `end`.
static bool is_helper(const char *method, const char *end, bool is_app_code)
{
	static const char *const runtime_prefixes[] = {
		"System.Runtime.EH.",
		"System.Runtime.ExceptionServices.",
		"System.Runtime.CompilerServices.",
		"Internal.Runtime.CompilerHelpers.",
		"System.Threading.Tasks.ValueTask",
		"System.Threading.Tasks.Sources.",
	};
	const char *name = end;
	while (name > method && name[-1] != '.' && name[-1] != ':')
		name--;
	if (memmem(method, name - method, "ThrowHelper", strlen("ThrowHelper")))
		return true;
	if (is_app_code)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(runtime_prefixes); i++)
		if (text_starts_with(method, runtime_prefixes[i]))
			return true;
	// The box of an async method is the IValueTaskSource that its awaiter asks.
	return text_starts_with(name, "Throw") || text_starts_with(name, "<Throw") ||
	       (text_starts_with(name, "GetResult") &&
		memmem(method, name - method, "IValueTaskSource", strlen("IValueTaskSource")));
}

bool throw_site_add_frame(struct throw_site *site, const char *method, bool is_app_code)
{
	if (!method)
		return true;
	const char *end = strchrnul(method, '(');
	site->is_dispatched |= text_starts_with(method, "System.Runtime.ExceptionServices.ExceptionDispatchInfo");
	if (is_helper(method, end, is_app_code))
		return true;
	site->key = XXH3_64bits(method, end - method);
	return false;
}

void throws_free(struct throws *throws)
{
	struct exception_origin *origin;
	MAP_FOR_EACH(origin, &throws->origins)
		free(origin);
	map_free(&throws->origins);
}

static void forget_older_half(struct throws *throws)
{
	CLEANUP(freep) uint64_t *times_ns = xcalloc(throws->origins.count, sizeof(*times_ns));
	size_t count = 0;
	struct exception_origin *origin;
	MAP_FOR_EACH(origin, &throws->origins)
		times_ns[count++] = origin->last_ns;
	qsort(times_ns, count, sizeof(*times_ns), compare_u64);
	struct map kept = { 0 };
	MAP_FOR_EACH(origin, &throws->origins) {
		if (origin->last_ns > times_ns[count / 2])
			map_put(&kept, MAP_KEY(origin, &throws->origins), origin);
		else
			free(origin);
	}
	map_free(&throws->origins);
	throws->origins = kept;
}

bool throws_is_rethrow(struct throws *throws, const struct keyed_event *event, const struct throw_site *site)
{
	if (event_field_number(&event->description->schema, event->payload, "ExceptionFlags", 0) & FLAG_RETHROWN)
		return true;
	struct cursor rest = event->payload;
	cursor_utf16z(&rest); // The type.
	cursor_utf16z(&rest); // The message.
	uint64_t key = XXH3_64bits_withSeed(event->payload.pos, event->payload.left - rest.left, event->process_key);
	struct exception_origin *origin = map_get(&throws->origins, key);
	bool follows_another = origin && event->time_ns < origin->last_ns + QUIET_NS;
	if (!origin) {
		if (throws->origins.count >= MAX_ORIGINS)
			forget_older_half(throws);
		origin = xcalloc(1, sizeof(*origin));
		map_put(&throws->origins, key, origin);
	}
	origin->last_ns = event->time_ns;
	origin->is_thrown |= !site->is_dispatched;
	if (origin->is_thrown)
		return site->is_dispatched;

	for (size_t i = 0; i < origin->site_count; i++)
		if (origin->sites[i] == site->key)
			return false;
	if (!follows_another && origin->site_count < MAX_SITES_OF_ORIGIN)
		origin->sites[origin->site_count++] = site->key;
	return follows_another;
}
