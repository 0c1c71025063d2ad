#include "render/frame_names.h"

const char *process_frame_text(struct buffer *out, const struct trace_process *process)
{
	out->size = 0;
	buffer_printf(out, "%s (%s)", *process->name ? trace_process_label(process) : "process",
		      pid_text(process->host, process->pid).text);
	return buffer_string(out);
}

const char *label_frame_text(struct buffer *out, const char *label)
{
	out->size = 0;
	buffer_printf(out, "[%s]", label);
	return buffer_string(out);
}

static const struct frame_name *find(const struct frame_names *names, const void *address)
{
	return map_get(&names->by_address, (uintptr_t)address);
}

static uint32_t add(struct frame_names *names, const void *address, unsigned kind, const char *text)
{
	size_t size = strlen(text) + 1;
	struct frame_name *name = xmalloc(sizeof(*name) + size);
	name->number = names->count;
	name->kind = kind;
	memcpy(name->text, text, size);
	names->items = array_reserve(names->items, &names->capacity, names->count + 1, sizeof(void *));
	names->items[names->count++] = name;
	map_put(&names->by_address, (uintptr_t)address, name);
	return name->number;
}

const char *inferred_frame_text(struct buffer *out, const char *text)
{
	out->size = 0;
	buffer_printf(out, "%s" INFERRED_MARK, text);
	return buffer_string(out);
}

static uint32_t number_of(struct frame_names *names, const struct trace_frame *frame, bool is_inferred,
			  const char *text)
{
	const void *address = is_inferred ? (const char *)frame + 1 : (const char *)frame;
	const struct frame_name *name = find(names, address);
	if (name)
		return name->number;
	return add(names, address, frame ? frame->kind : NAME_NOT_CODE,
		   is_inferred ? inferred_frame_text(&names->scratch, text) : text);
}

uint32_t frame_names_of_code(struct frame_names *names, const struct trace_stack *node)
{
	return node ? number_of(names, trace_frame_function(node->frame), node->is_inferred, node->frame->text)
		    : number_of(names, NULL, false, NO_STACK_TEXT);
}

uint32_t frame_names_of_label(struct frame_names *names, const char *label)
{
	const struct frame_name *name = find(names, label);
	return name ? name->number : add(names, label, NAME_NOT_CODE, label_frame_text(&names->scratch, label));
}

void frame_names_free(struct frame_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	map_free(&names->by_address);
	buffer_free(&names->scratch);
}
