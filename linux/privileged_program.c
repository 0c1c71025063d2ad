#include "linux/privileged_program.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/alloc.h"

static bool is_privileged(const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
	       (file.st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0);
}

bool command_names_privileged_program(char *const *argv)
{
	for (; *argv; argv++) {
		if (strchr(*argv, '/')) {
			if (is_privileged(*argv))
				return true;
			continue;
		}
		CLEANUP(freep) char *folders = xstrdup(getenv("PATH") ?: "");
		for (char *rest = folders; rest;) {
			CLEANUP(freep) char *path = xasprintf("%s/%s", strsep(&rest, ":"), *argv);
			if (is_privileged(path))
				return true;
		}
	}
	return false;
}
