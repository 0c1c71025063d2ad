#include "cli/arguments.h"

#include "base/text.h"

struct parsing {
	const struct verb_syntax *syntax;
	void *options;
	struct error *err;
	int result;
};

static void explain_unknown(struct parsing *parsing, const char *word)
{
	CLEANUP(freep) char *name = xstrndup(word, strcspn(word, "="));
	struct nearest_name nearest = { .typed = name + strspn(name, "-") };
	for (const struct argp_option *option = parsing->syntax->options; option->name || option->doc; option++) {
		if (!option->name)
			continue;
		if (strcmp(option->name, nearest.typed) == 0 || (strlen(name) == 2 && option->key == name[1])) {
			error_say(parsing->err, ERROR_INPUT, -EINVAL, "%s %s", name,
				  strchr(word, '=') ? "takes no value" : "needs a value");
			error_advise(parsing->err, "See %s --help.", parsing->syntax->name);
			return;
		}
		nearest_name_offer(&nearest, option->name);
	}
	error_say(parsing->err, ERROR_INPUT, -EINVAL, "unknown option %s", name);
	if (nearest.best && strlen(nearest.typed) > 1)
		error_advise(parsing->err, "Did you mean --%s?", nearest.best);
	else
		error_advise(parsing->err, "See %s --help.", parsing->syntax->name);
}

static error_t parse_key(int key, char *value, struct argp_state *state)
{
	struct parsing *parsing = state->input;
	if (key == ARGP_KEY_ERROR && parsing->result == 0) {
		explain_unknown(parsing, state->argv[MIN(MAX(state->next - 1, 1), state->argc - 1)]);
		parsing->result = -EINVAL;
	}
	if (key >= ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	parsing->result = parsing->syntax->handle(parsing->options, key, value, parsing->err);
	return -parsing->result;
}

int arguments_parse(const struct verb_syntax *syntax, int argc, char **argv, void *options, struct error *err)
{
	struct argp argp = { .options = syntax->options,
			     .parser = parse_key,
			     .args_doc = syntax->operands,
			     .doc = syntax->description };
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0 || strcmp(argv[i], "-?") == 0) {
			argp_help(&argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC,
				  (char *)syntax->name);
			return 1;
		}
	}
	struct parsing parsing = { syntax, options, err, 0 };
	argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parsing);
	return parsing.result;
}
