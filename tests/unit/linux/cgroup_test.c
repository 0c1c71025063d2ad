#include "tests/unit/unit.h"

#include "linux/cgroup.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_engines_group_gives_the_container),
		cmocka_unit_test(the_most_telling_path_is_chosen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
