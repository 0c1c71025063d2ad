// The lines of DiagnosticSource's filter that `--spans` stands for.
//
// A runtime knows whole names and "*", but no prefixes. Listening to all sources is not harmless: each of them then
// makes spans that the app's own tracing had left out, and their children inherit "not sampled". So a prefix becomes
// the names that begin with it, of the framework's sources and in the app's assemblies.
#pragma once
#include <sys/types.h>

#include "base/buffer.h"
#include "base/jobs.h"
#include "dotnet/providers.h"
#include "image/pe_file.h"

#define MAX_SPAN_SOURCES 64

// Adds a list of sources, separated by commas, and the providers that they need. ERROR_INPUT for a name that the filter
// cannot hold.
MUST_CHECK int span_filter_add(struct provider_list *list, const char *sources, struct error *err);
bool span_source_is_prefix(const char *source);

// The names that may be those of sources, the likeliest first. Start with `patterns`, which is borrowed.
struct source_names {
	const struct buffer *patterns; // Each with its final zero, as are the names.
	struct buffer by_rank[3];
};

void source_names_search(struct source_names *names, const struct pe_file *assembly);
// A new string: the provider's arguments with a line for each name, as far as they fit into `room` more characters.
// *ret_is_cut says whether a likely name was left out.
RETURNS_NEW char *source_names_widen(struct source_names *names, const char *arguments, size_t room, bool *ret_is_cut);
void source_names_free(struct source_names *names);

// A new string: DiagnosticSource's arguments for that process; NULL if the list's own will do. It waits for a job, and
// sets *ret_is_cut if sources may be missing.
char *span_filter_for_process(const struct provider_list *list, struct jobs *jobs, pid_t pid, bool *ret_is_cut);
