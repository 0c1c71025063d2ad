// Functions through which one kind of the runtime's work passes, so that the unnamed ones below them can be put down
// to it. They get a description and not a C++ name, since the compiler may have merged several into one.
#include "image/arm64_constants.h"
#include "image/code_shape.h"
#include "symbolize/clr_reader.h"

#define MAX_FUNCTIONS 6
#define MAX_CALLER_LEVELS 2
#define MAX_THUNK_START_SIZE 32
#define CALL 0xe8
#define LEA 0x8d
// The end of the prologue with which a thunk saves a call's arguments: movdqa [rsp + 0x70], xmm7.
#define SAVED "66 0f 7f 7c 24 70 "
#define POINT_AT_ARGUMENTS "48 8d bc 24 88 00 00 00 "

// By how a message of the runtime's stress log starts, which release builds keep.
static const struct {
	const char *name, *message;
	unsigned caller_levels; // Those of its callers that exist only for the same work.
} landmarks[] = {
	{ "[garbage collection]", "{ =========== BEGINGC ", 1 },
	{ "[suspending threads]", "Thread::SuspendRuntime() - Success", 1 },
	{ "[suspending threads]", "Thread::SuspendAllThreads() - Success", 1 },
	{ "[prestub]", "DoPrestub: method ", 0 },
	{ "[compiling a method]", "jit lock", 0 },
	{ "[tiered compilation]", "TieredCompilationManager::DoBackgroundWork: ", 0 },
	{ "[type loading]", "LoadTypeHandle: Loading Class from Module ", 2 },
	{ "[diagnostics server]", "DiagnosticServer - received IPC message ", 0 },
	{ "[exception dispatch]", "Processing exception at ", 0 },
	{ "[exception dispatch]", "Deferring exception propagation to Callback ", 0 },
	{ "[exception dispatch]", "******* MANAGED EXCEPTION THROWN: ", 0 },
};

// Thunks in x86-64 assembly, by how they start and by what they pass to their worker.
static const struct {
	const char *name, *start, *call;
} thunks[] = {
	{ "[binding precompiled code]", "41 57 41 56", SAVED POINT_AT_ARGUMENTS "48 89 c6 e8" },
	{ "[binding precompiled code]", "41 57 41 56", SAVED "49 c7 c0 *4 " POINT_AT_ARGUMENTS "48 89 c6 e8" },
	{ "[resolving an interface call]", "53 41 57", SAVED POINT_AT_ARGUMENTS "4c 89 de 48 89 f1 48 83 e1 07" },
	{ "[tiered compilation]", "55 48 89 e5", SAVED POINT_AT_ARGUMENTS "48 89 c6 e8" },
	{ "[prestub]", "55 48 89 e5 53 41 57 41 56 41 55 41 54 41 51", "48 8d bc 24 *4 4c 89 d6 e8" },
	{ "[binding a native call]", "41 51 41 50", SAVED "4c 89 d7 e8" },
};

struct function_set {
	uint64_t starts[MAX_FUNCTIONS];
	size_t count;
	bool has_too_many; // For all of them to be there for one purpose.
};

static bool set_has(const struct function_set *set, uint64_t start)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->starts[i] == start)
			return true;
	return false;
}

static void set_add(struct function_set *set, uint64_t start)
{
	if (!start || set_has(set, start))
		return;
	if (set->count < MAX_FUNCTIONS)
		set->starts[set->count++] = start;
	else
		set->has_too_many = true;
}

// The code at `at` takes the address. If a landmark's message is there, its set gets that function.
static void note_message(const struct clr_reader *reader, uint64_t at, uint64_t address, struct function_set *sets)
{
	struct cursor text = elf_layout_constant_at(&reader->layout, address);
	for (size_t i = 0; !text.overrun && text.left && i < ARRAY_SIZE(landmarks); i++) {
		const char *message = landmarks[i].message;
		if (*text.pos == (uint8_t)*message && text.left >= strlen(message) &&
		    memcmp(text.pos, message, strlen(message)) == 0)
			set_add(&sets[i], clr_function_at(reader, at).start);
	}
}

static void find_x64_messages(const struct clr_reader *reader, const struct clr_piece *piece, struct function_set *sets)
{
	for (uint64_t at = 0; (at = clr_find_byte(piece, at, LEA));) {
		struct cursor code = clr_piece_at(piece, at - 1);
		if ((cursor_u32(&code) & 0xc700f8) == 0x050048) // Only the wide form that is relative to rip.
			note_message(reader, at, clr_piece_displaced(piece, at + 2), sets);
	}
}

static void find_arm64_messages(const struct clr_reader *reader, const struct clr_piece *piece,
				struct arm64_constants *constants, struct function_set *sets)
{
	uint32_t instruction;
	for (uint64_t at = 0; clr_next_instruction(piece, &at, &instruction);) {
		uint64_t value = arm64_constants_step(constants, at, instruction);
		if (value != ARM64_UNKNOWN && (instruction & 0x9f000000) != 0x90000000) // adrp gives only a page.
			note_message(reader, at, value, sets);
	}
}

// Moves *at to the piece's next call. False past the last.
static bool next_call(const struct clr_piece *piece, uint64_t *at, uint64_t *callee)
{
	if (ELF_MACHINE == EM_X86_64) {
		*at = clr_find_byte(piece, *at, CALL);
		*callee = clr_piece_displaced(piece, *at + 1);
		return *at;
	}
	for (uint32_t instruction; clr_next_instruction(piece, at, &instruction);) {
		*callee = arm64_branch_target(*at, instruction);
		if (arm64_is_call(instruction))
			return true;
	}
	return false;
}

// Replaces each set by the callers of its functions.
static void find_callers(const struct clr_reader *reader, struct function_set *sets)
{
	struct function_set callers[ARRAY_SIZE(landmarks)] = { 0 };
	uint64_t filter = 0; // Most calls fail this test of one bit.
	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++)
		for (size_t k = 0; k < sets[i].count; k++)
			filter |= UINT64_C(1) << sets[i].starts[k] / 16 % 64;
	for (struct clr_piece piece = { 0 }; filter && clr_next_piece(reader, &piece);) {
		for (uint64_t at = 0, callee; next_call(&piece, &at, &callee);) {
			for (size_t i = 0; filter >> callee / 16 % 64 & 1 && i < ARRAY_SIZE(landmarks); i++)
				if (set_has(&sets[i], callee))
					set_add(&callers[i], clr_function_at(reader, at).start);
		}
	}
	memcpy(sets, callers, sizeof(callers));
}

static void name_thunks(struct clr_reader *reader, const struct clr_piece *piece)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(thunks); i++) {
		for (uint64_t at = 0; (at = clr_find_shape(piece, at, thunks[i].call));) {
			uint64_t start = clr_function_at(reader, at).start;
			if (code_shape_match(clr_read_code(reader, start, MAX_THUNK_START_SIZE, &bytes),
					     thunks[i].start))
				clr_name_function(reader, start, thunks[i].name, SYMBOL_LABEL);
		}
	}
}

void clr_name_landmarks(struct clr_reader *reader)
{
	struct function_set sets[ARRAY_SIZE(landmarks)] = { 0 };
	struct arm64_constants constants = { 0 };
	for (struct clr_piece piece = { 0 }; clr_next_piece(reader, &piece);) {
		if (ELF_MACHINE == EM_AARCH64) {
			find_arm64_messages(reader, &piece, &constants, sets);
		} else {
			find_x64_messages(reader, &piece, sets);
			name_thunks(reader, &piece);
		}
	}
	for (unsigned level = 0; level <= MAX_CALLER_LEVELS; level++) {
		for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
			for (size_t k = 0; !sets[i].has_too_many && k < sets[i].count; k++)
				clr_name_function(reader, sets[i].starts[k], landmarks[i].name, SYMBOL_LABEL);
			if (sets[i].has_too_many || level == landmarks[i].caller_levels)
				sets[i].count = 0;
		}
		find_callers(reader, sets);
	}
}
