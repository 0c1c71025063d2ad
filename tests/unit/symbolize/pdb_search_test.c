#include "symbolize/pdb_search.h"

#include <sys/stat.h>

#include "base/file.h"
#include "tests/unit/image/bundle_fixture.h"
#include "tests/unit/image/elf_fixture.h"

static const uint8_t id[GUID_SIZE] = { 1, 2, 3 };

static void put_stream_header(struct buffer *out, uint32_t offset, uint32_t size, const char *name)
{
	buffer_u32(out, offset);
	buffer_u32(out, size);
	buffer_text(out, name);
	do
		buffer_u8(out, 0);
	while (out->size % 4);
}

// One method: hidden at IL 0, line 300 of src/A.cs at 4, hidden at 10, and line 290 of src/B.cs at 20.
// clang-format off
static const uint8_t usual_points[] = {
	21, 0, 1,               // Its size, no locals, and the first document.
	0, 0, 0,
	4, 0, 5, 0x81, 0x2c, 1,
	6, 0, 0,
	0, 2,                   // The second document.
	10, 0, 5, 0x6d, 0,      // Ten lines back.
};
// clang-format on

// The points are a blob, which begins with its size.
static void make_pdb(struct buffer *out, const uint8_t *pdb_id, const uint8_t *points)
{
	// clang-format off
	static const uint8_t blobs[] = {
		0,
		3, 's', 'r', 'c',       // At 1.
		4, 'A', '.', 'c', 's',  // At 5.
		4, 'B', '.', 'c', 's',  // At 10.
		3, '/', 1, 5,           // At 15.
		3, '/', 1, 10,          // At 19.
	};
	static const uint8_t tables[] = {
		0, 0, 0, 0, 2, 0, 0, 1,
		0, 0, 0, 0, 0, 0, 3, 0, // Documents and methods are present.
		0, 0, 0, 0, 0, 0, 0, 0,
		2, 0, 0, 0, 1, 0, 0, 0,
		15, 0, 0, 0, 0, 0, 0, 0,
		19, 0, 0, 0, 0, 0, 0, 0,
		0, 0, 23, 0,
	};
	// clang-format on
	const uint32_t root_size = 64;
	buffer_put(out, "BSJB\1\0\1\0\0\0\0\0\0\0\0\0\0\0\3\0", 20);
	put_stream_header(out, root_size, GUID_SIZE, "#Pdb");
	put_stream_header(out, root_size + GUID_SIZE, sizeof(tables), "#~");
	put_stream_header(out, root_size + GUID_SIZE + sizeof(tables), sizeof(blobs) + 1 + points[0], "#Blob");
	assert_int_equal(out->size, root_size);
	buffer_put(out, pdb_id, GUID_SIZE);
	buffer_put(out, tables, sizeof(tables));
	buffer_put(out, blobs, sizeof(blobs));
	buffer_put(out, points, 1 + points[0]);
}

static void save(const char *path, const void *bytes, size_t size)
{
	unlink(path);
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(file_write_all(fd, bytes, size), 0);
}

static void save_pdb(const char *path, const uint8_t *pdb_id, size_t missing_size)
{
	CLEANUP(buffer_free) struct buffer pdb = { 0 };
	make_pdb(&pdb, pdb_id, usual_points);
	save(path, pdb.data, pdb.size - missing_size);
}

// The scratch folder's `root` is the app's root.
static struct found_pdb find(void)
{
	CLEANUP(closep) int root_fd = open("root", O_PATH | O_CLOEXEC);
	CLEANUP(pdb_search_free) struct pdb_search search = { .root_fd = root_fd, .program = "/app/shop" };
	struct found_pdb found = { .reference.path = "C:\\build\\obj\\Shop.pdb" };
	memcpy(found.reference.signature, id, GUID_SIZE);
	pdb_search_find(&search, "/app/Shop.dll", &found);
	return found;
}

static void assert_outcome(enum pdb_state state, const char *detail)
{
	CLEANUP(found_pdb_free) struct found_pdb found = find();
	assert_int_equal(found.state, state);
	assert_int_equal(found.pdb != NULL, pdb_state_is_found(state));
	assert_string_equal(found.detail ?: "", detail);
}

static int make_root(void **state)
{
	(void)state;
	return system("rm -rf root && mkdir -p root/app");
}

static void hidden_code_counts_for_the_statement_before_it_or_else_the_first(void **state)
{
	save_pdb("root/app/Shop.pdb", id, 0);
	CLEANUP(found_pdb_free) struct found_pdb found = find();
	assert_int_equal(found.state, PDB_BESIDE);
	CLEANUP(line_map_free) struct line_map map = { 0 };
	static const uint32_t il_offsets[] = { 0, 25, 12, 5 };
	for (uint32_t i = 0; i < ARRAY_SIZE(il_offsets); i++)
		*ARRAY_PUSH(map.runs, map.count, map.capacity) =
			(struct line_run){ 10 * i, .il_offset = il_offsets[i] };
	assert_false(portable_pdb_add_lines(found.pdb, 0x06000002, &map));
	assert_true(portable_pdb_add_lines(found.pdb, 0x06000001, &map));
	static const struct line_run expected[] = { { 0, 4, 300, 0, 0, 0 },
						    { 10, 20, 290, 1, 0, 0 },
						    { 20, 4, 300, 0, 0, 0 } };
	assert_int_equal(map.count, ARRAY_SIZE(expected));
	assert_memory_equal(map.runs, expected, sizeof(expected));
	assert_string_equal(map.files[0], "src/A.cs");
	assert_string_equal(map.files[1], "src/B.cs");
}

static void a_range_reaches_a_lock_without_a_point_and_the_body_of_a_foreach(void **state)
{
	// clang-format off
	static const uint8_t points[] = {
		37, 0, 1,
		0, 0, 1, 63, 1,    // The brace. Line 64 takes a lock.
		12, 0, 9, 4, 0,    // 65
		8, 0, 5, 2, 0,     // 66: the collection of a foreach,
		10, 0, 5, 0, 0,    // and its variable.
		10, 0, 5, 2, 0,    // 67: the body, which the JIT did not mark.
		10, 0, 5, 0x7f, 0, // 66: the condition.
		10, 0, 5, 4, 0,    // 68
	};
	// clang-format on
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	make_pdb(&bytes, id, points);
	save("root/app/Shop.pdb", bytes.data, bytes.size);
	CLEANUP(found_pdb_free) struct found_pdb found = find();
	static const uint32_t runs[][3] = {
		{ 0, 63, 64 }, { 12, 65, 65 }, { 20, 66, 66 }, { 30, 66, 67 }, { 50, 66, 66 }
	};
	CLEANUP(line_map_free) struct line_map map = { 0 };
	for (uint32_t i = 0; i < ARRAY_SIZE(runs); i++)
		*ARRAY_PUSH(map.runs, map.count, map.capacity) = (struct line_run){ 10 * i, .il_offset = runs[i][0] };
	assert_true(portable_pdb_add_lines(found.pdb, 0x06000001, &map));
	assert_int_equal(map.count, ARRAY_SIZE(runs));
	for (size_t i = 0; i < map.count; i++) {
		assert_int_equal(map.runs[i].line, runs[i][1]);
		assert_int_equal(map.runs[i].line + map.runs[i].extra_lines, runs[i][2]);
	}
}

static void a_range_reaches_a_lock_that_follows_a_statement(void **state)
{
	// clang-format off
	static const uint8_t points[] = {
		38, 0, 1,
		0, 0, 21, 5, 9,       // 5: a statement. Line 7 takes a lock, from IL offset 6 on.
		17, 0, 4, 8, 8,       // 9: its body,
		12, 0, 1, 2, 0x79,    // 10: its brace,
		2, 0, 0,              // and its finally block.
		8, 0, 4, 2, 0,        // 11: a statement.
		23, 0, 4, 2, 24,      // 12: a lock's body on the lock's own line,
		14, 0, 0,             // and its finally block.
		8, 0, 1, 2, 0x61,     // 13
	};
	// clang-format on
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	make_pdb(&bytes, id, points);
	save("root/app/Shop.pdb", bytes.data, bytes.size);
	CLEANUP(found_pdb_free) struct found_pdb found = find();
	static const uint32_t runs[][3] = { { 0, 5, 5 }, { 6, 5, 8 }, { 17, 9, 9 }, { 39, 11, 12 }, { 62, 12, 12 } };
	CLEANUP(line_map_free) struct line_map map = { 0 };
	for (uint32_t i = 0; i < ARRAY_SIZE(runs); i++)
		*ARRAY_PUSH(map.runs, map.count, map.capacity) = (struct line_run){ 10 * i, .il_offset = runs[i][0] };
	assert_true(portable_pdb_add_lines(found.pdb, 0x06000001, &map));
	assert_int_equal(map.count, ARRAY_SIZE(runs));
	for (size_t i = 0; i < map.count; i++) {
		assert_int_equal(map.runs[i].line, runs[i][1]);
		assert_int_equal(map.runs[i].line + map.runs[i].extra_lines, runs[i][2]);
	}
}

static void code_of_several_statements_has_a_line_only_if_they_are_in_one_file(void **state)
{
	save_pdb("root/app/Shop.pdb", id, 0);
	CLEANUP(found_pdb_free) struct found_pdb found = find();
	const struct line_run runs[] = { { 0, 4, .extra_il = 15 }, { 10, 4, .extra_il = 16 } };
	CLEANUP(line_map_free) struct line_map map = { xmemdup(runs, sizeof(runs)), .count = ARRAY_SIZE(runs) };
	assert_true(portable_pdb_add_lines(found.pdb, 0x06000001, &map));
	assert_int_equal(line_map_find(&map, 0)->line, 300);
	assert_null(line_map_find(&map, 10));
}

static void each_refusal_has_its_reason(void **state)
{
	const char *path = "root/app/Shop.pdb";
	assert_outcome(PDB_MISSING, "Shop.pdb was not beside the assembly");
	save_pdb(path, (const uint8_t[GUID_SIZE]){ 9 }, 0);
	assert_outcome(PDB_OTHER_BUILD, "/app/Shop.pdb is of another build: its id is not the assembly's");
	save_pdb(path, id, 1);
	assert_outcome(PDB_UNUSABLE, "/app/Shop.pdb is damaged");
	write_file(path, "Microsoft C/C++ MSF 7.00\r\n");
	assert_outcome(PDB_UNUSABLE, "/app/Shop.pdb is a Windows PDB, not a portable one");
	assert_int_equal(truncate(path, PORTABLE_PDB_MAX_SIZE + 1), 0);
	assert_outcome(PDB_UNUSABLE, "/app/Shop.pdb is larger than 256 MB");
}

static void a_link_out_of_the_root_and_a_fifo_are_no_pdb(void **state)
{
	save_pdb("outside.pdb", id, 0);
	assert_int_equal(symlink("../../outside.pdb", "root/app/Shop.pdb"), 0);
	assert_outcome(PDB_MISSING, "Shop.pdb was not beside the assembly");
	shell("rm root/app/Shop.pdb && mkfifo root/app/Shop.pdb");
	assert_outcome(PDB_MISSING, "Shop.pdb was not beside the assembly");
}

static void in_another_root_nothing_is_read_beside_an_assembly_that_is_not_there(void **state)
{
	write_file("root/app/secret", "of the host");
	CLEANUP(closep) int root_fd = open("root", O_PATH | O_CLOEXEC);
	CLEANUP(pdb_search_free) struct pdb_search search = { root_fd, .is_other_root = true };
	CLEANUP(found_pdb_free) struct found_pdb found = { .reference.path = "secret" };
	pdb_search_find(&search, "/app/Shop.dll", &found);
	assert_int_equal(found.state, PDB_MISSING);
	assert_string_equal(found.detail, "the process ended before its PDB was read");
}

// The SDK's bundler leaves PDBs out unless it is called as a library, so this lays a bundle out by hand.
static void a_compressed_pdb_in_a_single_file_app_is_found(void **state)
{
	CLEANUP(buffer_free) struct buffer pdb = { 0 }, app = { 0 };
	make_pdb(&pdb, id, usual_points);
	bundle_fixture_put(&app, &(struct bundled_bytes){ "Shop.pdb", pe_bytes(&pdb) }, 1);
	save("root/app/shop", app.data, app.size);
	assert_outcome(PDB_BUNDLED, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(hidden_code_counts_for_the_statement_before_it_or_else_the_first, make_root),
		cmocka_unit_test_setup(a_range_reaches_a_lock_without_a_point_and_the_body_of_a_foreach, make_root),
		cmocka_unit_test_setup(a_range_reaches_a_lock_that_follows_a_statement, make_root),
		cmocka_unit_test_setup(code_of_several_statements_has_a_line_only_if_they_are_in_one_file, make_root),
		cmocka_unit_test_setup(each_refusal_has_its_reason, make_root),
		cmocka_unit_test_setup(a_link_out_of_the_root_and_a_fifo_are_no_pdb, make_root),
		cmocka_unit_test_setup(in_another_root_nothing_is_read_beside_an_assembly_that_is_not_there, make_root),
		cmocka_unit_test_setup(a_compressed_pdb_in_a_single_file_app_is_found, make_root),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
