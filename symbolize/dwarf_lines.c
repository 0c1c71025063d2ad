// libdw's own searches do not serve: dwarf_addrdie needs .debug_aranges, which clang leaves out, and dwarf_getscopes
// walks a whole unit for each address. So units, and the functions of each unit that is asked about, get an index here.
#include "symbolize/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"

#define MAX_NESTING 128

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct die_index {
	struct die_range *ranges;
	size_t count, capacity;
};

struct dwarf_lines {
	struct die_index units;
	struct map functions; // A struct die_index for each unit's offset.
};

static void add_ranges(struct die_index *index, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end) // The linker moves the code that it discards to 0.
			*ARRAY_PUSH(index->ranges, index->count, index->capacity) =
				(struct die_range){ start, end, *die };
}

static int compare_starts(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static void sort_index(struct die_index *index)
{
	if (index->count)
		qsort(index->ranges, index->count, sizeof(*index->ranges), compare_starts);
}

static int compare_address(const void *key, const void *item)
{
	const struct die_range *range = item;
	uint64_t address = *(const uint64_t *)key;
	return address < range->start ? -1 : address >= range->end;
}

static Dwarf_Die *find_die(const struct die_index *index, uint64_t address)
{
	struct die_range *range =
		index->count ? bsearch(&address, index->ranges, index->count, sizeof(*range), compare_address) : NULL;
	return range ? &range->die : NULL;
}

__attribute__((noreturn)) static void leave(void)
{
	_exit(EXIT_FAILURE);
}

// The linker leaves the rows of discarded code in the line table, from address 0 on. libdw sorts all of a unit's rows
// together, so those of a long function would stand between the true ones. This moves them out of the way, in our
// private copy. Eight zeros are no instructions, so they can only be this one's operand.
static void move_discarded_rows(Elf *elf)
{
	static const uint8_t set_address_to_zero[11] = { 0, 1 + sizeof(uint64_t), DW_LNE_set_address };
	size_t names;
	if (elf_getshdrstrndx(elf, &names) < 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
		bool holds_rows = name && (strcmp(name, ".debug_line") == 0 || strcmp(name, ".zdebug_line") == 0);
		Elf_Data *data = holds_rows ? elf_getdata(section, NULL) : NULL; // libdw has unpacked it.
		if (!data || !data->d_buf)
			continue;
		uint8_t *at = data->d_buf, *end = at + data->d_size;
		while ((at = memmem(at, end - at, set_address_to_zero, sizeof(set_address_to_zero)))) {
			at += sizeof(set_address_to_zero);
			at[-1] = 0x7f;
		}
	}
}

struct dwarf_lines *dwarf_lines_open(int fd, int shared_fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	if (!dwarf)
		return NULL;
	move_discarded_rows(elf);
	dwarf_new_oom_handler(dwarf, leave);
	Dwarf *shared = shared_fd >= 0 ? dwarf_begin(shared_fd, DWARF_C_READ) : NULL;
	if (shared)
		dwarf_setalt(dwarf, shared);
	struct die_index units = { 0 };
	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_ranges(&units, &die);
	sort_index(&units);
	return units.ranges ? xmemdup(&(struct dwarf_lines){ .units = units }, sizeof(struct dwarf_lines)) : NULL;
}

// A function may lie in a namespace, a class or another function.
static void add_functions(struct die_index *index, Dwarf_Die *parent, int nesting)
{
	Dwarf_Die die;
	for (int rc = dwarf_child(parent, &die); rc == 0; rc = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(index, &die);
		if (nesting < MAX_NESTING)
			add_functions(index, &die, nesting + 1);
	}
}

static Dwarf_Die *find_function(struct dwarf_lines *lines, Dwarf_Die *unit, uint64_t address)
{
	struct die_index *index = map_get(&lines->functions, dwarf_dieoffset(unit));
	if (!index) {
		index = xcalloc(1, sizeof(*index));
		add_functions(index, unit, 0);
		sort_index(index);
		map_put(&lines->functions, dwarf_dieoffset(unit), index);
	}
	return find_die(index, address);
}

// A block need not have addresses of its own.
static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, int nesting, Dwarf_Die *ret)
{
	Dwarf_Die die;
	for (int rc = dwarf_child(scope, &die); rc == 0; rc = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*ret = die;
			return true;
		}
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    nesting < MAX_NESTING && find_inlined_call(&die, address, nesting + 1, ret))
			return true;
	}
	return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void set_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct dwarf_place *place)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0) {
		place->file = dwarf_filesrc(files, file, NULL, NULL);
		place->line = line;
	}
}

size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, struct dwarf_place places[DWARF_MAX_PLACES])
{
	Dwarf_Die *unit = find_die(&lines->units, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	Dwarf_Addr row_start;
	int line;
	if (!row || dwarf_lineno(row, &line) != 0 || dwarf_lineaddr(row, &row_start) != 0)
		return 0;
	// NativeAOT's compiler does not end a row where code without lines begins.
	Dwarf_Die *row_owner = find_function(lines, unit, row_start);
	if (row_owner && dwarf_haspc(row_owner, address) <= 0)
		return 0;

	size_t count = 1;
	places[0] = (struct dwarf_place){ 0 };
	Dwarf_Die call, *scope = find_function(lines, unit, address);
	for (; scope && find_inlined_call(scope, address, 0, &call); scope = &call) {
		set_call_site(unit, &call, &places[count - 1]);
		if (count == DWARF_MAX_PLACES)
			break;
		places[count++] = (struct dwarf_place){ .inlined = text_attribute(&call, DW_AT_linkage_name) ?:
							text_attribute(&call, DW_AT_MIPS_linkage_name) ?:
							text_attribute(&call, DW_AT_name) ?: "" };
	}
	if (!places[count - 1].file) {
		places[count - 1].file = dwarf_linesrc(row, NULL, NULL);
		places[count - 1].line = line;
	}
	// A build that hides its folders has a relative one, which says nothing that the path does not.
	const char *folder = text_attribute(unit, DW_AT_comp_dir);
	for (size_t i = 0; i < count; i++) {
		if (!places[i].file)
			places[i] = (struct dwarf_place){ places[i].inlined, .file = "" };
		else if (*places[i].file != '/' && folder && *folder == '/')
			places[i].folder = folder;
	}
	return count;
}
