// This copies pieces of the text. jansson would round or refuse the unsigned 64-bit numbers that traces are full of.
#include "cli/mcp_answer.h"

#include "base/json.h"

#define MAX_LISTED_CUTS 10
#define MAX_DEPTH 1000
#define KEPT_WARNINGS 10
#define ADVICE                                                                                                     \
	"The answer was cut to fit maxBytes. For the rest of a list or text, repeat the call with its resultPath " \
	"and resultOffset; or narrow the scope, or raise maxBytes."

struct answer_limits {
	size_t rows;	    // Of a list that lies in no other.
	size_t inner_items; // Of any other list.
	size_t text_size;
};

struct shortening {
	struct answer_limits limits;
	size_t max_size;
	struct buffer out, path, cuts;
	struct json cuts_json;
	size_t cut_count;
	unsigned depth, list_depth;
	bool is_too_large;
};

static const char *skip_text(const char *text)
{
	for (text++; *text && *text != '"'; text++)
		text += *text == '\\' && text[1];
	return text + (*text == '"');
}

static const char *skip_value(const char *text)
{
	size_t depth = 0;
	while (*text && (depth || !strchr(",]}", *text))) {
		depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
		text = *text == '"' ? skip_text(text) : text + 1;
	}
	return text;
}

// Takes the opening bracket or the end of an item. Returns the next item, which in an object is a key; or NULL.
static const char *next_item(const char *text)
{
	return *text && strchr("[{,", *text) && text[1] && !strchr("]}", text[1]) ? text + 1 : NULL;
}

static const char *value_of_key(const char *key)
{
	const char *colon = skip_text(key);
	return colon + (*colon == ':');
}

// Appends a step of a JSON pointer. Escapes in the key stay as they are.
static void put_step(struct buffer *path, const char *key)
{
	buffer_u8(path, '/');
	for (const char *end = skip_text(key++) - 1; key < end; key++)
		if (*key == '/' || *key == '~')
			buffer_text(path, *key == '/' ? "~1" : "~0");
		else
			buffer_u8(path, *key);
}

static const char *find_part(const char *value, const char *path)
{
	CLEANUP(buffer_free) struct buffer step = { 0 };
	while (value && *path) {
		size_t length = 1 + strcspn(path + 1, "/");
		bool is_list = *value == '[';
		const char *item = is_list || *value == '{' ? next_item(value) : NULL;
		for (size_t i = 0; item; item = next_item(skip_value(item)), i++) {
			step.size = 0;
			if (is_list)
				buffer_printf(&step, "/%zu", i);
			else
				put_step(&step, item);
			if (step.size == length && memcmp(step.data, path, length) == 0)
				break;
		}
		value = item && !is_list ? value_of_key(item) : item;
		path += length;
	}
	return value;
}

static void note_cut(struct shortening *s, size_t shown, size_t total, size_t next_offset)
{
	if (s->cut_count++ >= MAX_LISTED_CUTS)
		return;
	json_begin_object(&s->cuts_json, NULL);
	json_string(&s->cuts_json, "resultPath", buffer_string(&s->path));
	json_unsigned(&s->cuts_json, "resultOffset", next_offset);
	json_unsigned(&s->cuts_json, "shown", shown);
	json_unsigned(&s->cuts_json, "total", total);
	json_end_object(&s->cuts_json);
}

static void put_bytes(struct shortening *s, const char *start, const char *end)
{
	s->is_too_large |= s->out.size + (end - start) > s->max_size;
	if (!s->is_too_large)
		buffer_put(&s->out, start, end - start);
}

// A text's items are its characters, and an escape is one.
static void put_text(struct shortening *s, const char *text, size_t offset)
{
	const char *end = skip_text(text) - 1;
	size_t total = 0, shown = 0;
	buffer_u8(&s->out, '"');
	for (const char *start = text + 1, *next; start < end; start = next, total++) {
		next = start + MIN(*start != '\\' ? 1 : start[1] == 'u' ? 6 : 2, end - start);
		while (next < end && (*next & 0xc0) == 0x80)
			next++;
		if (total >= offset && shown < s->limits.text_size) {
			put_bytes(s, start, next);
			shown++;
		}
	}
	buffer_u8(&s->out, '"');
	if (offset < total - shown)
		note_cut(s, shown, total, offset + shown);
}

static void put_value(struct shortening *s, const char *value, size_t offset);

static void put_list(struct shortening *s, const char *list, size_t offset)
{
	size_t limit = s->list_depth++ ? s->limits.inner_items : s->limits.rows, path_size = s->path.size, total = 0;
	if (strcmp(buffer_string(&s->path), "/warnings") == 0)
		limit = MAX(limit, KEPT_WARNINGS);
	for (const char *item = next_item(list); item; item = next_item(skip_value(item)))
		total++;
	size_t first = MIN(offset, total), shown = MIN(total - first, limit);
	if (first + shown < total)
		note_cut(s, shown, total, first + shown);
	buffer_u8(&s->out, '[');
	const char *item = next_item(list);
	for (size_t i = 0; i < first + shown && !s->is_too_large; i++, item = next_item(skip_value(item))) {
		if (i < first)
			continue;
		buffer_text(&s->out, i > first ? "," : "");
		buffer_printf(&s->path, "/%zu", i);
		put_value(s, item, 0);
		s->path.size = path_size;
	}
	buffer_u8(&s->out, ']');
	s->list_depth--;
}

static void put_object(struct shortening *s, const char *object)
{
	size_t path_size = s->path.size;
	buffer_u8(&s->out, '{');
	for (const char *key = next_item(object); key && !s->is_too_large; key = next_item(skip_value(key))) {
		put_bytes(s, key == object + 1 ? key : key - 1, value_of_key(key));
		put_step(&s->path, key);
		put_value(s, value_of_key(key), 0);
		s->path.size = path_size;
	}
	buffer_u8(&s->out, '}');
}

static void put_value(struct shortening *s, const char *value, size_t offset)
{
	s->is_too_large |= ++s->depth > MAX_DEPTH || s->out.size > s->max_size;
	if (*value == '"')
		put_text(s, value, offset);
	else if (*value == '[')
		put_list(s, value, offset);
	else if (*value == '{')
		put_object(s, value);
	else
		put_bytes(s, value, skip_value(value));
	s->depth--;
}

static void shortening_free(struct shortening *s)
{
	buffer_free(&s->out);
	buffer_free(&s->path);
	buffer_free(&s->cuts);
}

// If the answer fits under these limits, it replaces `best`.
static bool try_limits(const char *value, const struct mcp_answer_part *part, struct answer_limits limits,
		       struct buffer *best)
{
	CLEANUP(shortening_free) struct shortening s = { .limits = limits, .max_size = part->max_size };
	s.cuts_json.out = &s.cuts;
	buffer_text(&s.path, part->path ?: "");
	buffer_text(&s.out, part->path ? "{\"value\":" : "");
	put_value(&s, value, part->offset);
	s.out.size -= !part->path; // Its closing brace.
	if (s.cut_count)
		buffer_printf(&s.out, ",\"cut\":{\"parts\":[%s],\"moreParts\":%zu,\"advice\":\"" ADVICE "\"}",
			      buffer_string(&s.cuts), s.cut_count - MIN(s.cut_count, MAX_LISTED_CUTS));
	buffer_u8(&s.out, '}');
	if (s.is_too_large || s.out.size > part->max_size)
		return false;
	best->size = 0;
	buffer_put(best, s.out.data, s.out.size);
	return true;
}

// Finds the highest value for one of the limits, from `least` on, at which the answer fits.
static bool lower_limit(const char *value, const struct mcp_answer_part *part, struct answer_limits *limits,
			size_t *limit, size_t least, struct buffer *best)
{
	*limit = least;
	if (!try_limits(value, part, *limits, best))
		return false;
	for (size_t low = least, high = part->max_size; low + 1 < high;) {
		*limit = low + (high - low) / 2;
		*(try_limits(value, part, *limits, best) ? &low : &high) = *limit;
	}
	return true;
}

int mcp_answer_fit(const char *document, const struct mcp_answer_part *part, struct buffer *out, struct error *err)
{
	if (*document != '{')
		return error_say(err, ERROR_FAILED, -EBADMSG, "the verb gave no JSON object");
	const char *value = find_part(document, part->path ?: "");
	if (!value) {
		error_say(err, ERROR_INPUT, -ENOENT, "the answer has nothing at '%s'", part->path);
		error_advise(err, "resultPath is a JSON pointer such as /events or /events/0/stack.");
		return -ENOENT;
	}
	// Whole rows are worth more than many rows, so what lies within them is cut last.
	CLEANUP(buffer_free) struct buffer best = { 0 };
	struct answer_limits limits = { SIZE_MAX, SIZE_MAX, SIZE_MAX };
	if (try_limits(value, part, limits, &best) || lower_limit(value, part, &limits, &limits.rows, 1, &best) ||
	    lower_limit(value, part, &limits, &limits.inner_items, 1, &best) ||
	    lower_limit(value, part, &limits, &limits.text_size, 200, &best) ||
	    try_limits(value, part, (struct answer_limits){ 0, 0, 200 }, &best)) {
		buffer_put(out, best.data, best.size);
		return 0;
	}
	error_say(err, ERROR_INPUT, -E2BIG, "the answer does not fit into %zu bytes", part->max_size);
	error_advise(err, "Raise maxBytes, or ask for a part of it with resultPath.");
	return -E2BIG;
}
