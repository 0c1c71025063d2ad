// The patterns of --calls: [MODULE!]NAME[(PARAMETERS)], where * stands for any text. NAME is the end of a function's
// qualified name, from the start of a word.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "events/csharp_name.h"

#define MAX_CALL_PATTERNS 16
#define MAX_NEAR_NAMES 3

struct call_pattern {
	char text[256]; // As it was typed.
	char module[256], name[256], parameters[256];
	char word[256]; // Every name that matches has it, however the compiler spells the rest. It may be empty.
};

// Plain data, which a job can copy. A zeroed struct has no pattern.
struct call_patterns {
	struct call_pattern items[MAX_CALL_PATTERNS];
	size_t count;
};

// ERROR_INPUT if it cannot match anything, or is one too many.
MUST_CHECK int call_patterns_add(struct call_patterns *patterns, const char *text, struct error *err);

// A quick test on the spellings in metadata or a symbol table. False if no pattern can match.
bool call_patterns_may_match(const struct call_patterns *patterns, const char *type, const char *name);
// These return a bit for each pattern that matches. `module` has no folder.
// `written` is "Type.Method" as the runtime has it. A lambda matches only a pattern with that word.
unsigned call_patterns_match_method(const struct call_patterns *patterns, const char *module, const char *written,
				    struct csharp_name *name);
// `name` is demangled.
unsigned call_patterns_match_native(const struct call_patterns *patterns, const char *module, const char *name);

// The names that are most like one pattern, the nearest first. A zeroed struct has none.
struct near_names {
	struct near_name {
		char text[256];
		size_t distance;
	} items[MAX_NEAR_NAMES];
	size_t count;
};

// `type` has no namespace, and is "" for a native function.
void near_names_offer(struct near_names *near, const struct call_pattern *pattern, const char *type, const char *name);
void near_names_add(struct near_names *near, const struct near_name *name);
// Appends "A, B or C": those that are about as near as the nearest.
void near_names_put(struct buffer *out, const struct near_names *near);
