// Each new row follows one that the trace has, which puts it in the right process even where a pid had several. A name
// follows its mapping, since TraceEvent looks for its module as of that time. Lines follow the process's last row about
// .NET code, so that they supersede the earlier ones.
#include "export/symbolized.h"

#include "events/line_events.h"
#include "events/method_events.h"
#include "events/native_lines.h"
#include "nettrace-writer/universal.h"
#include "trace/scan.h"
#include "trace/symbol_source.h"

#define FIRST_SYMBOL_ID (UINT64_C(1) << 30) // Past the recorder's own.
#define SEVERAL_METHODS ((void *)UINTPTR_MAX)

// Ordinals are kept plus one, so that 0 is none.
struct row_anchors {
	struct map mappings; // By process and id.
	uint64_t last_mapping;
	uint64_t *last_dotnet_rows; // By process.
	struct map methods;	    // By process and start: a hash of the method there, or SEVERAL_METHODS.
	struct buffer text;
};

void symbolized_rows_free(struct symbolized_rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		buffer_free(&rows->items[i].payload);
	free(rows->items);
}

static void row_anchors_free(struct row_anchors *anchors)
{
	map_free(&anchors->mappings);
	map_free(&anchors->methods);
	free(anchors->last_dotnet_rows);
	buffer_free(&anchors->text);
}

static int note_anchor(void *context, const struct trace_event *event)
{
	struct row_anchors *anchors = context;
	uint32_t process = event->thread->process->index;
	struct cursor payload = event->payload;
	if (event->type->role == ROLE_MAPPING) {
		anchors->last_mapping = event->ordinal + 1;
		uint64_t key = hash_pair(process, cursor_varint(&payload));
		if (!map_get(&anchors->mappings, key))
			map_put(&anchors->mappings, key, (void *)anchors->last_mapping);
		return 0;
	}
	anchors->last_dotnet_rows[process] = event->ordinal + 1;
	struct dotnet_method method;
	if (event->type->role != ROLE_METHOD_LINES && method_event_parse(payload, &anchors->text, &method) == 0) {
		uint64_t key = hash_pair(process, method.start);
		void *identity = (void *)(hash_pair(method.id, method.size) | 1),
		     *earlier = map_get(&anchors->methods, key);
		map_put(&anchors->methods, key, earlier && earlier != identity ? SEVERAL_METHODS : identity);
	}
	return 0;
}

static int find_anchors(struct trace *trace, struct row_anchors *anchors, struct error *err)
{
	anchors->last_dotnet_rows = xcalloc(trace_contents(trace)->process_count + 1, sizeof(uint64_t));
	CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &scope };
	uint64_t roles = ROLE_BIT(ROLE_MAPPING) | ROLE_BIT(ROLE_METHOD_LOAD) | ROLE_BIT(ROLE_METHOD_END) |
			 ROLE_BIT(ROLE_METHOD_LINES);
	trace_scan_add(&scan, (struct trace_listener){ note_anchor, anchors, roles, .takes_file_order = true });
	return trace_scope_resolve(&scope, trace, &(struct scope_options){ 0 }, err) ?: trace_scan_run(&scan, err);
}

// Returns its payload, to be filled.
static struct buffer *add_row(struct symbolized_rows *rows, uint64_t anchor, const struct event_schema *schema)
{
	struct spliced_row *row = ARRAY_PUSH(rows->items, rows->count, rows->capacity);
	*row = (struct spliced_row){ .after_ordinal = anchor - 1, .schema = schema };
	return &row->payload;
}

static void add_symbol(struct symbolized_rows *rows, const struct row_anchors *anchors,
		       const struct added_symbol *symbol)
{
	uint64_t anchor =
		(uintptr_t)map_get(&anchors->mappings, hash_pair(symbol->process->index, symbol->mapping->id));
	if (anchor)
		universal_put_symbol(add_row(rows, anchor, &universal_symbol), FIRST_SYMBOL_ID + rows->functions++,
				     symbol->mapping->id, symbol->first, symbol->last + 1, symbol->name);
}

static void add_method(struct symbolized_rows *rows, const struct row_anchors *anchors, const struct added_lines *lines)
{
	// The row names its method by the start alone. Where the runtime has reused that, it would give a false line.
	uint64_t anchor = anchors->last_dotnet_rows[lines->process->index];
	if (!anchor ||
	    map_get(&anchors->methods, hash_pair(lines->process->index, lines->method->start)) == SEVERAL_METHODS)
		return;
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	line_map_put(&packed, lines->map);
	method_lines_put(add_row(rows, anchor, &own_method_lines), lines->method->start, lines->token,
			 cursor_over(packed.data, packed.size));
	rows->methods++;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct added_address *a = left, *b = right;
	return strcmp(a->build_id, b->build_id) ?: (a->address > b->address) - (a->address < b->address);
}

static void add_addresses(struct symbolized_rows *rows, uint64_t anchor, const struct trace_additions *added)
{
	size_t count = added->address_count;
	CLEANUP(freep) struct added_address *sorted = xmemdup(added->addresses, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_addresses);
	struct native_lines_row row = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct trace_location *location = sorted[i].location;
		struct native_address address = { .address = sorted[i].address };
		for (; address.count < MIN(location->place_count, NATIVE_LINES_MAX_PLACES); address.count++) {
			const struct trace_frame *place = location->places[address.count];
			const char *name = place->named ? place->function : "";
			address.places[address.count] =
				(struct native_place){ address.count ? name : NULL, place->file ?: "", place->line };
		}
		if (native_lines_add(&row, &address) || i + 1 == count || sorted[i + 1].build_id != sorted[i].build_id)
			native_lines_put(add_row(rows, anchor, &own_native_lines), sorted[i].build_id, &row);
	}
	rows->addresses = count;
}

// Rows with one anchor go by their content, so that the copy does not depend on qsort.
static int compare_rows(const void *left, const void *right)
{
	const struct spliced_row *a = left, *b = right;
	return (a->after_ordinal > b->after_ordinal) - (a->after_ordinal < b->after_ordinal)
		       ?: memcmp(a->payload.data, b->payload.data, MIN(a->payload.size, b->payload.size));
}

int symbolized_rows_find(struct trace *trace, struct symbolized_rows *rows, struct error *err)
{
	const struct trace_additions *added;
	CLEANUP(row_anchors_free) struct row_anchors anchors = { 0 };
	int rc = trace_find_additions(trace, &added, err);
	if (rc < 0 || (rc = find_anchors(trace, &anchors, err)) < 0)
		return rc;
	for (size_t i = 0; i < added->symbol_count; i++)
		add_symbol(rows, &anchors, &added->symbols[i]);
	for (size_t i = 0; i < added->lines_count; i++)
		add_method(rows, &anchors, &added->lines[i]);
	if (added->address_count && anchors.last_mapping)
		add_addresses(rows, anchors.last_mapping, added);
	if (rows->count)
		qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
	return 0;
}
