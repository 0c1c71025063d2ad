#include "dotnet/user_events.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <tracefs.h>

#include "base/alloc.h"
#include "base/file.h"

#define TRACE_SYSTEM "user_events"
// The runtime registers the same text under our name, and the kernel refuses it if the fields differ.
#define TRACEPOINT_FIELDS "u8 version; u16 event_id; __rel_loc u8[] extension; __rel_loc u8[] payload"
#define STREAM_REMEDY "or use --dotnet-transport stream."

// The kernel's interface since 6.4, which older system headers lack.
struct user_reg {
	uint32_t size;
	uint8_t enable_bit;
	uint8_t enable_size;
	uint16_t flags;
	uint64_t enable_addr;
	uint64_t name_args;
	uint32_t write_index;
} __attribute__((packed));

struct user_unreg {
	uint32_t size;
	uint8_t disable_bit;
	uint8_t reserved[3];
	uint64_t disable_addr;
} __attribute__((packed));

#define DIAG_IOCSREG _IOWR('*', 0, struct user_reg *)
#define DIAG_IOCSUNREG _IOW('*', 2, struct user_unreg *)

struct user_tracepoint {
	char *name;
	uint32_t enabled; // The kernel writes here until the tracepoint is unregistered.
};

struct user_events {
	int fd;
	struct user_tracepoint *tracepoints;
	uint32_t *ids;
	size_t count; // Of those registered.
};

static int open_data_file(void)
{
	char *path = tracefs_get_tracing_file("user_events_data");
	if (!path)
		return -ENODEV;
	int fd = open(path, O_RDWR | O_CLOEXEC);
	int rc = fd < 0 ? -errno : fd;
	tracefs_put_tracing_file(path);
	return rc;
}

static int explain_open_failure(int code, struct error *err)
{
	if (code == -ENOENT) {
		error_say(err, ERROR_MACHINE, code, "this kernel has no user_events");
		error_advise(err, "Boot Linux 6.4 or later built with CONFIG_USER_EVENTS, " STREAM_REMEDY);
	} else if (geteuid() != 0) {
		error_say(err, ERROR_MACHINE, code, "user_events needs root");
		error_advise(err, "Run with sudo, " STREAM_REMEDY);
	} else if (code == -ENODEV) {
		error_say(err, ERROR_MACHINE, code, "user_events needs tracefs, which cannot be mounted here");
		error_advise(err, "Mount it on /sys/kernel/tracing (in a container, from the host), " STREAM_REMEDY);
	} else {
		error_say(err, ERROR_MACHINE, code, "cannot open user_events_data in tracefs: %s", strerror(-code));
		error_advise(err, "Mount tracefs writable and run as the host's root, " STREAM_REMEDY);
	}
	return code;
}

int user_events_check(struct error *err)
{
	CLEANUP(closep) int fd = open_data_file();
	return fd < 0 ? explain_open_failure(fd, err) : 0;
}

int user_events_check_safe(struct error *err)
{
	if (file_read_number("/proc/sys/kernel/panic_on_warn", 0) == 0)
		return 0;
	error_say(
		err, ERROR_MACHINE, -EPERM,
		"kernel.panic_on_warn is set, so one .NET event over 8 KB through user_events would stop the machine");
	error_advise(err, "Run sysctl kernel.panic_on_warn=0, " STREAM_REMEDY);
	return -EPERM;
}

static int explain_tracepoint_failure(struct error *err, int code, const char *action, const char *provider)
{
	error_say(err, ERROR_MACHINE, code, "cannot %s the user_events tracepoint for %s: %s", action, provider,
		  strerror(-code));
	error_advise(err, code == -EMFILE ? "Raise the sysctl kernel.user_events_max, " STREAM_REMEDY
					  : "Boot Linux 6.4 or later, " STREAM_REMEDY);
	return code;
}

static int register_tracepoint(int fd, struct user_tracepoint *tracepoint, const char *name)
{
	CLEANUP(freep) char *definition = xasprintf("%s " TRACEPOINT_FIELDS, name);
	struct user_reg request = {
		.size = sizeof(request),
		.enable_size = sizeof(tracepoint->enabled),
		.enable_addr = (uintptr_t)&tracepoint->enabled,
		.name_args = (uintptr_t)definition,
	};
	if (ioctl(fd, DIAG_IOCSREG, &request) < 0)
		return -errno;
	tracepoint->name = xstrdup(name);
	return 0;
}

static int add_tracepoints(struct user_events *events, const struct provider_list *providers, struct error *err)
{
	// Names are machine-wide, and recorders in different containers can have the same pid.
	uint64_t token;
	if (getrandom(&token, sizeof(token), 0) < 0)
		return error_set(err, -errno, "cannot draw a name for the user_events tracepoints");
	for (size_t i = 0; i < providers->count; i++) {
		CLEANUP(freep) char *name = xasprintf("rec_trace_%d_%016" PRIx64 "_%zu", getpid(), token, i);
		int rc = register_tracepoint(events->fd, &events->tracepoints[i], name);
		if (rc < 0)
			return explain_tracepoint_failure(err, rc, "register", providers->items[i].name);
		events->count++;
		CLEANUP(freep) char *path = xasprintf("events/" TRACE_SYSTEM "/%s/id", name);
		CLEANUP(freep) char *id = tracefs_instance_file_read(NULL, path, NULL);
		events->ids[i] = id ? strtoul(id, NULL, 10) : 0;
		if (!events->ids[i])
			return explain_tracepoint_failure(err, -ENOENT, "find", providers->items[i].name);
	}
	return 0;
}

int user_events_create(const struct provider_list *providers, struct user_events **ret, struct error *err)
{
	int fd = open_data_file();
	if (fd < 0)
		return explain_open_failure(fd, err);
	struct user_events *events = xcalloc(1, sizeof(*events));
	events->fd = fd;
	events->tracepoints = xcalloc(MAX(providers->count, 1), sizeof(*events->tracepoints));
	events->ids = xcalloc(MAX(providers->count, 1), sizeof(*events->ids));
	int rc = add_tracepoints(events, providers, err);
	if (rc < 0) {
		user_events_destroy(events);
		return rc;
	}
	*ret = events;
	return 0;
}

void user_events_unregister(const struct user_events *events)
{
	if (!events)
		return;
	for (size_t i = 0; i < events->count; i++) {
		struct user_unreg request = {
			.size = sizeof(request),
			.disable_addr = (uintptr_t)&events->tracepoints[i].enabled,
		};
		ioctl(events->fd, DIAG_IOCSUNREG, &request);
	}
	// The kernel deletes a tracepoint that is not persistent after its last user has gone, also if we are killed.
	close(events->fd);
}

void user_events_destroy(struct user_events *events)
{
	if (!events)
		return;
	user_events_unregister(events);
	for (size_t i = 0; i < events->count; i++)
		free(events->tracepoints[i].name);
	free(events->tracepoints);
	free(events->ids);
	free(events);
}

int user_events_fd(const struct user_events *events)
{
	return events->fd;
}

const char *user_events_name(const struct user_events *events, size_t index)
{
	return events->tracepoints[index].name;
}

const uint32_t *user_events_ids(const struct user_events *events, size_t *count)
{
	*count = events->count;
	return events->ids;
}
