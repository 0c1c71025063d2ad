#include "record/sinks/address_claims.h"

#include "base/alloc.h"
#include "record/events/stack.h"

#define INVENTED_BASE (UINT64_C(1) << 56)
#define PAGE_MASK UINT64_C(0xfff)
#define MAX_CLAIMS 200000

struct claim {
	struct range range;
	bool is_ours;
};

static bool claim(struct address_claims *claims, struct range range, bool is_ours)
{
	if (claims->count >= MAX_CLAIMS || ranges_find(&claims->claimed, range.start, range.end))
		return false;
	ranges_add(&claims->claimed, xmemdup(&(struct claim){ range, is_ours }, sizeof(struct claim)));
	claims->count++;
	return true;
}

uint64_t address_claims_add(struct address_claims *claims, struct range range)
{
	// The kernel's mapping covers its modules and BPF programs, and must keep its place even if it comes later.
	bool is_kernel_module = address_is_kernel(range.start) && range.start != KERNEL_RANGE.start;
	if (!is_kernel_module && claim(claims, range, true))
		return 0;
	// Whole pages, so that an ELF mapping still starts on one.
	uint64_t first_page = range.start & ~PAGE_MASK, start = INVENTED_BASE + claims->invented_size;
	claims->invented_size += ((range.end - first_page) | PAGE_MASK) + 1;
	return start - first_page;
}

void address_claims_take(struct address_claims *claims, struct range range)
{
	claim(claims, range, false);
}

bool address_claims_were_added(struct address_claims *claims, struct range range)
{
	const struct claim *found = ranges_find(&claims->claimed, range.start, range.start + 1);
	return found && found->is_ours;
}

void address_claims_free(struct address_claims *claims)
{
	ranges_clear(&claims->claimed, free);
}
