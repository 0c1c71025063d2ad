// Loads the BPF programs for I/O on files and sockets, and reads what they send and sum.
#pragma once
#include "bpf/io_records.h"
#include "linux/bpf_programs.h"

// What the maps take of the kernel's memory, beside the rings and their scratch.
#define BPF_IO_MAPS_SIZE ((size_t)2 << 20)

struct bpf_io;

struct bpf_io_settings {
	const struct bpf_programs *programs; // It shares these programs' map of targets.
	const struct cpu_list *cpus;
	bool with_sockets; // And pipes.
	size_t ring_size;  // The size of each CPU's ring.
	int wake_fd;
};

// Fails with ERROR_MACHINE if the kernel lacks something that the programs need. Nothing is recorded yet.
MUST_CHECK int bpf_io_create(const struct bpf_io_settings *settings, struct bpf_io **ret, struct error *err);
void bpf_io_destroy(struct bpf_io *io);
// Gives a CPU that has come online a ring, unless it has one.
MUST_CHECK int bpf_io_add_cpu(struct bpf_io *io, unsigned cpu, struct error *err);
// While the programs are attached, as they are at first, every system call on the machine takes about 0.1 us longer.
MUST_CHECK int bpf_io_attach(struct bpf_io *io, struct error *err);
void bpf_io_detach(struct bpf_io *io);

struct io_call_counts {
	uint64_t socket_calls; // That the targets have made, and that were left out for being on sockets.
	uint64_t open_calls;   // That are recorded and have not returned.
};

struct io_call_counts bpf_io_count_calls(const struct bpf_io *io);

// From now on, one stack is sent for each period of I/O, which is a second at most; and one for the first operation of
// a kind on a target, so many times. A period of 0 ends the recording.
void bpf_io_set_sampling(struct bpf_io *io, uint64_t period_ns, unsigned first_count);
// Hands over each struct io_record up to that time. Returns how many operations were lost since the last call.
uint64_t bpf_io_drain(struct bpf_io *io, uint64_t until_ns, bpf_record_handler *handler, void *context);

typedef void io_totals_handler(void *context, const struct io_key *key, const struct io_totals *totals);
// Makes the programs fill the other table of totals.
void bpf_io_switch_tables(struct bpf_io *io);
// Empties the table that is not in use. Let some time pass after the switch, for the programs that were running.
void bpf_io_take_totals(struct bpf_io *io, io_totals_handler *handler, void *context);
// How often the kernel has not run a program for a system call, which need not have been a target's.
uint64_t bpf_io_count_skipped(const struct bpf_io *io);
