// The input is a line of mountinfo, a cgroup's path, and an engine's file.
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/container_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size), *folder = NULL;
	unsigned height = cgroup_mount_height(text, size % 2 ? "" : "cpu", &folder);
	assert(!height == !folder);
	CLEANUP(freep) char *joined = cgroup_join("/a/b", text);
	assert(cgroup_contains(joined, joined));
	free(container_name_parse(cursor_over(data, size), "1"));
	return 0;
}
