#include "cli/trace_text.h"

#include "base/text.h"
#include "cli/values.h"
#include "render/units.h"

#define MAX_TITLE_SIZE 100

struct short_text format_weight(uint64_t weight, enum metric_unit unit)
{
	if (unit == UNIT_NANOSECONDS)
		return format_duration(weight);
	return unit == UNIT_BYTES ? format_bytes(weight) : format_count(weight);
}

void put_rest(struct buffer *out, size_t shown, size_t count)
{
	if (count > shown)
		put_line(out, "  ... and %s more", format_count(count - shown).text);
}

int parse_top(const char *text, size_t *ret, struct error *err)
{
	uint64_t top;
	int rc = parse_number("--top", text, 0, UINT32_MAX, &top, err);
	if (rc == 0)
		*ret = top ?: SIZE_MAX;
	return rc;
}

char *process_title(const struct view_process *process)
{
	const char *name = *process->name ? process->name : "[unknown]";
	const char *arguments = process->command_line ? strchr(process->command_line, ' ') : NULL;
	struct buffer title = { 0 };
	buffer_text(&title, name);
	if (arguments)
		text_put_valid(&title, arguments, MAX_TITLE_SIZE);
	if (arguments && strlen(arguments) > MAX_TITLE_SIZE)
		buffer_text(&title, "...");
	return buffer_string(&title);
}
