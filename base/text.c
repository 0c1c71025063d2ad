#include "base/text.h"

#include <ctype.h>

#define REPLACEMENT 0xfffd

static bool is_surrogate(uint32_t character)
{
	return character >= 0xd800 && character <= 0xdfff;
}

uint32_t utf8_next(struct cursor *c)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	uint8_t first = cursor_u8(c);
	if (first < 0x80)
		return first;
	if (first < 0xc2 || first > 0xf4)
		return REPLACEMENT;
	unsigned extra = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
	uint32_t character = first & (0x3f >> extra);
	for (unsigned i = 0; i < extra; i++) {
		if (!c->left || (*c->pos & 0xc0) != 0x80)
			return REPLACEMENT;
		character = character << 6 | (cursor_u8(c) & 0x3f);
	}
	return character < least[extra] || character > 0x10ffff || is_surrogate(character) ? REPLACEMENT : character;
}

void utf8_put(struct buffer *out, uint32_t character)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	buffer_u8(out, lead[extra] | character >> 6 * extra);
	while (extra--)
		buffer_u8(out, 0x80 | (character >> 6 * extra & 0x3f));
}

void text_from_utf16(struct buffer *out, struct cursor utf16)
{
	// Most texts are ASCII to their end.
	size_t length = 0, unit_count = utf16.overrun ? 0 : utf16.left / 2;
	uint8_t *ascii = buffer_reserve(out, unit_count);
	for (; length < unit_count && utf16.pos[2 * length] < 0x80 && !utf16.pos[2 * length + 1]; length++)
		ascii[length] = utf16.pos[2 * length];
	out->size += length;
	if (length == unit_count)
		return;
	cursor_skip(&utf16, 2 * length);
	while (utf16.left >= 2) {
		uint32_t character = cursor_u16(&utf16);
		if (is_surrogate(character)) {
			struct cursor after = utf16;
			uint32_t low = cursor_u16(&after);
			bool paired = character < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
			character = paired ? 0x10000 + ((character - 0xd800) << 10) + (low - 0xdc00) : REPLACEMENT;
			if (paired)
				utf16 = after;
		}
		utf8_put(out, character);
	}
}

// Of the text's start. Most texts are ASCII to their end.
static size_t ascii_length(const char *text)
{
	size_t length = 0;
	while ((signed char)text[length] > 0)
		length++;
	return length;
}

void text_to_utf16z(struct buffer *out, const char *utf8)
{
	size_t length = ascii_length(utf8);
	uint8_t *units = buffer_extend(out, 2 * length);
	for (size_t i = 0; i < length; i++) {
		units[2 * i] = utf8[i];
		units[2 * i + 1] = 0;
	}
	for (struct cursor c = cursor_over(utf8 + length, strlen(utf8 + length)); c.left;) {
		uint32_t character = utf8_next(&c);
		if (character >= 0x10000) {
			buffer_u16(out, 0xd800 + ((character - 0x10000) >> 10));
			character = 0xdc00 + (character & 0x3ff);
		}
		buffer_u16(out, character);
	}
	buffer_u16(out, 0);
}

void text_put_valid(struct buffer *out, const char *text, size_t max_size)
{
	size_t start = out->size, length = ascii_length(text);
	length = MIN(length, max_size);
	buffer_reserve(out, length + 1); // Callers end it with a zero.
	buffer_put(out, text, length);
	for (struct cursor c = cursor_over(text + length, strlen(text + length)); c.left;) {
		size_t before = out->size;
		utf8_put(out, utf8_next(&c));
		if (out->size - start > max_size) {
			out->size = before;
			return;
		}
	}
}

void text_put_printable(struct buffer *out, const char *text)
{
	for (struct cursor c = cursor_over(text, strlen(text)); c.left;) {
		uint32_t character = utf8_next(&c);
		if (character < 0x20 || (character >= 0x7f && character < 0xa0))
			buffer_printf(out, "\\x%02x", character);
		else if (character_changes_layout(character))
			buffer_printf(out, "\\u%04x", character);
		else
			utf8_put(out, character);
	}
}

// Levenshtein's distance, without regard to case.
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	CLEANUP(freep) size_t *row = xcalloc(length + 1, sizeof(*row));
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
			size_t inserted = MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = MIN(replaced, inserted);
		}
	}
	return row[length];
}

void nearest_name_offer(struct nearest_name *nearest, const char *name)
{
	size_t length = strlen(nearest->typed), distance = edit_distance(nearest->typed, name);
	bool close = distance <= length / 3 + 1 || (length >= 2 && strcasestr(name, nearest->typed));
	if (close && (!nearest->best || distance < nearest->distance)) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

void text_put_shell_word(struct buffer *out, const char *word)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+.,/:@";
	if (*word && !word[strspn(word, plain)]) {
		buffer_text(out, word);
		return;
	}
	CLEANUP(buffer_free) struct buffer shown = { 0 };
	text_put_printable(&shown, word);
	bool is_printable = strcmp(buffer_string(&shown), word) == 0;
	buffer_text(out, is_printable ? "'" : "$'");
	for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
		if (is_printable && *at == '\'')
			buffer_text(out, "'\\''");
		else if (!is_printable && (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\'))
			buffer_printf(out, "\\%03o", *at);
		else
			buffer_u8(out, *at);
	}
	buffer_u8(out, '\'');
}

bool text_matches_any(const char *text, const char *patterns)
{
	size_t text_length = strlen(text);
	for (const char *pattern = patterns; *pattern;) {
		size_t length = strcspn(pattern, "|");
		if (*pattern == '*' ? memmem(text, text_length, pattern + 1, length - 1) != NULL
				    : strncmp(text, pattern, length) == 0)
			return true;
		pattern += length + (pattern[length] == '|');
	}
	return false;
}
