#include "events/redaction.h"

#include <ctype.h>
#include <strings.h>

#include "base/macros.h"
#include "base/text.h"

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MIN_BEARER_TOKEN_LENGTH 12 // Shorter words are prose, as in "Bearer was forbidden".
#define MAX_NAME_PADDING 4	   // Blanks, quotes and backslashes between a key and its = or colon.

static void put_range(struct buffer *out, const char *start, const char *end)
{
	buffer_put(out, start, end - start);
}

// The first character that is in the set, or end.
static const char *find_any(const char *at, const char *end, const char *set)
{
	while (at < end && !strchr(set, *at))
		at++;
	return at;
}

// The "@" that ends the user's name and password; or NULL.
static const char *find_user_info_end(const char *authority, const char *end)
{
	const char *path = find_any(authority, end, "/?#");
	const char *colon = *authority == '[' ? NULL : memchr(authority, ':', path - authority);
	// A colon with no port after it begins a password, in which someone may not have escaped a slash.
	bool has_password = colon && colon + 1 + strspn(colon + 1, DIGITS) < path;
	return memrchr(authority, '@', path - authority) ?: has_password ? memrchr(path, '@', end - path) : NULL;
}

// Returns where the rest begins.
static const char *put_up_to_user_info(struct buffer *out, const char *url, const char *end)
{
	const char *slash = find_any(url, end, "/?#");
	if (end - slash > 2 && slash[0] == '/' && slash[1] == '/') {
		const char *authority = slash + 2, *user_info_end = find_user_info_end(authority, end);
		if (user_info_end && user_info_end > authority) {
			put_range(out, url, authority);
			buffer_u8(out, '*');
			url = user_info_end;
		}
	}
	return url;
}

static void put_up_to_query(struct buffer *out, const char *url, const char *end)
{
	const char *mark = find_any(url, end, "?#;"); // A semicolon begins parameters, such as a session's id.
	put_range(out, url, MIN(mark + 1, end));
	if (mark + 1 < end)
		buffer_u8(out, '*');
}

static void put_url(struct buffer *out, const char *url, const char *end)
{
	put_up_to_query(out, put_up_to_user_info(out, url, end), end);
}

static void put_segments(struct buffer *out, const char *path, const char *end)
{
	for (path = put_up_to_user_info(out, path, end); path < end;) {
		const char *next = find_any(path + 1, end, "/");
		put_up_to_query(out, path, next);
		path = next;
	}
}

void redact_request_path(struct buffer *out, const char *path)
{
	put_segments(out, path, path + strlen(path));
}

void redact_route_values(struct buffer *out, const char *values)
{
	while (*values) {
		const char *next = strstr(values, "],["), *end = next ?: values + strlen(values);
		end -= !next && end[-1] == ']';
		put_segments(out, values, end);
		// Nothing is escaped, so what looks like further values may be the rest of a parameter.
		const char *mark = values + strcspn(values, ";?#");
		if (next && mark < end && memchr(mark, '=', end - mark)) {
			buffer_text(out, "]");
			return;
		}
		values = next ? next + strlen("],[") : end + strlen(end);
		put_range(out, end, values);
	}
}

void redact_url(struct buffer *out, const char *url)
{
	put_url(out, url, url + strlen(url));
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || c == '_' || c == '$' || c == '@';
}

static const char *skip_word(const char *at)
{
	while (is_word_character(*at))
		at++;
	return at;
}

// The end of what `at` quotes, where a doubled quote stands for itself; NULL if there is none.
static const char *skip_quoted(const char *at)
{
	char quote = *at;
	do {
		at = strchr(at + 1, quote);
		if (!at)
			return NULL;
	} while (*++at == quote);
	return at;
}

// The same for a string literal. A backslash before a quote escapes it in some dialects and not in others.
static const char *skip_string(const char *at)
{
	const char *end = skip_quoted(at);
	for (const char *c = at + 1; end && c < end; c++)
		if (*c == '\\' && *++c == *at)
			return NULL;
	return end;
}

// They nest in PostgreSQL and T-SQL.
static const char *skip_block_comment(const char *at)
{
	for (size_t depth = 0; *at; at++) {
		if (at[0] == '/' && at[1] == '*') {
			depth++;
			at++;
		} else if (at[0] == '*' && at[1] == '/') {
			if (!--depth)
				return at + 2;
			at++;
		}
	}
	return at;
}

// The length of PostgreSQL's "$tag$" at `at`, or 0.
static size_t dollar_tag_length(const char *at)
{
	if (*at != '$' || isdigit((unsigned char)at[1]))
		return 0;
	const char *end = at + 1;
	while (*end != '$' && is_word_character(*end))
		end++;
	return *end == '$' ? end + 1 - at : 0;
}

static bool is_word(const char *start, const char *end, const char *word)
{
	return (size_t)(end - start) == strlen(word) && strncasecmp(start, word, end - start) == 0;
}

enum sql_token {
	SQL_CODE,
	SQL_LITERAL,
	SQL_COMMENT,
};

// Returns the end of the token at `at`; NULL for a literal whose end cannot be told.
static const char *next_sql_token(const char *at, bool is_mysql, enum sql_token *kind)
{
	*kind = SQL_COMMENT;
	if ((at[0] == '-' && at[1] == '-') || (at[0] == '#' && is_mysql))
		return at + strcspn(at, "\n");
	if (at[0] == '/' && at[1] == '*')
		return skip_block_comment(at);

	*kind = SQL_LITERAL;
	if (*at == '\'' || (*at == '"' && is_mysql))
		return skip_string(at);
	size_t tag_length = dollar_tag_length(at);
	if (tag_length) {
		const char *closing = at + tag_length;
		while ((closing = strchr(closing, '$')) && strncmp(closing, at, tag_length) != 0)
			closing++;
		return closing ? closing + tag_length : NULL;
	}
	if (isdigit((unsigned char)*at))
		return at + strspn(at, DIGITS LETTERS "._");
	const char *end = skip_word(at);
	// Oracle's q'[it's]' has delimiters of its own, and its passwords need no quotes.
	if ((*end == '\'' && (is_word(at, end, "q") || is_word(at, end, "nq"))) || is_word(at, end, "identified"))
		return NULL;

	*kind = SQL_CODE;
	if (*at == '"' || *at == '`')
		return skip_quoted(at);
	// T-SQL's [it's] is a name, and PostgreSQL's ARRAY['a'] is not.
	if (*at == '[' && isalpha((unsigned char)at[1])) {
		const char *closing = at + 1 + strcspn(at + 1, "[]");
		const char *quote = memchr(at, '\'', closing - at);
		if (quote && !memchr(quote + 1, '\'', closing - quote - 1))
			return NULL;
	}
	return MAX(end, at + 1);
}

void redact_sql(struct buffer *out, const char *sql, bool is_mysql)
{
	while (*sql) {
		enum sql_token kind;
		const char *end = next_sql_token(sql, is_mysql, &kind);
		if (!end || kind == SQL_LITERAL)
			buffer_u8(out, '?');
		else if (kind == SQL_CODE)
			put_range(out, sql, end);
		else if (*sql == '/')
			buffer_u8(out, ' '); // It may be all that separates two words.
		if (!end)
			return;
		sql = end;
	}
}

static bool ends_with_any(const char *text, const char *end, const char *const *words)
{
	for (; *words; words++) {
		size_t length = strlen(*words);
		if ((size_t)(end - text) >= length && strncasecmp(end - length, *words, length) == 0)
			return true;
	}
	return false;
}

// Whether `at` is the quote that ends a string of JSON.
static bool ends_json_string(const char *at)
{
	return at[0] == '"' && at[1] && strchr(",}]", at[1]);
}

// In JSON that is itself a string of JSON, a string ends with \", and a backslash within it is written twice.
static const char *find_nested_string_end(const char *at)
{
	for (bool is_escaped = false; *at; at++) {
		bool is_pair = at[0] == '\\' && at[1];
		if (is_pair && at[1] == '"' && !is_escaped)
			break;
		is_escaped = is_pair && at[1] == '\\' && !is_escaped;
		at += is_pair;
	}
	return at;
}

// The punctuation after a URL is the sentence's.
static const char *skip_url_in_text(const char *url)
{
	const char *end = url + strcspn(url, SPACES "\"<>");
	while (end > url && strchr("'.,)\\", end[-1]))
		end--;
	return end;
}

// If what comes before `at` announces a secret, returns the secret's end and sets *start; else NULL.
static const char *find_announced_secret(const char *text, const char *at, const char **start)
{
	// Prose puts a colon after the other keys, as in "Unexpected token: a".
	static const char *const passwords[] = { "password", "passwd", "pwd", "passphrase", "secret", NULL };
	static const char *const keys[] = { "token",	   "apikey",	 "api_key",   "api-key",    "accesskey",
					    "access_key",  "accountkey", "secretkey", "secret_key", "privatekey",
					    "private_key", "signature",	 NULL };
	static const char *const headers[] = { "authorization", "cookie", "api-key", NULL };
	static const char *const schemes[] = { "bearer", NULL };
	const char *name_end = at;
	while (*at != ' ' && name_end > text && at - name_end < MAX_NAME_PADDING && strchr(" \"'\\", name_end[-1]))
		name_end--;
	bool is_password = ends_with_any(text, name_end, passwords);
	bool is_json_key = *at == ':' && find_any(name_end, at, "\"'") < at;
	bool is_key = (*at == '=' || is_json_key) && (is_password || ends_with_any(text, name_end, keys));
	bool is_header = *at == ':' && (is_password || ends_with_any(text, name_end, headers));
	if (!is_key && !is_header && !(*at == ' ' && ends_with_any(text, at, schemes)))
		return NULL;

	const char *value = at + 1 + strspn(at + 1, " "), *end = value;
	*start = value;
	if (*at == ' ') {
		end += strspn(value, DIGITS LETTERS "-._~+/=");
		return end - value >= MIN_BEARER_TOKEN_LENGTH ? end : NULL;
	}
	if (value[0] == '\\' && value[1] == '"') {
		*start = value + 2;
		return find_nested_string_end(*start);
	}
	if (*value == '"' || *value == '\'') {
		*start = value + 1;
		end = skip_string(value);
		return end ? end - 1 : value + strlen(value);
	}
	while (*end && !strchr(is_json_key ? ",}" : is_key ? ";\r\n" : "\r\n", *end) && !ends_json_string(end))
		end++;
	return end;
}

void redact_message(struct buffer *out, const char *text)
{
	const char *copied = text;
	for (const char *at = text; *(at += strcspn(at, ":?= "));) {
		bool is_url = text_starts_with(at, "://");
		bool is_query = *at == '?' && at[1 + strspn(at + 1, DIGITS LETTERS "$%-._[]")] == '=';
		const char *start = at;
		const char *end = is_url || is_query ? skip_url_in_text(at) : find_announced_secret(text, at, &start);
		if (!end || end <= start) {
			at++;
			continue;
		}
		put_range(out, copied, start);
		if (is_url || is_query)
			put_url(out, start, end);
		else
			buffer_u8(out, '*');
		copied = at = end;
	}
	buffer_text(out, copied);
}
