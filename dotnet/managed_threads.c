// The offsets differ between builds of the runtime and of libc, and no table gives them all. They are found by what
// must lie at the end of the way: a structure that has the thread's id, and a handle to an object that points back.
#include "dotnet/managed_threads.h"

#include <stdint.h>
#include <string.h>

#include "base/macros.h"
#include "linux/process_memory.h"

#define TABLE_WORDS 64
#define BLOCK_WORDS 256
#define NATIVE_THREAD_WORDS 256
#define MANAGED_THREAD_WORDS 12
#define MAX_READS 50000

// Returns how many bytes it read. The rest become zeros.
static size_t read_memory(const struct managed_thread *thread, void *to, size_t size, __u64 address)
{
	memset(to, 0, size);
	ssize_t got = process_memory_read(thread->tid, address, to, size);
	return MAX(got, 0);
}

static long read_thread_memory(const struct managed_thread *thread, void *to, __u32 size, __u64 address)
{
	return read_memory(thread, to, size, address) == size ? 0 : -1;
}

#include "bpf/managed_context.h"

bool managed_thread_activity(const struct managed_thread *thread, __u32 id[4])
{
	return thread->layout.handle && read_thread_activity(thread, id);
}

struct layout_search {
	const struct managed_thread *threads;
	size_t count;
	size_t read_count;
};

// Reads words at what may be a pointer. False if it is none.
static bool follow(struct layout_search *search, const struct managed_thread *thread, __u64 address, __u64 *words,
		   size_t count)
{
	return address >= 65536 && !(address >> 48) && address % sizeof(*words) == 0 &&
	       search->read_count++ < MAX_READS && read_memory(thread, words, count * sizeof(*words), address);
}

// A small id, as in a container, is also in other fields of some threads, but not of all.
static bool find_tid(struct layout_search *search, struct context_layout *layout)
{
	bool differs[NATIVE_THREAD_WORDS] = { false };
	size_t thread_count = 0;
	for (size_t i = 0; i < search->count; i++) {
		struct managed_thread thread = search->threads[i];
		thread.layout = *layout;
		__u64 words[NATIVE_THREAD_WORDS];
		if (!follow(search, &thread, native_thread_of(&thread), words, ARRAY_SIZE(words)))
			continue;
		thread_count++;
		for (size_t at = 0; at < ARRAY_SIZE(words); at++)
			differs[at] |= words[at] != thread.inner_tid;
	}
	const bool *same = memchr(differs, false, sizeof(differs));
	layout->tid = same ? (same - differs) * sizeof(__u64) : 0;
	return same && thread_count > 1;
}

static bool find_handle(struct layout_search *search, const struct managed_thread *thread, __u64 native,
			struct context_layout *layout)
{
	__u64 words[NATIVE_THREAD_WORDS], managed, fields[MANAGED_THREAD_WORDS];
	if (!follow(search, thread, native, words, ARRAY_SIZE(words)))
		return false;
	bool has_tid = false;
	for (size_t at = 0; at < ARRAY_SIZE(words); at++)
		has_tid |= words[at] == thread->inner_tid;
	for (size_t at = 1; has_tid && at < ARRAY_SIZE(words); at++) {
		if (!follow(search, thread, words[at], &managed, 1) ||
		    !follow(search, thread, managed, fields, ARRAY_SIZE(fields)))
			continue;
		// Native structures point back too, but their first word is no type that is as large as they are.
		size_t size = object_size(thread, managed);
		for (size_t field = 2; size <= sizeof(fields) && (field + 1) * sizeof(__u64) < size; field++) {
			if (fields[field] == native) {
				layout->handle = at * sizeof(__u64);
				layout->back_pointer = field * sizeof(__u64);
				return true;
			}
		}
	}
	return false;
}

// The least offset comes first, since a greater one may lie beyond its block, in whatever this thread has there.
static bool search_blocks(struct layout_search *search, const struct managed_thread *thread,
			  struct context_layout *layout)
{
	__u64 table[TABLE_WORDS], blocks[TABLE_WORDS][BLOCK_WORDS];
	if (!follow(search, thread, read_thread_word(thread, thread->thread_pointer + layout->table), table,
		    TABLE_WORDS))
		return false;
	bool is_block[TABLE_WORDS];
	for (size_t i = 0; i < TABLE_WORDS; i++)
		is_block[i] = follow(search, thread, table[i], blocks[i], BLOCK_WORDS);
	for (size_t at = 0; at < BLOCK_WORDS; at++) {
		for (size_t i = 0; i < TABLE_WORDS; i++) {
			layout->block = i * sizeof(__u64);
			layout->native_thread = at * sizeof(__u64);
			if (is_block[i] && find_handle(search, thread, blocks[i][at], layout) &&
			    find_tid(search, layout))
				return true;
		}
	}
	return false;
}

bool context_layout_find(const struct managed_thread *threads, size_t count, struct context_layout *ret)
{
#ifdef __aarch64__
	static const int table_offsets[] = { 0, -8 }; // Of glibc and of musl.
#else
	static const int table_offsets[] = { 8 };
#endif
	struct layout_search search = { threads, count, 0 };
	for (size_t i = 0; i < count; i++) {
		for (size_t place = 0; place < ARRAY_SIZE(table_offsets); place++) {
			struct context_layout layout = { .table = table_offsets[place] };
			if (search_blocks(&search, &threads[i], &layout)) {
				*ret = layout;
				return true;
			}
		}
	}
	return false;
}
