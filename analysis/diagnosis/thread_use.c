#include "analysis/diagnosis/thread_use.h"

#include "analysis/category_rules.h"
#include "base/text.h"
#include "trace/functions.h"

#define MAX_USUAL_THREADS 4 // For each CPU that it uses.
#define SERVICES                                                                                            \
	(1u << CATEGORY_GC | 1u << CATEGORY_JIT | 1u << CATEGORY_TYPE_LOADING | 1u << CATEGORY_EXCEPTIONS | \
	 1u << CATEGORY_TRACING)

// Whose work a stack is.
struct stack_owner {
	const struct trace_frame *place; // The line of the app that asked for it, or NULL.
	enum category service;		 // Or CATEGORY_UNKNOWN.
	bool is_idle;			 // A pool thread spins in the hope of work.
	bool is_unnamed;		 // It has generated code without a name, which may be the app's.
	bool is_known;
};

struct owner_table {
	struct stack_owner *owners; // By stack index.
	struct categorizer categorizer;
	const struct trace_stack **path;
	size_t path_capacity;
};

struct route_use {
	const struct trace_route *route;
	struct hot_spot framework; // Its samples in which none of the app's code is to blame.
	uint64_t request_count;	   // Of those that were recorded, as only they have samples.
	bool has_cut_requests;
};

struct route_lead {
	const struct trace_route *route; // The heaviest.
	uint64_t route_ns, all_ns;
};

static struct process_use *use_of(struct thread_use *use, const struct trace_process *process)
{
	return map_get(&use->processes, process->key);
}

static uint64_t route_key(const struct trace_process *process, const char *title)
{
	return hash_pair(process->key, (uintptr_t)title);
}

// Adds to the weight of a key, and returns the sum.
static uint64_t add_weight(struct map *weights, uint64_t key, uint64_t weight)
{
	uintptr_t sum = (uintptr_t)map_get(weights, key) + weight;
	if (sum)
		map_put(weights, key, (void *)sum);
	return sum;
}

static uint64_t lead_key(uint64_t key, const struct trace_frame *place, enum finding_kind kind)
{
	// One rule cannot tell the collector's work from the other's.
	kind = kind == FINDING_LARGE_OBJECTS ? FINDING_GC : kind;
	return hash_pair(key, place ? (uintptr_t)trace_frame_function(place) : kind);
}

// The kind matters only without a place.
static void add_lead(struct thread_use *use, const struct trace_route *route, const struct trace_frame *place,
		     enum finding_kind kind, uint64_t ns)
{
	uint64_t key = lead_key(route->process->key, place, kind);
	struct route_lead *lead = map_find_or_add(&use->leads, key, sizeof(*lead));
	uint64_t route_ns = add_weight(&use->lead_weights, hash_pair(key, route->index), ns);
	lead->all_ns += ns;
	if (route_ns > lead->route_ns)
		*lead = (struct route_lead){ route, route_ns, lead->all_ns };
}

static void add_cpu(void *state, const struct trace_sample *sample)
{
	struct thread_use *use = state;
	const struct trace_request *request = trace_request_of(use->scan->trace, sample->event);
	struct trace_sample labelled = *sample;
	labelled.label = request ? request->route->title : NULL;
	stack_sums_add(&use->cpu, &labelled);
	use->sample_count++;
}

static void add_wait(void *state, const struct trace_sample *sample)
{
	struct thread_use *use = state;
	// A wait that cannot be explained may be an idle thread's.
	if (sample->purpose != PURPOSE_IDLE && sample->purpose != PURPOSE_OTHER)
		use_of(use, sample->thread->process)->blocked_ns += sample->weight;
	use->sample_count += !sample->is_continuation;
	static const enum finding_kind kinds[PURPOSE_COUNT] = {
		[PURPOSE_LOCK] = FINDING_LOCK,		[PURPOSE_TASK] = FINDING_THREAD_POOL,
		[PURPOSE_HANDLE] = FINDING_THREAD_POOL, [PURPOSE_SLEEP] = FINDING_THREAD_POOL,
		[PURPOSE_SOCKET] = FINDING_THREAD_POOL, [PURPOSE_DISK] = FINDING_DISK,
	};
	if (!sample->request || !kinds[sample->purpose])
		return;
	struct trace_sample labelled = *sample;
	labelled.label = sample->request->route->title;
	use->waits[kinds[sample->purpose]].grouping = GROUP_BY_PROCESS;
	stack_sums_add(&use->waits[kinds[sample->purpose]], &labelled);
}

static void add_requests(struct thread_use *use)
{
	const struct trace_requests *requests = trace_requests(use->scan->trace);
	for (size_t i = 0; i < requests->count; i++) {
		const struct trace_request *request = &requests->items[i];
		uint64_t start_ns = request->start_ns, end_ns = request->end_ns;
		if (!trace_scope_has_request(use->scan->scope, request) ||
		    !trace_scope_clip(use->scan->scope, &start_ns, &end_ns))
			continue;
		struct process_use *process = use_of(use, request->route->process);
		uint64_t ns = (end_ns - start_ns) * request->weight;
		process->work.request_count = process->request_weight += request->weight;
		process->work.request_ns += ns;
		process->recorded_request_count++;
		if (request->exception) {
			process->failed_request_count++;
			process->failed_request_weight += request->weight;
			process->failed_request_ns += ns;
		}
		uint64_t key = route_key(request->route->process, request->route->title);
		struct route_use *route = map_find_or_add(&use->routes, key, sizeof(*route));
		route->route = request->route;
		route->request_count++;
		route->has_cut_requests |= request->is_cut;
	}
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct thread_use *use = state;
	*use = (struct thread_use){ .scan = scan, .cpu.grouping = GROUP_BY_PROCESS };
	const struct trace_contents *contents = trace_contents(scan->trace);
	for (size_t i = 0; i < contents->process_count; i++) {
		const struct trace_process *process = contents->processes[i];
		struct process_use *added = map_find_or_add(&use->processes, process->key, sizeof(*added));
		added->work = (struct process_work){ process->key, process->name, .pod = process->pod,
						     .duration_ns = MAX(trace_scope_process_ns(scan->scope, process),
									added->work.duration_ns) };
	}
	add_requests(use);
	// All the rules' inputs ask for lines, so that no stack is resolved a second time for its functions.
	if (trace_has_role(scan->trace, ROLE_CPU_SAMPLE))
		metric_listen(scan, &(struct metric){ METRIC_CPU, .detail = STACK_OF_LINES }, add_cpu, use);
	if (trace_has_role(scan->trace, ROLE_SWITCH_IN))
		metric_listen(scan,
			      &(struct metric){ METRIC_OFF_CPU, .detail = STACK_OF_LINES, .names_requests = true },
			      add_wait, use);
	return 0;
}

// The counters with which the JIT learns of a hot method run as part of it. They call on into the C library.
static bool is_counter(const struct trace_stack *node)
{
	for (; node && node->frame->kind == FRAME_NATIVE; node = node->caller)
		if (strcasestr(node->frame->function, "Profile32") || strcasestr(node->frame->function, "Profile64"))
			return true;
	return false;
}

static struct stack_owner owner_of(struct owner_table *table, const struct stack_sum *row)
{
	size_t depth = 0;
	const struct trace_stack *node = row->stack;
	for (; node && !table->owners[node->index].is_known && !node->frame->is_app_code; node = node->caller)
		*ARRAY_PUSH(table->path, depth, table->path_capacity) = node;
	struct stack_owner owner = { .is_known = true };
	if (node && node->frame->is_app_code)
		owner.place = node->frame;
	else if (node)
		owner = table->owners[node->index];
	while (depth) {
		node = table->path[--depth];
		if (owner.place && frame_takes_over(node->frame))
			owner.place = NULL;
		enum category category = owner.service ?: categorizer_classify(&table->categorizer, node, NULL);
		if (!owner.service && 1u << category & SERVICES && !is_counter(node))
			owner.service = category;
		owner.is_idle |= node->frame->kind == FRAME_MANAGED &&
				 text_starts_with(node->frame->function, "System.Threading.LowLevelLifoSemaphore.Wait");
		owner.is_unnamed |= !node->frame->named && strcmp(node->frame->module, "[jit]") == 0;
		table->owners[node->index] = owner;
	}
	// Only its name tells what one of the runtime's own threads does.
	if (!owner.service && !owner.place)
		owner.service = category_of_thread(row->thread->name);
	return owner;
}

static void find_hot_functions(struct thread_use *use, const struct trace_frame *const *places)
{
	CLEANUP(map_free) struct map weights = { 0 };
	for (size_t i = 0; i < use->cpu.count; i++) {
		const struct stack_sum *row = &use->cpu.rows[i];
		if (!places[i])
			continue;
		struct hot_spot *hottest = use_of(use, row->thread->process)->hottest;
		const struct trace_frame *function = trace_frame_joined(places[i]);
		uint64_t sum =
			add_weight(&weights, hash_pair(row->thread->process->key, function->index), row->sum.weight);
		struct hot_spot spot = { function, .sum.weight = sum };
		if (sum > hottest[0].sum.weight && function != hottest[0].function)
			hottest[1] = hottest[0];
		if (sum > hottest[0].sum.weight)
			hottest[0] = spot;
		else if (sum > hottest[1].sum.weight && function != hottest[0].function)
			hottest[1] = spot;
	}
}

static void describe_hot_functions(struct thread_use *use, const struct trace_frame *const *places)
{
	CLEANUP(map_free) struct map lines = { 0 };
	CLEANUP(map_free) struct map leaves = { 0 };
	CLEANUP(map_free) struct map routes = { 0 };
	for (size_t i = 0; i < use->cpu.count; i++) {
		const struct stack_sum *row = &use->cpu.rows[i];
		const struct trace_process *process = row->thread->process;
		struct hot_spot *hottest = use_of(use, process)->hottest;
		if (!places[i])
			continue;
		hottest += trace_frame_joined(places[i]) != hottest->function;
		if (trace_frame_joined(places[i]) != hottest->function)
			continue;
		hottest->sum.samples += row->sum.samples;
		uint64_t sum = add_weight(&lines, hash_pair(process->key, places[i]->index), row->sum.weight);
		if (sum > hottest->line_ns) {
			hottest->line = places[i];
			hottest->line_ns = sum;
		}
		const struct trace_frame *leaf = trace_stack_function(row->stack);
		sum = add_weight(&leaves, hash_pair((uintptr_t)hottest, leaf->index), row->sum.weight);
		if (sum > hottest->leaf_ns) {
			hottest->leaf = leaf;
			hottest->leaf_ns = sum;
		}
		if (row->label)
			hottest->request_ns += row->sum.weight;
		const struct route_use *route = map_get(&use->routes, route_key(process, row->label));
		sum = route ? add_weight(&routes, hash_pair((uintptr_t)hottest, route->route->index), row->sum.weight)
			    : 0;
		if (sum > hottest->route_ns) {
			hottest->route = route->route;
			hottest->route_ns = sum;
			hottest->route_request_count = route->request_count;
			hottest->has_cut_requests = route->has_cut_requests;
		}
	}
}

// Such as the serializing of what a handler has returned.
static void add_framework_work(struct thread_use *use, const struct stack_sum *row)
{
	struct route_use *route = map_get(&use->routes, route_key(row->thread->process, row->label));
	if (!route)
		return;
	struct hot_spot *spot = &route->framework, *hottest = &use_of(use, row->thread->process)->hottest_route;
	sample_sum_add(&spot->sum, row->sum);
	spot->route = route->route;
	spot->route_ns = spot->request_ns = spot->sum.weight;
	spot->route_request_count = route->request_count;
	spot->has_cut_requests = route->has_cut_requests;
	// The outermost code that is neither the web server's nor the core library's names the work.
	const struct trace_frame *entry = NULL;
	for (const struct trace_stack *node = row->stack; node && !node->frame->is_app_code; node = node->caller) {
		if (text_starts_with(node->frame->module, "Microsoft.AspNetCore.") && entry)
			break;
		if (node->frame->kind == FRAME_MANAGED &&
		    !text_starts_with(node->frame->module, "Microsoft.AspNetCore.") &&
		    !text_starts_with(node->frame->module, "System.Private."))
			entry = trace_stack_function(node);
	}
	uint64_t sum =
		entry ? add_weight(&use->entry_weights, hash_pair(route->route->index, entry->index), row->sum.weight)
		      : 0;
	if (sum > spot->leaf_ns) {
		spot->leaf = entry;
		spot->leaf_ns = sum;
	}
	if (spot->sum.weight > hottest->sum.weight)
		*hottest = *spot;
}

// Generated handlers count as the app's code only once the functions are joined.
static void add_leads_of_waits(struct thread_use *use, enum finding_kind kind)
{
	for (size_t i = 0; i < use->waits[kind].count; i++) {
		const struct stack_sum *row = &use->waits[kind].rows[i];
		const struct route_use *route = map_get(&use->routes, route_key(row->thread->process, row->label));
		if (route)
			add_lead(use, route->route, stack_app_place(row->stack), kind, row->sum.weight);
	}
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)result, (void)err;
	struct thread_use *use = state;
	stack_sums_finish(&use->cpu);
	trace_join_functions(scan->trace);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		add_leads_of_waits(use, kind);
	size_t stack_count = 1;
	for (size_t i = 0; i < use->cpu.count; i++)
		stack_count = MAX(stack_count, use->cpu.rows[i].stack ? (size_t)use->cpu.rows[i].stack->index + 1 : 0);
	struct owner_table table = { .owners = xcalloc(stack_count, sizeof(*table.owners)) };
	CLEANUP(freep) const struct trace_frame **places = xcalloc(use->cpu.count + 1, sizeof(*places));
	for (size_t i = 0; i < use->cpu.count; i++) {
		const struct stack_sum *row = &use->cpu.rows[i];
		struct process_use *process = use_of(use, row->thread->process);
		struct stack_owner owner = owner_of(&table, row);
		process->work.cpu_ns += row->sum.weight;
		process->cpu_samples += row->sum.samples;
		process->unnamed_ns += owner.is_unnamed && !owner.place ? row->sum.weight : 0;
		if (owner.service)
			process->service_ns[owner.service] += row->sum.weight;
		else if (!owner.is_idle)
			process->own_ns += row->sum.weight;
		if (!owner.service && !owner.place && row->label)
			add_framework_work(use, row);
		static const enum finding_kind kinds[CATEGORY_COUNT] = {
			[CATEGORY_GC] = FINDING_GC,
			[CATEGORY_JIT] = FINDING_JIT,
			[CATEGORY_EXCEPTIONS] = FINDING_EXCEPTIONS,
		};
		const struct route_use *route = map_get(&use->routes, route_key(row->thread->process, row->label));
		if (route && !(owner.place && owner.place->line))
			add_lead(use, route->route, owner.place, kinds[owner.service], row->sum.weight);
		places[i] = owner.service ? NULL : owner.place;
		if (owner.place || owner.service || (row->stack && row->stack->frame->kind == FRAME_MANAGED))
			use->has_managed_process = process->is_managed = true;
	}
	free(table.owners);
	free(table.path);
	categorizer_free(&table.categorizer);
	for (size_t i = 0; i < use->cpu.count; i++) {
		const struct stack_sum *row = &use->cpu.rows[i];
		if (row->stack && row->stack->frame->named && !use_of(use, row->thread->process)->is_managed)
			places[i] = row->stack->frame;
	}
	find_hot_functions(use, places);
	describe_hot_functions(use, places);
	stack_sums_free(&use->cpu);

	struct process_use *process;
	MAP_FOR_EACH(process, &use->processes) {
		process->work.busy_ns = MAX(process->work.request_ns, process->work.cpu_ns + process->blocked_ns);
		uint64_t cap_ns = MAX_USUAL_THREADS * MAX(process->work.duration_ns, process->work.cpu_ns);
		process->work.usual_busy_ns = MIN(process->work.busy_ns, cap_ns);
		use->busy_process_count += process->work.busy_ns > 0;
	}
	return 0;
}

const struct trace_route *thread_use_route_of(const struct thread_use *use, const struct finding *finding)
{
	const struct route_lead *lead = map_get(&use->leads, lead_key(finding->key, finding->place, finding->kind));
	return lead && lead->route_ns > lead->all_ns / 2 ? lead->route : NULL;
}

static void release(void *state)
{
	struct thread_use *use = state;
	map_free_with_values(&use->processes);
	map_free_with_values(&use->routes);
	map_free(&use->entry_weights);
	map_free_with_values(&use->leads);
	map_free(&use->lead_weights);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		stack_sums_free(&use->waits[kind]);
	stack_sums_free(&use->cpu);
}

const struct analysis thread_use_analysis = {
	.name = "thread-use",
	.state_size = sizeof(struct thread_use),
	.begin = begin,
	.finish = finish,
	.release = release,
};
