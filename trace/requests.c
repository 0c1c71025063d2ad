#include "trace/requests.h"

#include <stdio.h>

#include "trace/model.h"

const struct trace_requests *trace_requests(const struct trace *trace)
{
	return &trace->request_index.requests;
}

const struct trace_request *trace_request_of(struct trace *trace, const struct trace_event *event)
{
	const struct request_index *index = &trace->request_index;
	uint32_t owner = activity_witnesses_owner(&trace->witnesses, &index->spans, event);
	return owner == NO_OWNER ? NULL : &index->requests.items[owner];
}

struct trace_id_text trace_request_id_text(const struct trace_request *request)
{
	struct trace_id_text id = { "" };
	for (size_t i = 0; request->has_trace_id && i < TRACE_ID_SIZE; i++)
		snprintf(id.text + 2 * i, sizeof("00"), "%02x", request->trace_id[i]);
	return id;
}
