// The providers that ship with .NET. A runtime accepts any name in silence, and matches case.
#pragma once

// The right spelling of a well-known name that was typed in any case; else `typed` itself.
const char *provider_name_canonical(const char *typed);
// A well-known name that `typed` may be a mistake for. NULL if there is none, or if it is well known itself.
const char *provider_name_nearest(const char *typed);
