#include "render/conversion.h"

int conversion_write(const struct conversion *conversion, conversion_writer *write, int fd, const char *fd_name,
		     struct error *err)
{
	struct conversion_output out = { .fd = fd };
	int rc = write(conversion, &out, err);
	bool cannot_read = rc < 0 && !out.failure;
	if (cannot_read)
		out.failure = rc; // Nothing more is written.
	int failure = conversion_output_finish(&out);
	if (cannot_read || !failure)
		return rc;
	error_set(err, failure, "cannot write %s", fd_name);
	error_advise(err, "Make room, or choose another place with --output.");
	return failure;
}

int conversion_explain_emptiness(const struct conversion *conversion, struct error *err)
{
	unsigned needs = conversion->metric.needs;
	if (needs && !trace_has_events(conversion->trace, needs)) {
		error_say(err, ERROR_INPUT, -ENODATA,
			  "the trace has no %s: the recording had that switched on, and saw none",
			  trace_need_info(needs)->events);
		error_advise(err, "So there is nothing to convert. rec-trace info lists what the trace holds.");
		return -ENODATA;
	}
	error_say(err, ERROR_INPUT, -ENODATA, "no sample of %s passes the filter", conversion->metric.name);
	error_advise(err, "Widen --process, --thread or --time; rec-trace info lists what the trace holds.");
	return -ENODATA;
}

int conversion_sum(const struct conversion *conversion, struct stack_sums *sums, struct error *err)
{
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = conversion->trace, .scope = conversion->scope };
	metric_listen(&scan, &conversion->metric, stack_sums_add, sums);
	int rc = trace_scan_run(&scan, err);
	stack_sums_finish(sums);
	return rc < 0 || sums->count ? rc : conversion_explain_emptiness(conversion, err);
}

int conversion_sum_in_detail(const struct conversion *conversion, enum stack_detail detail, struct stack_sums *sums,
			     struct error *err)
{
	struct conversion detailed = *conversion;
	detailed.metric.detail = detail;
	return conversion_sum(&detailed, sums, err);
}
