// The names of the values in the runtime's events. They are TraceEvent's where it has any.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

// Formats of a number, as a field's `count` gives them.
enum enumeration {
	ENUMERATION_ADJUSTMENT_REASON = FIELD_FORMAT_FIRST_ENUMERATION,
	ENUMERATION_ALLOCATION_KIND,
	ENUMERATION_ALLOCATION_WAIT_REASON,
	ENUMERATION_APP_DOMAIN_FLAGS,
	ENUMERATION_ASSEMBLY_FLAGS,
	ENUMERATION_BUCKET_KIND,
	ENUMERATION_CCW_FLAGS,
	ENUMERATION_COMPACT_REASON,
	ENUMERATION_CONTENTION_KIND,
	ENUMERATION_EXCEPTION_FLAGS,
	ENUMERATION_EXPAND_MECHANISM,
	ENUMERATION_GC_REASON,
	ENUMERATION_GC_SETTINGS,
	ENUMERATION_GC_TYPE,
	ENUMERATION_GLOBAL_MECHANISMS,
	ENUMERATION_HANDLE_KIND,
	ENUMERATION_IBC_TYPE,
	ENUMERATION_JOIN_TIME,
	ENUMERATION_JOIN_TYPE,
	ENUMERATION_METHOD_FLAGS,
	ENUMERATION_MODULE_FLAGS,
	ENUMERATION_NGEN_BIND_REASON,
	ENUMERATION_PATH_SOURCE,
	ENUMERATION_PAUSE_MODE,
	ENUMERATION_RANGE_TYPE,
	ENUMERATION_RCW_FLAGS,
	ENUMERATION_RESOLUTION_RESULT,
	ENUMERATION_RESOLUTION_STAGE,
	ENUMERATION_ROOT_FLAGS,
	ENUMERATION_ROOT_KIND,
	ENUMERATION_RUNTIME_SKU,
	ENUMERATION_SECTION_TYPE,
	ENUMERATION_SEGMENT_TYPE,
	ENUMERATION_STARTUP_FLAGS,
	ENUMERATION_STARTUP_MODE,
	ENUMERATION_STATIC_FLAGS,
	ENUMERATION_STUB_FLAGS,
	ENUMERATION_SUSPEND_REASON,
	ENUMERATION_TAIL_CALL_TYPE,
	ENUMERATION_THREAD_FLAGS,
	ENUMERATION_TIERING_FLAGS,
	ENUMERATION_TYPE_FLAGS,
	ENUMERATION_WAIT_SOURCE,
	ENUMERATION_END,
};

// The name of a value of an enumeration that has no flags; NULL if it has none.
const char *enumeration_name(enum enumeration enumeration, uint64_t value);
enum method_tier {
	TIER_NONE,
	TIER_MINIMAL,
	TIER_OPTIMIZED,
	TIER_QUICK,
	TIER_1,
	TIER_OSR,
	TIER_QUICK_INSTRUMENTED,
	TIER_1_INSTRUMENTED,
};

enum method_tier method_tier_of(uint64_t flags);
// The name of the tier in a method's flags, "QuickJitted"; NULL if they have none.
const char *method_tier_name(uint64_t flags);
// True also if the flags have no tier.
bool method_tier_is_optimised(uint64_t flags);

// Appends the name of a number's value, such as "Induced" for the Reason of a GC. Flags are joined by '|', with those
// that have no name last, in hexadecimal; no flags at all are "None". False if the field is no enumeration, or the
// value has no name.
bool enumeration_put_name(struct buffer *out, const struct field *field, uint64_t value);
