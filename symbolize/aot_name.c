// The compiler's NativeAotNameMangler writes Assembly_Namespace_Outer_Inner<Argument__Argument>__Method<Argument>.
// Roslyn's own names keep enough of their marks to be recognised from the end: "<Main>b__0_1" is "_Main_b__0_1".
#include "symbolize/aot_name.h"

#include <ctype.h>

#include "base/macros.h"
#include "base/text.h"

#define MAX_SYMBOL_SIZE 4096
#define MAX_DEPTH 8
#define MAX_ARGUMENTS 32
#define MAX_OVERLOAD_DIGITS 2
#define CORE_LIBRARY "System.Private.CoreLib"

struct mangled {
	const char *start, *end;
};

struct aot_demangler {
	struct mangled entry_assembly;
	struct buffer *out;
};

// The core library's types that have no prefix.
static const char *const primitives[][2] = {
	{ "Bool", "Boolean" }, { "UInt8", "Byte" }, { "Int8", "SByte" }, { "Char" },   { "Int16" },  { "UInt16" },
	{ "Int32" },	       { "UInt32" },	    { "Int64" },	 { "UInt64" }, { "Single" }, { "Double" },
	{ "IntPtr" },	       { "UIntPtr" },	    { "Object" },	 { "String" },
};

static size_t size_of(struct mangled text)
{
	return text.end - text.start;
}

static void put(struct buffer *out, struct mangled text)
{
	buffer_put(out, text.start, size_of(text));
}

static bool skip(struct mangled *text, const char *prefix)
{
	if (size_of(*text) < strlen(prefix) || memcmp(text->start, prefix, strlen(prefix)) != 0)
		return false;
	text->start += strlen(prefix);
	return true;
}

// Removes a suffix, in which '#' stands for a number.
static bool cut(struct mangled *text, const char *suffix)
{
	const char *end = text->end;
	for (size_t i = strlen(suffix); i--;) {
		if (end == text->start || (suffix[i] == '#' ? !isdigit((unsigned char)end[-1]) : end[-1] != suffix[i]))
			return false;
		end--;
		while (suffix[i] == '#' && end > text->start && isdigit((unsigned char)end[-1]))
			end--;
	}
	text->end = end;
	return true;
}

static bool ends_with(struct mangled text, const char *suffix)
{
	return cut(&text, suffix);
}

static bool equals(struct mangled text, const char *other)
{
	return skip(&text, other) && !size_of(text);
}

// Removes "<inside>" from the end, and returns the inside; empty if there is none.
static struct mangled cut_arguments(struct mangled *text)
{
	size_t depth = 0;
	for (const char *at = text->end; at > text->start && text->end[-1] == '>';) {
		at--;
		depth += (*at == '>') - (*at == '<');
		if (!depth) {
			struct mangled inside = { at + 1, text->end - 1 };
			text->end = at;
			return inside;
		}
	}
	return (struct mangled){ text->end, text->end };
}

// The start of the last run of at least `count` underscores that has text on both sides, or NULL.
static const char *last_run(struct mangled text, size_t count)
{
	while (cut(&text, "_"))
		continue;
	size_t length = 0;
	for (const char *at = text.end; at > text.start; at--) {
		if (at[-1] != '_' && length >= count)
			return at;
		length = at[-1] == '_' ? length + 1 : 0;
	}
	return NULL;
}

// Where the "_b__" of a lambda or the "_g__" of a local function starts, if the text ends in such a name; else NULL.
static const char *find_nested_mark(struct mangled text)
{
	if (!cut(&text, "_#"))
		return NULL;
	cut(&text, "_#");
	if (cut(&text, "_b_"))
		return text.end;
	const char *run = last_run(text, 2);
	text.end = run ?: text.start;
	return cut(&text, "_g") ? text.end : NULL;
}

static void put_method(struct buffer *out, struct mangled name)
{
	if (equals(name, "_ctor") || equals(name, "_cctor")) {
		buffer_text(out, ".");
		put(out, (struct mangled){ name.start + 1, name.end });
	} else if (equals(name, "_Main__") || equals(name, "_Main_")) {
		buffer_text(out, equals(name, "_Main_") ? "<Main>" : "<Main>$");
	} else {
		put(out, name);
	}
}

// Also a lambda or a local function.
static void put_member(struct buffer *out, struct mangled name)
{
	const char *mark = find_nested_mark(name);
	if (!mark || !skip(&name, "_") || mark < name.start) {
		put_method(out, name);
		return;
	}
	buffer_text(out, "<");
	put_method(out, (struct mangled){ name.start, mark });
	buffer_text(out, ">");
	struct mangled rest = { mark + 1, name.end };
	if (*rest.start == 'g' && cut(&rest, "_#")) {
		cut(&rest, "_#");
		put(out, rest);
		buffer_text(out, "|");
		rest = (struct mangled){ rest.end + 1, name.end };
	}
	put(out, rest);
}

static struct mangled first_word(struct mangled text)
{
	return (struct mangled){ text.start, memchr(text.start, '_', size_of(text)) ?: text.end };
}

// A namespace nearly always begins as its assembly's name does, or is the framework's. Failing that, the assembly's
// name is taken to be one word.
static struct mangled take_assembly(const struct aot_demangler *demangler, struct mangled *type)
{
	struct mangled entry = demangler->entry_assembly, first = first_word(*type), assembly = first;
	bool is_entry = size_of(entry) && size_of(entry) < size_of(*type) && type->start[size_of(entry)] == '_' &&
			memcmp(type->start, entry.start, size_of(entry)) == 0;
	bool is_framework = !is_entry && (equals(first, "System") || equals(first, "S") || equals(first, "Microsoft"));
	if (is_entry)
		assembly.end = type->start + size_of(entry);
	for (struct mangled word = assembly; word.end < type->end && size_of(word);) {
		word = first_word((struct mangled){ word.end + 1, type->end });
		bool repeats =
			size_of(word) == size_of(first) && strncasecmp(word.start, first.start, size_of(word)) == 0;
		bool is_foreign =
			is_framework && (!size_of(word) || equals(word, "System") || equals(word, "Microsoft") ||
					 equals(word, "Internal") || equals(word, "Interop") || equals(word, "MS"));
		if (is_foreign || (repeats && word.end < type->end)) {
			assembly.end = word.start - 1;
			break;
		}
	}
	type->start = assembly.end + (assembly.end < type->end);
	return assembly;
}

static unsigned number_at(const char *digits, const char *end)
{
	unsigned number = 0;
	for (; digits < end; digits++)
		number = MIN(10 * number + (*digits - '0'), MAX_ARGUMENTS + 1);
	return number;
}

// Namespaces and the user's types. Only a generic type shows that the next word is nested in it. Returns the arity.
static unsigned put_words(struct buffer *out, struct mangled text, bool is_generic)
{
	unsigned arity = 0;
	for (const char *separator = ""; size_of(text);) {
		struct mangled word = { text.start, text.start };
		while (word.end < text.end && *word.end == '_')
			word.end++;
		word.end = first_word((struct mangled){ word.end, text.end }).end;
		text.start = word.end + (word.end < text.end);
		struct mangled letters = word;
		if (*separator && cut(&letters, "#") && !size_of(letters)) {
			buffer_text(out, is_generic ? "`" : "_");
			arity += is_generic ? number_at(word.start, word.end) : 0;
		} else {
			buffer_text(out, separator);
		}
		put(out, word);
		separator = arity ? "+" : ".";
	}
	return arity;
}

// Without its assembly and its arguments. Returns the arity.
static unsigned put_class(struct buffer *out, struct mangled name, bool is_generic, unsigned depth)
{
	if (equals(name, "_Module_")) {
		buffer_text(out, "<Module>");
		return 0;
	}
	struct mangled inner = name;
	if (is_generic && (ends_with(name, "_d__#_#") || ends_with(name, "_#_d_#") || ends_with(name, "___c__#_#") ||
			   ends_with(name, "___c__DisplayClass#_#_#")))
		cut(&inner, "_#");
	struct mangled outer = inner, owner = inner;
	bool is_closure = cut(&outer, "___c") || cut(&outer, "___c__#") || cut(&outer, "___c__DisplayClass#_#");
	if (!is_closure && cut(&owner, "_d__#"))
		outer.end = last_run(owner, 2);
	else if (!is_closure && cut(&owner, "_d") && find_nested_mark(owner))
		outer.end = last_run((struct mangled){ name.start, find_nested_mark(owner) }, 3);
	if (!outer.end || outer.end == inner.end || depth == MAX_DEPTH)
		return put_words(out, name, is_generic);

	unsigned arity = put_class(out, outer, is_generic, depth + 1);
	buffer_text(out, "+<");
	if (!is_closure)
		put_member(out, (struct mangled){ outer.end + strlen("+<"), owner.end });
	buffer_text(out, ">");
	put(out, (struct mangled){ is_closure ? outer.end + strlen("+<>") : owner.end + 1, inner.end });
	if (inner.end == name.end)
		return arity;
	buffer_printf(out, "`%u", number_at(inner.end + 1, name.end));
	return arity + number_at(inner.end + 1, name.end);
}

// The double underscores within Roslyn's names, and in System.__Canon, separate no arguments.
static bool starts_argument(struct mangled before, struct mangled after)
{
	if (skip(&after, "__Array<") || skip(&after, "__MDArray<"))
		return true;
	if (!size_of(after) || !isalpha((unsigned char)*after.start) || ends_with(before, "_") ||
	    ends_with(before, "_c") || ends_with(before, "_g"))
		return false;
	after.end = memmem(after.start, size_of(after), "__", 2) ?: after.start;
	return !ends_with(after, "_d");
}

static struct mangled take_argument(struct mangled *list)
{
	struct mangled argument = { list->start, list->start };
	for (int depth = 0; argument.end < list->end; argument.end++) {
		struct mangled rest = { argument.end, list->end };
		depth += (*argument.end == '<') - (*argument.end == '>');
		if (!depth && size_of(argument) && skip(&rest, "__") && starts_argument(argument, rest)) {
			*list = rest;
			return argument;
		}
	}
	list->start = list->end;
	return argument;
}

static void put_assembly(struct buffer *out, struct mangled name)
{
	buffer_text(out, skip(&name, "S_P_") ? "[System.Private." : "[");
	put_words(out, name, false);
	buffer_text(out, "] ");
}

// At depth 0, the assembly comes first. Arguments that do not fit the arity are left out.
static void put_type(const struct aot_demangler *demangler, struct mangled type, unsigned depth)
{
	struct buffer *out = demangler->out;
	struct mangled arguments = cut_arguments(&type);
	if (depth && depth < MAX_DEPTH && equals(type, "__Array")) {
		put_type(demangler, arguments, depth + 1);
		buffer_text(out, "[]");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		if (equals(type, primitives[i][0])) {
			buffer_printf(out, "%sSystem.%s", depth ? "" : "[" CORE_LIBRARY "] ",
				      primitives[i][1] ?: primitives[i][0]);
			return;
		}
	}
	if (equals(type, "System___Canon")) {
		buffer_text(out, "System.__Canon");
		return;
	}
	// The compiler's thunks for delegates and reflection belong to no assembly.
	struct mangled assembly = { CORE_LIBRARY, strchr(CORE_LIBRARY, '\0') };
	if (!skip(&type, "Internal_CompilerGenerated_"))
		assembly = take_assembly(demangler, &type);
	if (!depth)
		put_assembly(out, assembly);
	unsigned arity = put_class(out, type, size_of(arguments), 0), count = 0;
	size_t size_without = out->size;
	for (; size_of(arguments) && count <= arity && depth < MAX_DEPTH; count++) {
		buffer_text(out, count ? "," : "[");
		put_type(demangler, take_argument(&arguments), depth + 1);
	}
	buffer_text(out, "]");
	if (!count || count != arity)
		out->size = size_without;
}

// Where the "__" between the type and the member is, or NULL.
static const char *find_member(struct mangled name)
{
	const char *bracket = memrchr(name.start, '>', size_of(name));
	if (bracket)
		return skip(&(struct mangled){ bracket + 1, name.end }, "__") ? bracket + 1 : NULL;
	const char *module = memmem(name.start, size_of(name), "__Module___", strlen("__Module___"));
	if (module)
		return module + strlen("__Module_");
	const char *mark = find_nested_mark(name);
	return mark ? last_run((struct mangled){ name.start, mark }, 3) : last_run(name, 2);
}

static struct mangled mangled_of(struct cursor text)
{
	const char *start = text.left ? (const char *)text.pos : "";
	return (struct mangled){ start, start + text.left };
}

struct cursor aot_name_entry_assembly(struct cursor symbol)
{
	struct mangled name = mangled_of(symbol);
	return cursor_over(name.start, cut(&name, "__Module___StartupCodeMain") ? size_of(name) : 0);
}

bool aot_name_demangle(struct cursor symbol, struct cursor entry_assembly, struct buffer *out)
{
	struct mangled name = mangled_of(symbol);
	if (!symbol.left || symbol.left > MAX_SYMBOL_SIZE || !isalpha((unsigned char)*name.start) ||
	    skip(&name, "unbox_"))
		return false;
	cut_arguments(&name); // The runtime's events do not give a method's own either.
	const char *separator = find_member(name);
	if (!separator)
		return false;
	struct mangled member = { separator + strlen("__"), name.end }, method = member;
	if (!find_nested_mark(member) && cut(&method, "_#") &&
	    (member.end - method.end > 1 + MAX_OVERLOAD_DIGITS || !size_of(method)))
		method = member;

	out->size = 0;
	put_type(&(struct aot_demangler){ mangled_of(entry_assembly), out }, (struct mangled){ name.start, separator },
		 0);
	buffer_text(out, ".");
	put_member(out, method);
	if (method.end < member.end)
		buffer_printf(out, "(#%.*s)", (int)(member.end - method.end - 1), method.end + 1);
	return true;
}

const char *aot_name_split(const char *symbol, struct cursor *assembly)
{
	size_t size = symbol[0] == '[' ? strcspn(symbol + 1, "] ") : 0;
	if (!size || !text_starts_with(symbol + 1 + size, "] ") || !strchr(symbol + 1 + size, '.'))
		return NULL;
	*assembly = cursor_over(symbol + 1, size);
	return symbol + strlen("[] ") + size;
}
