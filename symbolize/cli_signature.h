// Types and signatures, spelled as the runtime spells them in its method events. Each function appends to `out`, and
// reports malformed input through the cursor's overrun.
#pragma once
#include "symbolize/cli_metadata.h"

// The metadata that the tokens in a ReadyToRun signature can refer to.
struct cli_scope {
	const struct cli_metadata *metadata; // NULL for an assembly that is not in the image.
	// Follows a switch to another module. May be NULL.
	const struct cli_metadata *(*find_module)(const void *context, uint32_t index);
	const void *context;
};

// "Namespace.Outer+Inner"; "?" for a type that is unknown.
void cli_put_type_name(struct buffer *out, const struct cli_metadata *metadata, struct cli_token type);
// A type as reflection spells it: "System.Collections.Generic.List`1[System.Int32]". With out NULL, only skips it.
void cli_put_type(struct buffer *out, struct cli_scope scope, struct cursor *signature);
// "instance void  (int32,class System.String)".
void cli_put_method_signature(struct buffer *out, const struct cli_metadata *metadata, struct cursor *signature);

// The metadata of the module that a type's signature starts by switching to, or else scope's own.
const struct cli_metadata *cli_module_of_type(struct cli_scope scope, struct cursor signature);
