// Each object takes the shortest way from the best kind of root that reaches it. A chain that comes to a type for the
// second time goes on from the first, so that all nodes of a list or a tree share one.
#include "analysis/heap_paths.h"

#include "base/text.h"

#define MAX_DEPTH 64
#define MAX_STEPS 1000000 // Beyond either, a chain starts at LONG_WAY.
#define LONG_WAY "..."
#define NO_ROOT "no known root"

struct path_search {
	const struct heap_graph *graph;
	struct heap_paths paths;
	struct map numbers; // A path's index plus 1: by its root, or by its parent and type.
	uint32_t *path_of;  // The same number, for each object; 0 until it is reached.
	uint32_t *queue;
	size_t queued_count, done_count;
};

static uint32_t add_path(struct path_search *search, struct heap_path path)
{
	*ARRAY_PUSH(search->paths.all, search->paths.count, search->paths.capacity) = xmemdup(&path, sizeof(path));
	return search->paths.count;
}

static uint32_t root_path(struct path_search *search, const char *title)
{
	uint64_t key = hash_pair(0, (uintptr_t)title);
	uintptr_t number = (uintptr_t)map_get(&search->numbers, key);
	if (!number)
		map_put(&search->numbers, key,
			(void *)(number = add_path(search, (struct heap_path){ .root = title })));
	return number;
}

static uint32_t step_path(struct path_search *search, uint32_t from, uint32_t type)
{
	static const char long_way[] = LONG_WAY;
	uint64_t key = hash_pair(from, type);
	uintptr_t number = (uintptr_t)map_get(&search->numbers, key);
	if (number)
		return number;
	const struct heap_path *parent = search->paths.all[from - 1], *same = parent;
	if (parent->root != long_way && search->numbers.count >= MAX_STEPS)
		return step_path(search, root_path(search, long_way), type);
	while (!same->root && same->type != type)
		same = same->parent;
	if (!same->root)
		number = same->number;
	else if (parent->depth == MAX_DEPTH)
		number = step_path(search, root_path(search, long_way), type);
	else
		number = add_path(search, (struct heap_path){ parent, NULL, type, parent->depth + 1,
							      .number = search->paths.count + 1 });
	map_put(&search->numbers, key, (void *)number);
	return number;
}

static void reach(struct path_search *search, uint32_t from, uint32_t object)
{
	if (object == NO_OBJECT || search->path_of[object])
		return;
	struct heap_object reached = search->graph->objects[object];
	uint32_t number = search->path_of[object] = step_path(search, from, reached.type);
	search->paths.all[number - 1]->bytes += reached.size;
	search->queue[search->queued_count++] = object;
}

static void spread(struct path_search *search)
{
	const struct heap_graph *graph = search->graph;
	while (search->done_count < search->queued_count) {
		uint32_t object = search->queue[search->done_count++];
		for (uint32_t i = graph->first_edges[object]; i < graph->first_edges[object + 1]; i++)
			reach(search, search->path_of[object], graph->edges[i]);
	}
}

struct heap_paths heap_paths_find(const struct heap_graph *graph)
{
	CLEANUP(freep) uint32_t *path_of = xcalloc(graph->count, sizeof(*path_of));
	CLEANUP(freep) uint32_t *queue = xcalloc(graph->count, sizeof(*queue));
	struct path_search search = { graph, .path_of = path_of, .queue = queue };
	for (size_t i = 0; i < graph->root_count; i++) {
		if (i && graph->roots[i].kind != graph->roots[i - 1].kind)
			spread(&search);
		reach(&search, root_path(&search, graph->roots[i].title), graph->roots[i].object);
	}
	uint32_t no_root = root_path(&search, NO_ROOT);
	for (size_t object = 0; object + 1 < graph->count; object++) {
		spread(&search);
		reach(&search, no_root, object);
	}
	map_free(&search.numbers);
	const struct heap_path **by_type = search.paths.by_type = xcalloc(graph->type_count + 1, sizeof(*by_type));
	for (size_t i = 0; i < search.paths.count; i++) {
		const struct heap_path *path = search.paths.all[i];
		if (!path->root && (!by_type[path->type] || path->bytes > by_type[path->type]->bytes))
			by_type[path->type] = path;
	}
	return search.paths;
}

void heap_paths_free(struct heap_paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		free(paths->all[i]);
	free(paths->all);
	free(paths->by_type);
	*paths = (struct heap_paths){ 0 };
}

// The array in which a collection keeps its items says nothing more.
static bool is_inner_array(const struct heap_graph *graph, const struct heap_path *path)
{
	const char *name = graph->types[path->type].name;
	return *name && name[strlen(name) - 1] == ']' && !path->parent->root &&
	       text_starts_with(graph->types[path->parent->type].name, "System.Collections.") &&
	       !strstr(graph->types[path->parent->type].name, "Node");
}

static void put_steps(const struct heap_graph *graph, const struct heap_path *path, bool is_last,
		      struct result_value *list, struct buffer *chain)
{
	if (path->parent)
		put_steps(graph, path->parent, false, list, chain);
	if (path->parent && !is_last && is_inner_array(graph, path))
		return;
	const char *text = path->root ?: graph->types[path->type].brief;
	result_put(list, NULL, VALUE_TEXT(text));
	buffer_printf(chain, "%s%s", path->root ? "" : " → ", text);
}

void heap_paths_put(const struct heap_paths *paths, const struct heap_graph *graph, uint32_t type,
		    struct result_value *row)
{
	const struct heap_path *path = paths->by_type[type];
	struct result_value *list = result_put(row, "path", VALUE_LIST);
	CLEANUP(buffer_free) struct buffer chain = { 0 };
	if (path)
		put_steps(graph, path, true, list, &chain);
	result_put(row, "pathBytes", VALUE_BYTES(path ? path->bytes : 0));
	result_put_text_only(row, "pathShare", VALUE_SHARE(path ? path->bytes : 0, graph->types[type].bytes));
	result_put_text_only(row, "chain", VALUE_TEXT(path ? buffer_string(&chain) : graph->types[type].brief));
}
