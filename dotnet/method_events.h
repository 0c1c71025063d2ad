// Reading the runtime's events about methods and modules, live and from a rundown.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "dotnet/dotnet.h"

// Ids of the runtime's provider.
#define EVENT_METHOD_LOAD 143
#define EVENT_METHOD_UNLOAD 144
#define EVENT_MODULE_LOAD 152
#define EVENT_IL_MAP 190
// Ids of the rundown provider.
#define RUNDOWN_METHOD 144
#define RUNDOWN_IL_MAP 150
#define RUNDOWN_MODULE 154

// Both replace the content of `text`, which the strings of *ret point into. -EBADMSG if the payload is cut short.
// It leaves time_ns and change to the caller. -ENOENT for a method that is not jitted code.
MUST_CHECK int method_event_parse(struct cursor payload, struct buffer *text, struct dotnet_method *ret);
MUST_CHECK int module_event_parse(struct cursor payload, struct buffer *text, struct dotnet_module *ret);
// *ret points into the payload. It leaves time_ns and from_rundown to the caller. -ENOENT for a map that says nothing
// of the method's main body.
MUST_CHECK int il_map_event_parse(struct cursor payload, struct dotnet_il_map *ret);
