#include "dotnet/watcher.h"

#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "dotnet/search.h"
#include "linux/clock.h"

#define MAX_READY 64
#define MAX_SLEEP_MS 1000
#define SUSPEND_WAIT_S 2
#define STUCK_AFTER_NS (3 * NS_PER_S)
#define STOP_POLL_US 1000
// In epoll's data, where every other value is a pid.
#define KEY_MAIL UINT64_MAX
#define KEY_HELD_PIDS (UINT64_MAX - 1)

struct letter {
	pid_t pid;
	bool lost_metadata; // Or else a hint.
	enum dotnet_hint hint;
};

// All that both threads touch, under the lock.
struct mailbox {
	pthread_mutex_t lock;
	pthread_cond_t mode_taken;
	struct buffer letters;
	enum watch_mode wanted_mode;
	bool mode_is_new; // The thread has not read wanted_mode yet.
	bool quit;
	bool has_existing; // Some letter holds a HINT_EXISTING.

	bool suspended;
	uint64_t alive_ns; // When the thread last ended a turn, or was told to stop.
	struct watcher_status status;
	struct buffer writer_changes;
};

struct watcher {
	struct mailbox mailbox;
	int mail_fd;
	pthread_t thread;

	// The thread's own.
	struct runtime_commons commons;
	struct search search;
	struct map runtimes; // Of struct watched.
	bool attaching;	     // To processes that existed before they were hinted at.
	bool quit;
};

struct watched {
	pid_t pid;
	struct runtime *runtime;
	bool existing; // It counts for whether the watcher has settled.
};

static void on_found(void *context, pid_t pid, struct runtime *runtime)
{
	struct watcher *watcher = context;
	struct watched *watched = xmalloc(sizeof(*watched));
	*watched = (struct watched){ .pid = pid, .runtime = runtime, .existing = watcher->attaching };
	map_put(&watcher->runtimes, pid, watched);
	runtime_advance(runtime);
}

static void read_letter(struct watcher *watcher, const struct letter *letter)
{
	struct watched *watched = map_get(&watcher->runtimes, letter->pid);
	if (!watched) {
		if (!letter->lost_metadata && watcher->commons.mode != WATCH_STOPPING)
			search_hint(&watcher->search, letter->pid, letter->hint);
		return;
	}
	if (letter->lost_metadata)
		runtime_recover_metadata(watched->runtime);
	else
		runtime_hint(watched->runtime, letter->hint);
	runtime_advance(watched->runtime);
}

static void change_mode(struct watcher *watcher, enum watch_mode mode)
{
	watcher->commons.mode = mode;
	if (mode == WATCH_STOPPING)
		search_clear(&watcher->search);
	struct watched *watched;
	MAP_FOR_EACH(watched, &watcher->runtimes)
		runtime_advance(watched->runtime);
}

static void read_mail(struct watcher *watcher)
{
	eventfd_t ignored;
	eventfd_read(watcher->mail_fd, &ignored);
	struct mailbox *mailbox = &watcher->mailbox;
	pthread_mutex_lock(&mailbox->lock);
	CLEANUP(buffer_free) struct buffer letters = mailbox->letters;
	mailbox->letters = (struct buffer){ 0 };
	watcher->attaching |= mailbox->has_existing;
	mailbox->has_existing = false;
	enum watch_mode mode = mailbox->wanted_mode;
	mailbox->mode_is_new = false;
	watcher->quit = mailbox->quit;
	pthread_mutex_unlock(&mailbox->lock);

	if (mode != watcher->commons.mode)
		change_mode(watcher, mode);
	for (size_t at = 0; at < letters.size; at += sizeof(struct letter))
		read_letter(watcher, (const struct letter *)(letters.data + at));
}

static void hold(struct watcher *watcher, pid_t pid)
{
	struct watched *watched = map_get(&watcher->runtimes, pid);
	if (watcher->commons.mode != WATCH_RUNNING) {
		runtime_release_pid(&watcher->commons, pid);
		if (!watched && watcher->commons.mode == WATCH_SUSPENDED)
			search_hint(&watcher->search, pid, HINT_NEW_THREAD);
	} else if (watched) {
		runtime_hold(watched->runtime);
		runtime_advance(watched->runtime);
	} else {
		search_hold(&watcher->search, pid);
	}
}

static void read_held_pid(struct watcher *watcher)
{
	int fd = watcher->commons.settings->pause_fd;
	pid_t pid;
	ssize_t got = recv(fd, &pid, sizeof(pid), MSG_DONTWAIT);
	if (got == sizeof(pid) && pid > 0)
		hold(watcher, pid);
	else if (got == 0 || (got < 0 && errno != EAGAIN))
		epoll_ctl(watcher->commons.epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static void wait_and_serve(struct watcher *watcher, uint64_t due_ns)
{
	uint64_t now_ns = clock_now_ns();
	int timeout_ms = due_ns <= now_ns ? 0 : MIN((due_ns - now_ns) / NS_PER_MS + 1, MAX_SLEEP_MS);
	struct epoll_event ready[MAX_READY];
	int count = epoll_wait(watcher->commons.epoll_fd, ready, MAX_READY, timeout_ms);
	queue_flush(watcher->commons.queue); // To learn of the room that was made during the wait.
	for (int i = 0; i < count; i++) {
		uint64_t key = ready[i].data.u64;
		struct watched *watched = map_get(&watcher->runtimes, key);
		if (watched)
			runtime_advance(watched->runtime);
		else if (key == KEY_MAIL)
			read_mail(watcher);
		else if (key == KEY_HELD_PIDS)
			read_held_pid(watcher);
	}
}

static void remove_runtime(struct watcher *watcher, struct watched *watched)
{
	pid_t pid = watched->pid;
	bool replaced = runtime_progress(watched->runtime) == RUNTIME_REPLACED;
	bool held = runtime_is_held(watched->runtime);
	runtime_destroy(watched->runtime);
	free(map_remove(&watcher->runtimes, pid));
	if (held)
		hold(watcher, pid);
	else if (replaced && watcher->commons.mode != WATCH_STOPPING)
		search_hint(&watcher->search, pid, HINT_NEW_THREAD);
}

// Advances the runtimes that are due and removes those that have finished. Returns when the next one is due.
static uint64_t tend_runtimes(struct watcher *watcher)
{
	CLEANUP(freep) struct watched **finished = NULL;
	size_t count = 0, capacity = 0;
	uint64_t now_ns = clock_now_ns(), due_ns = UINT64_MAX;
	bool attaching = watcher->search.unsettled_count > 0;
	struct watched *watched;
	MAP_FOR_EACH(watched, &watcher->runtimes) {
		if (runtime_due_ns(watched->runtime) <= now_ns)
			runtime_advance(watched->runtime);
		enum runtime_progress progress = runtime_progress(watched->runtime);
		attaching |= progress == RUNTIME_ATTACHING && watched->existing;
		if (progress >= RUNTIME_FINISHED)
			*ARRAY_PUSH(finished, count, capacity) = watched;
		else
			due_ns = MIN(due_ns, runtime_due_ns(watched->runtime));
	}
	for (size_t i = 0; i < count; i++)
		remove_runtime(watcher, finished[i]);
	watcher->attaching = attaching;
	return due_ns;
}

static bool has_stopped(const struct watcher *watcher)
{
	return watcher->commons.mode == WATCH_STOPPING && !watcher->runtimes.count;
}

static void publish(struct watcher *watcher)
{
	struct runtime_commons *commons = &watcher->commons;
	struct mailbox *mailbox = &watcher->mailbox;
	queue_flush(commons->queue);
	pthread_mutex_lock(&mailbox->lock);
	mailbox->alive_ns = clock_now_ns();
	mailbox->status = (struct watcher_status){
		.settled = !watcher->attaching && !mailbox->has_existing,
		.stopped = has_stopped(watcher),
		.missed_user_events = commons->missed_user_events,
		.recorded_count = commons->recorded_count,
	};
	buffer_put(&mailbox->writer_changes, commons->writer_changes.data, commons->writer_changes.size);
	commons->writer_changes.size = 0;
	mailbox->suspended = commons->mode == WATCH_SUSPENDED && !mailbox->mode_is_new;
	pthread_cond_signal(&mailbox->mode_taken);
	pthread_mutex_unlock(&mailbox->lock);
}

static void *run(void *argument)
{
	struct watcher *watcher = argument;
	uint64_t due_ns = UINT64_MAX;
	while (!watcher->quit || !has_stopped(watcher)) {
		wait_and_serve(watcher, due_ns);
		bool searching = watcher->commons.mode == WATCH_RUNNING;
		if (searching)
			search_advance(&watcher->search, on_found, watcher);
		due_ns = tend_runtimes(watcher);
		if (searching)
			due_ns = MIN(due_ns, watcher->search.due_ns);
		publish(watcher);
	}
	return NULL;
}

static int watch_fd(struct watcher *watcher, int fd, uint64_t key)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = key };
	return epoll_ctl(watcher->commons.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void free_watcher(struct watcher *watcher)
{
	if (!watcher)
		return;
	jobs_destroy(watcher->commons.jobs);
	gaps_free(&watcher->commons.gaps);
	map_free(&watcher->runtimes);
	buffer_free(&watcher->commons.writer_changes);
	event_layouts_destroy(watcher->commons.layouts);
	closep(&watcher->commons.epoll_fd);
	closep(&watcher->mail_fd);
	buffer_free(&watcher->mailbox.letters);
	buffer_free(&watcher->mailbox.writer_changes);
	pthread_cond_destroy(&watcher->mailbox.mode_taken);
	pthread_mutex_destroy(&watcher->mailbox.lock);
	free(watcher);
}

DEFINE_CLEANUP(struct watcher, free_watcher)

int watcher_create(const struct dotnet_settings *settings, const struct user_events *user_events, struct queue *queue,
		   struct watcher **ret, struct error *err)
{
	CLEANUP(free_watcherp) struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	pthread_mutex_init(&watcher->mailbox.lock, NULL);
	pthread_cond_init(&watcher->mailbox.mode_taken, NULL);
	watcher->mailbox.status.settled = true;
	watcher->search.commons = &watcher->commons;
	watcher->commons = (struct runtime_commons){
		.settings = settings,
		.user_events = user_events,
		.queue = queue,
		.layouts = event_layouts_create(settings->types),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.start_unix_ns = clock_to_unix_ns(clock_now_ns()),
	};
	watcher->mail_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watcher->commons.epoll_fd < 0 || watcher->mail_fd < 0 ||
	    watch_fd(watcher, watcher->mail_fd, KEY_MAIL) < 0 ||
	    (settings->pause_fd >= 0 && watch_fd(watcher, settings->pause_fd, KEY_HELD_PIDS) < 0))
		return error_set(err, -errno, "cannot prepare to talk to .NET runtimes");
	int rc = jobs_create(clock_now_ns, &watcher->commons.jobs, err);
	if (rc < 0)
		return rc;
	// Signals are for the recording's thread, so this one and its pool start with all of them blocked.
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	rc = -pthread_create(&watcher->thread, NULL, run, watcher);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (rc < 0)
		return error_set(err, rc, "cannot start the thread that talks to .NET runtimes");
	*ret = TAKE(watcher);
	return 0;
}

bool watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return true;
	pthread_mutex_lock(&watcher->mailbox.lock);
	watcher->mailbox.quit = true;
	pthread_mutex_unlock(&watcher->mailbox.lock);
	watcher_set_mode(watcher, WATCH_STOPPING);
	struct watcher_status status;
	while (!(status = watcher_status(watcher)).stopped)
		usleep(STOP_POLL_US);
	if (status.stuck) {
		// Should the thread come back, it runs on until its next cancellation point. That precedes any I/O on a
		// borrowed descriptor, whose number may have been reused by then.
		pthread_cancel(watcher->thread);
		pthread_detach(watcher->thread);
		return false;
	}
	pthread_join(watcher->thread, NULL);
	free_watcher(watcher);
	return true;
}

static void post(struct watcher *watcher, struct letter letter)
{
	struct mailbox *mailbox = &watcher->mailbox;
	pthread_mutex_lock(&mailbox->lock);
	bool first = !mailbox->letters.size;
	buffer_put(&mailbox->letters, &letter, sizeof(letter));
	if (!letter.lost_metadata && letter.hint == HINT_EXISTING) {
		mailbox->has_existing = true;
		mailbox->status.settled = false;
	}
	pthread_mutex_unlock(&mailbox->lock);
	if (first)
		eventfd_write(watcher->mail_fd, 1);
}

void watcher_hint(struct watcher *watcher, pid_t pid, enum dotnet_hint hint)
{
	post(watcher, (struct letter){ .pid = pid, .hint = hint });
}

void watcher_recover_metadata(struct watcher *watcher, pid_t pid)
{
	post(watcher, (struct letter){ .pid = pid, .lost_metadata = true });
}

void watcher_set_mode(struct watcher *watcher, enum watch_mode mode)
{
	struct mailbox *mailbox = &watcher->mailbox;
	struct timespec limit;
	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += SUSPEND_WAIT_S;
	pthread_mutex_lock(&mailbox->lock);
	if (mailbox->wanted_mode != WATCH_STOPPING) {
		mailbox->wanted_mode = mode;
		mailbox->alive_ns = clock_now_ns();
	}
	mailbox->mode_is_new = true;
	mailbox->suspended = false;
	eventfd_write(watcher->mail_fd, 1);
	while (mailbox->wanted_mode == WATCH_SUSPENDED && !mailbox->suspended)
		if (pthread_cond_clockwait(&mailbox->mode_taken, &mailbox->lock, CLOCK_MONOTONIC, &limit) != 0)
			break;
	pthread_mutex_unlock(&mailbox->lock);
}

struct watcher_status watcher_status(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->mailbox.lock);
	struct watcher_status status = watcher->mailbox.status;
	status.stuck = watcher->mailbox.wanted_mode == WATCH_STOPPING && !status.stopped &&
		       clock_now_ns() > watcher->mailbox.alive_ns + STUCK_AFTER_NS;
	status.stopped |= status.stuck;
	pthread_mutex_unlock(&watcher->mailbox.lock);
	return status;
}

struct buffer watcher_take_writer_changes(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->mailbox.lock);
	struct buffer changes = watcher->mailbox.writer_changes;
	watcher->mailbox.writer_changes = (struct buffer){ 0 };
	pthread_mutex_unlock(&watcher->mailbox.lock);
	return changes;
}

const struct gaps *watcher_gaps(const struct watcher *watcher)
{
	return &watcher->commons.gaps;
}
