#include "events/gaps.h"

#include <string.h>

#include "base/alloc.h"

#define MAX_OMITTED_PIDS 4096

static const size_t max_kept[] = {
	[GAP_LIST_SINGLY] = MAX_SINGLE_GAPS,
	[GAP_LIST_BY_PROCESS] = MAX_NAMED_PROCESSES,
	[GAP_LIST_AS_EXAMPLE] = MAX_EXAMPLE_GAPS,
	[GAP_LIST_AS_TOTAL] = SOURCE_COUNT,
};

static bool same_text(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

// Whether two gaps of one kind are about the same thing. A process's name is left out, because it can change.
static bool same_gap(const struct gap *a, const struct gap *b)
{
	if (gap_kinds[a->kind].listing == GAP_LIST_AS_TOTAL)
		return a->source == b->source;
	return a->pid == b->pid && a->count == b->count && a->total == b->total && a->bytes == b->bytes &&
	       a->peak == b->peak && a->keywords == b->keywords && a->level == b->level &&
	       a->error_number == b->error_number && same_text(a->subject, b->subject) &&
	       same_text(a->provider, b->provider) && same_text(a->suggestion, b->suggestion) &&
	       same_text(a->cause, b->cause) && same_text(a->remedy, b->remedy);
}

static void copy_texts(struct gap *gap)
{
	const char **texts[] = { &gap->process_name, &gap->app_name, &gap->subject, &gap->provider,
				 &gap->suggestion,   &gap->cause,    &gap->remedy };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = *texts[i] ? xstrdup(*texts[i]) : NULL;
}

static void gap_free(struct gap *gap)
{
	const char *texts[] = { gap->process_name, gap->app_name, gap->subject, gap->provider,
				gap->suggestion,   gap->cause,	  gap->remedy };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free((char *)texts[i]);
	buffer_free(&gap->omitted_pids);
}

static void follow_omitted(struct gap *overflow, pid_t pid)
{
	struct buffer *pids = &overflow->omitted_pids;
	pid = pids->size < MAX_OMITTED_PIDS * sizeof(pid) ? MAX(pid, 0) : 0;
	overflow->process_gone_ns = 0;
	for (size_t i = 0; i < pids->size / sizeof(pid); i++)
		if (((const pid_t *)pids->data)[i] == pid)
			return;
	buffer_put(pids, &pid, sizeof(pid));
}

static bool is_recorded(const struct gaps *gaps, enum source source)
{
	return !(gaps->unrecorded_sources & 1U << source);
}

// `addend` is what the caller has added to one of its counts.
static void update(struct gaps *gaps, struct gap *kept, const struct gap *gap, uint64_t addend)
{
	uint64_t from_ns = MIN(kept->from_ns, gap->from_ns);
	uint64_t until_ns = gap->until_ns ? MAX(kept->until_ns, gap->until_ns) : 0;
	bool is_uncounted = kept->is_uncounted || (gap->is_uncounted && is_recorded(gaps, kept->source));
	if (addend || from_ns != kept->from_ns || until_ns != kept->until_ns || is_uncounted != kept->is_uncounted)
		kept->revision = ++gaps->revision;
	kept->seen_ns = gaps->clock_ns ? gaps->clock_ns() : 0;
	kept->process_gone_ns = 0;
	kept->from_ns = from_ns;
	kept->until_ns = until_ns;
	kept->is_uncounted = is_uncounted;
}

void gaps_add(struct gaps *gaps, const struct gap *gap)
{
	const struct gap_kind_info *info = &gap_kinds[gap->kind];
	bool is_total = info->listing == GAP_LIST_AS_TOTAL;
	struct gap *overflow = NULL;
	size_t kept_count = 0;
	for (size_t i = 0; i < gaps->count; i++) {
		struct gap *kept = &gaps->items[i];
		if (kept->kind != gap->kind)
			continue;
		if (kept->omitted) {
			overflow = kept;
		} else if (!gap->omitted && same_gap(kept, gap)) {
			kept->count += is_total ? gap->count : 0;
			update(gaps, kept, gap, is_total ? gap->count : 0);
			return;
		} else {
			kept_count++;
		}
	}

	uint64_t omitted = gap->omitted ?: kept_count >= max_kept[info->listing];
	if (omitted && overflow) {
		overflow->omitted += omitted;
		update(gaps, overflow, gap, omitted);
		follow_omitted(overflow, gap->pid);
		return;
	}
	struct gap copy = omitted ? (struct gap){ .kind = gap->kind, .omitted = omitted } : *gap;
	copy.source = is_total ? gap->source : info->source;
	copy.revision = ++gaps->revision;
	copy.from_ns = gap->from_ns;
	copy.until_ns = gap->until_ns;
	copy.is_uncounted = (info->is_uncounted || gap->is_uncounted) && is_recorded(gaps, copy.source);
	copy.number = gaps->next_number++;
	copy.seen_ns = gaps->clock_ns ? gaps->clock_ns() : 0;
	copy.time_ns = gap->time_ns ?: copy.seen_ns;
	copy.omitted_pids = (struct buffer){ 0 };
	if (omitted)
		follow_omitted(&copy, gap->pid);
	copy_texts(&copy);
	*ARRAY_PUSH(gaps->items, gaps->count, gaps->capacity) = copy;
}

void gaps_add_growth(struct gaps *gaps, enum gap_kind kind, struct told_count *told, uint64_t count, uint64_t until_ns)
{
	if (count > told->count)
		gaps_add(gaps, &(struct gap){ .kind = kind,
					      .count = count - told->count,
					      .from_ns = told->from_ns,
					      .until_ns = until_ns });
	*told = (struct told_count){ MAX(count, told->count), until_ns };
}

void gaps_add_error(struct gaps *gaps, enum gap_kind kind, int code, const struct error *err)
{
	gaps_add(gaps,
		 &(struct gap){ .kind = kind, .error_number = -code, .cause = err->cause, .remedy = err->remedy });
}

void gaps_name_app(struct gaps *gaps, pid_t pid, const char *app_name)
{
	for (struct gap *gap = gaps->items; gap && gap < gaps->items + gaps->count; gap++) {
		if (gap->pid == pid && gap->process_name && !gap->app_name && !gap->process_gone_ns) {
			gap->app_name = xstrdup(app_name);
			gap->revision = ++gaps->revision;
		}
	}
}

bool gap_bears_on(const struct gap *gap, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t until_ns = gap->until_ns ?: gap->process_gone_ns ?: UINT64_MAX;
	return gap->from_ns <= end_ns && until_ns >= start_ns;
}

bool gaps_have_uncounted(const struct gaps *gaps)
{
	for (size_t i = 0; i < gaps->count; i++)
		if (gaps->items[i].is_uncounted)
			return true;
	return false;
}

bool gaps_may_hide_dotnet_event(const struct gaps *gaps, pid_t pid, uint64_t since_ns)
{
	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];
		if (gap->is_uncounted && source_is_dotnet(gap->source) && (!gap->pid || gap->pid == pid) &&
		    MAX(gap->from_ns, gap->until_ns) >= since_ns)
			return true;
	}
	return false;
}

void gaps_mark_gone(struct gaps *gaps, uint64_t now_ns, bool (*is_gone)(pid_t pid))
{
	for (size_t i = 0; i < gaps->count; i++) {
		struct gap *gap = &gaps->items[i];
		pid_t *pids = (pid_t *)gap->omitted_pids.data;
		size_t running = 0;
		for (size_t j = 0; j < gap->omitted_pids.size / sizeof(*pids); j++)
			if (!pids[j] || !is_gone(pids[j]))
				pids[running++] = pids[j];
		gap->omitted_pids.size = running * sizeof(*pids);
		if (!gap->process_gone_ns && (gap->omitted ? !running : gap->pid > 0 && is_gone(gap->pid)))
			gap->process_gone_ns = now_ns;
	}
}

void gaps_retire(struct gaps *gaps, uint64_t time_ns, struct gaps *past)
{
	size_t kept = 0;
	for (size_t i = 0; i < gaps->count; i++) {
		struct gap *gap = &gaps->items[i];
		if (gap_bears_on(gap, time_ns, UINT64_MAX) &&
		    (!gap_kinds[gap->kind].is_passing || gap->seen_ns >= time_ns)) {
			gaps->items[kept++] = *gap;
			continue;
		}
		gaps_add(past, gap);
		gap_free(gap);
	}
	gaps->count = kept;
}

struct gaps gaps_copy(const struct gaps *gaps)
{
	struct gaps copy = *gaps;
	copy.items = xcalloc(copy.capacity = gaps->count, sizeof(*copy.items));
	for (size_t i = 0; i < gaps->count; i++) {
		copy.items[i] = gaps->items[i];
		copy.items[i].omitted_pids = (struct buffer){ 0 };
		copy_texts(&copy.items[i]);
	}
	return copy;
}

void gaps_free(struct gaps *gaps)
{
	for (size_t i = 0; i < gaps->count; i++)
		gap_free(&gaps->items[i]);
	free(gaps->items);
	*gaps = (struct gaps){ 0 };
}
