// The index is built here and not taken from .eh_frame_hdr, which static programs lack and which gives no ends.
#include "unwind/cfi_table.h"

#include "base/sorted.h"

#include <dwarf.h>

#define MAX_TABLE_SIZE (64 << 20)
#define MAX_CIE_SIZE 512
#define ENCODING_FORMAT 0x0f
#define EH_FRAME_HDR_VERSION 1

// Reads a DW_EH_PE_* value that lies at vaddr. An encoding that linkers do not write counts as an overrun.
static uint64_t read_encoded(struct cursor *c, uint8_t encoding, uint64_t vaddr)
{
	uint64_t base = encoding & DW_EH_PE_pcrel ? vaddr : 0;
	switch (encoding & ~DW_EH_PE_pcrel) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(c);
	case DW_EH_PE_udata4:
		return base + cursor_u32(c);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(c);
	default:
		c->overrun = true;
		return 0;
	}
}

// Returns 0, 1 at the end, or -1 for a damaged entry.
static int read_cie_or_fde(const struct cfi_table *table, uint64_t offset, Dwarf_Off *next, Dwarf_CFI_Entry *ret)
{
	static const unsigned char ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB };
	struct cursor c = cursor_at(cursor_over(table->bytes.data, table->bytes.size), offset);
	uint32_t length = cursor_u32(&c);
	struct cursor body = cursor_split(&c, length);
	if (!length || c.overrun)
		return 1;
	*next = offset + sizeof(length) + length;
	bool is_cie = cursor_u32(&body) == (table->is_eh_frame ? 0 : DW_CIE_ID_32);
	if (body.overrun || (is_cie && length > MAX_CIE_SIZE))
		return -1;
	Elf_Data data = { .d_buf = table->bytes.data, .d_size = *next + MAX_CIE_SIZE };
	data.d_size = MIN(data.d_size, table->bytes.size);
	Dwarf_Off ignored;
	return dwarf_next_cfi(ident, &data, table->is_eh_frame, offset, &ignored, ret) == 0 ? 0 : -1;
}

// Returns how the CIE's FDEs encode addresses; DW_EH_PE_omit if that is not understood.
static uint8_t read_augmentation(struct cfi_entry *entry)
{
	const char *letters = entry->cie.augmentation;
	entry->is_signal_frame = strchr(letters, 'S');
	if (*letters != 'z')
		return strcmp(letters, entry->is_signal_frame ? "S" : "") == 0 ? DW_EH_PE_absptr : DW_EH_PE_omit;
	uint8_t encoding = DW_EH_PE_absptr;
	struct cursor data = cursor_over(entry->cie.augmentation_data, entry->cie.augmentation_data_size);
	while (*++letters) {
		if (*letters == 'R')
			encoding = cursor_u8(&data);
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded(&data, cursor_u8(&data) & ENCODING_FORMAT, 0);
	}
	return data.overrun ? DW_EH_PE_omit : encoding;
}

static bool read_entry(const struct cfi_table *table, const Dwarf_FDE *fde, struct cfi_entry *ret)
{
	Dwarf_CFI_Entry parent;
	Dwarf_Off next;
	if (fde->start > fde->end || read_cie_or_fde(table, fde->CIE_pointer, &next, &parent) != 0 ||
	    !dwarf_cfi_cie_p(&parent) || parent.cie.initial_instructions > parent.cie.initial_instructions_end)
		return false;
	*ret = (struct cfi_entry){ .cie = parent.cie };
	uint8_t encoding = read_augmentation(ret);
	struct cursor c = cursor_over(fde->start, fde->end - fde->start);
	ret->start = read_encoded(&c, encoding, table->vaddr + (fde->start - table->bytes.data));
	ret->size = read_encoded(&c, encoding & ENCODING_FORMAT, 0);
	if (ret->cie.augmentation[0] == 'z')
		cursor_skip(&c, cursor_varint(&c));
	ret->instructions = c;
	// The linker leaves 0 as the start of a function that it discarded.
	return !c.overrun && ret->start && ret->size && ret->size <= UINT32_MAX && ret->start + ret->size > ret->start;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct cfi_range *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static void build_index(struct cfi_table *table)
{
	size_t capacity = 0;
	Dwarf_CFI_Entry raw;
	Dwarf_Off offset = 0, next = 0;
	for (int rc; (rc = read_cie_or_fde(table, offset, &next, &raw)) != 1; offset = next) {
		struct cfi_entry entry;
		if (rc == 0 && !dwarf_cfi_cie_p(&raw) && read_entry(table, &raw.fde, &entry))
			*ARRAY_PUSH(table->ranges, table->count, capacity) =
				(struct cfi_range){ .start = entry.start, .size = entry.size, .offset = offset };
	}
	if (table->count)
		qsort(table->ranges, table->count, sizeof(*table->ranges), compare_ranges);
}

static void read_eh_frame(struct cfi_table *table, const struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file_section_named(file, ".eh_frame");
	const Elf64_Phdr *segment = elf_file_segment_of_type(file, PT_GNU_EH_FRAME);
	if (section) {
		table->vaddr = section->sh_addr;
		table->is_partial = section->sh_size > MAX_TABLE_SIZE;
		elf_file_read(file, section->sh_offset, MIN(section->sh_size, MAX_TABLE_SIZE), &table->bytes);
	} else if (segment) {
		CLEANUP(buffer_free) struct buffer bytes = { 0 };
		struct cursor header = elf_file_read(file, segment->p_offset, MIN(segment->p_filesz, 12), &bytes);
		uint8_t version = cursor_u8(&header);
		uint8_t encoding = cursor_u8(&header);
		cursor_skip(&header, 2);
		table->vaddr = read_encoded(&header, encoding, segment->p_vaddr + 4);
		if (!header.overrun && version == EH_FRAME_HDR_VERSION)
			elf_file_read_vaddr(file, table->vaddr, MAX_TABLE_SIZE, &table->bytes);
	}
}

void cfi_table_read(struct cfi_table *table, const struct elf_file *file)
{
	*table = (struct cfi_table){ .is_eh_frame = true };
	read_eh_frame(table, file);
	build_index(table);

	// A program built without unwind tables still has a few entries in .eh_frame, from the C library's start files.
	struct cfi_table debug = { 0 };
	const Elf64_Shdr *section = elf_file_section_named(file, ".debug_frame");
	if (section && section->sh_size <= MAX_TABLE_SIZE)
		elf_file_read_section(file, section, &debug.bytes);
	build_index(&debug);
	if (debug.count > table->count) {
		cfi_table_free(table);
		*table = debug;
	} else {
		cfi_table_free(&debug);
	}
}

void cfi_table_free(struct cfi_table *table)
{
	buffer_free(&table->bytes);
	free(table->ranges);
	*table = (struct cfi_table){ 0 };
}

bool cfi_table_find(const struct cfi_table *table, uint64_t vaddr, struct cfi_entry *ret)
{
	size_t low = COUNT_UP_TO(table->ranges, table->count, start, vaddr);
	if (!low || vaddr - table->ranges[low - 1].start >= table->ranges[low - 1].size)
		return false;
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;
	return read_cie_or_fde(table, table->ranges[low - 1].offset, &next, &raw) == 0 &&
	       read_entry(table, &raw.fde, ret);
}
