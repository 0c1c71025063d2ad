// What the .NET side delivers: the events of streams, and the names of jitted code.
#include "base/text.h"
#include "process/perf_map_follower.h"
#include "record/sources/source.h"

struct dotnet_source {
	struct event_source source;
	const struct source_context *context;
	struct model *model;
	const struct event_type *attached_type, *sampling_type;
};

// The .NET side talks only to targets. Without process records, it is the first to know of COMMAND's descendants.
static struct process *runtime_process(struct dotnet_source *source, pid_t pid, uint64_t time_ns)
{
	struct process *process = model_process(source->model, pid, time_ns);
	process->selected |= !source->context->kernel->has_perf;
	process->runtime.is_dotnet = true;
	return process;
}

static void handle_event(void *context, const struct dotnet_origin *origin, const struct dotnet_event *event)
{
	struct dotnet_source *source = context;
	struct process *process = runtime_process(source, origin->pid, origin->time_ns);
	pid_t tid = origin->tid ?: threads_find_inner_tid(&process->threads, origin->inner_tid);
	struct capture capture = { .chain = origin->frames,
				   .chain_count = origin->frame_count,
				   .chain_cut = origin->truncated };
	pipeline_add(source->context->pipeline, process_thread(process, tid),
		     &(struct observation){ .time_ns = origin->time_ns,
					    .kind = EVENT_DATA,
					    .source = SOURCE_STREAM,
					    .cpu = CPU_UNKNOWN,
					    .type = event->type,
					    .payload = event->payload,
					    .payload_size = event->payload_size,
					    .activity_id = event->activity_id,
					    .related_id = event->related_activity_id,
					    .capture = origin->frame_count ? &capture : NULL });
}

static void handle_module(void *context, pid_t pid, const struct dotnet_module *module)
{
	struct dotnet_source *source = context;
	struct process *process = runtime_process(source, pid, source->model->now_ns);
	struct code_names *names = &process->names;
	struct assembly *assembly = code_names_assembly(names, module->id);
	if (assembly->path && strcmp(assembly->path, module->path) != 0)
		assembly = code_names_renew_assembly(names, module->id);
	if (assembly->path)
		return;
	assembly->path = xstrdup(module->path);
	assembly->pdb_path = *module->pdb_path ? xstrdup(module->pdb_path) : NULL;
	assembly->pdb_age = module->pdb_age;
	memcpy(assembly->pdb_signature, module->pdb_signature, GUID_SIZE);
	source_lines_see_assembly(process, assembly);
}

static void handle_method(void *context, pid_t pid, const struct dotnet_method *method)
{
	struct dotnet_source *source = context;
	struct range range = { method->start, method->start + method->size };
	if (range.end <= range.start)
		return;
	struct process *process = runtime_process(source, pid, method->time_ns);
	if (method->change == METHOD_UNLOADED) {
		pipeline_remove_code(source->context->pipeline, process, range, method->id, method->time_ns);
		return;
	}
	struct symbol *symbol = symbol_create_method(range, code_names_assembly(&process->names, method->module_id),
						     method->type, method->name, method->signature);
	symbol->method_id = method->id;
	symbol->token = method->token;
	symbol->flags = method->flags;
	const struct method_listener *listener = source->context->method_listener;
	if (listener->see)
		listener->see(listener->context, process, symbol);
	if (!dotnet_method_is_jitted(method)) { // Its image names it.
		symbol_unref(symbol);
		return;
	}
	if (method->change == METHOD_LOADED)
		il_maps_see_loaded(&process->names.il_maps, symbol);
	else
		il_maps_see_listed(&process->names.il_maps, symbol);
	pipeline_add_code(source->context->pipeline, process, symbol,
			  method->change == METHOD_EXISTING ? 0 : method->time_ns);
}

static void handle_il_map(void *context, pid_t pid, const struct dotnet_il_map *map)
{
	struct dotnet_source *source = context;
	struct process *process = runtime_process(source, pid, map->time_ns);
	struct il_maps *maps = &process->names.il_maps;
	if (map->from_rundown) {
		il_maps_add_before_listing(maps, map->method_id, map->offsets, map->count);
		return;
	}
	struct symbol *method = il_maps_add_after_load(maps, map->method_id, map->offsets, map->count);
	if (method)
		source_lines_see_compiled(process, method);
}

static void handle_names(void *context, pid_t pid, enum dotnet_names names, int map_fd)
{
	struct dotnet_source *source = context;
	struct process *process = runtime_process(source, pid, source->model->now_ns);
	process->runtime.jit_source = names == NAMES_COMING   ? JIT_UNDECIDED
				      : names == NAMES_EVENTS ? JIT_FROM_EVENTS
							      : JIT_FROM_PERF_MAP;
	process->runtime.jit_source_set_ns = source->model->now_ns;
	if (map_fd >= 0)
		perf_map_adopt(process, map_fd);
}

static void handle_lost(void *context, enum source source, enum loss_place place, uint64_t count)
{
	pipeline_add_lost(((struct dotnet_source *)context)->context->pipeline, source, place, count);
}

static void handle_gap(void *context, const struct gap *gap)
{
	const struct source_context *recording = ((struct dotnet_source *)context)->context;
	const struct process *process = map_get(&pipeline_model(recording->pipeline)->processes, gap->pid);
	struct gap named = *gap;
	named.app_name = process && process->app.known ? process->app.known->name : NULL;
	gaps_add(&recording->summary->gaps, &named);
}

static void handle_reached(void *context, pid_t pid, uint64_t time_ns, const struct reached_runtime *runtime)
{
	struct dotnet_source *source = context;
	struct process *process = runtime_process(source, pid, time_ns);
	process->runtime.reached = *runtime;
	pipeline_add(source->context->pipeline, process_thread(process, pid),
		     &(struct observation){ .time_ns = time_ns,
					    .kind = EVENT_RUNTIME_REACHED,
					    .source = SOURCE_RECORDER,
					    .cpu = CPU_UNKNOWN });
}

static void add_own_event(struct dotnet_source *source, pid_t pid, struct observation observation)
{
	observation.kind = EVENT_DATA;
	observation.source = SOURCE_RECORDER;
	observation.cpu = CPU_UNKNOWN;
	pipeline_add(source->context->pipeline, process_thread(runtime_process(source, pid, observation.time_ns), pid),
		     &observation);
}

static void handle_attached(void *context, pid_t pid, uint64_t time_ns)
{
	struct dotnet_source *source = context;
	add_own_event(source, pid, (struct observation){ .time_ns = time_ns, .type = source->attached_type });
}

static void handle_pause(void *context, pid_t pid, const struct side_pause *pause)
{
	struct dotnet_source *source = context;
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, pause->profile);
	buffer_u32(&payload, pause->is_paused);
	add_own_event(source, pid,
		      (struct observation){ .time_ns = pause->time_ns,
					    .type = source->sampling_type,
					    .payload = payload.data,
					    .payload_size = payload.size });
}

static struct dotnet *dotnet_of(struct event_source *base)
{
	return ((struct dotnet_source *)base)->context->dotnet;
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	static const struct dotnet_handlers handlers = {
		handle_event, handle_module, handle_method,  handle_il_map,   handle_names,
		handle_lost,  handle_gap,    handle_reached, handle_attached, handle_pause,
	};
	dotnet_poll(dotnet_of(base), until_ns, &handlers, base);
}

static int start(struct event_source *base, struct error *err)
{
	const struct source_context *context = ((struct dotnet_source *)base)->context;
	int rc = dotnet_start(context->dotnet, context->kernel->has_user_events, err);
	if (rc < 0)
		return rc;
	size_t count = context->targets->count;
	CLEANUP(freep) pid_t *all = context->targets->machine ? proc_list_processes(&count) : NULL;
	for (size_t i = 0; i < count; i++)
		dotnet_hint(context->dotnet, all ? all[i] : context->targets->pids[i], HINT_EXISTING);
	return 0;
}

static bool is_ready(struct event_source *base)
{
	return dotnet_is_settled(dotnet_of(base));
}

static void stop(struct event_source *base)
{
	dotnet_stop(dotnet_of(base));
}

static bool has_stopped(struct event_source *base)
{
	return dotnet_has_stopped(dotnet_of(base));
}

static void destroy(struct event_source *base)
{
	free(base);
}

int dotnet_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	(void)err;
	if (!context->dotnet)
		return 0;
	struct dotnet_source *source = xmalloc(sizeof(*source));
	*source = (struct dotnet_source){ .source = { start, is_ready, drain, stop, has_stopped, .destroy = destroy },
					  .context = context,
					  .model = pipeline_model(context->pipeline),
					  .attached_type = event_types_add(context->types, &own_attached),
					  .sampling_type = event_types_add(context->types, &own_sampling) };
	*ret = &source->source;
	return 0;
}
