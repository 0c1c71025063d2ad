// Writes JSON into a buffer as it goes. Whatever bytes or numbers it is given, the result is valid, and is safe in a
// terminal and inside an HTML script element. Between calls the caller may empty the buffer.
//
// Each function takes the member's key: NULL for an element of an array, or for the outermost value.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

// Start with { .out = &buffer }, once for each document.
struct json {
	struct buffer *out;
	bool after_value;
};

// jansson has functions of three of these names, so the linker knows ours by others.
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

// NULL becomes null, and invalid UTF-8 becomes U+FFFD.
void json_string(struct json *json, const char *key, const char *text) __asm__("json_write_string");
void json_text(struct json *json, const char *key, struct cursor utf8);
// Exact, with all their digits.
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
// NaN and the infinities become the strings "NaN", "Infinity" and "-Infinity".
void json_real(struct json *json, const char *key, double value) __asm__("json_write_real");
// Writes exactly value / 10^decimals, for 1 to 19 decimals. With 6, nanoseconds become milliseconds.
void json_scaled(struct json *json, const char *key, uint64_t value, unsigned decimals);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key) __asm__("json_write_null");
