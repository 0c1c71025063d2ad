// Real images are tested end to end; this is input that no compiler emits.
#include "image/r2r_image.h"

#include <fcntl.h>

#include "image/bundle.h"
#include "tests/unit/unit.h"

static void program_without_a_bundle_holds_no_image(void **state)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct r2r_image *image;
	struct error err;
	assert_int_equal(r2r_image_create(fd, 0x10000, &image, &err), -ENOEXEC);
	assert_string_equal(err.cause, "no ReadyToRun code at offset 65536");
}

static void bundle_is_searched_within_its_manifest(void **state)
{
	// Version 6.0, three files of which the last is cut off, an empty id, and the settings.
	static const uint8_t head[13 + 40] = { 6, [8] = 3 };
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	buffer_put(&bundle.manifest, head, sizeof(head));
	for (uint64_t compressed = 0; compressed < 3; compressed++) {
		buffer_put(&bundle.manifest, (uint64_t[]){ 0x1000, 0x200, compressed % 2 }, 3 * sizeof(uint64_t));
		buffer_printf(&bundle.manifest, "\1\5%c.dll", (int)('A' + compressed));
	}
	bundle.manifest.size--;
	uint64_t offset;
	assert_true(bundle_find_assembly(&bundle, "A", &offset));
	assert_int_equal(offset, 0x1000);
	assert_false(bundle_find_assembly(&bundle, "B", &offset));
	assert_false(bundle_find_assembly(&bundle, "C", &offset));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(program_without_a_bundle_holds_no_image),
		cmocka_unit_test(bundle_is_searched_within_its_manifest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
