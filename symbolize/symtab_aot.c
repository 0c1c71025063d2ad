// A NativeAOT program's section __modules points at a ReadyToRun header, which lists the runtime's tables. They say
// where a method starts; the unwind tables say where it ends.
#include "base/macros.h"
#include "image/function_index.h"
#include "image/native_aot.h"
#include "symbolize/aot_metadata.h"
#include "symbolize/symtab_elf.h"

#define HEADER_SIGNATURE 0x00525452
#define HEADER_SIZE 16
#define ROW_SIZE 24 // A table's number, flags, start and end.
#define MAX_ROWS 256
#define MAX_TABLE_SIZE (32 << 20)
#define MAX_HANDLERS (1 << 20) // Of all methods together.
#define HANDLER_KIND_MASK 3
#define HAS_ASSOCIATED_DATA 0x10
#define HAS_STUB_TARGET 0x01
#define UNBOX_AND_JUMP "\x48\x83\xc7\x08\xe9" // add rdi, 8; jmp

static const uint32_t table_numbers[AOT_TABLE_COUNT] = {
	[AOT_METADATA] = 313, [AOT_STACK_TRACE_MAP] = 327, [AOT_INVOKE_MAP] = 306,
	[AOT_TYPE_MAP] = 301, [AOT_FIXUPS] = 308,
};

struct aot_program {
	struct symtab *tab;
	const struct elf_file *file;
	const Elf64_Shdr *methods, *unboxing_stubs;
	struct cursor index;
	size_t handler_count;
	struct buffer scratch;
};

// Some linkers leave a pointer 0 in the file, and its value only in the relocation.
static uint64_t pointer_at(struct aot_program *program, uint64_t vaddr)
{
	const struct elf_file *file = program->file;
	struct cursor c = elf_file_read_vaddr(file, vaddr, sizeof(uint64_t), &program->scratch);
	uint64_t value = cursor_u64(&c);
	if (value)
		return value;
	c = elf_file_read_section(file, elf_file_section_named(file, ".rela.dyn"), &program->scratch);
	for (Elf64_Rela relocation; elf_next_record(&c, &relocation, sizeof(relocation));)
		if (relocation.r_offset == vaddr)
			return relocation.r_addend;
	return 0;
}

static void read_tables(struct aot_program *program, uint64_t header, struct buffer *contents, struct aot_tables *ret)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor c = elf_file_read_vaddr(program->file, header, HEADER_SIZE + MAX_ROWS * ROW_SIZE, &bytes);
	uint32_t signature = cursor_u32(&c);
	ret->major_version = cursor_u16(&c);
	ret->minor_version = cursor_u16(&c);
	cursor_u32(&c); // Flags.
	uint16_t count = cursor_u16(&c);
	if (signature != HEADER_SIGNATURE || cursor_u8(&c) != ROW_SIZE)
		return;
	cursor_u8(&c);
	for (size_t table = 0; table < AOT_TABLE_COUNT; table++) {
		for (size_t i = 0; i < MIN(count, MAX_ROWS); i++) {
			struct cursor row = cursor_at(c, i * ROW_SIZE);
			if (cursor_u32(&row) != table_numbers[table])
				continue;
			uint64_t range = header + HEADER_SIZE + i * ROW_SIZE + 2 * sizeof(uint32_t);
			uint64_t start = pointer_at(program, range);
			uint64_t size = pointer_at(program, range + sizeof(uint64_t)) - start;
			ret->vaddrs[table] = start;
			if (size <= MAX_TABLE_SIZE)
				ret->bytes[table] = elf_file_read_vaddr(program->file, start, size, &contents[table]);
			break;
		}
	}
}

static bool section_holds(const Elf64_Shdr *section, uint64_t vaddr)
{
	return section && vaddr - section->sh_addr < section->sh_size;
}

// 0 if the stub has another form.
static uint64_t unboxing_target(struct aot_program *program, uint64_t stub)
{
	size_t size = strlen(UNBOX_AND_JUMP) + sizeof(int32_t);
	struct cursor c = elf_file_read_vaddr(program->file, stub, size, &program->scratch);
	const uint8_t *code = cursor_take(&c, strlen(UNBOX_AND_JUMP), 1);
	if (c.left != sizeof(int32_t) || !code || memcmp(code, UNBOX_AND_JUMP, strlen(UNBOX_AND_JUMP)) != 0)
		return 0;
	return stub + size + (int32_t)cursor_u32(&c);
}

// Reads a byte of flags, and returns where the relative pointer after it points. 0 unless `flag` is set.
static uint64_t flagged_pointer(struct aot_program *program, uint64_t vaddr, uint8_t flag)
{
	struct cursor c = elf_file_read_vaddr(program->file, vaddr, 1 + sizeof(int32_t), &program->scratch);
	return cursor_u8(&c) & flag ? vaddr + 1 + (int32_t)cursor_u32(&c) : 0;
}

// Code that several instantiations of a struct share is entered through another kind of stub, which is like a method
// and whose language data leads to its target.
static uint64_t past_instantiating_stub(struct aot_program *program, uint64_t vaddr)
{
	uint64_t data = function_index_find(program->file, program->index, vaddr).language_data;
	data = data ? flagged_pointer(program, data, HAS_ASSOCIATED_DATA) : 0;
	return data ? flagged_pointer(program, data, HAS_STUB_TARGET) : vaddr;
}

// Each exception handler follows as a function of its own. Its language data has its kind, a pointer to the method's
// data, and its distance from the method's start.
static uint64_t method_size(struct aot_program *program, uint64_t start)
{
	uint64_t size = function_index_find(program->file, program->index, start).size;
	for (; size && program->handler_count < MAX_HANDLERS; program->handler_count++) {
		struct indexed_function next = function_index_find(program->file, program->index, start + size);
		if (!next.size || !next.language_data)
			break;
		struct cursor c = elf_file_read_vaddr(program->file, next.language_data, 1 + 2 * sizeof(uint32_t),
						      &program->scratch);
		bool is_handler = cursor_u8(&c) & HANDLER_KIND_MASK;
		cursor_u32(&c);
		if (!is_handler || cursor_u32(&c) != size)
			break;
		size += next.size;
	}
	return size;
}

static void add_method(void *context, uint64_t vaddr, struct cursor name)
{
	struct aot_program *program = context;
	if (section_holds(program->unboxing_stubs, vaddr))
		vaddr = unboxing_target(program, vaddr);
	vaddr = past_instantiating_stub(program, vaddr);
	if (!section_holds(program->methods, vaddr))
		return;
	uint64_t size = method_size(program, vaddr);
	struct symtab_symbol symbol = { .start = vaddr, .size = MIN(size, UINT32_MAX), .binding = SYMBOL_METHOD };
	symtab_add_linked(program->tab, program->file, symbol, name);
}

void symtab_add_aot_methods(struct symtab *tab, const struct elf_file *file)
{
	struct aot_program program = {
		.tab = tab,
		.file = file,
		.methods = native_aot_methods_section(file),
		.unboxing_stubs = elf_file_section_named(file, "__unbox"),
	};
	const Elf64_Shdr *modules = elf_file_section_named(file, "__modules");
	if (!program.methods || !modules)
		return;
	struct buffer index = { 0 }, contents[AOT_TABLE_COUNT] = { 0 };
	struct aot_tables tables = { 0 };
	for (size_t i = 0; i < AOT_TABLE_COUNT; i++)
		tables.bytes[i] = cursor_over(NULL, 0);
	read_tables(&program, pointer_at(&program, modules->sh_addr), contents, &tables);
	program.index = function_index_read(file, &index);
	aot_metadata_list_methods(&tables, add_method, &program);
	for (size_t i = 0; i < AOT_TABLE_COUNT; i++)
		buffer_free(&contents[i]);
	buffer_free(&index);
	buffer_free(&program.scratch);
}
