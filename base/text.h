// Text from outside: conversion between encodings, and making it safe to show. Every function appends to `out`, and
// puts U+FFFD in place of what is not valid.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Patterns are separated by "|". Each matches the start of the text, or any part of it if it begins with "*".
bool text_matches_any(const char *text, const char *patterns);

// A separator of lines or paragraphs, or a change of the direction of writing.
static inline bool character_changes_layout(uint32_t character)
{
	return (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

// Decodes one character, moving c on by at least a byte. c must not be empty.
uint32_t utf8_next(struct cursor *c);
void utf8_put(struct buffer *out, uint32_t character);

void text_from_utf16(struct buffer *out, struct cursor utf16);
// Little-endian, with the final zero unit.
void text_to_utf16z(struct buffer *out, const char *utf8);
// Valid UTF-8 of at most max_size bytes, cut between characters.
void text_put_valid(struct buffer *out, const char *text, size_t max_size);
// For a terminal: control characters, and those that change the direction of writing, become escapes such as \x1b.
void text_put_printable(struct buffer *out, const char *text);
// One word of a command, quoted if a shell would change it. What is not printable is escaped, and nothing is replaced.
void text_put_shell_word(struct buffer *out, const char *word);

// Finds the likeliest meaning of a mistyped word. Zero it, set `typed`, offer every valid name, then read `best`.
struct nearest_name {
	const char *typed;
	const char *best; // NULL while nothing is close.
	size_t distance;
};

void nearest_name_offer(struct nearest_name *nearest, const char *name);
