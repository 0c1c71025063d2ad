// The unwind records of a .NET process's jitted methods, read from its memory as stacks first touch them.
#pragma once
#include "base/ranges.h"
#include "process/address_space.h"
#include "unwind/jit_method.h"

struct code_memory;
struct process;
struct method_job;

struct jit_code_cache {
	struct ranges ranges; // Of struct jit_code.
	size_t count;
	uint64_t forgotten_count;
	job_id job;
	struct method_job *next_job; // For the addresses that were missed meanwhile. NULL if there are none.
	struct code_memory *memory;  // NULL until a job has opened it.
	unsigned memory_job_count;
	bool memory_unreadable;
};

struct jit_code {
	struct range range;
	uint64_t first_read_ns, read_ns;
	uint64_t good_until_ns; // UINT64_MAX: until the process's address space gets a new version.
	enum {
		JIT_CODE_METHOD,
		JIT_CODE_STUBS,
		JIT_CODE_UNREADABLE
	} kind;
	struct jit_method *method;
	const char *stub_name; // If the range is one stub of a known kind.
};

// The code that was at the address at that time; or NULL, and in *job the job to wait for, if there is one.
const struct jit_code *jit_code_find(struct process *process, const struct span *span, uint64_t address,
				     uint64_t time_ns, job_id *job);
// A method was named there: forgets what was read of earlier code there.
void jit_code_confirm(struct process *process, struct range method);
// Other code has taken this range.
void jit_code_forget(struct process *process, uint64_t start, uint64_t end);
// Forgets everything, and closes the process's memory unless a job is reading it.
void jit_code_release(struct process *process);

#define CODE_PEEK_SIZE 1024

// Instructions for samples that came without them. The bytes are kept until others take their place.
struct code_peek {
	uint64_t process_serial, start, read_ns;
	job_id job;
	size_t size;
	uint8_t bytes[CODE_PEEK_SIZE + MANAGED_CODE_PEEK];
};

// Gives the code at that address as it was at written_ns or later, if it can be read; or returns the job to wait for.
// *peek must outlive the job pool.
job_id jit_code_peek(struct process *process, uint64_t address, uint64_t written_ns, struct code_peek *peek,
		     struct cursor *ret);
