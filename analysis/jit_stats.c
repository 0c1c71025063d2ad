#include "analysis/jit_stats.h"

#include "analysis/place_sums.h"
#include "events/method_events.h"
#include "nettrace-format/runtime_enumerations.h"

// The JIT can run managed code, such as a handler that resolves an assembly, which needs compiling too.
#define MAX_NESTING 8
#define MAX_SHAPES (1 << 20)

struct open_compilation {
	uint64_t method_id, start_ns;
	uint32_t il_bytes;
	bool is_in_scope;
	const struct trace_stack *stack;
};

struct compiling_thread {
	size_t depth;
	struct open_compilation open[MAX_NESTING];
};

static void note_start(struct jit_stats *stats, const struct trace_event *event, bool is_in_scope)
{
	struct compiling_thread *thread = map_get(&stats->threads, event->thread->index);
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		map_put(&stats->threads, event->thread->index, thread);
	}
	if (thread->depth == MAX_NESTING) // The oldest has failed, or its load was lost.
		memmove(thread->open, thread->open + 1, --thread->depth * sizeof(*thread->open));
	struct cursor payload = event->payload;
	struct open_compilation *open = &thread->open[thread->depth++];
	*open = (struct open_compilation){ cursor_u64(&payload), event->time_ns, .is_in_scope = is_in_scope };
	cursor_skip(&payload, sizeof(uint64_t) + sizeof(uint32_t)); // Its module and token.
	open->il_bytes = cursor_u32(&payload);
	if (is_in_scope)
		open->stack = trace_detailed_stack_of(stats->scan->trace, event, STACK_OF_LINES);
}

static bool take_start(struct jit_stats *stats, const struct trace_event *load, uint64_t method_id,
		       struct open_compilation *ret)
{
	struct compiling_thread *thread = map_get(&stats->threads, load->thread->index);
	for (size_t i = thread ? thread->depth : 0; i--;) {
		if (thread->open[i].method_id == method_id &&
		    !trace_has_hole_between(load->thread->process, thread->open[i].start_ns, load->time_ns)) {
			*ret = thread->open[i];
			thread->depth = i;
			return true;
		}
	}
	return false;
}

void jit_sum_add(struct jit_sum *sum, const struct jit_sum *more)
{
	sum->count += more->count;
	sum->time_ns += more->time_ns;
	sum->background_count += more->background_count;
	sum->background_ns += more->background_ns;
	sum->il_bytes += more->il_bytes;
	sum->native_bytes += more->native_bytes;
}

static void add_to_sum(struct jit_sum *sum, const struct compilation *one)
{
	jit_sum_add(sum, &(struct jit_sum){ 1, one->key.duration_ns, one->is_background,
					    one->is_background ? one->key.duration_ns : 0, one->il_bytes,
					    one->native_bytes });
}

static void add_to_group(struct map *groups, uint64_t id, const struct compilation *compilation)
{
	uint64_t key = hash_pair(compilation->thread->process->index, id);
	struct jit_group *group = map_get(groups, key);
	if (!group) {
		group = xmemdup(&(struct jit_group){ .first = *compilation }, sizeof(*group));
		map_put(groups, key, group);
	}
	add_to_sum(&group->sum, compilation);
}

static void note_repeat(struct jit_stats *stats, const struct compilation *compilation, const char *name,
			const struct trace_frame *place)
{
	const struct trace_process *process = compilation->thread->process;
	uint64_t key = hash_pair(process->index, (uintptr_t)place), shape = key;
	for (; *name; name++)
		if (*name < '0' || *name > '9')
			shape = hash_pair(shape, (uint8_t)*name);
	if (stats->shapes.count >= MAX_SHAPES || !map_put(&stats->shapes, shape, stats))
		return;
	struct jit_repeats *repeats = map_get(&stats->repeats, key);
	if (!repeats) {
		repeats = xmalloc(sizeof(*repeats));
		*repeats = (struct jit_repeats){ process, place, compilation->file, compilation->address,
						 .first_ns = compilation->key.start_ns };
		map_put(&stats->repeats, key, repeats);
	}
	repeats->count++;
	repeats->time_ns += compilation->key.duration_ns;
	repeats->last_ns = MAX(repeats->last_ns, compilation->key.start_ns);
}

static int note_event(void *context, const struct trace_event *event)
{
	struct jit_stats *stats = context;
	const struct trace_scope *scope = stats->scan->scope;
	bool is_in_scope = trace_scope_has_time(scope, event->time_ns) &&
			   trace_scope_has_event(scope, stats->scan->trace, event) &&
			   (!scope->root || trace_scope_has_stack(scope, trace_stack_of(stats->scan->trace, event)));
	if (event->type->role == ROLE_JIT_START) {
		note_start(stats, event, is_in_scope);
		return 0;
	}
	struct dotnet_method method;
	if (method_event_parse(event->payload, &stats->text, &method) < 0 || !dotnet_method_is_jitted(&method))
		return 0;
	struct open_compilation open = { .start_ns = event->time_ns, .is_in_scope = is_in_scope };
	bool is_timed = take_start(stats, event, method.id, &open);
	if (!open.is_in_scope)
		return 0;
	stats->untimed_count += !is_timed;
	struct compilation compilation = {
		.key = { event->time_ns - MIN(open.start_ns, event->time_ns), open.start_ns },
		.thread = event->thread,
		.file = event->file,
		.address = method.start,
		.il_bytes = open.il_bytes,
		.native_bytes = method.size,
		.tier = method_tier_name(method.flags) ?: "Unknown",
		.is_dynamic = dotnet_method_is_dynamic(&method),
	};
	// Each later version of a method's code has a number. Only for on-stack replacement does a caller wait.
	compilation.is_background =
		trace_event_number(event, "ReJITID") && strcmp(compilation.tier, "OptimizedTier1OSR") != 0;
	add_to_sum(&stats->processes[event->thread->process->index], &compilation);
	add_to_group(&stats->tiers, (uintptr_t)compilation.tier, &compilation);
	add_to_group(&stats->modules, method.module_id, &compilation);
	if (stats->compilation_limit)
		longest_add(&stats->compilations, &compilation);
	if (stats->visit)
		stats->visit(stats->context, &compilation, &method, open.stack);
	if (compilation.is_background)
		return 0;
	stack_sums_add(&stats->callers, &(struct trace_sample){ .weight = compilation.key.duration_ns,
								.thread = event->thread,
								.stack = open.stack });
	if (compilation.is_dynamic)
		note_repeat(stats, &compilation, method.name, stack_app_place(open.stack));
	return 0;
}

static void end_scan(void *context)
{
	longest_finish(&((struct jit_stats *)context)->compilations);
}

void jit_stats_listen(struct jit_stats *stats, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	stats->scan = scan;
	stats->processes = xcalloc(contents->process_count + 1, sizeof(*stats->processes));
	stats->compilations = (struct longest){ sizeof(struct compilation), .limit = stats->compilation_limit };
	stats->callers.grouping = GROUP_BY_PROCESS;
	stats->types = xcalloc(contents->type_count + 1, sizeof(*stats->types));
	for (size_t i = 0; i < contents->type_count; i++)
		stats->types[i] = !contents->types[i]->is_bookkeeping; // A rundown lists old methods as loads.
	// A start and its load can come from two of the recorder's sources, so the file's order is not enough.
	trace_scan_add(scan,
		       (struct trace_listener){ note_event, stats,
						ROLE_BIT(ROLE_JIT_START) | ROLE_BIT(ROLE_METHOD_LOAD), stats->types,
						.takes_all_times = true, .takes_all_threads = true, .end = end_scan });
}

void jit_stats_free(struct jit_stats *stats)
{
	struct map *owners[] = { &stats->tiers, &stats->modules, &stats->repeats, &stats->threads };
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		void *item;
		MAP_FOR_EACH(item, owners[i])
			free(item);
		map_free(owners[i]);
	}
	free(stats->processes);
	longest_free(&stats->compilations);
	stack_sums_free(&stats->callers);
	map_free(&stats->shapes);
	free(stats->types);
	buffer_free(&stats->text);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	jit_stats_listen(state, scan);
	return 0;
}

static void release(void *state)
{
	jit_stats_free(state);
}

const struct analysis jit_stats_analysis = {
	.name = "jit",
	.needs = NEED_JIT,
	.state_size = sizeof(struct jit_stats),
	.begin = begin,
	.release = release,
};
