// The compiler calls a class of its own after the binding that holds it and its line: "add@14", and "add@14-1" for the
// next one.
#include "events/fsharp_name.h"

#include <ctype.h>

#include "base/macros.h"

// clang-format off
static const char *const operator_words[][2] = {
	{ "Greater", ">" }, { "Less", "<" }, { "Plus", "+" }, { "Minus", "-" }, { "Multiply", "*" }, { "Divide", "/" },
	{ "Equals", "=" }, { "Twiddle", "~" }, { "Percent", "%" }, { "Dot", "." }, { "Amp", "&" }, { "Bar", "|" },
	{ "At", "@" }, { "Hash", "#" }, { "Hat", "^" }, { "Bang", "!" }, { "Qmark", "?" }, { "Dollar", "$" },
	{ "Colon", ":" }, { "Comma", "," },
};
// clang-format on

static bool skip_text(struct cursor *text, const char *prefix)
{
	if (text->left < strlen(prefix) || memcmp(text->pos, prefix, strlen(prefix)) != 0)
		return false;
	cursor_skip(text, strlen(prefix));
	return true;
}

static bool is_text(struct cursor text, const char *other)
{
	return skip_text(&text, other) && !text.left;
}

size_t fsharp_respell_method(struct cursor type, struct cursor member, struct buffer *out)
{
	bool is_closure = is_text(member, "Invoke");
	if (!type.left || (!is_closure && !is_text(member, "MoveNext") && !is_text(member, "GenerateNext")))
		return 0;
	const char *start = (const char *)type.pos, *end = memchr(start, '[', type.left) ?: start + type.left;
	const char *plus = memrchr(start, '+', end - start), *at = plus ? memrchr(plus, '@', end - plus) : NULL;
	if (!at || plus == start || at == plus + 1 || at + 1 == end || !isdigit((unsigned char)at[1]))
		return 0;
	size_t before = out->size;
	buffer_put(out, start, plus - start);
	size_t outer_size = out->size - before;
	buffer_printf(out, "%s<%.*s>%c__%.*s", is_closure ? "" : "+", (int)(at - plus - 1), plus + 1,
		      is_closure ? 'b' : 'd', (int)(end - at - 1), at + 1);
	if (is_closure)
		return outer_size;
	size_t type_size = out->size - before;
	buffer_text(out, "MoveNext");
	return type_size;
}

bool fsharp_put_operator(struct cursor member, struct buffer *out)
{
	if (!skip_text(&member, "op_") || !member.left)
		return false;
	size_t before = out->size;
	buffer_text(out, "operator ");
	while (member.left) {
		size_t i = 0;
		while (i < ARRAY_SIZE(operator_words) && !skip_text(&member, operator_words[i][0]))
			i++;
		if (i == ARRAY_SIZE(operator_words)) {
			out->size = before;
			return false;
		}
		buffer_text(out, operator_words[i][1]);
	}
	return true;
}
