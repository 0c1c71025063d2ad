#include "record/sinks/trace_file.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "base/memory_budget.h"
#include "linux/clock.h"
#include "nettrace-writer/writer.h"

// How long a wait lasts without progress: long, since giving up loses data, until the user asks to stop. A busy disk
// stalls for longer than a healthy pipe, and a sync shows no progress at all.
#define PATIENCE_S 60
#define INTERRUPTED_PATIENCE_S 10
#define INTERRUPTED_STREAM_PATIENCE_S 2
#define GRACE_NS (500 * NS_PER_MS) // For the last words, once the user will not wait.
#define WAIT_STEP_NS (20 * NS_PER_MS)
#define WAKE_ATTEMPTS 50
#define STREAM_WRITE_SIZE (16 * 1024) // So that progress shows on a slow pipe.
#define ALLOCATION_STEP (512 * 1024)
#define HEAD_SIZE 64 // Enough to hold the trace's start time.

struct batch {
	struct batch *next;
	struct buffer blocks;
	bool is_last;
};

struct trace_file {
	char *path; // As it was asked for.
	struct output_naming naming;
	bool is_sequential; // It has no end marker until it is closed.
	pthread_t thread;
	bool has_thread;
	struct file_custody *custody; // Or NULL.
	uint64_t end_ns;	      // These two are constant once it is closing.
	bool is_whole;

	// The thread's, until it has ended.
	struct output_file output;
	enum output_fate fate;
	uint8_t head[HEAD_SIZE];
	bool is_destroyed;
	uint64_t allocated;
	uint64_t released; // How much was written when the page cache was last released.

	// The main thread's.
	uint64_t grace_end_ns;
	int give_up_code;
	struct error give_up_words;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *first, *last; // The first stays in the list while it is written.
	bool closing;
	char *true_path; // NULL while there is no file.
	_Atomic size_t backlog;
	_Atomic uint64_t end; // The offset of the end marker.
	_Atomic uint64_t progress;
	_Atomic bool closed, is_abandoned;
	_Atomic int failure;
	struct error failure_words; // Constant once there is a failure.
};

static void fail(struct trace_file *file, int code, const struct error *words)
{
	if (file->failure || file->is_abandoned)
		return;
	file->failure_words = *words;
	file->failure_words.kind = ERROR_FAILED;
	file->failure = code;
}

static void set_true_path(struct trace_file *file, const char *path)
{
	pthread_mutex_lock(&file->lock);
	free(file->true_path);
	file->true_path = path ? xstrdup(path) : NULL;
	pthread_mutex_unlock(&file->lock);
}

// The page cache counts against the cgroup's limit, where it would push out the application's own files, and pages that
// are not yet on the disk cannot be reclaimed.
static void release_page_cache(struct trace_file *file)
{
	size_t window = memory_share(MEMORY_PAGE_CACHE) / 2;
	if (!memory_share_is_cut(MEMORY_PAGE_CACHE) || file->end < file->released + window)
		return;
	if (file->released)
		sync_file_range(file->output.fd, 0, file->released, SYNC_FILE_RANGE_WAIT_BEFORE);
	posix_fadvise(file->output.fd, 0, 0, POSIX_FADV_DONTNEED); // It starts to write what it cannot drop yet.
	file->released = file->end;
}

static int write_to_stream(struct trace_file *file, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		if (file->is_abandoned)
			return -ECANCELED;
		ssize_t put = write(file->output.fd, bytes + done, MIN(size - done, STREAM_WRITE_SIZE));
		if (put < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = file->output.fd, .events = POLLOUT }, 1, -1);
		else if (put < 0 && errno != EINTR)
			return -errno;
		done += MAX(put, 0);
		file->progress += put > 0;
	}
	return 0;
}

static int write_at(int fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(pwrite(fd, bytes + done, size - done, offset + done));
		if (put < 0)
			return -errno;
		done += put;
	}
	return 0;
}

// Fails unless the reserve remains behind that many more bytes. A file system that cannot allocate ahead has none.
static int keep_reserve(struct trace_file *file, size_t size)
{
	uint64_t length = size + NETTRACE_END_SIZE + TRACE_FILE_RESERVE;
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && file->end + length > limit.rlim_cur)
		return -EFBIG;
	if (file->end + length <= file->allocated)
		return 0;
	if (fallocate(file->output.fd, FALLOC_FL_KEEP_SIZE, file->end, length + ALLOCATION_STEP) == 0) {
		file->allocated = file->end + length + ALLOCATION_STEP;
		return 0;
	}
	bool is_full = fallocate(file->output.fd, FALLOC_FL_KEEP_SIZE, file->end, length) < 0 &&
		       (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
	return is_full ? -errno : 0;
}

// `cp other FILE` and `> FILE` write to the very file that we have open.
static bool check_is_intact(struct trace_file *file)
{
	uint8_t head[HEAD_SIZE];
	bool can_check = file->end && !file->is_sequential && !file->output.is_stream;
	ssize_t got = can_check ? pread(file->output.fd, head, sizeof(head), 0) : -1;
	if (got >= 0 && (got < HEAD_SIZE || memcmp(head, file->head, HEAD_SIZE) != 0)) {
		struct error err;
		error_say(&err, ERROR_FAILED, -ESTALE, "another program emptied or overwrote %s", file->output.path);
		error_advise(&err, "Choose a file that nothing else writes with --output.");
		file->is_destroyed = true;
		file->end = 0;
		set_true_path(file, NULL);
		fail(file, -ESTALE, &err);
	}
	return !file->is_destroyed;
}

static int write_batch(struct trace_file *file, struct batch *batch, struct error *err)
{
	struct buffer *blocks = &batch->blocks;
	size_t size = blocks->size;
	int rc, fd = file->output.fd;
	if (file->is_sequential) {
		rc = write_to_stream(file, blocks->data, size);
	} else {
		buffer_u32(blocks, 0);
		rc = batch->is_last ? 0 : keep_reserve(file, size);
		if (rc == 0)
			rc = write_at(fd, blocks->data + NETTRACE_END_SIZE, size, file->end + NETTRACE_END_SIZE);
		if (rc == 0)
			rc = write_at(fd, blocks->data, NETTRACE_END_SIZE, file->end);
	}
	if (rc < 0)
		return output_file_explain(&file->output, rc, err);
	file->end += size;
	release_page_cache(file);
	return 0;
}

static int publish(struct trace_file *file, struct buffer *blocks, struct error *err)
{
	size_t size = blocks->size;
	buffer_u32(blocks, 0);
	memcpy(file->head, blocks->data, MIN(size, HEAD_SIZE));
	int rc = output_file_publish(&file->output, blocks->data, blocks->size, err);
	if (rc < 0)
		return rc;
	file->end = size;
	set_true_path(file, file->output.path);
	keep_reserve(file, 0);
	return 0;
}

static void take_batch(struct trace_file *file, struct batch *batch)
{
	struct error err;
	int rc = 0;
	if (file->is_abandoned || (file->failure && (!batch->is_last || file->is_sequential || !file->end)))
		return;
	if (!file->output.path)
		rc = output_file_open_new(&file->output, file->path, file->naming.extension, file->naming.number, &err)
			     ?: publish(file, &batch->blocks, &err);
	else if (check_is_intact(file))
		rc = write_batch(file, batch, &err);
	if (rc < 0)
		fail(file, rc, &err);
}

static void finish(struct trace_file *file)
{
	struct error err;
	if (!file->end || !check_is_intact(file))
		return;
	if (!file->is_sequential) // Gives back the reserve, and what a failed write left behind the marker.
		(void)!ftruncate(file->output.fd, file->end + NETTRACE_END_SIZE);
	int rc = output_rescue(&file->output, &file->fate, &err);
	set_true_path(file, rc < 0 ? NULL : file->output.path);
	if (rc < 0)
		file->end = 0;
	if (rc < 0 || (rc = output_file_finish(&file->output, &err)) < 0)
		fail(file, rc, &err);
}

static void drop_first_batch(struct trace_file *file)
{
	struct batch *batch = file->first;
	file->first = batch->next;
	buffer_free(&batch->blocks);
	free(batch);
}

static void *write_queued(void *argument)
{
	struct trace_file *file = argument;
	pthread_setname_np(pthread_self(), "rec-trace write");
	if (file->custody)
		file->custody->claim(file->custody);
	pthread_mutex_lock(&file->lock);
	while (file->first || !file->closing) {
		struct batch *batch = file->first;
		if (!batch) {
			pthread_cond_wait(&file->changed, &file->lock);
			continue;
		}
		pthread_mutex_unlock(&file->lock);
		size_t size = batch->blocks.size;
		take_batch(file, batch);
		pthread_mutex_lock(&file->lock);
		drop_first_batch(file);
		file->backlog -= size;
		file->progress++;
		pthread_cond_broadcast(&file->changed);
	}
	pthread_mutex_unlock(&file->lock);

	if (file->custody)
		file->custody->claim(file->custody);
	finish(file);
	output_file_close(&file->output);
	if (file->custody) {
		CLEANUP(freep)
		char *path = file->custody->hand_over(file->custody, file->end_ns, file->is_whole, file->failure);
		if (path)
			set_true_path(file, path);
	}
	pthread_mutex_lock(&file->lock);
	file->closed = true;
	pthread_cond_broadcast(&file->changed);
	pthread_mutex_unlock(&file->lock);
	return NULL;
}

static struct trace_file *allocate(const char *path)
{
	struct trace_file *file = xcalloc(1, sizeof(*file));
	file->path = xstrdup(path);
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
	while (file->first)
		drop_first_batch(file);
	free(file->true_path);
	free(file->path);
	free(file);
}

int trace_file_create(struct output_file *output, struct buffer *first_blocks, struct trace_file **ret,
		      struct error *err)
{
	struct trace_file *file = allocate(output->path);
	file->output = *output;
	file->is_sequential = !output->seekable;
	*output = (struct output_file){ 0 };
	int rc = start_thread(file, err);
	if (rc == 0 && file->is_sequential) { // Even the first write to a pipe can block.
		set_true_path(file, file->path);
		trace_file_append(file, first_blocks);
	} else if (rc == 0) {
		rc = publish(file, first_blocks, err);
	}
	if (rc == 0) {
		*ret = file;
		return 0;
	}
	trace_file_begin_closing(file);
	if (file->has_thread)
		pthread_join(file->thread, NULL);
	destroy(file);
	return rc;
}

struct trace_file *trace_file_create_later(const char *path, struct output_naming naming, struct file_custody *custody)
{
	struct trace_file *file = allocate(path);
	file->naming = naming;
	file->custody = custody;
	struct error err;
	int rc = start_thread(file, &err);
	if (rc < 0) {
		fail(file, rc, &err);
		file->closed = true;
		if (custody)
			custody->give_up(custody);
	}
	return file;
}

static void append(struct trace_file *file, struct buffer *blocks, bool is_last)
{
	if (!blocks->size || !file->has_thread) {
		buffer_free(blocks);
		return;
	}
	struct batch *batch = xmemdup(&(struct batch){ .blocks = *blocks, .is_last = is_last }, sizeof(*batch));
	*blocks = (struct buffer){ 0 };
	pthread_mutex_lock(&file->lock);
	file->backlog += batch->blocks.size;
	*(file->first ? &file->last->next : &file->first) = batch;
	file->last = batch;
	pthread_cond_broadcast(&file->changed);
	pthread_mutex_unlock(&file->lock);
}

void trace_file_append(struct trace_file *file, struct buffer *blocks)
{
	append(file, blocks, false);
}

void trace_file_append_last(struct trace_file *file, struct buffer *blocks)
{
	append(file, blocks, true);
}

void trace_file_set_ending(struct trace_file *file, uint64_t end_ns, bool is_whole)
{
	file->end_ns = end_ns;
	file->is_whole = is_whole;
}

void trace_file_begin_closing(struct trace_file *file)
{
	if (file->is_sequential && !file->closing) {
		struct buffer marker = { 0 };
		buffer_u32(&marker, 0);
		append(file, &marker, false);
	}
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_cond_broadcast(&file->changed);
	pthread_mutex_unlock(&file->lock);
}

bool trace_file_is_closed(struct trace_file *file)
{
	return file->closed;
}

static void consider_giving_up(struct trace_file *file, uint64_t stalled_ns, unsigned interrupt_count)
{
	bool is_syncing = !file->backlog;
	unsigned patience_s = PATIENCE_S;
	if (interrupt_count)
		patience_s =
			file->is_sequential && !is_syncing ? INTERRUPTED_STREAM_PATIENCE_S : INTERRUPTED_PATIENCE_S;
	if (interrupt_count >= INTERRUPTS_TO_GIVE_UP && !file->grace_end_ns)
		file->grace_end_ns = clock_now_ns() + GRACE_NS;

	const char *name = strcmp(file->path, "-") == 0 ? "standard output" : file->path;
	const char *effect = is_syncing ? "may not be on the disk yet" : "lacks its end";
	if (stalled_ns >= patience_s * NS_PER_S)
		file->give_up_code = error_say(&file->give_up_words, ERROR_FAILED, -ETIMEDOUT,
					       "%s took no data for %u seconds, so the trace %s", name,
					       (unsigned)(stalled_ns / NS_PER_S), effect);
	else if (file->grace_end_ns && clock_now_ns() >= file->grace_end_ns)
		file->give_up_code = error_say(&file->give_up_words, ERROR_FAILED, -EINTR,
					       "the wait for %s was interrupted, so the trace %s", name, effect);
	if (file->give_up_code)
		error_advise(&file->give_up_words,
			     "Choose an output that keeps up, such as a local file, with --output.");
}

// Once the file is closing, this waits for it to be closed.
bool trace_file_wait(struct trace_file *file, size_t backlog, const struct interrupts *interrupts)
{
	uint64_t progress = file->progress, progress_ns = clock_now_ns();
	while (!file->give_up_code) {
		struct timespec deadline = clock_deadline(WAIT_STEP_NS);
		pthread_mutex_lock(&file->lock);
		bool is_done = file->closing ? file->closed : file->backlog <= backlog;
		if (!is_done)
			pthread_cond_timedwait(&file->changed, &file->lock, &deadline);
		pthread_mutex_unlock(&file->lock);
		if (is_done)
			return true;
		if (progress != file->progress) {
			progress = file->progress;
			progress_ns = clock_now_ns();
		}
		consider_giving_up(file, clock_now_ns() - progress_ns, interrupts_count(interrupts));
	}
	return false;
}

static void do_nothing(int number)
{
	(void)number;
}

// Returns whether the thread has ended. A signal ends its wait for a pipe, but nothing ends a wait for a disk.
static bool abandon(struct trace_file *file)
{
	file->is_abandoned = true;
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	for (int i = 0; file->is_sequential && i < WAKE_ATTEMPTS; i++) {
		struct timespec deadline = clock_deadline(WAIT_STEP_NS);
		pthread_kill(file->thread, SIGURG);
		if (pthread_timedjoin_np(file->thread, NULL, &deadline) == 0)
			return true;
	}
	return false;
}

int trace_file_close(struct trace_file *file, const struct interrupts *interrupts, struct closed_file *ret,
		     struct error *err)
{
	trace_file_begin_closing(file);
	bool has_ended = !file->has_thread ||
			 (trace_file_wait(file, 0, interrupts) ? pthread_join(file->thread, NULL) == 0 : abandon(file));
	pthread_mutex_lock(&file->lock);
	uint64_t held = file->end;
	*ret = (struct closed_file){ .path = TAKE(file->true_path),
				     .held = held,
				     .size = held && !file->is_sequential ? held + NETTRACE_END_SIZE : held,
				     .fate = has_ended ? file->fate : OUTPUT_UNTOUCHED };
	pthread_mutex_unlock(&file->lock);
	int rc = file->failure ?: file->give_up_code;
	if (rc < 0)
		*err = *trace_file_failure(file);
	if (has_ended) // Otherwise the thread keeps the struct.
		destroy(file);
	return rc;
}

size_t trace_file_backlog(struct trace_file *file)
{
	return file->backlog;
}

uint64_t trace_file_held(struct trace_file *file)
{
	return file->end;
}

const struct error *trace_file_failure(struct trace_file *file)
{
	return file->failure ? &file->failure_words : file->give_up_code ? &file->give_up_words : NULL;
}
