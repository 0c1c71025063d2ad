// { "targets": { FRAMEWORK: { "Name/1.0": { "runtime": { PATH: ... }, "runtimeTargets": { PATH: ... } } } },
//   "libraries": { "Name/1.0": { "type": "project" } } }
#include "events/deps_file.h"

#include <errno.h>
#include <jansson.h>

#include "base/memory_budget.h"

#define MOST_TREE_BYTES_PER_BYTE 80 // Of "[{},{},...". A real file takes about 6.

static void add_assemblies(struct app_code *code, enum app_list list, json_t *files)
{
	const char *path;
	json_t *file;
	json_object_foreach(files, path, file)
	{
		const char *asset_type = json_string_value(json_object_get(file, "assetType"));
		if (!asset_type || strcmp(asset_type, "runtime") == 0)
			app_code_add(code, list, path);
	}
}

int deps_file_parse(struct cursor text, struct app_code *code)
{
	if (text.left > DEPS_FILE_MAX_SIZE || !memory_has_room_for_table(text.left * MOST_TREE_BYTES_PER_BYTE))
		return -EFBIG;
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	if (text.left >= strlen(byte_order_mark) && memcmp(text.pos, byte_order_mark, strlen(byte_order_mark)) == 0)
		cursor_skip(&text, strlen(byte_order_mark));
	json_auto_t *root = json_loadb((const char *)text.pos, text.left, 0, NULL);
	json_t *libraries = json_object_get(root, "libraries"), *targets = json_object_get(root, "targets");
	if (!json_is_object(libraries) || !json_is_object(targets))
		return -EBADMSG;

	const char *framework, *name;
	json_t *target, *library;
	json_object_foreach(targets, framework, target)
	{
		json_object_foreach(target, name, library)
		{
			const char *type = json_string_value(json_object_get(json_object_get(libraries, name), "type"));
			// A runtime pack is the framework of a self-contained app.
			if (!type || strcmp(type, "runtimepack") == 0)
				continue;
			enum app_list list = strcmp(type, "project") == 0 ? APP_PROJECTS : APP_PACKAGES;
			add_assemblies(code, list, json_object_get(library, "runtime"));
			add_assemblies(code, list, json_object_get(library, "runtimeTargets"));
		}
	}
	return 0;
}
