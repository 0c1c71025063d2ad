#include "trace/requests.h"

#include <stdio.h>

#include "trace/model.h"

static void learn_postponed(struct trace *trace, const struct trace_event *event)
{
	if (is_repeat(&model_file_of(event->file)->repeats, event))
		return;
	if (trace->postpones_witnesses)
		activity_witnesses_learn(&trace->witnesses, event);
	request_index_learn(&trace->request_index, event);
}

static void build_postponed_index(struct trace *trace)
{
	struct request_index *index = &trace->request_index;
	index->is_postponed = false;
	if (!index->has_request && !trace->postpones_witnesses)
		return;
	request_index_free(index);
	*index = (struct request_index){ .interned = &trace->interned };
	for (size_t i = 0; i < trace->contents.file_count; i++)
		model_read_file(trace, &trace->files[i], UINT64_MAX, learn_postponed);
	trace->postpones_witnesses = false;
	request_index_complete(index, trace);
	index->requests.has_samples = trace->witnesses.sampled_processes.count;
}

const struct activity_witnesses *model_witnesses(struct trace *trace)
{
	if (trace->postpones_witnesses)
		build_postponed_index(trace);
	return &trace->witnesses;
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
