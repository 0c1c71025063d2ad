#include "trace/functions.h"

#include <xxhash.h>

#include "base/text.h"
#include "events/csharp_name.h"
#include "trace/handlers.h"
#include "trace/model.h"

enum title_form {
	TITLE_BRIEF,
	TITLE_WITH_PARAMETERS,
	TITLE_QUALIFIED, // Tells any two functions apart.
	TITLE_FORM_COUNT
};

struct managed_function {
	struct trace_frame *frame; // NULL if the frame of that index is no .NET method.
	struct csharp_name name;
	struct managed_function *same; // The function that it is a part or a spelling of, or itself.
	struct trace_frame *shown;     // The frame that stands for all of those.
	uint32_t first_line;	       // The least of all those, or 0.
	bool has_title, has_machine;
};

// The functions of one qualified name.
struct overloads {
	struct managed_function *method;
	size_t method_count, machine_count;
};

struct function_join {
	const struct trace_interned *interned;
	struct managed_function *functions; // By the frame's index.
	size_t count;
	struct buffer text;
};

// The Start of a method builder, or an async iterator's MoveNext.
static bool is_builder(const struct trace_frame *frame)
{
	return text_starts_with(frame->function, "System.Runtime.CompilerServices.") &&
	       strstr(frame->function, "MethodBuilder") &&
	       (strstr(frame->function, ".Start") || strstr(frame->function, "::Start") ||
		strstr(frame->function, "MoveNext(!!"));
}

static const struct trace_stack *caller_past_builders(const struct trace_stack *stack)
{
	do
		stack = stack->caller;
	while (stack && is_builder(stack->frame));
	return stack;
}

const struct trace_stack *trace_stack_entry(const struct trace_stack *stack)
{
	const struct trace_frame *function = trace_stack_function(stack);
	if (!function->is_state_machine)
		return stack;
	for (const struct trace_stack *caller; (caller = caller_past_builders(stack)); stack = caller) {
		const struct trace_frame *from = trace_frame_function(caller->frame);
		// A state machine that calls its own stub, or itself, is a true recursion.
		bool recurs = from == trace_frame_function(stack->frame) ||
			      (from->is_state_machine && !stack->frame->is_state_machine);
		if (trace_stack_function(caller) != function || recurs)
			break;
	}
	return stack;
}

const char *title_own_end(const char *title)
{
	return strstr(title, HANDLER_CALLS) ?: strchr(title, '\0');
}

// Leaves the title in join->text, and returns its hash.
static uint64_t make_title(struct function_join *join, struct managed_function *function, enum title_form form)
{
	struct csharp_name *name = &function->name;
	bool is_qualified = form == TITLE_QUALIFIED;
	join->text.size = 0;
	buffer_printf(&join->text, "%s!%s", csharp_module_title(function->frame->module),
		      buffer_string(is_qualified ? &name->qualified : &name->brief));
	// A line says more than the compiler's number, and is all that a lambda has for a name. Several can share one.
	bool has_line = function->first_line && !is_qualified &&
			(name->is_lambda || (form == TITLE_WITH_PARAMETERS && name->number.size));
	if (has_line)
		buffer_printf(&join->text, " (line %u)", function->first_line);
	if (form != TITLE_BRIEF && !name->number.size)
		buffer_text(&join->text, buffer_string(is_qualified ? &name->qualified_parameters : &name->parameters));
	else if (form != TITLE_BRIEF && (name->is_lambda || !has_line))
		buffer_printf(&join->text, " #%s", buffer_string(&name->number));
	return XXH3_64bits(join->text.data, join->text.size);
}

// This also joins the members of one state machine, and a lambda or a local function with its state machine.
static void join_spellings(struct function_join *join)
{
	CLEANUP(map_free) struct map by_title = { 0 };
	for (struct managed_function *function = join->functions; function < join->functions + join->count;
	     function++) {
		if (!function->frame)
			continue;
		uint64_t key = make_title(join, function, TITLE_QUALIFIED);
		function->same = map_get(&by_title, key) ?: function;
		map_put(&by_title, key, function->same);
	}
}

static struct managed_function *function_at(const struct function_join *join, const struct trace_stack *stack)
{
	return stack ? join->functions[trace_frame_function(stack->frame)->index].same : NULL;
}

static bool lacks_method(const struct managed_function *function)
{
	return function && function->same == function && function->name.is_state_machine && !function->name.is_nested;
}

static uint64_t overloads_key(const struct managed_function *function)
{
	const struct buffer *name = &function->name.qualified;
	return XXH3_64bits_withSeed(name->data, name->size, (uintptr_t)function->frame->module);
}

// A state machine's name does not say which overload it belongs to, but a stack in which it is started does.
static void join_started_machines(struct function_join *join)
{
	for (size_t i = 0; i < join->interned->stack_count; i++) {
		const struct trace_stack *stack = interned_stack_at(join->interned, i);
		struct managed_function *machine = function_at(join, stack);
		if (!lacks_method(machine))
			continue;
		struct managed_function *method = function_at(join, caller_past_builders(stack));
		if (method && !method->name.is_state_machine && !method->has_machine &&
		    overloads_key(method) == overloads_key(machine)) {
			machine->same = method;
			method->has_machine = true;
		}
	}
}

// An iterator's stub has returned before its state machine runs, so only the name joins them.
static void join_sole_machines(struct function_join *join)
{
	CLEANUP(map_free) struct map by_name = { 0 };
	CLEANUP(freep) struct overloads *all = xcalloc(join->count + 1, sizeof(*all));
	for (size_t i = 0; i < join->count; i++) {
		struct managed_function *function = &join->functions[i];
		if (function->same != function || function->name.is_nested || function->has_machine)
			continue;
		struct overloads *overloads = map_get(&by_name, overloads_key(function)) ?: &all[i];
		map_put(&by_name, overloads_key(function), overloads);
		if (function->name.is_state_machine) {
			overloads->machine_count++;
		} else {
			overloads->method_count++;
			overloads->method = function;
		}
	}
	for (size_t i = 0; i < join->count; i++) {
		struct managed_function *machine = &join->functions[i];
		const struct overloads *overloads =
			lacks_method(machine) ? map_get(&by_name, overloads_key(machine)) : NULL;
		if (overloads && overloads->method_count == 1 && overloads->machine_count == 1)
			machine->same = overloads->method;
	}
}

// The state machine's MoveNext holds the method's code, so that is the frame to show.
static int prominence(const struct trace_frame *frame)
{
	return frame->is_state_machine ? 1 + (strstr(frame->function, "MoveNext()") != NULL) : 0;
}

static void choose_frames(struct function_join *join)
{
	for (size_t i = 0; i < join->count; i++) {
		struct managed_function *function = &join->functions[i];
		if (!function->frame)
			continue;
		struct managed_function *same = function->same = function->same->same;
		if (!same->shown || prominence(function->frame) > prominence(same->shown))
			same->shown = function->frame;
		uint32_t line = function->frame->first_line;
		if (line && (!same->first_line || line < same->first_line))
			same->first_line = line;
	}
	for (size_t i = 0; i < join->count; i++)
		if (join->functions[i].frame)
			join->functions[i].frame->joined = join->functions[i].same->shown;
}

static void give_titles(struct function_join *join, struct trace_interned *interned, enum title_form form)
{
	CLEANUP(map_free) struct map first = { 0 }, shared = { 0 };
	for (size_t i = 0; i < join->count; i++) {
		struct managed_function *function = &join->functions[i];
		if (!function->shown || function->has_title)
			continue;
		uint64_t key = make_title(join, function, form);
		if (map_put(&first, key, function))
			map_put(&shared, key, function);
	}
	for (size_t i = 0; i < join->count; i++) {
		struct managed_function *function = &join->functions[i];
		if (!function->shown || function->has_title)
			continue;
		function->has_title = !map_get(&shared, make_title(join, function, form));
		function->shown->title = intern_text(interned, buffer_string(&join->text));
		function->shown->short_name = intern_text(interned, buffer_string(&function->name.brief));
	}
}

void trace_join_functions(const struct trace *trace)
{
	// Like the frames themselves, their titles are a cache that scans of a constant trace fill.
	struct trace_interned *interned = trace->code.interned;
	if (interned->joined_count == interned->frame_count + interned->stack_count)
		return;
	interned->joined_count = interned->frame_count + interned->stack_count;
	struct function_join join = { interned, xcalloc(interned->frame_count + 1, sizeof(*join.functions)),
				      .count = interned->frame_count };
	for (size_t i = 0; i < join.count; i++) {
		struct trace_frame *frame = interned->frames[i];
		if (frame->kind == FRAME_MANAGED && !frame->whole &&
		    csharp_name_parse(&join.functions[i].name, frame->function, frame->type_size))
			join.functions[i].frame = frame;
	}
	join_spellings(&join);
	join_started_machines(&join);
	join_sole_machines(&join);
	choose_frames(&join);
	for (enum title_form form = 0; form < TITLE_FORM_COUNT; form++)
		give_titles(&join, interned, form);
	trace_name_handlers(interned);
	for (size_t i = 0; i < join.count; i++)
		csharp_name_free(&join.functions[i].name);
	free(join.functions);
	buffer_free(&join.text);
}
