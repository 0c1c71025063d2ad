#include "analysis/startup_time.h"

#include "analysis/place_sums.h"
#include "base/text.h"
#include "events/csharp_name.h"
#include "events/request_events.h"

#define MAX_STRETCHES 500000
#define MAX_AT_ONCE 64 // Of a kind.
#define MODULE_IS_DYNAMIC 0x4
#define MODULE_IS_READY_TO_RUN 0x20
#define MODULE_IS_KNOWN (UINT64_C(1) << 32)
#define METHOD_IS_GENERIC 0x6
#define ASSEMBLY_LOAD_START PROVIDER_RUNTIME "/AssemblyLoader/Start"
#define ASSEMBLY_LOAD_STOP PROVIDER_RUNTIME "/AssemblyLoader/Stop"
#define SERVER_READY PROVIDER_HOSTING "/ServerReady"
#define BACKGROUND_THREADS ".NET Tiered|.NET EventPipe|.NET BGC|.NET Debug|.NET SynchMan"

// In the order in which they claim a moment.
enum stretch_kind {
	STRETCH_LOAD,
	STRETCH_JIT,
	STRETCH_RUN,
	STRETCH_WAIT,
	STRETCH_KIND_COUNT,
	STRETCH_SAMPLE, // It has no length.
};

// Which of the waits of a moment explains it.
enum wait_rank {
	RANK_ELSEWHERE,
	RANK_MAIN_THREAD, // It waits for the others, or for something that it awaits.
	RANK_IN_APP,
	RANK_IN_APP_ON_MAIN_THREAD,
	RANK_DISK,
	RANK_NO_CPU,
	RANK_HELD,
};

struct startup_stretch {
	uint64_t from_ns, to_ns;
	const struct trace_frame *place;
	const char *name; // An assembly, or what is waited for.
	uint8_t kind, part, rank;
	bool is_savable;
	bool is_generic_of_precompiled; // It may be made for a type of another assembly, and be compiled with that.
};

struct startup_thread {
	uint64_t first_ns, seen_ns; // Its first and its last sign of life.
	uint64_t first_wait_ns;	    // When that began; or 0.
	uint64_t running_ns;	    // When its latest wait ended; or 0.
	unsigned load_depth;
	struct startup_stretch load; // The outermost.
};

static void add_stretch(struct startup_time *time, struct startup_stretch stretch)
{
	if (stretch.from_ns >= time->until_ns || stretch.to_ns < stretch.from_ns + (stretch.kind != STRETCH_SAMPLE))
		return;
	if (time->stretch_count >= MAX_STRETCHES && !time->is_cut) {
		time->is_cut = true;
		time->until_ns = MIN(time->until_ns, stretch.to_ns);
	}
	if (time->stretch_count < 2 * MAX_STRETCHES) // What began before that time is still to end.
		*ARRAY_PUSH(time->stretches, time->stretch_count, time->stretch_capacity) = stretch;
}

// NULL for another process's, and for the background.
static struct startup_thread *see_thread(struct startup_time *time, const struct trace_thread *thread, uint64_t time_ns)
{
	if (thread->process != time->process || text_matches_any(thread->name, BACKGROUND_THREADS))
		return NULL;
	struct startup_thread *state = map_find_or_add(&time->threads, thread->index, sizeof(*state));
	uint64_t first_ns = MAX(thread->tid == thread->process->pid ? thread->process->life.start_ns : time_ns, 1);
	state->first_ns = state->first_ns ? MIN(state->first_ns, first_ns) : first_ns;
	state->seen_ns = MAX(state->seen_ns, time_ns);
	return state;
}

static bool is_main(const struct trace_frame *function)
{
	const char *dot = strrchr(function->short_name, '.');
	return function->is_app_code || (function->kind == FRAME_MANAGED && dot && strcmp(dot, ".Main") == 0);
}

// The thread was there at that time.
static void look_for_milestones(struct startup_time *time, const struct trace_thread *thread,
				const struct trace_stack *stack, uint64_t time_ns)
{
	bool may_be_main = thread->tid == thread->process->pid && (!time->main_ns || time_ns < time->main_ns);
	bool may_be_host = time_ns > time->host_starting_ns;
	for (; stack && (may_be_main || may_be_host); stack = stack->caller) {
		const struct trace_frame *function = trace_frame_function(stack->frame);
		if (may_be_main && is_main(function))
			time->main_ns = time_ns;
		// What runs because a task has ended is no part of that task.
		may_be_host &= !text_starts_with(function->function, "System.Threading.Tasks.Task.RunContinuations");
		if (may_be_host &&
		    text_starts_with(function->function, "Microsoft.Extensions.Hosting.Internal.Host+<StartAsync>"))
			time->host_starting_ns = time_ns;
	}
}

// The base library and native code count for whoever calls them.
static enum startup_part part_of_caller(const struct trace_stack *stack)
{
	bool has_managed_code = false;
	for (; stack; stack = stack->caller) {
		const struct trace_frame *function = trace_frame_function(stack->frame);
		if (function->is_app_code)
			return PART_APP;
		if (function->kind != FRAME_MANAGED)
			continue;
		if (text_starts_with(function->function, "System.Diagnostics.Tracing."))
			return PART_RECORDING;
		if (!text_starts_with(function->module, "System.") && !frame_is_generated(function))
			return PART_LIBRARIES;
		has_managed_code = true;
	}
	return has_managed_code ? PART_LIBRARIES : PART_RUNTIME;
}

static enum startup_part part_of_sample(struct startup_time *time, const struct trace_stack *stack,
					const struct trace_thread *thread)
{
	enum startup_part caller = part_of_caller(stack);
	if (caller == PART_RECORDING)
		return caller;
	switch (categorizer_classify(&time->categorizer, stack, thread)) {
	case CATEGORY_JIT:
		return PART_JIT;
	case CATEGORY_TYPE_LOADING:
		return PART_TYPE_LOADING;
	case CATEGORY_TRACING:
		return PART_RECORDING;
	case CATEGORY_APP:
	case CATEGORY_LIBRARY:
	case CATEGORY_FRAMEWORK:
	case CATEGORY_NATIVE:
	case CATEGORY_LOCKS:
		return caller;
	default:
		return PART_RUNTIME;
	}
}

static const struct trace_stack *without_kernel(const struct trace_stack *stack)
{
	while (stack && stack->frame->kind == FRAME_KERNEL)
		stack = stack->caller;
	return stack;
}

static void note_sample(void *context, const struct trace_sample *sample)
{
	struct startup_time *time = context;
	uint64_t time_ns = sample->time_ns;
	if (time_ns >= time->until_ns || !see_thread(time, sample->thread, time_ns))
		return;
	look_for_milestones(time, sample->thread, sample->stack, time_ns);
	enum startup_part part = part_of_sample(time, without_kernel(sample->stack), sample->thread);
	const struct trace_stack *leaf =
		sample->event ? trace_detailed_stack_of(time->scan->trace, sample->event, STACK_OF_LOCATIONS) : NULL;
	const struct trace_method *method = leaf && leaf->frame->location ? leaf->frame->location->method : NULL;
	add_stretch(time, (struct startup_stretch){
				  time_ns, time_ns, stack_app_place(sample->stack), .kind = STRETCH_SAMPLE,
				  .part = part, .is_savable = part == PART_JIT || (method && !method->is_optimised) });
	if (!time->has_waits)
		add_stretch(time, (struct startup_stretch){ time_ns - MIN(sample->weight, time_ns), time_ns,
							    .kind = STRETCH_RUN });
}

// The keeper's lease holds a runtime until its sessions have started.
static bool is_held(const struct trace_stack *stack)
{
	for (; stack && stack->frame->kind == FRAME_KERNEL; stack = stack->caller)
		if (strstr(stack->frame->function, "break_lease"))
			return true;
	return false;
}

// A runtime that exits waits until the thread of each of its sessions wakes, which takes up to 100 ms.
static bool ends_sessions(const struct startup_time *time, const struct trace_stack *stack)
{
	while (stack && !text_starts_with(stack->frame->function, "coreclr_shutdown"))
		stack = stack->caller;
	return stack && time->process->runtime.is_reached;
}

static void note_wait(void *context, const struct trace_sample *wait)
{
	struct startup_time *time = context;
	uint64_t from_ns = trace_sample_start_ns(wait), woken_ns = trace_sample_woken_ns(wait);
	struct startup_thread *thread = see_thread(time, wait->thread, from_ns);
	if (!thread)
		return;
	if (thread->running_ns && !wait->is_continuation)
		add_stretch(time, (struct startup_stretch){ thread->running_ns, from_ns, .kind = STRETCH_RUN });
	thread->first_wait_ns = thread->first_wait_ns ?: MAX(from_ns, 1);
	thread->running_ns = wait->is_ongoing ? 0 : wait->time_ns;
	if (from_ns >= time->until_ns)
		return;
	if (!wait->is_continuation)
		look_for_milestones(time, wait->thread, wait->stack, from_ns);

	enum wait_purpose purpose = wait->purpose;
	bool is_main_thread = wait->thread->tid == time->process->pid;
	bool lacks_cpu = purpose == PURPOSE_NO_CPU || purpose == PURPOSE_THROTTLED;
	struct startup_stretch stretch = { from_ns,
					   lacks_cpu ? from_ns : woken_ns,
					   stack_app_place(wait->stack),
					   wait_purpose_name(purpose),
					   STRETCH_WAIT,
					   .part = PART_WAITS };
	if (is_held(wait->stack) || (is_main_thread && stack_waits_in_tracing(wait->stack))) {
		stretch.part = PART_RECORDING;
		stretch.rank = RANK_HELD;
	} else if (purpose == PURPOSE_DISK) {
		stretch.rank = RANK_DISK;
	} else if (stretch.place && purpose != PURPOSE_TASK && purpose != PURPOSE_HANDLE && purpose != PURPOSE_IDLE) {
		stretch.rank = is_main_thread ? RANK_IN_APP_ON_MAIN_THREAD : RANK_IN_APP;
	} else if (is_main_thread) {
		stretch.rank = RANK_MAIN_THREAD;
		// A starting runtime waits for its own threads, and a host's Run for its services.
		stretch.part = ends_sessions(time, wait->stack)		     ? PART_RECORDING
			       : part_of_caller(wait->stack) == PART_RUNTIME ? PART_RUNTIME
									     : PART_WAITS;
		stretch.name = wait_purpose_name(purpose == PURPOSE_IDLE ? PURPOSE_OTHER : purpose);
	}
	if (stretch.rank || (stretch.place && purpose != PURPOSE_IDLE))
		add_stretch(time, stretch);
	add_stretch(time, (struct startup_stretch){ stretch.to_ns, wait->time_ns, stretch.place, .kind = STRETCH_WAIT,
						    .part = PART_NO_CPU, .rank = RANK_NO_CPU,
						    .is_savable = part_of_sample(time, without_kernel(wait->stack),
										 wait->thread) == PART_JIT });
}

static void note_compilation(void *context, const struct compilation *compilation, const struct dotnet_method *method,
			     const struct trace_stack *stack)
{
	struct startup_time *time = context;
	const struct trace_thread *thread = compilation->thread;
	uint64_t from_ns = compilation->key.start_ns, to_ns = from_ns + compilation->key.duration_ns;
	if (compilation->is_background || from_ns >= time->until_ns || !see_thread(time, thread, from_ns))
		return;
	see_thread(time, thread, to_ns);
	const struct trace_frame *function =
		trace_function_at(time->scan->trace, compilation->file, thread->process, method->start, to_ns);
	look_for_milestones(time, thread, stack, from_ns);
	look_for_milestones(time, thread, &(struct trace_stack){ .frame = function }, to_ns);
	uint64_t flags = (uintptr_t)map_get(&time->module_flags, method->module_id);
	bool is_generated = compilation->is_dynamic || flags & MODULE_IS_DYNAMIC;
	bool is_plain = !is_generated && !(flags & MODULE_IS_READY_TO_RUN);
	time->has_plain_modules |= is_plain;
	if (part_of_caller(stack) == PART_RECORDING) {
		add_stretch(time,
			    (struct startup_stretch){ from_ns, to_ns, .kind = STRETCH_JIT, .part = PART_RECORDING });
		return;
	}
	add_stretch(time, (struct startup_stretch){
				  from_ns, to_ns, stack_app_place(stack),
				  is_generated ? "(generated at run time)" : csharp_module_title(function->module),
				  STRETCH_JIT, PART_JIT, .is_savable = is_plain,
				  .is_generic_of_precompiled = !is_generated && method->flags & METHOD_IS_GENERIC });
}

static void note_load(struct startup_time *time, struct startup_thread *thread, const struct trace_event *event)
{
	struct trace *trace = time->scan->trace;
	if (strcmp(event->type->full_name, ASSEMBLY_LOAD_STOP) == 0) {
		thread->load.to_ns = event->time_ns;
		if (thread->load_depth && !--thread->load_depth)
			add_stretch(time, thread->load);
	} else if (!thread->load_depth++) {
		const char *full_name = trace_event_text(trace, event, "AssemblyName");
		CLEANUP(freep) char *name = xstrndup(full_name, strcspn(full_name, ","));
		const struct trace_stack *stack = trace_detailed_stack_of(trace, event, STACK_OF_LINES);
		thread->load = (struct startup_stretch){ event->time_ns,	 0,
							 stack_app_place(stack), trace_keep_text(trace, name),
							 STRETCH_LOAD,		 .part = PART_ASSEMBLY_LOADING };
		look_for_milestones(time, event->thread, stack, event->time_ns);
	}
}

static bool is_load(const struct trace_event_type *type)
{
	return strcmp(type->full_name, ASSEMBLY_LOAD_START) == 0 || strcmp(type->full_name, ASSEMBLY_LOAD_STOP) == 0;
}

static bool is_ready_event(const struct startup_time *time, const struct trace_event_type *type)
{
	return trace_event_type_is_named(type, time->ready_event ?: SERVER_READY);
}

static int note_event(void *context, const struct trace_event *event)
{
	struct startup_time *time = context;
	struct startup_thread *thread = see_thread(time, event->thread, event->time_ns);
	if (event->thread->process != time->process)
		return 0;
	if (!time->ready_ns && is_ready_event(time, event->type))
		time->ready_ns = event->time_ns;
	if (event->type->role == ROLE_MODULE && time->module_flags.count < MAX_STRETCHES)
		map_put(&time->module_flags, trace_event_number(event, "ModuleID"),
			(void *)(uintptr_t)(trace_event_number(event, "ModuleFlags") | MODULE_IS_KNOWN));
	else if (thread && is_load(event->type))
		note_load(time, thread, event);
	return 0;
}

void startup_time_listen(struct startup_time *time, struct trace_scan *scan)
{
	struct trace *trace = scan->trace;
	const struct trace_contents *contents = trace_contents(trace);
	struct metric cpu = { .kind = METRIC_CPU, .detail = STACK_OF_LINES, .ignores_scope = true };
	time->scan = scan;
	time->has_samples = trace_has_role(trace, ROLE_CPU_SAMPLE);
	time->has_waits = trace_has_events(trace, NEED_WAITS);
	time->has_compilations = trace_recorded(trace, NEED_JIT, NULL) == RECORDED_YES;
	time->has_plain_modules = !time->has_compilations;
	time->types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++) {
		const struct trace_event_type *type = contents->types[i];
		time->has_loads |= is_load(type);
		time->types[i] = is_load(type) || is_ready_event(time, type) ||
				 (type->role == ROLE_MODULE && strcmp(type->provider, PROVIDER_RUNTIME) == 0);
	}
	trace_scan_add(scan, (struct trace_listener){ note_event, time, .types = time->types, .takes_all_times = true,
						      .takes_all_threads = true });
	if (time->has_samples)
		metric_listen(scan, &cpu, note_sample, time);
	if (time->has_waits)
		metric_listen(
			scan,
			&(struct metric){ .kind = METRIC_OFF_CPU, .detail = STACK_OF_LINES, .ignores_scope = true },
			note_wait, time);
	time->jit = (struct jit_stats){ .visit = note_compilation, .context = time };
	jit_stats_listen(&time->jit, scan);
}

struct stretch_edge {
	uint64_t time_ns;
	uint32_t index;
	bool is_end;
};

static int compare_edges(const void *left, const void *right)
{
	const struct stretch_edge *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns)
		       ?: a->is_end - b->is_end ?: (a->index > b->index) - (a->index < b->index);
}

struct sweep {
	struct startup_time *time;
	struct startup_phase *phase;
	uint64_t now_ns;
	uint32_t open[STRETCH_KIND_COUNT][MAX_AT_ONCE]; // Indexes of stretches.
	size_t open_counts[STRETCH_KIND_COUNT];
	uint64_t unsampled_ns; // Threads ran, and the next sample says in what.
	const struct startup_stretch *last_sample;
};

static struct startup_sum *find_sum(struct map *sums, const char *name, const struct trace_frame *place)
{
	struct startup_sum *sum = map_find_or_add(sums, hash_pair((uintptr_t)name, (uintptr_t)place), sizeof(*sum));
	sum->name = name;
	sum->place = place;
	return sum;
}

static struct startup_sum *own_sum(struct startup_time *time, const struct startup_stretch *stretch)
{
	if (stretch->part == PART_RECORDING)
		return NULL;
	if (stretch->kind == STRETCH_JIT || stretch->kind == STRETCH_LOAD)
		return find_sum(stretch->kind == STRETCH_JIT ? &time->jit_by_assembly : &time->loads_by_assembly,
				stretch->name, NULL);
	return stretch->part == PART_WAITS ? find_sum(&time->waits, stretch->name, stretch->place) : NULL;
}

static bool is_savable(const struct startup_time *time, const struct startup_stretch *stretch)
{
	return stretch->is_savable || (stretch->is_generic_of_precompiled && time->has_plain_modules);
}

static void give_time(struct sweep *sweep, const struct startup_stretch *stretch, uint64_t length_ns)
{
	sweep->phase->parts_ns[stretch->part] += length_ns;
	struct startup_sum *sum = own_sum(sweep->time, stretch);
	if (sum) {
		sum->time_ns += length_ns;
		sum->savable_ns += is_savable(sweep->time, stretch) ? length_ns : 0;
	}
	if (!stretch->place || stretch->part == PART_RECORDING)
		return;
	sum = find_sum(&sweep->time->by_place, NULL, stretch->place);
	sum->time_ns += length_ns;
	sum->jit_ns += stretch->part == PART_JIT ? length_ns : 0;
	sum->wait_ns += stretch->kind == STRETCH_WAIT ? length_ns : 0;
}

static bool open_jit_is_savable(const struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->open_counts[STRETCH_JIT]; i++)
		if (is_savable(sweep->time, &sweep->time->stretches[sweep->open[STRETCH_JIT][i]]))
			return true;
	return false;
}

static void give_running_time(struct sweep *sweep)
{
	const struct startup_stretch *sample =
		sweep->last_sample ?: &(struct startup_stretch){ .kind = STRETCH_SAMPLE, .part = PART_UNKNOWN };
	give_time(sweep, sample, sweep->unsampled_ns);
	sweep->phase->savable_ns += sample->is_savable && sweep->time->has_plain_modules ? sweep->unsampled_ns : 0;
	sweep->unsampled_ns = 0;
}

static void give_waiting_time(struct sweep *sweep, uint64_t length_ns)
{
	struct startup_time *time = sweep->time;
	struct startup_stretch best = { .name = wait_purpose_name(PURPOSE_OTHER),
					.kind = STRETCH_WAIT,
					.part = time->has_waits || time->has_samples ? PART_WAITS : PART_UNKNOWN };
	for (size_t i = 0; i < sweep->open_counts[STRETCH_WAIT]; i++) {
		const struct startup_stretch *wait = &sweep->time->stretches[sweep->open[STRETCH_WAIT][i]];
		bool says_more = wait->rank > best.rank || (wait->rank == best.rank && !best.place);
		// Once the app is ready, its main thread waits for the end.
		if (says_more && !(sweep->phase->request_ns && wait->rank == RANK_MAIN_THREAD))
			best = *wait;
	}
	if (sweep->now_ns < sweep->phase->request_ns && best.rank < RANK_DISK) {
		sweep->phase->parts_ns[PART_NO_REQUEST] += length_ns;
		return;
	}
	give_time(sweep, &best, length_ns);
	// A wait goes with the compilation that it interrupts.
	if (sweep->open_counts[STRETCH_JIT] ? open_jit_is_savable(sweep) : best.is_savable && time->has_plain_modules)
		sweep->phase->savable_ns += length_ns;
}

// Nothing begins or ends before that time.
static void sweep_to(struct sweep *sweep, uint64_t until_ns)
{
	uint64_t length_ns = until_ns - sweep->now_ns;
	enum stretch_kind kind = 0;
	while (kind < STRETCH_WAIT && !sweep->open_counts[kind])
		kind++;
	if (kind == STRETCH_WAIT || (sweep->time->has_waits && !sweep->open_counts[STRETCH_RUN])) {
		give_waiting_time(sweep, length_ns);
	} else if (kind == STRETCH_RUN) {
		sweep->unsampled_ns += length_ns;
	} else {
		size_t count = sweep->open_counts[kind];
		for (size_t i = 0; i < count; i++)
			give_time(sweep, &sweep->time->stretches[sweep->open[kind][i]], (length_ns + i) / count);
		sweep->phase->savable_ns += kind == STRETCH_JIT && open_jit_is_savable(sweep) ? length_ns : 0;
	}
	sweep->now_ns = until_ns;
}

static void pass_edge(struct sweep *sweep, const struct stretch_edge *edge)
{
	const struct startup_stretch *stretch = &sweep->time->stretches[edge->index];
	if (stretch->kind == STRETCH_SAMPLE) {
		if (!sweep->open_counts[STRETCH_LOAD] && !sweep->open_counts[STRETCH_JIT]) {
			sweep->last_sample = stretch;
			give_running_time(sweep);
		}
		return;
	}
	uint32_t *open = sweep->open[stretch->kind];
	size_t *count = &sweep->open_counts[stretch->kind];
	for (size_t i = 0; edge->is_end && i < *count; i++)
		if (open[i] == edge->index)
			open[i] = open[--*count];
	if (!edge->is_end && *count < MAX_AT_ONCE)
		open[(*count)++] = edge->index;
	if (!edge->is_end && stretch->kind == STRETCH_JIT && stretch->part == PART_JIT &&
	    edge->time_ns >= sweep->phase->from_ns)
		own_sum(sweep->time, stretch)->count++;
}

void startup_time_divide(struct startup_time *time, struct startup_phase *phases, size_t count)
{
	const struct startup_thread *thread;
	MAP_FOR_EACH(thread, &time->threads) {
		if (time->has_waits)
			add_stretch(time, (struct startup_stretch){ thread->first_ns,
								    thread->first_wait_ns ?: thread->seen_ns,
								    .kind = STRETCH_RUN });
		if (thread->running_ns)
			add_stretch(time, (struct startup_stretch){ thread->running_ns, thread->seen_ns,
								    .kind = STRETCH_RUN });
	}
	CLEANUP(freep) struct stretch_edge *edges = xcalloc(2 * time->stretch_count + 1, sizeof(*edges));
	size_t edge_count = 0, next = 0;
	for (uint32_t i = 0; i < time->stretch_count; i++) {
		edges[edge_count++] = (struct stretch_edge){ time->stretches[i].from_ns, i, false };
		if (time->stretches[i].kind != STRETCH_SAMPLE)
			edges[edge_count++] = (struct stretch_edge){ time->stretches[i].to_ns, i, true };
	}
	qsort(edges, edge_count, sizeof(*edges), compare_edges);

	struct sweep sweep = { .time = time, .now_ns = count ? phases->from_ns : 0 };
	for (sweep.phase = phases; sweep.phase < phases + count; sweep.phase++) {
		const struct startup_phase *phase = sweep.phase;
		while (sweep.now_ns < phase->to_ns) {
			for (; next < edge_count && edges[next].time_ns <= sweep.now_ns; next++)
				pass_edge(&sweep, &edges[next]);
			uint64_t until_ns = MIN(next < edge_count ? edges[next].time_ns : UINT64_MAX, phase->to_ns);
			sweep_to(&sweep,
				 sweep.now_ns < phase->request_ns ? MIN(until_ns, phase->request_ns) : until_ns);
		}
		give_running_time(&sweep);
	}
}

void startup_time_free(struct startup_time *time)
{
	struct map *owners[] = { &time->jit_by_assembly, &time->loads_by_assembly, &time->by_place, &time->waits,
				 &time->threads };
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		map_free_with_values(owners[i]);
	map_free(&time->module_flags);
	jit_stats_free(&time->jit);
	categorizer_free(&time->categorizer);
	free(time->types);
	free(time->stretches);
}
