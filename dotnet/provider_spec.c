#include "dotnet/provider_spec.h"

#include <ctype.h>

#include "base/text.h"
#include "dotnet/keywords.h"
#include "dotnet/option_text.h"
#include "dotnet/provider_names.h"
#include "nettrace-format/schema.h"

#define MAX_NAME_SIZE 255
#define COLONS_BEFORE_ARGUMENTS 3
#define ALL_KEYWORDS UINT64_MAX

static bool ends_spec(const char *text)
{
	text += strspn(text, " \t\r");
	return !*text || *text == ',' || *text == '\n';
}

// Moves the next specification from *rest to `spec`. Double quotes protect commas in arguments only. Quotes around
// specifications are left over from pasting, and *wrapper holds the one that is open.
static void cut_spec(const char **rest, char *wrapper, struct buffer *spec)
{
	unsigned colons = 0;
	bool quoted = false;
	while (**rest) {
		char c = *(*rest)++;
		bool in_arguments = colons >= COLONS_BEFORE_ARGUMENTS;
		if ((c == ',' && !quoted) || (c == '\n' && !in_arguments))
			return;
		if (!in_arguments && strchr("\"'`", c)) {
			*wrapper = *wrapper == c ? '\0' : c;
		} else if (c == *wrapper && !quoted && ends_spec(*rest)) {
			*wrapper = '\0';
			colons = 0;
		} else {
			colons += c == ':';
			quoted ^= c == '"';
			buffer_u8(spec, c);
		}
	}
}

static int expand_escapes(char *text, struct error *err)
{
	static const char letters[] = "nrt", meanings[] = "\n\r\t";
	char *out = text;
	for (; *text; text++) {
		if (*text != '\\') {
			*out++ = *text;
			continue;
		}
		const char *letter = *++text ? strchr(letters, *text) : NULL;
		if (!letter && (!*text || isalnum((unsigned char)*text))) {
			error_say(err, ERROR_INPUT, -EINVAL, "\\%.1s in a provider's arguments is not an escape", text);
			error_advise(err, "Write \\\\ for a backslash. The other escapes are \\n, \\r, \\t and \\\".");
			return -EINVAL;
		}
		*out++ = letter ? meanings[letter - letters] : *text;
	}
	*out = '\0';
	return 0;
}

// Like strsep, but blind to what is in double quotes.
static char *cut_unquoted(char **rest, char separator)
{
	char *start = *rest;
	bool quoted = false;
	*rest = NULL;
	for (char *c = start; *c && !*rest; c++) {
		quoted ^= *c == '"';
		if (*c == separator && !quoted) {
			*c = '\0';
			*rest = c + 1;
		}
	}
	return option_text_trim(start);
}

// The runtime has no way to take a quote as text.
static void put_argument_word(struct buffer *out, const char *word)
{
	const char *quote = strpbrk(word, ";=") ? "\"" : "";
	buffer_text(out, quote);
	for (; *word; word++)
		if (*word != '"')
			buffer_u8(out, *word);
	buffer_text(out, quote);
}

static bool quotes_are_paired(const char *text)
{
	bool quoted = false;
	for (; *text; text++)
		quoted ^= *text == '"';
	return !quoted;
}

// Takes arguments in the runtime's form.
static bool last_key_is_repeated(const char *arguments, size_t last_key_at)
{
	CLEANUP(freep) char *earlier = xstrndup(arguments, last_key_at);
	const char *key = arguments + last_key_at;
	for (char *rest = earlier; rest;)
		if (text_starts_with(cut_unquoted(&rest, ';'), key))
			return true;
	return false;
}

static int put_argument(struct buffer *out, char *pair, struct error *err)
{
	char *value = pair;
	const char *key = cut_unquoted(&value, '=');
	if (!value || !key[strspn(key, "\"")]) {
		error_say(err, ERROR_INPUT, -EINVAL, "the provider argument \"%.100s\" is not key=value", key);
		error_advise(err, "Put a value that holds \";\" or \",\" in double quotes, and the whole option in "
				  "single quotes.");
		return -EINVAL;
	}
	if (out->size)
		buffer_u8(out, ';');
	size_t key_at = out->size;
	put_argument_word(out, key);
	buffer_u8(out, '=');
	if (last_key_is_repeated(buffer_string(out), key_at))
		return error_say(err, ERROR_INPUT, -EINVAL, "the provider argument \"%.100s\" is given twice", key);
	put_argument_word(out, option_text_trim(value));
	return 0;
}

static int parse_arguments(char *text, struct buffer *out, struct error *err)
{
	int rc = expand_escapes(text, err);
	if (rc < 0)
		return rc;
	if (!quotes_are_paired(text))
		return error_say(err, ERROR_INPUT, -EINVAL, "a quote is not closed in the arguments %.100s", text);
	while (text && rc == 0) {
		char *pair = cut_unquoted(&text, ';');
		if (*pair)
			rc = put_argument(out, pair, err);
	}
	return rc;
}

static int parse_keywords(const char *name, const char *text, uint64_t *ret, struct error *err)
{
	if (strcmp(text, "*") == 0) {
		*ret = ALL_KEYWORDS;
		return 0;
	}
	char *end;
	errno = 0;
	uint64_t keywords = strtoull(text, &end, 16);
	if (isxdigit((unsigned char)*text) && !*end && !errno) {
		*ret = keywords;
		return 0;
	}
	if (isalpha((unsigned char)*text) && strcmp(name, PROVIDER_RUNTIME) == 0)
		return keywords_parse_names(text, ret, err);
	error_say(err, ERROR_INPUT, -EINVAL, "the keywords \"%.100s\" of %s are not a 64-bit hexadecimal number", text,
		  name);
	error_advise(err, "Write Name:Keywords:Level, such as %s:0x1F:4, or *%s for all of its events.", name, name);
	return -EINVAL;
}

static int check_name(const char *name, struct error *err)
{
	// A provider called "*" crashes .NET 10.
	if (!*name || strchr(name, '*')) {
		error_say(err, ERROR_INPUT, -EINVAL, "a provider needs a name, without wildcards");
		error_advise(err, "Name each provider. *Name means all the events of that one.");
		return -EINVAL;
	}
	if (strlen(name) > MAX_NAME_SIZE)
		return error_say(err, ERROR_INPUT, -EINVAL, "a provider's name is longer than %d bytes", MAX_NAME_SIZE);
	for (const char *c = name; *c; c++) {
		if (*c == '=' || iscntrl((unsigned char)*c)) {
			error_say(err, ERROR_INPUT, -EINVAL, "\"%s\" is not the name of a provider", name);
			error_advise(err,
				     "Write Name:Keywords:Level:key=value;key=value, with commas between providers.");
			return -EINVAL;
		}
	}
	return 0;
}

static const char *cut_part(char **rest)
{
	return *rest ? option_text_trim(strsep(rest, ":")) : "";
}

static int parse_spec(char *rest, struct provider_list *out, struct error *err)
{
	bool starred = *rest == '*';
	rest += starred;
	const char *name = provider_name_canonical(cut_part(&rest));
	const char *keywords = cut_part(&rest);
	const char *level = cut_part(&rest);
	struct provider provider = {
		.keywords = starred ? ALL_KEYWORDS : 0,
		.level = starred ? EVENT_LEVEL_VERBOSE : EVENT_LEVEL_INFORMATIONAL,
	};
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	int rc = check_name(name, err);
	if (rc == 0 && *keywords)
		rc = parse_keywords(name, keywords, &provider.keywords, err);
	if (rc == 0 && *level)
		rc = event_level_parse(level, &provider.level, err);
	if (rc == 0 && rest)
		rc = parse_arguments(rest, &arguments, err);
	if (rc < 0)
		return rc;
	provider.name = xstrdup(name);
	provider.arguments = xstrdup(buffer_string(&arguments));
	*ARRAY_PUSH(out->items, out->count, out->capacity) = provider;
	return 0;
}

int provider_specs_parse(const char *text, struct provider_list *out, struct error *err)
{
	CLEANUP(freep) char *plain = option_text_plain(text);
	char wrapper = '\0';
	for (const char *rest = plain; *rest;) {
		CLEANUP(buffer_free) struct buffer spec = { 0 };
		cut_spec(&rest, &wrapper, &spec);
		char *trimmed = option_text_trim(buffer_string(&spec));
		int rc = *trimmed ? parse_spec(trimmed, out, err) : 0;
		if (rc < 0)
			return rc;
	}
	return 0;
}

void provider_specs_redact(struct buffer *out, const char *text)
{
	CLEANUP(freep) char *plain = option_text_plain(text);
	char wrapper = '\0';
	for (const char *rest = plain; *rest;) {
		CLEANUP(buffer_free) struct buffer spec = { 0 };
		cut_spec(&rest, &wrapper, &spec);
		const char *c = buffer_string(&spec);
		for (unsigned colons = 0; *c && colons < COLONS_BEFORE_ARGUMENTS; c++) {
			colons += *c == ':';
			buffer_u8(out, *c);
		}
		buffer_printf(out, "%s%s", *c ? "*" : "", *rest ? "," : "");
	}
}
