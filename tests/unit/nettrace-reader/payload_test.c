#include "nettrace-reader/payload.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "tests/unit/unit.h"

static void print_value(void *out, const struct field_value *value)
{
	switch (value->kind) {
	case VALUE_SIGNED:
		buffer_printf(out, "%" PRId64, value->integer);
		break;
	case VALUE_REAL:
		buffer_printf(out, "%g", value->real);
		break;
	case VALUE_UTF16:
		text_from_utf16(out, value->bytes);
		break;
	case VALUE_UTF8:
	case VALUE_GUID:
		buffer_put(out, value->bytes.pos, value->bytes.left);
		break;
	case VALUE_STRUCT:
	case VALUE_ARRAY:
		buffer_text(out, "(");
		break;
	case VALUE_END:
		buffer_text(out, ")");
		break;
	default:
		buffer_printf(out, "%" PRIu64, value->number);
	}
	buffer_text(out, " ");
}

static void check(const struct field *fields, size_t count, const char *payload, size_t size, long rc, const char *text)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	const struct event_schema schema = { .fields = fields, .field_count = count };
	assert_int_equal(payload_walk(&schema, (const uint8_t *)payload, size, print_value, &out), rc);
	if (text)
		assert_string_equal(buffer_string(&out), text);
}

#define CHECK(fields, payload, rc, text) check(fields, ARRAY_SIZE(fields), payload, sizeof(payload) - 1, rc, text)
#define BYTES(text) text, sizeof(text) - 1

static void reads_every_scalar_and_refuses_a_short_one(void **state)
{
	static const struct {
		uint8_t type;
		const char *payload;
		size_t size;
		const char *text;
	} cases[] = {
		{ FIELD_BOOL8, BYTES("\1"), "1 " },
		{ FIELD_BOOL32, BYTES("\1\0\0\0"), "1 " },
		{ FIELD_I8, BYTES("\xfe"), "-2 " },
		{ FIELD_U8, BYTES("\xfe"), "254 " },
		{ FIELD_I16, BYTES("\xfe\xff"), "-2 " },
		{ FIELD_U16, BYTES("\xfe\xff"), "65534 " },
		{ FIELD_I32, BYTES("\xfe\xff\xff\xff"), "-2 " },
		{ FIELD_U32, BYTES("\xfe\xff\xff\xff"), "4294967294 " },
		{ FIELD_I64, BYTES("\xfe\xff\xff\xff\xff\xff\xff\xff"), "-2 " },
		{ FIELD_U64, BYTES("\0\0\0\0\0\0\0\x80"), "9223372036854775808 " },
		{ FIELD_VARINT, BYTES("\x81\1"), "-65 " },
		{ FIELD_VARUINT, BYTES("\x81\1"), "129 " },
		{ FIELD_FLOAT, BYTES("\0\0\xc0\x3f"), "1.5 " },
		{ FIELD_DOUBLE, BYTES("\0\0\0\0\0\0\xf8\x3f"), "1.5 " },
		{ FIELD_FILETIME, BYTES("\7\0\0\0\0\0\0\0"), "7 " },
		{ FIELD_GUID, BYTES("0123456789abcdef"), "0123456789abcdef " },
		{ FIELD_DECIMAL, BYTES("\0\0\0\0\0\0\xf8\x3f"), "1.5 " },
		{ FIELD_UTF8Z, BYTES("hi\0"), "hi " },
		{ FIELD_UTF8_UNIT, BYTES("a"), "a " },
		{ FIELD_UTF16_UNIT, BYTES("\xe9\0"), "é " },
		{ FIELD_UTF16Z, BYTES("h\0i\0\0\0"), "hi " },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct field field = { .name = "", .type = cases[i].type };
		check(&field, 1, cases[i].payload, cases[i].size, 0, cases[i].text);
		check(&field, 1, cases[i].payload, cases[i].size - 1, -EBADMSG, "");
	}
}

static void closes_structs_and_arrays_even_when_cut(void **state)
{
	const struct field fields[] = { { "a", FIELD_ARRAY, 0 },
					{ "", FIELD_STRUCT, 2 },
					{ "x", FIELD_U8, 0 },
					{ "y", FIELD_U8, 0 },
					{ "z", FIELD_U8, 0 } };
	CHECK(fields, "\2\0\1\2\3\4\5\6", 1, "( ( 1 2 ) ( 3 4 ) ) 5 ");
	CHECK(fields, "\0\0\5", 0, "( ) 5 ");
	CHECK(fields, "\2\0\1\2\3", -EBADMSG, "( ( 1 2 ) ( 3 ) ) ");
}

static void follows_a_tracepoints_arrays(void **state)
{
	const struct field fields[] = { { "comm", FIELD_FIXED_ARRAY, 4 }, { "", FIELD_UTF8_UNIT, 0 },
					{ "name", FIELD_DATA_LOC, 0 },	  { "", FIELD_UTF8_UNIT, 0 },
					{ "bytes", FIELD_REL_LOC, 0 },	  { "", FIELD_U8, 0 } };
	CHECK(fields, "sh\0x\14\0\3\0\3\0\2\0hi\0\1\2", 5, "sh hi ( 1 2 ) ");
	CHECK(fields, "sh\0x\14\0\3\0\3\0\3\0hi\0\1\2", -EBADMSG, "sh hi ");
}

static void gives_up_on_billions_of_empty_structs(void **state)
{
	const struct field fields[] = { { "a", FIELD_FIXED_ARRAY, 65535 },
					{ "", FIELD_FIXED_ARRAY, 65535 },
					{ "", FIELD_STRUCT, 0 } };
	CHECK(fields, "", -EBADMSG, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_scalar_and_refuses_a_short_one),
		cmocka_unit_test(closes_structs_and_arrays_even_when_cut),
		cmocka_unit_test(follows_a_tracepoints_arrays),
		cmocka_unit_test(gives_up_on_billions_of_empty_structs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
