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
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4
};

// It tells pprof that all code is named already, and that there is no binary to look for.
#define ONLY_MAPPING 1

struct pprof {
	struct buffer *out;
	struct map strings;   // From a text's address to its index, which is never 0.
	struct map locations; // The frames written so far, by id.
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

static void put_sample_type(struct pprof *p, const char *name, const char *unit)
{
	put_number(&p->message, VALUE_TYPE_NAME, string_index(p, name));
	put_number(&p->message, VALUE_TYPE_UNIT, string_index(p, unit));
	move_into(p->out, PROFILE_SAMPLE_TYPE, &p->message);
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

static void put_header(struct pprof *p, const struct conversion *conversion)
{
	move_into(p->out, PROFILE_STRING, &p->text); // String 0 must be empty.
	put_sample_type(p, "samples", "count");
	put_sample_type(p, weight_type_name(conversion), metric_unit_name(conversion->metric.unit));

	put_number(&p->message, MAPPING_ID, ONLY_MAPPING);
	put_number(&p->message, MAPPING_FILE, string_index(p, conversion->title));
	put_number(&p->message, MAPPING_HAS_FUNCTIONS, true);
	move_into(p->out, PROFILE_MAPPING, &p->message);

	const struct trace_contents *contents = trace_contents(conversion->trace);
	if (contents->header->start_unix_ns)
		put_number(p->out, PROFILE_TIME_NS, contents->header->start_unix_ns + conversion->scope->from_ns);
	put_number(p->out, PROFILE_DURATION_NS, trace_scope_duration_ns(conversion->scope, conversion->trace));
}

// A frame's function and its location have the same id.
static uint64_t id_of(const struct trace_frame *frame)
{
	return (uint64_t)frame->index + 1;
}

static void put_frame_once(struct pprof *p, const struct trace_frame *frame)
{
	if (map_put(&p->locations, id_of(frame), (void *)frame))
		return;
	put_number(&p->message, FUNCTION_ID, id_of(frame));
	// If the two names were equal, pprof would take them for C++ and cut out whatever lies in <> and ().
	put_number(&p->message, FUNCTION_NAME, string_index(p, frame->text));
	put_number(&p->message, FUNCTION_SYSTEM_NAME, string_index(p, frame->function));
	put_number(&p->message, FUNCTION_FILE, string_index(p, frame->module));
	move_into(p->out, PROFILE_FUNCTION, &p->message);

	put_number(&p->message, LOCATION_ID, id_of(frame));
	put_number(&p->message, LOCATION_MAPPING, ONLY_MAPPING);
	put_number(&p->part, LINE_FUNCTION, id_of(frame));
	move_into(&p->message, LOCATION_LINE, &p->part);
	move_into(p->out, PROFILE_LOCATION, &p->message);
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
		put_frame_once(p, stack->frame);
	for (const struct trace_stack *stack = leaf; stack; stack = stack->caller)
		buffer_varint(&p->part, id_of(stack->frame));
	move_into(&p->message, SAMPLE_LOCATIONS, &p->part);
	put_number(&p->message, SAMPLE_VALUE, row->sum.samples);
	put_number(&p->message, SAMPLE_VALUE, row->sum.weight);
	put_tag(p, "process", TAG_TEXT, string_index(p, row->thread->process->name));
	put_tag(p, "pid", TAG_NUMBER, row->thread->process->pid);
	put_tag(p, "thread", TAG_TEXT, string_index(p, row->thread->name));
	put_tag(p, "tid", TAG_NUMBER, row->thread->tid);
	put_tag(p, "kind", TAG_TEXT, string_index(p, row->label ? row->label : ""));
	move_into(p->out, PROFILE_SAMPLE, &p->message);
}

int pprof_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_THREAD };
	int rc = conversion_sum(conversion, &sums, err);
	if (rc < 0)
		return rc;

	conversion_output_compress(out);
	struct pprof p = { .out = &out->pending };
	put_header(&p, conversion);
	for (size_t i = 0; i < sums.count && conversion_output_drain(out) == 0; i++)
		put_sample(&p, &sums.rows[i]);
	map_free(&p.strings);
	map_free(&p.locations);
	buffer_free(&p.message);
	buffer_free(&p.part);
	buffer_free(&p.text);
	return 0;
}
