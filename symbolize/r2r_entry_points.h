// The two tables of a ReadyToRun image that say at which function each method starts.
#pragma once
#include "symbolize/cli_signature.h"

// The method that starts at a function. It is R2R_ENTRY_NONE for an exception handler; a module's number and a
// MethodDef row; or R2R_ENTRY_INSTANTIATION and an offset in the table of instantiations.
typedef uint64_t r2r_entry;
#define R2R_ENTRY_NONE 0
#define R2R_ENTRY_INSTANTIATION UINT64_C(0x80000000)
#define R2R_ENTRY_MODULE_SHIFT 32

struct r2r_instantiation {
	const struct r2r_module *module; // Of the method's token; NULL if it was not found.
	struct cli_token method;
	struct cursor owner;		    // The owning type's signature; empty if the token names the type.
	const struct cli_metadata *context; // The module of that signature.
};

// Each fills in entries, which has a place for each function, and skips what is malformed.
void r2r_mark_methods(struct cursor table, uint32_t module, r2r_entry *entries, size_t function_count);
void r2r_mark_instantiations(struct cursor table, r2r_entry *entries, size_t function_count);

// Reads the signature that an entry points at. With modules NULL, it only skips it.
bool r2r_instantiation_parse(struct cursor *c, const struct r2r_modules *modules, struct r2r_instantiation *ret);
