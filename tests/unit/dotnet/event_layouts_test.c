#include "dotnet/event_layouts.h"

#include "dotnet/known_events.h"
#include "nettrace-reader/payload.h"
#include "nettrace-reader/reader.h"
#include "tests/unit/nettrace-reader/shapes.h"

#define OUTER_PID 4000000

struct fixture {
	struct event_types *types;
	struct event_layouts *layouts;
	struct buffer text;
	unsigned activities;
	unsigned known;
};

static struct fixture fixture_create(void)
{
	struct event_types *types = event_types_create();
	return (struct fixture){ .types = types, .layouts = event_layouts_create(types) };
}

static void fixture_free(struct fixture *f)
{
	event_layouts_destroy(f->layouts);
	event_types_destroy(f->types);
	buffer_free(&f->text);
}

static struct dotnet_event apply(struct fixture *f, const struct event_schema *schema, struct undecoded_event given)
{
	struct dotnet_event event;
	assert_int_equal(event_layouts_apply(f->layouts, event_layouts_add(f->layouts, schema), &given, &event), 0);
	return event;
}

static void print_number(void *out, const struct field_value *value)
{
	if (value->kind == VALUE_REAL)
		buffer_printf(out, " %g", value->real);
	else if (value->kind == VALUE_BOOL || value->kind == VALUE_SIGNED || value->kind == VALUE_UNSIGNED)
		buffer_printf(out, " %d", (int)value->integer);
}

static uint32_t embedded_pid(const uint8_t *activity_id)
{
	uint32_t words[4];
	memcpy(words, activity_id, sizeof(words));
	return (words[0] + words[1] + words[2] + 0x599D99AD) ^ words[3];
}

static void on_event(void *context, const struct nettrace_event *read)
{
	struct fixture *f = context;
	const struct event_schema *declared = read->metadata->schema;
	struct undecoded_event given = { OUTER_PID,	     read->pid,		read->payload,
					 read->payload_size, read->activity_id, NULL };
	struct dotnet_event event = apply(f, declared, given);
	const struct event_schema *schema = event.type->schema;
	if (event.activity_id) {
		assert_int_equal(embedded_pid(event.activity_id), OUTER_PID);
		f->activities++;
	}
	struct event_schema known;
	if (known_event_find(declared->provider, declared->id, &known)) {
		assert_true(schema_equal(&known, schema));
		f->known++;
	}
	if (provider_is_built_in(declared->provider)) {
		assert_ptr_equal(event.payload, read->payload);
		return;
	}
	buffer_printf(&f->text, "%s/%s", schema->provider, schema->name);
	assert_int_equal(payload_walk(schema, event.payload, event.payload_size, print_number, &f->text), 0);
	buffer_text(&f->text, "\n");
}

static void the_real_runtimes_events_decode_to_what_was_written(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	CLEANUP(buffer_free) struct buffer file = read_shapes();
	struct nettrace_reader *reader = nettrace_reader_create(&(struct nettrace_handlers){ .event = on_event }, &f);
	struct error err;
	assert_int_equal(nettrace_reader_feed(reader, file.data, file.size, &err), 0);
	nettrace_reader_destroy(reader);
	static const char *const lines[] = {
		"Shapes/Flag 1 7\n",	   "Shapes/Bytes 3 0 0 0 1 2 3\n", "Shapes/Written 1 7\n",
		"Shapes/Nested 1 7 8\n",   "Shapes/Money 1.5 7\n",	   "Shapes/Dated 7\n",
		"Shapes/Empty\n",	   "Described/Flag 1 7\n",	   "Described/List 1 2 3 1 7\n",
		"Described/Money 1.5 7\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (!strstr(buffer_string(&f.text), lines[i]))
			fail_msg("no %s in\n%s", lines[i], buffer_string(&f.text));
	assert_int_equal(f.activities, 2);
	assert_true(f.known > 0);
}

static void short_bools_before_text_are_not_taken_for_long_ones(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const struct field fields[] = { { "a", FIELD_BOOL32, 0 }, { "b", FIELD_BOOL32, 0 }, { "s", FIELD_UTF16Z, 0 } };
	const struct event_schema schema = { "P", "E", .fields = fields, .field_count = ARRAY_SIZE(fields) };
	const uint8_t narrow[] = { 1, 0, 'a', 0, 'b', 0, 'c', 0, 0, 0 }, wide[] = { 1, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
	struct undecoded_event given = { .payload = narrow, .payload_size = sizeof(narrow) };
	struct dotnet_event event = apply(&f, &schema, given);
	assert_int_equal(event.payload_size, 16);
	assert_memory_equal(event.payload, "\1\0\0\0\0\0\0\0a\0b\0c\0\0", 16);
	given.payload = wide;
	assert_ptr_equal(apply(&f, &schema, given).payload, wide);
	assert_ptr_equal(apply(&f, &schema, given).type, event.type);
}

static void bools_that_have_no_room_to_grow_stay_bytes(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const struct field fields[] = { { "flags", FIELD_ARRAY, 0 }, { "", FIELD_BOOL32, 0 } };
	const struct event_schema schema = { "P", "E", .fields = fields, .field_count = ARRAY_SIZE(fields) };
	static const uint16_t payload[1 + 15000] = { 30000 };
	struct undecoded_event given = { .payload = (const uint8_t *)payload, .payload_size = sizeof(payload) };
	struct dotnet_event event = apply(&f, &schema, given);
	assert_int_equal(event.type->schema->fields[1].type, FIELD_U8);
	assert_int_equal(payload_walk(event.type->schema, event.payload, event.payload_size, NULL, NULL), 0);
}

static void a_32_bit_process_gets_the_files_pointer_size(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	struct event_schema finalize = { PROVIDER_RUNTIME, "", .id = 29, .is_32_bit = true };
	const uint8_t narrow[] = { 1, 2, 3, 0xf4, 5, 6, 7, 8, 9, 0 };
	const uint8_t wide[] = { 1, 2, 3, 0xf4, 0, 0, 0, 0, 5, 6, 7, 8, 0, 0, 0, 0, 9, 0 };
	struct undecoded_event given = { .payload = narrow, .payload_size = sizeof(narrow) };
	struct dotnet_event event = apply(&f, &finalize, given);
	assert_int_equal(event.payload_size, sizeof(wide));
	assert_memory_equal(event.payload, wide, sizeof(wide));
	assert_false(event.type->schema->is_32_bit);
	finalize.is_32_bit = false;
	assert_ptr_equal(apply(&f, &finalize, given).payload, narrow);
}

static void a_method_load_gets_the_version_of_its_payload(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const uint8_t payload[36 + 3 * 2 + 10] = { 0 };
	for (uint8_t declared = 1; declared <= 2; declared++) {
		const struct event_schema schema = { PROVIDER_RUNTIME, "", .id = 143, .version = declared };
		struct undecoded_event given = { .payload = payload, .payload_size = sizeof(payload) };
		assert_int_equal(apply(&f, &schema, given).type->schema->version, 2);
		given.payload_size -= sizeof(uint64_t);
		assert_int_equal(apply(&f, &schema, given).type->schema->version, 1);
		assert_int_equal(apply(&f, &schema, given).type->schema->id, 143);
	}
}

static void a_guid_of_the_users_own_is_not_rewritten(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	const uint8_t guid[GUID_SIZE] = { 1, 2, 3 };
	struct undecoded_event given = { .pid = OUTER_PID, .inner_pid = 1, .related_activity_id = guid };
	assert_memory_equal(
		apply(&f, &(struct event_schema){ .provider = "P", .name = "E" }, given).related_activity_id, guid,
		GUID_SIZE);
}

static void endless_layouts_are_refused_and_old_ones_still_serve(void **state)
{
	CLEANUP(fixture_free) struct fixture f = fixture_create();
	struct event_schema schema = { .provider = "P", .name = "E" };
	while (event_layouts_add(f.layouts, &schema))
		assert_true(++schema.id < 1000000);
	struct dotnet_event event;
	assert_int_equal(event_layouts_apply(f.layouts, NULL, &(struct undecoded_event){ 0 }, &event), -ENOSPC);
	schema.id = 0;
	struct undecoded_event too_large = { .payload_size = UINT16_MAX + 1 };
	assert_int_equal(event_layouts_apply(f.layouts, event_layouts_add(f.layouts, &schema), &too_large, &event),
			 -EMSGSIZE);
	assert_string_equal(apply(&f, &schema, (struct undecoded_event){ 0 }).type->schema->name, "E");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_real_runtimes_events_decode_to_what_was_written),
		cmocka_unit_test(short_bools_before_text_are_not_taken_for_long_ones),
		cmocka_unit_test(bools_that_have_no_room_to_grow_stay_bytes),
		cmocka_unit_test(a_32_bit_process_gets_the_files_pointer_size),
		cmocka_unit_test(a_method_load_gets_the_version_of_its_payload),
		cmocka_unit_test(a_guid_of_the_users_own_is_not_rewritten),
		cmocka_unit_test(endless_layouts_are_refused_and_old_ones_still_serve),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
