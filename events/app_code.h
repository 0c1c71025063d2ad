// Whose a .NET assembly is: the application's own, a package's or the platform's. The assembly decides and the
// namespace does not: the platform has types such as Interop, and applications put extension methods into
// Microsoft.Extensions.
#pragma once
#include "base/buffer.h"
#include "base/map.h"

enum assembly_role {
	ASSEMBLY_FRAMEWORK,
	ASSEMBLY_LIBRARY,
	ASSEMBLY_APP,
};

// The lists that tell the roles. A zeroed struct has none, and then an assembly's name decides.
enum app_list {
	APP_ENTRY,    // The assembly that the process runs.
	APP_PROJECTS, // These two are from its .deps.json.
	APP_PACKAGES,
	APP_PATTERNS, // The user's. With any, only the assemblies that match are the app's.
	APP_LIST_COUNT,
};

#define APP_LIST_SEPARATOR "/" // No assembly has it in its name.

struct app_code {
	struct buffer lists[APP_LIST_COUNT]; // Each name is followed by the separator.
	struct map listed;		     // By the hashes of a list and a name.
};

// "entry", "projects", "packages" or "patterns".
const char *app_list_name(enum app_list list);

// `file` is an assembly's name or path, with or without its extension. What exceeds 64 KB in a list is left out.
void app_code_add(struct app_code *code, enum app_list list, const char *file);
// Adds the names in a text with separators.
void app_code_add_all(struct app_code *code, enum app_list list, const char *names);
// Replaces the patterns with those of `from`, if that has any.
void app_code_take_patterns(struct app_code *code, const struct app_code *from);
// Also serves as a CLEANUP guard.
void app_code_free(struct app_code *code);

// `file` is as above. A name that stands for an unknown assembly, such as [jit], is the framework's.
enum assembly_role app_code_role(const struct app_code *code, const char *file);
