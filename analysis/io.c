#include "analysis/io.h"

#include "analysis/io_connections.h"
#include "analysis/io_system_calls.h"
#include "analysis/place_sums.h"
#include "analysis/values.h"
#include "trace/functions.h"
#include "trace/needs.h"
#include "trace/sampling.h"

static const struct target_table {
	const char *key, *name_key, *heading;
	unsigned kinds;
} tables[] = {
	{ "files", "path", "File", 1 << TARGET_FILE },
	{ "sockets", "peer", "Socket", 1 << TARGET_SOCKET },
	{ "others", "path", "Pipe, device or file of the kernel", 1 << TARGET_PIPE | 1 << TARGET_SPECIAL },
	{ "descriptors", "name", "Descriptor", 1 << TARGET_DESCRIPTOR },
	{ "disks", "device", "Disk", 1 << TARGET_DISK },
};

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct io_report *report = state;
	const struct trace *trace = scan->trace;
	io_sums_listen(&report->sums, scan);
	report->has_paths = trace_recorded(trace, NEED_FILE_IO, NULL) == RECORDED_YES;
	if (report->needs_paths)
		return trace_require(trace, NEED_FILE_IO, err);
	if (!report->has_paths)
		report->has_descriptors = io_listen_for_system_calls(&report->sums, scan);
	bool has_connections = trace_recorded(trace, NEED_CONNECTIONS, NULL) == RECORDED_YES;
	if (has_connections && trace_recorded(trace, NEED_SOCKET_IO, NULL) != RECORDED_YES)
		return io_listen_for_connections(&report->sums, scan, err);
	return report->has_descriptors ? 0 : trace_require(trace, NEED_FILE_IO | NEED_DISK_IO, err);
}

static void put_sum(struct result_value *row, const struct operation_sum *sum)
{
	uint64_t timed = sum->count - MIN(sum->untimed_count, sum->count);
	result_put(row, "count", VALUE_COUNT(sum->count));
	result_put(row, "errors", VALUE_COUNT(sum->errors));
	result_put(row, "bytes", VALUE_BYTES(sum->bytes));
	result_put_text_only(row, "size",
			     !sum->bytes	 ? VALUE_NULL
			     : sum->bytes < 1024 ? SENTENCE("{} B", VALUE_COUNT(sum->bytes))
						 : VALUE_BYTES(sum->bytes));
	result_put(row, "totalMs", timed ? VALUE_TIME(sum->total_ns) : VALUE_NULL);
	result_put(row, "meanMs", timed ? VALUE_TIME(sum->total_ns / timed) : VALUE_NULL);
	result_put(row, "maxMs", timed ? VALUE_TIME(sum->max_ns) : VALUE_NULL);
}

static const char *place_text(struct buffer *text, const struct trace_frame *frame)
{
	text->size = 0;
	buffer_text(text, trace_frame_joined(frame)->short_name);
	if (frame->line) {
		buffer_text(text, " at ");
		put_line_text(text, frame);
	}
	return buffer_string(text);
}

// In text, a target has a line, and beneath it one for each operation and one for the app's line.
static void put_target(struct result_value *row, struct result_value *lines, const struct io_target *target,
		       bool names_process)
{
	const struct io_place *place = target->heaviest_place;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_put(row, "kind", VALUE_TEXT(target_kind_names[target->kind]));
	if (target->process)
		result_put(row, "pid", VALUE_PID(target->process));
	put_sum(row, &target->total);
	result_put(row, "readBytes", VALUE_BYTES(target->operations[OPERATION_READ].bytes));
	result_put(row, "writtenBytes", VALUE_BYTES(target->operations[OPERATION_WRITE].bytes));
	result_put_place(row, place ? place->frame : NULL);
	result_put(row, "lineShare", place ? VALUE_SHARE(place->weight_ns, target->sampled_ns) : VALUE_NULL);

	buffer_text(&text, target->name);
	if (names_process && target->process)
		buffer_printf(&text, "  (%s %s)", trace_process_label(target->process),
			      pid_text(target->process->host, target->process->pid).text);
	struct result_value *line = result_put(lines, NULL, VALUE_RECORD);
	put_sum(line, &target->total);
	result_put(line, "text", VALUE_TEXT(buffer_string(&text)));
	struct result_value *operations = result_put(row, "operations", VALUE_LIST);
	for (enum target_operation i = 0; i < OPERATION_COUNT; i++) {
		if (!target->operations[i].count)
			continue;
		struct result_value *operation = result_put(operations, NULL, VALUE_RECORD);
		result_put(operation, "operation", VALUE_TEXT(target_operation_names[i]));
		put_sum(operation, &target->operations[i]);
		line = result_put(lines, NULL, VALUE_RECORD);
		put_sum(line, &target->operations[i]);
		result_put(line, "text", SENTENCE("  {}", VALUE_TEXT(target_operation_names[i])));
	}
	if (place && target->sampled_ns)
		result_put(result_put(lines, NULL, VALUE_RECORD), "text",
			   SENTENCE("  {} from {}", VALUE_SHARE(place->weight_ns, target->sampled_ns),
				    VALUE_TEXT(place_text(&text, place->frame))));
}

static bool has_several_processes(const struct io_sums *sums)
{
	const struct trace_process *first = NULL;
	for (size_t i = 0; i < sums->target_count; i++) {
		const struct trace_process *process = sums->targets[i]->process;
		first = first ?: process;
		if (process && process != first)
			return true;
	}
	return false;
}

static void put_targets(struct result *result, const struct io_report *report, const struct target_table *table)
{
	const struct result_column columns[] = {
		{ "totalMs", "Time", 9 },      { "count", "Count", 10 },
		{ "errors", "Errors", 7 },     { "size", "Bytes", 9 },
		{ "meanMs", "Mean", 9 },       { "maxMs", "Max", 9 },
		{ "text", table->heading, 0 }, { 0 },
	};
	const struct io_sums *sums = &report->sums;
	struct result_value *rows = result_put(&result->root, table->key, VALUE_LIST);
	struct result_value *lines = result_put_text_only(&result->root, "lines", VALUE_LIST);
	bool names_process = has_several_processes(sums);
	for (size_t i = 0; i < sums->target_count; i++) {
		const struct io_target *target = sums->targets[i];
		if (!(table->kinds & 1 << target->kind))
			continue;
		if (rows->item_count == (report->top ?: DEFAULT_ROW_LIMIT)) {
			rows->number++;
			continue;
		}
		struct result_value *row = result_put(rows, NULL, VALUE_RECORD);
		result_put(row, table->name_key, VALUE_TEXT(target->name));
		put_target(row, lines, target, names_process);
	}
	lines->number = rows->number;
	result_show_table(result, lines, columns, SIZE_MAX);
}

static void put_slowest(struct result *result, const struct io_sums *sums)
{
	static const struct result_column columns[] = { { "durationMs", "Slowest", 9 },
							{ "startMs", "At", 10 },
							{ "tid", "TID", 7 },
							{ "text", "Operation on a file", 0 },
							{ 0 } };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct result_value *rows = result_put(&result->root, "slowest", VALUE_LIST);
	for (const struct single_operation *slow = sums->slowest; slow < sums->slowest + sums->slowest_count; slow++) {
		struct result_value *row = result_put(rows, NULL, VALUE_RECORD);
		const char *operation = target_operation_names[slow->operation];
		result_put(row, "path", VALUE_TEXT(slow->target->name));
		result_put(row, "operation", VALUE_TEXT(operation));
		result_put(row, "pid", VALUE_PID(slow->thread->process));
		result_put(row, "tid", VALUE_INTEGER(slow->thread->tid));
		result_put(row, "startMs", VALUE_TIME(slow->end_ns - MIN(slow->duration_ns, slow->end_ns)));
		result_put(row, "durationMs", VALUE_TIME(slow->duration_ns));
		result_put_place(row, slow->frame);
		result_put_text_only(row, "text",
				     SENTENCE("{} {}{}{}", VALUE_TEXT(operation), VALUE_TEXT(slow->target->name),
					      VALUE_TEXT(slow->frame ? " from " : ""),
					      VALUE_TEXT(slow->frame ? place_text(&text, slow->frame) : "")));
	}
	result_show_table(result, rows, columns, IO_SLOWEST_COUNT / 2);
}

// Says which tables are empty because nothing happened, and which because nothing was recorded.
static void put_coverage(struct result *result, const struct io_report *report, const struct trace *trace)
{
	static const struct {
		const char *key, *table, *options;
		enum trace_need need;
	} parts[] = {
		{ "files", "Files", "--profile io", NEED_FILE_IO },
		{ "sockets", "Traffic on sockets", "--profile io", NEED_SOCKET_IO },
		{ "disks", "Disks", "--profile disk-io", NEED_DISK_IO },
	};
	struct result_value *recorded = result_put(&result->root, "recorded", VALUE_RECORD);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		bool is_recorded = trace_recorded(trace, parts[i].need, NULL) == RECORDED_YES;
		result_put(recorded, parts[i].key, VALUE_TRUTH(is_recorded));
		if (!is_recorded)
			result_show_line(result, SENTENCE("{}: not recorded; that takes {}.",
							  VALUE_TEXT(parts[i].table), VALUE_TEXT(parts[i].options)));
		else if (!result_get(&result->root, parts[i].key)->item_count)
			result_show_line(result, SENTENCE("{}: none.", VALUE_TEXT(parts[i].table)));
	}
	result_put(&result->root, "estimated", VALUE_TRUTH(report->sums.is_estimated && report->has_paths));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	struct io_report *report = state;
	struct io_sums *sums = &report->sums;
	trace_join_functions(scan->trace);
	io_sums_finish(sums);
	uint64_t count = 0, untimed_count = 0;
	for (size_t i = 0; i < sums->target_count; i++) {
		count += sums->targets[i]->total.count;
		untimed_count += sums->targets[i]->total.untimed_count;
	}
	if (sums->is_estimated && report->has_paths) {
		result_rests_on(result, sums->sample_count, "sampled operations", ENOUGH_SAMPLES);
		result_warn(result, VALUE_TEXT("Under this scope, the figures of files and sockets are estimated from "
					       "sampled operations, and replies are not timed."));
	} else {
		result_rests_on(result, count, "operations", 0);
	}
	if (report->has_descriptors)
		result_warn(result, VALUE_TEXT("The trace has only the numbers of descriptors, and one number may have "
					       "served several files."));
	const char *sampling_note = trace_sampling_note(scan->trace, NEED_FILE_IO, scan->scope);
	if (sampling_note)
		result_warn(result, VALUE_TEXT(sampling_note));
	if (untimed_count)
		result_warn(result, SENTENCE("{} attempts to connect have no time: their ends could not be told apart.",
					     VALUE_COUNT(untimed_count)));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		put_targets(result, report, &tables[i]);
	struct result_value *unlisted = result_put(&result->root, "unlisted", VALUE_RECORD);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		result_put(unlisted, tables[i].key, VALUE_COUNT(result_get(&result->root, tables[i].key)->number));
	put_slowest(result, sums);
	put_coverage(result, report, scan->trace);
	return 0;
}

static void release(void *state)
{
	io_sums_free(&((struct io_report *)state)->sums);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "The most files, sockets and disks to list; 15 by default, 0 for all",
	  offsetof(struct io_report, top) },
	{ 0 },
};

const struct analysis io_analysis = {
	.name = "io",
	.description = "Shows files by path, sockets by peer and disks by device: operations, bytes, latency and the "
		       "app's line.",
	.parameters = parameters,
	.follows_root = true,
	.reads_requests = true,
	.state_size = sizeof(struct io_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
