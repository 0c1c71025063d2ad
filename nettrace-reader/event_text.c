#include "nettrace-reader/event_text.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "nettrace-format/runtime_enumerations.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/payload.h"

#define FILETIME_PER_SECOND 10000000
#define SECONDS_FROM_1601_TO_1970 INT64_C(11644473600)
#define LINE_MAX_UNDECODED 32 // Bytes. JSON has them all.

static bool ends_with(const char *name, const char *suffix)
{
	size_t length = strlen(name), suffix_length = strlen(suffix);
	return length >= suffix_length && strcasecmp(name + length - suffix_length, suffix) == 0;
}

void event_text_name(struct buffer *out, const struct event_schema *schema)
{
	static const char *const words[] = { [OPCODE_START] = "Start", [OPCODE_STOP] = "Stop" };
	const char *name = schema->name;
	if (!*name) {
		buffer_printf(out, "EventID(%" PRIu32 ")", schema->id);
		return;
	}
	unsigned opcode = schema->has_opcode			 ? schema->opcode
			  : ends_with(name, words[OPCODE_START]) ? OPCODE_START
			  : ends_with(name, words[OPCODE_STOP])	 ? OPCODE_STOP
								 : 0;
	if (strchr(name, '/') || (opcode != OPCODE_START && opcode != OPCODE_STOP)) {
		buffer_text(out, name);
		return;
	}
	buffer_put(out, name, strlen(name) - (ends_with(name, words[opcode]) ? strlen(words[opcode]) : 0));
	buffer_printf(out, "/%s", words[opcode]);
}

void event_text_guid(char text[GUID_TEXT_SIZE], const uint8_t guid[GUID_SIZE])
{
	struct cursor c = { .pos = guid, .left = GUID_SIZE };
	unsigned first = cursor_u32(&c), second = cursor_u16(&c), third = cursor_u16(&c);
	uint64_t rest = __builtin_bswap64(cursor_u64(&c));
	snprintf(text, GUID_TEXT_SIZE, "%08x-%04x-%04x-%04x-%012" PRIx64, first, second, third, (unsigned)(rest >> 48),
		 rest & UINT64_C(0xffffffffffff));
}

static void put_filetime(struct buffer *out, uint64_t filetime)
{
	time_t seconds = (int64_t)(filetime / FILETIME_PER_SECOND) - SECONDS_FROM_1601_TO_1970;
	struct tm date = { 0 };
	gmtime_r(&seconds, &date);
	char text[64];
	strftime(text, sizeof(text), "%FT%T", &date);
	buffer_printf(out, "%s.%07" PRIu64 "Z", text, filetime % FILETIME_PER_SECOND);
}

// Appends a value that JSON has as a string. False for any other.
static bool put_as_text(struct buffer *out, const struct field_value *value)
{
	char guid[GUID_TEXT_SIZE];
	switch (value->kind) {
	case VALUE_UNSIGNED:
		if (value->field->count != FIELD_FORMAT_HEX)
			return enumeration_put_name(out, value->field, value->number);
		buffer_printf(out, "0x%" PRIx64, value->number);
		return true;
	case VALUE_FILETIME:
		put_filetime(out, value->number);
		return true;
	case VALUE_GUID:
		event_text_guid(guid, value->bytes.pos);
		buffer_text(out, guid);
		return true;
	case VALUE_UTF8:
		buffer_put(out, value->bytes.pos, value->bytes.left);
		return true;
	case VALUE_UTF16:
		text_from_utf16(out, value->bytes);
		return true;
	default:
		return false;
	}
}

// The double with the fewest digits that stands for this float: 0.1, not 0.10000000149011612.
static double shorten_float(double real)
{
	char text[32];
	for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtof(text, NULL) == real)
			return strtod(text, NULL);
	}
	return real;
}

static void put_plain_value(struct json *json, const char *key, const struct field_value *value)
{
	if (value->kind == VALUE_BOOL)
		json_bool(json, key, value->number);
	else if (value->kind == VALUE_SIGNED)
		json_signed(json, key, value->integer);
	else if (value->kind == VALUE_REAL)
		json_real(json, key, value->field->type == FIELD_FLOAT ? shorten_float(value->real) : value->real);
	else
		json_unsigned(json, key, value->number);
}

static void put_hex(struct buffer *out, struct cursor bytes, size_t limit)
{
	for (size_t i = 0; i < limit && bytes.left; i++) {
		uint8_t byte = cursor_u8(&bytes);
		buffer_u8(out, "0123456789abcdef"[byte >> 4]);
		buffer_u8(out, "0123456789abcdef"[byte & 0xf]);
	}
	if (bytes.left)
		buffer_text(out, "...");
}

// Walks the payload, and returns what the fields leave of it: all of it if it does not fit them.
static struct cursor walk_fields(const struct event_schema *schema, struct cursor payload, payload_visitor *visit,
				 void *context)
{
	long left = payload_walk(schema, payload.pos, payload.left, visit, context);
	return left < 0 ? payload : cursor_at(payload, payload.left - left);
}

// Where a trace says version 0, that may be true or stand for any version, so the payload decides.
static struct event_schema choose_layout(const struct event_schema *schema, struct cursor payload)
{
	if (schema->version || !provider_is_built_in(schema->provider))
		return *schema;
	struct event_schema layout = runtime_event_refine(schema, payload);
	for (size_t i = 0; payload_walk(&layout, payload.pos, payload.left, NULL, NULL) != 0; i++)
		if (!runtime_event_version(schema, i, &layout))
			return *schema;
	return layout;
}

// EventSource.Write wraps its fields in one struct without a name, which says nothing.
static bool is_wrapper(const struct event_schema *schema, const struct field *field)
{
	return field == schema->fields && field->type == FIELD_STRUCT && !*field->name;
}

struct printer {
	const struct event_schema *schema;
	struct buffer text;
	struct json *json;  // For JSON.
	uint64_t in_array;  // A bit for each level of nesting, the innermost lowest.
	struct buffer *out; // For a line.
	bool after_bracket;
};

static void put_quoted(struct buffer *out, struct buffer *text)
{
	buffer_u8(out, '"');
	for (char *rest = buffer_string(text); rest;) {
		text_put_printable(out, strsep(&rest, "\""));
		buffer_text(out, rest ? "\\\"" : "\"");
	}
}

static void print_line_value(void *context, const struct field_value *value)
{
	struct printer *printer = context;
	struct buffer *out = printer->out;
	// The instance id is the same in every event of a process.
	if (is_wrapper(printer->schema, value->field) || strcmp(value->field->name, "ClrInstanceID") == 0)
		return;
	if (value->kind != VALUE_END && !printer->after_bracket)
		buffer_u8(out, ' ');
	if (value->kind != VALUE_END && *value->field->name) {
		text_put_printable(out, value->field->name);
		buffer_u8(out, '=');
	}
	printer->after_bracket = value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY;
	if (printer->after_bracket) {
		buffer_u8(out, value->kind == VALUE_STRUCT ? '{' : '[');
	} else if (value->kind == VALUE_END) {
		buffer_u8(out, value->field->type == FIELD_STRUCT ? '}' : ']');
	} else if (value->kind == VALUE_UTF8 || value->kind == VALUE_UTF16) {
		printer->text.size = 0;
		put_as_text(&printer->text, value);
		put_quoted(out, &printer->text);
	} else if (!put_as_text(out, value)) {
		put_plain_value(&(struct json){ .out = out }, NULL, value);
	}
}

void event_text_fields(struct buffer *out, const struct event_schema *schema, struct cursor payload)
{
	struct event_schema layout = choose_layout(schema, payload);
	struct printer printer = { .schema = &layout, .out = out };
	struct cursor rest = walk_fields(&layout, payload, print_line_value, &printer);
	if (rest.left) {
		buffer_text(out, " Undecoded=");
		put_hex(out, rest, LINE_MAX_UNDECODED);
	}
	buffer_free(&printer.text);
}

static void print_json_value(void *context, const struct field_value *value)
{
	struct printer *printer = context;
	if (is_wrapper(printer->schema, value->field))
		return;
	const char *key = printer->in_array & 1 ? NULL : value->field->name;
	printer->text.size = 0;
	if (value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY) {
		(value->kind == VALUE_ARRAY ? json_begin_array : json_begin_object)(printer->json, key);
		printer->in_array = printer->in_array << 1 | (value->kind == VALUE_ARRAY);
	} else if (value->kind == VALUE_END) {
		(printer->in_array & 1 ? json_end_array : json_end_object)(printer->json);
		printer->in_array >>= 1;
	} else if (put_as_text(&printer->text, value)) {
		json_text(printer->json, key, cursor_over(printer->text.data, printer->text.size));
	} else {
		put_plain_value(printer->json, key, value);
	}
}

void event_text_json(struct json *json, const char *key, const struct event_schema *schema, struct cursor payload)
{
	struct event_schema layout = choose_layout(schema, payload);
	struct printer printer = { .schema = &layout, .json = json };
	json_begin_object(json, key);
	struct cursor rest = walk_fields(&layout, payload, print_json_value, &printer);
	if (rest.left) {
		printer.text.size = 0;
		put_hex(&printer.text, rest, SIZE_MAX);
		json_string(json, "Undecoded", buffer_string(&printer.text));
	}
	json_end_object(json);
	buffer_free(&printer.text);
}

struct value_lister {
	event_value_visitor *visit;
	void *context;
	const char *array_name;
	struct buffer text;
};

static void list_value(void *context, const struct field_value *value)
{
	struct value_lister *lister = context;
	if (value->kind == VALUE_ARRAY && *value->field->name)
		lister->array_name = value->field->name;
	if (value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY || value->kind == VALUE_END)
		return;
	lister->text.size = 0;
	if (!put_as_text(&lister->text, value))
		put_plain_value(&(struct json){ .out = &lister->text }, NULL, value);
	lister->visit(lister->context, *value->field->name ? value->field->name : lister->array_name,
		      buffer_string(&lister->text), value);
}

void event_text_values(const struct event_schema *schema, struct cursor payload, event_value_visitor *visit,
		       void *context)
{
	struct event_schema layout = choose_layout(schema, payload);
	struct value_lister lister = { visit, context, .array_name = "" };
	walk_fields(&layout, payload, list_value, &lister);
	buffer_free(&lister.text);
}

uint64_t event_field_number(const struct event_schema *schema, struct cursor payload, const char *name,
			    uint64_t fallback)
{
	struct field_value value = payload_find(schema, payload, name);
	if (value.kind == VALUE_REAL)
		return value.real > -0x1p63 && value.real < 0x1p63 ? (uint64_t)(int64_t)value.real : fallback;
	bool is_number = value.kind == VALUE_UNSIGNED || value.kind == VALUE_SIGNED || value.kind == VALUE_BOOL;
	return is_number ? value.number : fallback;
}

const char *event_field_text(struct buffer *out, const struct event_schema *schema, struct cursor payload,
			     const char *name)
{
	struct field_value value = payload_find(schema, payload, name);
	out->size = 0;
	if (value.kind == VALUE_UTF8 || value.kind == VALUE_UTF16)
		put_as_text(out, &value);
	return buffer_string(out);
}
