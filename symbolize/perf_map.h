// The text of a perf map, in which a JIT compiler lists its code: "START SIZE name" on each line.
#pragma once
#include <stdbool.h>

#include "base/cursor.h"
#include "symbolize/method_name.h"

#define PERF_MAP_MAX_LINE 16384

struct perf_map_line {
	uint64_t start;
	uint64_t size;	  // Above 0, and start + size does not wrap.
	const char *name; // Points into the text, and does not end in a zero.
	size_t name_length;
};

// Takes the next whole line, passing over those that are malformed. False when only part of a line, or nothing, is left
// in the cursor; keep that part until the file has grown. A part longer than PERF_MAP_MAX_LINE is dropped.
bool perf_map_next(struct cursor *text, struct perf_map_line *ret);

struct perf_map_part {
	const char *start, *end;
};

// The parts of a name that .NET wrote, "void [App] P::Main(string[])[QuickJitted]". They point into the name.
struct perf_map_method {
	struct perf_map_part return_type, assembly, type, name;
	struct perf_map_part arguments; // With their parentheses.
};

// False for stubs and other JITs' names.
bool perf_map_parse_method(const char *name, struct perf_map_method *ret);
// The same parts as new strings, with the signature spelled as in the runtime's events.
bool perf_map_split_method(const char *name, struct method_name *ret);
// For a stub that .NET wrote, the description that clr_stub_find gives such code. NULL for other names.
const char *perf_map_describe_stub(const char *name);
