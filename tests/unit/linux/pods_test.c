#include "linux/pods.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "tests/unit/remove_tree.h"
#include "tests/unit/unit.h"

#define UID "ec96f68d-f9d8-4075-bde1-e64e9ccfb6c7"
#define SLICE_UID "ec96f68d_f9d8_4075_bde1_e64e9ccfb6c7"
#define STATIC_UID "0123456789abcdef0123456789abcdef"
#define UNKNOWN_UID "11111111-2222-3333-4444-555555555555"
#define APP "4741f264275d431e3109daf60d1c71ad6399e070308d475e8763a6069bdaae84"
#define SIDE "ca1f8ccaab0e48efa9f90a1a57fc1427195d827cbeecd49cfc8c3ec3279749e5"
#define ETCD "1f0f9b8812e44f4827f083d5f71d54709a65c63c07ae9961f3512840a04a55a1"
#define SANDBOX "1836f22056117fd3672f46c8bf9759a97cfdcde97fb6edf3a683e0679e9470ab"
#define SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"

static char root[] = "/tmp/pods-test-XXXXXX";
static int root_fd;

static int lay_out(void **state)
{
	static const char *const folders[] = {
		"var",
		"var/log",
		"var/log/pods",
		"var/log/pods/shop_api-1_" UID,
		"var/log/pods/shop_api-1_" UID "/app",
		"var/log/pods/kube-system_etcd-node.1_" STATIC_UID,
		"var/log/pods/Bad\033_name_" UNKNOWN_UID,
		"var/log/containers",
		"var/log/containers/api-1_shop_app-" APP ".log",
		"var/log/containers/api-1_shop_side-car-" SIDE ".log",
		"var/log/containers/etcd-node.1_kube-system_etcd-1f0f9b8812e44f48.log", // As if cut for its length.
	};
	root_fd = open(mkdtemp(root), O_PATH);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdirat(root_fd, folders[i], 0700), 0);
	return 0;
}

static int clear_away(void **state)
{
	close(root_fd);
	return remove_tree(root);
}

static void assert_named(const char *cgroup, const char *expected)
{
	CLEANUP(freep) char *path = pods_name_in_root(root_fd, cgroup, true);
	assert_string_equal(path ?: "", expected);
}

static void each_driver_and_runtime_gives_the_same_names(void **state)
{
	assert_named("/kubepods/burstable/pod" UID "/" APP, "shop/api-1/app");
	assert_named("/kubepods/pod" UID "/crio-" SIDE, "shop/api-1/side-car");
	assert_named(SLICE "/cri-containerd-" APP ".scope", "shop/api-1/app");
	assert_named(SLICE "/crio-" APP ".scope/container", "shop/api-1/app");
	assert_named(SLICE "/docker-" APP ".scope", "shop/api-1/app");
	assert_named("/system.slice/containerd.service/kubepods-pod" SLICE_UID ".slice:cri-containerd:" APP,
		     "shop/api-1/app");
	assert_named("/../../pod" UID "/" APP, "shop/api-1/app");
	assert_named("/kubepods/pod" STATIC_UID "/" ETCD, "kube-system/etcd-node.1/etcd");
}

static void a_sandbox_and_a_monitor_are_in_no_container(void **state)
{
	assert_named("/kubepods/pod" UID "/" SANDBOX, "shop/api-1");
	assert_named(SLICE "/crio-conmon-" APP ".scope", "shop/api-1");
	assert_named(SLICE, "shop/api-1");
}

static void groups_that_a_container_makes_do_not_rename_it(void **state)
{
	assert_named("/kubepods/pod" UID "/" APP "/kubepods/pod" STATIC_UID "/" ETCD, "shop/api-1/app");
	assert_named("/kubepods/pod" UID "/" APP "/" SIDE, "shop/api-1/app");
	assert_named("/kubepods/pod" UID "/" ETCD, "shop/api-1");
}

static void a_node_may_be_a_container_or_a_pod(void **state)
{
	assert_named("/docker/" SIDE "/kubelet/kubepods/pod" UID "/" APP, "shop/api-1/app");
	assert_named("/kubepods/pod" UNKNOWN_UID "/" SIDE "/kubepods/pod" UID "/" APP, "shop/api-1/app");
}

static void other_groups_are_in_no_pod(void **state)
{
	assert_named("/", "");
	assert_named("/kubepods/pod" UNKNOWN_UID "/" APP, "");
	assert_named("/machine.slice/libpod-" APP ".scope", "");
	assert_named("/tripod" UID, "");
	assert_named("/pod" UID "0", "");
}

static void the_list_has_each_container_with_logs(void **state)
{
	CLEANUP(buffer_free) struct buffer paths = { 0 };
	pods_list(root_fd, &paths);
	assert_int_equal(paths.size, sizeof("shop/api-1/app"));
	assert_string_equal(paths.data, "shop/api-1/app");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_driver_and_runtime_gives_the_same_names),
		cmocka_unit_test(a_sandbox_and_a_monitor_are_in_no_container),
		cmocka_unit_test(groups_that_a_container_makes_do_not_rename_it),
		cmocka_unit_test(a_node_may_be_a_container_or_a_pod),
		cmocka_unit_test(other_groups_are_in_no_pod),
		cmocka_unit_test(the_list_has_each_container_with_logs),
	};
	return cmocka_run_group_tests(tests, lay_out, clear_away);
}
