// The parts of an assembly's metadata (ECMA-335, II.24) that name methods and types.
#pragma once
#include "image/pe_file.h"

enum cli_table {
	CLI_MODULE = 0x00,
	CLI_TYPE_REF = 0x01,
	CLI_TYPE_DEF = 0x02,
	CLI_FIELD = 0x04,
	CLI_METHOD_DEF = 0x06,
	CLI_MEMBER_REF = 0x0a,
	CLI_MODULE_REF = 0x1a,
	CLI_TYPE_SPEC = 0x1b,
	CLI_ASSEMBLY = 0x20,
	CLI_ASSEMBLY_REF = 0x23,
	CLI_NESTED_CLASS = 0x29,
	CLI_TABLE_COUNT,
};

// Rows count from 1.
struct cli_token {
	enum cli_table table;
	uint32_t row;
};

struct cli_type {
	const char *name;
	const char *namespace;
	struct cli_token outer; // Row 0 unless the type is nested.
};

struct cli_method {
	const char *name;
	struct cursor signature;
	struct cli_token owner;
	uint32_t rva; // Of its IL; 0 if it has none here.
};

static inline bool cli_method_is_generic(const struct cli_method *method)
{
	return method->signature.left && *method->signature.pos & 0x10;
}

struct cli_field {
	const char *name;
	struct cursor signature;
	struct cli_token owner;
	uint16_t flags;
};

struct cli_metadata;

// NULL if the metadata is malformed. Texts and cursors that come from it live as long as it does.
struct cli_metadata *cli_metadata_create(const struct pe_file *pe, struct pe_range range);
// The same, for cli_field_get too.
struct cli_metadata *cli_metadata_create_with_fields(const struct pe_file *pe, struct pe_range range);
void cli_metadata_destroy(struct cli_metadata *metadata);

const char *cli_assembly_name(const struct cli_metadata *metadata);
// Where the texts in its code lie. Each is a compressed size, and then UTF-16 and one more byte.
struct pe_range cli_literals_range(const struct cli_metadata *metadata);
// Whether it is the build with that id, which is a GUID.
bool cli_module_has_id(const struct cli_metadata *metadata, const uint8_t *mvid);
uint32_t cli_reference_count(const struct cli_metadata *metadata);
// The name of the assembly in that row of AssemblyRef; "" if there is none.
const char *cli_reference_name(const struct cli_metadata *metadata, uint32_t row);
// False unless the token is an existing TypeDef or TypeRef.
bool cli_type_get(const struct cli_metadata *metadata, struct cli_token token, struct cli_type *ret);
// The generic type of a TypeSpec; any other token is returned as it is.
struct cli_token cli_generic_type(const struct cli_metadata *metadata, struct cli_token type);
// The name of the ModuleRef in which a type lies, or the generic type of a TypeSpec; "" if it has another scope.
const char *cli_type_module_name(const struct cli_metadata *metadata, struct cli_token type);
// False unless the token is an existing MethodDef or MemberRef.
bool cli_method_get(const struct cli_metadata *metadata, struct cli_token token, struct cli_method *ret);
// False past the last row.
bool cli_field_get(const struct cli_metadata *metadata, uint32_t row, struct cli_field *ret);

// A compressed unsigned integer, as in signatures.
uint32_t cli_read_number(struct cursor *c);
// A compressed TypeDef, TypeRef or TypeSpec.
struct cli_token cli_read_type_token(struct cursor *c);
