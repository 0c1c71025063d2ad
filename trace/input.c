#include "trace/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

#define PIECE_SIZE (128 << 10)
#define GROWING_SUFFIX ".part" // A rotation takes it off the name of a file that it has finished.

static reading_observer *observer;
static void *observer_context;

void trace_observe_reading(reading_observer *new_observer, void *context)
{
	observer = new_observer;
	observer_context = context;
}

static int fail_to_read(const struct trace_input *input, int code, struct error *err)
{
	error_say(err, ERROR_INPUT, code, "cannot read %s: %s", input->name, strerror(-code));
	if (code == -EACCES)
		error_advise(err, "A trace is readable only by the user who recorded it.");
	return code;
}

static int fail_to_copy(const struct trace_input *input, int code, struct error *err)
{
	error_set(err, code, "cannot keep a temporary copy of %s", input->name);
	error_advise(err, "Save the trace to a file first, or set TMPDIR to a folder with room for it.");
	return code;
}

static int create_copy(struct trace_input *input, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/rec-trace.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	input->copy_fd = mkostemp(path, O_CLOEXEC);
	if (input->copy_fd < 0)
		return fail_to_copy(input, -errno, err);
	unlink(path);
	input->start = 0;
	return 0;
}

int trace_input_open(struct trace_input *input, const char *path, struct error *err)
{
	bool is_standard = strcmp(path, "-") == 0;
	*input = (struct trace_input){ .name = xstrdup(is_standard ? "standard input" : path), .copy_fd = -1 };
	input->fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return fail_to_read(input, -errno, err);
	if (S_ISDIR(status.st_mode))
		return fail_to_read(input, -EISDIR, err);
	input->start = lseek(input->fd, 0, SEEK_CUR);
	if (!S_ISREG(status.st_mode) || input->start < 0)
		return create_copy(input, err);
	input->size = status.st_size - MIN(input->start, status.st_size);
	return 0;
}

static int open_regular(struct trace_input *input, const char *path, struct error *err)
{
	CLEANUP(closep) int path_fd = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (path_fd < 0 || fstat(path_fd, &status) < 0)
		return fail_to_read(input, -errno, err);
	// The files that the kernel makes up have no size, and reading some of them takes their content away.
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return error_say(err, ERROR_INPUT, -EINVAL, "%s is %s", path,
				 S_ISREG(status.st_mode) ? "empty" : "not a regular file");
	input->size = input->size ?: (uint64_t)status.st_size;
	input->fd = file_reopen_regular(path_fd);
	return input->fd < 0 ? fail_to_read(input, input->fd, err) : 0;
}

int trace_input_open_regular(struct trace_input *input, const char *path, struct error *err)
{
	*input = (struct trace_input){ .name = xstrdup(path), .fd = -1, .copy_fd = -1 };
	return open_regular(input, path, err);
}

void trace_input_let_go(struct trace_input *input)
{
	close(TAKE_FD(input->fd));
	input->is_reopened = true;
}

static int reopen(struct trace_input *input, struct error *err)
{
	int rc = open_regular(input, input->name, err);
	const char *suffix = strrchr(input->name, '.');
	if (rc != -ENOENT || !suffix || strcmp(suffix, GROWING_SUFFIX) != 0)
		return rc;
	CLEANUP(freep) char *finished = xstrndup(input->name, suffix - input->name);
	return open_regular(input, finished, err);
}

void trace_input_close(struct trace_input *input)
{
	free(input->name);
	closep(&input->fd);
	closep(&input->copy_fd);
}

static ssize_t read_piece(const struct input_feed *feed, struct error *err)
{
	struct trace_input *input = feed->input;
	int rc = input->is_reopened ? reopen(input, err) : 0;
	if (rc < 0)
		return rc;
	size_t most = feed->piece_size ?: PIECE_SIZE;
	uint8_t *piece = nettrace_reader_reserve(feed->reader, most);
	bool copying = input->copy_fd >= 0;
	ssize_t size = TEMP_FAILURE_RETRY(copying ? read(input->fd, piece, most)
						  : pread(input->fd, piece, most, input->start + feed->offset));
	rc = size < 0 ? -errno : 0;
	if (input->is_reopened)
		trace_input_let_go(input);
	if (rc < 0)
		return fail_to_read(input, rc, err);
	rc = copying ? file_write_all(input->copy_fd, piece, size) : 0;
	return rc < 0 ? fail_to_copy(input, rc, err) : size;
}

int input_feed_next(struct input_feed *feed, struct error *err)
{
	struct trace_input *input = feed->input;
	ssize_t size = read_piece(feed, err);
	if (size < 0)
		return size;
	feed->offset += size;
	input->size = MAX(input->size, feed->offset);
	struct reading_progress *progress = feed->progress;
	if (progress && observer) {
		progress->done_bytes += size;
		progress->size_bytes = progress->size_bytes ? MAX(progress->size_bytes, progress->done_bytes) : 0;
		observer(observer_context, progress);
	}
	struct error kept_by_the_reader;
	int rc = size ? nettrace_reader_commit(feed->reader, size, &kept_by_the_reader)
		      : nettrace_reader_finish(feed->reader, &kept_by_the_reader);
	if (rc == 0 && size)
		return 1;
	if (input->copy_fd >= 0) {
		close(input->fd);
		input->fd = TAKE_FD(input->copy_fd);
	}
	return 0;
}

int input_feed_all(struct input_feed *feed, struct error *err)
{
	int rc;
	while ((rc = input_feed_next(feed, err)) > 0)
		;
	return rc;
}

void reading_progress_end(struct reading_progress *progress)
{
	progress->is_over = true;
	if (observer)
		observer(observer_context, progress);
}
