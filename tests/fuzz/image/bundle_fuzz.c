// The manifest of a single-file app.
#include "image/bundle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bundle bundle = { .manifest = { .data = (uint8_t *)data, .size = size } };
	uint64_t offset, config_size;
	bundle_find_runtime_config(&bundle, &offset, &config_size);
	bundle_find_assembly(&bundle, "App", &offset);
	return 0;
}
