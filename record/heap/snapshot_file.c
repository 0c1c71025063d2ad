#include "record/heap/snapshot_file.h"

#include "base/file.h"
#include "base/text.h"
#include "dotnet/event_layouts.h"
#include "dotnet/event_sorter.h"
#include "dotnet/thread_ids.h"
#include "events/heap_events.h"
#include "events/own_events.h"
#include "image/r2r_directory.h"
#include "linux/cgroup_view.h"
#include "linux/clock.h"
#include "linux/dotnet_host.h"
#include "linux/maps.h"
#include "linux/pods.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-writer/universal.h"
#include "record/heap/static_owners.h"
#include "record/sinks/app_rows.h"
#include "symbolize/pdb_search.h"

#define BATCH_SIZE (1 << 20)
#define MAX_MODULES 8192
#define MAX_THREADS 65536

struct loaded_module {
	char *path;
	struct pdb_reference *build;
};

struct snapshot_file {
	const struct proc_status *process;
	char *program;
	struct output_file *file;
	struct rows rows;
	struct event_types *types;
	struct event_layouts *layouts;
	struct event_sorter sorter;
	struct map schemas, thread_rows; // By a type's index; by tid.
	struct thread_ids threads;
	const struct nettrace_file_header *header;
	int64_t clock_offset_ns;
	struct static_owners statics;
	struct loaded_module *modules;
	size_t module_count, module_capacity;
	struct buffer text, blocks;
	int failure;
	struct error *err;
};

static void begin_row(struct snapshot_file *snapshot, uint64_t time_ns, pid_t tid)
{
	if (snapshot->thread_rows.count >= MAX_THREADS)
		tid = snapshot->process->pid;
	uintptr_t id = (uintptr_t)map_get(&snapshot->thread_rows, tid);
	if (!id) {
		id = nettrace_writer_add_thread(snapshot->rows.writer, snapshot->process->pid, tid, NULL);
		map_put(&snapshot->thread_rows, tid, (void *)id);
	}
	snapshot->rows.row = (struct nettrace_row){ time_ns, .thread_id = id, .cpu = NETTRACE_NO_CPU };
}

static void write_blocks(struct snapshot_file *snapshot, size_t end_size)
{
	struct buffer *blocks = &snapshot->blocks;
	nettrace_writer_take(snapshot->rows.writer, blocks);
	memset(buffer_extend(blocks, end_size), 0, end_size);
	int rc = snapshot->failure ? 0 : file_write_waiting(snapshot->file->fd, blocks->data, blocks->size);
	if (rc < 0)
		snapshot->failure = output_file_explain(snapshot->file, rc, snapshot->err);
	blocks->size = 0;
}

static void write_event(void *context, const struct stream_event *event)
{
	struct snapshot_file *snapshot = context;
	const struct event_schema *schema = map_get(&snapshot->schemas, event->id);
	begin_row(snapshot, event->time_ns, event->tid);
	buffer_put(&snapshot->rows.payload, event->payload.pos, event->payload.left);
	rows_put(&snapshot->rows, schema, 0);
	struct static_root root;
	for (struct cursor roots = static_roots_of(event->payload);
	     schema->id == RUNTIME_HEAP_STATICS && static_roots_next(&roots, &root);) {
		snapshot->text.size = 0;
		text_from_utf16(&snapshot->text, root.name);
		static_owners_list(&snapshot->statics, root.address, buffer_string(&snapshot->text), root.type_id);
	}
	uint64_t type_id;
	for (struct cursor types = bulk_types_of(event->payload), name;
	     schema->id == RUNTIME_BULK_TYPE && bulk_types_next(&types, &type_id, &name);) {
		snapshot->text.size = 0;
		text_from_utf16(&snapshot->text, name);
		static_owners_name_type(&snapshot->statics, type_id, buffer_string(&snapshot->text));
	}
	if (nettrace_writer_pending_size(snapshot->rows.writer) >= BATCH_SIZE)
		write_blocks(snapshot, 0);
}

static void on_rundown_event(void *context, const struct nettrace_event *event)
{
	struct snapshot_file *snapshot = context;
	const struct event_schema *schema = event->metadata->schema;
	struct cursor payload = cursor_over(event->payload, event->payload_size);
	struct dotnet_module module;
	if (schema->id != RUNDOWN_MODULE || strcmp(schema->provider, PROVIDER_RUNDOWN) != 0 ||
	    snapshot->module_count == MAX_MODULES || module_event_parse(payload, &snapshot->text, &module) < 0)
		return;
	struct pdb_reference build = { .path[0] = *module.pdb_path };
	memcpy(build.signature, module.pdb_signature, GUID_SIZE);
	*ARRAY_PUSH(snapshot->modules, snapshot->module_count, snapshot->module_capacity) =
		(struct loaded_module){ xstrndup(module.path, PATH_MAX), xmemdup(&build, sizeof(build)) };
}

static void on_header(void *context, const struct nettrace_file_header *header)
{
	((struct snapshot_file *)context)->header = header;
}

static void on_metadata(void *context, struct nettrace_metadata *metadata)
{
	if (strcmp(metadata->schema->provider, PROVIDER_RUNTIME) == 0)
		metadata->user = event_layouts_add(((struct snapshot_file *)context)->layouts, metadata->schema);
}

static void on_lost(void *context, uint64_t ticks, uint64_t count)
{
	(void)ticks;
	nettrace_writer_add_lost(((struct snapshot_file *)context)->rows.writer, count);
}

static void on_event(void *context, const struct nettrace_event *given)
{
	struct snapshot_file *snapshot = context;
	if (!given->metadata->user)
		return;
	struct undecoded_event raw = { snapshot->process->pid, snapshot->process->inner_id, given->payload,
				       .payload_size = given->payload_size };
	struct dotnet_event event;
	if (event_layouts_apply(snapshot->layouts, given->metadata->user, &raw, &event) < 0) {
		on_lost(snapshot, 0, 1);
		return;
	}
	uint64_t time_ns =
		MIN(nettrace_ticks_to_ns(snapshot->header, given->ticks) - snapshot->clock_offset_ns, clock_now_ns());
	map_put(&snapshot->schemas, event.type->index, (void *)event.type->schema);
	event_sorter_add(&snapshot->sorter,
			 &(struct stream_event){ time_ns, event.type->index,
						 thread_ids_translate(&snapshot->threads, given->tid, time_ns),
						 .payload = cursor_over(event.payload, event.payload_size) });
	if (given->sorted)
		event_sorter_release(&snapshot->sorter, time_ns, write_event, snapshot);
	event_sorter_make_room(&snapshot->sorter, write_event, snapshot);
}

static void put_beginning(struct snapshot_file *snapshot, const struct heap_target *target, uint64_t start_ns)
{
	struct rows *rows = &snapshot->rows;
	pid_t pid = snapshot->process->pid;
	begin_row(snapshot, start_ns, pid);
	universal_put_process(&rows->payload, snapshot->process->inner_id, snapshot->program);
	rows_put(rows, &universal_existing_process, 0);
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	const char *assembly =
		strcmp(basename(snapshot->program), "dotnet") == 0 && proc_read(pid, "cmdline", &arguments) == 0
			? dotnet_host_parse(&arguments).assembly
			: NULL;
	CLEANUP(freep) char *command = assembly ? xasprintf("dotnet %.*s", NAME_MAX, basename(assembly)) : NULL;
	app_rows_put(rows, &(struct app){ .command_line = command });
	CLEANUP(freep) char *cgroup = cgroup_of(pid), *pod = pods_name(cgroup, true);
	pod_row_put(rows, pod);
	rows_put(rows, &own_recording_began, 0);
	switched_on_put(&rows->payload, &(struct switched_on){ SWITCH_PROVIDER, PROVIDER_RUNTIME,
							       HEAP_SNAPSHOT_KEYWORDS, EVENT_LEVEL_INFORMATIONAL });
	rows_put(rows, &own_switched_on, 0);
	reached_runtime_put(&rows->payload, &(struct reached_runtime){ true, .version = target->version });
	rows_put(rows, &own_runtime, 0);
}

static void put_static_owners(struct snapshot_file *snapshot)
{
	CLEANUP(closep) int root_fd = proc_open_root(snapshot->process->pid);
	CLEANUP(pdb_search_free) struct pdb_search search = { .root_fd = root_fd, .program = snapshot->program };
	for (size_t i = 0; root_fd >= 0 && i < snapshot->module_count; i++) {
		CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
		if (!pdb_search_open_assembly(&search, snapshot->modules[i].path, &file, snapshot->modules[i].build))
			continue;
		struct cli_metadata *metadata = cli_metadata_create_with_fields(&file.pe, r2r_find_metadata(&file.pe));
		if (metadata)
			static_owners_add_assembly(&snapshot->statics, metadata);
		cli_metadata_destroy(metadata);
	}
	static_owners_match(&snapshot->statics);
	for (size_t i = 0; i < snapshot->statics.listed_count; i++) {
		const struct listed_static *field = &snapshot->statics.listed[i];
		if (!field->owner || strlen(field->owner) >= NETTRACE_MAX_PAYLOAD / 4)
			continue;
		buffer_u64(&snapshot->rows.payload, field->address);
		text_to_utf16z(&snapshot->rows.payload, field->owner);
		rows_put(&snapshot->rows, &own_static_field, 0);
	}
}

static void snapshot_file_free(struct snapshot_file *snapshot)
{
	for (size_t i = 0; i < snapshot->module_count; i++) {
		free(snapshot->modules[i].path);
		free(snapshot->modules[i].build);
	}
	free(snapshot->modules);
	free(snapshot->program);
	rows_free(&snapshot->rows);
	event_layouts_destroy(snapshot->layouts);
	event_types_destroy(snapshot->types);
	event_sorter_free(&snapshot->sorter);
	map_free(&snapshot->schemas);
	map_free(&snapshot->thread_rows);
	thread_ids_free(&snapshot->threads);
	static_owners_free(&snapshot->statics);
	buffer_free(&snapshot->text);
	buffer_free(&snapshot->blocks);
}

int snapshot_file_write(struct heap_target *target, struct output_file *file, const char *command_line,
			struct error *err)
{
	static const struct nettrace_handlers handlers = {
		.header = on_header, .metadata = on_metadata, .event = on_event, .lost = on_lost, .ignores_frames = true
	};
	const struct nettrace_key_value keys[] = { { "Recorder", "rec-trace " REC_TRACE_VERSION },
						   { "CommandLine", command_line } };
	const struct proc_status *process = &target->process;
	uint64_t start_ns = clock_now_ns();
	CLEANUP(freep) char *link = proc_read_link(process->pid, "exe");
	CLEANUP(snapshot_file_free)
	struct snapshot_file snapshot = { process,
					  path_without_deleted(link ?: process->comm),
					  file,
					  .types = event_types_create(),
					  .clock_offset_ns = clock_offset_ns(process->pid),
					  .err = err };
	snapshot.layouts = event_layouts_create(snapshot.types);
	thread_ids_init(&snapshot.threads, process->pid, process->inner_id);
	rows_init(&snapshot.rows, nettrace_writer_create(&(struct nettrace_header){
					  start_ns, clock_to_unix_ns(start_ns), keys, ARRAY_SIZE(keys) }));
	put_beginning(&snapshot, target, start_ns);
	int rc = file->in_place ? output_file_publish(file, "", 0, err) : 0;
	if (rc < 0)
		return rc;

	struct nettrace_reader *reader = nettrace_reader_create(&handlers, &snapshot);
	nettrace_reader_expect_stream(reader);
	struct nettrace_reader *rundown =
		nettrace_reader_create(&(struct nettrace_handlers){ .event = on_rundown_event }, &snapshot);
	nettrace_reader_expect_stream(rundown);
	rc = heap_target_snapshot(target, reader, rundown, &snapshot.failure, err);
	nettrace_reader_destroy(rundown);
	nettrace_reader_destroy(reader);
	if (rc < 0)
		return rc;
	event_sorter_release(&snapshot.sorter, UINT64_MAX, write_event, &snapshot);
	begin_row(&snapshot, clock_now_ns(), process->pid);
	put_static_owners(&snapshot);
	text_to_utf16z(&snapshot.rows.payload, "the snapshot was taken");
	rows_put(&snapshot.rows, &own_recording_ended, 0);
	write_blocks(&snapshot, NETTRACE_END_SIZE);
	rc = snapshot.failure ?: file->in_place ? 0 : output_file_publish(file, "", 0, err);
	return rc ?: output_file_finish(file, err);
}
