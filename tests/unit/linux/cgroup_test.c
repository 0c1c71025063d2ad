#include "tests/unit/unit.h"

#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/container_names.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void each_engines_group_gives_the_container(void **state)
{
	const char *paths[] = {
		"/docker/" ID,
		"/system.slice/docker-" ID ".scope",
		"/kubepods/burstable/pod5d0c1a2e-1111-2222-3333-444455556666/" ID,
		"/kubepods.slice/kubepods-pod5d0c1a2e_1111.slice/cri-containerd-" ID ".scope",
		"/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
		"/kubepods.slice/crio-" ID ".scope",
		"/machine.slice/libpod-" ID ".scope/container",
	};
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_ptr_equal(cgroup_find_container(paths[i]), strstr(paths[i], ID));
	assert_null(cgroup_find_container("/machine.slice/libpod-conmon-" ID ".scope"));
	assert_null(cgroup_find_container("/system.slice/app.service"));
}

static void the_most_telling_path_is_chosen(void **state)
{
	CLEANUP(freep)
	char *hybrid = cgroup_choose_path("3:cpu:/\n2:memory:/docker/" ID "\n0::/system.slice/containerd.service\n");
	CLEANUP(freep) char *unified = cgroup_choose_path("1:name=systemd:/a/long/path\n0::/b:c\n");
	assert_string_equal(hybrid, "/docker/" ID);
	assert_string_equal(unified, "/b:c");
}

static void a_group_contains_whole_names_below_it(void **state)
{
	assert_true(cgroup_contains("/a", "/a"));
	assert_true(cgroup_contains("/a", "/a/b"));
	assert_true(cgroup_contains("/", "/a"));
	assert_false(cgroup_contains("/a", "/ab"));
	assert_false(cgroup_contains("/a/b", "/a"));
	assert_true(cgroup_contains("/", "/..data"));
}

static void a_group_outside_the_namespace_is_told_by_its_height(void **state)
{
	assert_true(cgroup_contains("/../a", "/../a/b"));
	assert_false(cgroup_contains("/../a", "/../../a"));
	assert_false(cgroup_contains("/../a", "/a"));
	assert_false(cgroup_contains("/", "/../a"));
	assert_true(cgroup_contains("/..", "/"));
	assert_true(cgroup_contains("/..", "/../a"));
	assert_false(cgroup_contains("/..", "/../../a"));
}

static void a_path_from_the_namespace_becomes_the_hosts(void **state)
{
	const char *cases[][3] = { { "/a/b", "/", "/a/b" },	    { "/a/b", "/c", "/a/b/c" },
				   { "/a/b", "/../c", "/a/c" },	    { "/a/b", "/../..", "/" },
				   { "/a/b", "/../../../c", "/c" }, { "/", "/c", "/c" } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *path = cgroup_join(cases[i][0], cases[i][1]);
		assert_string_equal(path, cases[i][2]);
	}
}

static void only_a_mount_of_an_ancestor_has_a_height(void **state)
{
	const char *version_1 =
		"36 30 0:31 /../.. /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct";
	CLEANUP(freep) char *first = NULL, *second = NULL, *none = NULL;
	assert_int_equal(cgroup_mount_height(version_1, "cpu,cpuacct", &first), 2);
	assert_string_equal(first, "/cpu,cpuacct");
	assert_int_equal(cgroup_mount_height("3 2 0:3 /.. /sys/fs/cgroup ro - cgroup2 none rw", "", &second), 1);
	assert_string_equal(second, "");
	assert_int_equal(cgroup_mount_height(version_1, "cpuset", &none), 0);
	assert_int_equal(cgroup_mount_height(version_1, "", &none), 0);
	assert_int_equal(cgroup_mount_height("3 2 0:3 / /sys/fs/cgroup ro - cgroup2 none rw", "", &none), 0);
	assert_int_equal(cgroup_mount_height("3 2 0:3 /../app /sys/fs/cgroup ro - cgroup2 none rw", "", &none), 0);
	assert_int_equal(cgroup_mount_height("3 2 0:3 /.. /mnt ro - cgroup2 none rw", "", &none), 0);
	assert_int_equal(cgroup_mount_height("3 2", "", &none), 0);
}

static char *parse_name(const char *text)
{
	return container_name_parse(cursor_over(text, strlen(text)), ID);
}

static void each_engines_file_gives_the_name(void **state)
{
	CLEANUP(freep) char *docker = parse_name("{\"ID\":\"" ID "\",\"Name\":\"/api\"}");
	CLEANUP(freep)
	char *podman = parse_name("[{\"id\":\"1\",\"names\":[\"db\"]},{\"id\":\"" ID "\",\"names\":[\"shop\"]}]");
	assert_string_equal(docker, "api");
	assert_string_equal(podman, "shop");
	assert_null(parse_name("[{\"id\":\"" ID "\",\"names\":7}]"));
	assert_null(parse_name("{\"Name\":"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_engines_group_gives_the_container),
		cmocka_unit_test(the_most_telling_path_is_chosen),
		cmocka_unit_test(a_group_contains_whole_names_below_it),
		cmocka_unit_test(a_group_outside_the_namespace_is_told_by_its_height),
		cmocka_unit_test(a_path_from_the_namespace_becomes_the_hosts),
		cmocka_unit_test(only_a_mount_of_an_ancestor_has_a_height),
		cmocka_unit_test(each_engines_file_gives_the_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
