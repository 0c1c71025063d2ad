#include "cli/arguments.h"

#include "base/text.h"

struct argument_parser {
	const struct verb_syntax *syntax;
	void *options;
	struct error *err;
	int result;
};

static void explain_unknown(struct argument_parser *parser, const char *word)
{
	CLEANUP(freep) char *name = xstrndup(word, strcspn(word, "="));
	struct nearest_name nearest = { .typed = name + strspn(name, "-") };
	for (const struct argp_option *option = parser->syntax->options; option->name || option->doc; option++) {
		if (!option->name)
			continue;
		if (strcmp(option->name, nearest.typed) == 0 || (strlen(name) == 2 && option->key == name[1])) {
			error_say(parser->err, ERROR_INPUT, -EINVAL, "%s %s", name,
				  strchr(word, '=') ? "takes no value" : "needs a value");
			error_advise(parser->err, "See %s --help.", parser->syntax->name);
			return;
		}
		nearest_name_offer(&nearest, option->name);
	}
	error_say(parser->err, ERROR_INPUT, -EINVAL, "unknown option %s", name);
	if (nearest.best && strlen(nearest.typed) > 1)
		error_advise(parser->err, "Did you mean --%s?", nearest.best);
	else
		error_advise(parser->err, "See %s --help.", parser->syntax->name);
}

static error_t parse_key(int key, char *value, struct argp_state *state)
{
	struct argument_parser *parser = state->input;
	if (key == ARGP_KEY_ERROR && parser->result == 0) {
		explain_unknown(parser, state->argv[MIN(MAX(state->next - 1, 1), state->argc - 1)]);
		parser->result = -EINVAL;
	}
	if (key >= ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	parser->result = parser->syntax->handle(parser->options, key, value, parser->err);
	return -parser->result;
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
	struct argument_parser parser = { syntax, options, err, 0 };
	argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parser);
	return parser.result;
}
