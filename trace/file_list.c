#include "trace/file_list.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "base/text.h"

#define MAX_DEPTH 64
#define MOST_SPELT_OUT 3
#define EXTENSION ".nettrace"

struct file_listing {
	listed_file_visitor *visit;
	void *context;
	size_t count;
};

bool operand_is_group(const char *operand)
{
	struct stat status;
	return strcmp(operand, "-") != 0 &&
	       (stat(operand, &status) == 0 ? S_ISDIR(status.st_mode) : errno == ENOENT && strpbrk(operand, "*?["));
}

static bool has_ending(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns;
}

static int list_folder(struct file_listing *listing, const char *path, int depth);

static int list_entry(struct file_listing *listing, const char *path, int depth)
{
	static const char *const traces[] = { "*" EXTENSION, "*" EXTENSION ".part", NULL };
	static const char *const packed[] = { "*" EXTENSION ".[gx]z", "*" EXTENSION ".zst", "*" EXTENSION ".zip",
					      "*" EXTENSION ".bz2", NULL };
	struct stat status;
	if ((depth ? lstat : stat)(path, &status) == 0 && S_ISDIR(status.st_mode))
		return list_folder(listing, path, depth + 1);
	bool is_packed = has_ending(path, packed);
	if (!is_packed && !has_ending(path, traces))
		return 0;
	listing->count++;
	return listing->visit(listing->context, path, false, is_packed ? "it is compressed; unpack it first" : NULL);
}

static int list_folder(struct file_listing *listing, const char *path, int depth)
{
	DIR *folder = depth > MAX_DEPTH ? NULL : opendir(path);
	if (!folder) {
		listing->count++;
		return listing->visit(listing->context, path, false,
				      depth > MAX_DEPTH ? "it lies too deep" : strerror(errno));
	}
	const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
	int rc = 0;
	for (const struct dirent *entry; rc == 0 && (entry = readdir(folder));) {
		CLEANUP(freep) char *inside = xasprintf("%s%s%s", path, separator, entry->d_name);
		if (*entry->d_name != '.')
			rc = list_entry(listing, inside, depth);
	}
	closedir(folder);
	return rc;
}

int file_list_visit(const char *operand, listed_file_visitor *visit, void *context, struct error *err)
{
	if (!operand_is_group(operand))
		return visit(context, operand, true, NULL);
	struct file_listing listing = { visit, context, 0 };
	CLEANUP(globfree) glob_t matches = { 0 };
	bool is_folder = access(operand, F_OK) == 0;
	int rc = is_folder ? list_folder(&listing, operand, 1) : 0;
	if (!is_folder && glob(operand, 0, NULL, &matches) == 0)
		for (size_t i = 0; rc == 0 && i < matches.gl_pathc; i++)
			rc = list_entry(&listing, matches.gl_pathv[i], 0);
	if (rc < 0 || listing.count)
		return rc;
	error_say(err, ERROR_INPUT, -ENOENT, "%s %s", is_folder ? "there is no trace in" : "no trace matches", operand);
	error_advise(err, "Only the names that end in " EXTENSION " are looked for. Name any other file itself.");
	return -ENOENT;
}

// Whether the first so many bytes of the operands, and then any name of a trace, match them all and nothing else.
static bool are_all_with_prefix(const char *const *operands, size_t count, size_t prefix_size)
{
	CLEANUP(freep) char *pattern = xasprintf("%.*s*" EXTENSION, (int)prefix_size, operands[0]);
	CLEANUP(globfree) glob_t matches = { 0 };
	if (strcspn(pattern, "*?[\\") < prefix_size || glob(pattern, GLOB_NOSORT, NULL, &matches) != 0 ||
	    matches.gl_pathc != count)
		return false;
	CLEANUP(freep) const char **sorted = xmemdup(operands, count * sizeof(*operands));
	qsort(sorted, count, sizeof(*sorted), compare_strings);
	qsort(matches.gl_pathv, count, sizeof(*matches.gl_pathv), compare_strings);
	for (size_t i = 0; i < count; i++)
		if (strcmp(sorted[i], matches.gl_pathv[i]) != 0)
			return false;
	return true;
}

static void put_path(struct buffer *out, const char *path)
{
	buffer_text(out, *path == '-' ? "./" : "");
	text_put_shell_word(out, path);
}

char *file_list_shell_words(const char *const *operands, size_t count)
{
	size_t prefix_size = strlen(operands[0]);
	for (size_t i = 1; i < count; i++)
		while (strncmp(operands[0], operands[i], prefix_size) != 0)
			prefix_size--;
	struct buffer out = { 0 };
	if (count > MOST_SPELT_OUT && are_all_with_prefix(operands, count, prefix_size)) {
		CLEANUP(freep) char *prefix = xstrndup(operands[0], prefix_size);
		put_path(&out, prefix_size ? prefix : "./");
		buffer_text(&out, "*" EXTENSION);
		return buffer_string(&out);
	}
	for (size_t i = 0; i < count; i++) {
		buffer_text(&out, i ? " " : "");
		put_path(&out, strcmp(operands[i], "-") == 0 ? "FILE" : operands[i]);
	}
	return buffer_string(&out);
}
