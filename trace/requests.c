#include "trace/requests.h"

#include <stdio.h>

#include "trace/model.h"

// A pass of its own, since it may run within a scan.
struct index_pass {
	struct trace *trace;
	struct map processes_by_pid;
	uint64_t ordinal;
};

static void learn_request(void *context, const struct nettrace_event *raw)
{
	struct index_pass *pass = context;
	struct trace *trace = pass->trace;
	if (pass->ordinal == trace->file.event_count)
		return;
	struct trace_event event =
		model_event(&trace->file, raw, trace_event_types_describe(&trace->types, raw), pass->ordinal++);
	event.thread = trace_tasks_find(&pass->processes_by_pid, &event);
	if (event.thread && event.type)
		request_index_learn(&trace->request_index, &event);
}

static void forget_metadata(void *context, struct nettrace_metadata *metadata)
{
	(void)context;
	trace_event_types_forget(metadata);
}

static void build_postponed_index(struct trace *trace)
{
	static const struct nettrace_handlers handlers = {
		.forget = forget_metadata, .event = learn_request, .ignores_frames = true, .ignores_checksums = true
	};
	struct request_index *index = &trace->request_index;
	index->is_postponed = false;
	if (!index->has_request)
		return;
	request_index_free(index);
	*index = (struct request_index){ .interned = &trace->interned,
					 .requests.has_samples = index->requests.has_samples };
	struct index_pass pass = { .trace = trace };
	trace_tasks_rewind(&trace->tasks, &pass.processes_by_pid);
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, &pass);
	struct error err;
	if (trace_input_feed(&trace->file.input, reader, &(const int){ 0 }, &err) < 0)
		trace->contents.warning = trace_keep_text(trace, err.cause);
	nettrace_reader_destroy(reader);
	map_free(&pass.processes_by_pid);
	request_index_complete(index, trace);
}

bool trace_has_requests(const struct trace *trace)
{
	return trace->request_index.has_request;
}

const struct trace_requests *trace_requests(const struct trace *trace)
{
	if (trace->request_index.is_postponed)
		build_postponed_index((struct trace *)trace);
	return &trace->request_index.requests;
}

const struct trace_request *trace_request_of(struct trace *trace, const struct trace_event *event)
{
	const struct trace_requests *requests = trace_requests(trace);
	uint32_t owner = activity_witnesses_owner(&trace->witnesses, &trace->request_index.spans, event);
	return owner == NO_OWNER ? NULL : &requests->items[owner];
}

struct trace_id_text trace_request_id_text(const struct trace_request *request)
{
	struct trace_id_text id = { "" };
	for (size_t i = 0; request->has_trace_id && i < TRACE_ID_SIZE; i++)
		snprintf(id.text + 2 * i, sizeof("00"), "%02x", request->trace_id[i]);
	return id;
}
