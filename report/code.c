#include "report/code.h"

#include <xxhash.h>

#include "base/text.h"
#include "symbolize/perf_map.h"

#define KERNEL_START UINT64_C(0xffff000000000000)
#define JIT_MAPPING "/memfd:doublemapper"
#define MAX_CACHED (1 << 17)
#define MAX_DEPTH 16384
#define MAX_STACK_NODES (1 << 24) // About 600 MB.

struct mapping {
	const char *module; // NULL until its event is seen.
	enum frame_kind kind;
	bool holds_jit_code;
	struct occupants symbols;
};

void process_code_free(struct process_code *process)
{
	free(process->methods.items);
	free(process->mappings.items);
	map_free(&process->module_names);
	map_free(&process->frames_by_address);
}

bool process_code_has_assembly(const struct process_code *process, const char *name)
{
	const char *module;
	MAP_FOR_EACH(module, &process->module_names)
		if (strcasecmp(module, name) == 0)
			return true;
	for (size_t i = 0; i < process->mappings.count; i++) {
		const struct mapping *mapping = process->mappings.items[i].what;
		if (mapping->kind == FRAME_MANAGED && strcasecmp(mapping->module, name) == 0)
			return true;
	}
	return false;
}

void code_free(struct code *code)
{
	struct mapping *mapping;
	MAP_FOR_EACH(mapping, &code->mappings) {
		free(mapping->symbols.items);
		free(mapping);
	}
	map_free(&code->mappings);
	map_free(&code->stacks_by_hash);
	buffer_free(&code->text);
}

static struct mapping *mapping_of(struct code *code, uint64_t id)
{
	struct mapping *mapping = map_get(&code->mappings, id);
	if (!mapping) {
		mapping = xcalloc(1, sizeof(*mapping));
		map_put(&code->mappings, id, mapping);
	}
	return mapping;
}

static bool is_assembly(const char *path)
{
	const char *extension = strrchr(path, '.');
	return extension && (strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0);
}

// The runtime's traces may come from Windows.
static const char *module_name(struct code *code, const char *path)
{
	const char *name = path;
	for (const char *at = path; *at; at++)
		if (*at == '/' || *at == '\\')
			name = at + 1;
	return intern_bytes(code->interned, name, strlen(name) - (is_assembly(name) ? strlen(".dll") : 0));
}

static const char *take_text(struct code *code, struct cursor *c)
{
	struct cursor text = cursor_split(c, cursor_u16(c));
	return intern_bytes(code->interned, text.pos, text.left);
}

static void learn_mapping(struct code *code, struct process_code *process, struct cursor c, uint64_t time_ns)
{
	uint64_t id = cursor_varint(&c), start = cursor_varint(&c), end = cursor_varint(&c);
	cursor_varint(&c); // The offset in the file.
	const char *path = take_text(code, &c);
	if (c.overrun || end <= start)
		return;
	struct mapping *mapping = mapping_of(code, id);
	mapping->holds_jit_code = strncmp(path, JIT_MAPPING, strlen(JIT_MAPPING)) == 0;
	mapping->module = mapping->holds_jit_code ? "[jit]" : module_name(code, path);
	mapping->kind = start >= KERNEL_START			       ? FRAME_KERNEL
			: mapping->holds_jit_code || is_assembly(path) ? FRAME_MANAGED
								       : FRAME_NATIVE;
	occupants_add(&process->mappings,
		      (struct occupant){ .first = start, .last = end - 1, .time_ns = time_ns, .what = mapping });
}

static void learn_symbol(struct code *code, struct cursor c, uint64_t time_ns)
{
	cursor_varint(&c); // Its own id.
	uint64_t mapping_id = cursor_varint(&c), first = cursor_varint(&c), last = cursor_varint(&c);
	const char *name = take_text(code, &c);
	if (!c.overrun && first <= last)
		occupants_add(&mapping_of(code, mapping_id)->symbols,
			      (struct occupant){ .first = first, .last = last, .time_ns = time_ns, .what = name });
}

static void learn_module(struct code *code, struct process_code *process, struct cursor c)
{
	uint64_t id = cursor_u64(&c);
	cursor_skip(&c, sizeof(uint64_t) + 2 * sizeof(uint32_t)); // The assembly, flags and a reserved word.
	code->text.size = 0;
	text_from_utf16(&code->text, cursor_utf16z(&c));
	if (!c.overrun)
		map_put(&process->module_names, id, (void *)module_name(code, buffer_string(&code->text)));
}

static void learn_method(struct code *code, struct process_code *process, struct cursor c, uint64_t time_ns, bool ended)
{
	cursor_u64(&c); // Its own id.
	uint64_t module_id = cursor_u64(&c), start = cursor_u64(&c), size = cursor_u32(&c);
	cursor_skip(&c, 2 * sizeof(uint32_t)); // The token and flags.
	struct buffer *name = &code->text;
	name->size = 0;
	text_from_utf16(name, cursor_utf16z(&c));
	if (name->size)
		buffer_u8(name, '.');
	text_from_utf16(name, cursor_utf16z(&c));
	// Of the signature, "void  (int32)", only the parameters are shown.
	struct cursor signature = cursor_utf16z(&c);
	for (struct cursor next = signature; next.left && cursor_u16(&next) != '(';)
		signature = next;
	text_from_utf16(name, signature);
	if (c.overrun || !size)
		return;
	occupants_add(&process->methods,
		      (struct occupant){ .first = start,
					 .last = start + size - 1,
					 .time_ns = time_ns,
					 .ended = ended,
					 .what = intern_bytes(code->interned, name->data, name->size),
					 .module_id = module_id });
}

void code_learn(struct code *code, struct process_code *process, const struct view_event *event)
{
	enum event_role role = event->type->role;
	if (role == ROLE_MAPPING)
		learn_mapping(code, process, event->payload, event->time_ns);
	else if (role == ROLE_SYMBOL)
		learn_symbol(code, event->payload, event->time_ns);
	else if (role == ROLE_MODULE)
		learn_module(code, process, event->payload);
	else if (role == ROLE_METHOD_LOAD || role == ROLE_METHOD_END)
		learn_method(code, process, event->payload, event->time_ns, role == ROLE_METHOD_END);
}

// collect-linux passes on a perf map's line: "void [Assembly] Type::Method(int32)[Tier]". NULL for another shape.
static const struct view_frame *perf_map_frame(struct code *code, const struct mapping *mapping, const char *line)
{
	struct perf_map_method method;
	if (!perf_map_parse_method(line, &method))
		return NULL;
	CLEANUP(freep) char *module = xstrndup(method.assembly.start, method.assembly.end - method.assembly.start);
	CLEANUP(freep) char *function = xstrndup(method.type.start, method.arguments.end - method.type.start);
	bool is_image = mapping->kind == FRAME_MANAGED && !mapping->holds_jit_code;
	return intern_frame(code->interned, is_image ? mapping->module : module, function, FRAME_MANAGED);
}

static const struct view_frame *look_up(struct code *code, struct process_code *process, uint64_t address,
					uint64_t time_ns, bool *timeless)
{
	const struct occupant *method = occupants_find(&process->methods, address, time_ns, timeless);
	if (method)
		return intern_frame(code->interned, map_get(&process->module_names, method->module_id), method->what,
				    FRAME_MANAGED);
	const struct occupant *mapped = occupants_find(&process->mappings, address, time_ns, timeless);
	if (!mapped && address >= KERNEL_START)
		return intern_frame(code->interned, "vmlinux", NULL, FRAME_KERNEL);
	if (!mapped)
		return intern_frame(code->interned, NULL, NULL, FRAME_NATIVE);
	struct mapping *mapping = (struct mapping *)mapped->what;
	const struct occupant *symbol = occupants_find(&mapping->symbols, address, time_ns, timeless);
	const struct view_frame *frame = symbol ? perf_map_frame(code, mapping, symbol->what) : NULL;
	return frame ?: intern_frame(code->interned, mapping->module, symbol ? symbol->what : NULL, mapping->kind);
}

static void cache_put(struct map *cache, uint64_t key, const void *value)
{
	if (cache->count >= MAX_CACHED)
		map_free(cache);
	map_put(cache, key, (void *)value);
}

static const struct view_frame *frame_at(struct code *code, struct process_code *process, uint64_t address,
					 uint64_t time_ns, bool *stack_is_timeless)
{
	const struct view_frame *frame = map_get(&process->frames_by_address, address);
	if (frame)
		return frame;
	bool timeless = true;
	frame = look_up(code, process, address, time_ns, &timeless);
	if (timeless)
		cache_put(&process->frames_by_address, address, frame);
	*stack_is_timeless &= timeless;
	return frame;
}

static const struct view_stack *marker(struct code *code, const char *name)
{
	return intern_stack(code->interned, NULL, intern_frame(code->interned, MARKER_MODULE, name, FRAME_NATIVE));
}

const struct view_stack *code_resolve(struct code *code, struct process_code *process, const struct view_event *event)
{
	const uint64_t *addresses = event->raw->frames;
	size_t count = MIN(event->raw->frame_count, MAX_DEPTH);
	if (!count)
		return NULL;
	// The hash stands for the addresses: keeping those too would cost more than all the rest.
	uint64_t hash = XXH3_64bits(addresses, count * sizeof(*addresses)) + (uintptr_t)process;
	const struct view_stack *stack = map_get(&code->stacks_by_hash, hash);
	if (stack)
		return stack;
	if (code->interned->stack_count >= MAX_STACK_NODES)
		return marker(code, "[too many stacks]");
	if (count < event->raw->frame_count)
		stack = marker(code, MARKER_TRUNCATED);
	bool timeless = true;
	while (count--)
		stack = intern_stack(code->interned, stack,
				     frame_at(code, process, addresses[count], event->time_ns, &timeless));
	if (timeless)
		cache_put(&code->stacks_by_hash, hash, stack);
	return stack;
}
