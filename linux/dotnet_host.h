// Which app a process runs, and where the .NET host found its files. These functions may block, as those of proc.h do.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/macros.h"

// What the host `dotnet` makes of its arguments. Each is NULL if it is not given, and else points into them.
struct host_arguments {
	const char *assembly;
	const char *deps_file;
	const char *runtime_config;
};

// `arguments` is what proc_read gave for "cmdline". A command of the SDK, such as `dotnet test A.dll`, has no assembly.
struct host_arguments dotnet_host_parse(const struct buffer *arguments);

// New strings, all of them paths in the process's root. Without `dotnet`, the program stands for the assembly.
struct host_files {
	char *assembly; // NULL unless the program is `dotnet`.
	char *deps_file;
	char *runtime_config;
};

// program is the path of the process's executable. Each file need not exist.
struct host_files dotnet_host_find_files(pid_t pid, const char *program, const struct buffer *arguments);
// Also serves as a CLEANUP guard.
void host_files_free(struct host_files *files);

// A program that builds or tests, where many of one name can run at once.
struct sdk_tool {
	const char *command;  // Static, so that it holds no secret: "build", "node" or "". NULL for any other program.
	bool works_in_folder; // Its current folder is that of its project, and not one that it has only inherited.
	bool is_in_sdk;	      // Its files are.
};

// `assembly` is that of struct host_files. This one does not block.
struct sdk_tool dotnet_host_find_tool(const char *program, const char *assembly, const struct buffer *arguments);

enum host_file {
	HOST_DEPS_FILE,
	HOST_RUNTIME_CONFIG,
};

// Replaces out with that file, from its path or else from the program's single-file bundle. -ENOENT if neither has
// it; -EFBIG past max_size.
MUST_CHECK int dotnet_host_read(pid_t pid, enum host_file which, const struct host_files *files, uint32_t max_size,
				struct buffer *out);
