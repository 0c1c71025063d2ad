#include "base/json.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

#define MAX_DIGITS 20

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<';
}

static void put_special(struct buffer *out, uint32_t character)
{
	if (character == '"' || character == '\\') {
		buffer_u8(out, '\\');
		buffer_u8(out, character);
	} else if (character == '\n') {
		buffer_text(out, "\\n");
	} else if (character < 0xa0 || character_changes_layout(character)) {
		// Control characters, '<' (which could end a script element), line separators and changes of direction.
		buffer_printf(out, "\\u%04x", character);
	} else {
		utf8_put(out, character);
	}
}

static void put_quoted(struct buffer *out, struct cursor text)
{
	buffer_u8(out, '"');
	while (text.left && !text.overrun) {
		size_t run = 0;
		while (run < text.left && is_plain(text.pos[run]))
			run++;
		buffer_put(out, cursor_take(&text, run, 1), run);
		if (text.left)
			put_special(out, utf8_next(&text));
	}
	buffer_u8(out, '"');
}

static void begin_value(struct json *json, const char *key)
{
	if (json->after_value)
		buffer_u8(json->out, ',');
	json->after_value = true;
	if (key) {
		put_quoted(json->out, cursor_over(key, strlen(key)));
		buffer_u8(json->out, ':');
	}
}

static void open_with(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	buffer_u8(json->out, bracket);
	json->after_value = false;
}

static void close_with(struct json *json, char bracket)
{
	buffer_u8(json->out, bracket);
	json->after_value = true;
}

void json_begin_object(struct json *json, const char *key)
{
	open_with(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_with(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	open_with(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_with(json, ']');
}

void json_text(struct json *json, const char *key, struct cursor utf8)
{
	begin_value(json, key);
	put_quoted(json->out, utf8);
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_text(json, key, cursor_over(text, strlen(text)));
	else
		json_null(json, key);
}

static void put_digits(struct buffer *out, uint64_t value, unsigned decimals)
{
	char text[MAX_DIGITS + 1];
	size_t start = sizeof(text);
	for (unsigned place = 0; value || place <= decimals; place++, value /= 10) {
		if (decimals && place == decimals)
			text[--start] = '.';
		text[--start] = '0' + value % 10;
	}
	buffer_put(out, text + start, sizeof(text) - start);
}

void json_scaled(struct json *json, const char *key, uint64_t value, unsigned decimals)
{
	begin_value(json, key);
	put_digits(json->out, value, MIN(decimals, MAX_DIGITS - 1));
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	json_scaled(json, key, value, 0);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		buffer_u8(json->out, '-');
	put_digits(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void json_real(struct json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_string(json, key, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
		return;
	}
	char text[32];
	snprintf(text, sizeof(text), "%.*g", DBL_DIG, value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.*g", DBL_DECIMAL_DIG, value);
	begin_value(json, key);
	buffer_text(json->out, text);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	buffer_text(json->out, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
	begin_value(json, key);
	buffer_text(json->out, "null");
}
