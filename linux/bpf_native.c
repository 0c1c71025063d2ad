#include "linux/bpf_native.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "image/allocator_functions.h"
#include "linux/bpf_captures.h"
#include "linux/clock.h"
#include "linux/kernel_version.h"
#include "native.skel.h"

#define BATCH_SIZE 1024

struct bpf_native {
	struct native_bpf *skeleton;
	struct bpf_captures captures;
	struct bpf_ring changes;
	bool as_sessions;
	uint64_t overflow_count, coarse_count;
	struct native_block_key keys[BATCH_SIZE];
	struct native_block blocks[BATCH_SIZE];
};

void bpf_native_destroy(struct bpf_native *native)
{
	if (!native)
		return;
	bpf_captures_close(&native->captures);
	bpf_ring_close(&native->changes);
	native_bpf__destroy(native->skeleton);
	free(native);
}

DEFINE_CLEANUP(struct bpf_native, bpf_native_destroy)

int bpf_native_create(const struct bpf_native_settings *settings, struct bpf_native **ret, struct error *err)
{
	int rc = uprobes_check(settings->as_sessions, err);
	if (rc < 0)
		return rc;
	CLEANUP(bpf_native_destroyp) struct bpf_native *native = xcalloc(1, sizeof(*native));
	struct native_bpf *skeleton = native->skeleton = native_bpf__open();
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF programs for native memory", err);
	struct bpf_targets targets;
	bpf_programs_share_targets(settings->programs, &targets);
	native->as_sessions = settings->as_sessions;
	skeleton->rodata->recorder_pid_namespace = targets.pid_namespace;
	struct utsname kernel;
	skeleton->rodata->can_find_mappings = uname(&kernel) == 0 && has_bpf_find_vma(kernel.release, kernel.version);
	skeleton->rodata->seed = clock_now_ns();
	skeleton->rodata->table_size = settings->table_size;
	skeleton->rodata->first_spare_scratch = settings->cpus->count;
	skeleton->rodata->ring_size = bpf_captures_prepare(
		&native->captures, skeleton->obj, settings->cpus->count + NATIVE_SPARE_SCRATCHES, settings->ring_size);
	bpf_map__set_max_entries(skeleton->maps.blocks, settings->table_size);
	bpf_program__set_autoload(skeleton->progs.on_probe, !settings->as_sessions);
	bpf_program__set_autoload(skeleton->progs.on_session, settings->as_sessions);
	bpf_program__set_expected_attach_type(skeleton->progs.on_session,
					      (enum bpf_attach_type)UPROBE_SESSION_ATTACH_TYPE);
	if ((rc = bpf_map__reuse_fd(skeleton->maps.targets, targets.map_fd)) < 0 ||
	    (rc = bpf_map__reuse_fd(skeleton->maps.context_layouts, targets.layouts_fd)) < 0 ||
	    (rc = native_bpf__load(skeleton)) < 0)
		return bpf_describe_error(rc, "load the BPF programs for native memory", err);
	int changes_fd = fcntl(bpf_map__fd(skeleton->maps.changes), F_DUPFD_CLOEXEC, 0);
	if ((rc = bpf_ring_open(&native->changes, changes_fd, NATIVE_CHANGES_RING_SIZE, err)) < 0 ||
	    (rc = bpf_captures_open(&native->captures, settings->cpus, settings->wake_fd, err)) < 0)
		return rc;
	epoll_ctl(settings->wake_fd, EPOLL_CTL_ADD, changes_fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	*ret = TAKE(native);
	return 0;
}

void bpf_native_enable(struct bpf_native *native, bool enabled)
{
	__atomic_store_n(&native->skeleton->bss->is_recording, enabled, __ATOMIC_SEQ_CST);
}

void bpf_native_set_backlog(struct bpf_native *native, double share)
{
	__atomic_store_n(&native->skeleton->bss->backlog, (uint64_t)(16 * MIN(share, 1)), __ATOMIC_RELAXED);
}

struct native_program bpf_native_program(const struct bpf_native *native)
{
	const struct native_bpf *skeleton = native->skeleton;
	int fd = bpf_program__fd(native->as_sessions ? skeleton->progs.on_session : skeleton->progs.on_probe);
	return (struct native_program){ fcntl(fd, F_DUPFD_CLOEXEC, 0), native->as_sessions };
}

int bpf_native_attach(struct uprobes *uprobes, struct native_program program, pid_t pid, int file_fd, struct error *err)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct allocator_function functions[MAX_ALLOCATOR_FUNCTIONS];
	size_t count = elf_file_open(file_fd, &file, &(struct error){ 0 }) == 0
			       ? allocator_functions_find(&file, functions)
			       : 0;
	if (!count)
		return -ENOEXEC;
	struct uprobe_place places[MAX_ALLOCATOR_FUNCTIONS];
	for (size_t i = 0; i < count; i++) {
		union native_probe on_return = { .is_return = true };
		places[i] = (struct uprobe_place){ functions[i].offset, functions[i].probe.cookie,
						   NATIVE_RETURNS_MEMORY(functions[i].probe.function) ? on_return.cookie
												      : 0 };
	}
	return uprobes_check_returns(pid, err)
		       ?: uprobes_attach(uprobes, program.fd, program.as_sessions, pid, file_fd, places, count, err);
}

struct native_losses bpf_native_drain(struct bpf_native *native, uint64_t until_ns, bpf_record_handler *handler,
				      void *context)
{
	uint64_t lost = bpf_captures_drain(&native->captures, until_ns, handler, context),
		 before = native->overflow_count;
	bpf_ring_drain(&native->changes, until_ns, handler, context);
	native->overflow_count = __atomic_load_n(&native->skeleton->bss->overflow_count, __ATOMIC_RELAXED);
	uint64_t coarse_before = native->coarse_count;
	native->coarse_count = __atomic_load_n(&native->skeleton->bss->coarse_count, __ATOMIC_RELAXED);
	return (struct native_losses){ lost, native->overflow_count - before, native->coarse_count != coarse_before };
}

bool bpf_native_count_mappings(struct bpf_native *native, int64_t change)
{
	struct native_bpf *skeleton = native->skeleton;
	return __atomic_add_fetch(&skeleton->bss->held_count, change, __ATOMIC_RELAXED) < skeleton->rodata->table_size;
}

void bpf_native_keep_only(struct bpf_native *native, const struct map *pids, native_block_handler *dropped,
			  void *context)
{
	int fd = bpf_map__fd(native->skeleton->maps.blocks);
	uint64_t position = 0;
	for (int rc = 0, batch = 0; rc == 0; batch++) {
		__u32 count = BATCH_SIZE;
		rc = bpf_map_lookup_batch(fd, batch ? &position : NULL, &position, native->keys, native->blocks, &count,
					  NULL);
		for (size_t i = 0; (rc == 0 || rc == -ENOENT) && i < count; i++) {
			if (map_get(pids, native->blocks[i].pid) || bpf_map_delete_elem(fd, &native->keys[i]) < 0)
				continue;
			__atomic_sub_fetch(&native->skeleton->bss->held_count, 1, __ATOMIC_RELAXED);
			if (dropped)
				dropped(context, &native->blocks[i]);
		}
	}
}

int bpf_native_add_cpu(struct bpf_native *native, unsigned cpu, struct error *err)
{
	return bpf_captures_add_cpu(&native->captures, cpu, err);
}
