#include "viewer/sources.h"

#include <sys/stat.h>

#include "analysis/source_file.h"
#include "base/file.h"

#define MAX_FILE_SIZE (4 << 20)
#define MAX_TEXT_SIZE (8 << 20) // Of all files.
#define LINES_AROUND 8

static bool is_source_code(const char *path)
{
	static const char *const extensions[] = { ".cs", ".fs", ".vb",	".razor", ".cshtml", ".c",
						  ".h",	 ".cc", ".cpp", ".hpp",	  ".go",     ".rs" };
	const char *extension = strrchr(path, '.');
	for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++)
		if (strcasecmp(extension, extensions[i]) == 0)
			return true;
	return false;
}

// The folder may stand for any of the build machine's, so it tries ever shorter ends of the path.
static bool read_source(int folder_fd, const char *path, struct buffer *bytes)
{
	CLEANUP(freep) char *copy = xstrdup(path);
	for (char *slash = copy; (slash = strchr(slash, '\\'));)
		*slash = '/';
	for (const char *end = copy; end; end = strchr(end + 1, '/')) {
		CLEANUP(closep) int fd = file_open_in_root(folder_fd, end, 0);
		struct stat status;
		if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE)
			return file_read_at(fd, buffer_extend(bytes, status.st_size), status.st_size, 0) == 0;
	}
	return false;
}

// Returns the size of the text that it wrote.
static size_t put_lines(struct json *json, const char *path, struct buffer *bytes, const struct map *is_wanted,
			uint64_t file)
{
	CLEANUP(buffer_free) struct buffer line = { 0 };
	size_t size = 0;
	struct cursor text = source_text_decode(bytes);
	json_begin_array(json, "lines");
	for (uint64_t number = 1; text.left; number++) {
		source_text_take_line(&text, path, &line);
		if (!map_get(is_wanted, file << 32 | number)) {
			json_null(json, NULL);
			continue;
		}
		page_put_text(json, NULL, buffer_string(&line));
		size += line.size;
	}
	json_end_array(json);
	return size;
}

size_t page_sources_write(const struct page_stacks *stacks, int folder_fd, struct json *json)
{
	CLEANUP(map_free) struct map is_wanted = { 0 };
	for (size_t i = 0; i < stacks->place_count; i++) {
		const struct page_place *place = &stacks->places[i];
		for (int step = -LINES_AROUND; place->file && step <= LINES_AROUND; step++)
			map_put(&is_wanted, (uint64_t)place->file << 32 | (uint32_t)(place->line + step), &is_wanted);
	}
	size_t count = 0, size = 0;
	json_begin_array(json, "sources");
	for (size_t i = 0; i < stacks->file_count && size < MAX_TEXT_SIZE; i++) {
		CLEANUP(buffer_free) struct buffer bytes = { 0 };
		if (!is_source_code(stacks->files[i]) || !read_source(folder_fd, stacks->files[i], &bytes))
			continue;
		json_begin_object(json, NULL);
		json_unsigned(json, "file", i + 1);
		size += put_lines(json, stacks->files[i], &bytes, &is_wanted, i + 1);
		json_end_object(json);
		count++;
	}
	json_end_array(json);
	return count;
}
