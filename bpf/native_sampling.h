// Chooses the allocations that get a stack.
//
// A block smaller than the period has the chance of its size over the period, and then weighs a period. The sums are
// thus right on average, whatever the period, which can be chosen anew for each call. One period for all would have to
// suit the flood of blocks that are soon freed, and leave a slow leak a handful of samples. So each call site has its
// own, which follows the bytes that it has recently allocated. All periods grow when the samples come too fast, and as
// the ring or the table fills.
#pragma once
#include "bpf/arch.h"
#include "bpf/native_records.h"

#define SITE_BITS 13
#define SITE_FRAMES 4
#define MAX_FRAME_SIZE 65536
#define EPOCH_SHIFT 29 // What is recent loses half its weight every half second.
#define MIN_PERIOD 1024
#define SITE_SHARE 1024	      // A site's period is its recent bytes divided by this.
#define MAX_SITE_DOUBLINGS 5  // Then it is the many light sites that are too much, and the least period grows.
#define SAMPLE_COST_NS 500000 // The steady rate is one sample in this time.
#define BURST_SAMPLES 4096
#define SAMPLES_PER_DOUBLING 1024
#define BLOCKS_PER_DOUBLING 4096
// A queue that fills makes the samples fewer at once, but coarse only when it is nearly full.
#define CALM_FILL 4
#define CRITICAL_FILL 12
#define STRATUM_BITS 32
#define MAX_PERIOD (1ULL << (63 - STRATUM_BITS))

// Sites that hash alike share one, which makes their samples fewer but not wrong. Nor does a race between CPUs.
struct malloc_site {
	__u64 recent_bytes, epoch;
	__u64 position; // The sum of its calls' chances.
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << SITE_BITS);
	__type(key, __u32);
	__type(value, struct malloc_site);
} sites SEC(".maps");

const volatile __u64 seed;
__u64 coarse_count;    // The calls that found a queue nearly full.
__u64 samples_paid_ns; // The time by which the samples so far would have come at the steady rate.

static __always_inline __u64 mix(__u64 value)
{
	value *= 0x9e3779b97f4a7c15ULL;
	return (value ^ value >> 32) * 0xd6e8feb86659fd93ULL;
}

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __always_inline __u64 excess(__u64 value, __u64 limit)
{
	return value > limit ? value - limit : 0;
}

// All calls of Marshal.AllocHGlobal reach malloc from one address, so the callers above it count too, as far as frame
// pointers lead. Where there are none, the depth of the stack tells most callers apart.
static __always_inline __u32 site_of(__u64 return_address, __u64 sp, __u64 frame, __u64 size)
{
	__u64 hash = mix(return_address) + (thread_pointer(bpf_get_current_task_btf()) - sp);
	for (__u64 magnitude = 64; magnitude < MAX_PERIOD; magnitude *= 16)
		hash += (magnitude - size) >> 63;
	for (int i = 0; i < SITE_FRAMES && frame - sp < MAX_FRAME_SIZE; i++) {
		__u64 record[2]; // The caller's frame pointer, and the return address.
		if (bpf_probe_read_user(record, sizeof(record), (void *)frame) || record[0] <= frame)
			break;
		hash = mix(hash) + record[1];
		sp = frame;
		frame = record[0];
	}
	return mix(hash) >> (64 - SITE_BITS);
}

// Between each two whole numbers of a site's position lies one point, at random. A call is sampled if it passes one.
// That gives a site nearly its exact number of samples, and no rhythm of its calls can keep step with them.
static __always_inline __u64 passes_point(__u64 stratum, __u64 from, __u64 step)
{
	__u64 point = (stratum << STRATUM_BITS) + (mix(stratum + seed) >> (64 - STRATUM_BITS));
	return point - from < step;
}

static __always_inline __u64 period_of(const struct malloc_site *site, __u64 now_ns, __u64 held_count, __u64 fill)
{
	__u64 for_rate = excess(excess(samples_paid_ns, now_ns) / SAMPLE_COST_NS, BURST_SAMPLES) / SAMPLES_PER_DOUBLING;
	__u64 for_table = held_count / BLOCKS_PER_DOUBLING;
	__u64 for_queue = 2 * excess(fill, CALM_FILL);
	__u64 site_doublings = smaller(larger(larger(for_rate, for_table), for_queue), MAX_SITE_DOUBLINGS) +
			       2 * excess(fill, CRITICAL_FILL);
	// Slowly at first, and to 64 MB for a full table: that takes a leak larger than a machine's memory.
	__u64 table_doublings = 16 * held_count * held_count / NATIVE_TABLE_SIZE / NATIVE_TABLE_SIZE;
	__u64 least = (__u64)MIN_PERIOD << smaller(larger(excess(for_rate, MAX_SITE_DOUBLINGS), table_doublings), 20);
	return smaller(larger((site->recent_bytes / SITE_SHARE) << (site_doublings & 15), least), MAX_PERIOD);
}

// Returns the call's weight, or 0 if it is not sampled. `fill` is that of the queues for stacks, in sixteenths.
__noinline long sample_by_bytes(__u32 site_index, __u64 size, __u64 held_count, __u64 fill)
{
	struct malloc_site *site = bpf_map_lookup_elem(&sites, &site_index);
	if (!site)
		return 0;
	__u64 now_ns = bpf_ktime_get_ns(), age = excess(now_ns >> EPOCH_SHIFT, site->epoch);
	site->recent_bytes = (site->recent_bytes >> smaller(age, 63)) + size;
	site->epoch = now_ns >> EPOCH_SHIFT;
	__u64 period = period_of(site, now_ns, held_count, fill), weight = size;
	if (size < period) {
		if (fill > CRITICAL_FILL)
			coarse_count++;
		__u64 step = (size << STRATUM_BITS) / period, from = site->position;
		atomic_add(&site->position, step); // Two CPUs may have read the same, which changes neither's chance.
		__u64 stratum = from >> STRATUM_BITS;
		weight = period * (passes_point(stratum, from, step) + passes_point(stratum + 1, from, step));
	}
	if (weight)
		samples_paid_ns = larger(samples_paid_ns, now_ns) + SAMPLE_COST_NS;
	return weight;
}
