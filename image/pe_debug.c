#include "image/pe_debug.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/inflate.h"

#define ENTRY_SIZE 28
#define MAX_ENTRIES 32
#define ENTRY_CODE_VIEW 2
#define ENTRY_EMBEDDED_PDB 17
#define ENTRY_PDB_CHECKSUM 19
#define PORTABLE_VERSION 0x504d
#define CODE_VIEW_MAGIC 0x53445352 // "RSDS"
#define EMBEDDED_MAGIC 0x4244504d  // "MPDB"
#define MAX_ALGORITHM_LENGTH 16
#define MAX_DIGEST_SIZE 64

static void parse_code_view(struct cursor c, struct pdb_reference *reference)
{
	uint32_t magic = cursor_u32(&c);
	const uint8_t *signature = cursor_take(&c, GUID_SIZE, 1);
	uint32_t age = cursor_u32(&c);
	const char *path = cursor_string(&c);
	if (c.overrun || !signature || magic != CODE_VIEW_MAGIC)
		return;
	memcpy(reference->signature, signature, GUID_SIZE);
	reference->age = age;
	snprintf(reference->path, sizeof(reference->path), "%s", path);
}

static void parse_checksum(struct cursor c, char checksum[PDB_CHECKSUM_SIZE])
{
	const char *algorithm = cursor_string(&c);
	size_t length = 0;
	while (isalnum((unsigned char)algorithm[length]))
		length++;
	if (!length || algorithm[length] || length > MAX_ALGORITHM_LENGTH || c.left > MAX_DIGEST_SIZE)
		return;
	length = snprintf(checksum, PDB_CHECKSUM_SIZE, "%s:", algorithm);
	while (c.left)
		length += snprintf(checksum + length, PDB_CHECKSUM_SIZE - length, "%02x", cursor_u8(&c));
}

void pe_debug_read(const struct pe_file *pe, struct pdb_reference *ret)
{
	*ret = (struct pdb_reference){ 0 };
	CLEANUP(buffer_free) struct buffer entries = { 0 }, data = { 0 };
	pe_file_read(pe, (struct pe_range){ pe->debug.rva, MIN(pe->debug.size, MAX_ENTRIES * ENTRY_SIZE) }, &entries);
	bool is_portable = false;
	for (struct cursor c = pe_bytes(&entries); c.left >= ENTRY_SIZE;) {
		cursor_skip(&c, 10); // Flags, time, major version.
		uint16_t version = cursor_u16(&c);
		uint32_t type = cursor_u32(&c), size = cursor_u32(&c), rva = cursor_u32(&c);
		cursor_skip(&c, 4); // The offset in the file.
		struct pe_range head = { rva, MIN(size, PDB_PATH_SIZE) };
		// A ReadyToRun image may first name a PDB for its machine code.
		if (type == ENTRY_CODE_VIEW && !is_portable && pe_file_read(pe, head, &data)) {
			parse_code_view(pe_bytes(&data), ret);
			is_portable = version == PORTABLE_VERSION;
		} else if (type == ENTRY_PDB_CHECKSUM && pe_file_read(pe, head, &data)) {
			parse_checksum(pe_bytes(&data), ret->checksum);
		} else if (type == ENTRY_EMBEDDED_PDB) {
			ret->embedded = (struct pe_range){ rva, size };
		}
	}
}

int pe_debug_read_embedded(const struct pe_file *pe, struct pe_range embedded, size_t max_size, struct buffer *out)
{
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	if (embedded.size > max_size)
		return -EFBIG;
	pe_file_read(pe, embedded, &packed);
	struct cursor c = pe_bytes(&packed);
	uint32_t magic = cursor_u32(&c), size = cursor_u32(&c);
	if (c.overrun || magic != EMBEDDED_MAGIC)
		return -EBADMSG;
	return size > max_size ? -EFBIG : inflate_exactly(c, size, out);
}
