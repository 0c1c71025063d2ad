#include "image/debug_file.h"

#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/file.h"
#include "base/memory_budget.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (512 << 20)
#define MAX_UNPACKED_SIZE (64 << 20)
#define MAX_DECODER_MEMORY (80 << 20) // Enough for xz -9.
#define CHUNK_SIZE (32 << 10)

struct debug_query {
	const struct debug_search *search;
	const char *build_id;
	uint32_t crc; // From .gnu_debuglink. It is compared only if there is no build id.
};

static bool has_crc(const struct elf_file *file, uint32_t expected)
{
	if (file->size > MAX_CHECKSUMMED_SIZE)
		return false;
	uint32_t crc = 0;
	uint8_t chunk[CHUNK_SIZE];
	for (uint64_t offset = 0; offset < file->size; offset += sizeof(chunk)) {
		size_t size = MIN(sizeof(chunk), file->size - offset);
		if (file_read_at(file->fd, chunk, size, offset) < 0)
			return false;
		crc = crc32(crc, chunk, size);
	}
	return crc == expected;
}

// Returns a descriptor for the path in the first root where it is the right debug file, or -ENOENT. Frees the path.
static int open_if_matching(const struct debug_query *query, char *path)
{
	int found = -ENOENT;
	for (size_t i = 0; i < query->search->root_count && found < 0; i++) {
		CLEANUP(closep) int fd = file_open_in_root(query->search->root_fds[i], path, 0);
		CLEANUP(elf_file_close) struct elf_file file = { 0 };
		struct error ignored;
		if (fd < 0 || elf_file_open(fd, &file, &ignored) < 0 || !elf_file_section_of_type(&file, SHT_SYMTAB))
			continue;
		if (*query->build_id ? strcmp(file.build_id, query->build_id) == 0 : has_crc(&file, query->crc))
			found = TAKE_FD(fd);
	}
	free(path);
	return found;
}

static int find_by_debug_link(const struct elf_file *file, struct debug_query *query)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor link = elf_file_read_section(file, elf_file_section_named(file, ".gnu_debuglink"), &bytes);
	const char *name = cursor_string(&link);
	size_t length = strlen(name);
	cursor_skip(&link, ALIGN_UP(length + 1, 4) - (length + 1));
	query->crc = cursor_u32(&link);
	const char *path = query->search->path;
	if (link.overrun || !path || length > NAME_MAX || strchr(name, '/'))
		return -ENOENT;

	const char *slash = strrchr(path, '/');
	int folder_length = slash ? slash - path : 0;
	int fd = open_if_matching(query, xasprintf("%.*s/%s", folder_length, path, name));
	if (fd < 0)
		fd = open_if_matching(query, xasprintf("%.*s/.debug/%s", folder_length, path, name));
	if (fd < 0)
		fd = open_if_matching(query, xasprintf(DEBUG_FOLDER "/%.*s/%s", folder_length, path, name));
	return fd;
}

int debug_file_find(const struct elf_file *file, const struct debug_search *search)
{
	struct debug_query query = { .search = search, .build_id = file->build_id };
	const char *id = file->build_id;
	int fd = *id ? open_if_matching(&query, xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2))
		     : -ENOENT;
	return fd >= 0 ? fd : find_by_debug_link(file, &query);
}

int debug_file_unpack(const struct elf_file *file)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor packed = elf_file_read_section(file, elf_file_section_named(file, ".gnu_debugdata"), &bytes);
	if (!packed.left)
		return -ENOENT;
	CLEANUP(closep) int fd = memfd_create("minidebuginfo", MFD_CLOEXEC);
	CLEANUP(lzma_end) lzma_stream stream = { .next_in = packed.pos, .avail_in = packed.left };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	while (fd >= 0 && status == LZMA_OK && stream.total_out < MAX_UNPACKED_SIZE) {
		// The file is in memory, and so is the decoder's copy of it.
		if (!memory_has_room_for_table(stream.total_out))
			return -ENOMEM;
		uint8_t chunk[CHUNK_SIZE];
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = lzma_code(&stream, LZMA_FINISH);
		if (file_write_all(fd, chunk, sizeof(chunk) - stream.avail_out) < 0)
			return -ENOENT;
	}
	return status == LZMA_STREAM_END ? TAKE_FD(fd) : -ENOENT;
}
