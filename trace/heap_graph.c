// A snapshot ends with the collection's stop. Objects and references are two numbered
// series of events; each object takes its count of references from the other series, so none can be placed after a
// loss.
#include "trace/heap_graph.h"

#include <inttypes.h>

#include "base/sorted.h"
#include "base/text.h"
#include "events/csharp_name.h"
#include "events/heap_events.h"
#include "nettrace-format/runtime_events.h"

#define MAX_COUNT (UINT32_MAX / 2) // Of objects, and of references.
#define MAX_TYPES ((1 << 24) - 1)
#define MAX_OBJECT_SIZE ((UINT64_C(1) << 40) - 1)
#define MAX_RUN_GAP 4096 // No region fits into it.
#define ROOT_IS_WEAK 0x2

// A reference that no object's fields hold.
struct extra_edge {
	uint64_t from, to;
};

// Objects with no other run between them. The walk visits the heap's regions in any order.
struct address_run {
	uint64_t address;
	uint32_t first, count;
};

struct object_address {
	uint64_t address;
};

struct heap_reading {
	struct trace *trace;
	bool *event_types;
	bool wants_references;
	bool has_ended, has_stopped, has_lost_objects, has_lost_edges;
	uint32_t next_indexes[RUNTIME_HEAP_EDGES - RUNTIME_HEAP_ROOTS + 1];
	uint64_t claimed_edge_count, given_edge_count;
	struct map type_numbers;       // A type's index plus 1, by the runtime's id.
	struct map type_names, owners; // Kept texts, by the process's index and the id or address.
	uint64_t *type_ids;
	size_t type_id_capacity;
	struct object_address *addresses;
	size_t object_capacity, address_capacity, first_edge_capacity;
	uint64_t *targets;
	size_t target_count, target_capacity;
	struct extra_edge *extras;
	size_t extra_count, extra_capacity;
	struct address_run *runs;
	size_t run_count, run_capacity;
	struct buffer text;
};

static const char *keep_utf16(struct heap_reading *reading, struct cursor utf16)
{
	reading->text.size = 0;
	text_from_utf16(&reading->text, utf16);
	return trace_keep_text(reading->trace, buffer_string(&reading->text));
}

static void see_types(struct heap_reading *reading, const struct trace_event *event)
{
	uint64_t id;
	for (struct cursor types = bulk_types_of(event->payload), name; bulk_types_next(&types, &id, &name);)
		if (name.left)
			map_put(&reading->type_names, hash_pair(event->thread->process->index, id),
				(void *)keep_utf16(reading, name));
}

static uint32_t type_of(struct heap_graph *graph, uint64_t id)
{
	struct heap_reading *reading = graph->reading;
	uintptr_t number = (uintptr_t)map_get(&reading->type_numbers, id);
	if (number || graph->type_count == MAX_TYPES)
		return (number ?: MAX_TYPES) - 1;
	*ARRAY_SLOT(reading->type_ids, reading->type_id_capacity, graph->type_count) = id;
	*ARRAY_PUSH(graph->types, graph->type_count, graph->type_capacity) = (struct heap_type){ 0 };
	map_put(&reading->type_numbers, id, (void *)graph->type_count);
	return graph->type_count - 1;
}

static void add_object(struct heap_graph *graph, struct heap_object object, uint64_t address, uint32_t first_edge)
{
	struct heap_reading *reading = graph->reading;
	size_t count = graph->count;
	reading->addresses = array_reserve(reading->addresses, &reading->address_capacity, count + 1, sizeof(uint64_t));
	graph->first_edges =
		array_reserve(graph->first_edges, &reading->first_edge_capacity, count + 2, sizeof(uint32_t));
	uint64_t last = count ? reading->addresses[count - 1].address : 0;
	if (!count || address <= last || address - last > graph->objects[count - 1].size + MAX_RUN_GAP)
		*ARRAY_PUSH(reading->runs, reading->run_count, reading->run_capacity) =
			(struct address_run){ address, count, 0 };
	reading->addresses[count].address = address;
	graph->first_edges[count] = first_edge;
	*ARRAY_PUSH(graph->objects, graph->count, reading->object_capacity) = object;
}

static void see_objects(struct heap_graph *graph, struct cursor c, size_t pointer_size)
{
	struct heap_reading *reading = graph->reading;
	while (c.left) {
		uint64_t address = cursor_uint(&c, pointer_size), size = cursor_u64(&c), id = cursor_u64(&c);
		uint64_t edge_count = cursor_u64(&c);
		if (c.overrun)
			return;
		struct heap_object object = { MIN(size, MAX_OBJECT_SIZE), type_of(graph, id) };
		graph->types[object.type].count++;
		graph->types[object.type].bytes += object.size;
		graph->object_count++;
		graph->bytes += object.size;
		reading->has_lost_objects |=
			graph->count >= MAX_COUNT || edge_count > MAX_COUNT - reading->claimed_edge_count;
		if (reading->has_lost_objects)
			continue;
		if (reading->wants_references)
			add_object(graph, object, address, reading->claimed_edge_count);
		reading->claimed_edge_count += edge_count;
	}
}

static void see_edges(struct heap_reading *reading, struct cursor c, size_t pointer_size)
{
	while (c.left && !reading->has_lost_edges) {
		uint64_t address = cursor_uint(&c, pointer_size);
		cursor_skip(&c, sizeof(uint32_t)); // A field's id, which is always 0.
		reading->has_lost_edges = c.overrun || reading->given_edge_count++ >= MAX_COUNT;
		if (reading->wants_references && !reading->has_lost_edges)
			*ARRAY_PUSH(reading->targets, reading->target_count, reading->target_capacity) = address;
	}
}

static void see_roots(struct heap_graph *graph, struct cursor c, size_t pointer_size)
{
	static const enum heap_root_kind kinds[] = { ROOT_STACK, ROOT_FINALIZER, ROOT_HANDLE };
	while (c.left && !c.overrun) {
		uint64_t address = cursor_uint(&c, pointer_size);
		uint8_t kind = cursor_u8(&c);
		uint32_t flags = cursor_u32(&c);
		cursor_skip(&c, pointer_size);
		if (!c.overrun && address && !(flags & ROOT_IS_WEAK))
			*ARRAY_PUSH(graph->roots, graph->root_count, graph->root_capacity) =
				(struct heap_root){ address,
						    .kind = kind < ARRAY_SIZE(kinds) ? kinds[kind] : ROOT_OTHER };
	}
}

// The key of a ConditionalWeakTable keeps its value alive.
static void see_dependents(struct heap_reading *reading, struct cursor c, size_t pointer_size)
{
	while (c.left && !c.overrun) {
		uint64_t key = cursor_uint(&c, pointer_size), value = cursor_uint(&c, pointer_size);
		cursor_skip(&c, pointer_size);
		*ARRAY_PUSH(reading->extras, reading->extra_count, reading->extra_capacity) =
			(struct extra_edge){ key, value };
	}
}

static void see_series(struct heap_graph *graph, const struct trace_event *event)
{
	struct heap_reading *reading = graph->reading;
	uint32_t id = event->description->schema.id, *next_index = &reading->next_indexes[id - RUNTIME_HEAP_ROOTS];
	size_t pointer_size = event->description->schema.is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	struct cursor c = event->payload;
	uint32_t index = cursor_u32(&c), count = cursor_u32(&c);
	cursor_skip(&c, sizeof(uint16_t));
	if (index < *next_index) { // The next snapshot, and this one's end was lost.
		reading->has_ended = graph->has_others = true;
		return;
	}
	bool follows = index == *next_index;
	*next_index = index + 1;
	graph->is_whole &= follows;
	if (id == RUNTIME_HEAP_NODES) {
		reading->has_lost_objects |= !follows;
		see_objects(graph, cursor_split(&c, (uint64_t)count * (pointer_size + 3 * sizeof(uint64_t))),
			    pointer_size);
	} else if (id == RUNTIME_HEAP_EDGES) {
		reading->has_lost_edges |= !follows;
		see_edges(reading, cursor_split(&c, (uint64_t)count * (pointer_size + sizeof(uint32_t))), pointer_size);
	} else if (id == RUNTIME_HEAP_ROOTS) {
		see_roots(graph, cursor_split(&c, (uint64_t)count * (2 * pointer_size + 5)), pointer_size);
	} else {
		see_dependents(reading, cursor_split(&c, (uint64_t)count * 3 * pointer_size), pointer_size);
	}
}

static int see_event(void *context, const struct trace_event *event)
{
	struct heap_graph *graph = context;
	struct heap_reading *reading = graph->reading;
	uint32_t id = event->description->schema.id;
	struct cursor payload = event->payload;
	if (strcmp(event->type->provider, PROVIDER_OWN) == 0) {
		uint64_t key = hash_pair(event->thread->process->index, cursor_u64(&payload));
		map_put(&reading->owners, key, (void *)keep_utf16(reading, cursor_utf16z(&payload)));
	} else if (id == RUNTIME_BULK_TYPE) {
		see_types(reading, event);
	} else if (id == RUNTIME_GC_STOP) {
		reading->has_stopped |= !reading->has_ended && graph->process == event->thread->process;
		reading->has_ended |= reading->has_stopped;
	} else if (id != RUNTIME_HEAP_STATICS && (id < RUNTIME_HEAP_ROOTS || id > RUNTIME_HEAP_EDGES)) {
		return 0;
	} else if (reading->has_ended || (graph->process && graph->process != event->thread->process)) {
		graph->has_others = true;
	} else {
		graph->time_ns = graph->process ? graph->time_ns : event->time_ns;
		graph->process = event->thread->process;
		struct static_root root;
		for (payload = static_roots_of(payload);
		     id == RUNTIME_HEAP_STATICS && static_roots_next(&payload, &root);)
			*ARRAY_PUSH(graph->roots, graph->root_count, graph->root_capacity) =
				(struct heap_root){ root.object, .kind = ROOT_STATIC, .field_address = root.address,
						    .field = keep_utf16(reading, root.name) };
		if (id != RUNTIME_HEAP_STATICS)
			see_series(graph, event);
	}
	return 0;
}

static void name_types(struct heap_graph *graph)
{
	struct heap_reading *reading = graph->reading;
	CLEANUP(freep) uint32_t *indexes = xcalloc(graph->type_count + 1, sizeof(*indexes));
	CLEANUP(map_free) struct map by_name = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < graph->type_count; i++) {
		struct heap_type type = graph->types[i];
		const char *name =
			map_get(&reading->type_names, hash_pair(graph->process->index, reading->type_ids[i]));
		uintptr_t number = name ? (uintptr_t)map_get(&by_name, (uintptr_t)name) : 0;
		indexes[i] = number ? number - 1 : count;
		if (number) {
			graph->types[number - 1].count += type.count;
			graph->types[number - 1].bytes += type.bytes;
			continue;
		}
		type.name =
			name ? csharp_type_name(name, true) : xasprintf("[type 0x%" PRIx64 "]", reading->type_ids[i]);
		type.brief = name ? csharp_type_name(name, false) : xstrdup(type.name);
		graph->types[count++] = type;
		graph->unnamed_count += !name;
		map_put(&by_name, (uintptr_t)name, (void *)count);
	}
	graph->type_count = count;
	for (size_t i = 0; i < graph->count; i++)
		graph->objects[i].type = indexes[graph->objects[i].type];
}

static int compare_runs(const void *left, const void *right)
{
	const struct address_run *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

static void sort_runs(struct heap_graph *graph)
{
	struct heap_reading *reading = graph->reading;
	size_t count = reading->run_count;
	for (size_t i = 0; i < count; i++)
		reading->runs[i].count =
			(i + 1 < count ? reading->runs[i + 1].first : graph->count) - reading->runs[i].first;
	if (count)
		qsort(reading->runs, count, sizeof(*reading->runs), compare_runs);
}

static uint32_t object_at(const struct heap_reading *reading, uint64_t address)
{
	size_t after = COUNT_UP_TO(reading->runs, reading->run_count, address, address);
	if (!after)
		return NO_OBJECT;
	const struct address_run *run = &reading->runs[after - 1];
	const struct object_address *addresses = reading->addresses + run->first;
	size_t at = COUNT_UP_TO(addresses, run->count, address, address) - 1;
	return addresses[at].address == address ? run->first + at : NO_OBJECT;
}

static int compare_roots(const void *left, const void *right)
{
	const struct heap_root *a = left, *b = right;
	return (int)a->kind - (int)b->kind ?: (a->object > b->object) - (a->object < b->object) ?: strcmp(a->title, b->title);
}

static int compare_fields(const void *left, const void *right)
{
	const struct heap_root *a = left, *b = right;
	return (a->field_address > b->field_address) - (a->field_address < b->field_address);
}

static void resolve_roots(struct heap_graph *graph)
{
	static const char *const titles[] = { [ROOT_STATICS_ARRAY] = "an unnamed static",
					      [ROOT_STACK] = "a thread's stack",
					      [ROOT_HANDLE] = "a GC handle",
					      [ROOT_FINALIZER] = "the finalizer queue",
					      [ROOT_OTHER] = "the runtime" };
	struct heap_reading *reading = graph->reading;
	size_t count = 0;
	if (!graph->root_count)
		return;
	qsort(graph->roots, graph->root_count, sizeof(*graph->roots), compare_fields);
	for (struct heap_root *root = graph->roots; root < graph->roots + graph->root_count; root++) {
		root->object = object_at(reading, root->address);
		size_t next = COUNT_UP_TO(graph->roots, graph->root_count, field_address, root->address);
		if (root->kind != ROOT_STATIC && root->object != NO_OBJECT && next < graph->root_count &&
		    graph->roots[next].field_address - root->address < graph->objects[root->object].size)
			root->kind = ROOT_STATICS_ARRAY;
	}
	for (size_t i = 0; i < graph->root_count; i++) {
		struct heap_root root = graph->roots[i];
		if (root.object == NO_OBJECT)
			continue;
		root.title = titles[root.kind];
		if (root.kind == ROOT_STATIC) {
			const char *owner =
				map_get(&reading->owners, hash_pair(graph->process->index, root.field_address));
			CLEANUP(freep) char *brief = owner ? csharp_type_name(owner, false) : NULL;
			// An automatic property's field is "<Name>k__BackingField".
			bool is_property = *root.field == '<' && strstr(root.field, ">k__BackingField");
			const char *field = root.field + is_property;
			CLEANUP(freep)
			char *title = xasprintf("static %s%s%.*s", brief ?: "", brief ? "." : "",
						(int)strcspn(field, is_property ? ">" : ""), field);
			root.title = trace_keep_text(reading->trace, title);
		}
		graph->roots[count++] = root;
	}
	graph->root_count = count;
	qsort(graph->roots, count, sizeof(*graph->roots), compare_roots);
}

static int compare_extras(const void *left, const void *right)
{
	const struct extra_edge *a = left, *b = right;
	return (a->from > b->from) - (a->from < b->from) ?: (a->to > b->to) - (a->to < b->to);
}

// Turns addresses into indexes where they lie, and then moves them apart for the extra references.
static void resolve_edges(struct heap_graph *graph)
{
	struct heap_reading *reading = graph->reading;
	size_t count = MIN(reading->target_count, reading->claimed_edge_count), extra_count = 0;
	uint32_t *edges = (uint32_t *)reading->targets;
	for (size_t i = 0; i < count; i++)
		edges[i] = object_at(reading, reading->targets[i]);
	for (size_t i = 0; i < reading->extra_count; i++) {
		struct extra_edge edge = { object_at(reading, reading->extras[i].from),
					   object_at(reading, reading->extras[i].to) };
		if (edge.from != NO_OBJECT)
			reading->extras[extra_count++] = edge;
	}
	for (size_t i = 0; i < graph->root_count; i++)
		*ARRAY_PUSH(reading->extras, extra_count, reading->extra_capacity) =
			(struct extra_edge){ graph->count, graph->roots[i].object };
	extra_count = MIN(extra_count, MAX_COUNT);
	if (extra_count)
		qsort(reading->extras, extra_count, sizeof(*reading->extras), compare_extras);
	add_object(graph, (struct heap_object){ 0 }, 0, count);
	edges = graph->edges = xreallocarray(TAKE(reading->targets), count + extra_count + 1, sizeof(*edges));
	size_t end = count;
	graph->first_edges[graph->count] = count + extra_count;
	for (size_t i = graph->count; i--;) {
		size_t first = MIN(graph->first_edges[i], count);
		for (; extra_count && reading->extras[extra_count - 1].from == i; extra_count--)
			edges[end + extra_count - 1] = reading->extras[extra_count - 1].to;
		memmove(edges + first + extra_count, edges + first, (end - first) * sizeof(*edges));
		graph->first_edges[i] = first + extra_count;
		end = first;
	}
}

static void end_reading(struct heap_graph *graph)
{
	struct heap_reading *reading = TAKE(graph->reading);
	if (!reading)
		return;
	free(reading->event_types);
	map_free(&reading->type_numbers);
	map_free(&reading->type_names);
	map_free(&reading->owners);
	free(reading->type_ids);
	free(reading->addresses);
	free(reading->targets);
	free(reading->extras);
	free(reading->runs);
	buffer_free(&reading->text);
	free(reading);
}

static void finish(void *context)
{
	struct heap_graph *graph = context;
	struct heap_reading *reading = graph->reading;
	graph->is_whole &= reading->has_stopped && !reading->has_lost_objects && !reading->has_lost_edges &&
			   reading->given_edge_count == reading->claimed_edge_count;
	if (!graph->object_count)
		graph->process = NULL;
	if (graph->process)
		name_types(graph);
	if (graph->process && reading->wants_references) {
		sort_runs(graph);
		resolve_roots(graph);
		resolve_edges(graph);
	}
	end_reading(graph);
}

void heap_graph_listen(struct heap_graph *graph, struct trace_scan *scan, bool wants_references)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	bool *types = xcalloc(contents->type_count + 1, sizeof(*types));
	for (size_t i = 0; i < contents->type_count; i++)
		types[i] = text_matches_any(contents->types[i]->full_name, PROVIDER_OWN
					    "/StaticField|" PROVIDER_RUNTIME "/Type/BulkType|" PROVIDER_RUNTIME
					    "/GC/Stop|" PROVIDER_RUNTIME "/GC/BulkNode|" PROVIDER_RUNTIME
					    "/GC/BulkEdge|" PROVIDER_RUNTIME "/GC/BulkRoot");
	graph->is_whole = true;
	graph->is_cut = contents->warning;
	graph->reading = xmalloc(sizeof(*graph->reading));
	*graph->reading = (struct heap_reading){ scan->trace, types, .wants_references = wants_references };
	trace_scan_add(scan, (struct trace_listener){ see_event, graph, .types = types, .takes_file_order = true,
						      .end = finish });
}

void heap_graph_free(struct heap_graph *graph)
{
	end_reading(graph);
	for (size_t i = 0; i < graph->type_count; i++) {
		free(graph->types[i].name);
		free(graph->types[i].brief);
	}
	free(graph->types);
	free(graph->roots);
	free(graph->objects);
	free(graph->first_edges);
	free(graph->edges);
	*graph = (struct heap_graph){ 0 };
}
