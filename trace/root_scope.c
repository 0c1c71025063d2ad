#include "trace/root_scope.h"

#include "base/text.h"
#include "trace/functions.h"
#include "trace/model.h"
#include "trace/name_match.h"
#include "trace/scan.h"
#include "trace/stack_path.h"

#define BENCHMARK_PROVIDER "BenchmarkDotNet.EngineEventSource"

// What a function is to the scope. Bits.
enum function_mark {
	MARK_ROOT = 1,
	MARK_WORKLOAD = 2,
	MARK_ENGINE = 4,
	MARK_PREPARATION = 8, // Up to BenchmarkDotNet 0.14, the stages before the measured one have frames.
	MARK_MANAGED = 16,
};

struct scope_root {
	struct trace_interned *interned;
	uint8_t *marks; // By the index of a function's frame.
	size_t mark_count;
	bool has_workload;
	struct map cuts; // By a stack's index: its part from the root on, or `outside`.
};

static const struct trace_stack outside;

// The pass that meets the functions and the iterations.
struct root_search {
	struct trace *trace;
	struct trace_scope *scope;
	size_t stretch_capacity;
	uint64_t *iteration_starts_ns; // By process: of the open iteration, plus 1.
	bool *is_measured;	       // By process.
};

void scope_root_destroy(struct scope_root *root)
{
	if (!root)
		return;
	free(root->marks);
	map_free(&root->cuts);
	free(root);
}

static void note_iteration(struct root_search *search, const struct trace_event *event)
{
	struct trace_scope *scope = search->scope;
	uint32_t process = event->thread->process->index;
	uint64_t *start_ns = &search->iteration_starts_ns[process];
	if (strcmp(event->type->name, "WorkloadActual/Start") == 0) {
		*start_ns = event->time_ns + 1;
	} else if (strcmp(event->type->name, "WorkloadActual/Stop") == 0 && *start_ns) {
		struct time_stretch whole = { *start_ns - 1, event->time_ns };
		struct time_stretch part = { MAX(whole.from_ns, scope->from_ns), MIN(whole.to_ns, scope->to_ns) };
		*start_ns = 0;
		search->is_measured[process] = true;
		if (part.from_ns >= part.to_ns)
			return;
		*ARRAY_PUSH(scope->stretches, scope->stretch_count, search->stretch_capacity) = part;
		scope->operations += (double)trace_event_number(event, "totalOperations") *
				     (part.to_ns - part.from_ns) / (whole.to_ns - whole.from_ns);
	}
}

static int meet_event(void *context, const struct trace_event *event)
{
	struct root_search *search = context;
	if (!event->type->is_bookkeeping)
		trace_stack_of(search->trace, event);
	if (search->scope->options.benchmark && strcmp(event->type->provider, BENCHMARK_PROVIDER) == 0)
		note_iteration(search, event);
	return 0;
}

static int mark_roots(struct trace_scope *scope, const struct trace *trace, struct error *err)
{
	struct scope_root *root = scope->root;
	// By the frame that stands for a function: the best match of those that it is joined from.
	CLEANUP(freep) enum name_match *matches = xcalloc(root->mark_count + 1, sizeof(*matches));
	enum name_match best = MATCH_NONE;
	for (size_t i = 0; i < root->mark_count; i++) {
		const struct trace_frame *frame = trace_frame_at(trace, i);
		enum name_match match = frame->whole ? MATCH_NONE : frame_match_name(frame, scope->options.root);
		enum name_match *joined = &matches[trace_frame_joined(frame)->index];
		*joined = MAX(*joined, match);
		best = MAX(best, match);
	}
	if (!best) {
		error_say(err, ERROR_INPUT, -ENOENT, "no stack has a function named '%s'", scope->options.root);
		error_advise(err, "A part of the name is enough. rec-trace report --top 0 lists them all.");
		return -ENOENT;
	}
	size_t count = 0;
	const char *titles[2];
	for (size_t i = 0; i < root->mark_count; i++) {
		if (matches[trace_frame_joined(trace_frame_at(trace, i))->index] == best)
			root->marks[i] |= MARK_ROOT;
		if (matches[i] == best && count++ < ARRAY_SIZE(titles))
			titles[count - 1] = trace_frame_title(trace_frame_at(trace, i));
	}
	if (count > 1) {
		CLEANUP(freep)
		char *text = xasprintf("--root fits %zu functions, such as %s and %s, and all of them count.", count,
				       titles[0], titles[1]);
		scope->warning = intern_text(root->interned, text);
	}
	return 0;
}

static uint8_t benchmark_marks(const struct trace_frame *frame)
{
	static const char engines[] = "BenchmarkDotNet.Engines.Engine";
	if (frame->kind != FRAME_MANAGED)
		return 0;
	if (strstr(frame->function, "Runnable_") && strstr(frame->function, "WorkloadAction"))
		return MARK_MANAGED | MARK_WORKLOAD;
	if (!text_starts_with(frame->function, engines))
		return MARK_MANAGED;
	const char *rest = frame->function + strlen(engines);
	bool prepares = text_starts_with(rest, "PilotStage") || text_starts_with(rest, "WarmupStage") ||
			text_starts_with(rest, "Factory");
	return MARK_MANAGED | MARK_ENGINE | (prepares ? MARK_PREPARATION : 0);
}

static void keep_measured(const struct root_search *search)
{
	struct trace_scope *scope = search->scope;
	scope->stretch_count = stretches_join(scope->stretches, scope->stretch_count);
	scope->from_ns = scope->stretches->from_ns;
	scope->to_ns = scope->stretches[scope->stretch_count - 1].to_ns;
	const struct trace_contents *contents = trace_contents(search->trace);
	for (size_t i = 0; i < contents->thread_count; i++)
		scope->has_thread[i] &= search->is_measured[contents->threads[i]->process->index];
}

static int mark_benchmark(const struct root_search *search, struct error *err)
{
	struct trace_scope *scope = search->scope;
	struct scope_root *root = scope->root;
	for (size_t i = 0; i < root->mark_count; i++) {
		root->marks[i] |= benchmark_marks(trace_frame_at(search->trace, i));
		root->has_workload |= root->marks[i] & MARK_WORKLOAD;
	}
	if (scope->stretch_count) {
		keep_measured(search);
		return 0;
	}
	bool has_iterations = false;
	for (size_t i = 0; i < trace_contents(search->trace)->process_count; i++)
		has_iterations |= search->is_measured[i];
	if (has_iterations)
		return error_say(err, ERROR_INPUT, -ENOENT, "no measured iteration of a benchmark lies within --time");
	if (!root->has_workload) {
		error_say(err, ERROR_INPUT, -ENOENT, "no benchmark of BenchmarkDotNet ran within the scope");
		error_advise(err, "Record one with: rec-trace --profile benchmark -- dotnet run -c Release");
		return -ENOENT;
	}
	scope->warning =
		"The trace lacks BenchmarkDotNet's events, so its warm-up may count too, and the benchmark's work "
		"on other threads does not. Record with --profile benchmark.";
	return 0;
}

int scope_select_root(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	size_t process_count = trace_contents(trace)->process_count;
	CLEANUP(freep) uint64_t *starts_ns = xcalloc(process_count + 1, sizeof(*starts_ns));
	CLEANUP(freep) bool *is_measured = xcalloc(process_count + 1, sizeof(*is_measured));
	struct root_search search = { trace, scope, .iteration_starts_ns = starts_ns, is_measured };
	// Neither the engine's events nor the name's meaning depend on the scope's threads and times.
	CLEANUP(trace_scope_free) struct trace_scope processes = { 0 };
	int rc = trace_scope_resolve(
		&processes, trace,
		&(struct scope_options){ .process = scope->options.process, .pod = scope->options.pod }, err);
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &processes };
	trace_scan_add(&scan, (struct trace_listener){ meet_event, &search, .takes_file_order = true });
	if (rc == 0)
		rc = trace_scan_run(&scan, err);
	if (rc < 0)
		return rc;
	trace_join_functions(trace);
	size_t count = trace_frame_count(trace);
	struct scope_root root = { &trace->interned, xcalloc(count + 1, sizeof(*root.marks)), .mark_count = count };
	scope->root = xmemdup(&root, sizeof(root));
	rc = scope->options.root ? mark_roots(scope, trace, err) : 0;
	return rc == 0 && scope->options.benchmark ? mark_benchmark(&search, err) : rc;
}

// Returns `outside`, or the node at which the stack is to start: NULL for its own root.
static const struct trace_stack *find_start(const struct trace_scope *scope, const struct trace_stack *stack)
{
	const struct scope_root *root = scope->root;
	const struct trace_stack *start = NULL;
	uint8_t all = 0, wanted = scope->options.root ? MARK_ROOT : MARK_WORKLOAD;
	for (const struct trace_stack *node = stack; node; node = node->caller) {
		uint32_t index = trace_frame_function(node->frame)->index;
		uint8_t marks = index < root->mark_count ? root->marks[index] : 0;
		all |= marks;
		if (marks & wanted)
			start = node;
	}
	if (scope->options.root && !start)
		return &outside;
	if (!scope->options.benchmark)
		return start;
	if (!scope->stretch_count)
		return (all & (MARK_WORKLOAD | MARK_PREPARATION)) == MARK_WORKLOAD ? start : &outside;
	// A toolchain that generates no code calls the benchmark from the engine's own frames.
	bool is_harness = root->has_workload && (all & (MARK_ENGINE | MARK_WORKLOAD)) == MARK_ENGINE;
	return (all & MARK_MANAGED) && !is_harness ? start : &outside;
}

static const struct trace_stack *cut(const struct trace_scope *scope, const struct trace_stack *stack)
{
	struct scope_root *root = scope->root;
	const struct trace_stack *part = map_get(&root->cuts, stack->index);
	if (part)
		return part;
	const struct trace_stack *start = find_start(scope, stack);
	if (start && start != &outside) {
		CLEANUP(stack_path_free) struct stack_path path = { 0 };
		stack_path_set(&path, stack);
		for (size_t i = start->depth - 1; i < path.depth; i++)
			part = intern_stack_node(root->interned, part, path.nodes[i]->frame,
						 path.nodes[i]->is_inferred);
	}
	part = part ?: start ?: stack;
	map_put(&root->cuts, stack->index, (void *)part);
	return part;
}

bool trace_scope_has_stack(const struct trace_scope *scope, const struct trace_stack *stack)
{
	if (!scope->root)
		return true;
	return stack ? cut(scope, stack) != &outside : scope->stretch_count && !scope->options.root;
}

const struct trace_stack *trace_scope_cut_stack(const struct trace_scope *scope, const struct trace_stack *stack)
{
	return scope->root && stack ? cut(scope, stack) : stack;
}
