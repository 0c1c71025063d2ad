// The list-events verb.
#include <stdio.h>

#include "base/json.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "record/tracepoints/layout.h"
#include "record/tracepoints/selection.h"

enum {
	KEY_JSON = 0x100
};

struct list_events_options {
	const char *pattern;
	bool json;
};

static int handle_option(void *context, int key, const char *value, struct error *err)
{
	struct list_events_options *options = context;
	if (key == KEY_JSON)
		options->json = true;
	else if (options->pattern)
		return error_say(err, ERROR_INPUT, -EINVAL,
				 "list-events takes one pattern, but also got '%s'. Quote a wildcard", value);
	else
		options->pattern = value;
	return 0;
}

static bool matches(const char *pattern, const struct catalog_entry *entry)
{
	CLEANUP(freep) char *with_colon = xstrdup(pattern);
	char *slash = strchr(with_colon, '/');
	if (slash)
		*slash = ':';
	return strcasestr(entry->full_name, with_colon) || selection_matches(with_colon, entry);
}

// Calls add with the name of each field that a filter can use.
static void list_fields(const struct catalog_entry *entry, void (*add)(void *context, const char *name), void *context)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	struct error ignored;
	if (entry->software || layout_read(entry->full_name, &layout, &ignored) < 0)
		return;
	const struct event_schema *schema = layout_schema(layout);
	for (size_t i = 0; i < schema->field_count; i++)
		if (*schema->fields[i].name)
			add(context, schema->fields[i].name);
}

static void add_word(void *line, const char *name)
{
	buffer_printf(line, " %s", name);
}

static void add_string(void *json, const char *name)
{
	json_string(json, NULL, name);
}

static void put_text(struct buffer *out, const struct catalog_entry *entry)
{
	CLEANUP(buffer_free) struct buffer fields = { 0 };
	list_fields(entry, add_word, &fields);
	put_line(out, "%-*s%s", fields.size ? 44 : 0, entry->full_name, buffer_string(&fields));
}

static void put_json(struct json *json, const struct catalog_entry *entry)
{
	json_begin_object(json, NULL);
	json_string(json, "name", entry->full_name);
	json_string(json, "kind", entry->software ? "software" : "tracepoint");
	json_begin_array(json, "fields");
	list_fields(entry, add_string, json);
	json_end_array(json);
	json_end_object(json);
}

static int list(const struct list_events_options *options, const struct kernel_event_catalog *catalog,
		struct error *err)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct json json = { .out = &out };
	size_t count = 0;
	if (options->json)
		json_begin_array(&json, NULL);
	for (const struct catalog_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++) {
		if (options->pattern && !matches(options->pattern, entry))
			continue;
		count++;
		if (options->json)
			put_json(&json, entry);
		else
			put_text(&out, entry);
	}
	if (!count && options->pattern)
		return selection_explain_unknown(options->pattern, catalog, err);
	if (options->json) {
		json_end_array(&json);
		buffer_u8(&out, '\n');
	}
	int rc = output_flush(&out, err);
	if (catalog->lacks_tracepoints)
		terminal_line(stderr, "Tracepoints are not listed: %s. %s", catalog->tracefs_error.cause,
			      catalog->tracefs_error.remedy);
	return rc;
}

int list_events_main(int argc, char **argv)
{
	static const struct argp_option known[] = { { "json", KEY_JSON, NULL, 0, "Print JSON", 0 }, { 0 } };
	static const struct verb_syntax syntax = { "rec-trace list-events", known, "[PATTERN]",
						   "Lists the events that --perf-events takes, with their fields. "
						   "PATTERN is part of a name, or a wildcard such as 'sched:*'.",
						   handle_option };
	struct list_events_options options = { 0 };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	if (rc != 0)
		return verb_exit_status(rc, &err);
	CLEANUP(catalog_free) struct kernel_event_catalog catalog = { 0 };
	catalog_read(&catalog);
	return verb_exit_status(list(&options, &catalog, &err), &err);
}
