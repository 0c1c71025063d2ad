// The numbers of the .nettrace container that its writer and its reader share.
#pragma once

#define NETTRACE_MAGIC "Nettrace" // Without the final zero.
#define NETTRACE_MAGIC_SIZE 8
#define NETTRACE_MAJOR_VERSION 6

// A version 6 block starts with 32 bits: its kind above the size of its body.
#define BLOCK_KIND_SHIFT 24
#define BLOCK_MAX_SIZE ((1u << BLOCK_KIND_SHIFT) - 1)

enum block_kind {
	BLOCK_END = 0,
	BLOCK_TRACE = 1,
	BLOCK_EVENT = 2,
	BLOCK_METADATA = 3,
	BLOCK_SEQUENCE_POINT = 4,
	BLOCK_STACK = 5,
	BLOCK_THREAD = 6,
	BLOCK_REMOVE_THREAD = 7,
	BLOCK_LABEL_LIST = 8,
	// rec-trace's own, which other readers skip: the checksum of the next block.
	// Every block between the header and the end has one.
	BLOCK_CHECKSUM = 0xc5,
};

#define EVENT_BLOCK_HEADER_SIZE 20
#define EVENT_BLOCK_COMPRESSED 1

// The first byte of a compressed row says which values follow. The others repeat the previous row's.
enum row_flag {
	ROW_METADATA_ID = 1 << 0,
	ROW_SEQUENCE = 1 << 1, // With the capture thread and the CPU.
	ROW_THREAD = 1 << 2,
	ROW_STACK_ID = 1 << 3,
	ROW_LABEL_LIST = 1 << 4,	  // Version 6.
	ROW_ACTIVITY_ID = 1 << 4,	  // Versions 4 and 5.
	ROW_RELATED_ACTIVITY_ID = 1 << 5, // Versions 4 and 5.
	ROW_SORTED = 1 << 6,		  // No later row is older.
	ROW_PAYLOAD_SIZE = 1 << 7,
};

// Every sequence point also voids all stacks and label lists.
enum sequence_point_flag {
	SEQUENCE_POINT_FORGET_THREADS = 1 << 0,
	SEQUENCE_POINT_FORGET_METADATA = 1 << 1,
};

enum thread_item {
	THREAD_ITEM_NAME = 1,
	THREAD_ITEM_PID = 2,
	THREAD_ITEM_TID = 3,
	THREAD_ITEM_KEY_VALUE = 4,
};

enum metadata_option {
	METADATA_OPCODE = 1,
	METADATA_KEYWORDS = 3,
	METADATA_MESSAGE = 4,
	METADATA_DESCRIPTION = 5,
	METADATA_KEY_VALUE = 6,
	METADATA_PROVIDER_GUID = 7,
	METADATA_LEVEL = 8,
	METADATA_VERSION = 9,
};

enum label_kind {
	LABEL_ACTIVITY_ID = 1,
	LABEL_RELATED_ACTIVITY_ID = 2,
	LABEL_TRACE_ID = 3,
	LABEL_SPAN_ID = 4,
	LABEL_STRING = 5,
	LABEL_NUMBER = 6,
	// These four override the metadata. TraceEvent 3.1.23 rejects a file that has them.
	LABEL_OPCODE = 7,
	LABEL_KEYWORDS = 8,
	LABEL_LEVEL = 9,
	LABEL_VERSION = 10,
};

// The key of a number of our own: by how many ticks the event is older than its row says.
#define LATE_LABEL "Late"
#define LABEL_LAST 0x80 // Added to the kind of a list's last label.
