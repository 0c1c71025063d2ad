// Follows the code forward to a return. That path shows how much stack the function releases, and from where it reloads
// its caller's registers. If a path changes the stack pointer by an unknown amount, another branch is tried.
#include "unwind/arm64_rule.h"

#include <stdlib.h>

#include "image/arm64_instruction.h"

#define MAX_STEPS 1024
#define MAX_FORKS 64
#define PLT_PUSH 0xa9bf7bf0 // stp x16, x30, [sp, #-16]!
#define PLT_JUMP 0xd61f0220 // br x17
#define PLT_PUSH_TO_JUMP 16

enum step_result {
	STEP_CONTINUES,
	STEP_RETURNS,
	STEP_FAILS,
};

struct tracked_register {
	struct saved_register saved; // The offset is from the starting stack pointer.
	bool is_stored;		     // By a prologue on this path, at stored_at.
	int32_t stored_at;
};

struct arm64_path {
	uint64_t vaddr;
	int32_t sp;	   // Relative to the start.
	bool link_is_lost; // A call has overwritten x30.
	struct tracked_register base, fp, return_address;
};

struct arm64_search {
	struct arm64_path forks[MAX_FORKS];
	size_t fork_count;
	uint64_t visited[MAX_STEPS];
	size_t visited_count;
};

static enum step_result track_load_or_store(struct arm64_path *path, unsigned number, bool is_load, int64_t offset)
{
	struct tracked_register *tracked = number == ARM64_X30	 ? &path->return_address
					   : number == ARM64_X29 ? &path->fp
					   : number == ARM64_X19 ? &path->base
								 : NULL;
	if (!tracked)
		return STEP_CONTINUES;
	int32_t slot = path->sp + (int32_t)offset;
	if (is_load) {
		bool is_unchanged = tracked->is_stored && tracked->stored_at == slot;
		tracked->saved = is_unchanged ? (struct saved_register){ .where = SAVED_SAME }
					      : (struct saved_register){ SAVED_AT_CFA, slot };
		path->link_is_lost &= number != ARM64_X30;
	} else if (number == ARM64_X30 && path->link_is_lost) {
		return STEP_FAILS; // A prologue after a call: the callee never returns, and this is the next function.
	} else if (!tracked->is_stored) {
		tracked->is_stored = true;
		tracked->stored_at = slot;
	}
	return STEP_CONTINUES;
}

// A load or store, of one register or a pair, whose base is the stack pointer.
static enum step_result access_stack(struct arm64_path *path, uint32_t word)
{
	bool is_vector = arm64_bits(word, 26, 1), is_pair = !arm64_bits(word, 28, 1), is_load = arm64_bits(word, 22, 1);
	unsigned size = arm64_bits(word, 30, 2), indexing = 0; // 1 moves the base after the access, and 3 before it.
	int64_t offset;
	if (is_pair) {
		offset = arm64_signed_bits(word, 15, 7) * (4 << (is_vector ? size : size / 2));
		indexing = arm64_bits(word, 23, 2);
	} else if (arm64_bits(word, 24, 1)) {
		offset = (int64_t)arm64_bits(word, 10, 12) << size;
	} else if (!arm64_bits(word, 21, 1)) {
		offset = arm64_signed_bits(word, 12, 9);
		indexing = arm64_bits(word, 10, 2);
	} else {
		return STEP_CONTINUES;
	}

	enum step_result result = STEP_CONTINUES;
	int64_t at = indexing == 1 ? 0 : offset;
	if (!is_vector && size == (is_pair ? 2 : 3)) {
		result = track_load_or_store(path, arm64_bits(word, 0, 5), is_load, at);
		if (is_pair && result == STEP_CONTINUES)
			result = track_load_or_store(path, arm64_bits(word, 10, 5), is_load, at + 8);
	}
	if (indexing & 1)
		path->sp += (int32_t)offset;
	return result;
}

static enum step_result fork_at(struct arm64_search *search, const struct arm64_path *path, uint64_t target)
{
	if (search->fork_count < MAX_FORKS) {
		search->forks[search->fork_count] = *path;
		search->forks[search->fork_count++].vaddr = target;
	}
	return STEP_CONTINUES;
}

static enum step_result execute(struct arm64_search *search, struct arm64_path *path, uint32_t word)
{
	uint64_t here = path->vaddr;
	path->vaddr += ARM64_INSTRUCTION_SIZE;
	// ret, retaa, retab; and br x16 and br x17, which leave a stub.
	if (word == 0xd65f03c0 || (word & ~0x400) == 0xd65f0bff || (word & ~0x20) == 0xd61f0200)
		return STEP_RETURNS;
	if (arm64_is_call(word) || arm64_is_indirect_call(word)) {
		path->link_is_lost = true;
		return STEP_CONTINUES;
	}
	if ((word & 0xfe000000) == 0xd6000000 || arm64_is_trap(word)) // br
		return STEP_FAILS;
	if (arm64_is_jump(word)) {
		path->vaddr = arm64_branch_target(here, word);
		return STEP_CONTINUES;
	}
	uint64_t target;
	if (arm64_find_conditional_target(here, word, &target))
		return fork_at(search, path, target);
	if ((word & 0x2a0003e0) == 0x280003e0)
		return access_stack(path, word);
	if ((word & 0xbf8003ff) == 0x910003ff) { // add or sub sp, sp, #N
		int32_t amount = (int32_t)arm64_bits(word, 10, 12) << 12 * arm64_bits(word, 22, 1);
		path->sp += arm64_bits(word, 30, 1) ? -amount : amount;
		return STEP_CONTINUES;
	}
	// The other ways to write sp: add or sub from another register or of one, `and`, and addvl or addpl.
	if ((word & 0xbf80001f) == 0x9100001f || (word & 0xbfe0001f) == 0x8b20001f ||
	    (word & 0xff80001f) == 0x9200001f || (word & 0xffa0f81f) == 0x0420501f)
		return STEP_FAILS;
	return STEP_CONTINUES;
}

// False if the instruction was visited before, or if the limit on steps is reached.
static bool mark_visited(struct arm64_search *search, uint64_t vaddr)
{
	for (size_t i = 0; i < search->visited_count; i++)
		if (search->visited[i] == vaddr)
			return false;
	if (search->visited_count == MAX_STEPS)
		return false;
	search->visited[search->visited_count++] = vaddr;
	return true;
}

static bool leaves_plt_header(const struct uncovered_code *code, uint64_t vaddr, uint32_t word)
{
	if (word != PLT_JUMP)
		return false;
	struct cursor c = uncovered_code_at(code, vaddr - PLT_PUSH_TO_JUMP);
	return cursor_u32(&c) == PLT_PUSH;
}

static bool follow_to_return(const struct uncovered_code *code, struct arm64_search *search, struct arm64_path *path)
{
	enum step_result result = STEP_CONTINUES;
	while (result == STEP_CONTINUES) {
		struct cursor c = uncovered_code_at(code, path->vaddr);
		uint32_t word = cursor_u32(&c);
		if (c.overrun || abs(path->sp) > ARM64_MAX_FRAME_SIZE || !mark_visited(search, path->vaddr))
			return false;
		if (leaves_plt_header(code, path->vaddr, word))
			path->sp += ARM64_PLT_PUSH_SIZE;
		result = execute(search, path, word);
	}
	return result == STEP_RETURNS && path->sp >= 0 && !path->link_is_lost;
}

static struct saved_register from_cfa(const struct arm64_path *path, struct saved_register saved)
{
	if (saved.where == SAVED_AT_CFA)
		saved.offset -= path->sp;
	return saved;
}

struct unwind_rule arm64_rule_at(const struct uncovered_code *code, uint64_t vaddr)
{
	struct arm64_search search = { .forks = { { .vaddr = vaddr - vaddr % ARM64_INSTRUCTION_SIZE } },
				       .fork_count = 1 };
	while (search.fork_count) {
		struct arm64_path path = search.forks[--search.fork_count];
		if (follow_to_return(code, &search, &path))
			return (struct unwind_rule){ .kind = RULE_OFFSET,
						     .cfa_register = ARM64_SP,
						     .cfa_offset = path.sp,
						     .return_address = from_cfa(&path, path.return_address.saved),
						     .fp = from_cfa(&path, path.fp.saved),
						     .base = from_cfa(&path, path.base.saved) };
	}
	return (struct unwind_rule){ .kind = RULE_NONE };
}
