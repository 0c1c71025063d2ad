#include "linux/dotnet_host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "image/bundle.h"
#include "linux/proc.h"

#define FIRST_SDK_PATCH 100

static bool is_assembly(const char *path)
{
	const char *extension = strrchr(path, '.');
	return extension && (strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0);
}

// dotnet [exec] [--HOST-OPTION VALUE]... ASSEMBLY [ARGUMENT]...
struct host_arguments dotnet_host_parse(const struct buffer *arguments)
{
	struct host_arguments found = { 0 };
	if (!arguments->size)
		return found;
	struct cursor c = cursor_over(arguments->data, arguments->size);
	cursor_string(&c);
	const char *word = cursor_string(&c);
	if (!c.overrun && strcmp(word, "exec") == 0)
		word = cursor_string(&c);
	for (; !c.overrun && text_starts_with(word, "--"); word = cursor_string(&c)) {
		const char *value = cursor_string(&c);
		if (strcasecmp(word, "--depsfile") == 0)
			found.deps_file = value;
		else if (strcasecmp(word, "--runtimeconfig") == 0)
			found.runtime_config = value;
	}
	if (c.overrun || !is_assembly(word))
		return (struct host_arguments){ 0 };
	found.assembly = word;
	return found;
}

// A new string: the path that the process meant by an argument. The current folder may have changed since, but then
// the file is usually mapped.
static char *resolve_argument(pid_t pid, const char *argument)
{
	if (*argument == '/')
		return xstrdup(argument);
	CLEANUP(freep) char *ending = xasprintf("/%s\n", basename(argument));
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	const char *text = proc_read(pid, "maps", &maps) == 0 ? buffer_string(&maps) : "";
	const char *found = strstr(text, ending);
	if (found) {
		const char *path = strchr(memrchr(text, '\n', found - text) ?: text, '/');
		return xstrndup(path, strcspn(path, "\n"));
	}
	CLEANUP(freep) char *folder = proc_read_link(pid, "cwd");
	return xasprintf("%s/%s", folder && strcmp(folder, "/") != 0 ? folder : "", argument);
}

// A new string: the assembly's path without its extension. The host looks beside the file that a symlink leads to.
static char *find_stem(pid_t pid, const char *assembly)
{
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	CLEANUP(closep) int link_fd = root_fd < 0 ? -1 : file_locate_in_root(root_fd, assembly, O_NOFOLLOW);
	struct stat file;
	bool is_link = link_fd >= 0 && fstat(link_fd, &file) == 0 && S_ISLNK(file.st_mode);
	CLEANUP(closep) int fd = is_link ? file_locate_in_root(root_fd, assembly, 0) : -1;
	CLEANUP(freep) char *descriptor = xasprintf("fd/%d", fd);
	CLEANUP(freep) char *target = fd < 0 ? NULL : proc_read_link(0, descriptor);
	const char *path = target && is_assembly(target) ? target : assembly;
	return xstrndup(path, strlen(path) - strlen(".dll"));
}

struct host_files dotnet_host_find_files(pid_t pid, const char *program, const struct buffer *arguments)
{
	struct host_arguments given = { 0 };
	if (strcmp(basename(program), "dotnet") == 0)
		given = dotnet_host_parse(arguments);
	char *assembly = given.assembly ? resolve_argument(pid, given.assembly) : NULL;
	CLEANUP(freep) char *stem = assembly ? find_stem(pid, assembly) : xstrdup(program);
	return (struct host_files){
		.assembly = assembly,
		.deps_file = given.deps_file ? resolve_argument(pid, given.deps_file) : xasprintf("%s.deps.json", stem),
		.runtime_config = given.runtime_config ? resolve_argument(pid, given.runtime_config)
						       : xasprintf("%s.runtimeconfig.json", stem),
	};
}

void host_files_free(struct host_files *files)
{
	free(files->assembly);
	free(files->deps_file);
	free(files->runtime_config);
}

// Such as /usr/share/dotnet/sdk/10.0.100/Roslyn/bincore/csc.
static bool lies_in_sdk(const char *path)
{
	const char *folder = strstr(path, "/sdk/");
	unsigned major, minor, patch;
	return folder && sscanf(folder, "/sdk/%2u.%2u.%3u", &major, &minor, &patch) == 3 && patch >= FIRST_SDK_PATCH;
}

struct sdk_tool dotnet_host_find_tool(const char *program, const char *assembly, const struct buffer *arguments)
{
	static const char *const commands[] = { "build", "build-server", "clean",  "ef",      "format",	 "msbuild",
						"new",	 "nuget",	 "pack",   "publish", "restore", "run",
						"test",	 "tool",	 "vstest", "watch",   "workload" };
	const char *name = basename(assembly ?: program);
	struct cursor c = cursor_over(arguments->data, arguments->size);
	cursor_string(&c);
	if (strcmp(name, "dotnet") == 0) {
		const char *word = cursor_string(&c);
		for (size_t i = 0; !c.overrun && i < ARRAY_SIZE(commands); i++)
			if (strcmp(word, commands[i]) == 0)
				return (struct sdk_tool){ .command = commands[i] };
		return (struct sdk_tool){ 0 };
	}
	if (strcmp(name, "testhost.dll") == 0)
		return (struct sdk_tool){ "", .works_in_folder = true };
	if (!lies_in_sdk(assembly ?: program))
		return (struct sdk_tool){ 0 };
	for (const char *word = cursor_string(&c); !c.overrun; word = cursor_string(&c))
		if (*word && strncasecmp(word + 1, "nodemode:", strlen("nodemode:")) == 0)
			return (struct sdk_tool){ "node", .is_in_sdk = true };
	return (struct sdk_tool){ "", !strstr(name, "VBCSCompiler"), true };
}

int dotnet_host_read(pid_t pid, enum host_file which, const struct host_files *files, uint32_t max_size,
		     struct buffer *out)
{
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	const char *path = which == HOST_DEPS_FILE ? files->deps_file : files->runtime_config;
	CLEANUP(closep) int fd = root_fd < 0 ? -1 : file_open_in_root(root_fd, path, 0);
	bool is_bundled = fd < 0;
	if (is_bundled)
		fd = proc_open(pid, "exe", O_RDONLY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -ENOENT;
	struct bundle_file file = { .size = status.st_size };
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (is_bundled && (!bundle_read(fd, &bundle) ||
			   !(which == HOST_DEPS_FILE ? bundle_find_deps_file
						     : bundle_find_runtime_config)(&bundle, &file.offset, &file.size)))
		return -ENOENT;
	return file.size ? bundle_read_file(fd, &file, max_size, out) : -EBADMSG;
}
