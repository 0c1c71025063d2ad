// The input is a file, which is read, unwound, named, and searched for the names of ActivitySources.
// Small assemblies of the shared framework make good seeds.
#include <sys/mman.h>

#include "base/file.h"
#include "dotnet/span_filter.h"
#include "symbolize/r2r_names.h"
#include "unwind/r2r_rule.h"

#define PROBES 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("image", MFD_CLOEXEC);
	struct r2r_image *image;
	struct pe_file pe;
	struct error err;
	if (file_write_all(fd, data, size) < 0 || !pe_file_open_bytes(cursor_over(data, size), size % 2, &pe))
		return 0;
	struct source_names sources = { .patterns = &(struct buffer){ (uint8_t[]){ "S*" }, .size = sizeof("S*") } };
	bool is_cut;
	source_names_search(&sources, &pe);
	free(source_names_widen(&sources, FILTER_START "\"", 4096, &is_cut));
	source_names_free(&sources);
	if (r2r_image_create(&pe, &image, &err) < 0)
		return 0;
	struct r2r_names *names = r2r_names_create(image, &pe, &(struct r2r_place){ fd, -1, "image" });
	for (uint64_t offset = 0, start, end; offset < size; offset += size / PROBES + 1) {
		r2r_rule(image, offset,
			 &(struct code_point){ true, data + offset, MIN(size - offset, MANAGED_CODE_PEEK) });
		CLEANUP(method_name_free) struct method_name name = { 0 };
		if (r2r_find_method(names, offset, &start, &end))
			r2r_name_method(names, start, &name);
	}
	r2r_names_destroy(names);
	r2r_image_destroy(image);
	return 0;
}
