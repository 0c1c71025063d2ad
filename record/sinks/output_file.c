#include "record/sinks/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define TEMPORARY_PREFIX ".rec-trace-"

int output_file_explain(const struct output_file *file, int code, struct error *err)
{
	error_set(err, code, "cannot write %s",
		  strcmp(file->path, "-") == 0 ? "the trace to standard output" : file->path);
	if (code == -ENOSPC || code == -EDQUOT || code == -EFBIG)
		error_advise(err, "Make room, or choose another place with --output.");
	else if (code == -EPIPE || code == -ENXIO)
		error_advise(err, "Start the program that reads the pipe first, and keep it running.");
	else
		error_advise(err, "Choose a file in an existing, writable folder with --output.");
	return code;
}

static int refuse(struct output_file *file, int code, struct error *err)
{
	output_file_explain(file, code, err);
	err->kind = ERROR_INPUT;
	return code;
}

void output_give_to_sudo_user(int fd)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	// Some file systems have no owners; the file is then root's, which is no reason to lose the recording.
	if (geteuid() == 0 && uid && gid && *uid && *gid)
		(void)!fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
}

int output_folder_create(const char *path)
{
	if (mkdir(path, 0700) < 0)
		return errno == EEXIST ? 0 : -errno;
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	output_give_to_sudo_user(fd);
	return 0;
}

static bool names_a_descriptor(const char *path)
{
	static const char *const prefixes[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return false;
}

static int open_stream(struct output_file *file, struct error *err)
{
	// With O_CREAT, the kernel refuses a FIFO that another user has planted in a shared folder.
	int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
		    (names_a_descriptor(file->path) ? 0 : O_NOFOLLOW | O_CREAT);
	file->fd =
		strcmp(file->path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : open(file->path, flags, 0600);
	if (file->fd < 0)
		return refuse(file, -errno, err);
	if (isatty(file->fd)) {
		error_say(err, ERROR_INPUT, -EINVAL, "a trace is binary, and the output is a terminal");
		error_advise(err, "Redirect it, or name a file with --output.");
		return -EINVAL;
	}
	struct stat status;
	file->seekable = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) &&
			 !(fcntl(file->fd, F_GETFL) & O_APPEND) && lseek(file->fd, 0, SEEK_CUR) == 0;
	return 0;
}

// While a file has a temporary name, no signal may end the process.
static sigset_t hold_signals(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

static void release_signals(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

static int open_unnamed(struct output_file *file)
{
	CLEANUP(freep) char *folder = output_name_folder(file->path);
	file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file->fd < 0) { // Not every file system has O_TMPFILE.
		CLEANUP(release_signals) sigset_t signals __attribute__((unused)) = hold_signals();
		CLEANUP(freep) char *temporary = xasprintf("%s/" TEMPORARY_PREFIX "XXXXXX", folder);
		file->fd = mkostemp(temporary, O_CLOEXEC);
		if (file->fd < 0)
			return -errno;
		unlink(temporary);
	}
	file->is_unnamed = true;
	return 0;
}

// Renaming replaces a symlink rather than what it points at, which is what root should do.
int output_file_open_new(struct output_file *file, const char *path, const char *extension, unsigned number,
			 struct error *err)
{
	*file = (struct output_file){
		.fd = -1, .path = xstrdup(path), .seekable = true, .naming = { extension, number }
	};
	struct statx status = { 0 };
	if (!extension && statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) < 0 && errno != ENOENT)
		return refuse(file, -errno, err);
	bool is_regular = S_ISREG(status.stx_mode);
	if (is_regular && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
		return refuse(file, -errno, err);

	int rc = status.stx_attributes & STATX_ATTR_MOUNT_ROOT ? -EBUSY : open_unnamed(file);
	if (rc < 0 && is_regular) {
		file->fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		file->in_place = true;
	}
	return file->fd < 0 ? refuse(file, rc, err) : 0;
}

bool output_path_is_stream(const char *path)
{
	struct stat status;
	return strcmp(path, "-") == 0 || names_a_descriptor(path) ||
	       (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode) &&
		!S_ISDIR(status.st_mode));
}

int output_file_open(struct output_file *file, const char *path, struct error *err)
{
	if (!output_path_is_stream(path))
		return output_file_open_new(file, path, NULL, 0, err);
	*file = (struct output_file){ .fd = -1, .path = xstrdup(path), .is_stream = true };
	return open_stream(file, err);
}

// Returns a descriptor that was opened by the new name, since only such a one shows that name in /proc, or -1.
static int link_unnamed(int fd, const char *path)
{
	CLEANUP(freep) char *source = xasprintf("/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	CLEANUP(closep) int named = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (named >= 0 && file_has_path(fd, path) && file_has_path(named, path) && lseek(named, 0, SEEK_END) >= 0)
		return TAKE_FD(named);
	unlink(path);
	return -1;
}

// Only a rename replaces a file in one step, so the file gets a temporary name first.
static int publish_unnamed(struct output_file *file, const void *bytes, size_t size)
{
	uint64_t random = (uint64_t)gettid();
	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	CLEANUP(freep) char *folder = output_name_folder(file->path);
	CLEANUP(freep) char *temporary = xasprintf("%s/" TEMPORARY_PREFIX "%" PRIx64, folder, random);
	CLEANUP(release_signals) sigset_t signals __attribute__((unused)) = hold_signals();
	int rc = 0;
	CLEANUP(closep) int named = link_unnamed(file->fd, temporary);
	if (named < 0) {
		named = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (named < 0)
			return -errno;
		rc = lseek(file->fd, 0, SEEK_CUR) == 0 ? 0 : file_copy(file->fd, named);
	}
	if (rc < 0 || (rc = file_write_all(named, bytes, size)) < 0 ||
	    (rc = output_name_give(temporary, &file->path, &file->naming)) < 0) {
		unlink(temporary);
		return rc;
	}
	output_give_to_sudo_user(named);
	close(file->fd);
	file->fd = TAKE_FD(named);
	file->is_unnamed = false;
	return 0;
}

int output_file_publish(struct output_file *file, const void *bytes, size_t size, struct error *err)
{
	int rc;
	if (file->is_unnamed)
		rc = publish_unnamed(file, bytes, size);
	else
		rc = file->in_place && ftruncate(file->fd, 0) < 0 ? -errno : file_write_all(file->fd, bytes, size);
	return rc < 0 ? output_file_explain(file, rc, err) : 0;
}

// Pipes, and the folders of some file systems, have no sync.
static int sync_if_possible(int fd)
{
	return fsync(fd) < 0 && errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS ? -errno : 0;
}

int output_file_finish(struct output_file *file, struct error *err)
{
	int rc = sync_if_possible(file->fd);
	CLEANUP(freep) char *path = file_find_path(file->fd);
	if (rc == 0 && path) {
		CLEANUP(freep) char *folder = output_name_folder(path);
		CLEANUP(closep) int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		// A folder that we may write but not read can only be synced with its whole file system.
		rc = folder_fd >= 0 ? sync_if_possible(folder_fd) : syncfs(file->fd) < 0 ? -errno : 0;
	}
	// Network file systems report a full disk only here.
	if (close(TAKE_FD(file->fd)) < 0 && rc == 0)
		rc = -errno;
	if (rc < 0) {
		error_set(err, rc, "cannot sync %s to its disk", file->path);
		error_advise(err, "The file may be damaged. Check the disk, or choose another with --output.");
	}
	return rc;
}

void output_file_close(struct output_file *file)
{
	if (!file->path)
		return;
	closep(&file->fd);
	free(TAKE(file->path));
}
