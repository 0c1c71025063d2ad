#include "tests/unit/remove_tree.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "linux/cgroup_memory.h"

#define V1_NO_LIMIT "9223372036854771712\n"

static char root[32];

static int make_root(void **state)
{
	snprintf(root, sizeof(root), "/tmp/cgroups-XXXXXX");
	return !mkdtemp(root);
}

static int remove_root(void **state)
{
	return remove_tree(root);
}

static void put(const char *name, const char *text)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static struct memory_groups find(const char *text)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	return memory_groups_find_in(copy, root);
}

static void version_2_counts_every_ancestor_and_nothing_reclaimable(void **state)
{
	put("pod/app/worker/memory.max", "max\n");
	put("pod/app/worker/memory.high", "max\n");
	put("pod/app/memory.max", "9000\n");
	put("pod/app/memory.high", "8000\n");
	put("pod/app/memory.stat", "anon 1000\nfile 6000\nkernel 700\nkernel_stack 50\nsock 20\nshmem 300\n"
				   "slab_reclaimable 500\nslab 600\n");
	put("pod/memory.max", "20000\n");
	put("pod/memory.stat", "anon 19000\nkernel_stack 50\npagetables 30\nslab_reclaimable 500\nslab 600\n");
	CLEANUP(memory_groups_free) struct memory_groups groups = find("0::/pod/app/worker\n");
	assert_int_equal(groups.count, 2);
	assert_int_equal(groups.items[0].limit, 8000);
	assert_int_equal(memory_group_free_size(&groups.items[0]), 8000 - 1300 - 220);
	assert_int_equal(memory_group_free_size(&groups.items[1]), 20000 - 19000 - 180);

	put("pod/memory.max", "18000\n");
	memory_group_update(&groups.items[1]);
	assert_int_equal(memory_group_free_size(&groups.items[1]), 0);
}

static void a_version_1_container_sees_its_group_at_the_top(void **state)
{
	put("memory/memory.limit_in_bytes", V1_NO_LIMIT);
	put("memory/memory.stat", "rss 1\nhierarchical_memory_limit 5000\ntotal_cache 3000\ntotal_rss 1000\n"
				  "total_rss_huge 0\ntotal_shmem 200\n");
	CLEANUP(memory_groups_free) struct memory_groups groups = find("5:cpu:/docker/a\n4:memory:/docker/a\n0::/\n");
	assert_int_equal(groups.count, 1);
	assert_int_equal(memory_group_free_size(&groups.items[0]), 3800);
}

static void groups_without_a_limit_or_out_of_sight_are_left_out(void **state)
{
	put("memory/memory.limit_in_bytes", V1_NO_LIMIT);
	put("memory/memory.stat", "hierarchical_memory_limit " V1_NO_LIMIT);
	put("memory.max", "4096\n");
	CLEANUP(memory_groups_free) struct memory_groups groups = find("4:memory:/\n0::/../other\n");
	assert_int_equal(groups.count, 0);
}

int main(void)
{
#define TEST(function) cmocka_unit_test_setup_teardown(function, make_root, remove_root)
	const struct CMUnitTest tests[] = {
		TEST(version_2_counts_every_ancestor_and_nothing_reclaimable),
		TEST(a_version_1_container_sees_its_group_at_the_top),
		TEST(groups_without_a_limit_or_out_of_sight_are_left_out),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
