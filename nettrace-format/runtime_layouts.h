// Internal to runtime_events: the tables of built-in events, and the macros in which they are written.
#pragma once
#include "nettrace-format/runtime_enumerations.h"
#include "nettrace-format/schema.h"

// The rows of one id are in the order of their versions.
struct built_in_event {
	uint16_t id;
	uint8_t version; // The first that has all these fields.
	const char *name;
	const struct field *fields;
	size_t field_count;
};

// Each ends with a NULL name.
extern const struct built_in_event runtime_layouts[], rundown_layouts[], private_layouts[], stress_layouts[],
	sampler_layouts[], universal_layouts[];

// What GC/DynamicEvent holds, by the Name in its payload. The manifest has only bytes there.
extern const struct built_in_event dynamic_layouts[];

// clang-format off
#define U8(name) { name, FIELD_U8, 0 }
#define U16(name) { name, FIELD_U16, 0 }
#define U32(name) { name, FIELD_U32, 0 }
#define U64(name) { name, FIELD_U64, 0 }
#define I32(name) { name, FIELD_I32, 0 }
#define I64(name) { name, FIELD_I64, 0 }
#define HEX32(name) { name, FIELD_U32, FIELD_FORMAT_HEX }
#define HEX64(name) { name, FIELD_U64, FIELD_FORMAT_HEX }
#define ENUM8(name, enumeration) { name, FIELD_U8, ENUMERATION_##enumeration }
#define ENUM16(name, enumeration) { name, FIELD_U16, ENUMERATION_##enumeration }
#define ENUM32(name, enumeration) { name, FIELD_U32, ENUMERATION_##enumeration }
#define POINTER(name) { name, FIELD_POINTER, FIELD_FORMAT_HEX }
#define SIZE(name) { name, FIELD_POINTER, 0 }
#define BOOL(name) { name, FIELD_BOOL32, 0 }
#define FLOAT(name) { name, FIELD_FLOAT, 0 }
#define REAL(name) { name, FIELD_DOUBLE, 0 }
#define TEXT(name) { name, FIELD_UTF16Z, 0 }
#define ANSI(name) { name, FIELD_UTF8Z, 0 }
#define GUID(name) { name, FIELD_GUID, 0 }
#define CLR U16("ClrInstanceID")

// The latest LENGTH is the number of elements in a LIST, which is followed by its element.
#define LENGTH16(name) { name, FIELD_U16, FIELD_FORMAT_LENGTH }
#define LENGTH32(name) { name, FIELD_U32, FIELD_FORMAT_LENGTH }
#define LIST(name) { name, FIELD_SIZED_ARRAY, 0 }
#define BYTES(name) LIST(name), U8("")
#define STRUCTS(name, member_count) LIST(name), { "", FIELD_STRUCT, member_count }

#define STACK CLR, U8("Reserved1"), U8("Reserved2"), LENGTH32("FrameCount"), LIST("Stack"), POINTER("")

#define ROW(id, version, name, ...) \
	{ id, version, name, (const struct field[]){ __VA_ARGS__ }, ARRAY_SIZE(((const struct field[]){ __VA_ARGS__ })) }
#define EMPTY_ROW(id, name) { id, 0, name, NULL, 0 }
// Versions 0 and 1 of the many events whose version 1 only added the instance id.
#define TWO_ROWS(id, name, ...) ROW(id, 0, name, __VA_ARGS__), ROW(id, 1, name, __VA_ARGS__, CLR)
#define TWO_EMPTY_ROWS(id, name) EMPTY_ROW(id, name), ROW(id, 1, name, CLR)
// clang-format on
