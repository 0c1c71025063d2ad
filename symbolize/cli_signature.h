// Types and signatures, spelled as the runtime spells them in its method events. Each function appends to `out`, and
// reports malformed input through the cursor's overrun. Types whose metadata is NULL, or in another file, are "?".
#pragma once
#include "symbolize/cli_metadata.h"

// "Namespace.Outer+Inner".
void cli_put_type_name(struct buffer *out, const struct cli_metadata *metadata, struct cli_token type);
// A type as reflection spells it: "System.Collections.Generic.List`1[System.Int32]". With out NULL, only skips it.
void cli_put_type(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature);
// "instance void  (int32,class System.String)".
void cli_put_method_signature(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature);
