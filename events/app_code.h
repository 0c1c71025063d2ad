// Which .NET code is the application's own, and not the platform's.
#pragma once
#include <stdbool.h>

// name is an assembly's file name, with or without its extension. The assembly decides and the namespace does not: the
// platform has types such as Interop, and applications put extension methods into Microsoft.Extensions.
bool assembly_is_app_code(const char *name);
