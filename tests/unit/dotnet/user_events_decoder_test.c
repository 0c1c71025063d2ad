#include "dotnet/user_events_decoder.h"

#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/unit.h"

#define DEMO_ID 1094
#define RUNTIME_ID 1095
#define BYTES(text) text, sizeof(text) - 1

// What .NET 10 wrote for Tick(0, "hi") and Tick(1, "hi") of the EventSource Demo.
static const char first_tick[] = "\x46\4\0\0\x3a\0\0\0\1\1\0\4\0\x41\0\x41\0\x0a\0"
				 "\1\x3c\0\0\0D\0e\0m\0o\0\0\0\1\0\0\0T\0i\0c\0k\0\0\0"
				 "\2\0\0\0\0\xf0\0\0\3\0\0\0\4\0\0\0\2\0\0\0\x09\0\0\0n\0\0\0\x12\0\0\0s\0\0\0"
				 "\0\0\0\0h\0i\0\0\0";
static const char second_tick[] = "\x46\4\0\0\x3a\0\0\0\1\1\0\4\0\0\0\0\0\x0a\0\1\0\0\0h\0i\0\0\0\0\0\0";

struct fixture {
	struct event_types *types;
	struct user_events_decoder *decoder;
	struct buffer raw;
	struct dotnet_event event;
};

static struct fixture fixture_create(void)
{
	struct provider items[] = { { .name = "Demo" }, { .name = PROVIDER_RUNTIME } };
	const struct provider_list providers = { .items = items, .count = ARRAY_SIZE(items) };
	struct fixture f = { .types = event_types_create() };
	f.decoder = user_events_decoder_create(&providers, (uint32_t[]){ DEMO_ID, RUNTIME_ID }, f.types);
	return f;
}

static void fixture_free(struct fixture *f)
{
	user_events_decoder_destroy(f->decoder);
	event_types_destroy(f->types);
	buffer_free(&f->raw);
}

static int decode(struct fixture *f, pid_t pid, const void *raw, size_t size, bool last_try)
{
	return user_events_decode(f->decoder, pid, raw, size, last_try, &f->event);
}

// An event of the runtime's provider, with no payload.
static int decode_runtime(struct fixture *f, pid_t pid, uint16_t id, const void *extension, size_t size, bool last_try)
{
	f->raw.size = 0;
	buffer_u64(&f->raw, RUNTIME_ID);
	buffer_u8(&f->raw, 1);
	buffer_u16(&f->raw, id);
	buffer_u32(&f->raw, size << 16 | 4);
	buffer_u32(&f->raw, size);
	buffer_put(&f->raw, extension, size);
	return decode(f, pid, f->raw.data, f->raw.size, last_try);
}

static int declare_runtime_event(struct fixture *f, pid_t pid, uint16_t id, uint8_t version)
{
	CLEANUP(buffer_free) struct buffer extension = { 0 };
	buffer_put(&extension, BYTES("\1\0\0\0\0"));
	text_to_utf16z(&extension, PROVIDER_RUNTIME);
	buffer_u32(&extension, id);
	text_to_utf16z(&extension, "");
	buffer_u64(&extension, 1);
	buffer_u32(&extension, version);
	buffer_u32(&extension, 4);
	buffer_u32(&extension, 0);
	extension.data[1] = extension.size - 5;
	return decode_runtime(f, pid, id, extension.data, extension.size, false);
}

static void metadata_of_the_first_event_serves_the_second(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const struct field fields[] = { { "n", FIELD_I32, 0 }, { "s", FIELD_UTF16Z, 0 } };
	const struct event_schema tick = { "Demo",	     "Tick",	      .id = 1,
					   .version = 3,     .level = 4,      .keywords = 0xf00000000002,
					   .fields = fields, .field_count = 2 };
	assert_int_equal(decode(&f, 58, BYTES(first_tick), false), 0);
	assert_true(schema_equal(f.event.type->schema, &tick));
	assert_int_equal(decode(&f, 58, BYTES(second_tick), false), 0);
	assert_true(schema_equal(f.event.type->schema, &tick));
	assert_int_equal(f.event.payload_size, 10);
	assert_memory_equal(f.event.payload, "\1\0\0\0h\0i\0\0\0", 10);
	assert_null(f.event.activity_id);
}

static void an_event_source_waits_for_its_own_processes_metadata(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	assert_int_equal(decode(&f, 59, BYTES(first_tick), false), 0);
	assert_int_equal(decode(&f, 58, BYTES(second_tick), false), -EAGAIN);
	assert_int_equal(decode(&f, 58, BYTES(second_tick), true), -ENODATA);
	assert_int_equal(decode(&f, 58, BYTES(first_tick), false), 0);
	assert_int_equal(decode(&f, 58, BYTES(second_tick), false), 0);
	user_events_decoder_forget(f.decoder, 58);
	assert_int_equal(decode(&f, 58, BYTES(second_tick), false), -EAGAIN);
}

static void a_runtime_event_uses_the_table_until_its_metadata_comes(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	assert_int_equal(decode_runtime(&f, 58, 1, NULL, 0, false), 0);
	assert_int_equal(f.event.type->schema->version, 2);
	assert_int_equal(declare_runtime_event(&f, 58, 1, 3), 0);
	assert_int_equal(decode_runtime(&f, 58, 1, NULL, 0, false), 0);
	assert_int_equal(f.event.type->schema->version, 3);
}

static void a_rare_runtime_event_borrows_from_another_process(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	assert_int_equal(decode_runtime(&f, 58, 999, NULL, 0, true), -ENODATA);
	assert_int_equal(declare_runtime_event(&f, 59, 999, 7), 0);
	assert_int_equal(decode_runtime(&f, 58, 999, NULL, 0, false), -EAGAIN);
	assert_int_equal(decode_runtime(&f, 58, 999, NULL, 0, true), 0);
	assert_int_equal(f.event.type->schema->version, 7);
}

static void activity_ids_get_the_recorders_pid(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const uint32_t inner[] = { 0x11, 0, 0, (0x11 + 0x599D99AD) ^ 1 },
		       outer[] = { 0x11, 0, 0, (0x11 + 0x599D99AD) ^ 58 };
	CLEANUP(buffer_free) struct buffer extension = { 0 };
	for (uint8_t label = 2; label <= 3; label++) {
		buffer_u8(&extension, label);
		buffer_put(&extension, inner, GUID_SIZE);
	}
	user_events_decoder_set_inner_pid(f.decoder, 58, 1);
	assert_int_equal(decode_runtime(&f, 58, 1, extension.data, extension.size, false), 0);
	assert_memory_equal(f.event.activity_id, outer, GUID_SIZE);
	assert_memory_equal(f.event.related_activity_id, outer, GUID_SIZE);
}

static uint64_t decoded_lock_owner(struct fixture *f, pid_t pid, uint64_t owner)
{
	f->raw.size = 0;
	buffer_u64(&f->raw, RUNTIME_ID);
	buffer_u8(&f->raw, 1);
	buffer_u16(&f->raw, RUNTIME_CONTENTION_START);
	buffer_u32(&f->raw, 4);
	buffer_u32(&f->raw, 27 << 16);
	buffer_put(&f->raw, BYTES("\0\1\0lock-id!object!!"));
	buffer_u64(&f->raw, owner);
	assert_int_equal(decode(f, pid, f->raw.data, f->raw.size, false), 0);
	struct cursor payload = cursor_over(f->event.payload, f->event.payload_size);
	assert_memory_equal(cursor_take(&payload, 19, 1), "\0\1\0lock-id!object!!", 19);
	assert_int_equal(payload.left, sizeof(owner));
	return cursor_u64(&payload);
}

static void a_locks_owner_stays_only_if_it_is_known_to_be_a_tid(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	user_events_decoder_set_lock_owners(f.decoder, 58, true);
	user_events_decoder_set_lock_owners(f.decoder, 59, false);
	assert_int_equal(decoded_lock_owner(&f, 58, 9), 9);
	assert_int_equal(decoded_lock_owner(&f, 59, 9), 0);
	assert_int_equal(decoded_lock_owner(&f, 60, 9), 0);
}

static void refuses_cut_and_foreign_records(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	for (size_t size = 0; size < sizeof(first_tick) - 1; size++)
		assert_int_equal(decode(&f, 58, first_tick, size, true), -EBADMSG);
	const size_t offsets[] = { 0, 8, 9, 24 }; // Tracepoint, format version, event id, provider.
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		CLEANUP(freep) char *raw = xmemdup(BYTES(first_tick));
		raw[offsets[i]] += 2;
		assert_int_equal(decode(&f, 58, raw, sizeof(first_tick) - 1, true), -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metadata_of_the_first_event_serves_the_second),
		cmocka_unit_test(an_event_source_waits_for_its_own_processes_metadata),
		cmocka_unit_test(a_runtime_event_uses_the_table_until_its_metadata_comes),
		cmocka_unit_test(a_rare_runtime_event_borrows_from_another_process),
		cmocka_unit_test(activity_ids_get_the_recorders_pid),
		cmocka_unit_test(a_locks_owner_stays_only_if_it_is_known_to_be_a_tid),
		cmocka_unit_test(refuses_cut_and_foreign_records),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
