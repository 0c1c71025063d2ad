#include "fetch/store_key.h"
#include "fetch/url.h"
#include "tests/unit/unit.h"

// 497b72f6-390a-44fc-878e-5a2d63b6cc4b
static const uint8_t signature[GUID_SIZE] = { 0xf6, 0x72, 0x7b, 0x49, 0x0a, 0x39, 0xfc, 0x44,
					      0x87, 0x8e, 0x5a, 0x2d, 0x63, 0xb6, 0xcc, 0x4b };

#define PDB(name, checksum) (&(struct debug_file_request){ DEBUG_FILE_PDB, name, NULL, signature, checksum })
#define ELF(name, id) (&(struct debug_file_request){ DEBUG_FILE_ELF, name, .build_id = (id) })

static void keys_are_those_of_symbol_servers(void **state)
{
	struct store_key key;
	assert_true(store_key_make(PDB("Shop.pdb", "SHA256:09af"), &key));
	assert_string_equal(key.path, "shop.pdb/497b72f6390a44fc878e5a2d63b6cc4bFFFFFFFF/shop.pdb");
	assert_string_equal(key.checksum, "SHA256:09af");
	assert_true(store_key_make(ELF("libc.so", "0123456789ABCDEF0123456789abcdef01234567"), &key));
	assert_string_equal(key.path, "_.debug/elf-buildid-sym-0123456789abcdef0123456789abcdef01234567/_.debug");
	assert_true(store_key_make(ELF("", "0123456789abcdef"), &key));
	assert_string_equal(key.path, "_.debug/elf-buildid-sym-0123456789abcdef000000000000000000000000/_.debug");
}

static void a_name_from_a_trace_cannot_steer_a_path_or_a_request(void **state)
{
	struct store_key key;
	static const char *const names[] = { "", ".", "..", ".absent", "../a.pdb", "a\\b.pdb", "a\r\nHost: b" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_false(store_key_make(PDB(names[i], ""), &key));
		assert_true(store_key_make(ELF(names[i], "abcd"), &key));
		assert_string_equal(store_key_label(&key), "abcd");
	}
	assert_false(store_key_make(ELF("a.so", "../../ab"), &key));
	assert_false(store_key_make(ELF("a.so", "ab"), &key));
	assert_true(store_key_make(PDB("A ?#%é", "SHA256:0\r\nHost: b"), &key));
	assert_string_equal(key.path,
			    "a%20%3F%23%25%C3%A9/497b72f6390a44fc878e5a2d63b6cc4bFFFFFFFF/a%20%3F%23%25%C3%A9");
	assert_string_equal(key.checksum, "");
}

static void a_url_is_shown_without_its_secrets(void **state)
{
	static const char *const cases[][2] = {
		{ "https://host:8443/symbols/", "https://host:8443/symbols/" },
		{ "HTTP://ann:p@ss@host/a?sig=1#b", "HTTP://host/a" },
		{ "https://ann:pa/ss@host/a", "https://[hidden]" },
		{ "https://host/a?user=ann@host&sig=1", "https://[hidden]" },
		{ "ann:pass@host", "host" },
		{ "srv*cache*https://ann:pass@host", "[hidden]" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *shown = url_without_secrets(cases[i][0]);
		assert_string_equal(shown, cases[i][1]);
	}
}

static void a_url_needs_a_host_of_its_own(void **state)
{
	static const char *const lacking[] = { "https://", "http:///symbols", "https://?sig=1", "http://a:b@/",
					       "http://:80" };
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		assert_false(url_has_host(lacking[i]));
	assert_true(url_has_host("http://[::1]:80"));
	assert_true(url_has_host("https://:p@ss@host/a@"));
}

static void a_file_goes_between_the_path_and_the_query(void **state)
{
	CLEANUP(freep) char *url = url_of_file("https://host/a//?sig=1/2#b", "c/d");
	assert_string_equal(url, "https://host/a/c/d?sig=1/2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_those_of_symbol_servers),
		cmocka_unit_test(a_name_from_a_trace_cannot_steer_a_path_or_a_request),
		cmocka_unit_test(a_url_is_shown_without_its_secrets),
		cmocka_unit_test(a_url_needs_a_host_of_its_own),
		cmocka_unit_test(a_file_goes_between_the_path_and_the_query),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
