// What the BPF programs for calls and the recorder share.
#pragma once
#include "bpf/records.h"

#define MAX_CALL_PROCESSES 64
#define MAX_CALL_FUNCTIONS 4096
#define CALL_SITE_COUNT 16 // More than the CPU has breakpoints: a thread can still hit one that is being moved.
#define MAX_OPEN_CALLS 16384

enum call_site_kind {
	SITE_ENTRY,	    // A function's first instruction.
	SITE_LOOPING_ENTRY, // The same, where the function also jumps to it.
	SITE_ENTRY_CELL,    // The word through which .NET calls a method, whichever code that has at present.
	SITE_EXIT,	    // A return, or a tail call.
};

// What a breakpoint's address means.
struct breakpoint_site {
	__u64 address; // 0 for none.
	__u32 function;
	__u32 kind;
	__u64 compiler_stub; // Of a cell: where it points while the method needs the runtime's attention.
};

struct call_process {
	__u32 pid; // 0 for none.
	__u64 hits;
	__u64 runtime_start, runtime_size; // Of the .NET runtime's own code.
	struct breakpoint_site sites[CALL_SITE_COUNT];
};

struct call_hit {
	__u64 frame; // Where the return address lies.
	__u64 duration_ns, cpu_ns;
	__u32 function;
	__u32 is_exit;
};

// An exit, or an entry whose stack found no room.
struct call_record {
	struct bpf_record_header header;
	struct call_hit call;
};

// An entry. It is followed by what follows a capture_record.
struct call_stack_record {
	struct capture_record capture;
	struct call_hit call;
};
