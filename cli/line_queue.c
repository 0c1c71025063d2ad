#include "cli/line_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/memory_budget.h"
#include "linux/clock.h"

#define BATCH_BYTES (64 << 10)

struct line_queue {
	int fd;
	pthread_t thread;
	bool has_thread;
	atomic_bool broken;
	atomic_size_t unwritten_bytes; // Of `waiting` and `writing`.
	struct buffer filling;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer waiting;
	bool finishing;

	// The thread's own.
	struct buffer writing;
	size_t written;
};

// The only place where the thread can be cancelled: a terminal may block a write for ever.
static ssize_t write_patiently(int fd, const void *bytes, size_t size)
{
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	ssize_t count;
	while ((count = write(fd, bytes, size)) < 0 && (errno == EAGAIN || errno == EINTR))
		poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return count;
}

// A pipe takes up to PIPE_BUF bytes whole or not at all, so other writers and a cancellation tear no line.
static bool write_lines(struct line_queue *queue)
{
	while (queue->written < queue->writing.size) {
		const uint8_t *start = queue->writing.data + queue->written;
		size_t size = MIN(queue->writing.size - queue->written, PIPE_BUF);
		const uint8_t *last = memrchr(start, '\n', size);
		ssize_t count = write_patiently(queue->fd, start, last ? (size_t)(last + 1 - start) : size);
		if (count <= 0)
			return false;
		queue->written += count;
		queue->unwritten_bytes -= count;
	}
	queue->writing.size = queue->written = 0;
	return true;
}

static bool take_lines(struct line_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->waiting.size && !queue->finishing)
		pthread_cond_wait(&queue->changed, &queue->lock);
	struct buffer empty = queue->writing;
	queue->writing = queue->waiting;
	queue->waiting = empty;
	pthread_mutex_unlock(&queue->lock);
	return queue->writing.size;
}

static void *run(void *context)
{
	struct line_queue *queue = context;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	while (!queue->broken && take_lines(queue))
		queue->broken = !write_lines(queue);
	return NULL;
}

struct line_queue *line_queue_create(int fd)
{
	struct line_queue *queue = xcalloc(1, sizeof(*queue));
	queue->fd = fd;
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);

	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	queue->has_thread = pthread_create(&queue->thread, NULL, run, queue) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!queue->has_thread)
		queue->broken = true;
	return queue;
}

void line_queue_destroy(struct line_queue *queue)
{
	if (!queue)
		return;
	line_queue_finish(queue, 0);
	buffer_free(&queue->filling);
	buffer_free(&queue->waiting);
	buffer_free(&queue->writing);
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

static void hand_over(struct line_queue *queue, bool finishing)
{
	pthread_mutex_lock(&queue->lock);
	buffer_put(&queue->waiting, queue->filling.data, queue->filling.size);
	queue->unwritten_bytes += queue->filling.size;
	queue->finishing = finishing;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	queue->filling.size = 0;
}

void line_queue_flush(struct line_queue *queue)
{
	if (queue->filling.size)
		hand_over(queue, false);
}

struct buffer *line_queue_space(struct line_queue *queue)
{
	if (queue->filling.size >= BATCH_BYTES)
		line_queue_flush(queue);
	return queue->broken || queue->unwritten_bytes >= memory_share(MEMORY_LIVE) ? NULL : &queue->filling;
}

static uint64_t count_lines(const struct buffer *text, size_t start)
{
	uint64_t count = 0;
	for (size_t i = start; i < text->size; i++)
		count += text->data[i] == '\n';
	return count;
}

uint64_t line_queue_finish(struct line_queue *queue, unsigned patience_s)
{
	hand_over(queue, true);
	struct timespec deadline = clock_deadline(patience_s * NS_PER_S);
	if (queue->has_thread && pthread_timedjoin_np(queue->thread, NULL, &deadline) != 0) {
		pthread_cancel(queue->thread);
		pthread_join(queue->thread, NULL);
	}
	queue->has_thread = false;
	return count_lines(&queue->writing, queue->written) + count_lines(&queue->waiting, 0);
}
