// Native memory that is allocated at one place stays allocated.
//
// Work in progress holds memory too, and so do blocks that wait for a finalizer. But those are young, and their like
// are seen to be freed. A warm-up's blocks stay, but it ends.
#include <math.h>

#include "analysis/diagnosis/memory_growth.h"
#include "base/text.h"
#include "base/time_units.h"
#include "trace/native_blocks.h"

#define MB (1024 * 1024)
#define SLICE_COUNT 10
#define LEAST_BYTES (MB / 2)
#define HIGH_BYTES MB
#define HIGH_BYTES_IN_RUNTIME (32 * MB)
#define FEWEST_HIGH_SLICES 4
#define FIRST_LATE_SLICE 6
#define HIGH_LATE_PERCENT 15
#define MAX_FINDINGS_PER_PROCESS 3

struct leak_site {
	const struct trace_process *process;
	const struct trace_frame *place;  // Or NULL.
	const struct trace_frame *caller; // The last one to call the allocator; or NULL.
	bool is_in_runtime;
	uint64_t freed_bytes;
	double freed_byte_ns;	      // Their lifetimes.
	uint64_t slices[SLICE_COUNT]; // The bytes that stayed, by when they were allocated.
	uint64_t bytes, samples, first_id;
	double blocks;
	double variance; // Of the bytes.
	bool is_older_than_trace;
};

struct leak_sites {
	struct map by_key;
	uint64_t from_ns, duration_ns;
};

static struct leak_site *site_of(struct leak_sites *sites, const struct sampled_block *block)
{
	const struct trace_stack *caller = block->stack ? block->stack->caller : NULL;
	while (caller && text_matches_any(caller->frame->module, "libc.|libc-|libstdc++|libc++|ld-"))
		caller = caller->caller;
	// What the runtime keeps for a method or a type is not the leak of the line that first used it.
	bool is_in_runtime = caller && text_matches_any(caller->frame->module, "libcoreclr.|libclrjit.");
	const struct trace_frame *place = stack_app_place(block->stack);
	if (!place && caller && !is_in_runtime)
		place = stack_waiting_place(caller);
	uint64_t key = hash_pair(2 * (uint64_t)block->thread->process->index + is_in_runtime, (uintptr_t)place);
	struct leak_site *site = map_find_or_add(&sites->by_key, key, sizeof(*site));
	site->process = block->thread->process;
	site->place = place;
	site->caller = caller ? caller->frame : NULL;
	site->is_in_runtime = is_in_runtime;
	return site;
}

static void note_freed(void *state, const struct sampled_block *block, uint64_t time_ns)
{
	struct leak_site *site = site_of(state, block);
	site->freed_bytes += block->weight;
	site->freed_byte_ns +=
		(double)block->weight * ((double)(time_ns - MIN(time_ns, block->time_ns)) + block->age_ns);
}

static void note_survivor(void *state, const struct sampled_block *block)
{
	struct leak_sites *sites = state;
	struct leak_site *site = site_of(sites, block);
	uint64_t since_ns = MIN(block->time_ns - sites->from_ns, sites->duration_ns - 1);
	double age_ns = (double)(sites->duration_ns - since_ns) + block->age_ns;
	if (site->freed_bytes && age_ns < 2 * site->freed_byte_ns / site->freed_bytes)
		return;
	uint64_t weight = sampled_block_live_weight(block);
	site->slices[(unsigned __int128)since_ns * SLICE_COUNT / sites->duration_ns] += block->age_ns ? 0 : weight;
	site->is_older_than_trace |= block->age_ns > 0;
	site->bytes += weight;
	site->blocks += (double)block->weight / block->size;
	site->variance += sampled_block_variance(block);
	site->first_id = site->samples++ ? site->first_id : block->id;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct leak_sites *sites = state;
	sites->from_ns = scan->scope->from_ns;
	sites->duration_ns = trace_scope_duration_ns(scan->scope, scan->trace) ?: 1;
	trace_scan_add(scan, native_blocks_listener(scan->trace, scan->scope,
						    (struct block_observer){ sites, STACK_OF_LINES, note_freed,
									     .survived = note_survivor }));
	return 0;
}

static void release(void *state)
{
	map_free_with_values(&((struct leak_sites *)state)->by_key);
}

static const struct analysis leak_sites_analysis = {
	.name = "native-leak-sites",
	.needs = NEED_NATIVE_BLOCKS,
	.state_size = sizeof(struct leak_sites),
	.begin = begin,
	.release = release,
};

// The last slice may hold nothing but work in progress.
static uint64_t settled_bytes(const struct leak_site *site)
{
	return site->bytes - site->slices[SLICE_COUNT - 1];
}

static void add_leak(struct diagnosis *diagnosis, const struct leak_site *site, uint64_t duration_ns)
{
	uint64_t recent = 0, late = 0, slice_count = 0;
	for (size_t i = 0; i < SLICE_COUNT; i++) {
		recent += site->slices[i];
		late += i >= FIRST_LATE_SLICE && i < SLICE_COUNT - 1 ? site->slices[i] : 0;
		slice_count += site->slices[i] > 0;
	}
	bool goes_on = slice_count >= FEWEST_HIGH_SLICES && late >= recent / 100 * HIGH_LATE_PERCENT;
	struct result_value blocks = VALUE_COUNT(MAX(site->blocks + 0.5, 1));
	struct finding *finding =
		diagnosis_add(diagnosis, site->process->key, 0,
			      goes_on ? SENTENCE("Native memory is allocated and not freed, at {} a second.",
						 VALUE_BYTES(MIN((double)recent * NS_PER_S / duration_ns, 0x1p62)))
				      : VALUE_TEXT("Native memory was allocated and not freed."));
	finding->grown_bytes = site->bytes;
	finding->place = site->place;
	finding->is_high = goes_on && settled_bytes(site) >= (site->is_in_runtime ? HIGH_BYTES_IN_RUNTIME : HIGH_BYTES);
	finding_add_evidence(finding, SENTENCE("About {} block{s} with {} stayed allocated, by {} sample{s} with a "
					       "standard error of {}. Another {} from there were freed.",
					       blocks, VALUE_BYTES(site->bytes), VALUE_COUNT(site->samples),
					       VALUE_SHARE(fmin(sqrt(site->variance), site->bytes), site->bytes),
					       VALUE_BYTES(site->freed_bytes)));
	finding_add_evidence(finding,
			     VALUE_TEXT(goes_on ? "That went on to the end, so it is no warm-up."
						: "That did not go on throughout, so it may be a cache or a warm-up."));
	if (site->is_older_than_trace)
		finding_add_evidence(finding, VALUE_TEXT("Some of the blocks are from before this trace."));
	if (site->is_in_runtime)
		finding_add_evidence(
			finding,
			VALUE_TEXT(
				"The .NET runtime allocates them, as it does for threads, types and compiled code."));
	else if (site->caller && site->caller != site->place)
		finding_add_evidence(finding, SENTENCE("The allocator is called by {}.",
						       VALUE_TEXT(trace_frame_title(site->caller))));
	finding_set_next(finding, "report", "--metric", "native-live", "--lines", NULL);
}

static void add_unexplained_growth(struct diagnosis *diagnosis, const struct trace_process *process, uint64_t grown,
				   uint64_t unfreed)
{
	struct finding *finding = diagnosis_add(
		diagnosis, process->key, 0,
		VALUE_TEXT("Resident memory grows outside the managed heap, but not by blocks that are never freed."));
	finding->grown_bytes = grown;
	finding_add_evidence(finding, SENTENCE("Only {} from malloc and mmap stayed allocated.", VALUE_BYTES(unfreed)));
	finding_add_evidence(
		finding,
		VALUE_TEXT("The rest can be code, threads' stacks, mapped files, or freed memory that malloc keeps. "
			   "For the last, try MALLOC_ARENA_MAX=2."));
	finding_set_next(finding, "timeline", NULL);
}

static int compare_sites(const void *left, const void *right)
{
	const struct leak_site *a = *(struct leak_site *const *)left, *b = *(struct leak_site *const *)right;
	if (a->process != b->process)
		return a->process->index < b->process->index ? -1 : 1;
	return (a->bytes < b->bytes) - (a->bytes > b->bytes)
		       ?: (a->first_id > b->first_id) - (a->first_id < b->first_id);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	if (!inputs[0]) {
		memory_growth_check(diagnosis, inputs[1], MEMORY_OUTSIDE_HEAP);
		return;
	}
	const struct leak_sites *sites = inputs[0]->state;
	CLEANUP(freep) const struct leak_site **sorted = xcalloc(sites->by_key.count + 1, sizeof(*sorted));
	size_t count = 0;
	const struct leak_site *site;
	MAP_FOR_EACH(site, &sites->by_key)
		sorted[count++] = site;
	qsort(sorted, count, sizeof(*sorted), compare_sites);
	for (size_t i = 0; i < count;) {
		const struct trace_process *process = sorted[i]->process;
		uint64_t unfreed = 0, found = 0, grown = memory_growth_of(inputs[1], process, MEMORY_OUTSIDE_HEAP);
		for (; i < count && (site = sorted[i])->process == process; i++) {
			unfreed += site->bytes;
			uint64_t least = site->is_in_runtime ? HIGH_BYTES_IN_RUNTIME / 4 : LEAST_BYTES;
			// A process that has ended has no work in progress.
			if ((process->has_ended ? site->bytes : settled_bytes(site)) >= least &&
			    found++ < MAX_FINDINGS_PER_PROCESS)
				add_leak(diagnosis, site, sites->duration_ns);
		}
		if (unfreed < grown / 4)
			add_unexplained_growth(diagnosis, process, grown, unfreed);
	}
}

const struct diagnosis_rule native_leak_rule = { FINDING_NATIVE_LEAK,
						 { { .analysis = &leak_sites_analysis, .is_optional = true },
						   { .analysis = &memory_growth_analysis, .is_optional = true } },
						 check };
