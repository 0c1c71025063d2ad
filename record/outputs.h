// Chooses a recording's output by its settings, and owns what looks after the finished files.
#pragma once
#include "record/continuous/file_series.h"
#include "record/setup/memory_watch.h"
#include "record/sources/source.h"

// A zeroed struct may be freed.
struct outputs {
	struct output *output; // The caller destroys it, before the rest is finished.
	struct trace_identity identity;
	struct file_series series; // Without a folder, unless the files are a series.
	struct file_store *store;  // NULL without --rotate, --keep and --on-file.
};

// Borrows the context's settings, targets, types and summary. command_pid is 0 without a COMMAND.
MUST_CHECK int outputs_create(struct outputs *outputs, const struct source_context *context,
			      struct memory_watch *memory, pid_t command_pid, struct error *err);
MUST_CHECK int outputs_start(struct outputs *outputs, const struct encoder_settings *settings, struct error *err);
// Once the files are closed, this waits for --on-file.
MUST_CHECK int outputs_ship(struct outputs *outputs, const struct summary *summary, const struct interrupts *interrupts,
			    struct error *err);
void outputs_free(struct outputs *outputs);
