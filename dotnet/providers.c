#include "dotnet/providers.h"

#include "base/text.h"
#include "dotnet/keywords.h"
#include "dotnet/option_text.h"
#include "dotnet/provider_spec.h"
#include "dotnet/span_filter.h"
#include "nettrace-format/schema.h"

#define MAX_PROVIDERS 64
// A request to a runtime has a 16-bit size. The allowances cover everything in its longest form but the names and
// arguments.
#define MAX_REQUEST_SIZE 65535
#define REQUEST_ALLOWANCE 1024
#define PROVIDER_ALLOWANCE 256

void provider_list_free(struct provider_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		free(list->items[i].arguments);
	}
	free(list->items);
	buffer_free(&list->span_sources);
	*list = (struct provider_list){ 0 };
}

struct provider_list provider_list_copy(const struct provider_list *list)
{
	struct provider_list copy = { .profile_bits = list->profile_bits };
	for (size_t i = 0; i < list->count; i++) {
		struct provider provider = list->items[i];
		provider.name = xstrdup(provider.name);
		provider.arguments = xstrdup(provider.arguments);
		*ARRAY_PUSH(copy.items, copy.count, copy.capacity) = provider;
	}
	buffer_put(&copy.span_sources, list->span_sources.data, list->span_sources.size);
	return copy;
}

struct provider *provider_list_find(const struct provider_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->items[i].name, name) == 0)
			return &list->items[i];
	return NULL;
}

void provider_list_remove(struct provider_list *list, struct provider *item)
{
	free(item->name);
	free(item->arguments);
	memmove(item, item + 1, (list->items + --list->count - item) * sizeof(*item));
}

bool provider_list_has_profile(const struct provider_list *list, const char *name)
{
	for (size_t i = 0; i < profile_count; i++)
		if (strcmp(profiles[i].name, name) == 0)
			return list->profile_bits & UINT32_C(1) << i;
	return false;
}

// A runtime takes one filter for DiagnosticSource, so those of profiles become one. False if these are no filters.
static bool join_filters(struct provider *known, const struct provider *added)
{
	if (added->typed || !text_starts_with(known->arguments, FILTER_START) ||
	    !text_starts_with(added->arguments, FILTER_START))
		return false;
	const char *quoted_end = added->arguments + strlen(FILTER_START);
	CLEANUP(freep) char *lines = xstrndup(quoted_end, strlen(quoted_end) - 1);
	if (!strstr(known->arguments, lines)) {
		char *joined = xasprintf("%.*s\r\n%s\"", (int)strlen(known->arguments) - 1, known->arguments, lines);
		free(known->arguments);
		known->arguments = joined;
	}
	return true;
}

// A level holds for a whole provider. So the union has every event of both, and may have more: the verbose events
// of keywords that were asked for at a lower level.
static int merge_provider(struct provider *known, const struct provider *added, struct error *err)
{
	if (*added->arguments && strcmp(known->arguments, added->arguments) != 0 && !join_filters(known, added)) {
		if (*known->arguments) {
			error_say(err, ERROR_INPUT, -EINVAL, "%s is given twice, with different arguments",
				  known->name);
			error_advise(err, "Give it once, and join its arguments with \";\".");
			return -EINVAL;
		}
		free(known->arguments);
		known->arguments = xstrdup(added->arguments);
	}
	known->keywords |= added->keywords;
	bool all = known->level == EVENT_LEVEL_ALL || added->level == EVENT_LEVEL_ALL;
	known->level = all ? EVENT_LEVEL_ALL : MAX(known->level, added->level);
	return 0;
}

// Typed providers must be added first.
int provider_list_add(struct provider_list *list, struct provider added, struct error *err)
{
	struct provider *known = provider_list_find(list, added.name);
	if (known)
		return known->typed && !added.typed ? 0 : merge_provider(known, &added, err);
	if (list->count == MAX_PROVIDERS)
		return error_say(err, ERROR_INPUT, -E2BIG, "a recording can have at most %d providers", MAX_PROVIDERS);
	added.name = xstrdup(added.name);
	added.arguments = xstrdup(added.arguments);
	*ARRAY_PUSH(list->items, list->count, list->capacity) = added;
	return 0;
}

static int add_specs(struct provider_list *list, const char *text, bool typed, struct error *err)
{
	CLEANUP(provider_list_free) struct provider_list specs = { 0 };
	int rc = provider_specs_parse(text, &specs, err);
	if (rc == 0 && !specs.count)
		return error_say(err, ERROR_INPUT, -EINVAL, "the list of providers is empty");
	for (size_t i = 0; i < specs.count && rc == 0; i++) {
		specs.items[i].typed = typed;
		rc = provider_list_add(list, specs.items[i], err);
	}
	return rc;
}

// NULL, with the error set, if there is none.
static const struct recording_profile *find_profile(const char *typed, struct error *err)
{
	if (option_text_matches(typed, "dotnet-sampled-thread-time")) {
		error_say(err, ERROR_INPUT, -EINVAL,
			  "dotnet-sampled-thread-time pauses the app for each sample, and is not offered");
		error_advise(err, "Use --profile cpu-sampling,thread-time for running and waiting threads.");
		return NULL;
	}
	struct nearest_name nearest = { .typed = typed };
	for (size_t i = 0; i < profile_count; i++) {
		if (option_text_matches(typed, profiles[i].name))
			return &profiles[i];
		nearest_name_offer(&nearest, profiles[i].name);
	}
	error_say(err, ERROR_INPUT, -EINVAL, "there is no profile \"%.100s\"", typed);
	if (nearest.best)
		error_advise(err, "Did you mean %s?", nearest.best);
	else
		error_advise(err, "rec-trace list-profiles shows them all.");
	return NULL;
}

static int add_profiles(struct provider_list *list, const char *names, bool keep_secrets, unsigned *kernel_sources,
			struct error *err)
{
	CLEANUP(freep) char *plain = option_text_plain(names);
	const struct recording_profile *profile = NULL;
	for (char *rest = plain, *name; (name = option_text_next_word(&rest, ",+ \t\r\n"));) {
		profile = find_profile(name, err);
		if (!profile)
			return -EINVAL;
		list->profile_bits |= UINT32_C(1) << (profile - profiles);
		*kernel_sources |= profile->kernel_sources;
		const char *specs = (keep_secrets ? profile->providers_with_secrets : NULL) ?: profile->providers;
		int rc = specs ? add_specs(list, specs, false, err) : 0;
		if (rc == 0 && profile->includes)
			rc = add_profiles(list, profile->includes, keep_secrets, kernel_sources, err);
		if (rc < 0)
			return rc;
	}
	return profile ? 0 : error_say(err, ERROR_INPUT, -EINVAL, "the list of profiles is empty");
}

static int add_runtime_keywords(struct provider_list *list, const struct event_request *request, struct error *err)
{
	struct provider runtime = { .name = PROVIDER_RUNTIME, .arguments = "" };
	int rc = request->clr_events ? keywords_parse_names(request->clr_events, &runtime.keywords, err) : 0;
	// The usual level would select no wait handle event at all.
	runtime.level = runtime.keywords & KEYWORD_WAIT_HANDLE ? EVENT_LEVEL_VERBOSE : EVENT_LEVEL_INFORMATIONAL;
	if (rc == 0 && request->clr_event_level)
		rc = event_level_parse(request->clr_event_level, &runtime.level, err);
	return rc == 0 && request->clr_events ? provider_list_add(list, runtime, err) : rc;
}

static size_t request_size(const struct provider_list *list)
{
	size_t size = REQUEST_ALLOWANCE;
	for (size_t i = 0; i < list->count; i++) {
		// A byte of UTF-8 never becomes more than one UTF-16 unit.
		size_t units = strlen(list->items[i].name) + strlen(list->items[i].arguments);
		size += PROVIDER_ALLOWANCE + units * sizeof(uint16_t);
	}
	return size;
}

size_t provider_list_room(const struct provider_list *list)
{
	return (MAX_REQUEST_SIZE - MIN(request_size(list), (size_t)MAX_REQUEST_SIZE)) / sizeof(uint16_t);
}

static int check_request_size(const struct provider_list *list, struct error *err)
{
	size_t size = request_size(list);
	if (size <= MAX_REQUEST_SIZE)
		return 0;
	error_say(err, ERROR_INPUT, -E2BIG, "the providers need a request of %zu bytes, and a runtime takes at most %d",
		  size, MAX_REQUEST_SIZE);
	error_advise(err, "Shorten their arguments, or name fewer providers.");
	return -E2BIG;
}

int providers_resolve(const struct event_request *request, struct provider_list *ret, unsigned *kernel_sources,
		      struct error *err)
{
	CLEANUP(provider_list_free) struct provider_list list = { 0 };
	unsigned sources = 0;
	int rc = request->providers ? add_specs(&list, request->providers, true, err) : 0;
	// Of two lines for one source a runtime takes the first, and these ask for more than a profile's.
	if (rc == 0 && request->spans) {
		rc = span_filter_add(&list, request->spans, err);
		sources |= KERNEL_CPU_SAMPLES;
	}
	if (rc == 0 && request->profiles)
		rc = add_profiles(&list, request->profiles, request->keep_secrets, &sources, err);
	if (rc == 0)
		rc = add_runtime_keywords(&list, request, err);
	if (rc == 0)
		rc = check_request_size(&list, err);
	if (rc < 0)
		return rc;
	*ret = list;
	list = (struct provider_list){ 0 };
	*kernel_sources = sources;
	return 0;
}

int provider_list_add_profile(struct provider_list *list, const char *name, bool keep_secrets, unsigned *kernel_sources,
			      struct error *err)
{
	return add_profiles(list, name, keep_secrets, kernel_sources, err) ?: check_request_size(list, err);
}

int provider_list_widen(struct provider_list *list, const char *specs, struct error *err)
{
	size_t count = list->count;
	int rc = add_specs(list, specs, true, err);
	for (size_t i = count; i < list->count; i++)
		list->items[i].typed = false;
	return rc < 0 ? rc : check_request_size(list, err);
}
