// The list-profiles verb.
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "record/dotnet/providers.h"

static int handle(void *options, int key, const char *value, struct error *err)
{
	(void)options, (void)key;
	return error_say(err, ERROR_INPUT, -EINVAL, "list-profiles takes no argument, but got '%s'", value);
}

int list_profiles_main(int argc, char **argv)
{
	static const struct argp_option options[] = { { 0 } };
	static const struct verb_syntax syntax = { "rec-trace list-profiles", options, NULL,
						   "Lists the names that --profile takes.", handle };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, NULL, &err);
	if (rc != 0)
		return rc < 0 ? report_error(&err) : 0;
	for (size_t i = 0; i < profile_count; i++)
		terminal_line(stdout, "%-15s %s", profiles[i].name, profiles[i].description);
	return 0;
}
