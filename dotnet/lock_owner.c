// A thread that enters a lock has two pointers near the top of its stack: one to the lock, and one to the event in it
// that it waits for. A pair counts if the lock is held by another thread and has a waiter. The true lock is always
// among the pairs, so if there is only one, that is it.
//
// The layouts are no contract of the runtime. They are those of .NET 8 to 11; one that differs fails the checks.
#include "dotnet/lock_owner.h"

#include "base/macros.h"
#include "dotnet/managed_ids.h"
#include "linux/proc.h"
#include "linux/process_memory.h"

#define SEARCHED_WORDS 320 // The frames from the C library to the app take about 240.
#define MAX_TID (1 << 22)
#define MAX_RECURSION 100000
#define IS_LOCKED 1
#define TYPE_IS_ARRAY 0x80000000
#define OBJECT_HEADER_SIZE 8

// The start of the runtime's AwareLock. Its event follows.
struct monitor_layout {
	uint32_t state, recursion; // The state counts waiters from bit 6 up.
	uint64_t managed_owner;
	uint64_t owner_tid;
	uint32_t waiter_references, sync_index;
};

// The object of a System.Threading.Lock. From .NET 11 on, a Monitor has one too.
struct lock_layout {
	uint64_t type, event;
	uint32_t owner_id, state, recursion; // The state counts waiters from bit 7 up.
	uint32_t spins;
};

static bool may_be_pointer(uint64_t word)
{
	return word >= 65536 && !(word >> 48) && word % sizeof(word) == 0;
}

static bool holds(const uint64_t *words, size_t count, uint64_t word)
{
	while (count && words[count - 1] != word)
		count--;
	return count;
}

static bool has_waiters(uint32_t state, unsigned count_shift)
{
	return state & IS_LOCKED && state >> count_shift && state >> count_shift < MAX_TID;
}

// An object starts with its type, which starts with flags and the size of an object.
static bool is_type_of_lock(uint64_t address, lock_memory_reader *read, void *context)
{
	struct {
		uint32_t flags, object_size;
	} type;
	return may_be_pointer(address) && read(context, address, &type, sizeof(type)) &&
	       !(type.flags & TYPE_IS_ARRAY) && type.object_size == OBJECT_HEADER_SIZE + sizeof(struct lock_layout);
}

struct lock_owner lock_owner_in_stack(struct cursor stack, pid_t inner_tid, lock_memory_reader *read,
				      lock_owner_translator *translate, void *context)
{
	uint64_t words[SEARCHED_WORDS];
	size_t count = 0;
	for (size_t i = 0; i < SEARCHED_WORDS && stack.left >= sizeof(*words); i++) {
		uint64_t word = cursor_u64(&stack);
		if (may_be_pointer(word) && !holds(words, count, word))
			words[count++] = word;
	}
	struct lock_owner found = { 0 };
	for (size_t i = 0; i < count; i++) {
		union {
			struct monitor_layout monitor;
			struct lock_layout lock;
		} at;
		if (!read(context, words[i], &at, sizeof(at)))
			continue;
		uint64_t tid = 0;
		if (holds(words, count, words[i] + sizeof(at.monitor)) && has_waiters(at.monitor.state, 6) &&
		    at.monitor.recursion && at.monitor.recursion < MAX_RECURSION && at.monitor.waiter_references &&
		    at.monitor.waiter_references < MAX_TID && at.monitor.sync_index)
			tid = at.monitor.owner_tid;
		else if (holds(words, count, at.lock.event) && has_waiters(at.lock.state, 7) &&
			 at.lock.recursion < MAX_RECURSION && is_type_of_lock(at.lock.type, read, context))
			tid = at.lock.owner_id ? (uint32_t)translate(context, at.lock.owner_id) : 0;
		if (!tid || tid >= MAX_TID || tid == (uint64_t)inner_tid)
			continue;
		if (found.lock_id)
			return (struct lock_owner){ 0 };
		found = (struct lock_owner){ words[i], tid };
	}
	return found;
}

struct blocked_thread {
	pid_t pid, tid;
};

static bool read_process(void *thread, uint64_t address, void *bytes, size_t size)
{
	return process_memory_read(((struct blocked_thread *)thread)->tid, address, bytes, size) == (ssize_t)size;
}

static pid_t translate_in_process(void *thread, uint32_t owner_id)
{
	return lock_owner_inner_tid(((struct blocked_thread *)thread)->pid, owner_id);
}

// The kernel lists threads in the order of their starts, which is that of their inner ids until those wrap.
static pid_t find_thread(pid_t pid, pid_t inner_tid)
{
	size_t low = 0, high;
	CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &high);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct proc_status status;
		if (proc_read_status(tids[middle], &status) < 0 || status.pid != pid)
			memmove(tids + middle, tids + middle + 1, (--high - middle) * sizeof(*tids));
		else if (status.inner_id == inner_tid)
			return tids[middle];
		else if (status.inner_id < inner_tid)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

struct lock_owner lock_owner_find(struct cursor stack, pid_t tid)
{
	struct proc_status status;
	if (proc_read_status(tid, &status) < 0)
		return (struct lock_owner){ 0 };
	struct lock_owner owner = lock_owner_in_stack(stack, status.inner_id, read_process, translate_in_process,
						      &(struct blocked_thread){ status.pid, tid });
	if (owner.lock_id && status.inner_id != tid)
		owner.tid = find_thread(status.pid, owner.tid);
	return owner;
}
