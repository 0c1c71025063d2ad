#include "record/sinks/app_rows.h"

#include "base/text.h"
#include "events/own_events.h"

#define MAX_NAMES_SIZE 16000 // In one row, before they become UTF-16.
#define MOST_FIXED_SIZE 2048 // Of the schemas, and of the rows without their texts.

// The runtime's own event, which is the only one from which TraceEvent takes a command line but not the process's name.
// Under any name but its program's, TraceEvent would call the main thread's stacks broken.
static const struct field process_info_fields[] = {
	{ "CommandLine", FIELD_UTF16Z, 0 },
	{ "OSInformation", FIELD_UTF16Z, 0 },
	{ "ArchInformation", FIELD_UTF16Z, 0 },
};
static const struct event_schema runtime_process_info = {
	.provider = "Microsoft-DotNETCore-EventPipe",
	.name = "ProcessInfo",
	.id = 1,
	FIELDS(process_info_fields),
};

void app_rows_put(struct rows *rows, const struct app *app)
{
	if (app->command_line) {
		text_to_utf16z(&rows->payload, app->command_line);
		text_to_utf16z(&rows->payload, "Linux");
		text_to_utf16z(&rows->payload, "");
		rows_put(rows, &runtime_process_info, 0);
	}
	if (app->tool.command) {
		text_to_utf16z(&rows->payload, app->tool.command);
		text_to_utf16z(&rows->payload, app->folder ?: "");
		rows_put(rows, &own_sdk_tool, 0);
	}
	for (int list = 0; list < APP_LIST_COUNT; list++) {
		const struct buffer *names = &app->code.lists[list];
		for (size_t done = 0; done < names->size;) {
			const char *start = (const char *)names->data + done;
			const char *last = memrchr(start, *APP_LIST_SEPARATOR, MIN(names->size - done, MAX_NAMES_SIZE));
			CLEANUP(freep) char *part = xstrndup(start, last - start);
			text_to_utf16z(&rows->payload, app_list_name(list));
			text_to_utf16z(&rows->payload, part);
			rows_put(rows, &own_assemblies, 0);
			done += last + 1 - start;
		}
	}
}

size_t app_rows_most_size(const struct app *app)
{
	size_t size = MOST_FIXED_SIZE + most_text_size(app->command_line) + most_text_size(app->folder);
	for (int list = 0; list < APP_LIST_COUNT; list++)
		size += 2 * app->code.lists[list].size;
	return size;
}

void pod_row_put(struct rows *rows, const char *path)
{
	if (!path)
		return;
	CLEANUP(freep) char *copy = xstrdup(path);
	char *rest = copy;
	for (size_t i = 0; i < own_pod.field_count; i++)
		text_to_utf16z(&rows->payload, strsep(&rest, "/") ?: "");
	rows_put(rows, &own_pod, 0);
}
