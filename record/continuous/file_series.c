#include "record/continuous/file_series.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "events/series_keys.h"
#include "linux/clock.h"
#include "record/continuous/series_file.h"

#define SERIES_KEY_COUNT 4
#define CLOCK_STEP_NS (100 * NS_PER_US) // A smaller change is only the error of reading two clocks.

static int refuse_folder(const char *folder, int code, struct error *err)
{
	error_set(err, code, "cannot write files to %s", folder);
	error_advise(err, "Choose a writable folder with --output.");
	err->kind = ERROR_INPUT;
	return code;
}

// Whom a new file belongs to depends on sudo and on the file system, so this makes one.
static int find_owner(struct file_series *series, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", series->folder, series->identity->recording_id);
	CLEANUP(output_file_close) struct output_file file = { 0 };
	int rc = output_file_open_new(&file, path, TRACE_EXTENSION, 0, err);
	if (rc < 0)
		return refuse_folder(series->folder, rc, err);
	output_give_to_sudo_user(file.fd);
	struct stat status;
	if (fstat(file.fd, &status) < 0)
		return refuse_folder(series->folder, -errno, err);
	series->owner = status.st_uid;
	return 0;
}

int file_series_init(struct file_series *series, const char *output, const char *name,
		     const struct trace_identity *identity, struct error *err)
{
	output = output && *output ? output : ".";
	const char *file = basename(output), *extension = strrchr(file, '.');
	struct stat status;
	bool names_file = extension && strcmp(extension, TRACE_EXTENSION) == 0 &&
			  (stat(output, &status) < 0 || !S_ISDIR(status.st_mode));
	CLEANUP(freep) char *folder = names_file ? output_name_folder(output) : xstrdup(output);
	*series = (struct file_series){ .name = names_file ? xstrndup(file, extension - file) : xstrdup(name),
					.identity = identity };
	int rc = output_folder_create(folder);
	if (rc == 0 && !(series->folder = realpath(folder, NULL)))
		rc = -errno;
	return rc < 0 ? refuse_folder(folder, rc, err) : find_owner(series, err);
}

void file_series_free(struct file_series *series)
{
	free(series->folder);
	free(series->name);
}

// While nobody sets the clock, each file begins at the very nanosecond at which the last one ended.
static void read_wall_clock(struct file_series *series)
{
	uint64_t offset_ns = clock_to_unix_ns(0);
	if (MAX(offset_ns, series->unix_offset_ns) - MIN(offset_ns, series->unix_offset_ns) >= CLOCK_STEP_NS)
		series->unix_offset_ns = offset_ns;
}

struct trace_writer *file_series_begin(struct file_series *series, const char *kind,
				       const struct trace_context *context, const struct encoder_settings *settings,
				       uint64_t end_ns)
{
	read_wall_clock(series);
	uint64_t start_unix_ns = settings->start_ns + series->unix_offset_ns;
	char number[24], start[24], end[24];
	snprintf(number, sizeof(number), "%" PRIu64, ++series->count);
	snprintf(start, sizeof(start), UNIX_NS_FORMAT, start_unix_ns);
	snprintf(end, sizeof(end), UNIX_NS_FORMAT, end_ns + series->unix_offset_ns);
	const struct nettrace_key_value own[SERIES_KEY_COUNT] = { { KEY_SERIES, kind },
								  { KEY_FILE_NUMBER, number },
								  { KEY_START_UNIX_NS, start },
								  { KEY_END_UNIX_NS, end } };
	CLEANUP(buffer_free) struct buffer keys = { 0 };
	buffer_put(&keys, own, sizeof(own));
	buffer_put(&keys, settings->keys, settings->key_count * sizeof(*settings->keys));
	struct encoder_settings numbered = *settings;
	numbered.keys = (const struct nettrace_key_value *)keys.data;
	numbered.key_count += SERIES_KEY_COUNT;

	const struct trace_identity *identity = series->identity;
	CLEANUP(freep)
	char *name = series_file_name(series->name, trace_identity_host(identity), start_unix_ns,
				      identity->recording_id, series->count);
	CLEANUP(freep) char *path = xasprintf("%s/%s" PART_EXTENSION, series->folder, name);
	return trace_writer_create_later(context, &numbered, path, (struct output_naming){ TRACE_EXTENSION, 0 },
					 file_store_expect(series->store, name, series->unix_offset_ns));
}

char *file_series_single_name(const char *name, const struct trace_identity *identity)
{
	return series_file_name(name, trace_identity_host(identity), clock_to_unix_ns(clock_now_ns()),
				identity->recording_id, 1);
}
