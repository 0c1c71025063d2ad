#include "record/sinks/trace_file.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>

#include "base/memory_budget.h"
#include "nettrace-writer/writer.h"

#define CLOSE_PATIENCE_S 10
#define WRITE_SIZE (256 * 1024) // So that progress shows on a slow pipe or disk.

struct trace_file {
	struct output_file output;
	char *path;
	pthread_t thread;
	bool has_thread;
	uint64_t end;	   // The offset of the end marker. The thread's alone.
	uint64_t released; // How much was written when the page cache was last released. The thread's too.

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer queued;
	bool closing;
	_Atomic size_t backlog;
	_Atomic uint64_t size, progress;
	_Atomic int failure;
	_Atomic bool closed;
	struct error failure_words;
};

// The page cache counts against the cgroup's limit, where it would push out the application's own files, and pages that
// are not yet on the disk cannot be reclaimed.
static void release_page_cache(struct trace_file *file, uint64_t written)
{
	size_t window = memory_share(MEMORY_PAGE_CACHE) / 2;
	if (!memory_share_is_cut(MEMORY_PAGE_CACHE) || written < file->released + window)
		return;
	if (file->released)
		sync_file_range(file->output.fd, 0, file->released, SYNC_FILE_RANGE_WAIT_BEFORE);
	posix_fadvise(file->output.fd, 0, 0, POSIX_FADV_DONTNEED); // It starts to write what it cannot drop yet.
	file->released = written;
}

static int write_bytes(struct trace_file *file, const uint8_t *bytes, size_t size, uint64_t offset)
{
	int fd = file->output.fd;
	for (size_t done = 0; done < size;) {
		size_t part = MIN(size - done, WRITE_SIZE);
		ssize_t put = file->output.seekable ? pwrite(fd, bytes + done, part, offset + done)
						    : write(fd, bytes + done, part);
		if (put < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (put < 0 && errno != EINTR)
			return -errno;
		done += MAX(put, 0);
		file->progress += put > 0;
		release_page_cache(file, (file->output.seekable ? offset : file->end) + done);
	}
	return 0;
}

static int write_blocks(struct trace_file *file, struct buffer *blocks)
{
	size_t size = blocks->size;
	int rc;
	if (file->output.seekable) {
		buffer_u32(blocks, 0);
		rc = write_bytes(file, blocks->data + NETTRACE_END_SIZE, size, file->end + NETTRACE_END_SIZE);
		if (rc == 0)
			rc = write_bytes(file, blocks->data, NETTRACE_END_SIZE, file->end);
		if (rc < 0) // Readers ignore what follows the marker; this only gives the space back.
			(void)!ftruncate(file->output.fd, file->end + NETTRACE_END_SIZE);
	} else {
		rc = write_bytes(file, blocks->data, size, 0);
	}
	if (rc == 0)
		file->size = (file->end += size) + NETTRACE_END_SIZE;
	return rc;
}

static int publish(struct trace_file *file, struct buffer *first_blocks, struct error *err)
{
	size_t size = first_blocks->size;
	if (file->output.seekable)
		buffer_u32(first_blocks, 0);
	int rc = output_file_publish(&file->output, first_blocks->data, first_blocks->size, err);
	if (rc == 0)
		file->size = (file->end = size) + NETTRACE_END_SIZE;
	return rc;
}

static int explain(struct trace_file *file, int rc)
{
	return rc < 0 ? output_file_explain(&file->output, rc, &file->failure_words) : 0;
}

static int take_blocks(struct trace_file *file, struct buffer *blocks)
{
	if (file->end)
		return explain(file, write_blocks(file, blocks));
	int rc = output_file_open_new(&file->output, file->path, NULL, 0, &file->failure_words);
	file->failure_words.kind = ERROR_FAILED;
	return rc < 0 ? rc : publish(file, blocks, &file->failure_words);
}

static void *write_queued(void *argument)
{
	struct trace_file *file = argument;
	pthread_setname_np(pthread_self(), "rec-trace write");
	for (bool closing = false; !closing;) {
		pthread_mutex_lock(&file->lock);
		while (!file->queued.size && !file->closing)
			pthread_cond_wait(&file->changed, &file->lock);
		CLEANUP(buffer_free) struct buffer blocks = file->queued;
		file->queued = (struct buffer){ 0 };
		closing = file->closing;
		pthread_mutex_unlock(&file->lock);

		size_t size = blocks.size;
		if (size && !file->failure)
			file->failure = take_blocks(file, &blocks);
		file->backlog -= size;
	}
	if (!file->output.seekable && !file->failure)
		file->failure =
			explain(file, write_bytes(file, (uint8_t[NETTRACE_END_SIZE]){ 0 }, NETTRACE_END_SIZE, 0));
	// Network file systems report a full disk only here.
	if (close(TAKE_FD(file->output.fd)) < 0 && !file->failure)
		file->failure = explain(file, -errno);
	output_file_close(&file->output);
	file->closed = true;
	return NULL;
}

static struct trace_file *allocate(const char *path)
{
	struct trace_file *file = xcalloc(1, sizeof(*file));
	file->path = xstrdup(path);
	file->output.fd = -1;
	pthread_mutex_init(&file->lock, NULL);
	pthread_cond_init(&file->changed, NULL);
	return file;
}

static int start_thread(struct trace_file *file, struct error *err)
{
	int rc = -pthread_create(&file->thread, NULL, write_queued, file);
	file->has_thread = rc == 0;
	return rc < 0 ? error_set(err, rc, "cannot start a thread to write the trace") : 0;
}

static void destroy(struct trace_file *file)
{
	output_file_close(&file->output);
	buffer_free(&file->queued);
	free(file->path);
	free(file);
}

int trace_file_create(struct output_file *output, struct buffer *first_blocks, struct trace_file **ret,
		      struct error *err)
{
	struct trace_file *file = allocate(output->path);
	file->output = *output;
	*output = (struct output_file){ 0 };
	int rc = publish(file, first_blocks, err);
	if (rc < 0 || (rc = start_thread(file, err)) < 0)
		destroy(file);
	else
		*ret = file;
	return rc;
}

struct trace_file *trace_file_create_later(const char *path)
{
	struct trace_file *file = allocate(path);
	int rc = start_thread(file, &file->failure_words);
	if (rc < 0) {
		file->failure = rc;
		file->closed = true;
	}
	return file;
}

void trace_file_begin_closing(struct trace_file *file)
{
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);
}

bool trace_file_is_closed(struct trace_file *file)
{
	return file->closed;
}

static bool join_while_it_progresses(struct trace_file *file)
{
	for (;;) {
		uint64_t progress = file->progress;
		if (pthread_timedjoin_np(file->thread, NULL,
					 &(struct timespec){ .tv_sec = time(NULL) + CLOSE_PATIENCE_S }) == 0)
			return true;
		if (progress == file->progress)
			return false;
	}
}

int trace_file_close(struct trace_file *file, uint64_t *ret_size, struct error *err)
{
	trace_file_begin_closing(file);
	bool ended = !file->has_thread || join_while_it_progresses(file);
	*ret_size = file->size;
	if (!ended) // The thread keeps the struct.
		return error_say(err, ERROR_FAILED, -ETIMEDOUT,
				 "%s took no data for %d seconds, so the trace lacks its end", file->path,
				 CLOSE_PATIENCE_S);
	int rc = file->failure;
	if (rc < 0)
		*err = file->failure_words;
	destroy(file);
	return rc;
}

void trace_file_append(struct trace_file *file, struct buffer *blocks)
{
	if (!blocks->size)
		return;
	file->backlog += blocks->size;
	pthread_mutex_lock(&file->lock);
	if (file->queued.size) {
		buffer_put(&file->queued, blocks->data, blocks->size);
		buffer_free(blocks);
	} else {
		file->queued = *blocks;
		*blocks = (struct buffer){ 0 };
	}
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);
}

size_t trace_file_backlog(struct trace_file *file)
{
	return file->backlog;
}

bool trace_file_await_backlog(struct trace_file *file, size_t size)
{
	uint64_t progress = file->progress;
	for (time_t since = time(NULL); file->backlog >= size && !file->closed; poll(NULL, 0, 1)) {
		if (progress != file->progress)
			since = time(NULL);
		else if (time(NULL) > since + CLOSE_PATIENCE_S)
			return false;
		progress = file->progress;
	}
	return !file->closed;
}

uint64_t trace_file_size(struct trace_file *file)
{
	return file->size;
}

bool trace_file_has_failed(struct trace_file *file)
{
	return file->failure;
}
