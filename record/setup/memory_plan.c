#include "record/setup/memory_plan.h"

#include "base/macros.h"

#define MB ((size_t)1 << 20)
#define BASE_SIZE (12 * MB)	   // Stacks, caches, the encoder, the keeper and the kernel's names.
#define MIN_DIVIDED_SIZE (12 * MB) // Each queue then holds several of the largest events.
#define MIN_RING_SIZE (2 * MB)
// For what no budget sees: page tables, sockets, our own code, and the time until the next look at the group.
#define MIN_SPARE_SIZE (MIN_FREE_MEMORY - MIN_MEMORY_BUDGET)
#define MAX_SPARE_SIZE (128 * MB)
#define MIN_CRITICAL_SIZE (6 * MB) // Enough to finish the file.
#define MAX_CRITICAL_SIZE (10 * MB)

static size_t less(size_t size, size_t taken)
{
	return size - MIN(size, taken);
}

size_t memory_used_by_others(const struct memory_group *group, const struct own_memory *own)
{
	return less(group->user_size, own->resident + own->files) + less(group->kernel_size, own->kernel);
}

static size_t spare_size(const struct memory_group *group)
{
	return MAX(MIN_SPARE_SIZE, MIN(group->limit / 8, MAX_SPARE_SIZE));
}

size_t memory_budget_in(const struct memory_group *group, const struct own_memory *own)
{
	size_t others = memory_used_by_others(group, own), available = less(group->limit, others);
	// The others may double, or take half of what is available.
	size_t left_free = MAX(MIN(spare_size(group), available / 2), MIN(others, available / 2));
	return MIN(MAX(available - left_free, MIN_MEMORY_BUDGET), less(available, MIN_SPARE_SIZE));
}

bool memory_is_critical(const struct memory_group *group, const struct own_memory *own)
{
	// Version 1 charges the kernel's memory too, but its figures leave that out.
	size_t unused = less(memory_group_free_size(group), less(own->kernel, group->kernel_size));
	return unused < MAX(MIN_CRITICAL_SIZE, MIN(group->limit / 16, MAX_CRITICAL_SIZE));
}

size_t memory_usual_kernel_share(size_t budget)
{
	return less(budget, BASE_SIZE) / 4;
}

size_t memory_largest_kernel_share(size_t budget)
{
	return MAX(memory_usual_kernel_share(budget), less(budget, BASE_SIZE + MIN_DIVIDED_SIZE) / 3 * 2);
}

size_t memory_file_share(size_t budget)
{
	return MAX(less(budget, MIN_MEMORY_BUDGET) / 2, 2 * MIN_RING_SIZE);
}

struct memory_plan memory_plan_make(size_t budget, size_t file_share, const struct own_memory *own)
{
	size_t heap = less(budget, own->kernel + file_share), steady = MAX(less(heap, BASE_SIZE), MIN_DIVIDED_SIZE);
	// Tables and processes take what they need, so the queues and then the ring give way to them.
	size_t unused = less(heap, less(own->resident, own->ring));
	size_t queues = MAX(MIN(steady, 2 * unused), MIN_DIVIDED_SIZE);
	size_t ring = MIN(steady / 2, less(unused, queues / 4));
	if (file_share) // Room for this dump, and for later ones.
		ring = MIN(ring, less(file_share, own->files) / 2);
	return (struct memory_plan){ .steady = steady,
				     .queues = queues,
				     .ring = MAX(ring, MIN_RING_SIZE),
				     .table_ceiling = less(heap, steady / 8) };
}
