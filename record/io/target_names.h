// The text for a target of I/O, from what the BPF programs know of it.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "bpf/io_records.h"

// Appends a path, "tcp to 10.0.0.5:5432", "tcp from 10.0.0.9 at :8080", "unix to /run/db.sock" or "pipe 1".
void io_target_put_name(struct buffer *out, const struct io_key *key, const struct io_name *name);
