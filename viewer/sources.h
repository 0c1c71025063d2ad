// The text around the lines that the page's stacks have, for a user who asks for it.
#pragma once
#include "viewer/stacks.h"

// Adds the member "sources". A trace names the files, so they are looked for only below the folder, and only by the
// extensions of source code. Returns how many were found.
size_t page_sources_write(const struct page_stacks *stacks, int folder_fd, struct json *json);
