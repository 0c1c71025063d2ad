#include "trace/name_match.h"

#include "trace/functions.h"

// Whether the first `end` bytes of the text end in the name, from the start of a word.
static bool ends_in(const char *text, size_t end, const char *name)
{
	size_t length = strlen(name);
	return length && length <= end && strncmp(text + end - length, name, length) == 0 &&
	       (length == end || strchr("!.:+", text[end - length - 1]));
}

static enum name_match match_text(const char *text, const char *name)
{
	const char *module_end = strchr(text, '!');
	if (strcmp(text, name) == 0 || (module_end && strcmp(module_end + 1, name) == 0))
		return MATCH_WHOLE;
	if (ends_in(text, strcspn(text, "("), name) || ends_in(text, strlen(text), name))
		return MATCH_WORD;
	return strcasestr(text, name) ? MATCH_DETAIL : MATCH_NONE;
}

static enum name_match match_short_name(const char *text, const char *name)
{
	if (ends_in(text, strlen(text), name))
		return MATCH_WORD;
	size_t depth = 0;
	for (const char *at = text; *at; at++) {
		if (!depth && strncasecmp(at, name, strlen(name)) == 0)
			return MATCH_PART;
		depth += (*at == '<') - (depth && *at == '>');
	}
	return MATCH_NONE;
}

enum name_match frame_match_name(const struct trace_frame *frame, const char *name)
{
	const char *whole_title = trace_frame_title(frame);
	if (strcmp(whole_title, name) == 0)
		return MATCH_WHOLE;
	const char *end = title_own_end(whole_title);
	CLEANUP(freep) char *title = xstrndup(whole_title, end - whole_title);
	enum name_match as_recorded = match_text(frame->text, name);
	enum name_match as_shown = match_text(title, name);
	enum name_match as_short = match_short_name(trace_frame_joined(frame)->short_name, name);
	enum name_match match = MAX(as_recorded, as_shown);
	return MAX(match, as_short);
}
