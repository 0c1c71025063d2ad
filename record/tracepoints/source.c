#include "record/tracepoints/source.h"

#include "record/tracepoints/disk_io.h"
#include "record/tracepoints/event_recovery.h"
#include "record/tracepoints/plain_events.h"
#include "record/tracepoints/system_calls.h"

struct kernel_event_source {
	struct event_source source;
	struct event_set *set;
};

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	event_set_start(((struct kernel_event_source *)base)->set);
	return 0;
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	event_set_drain(((struct kernel_event_source *)base)->set, until_ns);
}

static void stop(struct event_source *base)
{
	event_set_stop(((struct kernel_event_source *)base)->set);
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return event_recovery_restore_cpu(((struct kernel_event_source *)base)->set, scope, err);
}

static void destroy(struct event_source *base)
{
	event_set_destroy(((struct kernel_event_source *)base)->set);
	free(base);
}

static int open_events(struct event_set *set, const struct source_context *context,
		       const struct event_selection *selection, struct error *err)
{
	unsigned wanted = context->settings->kernel_sources;
	size_t count = selection->count + !!(wanted & KERNEL_SOFT_FAULTS) + !!(wanted & KERNEL_HARD_FAULTS) +
		       (wanted & KERNEL_SYSTEM_CALLS ? SYSTEM_CALLS_EVENT_COUNT : 0);
	int rc = event_set_prepare(set, count, err);
	if (rc == 0)
		rc = plain_events_open(set, context, selection, err);
	if (rc == 0 && wanted & KERNEL_SOFT_FAULTS)
		rc = page_faults_open(set, context, false, err);
	if (rc == 0 && wanted & KERNEL_HARD_FAULTS)
		rc = page_faults_open(set, context, true, err);
	if (rc == 0 && wanted & KERNEL_DISK_IO)
		rc = disk_io_open(set, context, err);
	if (rc == 0 && wanted & KERNEL_SYSTEM_CALLS)
		rc = system_calls_open(set, context, err);
	return rc < 0 ? rc : event_set_cover_new_threads(set, err);
}

int kernel_events_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	const char *text = context->settings->perf_events;
	if (!settings_want_kernel_events(context->settings))
		return 0;
	CLEANUP(catalog_free) struct kernel_event_catalog catalog = { 0 };
	CLEANUP(selection_free) struct event_selection selection = { 0 };
	if (text)
		catalog_read(&catalog);
	int rc = text ? selection_parse(&selection, text, &catalog, err) : 0;
	if (rc < 0)
		return rc;

	struct kernel_event_source *events = xmalloc(sizeof(*events));
	*events = (struct kernel_event_source){ .source = { .start = start,
							    .drain = drain,
							    .restore_cpu = restore_cpu,
							    .stop = stop,
							    .destroy = destroy },
						.set = event_set_create(context) };
	*ret = &events->source;
	return open_events(events->set, context, &selection, err);
}
