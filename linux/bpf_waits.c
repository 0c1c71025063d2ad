#include "linux/bpf_waits.h"

#include <bpf/bpf.h>

#include "base/buffer.h"
#include "linux/bpf_captures.h"
#include "linux/bpf_types.h"
#include "waits.skel.h"

#define LIST_CHUNK_SIZE 65536

struct bpf_waits {
	struct waits_bpf *skeleton;
	struct bpf_captures captures;
};

void bpf_waits_destroy(struct bpf_waits *waits)
{
	if (!waits)
		return;
	bpf_captures_close(&waits->captures);
	waits_bpf__destroy(waits->skeleton);
	free(waits);
}

DEFINE_CLEANUP(struct bpf_waits, bpf_waits_destroy)

// Compilers add a suffix to the name of a function whose arguments they change.
static int attach_probe(struct waits_bpf *skeleton, struct error *err)
{
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		skeleton->links.resumed_by_probe =
			bpf_program__attach_kprobe(skeleton->progs.resumed_by_probe, false, names[i]);
		if (skeleton->links.resumed_by_probe)
			return 0;
	}
	error_say(err, ERROR_MACHINE, -ENOTSUP, "the kernel allows no kprobe on finish_task_switch");
	error_advise(err, "Use Linux 6.16 or later, or run as root on a kernel built with CONFIG_KPROBES.");
	return -ENOTSUP;
}

static int load(struct bpf_waits *waits, const struct bpf_wait_settings *settings, bool use_probe, struct error *err)
{
	CLEANUP(bpf_types_close) struct bpf_types types = { .fd = -1 };
	struct waits_bpf *skeleton = waits->skeleton = waits_bpf__open_opts(bpf_types_open(&types));
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF programs for waits", err);
	struct bpf_targets targets;
	bpf_programs_share_targets(settings->programs, &targets);
	skeleton->rodata->recorder_pid_namespace = targets.pid_namespace;
	skeleton->rodata->all_are_targets = targets.all;
	skeleton->rodata->recorder_pid = getpid();
	skeleton->rodata->shortest_wait_ns = settings->shortest_ns;
	skeleton->rodata->samples_waits = settings->samples_floods;
	skeleton->rodata->ring_size =
		bpf_captures_prepare(&waits->captures, skeleton->obj, settings->cpus->count, settings->ring_size);
	skeleton->rodata->uses_thread_table = settings->max_threads;
	bpf_map__set_max_entries(skeleton->maps.thread_table, MAX(settings->max_threads, 1));
	bpf_program__set_autoload(use_probe ? skeleton->progs.resumed : skeleton->progs.resumed_by_probe, false);

	int rc = bpf_map__reuse_fd(skeleton->maps.targets, targets.map_fd) ?: bpf_map__reuse_fd(skeleton->maps.context_layouts, targets.layouts_fd) ?: bpf_types_fill(&types, skeleton->obj) ?: waits_bpf__load(skeleton);
	if (rc < 0)
		return bpf_describe_error(rc, "load the BPF programs for waits", err);
	if ((rc = waits_bpf__attach(skeleton)) < 0)
		return bpf_describe_error(rc, "attach the BPF programs for waits", err);
	return use_probe ? attach_probe(skeleton, err) : 0;
}

int bpf_waits_create(const struct bpf_wait_settings *settings, struct bpf_waits **ret, struct error *err)
{
	CLEANUP(bpf_waits_destroyp) struct bpf_waits *waits = xcalloc(1, sizeof(*waits));
	bool use_probe = libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) < 0;
	int rc = load(waits, settings, use_probe, err);
	if (rc < 0 || (rc = bpf_captures_open(&waits->captures, settings->cpus, settings->wake_fd, err)) < 0)
		return rc;
	*ret = TAKE(waits);
	return 0;
}

void bpf_waits_start(struct bpf_waits *waits, uint64_t now_ns)
{
	__atomic_store_n(&waits->skeleton->bss->recording_start_ns, now_ns, __ATOMIC_SEQ_CST);
}

void bpf_waits_end(struct bpf_waits *waits, uint64_t now_ns)
{
	__atomic_store_n(&waits->skeleton->bss->recording_end_ns, now_ns, __ATOMIC_SEQ_CST);
}

int bpf_waits_list_open(struct bpf_waits *waits, bpf_record_handler *handler, void *context, struct error *err)
{
	CLEANUP(closep) int fd = bpf_iter_create(bpf_link__fd(waits->skeleton->links.list_open_waits));
	if (fd < 0)
		return bpf_describe_error(-errno, "list the threads", err);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	for (ssize_t got; (got = read(fd, buffer_reserve(&bytes, LIST_CHUNK_SIZE), LIST_CHUNK_SIZE));) {
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return bpf_describe_error(-errno, "list the threads", err);
		bytes.size += MAX(got, 0);
		size_t done = 0;
		for (; bytes.size - done >= sizeof(struct open_wait_record); done += sizeof(struct open_wait_record))
			handler(context, (const struct bpf_record_header *)(bytes.data + done));
		buffer_consume(&bytes, done);
	}
	return 0;
}

bool bpf_waits_have_lacked_room(const struct bpf_waits *waits)
{
	return __atomic_load_n(&waits->skeleton->bss->has_lacked_room, __ATOMIC_RELAXED);
}

// The next switch-out counts a wait whose end was skipped, so the programs for those are left out here.
uint64_t bpf_waits_count_skipped(const struct bpf_waits *waits)
{
	return bpf_count_skipped_runs(waits->skeleton->progs.switching_out) +
	       bpf_count_skipped_runs(waits->skeleton->progs.thread_exiting);
}

uint64_t bpf_waits_drain(struct bpf_waits *waits, uint64_t until_ns, bpf_record_handler *handler, void *context)
{
	return bpf_captures_drain(&waits->captures, until_ns, handler, context);
}

int bpf_waits_add_cpu(struct bpf_waits *waits, unsigned cpu, struct error *err)
{
	return bpf_captures_add_cpu(&waits->captures, cpu, err);
}
