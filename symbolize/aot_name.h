// The names of a NativeAOT program's methods. Its compiler joins assembly, namespace, type and method with underscores,
// and makes every other mark an underscore too, so a name can only be read back by its usual form.
//
// A trace holds such a method as a symbol of the program: "[Assembly] Shop.Cart+<AddAsync>d__3.MoveNext". After the
// assembly comes the runtime's spelling, without parameters. An overload has "(#N)" in their place.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"

// The assembly that holds Main, if this is the symbol that the compiler adds to it for starting; else empty.
struct cursor aot_name_entry_assembly(struct cursor symbol);
// Replaces the contents of `out`. False for a symbol that is no method's: a thunk, or a function that the runtime
// calls.
bool aot_name_demangle(struct cursor symbol, struct cursor entry_assembly, struct buffer *out);

// The method's part of a symbol in a trace, or NULL if that is not of this form. *assembly points into the symbol.
const char *aot_name_split(const char *symbol, struct cursor *assembly);
