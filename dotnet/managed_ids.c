#include "dotnet/managed_ids.h"

#include <fcntl.h>
#include <jansson.h>

#include "base/alloc.h"
#include "base/file.h"
#include "linux/maps.h"
#include "linux/process_memory.h"

#define MAGIC "DNCCDAC"
#define MAX_MAPS_SIZE (16 << 20)
#define MAX_DATA_SIZE (1 << 20) // Of a mapping that is searched.
#define MAX_SEARCHED_SIZE (8 << 20)
#define MAX_JSON_SIZE (256 << 10)
#define MAX_OFFSET 4096
#define MAX_THREADS 32768

struct contract_descriptor {
	char magic[sizeof(MAGIC)];
	uint32_t flags, json_size;
	uint64_t json;
	uint32_t pointer_count, padding;
	uint64_t pointers;
};

// The waiters of one lock come one after another, so each job thread remembers its last runtime.
static __thread struct known_runtime {
	pid_t pid;
	uint64_t descriptor, pointers;
	bool has_managed_ids;
	struct thread_list_layout layout;
} known;

static bool read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	return process_memory_read(pid, address, bytes, size) == (ssize_t)size;
}

// 0 if it cannot be read.
static uint64_t read_word(pid_t pid, uint64_t address)
{
	uint64_t word;
	return read_memory(pid, address, &word, sizeof(word)) ? word : 0;
}

// A value may be the first of an array, before its type. So is the index of a pointer, once more.
static bool take_number(const json_t *object, const char *key, uint32_t *ret)
{
	const json_t *value = json_object_get(object, key);
	for (int depth = 0; depth < 2 && json_is_array(value); depth++)
		value = json_array_get(value, 0);
	*ret = json_integer_value(value);
	return json_is_integer(value) && json_integer_value(value) >= 0 && json_integer_value(value) < MAX_OFFSET;
}

bool thread_list_layout_parse(struct cursor json, struct thread_list_layout *ret)
{
	json_t *root = json_loadb((const char *)json.pos, json.left, JSON_DISABLE_EOF_CHECK, NULL);
	const json_t *types = json_object_get(root, "types"), *thread = json_object_get(types, "Thread");
	bool is_known = json_object_get(json_object_get(types, "SyncBlock"), "Lock") &&
			take_number(json_object_get(root, "globals"), "ThreadStore", &ret->store_index) &&
			take_number(json_object_get(types, "ThreadStore"), "FirstThreadLink", &ret->first_thread) &&
			take_number(thread, "LinkNext", &ret->next) && take_number(thread, "Id", &ret->managed_id) &&
			take_number(thread, "OSId", &ret->tid);
	json_decref(root);
	return is_known;
}

// It lies in the data of libcoreclr.so, or of a single-file app, whose mappings come first.
static uint64_t find_descriptor(pid_t pid)
{
	CLEANUP(freep) char *path = xasprintf("/proc/%d/maps", pid);
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	CLEANUP(buffer_free) struct buffer data = { 0 };
	if (file_read_all(AT_FDCWD, path, MAX_MAPS_SIZE, &maps) < 0)
		return 0;
	char *text = (char *)buffer_string(&maps);
	uint64_t program = 0, size_left = MAX_SEARCHED_SIZE;
	for (struct mapping mapping; maps_next(&text, &mapping);) {
		uint64_t size = mapping.end - mapping.start;
		program = program ?: mapping.file.inode;
		if (mapping.executable || !mapping.offset || size > MIN(MAX_DATA_SIZE, size_left) ||
		    (mapping.file.inode != program && !strstr(mapping.path, "/libcoreclr.so")))
			continue;
		size_left -= size;
		uint8_t *bytes = buffer_reserve(&data, size);
		const uint8_t *found =
			read_memory(pid, mapping.start, bytes, size) ? memmem(bytes, size, MAGIC, sizeof(MAGIC)) : NULL;
		if (found)
			return mapping.start + (found - bytes);
	}
	return 0;
}

static bool read_descriptor(pid_t pid, uint64_t address, struct contract_descriptor *ret)
{
	return read_memory(pid, address, ret, sizeof(*ret)) && memcmp(ret->magic, MAGIC, sizeof(MAGIC)) == 0 &&
	       ret->json_size <= MAX_JSON_SIZE;
}

static void learn_runtime(pid_t pid)
{
	struct contract_descriptor descriptor;
	if (known.pid == pid && read_descriptor(pid, known.descriptor, &descriptor))
		return;
	known = (struct known_runtime){ pid, .descriptor = find_descriptor(pid) };
	if (!read_descriptor(pid, known.descriptor, &descriptor))
		return;
	CLEANUP(freep) void *json = xmalloc(descriptor.json_size + 1);
	known.pointers = descriptor.pointers;
	known.has_managed_ids = read_memory(pid, descriptor.json, json, descriptor.json_size) &&
				thread_list_layout_parse(cursor_over(json, descriptor.json_size), &known.layout);
}

pid_t lock_owner_inner_tid(pid_t pid, uint32_t owner_id)
{
	learn_runtime(pid);
	if (!known.has_managed_ids)
		return owner_id;
	const struct thread_list_layout *layout = &known.layout;
	uint64_t store = read_word(pid, read_word(pid, known.pointers + layout->store_index * sizeof(uint64_t)));
	uint64_t thread = read_word(pid, store + layout->first_thread);
	for (size_t i = 0; thread && i < MAX_THREADS; i++, thread = read_word(pid, thread + layout->next))
		if ((uint32_t)read_word(pid, thread + layout->managed_id) == owner_id)
			return read_word(pid, thread + layout->tid);
	return 0;
}
