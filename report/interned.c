#include "report/interned.h"

#include <xxhash.h>

void interned_free(struct interned *interned)
{
	char *text;
	MAP_FOR_EACH(text, &interned->texts)
		free(text);
	for (size_t i = 0; i < interned->frame_count; i++)
		free(interned->frames[i]);
	for (size_t i = 0; i < interned->stack_count; i++)
		free(interned->stacks[i]);
	map_free(&interned->texts);
	map_free(&interned->frames_by_text);
	map_free(&interned->stacks_by_step);
	free(interned->frames);
	free(interned->stacks);
	buffer_free(&interned->scratch);
}

const char *intern_bytes(struct interned *interned, const void *bytes, size_t size)
{
	if (!size)
		bytes = "";
	size = strnlen(bytes, size);
	uint64_t key = XXH3_64bits(bytes, size);
	char *text;
	for (; (text = map_get(&interned->texts, key)); key++)
		if (strncmp(text, bytes, size) == 0 && !text[size])
			return text;
	text = xstrndup(bytes, size);
	map_put(&interned->texts, key, text);
	return text;
}

const char *intern_text(struct interned *interned, const char *text)
{
	return intern_bytes(interned, text, strlen(text));
}

const struct view_frame *intern_frame(struct interned *interned, const char *module, const char *function,
				      enum frame_kind kind)
{
	module = intern_text(interned, module && *module ? module : "?");
	interned->scratch.size = 0;
	buffer_printf(&interned->scratch, "%s!%s", module, function ?: "?");
	const char *text = intern_bytes(interned, interned->scratch.data, interned->scratch.size);
	struct view_frame *frame = map_get(&interned->frames_by_text, (uintptr_t)text);
	if (frame)
		return frame;
	frame = xmalloc(sizeof(*frame));
	*frame = (struct view_frame){ .index = interned->frame_count,
				      .kind = kind,
				      .named = function,
				      .module = module,
				      .function = text + strlen(module) + 1,
				      .text = text };
	map_put(&interned->frames_by_text, (uintptr_t)text, frame);
	*ARRAY_PUSH(interned->frames, interned->frame_count, interned->frame_capacity) = frame;
	return frame;
}

const struct view_stack *intern_stack(struct interned *interned, const struct view_stack *caller,
				      const struct view_frame *frame)
{
	uint64_t key = XXH3_64bits((const void *[]){ caller, frame }, 2 * sizeof(void *));
	struct view_stack *stack;
	for (; (stack = map_get(&interned->stacks_by_step, key)); key++)
		if (stack->caller == caller && stack->frame == frame)
			return stack;
	stack = xmalloc(sizeof(*stack));
	*stack = (struct view_stack){ caller, frame, interned->stack_count, caller ? caller->depth + 1 : 1 };
	map_put(&interned->stacks_by_step, key, stack);
	*ARRAY_PUSH(interned->stacks, interned->stack_count, interned->stack_capacity) = stack;
	return stack;
}
