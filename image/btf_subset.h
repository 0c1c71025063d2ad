// Cuts a kernel's type information (BTF) down to the few types that BPF programs read.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"

// `names` has a key for each type that is wanted.
uint64_t btf_subset_key(const char *name, size_t length);

// Appends BTF with those types and all that they hold by value. Its pointers point to void. False if `whole` is
// damaged, or has a kind of type that is not known here.
bool btf_subset_put(struct buffer *out, struct cursor whole, const struct map *names);
