// page.js describes the data.
#include "viewer/html.h"

#include <assert.h>

#include "base/json.h"
#include "base/text.h"
#include "render/frame_names.h"
#include "trace/functions.h"

// Global, since link-time optimisation may put the bytes and their user into different objects.
#define EMBED(name, path)                                                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection\n"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_html, "viewer/page.html");
EMBED(page_css, "viewer/page.css");
EMBED(page_js, "viewer/page.js");

struct node {
	uint32_t parent;
	uint32_t name;
	uint64_t self;
};

// Nodes are numbered from 1, after their parents. 0 is the root, which is not stored.
struct tree {
	struct node *nodes;
	size_t count;
	size_t capacity;
	struct map children; // From (parent, name) to the child's number.
	struct frame_names names;
};

static uint32_t child_of(struct tree *tree, uint32_t parent, uint32_t name)
{
	uint64_t key = (uint64_t)parent << 32 | name;
	uintptr_t number = (uintptr_t)map_get(&tree->children, key);
	if (number)
		return number;
	*ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = (struct node){ .parent = parent, .name = name };
	map_put(&tree->children, key, (void *)(uintptr_t)tree->count);
	return tree->count;
}

// A stripped library, as the .NET runtime is, would otherwise fill the window with rows that all say "module!?".
static bool repeats_unnamed_caller(const struct trace_stack *stack)
{
	return !stack->frame->named && stack->caller && stack->caller->frame == stack->frame;
}

static void grow_tree(struct tree *tree, const struct stack_sums *sums)
{
	CLEANUP(freep) const struct trace_stack **path = NULL; // From the leaf.
	size_t capacity = 0;
	for (size_t i = 0; i < sums->count; i++) {
		const struct stack_sum *row = &sums->rows[i];
		uint32_t node = child_of(tree, 0, frame_names_of_process(&tree->names, row->thread->process));
		size_t depth = 0;
		for (const struct trace_stack *at = row->stack; at; at = trace_stack_entry(at)->caller)
			if (!repeats_unnamed_caller(at))
				*ARRAY_PUSH(path, depth, capacity) = at;
		while (depth--)
			node = child_of(tree, node, frame_names_of_function(&tree->names, path[depth]));
		if (!row->stack)
			node = child_of(tree, node, frame_names_of_function(&tree->names, NULL));
		if (row->label)
			node = child_of(tree, node, frame_names_of_label(&tree->names, row->label));
		tree->nodes[node - 1].self += row->sum.weight;
	}
}

// A canvas would draw control characters as nothing, or change the direction of writing.
static void put_printable(struct json *json, const char *key, const char *text)
{
	CLEANUP(buffer_free) struct buffer printable = { 0 };
	text_put_printable(&printable, text);
	json_string(json, key, buffer_string(&printable));
}

static void put_names(struct json *json, struct conversion_output *out, const struct frame_names *names)
{
	json_begin_array(json, "frames");
	for (size_t i = 0; i < names->count && conversion_output_drain(out) == 0; i++) {
		json_begin_array(json, NULL);
		put_printable(json, NULL, names->items[i]->text);
		unsigned kind = names->items[i]->kind;
		json_string(json, NULL, kind == NAME_NOT_CODE ? "other" : frame_kind_name(kind));
		json_end_array(json);
	}
	json_end_array(json);
}

static void put_data(struct conversion_output *out, const struct conversion *conversion, const struct tree *tree)
{
	static const char *const units[] = {
		[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"
	};
	const struct trace_contents *contents = trace_contents(conversion->trace);
	struct json json = { .out = &out->pending };
	json_begin_object(&json, NULL);
	put_printable(&json, "title", conversion->title);
	put_printable(&json, "metric", conversion->metric.name);
	json_string(&json, "unit", units[conversion->metric.unit]);
	json_unsigned(&json, "lost", contents->lost_count);
	json_string(&json, "warning", contents->warning ?: contents->has_uncounted_gap ? UNCOUNTED_WARNING : NULL);
	if (conversion->metric.findings && conversion->metric.findings->caveat)
		json_string(&json, "caveat", conversion->metric.findings->caveat);
	put_names(&json, out, &tree->names);
	json_begin_array(&json, "nodes");
	for (size_t i = 0; i < tree->count && conversion_output_drain(out) == 0; i++) {
		json_unsigned(&json, NULL, i + 1 - tree->nodes[i].parent);
		json_unsigned(&json, NULL, tree->nodes[i].name);
		json_unsigned(&json, NULL, tree->nodes[i].self);
	}
	json_end_array(&json);
	json_end_object(&json);
}

// Copies the page up to the marker, and returns what follows that.
static const char *copy_until(struct buffer *out, const char *page, const char *marker)
{
	const char *found = strstr(page, marker);
	assert(found);
	buffer_put(out, page, found - page);
	return found + strlen(marker);
}

int html_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_PROCESS };
	int rc = conversion_sum(conversion, &sums, err);
	if (rc < 0)
		return rc;
	trace_join_functions(conversion->trace);
	struct tree tree = { 0 };
	grow_tree(&tree, &sums);

	const char *rest = copy_until(&out->pending, page_html, "/* page.css */");
	buffer_text(&out->pending, page_css);
	rest = copy_until(&out->pending, rest, "/* data */");
	put_data(out, conversion, &tree);
	rest = copy_until(&out->pending, rest, "/* page.js */");
	buffer_text(&out->pending, page_js);
	buffer_text(&out->pending, rest);

	free(tree.nodes);
	map_free(&tree.children);
	frame_names_free(&tree.names);
	return 0;
}
