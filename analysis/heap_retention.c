// The dominators come from the algorithm of Lengauer and Tarjan, with path compression and without recursion: a list of
// millions of objects is one path. All arrays but `numbers` are indexed by an object's number in a depth-first search.
#include "analysis/heap_retention.h"

struct dominators {
	size_t count;
	uint32_t *numbers; // By object. The roots' object has 0.
	uint32_t *objects;
	uint32_t *parents; // In the search; then the ancestors in the forest of those that are done.
	uint32_t *first_sources, *sources;
	uint32_t *semis, *labels, *buckets, *dominators;
	uint32_t *stack;
};

static uint32_t *new_array(size_t count)
{
	return xcalloc(count + 1, sizeof(uint32_t));
}

// The stack holds the next edge of each object on the way.
static void number_objects(struct dominators *d, const struct heap_graph *graph)
{
	uint32_t root = graph->count - 1, count = 1, current = 0, unreached = 0;
	size_t depth = 0;
	d->objects[0] = root;
	d->stack[0] = graph->first_edges[root];
	while (count < d->count) {
		uint32_t next;
		if (d->stack[depth] < graph->first_edges[d->objects[current] + 1]) {
			next = graph->edges[d->stack[depth]++];
		} else if (depth) {
			depth--;
			current = d->parents[current];
			continue;
		} else {
			next = unreached++;
		}
		if (next == NO_OBJECT || d->numbers[next])
			continue;
		d->objects[count] = next;
		d->parents[count] = current;
		current = d->numbers[next] = count++;
		d->stack[++depth] = graph->first_edges[next];
	}
}

static void reverse_edges(struct dominators *d, const struct heap_graph *graph)
{
	size_t edge_count = graph->first_edges[graph->count];
	d->first_sources = new_array(d->count);
	d->sources = new_array(edge_count);
	for (size_t i = 0; i < edge_count; i++)
		if (graph->edges[i] != NO_OBJECT)
			d->first_sources[d->numbers[graph->edges[i]]]++;
	for (size_t i = 1; i <= d->count; i++)
		d->first_sources[i] += d->first_sources[i - 1];
	for (size_t object = 0; object < graph->count; object++)
		for (uint32_t i = graph->first_edges[object]; i < graph->first_edges[object + 1]; i++)
			if (graph->edges[i] != NO_OBJECT)
				d->sources[--d->first_sources[d->numbers[graph->edges[i]]]] = d->numbers[object];
}

// The object with the least semidominator on the way up from this one, among those above `current`, which are done.
static uint32_t evaluate(struct dominators *d, uint32_t number, uint32_t current)
{
	if (number <= current)
		return number;
	size_t depth = 0;
	for (uint32_t at = number; d->parents[at] > current; at = d->parents[at])
		d->stack[depth++] = at;
	while (depth--) {
		uint32_t at = d->stack[depth], parent = d->parents[at];
		if (d->semis[d->labels[parent]] < d->semis[d->labels[at]])
			d->labels[at] = d->labels[parent];
		d->parents[at] = d->parents[parent];
	}
	return d->labels[number];
}

// Until an object has its dominator, that member links it into the bucket of its semidominator.
static void find_dominators(struct dominators *d)
{
	for (size_t i = 0; i < d->count; i++)
		d->semis[i] = d->labels[i] = i;
	for (uint32_t current = d->count; current--;) {
		for (uint32_t number = d->buckets[current], next; number; number = next) {
			next = d->dominators[number];
			uint32_t least = evaluate(d, number, current);
			d->dominators[number] = d->semis[least] < current ? least : current;
		}
		if (!current)
			break;
		uint32_t semi = d->parents[current];
		for (uint32_t i = d->first_sources[current]; i < d->first_sources[current + 1]; i++) {
			uint32_t other = d->semis[evaluate(d, d->sources[i], current)];
			semi = MIN(semi, other);
		}
		d->semis[current] = semi;
		d->dominators[current] = d->buckets[semi];
		d->buckets[semi] = current;
	}
	for (size_t i = 1; i < d->count; i++)
		if (d->dominators[i] != d->semis[i])
			d->dominators[i] = d->dominators[d->dominators[i]];
}

// Walks the tree of dominators, and counts the objects of each type on the way down.
static uint64_t *sum_by_type(struct dominators *d, const struct heap_graph *graph, const uint64_t *retained)
{
	uint32_t *children = memset(d->buckets, 0, d->count * sizeof(uint32_t)), *siblings = d->labels;
	for (size_t i = d->count; --i;) {
		siblings[i] = children[d->dominators[i]];
		children[d->dominators[i]] = i;
	}
	uint64_t *by_type = xcalloc(graph->type_count + 1, sizeof(*by_type));
	CLEANUP(freep) uint32_t *open_counts = new_array(graph->type_count);
	for (uint32_t at = children[0]; at;) {
		uint32_t type = graph->objects[d->objects[at]].type;
		by_type[type] += open_counts[type]++ ? 0 : retained[at];
		uint32_t next = children[at];
		for (; !next && at; at = d->dominators[at]) {
			open_counts[graph->objects[d->objects[at]].type]--;
			next = siblings[at];
		}
		at = next;
	}
	return by_type;
}

struct heap_retention heap_retention_find(struct heap_graph *graph)
{
	size_t count = graph->count;
	struct dominators d = { count, new_array(count), new_array(count), new_array(count),
				.stack = new_array(count) };
	number_objects(&d, graph);
	reverse_edges(&d, graph);
	free(TAKE(graph->edges));
	free(TAKE(graph->first_edges));
	d.semis = new_array(count);
	d.labels = new_array(count);
	d.buckets = new_array(count);
	d.dominators = new_array(count);
	find_dominators(&d);
	uint32_t *done[] = { d.parents, d.first_sources, d.sources, d.semis, d.stack };
	for (size_t i = 0; i < ARRAY_SIZE(done); i++)
		free(done[i]);

	CLEANUP(freep) uint64_t *retained = xcalloc(count, sizeof(*retained));
	for (size_t i = count; --i;) {
		retained[i] += graph->objects[d.objects[i]].size;
		retained[d.dominators[i]] += retained[i];
	}
	struct heap_retention retention = { sum_by_type(&d, graph, retained),
					    xcalloc(graph->root_count + 1, sizeof(*retention.by_root)) };
	for (size_t i = 0; i < graph->root_count; i++)
		retention.by_root[i] = retained[d.numbers[graph->roots[i].object]];
	uint32_t *rest[] = { d.numbers, d.objects, d.labels, d.buckets, d.dominators };
	for (size_t i = 0; i < ARRAY_SIZE(rest); i++)
		free(rest[i]);
	return retention;
}
