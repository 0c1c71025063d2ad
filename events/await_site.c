#include "events/await_site.h"

#include "base/text.h"
#include "events/own_events.h"

static const struct field fields[] = {
	{ "Type", FIELD_UTF16Z, 0 }, { "ILOffset", FIELD_U32, 0 }, { "File", FIELD_UTF16Z, 0 },
	{ "Line", FIELD_U32, 0 },    { "IsTask", FIELD_U32, 0 },   { "Callee", FIELD_UTF16Z, 0 },
};
const struct event_schema own_await_site = { OWN_EVENT(OWN_AWAIT_SITE, "AwaitSite"), FIELDS(fields) };

void await_site_put(struct buffer *out, const struct await_site *site)
{
	text_to_utf16z(out, site->type);
	buffer_u32(out, site->il_offset);
	text_to_utf16z(out, site->file);
	buffer_u32(out, site->line);
	buffer_u32(out, site->is_task);
	text_to_utf16z(out, site->callee);
}
