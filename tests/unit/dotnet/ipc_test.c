#include "dotnet/ipc.h"

#include <errno.h>

#include "tests/unit/unit.h"

#define MAGIC "DOTNET_IPC_V1\0"
#define BYTES(text) cursor_over(text, sizeof(text) - 1)

static const uint32_t ids[] = { 143 };
static const struct ipc_provider provider = {
	.name = "A",
	.keywords = 0x18,
	.level = 5,
	.only_listed = true,
	.event_ids = ids,
	.event_id_count = 1,
	.tracepoint = "t",
};

static void assert_encodes(enum ipc_collect command, struct ipc_session session, struct cursor expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	assert_int_equal(ipc_encode_collect(&out, command, &session), 0);
	assert_int_equal(out.size, expected.left);
	assert_memory_equal(out.data, expected.pos, out.size);
}

static int encode(struct ipc_provider one, bool user_events, uint32_t buffer_mb)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct ipc_session session = { user_events, buffer_mb, .providers = &one, .provider_count = 1 };
	return ipc_encode_collect(&out, IPC_COLLECT_5, &session);
}

static void oldest_collect_has_a_rundown_flag_and_no_filter(void **state)
{
	assert_encodes(IPC_COLLECT_2,
		       (struct ipc_session){
			       .buffer_mb = 2, .rundown_keywords = 0x18, .providers = &provider, .provider_count = 1 },
		       BYTES(MAGIC "\x39\0\2\3\0\0"
				   "\2\0\0\0\1\0\0\0\1\1\0\0\0"
				   "\x18\0\0\0\0\0\0\0\5\0\0\0\2\0\0\0A\0\0\0\0\0\0\0"));
}

static void user_events_collect_has_a_filter_and_one_tracepoint(void **state)
{
	assert_encodes(IPC_COLLECT_5,
		       (struct ipc_session){ .user_events = true, .providers = &provider, .provider_count = 1 },
		       BYTES(MAGIC "\x51\0\2\6\0\0"
				   "\1\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0"
				   "\x18\0\0\0\0\0\0\0\5\0\0\0\2\0\0\0A\0\0\0\0\0\0\0"
				   "\1\1\0\0\0\x8f\0\0\0"
				   "\2\0\0\0t\0\0\0\0\0\0\0"));
}

static void requests_that_crash_a_runtime_are_refused(void **state)
{
	struct ipc_provider all = provider;
	all.name = "*";
	assert_int_equal(encode(all, true, 0), -EINVAL);
	assert_int_equal(encode(provider, false, 0), -EINVAL);
	assert_int_equal(encode(provider, false, 1), 0);
	struct buffer out = { 0 };
	assert_int_equal(ipc_encode_enable_perf_map(&out, false), -EINVAL);
	assert_int_equal(out.size, 0);
}

static void request_larger_than_its_size_field_is_refused(void **state)
{
	CLEANUP(freep) char *arguments = xasprintf("%40000s", "");
	struct ipc_provider large = provider;
	large.arguments = arguments;
	assert_int_equal(encode(large, false, 1), -E2BIG);
}

static void error_reply_gives_its_code(void **state)
{
	struct cursor bytes = BYTES(MAGIC "\x18\0\xff\xff\0\0\x85\x13\x13\x80");
	assert_int_equal(ipc_reply_missing(cursor_over(bytes.pos, 21)), 3);
	struct ipc_reply reply;
	assert_int_equal(ipc_parse_reply(bytes, &reply), 0);
	assert_false(reply.ok);
	assert_int_equal(reply.error, IPC_UNKNOWN_COMMAND);
}

static void reply_smaller_than_its_header_is_malformed(void **state)
{
	assert_int_equal(ipc_reply_missing(BYTES(MAGIC "\x13\0\xff\0\0\0")), -EBADMSG);
}

static void process_info_gives_the_major_version(void **state)
{
	struct cursor payload = BYTES("pid.....cookie.........."
				      "\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\5\0\0\0"
				      "1\0"
				      "0\0.\0"
				      "2\0\0\0");
	struct ipc_process_info info;
	assert_int_equal(ipc_parse_process_info(payload, &info), 0);
	assert_int_equal(info.major_version, 10);
	payload.left--;
	assert_int_equal(ipc_parse_process_info(payload, &info), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(oldest_collect_has_a_rundown_flag_and_no_filter),
		cmocka_unit_test(user_events_collect_has_a_filter_and_one_tracepoint),
		cmocka_unit_test(requests_that_crash_a_runtime_are_refused),
		cmocka_unit_test(request_larger_than_its_size_field_is_refused),
		cmocka_unit_test(error_reply_gives_its_code),
		cmocka_unit_test(reply_smaller_than_its_header_is_malformed),
		cmocka_unit_test(process_info_gives_the_major_version),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
