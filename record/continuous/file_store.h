// Looks after the finished files in one folder, those of earlier runs too: it runs --on-file on each, and prunes them
// to --keep. The command runs on a thread of the store's own, for one file at a time.
//
// A new file goes first. One that has failed, or is an earlier run's, is tried when nothing else is due, with growing
// pauses while those tries fail. Pruning takes the files on which the command has succeeded before any other, and never
// the newest or the one that is being shipped.
#pragma once
#include "record/continuous/continuous_settings.h"
#include "record/continuous/notices.h"
#include "record/sinks/interrupts.h"
#include "record/sinks/trace_file.h"

struct file_store;

struct file_store_settings {
	struct continuous_settings continuous;
	const char *folder; // Absolute. NULL for a store that has no ledger, and is given its files by file_store_add.
	uid_t owner;	    // Of the files that we make there.
	pid_t command_pid;  // That of the recorded COMMAND, or 0.
};

// Until the start, it only takes its place in the ledger.
MUST_CHECK int file_store_create(const struct file_store_settings *settings, struct file_store **ret,
				 struct error *err);
MUST_CHECK int file_store_start(struct file_store *store, struct error *err);
// Waits until each file is shipped, or the command has failed twice more. Fails if files remain to be shipped.
MUST_CHECK int file_store_finish(struct file_store *store, const struct interrupts *interrupts, struct error *err);
void file_store_destroy(struct file_store *store);

// These do not block. The custody is for a trace that is written as NAME.part, and whose clock is that far behind UTC.
struct file_custody *file_store_expect(struct file_store *store, const char *name, uint64_t unix_offset_ns);
uint64_t file_store_bytes(const struct file_store *store);
struct notices *file_store_notices(struct file_store *store);

// A finished file, by its absolute path.
void file_store_add(struct file_store *store, const char *path);
