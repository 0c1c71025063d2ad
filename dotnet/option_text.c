#include "dotnet/option_text.h"

#include <ctype.h>

#include "base/text.h"

#define SPACES " \t\r\n"
#define QUOTES "\"'`"

static const struct {
	uint32_t first;
	uint32_t last;
	const char *plain;
} replacements[] = {
	{ 0x00a0, 0x00a0, " " },  // No-break space.
	{ 0x00ad, 0x00ad, "" },	  // Soft hyphen.
	{ 0x2000, 0x200a, " " },  // Spaces of set widths.
	{ 0x200b, 0x200f, "" },	  // Zero-width marks.
	{ 0x2010, 0x2015, "-" },  // Hyphens and dashes.
	{ 0x2018, 0x201b, "'" },  // Single quotes.
	{ 0x201c, 0x201f, "\"" }, // Double quotes.
	{ 0x202f, 0x202f, " " },  // Narrow no-break space.
	{ 0x2212, 0x2212, "-" },  // Minus sign.
	{ 0x3000, 0x3000, " " },  // Ideographic space.
	{ 0xfeff, 0xfeff, "" },	  // Byte order mark.
	{ 0xff0c, 0xff0c, "," },  // Full-width comma.
	{ 0xff1a, 0xff1a, ":" },  // Full-width colon.
};

static void put_plain(struct buffer *out, uint32_t character)
{
	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
		if (character >= replacements[i].first && character <= replacements[i].last) {
			buffer_text(out, replacements[i].plain);
			return;
		}
	}
	utf8_put(out, character);
}

char *option_text_plain(const char *text)
{
	struct buffer plain = { 0 };
	for (struct cursor c = cursor_over(text, strlen(text)); c.left;)
		put_plain(&plain, utf8_next(&c));
	return buffer_string(&plain);
}

static char *strip(char *text, const char *unwanted)
{
	text += strspn(text, unwanted);
	size_t length = strlen(text);
	while (length && strchr(unwanted, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

char *option_text_trim(char *text)
{
	return strip(text, SPACES);
}

char *option_text_next_word(char **rest, const char *separators)
{
	while (*rest) {
		char *word = strip(strsep(rest, separators), SPACES QUOTES);
		if (*word)
			return word;
	}
	return NULL;
}

bool option_text_matches(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		typed += strspn(typed, "-_");
		name += strspn(name, "-_");
		if (tolower((unsigned char)*typed) != tolower((unsigned char)*name))
			return false;
		if (!*typed)
			return true;
	}
}
