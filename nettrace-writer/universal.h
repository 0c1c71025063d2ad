// The events through which TraceEvent learns of processes, threads and the names of code: a schema for each, and a
// function that appends its payload to `out`. Text may be any bytes; it is made valid, and cut so that the payload
// never exceeds NETTRACE_MAX_PAYLOAD.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

extern const struct event_schema universal_cpu; // Payload: a varint, milliseconds.
// With a second number, which other readers ignore: see events/cpu_sample.h.
extern const struct event_schema universal_exact_cpu;
extern const struct event_schema universal_cswitch; // Payload: a varint, nanoseconds off the CPU.

extern const struct event_schema universal_existing_process;
extern const struct event_schema universal_process_create;
extern const struct event_schema universal_process_exit; // No payload.
// The payload of the first two. Readers show what follows the name's last slash.
void universal_put_process(struct buffer *out, uint32_t inner_pid, const char *name);

// Must precede the mapping that refers to it. It lets a reader find an ELF file's symbols later, by build id.
extern const struct event_schema universal_mapping_metadata;
void universal_put_elf_metadata(struct buffer *out, uint64_t id, const char *build_id_hex, uint64_t segment_vaddr,
				uint64_t segment_offset);

// `end` is exclusive in both. metadata_id 0 is none.
extern const struct event_schema universal_mapping;
void universal_put_mapping(struct buffer *out, uint64_t id, uint64_t start, uint64_t end, uint64_t file_offset,
			   const char *path, uint64_t metadata_id);
extern const struct event_schema universal_symbol;
void universal_put_symbol(struct buffer *out, uint64_t id, uint64_t mapping_id, uint64_t start, uint64_t end,
			  const char *name);

// These are events of the Windows kernel's providers (ETW). The universal providers have no equivalents.

// Write one of these two after a process is created, so that readers start a new thread although they know its id.
// With the first, Thread Time shows the thread as blocked until a context switch, and calls it "Startup Thread". With
// the second, dotnet-trace lists the stacks of the id's earlier owners under the new process.
extern const struct event_schema etw_thread_start;
extern const struct event_schema etw_thread_rundown;
extern const struct event_schema etw_thread_end;
// The payload of all three.
void etw_put_thread(struct buffer *out, uint32_t pid, uint32_t tid);
// Its row must be of the new thread. Thread 0 is none.
extern const struct event_schema etw_context_switch;
void etw_put_context_switch(struct buffer *out, uint32_t old_tid, uint32_t new_tid);
// Must follow the thread's first event.
extern const struct event_schema etw_thread_name;
void etw_put_thread_name(struct buffer *out, uint32_t pid, uint32_t tid, const char *name);
// Replaces the millisecond that readers count for each sample.
extern const struct event_schema etw_sample_period;
void etw_put_sample_period(struct buffer *out, uint64_t period_ns);

// The runtime's own kind of CPU sample, which dotnet-trace and filtrace count instead. Payload: a u32 below.
extern const struct event_schema thread_sample_schema;
enum {
	THREAD_SAMPLE_NOT_RUNNING = 0,
	THREAD_SAMPLE_RUNNING = 2
};

// Whether TraceEvent's thread-time computers give such an event all the time up to its thread's next row.
bool schema_moves_thread(const struct event_schema *schema);

// The rundown provider's events that name .NET code. A module precedes its methods.
struct rundown_module {
	uint64_t id;
	const char *path;
	uint8_t pdb_signature[GUID_SIZE];
	uint32_t pdb_age;
	const char *pdb_path; // NULL if there is no PDB.
};

struct rundown_method {
	uint64_t id;
	uint64_t module_id;
	uint64_t start;
	uint32_t size;
	uint32_t token;
	uint32_t flags;	  // The runtime's MethodFlags. Readers name only jitted code, so that flag is always added.
	const char *type; // With its namespace.
	const char *name;
	const char *signature; // As the runtime words it, "void  (int32)"; or "".
};

extern const struct event_schema rundown_module_schema;
void rundown_put_module(struct buffer *out, const struct rundown_module *module);
extern const struct event_schema rundown_method_schema;
// With the same payload. It names only the frames before it.
extern const struct event_schema rundown_method_end_schema;
void rundown_put_method(struct buffer *out, const struct rundown_method *method);
// For the method with that id. offsets holds `count` 32-bit IL offsets, then as many native ones.
extern const struct event_schema rundown_il_map_schema;
void rundown_put_il_map(struct buffer *out, uint64_t method_id, const uint8_t *offsets, uint16_t count);
