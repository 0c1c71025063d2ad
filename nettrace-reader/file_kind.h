// Internal to the reader: recognises the files that people mistake for a .nettrace.
#pragma once
#include "base/cursor.h"
#include "base/error.h"

// Words the failure for input that starts with these bytes, and returns -ENOEXEC.
int file_kind_reject(struct cursor start, struct error *err);
