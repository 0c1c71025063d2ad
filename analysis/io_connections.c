#include "analysis/io_connections.h"

#include <arpa/inet.h>

#include "base/text.h"
#include "trace/activity_scan.h"

#define CONNECT "System.Net.Sockets/Connect"
#define MAX_ADDRESS_SIZE 128
#define V4_OFFSET 2 // Behind the port.
#define V6_OFFSET 6 // Behind the flow label too.

struct connection_listener {
	struct io_sums *sums;
	const struct trace_scope *scope;
	struct activity_scan *activities;
	bool *failure_types;
	bool *has_failed;	 // By thread: its next stop is that of a failure.
	struct io_target *ended; // By the stop that is being read.
};

void socket_address_put_peer(struct buffer *out, const char *address)
{
	uint8_t bytes[MAX_ADDRESS_SIZE + 1] = { 0 };
	size_t size = 0;
	for (const char *next = strchr(address, '{'); next && size < MAX_ADDRESS_SIZE; next = strchr(next, ','))
		bytes[size++] = strtoul(++next, NULL, 10);
	struct in6_addr v6;
	memcpy(&v6, bytes + V6_OFFSET, sizeof(v6));
	bool is_v6 = text_starts_with(address, "InterNetworkV6:") && size >= V6_OFFSET + sizeof(v6);
	bool is_v4 = text_starts_with(address, "InterNetwork:") && size >= V4_OFFSET + sizeof(struct in_addr);
	char host[INET6_ADDRSTRLEN];
	unsigned port = bytes[0] << 8 | bytes[1];
	if (is_v4 || (is_v6 && IN6_IS_ADDR_V4MAPPED(&v6)))
		buffer_printf(out, "to %s:%u",
			      inet_ntop(AF_INET, is_v4 ? bytes + V4_OFFSET : v6.s6_addr + 12, host, sizeof(host)),
			      port);
	else if (is_v6)
		buffer_printf(out, "to [%s]:%u", inet_ntop(AF_INET6, &v6, host, sizeof(host)), port);
	else if (text_starts_with(address, "Unix:") && size)
		buffer_printf(out, "unix to %s%s", *bytes ? "" : "@", (const char *)bytes + !*bytes);
	else
		buffer_printf(out, "to %s", address);
}

static void *start(void *context, const struct trace_event *event)
{
	const struct connection_listener *listener = context;
	struct io_sums *sums = listener->sums;
	if (strcmp(event->type->full_name, CONNECT "/Start") != 0 ||
	    !trace_scope_has_time(listener->scope, event->time_ns))
		return NULL;
	if (!trace_scope_has_stack(listener->scope, trace_stack_of(sums->trace, event)))
		return NULL;
	sums->text.size = 0;
	socket_address_put_peer(&sums->text, trace_event_text(sums->trace, event, "address"));
	struct single_operation attempt = { .target = io_sums_target(sums, event->thread->process, TARGET_SOCKET,
								     buffer_string(&sums->text)),
					    .operation = OPERATION_CONNECT,
					    .frame = io_sums_frame_of(sums, event),
					    .end_ns = event->time_ns };
	return xmemdup(&attempt, sizeof(attempt));
}

static void end(void *context, void *record, enum activity_outcome outcome, uint64_t end_ns)
{
	struct connection_listener *listener = context;
	CLEANUP(freep) struct single_operation *attempt = record;
	listener->ended = NULL;
	if (!attempt)
		return;
	bool is_timed = outcome == ACTIVITY_PAIRED;
	uint64_t duration_ns = is_timed ? end_ns - MIN(attempt->end_ns, end_ns) : 0;
	io_target_add(attempt->target, OPERATION_CONNECT,
		      (struct operation_sum){
			      .count = 1, .total_ns = duration_ns, .max_ns = duration_ns, .untimed_count = !is_timed });
	io_sums_add_sample(listener->sums, attempt, duration_ns);
	listener->ended = attempt->target;
}

static int stop(void *context, const struct trace_event *event, bool is_paired)
{
	struct connection_listener *listener = context;
	if (is_paired && listener->ended && listener->has_failed[event->thread->index])
		io_target_add(listener->ended, OPERATION_CONNECT, (struct operation_sum){ .errors = 1 });
	listener->has_failed[event->thread->index] = false;
	return 0;
}

static int note_failure(void *context, const struct trace_event *event)
{
	((struct connection_listener *)context)->has_failed[event->thread->index] = true;
	return 0;
}

static void end_open_attempts(void *context)
{
	activity_scan_destroy(TAKE(((struct connection_listener *)context)->activities));
}

static void release(void *context)
{
	struct connection_listener *listener = context;
	end_open_attempts(listener);
	free(listener->failure_types);
	free(listener->has_failed);
	free(listener);
}

int io_listen_for_connections(struct io_sums *sums, struct trace_scan *scan, struct error *err)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct connection_listener *listener = xmalloc(sizeof(*listener));
	*listener = (struct connection_listener){ .sums = sums,
						  .scope = scan->scope,
						  .failure_types = xcalloc(contents->type_count + 1, sizeof(bool)),
						  .has_failed = xcalloc(contents->thread_count + 1, sizeof(bool)) };
	bool has_attempts = false;
	for (size_t i = 0; i < contents->type_count; i++) {
		has_attempts |= strcmp(contents->types[i]->full_name, CONNECT "/Start") == 0;
		listener->failure_types[i] = strcmp(contents->types[i]->full_name, CONNECT "Failed") == 0;
	}
	trace_scan_add(scan, (struct trace_listener){ note_failure, listener, .types = listener->failure_types,
						      .end = end_open_attempts, .release = release });
	const struct activity_visitor visitor = { listener, start, end, stop };
	return has_attempts ? activity_scan_create(scan, &visitor, &listener->activities, err) : 0;
}
