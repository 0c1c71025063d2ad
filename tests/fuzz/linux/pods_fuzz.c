// The lines are a cgroup's path, a folder of /var/log/pods, a link of /var/log/containers, and a pattern.
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "events/pod_path.h"
#include "linux/pods.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char root[] = "/tmp/pods-fuzz-XXXXXX";
static const char *const folders[] = { "var", "var/log", "var/log/pods", "var/log/containers" };
static int root_fd = -1;

static void remove_root(void)
{
	for (size_t i = ARRAY_SIZE(folders); i--;)
		unlinkat(root_fd, folders[i], AT_REMOVEDIR);
	rmdir(root);
}

static void make_root(void)
{
	if (!mkdtemp(root) || (root_fd = open(root, O_PATH | O_CLOEXEC)) < 0)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		mkdirat(root_fd, folders[i], 0700);
	atexit(remove_root);
}

static char *make_entry(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name && !strchr(name, '/') ? name : ".");
	if (mkdirat(root_fd, path, 0700) < 0)
		*path = '\0';
	return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (root_fd < 0)
		make_root();
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	char *rest = text;
	const char *cgroup = strsep(&rest, "\n");
	CLEANUP(freep) char *folder = make_entry("var/log/pods", strsep(&rest, "\n"));
	CLEANUP(freep) char *link = make_entry("var/log/containers", strsep(&rest, "\n"));
	CLEANUP(freep) char *pod = pods_name_in_root(root_fd, cgroup, true);
	if (pod && (pod[strspn(pod, "abcdefghijklmnopqrstuvwxyz0123456789-./")] || !pod_pattern_matches("*/*", pod)))
		abort();
	struct error err;
	if (pod && rest && pod_pattern_check(rest, &err) == 0 && !pod_pattern_matches(rest, pod))
		pod_pattern_advise(rest, (const char *[]){ pod }, 1, &err);
	unlinkat(root_fd, folder, AT_REMOVEDIR);
	unlinkat(root_fd, link, AT_REMOVEDIR);
	return 0;
}
