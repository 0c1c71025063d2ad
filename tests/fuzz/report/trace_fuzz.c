// Opens the input as a trace, and does with it all that info, report and events do.
#include <sys/mman.h>

#include "base/file.h"
#include "nettrace-reader/event_text.h"
#include "report/callers.h"
#include "report/overview.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int word_event(void *context, const struct view_event *event)
{
	struct buffer *out = context;
	out->size = 0;
	event_text_fields(out, event->schema, event->payload);
	event_text_json(&(struct json){ .out = out }, NULL, event->schema, event->payload);
	for (size_t i = 0; i < out->size; i++)
		if (out->data[i] < ' ')
			abort();
	return 0;
}

static void report(struct trace_view *view, const char *metric_name)
{
	CLEANUP(profile_free) struct profile profile = { 0 };
	CLEANUP(callers_free) struct callers callers = { 0 };
	struct metric metric;
	struct error err;
	if (metric_find(view, metric_name, &metric, &err) < 0)
		return;
	if (profile_build(&profile, view, &metric, &err) < 0)
		abort();
	if (callers_find(&callers, &profile, "!", 0, &err) == 0 &&
	    callers.function->total.samples > profile.all.samples)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const metrics[] = { "cpu", "off-cpu", "alloc", "exceptions", "contention", "GC/Start" };
	CLEANUP(closep) int fd = memfd_create("trace", 0);
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(trace_view_destroyp) struct trace_view *view = NULL;
	struct error err;
	if (file_write_all(fd, data, size) < 0)
		abort();
	if (trace_view_open(path, &view, &err) < 0)
		return 0;
	// What opens can be read again.
	CLEANUP(overview_free) struct overview overview = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 };
	if (overview_build(&overview, view, &err) < 0 || trace_view_scan(view, word_event, &out, &err) < 0)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		report(view, metrics[i]);
	return 0;
}
