// The grammar of --providers: Name[:Keywords[:Level[:key=value;...]]], joined by commas.
#pragma once
#include "base/buffer.h"
#include "dotnet/providers.h"

// Adds an entry to `out` for each specification, repeats too, as far as it gets. Failures are ERROR_INPUT.
MUST_CHECK int provider_specs_parse(const char *text, struct provider_list *out, struct error *err);
// Appends the specifications with "*" in place of each one's arguments, which may be secret.
void provider_specs_redact(struct buffer *out, const char *text);
