// The runtime has two spellings: reflection's for the type that owns a method, and an old form of IL assembly for the
// signature. They differ in words but not in grammar, so one walk serves both.
#include "symbolize/cli_signature.h"

#define MAX_DEPTH 32
#define MAX_TEXT_SIZE 8192
#define MAX_RANK 32
#define CONVENTION_GENERIC 0x10
#define CONVENTION_HAS_THIS 0x20

enum element_type {
	POINTER = 0x0f,
	BY_REFERENCE = 0x10,
	VALUE_TYPE = 0x11,
	CLASS = 0x12,
	TYPE_PARAMETER = 0x13,
	ARRAY = 0x14,
	INSTANTIATION = 0x15,
	FUNCTION_POINTER = 0x1b,
	VECTOR = 0x1d,
	METHOD_PARAMETER = 0x1e,
	REQUIRED_MODIFIER = 0x1f,
	OPTIONAL_MODIFIER = 0x20,
	PARAMETER_BY_ROW = 0x3b, // This and the next three are ReadyToRun's own.
	NATIVE_VALUE_TYPE = 0x3d,
	CANONICAL = 0x3e,
	OTHER_MODULE = 0x3f,
	PINNED = 0x45,
};

static const struct {
	const char *reflection;
	const char *il;
} simple_types[] = {
	[0x01] = { "System.Void", "void" },
	[0x02] = { "System.Boolean", "bool" },
	[0x03] = { "System.Char", "wchar" },
	[0x04] = { "System.SByte", "int8" },
	[0x05] = { "System.Byte", "unsigned int8" },
	[0x06] = { "System.Int16", "int16" },
	[0x07] = { "System.UInt16", "unsigned int16" },
	[0x08] = { "System.Int32", "int32" },
	[0x09] = { "System.UInt32", "unsigned int32" },
	[0x0a] = { "System.Int64", "int64" },
	[0x0b] = { "System.UInt64", "unsigned int64" },
	[0x0c] = { "System.Single", "float32" },
	[0x0d] = { "System.Double", "float64" },
	[0x0e] = { "System.String", "class System.String" },
	[0x16] = { "System.TypedReference", "refany" },
	[0x18] = { "System.IntPtr", "int" },
	[0x19] = { "System.UIntPtr", "unsigned int" },
	[0x1c] = { "System.Object", "class System.Object" },
	[CANONICAL] = { "System.__Canon", "class System.__Canon" },
};

// Passed by value, so that the depth and a switch of module hold for one type and its parts.
struct signature_walk {
	struct buffer *out; // NULL to skip the type.
	struct cursor *signature;
	const struct r2r_modules *modules;
	const struct cli_metadata *context;  // The module in which each type argument starts.
	const struct cli_metadata *metadata; // The module of the current type's tokens.
	bool as_il;
	unsigned depth;
};

static void put_type(struct signature_walk walk);

static void put(struct buffer *out, const char *text)
{
	if (out && out->size < MAX_TEXT_SIZE)
		buffer_put(out, text, strnlen(text, MAX_TEXT_SIZE - out->size));
}

// Reflection escapes the characters that its own syntax uses.
static void put_escaped(struct buffer *out, const char *name)
{
	for (; *name && out->size < MAX_TEXT_SIZE; name++) {
		if (strchr(",[]&*+\\", *name))
			buffer_u8(out, '\\');
		buffer_u8(out, *name);
	}
}

void cli_put_type_name(struct buffer *out, const struct cli_metadata *metadata, struct cli_token type)
{
	struct cli_type nest[MAX_DEPTH];
	size_t count = 0;
	while (metadata && count < MAX_DEPTH && cli_type_get(metadata, type, &nest[count]))
		type = nest[count++].outer;
	if (!count)
		put(out, "?");
	while (count--) {
		put_escaped(out, nest[count].namespace);
		put(out, *nest[count].namespace ? "." : "");
		put_escaped(out, nest[count].name);
		put(out, count ? "+" : "");
	}
}

static void put_token(struct signature_walk walk, const char *il_keyword)
{
	struct cli_token token = cli_read_type_token(walk.signature);
	if (!walk.out)
		return;
	if (!walk.as_il) {
		cli_put_type_name(walk.out, walk.metadata, token);
		return;
	}
	struct cli_type type = { .name = "?", .namespace = "" };
	if (walk.metadata)
		cli_type_get(walk.metadata, token, &type);
	put(walk.out, il_keyword);
	put(walk.out, type.namespace);
	put(walk.out, *type.namespace ? "." : "");
	put(walk.out, type.name);
}

static void put_list(struct signature_walk walk, uint32_t count, const char *open, const char *close)
{
	put(walk.out, open);
	for (uint32_t i = 0; i < count && !walk.signature->overrun; i++) {
		put(walk.out, i ? "," : "");
		put_type(walk);
	}
	put(walk.out, close);
}

static void put_array_shape(struct signature_walk walk)
{
	struct cursor *c = walk.signature;
	uint32_t rank = cli_read_number(c);
	for (int list = 0; rank && list < 2; list++) // Sizes, then lower bounds.
		for (uint32_t count = cli_read_number(c); count && !c->overrun; count--)
			cli_read_number(c);
	put(walk.out, "[");
	for (uint32_t i = 1; i < MIN(rank, MAX_RANK); i++)
		put(walk.out, ",");
	put(walk.out, "]");
}

static void put_method(struct signature_walk walk, const char *open)
{
	uint8_t convention = cursor_u8(walk.signature);
	put(walk.out, convention & CONVENTION_HAS_THIS ? "instance " : "");
	if (convention & CONVENTION_GENERIC) {
		put(walk.out, "generic ");
		cli_read_number(walk.signature);
	}
	uint32_t count = cli_read_number(walk.signature);
	put_type(walk);
	put_list(walk, count, open, ")");
}

static void put_parameter(struct signature_walk walk, const char *mark)
{
	uint32_t number = cli_read_number(walk.signature);
	if (walk.out && walk.out->size < MAX_TEXT_SIZE)
		buffer_printf(walk.out, "%s%u", mark, number);
}

static void put_type(struct signature_walk walk)
{
	uint8_t element = cursor_u8(walk.signature);
	if (++walk.depth > MAX_DEPTH)
		walk.signature->overrun = true;
	if (walk.signature->overrun)
		return;
	switch (element) {
	case POINTER:
	case BY_REFERENCE:
	case VECTOR:
		put_type(walk);
		put(walk.out, element == POINTER ? "*" : element == VECTOR ? "[]" : "&");
		break;
	case ARRAY:
		put_type(walk);
		put_array_shape(walk);
		break;
	case VALUE_TYPE:
	case CLASS:
		put_token(walk, element == CLASS ? "class " : "value class ");
		break;
	case TYPE_PARAMETER:
	case PARAMETER_BY_ROW:
	case METHOD_PARAMETER:
		put_parameter(walk, element == METHOD_PARAMETER ? "!!" : "!");
		break;
	case INSTANTIATION:
		put_type(walk);
		walk.metadata = walk.context; // OTHER_MODULE holds for the generic type alone, not for its arguments.
		put_list(walk, cli_read_number(walk.signature), walk.as_il ? "<" : "[", walk.as_il ? ">" : "]");
		break;
	case FUNCTION_POINTER:
		put(walk.out, "fnptr ");
		put_method(walk, "(");
		break;
	case REQUIRED_MODIFIER:
	case OPTIONAL_MODIFIER:
		put_token(walk, element == REQUIRED_MODIFIER ? "required_modifier " : "optional_modifier ");
		put(walk.out, " ");
		put_type(walk);
		break;
	case OTHER_MODULE:
		walk.metadata = r2r_modules_metadata(walk.modules, cli_read_number(walk.signature));
		put_type(walk);
		break;
	case NATIVE_VALUE_TYPE:
	case PINNED:
		put_type(walk);
		break;
	default:
		if (element < ARRAY_SIZE(simple_types) && simple_types[element].il)
			put(walk.out, walk.as_il ? simple_types[element].il : simple_types[element].reflection);
		else
			walk.signature->overrun = true;
	}
}

void cli_put_type(struct buffer *out, const struct r2r_modules *modules, const struct cli_metadata *metadata,
		  struct cursor *signature)
{
	put_type((struct signature_walk){ .out = out,
					  .signature = signature,
					  .modules = modules,
					  .context = r2r_modules_metadata(modules, 0),
					  .metadata = metadata });
}

void cli_skip_type(struct cursor *signature)
{
	put_type((struct signature_walk){ .signature = signature });
}

const struct r2r_module *cli_module_of_type(const struct r2r_modules *modules, struct cursor signature)
{
	if (cursor_u8(&signature) == OTHER_MODULE)
		return r2r_modules_get(modules, cli_read_number(&signature));
	return modules ? r2r_modules_get(modules, 0) ?: modules->core : NULL;
}

void cli_put_method_signature(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature)
{
	put_method(
		(struct signature_walk){
			.out = out, .signature = signature, .context = metadata, .metadata = metadata, .as_il = true },
		"  (");
}
