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

// Whether an option that needs a value is spelt exactly so, as "-p" or "--pid".
static bool needs_value(const struct argp_option *options, const char *name)
{
	for (const struct argp_option *option = options, *real = options; option->name || option->doc; option++) {
		real = option->flags & OPTION_ALIAS ? real : option;
		bool is_short = strlen(name) == 2 && name[0] == '-' && option->key == name[1];
		bool is_long = option->name && text_starts_with(name, "--") && strcmp(name + 2, option->name) == 0;
		if (is_short || is_long)
			return real->arg && !(real->flags & OPTION_ARG_OPTIONAL);
	}
	return false;
}

// .NET's tools join an option and its value with ':' or '=', also after a short option, and take the next word if
// nothing follows the sign. This makes two words of those. The values stay in argv's words, and `names` gets the rest.
static int split_joined_values(const struct argp_option *options, int argc, char **argv, char **names, char **out)
{
	int count = 0, i = 0;
	out[count++] = argv[i++];
	while (i < argc && strcmp(argv[i], "--") != 0) {
		char *word = argv[i], *sign = word + strcspn(word, ":="),
		     *name = names[i++] = xstrndup(word, sign - word);
		bool has_value = needs_value(options, name);
		out[count++] = has_value ? name : word;
		if (has_value && *sign && (sign[1] || i == argc || argv[i][0] == '-'))
			out[count++] = sign + 1;
		else if (has_value && i < argc)
			out[count++] = argv[i++];
	}
	while (i < argc)
		out[count++] = argv[i++];
	return count;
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
	CLEANUP(freep) char **names = xcalloc(argc, sizeof(*names));
	CLEANUP(freep) char **words = xcalloc(2 * (size_t)argc, sizeof(*words));
	int count = split_joined_values(syntax->options, argc, argv, names, words);
	argp_parse(&argp, count, words, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parser);
	for (int i = 0; i < argc; i++)
		free(names[i]);
	return parser.result;
}
