// The input is the events of a snapshot and of --profile leaks, each a byte for its kind, one for its size, and its
// payload. trace_fuzz.c would seldom get that far.
#include <sys/mman.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "events/heap_events.h"
#include "events/live_events.h"
#include "nettrace-writer/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_trace(struct cursor c, int fd)
{
	static const uint32_t runtime_ids[] = { 2, 15, 16, 17, 18, 19, 38 };
	const struct event_schema *own[] = { &own_static_field, &own_live_object, &own_live_check };
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ 0 });
	uint32_t ids[ARRAY_SIZE(runtime_ids) + ARRAY_SIZE(own)];
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = nettrace_writer_add_metadata(
			writer, i < ARRAY_SIZE(own) ? own[i]
						    : &(struct event_schema){ PROVIDER_RUNTIME, "",
									      .id = runtime_ids[i - ARRAY_SIZE(own)] });
	struct nettrace_row row = { .thread_id = nettrace_writer_add_thread(writer, 1, 1, NULL) };
	do {
		row.time_ns += 100;
		row.metadata_id = ids[cursor_u8(&c) % ARRAY_SIZE(ids)];
		size_t size = cursor_u8(&c);
		struct cursor payload = cursor_split(&c, size);
		row.payload = payload.pos;
		row.payload_size = payload.left;
		nettrace_writer_add_row(writer, &row);
	} while (c.left && !c.overrun);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	nettrace_writer_take(writer, &bytes);
	nettrace_writer_destroy(writer);
	buffer_u32(&bytes, 0);
	if (file_write_all(fd, bytes.data, bytes.size) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const verbs[] = { "heap", "diff", "report", "diagnose" };
	CLEANUP(closep) int fd = memfd_create("trace", 0);
	write_trace(cursor_over(data, size), fd);
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(trace_destroyp) struct trace *trace = NULL;
	CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
	struct error err;
	if (trace_open(path, &trace, &err) < 0 ||
	    trace_scope_resolve(&scope, trace, &(struct scope_options){ 0 }, &err) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		CLEANUP(question_free) struct question question = question_create(analysis_find(verbs[i]));
		if (strcmp(verbs[i], "report") == 0)
			*(const char **)question_parameter(&question, "metric") = "live";
		const struct analysis *analysis = question.analysis;
		int rc = analysis->take_baseline ? analysis->take_baseline(question.state, trace, &scope, &err) : 0;
		rc = rc ?: questions_answer(&question, 1, trace, &scope, &err);
		if (rc < 0 && rc != -ENODATA)
			abort();
	}
	return 0;
}
