#include "record/calls/function_code.h"

#include "base/file.h"
#include "image/assembly_file.h"
#include "image/elf_file.h"
#include "image/r2r_image.h"
#include "linux/proc.h"

#define CODE_HEADER_SIZE 16

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	return file_read_at(((const struct process_memory *)context)->fd, bytes, size, address) == 0;
}

static struct runtime_memory runtime_of(const struct process_memory *memory)
{
	return (struct runtime_memory){ read_memory, (void *)memory, memory->runtime_version };
}

// *ret points into `maps`.
static bool find_mapped_file(pid_t pid, uint64_t address, struct buffer *maps, struct mapping *ret)
{
	if (proc_read(pid, "maps", maps) < 0)
		return false;
	for (char *rest = buffer_string(maps); maps_next(&rest, ret);)
		if (address >= ret->start && address < ret->end)
			return ret->executable && !mapping_is_anonymous(ret);
	return false;
}

// These two give the size of the method that starts there, without its exception handlers; or 0.
static uint64_t jitted_size(const struct process_memory *memory, uint64_t start)
{
	struct jit_extent extent;
	struct jit_method *method;
	if (jit_method_create(ELF_MACHINE, read_memory, (void *)memory, start - CODE_HEADER_SIZE, start, &extent,
			      &method) < 0)
		return 0;
	uint64_t size = extent.start == start ? jit_method_body_size(method) : 0;
	jit_method_destroy(method);
	return size;
}

static uint64_t precompiled_size(pid_t pid, uint64_t start)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	struct mapping mapping;
	if (!find_mapped_file(pid, start, &maps, &mapping))
		return 0;
	CLEANUP(closep) int fd = mapping_open_file(&mapping, &pid, 1);
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	struct r2r_image *image;
	struct error ignored;
	if (fd < 0 || assembly_file_open_mapped(fd, mapping.offset, &file, &ignored) < 0 ||
	    r2r_image_create(&file.pe, &image, &ignored) < 0)
		return 0;
	uint32_t rva;
	const struct runtime_function *function =
		pe_rva_of_offset(&image->layout, start - mapping.start + mapping.offset, &rva)
			? r2r_image_function_at(image, rva)
			: NULL;
	uint64_t size = function && function->begin == rva ? function->end - rva : 0;
	r2r_image_destroy(image);
	return size;
}

static struct compiled_code *find_compilation(const struct function_code *code, uint64_t start)
{
	for (size_t i = 0; i < code->count; i++)
		if (code->compilations[i].start == start)
			return (struct compiled_code *)&code->compilations[i];
	return NULL;
}

// `size` is 0 for a .NET method. NULL if no function starts there.
static struct compiled_code *add_compilation(struct function_code *code, const struct process_memory *memory,
					     uint64_t start, uint64_t size)
{
	struct compiled_code *known = find_compilation(code, start);
	if (known || !start || start == code->unknown_code)
		return known;
	if (!size && !(size = jitted_size(memory, start)) && (size = precompiled_size(memory->pid, start)))
		code->has_precompiled = true;
	CLEANUP(freep) uint8_t *bytes = size && size <= MAX_DECODED_FUNCTION_SIZE ? xmalloc(size) : NULL;
	if (!bytes || !read_memory((void *)memory, start, bytes, size)) {
		code->unknown_code = start;
		return NULL;
	}
	if (code->count == MAX_COMPILATIONS) {
		struct compiled_code *oldest = code->compilations + (code->compilations[0].start == code->current);
		memmove(oldest, oldest + 1, (code->compilations + --code->count - oldest) * sizeof(*oldest));
	}
	struct compiled_code *added = &code->compilations[code->count++];
	*added = (struct compiled_code){ start, .exits = function_exits_find(cursor_over(bytes, size), start) };
	return added;
}

void function_code_add(struct function_code *code, const struct process_memory *memory, const struct call_match *match)
{
	code->is_native = match->native_size;
	code->module_id = match->module_id;
	code->row = match->row;
	code->method_id = match->method_id ?: code->method_id;
	code->row_count = match->row_count ?: code->row_count;
	code->has_run |= code->is_native || match->method_id;
	struct compiled_code *added = add_compilation(code, memory, match->code, match->native_size);
	if (!added)
		return;
	added->is_final |= match->is_final || code->is_native;
	added->is_partial |= match->is_partial;
	// The runtime's structures know better than its events, which come late.
	const struct compiled_code *current = function_code_current(code);
	bool is_told = code->has_entry && code->entry.code == code->current;
	if (!added->is_partial && (!current || (match->method_id && !is_told && !current->is_final)))
		code->current = added->start;
}

void function_code_refresh(struct function_code *code, struct process_memory *memory)
{
	struct runtime_memory runtime = runtime_of(memory);
	if (!code->method_id && code->row_count) {
		code->table = code->table ?: method_table_find(&runtime, code->module_id, code->row_count);
		code->method_id = method_id_find(&runtime, code->table, code->row);
	}
	struct method_entry entry;
	if (!code->method_id || !method_entry_read(&runtime, code->method_id, &entry))
		return;
	if (entry.cell && !memory->runtime_code.end) {
		CLEANUP(buffer_free) struct buffer maps = { 0 };
		struct mapping mapping;
		if (find_mapped_file(memory->pid, entry.runtime_code, &maps, &mapping))
			memory->runtime_code = (struct range){ mapping.start, mapping.end };
		else
			memory->runtime_version = 0; // Its structures are not what they seem.
	}
	if (!memory->runtime_version)
		return;
	if (code->entry.cell && !entry.cell) // A cell is for ever, so the runtime was caught in the middle of a change.
		return;
	code->entry = entry;
	code->has_entry = true;
	code->has_run |= entry.has_run;
	if (add_compilation(code, memory, entry.code, 0))
		code->current = entry.code;
}

const struct compiled_code *function_code_current(const struct function_code *code)
{
	return find_compilation(code, code->current);
}

bool function_code_may_change(const struct function_code *code)
{
	const struct compiled_code *current = function_code_current(code);
	return !current || !(current->is_final || (code->has_entry && !code->entry.is_tiered));
}

size_t function_code_find_inliners(const struct function_code *code, const struct process_memory *memory, uint64_t *ids,
				   size_t max_count)
{
	struct runtime_memory runtime = runtime_of(memory);
	return method_inliners_find(&runtime, code->module_id, code->method_id, ids, max_count);
}
