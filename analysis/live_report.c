#include "analysis/live_report.h"

#include <math.h>

#include "analysis/place_sums.h"

struct live_site {
	const struct live_object *first, *end;
	uint64_t bytes, confirmed_bytes, unexamined_bytes, unknown_bytes, forgotten_bytes;
	uint64_t samples;
	double object_count, variance;
};

void live_report_listen(struct live_objects *objects, struct trace_scan *scan)
{
	struct trace_listener listener;
	live_objects_listen(objects, scan->trace, scan->scope, STACK_OF_LINES, &listener);
	trace_scan_add(scan, listener);
}

static void add_object(const struct live_objects *objects, struct live_site *site, const struct live_object *object)
{
	uint64_t bytes = live_object_weight(object);
	site->bytes += bytes;
	site->samples += bytes && object->fate == FATE_SURVIVED;
	site->object_count += (double)bytes / MAX(object->size, 1);
	site->variance += live_object_variance(object);
	site->confirmed_bytes += live_object_is_confirmed(objects, object) ? bytes : 0;
	site->unexamined_bytes += object->fate == FATE_UNEXAMINED ? bytes : 0;
	site->unknown_bytes += object->chance < 0 ? object->bytes : 0;
	site->forgotten_bytes += object->fate == FATE_FORGOTTEN ? object->bytes : 0;
}

static int compare_sites(const void *left, const void *right)
{
	const struct live_site *a = left, *b = right;
	return (a->bytes < b->bytes) - (a->bytes > b->bytes) ?: (a->first > b->first) - (a->first < b->first);
}

static void put_site(const struct live_objects *objects, const struct live_site *site, uint64_t all_bytes,
		     struct result_value *row)
{
	uint32_t oldest = 0, median = 0;
	uint64_t older_bytes = 0;
	for (const struct live_object *object = site->first; object < site->end; object++) {
		if (!object->is_in_scope || !live_object_weight(object))
			continue;
		oldest = MAX(oldest, live_object_age(objects, object));
		if (older_bytes <= site->bytes / 2)
			median = live_object_age(objects, object);
		older_bytes += live_object_weight(object);
	}
	result_put(row, "pid", VALUE_PID(site->first->thread->process));
	result_put_place(row, site->first->place);
	result_put(row, "type", VALUE_TEXT(site->first->type));
	result_put(row, "bytes", VALUE_BYTES(site->bytes));
	uint64_t error_bytes = fmin(sqrt(site->variance), site->bytes);
	result_put(row, "errorBytes", VALUE_BYTES(error_bytes));
	result_put_text_only(row, "error", VALUE_SHARE(error_bytes, site->bytes));
	result_put(row, "objects", VALUE_COUNT(MIN(round(site->object_count), (double)INT64_MAX)));
	result_put(row, "samples", VALUE_COUNT(site->samples));
	result_put(row, "confirmedBytes", VALUE_BYTES(site->confirmed_bytes));
	result_put(row, "medianAge", VALUE_COUNT(median));
	result_put(row, "maxAge", VALUE_COUNT(oldest));
	result_put_text_only(row, "share", VALUE_SHARE(site->bytes, all_bytes));
	result_put_text_only(row, "title",
			     SENTENCE("{}  {}", *result_get(row, "place"), VALUE_TEXT(site->first->type ?: "?")));
}

static void put_totals(const struct live_site *all, bool has_checks, bool has_full, struct result *result)
{
	struct result_value confirmed = *result_put(&result->root, "confirmedBytes", VALUE_BYTES(all->confirmed_bytes));
	struct result_value estimated = *result_put(&result->root, "inferredBytes", VALUE_BYTES(all->unexamined_bytes));
	struct result_value unknown = *result_put(&result->root, "unexaminedBytes", VALUE_BYTES(all->unknown_bytes));
	if (all->bytes && !all->unexamined_bytes)
		result_show_line(result, SENTENCE("{} of it has survived a full collection.", confirmed));
	else if (all->bytes)
		result_show_line(result,
				 SENTENCE("{} of it has survived a full collection. {} is too new for any, and is "
					  "inferred from older objects of its lines.",
					  confirmed, estimated));
	if (all->unknown_bytes && !has_checks)
		result_warn(result, SENTENCE("No collection ran, so nothing tells which of the {} that were allocated "
					     "are alive. Record for longer, or take a snapshot with rec-trace heap.",
					     unknown));
	else if (all->unknown_bytes > all->bytes / 10)
		result_warn(result,
			    SENTENCE("{} more are left out: no collection has examined any object of their lines yet. "
				     "Only a full one examines large and pinned objects.",
				     unknown));
	if (all->bytes && !has_full)
		result_warn(result,
			    VALUE_TEXT("No full collection ran, so objects that died in generation 2 still count. "
				       "Record for longer, or take a snapshot with rec-trace heap."));
	if (all->forgotten_bytes)
		result_warn(result,
			    SENTENCE("Events were lost, so {} that had survived until then could not be followed "
				     "further, and are left out.",
				     VALUE_BYTES(all->forgotten_bytes)));
}

void live_report_put(const struct live_objects *objects, size_t row_limit, struct result *result)
{
	static const struct result_column columns[] = {
		{ "share", "Share", 8 },
		{ "bytes", NULL, 10 },
		{ "error", "Error", 8 },
		{ "objects", "Objects", 11 },
		{ "medianAge", "Age", 6 },
		{ "maxAge", "Oldest", 7 },
		{ "title", "Line and type; ages in collections", 0 },
		{ 0 },
	};
	CLEANUP(freep) struct live_site *sites = NULL;
	size_t count = 0, capacity = 0;
	struct live_site all = { 0 };
	bool has_checks = false, has_full = false;
	for (size_t i = 0; i < objects->count; i++) {
		const struct live_object *object = &objects->items[i], *last = count ? sites[count - 1].first : NULL;
		if (!object->is_in_scope)
			continue;
		if (!last || last->thread->process != object->thread->process || last->place != object->place ||
		    last->type != object->type)
			*ARRAY_PUSH(sites, count, capacity) = (struct live_site){ .first = object };
		sites[count - 1].end = object + 1;
		add_object(objects, &sites[count - 1], object);
		add_object(objects, &all, object);
		has_checks |= objects->processes[object->thread->process->index].has_checks;
		has_full |= objects->processes[object->thread->process->index].has_full;
	}
	put_totals(&all, has_checks, has_full, result);
	if (!row_limit)
		return;
	if (count)
		qsort(sites, count, sizeof(*sites), compare_sites);
	struct result_value *table = result_put(&result->root, "sites", VALUE_LIST);
	for (size_t i = 0; i < count && sites[i].bytes; i++) {
		if (i < row_limit)
			put_site(objects, &sites[i], all.bytes, result_put(table, NULL, VALUE_RECORD));
		else
			table->number++;
	}
	result_show_table(result, table, columns, SIZE_MAX);
}
