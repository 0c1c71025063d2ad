#include "trace/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "trace/progress.h"

#define CHUNK_SIZE (128 << 10)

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
	return S_ISREG(status.st_mode) && input->start >= 0 ? 0 : create_copy(input, err);
}

int trace_input_open_regular(struct trace_input *input, const char *path, struct error *err)
{
	*input = (struct trace_input){ .name = xstrdup(path), .fd = -1, .copy_fd = -1 };
	CLEANUP(closep) int path_fd = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (path_fd < 0 || fstat(path_fd, &status) < 0)
		return fail_to_read(input, -errno, err);
	// The files that the kernel makes up have no size, and reading some of them takes their content away.
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return error_say(err, ERROR_INPUT, -EINVAL, "%s is %s", path,
				 S_ISREG(status.st_mode) ? "empty" : "not a regular file");
	input->fd = file_reopen_regular(path_fd);
	return input->fd < 0 ? fail_to_read(input, input->fd, err) : 0;
}

void trace_input_close(struct trace_input *input)
{
	free(input->name);
	closep(&input->fd);
	closep(&input->copy_fd);
}

static ssize_t read_chunk(const struct trace_input *input, uint8_t *chunk, uint64_t offset, struct error *err)
{
	bool copying = input->copy_fd >= 0;
	ssize_t size = TEMP_FAILURE_RETRY(copying ? read(input->fd, chunk, CHUNK_SIZE)
						  : pread(input->fd, chunk, CHUNK_SIZE, input->start + offset));
	if (size < 0)
		return fail_to_read(input, -errno, err);
	int rc = copying ? file_write_all(input->copy_fd, chunk, size) : 0;
	return rc < 0 ? fail_to_copy(input, rc, err) : size;
}

static void tell_progress(const struct trace_input *input, uint64_t offset, bool is_over)
{
	struct stat status;
	if (!observer)
		return;
	uint64_t size = input->size;
	if (!size && input->copy_fd < 0 && fstat(input->fd, &status) == 0 && status.st_size > input->start)
		size = status.st_size - input->start;
	observer(observer_context, &(struct reading_progress){ input->name, offset, size ? MAX(size, offset) : 0,
							       !input->size, is_over });
}

int trace_input_feed(struct trace_input *input, struct nettrace_reader *reader, const int *stop, struct error *err)
{
	uint64_t offset = 0;
	while (!*stop) {
		ssize_t size = read_chunk(input, nettrace_reader_reserve(reader, CHUNK_SIZE), offset, err);
		if (size < 0)
			return size;
		offset += size;
		tell_progress(input, offset, false);
		struct error kept_by_the_reader;
		int rc = size ? nettrace_reader_commit(reader, size, &kept_by_the_reader)
			      : nettrace_reader_finish(reader, &kept_by_the_reader);
		if (rc < 0 || !size)
			break;
	}
	tell_progress(input, offset, true);
	// Damage ends the reading before the file's end.
	struct stat status;
	if (input->copy_fd < 0 && fstat(input->fd, &status) == 0 && status.st_size > input->start)
		offset = MAX(offset, (uint64_t)(status.st_size - input->start));
	input->size = MAX(input->size, offset);
	if (input->copy_fd >= 0) {
		close(input->fd);
		input->fd = TAKE_FD(input->copy_fd);
	}
	return 0;
}
