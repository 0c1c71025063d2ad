#include "image/assembly_file.h"

#include <inttypes.h>

#include "base/file.h"

#define MAX_UNPACKED_SIZE (256 << 20) // A composite image can hold all of .NET and ASP.NET Core.

bool assembly_file_open(int root_fd, const char *path, struct assembly_file *file)
{
	int fd = file_open_in_root(root_fd, path, 0);
	if (fd < 0)
		return false;
	file->owns_fd = true;
	return pe_file_open(fd, 0, &file->pe);
}

static int unpack(int program_fd, const struct bundle_file *bundled, struct assembly_file *file)
{
	int rc = bundle_read_file(program_fd, bundled, MAX_UNPACKED_SIZE, &file->unpacked);
	if (rc < 0)
		return rc;
	return pe_file_open_bytes(pe_bytes(&file->unpacked), bundle_unpacked_offset(bundled), &file->pe) ? 0 : -EBADMSG;
}

bool assembly_file_open_bundled(int program_fd, const struct bundle_file *bundled, struct assembly_file *file)
{
	return bundled->compressed_size ? unpack(program_fd, bundled, file) == 0
					: pe_file_open(program_fd, bundled->offset, &file->pe);
}

int assembly_file_open_mapped(int fd, uint64_t mapping_offset, struct assembly_file *file, struct error *err)
{
	if (pe_file_find(fd, mapping_offset, &file->pe))
		return 0;
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	struct bundle_file bundled;
	if (!bundle_offset_is_unpacked(mapping_offset) || !bundle_read(fd, &bundle) ||
	    !bundle_find_unpacked(&bundle, mapping_offset, &bundled))
		return error_say(err, ERROR_INPUT, -ENOEXEC, "no ReadyToRun code at offset %" PRIu64, mapping_offset);
	int rc = unpack(fd, &bundled, file);
	if (rc < 0)
		return error_say(err, ERROR_INPUT, rc, "a compressed assembly in it is %s",
				 rc == -EFBIG ? "too large" : "damaged");
	return 0;
}

void assembly_file_close(struct assembly_file *file)
{
	if (file->owns_fd)
		closep(&file->pe.fd);
	buffer_free(&file->unpacked);
	*file = (struct assembly_file){ 0 };
}
