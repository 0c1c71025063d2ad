#include "process/address_space.h"

#include "base/memory_budget.h"
#include "base/sorted.h"

#define MAX_PAST_SPANS 4096

static size_t total_capacity; // Of all spaces.

bool address_spaces_have_room(void)
{
	return memory_share_holds(MEMORY_MAPPINGS, total_capacity * sizeof(struct span));
}

// The first span that ends above the address.
static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	return COUNT_UP_TO(space->spans, space->count, end, address);
}

static struct span clip(const struct span *span, uint64_t start, uint64_t end)
{
	struct span part = *span;
	part.start = MAX(span->start, start);
	part.end = MIN(span->end, end);
	part.offset += part.start - span->start;
	return part;
}

static void insert_at(struct address_space *space, size_t index, struct span span)
{
	total_capacity -= space->capacity;
	space->spans = array_reserve(space->spans, &space->capacity, space->count + 1, sizeof(span));
	total_capacity += space->capacity;
	memmove(&space->spans[index + 1], &space->spans[index], (space->count++ - index) * sizeof(span));
	span.until_ns = UINT64_MAX;
	module_ref(span.module);
	space->spans[index] = span;
}

// The caller takes over the module's reference.
static struct span remove_at(struct address_space *space, size_t index)
{
	struct span span = space->spans[index];
	memmove(&space->spans[index], &space->spans[index + 1], (--space->count - index) * sizeof(span));
	return span;
}

static bool shows_same_code(const struct span *a, const struct span *b)
{
	return a->module == b->module && (!a->module || span_to_offset(a) == span_to_offset(b));
}

// Runtimes report their code heap again each time it grows or changes protection; it stays one span.
static void absorb_same_code(struct address_space *space, struct span *span)
{
	size_t i = first_ending_after(space, span->start ? span->start - 1 : 0);
	while (i < space->count && space->spans[i].start <= span->end) {
		if (!shows_same_code(&space->spans[i], span)) {
			i++;
			continue;
		}
		struct span old = remove_at(space, i);
		span->offset = old.start < span->start ? old.offset : span->offset;
		span->start = MIN(span->start, old.start);
		span->end = MAX(span->end, old.end);
		span->from_ns = MIN(span->from_ns, old.from_ns);
		module_unref(old.module);
	}
}

static bool cover(struct address_space *space, const struct span *span)
{
	bool covered = false;
	size_t i = first_ending_after(space, span->start);
	while (i < space->count && space->spans[i].start < span->end) {
		if (shows_same_code(&space->spans[i], span)) {
			i++;
			continue;
		}
		struct span old = remove_at(space, i);
		if (old.start < span->start)
			insert_at(space, i++, clip(&old, 0, span->start));
		if (old.end > span->end)
			insert_at(space, i, clip(&old, span->end, UINT64_MAX));
		old.until_ns = span->from_ns;
		if (space->past_count < MAX_PAST_SPANS)
			*ARRAY_PUSH(space->past, space->past_count, space->past_capacity) = old;
		else
			module_unref(old.module);
		covered = true;
	}
	return covered;
}

bool address_space_add(struct address_space *space, const struct span *span)
{
	struct span added = *span;
	bool covered = cover(space, &added);
	if (covered) {
		space->changed_ns = MAX(space->changed_ns, span->from_ns);
		space->version++;
	}
	absorb_same_code(space, &added);
	if (space->count < MAX_SPANS)
		insert_at(space, first_ending_after(space, added.start), added);
	return covered;
}

void address_space_fill(struct address_space *space, const struct span *span)
{
	for (uint64_t start = span->start; start < span->end;) {
		size_t i = first_ending_after(space, start);
		uint64_t gap_end = i < space->count ? space->spans[i].start : UINT64_MAX;
		uint64_t next = i < space->count ? space->spans[i].end : UINT64_MAX;
		if (gap_end > start) {
			struct span part = clip(span, start, gap_end);
			address_space_add(space, &part);
		}
		start = next;
	}
}

const struct span *address_space_find(const struct address_space *space, uint64_t address, uint64_t time_ns)
{
	// The oldest span that had not been covered yet is the one that was there.
	for (size_t i = 0; time_ns < space->changed_ns && i < space->past_count; i++) {
		const struct span *span = &space->past[i];
		if (span->start <= address && address < span->end && time_ns < span->until_ns)
			return span->from_ns <= time_ns ? span : NULL;
	}
	size_t i = first_ending_after(space, address);
	const struct span *span = i < space->count ? &space->spans[i] : NULL;
	return span && span->start <= address && span->from_ns <= time_ns ? span : NULL;
}

void address_space_forget_past(struct address_space *space, uint64_t before_ns)
{
	size_t kept = 0;
	for (size_t i = 0; i < space->past_count; i++) {
		if (space->past[i].until_ns < before_ns)
			module_unref(space->past[i].module);
		else
			space->past[kept++] = space->past[i];
	}
	space->past_count = kept;
}

void address_space_free(struct address_space *space)
{
	address_space_forget_past(space, UINT64_MAX);
	for (size_t i = 0; i < space->count; i++)
		module_unref(space->spans[i].module);
	total_capacity -= space->capacity;
	free(space->spans);
	free(space->past);
	*space = (struct address_space){ 0 };
}
