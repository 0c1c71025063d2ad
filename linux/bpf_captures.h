// The recorder's end of bpf/capture.h: one BPF object's scratch, its ring for each CPU, and its counts of losses.
#pragma once
#include "linux/bpf_ring.h"
#include "linux/cpus.h"
#include "unwind/capture.h"

struct bpf_map;
struct bpf_object;
struct bpf_program;

// A zeroed struct has no rings.
struct bpf_captures {
	struct bpf_object *object;
	unsigned cpu_limit;
	size_t ring_size;
	struct bpf_ring *rings;
	size_t ring_count, ring_capacity;
	size_t used_scratch_count, scratch_count; // The others are for CPUs that come online.
	int wake_fd;
	volatile struct cpu_counters *counters;
	uint64_t lost;
};

// Sizes the object's maps; call it before the object is loaded. Returns the size that each ring will have: a power of
// two.
size_t bpf_captures_prepare(struct bpf_captures *captures, struct bpf_object *object, size_t ring_count,
			    size_t ring_size);
// Creates the rings, after the object is loaded. wake_fd is an epoll descriptor, which becomes ready when a ring is a
// quarter full.
MUST_CHECK int bpf_captures_open(struct bpf_captures *captures, const struct cpu_list *cpus, int wake_fd,
				 struct error *err);
// Gives a CPU that has come online a ring, unless it has one.
MUST_CHECK int bpf_captures_add_cpu(struct bpf_captures *captures, unsigned cpu, struct error *err);
void bpf_captures_close(struct bpf_captures *captures);

// Hands over the records up to that time, ring by ring. Returns how many were lost since the last call.
uint64_t bpf_captures_drain(struct bpf_captures *captures, uint64_t until_ns, bpf_record_handler *handler,
			    void *context);
// `data` is the kernel's frames and then the user stack. The capture points into both.
void capture_from_record(const struct capture_record *record, const void *data, struct capture *ret);

// Maps an array for reading and writing. NULL, with errno, if that fails.
void *bpf_map_memory(const struct bpf_map *map, size_t size);
// How often the kernel has not run the program, because it was running on that CPU already.
uint64_t bpf_count_skipped_runs(const struct bpf_program *program);
// Fills in err for a failure of libbpf, with its remedy, and returns the code.
int bpf_describe_error(int code, const char *action, struct error *err);
