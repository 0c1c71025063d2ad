#include "record/continuous/file_store.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "linux/clock.h"
#include "record/continuous/file_command.h"
#include "record/continuous/ledger.h"
#include "record/continuous/series_file.h"

#define FIRST_PAUSE_NS (2 * NS_PER_S)
#define LONGEST_PAUSE_NS (300 * NS_PER_S)
#define CHECKS_PER_FILE 16 // With each new file, this many others are checked to be still there.
#define WAIT_STEP_NS (20 * NS_PER_MS)
#define GIVE_UP_NS (2 * NS_PER_S)
#define MAX_LAST_FAILURES 2 // Once the recording has ended.
#define COMMAND_PRIORITY 10

struct stored_file {
	struct ledger_entry entry;
	uint64_t modified_ns;
	uint64_t last_try; // 0 for a new file that has had none. Of the others, the lowest is next.
};

struct file_store {
	struct file_store_settings settings; // Its strings are the store's.
	struct notices notices;
	pthread_t thread;
	bool has_thread;
	int cancel_fd;
	_Atomic unsigned custody_count;
	_Atomic uint64_t bytes;

	// Its holder may wait for the disk, so the main thread never takes it while it records.
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ledger ledger;
	bool has_adopted;
	struct stored_file **files; // The oldest first.
	size_t count, capacity, checked_count;
	struct stored_file *in_use; // By the command.
	uint64_t try_count, retry_ns, pause_ns;
	uint64_t spared_bytes; // While files fail on a full disk: how much is not deleted to make room.
	_Atomic size_t due_count;
	_Atomic bool is_ending, is_cancelled;
};

struct store_custody {
	struct file_custody custody;
	struct file_store *store;
	struct ledger_entry entry;
	uint64_t unix_offset_ns;
};

static char *path_of(const struct file_store *store, const char *name, const char *extension)
{
	const char *folder = store->settings.folder;
	return xasprintf("%s%s%s%s", folder ?: "", folder ? "/" : "", name, extension);
}

// Whatever else has its name now is not ours.
static bool is_there(const struct file_store *store, const struct ledger_entry *entry, struct stat *ret)
{
	CLEANUP(freep) char *path = path_of(store, entry->name, "");
	return lstat(path, ret) == 0 && S_ISREG(ret->st_mode) && (uint64_t)ret->st_size == entry->size;
}

// Takes over the entry's name.
static void add(struct file_store *store, struct ledger_entry entry, const struct stat *status, uint64_t last_try)
{
	struct stored_file file = { entry, status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec, last_try };
	*ARRAY_PUSH(store->files, store->count, store->capacity) = xmemdup(&file, sizeof(file));
	store->bytes += entry.size;
	store->due_count += entry.state == FILE_DUE;
	pthread_cond_broadcast(&store->changed);
}

static void forget(struct file_store *store, size_t index)
{
	struct stored_file *file = store->files[index];
	ledger_change(&store->ledger, &file->entry, NULL);
	store->bytes -= file->entry.size;
	store->due_count -= file->entry.state == FILE_DUE;
	memmove(store->files + index, store->files + index + 1, (--store->count - index) * sizeof(*store->files));
	free(file->entry.name);
	free(file);
}

// Returns whether it has gone.
static bool forget_if_gone(struct file_store *store, const struct stored_file *file)
{
	struct stat status;
	if (is_there(store, &file->entry, &status))
		return false;
	size_t index = store->count - 1;
	while (store->files[index] != file)
		index--;
	forget(store, index);
	return true;
}

// Deletes the oldest files, or only those that are done, until the rest fit.
static void prune_pass(struct file_store *store, uint64_t max_bytes, bool only_done)
{
	for (size_t i = 0; store->bytes > max_bytes && i + 1 < store->count;) {
		struct stored_file *file = store->files[i];
		if (file == store->in_use || (only_done && file->entry.state != FILE_DONE)) {
			i++;
			continue;
		}
		if (forget_if_gone(store, file))
			continue;
		CLEANUP(freep) char *path = path_of(store, file->entry.name, "");
		if (unlink(path) < 0)
			notices_add(&store->notices, "--keep cannot delete %s: %m", path);
		else if (store->settings.continuous.on_file && file->entry.state == FILE_DUE)
			notices_add(&store->notices, "--keep deleted %s before --on-file had succeeded on it", path);
		forget(store, i);
	}
}

static void prune(struct file_store *store, bool is_disk_full)
{
	const struct continuous_settings *settings = &store->settings.continuous;
	if (!settings->keep_bytes || !store->count)
		return;
	// The file that is being written will be about as large as the last.
	uint64_t reserve = settings->rotate_ns ? store->files[store->count - 1]->entry.size : 0;
	uint64_t max_bytes = settings->keep_bytes - MIN(settings->keep_bytes, reserve), bytes = store->bytes;
	uint64_t room = 0; // For two more files.
	for (size_t i = 0; is_disk_full && i < store->count; i++)
		room = MAX(room, 2 * store->files[i]->entry.size + TRACE_FILE_RESERVE);
	if (room && (!store->spared_bytes || bytes >= store->spared_bytes + room))
		max_bytes = MIN(max_bytes, bytes - MIN(bytes, room));
	if (settings->on_file)
		prune_pass(store, max_bytes, true);
	prune_pass(store, max_bytes, false);
}

// Gives NAME.part its final name, and enters that. end_unix_ns is 0 if unknown. Returns false, and has removed the
// entry, if there is no such file.
static bool complete(struct file_store *store, struct ledger_entry *entry, bool is_whole, uint64_t end_unix_ns,
		     struct stat *ret)
{
	CLEANUP(freep) char *part = path_of(store, entry->name, PART_EXTENSION);
	CLEANUP(closep) int fd = open(part, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, ret) < 0 || !S_ISREG(ret->st_mode) || ret->st_uid != store->settings.owner) {
		ledger_change(&store->ledger, entry, NULL);
		return false;
	}
	// A killed recorder's file ends before it was last written, and still has the room that was allocated ahead.
	series_file_correct_end(fd, end_unix_ns ?: ret->st_mtim.tv_sec * NS_PER_S + ret->st_mtim.tv_nsec, end_unix_ns);
	if (!end_unix_ns)
		(void)!ftruncate(fd, ret->st_size);
	struct ledger_entry due = { is_whole ? xstrdup(entry->name) : series_file_unfinished_name(entry->name),
				    ret->st_size, FILE_DUE };
	CLEANUP(freep) char *path = path_of(store, due.name, "");
	// In this order, a kill at any moment leaves an entry for whichever name the file has.
	ledger_change(&store->ledger, NULL, &due);
	if (rename(part, path) < 0) {
		notices_add(&store->notices, "Cannot rename %s: %m", part);
		ledger_change(&store->ledger, &due, NULL);
		free(due.name);
		return false;
	}
	ledger_change(&store->ledger, entry, NULL);
	free(entry->name);
	*entry = due;
	return true;
}

static void adopt_entry(void *context, struct ledger_entry entry)
{
	struct file_store *store = context;
	struct stat status;
	bool is_trace = fnmatch("*" TRACE_EXTENSION, entry.name, 0) == 0,
	     was_open = is_trace && entry.state == FILE_OPEN;
	// Under sudo, any program of that user's can write the ledger, and must not get at others' files through it.
	uid_t owner = store->settings.owner;
	if (was_open ? complete(store, &entry, false, 0, &status)
		     : is_trace && is_there(store, &entry, &status) && (owner == geteuid() || status.st_uid == owner)) {
		add(store, entry, &status, 1);
		return;
	}
	if (!was_open)
		ledger_change(&store->ledger, &entry, NULL);
	free(entry.name);
}

static int compare_oldest_first(const void *left, const void *right)
{
	const struct stored_file *a = *(struct stored_file *const *)left, *b = *(struct stored_file *const *)right;
	if (a->modified_ns != b->modified_ns)
		return a->modified_ns < b->modified_ns ? -1 : 1;
	return strcmp(a->entry.name, b->entry.name);
}

// The folder or its ledger may have been deleted, or the disk may have been too full for them.
static void open_ledger(struct file_store *store)
{
	struct error ignored;
	bool is_new, may_adopt = !store->has_adopted;
	store->has_adopted = true;
	if (!store->settings.folder || output_folder_create(store->settings.folder) < 0 ||
	    ledger_open(&store->ledger, &is_new, &ignored) < 0)
		return;
	for (size_t i = 0; is_new && i < store->count; i++)
		ledger_change(&store->ledger, NULL, &store->files[i]->entry);
	if (!may_adopt)
		return;
	ledger_adopt(&store->ledger, adopt_entry, store);
	if (store->count)
		qsort(store->files, store->count, sizeof(*store->files), compare_oldest_first);
	prune(store, false);
}

static void claim(struct file_custody *custody)
{
	struct store_custody *held = (struct store_custody *)custody;
	pthread_mutex_lock(&held->store->lock);
	open_ledger(held->store);
	ledger_change(&held->store->ledger, NULL, &held->entry);
	pthread_mutex_unlock(&held->store->lock);
}

static char *hand_over(struct file_custody *custody, uint64_t end_ns, bool is_whole, int failure)
{
	CLEANUP(freep) struct store_custody *held = (struct store_custody *)custody;
	struct file_store *store = held->store;
	char *path = NULL;
	struct stat status;
	pthread_mutex_lock(&store->lock);
	for (int i = 0; i < CHECKS_PER_FILE && store->count; i++) {
		const struct stored_file *file = store->files[store->checked_count++ % store->count];
		if (file != store->in_use)
			forget_if_gone(store, file);
	}
	if (complete(store, &held->entry, is_whole && !failure, end_ns ? end_ns + held->unix_offset_ns : 0, &status)) {
		path = path_of(store, held->entry.name, "");
		add(store, held->entry, &status, 0);
	} else {
		free(held->entry.name);
	}
	bool is_disk_full = failure == -ENOSPC || failure == -EDQUOT;
	prune(store, is_disk_full);
	// A runaway log takes whatever room is made, and must not cost the record of how it began.
	store->spared_bytes = is_disk_full ? store->spared_bytes ?: store->bytes / 2 : 0;
	pthread_mutex_unlock(&store->lock);
	store->custody_count--;
	return path;
}

static void give_up(struct file_custody *custody)
{
	CLEANUP(freep) struct store_custody *held = (struct store_custody *)custody;
	free(held->entry.name);
	held->store->custody_count--;
}

struct file_custody *file_store_expect(struct file_store *store, const char *name, uint64_t unix_offset_ns)
{
	struct store_custody *held = xmalloc(sizeof(*held));
	*held = (struct store_custody){
		{ claim, hand_over, give_up }, store, { xstrdup(name), 0, FILE_OPEN }, unix_offset_ns
	};
	store->custody_count++;
	return &held->custody;
}

void file_store_add(struct file_store *store, const char *path)
{
	struct stat status;
	pthread_mutex_lock(&store->lock);
	if (lstat(path, &status) == 0)
		add(store, (struct ledger_entry){ xstrdup(path), status.st_size, FILE_DUE }, &status, 0);
	pthread_mutex_unlock(&store->lock);
}

static struct stored_file *next_due(const struct file_store *store)
{
	struct stored_file *next = NULL;
	for (size_t i = store->count, seen = 0; seen < store->due_count && i--;) {
		struct stored_file *file = store->files[i];
		seen += file->entry.state == FILE_DUE;
		if (file->entry.state == FILE_DUE && (!next || file->last_try <= next->last_try))
			next = file;
	}
	return next;
}

// Lets go of the lock while the command runs. Returns whether it succeeded.
static bool run_command(struct file_store *store, struct stored_file *file)
{
	const struct continuous_settings *settings = &store->settings.continuous;
	CLEANUP(freep) char *path = path_of(store, file->entry.name, "");
	CLEANUP(buffer_free) struct buffer output = { 0 };
	struct error err;
	store->in_use = file;
	pthread_mutex_unlock(&store->lock);
	int rc = file_command_run(&(struct file_command){ settings->on_file, settings->on_file_timeout_ns,
							  store->cancel_fd, store->settings.command_pid },
				  path, &output, &err);
	notices_add_output(&store->notices, "--on-file: ", &output);
	if (rc < 0)
		notices_add(&store->notices, "--on-file failed on %s: %s", path, err.cause);
	pthread_mutex_lock(&store->lock);
	store->in_use = NULL;
	return rc == 0;
}

// Returns whether the command succeeded.
static bool ship(struct file_store *store, struct stored_file *file)
{
	bool is_retry = file->last_try, is_done = run_command(store, file);
	file->last_try = ++store->try_count;
	if (is_done) {
		struct ledger_entry due = file->entry;
		file->entry.state = FILE_DONE;
		ledger_change(&store->ledger, &due, &file->entry);
		store->due_count--;
	}
	if (is_retry)
		store->pause_ns = is_done ? FIRST_PAUSE_NS : MIN(2 * store->pause_ns, LONGEST_PAUSE_NS);
	if (is_done) // Whatever was down may be up again.
		store->retry_ns = 0;
	else if (is_retry || !store->retry_ns)
		store->retry_ns = clock_now_ns() + store->pause_ns;
	forget_if_gone(store, file);
	prune(store, false);
	return is_done;
}

static void *run_store(void *argument)
{
	struct file_store *store = argument;
	pthread_setname_np(pthread_self(), "rec-trace files");
	pthread_mutex_lock(&store->lock);
	open_ledger(store);
	// The command inherits it, and must not have the recorder's high one.
	setpriority(PRIO_PROCESS, gettid(), MAX(getpriority(PRIO_PROCESS, gettid()), COMMAND_PRIORITY));
	unsigned last_failures = 0;
	while (store->settings.continuous.on_file && !store->is_cancelled && last_failures < MAX_LAST_FAILURES) {
		bool is_ending = store->is_ending;
		struct stored_file *file = next_due(store);
		uint64_t now_ns = clock_now_ns();
		if (!file && is_ending)
			break;
		if (!file) {
			pthread_cond_wait(&store->changed, &store->lock);
		} else if (file->last_try && !is_ending && now_ns < store->retry_ns) {
			struct timespec deadline = clock_deadline(store->retry_ns - now_ns);
			pthread_cond_timedwait(&store->changed, &store->lock, &deadline);
		} else if (!forget_if_gone(store, file) && !ship(store, file)) {
			last_failures += is_ending;
		}
	}
	pthread_mutex_unlock(&store->lock);
	return NULL;
}

// In a folder like /tmp, anyone can make the output folder first, and later put a link in place of a finished file.
static int refuse_planted_folder(const char *folder, uid_t owner, struct error *err)
{
	CLEANUP(freep) char *path = xstrdup(folder);
	struct stat status, parent;
	for (char *slash; (slash = strrchr(path, '/')) && lstat(path, &status) == 0;) {
		*slash = '\0';
		if (stat(*path ? path : "/", &parent) < 0 || !(parent.st_mode & S_ISVTX) ||
		    !(parent.st_mode & S_IWOTH) || !status.st_uid || status.st_uid == owner ||
		    status.st_uid == geteuid() || status.st_uid == parent.st_uid)
			continue;
		*slash = '/';
		error_say(err, ERROR_INPUT, -EPERM,
			  "%s is another user's, who could make --on-file run on a file of their choice", path);
		error_advise(err, "Choose a folder of your own with --output.");
		return -EPERM;
	}
	return 0;
}

int file_store_create(const struct file_store_settings *settings, struct file_store **ret, struct error *err)
{
	struct file_store *store = xmalloc(sizeof(*store));
	*store = (struct file_store){ .settings = *settings,
				      .cancel_fd = eventfd(0, EFD_CLOEXEC),
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .changed = PTHREAD_COND_INITIALIZER,
				      .try_count = 1,
				      .pause_ns = FIRST_PAUSE_NS };
	int rc = store->cancel_fd < 0 ? error_set(err, -errno, "cannot create an eventfd") : 0;
	const char *command = settings->continuous.on_file;
	store->settings.folder = settings->folder ? xstrdup(settings->folder) : NULL;
	store->settings.continuous.on_file = command ? xstrdup(command) : NULL;
	ledger_init(&store->ledger, store->settings.folder, settings->owner);
	bool is_new;
	if (rc == 0 && command)
		rc = file_command_check(err);
	if (rc == 0 && command && settings->folder)
		rc = refuse_planted_folder(settings->folder, settings->owner, err);
	if (rc == 0 && settings->folder)
		rc = ledger_open(&store->ledger, &is_new, err);
	if (rc < 0) {
		file_store_destroy(store);
		return rc;
	}
	*ret = store;
	return 0;
}

int file_store_start(struct file_store *store, struct error *err)
{
	if (store->settings.continuous.on_file) // If it were ignored, the kernel would discard the command's status.
		signal(SIGCHLD, SIG_DFL);
	int rc = -pthread_create(&store->thread, NULL, run_store, store);
	store->has_thread = rc == 0;
	return rc < 0 ? error_set(err, rc, "cannot start a thread to look after the files") : 0;
}

// Without interrupts, it cancels the command at once. A disk that hangs can keep the thread for ever.
static void end_thread(struct file_store *store, const struct interrupts *interrupts)
{
	store->is_ending = true;
	for (uint64_t give_up_ns = UINT64_MAX; store->has_thread && clock_now_ns() < give_up_ns;) {
		if (!store->is_cancelled && (!interrupts || interrupts_count(interrupts) >= INTERRUPTS_TO_GIVE_UP)) {
			store->is_cancelled = true;
			eventfd_write(store->cancel_fd, 1);
			give_up_ns = clock_now_ns() + GIVE_UP_NS;
		}
		pthread_cond_broadcast(&store->changed); // At each step, since one without the lock can be missed.
		struct timespec deadline = clock_deadline(WAIT_STEP_NS);
		store->has_thread = pthread_timedjoin_np(store->thread, NULL, &deadline) != 0;
	}
}

int file_store_finish(struct file_store *store, const struct interrupts *interrupts, struct error *err)
{
	end_thread(store, interrupts);
	size_t count = store->due_count;
	if (!count || !store->settings.continuous.on_file)
		return 0;
	int rc = error_say(err, ERROR_FAILED, store->is_cancelled ? -EINTR : -ECHILD,
			   "--on-file has not succeeded on %zu file%s", count, count == 1 ? "" : "s");
	if (store->settings.folder)
		error_advise(err, "The next recording to %s with --on-file tries again.", store->settings.folder);
	else
		error_advise(err, "The trace is kept. Run the command on it yourself.");
	return rc;
}

void file_store_destroy(struct file_store *store)
{
	if (!store)
		return;
	if (!store->is_cancelled)
		end_thread(store, NULL);
	if (store->has_thread || store->custody_count) // A thread that is stuck keeps the struct.
		return;
	for (size_t i = 0; i < store->count; i++) {
		free(store->files[i]->entry.name);
		free(store->files[i]);
	}
	free(store->files);
	ledger_close(&store->ledger);
	notices_free(&store->notices);
	closep(&store->cancel_fd);
	free((char *)store->settings.folder);
	free((char *)store->settings.continuous.on_file);
	free(store);
}

uint64_t file_store_bytes(const struct file_store *store)
{
	return store->bytes;
}

struct notices *file_store_notices(struct file_store *store)
{
	return &store->notices;
}
