#include "record/io/target_names.h"

#include <netinet/in.h>

#include "tests/unit/unit.h"

#define NAME(text)                            \
	{                                     \
		sizeof(text) - 1, false, text \
	}

static void assert_name(struct io_key key, struct io_name name, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	io_target_put_name(&out, &key, &name);
	assert_string_equal(buffer_string(&out), expected);
}

static void a_path_is_its_parts_in_reverse(void **state)
{
	assert_name((struct io_key){ 0 }, (struct io_name)NAME("a.log\0log\0var\0"), "/var/log/a.log");
	assert_name((struct io_key){ 0 }, (struct io_name){ 6, true, "a.log" }, ".../a.log");
	assert_name((struct io_key){ 0 }, (struct io_name){ 0 }, "/");
}

static void peers_of_each_family_are_spelled_as_people_do(void **state)
{
	struct io_key key = { .kind = IO_SOCKET, .family = AF_INET6, .socket = { .peer[15] = 1, IPPROTO_TCP, 443 } };
	assert_name(key, (struct io_name){ 0 }, "tcp to [::1]:443");
	memcpy(key.socket.peer + 10, (uint8_t[]){ 255, 255, 10, 0, 0, 5 }, 6);
	assert_name(key, (struct io_name){ 0 }, "tcp to 10.0.0.5:443");
	key = (struct io_key){ .kind = IO_SOCKET, .family = AF_INET, true, .socket = { .protocol = IPPROTO_UDP, 53 } };
	assert_name(key, (struct io_name){ 0 }, "udp at :53");
	key = (struct io_key){ .kind = IO_SOCKET, .family = AF_UNIX };
	assert_name(key, (struct io_name)NAME("\0bus"), "unix to @bus");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_is_its_parts_in_reverse),
		cmocka_unit_test(peers_of_each_family_are_spelled_as_people_do),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
