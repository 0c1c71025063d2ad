#include "linux/bpf_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "image/btf_subset.h"

#define MAX_BTF_SIZE (256 << 20)
#define FLAVOUR_MARK "___" // libbpf ignores the rest of such a name.

const struct bpf_object_open_opts *bpf_types_open(struct bpf_types *types)
{
	memset(types, 0, sizeof(*types)); // libbpf checks the padding of its options.
	types->fd = memfd_create("types", MFD_CLOEXEC);
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	types->options.sz = sizeof(types->options);
	types->options.btf_custom_path = types->fd >= 0 ? types->path : NULL;
	return &types->options;
}

static void list_names(const struct btf *own, struct map *names)
{
	const struct btf_type *type;
	for (uint32_t id = 1; (type = btf__type_by_id(own, id)); id++) {
		const char *name = btf__name_by_offset(own, type->name_off), *flavour = strstr(name, FLAVOUR_MARK);
		if (*name)
			map_put(names, btf_subset_key(name, flavour ? (size_t)(flavour - name) : strlen(name)), names);
	}
}

// From Linux 6.16 on the file can be mapped.
static bool put_subset(struct buffer *out, int fd, const struct map *names)
{
	struct stat status;
	void *bytes = fstat(fd, &status) < 0 ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED) {
		bool is_done = btf_subset_put(out, cursor_over(bytes, status.st_size), names);
		munmap(bytes, status.st_size);
		return is_done;
	}
	CLEANUP(buffer_free) struct buffer whole = { 0 };
	return file_read_all(AT_FDCWD, KERNEL_BTF_PATH, MAX_BTF_SIZE, &whole) == 0 &&
	       btf_subset_put(out, cursor_over(whole.data, whole.size), names);
}

int bpf_types_fill(struct bpf_types *types, const struct bpf_object *object)
{
	if (types->fd < 0)
		return 0;
	CLEANUP(closep) int whole_fd = open(KERNEL_BTF_PATH, O_RDONLY | O_CLOEXEC);
	if (whole_fd < 0)
		return -errno;
	CLEANUP(map_free) struct map names = { 0 };
	list_names(bpf_object__btf(object), &names);
	CLEANUP(buffer_free) struct buffer subset = { 0 };
	if (put_subset(&subset, whole_fd, &names) && file_write_all(types->fd, subset.data, subset.size) == 0)
		return 0;
	// libbpf may understand more.
	return dup3(whole_fd, types->fd, O_CLOEXEC) < 0 ? -errno : 0;
}

void bpf_types_close(struct bpf_types *types)
{
	closep(&types->fd);
}
