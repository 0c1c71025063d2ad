#include "events/gap_event.h"

#include "base/text.h"
#include "events/gap_notes.h"
#include "events/own_events.h"

#define MAX_TEXT_SIZE 1500

static const struct field gap_fields[] = {
	{ "Number", FIELD_U32, 0 },	  { "Kind", FIELD_UTF16Z, 0 },	  { "Source", FIELD_UTF16Z, 0 },
	{ "Pid", FIELD_U32, 0 },	  { "Process", FIELD_UTF16Z, 0 }, { "FromNs", FIELD_U64, 0 },
	{ "UntilNs", FIELD_U64, 0 },	  { "Count", FIELD_U64, 0 },	  { "Subject", FIELD_UTF16Z, 0 },
	{ "Uncounted", FIELD_BOOL32, 0 }, { "Text", FIELD_UTF16Z, 0 },
};
const struct event_schema own_gap = { OWN_EVENT(OWN_GAP, "Gap"), FIELDS(gap_fields) };

static void put_text(struct buffer *payload, const char *text)
{
	CLEANUP(buffer_free) struct buffer bounded = { 0 };
	text_put_valid(&bounded, text ?: "", MAX_TEXT_SIZE);
	text_to_utf16z(payload, buffer_string(&bounded));
}

void gap_event_put(struct buffer *payload, const struct gap *gap, uint32_t number, uint64_t start_ns)
{
	struct gap copy = *gap;
	CLEANUP(gap_notes_free)
	struct gap_notes notes = gap_notes_make(&(struct gaps){ .items = &copy, .count = 1, .start_ns = start_ns });
	buffer_u32(payload, number);
	put_text(payload, gap_kinds[gap->kind].name);
	put_text(payload, source_name(gap->source));
	buffer_u32(payload, gap->pid);
	put_text(payload, gap->process_name);
	buffer_u64(payload, gap->from_ns - MIN(gap->from_ns, start_ns));
	buffer_u64(payload, gap->until_ns - MIN(gap->until_ns, start_ns));
	buffer_u64(payload, gap->omitted ?: gap->count);
	put_text(payload, gap->subject ?: gap->provider);
	buffer_u32(payload, gap->is_uncounted);
	put_text(payload, notes.items[0].text);
}

void gap_events_for_each(const struct gaps *gaps, uint64_t revision, uint64_t start_ns, uint64_t end_ns,
			 void (*put)(void *context, const struct buffer *payload), void *context)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	for (int is_uncounted = 1; is_uncounted >= 0; is_uncounted--) {
		for (size_t i = 0; i < gaps->count; i++) {
			const struct gap *gap = &gaps->items[i];
			if (gap->is_uncounted != is_uncounted || gap->revision <= revision ||
			    !gap_bears_on(gap, start_ns, end_ns))
				continue;
			payload.size = 0;
			gap_event_put(&payload, gap, gap->number, start_ns);
			put(context, &payload);
		}
	}
}
