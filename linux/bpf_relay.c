#include "linux/bpf_relay.h"

#include <bpf/bpf.h>

#include "base/alloc.h"
#include "linux/bpf_captures.h"
#include "relay.skel.h"

struct bpf_relay {
	struct relay_bpf *skeleton;
};

void bpf_relay_destroy(struct bpf_relay *relay)
{
	if (relay)
		relay_bpf__destroy(relay->skeleton);
	free(relay);
}

DEFINE_CLEANUP(struct bpf_relay, bpf_relay_destroy)

int bpf_relay_create(const struct bpf_programs *programs, size_t slot_count, struct bpf_relay **ret, struct error *err)
{
	CLEANUP(bpf_relay_destroyp) struct bpf_relay *relay = xcalloc(1, sizeof(*relay));
	struct relay_bpf *skeleton = relay->skeleton = relay_bpf__open();
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF program that gets past it", err);
	struct bpf_targets targets;
	bpf_programs_share_targets(programs, &targets);
	skeleton->rodata->recorder_pid_namespace = targets.pid_namespace;
	skeleton->rodata->all_are_targets = targets.all;
	skeleton->rodata->recorder_pid = getpid();
	skeleton->rodata->cpu_limit = cpu_number_limit();
	bpf_map__set_max_entries(skeleton->maps.tracepoints, slot_count);
	bpf_map__set_max_entries(skeleton->maps.outputs, slot_count * skeleton->rodata->cpu_limit);
	int rc = bpf_map__reuse_fd(skeleton->maps.targets, targets.map_fd) ?: relay_bpf__load(skeleton);
	if (rc < 0)
		return bpf_describe_error(rc, "load the BPF program that gets past it", err);
	*ret = TAKE(relay);
	return 0;
}

int bpf_relay_set_outputs(struct bpf_relay *relay, unsigned slot, const struct perf_fds *outputs)
{
	const struct relay_bpf *skeleton = relay->skeleton;
	for (size_t i = 0; i < outputs->count; i++) {
		unsigned index = slot * skeleton->rodata->cpu_limit + outputs->items[i].cpu;
		if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.outputs), &index, &outputs->items[i].fd, BPF_ANY) <
		    0)
			return -errno;
	}
	return 0;
}

int bpf_relay_attach(struct bpf_relay *relay, unsigned slot, const struct relayed_tracepoint *tracepoint, int event_fd,
		     const struct perf_fds *outputs, struct error *err)
{
	const struct relay_bpf *skeleton = relay->skeleton;
	int rc = bpf_map_update_elem(bpf_map__fd(skeleton->maps.tracepoints), &slot, tracepoint, BPF_ANY);
	if (rc == 0)
		rc = bpf_relay_set_outputs(relay, slot, outputs);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = slot);
	if (rc == 0)
		rc = bpf_link_create(bpf_program__fd(skeleton->progs.relay), event_fd, BPF_PERF_EVENT, &options);
	return rc < 0 ? bpf_describe_error(rc, "attach the BPF program that gets past it", err) : rc;
}

uint64_t bpf_relay_count_skipped(const struct bpf_relay *relay)
{
	return bpf_count_skipped_runs(relay->skeleton->progs.relay);
}
