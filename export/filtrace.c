// The sidecar from which filtrace learns which of its analyses were switched on, and so tells none from not recorded.
#include "base/json.h"
#include "export/formats.h"

#define SCHEMA_VERSION 1

static const struct {
	const char *name;
	enum trace_need need;
} filtrace_analyses[] = {
	{ "cpu", NEED_CPU },
	{ "alloc", NEED_ALLOCATIONS },
	{ "exceptions", NEED_EXCEPTIONS },
	{ "contention", NEED_CONTENTION },
	{ "wait", NEED_WAIT_HANDLES },
	{ "activity", NEED_ACTIVITIES },
	{ "gcstats", NEED_GC },
	{ "jitstats", NEED_JIT },
	{ "threadpool", NEED_THREAD_POOL },
};

int filtrace_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	static const char *const words[] = {
		[RECORDED_NO] = "disabled", [RECORDED_UNKNOWN] = "unknown", [RECORDED_YES] = "enabled"
	};
	(void)err;
	const struct trace *trace = conversion->trace;
	// It reads only the copies of CPU samples, which --no-sampler-events and other recorders leave out.
	bool lacks_copies = trace_has_role(trace, ROLE_CPU_SAMPLE) && !trace_has_role(trace, ROLE_THREAD_SAMPLE);
	struct json json = { .out = &out->pending };
	json_begin_object(&json, NULL);
	json_unsigned(&json, "schemaVersion", SCHEMA_VERSION);
	json_begin_object(&json, "analyses");
	for (size_t i = 0; i < ARRAY_SIZE(filtrace_analyses); i++) {
		enum trace_need need = filtrace_analyses[i].need;
		json_string(&json, filtrace_analyses[i].name,
			    words[need == NEED_CPU && lacks_copies ? RECORDED_NO : trace_recorded(trace, need, NULL)]);
	}
	json_string(&json, "events", words[RECORDED_YES]);
	json_end_object(&json);
	json_end_object(&json);
	buffer_u8(&out->pending, '\n');
	return 0;
}
