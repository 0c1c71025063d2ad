#include "analysis/io_system_calls.h"

#include <stdio.h>

#include "nettrace-reader/event_text.h"

#define ENTRY_PREFIX "sys_enter_"
#define EXIT_PREFIX "sys_exit_"
#define FIRST_RESTART_CODE 512

// The calls whose first argument is their only descriptor.
static const struct descriptor_call {
	const char *name;
	enum target_operation operation;
} known_calls[] = {
	{ "read", OPERATION_READ },	  { "pread64", OPERATION_READ },     { "readv", OPERATION_READ },
	{ "preadv", OPERATION_READ },	  { "preadv2", OPERATION_READ },     { "recvfrom", OPERATION_READ },
	{ "recvmsg", OPERATION_READ },	  { "write", OPERATION_WRITE },	     { "pwrite64", OPERATION_WRITE },
	{ "writev", OPERATION_WRITE },	  { "pwritev", OPERATION_WRITE },    { "pwritev2", OPERATION_WRITE },
	{ "sendto", OPERATION_WRITE },	  { "sendmsg", OPERATION_WRITE },    { "fsync", OPERATION_SYNC },
	{ "fdatasync", OPERATION_SYNC },  { "ftruncate", OPERATION_RESIZE }, { "fallocate", OPERATION_RESIZE },
	{ "connect", OPERATION_CONNECT },
};

struct entered_call {
	const struct descriptor_call *call; // NULL while the thread is in none.
	uint64_t time_ns;
	int32_t fd;
	const struct trace_frame *frame;
};

struct call_listener {
	struct io_sums *sums;
	bool *types;
	const struct descriptor_call **calls; // By type; NULL for RecTrace/SystemCall.
	struct entered_call *entered;	      // By thread.
};

static const struct descriptor_call *find_call(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_calls); i++)
		if (strcmp(known_calls[i].name, name) == 0)
			return &known_calls[i];
	return NULL;
}

static void add_call(struct io_sums *sums, const struct trace_event *exit, const struct entered_call *entry,
		     int64_t result)
{
	char name[32];
	snprintf(name, sizeof(name), "descriptor %d", entry->fd);
	struct single_operation call = { .target = io_sums_target(sums, exit->thread->process, TARGET_DESCRIPTOR, name),
					 .operation = entry->call->operation,
					 .frame = entry->frame };
	uint64_t duration_ns = exit->time_ns - MIN(entry->time_ns, exit->time_ns);
	bool has_failed = result < 0 && result > -FIRST_RESTART_CODE && result != -EAGAIN && result != -EINPROGRESS &&
			  result != -EINTR;
	io_target_add(call.target, call.operation,
		      (struct operation_sum){ 1, has_failed, MAX(result, 0), duration_ns, duration_ns, 0 });
	io_sums_add_sample(sums, &call, duration_ns);
}

// Its payload is a name, a number, and then the arguments. A call whose start was not seen has none.
static void add_whole_call(struct io_sums *sums, const struct trace_event *event)
{
	const char *name = event_field_text(&sums->text, &event->description->schema, event->payload, "Name");
	struct entered_call entry = { .call = find_call(name) };
	uint64_t duration_ns = entry.call ? trace_event_number(event, "DurationNs") : 0;
	if (!duration_ns)
		return;
	struct cursor payload = event->payload;
	cursor_take(&payload, strlen(name) + 1, sizeof(uint16_t));
	cursor_u32(&payload);
	entry.fd = (int32_t)cursor_u64(&payload);
	entry.time_ns = event->time_ns - MIN(duration_ns, event->time_ns);
	entry.frame = io_sums_frame_of(sums, event);
	add_call(sums, event, &entry, trace_event_number(event, "Result"));
}

static int visit(void *context, const struct trace_event *event)
{
	struct call_listener *listener = context;
	const struct descriptor_call *call = listener->calls[event->type->index];
	struct entered_call *entry = &listener->entered[event->thread->index];
	if (!call) {
		add_whole_call(listener->sums, event);
	} else if (strstr(event->type->name, ENTRY_PREFIX)) {
		*entry = (struct entered_call){ call, event->time_ns, (int32_t)trace_event_number(event, "fd"),
						io_sums_frame_of(listener->sums, event) };
	} else if (TAKE(entry->call) == call) {
		add_call(listener->sums, event, &(struct entered_call){ call, entry->time_ns, entry->fd, entry->frame },
			 trace_event_number(event, "ret"));
	}
	return 0;
}

static void release(void *context)
{
	struct call_listener *listener = context;
	free(listener->types);
	free(listener->calls);
	free(listener->entered);
	free(listener);
}

static const struct descriptor_call *call_after(const char *name, const char *prefix)
{
	const char *start = strstr(name, prefix);
	return start ? find_call(start + strlen(prefix)) : NULL;
}

bool io_listen_for_system_calls(struct io_sums *sums, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct call_listener *listener = xmalloc(sizeof(*listener));
	*listener = (struct call_listener){ sums, xcalloc(contents->type_count + 1, sizeof(*listener->types)),
					    xcalloc(contents->type_count + 1, sizeof(*listener->calls)),
					    xcalloc(contents->thread_count + 1, sizeof(*listener->entered)) };
	bool has_whole_calls = false, has_entries = false, has_exits = false;
	for (size_t i = 0; i < contents->type_count; i++)
		has_whole_calls |= listener->types[i] =
			strcmp(contents->types[i]->full_name, PROVIDER_OWN "/SystemCall") == 0;
	for (size_t i = 0; i < contents->type_count && !has_whole_calls; i++) {
		const struct descriptor_call *entry = call_after(contents->types[i]->name, ENTRY_PREFIX),
					     *exit = call_after(contents->types[i]->name, EXIT_PREFIX);
		listener->types[i] = (listener->calls[i] = entry ?: exit) != NULL;
		has_entries |= entry != NULL;
		has_exits |= exit != NULL;
	}
	trace_scan_add(scan, (struct trace_listener){ visit, listener, .types = listener->types, .follows_root = true,
						      .release = release });
	return has_whole_calls || (has_entries && has_exits);
}
