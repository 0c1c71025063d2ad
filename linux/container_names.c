#include "linux/container_names.h"

#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>

#include "base/file.h"
#include "base/text.h"
#include "linux/cgroup.h"
#include "linux/clock.h"
#include "linux/pods.h"

#define DOCKER_CONFIG "/var/lib/docker/containers/%s/config.v2.json"
#define PODMAN_FOLDER "/var/lib/containers/storage/overlay-containers/"
#define CONTAINERD_TASK "/run/containerd/io.containerd.runtime.v2.task%.*s"
#define MAX_FILE_SIZE (2 << 20)
#define REMEMBERED_COUNT 256
#define REMEMBERED_NS (2 * NS_PER_S)

// Each new process of a container would otherwise cost a parse. The first byte of an id is its place. A name does not
// last, since a running container can be renamed.
static struct known_container {
	char id[CONTAINER_ID_LENGTH + 1];
	char *name;
	uint64_t read_ns;
} known[REMEMBERED_COUNT];
static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;

char *container_name_parse(struct cursor text, const char *id)
{
	json_auto_t *root = json_loadb((const char *)text.pos, text.left, 0, NULL);
	const char *name = json_string_value(json_object_get(root, "Name"));
	for (size_t i = 0; !name && i < json_array_size(root); i++) {
		const json_t *container = json_array_get(root, i);
		if (strcmp(json_string_value(json_object_get(container, "id")) ?: "", id) == 0)
			name = json_string_value(json_array_get(json_object_get(container, "names"), 0));
	}
	return name ? xstrdup(name + (*name == '/')) : NULL;
}

static char *read_name(const char *id)
{
	CLEANUP(freep) char *docker = xasprintf(DOCKER_CONFIG, id);
	const char *const paths[] = { docker, PODMAN_FOLDER "containers.json",
				      PODMAN_FOLDER "volatile-containers.json" };
	char *name = NULL;
	for (size_t i = 0; !name && i < ARRAY_SIZE(paths); i++) {
		CLEANUP(buffer_free) struct buffer text = { 0 };
		if (file_read_all(AT_FDCWD, paths[i], MAX_FILE_SIZE, &text) == 0)
			name = container_name_parse(cursor_over(text.data, text.size), id);
	}
	return name;
}

bool container_has_name(const char *id, const char *name)
{
	struct known_container *entry = &known[strtoul((char[]){ id[0], id[1], '\0' }, NULL, 16)];
	pthread_mutex_lock(&known_lock);
	if (memcmp(entry->id, id, CONTAINER_ID_LENGTH) != 0 || clock_now_ns() > entry->read_ns + REMEMBERED_NS) {
		memcpy(entry->id, id, CONTAINER_ID_LENGTH);
		free(entry->name);
		entry->name = read_name(entry->id);
		entry->read_ns = clock_now_ns();
	}
	bool has_name = entry->name && strcmp(entry->name, name) == 0;
	pthread_mutex_unlock(&known_lock);
	return has_name;
}

// Its group is /NAMESPACE/ID, and containerd has a folder at the same path for as long as it runs.
bool container_is_containerd_task(const char *path, const char *id)
{
	cgroup_climb(&path);
	const char *second = *path ? strchr(path + 1, '/') : NULL;
	if (!second || !*id || strchr(id, '/') || !text_starts_with(second + 1, id))
		return false;
	const char *end = second + 1 + strlen(id);
	CLEANUP(freep) char *folder = xasprintf(CONTAINERD_TASK, (int)(end - path), path);
	return (!*end || *end == '/') && access(folder, F_OK) == 0;
}

int container_names_check(struct error *err)
{
	// These exist before an engine's first container, and the third while containerd has yet to start.
	static const char *const folders[] = { "/var/lib/docker", "/var/lib/containers", "/var/lib/containerd",
					       "/run/containerd" };
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (faccessat(AT_FDCWD, folders[i], X_OK, AT_EACCESS) == 0)
			return 0;
	error_say(err, ERROR_MACHINE, -ENOENT,
		  "the files in which Docker, Podman and containerd keep names cannot be read here");
	error_advise(err,
		     pods_is_inside()
			     ? "Use --pod, or give 12 or more digits of the container's id."
			     : "Run as root on the container's host, or give 12 or more digits of the container's id.");
	return -ENOENT;
}
