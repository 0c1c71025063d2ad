// Writes a small trace for a test, event by event, and opens it. Times are milliseconds.
#pragma once
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "nettrace-writer/universal.h"
#include "nettrace-writer/writer.h"
#include "tests/unit/unit.h"
#include "trace/scan.h"

#define MS UINT64_C(1000000)
// Addresses, leaf first.
#define STACK(...) (const uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ }))
#define NO_STACK NULL, 0
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define RUNTIME_EVENT(event_id, event_version) \
	(&(struct event_schema){ PROVIDER_RUNTIME, "", .id = (event_id), .version = (event_version) })

struct made_trace {
	struct nettrace_writer *writer;
	struct buffer payload; // Of the next event.
	uint32_t pid, tid;
	uint64_t ms;
	const uint8_t *activity_id, *related_id; // Or NULL.
	bool postpones_requests;
	struct trace *trace;
	struct trace_scope scope; // Everything, until made_scope.
};

static inline void made_trace_free(struct made_trace *made)
{
	nettrace_writer_destroy(made->writer);
	buffer_free(&made->payload);
	trace_scope_free(&made->scope);
	trace_destroy(made->trace);
}

static inline struct made_trace made_trace_begin(const char *period_ns)
{
	const struct nettrace_key_value keys[] = { { "Recorder", "test" }, { "ExpectedCPUSamplingRate", period_ns } };
	const struct nettrace_header header = { .start_ns = MS, .keys = keys, .key_count = ARRAY_SIZE(keys) };
	return (struct made_trace){ nettrace_writer_create(&header), .pid = 10, .tid = 10 };
}

static inline void made_event(struct made_trace *made, const struct event_schema *schema, const uint64_t *stack,
			      size_t depth)
{
	struct nettrace_row row = { .time_ns = (made->ms + 1) * MS,
				    .metadata_id = nettrace_writer_add_metadata(made->writer, schema),
				    .thread_id = nettrace_writer_add_thread(made->writer, made->pid, made->tid, NULL),
				    .stack_id = depth ? nettrace_writer_add_stack(made->writer, stack, depth) : 0,
				    .activity_id = made->activity_id,
				    .related_activity_id = made->related_id,
				    .payload = made->payload.data,
				    .payload_size = made->payload.size };
	nettrace_writer_add_row(made->writer, &row);
	made->payload.size = 0;
}

static inline void made_sample(struct made_trace *made, const uint64_t *stack, size_t depth)
{
	buffer_varint(&made->payload, 1);
	made_event(made, &universal_cpu, stack, depth);
}

// A module from 0x1000 to 0x2000, whose functions have 0x100 bytes each. The names end with NULL.
static inline void made_module(struct made_trace *made, uint64_t id, const char *path, const char *const *names)
{
	universal_put_mapping(&made->payload, id, 0x1000, 0x2000, 0, path, 0);
	made_event(made, &universal_mapping, NO_STACK);
	for (uint64_t i = 0; names[i]; i++) {
		universal_put_symbol(&made->payload, 100 * id + i, id, 0x1000 + 0x100 * i, 0x1100 + 0x100 * i,
				     names[i]);
		made_event(made, &universal_symbol, NO_STACK);
	}
}

static inline void made_scope(struct made_trace *made, struct scope_options options)
{
	struct error err;
	trace_scope_free(&made->scope);
	assert_int_equal(trace_scope_resolve(&made->scope, made->trace, &options, &err), 0);
}

static inline void made_trace_open(struct made_trace *made)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	nettrace_writer_take(made->writer, &bytes);
	buffer_u32(&bytes, 0);
	CLEANUP(closep) int fd = memfd_create("trace", 0);
	assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	struct error err;
	struct trace_selection selection = { (const char *[]){ path }, 1,
					     .postpones_requests = made->postpones_requests };
	assert_int_equal(trace_open_selection(&selection, &made->trace, &err), 0);
	made_scope(made, (struct scope_options){ 0 });
}

// A scan of the opened trace, and its one run.
#define MADE_SCAN(name, made) \
	CLEANUP(trace_scan_free) struct trace_scan name = { (made)->trace, .scope = &(made)->scope }
static inline void made_scan_run(const struct trace_scan *scan)
{
	struct error err;
	assert_int_equal(trace_scan_run(scan, &err), 0);
}
