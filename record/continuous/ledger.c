#include "record/continuous/ledger.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "record/sinks/output_file.h"

#define MAX_RECORDERS 256
#define LOCK_NAME "lock"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static const char *const state_names[] = { [FILE_OPEN] = "open", [FILE_DUE] = "due", [FILE_DONE] = "done" };

static char *marker_name(const struct ledger_entry *entry)
{
	return xasprintf("%s.%" PRIu64 ".%s", entry->name, entry->size, state_names[entry->state]);
}

static bool parse_marker(const char *marker, struct ledger_entry *ret)
{
	const char *state = strrchr(marker, '.'), *size = state ? memrchr(marker, '.', state - marker) : NULL;
	for (size_t i = 0; size && size > marker && i < ARRAY_SIZE(state_names); i++) {
		if (strcmp(state + 1, state_names[i]) == 0) {
			*ret = (struct ledger_entry){ xstrndup(marker, size - marker), strtoull(size + 1, NULL, 10),
						      i };
			return true;
		}
	}
	return false;
}

void ledger_init(struct ledger *ledger, const char *folder, uid_t owner)
{
	*ledger = (struct ledger){ folder, owner, -1, -1, -1 };
}

void ledger_close(struct ledger *ledger)
{
	closep(&ledger->lock_fd);
	closep(&ledger->own_fd);
	closep(&ledger->root_fd);
}

static int open_folder(int parent_fd, const char *name, bool may_create)
{
	bool is_new = may_create && mkdirat(parent_fd, name, 0700) == 0;
	if (may_create && !is_new && errno != EEXIST)
		return -errno;
	int fd = openat(parent_fd, name, FOLDER_FLAGS);
	if (fd < 0)
		return -errno;
	if (is_new)
		output_give_to_sudo_user(fd);
	return fd;
}

// -EWOULDBLOCK if a running recorder has it.
static int lock_subfolder(int root_fd, unsigned number, bool may_create, int *ret_fd, int *ret_lock_fd)
{
	CLEANUP(freep) char *name = xasprintf("%u", number);
	CLEANUP(closep) int fd = open_folder(root_fd, name, may_create);
	if (fd < 0)
		return fd;
	int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	CLEANUP(closep) int lock_fd = openat(fd, LOCK_NAME, flags | O_CREAT | O_EXCL, 0600);
	if (lock_fd >= 0) // That user may record here without sudo next.
		output_give_to_sudo_user(lock_fd);
	else if (errno == EEXIST)
		lock_fd = openat(fd, LOCK_NAME, flags);
	if (lock_fd < 0 || flock(lock_fd, LOCK_EX | LOCK_NB) < 0)
		return -errno;
	*ret_fd = TAKE_FD(fd);
	*ret_lock_fd = TAKE_FD(lock_fd);
	return 0;
}

int ledger_open(struct ledger *ledger, bool *ret_is_new, struct error *err)
{
	struct stat status;
	*ret_is_new = ledger->own_fd < 0 || fstatat(ledger->own_fd, LOCK_NAME, &status, AT_SYMLINK_NOFOLLOW) < 0;
	if (!*ret_is_new)
		return 0;
	ledger_close(ledger);
	CLEANUP(freep) char *path = xasprintf("%s/.rec-trace.%u", ledger->folder, ledger->owner);
	CLEANUP(closep) int root_fd = open_folder(AT_FDCWD, path, true);
	int rc = root_fd < 0 ? root_fd : -EWOULDBLOCK;
	if (root_fd >= 0 && (fstat(root_fd, &status) < 0 || status.st_uid != ledger->owner)) {
		error_say(err, ERROR_INPUT, -EPERM, "%s, which lists the recorder's files, is another user's", path);
		error_advise(err, "Remove it, or choose a folder of your own with --output.");
		return -EPERM;
	}
	for (unsigned number = 0; rc == -EWOULDBLOCK && number < MAX_RECORDERS; number++)
		rc = lock_subfolder(root_fd, number, true, &ledger->own_fd, &ledger->lock_fd);
	if (rc < 0) {
		error_set(err, rc, "cannot list the recorder's files in %s", path);
		error_advise(err, "Choose a folder on a local disk with --output.");
		return rc;
	}
	ledger->root_fd = TAKE_FD(root_fd);
	return 0;
}

// A new array. A folder that changes while it is read may show an entry twice.
static struct ledger_entry *list_entries(int folder_fd, size_t *ret_count)
{
	struct ledger_entry *entries = NULL, entry;
	size_t capacity = 0;
	*ret_count = 0;
	int fd = openat(folder_fd, ".", FOLDER_FLAGS);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		closep(&fd);
		return NULL;
	}
	for (const struct dirent *found; (found = readdir(folder));)
		if (parse_marker(found->d_name, &entry))
			*ARRAY_PUSH(entries, *ret_count, capacity) = entry;
	closedir(folder);
	return entries;
}

void ledger_adopt(struct ledger *ledger, void (*take)(void *context, struct ledger_entry entry), void *context)
{
	size_t count;
	for (unsigned number = 0; number < MAX_RECORDERS; number++) {
		CLEANUP(closep) int fd = -1, lock_fd = -1;
		if (lock_subfolder(ledger->root_fd, number, false, &fd, &lock_fd) < 0)
			continue;
		CLEANUP(freep) struct ledger_entry *entries = list_entries(fd, &count);
		for (size_t i = 0; i < count; i++) {
			CLEANUP(freep) char *marker = marker_name(&entries[i]);
			renameat(fd, marker, ledger->own_fd, marker);
			free(entries[i].name);
		}
	}
	CLEANUP(freep) struct ledger_entry *entries = list_entries(ledger->own_fd, &count);
	for (size_t i = 0; i < count; i++)
		take(context, entries[i]);
}

void ledger_change(struct ledger *ledger, const struct ledger_entry *before, const struct ledger_entry *after)
{
	CLEANUP(freep) char *old_name = before ? marker_name(before) : NULL;
	CLEANUP(freep) char *new_name = after ? marker_name(after) : NULL;
	if (before && !after) {
		unlinkat(ledger->own_fd, old_name, 0);
	} else if (after && (!before || renameat(ledger->own_fd, old_name, ledger->own_fd, new_name) < 0)) {
		CLEANUP(closep)
		int fd = openat(ledger->own_fd, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (before && fd >= 0)
			unlinkat(ledger->own_fd, old_name, 0);
	}
}
