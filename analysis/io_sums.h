// I/O, added up by its target and by the line of the app that did it.
#pragma once
#include "trace/scan.h"

#define IO_MAX_TARGETS 20000 // Each process's further ones of a kind are one target, "(others)".
#define IO_SLOWEST_COUNT 10
#define IO_ROUTE_BIT(route) (UINT64_C(1) << (route)->index % 64)

enum target_kind {
	TARGET_FILE,
	TARGET_SOCKET,
	TARGET_PIPE,
	TARGET_SPECIAL,
	TARGET_DESCRIPTOR, // Only its number is known.
	TARGET_DISK,
	TARGET_KIND_COUNT,
};

enum target_operation {
	OPERATION_OPEN,
	OPERATION_CONNECT,
	OPERATION_READ,
	OPERATION_WRITE,
	OPERATION_SYNC,
	OPERATION_RESIZE,
	OPERATION_FLUSH,
	OPERATION_DISCARD,
	OPERATION_OTHER,
	OPERATION_REPLY, // From sending until receiving. No thread need wait meanwhile, so it is in no total.
	OPERATION_COUNT,
};

// As the events spell them.
extern const char *const target_kind_names[TARGET_KIND_COUNT], *const target_operation_names[OPERATION_COUNT];

struct operation_sum {
	uint64_t count, errors, bytes, total_ns, max_ns;
	uint64_t untimed_count; // Of the count.
};

void operation_sum_add(struct operation_sum *sum, struct operation_sum more);

struct io_target {
	const struct trace_process *process; // NULL for a disk.
	enum target_kind kind;
	struct operation_sum total, operations[OPERATION_COUNT];
	const struct io_place *heaviest_place; // These two are of the app's lines, after io_sums_finish.
	uint64_t sampled_ns;
	char name[];
};

// The sampled operations on one target from one line.
struct io_place {
	struct io_target *target;
	const struct trace_frame *frame; // NULL if the stack has none of the app's code.
	uint64_t weight_ns, samples;
	uint64_t request_ns; // The part of the weight that belongs to requests.
	uint64_t route_bits; // The IO_ROUTE_BITs of those.
	uint64_t operation_ns[OPERATION_COUNT];
};

struct single_operation {
	struct io_target *target;
	enum target_operation operation;
	const struct trace_thread *thread;
	const struct trace_frame *frame;
	uint64_t end_ns, duration_ns;
};

// Start with a zeroed struct.
struct io_sums {
	struct trace *trace;
	bool is_estimated; // From the samples, since the totals know no scope but process and time.
	uint64_t sample_count;
	struct io_target **targets;
	size_t target_count, target_capacity;
	struct io_place **places;
	size_t place_count, place_capacity;
	struct single_operation slowest[IO_SLOWEST_COUNT]; // On files, the slowest first.
	size_t slowest_count;

	struct map targets_by_hash, places_by_hash;
	bool *totals_types, *sample_types, *disk_types;
	struct buffer text;
};

// For the events of the profiles io and disk-io.
void io_sums_listen(struct io_sums *sums, struct trace_scan *scan);
// After the scan. It sorts the targets by their time, and the places by their weight.
void io_sums_finish(struct io_sums *sums);
void io_sums_free(struct io_sums *sums);

// For other sources of operations.
struct io_target *io_sums_target(struct io_sums *sums, const struct trace_process *process, enum target_kind kind,
				 const char *name);
void io_target_add(struct io_target *target, enum target_operation operation, struct operation_sum more);
// The innermost line of the app's own code in the event's stack, or NULL.
const struct trace_frame *io_sums_frame_of(struct io_sums *sums, const struct trace_event *event);
struct io_place *io_sums_add_sample(struct io_sums *sums, const struct single_operation *sample, uint64_t weight_ns);
