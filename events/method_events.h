// Decodes the runtime's events about methods and modules, for the recorder and for the trace model.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "nettrace-format/schema.h"

// Ids of the runtime's provider.
#define EVENT_METHOD_LOAD 143
#define EVENT_METHOD_UNLOAD 144
#define EVENT_MODULE_LOAD 152
#define EVENT_IL_MAP 190
// Ids of the rundown provider.
#define RUNDOWN_METHOD 144
#define RUNDOWN_IL_MAP 150
#define RUNDOWN_MODULE 154

struct dotnet_module {
	uint64_t id;
	const char *path;
	uint8_t pdb_signature[GUID_SIZE];
	uint32_t pdb_age;
	const char *pdb_path; // "" if there is none.
};

struct dotnet_method {
	uint64_t time_ns; // Of the load or unload; for a method that a rundown listed, when it was seen.
	enum {
		METHOD_LOADED,
		METHOD_EXISTING,
		METHOD_UNLOADED
	} change;
	uint64_t id;
	uint64_t module_id; // Its module may be reported before or after it.
	uint64_t start;
	uint32_t size;
	uint32_t token;
	uint32_t flags;
	const char *type; // These are empty in an unload.
	const char *name;
	const char *signature;
};

// Which IL each part of a method's code came from. It follows the method's load, but precedes it in a rundown.
struct dotnet_il_map {
	uint64_t time_ns;
	uint64_t method_id;
	bool from_rundown;
	uint16_t count;
	const uint8_t *offsets; // IL_MAP_ENTRY_SIZE bytes for each: all the IL offsets, then all the native ones.
};

// Both replace the content of `text`, which the strings of *ret point into. -EBADMSG if the payload is cut short.
// It leaves time_ns and change to the caller.
MUST_CHECK int method_event_parse(struct cursor payload, struct buffer *text, struct dotnet_method *ret);
// The versions of the event that name no PDB give an empty pdb_path.
MUST_CHECK int module_event_parse(struct cursor payload, struct buffer *text, struct dotnet_module *ret);
// *ret points into the payload. It leaves time_ns and from_rundown to the caller. -ENOENT for a map that says nothing
// of the method's main body.
MUST_CHECK int il_map_event_parse(struct cursor payload, struct dotnet_il_map *ret);

// False for precompiled code, and for a method without code.
bool dotnet_method_is_jitted(const struct dotnet_method *method);
// Made at run time, by a DynamicMethod, a compiled Regex or expression, or as a stub.
bool dotnet_method_is_dynamic(const struct dotnet_method *method);
// It has type arguments, or its type has.
bool dotnet_method_is_generic(const struct dotnet_method *method);
