// Removes from a text the parts that may be secret. Each function appends to `out`, and never more characters than the
// text has: a part is replaced by one character, or by none.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

// A URL, or its path and query: "https://me:pw@host/a?b=c#d" becomes "https://*@host/a?*".
void redact_url(struct buffer *out, const char *url);
// A path as the server has parsed it, without a query. Each segment is cut like a URL: "/a;b=c/d" becomes "/a;*/d".
void redact_request_path(struct buffer *out, const char *path);
// The same for each value in "[id, 42],[name, x]". Those after one with a parameter, as in "a;b=c", go too.
void redact_route_values(struct buffer *out, const char *values);
// Literals become "?", and comments go. Where dialects disagree on the end of a literal, the rest goes too. MySQL has
// more of both: "text" and #comment.
void redact_sql(struct buffer *out, const char *sql, bool is_mysql);
// Free text, in which only some forms can be recognised: URLs, queries, pairs such as "Password=...", bearer tokens and
// the headers that carry credentials.
void redact_message(struct buffer *out, const char *text);
