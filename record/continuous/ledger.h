// Remembers across runs which files in a folder are ours, and how far each has come. Nothing else is ever pruned or
// shipped. One thread at a time.
//
// The ledger is the folder .rec-trace.UID beside the files. Each running recorder holds a lock on one of its numbered
// subfolders, and has an empty file there for each trace: NAME.SIZE.STATE. So every change is one rename or unlink,
// which needs no room on the disk, and which a kill cannot tear.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum file_state {
	FILE_OPEN, // It is being written.
	FILE_DUE,  // It is finished, and no command has succeeded on it.
	FILE_DONE,
};

struct ledger_entry {
	char *name;
	uint64_t size;
	enum file_state state;
};

struct ledger {
	const char *folder;
	uid_t owner; // Whose the files are that we make in the folder. A ledger of anyone else's is not believed.
	int root_fd, own_fd, lock_fd;
};

// Borrows the folder's path, and touches nothing yet.
void ledger_init(struct ledger *ledger, const char *folder, uid_t owner);
// Takes a subfolder that no running recorder has, unless it has one that still exists. *ret_is_new says which.
MUST_CHECK int ledger_open(struct ledger *ledger, bool *ret_is_new, struct error *err);
void ledger_close(struct ledger *ledger);

// Takes over the entries of all recorders that have ended, and passes each to `take`, which gets the name to free.
void ledger_adopt(struct ledger *ledger, void (*take)(void *context, struct ledger_entry entry), void *context);
// Adds, changes or removes an entry; either may be NULL. If that fails, the worst is a file that a later run leaves
// alone, or ships again.
void ledger_change(struct ledger *ledger, const struct ledger_entry *before, const struct ledger_entry *after);
