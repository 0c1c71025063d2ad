// Types and signatures, spelled as the runtime spells them in its method events. Each function appends to `out`, and
// reports malformed input through the cursor's overrun. Types whose metadata was not found are "?".
#pragma once
#include "image/r2r_modules.h"

// The module that defines the type whose signature this is.
const struct r2r_module *cli_module_of_type(const struct r2r_modules *modules, struct cursor signature);

// "Namespace.Outer+Inner".
void cli_put_type_name(struct buffer *out, const struct cli_metadata *metadata, struct cli_token type);
// A type as reflection spells it: "System.Collections.Generic.List`1[System.Int32]".
void cli_put_type(struct buffer *out, const struct r2r_modules *modules, const struct cli_metadata *metadata,
		  struct cursor *signature);
void cli_skip_type(struct cursor *signature);
// "instance void  (int32,class System.String)".
void cli_put_method_signature(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature);
