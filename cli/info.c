// The info verb.
#include "cli/info.h"

#include <time.h>

#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/trace_options.h"
#include "cli/trace_text.h"
#include "cli/verbs.h"

#define NS_PER_SECOND 1000000000

enum {
	OPTION_TOP = 'n'
};

struct info_options {
	struct trace_options trace;
	size_t top;
};

static int compare_types(const void *left, const void *right, void *context)
{
	const struct view_event_type *a = *(const struct view_event_type *const *)left;
	const struct view_event_type *b = *(const struct view_event_type *const *)right;
	const uint64_t *counts = context;
	int by_count = (counts[a->index] < counts[b->index]) - (counts[a->index] > counts[b->index]);
	return strcmp(a->provider, b->provider) ?: by_count ?: strcmp(a->name, b->name);
}

static void rank_types(struct info *info)
{
	uint64_t *counts = info->overview.event_counts;
	info->types = xcalloc(info->contents->type_count + 1, sizeof(*info->types));
	for (size_t i = 0; i < info->contents->type_count; i++) {
		if (counts[i])
			info->types[info->type_count++] = info->contents->types[i];
		info->event_count += counts[i];
	}
	qsort_r(info->types, info->type_count, sizeof(*info->types), compare_types, counts);
}

static void info_free(struct info *info)
{
	overview_free(&info->overview);
	free(info->types);
}

static int run(const struct info_options *options, struct error *err)
{
	CLEANUP(trace_view_destroyp) struct trace_view *view = NULL;
	int rc = trace_options_open(&options->trace, &view, err);
	if (rc < 0)
		return rc;
	CLEANUP(info_free)
	struct info info = { .view = view, .contents = trace_view_contents(view), .top = options->top };
	rc = overview_build(&info.overview, view, err);
	if (rc < 0)
		return rc;
	rank_types(&info);
	info.knows_whole_stacks = trace_view_key(view, "Recorder");
	time_t started = info.contents->header->start_unix_ns / NS_PER_SECOND;
	struct tm date;
	if (started && gmtime_r(&started, &date))
		strftime(info.started, sizeof(info.started), "%FT%TZ", &date);

	CLEANUP(buffer_free) struct buffer out = { 0 };
	(options->trace.json ? info_put_json : info_put_text)(&info, &out);
	return output_flush(&out, err);
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct info_options *options = context;
	if (key == OPTION_TOP)
		return parse_top(value, &options->top, err);
	return trace_options_handle(&options->trace, key, value, err);
}

int info_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "top", OPTION_TOP, "N", 0, "Rows in each table (15); 0 for all. JSON always has all", 0 },
		TRACE_FILTER_OPTIONS,
		TRACE_JSON_OPTION,
		{ 0 },
	};
	static const struct verb_syntax syntax = { "rec-trace info", table, "FILE",
						   "Says what a trace holds, and what it lacks.", handle };
	struct info_options options = { .top = DEFAULT_TOP };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	return verb_exit_status(rc ?: run(&options, &err), &err);
}
