// Sweeps the tables of real libraries for rows that the unwinder cannot follow. To sweep others, name them as
// arguments.
#include "unwind/cfi_rule.h"

#include <fcntl.h>
#include <glob.h>

#include "tests/unit/unit.h"
#include "unwind/frame.h"

#define MEMORY_SIZE (1 << 20)

static char **given_paths;

// Every register and word is 0, and the memory lies around that address: only an unknown operation can fail.
static bool can_evaluate(const struct cfi_row *row)
{
	static const uint8_t memory[MEMORY_SIZE];
	const struct capture capture = { 0 };
	struct frame frame;
	frame_init(&frame, &capture);
	frame.stack = (struct stack_copy){ -(uint64_t)(MEMORY_SIZE / 2), memory, MEMORY_SIZE };
	uint64_t cfa, value;
	if (!cfi_row_evaluate(row, row->cfa, &frame, NULL, &cfa))
		return false;
	for (unsigned i = 0; i < ROW_COLUMNS; i++)
		if (row->columns[i].count && !cfi_row_evaluate(row, row->columns[i], &frame, &cfa, &value))
			return false;
	return row->columns[REG_SP].count &&
	       (row->columns[row->return_column].count || row->unchanged >> row->return_column & 1);
}

static bool is_followed(const struct cfi_entry *entry, uint64_t vaddr, struct map *known, uint64_t *end_vaddr)
{
	struct unwind_rule rule = cfi_rule_at(entry, vaddr, NULL, end_vaddr);
	uint64_t kept_end_vaddr;
	struct unwind_rule kept = cfi_rule_at(entry, vaddr, known, &kept_end_vaddr);
	assert_memory_equal(&kept, &rule, sizeof(rule));
	assert_int_equal(kept_end_vaddr, *end_vaddr);
	struct cfi_row row;
	if (rule.kind == RULE_OUTERMOST || rule.kind == RULE_SIGNAL ||
	    (rule.kind == RULE_OFFSET && rule.cfa_register == REG_SP))
		return true;
	return rule.kind != RULE_NONE && cfi_row_at(entry, vaddr, &row) && can_evaluate(&row);
}

// Returns how many rows it has seen.
static size_t sweep(const char *path, size_t *unfollowed)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
		return 0;
	CLEANUP(cfi_table_free) struct cfi_table table = { 0 };
	cfi_table_read(&table, &file);
	CLEANUP(map_free_with_values) struct map known = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < table.count; i++) {
		struct cfi_entry entry;
		assert_true(cfi_table_find(&table, table.ranges[i].start, &entry));
		for (uint64_t vaddr = entry.start, end; vaddr < entry.start + entry.size; vaddr = end, count++)
			if (!is_followed(&entry, vaddr, &known, &end) && ++*unfollowed < 20)
				print_error("%s: %#lx\n", path, vaddr);
	}
	return count;
}

static void every_row_of_real_libraries_is_followed(void **state)
{
	glob_t found;
	assert_int_equal(glob("/usr/lib/*-linux-gnu/{libc.so.6,ld-linux*,libmvec.so.1,libgcc_s.so.1,libz.so.1,"
			      "libgcrypt.so.20,libcrypto.so.3}",
			      GLOB_BRACE, NULL, &found),
			 0);
	size_t count = 0, unfollowed = 0;
	for (char **path = *given_paths ? given_paths : found.gl_pathv; *path; path++)
		count += sweep(*path, &unfollowed);
	globfree(&found);
	print_message("%zu rows\n", count);
	assert_int_equal(unfollowed, 0);
	assert_true(count > 10000);
}

int main(int argc, char **argv)
{
	given_paths = argv + 1;
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_row_of_real_libraries_is_followed) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
