#include "unwind/uncovered_code.h"

#include "image/elf_symbols.h"

#define MAX_TOTAL_SIZE (4 << 20)
#define MAX_PIECES 4096
#define MAX_AREAS 64
#define FUNCTION_ALIGNMENT 16
#define MAX_PADDING 15 // Between functions.
#define MIN_BUILTINS_SIZE (512 << 10)
#define V8_SYMBOL_PREFIX "_ZN2v87Isolate"

static bool exports_v8(const struct elf_file *file)
{
	CLEANUP(elf_symbols_free) struct elf_symbols symbols = elf_symbols_read(file, SHT_DYNSYM);
	return symbols.names.size &&
	       memmem(symbols.names.data, symbols.names.size, V8_SYMBOL_PREFIX, strlen(V8_SYMBOL_PREFIX));
}

static void read_piece(struct uncovered_code *code, const struct elf_file *file, uint64_t start, uint64_t end)
{
	if (end - start >= MIN_BUILTINS_SIZE && !code->has_sought_builtins) {
		code->has_sought_builtins = true;
		if (exports_v8(file)) {
			code->builtins_start = start;
			code->builtins_end = end;
			return;
		}
	}
	if (code->count == MAX_PIECES || end - start > MAX_TOTAL_SIZE - code->total_size) {
		code->is_partial = true;
		return;
	}
	struct uncovered_piece piece = { .vaddr = start };
	code->total_size += end - start;
	if (elf_file_read_vaddr(file, start, end - start, &piece.bytes).left)
		*ARRAY_PUSH(code->pieces, code->count, code->capacity) = piece;
}

// A short range that ends at an aligned address is taken for padding. One that ends elsewhere may be code: glibc's
// clone has ten bytes without call frame information.
static bool may_hold_code(uint64_t start, uint64_t end)
{
	return end - start > MAX_PADDING || (end - start >= FUNCTION_ALIGNMENT / 2 && end % FUNCTION_ALIGNMENT);
}

static void read_uncovered(struct uncovered_code *code, const struct elf_file *file, const struct cfi_table *covered,
			   uint64_t start, uint64_t size)
{
	uint64_t end = start + size;
	for (size_t i = 0; i < covered->count && covered->ranges[i].start < end; i++) {
		const struct cfi_range *range = &covered->ranges[i];
		if (range->start > start && may_hold_code(start, range->start))
			read_piece(code, file, start, range->start);
		start = MAX(start, range->start + range->size);
	}
	if (start < end)
		read_piece(code, file, start, end);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct uncovered_piece *a = left, *b = right;
	return (a->vaddr > b->vaddr) - (a->vaddr < b->vaddr);
}

void uncovered_code_read(struct uncovered_code *code, const struct elf_file *file, const struct cfi_table *covered,
			 const struct go_rules *go)
{
	*code = (struct uncovered_code){ .entry_point = file->header.e_entry };
	// Sections come first, because an executable segment may hold constants too.
	size_t areas = 0;
	for (size_t i = 0; i < file->section_count && areas < MAX_AREAS; i++) {
		if (file->sections[i].sh_flags & SHF_EXECINSTR) {
			uint64_t start = file->sections[i].sh_addr, end = start + file->sections[i].sh_size;
			if (go && start <= go->start && go->start < end) {
				read_uncovered(code, file, covered, start, go->start - start);
				start = MIN(go->end, end);
			}
			read_uncovered(code, file, covered, start, end - start);
			areas++;
		}
	}
	for (size_t i = 0; i < MIN(file->segment_count, MAX_AREAS) && !areas; i++)
		if (file->segments[i].p_type == PT_LOAD && file->segments[i].p_flags & PF_X)
			read_uncovered(code, file, covered, file->segments[i].p_vaddr, file->segments[i].p_filesz);
	if (code->count)
		qsort(code->pieces, code->count, sizeof(*code->pieces), compare_pieces);
}

void uncovered_code_free(struct uncovered_code *code)
{
	for (size_t i = 0; i < code->count; i++)
		buffer_free(&code->pieces[i].bytes);
	free(code->pieces);
	*code = (struct uncovered_code){ 0 };
}

static int compare_address(const void *key, const void *item)
{
	const struct uncovered_piece *piece = item;
	uint64_t vaddr = *(const uint64_t *)key;
	return vaddr < piece->vaddr ? -1 : vaddr - piece->vaddr >= piece->bytes.size;
}

const struct uncovered_piece *uncovered_code_piece(const struct uncovered_code *code, uint64_t vaddr)
{
	return code->count ? bsearch(&vaddr, code->pieces, code->count, sizeof(*code->pieces), compare_address) : NULL;
}

struct cursor uncovered_code_at(const struct uncovered_code *code, uint64_t vaddr)
{
	const struct uncovered_piece *piece = uncovered_code_piece(code, vaddr);
	if (!piece)
		return cursor_over(NULL, 0);
	return cursor_at(cursor_over(piece->bytes.data, piece->bytes.size), vaddr - piece->vaddr);
}
