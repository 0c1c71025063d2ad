// The compiler's names for what it generates are those of Roslyn's GeneratedNames: "<Owner>", a letter for the kind,
// "__" and a suffix.
#include "events/csharp_name.h"

#include <ctype.h>

#include "events/fsharp_name.h"

#define MAX_NESTING 12
#define MAX_ARITY 32

struct name_part {
	const char *start, *end;
};

struct spelling {
	const char *runtime, *csharp;
};

// clang-format off
static const struct spelling keywords[] = {
	{ "System.Boolean", "bool" }, { "System.Byte", "byte" }, { "System.SByte", "sbyte" }, { "System.Char", "char" },
	{ "System.Int16", "short" }, { "System.UInt16", "ushort" }, { "System.Int32", "int" },
	{ "System.UInt32", "uint" }, { "System.Int64", "long" }, { "System.UInt64", "ulong" },
	{ "System.Single", "float" }, { "System.Double", "double" }, { "System.Decimal", "decimal" },
	{ "System.IntPtr", "nint" }, { "System.UIntPtr", "nuint" }, { "System.String", "string" },
	{ "System.Object", "object" }, { "int8", "sbyte" }, { "uint8", "byte" }, { "unsigned int8", "byte" },
	{ "int16", "short" }, { "uint16", "ushort" }, { "unsigned int16", "ushort" }, { "int32", "int" },
	{ "uint32", "uint" }, { "unsigned int32", "uint" }, { "int64", "long" }, { "uint64", "ulong" },
	{ "unsigned int64", "ulong" }, { "float32", "float" }, { "float64", "double" }, { "wchar", "char" },
	{ "native int", "nint" }, { "native uint", "nuint" }, { "native unsigned int", "nuint" }, { 0 },
};

// In the signatures of the runtime's events, "int" is the native one.
static const struct spelling native_integers[] = { { "int", "nint" }, { "unsigned int", "nuint" }, { 0 } };

static const struct spelling operators[] = {
	{ "op_Addition", "+" }, { "op_Subtraction", "-" }, { "op_Multiply", "*" }, { "op_Division", "/" },
	{ "op_Modulus", "%" }, { "op_Equality", "==" }, { "op_Inequality", "!=" }, { "op_LessThan", "<" },
	{ "op_GreaterThan", ">" }, { "op_LessThanOrEqual", "<=" }, { "op_GreaterThanOrEqual", ">=" },
	{ "op_BitwiseAnd", "&" }, { "op_BitwiseOr", "|" }, { "op_ExclusiveOr", "^" }, { "op_LeftShift", "<<" },
	{ "op_RightShift", ">>" }, { "op_UnsignedRightShift", ">>>" }, { "op_UnaryNegation", "-" },
	{ "op_UnaryPlus", "+" }, { "op_LogicalNot", "!" }, { "op_OnesComplement", "~" }, { "op_Increment", "++" },
	{ "op_Decrement", "--" }, { "op_True", "true" }, { "op_False", "false" }, { "op_Implicit", "implicit" },
	{ "op_Explicit", "explicit" }, { 0 },
};
// clang-format on

void csharp_name_free(struct csharp_name *name)
{
	buffer_free(&name->brief);
	buffer_free(&name->qualified);
	buffer_free(&name->parameters);
	buffer_free(&name->qualified_parameters);
	buffer_free(&name->number);
}

static size_t size_of(struct name_part part)
{
	return part.end - part.start;
}

static bool equals(struct name_part part, const char *text)
{
	return size_of(part) == strlen(text) && memcmp(part.start, text, size_of(part)) == 0;
}

static bool skip(struct name_part *part, const char *prefix)
{
	size_t size = strlen(prefix);
	if (size_of(*part) < size || memcmp(part->start, prefix, size) != 0)
		return false;
	part->start += size;
	return true;
}

static void put(struct buffer *out, struct name_part part)
{
	buffer_put(out, part.start, size_of(part));
}

static const char *translate(const struct spelling *table, struct name_part part)
{
	while (table->runtime && !equals(part, table->runtime))
		table++;
	return table->csharp;
}

// The first of those punctuation marks that no brackets enclose, or the end.
static const char *find(struct name_part part, const char *characters)
{
	size_t depth = 0;
	for (const char *at = part.start; at < part.end; at++) {
		if ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z')
			continue;
		if (depth && strchr(">])", *at))
			depth--;
		if (!depth && strchr(characters, *at))
			return at;
		depth += strchr("<[(", *at) != NULL;
	}
	return part.end;
}

// Takes what comes before the first such separator, and the separator.
static struct name_part take(struct name_part *part, const char *separators)
{
	struct name_part first = { part->start, find(*part, separators) };
	part->start = first.end + (first.end < part->end);
	return first;
}

static struct name_part after_last(struct name_part part, const char *separators)
{
	for (const char *at; (at = find(part, separators)) < part.end;)
		part.start = at + 1;
	return part;
}

// Takes "<inside>" or "[inside]" from the start.
static struct name_part take_bracketed(struct name_part *part)
{
	struct name_part inside = { part->start, find(*part, ">]") };
	part->start = inside.end + (inside.end < part->end);
	inside.start += inside.start < inside.end;
	return inside;
}

static void put_type(struct buffer *out, struct name_part type, bool qualified, unsigned depth);

// Code that all reference types share does not say which one it runs for.
static void put_type_arguments(struct buffer *out, struct name_part *arguments, unsigned count, bool qualified,
			       unsigned depth)
{
	for (unsigned i = 0; i < count && out->size < CSHARP_NAME_MAX_SIZE; i++) {
		struct name_part argument = take(arguments, ",");
		buffer_text(out, i ? ", " : "<");
		if (size_of(argument) && !equals(argument, "System.__Canon"))
			put_type(out, argument, qualified, depth + 1);
		else if (count == 1)
			buffer_text(out, "T");
		else
			buffer_printf(out, "T%u", i + 1);
	}
	buffer_text(out, count ? ">" : "");
}

// A class that is declared `file`, as source generators' are: "<Source>F", a checksum, "__" and the name.
static struct name_part without_file_prefix(struct name_part class_name)
{
	struct name_part rest = class_name;
	if (!size_of(rest) || *rest.start != '<')
		return class_name;
	take_bracketed(&rest);
	if (!skip(&rest, "F"))
		return class_name;
	while (size_of(rest) && isxdigit((unsigned char)*rest.start))
		rest.start++;
	return skip(&rest, "__") && size_of(rest) ? rest : class_name;
}

// "Outer`1+Inner`1[A,B]" is Outer<A>.Inner<B>. The compiler's own classes are left out.
static void put_declaring_type(struct buffer *out, struct name_part type, bool qualified, unsigned depth)
{
	struct name_part rest = { find(type, "["), type.end }, arguments = { type.end, type.end };
	type.end = rest.start;
	if (memchr(type.start, '`', size_of(type)))
		arguments = take_bracketed(&rest);
	if (!qualified)
		type = after_last(type, ".");
	for (bool is_first = true; size_of(type); is_first = false) {
		struct name_part arity = take(&type, "+"), class_name = take(&arity, "`");
		if (!is_first && !depth && size_of(class_name) && *class_name.start == '<')
			break;
		unsigned count = 0;
		for (; size_of(arity) && isdigit((unsigned char)*arity.start); arity.start++)
			count = MIN(10 * count + (*arity.start - '0'), MAX_ARITY);
		buffer_text(out, is_first ? "" : ".");
		put(out, qualified ? class_name : without_file_prefix(class_name));
		put_type_arguments(out, &arguments, count, qualified, depth);
	}
	put(out, rest);
}

static void put_type(struct buffer *out, struct name_part type, bool qualified, unsigned depth)
{
	struct name_part suffix = { find(type, "["), type.end };
	const char *keyword = translate(keywords, (struct name_part){ type.start, suffix.start });
	if (depth > MAX_NESTING) {
		buffer_text(out, "...");
	} else if (keyword) {
		buffer_text(out, keyword);
		put(out, suffix);
	} else {
		put_declaring_type(out, type, qualified, depth);
	}
}

static void put_parameter_list(struct buffer *out, struct name_part list, bool qualified, unsigned depth);

// "class System.Func`2<!0,int32>[]" in an event, "class [System.Runtime]System.Func`2<!0,int32>[]" in a perf map. Only
// a perf map says what a nested type is nested in.
static void put_parameter(struct buffer *out, struct name_part type, bool qualified, unsigned depth)
{
	if (skip(&type, "required_modifier ") || skip(&type, "optional_modifier "))
		take(&type, " ");
	// A perf map gives a dynamic method's types with their addresses: "Shop.Cart /* MT: 0x7f10 */".
	type.end = memmem(type.start, size_of(type), " /*", strlen(" /*")) ?: type.end;
	const char *modifier = memmem(type.start, size_of(type), " mod", strlen(" mod"));
	if (modifier && modifier > find(type, "&*") && type.end[-1] == ')')
		type.end = modifier;
	if (size_of(type) && type.end[-1] == '&') {
		buffer_text(out, "ref ");
		type.end--;
	}
	bool is_class = skip(&type, "class ") || skip(&type, "value class ") || skip(&type, "valuetype ");
	if (size_of(type) && *type.start == '[')
		take_bracketed(&type);
	struct name_part rest = { find(type, "<[*"), type.end };
	type.end = rest.start;
	type = after_last(type, "/+");
	type.end = find(type, "`");
	const char *keyword = translate(keywords, type) ?: is_class ? NULL : translate(native_integers, type);
	if (keyword) {
		buffer_text(out, keyword);
	} else if (skip(&type, "!")) {
		buffer_text(out, skip(&type, "!") ? "M" : "T"); // Of the method, or of its type.
		put(out, type);
	} else if (!qualified && skip(&type, "pMT: ")) {
		buffer_text(out, "?"); // A dynamic method's signature has only the type's address.
	} else {
		put(out, qualified ? type : after_last(type, "."));
	}
	if (size_of(rest) && *rest.start == '<') {
		buffer_text(out, "<");
		put_parameter_list(out, take_bracketed(&rest), qualified, depth + 1);
		buffer_text(out, ">");
	}
	put(out, rest);
}

static void put_parameter_list(struct buffer *out, struct name_part list, bool qualified, unsigned depth)
{
	if (depth > MAX_NESTING) {
		buffer_text(out, "...");
		return;
	}
	while (size_of(list)) {
		skip(&list, " ");
		put_parameter(out, take(&list, ","), qualified, depth);
		buffer_text(out, size_of(list) ? ", " : "");
	}
}

static void put_plain_member(struct buffer *out, struct name_part member, bool qualified)
{
	if (equals(member, ".ctor") || equals(member, ".cctor")) {
		buffer_text(out, equals(member, ".ctor") ? " constructor" : " static constructor");
		return;
	}
	buffer_text(out, ".");
	struct name_part last = after_last(member, ".");
	if (last.start > member.start) {
		struct name_part interface = { member.start, last.start - 1 };
		put(out, qualified ? interface : after_last(interface, "."));
		buffer_text(out, ".");
	}
	const char *symbol = translate(operators, last);
	struct name_part accessor = last;
	if (symbol) {
		buffer_printf(out, "operator %s", symbol);
	} else if (skip(&last, "get_") || skip(&last, "set_") || skip(&last, "add_") || skip(&last, "remove_")) {
		put(out, last);
		buffer_text(out, ".");
		put(out, take(&accessor, "_"));
	} else if (!fsharp_put_operator(cursor_over(last.start, size_of(last)), out)) {
		put(out, last);
	}
}

// Appends the member to the type's name, and leaves the number of a lambda or a local function in *number.
static void put_member(struct buffer *out, struct name_part member, bool qualified, struct name_part *number)
{
	struct name_part suffix = member;
	if (!size_of(member) || *member.start != '<') {
		put_plain_member(out, member, qualified);
		return;
	}
	struct name_part owner = take_bracketed(&suffix);
	if (equals(owner, "<Main>$"))
		owner = take_bracketed(&owner);
	if (skip(&suffix, "b__")) {
		put_plain_member(out, owner, qualified);
		buffer_text(out, " lambda");
		*number = suffix;
	} else if (skip(&suffix, "g__")) {
		put_plain_member(out, owner, qualified);
		buffer_text(out, ".");
		put(out, take(&suffix, "|"));
		*number = suffix;
	} else {
		// "<Main>$" holds top-level statements, and "<Main>" waits for an async Main.
		put_plain_member(out, equals(owner, "Main") ? owner : member, qualified);
	}
}

// Returns false if there are not both.
static bool split(struct name_part whole, size_t type_size, struct name_part *type, struct name_part *member)
{
	const char *end = find(whole, ":");
	if (type_size && type_size < size_of(whole)) {
		end = whole.start + type_size;
	} else if (find(whole, " ") < whole.end) {
		return false;
	} else if (end == whole.end) {
		// No namespace follows a nested or generic type's name, so the next dot ends it.
		end = find((struct name_part){ find(whole, "+`"), whole.end }, ".");
		if (end == whole.end) {
			end = after_last(whole, ".").start;
			if (end == whole.start)
				return false;
			end -= end - whole.start > 1 && end[-2] == '.' ? 2 : 1;
		}
	}
	*type = (struct name_part){ whole.start, end };
	*member = (struct name_part){ end, whole.end };
	return (skip(member, "::") || skip(member, ".")) && size_of(*type) && size_of(*member);
}

static bool put_runtime_method(struct csharp_name *name, struct name_part type, struct name_part member)
{
	if (!equals(type, "dynamicClass") && !equals(type, "ILStubClass"))
		return false;
	name->is_expression = skip(&member, "lambda_method");
	if (name->is_expression)
		buffer_text(&name->brief, size_of(member) ? "compiled expression " : "compiled expression");
	bool is_stub = skip(&member, "IL_STUB_");
	put(&name->brief, member);
	buffer_text(&name->brief, is_stub ? " stub" : "");
	buffer_put(&name->qualified, name->brief.data, name->brief.size);
	return true;
}

static void put_compiled_method(struct csharp_name *name, struct name_part type, struct name_part member)
{
	struct name_part classes = { type.start, find(type, "[") }, machine = after_last(classes, "+");
	struct name_part innermost = machine, number = { 0 }, machine_number = { 0 };
	CLEANUP(freep) char *owner = NULL;
	if (machine.start > type.start && size_of(machine) && *machine.start == '<') {
		struct name_part inside = take_bracketed(&machine);
		name->is_state_machine = size_of(inside) && skip(&machine, "d");
		if (name->is_state_machine) {
			// A type's name cannot hold dots, so the compiler has made them dashes.
			owner = xstrndup(inside.start, size_of(inside));
			for (char *dash = owner; (dash = strchr(dash, '-'));)
				*dash = '.';
			member = (struct name_part){ owner, owner + size_of(inside) };
			skip(&machine, "__");
			machine_number = take(&machine, "`");
		}
	}
	// A closure's constructors are not those of the type that holds it.
	const char *closure_word = skip(&innermost, "<>c") && *member.start == '.' ? " closure" : "";
	put_declaring_type(&name->brief, type, false, 0);
	buffer_text(&name->brief, closure_word);
	put_member(&name->brief, member, false, &number);
	put_declaring_type(&name->qualified, type, true, 0);
	buffer_text(&name->qualified, closure_word);
	put_member(&name->qualified, member, true, &number);
	name->is_nested = number.start;
	name->is_lambda = name->is_nested && memmem(member.start, size_of(member), ">b__", strlen(">b__"));
	// A closure's methods are numbered within the method that it belongs to.
	while (name->is_nested && size_of(classes)) {
		struct name_part closure = take(&classes, "+");
		if (skip(&closure, "<>c__DisplayClass")) {
			put(&name->number, take(&closure, "_`"));
			buffer_text(&name->number, "_");
		}
	}
	if (name->is_nested || machine_number.start)
		put(&name->number, name->is_nested ? number : machine_number);
}

static void put_parameters(struct buffer *out, struct name_part list, bool qualified)
{
	buffer_text(out, "(");
	put_parameter_list(out, list, qualified, 0);
	buffer_text(out, ")");
}

bool csharp_name_parse(struct csharp_name *name, const char *text, size_t type_size)
{
	struct buffer *parts[] = { &name->brief, &name->qualified, &name->parameters, &name->qualified_parameters,
				   &name->number };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i]->size = 0;
	name->is_nested = name->is_lambda = name->is_state_machine = name->is_expression = false;
	struct name_part list = { text, text + strnlen(text, CSHARP_NAME_MAX_SIZE) }, type, member;
	if (*list.end || !split(take(&list, "("), type_size, &type, &member))
		return false;
	CLEANUP(buffer_free) struct buffer respelled = { 0 };
	type_size = fsharp_respell_method(cursor_over(type.start, size_of(type)),
					  cursor_over(member.start, size_of(member)), &respelled);
	if (type_size) {
		const char *start = buffer_string(&respelled);
		type = (struct name_part){ start, start + type_size };
		member = (struct name_part){ type.end, start + respelled.size };
	}
	if (!put_runtime_method(name, type, member))
		put_compiled_method(name, type, member);
	if (size_of(list) && list.end[-1] == ')' && !name->is_state_machine) {
		list.end--;
		put_parameters(&name->parameters, list, false);
		put_parameters(&name->qualified_parameters, list, true);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		parts[i]->size = MIN(parts[i]->size, CSHARP_NAME_MAX_SIZE);
		buffer_string(parts[i]);
	}
	return true;
}

char *csharp_type_name(const char *text, bool qualified)
{
	// The runtime names a nested type without its outer one, and so without the count of its arguments.
	CLEANUP(buffer_free) struct buffer counted = { 0 };
	const char *end = text + strnlen(text, CSHARP_NAME_MAX_SIZE);
	bool has_count = false;
	for (const char *at = text; at < end; at++) {
		if (*at == '[' && !has_count && at + 1 < end && !strchr("],*", at[1])) {
			struct name_part rest = { at, end }, arguments = take_bracketed(&rest);
			unsigned count = 0;
			for (; size_of(arguments); count++)
				take(&arguments, ",");
			buffer_printf(&counted, "`%u", count);
		}
		has_count = *at == '`' || (has_count && *at != '[' && *at != ',');
		buffer_u8(&counted, *at);
	}
	struct buffer out = { 0 };
	const char *start = buffer_string(&counted);
	put_type(&out, (struct name_part){ start, start + counted.size }, qualified, 1);
	return buffer_string(&out);
}

const char *csharp_module_title(const char *module)
{
	return strcmp(module, "Anonymously Hosted DynamicMethods Assembly") == 0 ? "[dynamic]" : module;
}
