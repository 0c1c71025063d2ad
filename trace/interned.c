#include "trace/interned.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "events/csharp_name.h"
#include "symbolize/aot_name.h"

#define STACKS_PER_SLAB 4096
#define TEXT_SLAB_SIZE ((size_t)64 << 10)

struct record {
	size_t size;
	uint8_t bytes[];
};

void interned_free(struct trace_interned *interned)
{
	for (size_t i = 0; i < interned->text_slab_count; i++)
		free(interned->text_slabs[i]);
	free(interned->text_slabs);
	struct record *record;
	MAP_FOR_EACH(record, &interned->records)
		free(record);
	for (size_t i = 0; i < interned->frame_count; i++)
		free(interned->frames[i]);
	for (size_t i = 0; i < interned->slab_count; i++)
		free(interned->slabs[i]);
	map_free(&interned->texts);
	map_free(&interned->records);
	map_free(&interned->functions);
	map_free(&interned->type_sizes);
	map_free(&interned->locations);
	map_free(&interned->lines);
	free(interned->frames);
	free(interned->slabs);
	free(interned->slots);
	app_code_free(&interned->app_code);
	buffer_free(&interned->scratch);
}

const char *interned_copy_text(struct trace_interned *interned, const void *bytes, size_t size)
{
	if (size >= interned->text_room_size) {
		interned->text_room_size = MAX(size + 1, TEXT_SLAB_SIZE);
		interned->text_room = xmalloc(interned->text_room_size);
		*ARRAY_PUSH(interned->text_slabs, interned->text_slab_count, interned->text_slab_capacity) =
			interned->text_room;
	}
	char *text = memcpy(interned->text_room, bytes, size);
	text[size] = '\0';
	interned->text_room += size + 1;
	interned->text_room_size -= size + 1;
	return text;
}

const char *intern_bytes(struct trace_interned *interned, const void *bytes, size_t size)
{
	if (!size)
		bytes = "";
	size = strnlen(bytes, size);
	uint64_t key = XXH3_64bits(bytes, size);
	const char *text;
	for (; (text = map_get(&interned->texts, key)); key++)
		if (strncmp(text, bytes, size) == 0 && !text[size])
			return text;
	text = interned_copy_text(interned, bytes, size);
	map_put(&interned->texts, key, (void *)text);
	return text;
}

const char *intern_text(struct trace_interned *interned, const char *text)
{
	return intern_bytes(interned, text, strlen(text));
}

const void *intern_record(struct trace_interned *interned, const void *bytes, size_t size)
{
	uint64_t key = XXH3_64bits(bytes, size);
	struct record *record;
	for (; (record = map_get(&interned->records, key)); key++)
		if (record->size == size && memcmp(record->bytes, bytes, size) == 0)
			return record->bytes;
	record = xmalloc(sizeof(*record) + size);
	record->size = size;
	map_put(&interned->records, key, record);
	return memcpy(record->bytes, bytes, size);
}

static void give_csharp_name(struct trace_interned *interned, struct trace_frame *frame)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (!csharp_name_parse(&name, frame->function, frame->type_size))
		return;
	frame->is_state_machine = name.is_state_machine;
	frame->short_name = intern_text(interned, buffer_string(&name.brief));
	CLEANUP(freep)
	char *title = xasprintf("%s!%s%s", csharp_module_title(frame->module), frame->short_name,
				buffer_string(&name.parameters));
	frame->title = intern_text(interned, title);
}

const struct trace_frame *intern_function(struct trace_interned *interned, const char *module, const char *function,
					  enum frame_kind kind)
{
	module = intern_text(interned, module && *module ? module : "?");
	interned->scratch.size = 0;
	buffer_printf(&interned->scratch, "%s!%s", module, function ?: "?");
	const char *text = intern_bytes(interned, interned->scratch.data, interned->scratch.size);
	struct trace_frame *frame = map_get(&interned->functions, (uintptr_t)text);
	if (frame)
		return frame;
	enum assembly_role role =
		kind == FRAME_MANAGED ? app_code_role(&interned->app_code, module) : ASSEMBLY_FRAMEWORK;
	frame = xmalloc(sizeof(*frame));
	*frame = (struct trace_frame){ .index = interned->frame_count,
				       .kind = kind,
				       .named = function,
				       .is_app_code = function && role == ASSEMBLY_APP,
				       .role = role,
				       .module = module,
				       .function = text + strlen(module) + 1,
				       .text = text,
				       .title = text,
				       .type_size = (uintptr_t)map_get(&interned->type_sizes, (uintptr_t)function) };
	frame->short_name = frame->function;
	if (kind == FRAME_MANAGED) {
		give_csharp_name(interned, frame);
		frame->async_part = async_part_of(frame->function);
	}
	map_put(&interned->functions, (uintptr_t)text, frame);
	*ARRAY_PUSH(interned->frames, interned->frame_count, interned->frame_capacity) = frame;
	return frame;
}

const struct trace_frame *intern_symbol(struct trace_interned *interned, const char *module, const char *symbol,
					enum frame_kind kind)
{
	struct cursor assembly;
	const char *method = symbol && kind == FRAME_NATIVE ? aot_name_split(symbol, &assembly) : NULL;
	return method ? intern_function(interned, intern_bytes(interned, assembly.pos, assembly.left), method,
					FRAME_MANAGED)
		      : intern_function(interned, module, symbol, kind);
}

const struct trace_frame *intern_unnamed_function(struct trace_interned *interned, const char *module, uint64_t start)
{
	char text[sizeof("0x") + 2 * sizeof(start)];
	snprintf(text, sizeof(text), "0x%" PRIx64, start);
	uint32_t index = intern_function(interned, module, text, FRAME_NATIVE)->index;
	struct trace_frame *frame = interned->frames[index];
	frame->named = false;
	frame->has_start = true;
	return frame;
}

const struct trace_frame *intern_line(struct trace_interned *interned, const struct trace_frame *function,
				      const char *file, uint32_t line, uint32_t extra_lines, bool is_inlined)
{
	file = line && *file ? intern_text(interned, file) : NULL;
	line = file ? line : 0;
	if (!line && !is_inlined)
		return function;
	uint64_t key = hash_pair(hash_pair((uintptr_t)function, (uintptr_t)file), line);
	struct trace_frame *frame;
	for (; (frame = map_get(&interned->lines, key)); key++) {
		if (frame->whole == function && frame->file == file && frame->line == line &&
		    frame->is_inlined == is_inlined) {
			frame->extra_lines = MAX(frame->extra_lines, extra_lines);
			return frame;
		}
	}
	frame = xmemdup(function, sizeof(*function));
	frame->index = interned->frame_count;
	frame->whole = function;
	frame->file = file;
	frame->line = line;
	frame->extra_lines = extra_lines;
	frame->is_inlined = is_inlined;
	map_put(&interned->lines, key, frame);
	*ARRAY_PUSH(interned->frames, interned->frame_count, interned->frame_capacity) = frame;
	return frame;
}

struct trace_location *intern_location(struct trace_interned *interned, const struct trace_location *wanted)
{
	const uintptr_t identity[] = { wanted->address, (uintptr_t)wanted->function, (uintptr_t)wanted->method,
				       (uintptr_t)wanted->assembly, (uintptr_t)wanted->mapping };
	uint64_t key = XXH3_64bits(identity, sizeof(identity));
	struct trace_location *location;
	for (; (location = map_get(&interned->locations, key)); key++)
		if (location->address == wanted->address && location->function == wanted->function &&
		    location->method == wanted->method && location->assembly == wanted->assembly &&
		    location->mapping == wanted->mapping)
			return location;
	location = xmemdup(wanted, sizeof(*wanted));
	location->frame = *wanted->function;
	location->frame.index = interned->frame_count;
	location->frame.whole = wanted->function;
	location->frame.location = location;
	map_put(&interned->locations, key, location);
	*ARRAY_PUSH(interned->frames, interned->frame_count, interned->frame_capacity) = &location->frame;
	return location;
}

static struct trace_stack *stack_at(const struct trace_interned *interned, size_t index)
{
	return &interned->slabs[index / STACKS_PER_SLAB][index % STACKS_PER_SLAB];
}

const struct trace_stack *interned_stack_at(const struct trace_interned *interned, size_t index)
{
	return stack_at(interned, index);
}

// The slot that holds that stack, or the free one that would. Each comparison costs a cache miss, which one that is
// known to be new can spare.
static uint32_t *find_slot(const struct trace_interned *interned, const struct trace_stack *caller,
			   const struct trace_frame *frame, bool is_inferred, bool is_new)
{
	for (size_t i = hash_pair((uintptr_t)caller, (uintptr_t)frame) >> 32;; i++) {
		uint32_t *slot = &interned->slots[i & (interned->slot_count - 1)];
		if (!*slot)
			return slot;
		const struct trace_stack *stack = stack_at(interned, *slot - 1);
		if (!is_new && stack->caller == caller && stack->frame == frame && stack->is_inferred == is_inferred)
			return slot;
	}
}

static void grow_slots(struct trace_interned *interned)
{
	free(interned->slots);
	interned->slot_count = MAX(2 * interned->slot_count, STACKS_PER_SLAB);
	interned->slots = xcalloc(interned->slot_count, sizeof(*interned->slots));
	for (size_t i = 0; i < interned->stack_count; i++) {
		const struct trace_stack *stack = stack_at(interned, i);
		*find_slot(interned, stack->caller, stack->frame, stack->is_inferred, true) = i + 1;
	}
}

const struct trace_stack *intern_stack_node(struct trace_interned *interned, const struct trace_stack *caller,
					    const struct trace_frame *frame, bool is_inferred)
{
	if (interned->stack_count >= interned->slot_count / 4 * 3)
		grow_slots(interned);
	// The latest stack has no callees yet.
	uint32_t *slot =
		find_slot(interned, caller, frame, is_inferred, caller && caller->index + 1 == interned->stack_count);
	if (*slot)
		return stack_at(interned, *slot - 1);
	if (interned->stack_count % STACKS_PER_SLAB == 0)
		*ARRAY_PUSH(interned->slabs, interned->slab_count, interned->slab_capacity) =
			xmalloc(STACKS_PER_SLAB * sizeof(struct trace_stack));
	struct trace_stack *stack = stack_at(interned, interned->stack_count);
	*stack = (struct trace_stack){ caller, frame, interned->stack_count, caller ? caller->depth + 1 : 1,
				       is_inferred };
	*slot = ++interned->stack_count;
	return stack;
}
