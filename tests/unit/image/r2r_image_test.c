// Real images are tested end to end; this is input that no compiler emits.
#include "image/r2r_image.h"

#include <fcntl.h>

#include "image/assembly_file.h"
#include "image/packed_images.h"
#include "tests/unit/image/bundle_fixture.h"
#include "tests/unit/unit.h"

static void program_without_a_bundle_holds_no_image(void **state)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	struct error err;
	assert_int_equal(assembly_file_open_mapped(fd, 0x10000, &file, &err), -ENOEXEC);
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
	struct bundle_file file;
	assert_true(bundle_find_file(&bundle, "A.dll", &file));
	assert_int_equal(file.offset, 0x1000);
	assert_false(bundle_find_unpacked(&bundle, bundle_unpacked_offset(&file), &file));
	assert_true(bundle_find_file(&bundle, "B.dll", &file));
	assert_true(bundle_find_unpacked(&bundle, bundle_unpacked_offset(&file) - 1, &file));
	assert_int_equal(file.index, 1);
	assert_false(bundle_find_file(&bundle, "C.dll", &file));
}

#define CODE_RVA 0x10200
#define CODE_AT 0x200
#define CODE_SIZE 0x1e00
#define PAGE_OF_CODE (CODE_RVA - CODE_RVA % getpagesize())

// Images of one shape, which differ in their time stamps alone.
static void make_image(struct buffer *out, uint8_t stamp)
{
	uint8_t bytes[CODE_AT + CODE_SIZE] = {
		'M', 'Z', [0x3c] = 0x80, [0x80] = 'P', 'E', [0x86] = 1, [0x88] = stamp, [0x94] = 240, [0x98] = 0x0b, 2
	};
	const uint32_t section[] = { CODE_RVA, CODE_SIZE, CODE_AT, 0, 0, 0, 0x60000020 };
	memcpy(bytes + 0x98 + 240 + 12, section, sizeof(section));
	buffer_put(out, bytes, sizeof(bytes));
}

// Stamps 1, 2, 3 and 3.
static int make_compressed_app(void)
{
	struct buffer images[4] = { 0 };
	struct bundled_bytes files[ARRAY_SIZE(images)];
	for (size_t i = 0; i < ARRAY_SIZE(images); i++) {
		make_image(&images[i], MIN(i + 1, 3));
		files[i] = (struct bundled_bytes){ "A.dll", pe_bytes(&images[i]) };
	}
	int fd = bundle_fixture_create(files, ARRAY_SIZE(files));
	for (size_t i = 0; i < ARRAY_SIZE(images); i++)
		buffer_free(&images[i]);
	return fd;
}

static bool find_unpacked(int program_fd, uint8_t stamp, uint64_t size, uint64_t *offset)
{
	const uint64_t base = 0x40000;
	CLEANUP(buffer_free) struct buffer image = { 0 };
	make_image(&image, stamp);
	CLEANUP(closep) int memory_fd = memfd_create("memory", MFD_CLOEXEC);
	assert_int_equal(pwrite(memory_fd, image.data, CODE_AT, base), CODE_AT);
	CLEANUP(packed_images_free) struct packed_images images = { 0 };
	packed_images_read(program_fd, &images);
	return packed_images_find(&images, memory_fd, (struct range){ base + PAGE_OF_CODE, base + PAGE_OF_CODE + size },
				  offset);
}

static void unpacked_code_leads_to_the_image_with_its_headers(void **state)
{
	CLEANUP(closep) int fd = make_compressed_app();
	uint64_t offset;
	assert_true(find_unpacked(fd, 2, 0x2000, &offset));
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	struct error err;
	assert_int_equal(assembly_file_open_mapped(fd, offset, &file, &err), 0);
	assert_int_equal(file.unpacked.data[0x88], 2);
	uint32_t rva;
	assert_true(pe_rva_of_offset(&file.pe.layout, offset + CODE_RVA - PAGE_OF_CODE, &rva));
	assert_int_equal(rva, CODE_RVA);
}

static void other_or_ambiguous_memory_is_no_unpacked_code(void **state)
{
	CLEANUP(closep) int fd = make_compressed_app();
	uint64_t offset;
	assert_false(find_unpacked(fd, 9, 0x2000, &offset));
	assert_false(find_unpacked(fd, 2, 0x100000, &offset));
	assert_false(find_unpacked(fd, 3, 0x2000, &offset));
}

static void damaged_compressed_image_is_refused(void **state)
{
	CLEANUP(closep) int fd = make_compressed_app();
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	struct bundle_file first = { 0 };
	assert_true(bundle_read(fd, &bundle) && bundle_find_file(&bundle, "A.dll", &first));
	assert_int_equal(pwrite(fd, "\xff", 1, first.offset), 1);
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	struct error err;
	assert_int_equal(assembly_file_open_mapped(fd, bundle_unpacked_offset(&first), &file, &err), -EBADMSG);
	assert_string_equal(err.cause, "a compressed assembly in it is damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(program_without_a_bundle_holds_no_image),
		cmocka_unit_test(bundle_is_searched_within_its_manifest),
		cmocka_unit_test(unpacked_code_leads_to_the_image_with_its_headers),
		cmocka_unit_test(other_or_ambiguous_memory_is_no_unpacked_code),
		cmocka_unit_test(damaged_compressed_image_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
