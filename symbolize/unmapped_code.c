#include "symbolize/unmapped_code.h"

#if defined(__x86_64__)
#include "base/alloc.h"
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

// A handler returns the address at which the method goes on.
static uint64_t find_taken_address(const cs_insn *instruction)
{
	const cs_x86_op *source = &instruction->detail->x86.operands[1];
	return instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP
		       ? instruction->address + instruction->size + source->mem.disp
		       : 0;
}

static void decode_run(struct flow_graph *graph, struct x86_decoder *decoder, struct cursor code,
		       const struct line_run *run, uint32_t end)
{
	uint32_t il_offset = run->il_offset;
	for (uint64_t ip = run->native_offset; ip < end;) {
		uint64_t start = ip, target = 0;
		struct step *step = &graph->steps[start];
		*step = (struct step){ .il_offsets = { il_offset, il_offset },
				       .is_start = true,
				       .is_unmapped = il_offset == IL_OFFSET_NONE };
		enum x86_flow flow = x86_decode(decoder, cursor_at(code, start), &ip, &target);
		if (ip == start)
			return;
		step->is_padding = decoder->instruction->id == X86_INS_NOP || decoder->instruction->id == X86_INS_INT3;
		target = target ?: find_taken_address(decoder->instruction);
		bool goes_on = flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH;
		step->successors[0] = goes_on && ip < graph->size ? ip : 0;
		step->successors[1] = target < graph->size ? target : 0;
		if (flow == FLOW_RETURN) // Whatever follows has only lost its mark.
			il_offset = IL_OFFSET_NONE;
	}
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

void unmapped_code_assign(struct line_map *map, struct cursor code)
{
	if (!map->count || code.left > UNMAPPED_CODE_MAX_SIZE || map->runs[map->count - 1].native_offset >= code.left)
		return;
	struct flow_graph graph = { xcalloc(code.left, sizeof(*graph.steps)), .size = code.left };
	struct x86_decoder *decoder = x86_decoder_create();
	for (size_t i = 0; i < map->count; i++)
		decode_run(&graph, decoder, code, &map->runs[i],
			   i + 1 < map->count ? map->runs[i + 1].native_offset : graph.size);
	x86_decoder_destroy(decoder);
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
#else
void unmapped_code_assign(struct line_map *map, struct cursor code)
{
}
#endif
