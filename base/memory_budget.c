#include "base/memory_budget.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/alloc.h"

#define MB ((size_t)1 << 20)
#define SMALL_TABLE_SIZE (128 << 10) // These are never refused: the check would cost more than the read.

// Each use's full size, and the part of the plan that it gets. A queue's part allows for its copies: the .NET queue is
// three buffers, and its events then pass through two buckets of the merge.
#define SHARES(X)                                       \
	X(MEMORY_DOTNET_QUEUE, 48 * MB, queues / 24)    \
	X(MEMORY_MERGE, 24 * MB, queues / 6)            \
	X(MEMORY_WAITING_STACKS, 24 * MB, queues / 6)   \
	X(MEMORY_HELD_STACKS, 64 * MB, steady / 8)      \
	X(MEMORY_BACKLOG, 32 * MB, queues / 4)          \
	X(MEMORY_DUMP_BACKLOG, 8 * MB, queues / 24)     \
	X(MEMORY_LIVE, 4 * MB, queues / 48)             \
	X(MEMORY_STREAM, 512 * MB, steady / 4)          \
	X(MEMORY_MAPPINGS, SIZE_MAX, steady / 4)        \
	X(MEMORY_GENERATED_NAMES, 384 * MB, steady / 4) \
	X(MEMORY_IL_MAPS, 16 * MB, steady / 16)         \
	X(MEMORY_LINES, 128 * MB, steady / 8)           \
	X(MEMORY_PAGE_CACHE, 256 * MB, steady / 8)      \
	X(MEMORY_RING, SIZE_MAX, ring / 8 * 7)          \
	X(MEMORY_DUMPING_RING, SIZE_MAX, ring)
#define FULL_SIZE(use, full_size, part) [use] = (full_size),
#define PLANNED_SIZE(use, full_size, part) [use] = plan->part,

static const size_t full_sizes[MEMORY_USE_COUNT] = { SHARES(FULL_SIZE) };
_Atomic size_t memory_shares[MEMORY_USE_COUNT] = { SHARES(FULL_SIZE) };

static _Atomic size_t table_ceiling = SIZE_MAX, ring_size;
static atomic_uint shortfalls;
static _Thread_local bool was_refused;

void memory_budget_divide(const struct memory_plan *plan)
{
	const size_t planned[MEMORY_USE_COUNT] = { SHARES(PLANNED_SIZE) };
	for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++)
		memory_shares[use] = MIN(full_sizes[use], planned[use]);
	table_ceiling = plan->table_ceiling;
}

void memory_budget_lift(void)
{
	for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++)
		memory_shares[use] = full_sizes[use];
	table_ceiling = SIZE_MAX;
}

bool memory_share_is_cut(enum memory_use use)
{
	return memory_share(use) < full_sizes[use];
}

bool memory_share_ran_out(enum memory_use use)
{
	if (!memory_share_is_cut(use))
		return false;
	if (!(atomic_load_explicit(&shortfalls, memory_order_relaxed) & 1U << use))
		shortfalls |= 1U << use;
	return true;
}

unsigned memory_take_shortfalls(void)
{
	return atomic_exchange(&shortfalls, 0);
}

void memory_set_ring_size(size_t size)
{
	atomic_store_explicit(&ring_size, size, memory_order_relaxed);
}

size_t memory_ring_size(void)
{
	return ring_size;
}

static int statm_fd = -1;

// It stays open, so that the size can be read when descriptors have run out.
static void open_statm(void)
{
	statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

size_t memory_resident_size(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, open_statm);
	char text[128] = "", *next = text;
	if (pread(statm_fd, text, sizeof(text) - 1, 0) < 0)
		return 0;
	size_t pages[3]; // Mapped, resident, and resident but not anonymous.
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		pages[i] = strtoul(next, &next, 10);
	return (pages[1] - MIN(pages[1], pages[2])) * getpagesize();
}

bool memory_has_room_for_table(size_t size)
{
	size_t ceiling = table_ceiling;
	bool has_room = ceiling == SIZE_MAX || memory_resident_size() + size <= ceiling;
	was_refused |= !has_room;
	return has_room;
}

void *memory_allocate_table(size_t size)
{
	if (size <= SMALL_TABLE_SIZE || table_ceiling == SIZE_MAX)
		return xmalloc(size);
	// The pages are touched under the lock, so that several threads are not promised the same room.
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	uint8_t *table = memory_has_room_for_table(2 * size) ? xmalloc(size) : NULL;
	for (size_t at = 0; table && at < size; at += getpagesize())
		((volatile uint8_t *)table)[at] = 0;
	pthread_mutex_unlock(&lock);
	return table;
}

bool memory_take_table_refusal(void)
{
	bool refused = was_refused;
	was_refused = false;
	return refused;
}
