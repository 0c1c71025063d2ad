#include "viewer/stacks.h"

#include <xxhash.h>

#include "render/frame_names.h"
#include "trace/functions.h"

#define RARE_TITLE "[rare stacks]"

// The maps hold numbers plus 1.
static bool find(const struct map *map, uint64_t key, uint32_t *ret)
{
	uintptr_t found = (uintptr_t)map_get(map, key);
	*ret = found - 1;
	return found;
}

static uint32_t remember(struct map *map, uint64_t key, uint32_t number)
{
	map_put(map, key, (void *)((uintptr_t)number + 1));
	return number;
}

static uint32_t function_of(struct page_stacks *stacks, const char *title, const char *kind)
{
	uint64_t key = XXH3_64bits_withSeed(title, strlen(title), XXH3_64bits(kind, strlen(kind)));
	uint32_t number;
	if (find(&stacks->function_numbers, key, &number))
		return number;
	number = stacks->function_count;
	*ARRAY_PUSH(stacks->functions, stacks->function_count, stacks->function_capacity) =
		(struct page_function){ xstrdup(title), kind, number };
	return remember(&stacks->function_numbers, key, number);
}

static uint32_t place_of(struct page_stacks *stacks, struct page_place place)
{
	uint64_t key = XXH3_64bits(&place, sizeof(place));
	uint32_t number;
	if (find(&stacks->place_numbers, key, &number))
		return number;
	*ARRAY_PUSH(stacks->places, stacks->place_count, stacks->place_capacity) = place;
	return remember(&stacks->place_numbers, key, stacks->place_count - 1);
}

static uint32_t file_of(struct page_stacks *stacks, const char *path)
{
	uint32_t number;
	if (find(&stacks->file_numbers, (uintptr_t)path, &number))
		return number;
	*ARRAY_PUSH(stacks->files, stacks->file_count, stacks->file_capacity) = path;
	return remember(&stacks->file_numbers, (uintptr_t)path, stacks->file_count);
}

static uint32_t place_of_frame(struct page_stacks *stacks, const struct trace_stack *node)
{
	const struct trace_frame *frame = node->frame, *whole = trace_stack_function(node);
	uint64_t key = (uintptr_t)frame + node->is_inferred;
	uint32_t number;
	if (find(&stacks->frame_places, key, &number))
		return number;
	const char *kind = whole->is_app_code ? "app" : frame_kind_name(whole->kind);
	const struct counterpart *counterpart =
		stacks->counterparts ? counterpart_of(stacks->counterparts, stacks->side, whole) : NULL;
	if (counterpart) {
		CLEANUP(buffer_free) struct buffer title = { 0 };
		counterpart_put_title(&title, counterpart);
		struct page_place both = { .function = function_of(stacks, buffer_string(&title),
								   frame_kind_name(counterpart->frame->kind)) };
		return remember(&stacks->frame_places, key, place_of(stacks, both));
	}
	struct page_place place = { .function = function_of(stacks, whole->title, kind) };
	if (node->is_inferred) {
		CLEANUP(buffer_free) struct buffer title = { 0 };
		uint32_t physical = place.function;
		place.function = function_of(stacks, inferred_frame_text(&title, whole->title), kind);
		stacks->functions[place.function].physical = physical;
	}
	if (frame->file && frame->line)
		place = (struct page_place){ place.function, file_of(stacks, frame->file), frame->line,
					     frame->extra_lines };
	return remember(&stacks->frame_places, key, place_of(stacks, place));
}

static uint32_t child_of(struct page_stacks *stacks, struct page_node node)
{
	uint64_t key = (uint64_t)node.parent << 32 | node.place << 1 | !!node.stub_above;
	uint32_t number;
	if (find(&stacks->children, key, &number))
		return number;
	*ARRAY_PUSH(stacks->nodes, stacks->node_count, stacks->node_capacity) = node;
	return remember(&stacks->children, key, stacks->node_count);
}

static uint32_t add_named(struct page_stacks *stacks, uint32_t parent, const char *title, const char *kind)
{
	struct page_place place = { .function = function_of(stacks, title, kind) };
	return child_of(stacks, (struct page_node){ parent, place_of(stacks, place), 0 });
}

uint32_t page_stacks_add_group(struct page_stacks *stacks, uint32_t parent, const char *title)
{
	return add_named(stacks, parent, title, "group");
}

uint32_t page_stacks_add_label(struct page_stacks *stacks, uint32_t parent, const char *label)
{
	CLEANUP(buffer_free) struct buffer title = { 0 };
	return add_named(stacks, parent, label_frame_text(&title, label), "label");
}

uint32_t page_stacks_add(struct page_stacks *stacks, uint32_t parent, const struct trace_stack *stack)
{
	if (!stack)
		return add_named(stacks, parent, NO_STACK_TEXT, "other");
	uint32_t node = parent, known;
	size_t depth = 0;
	for (const struct trace_stack *at = stack; at; at = at->caller) {
		if (find(&stacks->stack_nodes, hash_pair(parent, (uintptr_t)at), &known)) {
			node = known;
			break;
		}
		*ARRAY_PUSH(stacks->path, depth, stacks->path_capacity) = at;
	}
	while (depth--) {
		const struct trace_stack *at = stacks->path[depth];
		uint32_t place = place_of_frame(stacks, at);
		// A stripped library, as the .NET runtime is, would otherwise fill the window with rows of one title.
		if (at->frame->named || node == ROOT_NODE || stacks->nodes[node - 1].place != place)
			node = child_of(stacks,
					(struct page_node){ node, place, at->depth - trace_stack_entry(at)->depth });
		remember(&stacks->stack_nodes, hash_pair(parent, (uintptr_t)at), node);
	}
	return node;
}

uint32_t *page_stacks_prune(struct page_stacks *stacks, const bool *keeps)
{
	CLEANUP(freep) struct page_node *old = TAKE(stacks->nodes);
	size_t old_count = stacks->node_count;
	stacks->node_count = stacks->node_capacity = 0;
	map_free(&stacks->children);
	map_free(&stacks->stack_nodes);
	uint32_t *numbers = xcalloc(old_count + 1, sizeof(*numbers));
	for (size_t node = 1; node <= old_count; node++) {
		uint32_t parent = old[node - 1].parent;
		if (keeps[node])
			numbers[node] = child_of(stacks, (struct page_node){ numbers[parent], old[node - 1].place,
									     old[node - 1].stub_above });
		else if (keeps[parent])
			numbers[node] = add_named(stacks, numbers[parent], RARE_TITLE, "other");
		else
			numbers[node] = numbers[parent];
	}
	return numbers;
}

// Pruning leaves places that no node has. They keep their numbers, but not their texts.
static bool *find_used_functions(const struct page_stacks *stacks)
{
	bool *is_used = xcalloc(stacks->function_count + 1, sizeof(*is_used));
	for (size_t i = 0; i < stacks->node_count; i++) {
		uint32_t function = stacks->places[stacks->nodes[i].place].function;
		is_used[function] = is_used[stacks->functions[function].physical] = true;
	}
	return is_used;
}

void page_stacks_write(const struct page_stacks *stacks, struct json *json)
{
	CLEANUP(freep) bool *is_used = find_used_functions(stacks);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < stacks->function_count; i++) {
		json_begin_object(json, NULL);
		page_put_text(json, "title", is_used[i] ? stacks->functions[i].title : "");
		json_string(json, "kind", stacks->functions[i].kind);
		if (stacks->functions[i].physical != i)
			json_unsigned(json, "physical", stacks->functions[i].physical);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "files");
	json_string(json, NULL, "");
	for (size_t i = 0; i < stacks->file_count; i++)
		page_put_text(json, NULL, stacks->files[i]);
	json_end_array(json);
	json_begin_object(json, "places");
	JSON_COLUMN(json, "function", i, stacks->place_count, stacks->places[i].function);
	JSON_COLUMN(json, "file", i, stacks->place_count, stacks->places[i].file);
	JSON_COLUMN(json, "line", i, stacks->place_count, stacks->places[i].line);
	JSON_COLUMN(json, "extraLines", i, stacks->place_count, stacks->places[i].extra_lines);
	json_end_object(json);
	json_begin_object(json, "nodes");
	JSON_COLUMN(json, "parentBefore", i, stacks->node_count, i + 1 - stacks->nodes[i].parent);
	JSON_COLUMN(json, "place", i, stacks->node_count, stacks->nodes[i].place);
	JSON_COLUMN(json, "stubAbove", i, stacks->node_count, stacks->nodes[i].stub_above);
	json_end_object(json);
}

void page_stacks_free(struct page_stacks *stacks)
{
	for (size_t i = 0; i < stacks->function_count; i++)
		free(stacks->functions[i].title);
	free(stacks->functions);
	free(stacks->files);
	free(stacks->places);
	free(stacks->nodes);
	free(stacks->path);
	struct map *maps[] = { &stacks->function_numbers, &stacks->file_numbers, &stacks->place_numbers,
			       &stacks->frame_places,	  &stacks->children,	 &stacks->stack_nodes };
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_free(maps[i]);
}
