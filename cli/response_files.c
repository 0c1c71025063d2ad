#include "cli/response_files.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_TOTAL_SIZE (1 << 20)
#define MAX_DEPTH 16
#define LAST_CHARACTER 0x10ffff
#define BLANKS " \t\v\f"
#define UTF8_MARK "\xef\xbb\xbf"

struct expansion {
	struct command_words *words;
	size_t size_left;
	bool is_in_command;
};

static void add_word(struct command_words *words, const char *word)
{
	words->argv = array_reserve(words->argv, &words->capacity, words->argc + 2, sizeof(*words->argv));
	words->argv[words->argc++] = xstrdup(word);
	words->argv[words->argc] = NULL;
}

void command_words_free(struct command_words *words)
{
	for (size_t i = 0; i < words->argc; i++)
		free(words->argv[i]);
	free(words->argv);
}

static bool starts_with(const struct buffer *bytes, const char *mark, size_t size)
{
	return bytes->size >= size && memcmp(bytes->data, mark, size) == 0;
}

// Windows PowerShell's ">" writes UTF-16, and Notepad may put a mark before UTF-8. Not iconv, which needs plug-ins.
static bool decode(const struct buffer *bytes, struct buffer *text)
{
	bool is_utf32 = starts_with(bytes, "\xff\xfe\0\0", 4) || starts_with(bytes, "\0\0\xfe\xff", 4);
	if (!is_utf32 && !starts_with(bytes, "\xff\xfe", 2) && !starts_with(bytes, "\xfe\xff", 2)) {
		size_t skipped = starts_with(bytes, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
		if (bytes->size)
			buffer_put(text, bytes->data + skipped, bytes->size - skipped);
		return true;
	}
	size_t width = is_utf32 ? 4 : 2;
	if (bytes->size % width)
		return false;
	bool is_big_endian = bytes->data[0] != 0xff;
	CLEANUP(buffer_free) struct buffer utf16 = { 0 };
	for (struct cursor c = cursor_over(bytes->data + width, bytes->size - width); c.left;) {
		uint32_t unit = is_utf32 ? cursor_u32(&c) : cursor_u16(&c);
		if (is_big_endian)
			unit = __builtin_bswap32(unit) >> (is_utf32 ? 0 : 16);
		if (unit > LAST_CHARACTER)
			return false;
		if (is_utf32)
			utf8_put(text, unit);
		else
			buffer_u16(&utf16, unit);
	}
	if (utf16.size)
		text_from_utf16(text, cursor_over(utf16.data, utf16.size));
	return true;
}

static void split_line(const char *line, struct command_words *words)
{
	line += strspn(line, BLANKS);
	if (*line == '#')
		return;
	for (; *line; line += strspn(line, BLANKS)) {
		CLEANUP(buffer_free) struct buffer word = { 0 };
		// A word that starts with a quote ends with the next one.
		bool began_quoted = *line == '"', is_quoted = began_quoted;
		for (line += began_quoted; *line && (is_quoted || !strchr(BLANKS, *line));) {
			char c = *line++;
			if (c != '"')
				buffer_u8(&word, c);
			else if (began_quoted)
				break;
			else
				is_quoted = !is_quoted;
		}
		add_word(words, buffer_string(&word));
	}
}

bool response_file_split(const struct buffer *bytes, struct command_words *words)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (!decode(bytes, &text) || strlen(buffer_string(&text)) != text.size)
		return false;
	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\r\n"));)
		split_line(line, words);
	return true;
}

static int refuse(struct error *err, int code, const char *word, const char *cause, const char *remedy)
{
	error_say(err, ERROR_INPUT, code, "cannot take options from %s: %s", word, cause);
	error_advise(err, "%s", remedy);
	return code;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
static int expand(struct expansion *expansion, const char *word, int depth, struct error *err)
{
	expansion->is_in_command |= strcmp(word, "--") == 0;
	if (expansion->is_in_command || word[0] != '@' || !word[1]) {
		add_word(expansion->words, word);
		return 0;
	}
	if (depth == MAX_DEPTH)
		return refuse(err, -ELOOP, word, "files name each other more than 16 deep",
			      "Look for a file that names itself.");
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	int rc = file_read_all(AT_FDCWD, word + 1, expansion->size_left, &bytes);
	if (rc == -EFBIG)
		return refuse(err, rc, word, "the options exceed 1 MB", "Name a text file of options.");
	if (rc < 0)
		return refuse(err, rc, word, strerror(-rc),
			      "If @ is the start of a value, join the value to its option with =.");
	expansion->size_left -= bytes.size;

	CLEANUP(command_words_free) struct command_words words = { 0 };
	if (!response_file_split(&bytes, &words))
		return refuse(err, -EILSEQ, word, "it is not text",
			      "Save it as UTF-8, or as UTF-16 with a byte order mark.");
	for (size_t i = 0; rc == 0 && i < words.argc; i++)
		rc = expand(expansion, words.argv[i], depth + 1, err);
	return rc;
}

int response_files_expand(int argc, char **argv, struct command_words *ret, struct error *err)
{
	struct expansion expansion = { ret, MAX_TOTAL_SIZE, false };
	int rc = 0;
	add_word(ret, argv[0]);
	for (int i = 1; rc == 0 && i < argc; i++)
		rc = expand(&expansion, argv[i], 0, err);
	return rc;
}
