// Finds the functions that the patterns of --calls name, in the files of a process and in its runtime's events.
#pragma once
#include "events/method_events.h"
#include "image/pe_debug.h"
#include "linux/maps.h"
#include "record/calls/patterns.h"

#define MAX_MATCHES_IN_FILE 256

struct call_match {
	char *function, *parameters; // "Shop!Cart.Add", and "(int)" or "".
	unsigned patterns;	     // A bit for each.
	uint64_t code;		     // Where one compilation of it starts, or 0.
	uint32_t native_size;	     // 0 for a .NET method, which has the rest.
	uint64_t module_id, method_id;
	uint32_t row, row_count; // Among its assembly's methods. The count is 0 if only an event told of it.
	bool is_async;		 // Or an iterator.
	bool is_generic;
	bool is_final;	 // The code is not compiled again.
	bool is_partial; // The code takes over in the middle of a call, by on-stack replacement.
};

void call_match_free(struct call_match *match);

// Start with the first two members.
struct call_search {
	const struct call_patterns *patterns;
	unsigned unmatched; // The patterns for which near names are wanted.
	struct call_match *matches;
	size_t count, capacity;
	struct near_names near[MAX_CALL_PATTERNS];
};

// Frees the matches. Also serves as a CLEANUP guard.
void call_search_free(struct call_search *search);

// These two read files, and can block. They pass over what they cannot read.
void call_search_native(struct call_search *search, pid_t pid, const struct mapping *mapping);
// `program` is the process's, which may be a single-file app that holds the assembly; or NULL. If `reference` has a
// path, a file of another build is passed over.
void call_search_assembly(struct call_search *search, pid_t pid, const char *program, uint64_t module_id,
			  const char *path, struct pdb_reference reference);
// For code that an event tells of.
void call_search_method(struct call_search *search, const struct dotnet_method *method, const char *assembly_path);
