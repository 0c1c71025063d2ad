// Which .NET events to ask for: provider specifications, profiles and runtime keywords, as users write them.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "events/task_events.h"

#define KEYWORD_ACTIVITY_IDS 0x80
#define KEYWORD_ALLOCATION_SAMPLING UINT64_C(0x80000000000) // Of the runtime's provider.
#define FILTER_START "FilterAndPayloadSpecs=\"" // Of DiagnosticSource's arguments. Lines and a quote follow.

struct provider {
	char *name;
	uint64_t keywords;
	uint32_t level;	 // From 0, which passes everything, to 5.
	char *arguments; // In the runtime's form, "k=v;k2=v2"; or "".
	bool typed;	 // The user named it, rather than a profile.
};

// No name occurs twice, and every entry is safe to send to a runtime.
struct provider_list {
	struct provider *items;
	size_t count;
	size_t capacity;
	uint32_t profile_bits;	    // The profiles that went into it, by their index.
	struct buffer span_sources; // As --spans gave them, each with its final zero.
};

// What the command line said. Each is NULL if it was not given; repeated options are joined with commas.
struct event_request {
	const char *providers;
	const char *profiles;
	const char *clr_events;
	const char *clr_event_level;
	bool keep_secrets;
	const char *spans;
};

// What a profile asks of the kernel.
enum kernel_source {
	KERNEL_CPU_SAMPLES = 1 << 0,
	KERNEL_WAITS = 1 << 1,
	KERNEL_SOFT_FAULTS = 1 << 2,
	KERNEL_HARD_FAULTS = 1 << 3,
	KERNEL_DISK_IO = 1 << 4,
	KERNEL_SYSTEM_CALLS = 1 << 5,
	KERNEL_FILE_IO = 1 << 6,
	KERNEL_SOCKET_IO = 1 << 7, // Only together with KERNEL_FILE_IO.
	KERNEL_NATIVE_BLOCKS = 1 << 8,
};

struct recording_profile {
	const char *name;
	const char *description;
	const char *providers;		    // As for --providers, or NULL.
	const char *providers_with_secrets; // In their place with --keep-secrets, unless NULL.
	unsigned kernel_sources;
	const char *includes; // The names of other profiles, as for --profile; or NULL.
};

extern const struct recording_profile profiles[];
extern const size_t profile_count;

// Profiles and runtime keywords combine as a union; a typed provider replaces theirs. It adds no default.
// ERROR_INPUT, with the nearest name where there is one, for text that makes no sense.
MUST_CHECK int providers_resolve(const struct event_request *request, struct provider_list *ret,
				 unsigned *kernel_sources, struct error *err);
// Adds specifications as a union, even with typed providers.
MUST_CHECK int provider_list_widen(struct provider_list *list, const char *specs, struct error *err);
// Adds a copy of one, as a union. A typed one that the list has stays as it is, unless this one is typed too.
MUST_CHECK int provider_list_add(struct provider_list *list, struct provider added, struct error *err);
// How many more characters of arguments a request to a runtime can take.
size_t provider_list_room(const struct provider_list *list);
// Adds the providers of one more profile.
MUST_CHECK int provider_list_add_profile(struct provider_list *list, const char *name, bool keep_secrets,
					 unsigned *kernel_sources, struct error *err);
// By its name in any case; NULL if there is none.
struct provider *provider_list_find(const struct provider_list *list, const char *name);
void provider_list_remove(struct provider_list *list, struct provider *item);
// Whether that profile was named, or included by one that was.
bool provider_list_has_profile(const struct provider_list *list, const char *name);
struct provider_list provider_list_copy(const struct provider_list *list);
// Leaves an empty list. Also serves as a CLEANUP guard.
void provider_list_free(struct provider_list *list);
