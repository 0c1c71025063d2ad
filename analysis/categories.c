#include "analysis/categories.h"

#include "analysis/category_rules.h"
#include "base/text.h"

#define CORE_LIBRARY "System.Private.CoreLib"

enum code_origin {
	ORIGIN_UNSEEN, // The frame has not been looked at.
	ORIGIN_NOWHERE,
	ORIGIN_KERNEL,
	ORIGIN_METHOD,
	ORIGIN_RUNTIME, // Its libraries and its stubs.
	ORIGIN_SUPPORT, // The C and C++ libraries, which work for their caller.
	ORIGIN_NATIVE,
};

struct frame_evidence {
	enum code_origin origin;
	enum category category; // What its own name or module says, if anything.
	enum category of_calls; // Of a method: what the runtime does when the method calls it.
	bool is_telling;	// Its name is that of a service, and not of a way into any.
};

static const struct {
	const char *name, *description;
} words[CATEGORY_COUNT] = {
	[CATEGORY_UNKNOWN] = { "unknown", "code that the trace does not explain" },
	[CATEGORY_APP] = { "app", "the app's own code" },
	[CATEGORY_LIBRARY] = { "library", "NuGet packages" },
	[CATEGORY_FRAMEWORK] = { "framework", ".NET's class libraries" },
	[CATEGORY_GC] = { "gc", "the garbage collector" },
	[CATEGORY_ALLOCATION] = { "allocation", "allocating objects" },
	[CATEGORY_JIT] = { "jit", "the JIT compiler, and the counters that guide it" },
	[CATEGORY_TYPE_LOADING] = { "type-loading", "loading assemblies, types and precompiled methods" },
	[CATEGORY_EXCEPTIONS] = { "exceptions", "throwing and catching exceptions" },
	[CATEGORY_LOCKS] = { "locks", "taking locks, and spinning for them" },
	[CATEGORY_INTEROP] = { "interop", "crossing between managed and native code" },
	[CATEGORY_RUNTIME] = { "runtime", "write barriers, stubs and the runtime's other services" },
	[CATEGORY_TRACING] = { "tracing", "writing .NET events" },
	[CATEGORY_NATIVE] = { "native", "native libraries, and programs that are not .NET" },
	[CATEGORY_KERNEL] = { "kernel", "the kernel" },
};

const char *category_name(enum category category)
{
	return words[category].name;
}

const char *category_description(enum category category)
{
	return words[category].description;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(text, *prefixes))
			return true;
	return false;
}

#define STARTS_WITH(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static struct frame_evidence examine_method(const struct trace_frame *frame)
{
	struct frame_evidence evidence = { .origin = ORIGIN_METHOD };
	if (strstr(frame->function, "IL_STUB_PInvoke") || strstr(frame->function, "IL_STUB_ReversePInvoke")) {
		evidence.category = evidence.of_calls = CATEGORY_INTEROP;
	} else if (frame->role != ASSEMBLY_FRAMEWORK) {
		evidence.category = frame->role == ASSEMBLY_APP ? CATEGORY_APP : CATEGORY_LIBRARY;
	} else if (strcmp(frame->module, "?") != 0 || STARTS_WITH(frame->function, "System.", "Microsoft.")) {
		evidence.category = category_of_framework_method(frame->function) ?: CATEGORY_FRAMEWORK;
		evidence.of_calls = category_of_runtime_call(frame->function);
	}
	return evidence;
}

static struct frame_evidence examine(const struct trace_frame *frame)
{
	const char *module = frame->module;
	bool is_generated = strcmp(module, "[jit]") == 0;
	if (frame->kind == FRAME_KERNEL)
		return (struct frame_evidence){ .origin = ORIGIN_KERNEL };
	if (frame->kind == FRAME_MANAGED && !is_generated)
		return examine_method(frame);
	if (STARTS_WITH(module, "?", "[unknown]", MARKER_MODULE) && (!frame->named || *frame->function == '['))
		return (struct frame_evidence){ .origin = ORIGIN_NOWHERE };
	if (STARTS_WITH(module, "libc.", "libc-", "ld-", "libpthread", "libm.", "libstdc++", "libgcc_s", "libunwind",
			"[vdso]"))
		return (struct frame_evidence){ .origin = ORIGIN_SUPPORT };
	if (STARTS_WITH(module, "libclrjit."))
		return (struct frame_evidence){ ORIGIN_RUNTIME, .category = CATEGORY_JIT };
	if (STARTS_WITH(module, "libhostfxr.", "libhostpolicy."))
		return (struct frame_evidence){ ORIGIN_RUNTIME, .is_telling = true };

	// Other runtimes generate code too, but their perf maps name functions.
	bool is_stub =
		is_generated && (!frame->named || STARTS_WITH(frame->function, "[", "stub", "Generate", "Report"));
	bool is_runtime = is_stub || STARTS_WITH(module, "libcoreclr.", "libclrgc");
	bool is_telling = frame->named && !strstr(frame->function, "@plt") &&
			  !STARTS_WITH(frame->function, "coreclr_execute_assembly");
	return (struct frame_evidence){ is_runtime ? ORIGIN_RUNTIME : ORIGIN_NATIVE,
					.category = frame->named ? category_of_runtime_function(frame->function) : 0,
					.is_telling = is_telling };
}

static struct frame_evidence evidence_of(struct categorizer *categorizer, const struct trace_frame *frame)
{
	struct frame_evidence *evidence = ARRAY_SLOT(categorizer->frames, categorizer->frame_capacity, frame->index);
	if (evidence->origin == ORIGIN_UNSEEN)
		*evidence = examine(frame);
	return *evidence;
}

// A self-contained single-file app has the runtime within its program, which then lies above .NET methods, or runs the
// runtime's threads.
static bool is_embedded_runtime(struct categorizer *categorizer, const struct trace_stack *node,
				const struct trace_thread *thread)
{
	if (!thread || strcmp(node->frame->module, thread->process->program) != 0)
		return false;
	for (; node; node = node->caller) {
		struct frame_evidence evidence = evidence_of(categorizer, node->frame);
		if (evidence.origin == ORIGIN_METHOD || (evidence.category && *node->frame->function == '['))
			return true;
	}
	return STARTS_WITH(thread->name, ".NET ");
}

// The core library's general methods work for whichever of its services calls them, as a spin does for a lock. A
// continuation, though, runs wherever its task happens to end.
static enum category classify_method(struct categorizer *categorizer, const struct trace_stack *node)
{
	enum category own = evidence_of(categorizer, node->frame).category;
	for (; own == CATEGORY_FRAMEWORK && node; node = node->caller) {
		if (strcmp(node->frame->module, CORE_LIBRARY) != 0 ||
		    STARTS_WITH(node->frame->function, "System.Threading.Tasks.",
				"System.Runtime.CompilerServices.Async"))
			break;
		own = evidence_of(categorizer, node->frame).category;
	}
	return own;
}

// The native frames from the leaf to the nearest method are one call into the runtime.
static enum category classify_runtime(struct categorizer *categorizer, const struct trace_stack *node,
				      const struct trace_thread *thread)
{
	const char *runtime_module = node->frame->module;
	bool is_embedded = evidence_of(categorizer, node->frame).origin == ORIGIN_NATIVE, is_named = false;
	struct frame_evidence evidence = { 0 };
	for (; node; node = node->caller) {
		evidence = evidence_of(categorizer, node->frame);
		if (evidence.origin == ORIGIN_METHOD)
			break;
		if (evidence.origin != ORIGIN_RUNTIME && node->frame->module != runtime_module)
			continue;
		if (evidence.category)
			return evidence.category;
		// The host lies above the whole of the main thread.
		is_named |= evidence.is_telling &&
			    (node->frame->module == runtime_module || strcmp(node->frame->module, "[jit]") == 0);
	}
	if (!node)
		return (thread ? category_of_thread(thread->name) : 0)
			       ?: is_named ? CATEGORY_RUNTIME
					   : CATEGORY_UNKNOWN;

	// The core library reaches the runtime's own functions through such stubs too. Their module says nothing: from
	// .NET 9 on, all have that of the first.
	if (strstr(node->frame->function, "IL_STUB") && node->caller &&
	    (strcmp(node->caller->frame->module, CORE_LIBRARY) == 0 ||
	     STARTS_WITH(node->caller->frame->function, "Interop"))) {
		node = node->caller;
		evidence = evidence_of(categorizer, node->frame);
	}
	if (is_embedded && STARTS_WITH(node->frame->function, "Interop"))
		return CATEGORY_NATIVE; // The framework's native libraries are linked in as well.
	return evidence.of_calls ?: is_named ? CATEGORY_RUNTIME : CATEGORY_UNKNOWN;
}

enum category categorizer_classify(struct categorizer *categorizer, const struct trace_stack *stack,
				   const struct trace_thread *thread)
{
	const struct trace_stack *node = stack;
	while (node && evidence_of(categorizer, node->frame).origin == ORIGIN_SUPPORT)
		node = node->caller;
	enum code_origin origin = node ? evidence_of(categorizer, node->frame).origin : ORIGIN_NOWHERE;
	if (origin == ORIGIN_RUNTIME || (origin == ORIGIN_NATIVE && is_embedded_runtime(categorizer, node, thread)))
		return classify_runtime(categorizer, node, thread);
	if (origin == ORIGIN_NATIVE || node != stack)
		return CATEGORY_NATIVE;
	if (origin == ORIGIN_METHOD)
		return classify_method(categorizer, node);
	return origin == ORIGIN_KERNEL ? CATEGORY_KERNEL : CATEGORY_UNKNOWN;
}

void categorizer_free(struct categorizer *categorizer)
{
	free(categorizer->frames);
}
