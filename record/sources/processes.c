// Feeds the model from perf_event's records of fork, exec, exit, names and mappings. They have rings of their own, so
// that no flood of events displaces them.
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "linux/clock.h"
#include "linux/perf_rings.h"
#include "record/sources/source.h"

#define RESCAN_INTERVAL_NS (250 * NS_PER_MS)

// A record of this round. A process moves between CPUs, so the rings' records are sorted before they are applied.
struct pending_record {
	uint64_t time_ns;
	size_t offset;
	struct perf_event_header header;
};

struct process_source {
	struct event_source source;
	const struct source_context *context;
	struct model *model;
	struct perf_rings *rings; // NULL without perf_event: /proc is then read again and again.
	uint64_t rescanned_ns;
	struct pending_record *pending;
	size_t count, capacity;
	struct buffer bodies;
};

static void queue_record(void *context, const struct perf_record *record)
{
	struct process_source *source = context;
	*ARRAY_PUSH(source->pending, source->count, source->capacity) =
		(struct pending_record){ record->time_ns, source->bodies.size, record->header };
	buffer_put(&source->bodies, record->body.pos, record->body.left);
}

static int compare_pending(const void *left, const void *right)
{
	const struct pending_record *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->offset < b->offset ? -1 : 1;
}

static void hint_dotnet(const struct process_source *source, pid_t pid, uint64_t time_ns, enum dotnet_hint what)
{
	if (source->context->dotnet && model_process(source->model, pid, time_ns)->selected)
		dotnet_hint(source->context->dotnet, pid, what);
}

// As a program that its user may not inspect starts, the kernel closes the perf events that were opened on the thread
// or that it inherited. That shows as an exit between the exec and the program's first mapping.
static void check_privileged_exec(const struct process_source *source, pid_t pid, uint64_t time_ns)
{
	const struct process *process = map_get(&source->model->processes, pid);
	if (!process || !process->selected || !process->mappings.awaits_program)
		return;
	struct kernel_access *kernel = source->context->kernel;
	if (kernel->scope.tid_count) {
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_PRIVILEGED_PROGRAM_HIDDEN,
									 .pid = pid,
									 .process_name = basename(process->program),
									 .from_ns = time_ns });
	} else if (!kernel->uncovered.pid) {
		kernel->uncovered = (struct uncovered_target){ pid, time_ns, GAP_PRIVILEGED_PROGRAM_LATE };
	}
}

static void apply_task(struct process_source *source, const struct pending_record *pending, struct cursor *body)
{
	pid_t pid = cursor_u32(body), parent_pid = cursor_u32(body), tid = cursor_u32(body),
	      parent_tid = cursor_u32(body);
	if (body->overrun || pid <= 0)
		return;
	if (pending->header.type == PERF_RECORD_EXIT) {
		check_privileged_exec(source, pid, pending->time_ns);
		model_exit(source->model, pid, tid, pending->time_ns);
		return;
	}
	model_fork(source->model, pid, tid, parent_pid, parent_tid, pending->time_ns);
	if (pid != tid)
		hint_dotnet(source, pid, pending->time_ns, HINT_NEW_THREAD);
}

static void apply_name(struct process_source *source, const struct pending_record *pending, struct cursor *body)
{
	pid_t pid = cursor_u32(body), tid = cursor_u32(body);
	const char *name = cursor_string(body);
	if (body->overrun || pid <= 0)
		return;
	if (pending->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		model_exec(source->model, pid, name, pending->time_ns);
	else
		model_rename(source->model, pid, tid, name, pending->time_ns);
}

static void follow_runtime_start(const struct process_source *source, pid_t pid, const char *path, uint64_t time_ns)
{
	if (strstr(path, "/libhostfxr.so")) {
		hint_dotnet(source, pid, time_ns, HINT_MAY_START);
	} else if (strstr(path, "/libcoreclr.so")) {
		struct process *process = model_process(source->model, pid, time_ns);
		process->runtime.coreclr_mapped_ns = time_ns;
		if (source->context->dotnet && process->selected)
			dotnet_hint_start(source->context->dotnet, pid, basename(process->program ?: ""), time_ns);
	} else if (strstr(path, "/System.Private.CoreLib.dll")) {
		hint_dotnet(source, pid, time_ns, HINT_CORELIB_MAPPED);
	}
}

static void apply_mapping(struct process_source *source, const struct pending_record *pending, struct cursor *body)
{
	pid_t pid = cursor_u32(body);
	cursor_u32(body); // The thread.
	struct mapping mapping = { .start = cursor_u64(body) };
	mapping.end = mapping.start + cursor_u64(body);
	mapping.offset = cursor_u64(body);
	uint32_t major = cursor_u32(body), minor = cursor_u32(body);
	mapping.file = (struct file_id){ makedev(major, minor), cursor_u64(body) };
	cursor_u64(body); // The inode's generation.
	mapping.executable = cursor_u32(body) & PROT_EXEC;
	cursor_u32(body); // The flags.
	mapping.path = cursor_string(body);
	if (body->overrun || pid <= 0 || !mapping.executable || mapping.end <= mapping.start)
		return;
	follow_runtime_start(source, pid, mapping.path, pending->time_ns);
	// Some kernels put a build id in place of the inode whenever another tool has asked for that.
	if (pending->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		model_process(source->model, pid, pending->time_ns)->scan.is_needed = true;
		return;
	}
	model_map(source->model, pid, &mapping, pending->time_ns);
}

static void apply_kernel_symbol(struct process_source *source, const struct pending_record *pending,
				struct cursor *body)
{
	struct range range = { .start = cursor_u64(body) };
	range.end = range.start + cursor_u32(body);
	cursor_u16(body); // The kind of code.
	bool has_ended = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	const char *name = cursor_string(body);
	if (!body->overrun && range.start < range.end)
		(has_ended ? kernel_code_end_program : kernel_code_add_program)(&source->model->kernel, range, name,
										pending->time_ns);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct process_source *source = (struct process_source *)base;
	uint64_t lost = source->rings ? perf_rings_drain(source->rings, until_ns, queue_record, source) : 0;
	if (source->count)
		qsort(source->pending, source->count, sizeof(*source->pending), compare_pending);
	for (const struct pending_record *pending = source->pending; source->count; pending++, source->count--) {
		struct cursor body = cursor_over(source->bodies.data + pending->offset,
						 pending->header.size - sizeof(pending->header));
		if (pending->header.type == PERF_RECORD_FORK || pending->header.type == PERF_RECORD_EXIT)
			apply_task(source, pending, &body);
		else if (pending->header.type == PERF_RECORD_COMM)
			apply_name(source, pending, &body);
		else if (pending->header.type == PERF_RECORD_MMAP2)
			apply_mapping(source, pending, &body);
		else if (pending->header.type == PERF_RECORD_KSYMBOL)
			apply_kernel_symbol(source, pending, &body);
	}
	source->model->kernel.follows_programs &= !lost;
	source->context->targets->may_have_missed |= lost > 0;
	source->bodies.size = 0;
	pipeline_add_lost(source->context->pipeline, SOURCE_PROCESSES, LOST_IN_KERNEL, lost);
	if (lost || (!source->rings && until_ns >= source->rescanned_ns + RESCAN_INTERVAL_NS)) {
		source->rescanned_ns = until_ns;
		model_rescan_all(source->model);
	}
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	struct process_source *source = (struct process_source *)base;
	if (source->rings)
		perf_rings_enable(source->rings, true);
	const struct targets *targets = source->context->targets;
	for (size_t i = 0; i < targets->count; i++)
		process_scan(model_process(source->model, targets->pids[i], source->model->now_ns));
	// All events are open by now, and a thread that has started meanwhile may have inherited only some.
	if (source->rings && source->context->kernel->scope.tid_count &&
	    !targets_are_in_scope(targets, &source->context->kernel->scope))
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_NEW_THREADS_MISSED });
	return 0;
}

// The records keep coming, because the last stacks still need them.
static void stop(struct event_source *base)
{
	struct process_source *source = (struct process_source *)base;
	if (!source->rings)
		return;
	perf_rings_read_final_lost(source->rings);
	source_check_last_loss(source->context, source->rings);
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	struct process_source *source = (struct process_source *)base;
	// As after a loss, since records are missing.
	source->model->kernel.follows_programs = false;
	model_rescan_all(source->model);
	return perf_rings_restore_cpu(source->rings, scope, err);
}

static void destroy(struct event_source *base)
{
	struct process_source *source = (struct process_source *)base;
	perf_rings_destroy(source->rings);
	buffer_free(&source->bodies);
	free(source->pending);
	free(source);
}

int process_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	struct process_source *source = xcalloc(1, sizeof(*source));
	source->source = (struct event_source){
		.start = start, .drain = drain, .restore_cpu = restore_cpu, .stop = stop, .destroy = destroy
	};
	source->context = context;
	source->model = pipeline_model(context->pipeline);
	*ret = &source->source;
	if (!context->kernel->has_perf)
		return 0;

	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
	// Only events on whole CPUs hear of other processes' BPF programs.
	attr.ksymbol = source->model->kernel.follows_programs = !context->kernel->scope.tid_count;
	int rc = perf_rings_create(&context->kernel->scope, context->kernel->process_ring_size, context->wake_fd,
				   &source->rings, err);
	return rc < 0 ? rc : perf_rings_add(source->rings, &attr, "process records", err);
}
