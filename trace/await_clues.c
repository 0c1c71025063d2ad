#include "trace/await_clues.h"

#include <xxhash.h>

#include "base/text.h"
#include "trace/model.h"

#define BOX_TYPE "AsyncStateMachineBox`1["
#define MAX_WALK 64

enum clue_force {
	CLUE_UNREAD,
	CLUE_NONE,
	CLUE_WEAK, // A caller may know better.
	CLUE_FINAL,
	CLUE_LOOP,
	CLUE_RETURN,
	CLUE_BOX,    // It resumes an async method.
	CLUE_RUN,    // It runs a task's delegate.
	CLUE_NOTIFY, // It runs a task's continuations.
	CLUE_DISPATCH,
};

struct await_clue {
	uint8_t force, kind;
};

// The first that matches holds.
static const struct {
	struct await_clue clue;
	const char *patterns;
} rules[] = {
	{ { CLUE_BOX, 0 }, "*MethodBuilder`1+AsyncStateMachineBox`1" },
	{ { CLUE_RUN, 0 }, "System.Threading.Tasks.Task.ExecuteWithThreadLocal" },
	{ { CLUE_NOTIFY, 0 }, "System.Threading.Tasks.Task.RunContinuations" },
	{ { CLUE_DISPATCH, 0 }, "System.Threading.ThreadPoolWorkQueue.Dispatch" },
	{ { CLUE_RETURN, 0 }, "*].SetExistingTaskResult(|*].SetException(" },
	{ { CLUE_FINAL, AWAIT_UNKNOWN }, "System.Threading.CancellationTokenSource." },
	{ { CLUE_FINAL, AWAIT_DELAY },
	  "System.Threading.Tasks.Task+DelayPromise|System.Threading.TimerQueue|System.Threading.PeriodicTimer" },
	{ { CLUE_FINAL, AWAIT_SEMAPHORE }, "System.Threading.SemaphoreSlim" },
	// It takes a reader to wake a writer.
	{ { CLUE_FINAL, AWAIT_FULL_CHANNEL }, "*Channel`1+BoundedChannelReader|*Channel`1+RendezvousChannelReader" },
	{ { CLUE_FINAL, AWAIT_CHANNEL }, "*edChannelWriter|*Channel`1+RendezvousChannelWriter" },
	{ { CLUE_WEAK, AWAIT_FULL_CHANNEL }, "System.Threading.Channels.ChannelWriter`1+<WriteAsync" },
	{ { CLUE_WEAK, AWAIT_CHANNEL }, "System.Threading.Channels." },
	{ { CLUE_FINAL, AWAIT_SOCKET }, "System.Net.Sockets.|System.Net.Dns|System.Net.Quic." },
	{ { CLUE_FINAL, AWAIT_PIPE }, "System.IO.Pipelines.Pipe.|System.IO.Pipelines.Pipe+" },
	{ { CLUE_FINAL, AWAIT_FILE },
	  "Microsoft.Win32.SafeHandles.SafeFileHandle+ThreadPoolValueTaskSource|System.IO.RandomAccess|"
	  "System.IO.Strategies." },
	{ { CLUE_FINAL, AWAIT_POOL },
	  "System.Threading.Tasks.Task.ScheduleAndStart|System.Runtime.CompilerServices.YieldAwaitable" },
	{ { CLUE_LOOP, AWAIT_POOL }, "System.Threading.Tasks.Parallel" },
};

const char *await_kind_name(enum await_kind kind)
{
	static const char *const names[AWAIT_KIND_COUNT] = {
		[AWAIT_UNKNOWN] = "unknown",
		[AWAIT_DELAY] = "delay",
		[AWAIT_SEMAPHORE] = "semaphore",
		[AWAIT_CHANNEL] = "channel",
		[AWAIT_FULL_CHANNEL] = "full channel",
		[AWAIT_SIGNAL] = "signal",
		[AWAIT_SOCKET] = "socket",
		[AWAIT_PIPE] = "pipe",
		[AWAIT_FILE] = "file",
		[AWAIT_POOL] = "thread pool",
		[AWAIT_METHOD] = "async method",
	};
	return names[kind];
}

void await_clues_free(struct await_clues *clues)
{
	free(clues->frames);
	map_free(&clues->machines);
	map_free(&clues->indexed_processes);
}

static struct await_clue clue_of(struct await_clues *clues, const struct trace_frame *frame)
{
	frame = trace_frame_function(frame);
	struct await_clue *clue = ARRAY_SLOT(clues->frames, clues->frame_capacity, frame->index);
	if (clue->force != CLUE_UNREAD)
		return *clue;
	clue->force = CLUE_NONE;
	if (frame->kind != FRAME_MANAGED || frame->is_app_code)
		return *clue;
	// A perf map has "Type::Method", and a parameter's type says nothing.
	CLEANUP(freep) char *name = xstrndup(frame->function, strcspn(frame->function, "(") + 1);
	char *colons = strstr(name, "::");
	if (colons)
		*(char *)memmove(colons, colons + 1, strlen(colons)) = '.';
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (text_matches_any(name, rules[i].patterns))
			return *clue = rules[i].clue;
	return *clue;
}

enum await_kind await_clues_kind_of(struct await_clues *clues, const struct trace_frame *function)
{
	return clue_of(clues, function).kind;
}

static bool is_machine(const struct trace_stack *node)
{
	return trace_frame_function(node->frame)->is_state_machine;
}

static bool is_app(const struct trace_stack *node)
{
	return trace_frame_function(node->frame)->is_app_code;
}

// The innermost frame that runs tasks or work items.
static const struct trace_stack *find_runner(struct await_clues *clues, const struct trace_stack *stack)
{
	while (stack && clue_of(clues, stack->frame).force < CLUE_BOX)
		stack = stack->caller;
	return stack;
}

struct waker await_clues_waker(struct await_clues *clues, const struct trace_stack *stack, enum task_event_kind own)
{
	if (own != TASK_ITEM_QUEUED) {
		enum clue_force force = own == TASK_RUN_BEGIN ? CLUE_BOX : CLUE_NOTIFY;
		stack = find_runner(clues, stack);
		while (stack && clue_of(clues, stack->frame).force == force)
			stack = stack->caller;
	}
	struct waker waker = { 0 };
	bool returns = false;
	for (size_t i = 0; stack && i < MAX_WALK; stack = stack->caller, i++) {
		struct await_clue clue = clue_of(clues, stack->frame);
		// What an iterator or a pooled method resumes has no task to tell of it, so the search goes on.
		if (is_app(stack) && own == TASK_RUN_BEGIN && !waker.kind) {
			waker.passes_app_call |= !is_machine(stack);
		} else if (is_app(stack)) {
			waker.place = returns && is_machine(stack) ? WAKER_RETURNS : WAKER_ON_STACK;
			waker.kind = waker.kind ?: AWAIT_SIGNAL;
			break;
		} else if (clue.force >= CLUE_BOX) {
			waker.place = clue.force == CLUE_DISPATCH ? WAKER_IN_QUEUER : WAKER_IN_TASK;
			break;
		} else if (clue.force == CLUE_FINAL) {
			waker.kind = clue.kind;
			break;
		}
		returns |= clue.force == CLUE_RETURN;
		waker.is_loop |= clue.force == CLUE_LOOP;
		waker.kind = waker.kind ?: clue.kind;
	}
	return waker;
}

const struct trace_stack *stack_machine(const struct trace_stack *stack)
{
	while (stack && !is_machine(stack))
		stack = stack->caller;
	return stack;
}

bool stack_is_iterator(const struct trace_stack *machine)
{
	// Between them lie the builder's two methods, unless they were inlined.
	const struct trace_stack *caller = machine->caller;
	for (int i = 0; caller && i < 3; caller = caller->caller, i++)
		if (text_matches_any(caller->frame->function,
				     "System.Runtime.CompilerServices.AsyncIteratorMethodBuilder") ||
		    (is_machine(caller) && strstr(caller->frame->function, "MoveNextAsync(")))
			return true;
	return false;
}

const struct trace_stack *stack_plain_app_caller(const struct trace_stack *stack)
{
	while (stack && !is_machine(stack) && !is_app(stack))
		stack = stack->caller;
	return stack && !is_machine(stack) ? stack : NULL;
}

const struct trace_frame *await_clues_box(struct await_clues *clues, const struct trace_stack *stack)
{
	stack = find_runner(clues, stack);
	return stack && clue_of(clues, stack->frame).force == CLUE_BOX ? stack->frame : NULL;
}

const struct trace_frame *await_clues_resumed(struct await_clues *clues, const struct trace_stack *stack)
{
	const struct trace_frame *outermost = NULL;
	for (; stack && clue_of(clues, stack->frame).force < CLUE_BOX; stack = stack->caller)
		outermost = is_machine(stack) ? stack->frame : outermost;
	return stack && clue_of(clues, stack->frame).force == CLUE_BOX ? outermost : NULL;
}

static uint64_t name_key(const struct trace_process *process, const char *name, size_t size)
{
	return XXH3_64bits_withSeed(name, size, process->index);
}

// Of "Shop.Cart+<Add>d__1", that of "Shop.Cart" and then of "Shop". 0 if there is none.
static size_t outer_name_size(const char *name, size_t size)
{
	while (size && name[--size] != '+' && name[size] != '.')
		;
	return size;
}

static void index_methods(struct await_clues *clues, const struct recorded_file *file,
			  const struct trace_process *process)
{
	const struct timed_ranges *methods = &model_code_of(clues->trace, file, process)->methods;
	for (size_t i = 0; i < methods->count; i++) {
		const struct trace_method *method = methods->items[i].content;
		const struct trace_frame *frame =
			trace_function_at(clues->trace, file, process, method->start, methods->items[i].time_ns);
		for (size_t size = strcspn(frame->function, "(["); (size = outer_name_size(frame->function, size));)
			map_put(&clues->machines, name_key(process, frame->function, size), (void *)frame);
	}
}

// "...+AsyncStateMachineBox`1[System.Int32,Shop.Cart+<AddAsync>d__1].MoveNext()"
const struct trace_frame *await_clues_boxed(struct await_clues *clues, const struct recorded_file *file,
					    const struct trace_process *process, const struct trace_frame *box)
{
	const char *name = strstr(box->function, BOX_TYPE);
	size_t size = 0;
	if (!name)
		return NULL;
	name += strlen(BOX_TYPE);
	for (int depth = 0; name[size] && (depth || name[size] != ']'); size++) {
		depth += (name[size] == '[') - (name[size] == ']');
		if (!depth && name[size] == ',') {
			name += size + 1;
			size = -1;
		}
	}
	if (!memchr(name, '<', size))
		return NULL;
	// Finding the frames can sort the methods, so that is done before they are gone through.
	trace_function_at(clues->trace, file, process, 0, 0);
	if (map_put(&clues->indexed_processes, process->index, (void *)file) != file)
		index_methods(clues, file, process);
	const char *module = NULL;
	const struct process_code *code = model_code_of(clues->trace, file, process);
	size_t type_size = MIN(size, strcspn(name, "["));
	for (size_t outer = type_size; outer && !module; outer = outer_name_size(name, outer)) {
		const struct trace_frame *neighbour = map_get(&clues->machines, name_key(process, name, outer));
		CLEANUP(freep) char *assembly = xstrndup(name, outer);
		module = neighbour				     ? neighbour->module
			 : process_code_has_assembly(code, assembly) ? trace_keep_text(clues->trace, assembly)
								     : NULL;
	}
	// Only programs have types outside any namespace.
	if (!module && !memchr(name, '.', type_size))
		module = process->name;
	CLEANUP(freep) char *function = xasprintf("%.*s.MoveNext()", (int)size, name);
	return module ? intern_function(&clues->trace->interned, module, function, FRAME_MANAGED) : NULL;
}
