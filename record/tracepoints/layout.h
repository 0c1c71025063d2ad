// A tracepoint's format: it gives the event's schema, and converts the kernel's records to payloads.
//
// A payload has the record's own fields in their order, without the common_ ones and without padding. Text becomes
// UTF-16, the only kind that every reader decodes right, and dynamic arrays are written in place behind their counts.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "bpf/records.h"
#include "nettrace-format/schema.h"

struct tracepoint_layout;

// full_name is "system:name". It uses libtraceevent, which is for one thread at a time.
MUST_CHECK int layout_create(const char *full_name, const char *format, struct tracepoint_layout **ret,
			     struct error *err);
// Like layout_create, with the format that tracefs gives.
MUST_CHECK int layout_read(const char *full_name, struct tracepoint_layout **ret, struct error *err);
void layout_destroy(struct tracepoint_layout *layout);
DEFINE_CLEANUP(struct tracepoint_layout, layout_destroy)

// The schema's id is the tracepoint's. The schema lives as long as the layout.
const struct event_schema *layout_schema(const struct tracepoint_layout *layout);
// Appends the payload. A field that lies outside the record is 0 or empty.
void layout_convert(struct tracepoint_layout *layout, struct cursor record, struct buffer *out);

// Describes the records to the relay. False if their end cannot be found.
bool layout_describe_extent(const struct tracepoint_layout *layout, struct relayed_tracepoint *ret);

// Where a field of fixed size lies in the records.
struct tracepoint_field {
	uint32_t offset, size; // The size is 0 if there is no such field.
};

struct tracepoint_field layout_find_field(const struct tracepoint_layout *layout, const char *name);

static inline struct cursor tracepoint_field_bytes(struct tracepoint_field location, struct cursor record)
{
	cursor_skip(&record, location.offset);
	return cursor_split(&record, location.size);
}

static inline uint64_t tracepoint_field_number(struct tracepoint_field location, struct cursor record)
{
	struct cursor bytes = tracepoint_field_bytes(location, record);
	return cursor_uint(&bytes, MIN(bytes.left, sizeof(uint64_t)));
}

// Every tracepoint's record begins with a type, flags, a count and the thread's id in the first PID namespace.
#define COMMON_TYPE ((struct tracepoint_field){ 0, 2 }) // The tracepoint's id.
#define COMMON_FLAGS ((struct tracepoint_field){ 2, 1 })
#define COMMON_PID ((struct tracepoint_field){ 4, 4 })
#define FLAGS_IN_INTERRUPT 0x18 // The flags for a hard or a soft interrupt.

// A schema without fields, whose provider is a system of the kernel. It borrows both names.
struct event_schema kernel_event_schema(const char *system, const char *name, uint32_t id);
