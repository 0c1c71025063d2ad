#include "record/waits/sources.h"

int wait_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	if (!(context->settings->kernel_sources & KERNEL_WAITS) || !context->kernel->has_perf)
		return 0;
	if (context->kernel->bpf) {
		int rc = bpf_wait_source_create(context, ret, err);
		if (rc == 0 || context->settings->sampler == SAMPLER_BPF)
			return rc;
		gaps_add_error(&context->summary->gaps, GAP_WAITS_BPF_UNAVAILABLE, rc, err);
	}
	return perf_wait_source_create(context, ret, err);
}
