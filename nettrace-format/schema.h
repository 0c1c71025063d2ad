// What a kind of event is called and how its payload is laid out: the content of a metadata row, in any version.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define NETTRACE_NO_CPU UINT32_MAX
#define GUID_SIZE 16
#define IL_MAP_ENTRY_SIZE 8 // An IL offset and a native one, in the runtime's IL-to-native maps.

#define PROVIDER_RUNTIME "Microsoft-Windows-DotNETRuntime"
#define PROVIDER_RUNDOWN "Microsoft-Windows-DotNETRuntimeRundown"
#define PROVIDER_RUNTIME_PRIVATE "Microsoft-Windows-DotNETRuntimePrivate"
#define PROVIDER_RUNTIME_STRESS "Microsoft-Windows-DotNETRuntimeStress"
#define PROVIDER_SAMPLER "Microsoft-DotNETCore-SampleProfiler"
#define PROVIDER_BUILD "Microsoft-Build"
#define PROVIDER_DIAGNOSTIC_SOURCE "Microsoft-Diagnostics-DiagnosticSource"
#define PROVIDER_METERS "System.Diagnostics.Metrics"
#define PROVIDER_NPGSQL "Npgsql.Sql"
#define PROVIDER_SYSTEM "Universal.System"
#define PROVIDER_EVENTS "Universal.Events"
#define PROVIDER_OWN "RecTrace"

enum event_level {
	EVENT_LEVEL_ALL = 0,
	EVENT_LEVEL_CRITICAL = 1,
	EVENT_LEVEL_ERROR = 2,
	EVENT_LEVEL_WARNING = 3,
	EVENT_LEVEL_INFORMATIONAL = 4,
	EVENT_LEVEL_VERBOSE = 5,
};

enum event_opcode {
	OPCODE_START = 1,
	OPCODE_STOP = 2,
};

// The values are the format's type codes.
enum field_type {
	FIELD_STRUCT = 1,
	FIELD_BOOL32 = 3,
	FIELD_UTF16_UNIT = 4,
	FIELD_I8 = 5,
	FIELD_U8 = 6,
	FIELD_I16 = 7,
	FIELD_U16 = 8,
	FIELD_I32 = 9,
	FIELD_U32 = 10,
	FIELD_I64 = 11,
	FIELD_U64 = 12,
	FIELD_FLOAT = 13,
	FIELD_DOUBLE = 14,
	FIELD_DECIMAL = 15, // A double: that is how an EventSource sends one.
	FIELD_FILETIME = 16,
	FIELD_GUID = 17,
	FIELD_UTF16Z = 18,
	FIELD_ARRAY = 19, // A 16-bit count, then the elements.
	FIELD_VARINT = 20,
	FIELD_VARUINT = 21,
	FIELD_FIXED_ARRAY = 22,
	FIELD_UTF8_UNIT = 23,
	FIELD_REL_LOC = 24,
	FIELD_DATA_LOC = 25,
	FIELD_BOOL8 = 26, // Read only: it is fatal to TraceEvent 3.1.23.
	// No file has these. They are for the layouts that are built into readers.
	FIELD_POINTER = 64, // Of the event's process.
	FIELD_UTF8Z,
	FIELD_SIZED_ARRAY, // The elements alone. The latest number with FIELD_FORMAT_LENGTH has counted them.
};

// A number has no use for its `count`, so in the built-in layouts that says what kind of number it is.
enum field_format {
	FIELD_FORMAT_HEX = 1, // An address or an id.
	FIELD_FORMAT_LENGTH,
	FIELD_FORMAT_FIRST_ENUMERATION,
};

// One node of a tree that is stored flat, parents first. A struct is followed by its `count` members; each
// kind of array is followed by its element, whose name is "".
struct field {
	const char *name;
	uint8_t type;
	uint16_t count; // Members of a struct, or elements of a fixed array.
};

struct event_schema {
	const char *provider;
	const char *name;
	uint32_t id;
	uint8_t version;
	uint8_t level;
	uint8_t opcode;
	bool has_opcode;
	bool has_guid;	// Without one, readers derive it from the provider's name.
	bool is_32_bit; // Its process has pointers of 4 bytes.
	uint8_t guid[GUID_SIZE];
	uint64_t keywords;
	const struct field *fields;
	size_t field_count; // Of nodes, at every depth.
};

static inline bool field_has_element(uint8_t type)
{
	return type == FIELD_ARRAY || type == FIELD_FIXED_ARRAY || type == FIELD_REL_LOC || type == FIELD_DATA_LOC ||
	       type == FIELD_SIZED_ARRAY;
}

// The size of a type in a payload. 0 for the types whose size varies, or depends on their parts or their process.
size_t field_type_size(uint8_t type);

// The runtime's own providers, whose layouts are built into readers.
bool provider_is_built_in(const char *provider);

// The node after field and everything below it. The tree must be complete.
const struct field *field_next(const struct field *field);

// A deep copy in one allocation; release it with free().
struct event_schema *schema_copy(const struct event_schema *schema);
bool schema_equal(const struct event_schema *a, const struct event_schema *b);
// Equal schemas have equal hashes.
uint64_t schema_hash(const struct event_schema *schema);
