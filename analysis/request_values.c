#include "analysis/request_values.h"

#include "analysis/values.h"
#include "base/text.h"

#define SHORT_TARGET_SIZE 100
#define SHORT_COLUMNS_SIZE 24

void put_short_target(struct buffer *out, const struct call_target *target)
{
	const char *rest = target->title, *from = target->kind == CALL_SQL ? strcasestr(rest, " from ") : NULL;
	size_t room = SHORT_TARGET_SIZE;
	if (strlen(rest) > room && from && from - rest > SHORT_COLUMNS_SIZE) {
		text_put_valid(out, rest, SHORT_COLUMNS_SIZE);
		buffer_text(out, "...");
		room -= SHORT_COLUMNS_SIZE;
		rest = from;
	}
	text_put_valid(out, rest, room);
	buffer_text(out, strlen(rest) > room ? "..." : "");
}

void put_site_text(struct buffer *out, const char *prefix, const struct trace_stack *site)
{
	if (!site)
		return;
	buffer_printf(out, "%s%s", prefix, trace_frame_joined(site->frame)->short_name);
	if (site->frame->line && site->frame->file) {
		buffer_text(out, ", ");
		put_line_text(out, site->frame);
	}
}

void result_put_site(struct result_value *record, const struct trace_stack *site)
{
	static const struct trace_frame unknown;
	result_put(record, "function", VALUE_TEXT(site ? trace_frame_joined(site->frame)->function : NULL));
	result_put_line(record, site ? site->frame : &unknown);
}

void result_put_spread(struct result_value *record, const struct duration_spread *spread)
{
	result_put(record, "p50Ms", spread->count ? VALUE_TIME(spread->p50_ns) : VALUE_NULL);
	result_put(record, "p99Ms", spread->count ? VALUE_TIME(spread->p99_ns) : VALUE_NULL);
	result_put(record, "maxMs", spread->count ? VALUE_TIME(spread->max_ns) : VALUE_NULL);
}
