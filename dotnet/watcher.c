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
#define IDLE_NS (20 * NS_PER_MS)
#define GATHER_US 1000
// In epoll's data, where every other value is a pid.
#define KEY_MAILBOX UINT64_MAX
#define KEY_HELD_PIDS (UINT64_MAX - 1)

struct process_message {
	pid_t pid;
	bool lost_metadata; // If false, the message is a hint.
	enum dotnet_hint hint;
	uint64_t start_ns; // If not 0, the message is of a runtime's start instead.
	char name[COMM_SIZE];
};

// The state that both threads use, under the lock.
struct watcher_mailbox {
	pthread_mutex_t lock;
	pthread_cond_t mode_applied;
	struct buffer messages;
	enum watch_mode wanted_mode;
	bool mode_is_new; // The thread has not read wanted_mode yet.
	bool quit;
	bool has_existing; // Some message holds a HINT_EXISTING.

	bool suspended;
	uint64_t alive_ns; // When the thread last went round its loop, or was told to stop.
	struct watcher_status status;
	struct buffer writer_changes;
};

struct runtime_watcher {
	struct watcher_mailbox mailbox;
	int mailbox_fd;
	pthread_t thread;

	// Only the watcher's thread uses these.
	struct runtime_shared shared;
	struct runtime_search search;
	struct map runtimes; // Of struct watched_runtime, by pid.
	bool attaching;	     // Some process of a HINT_EXISTING has not settled.
	bool quit;
};

struct watched_runtime {
	pid_t pid;
	struct dotnet_runtime *runtime;
	bool existing; // The watcher has not settled until this runtime has.
};

static void on_found(void *context, pid_t pid, struct dotnet_runtime *runtime)
{
	struct runtime_watcher *watcher = context;
	struct watched_runtime *watched = xmalloc(sizeof(*watched));
	*watched = (struct watched_runtime){ .pid = pid, .runtime = runtime, .existing = watcher->attaching };
	map_put(&watcher->runtimes, pid, watched);
	runtime_advance(runtime);
}

static void handle_message(struct runtime_watcher *watcher, const struct process_message *message)
{
	struct watched_runtime *watched = map_get(&watcher->runtimes, message->pid);
	if (message->start_ns) {
		if (watched)
			runtime_set_start(watched->runtime, message->start_ns);
		else if (watcher->shared.mode != WATCH_STOPPING)
			search_hint_start(&watcher->search, message->pid, message->name, message->start_ns);
		return;
	}
	if (!watched) {
		if (!message->lost_metadata && watcher->shared.mode != WATCH_STOPPING)
			search_hint(&watcher->search, message->pid, message->hint);
		return;
	}
	if (message->lost_metadata)
		runtime_recover_metadata(watched->runtime);
	else
		runtime_hint(watched->runtime, message->hint);
	runtime_advance(watched->runtime);
}

static void read_mailbox(struct runtime_watcher *watcher)
{
	eventfd_t ignored;
	eventfd_read(watcher->mailbox_fd, &ignored);
	struct watcher_mailbox *mailbox = &watcher->mailbox;
	pthread_mutex_lock(&mailbox->lock);
	CLEANUP(buffer_free) struct buffer messages = mailbox->messages;
	mailbox->messages = (struct buffer){ 0 };
	watcher->attaching |= mailbox->has_existing;
	mailbox->has_existing = false;
	enum watch_mode mode = mailbox->wanted_mode;
	mailbox->mode_is_new = false;
	watcher->quit = mailbox->quit;
	pthread_mutex_unlock(&mailbox->lock);

	if (mode != watcher->shared.mode) {
		watcher->shared.mode = mode;
		if (mode == WATCH_STOPPING)
			search_clear(&watcher->search);
		struct watched_runtime *watched;
		MAP_FOR_EACH(watched, &watcher->runtimes)
			runtime_advance(watched->runtime);
	}
	for (size_t at = 0; at < messages.size; at += sizeof(struct process_message))
		handle_message(watcher, (const struct process_message *)(messages.data + at));
}

static void handle_held_pid(struct runtime_watcher *watcher, pid_t pid)
{
	struct watched_runtime *watched = map_get(&watcher->runtimes, pid);
	if (watcher->shared.mode != WATCH_RUNNING) {
		runtime_release_pid(&watcher->shared, pid);
		if (!watched && watcher->shared.mode == WATCH_SUSPENDED)
			search_hint(&watcher->search, pid, HINT_NEW_THREAD);
	} else if (watched) {
		runtime_hold(watched->runtime);
		runtime_advance(watched->runtime);
	} else {
		search_hold(&watcher->search, pid);
	}
}

static void read_held_pid(struct runtime_watcher *watcher)
{
	int fd = watcher->shared.settings->pause_fd;
	pid_t pid;
	ssize_t got = recv(fd, &pid, sizeof(pid), MSG_DONTWAIT);
	if (got == sizeof(pid) && pid > 0)
		handle_held_pid(watcher, pid);
	else if (got == 0 || (got < 0 && errno != EAGAIN))
		epoll_ctl(watcher->shared.epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static void wait_and_serve(struct runtime_watcher *watcher, uint64_t due_ns)
{
	uint64_t now_ns = clock_now_ns();
	int timeout_ms = due_ns <= now_ns ? 0 : MIN((due_ns - now_ns) / NS_PER_MS + 1, MAX_SLEEP_MS);
	struct epoll_event ready[MAX_READY];
	int count = epoll_wait(watcher->shared.epoll_fd, ready, MAX_READY, timeout_ms);
	// A runtime sends each block in a dozen tiny writes. Waking for each would cost both sides more than the
	// events.
	if (count == 1 && ready[0].data.u64 < KEY_HELD_PIDS && clock_now_ns() >= now_ns + IDLE_NS)
		usleep(GATHER_US);
	queue_flush(watcher->shared.queue); // To learn of the room that was made during the wait.
	for (int i = 0; i < count; i++) {
		uint64_t key = ready[i].data.u64;
		struct watched_runtime *watched = map_get(&watcher->runtimes, key);
		if (watched)
			runtime_advance(watched->runtime);
		else if (key == KEY_MAILBOX)
			read_mailbox(watcher);
		else if (key == KEY_HELD_PIDS)
			read_held_pid(watcher);
	}
}

static void remove_runtime(struct runtime_watcher *watcher, struct watched_runtime *watched)
{
	pid_t pid = watched->pid;
	bool replaced = runtime_progress(watched->runtime) == RUNTIME_REPLACED;
	bool held = runtime_is_held(watched->runtime);
	runtime_destroy(watched->runtime);
	free(map_remove(&watcher->runtimes, pid));
	if (held)
		handle_held_pid(watcher, pid);
	else if (replaced && watcher->shared.mode != WATCH_STOPPING)
		search_hint(&watcher->search, pid, HINT_NEW_THREAD);
}

// Advances the runtimes that are due and removes those that have finished. Returns when the next one is due.
static uint64_t advance_due_runtimes(struct runtime_watcher *watcher)
{
	CLEANUP(freep) struct watched_runtime **finished = NULL;
	size_t count = 0, capacity = 0;
	uint64_t now_ns = clock_now_ns(), due_ns = UINT64_MAX;
	bool attaching = watcher->search.unsettled_count > 0;
	struct watched_runtime *watched;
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

static bool has_stopped(const struct runtime_watcher *watcher)
{
	return watcher->shared.mode == WATCH_STOPPING && !watcher->runtimes.count;
}

static void publish_status(struct runtime_watcher *watcher)
{
	struct runtime_shared *shared = &watcher->shared;
	struct watcher_mailbox *mailbox = &watcher->mailbox;
	queue_flush(shared->queue);
	pthread_mutex_lock(&mailbox->lock);
	mailbox->alive_ns = clock_now_ns();
	mailbox->status = (struct watcher_status){
		.settled = !watcher->attaching && !mailbox->has_existing,
		.stopped = has_stopped(watcher),
		.missed_user_events = shared->missed_user_events,
		.recorded_count = shared->recorded_count,
		.sourceless_count = shared->sourceless_count,
		.answered_meters = shared->answered_meters,
	};
	buffer_put(&mailbox->writer_changes, shared->writer_changes.data, shared->writer_changes.size);
	shared->writer_changes.size = 0;
	mailbox->suspended = shared->mode == WATCH_SUSPENDED && !mailbox->mode_is_new;
	pthread_cond_signal(&mailbox->mode_applied);
	pthread_mutex_unlock(&mailbox->lock);
}

static void *run_watcher(void *argument)
{
	struct runtime_watcher *watcher = argument;
	uint64_t due_ns = UINT64_MAX;
	while (!watcher->quit || !has_stopped(watcher)) {
		wait_and_serve(watcher, due_ns);
		bool searching = watcher->shared.mode == WATCH_RUNNING;
		if (searching)
			search_advance(&watcher->search, on_found, watcher);
		due_ns = advance_due_runtimes(watcher);
		if (searching)
			due_ns = MIN(due_ns, watcher->search.due_ns);
		publish_status(watcher);
	}
	return NULL;
}

static int watch_fd(struct runtime_watcher *watcher, int fd, uint64_t key)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = key };
	return epoll_ctl(watcher->shared.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void free_watcher(struct runtime_watcher *watcher)
{
	if (!watcher)
		return;
	jobs_destroy(watcher->shared.jobs);
	map_free(&watcher->runtimes);
	buffer_free(&watcher->shared.writer_changes);
	event_layouts_destroy(watcher->shared.layouts);
	closep(&watcher->shared.epoll_fd);
	closep(&watcher->mailbox_fd);
	buffer_free(&watcher->mailbox.messages);
	buffer_free(&watcher->mailbox.writer_changes);
	pthread_cond_destroy(&watcher->mailbox.mode_applied);
	pthread_mutex_destroy(&watcher->mailbox.lock);
	free(watcher);
}

DEFINE_CLEANUP(struct runtime_watcher, free_watcher)

int watcher_create(const struct dotnet_settings *settings, const struct user_events *user_events,
		   struct dotnet_queue *queue, struct runtime_watcher **ret, struct error *err)
{
	CLEANUP(free_watcherp) struct runtime_watcher *watcher = xcalloc(1, sizeof(*watcher));
	pthread_mutex_init(&watcher->mailbox.lock, NULL);
	pthread_cond_init(&watcher->mailbox.mode_applied, NULL);
	watcher->mailbox.status.settled = true;
	watcher->search.shared = &watcher->shared;
	watcher->shared = (struct runtime_shared){
		.settings = settings,
		.user_events = user_events,
		.queue = queue,
		.layouts = event_layouts_create(settings->types),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.start_unix_ns = clock_to_unix_ns(clock_now_ns()),
	};
	watcher->mailbox_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watcher->shared.epoll_fd < 0 || watcher->mailbox_fd < 0 ||
	    watch_fd(watcher, watcher->mailbox_fd, KEY_MAILBOX) < 0 ||
	    (settings->pause_fd >= 0 && watch_fd(watcher, settings->pause_fd, KEY_HELD_PIDS) < 0))
		return error_set(err, -errno, "cannot prepare to talk to .NET runtimes");
	int rc = jobs_create(clock_now_ns, &watcher->shared.jobs, err);
	if (rc < 0)
		return rc;
	// Signals are for the recording's thread, so this one and its pool start with all of them blocked.
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	rc = -pthread_create(&watcher->thread, NULL, run_watcher, watcher);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (rc < 0)
		return error_set(err, rc, "cannot start the thread that talks to .NET runtimes");
	*ret = TAKE(watcher);
	return 0;
}

bool watcher_destroy(struct runtime_watcher *watcher)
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

static void post_message(struct runtime_watcher *watcher, struct process_message message)
{
	struct watcher_mailbox *mailbox = &watcher->mailbox;
	pthread_mutex_lock(&mailbox->lock);
	bool first = !mailbox->messages.size;
	buffer_put(&mailbox->messages, &message, sizeof(message));
	if (!message.lost_metadata && !message.start_ns && message.hint == HINT_EXISTING) {
		mailbox->has_existing = true;
		mailbox->status.settled = false;
	}
	pthread_mutex_unlock(&mailbox->lock);
	if (first)
		eventfd_write(watcher->mailbox_fd, 1);
}

void watcher_hint(struct runtime_watcher *watcher, pid_t pid, enum dotnet_hint hint)
{
	post_message(watcher, (struct process_message){ .pid = pid, .hint = hint });
}

void watcher_hint_start(struct runtime_watcher *watcher, pid_t pid, const char *name, uint64_t time_ns)
{
	struct process_message message = { .pid = pid, .start_ns = time_ns };
	strncpy(message.name, name, sizeof(message.name) - 1);
	post_message(watcher, message);
}

void watcher_recover_metadata(struct runtime_watcher *watcher, pid_t pid)
{
	post_message(watcher, (struct process_message){ .pid = pid, .lost_metadata = true });
}

void watcher_set_mode(struct runtime_watcher *watcher, enum watch_mode mode)
{
	struct watcher_mailbox *mailbox = &watcher->mailbox;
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
	eventfd_write(watcher->mailbox_fd, 1);
	while (mailbox->wanted_mode == WATCH_SUSPENDED && !mailbox->suspended)
		if (pthread_cond_clockwait(&mailbox->mode_applied, &mailbox->lock, CLOCK_MONOTONIC, &limit) != 0)
			break;
	pthread_mutex_unlock(&mailbox->lock);
}

struct watcher_status watcher_status(struct runtime_watcher *watcher)
{
	pthread_mutex_lock(&watcher->mailbox.lock);
	struct watcher_status status = watcher->mailbox.status;
	status.stuck = watcher->mailbox.wanted_mode == WATCH_STOPPING && !status.stopped &&
		       clock_now_ns() > watcher->mailbox.alive_ns + STUCK_AFTER_NS;
	status.stopped |= status.stuck;
	pthread_mutex_unlock(&watcher->mailbox.lock);
	return status;
}

struct buffer watcher_take_writer_changes(struct runtime_watcher *watcher)
{
	pthread_mutex_lock(&watcher->mailbox.lock);
	struct buffer changes = watcher->mailbox.writer_changes;
	watcher->mailbox.writer_changes = (struct buffer){ 0 };
	pthread_mutex_unlock(&watcher->mailbox.lock);
	return changes;
}
