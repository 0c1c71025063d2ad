// Loads the BPF programs for malloc and mmap, sets their probes, and reads what they send.
#pragma once
#include "base/map.h"
#include "bpf/native_records.h"
#include "linux/bpf_programs.h"
#include "linux/uprobes.h"

// What the maps take of the kernel's memory, beside the rings for stacks and their scratch.
#define BPF_NATIVE_MAPS_SIZE ((size_t)6 << 20)

struct bpf_native;

struct bpf_native_settings {
	const struct bpf_programs *programs;
	const struct cpu_list *cpus;
	size_t ring_size;  // The size of each CPU's ring.
	size_t table_size; // How many sampled blocks it can follow; NATIVE_TABLE_SIZE at most.
	bool as_sessions;  // As uprobes_have_sessions allows.
	int wake_fd;
};

// Fails with ERROR_MACHINE if the kernel lacks something that the programs need. Nothing is probed yet.
MUST_CHECK int bpf_native_create(const struct bpf_native_settings *settings, struct bpf_native **ret,
				 struct error *err);
void bpf_native_destroy(struct bpf_native *native);
// Gives a CPU that has come online a ring, unless it has one.
MUST_CHECK int bpf_native_add_cpu(struct bpf_native *native, unsigned cpu, struct error *err);
void bpf_native_enable(struct bpf_native *native, bool enabled);
// Samples get fewer as that share, from 0 to 1, of the recorder's room for stacks is in use.
void bpf_native_set_backlog(struct bpf_native *native, double share);

// What bpf_native_attach needs. The descriptor is a copy, for a job to own.
struct native_program {
	int fd;
	bool as_sessions;
};

struct native_program bpf_native_program(const struct bpf_native *native);
// Probes the allocator that the file holds, in that process. -ENOEXEC, without a message, if it holds none. It can
// block.
MUST_CHECK int bpf_native_attach(struct uprobes *uprobes, struct native_program program, pid_t pid, int file_fd,
				 struct error *err);

// How many events were lost since the last drain.
struct native_losses {
	uint64_t in_rings, in_table;
	bool was_coarse; // Samples were made very few, so as not to lose them.
};

// Hands over each native_block_record up to that time, and then each native_change_record.
struct native_losses bpf_native_drain(struct bpf_native *native, uint64_t until_ns, bpf_record_handler *handler,
				      void *context);
// A RECORD_NATIVE_MAPPED takes a place in the table. Whoever follows the mappings adds -1 for each that goes, and 1 for
// each that splits. Returns whether the table has room left.
bool bpf_native_count_mappings(struct bpf_native *native, int64_t change);
typedef void native_block_handler(void *context, const struct native_block *block);
// Drops the blocks of all processes whose pids are not keys of the map. The handler may be NULL.
void bpf_native_keep_only(struct bpf_native *native, const struct map *pids, native_block_handler *dropped,
			  void *context);
