#include "linux/bpf_ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>

#define READ_AHEAD_SIZE (16 << 10)

// The producer's page is followed by the data, mapped twice over so that no record wraps.
static size_t producer_map_size(const struct bpf_ring *ring)
{
	return getpagesize() + 2 * ring->size;
}

int bpf_ring_open(struct bpf_ring *ring, int fd, size_t size, struct error *err)
{
	*ring = (struct bpf_ring){ .fd = fd, .size = size };
	void *consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ring->consumer = consumer == MAP_FAILED ? NULL : consumer;
	void *producer = mmap(NULL, producer_map_size(ring), PROT_READ, MAP_SHARED, fd, getpagesize());
	ring->producer = producer == MAP_FAILED ? NULL : producer;
	return ring->consumer && ring->producer ? 0 : error_set(err, -errno, "cannot map a BPF ring");
}

void bpf_ring_close(struct bpf_ring *ring)
{
	if (!ring->size)
		return;
	if (ring->consumer)
		munmap(ring->consumer, getpagesize());
	if (ring->producer)
		munmap((void *)ring->producer, producer_map_size(ring));
	close(ring->fd);
	*ring = (struct bpf_ring){ 0 };
}

void bpf_ring_drain(struct bpf_ring *ring, uint64_t until_ns, bpf_record_handler *handler, void *context)
{
	const uint8_t *data = (const uint8_t *)ring->producer + getpagesize();
	unsigned long position = *ring->consumer, end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
	for (unsigned long fetched = position; position != end;) {
		const uint8_t *start = data + (position & (ring->size - 1));
		// Acquire: the kernel clears the busy bit once the record is completely written.
		uint32_t length = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
		const struct bpf_record_header *record = (const struct bpf_record_header *)(start + BPF_RINGBUF_HDR_SZ);
		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		unsigned long next = position + ALIGN_UP((length & ~BPF_RINGBUF_DISCARD_BIT) + BPF_RINGBUF_HDR_SZ, 8);
		// Records are out of the cache by now, and the unwinder would miss on one line after another.
		// Prefetching them in bulk costs a fraction of that. The double mapping keeps the range contiguous.
		long missing = (long)(next + MIN(end - next, READ_AHEAD_SIZE) - fetched);
		if (missing > 0) {
			prefetch_all(data + (fetched & (ring->size - 1)), missing);
			fetched += ALIGN_UP(missing, CACHE_LINE_SIZE);
		}
		if (!(length & BPF_RINGBUF_DISCARD_BIT)) {
			if (record->time_ns > until_ns)
				break;
			handler(context, record);
		}
		position = next;
		__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	}
}
