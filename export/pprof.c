// pprof's profile.proto, in gzip. A protocol buffer's fields may come in any order, so each string, function and
// location is written as it is first needed, and nothing is held back.
#include "base/map.h"
#include "base/text.h"
#include "export/formats.h"
#include "render/frame_names.h"

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	WIRE_TYPE_BITS = 3
};

// The field numbers, one message to an enum.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
};
enum {
	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	TAG_KEY = 1,
	TAG_TEXT = 2,
	TAG_NUMBER = 3
};
enum {
	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_END = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4
};

// pprof takes the first mapping's file for the profile's title. It also holds the code that lies in no other.
#define FIRST_MAPPING 1

struct pprof {
	struct trace *trace;
	struct buffer *out;
	struct map strings;   // From a text's address to its index, which is never 0.
	struct map locations; // The frames written so far, by id.
	struct map functions; // Their ids, by a hash of the function and its file.
	struct map mappings;  // Their ids, by the address of the mapping or assembly.
	uint64_t string_count;
	struct buffer message, part, text;
};

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
	buffer_varint(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
	buffer_varint(out, value);
}

// Empties content.
static void move_into(struct buffer *out, unsigned field, struct buffer *content)
{
	buffer_varint(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
	buffer_varint(out, content->size);
	buffer_put(out, content->data, content->size);
	content->size = 0;
}

// The text must keep its address. pprof prints strings to terminals as they are, so they are escaped here.
static uint64_t string_index(struct pprof *p, const char *text)
{
	uintptr_t index = (uintptr_t)map_get(&p->strings, (uintptr_t)text);
	if (index || !*text)
		return index;
	text_put_printable(&p->text, text);
	move_into(p->out, PROFILE_STRING, &p->text);
	index = ++p->string_count;
	map_put(&p->strings, (uintptr_t)text, (void *)index);
	return index;
}

static void put_value_type(struct pprof *p, unsigned field, const char *name, const char *unit)
{
	put_number(&p->message, VALUE_TYPE_NAME, string_index(p, name));
	put_number(&p->message, VALUE_TYPE_UNIT, string_index(p, unit));
	move_into(p->out, field, &p->message);
}

// Pyroscope decides what a profile measures by words in its sample types, so a name may hold one only if that is true.
static const char *weight_type_name(const struct conversion *conversion)
{
	static const char *const telling_words[] = { "cpu", "wall", "alloc_", "inuse_", "mutex_", "block_" };
	const struct metric *metric = &conversion->metric;
	if (metric_is_wall_clock(conversion->trace, metric))
		return "wall";
	if (metric->kind == METRIC_OFF_CPU)
		return "waiting";
	for (size_t i = 0; i < ARRAY_SIZE(telling_words) && metric->kind == METRIC_EVENT; i++)
		if (strstr(metric->name, telling_words[i]))
			return "events";
	return metric->name;
}

static void put_mapping(struct pprof *p, uint64_t id, const struct trace_mapping *mapping)
{
	put_number(&p->message, MAPPING_ID, id);
	put_number(&p->message, MAPPING_START, mapping->start);
	put_number(&p->message, MAPPING_END, mapping->end);
	put_number(&p->message, MAPPING_OFFSET, mapping->file_offset);
	put_number(&p->message, MAPPING_FILE, string_index(p, mapping->path));
	put_number(&p->message, MAPPING_BUILD_ID, string_index(p, mapping->build_id ?: ""));
	put_number(&p->message, MAPPING_HAS_FUNCTIONS, true); // So pprof looks for no binary.
	move_into(p->out, PROFILE_MAPPING, &p->message);
}

// Only CPU samples come at a period. The runtime's own keep none, so they get their mean.
static void put_period(struct pprof *p, const struct conversion *conversion, const struct stack_sums *sums)
{
	struct sample_sum all = { 0 };
	for (size_t i = 0; i < sums->count; i++)
		sample_sum_add(&all, sums->rows[i].sum);
	if (conversion->metric.kind != METRIC_CPU || !all.samples)
		return;
	put_value_type(p, PROFILE_PERIOD_TYPE, weight_type_name(conversion), metric_unit_name(conversion->metric.unit));
	put_number(p->out, PROFILE_PERIOD, all.weight / all.samples);
}

static void put_header(struct pprof *p, const struct conversion *conversion)
{
	move_into(p->out, PROFILE_STRING, &p->text); // String 0 must be empty.
	put_value_type(p, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(p, PROFILE_SAMPLE_TYPE, weight_type_name(conversion), metric_unit_name(conversion->metric.unit));
	put_mapping(p, FIRST_MAPPING, &(struct trace_mapping){ .path = conversion->title });

	const struct trace_contents *contents = trace_contents(conversion->trace);
	if (contents->start_unix_ns)
		put_number(p->out, PROFILE_TIME_NS, contents->start_unix_ns + conversion->scope->from_ns);
	put_number(p->out, PROFILE_DURATION_NS, trace_scope_recorded_ns(conversion->scope));
}

// A .NET method's code lies wherever the runtime put it, so its assembly is a mapping without addresses.
static uint64_t mapping_id(struct pprof *p, const struct trace_location *location)
{
	const void *owner = !location ? NULL : location->mapping ? (const void *)location->mapping : location->assembly;
	if (!owner)
		return FIRST_MAPPING;
	uintptr_t id = (uintptr_t)map_get(&p->mappings, (uintptr_t)owner);
	if (!id) {
		id = FIRST_MAPPING + 1 + p->mappings.count;
		map_put(&p->mappings, (uintptr_t)owner, (void *)id);
		put_mapping(p, id, location->mapping ?: &(struct trace_mapping){ .path = location->assembly->path });
	}
	return id;
}

// In pprof it is the function that has the file, and not the line.
static uint64_t function_id(struct pprof *p, const struct trace_frame *place, bool is_inferred)
{
	uint64_t key = hash_pair((uintptr_t)trace_frame_function(place) + is_inferred, (uintptr_t)place->file);
	uintptr_t id = (uintptr_t)map_get(&p->functions, key);
	if (id)
		return id;
	id = p->functions.count + 1;
	map_put(&p->functions, key, (void *)id);
	const char *name = place->text;
	if (is_inferred) {
		CLEANUP(buffer_free) struct buffer marked = { 0 };
		name = trace_keep_text(p->trace, inferred_frame_text(&marked, name));
	}
	put_number(&p->message, FUNCTION_ID, id);
	// If the two names were equal, pprof would take them for C++ and cut out whatever lies in <> and ().
	put_number(&p->message, FUNCTION_NAME, string_index(p, name));
	put_number(&p->message, FUNCTION_SYSTEM_NAME, string_index(p, place->function));
	put_number(&p->message, FUNCTION_FILE, string_index(p, place->file ?: place->module));
	move_into(p->out, PROFILE_FUNCTION, &p->message);
	return id;
}

static uint64_t id_of(const struct trace_stack *node)
{
	return ((uint64_t)node->is_inferred << 33) + node->frame->index + 1;
}

static void put_location_once(struct pprof *p, const struct trace_stack *node)
{
	const struct trace_frame *frame = node->frame;
	if (map_put(&p->locations, id_of(node), (void *)frame))
		return;
	const struct trace_location *location = frame->location;
	CLEANUP(buffer_free) struct buffer message = { 0 };
	put_number(&message, LOCATION_ID, id_of(node));
	put_number(&message, LOCATION_MAPPING, mapping_id(p, location));
	put_number(&message, LOCATION_ADDRESS, location ? location->address : 0);
	for (size_t i = location ? location->place_count : 1; i--;) {
		const struct trace_frame *place = location ? location->places[i] : frame;
		put_number(&p->part, LINE_FUNCTION, function_id(p, place, node->is_inferred));
		put_number(&p->part, LINE_NUMBER, place->line);
		move_into(&message, LOCATION_LINE, &p->part);
	}
	move_into(p->out, PROFILE_LOCATION, &message);
}

// Left out if the value is 0, which is also the index of the empty string.
static void put_tag(struct pprof *p, const char *key, unsigned field, uint64_t value)
{
	if (!value)
		return;
	put_number(&p->part, TAG_KEY, string_index(p, key));
	put_number(&p->part, field, value);
	move_into(&p->message, SAMPLE_LABEL, &p->part);
}

static void put_sample(struct pprof *p, const struct stack_sum *row)
{
	static const struct trace_frame no_frame = {
		.index = UINT32_MAX, .module = "", .function = "", .text = NO_STACK_TEXT
	};
	static const struct trace_stack no_stack = { .frame = &no_frame };
	const struct trace_stack *leaf = row->stack ? row->stack : &no_stack;
	for (const struct trace_stack *stack = leaf; stack; stack = stack->caller)
		put_location_once(p, stack);
	for (const struct trace_stack *stack = leaf; stack; stack = stack->caller)
		buffer_varint(&p->part, id_of(stack));
	move_into(&p->message, SAMPLE_LOCATIONS, &p->part);
	put_number(&p->message, SAMPLE_VALUE, row->sum.samples);
	put_number(&p->message, SAMPLE_VALUE, row->sum.weight);
	put_tag(p, "process", TAG_TEXT, string_index(p, row->thread->process->name));
	put_tag(p, "pid", TAG_NUMBER, row->thread->process->pid);
	const struct trace_pod *pod = &row->thread->process->pod;
	put_tag(p, "namespace", TAG_TEXT, string_index(p, pod->namespace ?: ""));
	put_tag(p, "pod", TAG_TEXT, string_index(p, pod->name ?: ""));
	put_tag(p, "container", TAG_TEXT, string_index(p, pod->container ?: ""));
	if (trace_contents(p->trace)->is_set)
		put_tag(p, "host", TAG_TEXT, string_index(p, row->thread->process->host->name));
	put_tag(p, "thread", TAG_TEXT, string_index(p, row->thread->name));
	put_tag(p, "tid", TAG_NUMBER, row->thread->tid);
	put_tag(p, "kind", TAG_TEXT, string_index(p, row->label ? row->label : ""));
	move_into(p->out, PROFILE_SAMPLE, &p->message);
}

int pprof_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_THREAD };
	int rc = conversion_sum_in_detail(conversion, STACK_OF_LOCATIONS, &sums, err);
	if (rc < 0)
		return rc;

	conversion_output_compress(out);
	struct pprof p = { .trace = conversion->trace, .out = &out->pending };
	put_header(&p, conversion);
	put_period(&p, conversion, &sums);
	for (size_t i = 0; i < sums.count && conversion_output_drain(out) == 0; i++)
		put_sample(&p, &sums.rows[i]);
	map_free(&p.strings);
	map_free(&p.locations);
	map_free(&p.functions);
	map_free(&p.mappings);
	buffer_free(&p.message);
	buffer_free(&p.part);
	buffer_free(&p.text);
	return 0;
}
