// Decodes the runtime's Exception/Start. Each function empties `out`, and returns in it UTF-8 text, which is "" if the
// event has none.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

const char *exception_event_type(struct buffer *out, struct cursor payload);
const char *exception_event_message(struct buffer *out, struct cursor payload);
