// Takes the input as metadata of either version, and as a payload for that and for one of the runtime's events.
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"
#include "nettrace-reader/metadata.h"
#include "nettrace-reader/payload.h"
#include "nettrace-reader/payload_repair.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void track_depth(void *depth, const struct field_value *value)
{
	*(int *)depth += (value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY) - (value->kind == VALUE_END);
}

static void walk_and_free(struct event_schema *schema, const uint8_t *data, size_t size)
{
	int depth = 0;
	if (schema && (payload_walk(schema, data, size, track_depth, &depth) > (long)size || depth != 0))
		abort();
	CLEANUP(buffer_free) struct buffer space = { 0 };
	struct payload_repair *repair = schema ? payload_repair_create(schema) : NULL;
	struct cursor repaired = payload_repair(repair, cursor_over(data, size), &space);
	if (repaired.pos == space.data && payload_walk(schema, repaired.pos, repaired.left, NULL, NULL) != 0)
		abort();
	payload_repair_destroy(repair);
	free(schema);
}

static void print_runtime_event(struct cursor c)
{
	struct event_schema declared = { PROVIDER_RUNTIME, "", .id = cursor_u8(&c), .is_32_bit = true };
	struct event_schema schema = runtime_event_describe(&declared);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	event_text_fields(&out, &schema, c);
	payload_widen_pointers(&schema, c, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	walk_and_free(metadata_parse_blob(cursor_over(data, size)), data, size);
	walk_and_free(metadata_parse_row(cursor_over(data, size)), data, size);
	print_runtime_event(cursor_over(data, size));
	return 0;
}
