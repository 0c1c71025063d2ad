// Of jansson, this file and mcp_protocol.c must not call json_string, json_real or json_null: base/json.c has those
// names.
#include "cli/mcp_tools.h"

#include <jansson.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "cli/analyze.h"
#include "cli/events.h"
#include "cli/trace_options.h"
#include "cli/verbs.h"
#include "fetch/symbol_path.h"
#include "fetch/url.h"

#define QUOTED(number) #number
#define DIGITS(number) QUOTED(number)

// The arguments that are no options of a verb.
enum {
	KEY_FILE = -1,
	KEY_BASELINE = -2,
	KEY_MAX_BYTES = -3,
	KEY_RESULT_PATH = -4,
	KEY_RESULT_OFFSET = -5,
	KEY_MORE_FILES = -6,
};

struct mcp_tool {
	const char *name, *description;
	struct argp_option *arguments;
	size_t argument_count, argument_capacity;
};

static void tool_free(struct mcp_tool *tool)
{
	free(tool->arguments);
}

static void add_argument(struct mcp_tool *tool, const char *name, int key, const char *value_name, const char *help)
{
	*ARRAY_PUSH(tool->arguments, tool->argument_count, tool->argument_capacity) =
		(struct argp_option){ name, key, value_name, 0, help, 0 };
}

// A NULL analysis stands for `events`.
static struct mcp_tool tool_of(const struct analysis *analysis)
{
	CLEANUP(freep) struct argp_option *own = analysis ? analyze_list_options(analysis) : NULL;
	struct mcp_tool tool = { .name = analysis ? analysis->name : "events",
				 .description = analysis ? analysis->description
							 : "Lists a trace's events in time order, as many as fit. For "
							   "the next page, give the answer's nextSkip as skip." };
	add_argument(&tool, "file", KEY_FILE, "FILE",
		     "The path of a .nettrace file; or a folder or a pattern with *, whose files are read as one");
	if (analysis && analysis->take_baseline)
		add_argument(&tool, "baseline", KEY_BASELINE, "FILE",
			     "The earlier trace, which `file` is compared with");
	else
		add_argument(&tool, "moreFiles", KEY_MORE_FILES, "FILE",
			     "Read these too, as one with `file`; repeatable");
	for (const struct argp_option *option = own ?: events_options; option->name; option++)
		if (option->key == OPTION_SYMBOLS)
			add_argument(&tool, option->name, option->key, "FOLDER",
				     "Take debug files and PDBs from this folder; repeatable");
		else if (option->key != OPTION_JSON)
			add_argument(&tool, option->name, option->key, option->arg, option->doc);
	add_argument(&tool, "maxBytes", KEY_MAX_BYTES, "N",
		     "The most that the answer may take; " DIGITS(MCP_DEFAULT_ANSWER_SIZE) " by default");
	add_argument(&tool, "resultPath", KEY_RESULT_PATH, "POINTER",
		     "Only this part of the answer, as `cut` names it");
	add_argument(&tool, "resultOffset", KEY_RESULT_OFFSET, "N", "Skip so many items of that part");
	return tool;
}

static bool is_repeatable(const struct argp_option *argument)
{
	return argument->arg && strstr(argument->doc, "repeat");
}

static json_t *describe_argument(const struct argp_option *argument)
{
	if (!argument->arg)
		return json_pack("{ss ss}", "type", "boolean", "description", argument->doc);
	json_t *description = json_sprintf("%s: %s", argument->arg, argument->doc);
	if (is_repeatable(argument))
		return json_pack("{ss s{ss} so}", "type", "array", "items", "type", "string", "description",
				 description);
	return json_pack("{ss so}", "type", strcmp(argument->arg, "N") == 0 ? "integer" : "string", "description",
			 description);
}

static json_t *describe_tool(const struct analysis *analysis)
{
	CLEANUP(tool_free) struct mcp_tool tool = tool_of(analysis);
	json_t *properties = json_object();
	for (size_t i = 0; i < tool.argument_count; i++)
		json_object_set_new(properties, tool.arguments[i].name, describe_argument(&tool.arguments[i]));
	return json_pack("{ss ss s{ss so s[s] sb} s{sb sb}}", "name", tool.name, "description", tool.description,
			 "inputSchema", "type", "object", "properties", properties, "required", "file",
			 "additionalProperties", false, "annotations", "readOnlyHint", true, "openWorldHint", false);
}

json_t *mcp_tools_list(void)
{
	json_t *tools = json_array();
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		json_array_append_new(tools, describe_tool(*analysis));
	json_array_append_new(tools, describe_tool(NULL));
	return tools;
}

bool mcp_tool_exists(const char *name)
{
	return analysis_find(name) || strcmp(name, "events") == 0;
}

static int refuse(const struct argp_option *argument, const char *wanted, struct error *err)
{
	return error_say(err, ERROR_INPUT, -EINVAL, "the argument '%s' takes %s", argument->name, wanted);
}

static int take_option(const struct argp_option *argument, const json_t *value, struct buffer *words, struct error *err)
{
	const char *text = json_string_value(value);
	if (!argument->arg && !json_is_boolean(value))
		return refuse(argument, "true or false", err);
	if (argument->arg && !(text && *text) && !json_is_number(value))
		return refuse(argument, "a number, or a text that is not empty", err);
	if (argument->key == OPTION_SYMBOLS && text &&
	    (url_is_http(text) || strcmp(text, SYMBOL_PLACE_DEBUGINFOD) == 0)) {
		refuse(argument, "only folders here, since this server opens no connection", err);
		error_advise(err, "rec-trace symbolize writes a copy of a trace with the names from a server.");
		return -EINVAL;
	}
	if (json_is_false(value))
		return 0;
	// Joined to its option, a value is never taken for one.
	buffer_printf(words, "--%s", argument->name);
	if (text)
		buffer_printf(words, "=%s", text);
	else if (argument->arg)
		buffer_printf(words, "=%.17g", json_number_value(value));
	buffer_u8(words, 0);
	return 0;
}

static int take_size(const struct argp_option *argument, const json_t *value, size_t least, size_t most, size_t *ret,
		     struct error *err)
{
	json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
	if (number < 0 || (size_t)number < least || (size_t)number > most)
		return error_say(err, ERROR_INPUT, -EINVAL, "the argument '%s' takes a whole number from %zu to %zu",
				 argument->name, least, most);
	*ret = number;
	return 0;
}

static int take_argument(const struct argp_option *argument, const json_t *value, struct mcp_tool_call *call,
			 struct error *err)
{
	const char *text = json_string_value(value);
	switch (argument->key) {
	case KEY_FILE:
	case KEY_BASELINE:
		return text ? 0 : refuse(argument, "a path", err);
	case KEY_MORE_FILES:
		for (size_t i = 0; i < json_array_size(value); i++)
			if (!json_is_string(json_array_get(value, i)))
				return refuse(argument, "a list of paths", err);
		return json_is_array(value) ? 0 : refuse(argument, "a list of paths", err);
	case KEY_MAX_BYTES:
		return take_size(argument, value, MCP_MIN_ANSWER_SIZE, MCP_MAX_ANSWER_SIZE, &call->part.max_size, err);
	case KEY_RESULT_OFFSET:
		return take_size(argument, value, 0, UINT32_MAX, &call->part.offset, err);
	case KEY_RESULT_PATH:
		if (!text || *text != '/')
			return refuse(argument, "a JSON pointer, which starts with /", err);
		call->part.path = xstrdup(text);
		return 0;
	default:
		break;
	}
	if (!json_is_array(value) || !is_repeatable(argument))
		return take_option(argument, value, &call->words, err);
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < json_array_size(value); i++)
		rc = take_option(argument, json_array_get(value, i), &call->words, err);
	return rc;
}

static const struct argp_option *find_argument(const struct mcp_tool *tool, const char *name, struct error *err)
{
	CLEANUP(freep) char *start = xstrndup(name, 100);
	struct nearest_name nearest = { .typed = start };
	for (size_t i = 0; i < tool->argument_count; i++) {
		if (strcmp(tool->arguments[i].name, name) == 0)
			return &tool->arguments[i];
		nearest_name_offer(&nearest, tool->arguments[i].name);
	}
	error_say(err, ERROR_INPUT, -EINVAL, "%s has no argument '%s'", tool->name, start);
	if (nearest.best)
		error_advise(err, "Did you mean '%s'?", nearest.best);
	return NULL;
}

static void put_word(struct buffer *words, const char *word)
{
	if (word)
		buffer_put(words, word, strlen(word) + 1);
}

int mcp_tool_call_parse(const char *name, json_t *arguments, struct mcp_tool_call *call, struct error *err)
{
	CLEANUP(tool_free) struct mcp_tool tool = tool_of(analysis_find(name));
	call->part.max_size = MCP_DEFAULT_ANSWER_SIZE;
	put_word(&call->words, name);
	put_word(&call->words, "--json");
	for (void *member = json_object_iter(arguments); member; member = json_object_iter_next(arguments, member)) {
		const struct argp_option *argument = find_argument(&tool, json_object_iter_key(member), err);
		const json_t *value = json_object_iter_value(member);
		int rc = !argument ? -EINVAL : json_is_null(value) ? 0 : take_argument(argument, value, call, err);
		if (rc < 0)
			return rc;
	}
	const char *file = json_string_value(json_object_get(arguments, "file"));
	if (!file)
		return error_say(err, ERROR_INPUT, -EINVAL, "the argument 'file' must give the path of a trace");
	if (call->part.offset && !call->part.path)
		return error_say(err, ERROR_INPUT, -EINVAL, "resultOffset needs a resultPath");
	put_word(&call->words, "--");
	put_word(&call->words, json_string_value(json_object_get(arguments, "baseline")));
	put_word(&call->words, file);
	const json_t *more = json_object_get(arguments, "moreFiles");
	for (size_t i = 0; i < json_array_size(more); i++)
		put_word(&call->words, json_string_value(json_array_get(more, i)));
	if (call->words.size > MCP_MAX_WORDS_SIZE)
		return error_say(err, ERROR_INPUT, -E2BIG, "the arguments take more than %d bytes", MCP_MAX_WORDS_SIZE);
	return 0;
}

void mcp_tool_call_free(struct mcp_tool_call *call)
{
	buffer_free(&call->words);
	free(TAKE(call->part.path));
}

int mcp_tool_run(int argc, char **argv, size_t max_size)
{
	const struct analysis *analysis = analysis_find(argv[0]);
	return analysis ? analyze_main(analysis, argc, argv) : events_page_main(argc, argv, max_size);
}
