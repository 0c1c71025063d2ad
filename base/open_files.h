// This process's limit on open files. Every function may be called on any thread.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// Raises the soft limit to the hard one. Children inherit that, so call it after COMMAND was forked.
void open_files_raise_limit(void);
// The soft limit.
int open_files_limit(void);
// Whether that many more could be opened now.
bool open_files_have_room(unsigned count);
// Whether a new descriptor lies so near the limit that it should not be kept if the file can be opened again.
bool open_files_are_scarce(int fd);

// Takes the result of a call that opens something, and returns the descriptor or the negative errno. It counts each
// failure for want of descriptors, since most callers only go without what they wanted.
int open_files_check(int fd);
uint64_t open_files_failure_count(void);
