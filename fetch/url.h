// A server's URL, whose user, password and query may be secrets.
#pragma once
#include <stdbool.h>

#include "base/alloc.h"

bool url_is_http(const char *text);
// For an HTTP URL. Without a host, libcurl would take the start of a file's path for one, and a trace chooses that.
bool url_has_host(const char *url);
// The text without what may be secret, for messages. It need not be a valid URL.
RETURNS_NEW char *url_without_secrets(const char *text);
// The URL of a file on that server. The query, such as a storage account's token, stays at the end.
RETURNS_NEW char *url_of_file(const char *server, const char *escaped_path);
