#include "symbolize/unmapped_code.h"

#include <elf.h>

#include "base/alloc.h"
#include "image/arm64_instruction.h"
#include "image/x86_decoder.h"

enum bound {
	LOWEST,
	HIGHEST,
};

// There is one for each byte of the code.
struct step {
	uint32_t successors[2]; // 0 for none: the method's start is never unmapped.
	uint32_t il_offsets[2]; // By enum bound, of the code that leads here.
	bool is_start;		// Of an instruction, or of bytes that are none.
	bool is_unmapped, is_padding;
};

// Control passes from code with that IL offset to that place.
struct edge {
	uint32_t il_offset, to;
};

struct flow_graph {
	struct step *steps;
	uint32_t size;
	struct edge *edges;
	size_t edge_count, edge_capacity;
};

struct flow_instruction {
	uint32_t size; // 0 if the bytes are no instruction.
	// Where it may jump, or the address that it takes: a handler returns the one at which the method goes on.
	uint64_t target;
	bool goes_on, returns, is_padding;
};

#if defined(__x86_64__)
static struct flow_instruction decode_x86(struct x86_decoder *decoder, struct cursor code, uint64_t start)
{
	uint64_t end = start, target = 0;
	enum x86_flow flow = x86_decode(decoder, code, &end, &target);
	if (end == start)
		return (struct flow_instruction){ 0 };
	const cs_insn *instruction = decoder->instruction;
	const cs_x86_op *source = &instruction->detail->x86.operands[1];
	if (instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP)
		target = end + source->mem.disp;
	return (struct flow_instruction){ end - start, target,
					  .goes_on = flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH,
					  .returns = flow == FLOW_RETURN,
					  .is_padding =
						  instruction->id == X86_INS_NOP || instruction->id == X86_INS_INT3 };
}
#endif

static struct flow_instruction decode_arm64(struct cursor code, uint64_t start)
{
	uint32_t word = cursor_u32(&code);
	bool is_trap = arm64_is_trap(word), is_indirect_jump = (word & 0xfffffc1f) == 0xd61f0000;
	struct flow_instruction instruction = { code.overrun ? 0 : ARM64_INSTRUCTION_SIZE,
						.returns = (word & 0xfffffc1f) == 0xd65f0000,
						.is_padding = is_trap || word == 0xd503201f };
	instruction.goes_on = !is_trap && !is_indirect_jump && !instruction.returns && !arm64_is_jump(word);
	if (arm64_is_jump(word))
		instruction.target = arm64_branch_target(start, word);
	else if ((word & 0xff000000) == 0x10000000) // adr
		instruction.target = start + arm64_signed_bits(word, 5, 19) * ARM64_INSTRUCTION_SIZE;
	else
		arm64_find_conditional_target(start, word, &instruction.target);
	return instruction;
}

// The decoder is NULL for arm64.
static void decode_run(struct flow_graph *graph, struct x86_decoder *decoder, struct cursor code,
		       const struct line_run *run, uint32_t end)
{
	uint32_t il_offset = run->il_offset;
	for (uint32_t ip = run->native_offset; ip < end;) {
		struct step *step = &graph->steps[ip];
		*step = (struct step){ .il_offsets = { il_offset, il_offset },
				       .is_start = true,
				       .is_unmapped = il_offset == IL_OFFSET_NONE };
		struct flow_instruction instruction = { 0 };
		if (!decoder)
			instruction = decode_arm64(cursor_at(code, ip), ip);
#if defined(__x86_64__)
		else
			instruction = decode_x86(decoder, cursor_at(code, ip), ip);
#endif
		if (!instruction.size)
			return;
		ip += instruction.size;
		step->is_padding = instruction.is_padding;
		step->successors[0] = instruction.goes_on && ip < graph->size ? ip : 0;
		step->successors[1] = instruction.target < graph->size ? instruction.target : 0;
		if (instruction.returns) // Whatever follows has only lost its mark.
			il_offset = IL_OFFSET_NONE;
	}
}

static void decode_runs(struct flow_graph *graph, unsigned machine, struct cursor code, const struct line_map *map)
{
	struct x86_decoder *decoder = NULL;
#if defined(__x86_64__)
	if (machine == EM_X86_64)
		decoder = x86_decoder_create();
#endif
	for (size_t i = 0; i < map->count && (decoder || machine == EM_AARCH64); i++)
		decode_run(graph, decoder, code, &map->runs[i],
			   i + 1 < map->count ? map->runs[i + 1].native_offset : graph->size);
#if defined(__x86_64__)
	x86_decoder_destroy(decoder);
#endif
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return (a->il_offset > b->il_offset) - (a->il_offset < b->il_offset);
}

static void list_edges(struct flow_graph *graph)
{
	for (const struct step *step = graph->steps; step < graph->steps + graph->size; step++)
		for (size_t i = 0; i < ARRAY_SIZE(step->successors); i++)
			if (!step->is_unmapped && step->successors[i] && graph->steps[step->successors[i]].is_unmapped)
				*ARRAY_PUSH(graph->edges, graph->edge_count, graph->edge_capacity) =
					(struct edge){ step->il_offsets[LOWEST], step->successors[i] };
	if (graph->edge_count)
		qsort(graph->edges, graph->edge_count, sizeof(*graph->edges), compare_edges);
}

// The edges are taken from that bound on, so the first to reach an instruction decides, and none is visited twice.
static void spread(struct flow_graph *graph, enum bound bound)
{
	CLEANUP(freep) uint32_t *pending = xcalloc(graph->size + 1, sizeof(*pending));
	for (size_t i = 0; i < graph->edge_count; i++) {
		struct edge edge = graph->edges[bound == LOWEST ? i : graph->edge_count - 1 - i];
		pending[0] = edge.to;
		for (size_t count = 1; count;) {
			struct step *step = &graph->steps[pending[--count]];
			if (!step->is_unmapped || step->il_offsets[bound] != IL_OFFSET_NONE)
				continue;
			step->il_offsets[bound] = edge.il_offset;
			for (size_t j = 0; j < ARRAY_SIZE(step->successors); j++)
				if (step->successors[j])
					pending[count++] = step->successors[j];
		}
	}
}

void unmapped_code_assign(unsigned machine, struct line_map *map, struct cursor code)
{
	if (!map->count || code.left > UNMAPPED_CODE_MAX_SIZE || map->runs[map->count - 1].native_offset >= code.left)
		return;
	struct flow_graph graph = { xcalloc(code.left, sizeof(*graph.steps)), .size = code.left };
	decode_runs(&graph, machine, code, map);
	list_edges(&graph);
	spread(&graph, LOWEST);
	spread(&graph, HIGHEST);

	map->count = 0;
	for (uint32_t at = 0; at < graph.size; at++) {
		const struct step *step = &graph.steps[at];
		uint32_t il_offset = step->il_offsets[LOWEST], extra_il = step->il_offsets[HIGHEST] - il_offset;
		const struct line_run *last = map->count ? &map->runs[map->count - 1] : NULL;
		bool never_runs = step->is_padding && il_offset == IL_OFFSET_NONE;
		if (step->is_start &&
		    !(last && (never_runs || (last->il_offset == il_offset && last->extra_il == extra_il))))
			*ARRAY_PUSH(map->runs, map->count, map->capacity) =
				(struct line_run){ at, il_offset, .extra_il = extra_il };
	}
	free(graph.steps);
	free(graph.edges);
}
