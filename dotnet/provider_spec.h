// The grammar of --providers: Name[:Keywords[:Level[:key=value;...]]], joined by commas.
#pragma once
#include "dotnet/providers.h"

// Adds an entry to `out` for each specification, repeats too, as far as it gets. Failures are ERROR_INPUT.
MUST_CHECK int provider_specs_parse(const char *text, struct provider_list *out, struct error *err);
