// Opens the input as a trace, and copies it with rows added. The copy of a sound trace has all the events.
#include <sys/mman.h>

#include "base/file.h"
#include "nettrace-format/format.h"
#include "nettrace-writer/universal.h"
#include "trace/splice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct trace *open_descriptor(int fd)
{
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	struct trace *trace;
	struct error err;
	return trace_open(path, &trace, &err) < 0 ? NULL : trace;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int in = memfd_create("trace", 0), out = memfd_create("copy", 0);
	if (file_write_all(in, data, size) < 0)
		abort();
	CLEANUP(trace_destroyp) struct trace *trace = open_descriptor(in);
	if (!trace || trace_contents(trace)->header->version != NETTRACE_MAJOR_VERSION)
		return 0;
	const struct trace_contents *before = trace_contents(trace);
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	universal_put_symbol(&payload, 1, 1, 0x1000, 0x2000, "added");
	struct spliced_row rows[8];
	size_t count = before->event_count ? ARRAY_SIZE(rows) : 0;
	for (size_t i = 0; i < count; i++)
		rows[i] =
			(struct spliced_row){ i * (before->event_count - 1) / (count - 1), &universal_symbol, payload };
	struct error err;
	int rc = trace_splice(trace, rows, count, out, "the copy", &err);
	CLEANUP(trace_destroyp) struct trace *copy = open_descriptor(out);
	if (!before->is_damaged &&
	    (rc < 0 || !copy || trace_contents(copy)->event_count != before->event_count + count))
		abort();
	return 0;
}
