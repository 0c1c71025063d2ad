// The reading end of a BPF ring buffer. Unlike libbpf's, it can stop at a time and leave later records in place.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/records.h"

struct bpf_ring {
	int fd;
	size_t size;
	unsigned long *consumer;
	const unsigned long *producer;
};

// The record is valid only during the call.
typedef void bpf_record_handler(void *context, const struct bpf_record_header *record);

// Takes over fd, even when it fails.
MUST_CHECK int bpf_ring_open(struct bpf_ring *ring, int fd, size_t size, struct error *err);
void bpf_ring_close(struct bpf_ring *ring);
void bpf_ring_drain(struct bpf_ring *ring, uint64_t until_ns, bpf_record_handler *handler, void *context);
