#include "record/tracepoints/selection.h"

#include <fnmatch.h>

#include "base/text.h"

#define SPACES " \t\r\n"
#define SEPARATORS SPACES ",;"
#define MAX_NAME_LENGTH 256
#define MAX_SUGGESTIONS 3
#define DEFAULT_CLOCK_PERIOD_NS 1000000
#define MIN_CLOCK_PERIOD_NS 10000 // The kernel would lengthen a shorter one in silence.
#define GRAMMAR                                                                                           \
	"Write SYSTEM:EVENT, as in sched:sched_switch, 'sched:*', 'sched:sched_switch[prev_pid > 1]' or " \
	"page-faults/period=100/."

// One item of the list.
struct list_item {
	struct buffer pattern;
	char *filter;
	uint64_t period; // 0 if none was given.
	uint64_t stack_window;
};

static void item_free(struct list_item *item)
{
	buffer_free(&item->pattern);
	free(item->filter);
}

static int refuse(struct error *err, const char *problem, const char *text)
{
	error_say(err, ERROR_INPUT, -EINVAL, "--perf-events: %s: '%.200s'", problem, text);
	error_advise(err, GRAMMAR);
	return -EINVAL;
}

static const char *skip(const char *text, const char *characters)
{
	return text + strspn(text, characters);
}

// Skips the prefixes that people paste from bpftrace and from a listing of tracefs.
static const char *skip_prefix(const char *text)
{
	static const char *const prefixes[] = { "tracepoint:", "/sys/kernel/tracing/events/",
						"/sys/kernel/debug/tracing/events/" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(text, prefixes[i]))
			return text + strlen(prefixes[i]);
	return text;
}

static size_t word_length(const char *text)
{
	return strcspn(text, SEPARATORS ":/[]=");
}

static bool is_term(const char *text)
{
	text = skip(text, SPACES);
	return *skip(text + word_length(text), SPACES) == '=';
}

static bool starts_terms(const char *text)
{
	return *text == '/' && is_term(text + 1);
}

static const char *parse_name(const char *text, struct buffer *pattern)
{
	buffer_put(pattern, text, word_length(text));
	text += word_length(text);
	const char *next = skip(text, SPACES);
	if (!pattern->size || (*next != ':' && *next != '/') || starts_terms(next))
		return text;
	text = skip(next + 1, SPACES);
	size_t length = word_length(text);
	buffer_text(pattern, ":");
	buffer_put(pattern, length ? text : "*", length ?: 1);
	text += length;
	return text + (*text == '/' && !starts_terms(text));
}

// "/period=100,stack=0/". The last slash may be missing.
static int parse_terms(const char **text, struct list_item *item, struct error *err)
{
	const char *at = *text;
	do {
		const char *key = skip(at + 1, SPACES), *equals = skip(key + word_length(key), SPACES);
		size_t length = word_length(key);
		bool is_period = length == strlen("period") && strncmp(key, "period", length) == 0;
		if (!(is_period || (length == strlen("stack") && strncmp(key, "stack", length) == 0)))
			return refuse(err, "only period=N and stack=BYTES go between slashes", *text);
		const char *digits = skip(equals + 1, SPACES);
		uint64_t value = strtoull(digits, NULL, 10);
		at = skip(digits, "0123456789");
		if (at == digits || word_length(at) || (is_period && (!value || value > INT64_MAX)))
			return refuse(err,
				      is_period ? "a period is a whole number above 0" : "stack is a number of bytes",
				      key);
		if (!is_period && value > MAX_STACK_WINDOW)
			return refuse(err, "stack is at most 32768 bytes", key);
		*(is_period ? &item->period : &item->stack_window) = value;
	} while (*at == ',' && is_term(at + 1));
	const char *end = skip(at, SPACES);
	*text = *end == '/' ? end + 1 : at;
	return 0;
}

// Brackets and commas may occur between quotes.
static int parse_filter(const char **text, struct list_item *item, struct error *err)
{
	const char *start = skip(*text + 1, SPACES), *end = start;
	for (char quote = 0; *end && (quote || *end != ']'); end++)
		if (quote ? *end == quote : *end == '"' || *end == '\'')
			quote = quote ? '\0' : *end;
	if (!*end)
		return refuse(err, "a filter lacks its closing bracket or quote", *text);
	if (end == start || item->filter)
		return refuse(err, item->filter ? "an event takes one filter" : "a filter is empty", *text);
	item->filter = xstrndup(start, end - start);
	*text = end + 1;
	return 0;
}

static int parse_item(const char **text, struct list_item *item, struct error *err)
{
	const char *start = *text;
	*text = parse_name(skip_prefix(start), &item->pattern);
	if (!item->pattern.size || item->pattern.size > MAX_NAME_LENGTH)
		return refuse(err, "expected the name of an event", start);
	for (int rc = 0; rc == 0;) {
		const char *next = skip(*text, SPACES);
		if (*next != '[' && !starts_terms(next))
			return strchr(SEPARATORS, **text) ? 0 : refuse(err, "cannot read the end of this event", start);
		*text = next;
		rc = *next == '[' ? parse_filter(text, item, err) : parse_terms(text, item, err);
	}
	return -EINVAL;
}

static bool has_wildcard(const char *pattern)
{
	return strpbrk(pattern, "*?");
}

bool selection_matches(const char *pattern, const struct catalog_entry *entry)
{
	if (entry->software && entry->software->alias && strcasecmp(pattern, entry->software->alias) == 0)
		return true;
	return fnmatch(pattern, strchr(pattern, ':') ? entry->full_name : entry->name, FNM_CASEFOLD | FNM_NOESCAPE) ==
	       0;
}

// The whole name of the entry that is nearest, other than those found already.
static const char *find_nearest(const char *typed, const struct kernel_event_catalog *catalog, const char *const *found,
				size_t count)
{
	struct nearest_name nearest = { .typed = typed };
	const char *best = NULL;
	for (const struct catalog_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++) {
		const char *name = strchr(typed, ':') ? entry->full_name : entry->name;
		size_t i = 0;
		while (i < count && found[i] != entry->full_name)
			i++;
		if (i == count)
			nearest_name_offer(&nearest, name);
		if (nearest.best == name)
			best = entry->full_name;
	}
	return best;
}

static bool is_system(const char *word, const struct kernel_event_catalog *catalog)
{
	size_t length = strlen(word);
	for (size_t i = 0; i < catalog->count; i++)
		if (strncmp(catalog->items[i].full_name, word, length) == 0 &&
		    catalog->items[i].full_name[length] == ':')
			return true;
	return false;
}

int selection_explain_unknown(const char *pattern, const struct kernel_event_catalog *catalog, struct error *err)
{
	if (catalog->lacks_tracepoints && !strchr(pattern, '-')) {
		*err = catalog->tracefs_error;
		return -ENODEV;
	}
	error_say(err, ERROR_INPUT, -ENOENT, "this kernel has no event %s '%s'",
		  has_wildcard(pattern) ? "that matches" : "named", pattern);
	CLEANUP(buffer_free) struct buffer advice = { 0 };
	const char *found[MAX_SUGGESTIONS], *colon = strchr(pattern, ':');
	size_t count = 0;
	if (is_system(pattern, catalog))
		buffer_printf(&advice, "For a whole system, write '%s:*'. ", pattern);
	while (count < MAX_SUGGESTIONS) {
		const char *next = find_nearest(pattern, catalog, found, count);
		if (!next && !(colon && (next = find_nearest(colon + 1, catalog, found, count))))
			break;
		buffer_printf(&advice, "%s%s", count ? ", " : "Did you mean ", next);
		found[count++] = next;
	}
	buffer_text(&advice, count ? "? " : "");
	if (text_starts_with(pattern, "user_events:"))
		buffer_text(&advice, "A program's user_events exist only once it has registered them. ");
	error_advise(err, "%s`rec-trace list-events` lists them all.", buffer_string(&advice));
	return -ENOENT;
}

static int check_item(const struct list_item *item, const struct catalog_entry *entry, struct error *err)
{
	if (entry->software && item->filter)
		return refuse(err, "only tracepoints take a filter", entry->name);
	if (!entry->software && item->period > 1)
		return refuse(err, "only software events take a period", entry->full_name);
	if (entry->software && entry->software->is_clock && item->period && item->period < MIN_CLOCK_PERIOD_NS)
		return refuse(err, "a clock's period is in nanoseconds, and at least 10000", entry->name);
	return 0;
}

// An event that is named twice is recorded once, with whatever either item asks for.
static void choose(struct event_selection *selection, struct selected_event selected)
{
	for (size_t i = 0; i < selection->count; i++) {
		struct selected_event *known = &selection->items[i];
		if (known->entry != selected.entry)
			continue;
		char *either = known->filter && selected.filter
				       ? xasprintf("(%s) || (%s)", known->filter, selected.filter)
				       : NULL;
		free(known->filter);
		known->filter = either;
		known->period = MIN(known->period, selected.period);
		known->stack_window = MAX(known->stack_window, selected.stack_window);
		known->from_wildcard &= selected.from_wildcard;
		return;
	}
	selected.filter = selected.filter ? xstrdup(selected.filter) : NULL;
	*ARRAY_PUSH(selection->items, selection->count, selection->capacity) = selected;
}

static int add_item(struct event_selection *selection, struct list_item *item, size_t index,
		    const struct kernel_event_catalog *catalog, struct error *err)
{
	const char *pattern = buffer_string(&item->pattern);
	bool found = false;
	for (const struct catalog_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++) {
		if (!selection_matches(pattern, entry))
			continue;
		int rc = check_item(item, entry, err);
		if (rc < 0)
			return rc;
		uint64_t usual_period = entry->software && entry->software->is_clock ? DEFAULT_CLOCK_PERIOD_NS : 1;
		choose(selection, (struct selected_event){ entry, item->filter, item->period ?: usual_period,
							   item->stack_window, index, has_wildcard(pattern) });
		found = true;
	}
	return found ? 0 : selection_explain_unknown(pattern, catalog, err);
}

int selection_parse(struct event_selection *selection, const char *text, const struct kernel_event_catalog *catalog,
		    struct error *err)
{
	const char *rest = skip(text, SEPARATORS);
	if (!*rest)
		return refuse(err, "the list is empty", text);
	for (size_t index = 0; *rest; index++, rest = skip(rest, SEPARATORS)) {
		CLEANUP(item_free) struct list_item item = { .stack_window = DEFAULT_STACK_WINDOW };
		int rc = parse_item(&rest, &item, err);
		if (rc < 0 || (rc = add_item(selection, &item, index, catalog, err)) < 0)
			return rc;
	}
	return 0;
}

void selection_free(struct event_selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		free(selection->items[i].filter);
	free(selection->items);
	*selection = (struct event_selection){ 0 };
}
