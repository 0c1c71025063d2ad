// The numbered files of one recording in one folder: those of a rotation, or dumps. It gives each its name and the
// header keys that tell its place, and hands it to the store when it is finished.
#pragma once
#include "record/continuous/file_store.h"
#include "record/sinks/trace_identity.h"
#include "record/sinks/trace_writer.h"

struct file_series {
	char *folder; // Absolute.
	char *name;
	const struct trace_identity *identity;
	uid_t owner;
	struct file_store *store; // For the caller to set. Borrowed.
	uint64_t count;
	uint64_t unix_offset_ns;
};

// `output` is as record_settings.output: a folder, which is created, or FOLDER/NAME.nettrace. `name` is the targets'.
MUST_CHECK int file_series_init(struct file_series *series, const char *output, const char *name,
				const struct trace_identity *identity, struct error *err);
void file_series_free(struct file_series *series);

// Begins the next file, which will end at end_ns or earlier. `kind` is a value of KEY_SERIES. It does not block.
struct trace_writer *file_series_begin(struct file_series *series, const char *kind,
				       const struct trace_context *context, const struct encoder_settings *settings,
				       uint64_t end_ns);
// A new string: a name for a plain recording's one file that no other machine or run gives.
char *file_series_single_name(const char *name, const struct trace_identity *identity);
