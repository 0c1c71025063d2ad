// Where libc's call frame information misleads on arm64.
#pragma once
#include "unwind/cfi_rule.h"
#include "unwind/unwinder.h"

// As cfi_rule_at, but right in glibc's resolver of lazy bindings too.
struct unwind_rule arm64_libc_rule_at(const struct cfi_entry *entry, uint64_t vaddr, struct map *known,
				      uint64_t *end_vaddr);

// Whether the capture is of a thread that has just left clone's system call. It has no caller, although it runs the
// same instructions as its parent and has a copy of that one's link register.
bool arm64_libc_starts_thread(const struct capture *capture, const struct code_source *source);
