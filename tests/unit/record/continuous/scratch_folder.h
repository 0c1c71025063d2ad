// A test's own folder, which is the current one while it runs.
#pragma once
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>

#include "base/alloc.h"
#include "tests/unit/remove_tree.h"

// In memory if possible, where the syncs of thousands of files cost nothing.
static inline char *scratch_folder_enter(void)
{
	char *path = xasprintf("%s/continuous_test.XXXXXX", access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
	assert_non_null(mkdtemp(path));
	assert_int_equal(chdir(path), 0);
	return path;
}

static inline size_t count_matches(const char *pattern)
{
	CLEANUP(globfree) glob_t found = { 0 };
	return glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
}
