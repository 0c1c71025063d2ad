// Reads a trace in two pieces, and walks every event's payload.
#include "nettrace-reader/payload.h"
#include "nettrace-reader/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Reading what a handler is given lets the sanitizer check it.
static void add_bytes(void *sum, const void *bytes, size_t size)
{
	for (size_t i = 0; bytes && i < size; i++)
		*(uint64_t *)sum += ((const uint8_t *)bytes)[i];
}

static void on_value(void *sum, const struct field_value *value)
{
	add_bytes(sum, value->field->name, strlen(value->field->name));
	if (value->kind >= VALUE_GUID && value->kind <= VALUE_UTF16)
		add_bytes(sum, value->bytes.pos, value->bytes.left);
}

static void on_event(void *sum, const struct nettrace_event *event)
{
	add_bytes(sum, event->frames, event->frame_count * sizeof(*event->frames));
	add_bytes(sum, event->activity_id, GUID_SIZE);
	add_bytes(sum, event->related_activity_id, GUID_SIZE);
	add_bytes(sum, event->thread_name, event->thread_name ? strlen(event->thread_name) : 0);
	payload_walk(event->metadata->schema, event->payload, event->payload_size, on_value, sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t sum = 0;
	struct error err;
	struct nettrace_reader *reader = nettrace_reader_create(&(struct nettrace_handlers){ .event = on_event }, &sum);
	int rc = nettrace_reader_feed(reader, data, size / 2, &err);
	if (rc == 0)
		rc = nettrace_reader_feed(reader, data + size / 2, size - size / 2, &err);
	int end = nettrace_reader_finish(reader, &err);
	if ((rc < 0 && end != rc) || (end < 0 && !err.cause[0]))
		abort();
	nettrace_reader_destroy(reader);
	return 0;
}
