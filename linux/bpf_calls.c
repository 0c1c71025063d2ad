#include "linux/bpf_calls.h"

#include "base/alloc.h"
#include "calls.skel.h"
#include "linux/bpf_captures.h"

struct bpf_calls {
	struct calls_bpf *skeleton;
	struct bpf_captures captures;
};

void bpf_calls_destroy(struct bpf_calls *calls)
{
	if (!calls)
		return;
	bpf_captures_close(&calls->captures);
	calls_bpf__destroy(calls->skeleton);
	free(calls);
}

DEFINE_CLEANUP(struct bpf_calls, bpf_calls_destroy)

int bpf_calls_create(const struct bpf_programs *programs, const struct cpu_list *cpus, size_t ring_size, int wake_fd,
		     struct bpf_calls **ret, struct error *err)
{
	CLEANUP(bpf_calls_destroyp) struct bpf_calls *calls = xcalloc(1, sizeof(*calls));
	struct calls_bpf *skeleton = calls->skeleton = calls_bpf__open();
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF programs for calls", err);
	struct bpf_targets targets;
	bpf_programs_share_targets(programs, &targets);
	skeleton->rodata->recorder_pid_namespace = targets.pid_namespace;
	skeleton->rodata->ring_size = bpf_captures_prepare(&calls->captures, skeleton->obj, cpus->count, ring_size);
	int rc = bpf_map__reuse_fd(skeleton->maps.targets, targets.map_fd);
	if (rc < 0 || (rc = bpf_map__reuse_fd(skeleton->maps.context_layouts, targets.layouts_fd)) < 0 ||
	    (rc = calls_bpf__load(skeleton)) < 0 || (rc = calls_bpf__attach(skeleton)) < 0)
		return bpf_describe_error(rc, "load the BPF programs for calls", err);
	if ((rc = bpf_captures_open(&calls->captures, cpus, wake_fd, err)) < 0)
		return rc;
	*ret = TAKE(calls);
	return 0;
}

struct call_tables bpf_calls_tables(const struct bpf_calls *calls)
{
	return (struct call_tables){ bpf_program__fd(calls->skeleton->progs.breakpoint_hit),
				     calls->skeleton->bss->processes, calls->skeleton->bss->function_hits };
}

uint64_t bpf_calls_drain(struct bpf_calls *calls, uint64_t until_ns, bpf_record_handler *handler, void *context)
{
	return bpf_captures_drain(&calls->captures, until_ns, handler, context);
}

int bpf_calls_add_cpu(struct bpf_calls *calls, unsigned cpu, struct error *err)
{
	return bpf_captures_add_cpu(&calls->captures, cpu, err);
}
