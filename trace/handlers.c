#include "trace/handlers.h"

#include "base/text.h"
#include "events/csharp_name.h"

#define EXPRESSION "compiled expression"
#define MAX_DISTANCE 8 // In frames, to a caller or a callee that says something of an expression.

struct expression {
	enum expression_shape {
		SHAPE_NONE, // The frame is no expression.
		SHAPE_OTHER,
		SHAPE_HANDLER, // (Closure, object target, HttpContext), though events name only `object`.
		SHAPE_ACTION,  // (Closure, object controller, object[] arguments)
	} shape;
	const char *number, *signature; // Interned.
	bool is_action;
	const struct trace_frame *callee; // The nearest function of the app that it calls.
	unsigned callee_distance;
};

static struct expression examine(struct trace_interned *interned, const struct trace_frame *frame)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (frame->kind != FRAME_MANAGED || frame->joined != frame || !strstr(frame->function, "lambda_method") ||
	    !csharp_name_parse(&name, frame->function, frame->type_size) || !name.is_expression)
		return (struct expression){ 0 };
	struct expression expression = { SHAPE_OTHER,
					 intern_text(interned, buffer_string(&name.brief) + strlen(EXPRESSION)),
					 .signature = intern_text(interned, strchrnul(frame->function, '(')) };
	const char *after_closure = strchrnul(buffer_string(&name.parameters), ',');
	if (strcmp(after_closure, ", object, ?)") == 0 || text_starts_with(after_closure, ", object, HttpContext"))
		expression.shape = SHAPE_HANDLER;
	else if (strcmp(after_closure, ", object, object[])") == 0)
		expression.shape = SHAPE_ACTION;
	return expression;
}

// MVC is left out: it compiles expressions of its own.
static bool serves_requests(const struct trace_frame *frame)
{
	return strstr(frame->function, "Microsoft.AspNetCore.Http.HttpContext") ||
	       (text_starts_with(frame->function, "Microsoft.AspNetCore.") &&
		!text_starts_with(frame->function, "Microsoft.AspNetCore.Mvc."));
}

// Routing calls a handler last of all, so the caller on the stack may be any middleware, even the app's. If that is
// async, its state machine has no parameters to tell by.
static bool is_middleware(const struct trace_stack *stack)
{
	for (unsigned i = 0; stack && i < MAX_DISTANCE; stack = stack->caller, i++) {
		if (serves_requests(stack->frame))
			return true;
		if (!stack->frame->is_state_machine &&
		    !text_starts_with(stack->frame->function, "System.Runtime.CompilerServices."))
			break;
	}
	return false;
}

// A signature holds the address of HttpContext, so what one stack proves holds for all that have the same.
static void learn_call(struct expression *expressions, struct map *handler_signatures, const struct trace_stack *stack)
{
	const struct trace_frame *caller = trace_stack_function(stack->caller), *callee = trace_stack_function(stack);
	struct expression *above = &expressions[caller->index], *below = &expressions[callee->index];
	if (above->shape == SHAPE_HANDLER && serves_requests(callee))
		map_put(handler_signatures, (uintptr_t)above->signature, above);
	if (below->shape == SHAPE_HANDLER && is_middleware(stack->caller))
		map_put(handler_signatures, (uintptr_t)below->signature, below);
	if (below->shape == SHAPE_ACTION && strcmp(caller->module, "Microsoft.AspNetCore.Mvc.Core") == 0 &&
	    (strstr(caller->function, "MethodExecutor") || strstr(caller->function, "InvokeActionMethodAsync")))
		below->is_action = true;
}

static void learn_callee(struct expression *expressions, const struct trace_stack *stack)
{
	const struct trace_frame *callee = trace_stack_function(stack);
	for (unsigned distance = 1; distance <= MAX_DISTANCE && (stack = stack->caller); distance++) {
		struct expression *expression = &expressions[trace_stack_function(stack)->index];
		if (expression->shape && (!expression->callee || distance < expression->callee_distance)) {
			expression->callee = callee;
			expression->callee_distance = distance;
		}
		if (expression->shape || stack->frame->role == ASSEMBLY_APP)
			break;
	}
}

static void give_title(struct trace_interned *interned, struct trace_frame *frame, const struct expression *expression,
		       const char *kind)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "%s%s", kind, expression->number);
	frame->short_name = intern_text(interned, buffer_string(&text));
	text.size = 0;
	buffer_printf(&text, "%s!%s", csharp_module_title(frame->module), frame->short_name);
	if (expression->callee)
		buffer_printf(&text, HANDLER_CALLS "%s", expression->callee->title);
	frame->title = intern_text(interned, buffer_string(&text));
	// The user's patterns choose by assembly, and that of the inlined method is unknown.
	frame->is_app_code |= !interned->app_code.lists[APP_PATTERNS].size;
}

void trace_name_handlers(struct trace_interned *interned)
{
	CLEANUP(freep) struct expression *expressions = xcalloc(interned->frame_count + 1, sizeof(*expressions));
	bool has_expressions = false;
	for (size_t i = 0; i < interned->frame_count; i++) {
		expressions[i] = examine(interned, interned->frames[i]);
		has_expressions |= expressions[i].shape != SHAPE_NONE;
	}
	CLEANUP(map_free) struct map handler_signatures = { 0 };
	for (size_t i = 0; has_expressions && i < interned->stack_count; i++) {
		const struct trace_stack *stack = interned_stack_at(interned, i);
		if (stack->caller)
			learn_call(expressions, &handler_signatures, stack);
		if (stack->frame->named && stack->frame->role == ASSEMBLY_APP)
			learn_callee(expressions, stack);
	}
	for (size_t i = 0; i < interned->frame_count; i++) {
		const struct expression *expression = &expressions[i];
		if (expression->is_action)
			give_title(interned, interned->frames[i], expression, "controller action");
		else if (expression->shape && map_get(&handler_signatures, (uintptr_t)expression->signature))
			give_title(interned, interned->frames[i], expression, "minimal API handler");
	}
}
