#include "record/sinks/trace_file.h"

#include <poll.h>
#include <pthread.h>
#include <time.h>

#include "nettrace-writer/writer.h"

#define CLOSE_PATIENCE_S 10
#define WRITE_SIZE (256 * 1024) // So that progress shows on a slow pipe or disk.

struct trace_file {
	struct output_file output;
	pthread_t thread;
	uint64_t end; // The offset of the end marker. The thread's alone.

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer queued;
	bool closing;
	_Atomic size_t backlog;
	_Atomic uint64_t size, progress;
	_Atomic int failure;
};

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
			file->failure = write_blocks(file, &blocks);
		file->backlog -= size;
	}
	if (!file->output.seekable && !file->failure)
		file->failure = write_bytes(file, (uint8_t[NETTRACE_END_SIZE]){ 0 }, NETTRACE_END_SIZE, 0);
	// Network file systems report a full disk only here.
	if (close(TAKE_FD(file->output.fd)) < 0 && !file->failure)
		file->failure = -errno;
	return NULL;
}

int trace_file_create(struct output_file *output, struct buffer *first_blocks, struct trace_file **ret,
		      struct error *err)
{
	CLEANUP(freep) struct trace_file *file = xcalloc(1, sizeof(*file));
	file->output = *output;
	*output = (struct output_file){ 0 };
	file->end = first_blocks->size;
	file->size = file->end + NETTRACE_END_SIZE;
	pthread_mutex_init(&file->lock, NULL);
	pthread_cond_init(&file->changed, NULL);
	if (file->output.seekable)
		buffer_u32(first_blocks, 0);

	int rc = output_file_publish(&file->output, first_blocks->data, first_blocks->size, err);
	if (rc == 0 && (rc = -pthread_create(&file->thread, NULL, write_queued, file)) < 0)
		error_set(err, rc, "cannot start a thread to write the trace");
	if (rc < 0) {
		output_file_close(&file->output);
		return rc;
	}
	*ret = TAKE(file);
	return 0;
}

int trace_file_close(struct trace_file *file, uint64_t *ret_size, struct error *err)
{
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);

	uint64_t progress;
	int waited;
	do {
		progress = file->progress;
		waited = pthread_timedjoin_np(file->thread, NULL,
					      &(struct timespec){ .tv_sec = time(NULL) + CLOSE_PATIENCE_S });
	} while (waited && progress != file->progress);
	*ret_size = file->size;
	if (waited) // The thread keeps the struct.
		return error_say(err, ERROR_FAILED, -ETIMEDOUT,
				 "%s took no data for %d seconds, so the trace lacks its end", file->output.path,
				 CLOSE_PATIENCE_S);

	int rc = file->failure ? output_file_explain(&file->output, file->failure, err) : 0;
	output_file_close(&file->output);
	free(file);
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

uint64_t trace_file_size(struct trace_file *file)
{
	return file->size;
}

bool trace_file_has_failed(struct trace_file *file)
{
	return file->failure;
}
