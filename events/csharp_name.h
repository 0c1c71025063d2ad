// A .NET method's name as its C# source has it, from the spellings of the runtime's events and of its perf maps.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

#define CSHARP_NAME_MAX_SIZE 4096 // Of the text that is parsed, and of each part of the result.

// A zeroed struct is empty, and one can be used for many names.
struct csharp_name {
	struct buffer brief;	 // "Cart.AddAsync", "Program.Main lambda", "List<int>.Add"
	struct buffer qualified; // The same with namespaces.
	// "(int, Order)". Empty if unknown, as they are for a state machine.
	struct buffer parameters, qualified_parameters;
	// The compiler's number for a lambda or a local function, or else for a state machine: "0_1". Empty for others.
	struct buffer number;
	bool is_nested; // A lambda or a local function. Its state machine has the same number.
	bool is_lambda;
	bool is_state_machine; // Any member of the type that runs an async method or an iterator.
	bool is_expression;    // What System.Linq.Expressions compiled.
};

// Takes any bytes: "Shop.Cart.Add(int32)" or "Shop.Cart::Add(int32)". type_size is the length of "Shop.Cart", or 0 if
// unknown; only an explicit implementation of an interface needs it. False if the text is no method's name.
bool csharp_name_parse(struct csharp_name *name, const char *text, size_t type_size);
// Also serves as a CLEANUP guard.
void csharp_name_free(struct csharp_name *name);
// A new string: "List<Order>" for the runtime's "System.Collections.Generic.List`1[Shop.Order]", or with the
// namespaces.
char *csharp_type_name(const char *text, bool qualified);
// The module itself, but "[dynamic]" for the assembly in which the runtime keeps code that has none.
const char *csharp_module_title(const char *module);
