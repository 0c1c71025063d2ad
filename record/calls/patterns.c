#include "record/calls/patterns.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

#define SAME_TYPE_DISTANCE 1000 // Behind every name that is spelled alike.
#define MAX_COMPARED_LENGTH 128

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

// Type arguments can be spelled in many ways, and some words are C#'s own.
static void choose_word(struct call_pattern *pattern)
{
	const char *name = pattern->name;
	size_t end = strcspn(name, "< ");
	for (size_t at = 0; at < end; at++) {
		size_t length = 0;
		while (is_word_character(name[at + length]))
			length++;
		if (length > strlen(pattern->word) && !text_starts_with(name + at, "operator") &&
		    !text_starts_with(name + at, "std"))
			snprintf(pattern->word, sizeof(pattern->word), "%.*s", (int)length, name + at);
		at += length;
	}
}

// Copies the name with "." for "::" and "+", and without type arguments unless they are to be kept.
static void normalize(char *out, size_t size, const char *name, size_t length, bool keeps_arguments)
{
	size_t depth = 0, used = 0;
	for (size_t i = 0; i < length && used + 1 < size; i++) {
		depth += !keeps_arguments && name[i] == '<';
		bool is_scope = name[i] == ':' && name[i + 1] == ':';
		i += is_scope;
		if (!depth)
			out[used++] = is_scope || (name[i] == '+' && is_word_character(name[i + 1])) ? '.' : name[i];
		depth -= depth && name[i] == '>';
	}
	out[used] = '\0';
}

static void copy_without_blanks(char *out, size_t size, const char *text)
{
	size_t used = 0;
	for (; *text && used + 1 < size; text++)
		if (*text != ' ')
			out[used++] = *text;
	out[used] = '\0';
}

int call_patterns_add(struct call_patterns *patterns, const char *text, struct error *err)
{
	if (patterns->count == MAX_CALL_PATTERNS)
		return error_say(err, ERROR_INPUT, -E2BIG, "--calls can be given %d times at most", MAX_CALL_PATTERNS);
	struct call_pattern pattern = { 0 };
	const char *name = strchr(text, '!') ? strchr(text, '!') + 1 : text, *parameters = strchrnul(name, '(');
	if (name + strspn(name, "* ") >= parameters || strlen(text) >= sizeof(pattern.text)) {
		error_say(err, ERROR_INPUT, -EINVAL, "--calls cannot be '%.100s'", text);
		error_advise(err, "Name a method or a function, like 'Cart.Add*', 'Cart.Add(int)' or 'libz*!deflate'.");
		return -EINVAL;
	}
	snprintf(pattern.text, sizeof(pattern.text), "%s", text);
	snprintf(pattern.module, sizeof(pattern.module), "%.*s", (int)(name - text - (name > text)), text);
	normalize(pattern.name, sizeof(pattern.name), name, parameters - name, true);
	copy_without_blanks(pattern.parameters, sizeof(pattern.parameters), parameters);
	choose_word(&pattern);
	patterns->items[patterns->count++] = pattern;
	return 0;
}

bool call_patterns_may_match(const struct call_patterns *patterns, const char *type, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (strstr(name, patterns->items[i].word) || strstr(type, patterns->items[i].word))
			return true;
	return false;
}

// fnmatch would take the brackets of an array for a set of characters.
static bool fits(const char *pattern, const char *text)
{
	const char *star = NULL, *resume = NULL;
	while (*text) {
		if (*pattern == '*')
			star = ++pattern, resume = text;
		else if (*pattern == *text)
			pattern++, text++;
		else if (star)
			pattern = star, text = ++resume;
		else
			return false;
	}
	return !pattern[strspn(pattern, "*")];
}

static bool fits_name(const struct call_pattern *pattern, const char *name, size_t length)
{
	char text[1024];
	normalize(text, sizeof(text), name, length, strchr(pattern->name, '<'));
	for (const char *word = text; word; word = strchr(word, '.') ? strchr(word, '.') + 1 : NULL)
		if (fits(pattern->name, word))
			return true;
	return false;
}

// "libc" is enough for "libc.so.6".
static bool fits_place(const struct call_pattern *pattern, const char *module, const char *parameters)
{
	char text[1024];
	copy_without_blanks(text, sizeof(text), parameters);
	if (*pattern->parameters && !fits(pattern->parameters, text))
		return false;
	const char *ending = strstr(module, ".so") ?: strchr(module, '\0');
	snprintf(text, sizeof(text), "%.*s", (int)(ending - module), module);
	return !*pattern->module || fits(pattern->module, module) || fits(pattern->module, text);
}

unsigned call_patterns_match_method(const struct call_patterns *patterns, const char *module, const char *written,
				    struct csharp_name *name)
{
	unsigned matches = 0;
	for (size_t i = 0; i < patterns->count; i++) {
		const struct call_pattern *pattern = &patterns->items[i];
		if (name->is_lambda && !strstr(pattern->name, "lambda"))
			continue;
		if ((fits_name(pattern, buffer_string(&name->qualified), name->qualified.size) ||
		     (!strchr(written, '<') && fits_name(pattern, written, strlen(written)))) &&
		    fits_place(pattern, module, buffer_string(&name->parameters)))
			matches |= 1U << i;
	}
	return matches;
}

unsigned call_patterns_match_native(const struct call_patterns *patterns, const char *module, const char *name)
{
	// These are no functions that anyone calls, or only lead to one.
	if (strstr(name, "@plt") || strstr(name, ".cold"))
		return 0;
	const char *parameters = strchrnul(name, '(');
	unsigned matches = 0;
	for (size_t i = 0; i < patterns->count; i++)
		if (fits_name(&patterns->items[i], name, parameters - name) &&
		    fits_place(&patterns->items[i], module, parameters))
			matches |= 1U << i;
	return matches;
}

void near_names_add(struct near_names *near, const struct near_name *name)
{
	size_t place = 0;
	for (; place < near->count && near->items[place].distance <= name->distance; place++)
		if (strcmp(near->items[place].text, name->text) == 0)
			return;
	if (place == MAX_NEAR_NAMES)
		return;
	near->count = MIN(near->count + 1, MAX_NEAR_NAMES);
	memmove(near->items + place + 1, near->items + place, (near->count - place - 1) * sizeof(*name));
	near->items[place] = *name;
}

// How far the name is from a part of a pattern, or SIZE_MAX. A final star stands for the rest of the name.
static size_t distance_to(const char *part, size_t length, const char *name)
{
	char typed[MAX_COMPARED_LENGTH], compared[MAX_COMPARED_LENGTH];
	bool is_prefix = length && part[length - 1] == '*';
	length -= is_prefix;
	size_t name_length = is_prefix ? strnlen(name, length) : strlen(name);
	if (MAX(length, name_length) >= MAX_COMPARED_LENGTH || name_length + length / 3 + 1 < length)
		return SIZE_MAX;
	*(char *)mempcpy(typed, part, length) = *(char *)mempcpy(compared, name, name_length) = '\0';
	if (name_length > length + length / 3 + 1 && !strcasestr(compared, typed))
		return SIZE_MAX;
	struct nearest_name nearest = { .typed = typed };
	nearest_name_offer(&nearest, compared);
	return nearest.best ? nearest.distance : SIZE_MAX;
}

void near_names_offer(struct near_names *near, const struct call_pattern *pattern, const char *type, const char *name)
{
	const char *dot = strrchr(pattern->name, '.'), *last = dot ? dot + 1 : pattern->name;
	const char *owner = dot ? memrchr(pattern->name, '.', dot - pattern->name) : NULL;
	owner = owner ? owner + 1 : pattern->name;
	size_t of_type = dot ? distance_to(owner, dot - owner, type) : 0;
	if (of_type == SIZE_MAX || *name == '<' || strchr(name, '.') || *type == '<')
		return;
	size_t of_name = distance_to(last, strlen(last), name);
	if (of_name == SIZE_MAX && (!dot || of_type))
		return;
	struct near_name found = { .distance = of_name == SIZE_MAX ? SAME_TYPE_DISTANCE : of_type + of_name };
	snprintf(found.text, sizeof(found.text), "%s%s%s", type, *type ? "." : "", name);
	near_names_add(near, &found);
}

void near_names_put(struct buffer *out, const struct near_names *near)
{
	size_t count = near->count;
	while (count && near->items[count - 1].distance > near->items[0].distance + 1)
		count--;
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s", !i ? "" : i + 1 == count ? " or " : ", ", near->items[i].text);
}
