// The input is the manifest of a single-file app, and then a compressed file in one.
#include "image/assembly_file.h"
#include "image/packed_images.h"
#include "tests/unit/image/bundle_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bundle bundle = { .manifest = { .data = (uint8_t *)data, .size = size } };
	uint64_t offset, config_size;
	struct bundle_file bundled;
	bundle_find_runtime_config(&bundle, &offset, &config_size);
	if (bundle_find_file(&bundle, "App.dll", &bundled))
		bundle_find_unpacked(&bundle, bundle_unpacked_offset(&bundled), &bundled);

	CLEANUP(closep)
	int fd = bundle_fixture_create(&(struct bundled_bytes){ "App.dll", cursor_over(data, size) }, 1);
	CLEANUP(packed_images_free) struct packed_images images = { 0 };
	packed_images_read(fd, &images);
	if (!images.count)
		return 0;
	struct pe_section code = images.items[0].code;
	packed_images_find(&images, fd, (struct range){ code.range.rva, (uint64_t)code.range.rva + code.range.size },
			   &offset);
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	if (assembly_file_open_mapped(fd, code.file_offset, &file, &(struct error){ 0 }) == 0)
		pe_file_read(&file.pe, code.range, &bytes);
	return 0;
}
