// Functions through which one kind of the runtime's work passes, so that the unnamed ones below them can be put down
// to it. They get a description and not a C++ name, since the compiler may have merged several into one.
#include "image/code_shape.h"
#include "symbolize/clr_reader.h"

#define MAX_FUNCTIONS 6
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

// Thunks in assembly, by how they start and by what they pass to their worker.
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

// The next byte of code behind `at` with this value; 0 if there is none.
static uint64_t next_opcode(const struct elf_layout *layout, uint64_t at, uint8_t opcode)
{
	at = MAX(at, layout->code_start) + 1;
	const uint8_t *found = at < layout->code_end ? memchr(layout->bytes + at, opcode, layout->code_end - at) : NULL;
	return found ? found - layout->bytes : 0;
}

// Fills a set for each landmark with the functions that take the address of its message.
static void find_messages(const struct clr_reader *reader, struct function_set *sets)
{
	const struct elf_layout *layout = &reader->layout;
	for (uint64_t at = 0; (at = next_opcode(layout, at, LEA));) {
		bool is_wide = (layout->bytes[at - 1] & 0xf8) == 0x48;
		if (!is_wide || (elf_layout_word(layout, at + 1) & 0xc7) != 0x05) // Not relative to rip.
			continue;
		struct cursor text = elf_layout_at(layout, clr_displaced(reader, at + 2));
		for (size_t i = 0; text.left && i < ARRAY_SIZE(landmarks); i++) {
			const char *message = landmarks[i].message;
			if (*text.pos == (uint8_t)*message && text.left >= strlen(message) &&
			    memcmp(text.pos, message, strlen(message)) == 0)
				set_add(&sets[i], clr_function_at(reader, at).start);
		}
	}
}

static struct function_set find_callers(const struct clr_reader *reader, const struct function_set *callees)
{
	struct function_set callers = { 0 };
	for (uint64_t at = 0; (at = next_opcode(&reader->layout, at, CALL));)
		if (set_has(callees, clr_displaced(reader, at + 1)))
			set_add(&callers, clr_function_at(reader, at).start);
	return callers;
}

void clr_name_landmarks(struct clr_reader *reader)
{
	if (ELF_MACHINE != EM_X86_64)
		return;
	struct function_set sets[ARRAY_SIZE(landmarks)] = { 0 };
	find_messages(reader, sets);
	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
		struct function_set set = sets[i];
		for (unsigned level = 0; set.count && !set.has_too_many; level++) {
			for (size_t k = 0; k < set.count; k++)
				clr_name_function(reader, set.starts[k], landmarks[i].name, SYMBOL_LABEL);
			if (level == landmarks[i].caller_levels)
				break;
			set = find_callers(reader, &set);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(thunks); i++) {
		for (uint64_t at = 0; (at = clr_find_shape(reader, at + 1, thunks[i].call));) {
			uint64_t start = clr_function_at(reader, at).start;
			if (code_shape_match(elf_layout_at(&reader->layout, start), thunks[i].start))
				clr_name_function(reader, start, thunks[i].name, SYMBOL_LABEL);
		}
	}
}
