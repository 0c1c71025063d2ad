// Finds the activity that a .NET thread works for, in its ExecutionContext. The BPF programs do so for the current
// thread, and the recorder for one that is blocked. The includer first defines
//
//   static long read_thread_memory(const struct managed_thread *thread, void *to, __u32 size, __u64 address);
//
// which returns 0, or else fills `to` with zeros.
//
//   thread pointer -> table of thread-local blocks -> the runtime's block -> native Thread -> handle -> managed Thread
//     -> ExecutionContext -> its AsyncLocal values -> ActivityTracker's ActivityInfo -> its id
//
// None of this is a contract of the runtime, and a collection may be moving the objects. So the native Thread must have
// the thread's id, the managed one must point back to it, and the id must have its checksum.
#pragma once
#include <stdbool.h>

#include "bpf/records.h"

#define ACTIVITY_CHECKSUM_SEED 0x599D99ADu
#define ACTIVITY_INFO_SIZE 96
#define ACTIVITY_INFO_ID_OFFSET 56
#define OBJECT_OVERHEAD 16   // The header before an object, and its first word, which points to its type.
#define MAX_CONTEXT_WORDS 32 // A context with more than 16 values keeps a dictionary, which is not read.

static __always_inline __u64 read_thread_word(const struct managed_thread *thread, __u64 address)
{
	__u64 word = 0;
	// A read that faults is slow.
	if (address >= 65536 && !(address >> 48))
		read_thread_memory(thread, &word, sizeof(word), address);
	return word;
}

// The size of an object that is no array. The collector keeps marks in the low bits of its first word.
static __always_inline __u32 object_size(const struct managed_thread *thread, __u64 object)
{
	return read_thread_word(thread, read_thread_word(thread, object) & ~7ULL) >> 32;
}

static __always_inline __u64 native_thread_of(const struct managed_thread *thread)
{
	const struct context_layout *layout = &thread->layout;
	__u64 table = read_thread_word(thread, thread->thread_pointer + layout->table);
	return read_thread_word(thread, read_thread_word(thread, table + layout->block) + layout->native_thread);
}

// Returns how many words of keys and values the thread's context has at *ret_address.
static __always_inline __u32 find_context_values(const struct managed_thread *thread, __u64 *ret_address)
{
	const struct context_layout *layout = &thread->layout;
	__u64 native = native_thread_of(thread);
	if ((__u32)read_thread_word(thread, native + layout->tid) != thread->inner_tid)
		return 0;
	__u64 managed = read_thread_word(thread, read_thread_word(thread, native + layout->handle));
	if (read_thread_word(thread, managed + layout->back_pointer) != native)
		return 0;
	// The context is the first field of the thread, and the values are the first of the context.
	__u64 values = read_thread_word(thread, read_thread_word(thread, managed + 8) + 8);
	__u32 size = object_size(thread, values);
	*ret_address = values + 8;
	if (size != OBJECT_OVERHEAD + 8)
		return size > OBJECT_OVERHEAD && size <= OBJECT_OVERHEAD + 64 ? (size - OBJECT_OVERHEAD) / 8 : 0;
	// More than a few are in an array of pairs.
	__u64 array = read_thread_word(thread, values + 8);
	*ret_address = array + 16;
	return 2 * (__u32)read_thread_word(thread, array + 8);
}

// The checksum includes the process's id, so the result gets the one that the trace has. False if there is no activity.
static __always_inline bool read_thread_activity(const struct managed_thread *thread, __u32 id[4])
{
	__u64 values = 0;
	__u32 count = find_context_values(thread, &values);
	for (__u32 i = 0; i < MAX_CONTEXT_WORDS && i < count; i++) {
		__u64 value = read_thread_word(thread, values + i * 8ULL);
		if (object_size(thread, value) != ACTIVITY_INFO_SIZE)
			continue;
		read_thread_memory(thread, id, 4 * sizeof(*id), value + ACTIVITY_INFO_ID_OFFSET);
		__u32 sum = id[0] + id[1] + id[2] + ACTIVITY_CHECKSUM_SEED;
		if (id[3] == (sum ^ thread->inner_pid)) {
			id[3] = sum ^ thread->pid;
			return true;
		}
	}
	return false;
}
