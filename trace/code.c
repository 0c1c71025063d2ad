#include "trace/code.h"

#include <xxhash.h>

#include "base/text.h"
#include "events/cpu_sample.h"
#include "events/method_events.h"
#include "nettrace-format/runtime_enumerations.h"
#include "symbolize/perf_map.h"
#include "trace/continuations.h"

#define KERNEL_START UINT64_C(0xffff000000000000)
#define INVENTED_START (UINT64_C(1) << 56) // Where rec-trace puts code whose own addresses are taken.
#define JIT_MAPPING "/memfd:doublemapper"
#define MAX_CACHED (1 << 17)
#define ROOT_STEP 8 // The outer parts of stacks are cached at every so many frames.
#define MAX_DEPTH 16384
#define MAX_STACK_NODES (1 << 24) // About 600 MB.

struct mapping_metadata {
	const char *build_id;
	uint64_t segment_address, segment_offset;
};

struct mapping_functions {
	struct timed_ranges symbols;
	struct timed_ranges unnamed; // Each holds its start, as a uint64_t.
};

struct named_mapping {
	struct trace_mapping mapping;
	const char *module;
	enum frame_kind kind;
	bool holds_jit_code;
};

struct file_mapping {
	const struct named_mapping *named; // Interned.
	struct mapping_functions *functions;
};

struct process_code *file_code_of(struct trace_code *code, struct file_code *file, const struct trace_process *process)
{
	struct process_code *found = map_get(&file->processes, process->index);
	if (found)
		return found;
	found = map_find_or_add(&file->processes, process->index, sizeof(*found));
	found->file = file;
	found->serial = hash_pair(0, ++code->last_serial);
	return found;
}

static void process_code_free(struct process_code *process)
{
	free(process->methods.items);
	free(process->mappings.items);
	map_free(&process->assemblies);
	map_free(&process->locations_by_address);
	method_maps_free(&process->method_maps);
	map_free(&process->frames_by_address);
}

bool process_code_has_assembly(const struct process_code *process, const char *name)
{
	const struct trace_assembly *assembly;
	MAP_FOR_EACH(assembly, &process->assemblies)
		if (strcasecmp(assembly->name, name) == 0)
			return true;
	for (size_t i = 0; i < process->mappings.count; i++) {
		const struct named_mapping *mapping =
			((const struct file_mapping *)process->mappings.items[i].content)->named;
		if (mapping->kind == FRAME_MANAGED && strcasecmp(mapping->module, name) == 0)
			return true;
	}
	return false;
}

void file_code_destroy(struct file_code *file)
{
	if (!file)
		return;
	struct process_code *process;
	MAP_FOR_EACH(process, &file->processes)
		process_code_free(process);
	map_free_with_values(&file->processes);
	struct mapping_functions *functions;
	MAP_FOR_EACH(functions, &file->symbols) {
		free(functions->symbols.items);
		free(functions->unnamed.items);
		free(functions);
	}
	map_free(&file->symbols);
	map_free(&file->mapping_metadata);
	map_free_with_values(&file->mappings);
	free(file);
}

void trace_code_free(struct trace_code *code)
{
	for (int i = 0; i < STACK_DETAIL_COUNT; i++) {
		map_free(&code->stacks_by_hash[i]);
		map_free(&code->roots_by_hash[i]);
	}
	map_free(&code->functions);
	trace_lines_free(&code->lines);
	buffer_free(&code->text);
	buffer_free(&code->name);
}

static struct mapping_functions *functions_of(struct file_code *file, uint64_t mapping_id)
{
	struct mapping_functions *functions = map_get(&file->symbols, mapping_id);
	if (!functions) {
		functions = xcalloc(1, sizeof(*functions));
		map_put(&file->symbols, mapping_id, functions);
	}
	return functions;
}

static bool is_assembly(const char *path)
{
	const char *extension = strrchr(path, '.');
	return extension && (strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0);
}

// The runtime's traces may come from Windows.
static const char *module_name(struct trace_code *code, const char *path)
{
	const char *name = path;
	for (const char *at = path; *at; at++)
		if (*at == '/' || *at == '\\')
			name = at + 1;
	return intern_bytes(code->interned, name, strlen(name) - (is_assembly(name) ? strlen(".dll") : 0));
}

static const char *take_text(struct trace_code *code, struct cursor *c)
{
	struct cursor text = cursor_split(c, cursor_u16(c));
	return intern_bytes(code->interned, text.pos, text.left);
}

// The text after the opening quote of a member's value, in a flat JSON object; "" if it has no such string.
static const char *json_string_member(const char *object, const char *quoted_key)
{
	const char *at = strstr(object, quoted_key);
	if (!at)
		return "";
	at += strlen(quoted_key);
	at += strspn(at, ": ");
	return *at == '"' ? at + 1 : "";
}

static void learn_mapping_metadata(struct trace_code *code, struct file_code *file, struct cursor c)
{
	uint64_t id = cursor_varint(&c);
	struct cursor text = cursor_split(&c, cursor_u16(&c));
	CLEANUP(freep) char *object = xstrndup((const char *)text.pos, text.left);
	const char *build_id = json_string_member(object, "\"build_id\"");
	size_t digits = strspn(build_id, "0123456789abcdefABCDEF");
	if (c.overrun || !id || !digits)
		return;
	struct mapping_metadata identity = { intern_bytes(code->interned, build_id, digits),
					     strtoull(json_string_member(object, "\"p_vaddr\""), NULL, 16),
					     strtoull(json_string_member(object, "\"p_offset\""), NULL, 16) };
	map_put(&file->mapping_metadata, id, (void *)intern_record(code->interned, &identity, sizeof(identity)));
}

// Kernel modules and BPF programs lie within the kernel's mapping, so rec-trace moves them. It calls them as kallsyms
// does, "xfs" or "bpf". All else that it moves has a path, or a name in brackets.
static bool is_kernel_code(const struct trace_mapping *mapping)
{
	static const char module_name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	const char *path = mapping->path;
	return mapping->start >= KERNEL_START ||
	       (mapping->start >= INVENTED_START && *path && !path[strspn(path, module_name_characters)]);
}

static void learn_mapping(struct trace_code *code, struct file_code *file, struct process_code *process,
			  struct cursor c, uint64_t time_ns)
{
	struct named_mapping named;
	memset(&named, 0, sizeof(named));
	struct trace_mapping *mapping = &named.mapping;
	uint64_t id = cursor_varint(&c);
	mapping->id = code->lines.is_of_set ? 0 : id;
	mapping->start = cursor_varint(&c);
	mapping->end = cursor_varint(&c);
	mapping->file_offset = cursor_varint(&c);
	mapping->path = take_text(code, &c);
	if (c.overrun || mapping->end <= mapping->start)
		return;
	// The format has a mapping's metadata come before it.
	const struct mapping_metadata *identity = map_get(&file->mapping_metadata, cursor_varint(&c));
	if (identity) {
		mapping->build_id = identity->build_id;
		mapping->segment_address = identity->segment_address;
		mapping->segment_offset = identity->segment_offset;
	}
	named.holds_jit_code = text_starts_with(mapping->path, JIT_MAPPING);
	named.module = named.holds_jit_code ? "[jit]" : module_name(code, mapping->path);
	if (is_kernel_code(mapping))
		named.kind = FRAME_KERNEL;
	else
		named.kind = named.holds_jit_code || is_assembly(mapping->path) ? FRAME_MANAGED : FRAME_NATIVE;
	const struct named_mapping *kept = intern_record(code->interned, &named, sizeof(named));
	struct file_mapping *own = map_find_or_add(&file->mappings, hash_pair((uintptr_t)kept, id), sizeof(*own));
	*own = (struct file_mapping){ kept, functions_of(file, id) };
	timed_ranges_add(&process->mappings,
			 (struct timed_range){ mapping->start, mapping->end - 1, time_ns, .content = own });
}

static void learn_symbol(struct trace_code *code, struct file_code *file, struct cursor c, uint64_t time_ns)
{
	cursor_varint(&c); // Its own id.
	uint64_t mapping_id = cursor_varint(&c), first = cursor_varint(&c), last = cursor_varint(&c);
	const char *name = take_text(code, &c);
	if (!c.overrun && first <= last)
		timed_ranges_add(&functions_of(file, mapping_id)->symbols,
				 (struct timed_range){ first, last, time_ns, .content = name });
}

static void learn_unnamed_function(struct trace_code *code, struct file_code *file, struct cursor c, uint64_t time_ns)
{
	uint64_t mapping_id = cursor_u64(&c), first = cursor_u64(&c), last = first + cursor_u32(&c) - 1;
	if (!c.overrun && first <= last)
		timed_ranges_add(
			&functions_of(file, mapping_id)->unnamed,
			(struct timed_range){ first, last, time_ns,
					      .content = intern_record(code->interned, &first, sizeof(first)) });
}

static void learn_module(struct trace_code *code, struct process_code *process, struct cursor payload)
{
	struct dotnet_module module;
	if (module_event_parse(payload, &code->text, &module) < 0)
		return;
	struct trace_assembly assembly;
	memset(&assembly, 0, sizeof(assembly));
	assembly.name = module_name(code, module.path);
	assembly.path = intern_text(code->interned, module.path);
	assembly.pdb_path = intern_text(code->interned, module.pdb_path);
	memcpy(assembly.pdb_signature, module.pdb_signature, GUID_SIZE);
	assembly.pdb_age = module.pdb_age;
	map_put(&process->assemblies, module.id, (void *)intern_record(code->interned, &assembly, sizeof(assembly)));
}

static void learn_method(struct trace_code *code, struct process_code *process, const struct trace_event *event)
{
	struct dotnet_method parsed;
	if (method_event_parse(event->payload, &code->text, &parsed) < 0 || !parsed.size)
		return;
	struct buffer *name = &code->name;
	name->size = 0;
	buffer_text(name, parsed.type);
	buffer_text(name, *parsed.type ? "." : "");
	buffer_text(name, parsed.name);
	buffer_text(name, strchrnul(parsed.signature, '(')); // Of "void  (int32)", only the parameters are shown.
	struct trace_method method = { parsed.id,
				       parsed.module_id,
				       parsed.start,
				       parsed.size,
				       parsed.token,
				       intern_bytes(code->interned, name->data, name->size),
				       method_tier_is_optimised(parsed.flags) };
	if (strchr(parsed.name, '.'))
		map_put(&code->interned->type_sizes, (uintptr_t)method.name, (void *)strlen(parsed.type));
	const struct trace_method *kept = intern_record(code->interned, &method, sizeof(method));
	method_maps_learn_method(&process->method_maps, kept, event);
	timed_ranges_add(&process->methods,
			 (struct timed_range){ method.start, method.start + method.size - 1, event->time_ns,
					       .ended = event->type->role == ROLE_METHOD_END, .content = kept });
}

void trace_code_learn(struct trace_code *code, struct file_code *file, const struct trace_event *event)
{
	enum event_role role = event->type->role;
	if (role == ROLE_CPU_SAMPLE)
		file->has_exact_addresses |= event->description->schema.field_count > 1;
	if (role == ROLE_CPU_SAMPLE || !(CODE_ROLES & ROLE_BIT(role)))
		return;
	struct process_code *process = file_code_of(code, file, event->thread->process);
	if (role == ROLE_MAPPING_METADATA)
		learn_mapping_metadata(code, file, event->payload);
	else if (role == ROLE_MAPPING)
		learn_mapping(code, file, process, event->payload, event->time_ns);
	else if (role == ROLE_SYMBOL)
		learn_symbol(code, file, event->payload, event->time_ns);
	else if (role == ROLE_UNNAMED_FUNCTION)
		learn_unnamed_function(code, file, event->payload, event->time_ns);
	else if (role == ROLE_MODULE)
		learn_module(code, process, event->payload);
	else if (role == ROLE_METHOD_LOAD || role == ROLE_METHOD_END)
		learn_method(code, process, event);
	else if (role == ROLE_METHOD_LINES || role == ROLE_IL_MAP || role == ROLE_ASSEMBLY_LINES)
		method_maps_learn(&process->method_maps, event);
	else if (role == ROLE_NATIVE_LINES)
		kept_places_learn(&code->lines.kept_places, code->interned, event->payload);
}

// symbol is NULL for code without a name. collect-linux passes on the names of a perf map as they are:
// "void [Assembly] Type::Method(int32)[Tier]".
static const struct trace_frame *function_in_mapping(struct trace_code *code, const struct named_mapping *mapping,
						     const char *symbol)
{
	struct perf_map_method method;
	if (!symbol || !perf_map_parse_method(symbol, &method))
		return intern_symbol(code->interned, mapping->module, symbol, mapping->kind);
	CLEANUP(freep) char *module = xstrndup(method.assembly.start, method.assembly.end - method.assembly.start);
	CLEANUP(freep) char *function = xstrndup(method.type.start, method.arguments.end - method.type.start);
	bool is_image = mapping->kind == FRAME_MANAGED && !mapping->holds_jit_code;
	return intern_function(code->interned, is_image ? mapping->module : module, function, FRAME_MANAGED);
}

// It goes by its address in the file, which is the same in every process and recording, and which addr2line takes.
static const struct trace_frame *unnamed_function(struct trace_code *code, const struct named_mapping *named,
						  uint64_t start)
{
	const struct trace_mapping *mapping = &named->mapping;
	return intern_unnamed_function(code->interned, named->module,
				       start - mapping->start + mapping->file_offset - mapping->segment_offset +
					       mapping->segment_address);
}

static void cache_put(struct map *cache, uint64_t key, const void *value)
{
	if (cache->count >= MAX_CACHED)
		map_free(cache);
	map_put(cache, key, (void *)value);
}

// The result's frame is not filled in.
static struct trace_location locate(struct trace_code *code, struct process_code *process, uint64_t address,
				    uint64_t time_ns, bool *timeless)
{
	struct trace_location at = { .address = address,
				     .method = timed_ranges_find(&process->methods, address, time_ns, timeless) };
	if (at.method) {
		at.assembly = map_get(&process->assemblies, at.method->module_id);
		uint64_t key = hash_pair((uintptr_t)at.assembly, (uintptr_t)at.method);
		at.function = map_get(&code->functions, key);
		if (!at.function) {
			at.function = intern_function(code->interned, at.assembly ? at.assembly->name : NULL,
						      at.method->name, FRAME_MANAGED);
			cache_put(&code->functions, key, at.function);
		}
		return at;
	}
	const struct file_mapping *mapped = timed_ranges_find(&process->mappings, address, time_ns, timeless);
	if (mapped) {
		const struct named_mapping *named = mapped->named;
		at.mapping = &named->mapping;
		const char *symbol = timed_ranges_find(&mapped->functions->symbols, address, time_ns, timeless);
		const uint64_t *start =
			symbol ? NULL : timed_ranges_find(&mapped->functions->unnamed, address, time_ns, timeless);
		uint64_t key = hash_pair((uintptr_t)named, start ? (uintptr_t)start : (uintptr_t)symbol);
		at.function = map_get(&code->functions, key);
		if (!at.function) {
			at.function = start ? unnamed_function(code, named, *start)
					    : function_in_mapping(code, named, symbol);
			cache_put(&code->functions, key, at.function);
		}
	} else if (address >= KERNEL_START) {
		at.function = intern_function(code->interned, "vmlinux", NULL, FRAME_KERNEL);
	} else {
		at.function = intern_function(code->interned, NULL, NULL, FRAME_NATIVE);
	}
	return at;
}

const struct trace_frame *trace_code_function_at(struct trace_code *code, struct process_code *process,
						 uint64_t address, uint64_t time_ns)
{
	bool timeless = true;
	return locate(code, process, address, time_ns, &timeless).function;
}

static bool starts_named_function(struct process_code *process, const struct trace_location *at, uint64_t time_ns,
				  bool *timeless)
{
	if (!at->mapping || !at->function->named)
		return false;
	const struct file_mapping *mapped = timed_ranges_find(&process->mappings, at->address, time_ns, timeless);
	struct timed_ranges *symbols = &mapped->functions->symbols;
	return timed_ranges_find(symbols, at->address, time_ns, timeless) !=
	       timed_ranges_find(symbols, at->address - 1, time_ns, timeless);
}

static struct code_site meet_address(struct trace_code *code, struct process_code *process,
				     const struct trace_event *event, uint64_t address, bool *timeless)
{
	struct code_site site = { locate(code, process, address, event->time_ns, timeless), event->thread->process,
				  .maps = &process->method_maps };
	site.is_vague = !process->file->has_exact_addresses && !process->file->has_return_addresses &&
			starts_named_function(process, &site.at, event->time_ns, timeless);
	trace_lines_meet(&code->lines, &site);
	return site;
}

static const struct trace_location *location_of(struct trace_code *code, struct process_code *process,
						const struct trace_event *event, uint64_t address, bool is_return,
						bool *is_timeless)
{
	uint64_t key = hash_pair(is_return, address);
	const struct trace_location *location = map_get(&process->locations_by_address, key);
	if (location)
		return location;
	bool timeless = true;
	struct code_site site = meet_address(code, process, event, address, &timeless);
	const struct trace_location *at = &site.at;
	if (is_return && address > (at->method ? at->method->start : at->mapping ? at->mapping->start : 0))
		site.at.address--;
	location = trace_lines_locate(&code->lines, &site);
	if (timeless)
		cache_put(&process->locations_by_address, key, location);
	*is_timeless &= timeless;
	return location;
}

static const struct trace_stack *marker(struct trace_code *code, const char *name)
{
	return intern_stack(code->interned, NULL, intern_function(code->interned, MARKER_MODULE, name, FRAME_NATIVE));
}

// A stack while its addresses are resolved, from the root on.
struct resolution {
	struct trace_code *code;
	struct process_code *process;
	const struct trace_event *event;
	enum stack_detail detail;
	bool keeps_finished;
	const struct trace_stack *stack;
	bool is_timeless; // The process has that stack for these addresses at all times.
};

static void add_frame(struct resolution *at, const struct trace_frame *frame)
{
	at->stack = frame->async_part && !at->code->is_physical && !at->keeps_finished
			    ? intern_stack_past_finished(at->code->interned, at->stack, frame)
			    : intern_stack(at->code->interned, at->stack, frame);
}

static void add_function(struct resolution *at, uint64_t address)
{
	const struct trace_frame *frame = map_get(&at->process->frames_by_address, address);
	if (!frame) {
		bool timeless = true;
		frame = meet_address(at->code, at->process, at->event, address, &timeless).at.function;
		if (timeless)
			cache_put(&at->process->frames_by_address, address, frame);
		at->is_timeless &= timeless;
	}
	add_frame(at, frame);
}

static void add_address(struct resolution *at, uint64_t address, bool was_interrupted)
{
	if (at->detail == STACK_OF_FUNCTIONS) {
		add_function(at, address);
		return;
	}
	struct trace_code *code = at->code;
	const struct trace_location *location =
		location_of(code, at->process, at->event, address,
			    at->process->file->has_return_addresses && !was_interrupted, &at->is_timeless);
	add_frame(at, at->detail == STACK_OF_LOCATIONS ? &location->frame : location->places[0]);
	for (size_t i = 1; i < location->place_count && at->detail == STACK_OF_INLINES; i++)
		at->stack = intern_stack(code->interned, at->stack, location->places[i]);
}

// A new stack mostly differs from earlier ones only near its leaf.
static void add_callers(struct resolution *at, const uint64_t *addresses, size_t count)
{
	struct map *roots = &at->code->roots_by_hash[at->detail];
	uint64_t hash = hash_pair(at->process->serial + at->keeps_finished, (uintptr_t)at->stack);
	for (; count >= ROOT_STEP; count -= ROOT_STEP) {
		hash = hash_pair(hash, XXH3_64bits(addresses + count - ROOT_STEP, ROOT_STEP * sizeof(*addresses)));
		const struct trace_stack *known = map_get(roots, hash);
		if (known) {
			at->stack = known;
			continue;
		}
		for (size_t i = 1; i <= ROOT_STEP; i++)
			add_address(at, addresses[count - i], false);
		if (at->is_timeless)
			cache_put(roots, hash, at->stack);
	}
	while (count--)
		add_address(at, addresses[count], false);
}

static struct resolution resolve(struct trace_code *code, struct process_code *process, const struct trace_event *event,
				 enum stack_detail detail, bool keeps_finished)
{
	struct resolution at = { code, process, event, detail, keeps_finished, .is_timeless = true };
	size_t count = MIN(event->raw->frame_count, MAX_DEPTH);
	if (!count)
		return at;
	const uint64_t *addresses = event->raw->frames;
	bool was_interrupted = detail != STACK_OF_FUNCTIONS && event->type->role == ROLE_CPU_SAMPLE;
	uint64_t leaf_offset = was_interrupted ? cpu_sample_leaf_offset(event->payload) : 0;
	// The hash stands for the addresses: keeping those too would cost more than all the rest.
	uint64_t hash = hash_pair(XXH3_64bits(addresses, count * sizeof(*addresses)) + process->serial,
				  4 * leaf_offset + 2 * (uint64_t)keeps_finished + was_interrupted);
	at.stack = map_get(&code->stacks_by_hash[detail], hash);
	if (at.stack)
		return at;
	if (code->interned->stack_count >= MAX_STACK_NODES)
		return (struct resolution){ .stack = marker(code, "[too many stacks]") };
	if (count < event->raw->frame_count)
		at.stack = marker(code, MARKER_TRUNCATED);
	add_callers(&at, addresses + 1, count - 1);
	add_address(&at, addresses[0] + leaf_offset, was_interrupted);
	if (at.is_timeless)
		cache_put(&code->stacks_by_hash[detail], hash, at.stack);
	return at;
}

const struct trace_stack *trace_code_resolve_lines(struct trace_code *code, struct process_code *process,
						   const struct trace_event *event, enum stack_detail detail)
{
	return resolve(code, process, event, detail, false).stack;
}

const struct trace_stack *trace_code_resolve_physical(struct trace_code *code, struct process_code *process,
						      const struct trace_event *event)
{
	return resolve(code, process, event, STACK_OF_FUNCTIONS, true).stack;
}

const struct trace_stack *trace_code_resolve(struct trace_code *code, struct process_code *process,
					     const struct trace_event *event)
{
	struct resolution at = resolve(code, process, event, STACK_OF_FUNCTIONS, false);
	if (event->raw->stack_note && at.is_timeless)
		*event->raw->stack_note = (struct nettrace_stack_note){ event->thread->process, at.stack };
	return at.stack;
}
