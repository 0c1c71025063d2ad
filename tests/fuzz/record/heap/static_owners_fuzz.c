// The input is an assembly, and also a list of fields: a letter for each, and one for its object's type.
#include "image/r2r_directory.h"
#include "record/heap/static_owners.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(static_owners_free) struct static_owners owners = { 0 };
	struct pe_file pe;
	struct cli_metadata *metadata = pe_file_open_bytes(cursor_over(data, size), 0, &pe)
						? cli_metadata_create_with_fields(&pe, r2r_find_metadata(&pe))
						: NULL;
	if (metadata)
		static_owners_add_assembly(&owners, metadata);
	cli_metadata_destroy(metadata);
	for (size_t i = 0; i + 2 < MIN(size, 300); i += 3) {
		char name[] = { (char)data[i], 0 }, type[] = { (char)data[i + 1], (char)data[i + 2], 0 };
		static_owners_name_type(&owners, i, type);
		if (data[i + 1] & 1)
			static_owners_declare(&owners, "A", name, type);
		else
			static_owners_list(&owners, i, name, i);
	}
	static_owners_match(&owners);
	return 0;
}
