// The providers that ship with .NET. A runtime accepts any name in silence, and matches case.
#pragma once

// The right spelling of a well-known name that was typed in any case; else `typed` itself.
const char *provider_name_canonical(const char *typed);
