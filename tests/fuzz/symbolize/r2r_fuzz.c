// The input is a file. Small assemblies of the shared framework make good seeds.
#include <sys/mman.h>

#include "base/file.h"
#include "symbolize/r2r.h"

#define PROBES 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("image", MFD_CLOEXEC);
	struct r2r_image *image;
	struct error err;
	if (file_write_all(fd, data, size) < 0 || r2r_create(fd, 0, &image, &err) < 0)
		return 0;
	for (uint64_t offset = 0, start, end; offset < size; offset += size / PROBES + 1) {
		r2r_rule(image, offset,
			 &(struct code_point){ true, data + offset, MIN(size - offset, MANAGED_CODE_PEEK) });
		CLEANUP(method_name_free) struct method_name name = { 0 };
		if (r2r_find_method(image, offset, &start, &end))
			r2r_name_method(image, start, &name);
	}
	r2r_destroy(image);
	return 0;
}
