// What bpf/native.bpf.c and the recorder share.
#pragma once
#include "bpf/records.h"

#define NATIVE_TABLE_SIZE 32768
#define NATIVE_CHANGES_RING_SIZE (2 << 20) // It holds a native_change_record for each block in the table.
#define NATIVE_SPARE_SCRATCHES 8

// What a probed function's arguments mean.
enum native_function {
	NATIVE_FREE,
	NATIVE_MUNMAP,
	// The rest return memory.
	NATIVE_MALLOC,
	NATIVE_CALLOC,
	NATIVE_REALLOC,
	NATIVE_MEMALIGN,
	NATIVE_POSIX_MEMALIGN,
	NATIVE_MMAP,
	NATIVE_MREMAP,
};

#define NATIVE_RETURNS_MEMORY(function) ((function) >= NATIVE_MALLOC)
#define NATIVE_IS_FOR_MAPPINGS(function) ((function) == NATIVE_MUNMAP || (function) >= NATIVE_MMAP)
#define NATIVE_MAX_REACH ((1 << 28) - 1)

// The cookie of a probe. Its own code is its function's, or for mappings the whole C library's.
union native_probe {
	struct {
		__u64 function : 7;
		__u64 is_return : 1;
		__u64 own_before : 28, own_after : 28; // How far that code reaches from the probe.
	};
	__u64 cookie;
};

// A sampled call, at its entry. It is followed by what follows a capture_record.
struct native_block_record {
	struct capture_record capture;
	__u64 id;
	__u64 size;
	__u64 weight; // The bytes that it stands for.
	__u64 function;
};

// RECORD_NATIVE_FREED has no address, and RECORD_NATIVE_UNMAPPED, which tells of any range, no id.
struct native_change_record {
	struct bpf_record_header header;
	__u64 id;
	__u64 address;
	__u64 size;
};

struct native_block_key {
	__u64 address;
	__u64 process; // Its id in the first PID namespace.
};

struct native_block {
	__u64 id;
	__u64 size;
	__u64 pid;
};
