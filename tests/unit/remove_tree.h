#pragma once
#include <ftw.h>
#include <stdio.h>

static inline int remove_tree_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

// Removes a folder with all that is in it, and follows no symlink.
static inline int remove_tree(const char *path)
{
	return nftw(path, remove_tree_entry, 8, FTW_DEPTH | FTW_PHYS);
}
