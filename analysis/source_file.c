#include "analysis/source_file.h"

#include <fcntl.h>
#include <fts.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_SOURCE_SIZE (16 << 20)
#define MAX_SEARCHED_ENTRIES 100000
#define TAB_WIDTH 4
#define SEPARATORS "/\\"

// Moves *length to before the path's last name, and returns that name's length. "." is no name.
static size_t take_last_name(const char *path, size_t *length)
{
	size_t end;
	do {
		while (*length && strchr(SEPARATORS, path[*length - 1]))
			--*length;
		end = *length;
		while (*length && !strchr(SEPARATORS, path[*length - 1]))
			--*length;
	} while (end - *length == 1 && path[*length] == '.');
	return end - *length;
}

size_t source_path_overlap(const char *a, const char *b)
{
	int (*compare)(const char *, const char *, size_t) = strchr(a, '\\') || strchr(b, '\\') ? strncasecmp : strncmp;
	size_t a_length = strlen(a), b_length = strlen(b), count = 0, length;
	while ((length = take_last_name(a, &a_length)) && take_last_name(b, &b_length) == length &&
	       compare(a + a_length, b + b_length, length) == 0)
		count++;
	return count;
}

// Closes path_fd, which may be negative.
static bool read_regular(int path_fd, struct buffer *text)
{
	CLEANUP(closep) int fd = path_fd < 0 ? -1 : file_reopen_regular(path_fd);
	closep(&path_fd);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	text->size = 0;
	if (size < 0 || size > MAX_SOURCE_SIZE || file_read_at(fd, buffer_reserve(text, size + 1), size, 0) < 0)
		return false;
	text->size = size;
	return true;
}

// A new string: the one file below the current folder that ends in `name` and has most of the trace's path. Or NULL.
static char *search_below(const char *name, const char *trace_path)
{
	FTS *walk = fts_open((char *[]){ ".", NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	if (!walk)
		return NULL;
	char *found = NULL;
	size_t names = source_path_overlap(name, name), best = 0, left = MAX_SEARCHED_ENTRIES;
	for (FTSENT *entry; --left && (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D && entry->fts_level && *entry->fts_name == '.')
			fts_set(walk, entry, FTS_SKIP);
		if (source_path_overlap(name, entry->fts_path) < names)
			continue;
		size_t overlap = source_path_overlap(entry->fts_path, trace_path);
		if (overlap >= best) {
			free(found);
			found = overlap > best ? xstrdup(entry->fts_path + strlen("./")) : NULL;
			best = overlap;
		}
	}
	fts_close(walk);
	if (!left) // Another may fit as well.
		free(TAKE(found));
	return found;
}

char *source_file_read(const char *name, const char *trace_path, struct buffer *text)
{
	if (read_regular(open(name, O_PATH | O_CLOEXEC), text))
		return xstrdup(name);

	// The trace gives only the folders before those of the name.
	size_t length = strlen(trace_path), overlap = source_path_overlap(name, trace_path);
	if (!overlap)
		return NULL;
	while (overlap--)
		take_last_name(trace_path, &length);
	CLEANUP(freep) char *path = xasprintf("%.*s%s", (int)length, trace_path, name);
	for (char *at = path; (at = strchr(at, '\\'));)
		*at = '/';
	CLEANUP(closep) int here = open(".", O_PATH | O_CLOEXEC);
	for (const char *end = path; end < path + length; end = strchrnul(end, '/') + 1)
		if (*end != '/' && read_regular(file_locate_in_root(here, end, O_NOFOLLOW), text))
			return xstrdup(end);
	if (*path != '/' || !read_regular(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC), text)) {
		free(path);
		path = search_below(name, trace_path);
		if (path && !read_regular(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC), text))
			return NULL;
	}
	return TAKE(path);
}

static bool skip_prefix(struct cursor *text, const char *prefix)
{
	bool is_there = text->left >= strlen(prefix) && memcmp(text->pos, prefix, strlen(prefix)) == 0;
	if (is_there)
		cursor_skip(text, strlen(prefix));
	return is_there;
}

struct cursor source_text_decode(struct buffer *bytes)
{
	struct cursor text = cursor_over(bytes->data, bytes->size);
	if (skip_prefix(&text, "\xfe\xff")) {
		for (size_t i = 0; i + 1 < bytes->size; i += 2) {
			uint8_t high = bytes->data[i];
			bytes->data[i] = bytes->data[i + 1];
			bytes->data[i + 1] = high;
		}
	} else if (!skip_prefix(&text, "\xff\xfe")) {
		skip_prefix(&text, "\xef\xbb\xbf");
		return text;
	}
	struct buffer decoded = { 0 };
	text_from_utf16(&decoded, text);
	buffer_free(bytes);
	*bytes = decoded;
	return cursor_over(bytes->data, bytes->size);
}

void source_text_take_line(struct cursor *text, const char *path, struct buffer *line)
{
	bool is_csharp = strcasecmp(strrchr(path, '.') ?: "", ".cs") == 0;
	line->size = 0;
	for (size_t column = 0; text->left && !skip_prefix(text, "\r\n");) {
		uint32_t character = utf8_next(text);
		if (character == '\n' || character == '\r' ||
		    (is_csharp && (character == 0x85 || character == 0x2028 || character == 0x2029)))
			return;
		do
			utf8_put(line, character == '\t' || !character ? ' ' : character);
		while (++column % TAB_WIDTH && character == '\t');
	}
}
