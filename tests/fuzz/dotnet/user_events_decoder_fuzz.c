// Takes the input as records of one process, each behind a byte that gives its size.
#include "dotnet/user_events_decoder.h"

#include "nettrace-reader/payload.h"

#define PID 58

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_event(const struct dotnet_event *event)
{
	const struct event_schema *schema = event->type->schema;
	for (size_t i = 0; i < schema->field_count; i++)
		if (schema->fields[i].type == FIELD_BOOL8)
			abort();
	payload_walk(schema, event->payload, event->payload_size, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct provider items[] = { { .name = "" }, { .name = PROVIDER_RUNTIME } };
	const struct provider_list providers = { .items = items, .count = ARRAY_SIZE(items) };
	struct event_types *types = event_types_create();
	struct user_events_decoder *decoder = user_events_decoder_create(&providers, (uint32_t[]){ 0, 1 }, types);
	user_events_decoder_set_inner_pid(decoder, PID, 1);
	for (struct cursor c = cursor_over(data, size); c.left && !c.overrun;) {
		struct cursor raw = cursor_split(&c, cursor_u8(&c));
		struct dotnet_event event;
		if (user_events_decode(decoder, PID, raw.pos, raw.left, raw.left % 2, &event) == 0)
			check_event(&event);
	}
	user_events_decoder_destroy(decoder);
	event_types_destroy(types);
	return 0;
}
