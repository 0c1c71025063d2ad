#include "linux/bpf_io.h"

#include <bpf/bpf.h>

#include "base/alloc.h"
#include "io.skel.h"
#include "linux/bpf_captures.h"
#include "linux/clock.h"

#define BATCH_SIZE 64

struct bpf_io {
	struct io_bpf *skeleton;
	struct bpf_captures captures;
	struct io_key keys[BATCH_SIZE];
	struct io_totals totals[BATCH_SIZE];
};

void bpf_io_destroy(struct bpf_io *io)
{
	if (!io)
		return;
	bpf_captures_close(&io->captures);
	io_bpf__destroy(io->skeleton);
	free(io);
}

DEFINE_CLEANUP(struct bpf_io, bpf_io_destroy)

int bpf_io_create(const struct bpf_io_settings *settings, struct bpf_io **ret, struct error *err)
{
	CLEANUP(bpf_io_destroyp) struct bpf_io *io = xcalloc(1, sizeof(*io));
	struct io_bpf *skeleton = io->skeleton = io_bpf__open();
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF programs for I/O", err);
	struct bpf_targets targets;
	bpf_programs_share_targets(settings->programs, &targets);
	skeleton->rodata->recorder_pid_namespace = targets.pid_namespace;
	skeleton->rodata->all_are_targets = targets.all;
	skeleton->rodata->recorder_pid = getpid();
	skeleton->rodata->wants_sockets = settings->with_sockets;
	skeleton->rodata->ring_size =
		bpf_captures_prepare(&io->captures, skeleton->obj, settings->cpus->count, settings->ring_size);
	int rc = bpf_map__reuse_fd(skeleton->maps.targets, targets.map_fd) ?: bpf_map__reuse_fd(skeleton->maps.context_layouts, targets.layouts_fd) ?: io_bpf__load(skeleton);
	if (rc < 0)
		return bpf_describe_error(rc, "load the BPF programs for I/O", err);
	if ((rc = bpf_captures_open(&io->captures, settings->cpus, settings->wake_fd, err)) < 0)
		return rc;
	if ((rc = bpf_io_attach(io, err)) < 0)
		return rc;
	*ret = TAKE(io);
	return 0;
}

int bpf_io_attach(struct bpf_io *io, struct error *err)
{
	for (unsigned cpu = 0; cpu < io->captures.cpu_limit; cpu++)
		io->captures.counters[cpu].open_calls = 0;
	io->skeleton->bss->attached_ns = clock_now_ns();
	int rc = io_bpf__attach(io->skeleton);
	return rc < 0 ? bpf_describe_error(rc, "attach the BPF programs for I/O", err) : 0;
}

void bpf_io_detach(struct bpf_io *io)
{
	io_bpf__detach(io->skeleton);
}

struct io_call_counts bpf_io_count_calls(const struct bpf_io *io)
{
	struct io_call_counts counts = { 0 };
	for (unsigned cpu = 0; cpu < io->captures.cpu_limit; cpu++) {
		counts.socket_calls += io->captures.counters[cpu].socket_calls;
		counts.open_calls += io->captures.counters[cpu].open_calls;
	}
	return counts;
}

void bpf_io_set_sampling(struct bpf_io *io, uint64_t period_ns, unsigned first_count)
{
	__atomic_store_n(&io->skeleton->bss->first_samples_left, first_count, __ATOMIC_RELAXED);
	__atomic_store_n(&io->skeleton->bss->sample_period_ns, period_ns, __ATOMIC_SEQ_CST);
}

uint64_t bpf_io_drain(struct bpf_io *io, uint64_t until_ns, bpf_record_handler *handler, void *context)
{
	return bpf_captures_drain(&io->captures, until_ns, handler, context);
}

void bpf_io_switch_tables(struct bpf_io *io)
{
	__atomic_fetch_xor(&io->skeleton->bss->table_in_use, 1, __ATOMIC_SEQ_CST);
}

void bpf_io_take_totals(struct bpf_io *io, io_totals_handler *handler, void *context)
{
	struct io_bpf *skeleton = io->skeleton;
	unsigned half = !skeleton->bss->table_in_use;
	int fd = bpf_map__fd(half ? skeleton->maps.odd_totals : skeleton->maps.even_totals);
	uint64_t position = 0;
	for (int rc = 0, batch = 0; rc == 0; batch++) {
		__u32 count = BATCH_SIZE;
		rc = bpf_map_lookup_and_delete_batch(fd, batch ? &position : NULL, &position, io->keys, io->totals,
						     &count, NULL);
		for (size_t i = 0; (rc == 0 || rc == -ENOENT) && i < count; i++)
			handler(context, &io->keys[i], &io->totals[i]);
	}
	__atomic_store_n(&skeleton->bss->target_counts[half], 0, __ATOMIC_SEQ_CST);
}

uint64_t bpf_io_count_skipped(const struct bpf_io *io)
{
	return bpf_count_skipped_runs(io->skeleton->progs.call_entered) +
	       bpf_count_skipped_runs(io->skeleton->progs.call_returned);
}

int bpf_io_add_cpu(struct bpf_io *io, unsigned cpu, struct error *err)
{
	return bpf_captures_add_cpu(&io->captures, cpu, err);
}
