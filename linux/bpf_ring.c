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

// Records are cold by the time they are read, and unwinding visits their lines one after another, each found from the
// last. Fetched in bulk, they cost a fraction of that. Returns the position up to which the ring is fetched.
static unsigned long read_ahead(const uint8_t *data, size_t size, unsigned long from, unsigned long to)
{
	for (; (long)(to - from) > 0; from += CACHE_LINE_SIZE)
		__builtin_prefetch(data + (from & (size - 1)), 0, 2);
	return from;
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
		fetched = read_ahead(data, ring->size, fetched, next + MIN(end - next, READ_AHEAD_SIZE));
		if (!(length & BPF_RINGBUF_DISCARD_BIT)) {
			if (record->time_ns > until_ns)
				break;
			handler(context, record);
		}
		position = next;
		__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	}
}
