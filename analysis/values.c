#include "analysis/values.h"

#include "base/text.h"

#define MAX_TITLE_ARGUMENTS_SIZE 100

struct result_value weight_value(uint64_t weight, enum metric_unit unit)
{
	if (unit == UNIT_NANOSECONDS)
		return VALUE_NANOSECONDS(weight);
	return unit == UNIT_BYTES ? VALUE_BYTES(weight) : VALUE_COUNT(weight);
}

// The last name in "/src/Shop", and in "/src/Shop/bin/Debug/net10.0" the one before "bin".
static void put_project(struct buffer *text, const char *folder)
{
	const char *end = folder + strlen(folder);
	for (const char *at = folder; (at = strstr(at, "/bin/")); at++)
		end = at;
	const char *slash = memrchr(folder, '/', end - folder), *start = slash ? slash + 1 : folder;
	if (start < end)
		buffer_printf(text, " in %.*s", (int)MIN(end - start, MAX_TITLE_ARGUMENTS_SIZE), start);
}

struct result_value process_title_value(struct buffer *text, const struct trace_process *process)
{
	const char *arguments = process->arguments;
	text->size = 0;
	buffer_text(text, *process->name ? process->name : "[unknown]");
	if (process->command && !*arguments)
		buffer_printf(text, " %s", process->command);
	if (process->folder)
		put_project(text, process->folder);
	text_put_valid(text, arguments, MAX_TITLE_ARGUMENTS_SIZE);
	if (strlen(arguments) > MAX_TITLE_ARGUMENTS_SIZE)
		buffer_text(text, "...");
	if (process->pod.path)
		buffer_printf(text, " [%s]", process->pod.path);
	return VALUE_TEXT(buffer_string(text));
}

void result_put_frame(struct result_value *record, const struct trace_frame *frame)
{
	result_put(record, "module", VALUE_TEXT(frame->module));
	result_put(record, "function", VALUE_TEXT(frame->named ? frame->function : "?"));
	result_put(record, "shortName", VALUE_TEXT(frame->named ? trace_frame_joined(frame)->short_name : "?"));
	if (frame->has_start)
		result_put(record, "start", VALUE_TEXT(frame->function));
	result_put(record, "kind", VALUE_TEXT(frame_kind_name(frame->kind)));
}

void result_put_line(struct result_value *record, const struct trace_frame *frame)
{
	result_put(record, "file", VALUE_TEXT(frame->file));
	result_put(record, "line", frame->line ? VALUE_INTEGER(frame->line) : VALUE_NULL);
	if (frame->extra_lines)
		result_put(record, "lastLine", VALUE_INTEGER(frame->line + frame->extra_lines));
}

void put_line_text(struct buffer *out, const struct trace_frame *frame)
{
	buffer_printf(out, "%s:%u", path_file_name(frame->file), frame->line);
	if (frame->extra_lines)
		buffer_printf(out, " to %u", frame->line + frame->extra_lines);
}
