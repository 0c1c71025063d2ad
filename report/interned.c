#include "report/interned.h"

#include <xxhash.h>

#define STACKS_PER_SLAB 4096

void interned_free(struct interned *interned)
{
	char *text;
	MAP_FOR_EACH(text, &interned->texts)
		free(text);
	for (size_t i = 0; i < interned->frame_count; i++)
		free(interned->frames[i]);
	for (size_t i = 0; i < interned->slab_count; i++)
		free(interned->slabs[i]);
	map_free(&interned->texts);
	map_free(&interned->frames_by_text);
	free(interned->frames);
	free(interned->slabs);
	free(interned->slots);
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

struct view_stack *interned_stack_at(const struct interned *interned, size_t index)
{
	return &interned->slabs[index / STACKS_PER_SLAB][index % STACKS_PER_SLAB];
}

// The slot that holds that stack, or the free one that would.
static uint32_t *find_slot(const struct interned *interned, const struct view_stack *caller,
			   const struct view_frame *frame)
{
	for (size_t i = XXH3_64bits((const void *[]){ caller, frame }, 2 * sizeof(void *));; i++) {
		uint32_t *slot = &interned->slots[i & (interned->slot_count - 1)];
		const struct view_stack *stack = *slot ? interned_stack_at(interned, *slot - 1) : NULL;
		if (!stack || (stack->caller == caller && stack->frame == frame))
			return slot;
	}
}

static void grow_slots(struct interned *interned)
{
	free(interned->slots);
	interned->slot_count = MAX(2 * interned->slot_count, STACKS_PER_SLAB);
	interned->slots = xcalloc(interned->slot_count, sizeof(*interned->slots));
	for (size_t i = 0; i < interned->stack_count; i++) {
		const struct view_stack *stack = interned_stack_at(interned, i);
		*find_slot(interned, stack->caller, stack->frame) = i + 1;
	}
}

const struct view_stack *intern_stack(struct interned *interned, const struct view_stack *caller,
				      const struct view_frame *frame)
{
	if (interned->stack_count >= interned->slot_count / 4 * 3)
		grow_slots(interned);
	uint32_t *slot = find_slot(interned, caller, frame);
	if (*slot)
		return interned_stack_at(interned, *slot - 1);
	if (interned->stack_count % STACKS_PER_SLAB == 0)
		*ARRAY_PUSH(interned->slabs, interned->slab_count, interned->slab_capacity) =
			xmalloc(STACKS_PER_SLAB * sizeof(struct view_stack));
	struct view_stack *stack = interned_stack_at(interned, interned->stack_count);
	*stack = (struct view_stack){ caller, frame, interned->stack_count, caller ? caller->depth + 1 : 1 };
	*slot = ++interned->stack_count;
	return stack;
}
