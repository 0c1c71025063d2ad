// The metadata that .NET 10 sends for each event of its main provider. Later runtimes only append fields, so it suits
// them too.
#pragma once
#include "nettrace-format/schema.h"

// False if the event is not in the table. The schema's text is static.
bool known_event_find(const char *provider, uint32_t id, struct event_schema *ret);
