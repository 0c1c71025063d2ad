// The input is a PDB followed by its id, or an assembly that embeds its PDB.
#include "symbolize/portable_pdb.h"

#include <sys/mman.h>

#include "base/file.h"
#include "image/pe_debug.h"

#define METHOD_COUNT 64
#define RUN_COUNT 16
#define MAX_EMBEDDED_SIZE (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_lines(struct cursor bytes, const uint8_t *id)
{
	CLEANUP(portable_pdb_destroyp) struct portable_pdb *pdb = NULL;
	struct error err;
	if (portable_pdb_create(bytes, id, &pdb, &err) < 0)
		return;
	for (uint32_t row = 0; row < METHOD_COUNT; row++) {
		CLEANUP(line_map_free) struct line_map map = { 0 };
		for (uint32_t i = 0; i < RUN_COUNT; i++)
			*ARRAY_PUSH(map.runs, map.count, map.capacity) =
				(struct line_run){ i, .il_offset = i * i % 101 };
		portable_pdb_add_lines(pdb, 0x06000000 | row, &map);
		for (size_t i = 0; i < map.count; i++)
			if (map.runs[i].line && map.runs[i].file >= map.file_count)
				abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < GUID_SIZE)
		return 0;
	read_lines(cursor_over(data, size - GUID_SIZE), data + size - GUID_SIZE);

	CLEANUP(closep) int fd = *data == 'M' ? memfd_create("assembly", MFD_CLOEXEC) : -1;
	struct pe_file pe;
	if (fd < 0 || file_write_all(fd, data, size) < 0 || !pe_file_open(fd, 0, &pe))
		return 0;
	struct pdb_reference reference;
	pe_debug_read(&pe, &reference);
	CLEANUP(buffer_free) struct buffer embedded = { 0 };
	if (pe_debug_read_embedded(&pe, reference.embedded, MAX_EMBEDDED_SIZE, &embedded) == 0)
		read_lines(pe_bytes(&embedded), reference.signature);
	return 0;
}
