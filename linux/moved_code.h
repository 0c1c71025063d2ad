// Code that a program has moved to anonymous memory at its own address, as servers do to get huge pages for it.
#pragma once
#include "linux/maps.h"

// Takes all of a process's mappings, in order. Each that holds moved code is changed to describe the part of the file
// that it came from, and borrows the path of a later one. It reads files and the process's memory, and so can block.
void moved_code_restore(pid_t pid, struct mapping *mappings, size_t count);
