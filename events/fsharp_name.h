// What the F# compiler makes of closures, computation expressions and operators.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"

// Appends the type and then the member that C# would have for the same thing, and returns the type's size; 0 if the
// method is neither a closure's nor a state machine's. "Cart+add@14" and "Invoke" give "Cart" and "<add>b__14".
size_t fsharp_respell_method(struct cursor type, struct cursor member, struct buffer *out);
// Appends "operator |>>" for "op_BarGreaterGreater". False, appending nothing, for any other name.
bool fsharp_put_operator(struct cursor member, struct buffer *out);
