#include "linux/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/open_files.h"
#include "base/text.h"
#include "base/timespec.h"
#include "linux/clock.h"

#define MAX_FILE_SIZE (64 << 20)
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU // The kernel's PROC_PID_INIT_INO.
#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

struct proc_path {
	char text[128];
};

static struct proc_path path_of(pid_t pid, const char *name)
{
	struct proc_path path;
	if (pid)
		snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	else
		snprintf(path.text, sizeof(path.text), "/proc/self/%s", name);
	return path;
}

// Asking for a link takes none of the process's locks.
static int check_has_memory(pid_t tid)
{
	struct proc_path path = path_of(tid, "exe");
	char first;
	return readlink(path.text, &first, 1) < 0 ? -errno : 0;
}

pid_t proc_live_thread(pid_t pid)
{
	if (!pid || check_has_memory(pid) == 0)
		return pid;
	size_t count;
	CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &count);
	for (size_t i = 0; i < count; i++)
		if (tids[i] != pid && check_has_memory(tids[i]) != -ENOENT)
			return tids[i];
	return pid;
}

// The path of what the threads of a process share. /proc/TID is not listed, but has all that /proc/PID has.
static struct proc_path shared_path_of(pid_t pid, const char *name)
{
	return path_of(text_starts_with(name, "task/") ? pid : proc_live_thread(pid), name);
}

int proc_read(pid_t pid, const char *name, struct buffer *out)
{
	struct proc_path path = shared_path_of(pid, name);
	return file_read_all(AT_FDCWD, path.text, MAX_FILE_SIZE, out);
}

int proc_open(pid_t pid, const char *name, int flags)
{
	struct proc_path path = shared_path_of(pid, name);
	return open_files_check(open(path.text, flags | O_CLOEXEC));
}

int proc_open_root(pid_t pid)
{
	return proc_open(pid, "root", O_PATH | O_DIRECTORY);
}

char *proc_read_link(pid_t pid, const char *name)
{
	struct proc_path path = shared_path_of(pid, name);
	char target[PATH_MAX];
	ssize_t length = readlink(path.text, target, sizeof(target));
	return length > 0 ? xstrndup(target, length) : NULL;
}

// The last number on the line that starts with label.
static long last_number(const char *status, const char *label, long fallback)
{
	const char *line = strstr(status, label);
	if (!line)
		return fallback;
	const char *tab = memrchr(line, '\t', strchrnul(line + 1, '\n') - line);
	return tab ? strtol(tab, NULL, 10) : fallback;
}

static int parse_stat(const char *stat, struct proc_status *ret)
{
	// The name may hold anything, parentheses too, so the fields are counted from the last one.
	const char *name = strchr(stat, '('), *rest = strrchr(stat, ')');
	if (!name || !rest || rest < name || strlen(rest) < 4)
		return -ESRCH;
	snprintf(ret->comm, sizeof(ret->comm), "%.*s", (int)(rest - name - 1), name + 1);
	ret->state = rest[2];
	uint64_t fields[50] = { 0 };
	char *next = (char *)rest + 3;
	for (size_t i = 4; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(next, &next, 10);
	ret->parent_pid = fields[4];
	ret->kernel_thread = fields[9] & PF_KTHREAD;
	ret->exiting = fields[9] & PF_EXITING;
	ret->thread_count = fields[20];
	ret->start_ticks = fields[22];
	ret->arguments_size = fields[49] - fields[48];
	return 0;
}

static int read_stat(pid_t id, struct proc_status *ret)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct proc_path path = path_of(id, "stat");
	int rc = file_read_all(AT_FDCWD, path.text, MAX_FILE_SIZE, &text);
	return rc < 0 ? rc : parse_stat(buffer_string(&text), ret);
}

int proc_read_status(pid_t id, struct proc_status *ret)
{
	struct proc_status status = { 0 };
	int rc = read_stat(id, &status);
	if (rc < 0)
		return rc;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct proc_path path = path_of(id, "status");
	rc = file_read_all(AT_FDCWD, path.text, MAX_FILE_SIZE, &text);
	if (rc < 0)
		return rc;
	const char *lines = buffer_string(&text);
	status.pid = last_number(lines, "\nTgid:", id);
	status.inner_id = last_number(lines, "\nNSpid:", id);
	status.uid = last_number(lines, "\nUid:", 0);
	struct proc_status live;
	if (status.exiting && status.pid == id && read_stat(proc_live_thread(id), &live) == 0 && !live.exiting) {
		status.leader_exited = true;
		status.exiting = false;
		status.state = live.state;
		status.arguments_size = live.arguments_size;
	}
	*ret = status;
	return 0;
}

uint64_t proc_start_unix_ns(const struct proc_status *status)
{
	uint64_t up_ns = read_clock_ns(CLOCK_BOOTTIME);
	uint64_t boot_unix_ns = clock_to_unix_ns(clock_now_ns()) - up_ns;
	return boot_unix_ns + status->start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

const char *proc_find_variable(struct buffer *environment, const char *name)
{
	size_t length = strlen(name);
	const char *start = buffer_string(environment);
	for (const char *entry = start; entry < start + environment->size; entry += strlen(entry) + 1)
		if (strncmp(entry, name, length) == 0 && entry[length] == '=')
			return entry + length + 1;
	return NULL;
}

static pid_t *list_numbers(const char *folder, size_t *count)
{
	pid_t *ids = NULL;
	size_t capacity = 0;
	*count = 0;
	int fd = open_files_check(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir) {
		closep(&fd);
		return NULL;
	}
	for (const struct dirent *entry; (entry = readdir(dir));) {
		pid_t id = strtol(entry->d_name, NULL, 10);
		if (id > 0)
			*ARRAY_PUSH(ids, *count, capacity) = id;
	}
	closedir(dir);
	return ids;
}

pid_t *proc_list_processes(size_t *count)
{
	return list_numbers("/proc", count);
}

pid_t *proc_list_threads(pid_t pid, size_t *count)
{
	struct proc_path path = path_of(pid, "task");
	return list_numbers(path.text, count);
}

size_t proc_count_machine_threads(void)
{
	// The fourth field is "running/all".
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *slash = file_read_all(AT_FDCWD, "/proc/loadavg", MAX_FILE_SIZE, &text) == 0
				    ? strchr(buffer_string(&text), '/')
				    : NULL;
	return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

bool proc_is_in_first_namespace(void)
{
	struct stat own;
	return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == FIRST_PID_NAMESPACE;
}
