// The kubelet keeps, with every runtime:
//   /var/log/pods/NAMESPACE_NAME_UID/CONTAINER/, from before the pod's first process
//   /var/log/containers/NAME_NAMESPACE_CONTAINER-ID.log, from just after the container's start, cut to 255 bytes
// and names a pod's cgroup podUID, or under systemd kubepods-QOS-podUID.slice with underscores for the uid's dashes.
#include "linux/pods.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"

#define PODS_FOLDER "/var/log/pods"
#define LINKS_FOLDER "/var/log/containers"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."
#define POD_UID_SIZE 37
#define STATIC_UID_LENGTH 32 // A hash of the static pod's manifest.
#define MIN_ID_LENGTH 12
#define MAX_ENTRIES 65536

// Finds the outermost pod in a cgroup's path. Returns the rest of the path, or NULL if there is no pod.
static const char *pod_find_uid(const char *cgroup, char uid[POD_UID_SIZE])
{
	for (const char *at = cgroup; (at = strstr(at, "pod"));) {
		bool begins_word = at > cgroup && strchr("/-", at[-1]);
		at += strlen("pod");
		size_t length = strspn(at, "0123456789abcdef-_");
		if (!begins_word || (length != POD_UID_SIZE - 1 && length != STATIC_UID_LENGTH) ||
		    !strchr("/.", at[length]))
			continue;
		for (size_t i = 0; i < length; i++)
			uid[i] = at[i] == '_' ? '-' : at[i];
		uid[length] = '\0';
		return at + length;
	}
	return NULL;
}

// Appends the names in a folder, each with its final zero. False if it cannot be read.
static bool list_folder(int root_fd, const char *path, struct buffer *names)
{
	CLEANUP(closep) int place = file_locate_in_root(root_fd, path, O_DIRECTORY);
	int fd = place < 0 ? -1 : openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		closep(&fd);
		return false;
	}
	const struct dirent *entry;
	for (size_t count = 0; count < MAX_ENTRIES && (entry = readdir(folder)); count++)
		if (entry->d_name[0] != '.')
			buffer_put(names, entry->d_name, strlen(entry->d_name) + 1);
	closedir(folder);
	return true;
}

int pods_open_root(void)
{
	static const char *const roots[] = { "/", "/host" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		CLEANUP(closep) int root_fd = open(roots[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
		CLEANUP(closep) int pods_fd = root_fd < 0 ? -1 : file_locate_in_root(root_fd, PODS_FOLDER, O_DIRECTORY);
		if (pods_fd >= 0)
			return TAKE_FD(root_fd);
	}
	return -ENOENT;
}

// The parts of a folder's name. They point into it.
struct pod_folder {
	const char *namespace, *name, *uid;
	int namespace_length, name_length;
};

static bool parse_folder(const char *text, struct pod_folder *pod)
{
	pod->namespace = text;
	pod->namespace_length = strspn(text, NAME_CHARACTERS);
	if (!pod->namespace_length || text[pod->namespace_length] != '_')
		return false;
	pod->name = text + pod->namespace_length + 1;
	pod->name_length = strspn(pod->name, NAME_CHARACTERS);
	pod->uid = pod->name + pod->name_length + 1;
	return pod->name_length && pod->name[pod->name_length] == '_';
}

// The outermost id, since a container may make groups of any name below its own.
static char *first_container_id(const char *below_pod)
{
	CLEANUP(freep) char *copy = xstrdup(below_pod);
	char *rest = copy;
	for (const char *group, *id; (group = strsep(&rest, "/"));)
		if ((id = cgroup_find_container(group)))
			return xstrndup(id, CONTAINER_ID_LENGTH);
	return NULL;
}

static void put_container(struct buffer *path, int root_fd, const struct pod_folder *pod, const char *id)
{
	CLEANUP(buffer_free) struct buffer links = { 0 };
	list_folder(root_fd, LINKS_FOLDER, &links);
	CLEANUP(freep)
	char *prefix = xasprintf("%.*s_%.*s_", pod->name_length, pod->name, pod->namespace_length, pod->namespace);
	const char *link;
	BUFFER_FOR_EACH_STRING(link, &links) {
		if (!text_starts_with(link, prefix))
			continue;
		const char *container = link + strlen(prefix), *dash = strrchr(container, '-');
		size_t id_length = dash ? strcspn(dash + 1, ".") : 0;
		if (id_length >= MIN_ID_LENGTH && strncmp(dash + 1, id, id_length) == 0 && dash > container &&
		    container + strspn(container, NAME_CHARACTERS) > dash) {
			buffer_printf(path, "/%.*s", (int)(dash - container), container);
			return;
		}
	}
}

char *pods_name_in_root(int root_fd, const char *cgroup, bool with_container)
{
	CLEANUP(buffer_free) struct buffer folders = { 0 };
	list_folder(root_fd, PODS_FOLDER, &folders);
	char uid[POD_UID_SIZE];
	// An outer pod that this kubelet does not know is the one in which it runs itself.
	for (const char *rest = cgroup; (rest = pod_find_uid(rest, uid));) {
		const char *name;
		BUFFER_FOR_EACH_STRING(name, &folders) {
			struct pod_folder pod;
			if (!parse_folder(name, &pod) || strcmp(pod.uid, uid) != 0)
				continue;
			struct buffer path = { 0 };
			buffer_printf(&path, "%.*s/%.*s", pod.namespace_length, pod.namespace, pod.name_length,
				      pod.name);
			CLEANUP(freep) char *id = with_container ? first_container_id(rest) : NULL;
			if (id)
				put_container(&path, root_fd, &pod, id);
			return buffer_string(&path);
		}
	}
	return NULL;
}

char *pods_name(const char *cgroup, bool with_container)
{
	char uid[POD_UID_SIZE];
	CLEANUP(closep) int root_fd = pod_find_uid(cgroup, uid) ? pods_open_root() : -1;
	return root_fd < 0 ? NULL : pods_name_in_root(root_fd, cgroup, with_container);
}

void pods_list(int root_fd, struct buffer *paths)
{
	CLEANUP(buffer_free) struct buffer folders = { 0 };
	list_folder(root_fd, PODS_FOLDER, &folders);
	const char *name, *container;
	BUFFER_FOR_EACH_STRING(name, &folders) {
		struct pod_folder pod;
		if (!parse_folder(name, &pod))
			continue;
		CLEANUP(freep) char *folder = xasprintf(PODS_FOLDER "/%s", name);
		CLEANUP(buffer_free) struct buffer containers = { 0 };
		list_folder(root_fd, folder, &containers);
		BUFFER_FOR_EACH_STRING(container, &containers) {
			buffer_printf(paths, "%.*s/%.*s/%s", pod.namespace_length, pod.namespace, pod.name_length,
				      pod.name, container);
			buffer_u8(paths, 0);
		}
	}
}

// The kubelet sets this variable in every container.
bool pods_is_inside(void)
{
	return getenv("KUBERNETES_SERVICE_HOST");
}

// Without hostPID, the first process is one of this pod's. The first PID namespace is no test, since a node may
// itself be a container.
static bool sees_only_own_pod(void)
{
	CLEANUP(freep) char *own = cgroup_of(0), *first = cgroup_of(1);
	char own_uid[POD_UID_SIZE], first_uid[POD_UID_SIZE];
	if (pod_find_uid(own, own_uid) && pod_find_uid(first, first_uid))
		return strcmp(own_uid, first_uid) == 0;
	// In a cgroup namespace, that is our own group or a sibling.
	return strcmp(own, "/") == 0 &&
	       (strcmp(first, "/") == 0 || (text_starts_with(first, "/../") && !strchr(first + strlen("/../"), '/') &&
					    cgroup_find_container(first)));
}

int pods_check(struct error *err)
{
	if (pods_is_inside() && sees_only_own_pod()) {
		error_say(err, ERROR_MACHINE, -ESRCH, "this container sees only the processes of its own pod");
		error_advise(err, "Record those without --pod. For other pods, set hostPID: true in this pod's spec.");
		return -ESRCH;
	}
	CLEANUP(closep) int root_fd = pods_open_root();
	CLEANUP(buffer_free) struct buffer names = { 0 };
	const char *missing = !list_folder(root_fd, PODS_FOLDER, &names)    ? PODS_FOLDER
			      : !list_folder(root_fd, LINKS_FOLDER, &names) ? LINKS_FOLDER
									    : NULL;
	if (!missing)
		return 0;
	error_say(err, ERROR_MACHINE, -ENOENT, "the kubelet's folder %s %s", missing,
		  root_fd < 0 ? "is not here" : "cannot be read");
	if (pods_is_inside())
		error_advise(err, "Mount the node's " PODS_FOLDER " and " LINKS_FOLDER
				  " at the same paths, as read-only hostPath volumes.");
	else
		error_advise(err, "Run as root on the pod's node, which `kubectl get pods -o wide` shows.");
	return -ENOENT;
}
