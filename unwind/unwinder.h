// Turns a capture into the addresses of its frames. All that it knows of code comes through two callbacks.
#pragma once
#include "unwind/frame.h"

enum code_kind {
	CODE_NONE, // Nothing executable is mapped there.
	CODE_FILE,
	CODE_GENERATED,
	CODE_PROBE,   // The kernel's page for uprobes: it stands in for an address that is not known.
	CODE_NOT_YET, // The answer is on its way, and worth waiting for.
};

struct code_rule {
	struct unwind_rule rule;
	uint8_t kind;
	bool keeps_frame_pointer; // Without a rule: its compiler is known to chain every frame.
	bool is_lasting;	  // It holds for as long as the source's version does.
	bool is_libc;		  // Only in an answer without a frame.
};

// Says what code is at an address, which lies within an instruction, and how to leave that frame. Without a frame the
// address may be any word of the stack: the answer then has no rule, is never CODE_NOT_YET, and should cost little.
typedef struct code_rule code_finder(void *context, uint64_t address, const struct frame *frame);

// The whole row for an address that has had a rule, or NULL. It is valid until the next call.
typedef const struct cfi_row *row_finder(void *context, uint64_t address);

struct code_source {
	code_finder *find_code;
	row_finder *find_row;
	void *context;
	// Where the unwinder may keep lasting rules, or NULL. Sources can share that if their versions differ.
	struct known_steps *steps;
	uint64_t version;
};

struct unwound {
	// Set by the caller. Leaf first; a caller's address lies within its call instruction, so that it names the
	// right function and line.
	uint64_t *addresses;
	size_t capacity;

	size_t count;
	// The kernel's frames and the interrupted one, which seldom recur. SIZE_MAX for a stack that a runtime walked.
	size_t leaf_count;
	uint64_t root_sp;    // The stack pointer of the frame that a rule calls the root, or 0.
	bool is_truncated;   // It did not reach the thread's root.
	bool is_approximate; // It may have skipped a frame.
	bool has_generated_code;
};

// Returns false, with a result of no use, at the first answer of CODE_NOT_YET.
bool unwind(const struct capture *capture, const struct code_source *source, struct unwound *out);
