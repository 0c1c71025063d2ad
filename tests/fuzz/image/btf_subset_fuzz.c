// The input is the types and the texts of BTF, half and half. Types named "a" are wanted.
#include <linux/btf.h>

#include "image/btf_subset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(map_free) struct map names = { 0 };
	map_put(&names, btf_subset_key("a", 1), &names);
	struct btf_header header = { BTF_MAGIC,
				     BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = size / 8 * 4,
				     .str_off = size / 2,
				     .str_len = size - size / 2 };
	CLEANUP(buffer_free) struct buffer whole = { 0 }, subset = { 0 }, again = { 0 };
	buffer_put(&whole, &header, sizeof(header));
	buffer_put(&whole, data, size);
	if (btf_subset_put(&subset, cursor_over(whole.data, whole.size), &names) &&
	    !btf_subset_put(&again, cursor_over(subset.data, subset.size), &names))
		abort();
	btf_subset_put(&again, cursor_over(data, size), &names);
	return 0;
}
