#include "record/native/allocator_probes.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "base/time_units.h"
#include "image/elf_file.h"
#include "linux/proc.h"

#define MIN_CHILD_AGE_NS (50 * NS_PER_MS) // Most children of a shell are gone by then.
#define SWEEP_INTERVAL_NS NS_PER_S

struct probe_job {
	struct job job;
	struct probed_process *probed; // NULL once nobody waits for it.
	struct native_program program;
	struct uprobes uprobes;
	struct file_id file;
	bool is_new_file, is_static;
	const char *other_allocator;
	int result; // -EAGAIN if the process has yet to load its C library.
	struct error err;
};

static bool is_c_library(const char *name)
{
	return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.") ||
	       text_starts_with(name, "ld-musl-");
}

static const char *other_allocator_in(const char *name)
{
	static const char *const allocators[] = { "libjemalloc", "libtcmalloc", "libmimalloc" };
	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++)
		if (text_starts_with(name, allocators[i]))
			return allocators[i];
	return NULL;
}

// The path of the program's dynamic loader, or "" if it has none. NULL if it is not ELF.
static const char *read_loader(int fd, struct buffer *path)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
		return NULL;
	const Elf64_Phdr *segment = elf_file_segment_of_type(&file, PT_INTERP);
	if (segment)
		elf_file_read(&file, segment->p_offset, MIN(segment->p_filesz, PATH_MAX), path);
	return buffer_string(path);
}

static int probe_file(struct probe_job *job, int fd, const char *path)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_set(&job->err, -errno, "cannot examine %s", path);
	bool is_same_file = status.st_dev == job->file.device && status.st_ino == job->file.inode;
	if (job->uprobes.count && is_same_file)
		return 0;
	pid_t pid = job->job.owner;
	if (proc_live_thread(pid) != pid)
		return error_say(&job->err, ERROR_MACHINE, -ENOTSUP,
				 "its main thread has exited, and the kernel ties probes to that");
	struct uprobes earlier = job->uprobes;
	job->uprobes = (struct uprobes){ 0 };
	job->file = (struct file_id){ status.st_dev, status.st_ino };
	job->is_new_file = !is_same_file;
	int rc = bpf_native_attach(&job->uprobes, job->program, pid, fd, &job->err);
	uprobes_detach(&earlier);
	return rc == -ENOEXEC ? error_say(&job->err, ERROR_INPUT, rc, "%s has no symbols for malloc and free", path)
			      : rc;
}

// The allocator is in the C library, or else in a static program.
static int probe_allocator(struct probe_job *job, pid_t pid)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	CLEANUP(freep) char *program = proc_read_link(pid, "exe");
	int rc = proc_read(pid, "maps", &maps);
	if (rc < 0)
		return error_set(&job->err, rc, "cannot read its mappings");
	struct mapping mapping, library = { 0 }, own = { 0 };
	for (char *text = buffer_string(&maps); maps_next(&text, &mapping);) {
		job->other_allocator = job->other_allocator ?: other_allocator_in(basename(mapping.path));
		if (mapping.executable && !library.path && is_c_library(basename(mapping.path)))
			library = mapping;
		else if (mapping.executable && !own.path && program && text_starts_with(mapping.path, program))
			own = mapping;
	}
	job->is_static = !library.path;
	mapping = library.path ? library : own;
	if (!mapping.path)
		return -EAGAIN;
	CLEANUP(closep) int fd = mapping_open_file(&mapping, &pid, 1);
	if (fd < 0)
		return error_set(&job->err, fd, "cannot open %s", mapping.path);
	CLEANUP(buffer_free) struct buffer loader = { 0 };
	return job->is_static && *(read_loader(fd, &loader) ?: "") ? -EAGAIN : probe_file(job, fd, mapping.path);
}

// Probes hold for a file that is mapped later. musl's loader is its C library; any other program is taken to have the
// recorder's own, which the launcher has now.
static int probe_ahead(struct probe_job *job, const char *program)
{
	CLEANUP(closep) int fd = file_open_regular(program);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *loader = fd < 0 ? NULL : read_loader(fd, &text);
	if (loader && !*loader) {
		CLEANUP(freep) char *path = file_find_path(fd);
		return probe_file(job, fd, path ?: program);
	}
	CLEANUP(closep) int loader_fd = loader && is_c_library(basename(loader)) ? file_open_regular(loader) : -1;
	return loader_fd >= 0 ? probe_file(job, loader_fd, loader) : probe_allocator(job, job->job.owner);
}

static void run_probing(struct job *base)
{
	struct probe_job *job = (struct probe_job *)base;
	job->result = probe_allocator(job, base->owner);
}

static void add_gap(const struct process *process, struct gap gap)
{
	gap.pid = process->pid;
	gap.process_name = process_title(process);
	gaps_add(process->model->gaps, &gap);
}

static void finish_probing(struct job *base)
{
	CLEANUP(freep) struct probe_job *job = (struct probe_job *)base;
	struct probed_process *probed = job->probed;
	closep(&job->program.fd);
	if (!probed) {
		uprobes_detach(&job->uprobes);
		return;
	}
	const struct process *process = probed->process;
	probed->job = NULL;
	probed->uprobes = job->uprobes;
	probed->file = job->file;
	probed->is_settled = job->result != -EAGAIN;
	if (!probed->is_settled || process->end_ns || (process->is_launcher && job->result != -ENOEXEC))
		return;
	if (job->result < 0)
		add_gap(process,
			(struct gap){ GAP_ALLOCATOR_NOT_PROBED, .cause = job->err.cause, .remedy = job->err.remedy });
	else if (job->other_allocator)
		add_gap(process, (struct gap){ GAP_OTHER_ALLOCATOR, .subject = job->other_allocator });
	else if (job->is_static)
		add_gap(process, (struct gap){ .kind = GAP_STATIC_ALLOCATOR });
	if (job->result == 0 && job->is_new_file && process->start_ns)
		add_gap(process, (struct gap){ GAP_ALLOCATOR_PROBED_LATE, .until_ns = base->finished_ns });
}

static struct probe_job *probe_job_create(struct probed_process *probed)
{
	struct probe_job *job = probed->job = xmalloc(sizeof(*job));
	*job = (struct probe_job){
		{ .run = run_probing, .finish = finish_probing, .owner = probed->process->pid, .urgent = true },
		probed,
		bpf_native_program(probed->probes->native),
		probed->uprobes,
		.file = probed->file
	};
	probed->uprobes = (struct uprobes){ 0 };
	probed->tried_ns = probed->probes->model->now_ns;
	probed->tried_span_count = probed->process->mappings.space.count;
	return job;
}

static struct probed_process *add(struct allocator_probes *probes, struct process *process)
{
	struct probed_process *probed = map_find_or_add(&probes->by_pid, process->pid, sizeof(*probed));
	*probed = (struct probed_process){ probes, .process = process_ref(process) };
	return probed;
}

void allocator_probes_add_launcher(struct allocator_probes *probes, struct process *process, const char *program)
{
	process->is_launcher = true;
	struct probe_job *job = probe_job_create(add(probes, process));
	job->result = probe_ahead(job, program);
	finish_probing(&job->job);
}

static void forget_run(struct probed_process *probed)
{
	for (void *mapping; (mapping = ranges_take(&probed->mappings, 0, UINT64_MAX)); free(mapping))
		bpf_native_count_mappings(probed->probes->native, -1);
	process_unref(probed->process);
}

static void probed_process_destroy(struct probed_process *probed)
{
	if (probed->job)
		probed->job->probed = NULL;
	while (probed->uprobes.count)
		jobs_close(probed->probes->model->jobs, &probed->uprobes.fds[--probed->uprobes.count]);
	forget_run(probed);
	free(probed);
}

static void follow_execs_and_exits(struct allocator_probes *probes)
{
	pid_t ended[MAX_PROBED_PROCESSES];
	size_t ended_count = 0;
	struct probed_process *probed;
	MAP_FOR_EACH(probed, &probes->by_pid) {
		struct process *latest = map_get(&probes->model->processes, probed->process->pid);
		if (probed->process->replaced && latest && latest != probed->process && !probed->job) {
			forget_run(probed);
			*probed = (struct probed_process){ probes, process_ref(latest), probed->uprobes,
							   .file = probed->file };
		}
		if (!latest || (probed->process->end_ns && !probed->process->replaced))
			ended[ended_count++] = probed->process->pid;
	}
	probes->needs_sweep |= ended_count > 0;
	while (ended_count)
		probed_process_destroy(map_remove(&probes->by_pid, ended[--ended_count]));
}

static bool wants_probes(const struct allocator_probes *probes, const struct process *process)
{
	if (!process->selected || process->end_ns || process->is_launcher || process->pid == getpid())
		return false;
	return process->was_named ||
	       (!probes->only_named && process->start_ns + MIN_CHILD_AGE_NS <= probes->model->now_ns);
}

void allocator_probes_update(struct allocator_probes *probes)
{
	follow_execs_and_exits(probes);
	struct model *model = probes->model;
	if (probes->needs_sweep && model->now_ns >= probes->swept_ns + SWEEP_INTERVAL_NS) {
		bpf_native_keep_only(probes->native, &probes->by_pid, NULL, NULL);
		probes->needs_sweep = false;
		probes->swept_ns = model->now_ns;
	}
	struct process *process;
	MAP_FOR_EACH(process, &model->processes) {
		if (!wants_probes(probes, process))
			continue;
		struct probed_process *probed = map_get(&probes->by_pid, process->pid);
		if (!probed && probes->by_pid.count == MAX_PROBED_PROCESSES) {
			gaps_add(model->gaps, &(struct gap){ GAP_TOO_MANY_ALLOCATORS, .count = MAX_PROBED_PROCESSES });
			continue;
		}
		probed = probed ?: add(probes, process);
		if (!probed->job && !probed->is_settled &&
		    (!probed->tried_ns || probed->tried_span_count != process->mappings.space.count))
			jobs_submit(model->jobs, &probe_job_create(probed)->job);
	}
}

void allocator_probes_detach(struct allocator_probes *probes)
{
	struct probed_process *probed;
	MAP_FOR_EACH(probed, &probes->by_pid) {
		if (!probed->uprobes.count)
			continue;
		uprobes_detach(&probed->uprobes);
		probed->is_settled = false;
		probed->tried_ns = 0;
	}
}

bool allocator_probes_are_set(const struct allocator_probes *probes, bool may_give_up)
{
	const struct probed_process *probed;
	MAP_FOR_EACH(probed, &probes->by_pid)
		if (probed->job &&
		    (!may_give_up || jobs_is_awaited(probes->model->jobs, probed->job->job.id, probes->model->now_ns)))
			return false;
	return true;
}

void allocator_probes_free(struct allocator_probes *probes)
{
	struct probed_process *probed;
	MAP_FOR_EACH(probed, &probes->by_pid) {
		uprobes_detach(&probed->uprobes);
		probed_process_destroy(probed);
	}
	map_free(&probes->by_pid);
}
