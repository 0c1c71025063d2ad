#include "symbolize/perf_map.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"

#define MAX_HEX_DIGITS 16

// A number, with or without "0x", and the spaces after it.
static bool take_hex(struct cursor *c, uint64_t *ret)
{
	if (c->left >= 2 && c->pos[0] == '0' && tolower(c->pos[1]) == 'x')
		cursor_skip(c, 2);
	size_t digits = 0;
	for (*ret = 0; c->left && isxdigit(*c->pos); digits++) {
		int digit = tolower(cursor_u8(c));
		*ret = *ret << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	size_t spaces = 0;
	for (; c->left && isblank(*c->pos); spaces++)
		cursor_skip(c, 1);
	return digits && digits <= MAX_HEX_DIGITS && spaces;
}

static bool parse_line(struct cursor line, struct perf_map_line *ret)
{
	if (line.left && line.pos[line.left - 1] == '\r')
		line.left--;
	uint64_t start, size;
	if (line.left > PERF_MAP_MAX_LINE || !take_hex(&line, &start) || !take_hex(&line, &size) ||
	    start + size <= start || !line.left || memchr(line.pos, '\0', line.left))
		return false;
	*ret = (struct perf_map_line){
		.start = start, .size = size, .name = (const char *)line.pos, .name_length = line.left
	};
	return true;
}

bool perf_map_next(struct cursor *text, struct perf_map_line *ret)
{
	for (const uint8_t *end; !text->overrun && (end = memchr(text->pos, '\n', text->left));) {
		struct cursor line = cursor_split(text, end - text->pos);
		cursor_skip(text, 1);
		if (parse_line(line, ret))
			return true;
	}
	if (text->left > PERF_MAP_MAX_LINE)
		cursor_skip(text, text->left);
	return false;
}

// The "(" that matches the last ")", which only a tier such as "[QuickJitted]" may follow. NULL if there is none.
static const char *find_arguments(const char *text, const char **ret_end)
{
	const char *close = strrchr(text, ')');
	if (!close || (close[1] && close[1] != '['))
		return NULL;
	*ret_end = close + 1;
	int depth = 0;
	for (const char *at = close; at > text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return at;
	}
	return NULL;
}

// The " [Assembly] " before the type. The return type names assemblies too, but with no space behind the bracket.
static const char *find_assembly(const char *name, const char **ret_end)
{
	*ret_end = NULL;
	for (const char *open = name; (open = strstr(open, " ["));) {
		const char *close = strchr(open, ']');
		if (!close)
			break;
		if (close[1] == ' ') {
			*ret_end = close;
			return open + 2;
		}
		open = close;
	}
	return NULL;
}

// The map spells types as ildasm does. The runtime's events use older words, no assembly and no enclosing type.
static const char *const spellings[][2] = {
	{ "string", "class System.String" },
	{ "object", "class System.Object" },
	{ "valuetype", "value class" },
	{ "char", "wchar" },
	{ "uint8", "unsigned int8" },
	{ "uint16", "unsigned int16" },
	{ "uint32", "unsigned int32" },
	{ "uint64", "unsigned int64" },
	{ "native int", "int" },
	{ "native uint", "unsigned int" },
	{ "typedref", "refany" },
};

#define WORD_ENDS " ,()[]<>&*/"

// Returns how much of the text it took.
static size_t put_word(struct buffer *out, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		size_t length = strlen(spellings[i][0]);
		if (strncmp(text, spellings[i][0], length) == 0 && strchr(WORD_ENDS, text[length])) {
			buffer_text(out, spellings[i][1]);
			return length;
		}
	}
	size_t length = strcspn(text, WORD_ENDS);
	if (text[length] == '/')
		return length + 1;
	buffer_put(out, text, length);
	return length;
}

static char *respell(const char *signature)
{
	struct buffer out = { 0 };
	for (const char *at = signature; *at;) {
		bool is_assembly = *at == '[' && at > signature && strchr(" (", at[-1]);
		at += is_assembly ? strcspn(at, "]") : 0;
		if (*at && (is_assembly || strchr(WORD_ENDS, *at)))
			buffer_put(&out, at++, !is_assembly);
		else if (*at)
			at += put_word(&out, at);
	}
	return buffer_string(&out);
}

bool perf_map_parse_method(const char *name, struct perf_map_method *ret)
{
	const char *assembly_end, *arguments_end;
	const char *assembly = find_assembly(name, &assembly_end);
	if (!assembly || text_starts_with(name, "stub ") || text_starts_with(name, "stub<"))
		return false;
	const char *type = assembly_end + strlen("] ");
	const char *type_end = strstr(type, "::");
	if (!type_end)
		return false;
	const char *method = type_end + strlen("::");
	const char *arguments = find_arguments(method, &arguments_end);
	if (!arguments)
		return false;
	*ret = (struct perf_map_method){
		.return_type = { name, assembly - strlen(" [") },
		.assembly = { assembly, assembly_end },
		.type = { type, type_end },
		.name = { method, arguments },
		.arguments = { arguments, arguments_end },
	};
	return true;
}

static int part_length(struct perf_map_part part)
{
	return part.end - part.start;
}

bool perf_map_split_method(const char *name, struct method_name *ret)
{
	struct perf_map_method method;
	if (!perf_map_parse_method(name, &method))
		return false;
	CLEANUP(freep)
	char *signature = xasprintf("%.*s  %.*s", part_length(method.return_type), method.return_type.start,
				    part_length(method.arguments), method.arguments.start);
	*ret = (struct method_name){
		.assembly = xstrndup(method.assembly.start, part_length(method.assembly)),
		.type = xstrndup(method.type.start, part_length(method.type)),
		.name = xstrndup(method.name.start, part_length(method.name)),
		.signature = respell(signature),
	};
	return true;
}

// "stub ReportStubBlock<VSD_ResolveStub>" from .NET 10, "stub<12> GenerateResolveStub<...>" from earlier ones.
const char *perf_map_describe_stub(const char *name)
{
	static const char *const kinds[][2] = {
		{ "<VSD_VTableStub>", "[virtual call stub]" },
		{ " GenerateVTableCallStub<", "[virtual call stub]" },
		{ "<VSD_", "[interface dispatch stub]" },
		{ " GenerateDispatchStub<", "[interface dispatch stub]" },
		{ " GenerateResolveStub<", "[interface dispatch stub]" },
		{ " GenerateLookupStub<", "[interface dispatch stub]" },
		{ "<PRECODE_", "[precode]" },
		{ "<MethodCallThunk>", "[precode or helper stub]" }, // One name for blocks of either.
		{ "<JIT_CopiedWriteBarriers>", "[write barrier]" },
		{ "<DelegateShuffleThunk>", "[delegate thunk]" },
		{ "<UnboxingStub>", "[unboxing stub]" },
		{ "<InstantiatingStub>", "[instantiating stub]" },
		{ "<JumpStub>", "[jump stub]" },
	};
	for (size_t i = 0; text_starts_with(name, "stub") && i < ARRAY_SIZE(kinds); i++)
		if (strstr(name, kinds[i][0]))
			return kinds[i][1];
	return NULL;
}
