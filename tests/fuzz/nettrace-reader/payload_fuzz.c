// Takes the input as metadata of either version, and as a payload for it.
#include "nettrace-reader/metadata.h"
#include "nettrace-reader/payload.h"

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
	free(schema);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	walk_and_free(metadata_parse_blob(cursor_over(data, size)), data, size);
	walk_and_free(metadata_parse_row(cursor_over(data, size)), data, size);
	return 0;
}
