// Go writes no .eh_frame. Its own table gives the size of a function's frame at each instruction, as a program of
// pairs: a change of the size, and the length of the code for which that holds. On arm64 only the roots are taken.
#include "unwind/go_rules.h"

#include "base/alloc.h"
#include "base/memory_budget.h"
#include "base/sorted.h"
#include "image/go_table.h"
#include "unwind/arch.h"

#define WORD 8
#define MAX_FUNCTIONS (1 << 20)
#define MAX_PROGRAM_SIZE 16384
#define MAX_PROGRAMS_SIZE (32 << 20)
#define SIZE_STEP (256 << 10)
#define MAX_FRAME_SIZE (1 << 30)

struct go_frame {
	uint64_t start;
	uint32_t program_offset;
	uint16_t program_size;
	uint8_t kind; // enum rule_kind
};

// The functions that the table's flags do not describe well enough.
static const struct {
	const char *name;
	enum rule_kind kind;
} special_functions[] = {
	// These leave a goroutine for good, and start the scheduler on an empty stack.
	{ "runtime.mcall", RULE_OUTERMOST },
	{ "runtime.morestack", RULE_OUTERMOST },
	// The table calls it a root, but the signal's frame lies above it.
	{ "runtime.sigtramp", RULE_OFFSET },
	{ "runtime.sigreturn", RULE_SIGNAL },
	{ "runtime.sigreturn__sigaction", RULE_SIGNAL },
	{ "runtime.asyncPreempt", RULE_GO_INJECTED },
	{ "runtime.sigpanic", RULE_GO_INJECTED },
	{ "runtime.cgocallback", RULE_GO_CALLBACK },
};

static enum rule_kind kind_of(const struct go_function *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++)
		if (strcmp(function->name, special_functions[i].name) == 0)
			return special_functions[i].kind;
	return function->is_root ? RULE_OUTERMOST : function->sets_stack_pointer ? RULE_GO_SWITCH : RULE_OFFSET;
}

// Adds the next pair to *frame_size and *end. False at the program's end.
static bool next_range(struct cursor *program, int64_t *frame_size, uint64_t *end)
{
	uint32_t change = cursor_varint(program);
	if (!change)
		return false;
	*frame_size += change & 1 ? ~(int64_t)(change >> 1) : change >> 1;
	*end += (uint32_t)cursor_varint(program);
	return !program->overrun;
}

static size_t program_size(struct cursor program)
{
	size_t limit = program.left = MIN(program.left, MAX_PROGRAM_SIZE), size = 0;
	int64_t frame_size = 0;
	for (uint64_t end = 0; next_range(&program, &frame_size, &end);)
		size = limit - program.left;
	return size;
}

void go_rules_read(struct go_rules *rules, const struct elf_file *file)
{
	*rules = (struct go_rules){ 0 };
	CLEANUP(go_table_free) struct go_table table = go_table_read(file);
	for (size_t i = 0, checked_size = 0; i < table.count; i++) {
		rules->is_partial = i == MAX_FUNCTIONS || rules->programs.size > MAX_PROGRAMS_SIZE;
		// Functions share programs, so the rules can be far larger than the table.
		size_t held_size = rules->count * sizeof(*rules->frames) + rules->programs.size;
		if (held_size > checked_size + SIZE_STEP) {
			checked_size = held_size;
			rules->is_partial |= !memory_has_room_for_table(held_size);
		}
		if (rules->is_partial)
			break;
		struct go_function function;
		if (!go_table_function(&table, i, &function) || function.start < rules->end)
			continue;
		size_t size = program_size(function.frame_sizes);
		*ARRAY_PUSH(rules->frames, rules->count, rules->capacity) =
			(struct go_frame){ function.start, rules->programs.size, size, kind_of(&function) };
		if (size)
			buffer_put(&rules->programs, function.frame_sizes.pos, size);
		rules->start = rules->frames[0].start;
		rules->end = function.start + function.size;
	}
}

void go_rules_free(struct go_rules *rules)
{
	free(rules->frames);
	buffer_free(&rules->programs);
	*rules = (struct go_rules){ 0 };
}

struct unwind_rule go_rule_at(const struct go_rules *rules, uint64_t vaddr, uint64_t *end_vaddr)
{
	if (vaddr < rules->start || vaddr >= rules->end)
		return (struct unwind_rule){ .kind = RULE_NONE };
	size_t next = COUNT_UP_TO(rules->frames, rules->count, start, vaddr) ?: 1;
	const struct go_frame *frame = &rules->frames[next - 1];
	*end_vaddr = vaddr + 1;
	// A handler returns to the trampoline's first byte, so the lookup is for the byte before it.
	if (next < rules->count && frame[1].start == vaddr + 1 && frame[1].kind == RULE_SIGNAL)
		frame++;
	if (frame->kind == RULE_OUTERMOST || (frame->kind == RULE_SIGNAL && !HAS_LINK_REGISTER))
		return (struct unwind_rule){ .kind = frame->kind };
	if (HAS_LINK_REGISTER || !frame->program_size)
		return (struct unwind_rule){ .kind = RULE_NONE };

	struct cursor program = cursor_over(rules->programs.data + frame->program_offset, frame->program_size);
	int64_t frame_size = -1;
	uint64_t end = frame->start;
	while (end <= vaddr)
		if (!next_range(&program, &frame_size, &end))
			return (struct unwind_rule){ .kind = RULE_NONE };
	if (frame_size < 0 || frame_size > MAX_FRAME_SIZE)
		return (struct unwind_rule){ .kind = RULE_NONE };
	*end_vaddr = MAX(vaddr + 1, MIN(end, next < rules->count ? frame[1].start - 1 : rules->end));
	return (struct unwind_rule){
		.kind = frame->kind,
		.cfa_register = REG_SP,
		.cfa_offset = (int32_t)frame_size + WORD,
		.return_address = { SAVED_AT_CFA, -WORD },
		.fp = { frame_size ? SAVED_AT_CFA : SAVED_SAME, -2 * WORD },
		.base = { SAVED_UNKNOWN, 0 },
	};
}
