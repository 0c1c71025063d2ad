#include "fetch/url.h"

#include <string.h>

bool url_is_http(const char *text)
{
	return strncasecmp(text, "http://", strlen("http://")) == 0 ||
	       strncasecmp(text, "https://", strlen("https://")) == 0;
}

bool url_has_host(const char *url)
{
	const char *authority = strchr(url, '/') + 2;
	const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?#"));
	return strcspn(at_sign ? at_sign + 1 : authority, ":/?#");
}

char *url_without_secrets(const char *text)
{
	const char *authority = url_is_http(text) ? strchr(text, '/') + 2 : text, *at_sign = strrchr(authority, '@');
	int scheme_length = authority - text;
	// A password that was not escaped may hold a slash, and a query may hold an @. No part is then sure to be
	// public.
	if (at_sign && at_sign > authority + strcspn(authority, "/?#"))
		return xasprintf("%.*s[hidden]", scheme_length, text);
	const char *host = at_sign ? at_sign + 1 : authority;
	return xasprintf("%.*s%.*s", scheme_length, text, (int)strcspn(host, "?#"), host);
}

char *url_of_file(const char *server, const char *escaped_path)
{
	int length = strcspn(server, "?#");
	const char *query = server + length;
	while (length && server[length - 1] == '/')
		length--;
	return xasprintf("%.*s/%s%.*s", length, server, escaped_path, (int)strcspn(query, "#"), query);
}
