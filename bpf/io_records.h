// What the BPF programs for I/O and the recorder share.
#pragma once
#include "bpf/records.h"

#define IO_NAME_SIZE 256
#define IO_NAMED_TARGETS 1024 // In one table of totals. Each process's further targets of a kind are summed as one.
#define IO_TABLE_SIZE (IO_NAMED_TARGETS + 256)

enum io_kind {
	IO_FILE,
	IO_SPECIAL, // A character device, or a file that the kernel makes up, as in /proc.
	IO_PIPE,
	IO_SOCKET,
	IO_KIND_COUNT,
};

enum io_operation {
	IO_READ,
	IO_WRITE,
	IO_SYNC,
	IO_OPEN,
	IO_RESIZE,
	IO_CONNECT,
	IO_REPLY, // No system call: on a connection that the process made, from sending until it next receives.
	IO_OPERATION_COUNT,
};

// What tells one target of a process from another. It has no padding, and what does not apply is zero.
struct io_key {
	__u32 pid;
	__u8 kind;
	__u8 is_rest; // It stands for the targets that found no room.
	__u8 family;  // These three, and `socket`, are a socket's.
	__u8 is_incoming;
	union {
		// The kernel reuses the addresses at once, so the file's number and its name's hash are needed too.
		struct {
			__u64 mount, parent, name_hash, inode;
		} file;
		struct {
			__u8 peer[16];
			__u16 protocol;
			__u16 port;    // Its own if it is incoming or has no peer, else the peer's.
			__u64 address; // Of a Unix socket: the kernel's record of the name, and a hash of its text.
			__u32 name_hash;
		} __attribute__((packed)) socket;
		__u32 pipe_fd;
	};
};

// A file's name is the parts of its path, the last one first, each with a final zero. That of a Unix socket is its
// sun_path.
struct io_name {
	__u32 size;
	__u32 is_cut; // The path has more parts before these.
	char bytes[IO_NAME_SIZE];
};

struct io_sum {
	__u64 count, errors, bytes, total_ns, max_ns;
};

struct io_totals {
	__u64 last_ns;
	__u64 unsampled_ns; // The time of the operations since the last one that was sampled.
	struct io_sum sums[IO_OPERATION_COUNT];
	struct io_name name;
};

// An operation that ends at the header's time. It is followed by what follows a capture_record.
struct io_record {
	struct capture_record capture;
	struct io_key key;
	__u32 operation;
	__u32 error; // An errno, or 0.
	__u64 bytes;
	__u64 duration_ns;
	__u64 weight_ns; // The time of all the operations that it stands for.
	struct io_name name;
};
