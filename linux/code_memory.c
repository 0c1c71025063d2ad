#include "linux/code_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "linux/clock.h"
#include "linux/maps.h"
#include "linux/proc.h"

#define CODE_FILE_PATH "/memfd:doublemapper (deleted)"
#define MAX_CODE_FILE_NUMBER 256 // The runtime opens it as it starts.
#define MAX_VIEWS 65536
#define VIEWS_LIFE_NS NS_PER_S // Code that is freed leaves its addresses to another part of the file.

struct code_view {
	uint64_t start, end, offset;
};

struct code_memory {
	pid_t pid;
	int fd;
	uint64_t file_inode;  // 0 if fd is /proc/PID/mem.
	pthread_mutex_t lock; // For the views.
	struct code_view *views;
	size_t count, capacity;
	uint64_t listed_ns;
};

static bool open_code_file(struct code_memory *memory)
{
	for (int number = 0; number < MAX_CODE_FILE_NUMBER; number++) {
		char name[16];
		snprintf(name, sizeof(name), "fd/%d", number);
		CLEANUP(freep) char *path = proc_read_link(memory->pid, name);
		if (!path || strncmp(path, CODE_FILE_PATH, strlen("/memfd:doublemapper")) != 0)
			continue;
		CLEANUP(closep) int path_fd = proc_open(memory->pid, name, O_PATH);
		CLEANUP(closep) int fd = path_fd < 0 ? path_fd : file_reopen_regular(path_fd);
		struct stat status;
		if (fd < 0 || fstat(fd, &status) < 0)
			return false;
		memory->fd = TAKE_FD(fd);
		memory->file_inode = status.st_ino;
		return true;
	}
	return false;
}

int code_memory_create(pid_t pid, struct code_memory **ret)
{
	CLEANUP(freep) struct code_memory *memory = xmalloc(sizeof(*memory));
	*memory = (struct code_memory){ pid, proc_open(pid, "mem", O_RDONLY), .lock = PTHREAD_MUTEX_INITIALIZER };
	bool is_denied = memory->fd == -EACCES || memory->fd == -EPERM;
	if (memory->fd < 0 && !(is_denied && open_code_file(memory)))
		return memory->fd;
	*ret = TAKE(memory);
	return 0;
}

void code_memory_destroy(struct code_memory *memory)
{
	if (!memory)
		return;
	close(memory->fd);
	free(memory->views);
	free(memory);
}

static void list_views(struct code_memory *memory)
{
	memory->listed_ns = clock_now_ns();
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (proc_read(memory->pid, "maps", &text) < 0 || !text.size)
		return;
	memory->count = 0;
	struct mapping mapping;
	for (char *rest = buffer_string(&text); memory->count < MAX_VIEWS && maps_next(&rest, &mapping);)
		if (mapping.file.inode == memory->file_inode && strcmp(mapping.path, CODE_FILE_PATH) == 0)
			*ARRAY_PUSH(memory->views, memory->count, memory->capacity) =
				(struct code_view){ mapping.start, mapping.end, mapping.offset };
}

static int compare_with_view(const void *address, const void *item)
{
	const struct code_view *view = item;
	return (*(const uint64_t *)address >= view->end) - (*(const uint64_t *)address < view->start);
}

static const struct code_view *view_at(const struct code_memory *memory, uint64_t address)
{
	return memory->count
		       ? bsearch(&address, memory->views, memory->count, sizeof(*memory->views), compare_with_view)
		       : NULL;
}

static bool find_view(struct code_memory *memory, uint64_t address, uint64_t mapped_ns, struct code_view *ret)
{
	pthread_mutex_lock(&memory->lock);
	if (memory->listed_ns + (view_at(memory, address) ? VIEWS_LIFE_NS : 0) < mapped_ns)
		list_views(memory);
	const struct code_view *view = view_at(memory, address);
	if (view)
		*ret = *view;
	pthread_mutex_unlock(&memory->lock);
	return view;
}

bool code_memory_read(struct code_memory *memory, uint64_t address, void *bytes, size_t size, uint64_t mapped_ns)
{
	if (!memory->file_inode)
		return file_read_at(memory->fd, bytes, size, address) == 0;
	for (size_t done = 0, part; done < size; done += part, address += part) {
		struct code_view view;
		if (!find_view(memory, address, mapped_ns, &view))
			return false;
		part = MIN(size - done, view.end - address);
		if (file_read_at(memory->fd, (uint8_t *)bytes + done, part, view.offset + (address - view.start)) < 0)
			return false;
	}
	return true;
}
