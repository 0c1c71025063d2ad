#include "record/sinks/output_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"

char *output_path_choose(const char *wanted, const char *name)
{
	struct stat status;
	size_t length = wanted ? strlen(wanted) : 0;
	bool is_folder =
		length && (wanted[length - 1] == '/' || (stat(wanted, &status) == 0 && S_ISDIR(status.st_mode)));
	if (length && (!is_folder || strcmp(wanted, "-") == 0))
		return xstrdup(wanted);

	char stamp[32];
	time_t now = time(NULL);
	struct tm local;
	strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", localtime_r(&now, &local));
	CLEANUP(freep) char *stem = xstrndup(name, 64);
	for (char *c = stem; *c; c++) // A process chooses its own name.
		if ((unsigned char)*c <= ' ' || *c == '/' || *c == 0x7f || (c == stem && (*c == '-' || *c == '.')))
			*c = '_';
	return xasprintf("%s%s%s_%s.nettrace", length ? wanted : "", length && wanted[length - 1] != '/' ? "/" : "",
			 stem, stamp);
}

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

static void give_to_sudo_user(int fd)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	// Some file systems have no owners; the file is then root's, which is no reason to lose the recording.
	if (geteuid() == 0 && uid && gid && *uid && *gid)
		(void)!fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
}

static bool names_a_descriptor(const char *path)
{
	static const char *const prefixes[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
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

static int open_temporary(struct output_file *file)
{
	CLEANUP(freep) char *copy = xstrdup(file->path);
	CLEANUP(freep) char *temporary = xasprintf("%s/.rec-trace-XXXXXX", dirname(copy));
	file->fd = mkostemp(temporary, O_CLOEXEC);
	if (file->fd < 0)
		return -errno;
	file->temporary_path = TAKE(temporary);
	return 0;
}

// Renaming replaces a symlink rather than what it points at, which is what root should do.
int output_file_replace(struct output_file *file, const char *path, struct error *err)
{
	*file = (struct output_file){ .fd = -1, .path = xstrdup(path), .seekable = true };
	struct statx status = { 0 };
	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) < 0 && errno != ENOENT)
		return refuse(file, -errno, err);
	bool is_regular = S_ISREG(status.stx_mode);
	if (is_regular && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
		return refuse(file, -errno, err);

	int rc = status.stx_attributes & STATX_ATTR_MOUNT_ROOT ? -EBUSY : open_temporary(file);
	if (rc == 0) {
		give_to_sudo_user(file->fd);
	} else if (is_regular) {
		file->fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		file->in_place = true;
	}
	return file->fd < 0 ? refuse(file, rc, err) : 0;
}

int output_file_open(struct output_file *file, const char *path, struct error *err)
{
	struct stat status;
	bool is_special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
	if (strcmp(path, "-") != 0 && !names_a_descriptor(path) && !is_special)
		return output_file_replace(file, path, err);
	*file = (struct output_file){ .fd = -1, .path = xstrdup(path) };
	return open_stream(file, err);
}

int output_file_publish(struct output_file *file, const void *bytes, size_t size, struct error *err)
{
	int rc = file->in_place && ftruncate(file->fd, 0) < 0 ? -errno : file_write_all(file->fd, bytes, size);
	if (rc == 0 && file->temporary_path && rename(file->temporary_path, file->path) < 0)
		rc = -errno;
	if (rc < 0)
		return output_file_explain(file, rc, err);
	free(TAKE(file->temporary_path));
	return 0;
}

void output_file_close(struct output_file *file)
{
	if (!file->path)
		return;
	if (file->temporary_path)
		unlink(file->temporary_path);
	closep(&file->fd);
	free(TAKE(file->temporary_path));
	free(TAKE(file->path));
}
