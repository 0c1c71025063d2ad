#include "record/tracepoints/catalog.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <tracefs.h>

#include "base/file.h"

#define MAX_FILE_SIZE (16 << 20)

static const struct software_event software_events[] = {
	{ "alignment-faults", NULL, PERF_COUNT_SW_ALIGNMENT_FAULTS, .has_address = true },
	{ "context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, .has_address = false },
	{ "cpu-clock", NULL, PERF_COUNT_SW_CPU_CLOCK, .is_clock = true },
	{ "cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS, .has_address = false },
	{ "emulation-faults", NULL, PERF_COUNT_SW_EMULATION_FAULTS, .has_address = true },
	{ "major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ, .has_address = true },
	{ "minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN, .has_address = true },
	{ "page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, .has_address = true },
	{ "task-clock", NULL, PERF_COUNT_SW_TASK_CLOCK, .is_clock = true },
};

// libtracefs finds the file system, and mounts it if it is nowhere.
static int read_tracing_file(const char *name, struct buffer *out)
{
	char *path = tracefs_get_tracing_file(name);
	if (!path)
		return -ENODEV;
	int rc = file_read_all(AT_FDCWD, path, MAX_FILE_SIZE, out);
	tracefs_put_tracing_file(path);
	return rc;
}

static int describe_tracefs_error(int code, const char *name, struct error *err)
{
	if (geteuid() != 0) {
		error_say(err, ERROR_MACHINE, code, "this user may not read the kernel's tracepoints in tracefs");
		error_advise(err, "Run with sudo.");
	} else if (code == -ENODEV) {
		error_say(err, ERROR_MACHINE, code, "tracepoints need tracefs, which cannot be mounted here");
		error_advise(err, "Mount it on /sys/kernel/tracing; for a container, from the host.");
	} else {
		error_say(err, ERROR_MACHINE, code, "cannot read %s in tracefs: %s", name, strerror(-code));
		error_advise(err,
			     "Run as the host's root, on a kernel with CONFIG_EVENT_TRACING that is not locked down.");
	}
	return code;
}

static void add(struct kernel_event_catalog *catalog, char *full_name, const struct software_event *software)
{
	*ARRAY_PUSH(catalog->items, catalog->count, catalog->capacity) =
		(struct catalog_entry){ full_name, strchr(full_name, ':') + 1, software };
}

static int compare_entries(const void *left, const void *right)
{
	return strcmp(((const struct catalog_entry *)left)->full_name,
		      ((const struct catalog_entry *)right)->full_name);
}

void catalog_parse(struct kernel_event_catalog *catalog, const char *lines)
{
	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++)
		add(catalog, xasprintf(SYSTEM_SOFTWARE ":%s", software_events[i].name), &software_events[i]);
	for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
		length = strcspn(lines, "\n");
		// Any program that may write user_events chooses their names, and those become paths.
		if (memchr(lines, ':', length) && !memchr(lines, '/', length))
			add(catalog, xstrndup(lines, length), NULL);
	}
	qsort(catalog->items, catalog->count, sizeof(*catalog->items), compare_entries);
}

void catalog_read(struct kernel_event_catalog *catalog)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int rc = read_tracing_file("available_events", &text);
	if (rc < 0)
		describe_tracefs_error(rc, "available_events", &catalog->tracefs_error);
	catalog->lacks_tracepoints = rc < 0;
	catalog_parse(catalog, rc < 0 ? "" : buffer_string(&text));
}

void catalog_free(struct kernel_event_catalog *catalog)
{
	for (size_t i = 0; i < catalog->count; i++)
		free(catalog->items[i].full_name);
	free(catalog->items);
	*catalog = (struct kernel_event_catalog){ 0 };
}

int catalog_read_format(const char *full_name, struct buffer *out, struct error *err)
{
	int system_length = strcspn(full_name, ":");
	CLEANUP(freep)
	char *path = xasprintf("events/%.*s/%s/format", system_length, full_name, full_name + system_length + 1);
	int rc = read_tracing_file(path, out);
	return rc < 0 ? describe_tracefs_error(rc, path, err) : 0;
}
