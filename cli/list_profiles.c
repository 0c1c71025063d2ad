// The list-profiles verb.
#include "base/json.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "dotnet/providers.h"

enum {
	KEY_JSON = 256
};

static int handle_option(void *json, int key, const char *value, struct error *err)
{
	if (key == KEY_JSON) {
		*(bool *)json = true;
		return 0;
	}
	return error_say(err, ERROR_INPUT, -EINVAL, "list-profiles takes no argument, but got '%s'", value);
}

static void put_json(struct buffer *out)
{
	struct json json = { .out = out };
	json_begin_array(&json, NULL);
	for (size_t i = 0; i < profile_count; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", profiles[i].name);
		json_string(&json, "description", profiles[i].description);
		json_string(&json, "providers", profiles[i].providers);
		json_end_object(&json);
	}
	json_end_array(&json);
	buffer_u8(out, '\n');
}

int list_profiles_main(int argc, char **argv)
{
	static const struct argp_option options[] = { { "json", KEY_JSON, .doc = "Print JSON" }, { 0 } };
	static const struct verb_syntax syntax = { "rec-trace list-profiles", options, NULL,
						   "Lists the names that --profile takes.", handle_option };
	struct error err;
	bool json = false;
	int rc = arguments_parse(&syntax, argc, argv, &json, &err);
	if (rc != 0)
		return verb_exit_status(rc, &err);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	if (json)
		put_json(&out);
	else
		for (size_t i = 0; i < profile_count; i++)
			put_line(&out, "%-15s %s", profiles[i].name, profiles[i].description);
	return verb_exit_status(output_flush(&out, &err), &err);
}
