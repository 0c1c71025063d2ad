// Writes a snapshot of one process's heap as a trace. It bypasses the pipeline of a recording, which drops events
// rather than wait for the disk: a snapshot comes in one burst, and is of little use unless it is whole.
#pragma once
#include "dotnet/heap_snapshot.h"
#include "record/sinks/output_file.h"

// The file is published and finished if this succeeds. command_line is the recorder's.
MUST_CHECK int snapshot_file_write(struct heap_target *target, struct output_file *file, const char *command_line,
				   struct error *err);
