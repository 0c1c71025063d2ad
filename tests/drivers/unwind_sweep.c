// usage: unwind_sweep FILE...
// Steps by every row of the files' unwind tables, and prints each row that the unwinder cannot follow. Files that are
// not ELF are passed over.
#include <fcntl.h>
#include <stdio.h>

#include "unwind/cfi_rule.h"
#include "unwind/frame.h"

#define STACK_ADDRESS 0x10000000
#define STACK_WORDS (1 << 23)

struct totals {
	size_t files, rows, general, unfollowed;
};

// Every register but the stack pointer, and every word, points to the middle of the stack.
static bool can_follow(const struct capture *capture, const struct cfi_entry *entry, uint64_t vaddr,
		       struct unwind_rule rule)
{
	struct frame frame;
	frame_init(&frame, capture);
	frame.registers[REG_SP] += 4096;
	struct cfi_row row;
	if (rule.kind != RULE_GENERAL)
		return rule.kind == RULE_OUTERMOST || frame_step(&frame, &rule);
	if (!cfi_row_at(entry, vaddr, &row))
		return false;
	if (frame_step_by_row(&frame, &row))
		return true;
	// An expression may take a register for an index.
	for (int i = 0; i < REG_COUNT; i++)
		if (i != REG_SP)
			frame.registers[i] = 1;
	return frame_step_by_row(&frame, &row);
}

static void sweep(const char *path, const struct capture *capture, struct totals *totals)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0 || file.header.e_type == ET_REL)
		return;
	CLEANUP(cfi_table_free) struct cfi_table table;
	cfi_table_read(&table, &file);
	totals->files++;
	for (size_t i = 0; i < table.count; i++) {
		struct cfi_entry entry;
		if (!cfi_table_find(&table, table.ranges[i].start, &entry))
			continue;
		for (uint64_t vaddr = entry.start, end; vaddr < entry.start + entry.size; vaddr = end) {
			struct unwind_rule rule = cfi_rule_at(&entry, vaddr, NULL, &end);
			totals->rows++;
			totals->general += rule.kind == RULE_GENERAL;
			if (!can_follow(capture, &entry, vaddr, rule)) {
				totals->unfollowed++;
				printf("%s %lx: kind %d, register %d, offset %d\n", path, vaddr, rule.kind,
				       rule.cfa_register, rule.cfa_offset);
			}
		}
	}
}

int main(int argc, char **argv)
{
	static uint64_t words[STACK_WORDS];
	const uint64_t middle = STACK_ADDRESS + sizeof(words) / 2;
	struct capture capture = { .stack = words, .stack_size = sizeof(words), .red_zone = words };
	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = middle;
	for (int i = 0; i < REG_COUNT; i++)
		capture.registers[i] = i == REG_SP ? STACK_ADDRESS : middle;
	struct totals totals = { 0 };
	for (int i = 1; i < argc; i++)
		sweep(argv[i], &capture, &totals);
	printf("files %zu, rows %zu, general %zu, unfollowed %zu\n", totals.files, totals.rows, totals.general,
	       totals.unfollowed);
	return 0;
}
