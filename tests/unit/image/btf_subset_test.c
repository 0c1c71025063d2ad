// libbpf is the judge, on the running kernel's types.
#include "image/btf_subset.h"

#include <bpf/btf.h>
#include <fcntl.h>

#include "base/file.h"
#include "linux/bpf_types.h"
#include "tests/unit/unit.h"

// Returns how many members it has compared.
static size_t compare_types(const struct btf *whole, uint32_t whole_id, const struct btf *part, uint32_t part_id)
{
	assert_int_equal(btf__resolve_size(whole, whole_id), btf__resolve_size(part, part_id));
	const struct btf_type *a = btf__type_by_id(whole, btf__resolve_type(whole, whole_id)),
			      *b = btf__type_by_id(part, btf__resolve_type(part, part_id));
	assert_int_equal(a->info, b->info);
	assert_string_equal(btf__name_by_offset(whole, a->name_off), btf__name_by_offset(part, b->name_off));
	if (btf_is_array(a))
		return compare_types(whole, btf_array(a)->type, part, btf_array(b)->type);
	size_t count = 0;
	for (unsigned i = 0; btf_is_composite(a) && i < btf_vlen(a); i++) {
		const struct btf_member *x = btf_members(a) + i, *y = btf_members(b) + i;
		assert_string_equal(btf__name_by_offset(whole, x->name_off), btf__name_by_offset(part, y->name_off));
		assert_int_equal(x->offset, y->offset);
		count += 1 + compare_types(whole, x->type, part, y->type);
	}
	return count;
}

static void a_wanted_type_keeps_its_layout_and_the_rest_is_gone(void **state)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 }, subset = { 0 };
	if (file_read_all(AT_FDCWD, KERNEL_BTF_PATH, 256 << 20, &bytes) < 0)
		skip(); // The kernel has no BTF.
	CLEANUP(map_free) struct map names = { 0 };
	map_put(&names, btf_subset_key("task_struct", strlen("task_struct")), &names);
	assert_false(btf_subset_put(&subset, cursor_over(bytes.data, bytes.size - 1), &names));
	assert_true(btf_subset_put(&subset, cursor_over(bytes.data, bytes.size), &names));
	assert_true(subset.size < bytes.size / 20);

	struct btf *whole = btf__new(bytes.data, bytes.size), *part = btf__new(subset.data, subset.size);
	assert_true(whole && part);
	assert_true(compare_types(whole, btf__find_by_name_kind(whole, "task_struct", BTF_KIND_STRUCT), part,
				  btf__find_by_name_kind(part, "task_struct", BTF_KIND_STRUCT)) > 200);
	assert_true(btf__find_by_name_kind(part, "mm_struct", BTF_KIND_STRUCT) < 0);
	btf__free(whole);
	btf__free(part);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_wanted_type_keeps_its_layout_and_the_rest_is_gone) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
