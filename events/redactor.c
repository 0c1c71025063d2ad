#include "events/redactor.h"

#include <strings.h>

#include "base/text.h"
#include "events/meter_events.h"
#include "events/redaction.h"
#include "events/request_events.h"
#include "events/span_events.h"
#include "nettrace-reader/payload.h"

enum field_content {
	CONTENT_UNKNOWN,
	CONTENT_MESSAGE,
	CONTENT_URL,
	CONTENT_PATH, // A URL, unless it is that of a request's start.
	CONTENT_ROUTE_VALUES,
	CONTENT_SQL,
	CONTENT_SECRET,
	CONTENT_TAGS,
	CONTENT_COMMAND_TYPE, // The class of a DbCommand, which tells the dialect of the SQL that follows.
};

enum redaction_scope {
	SCOPE_UNDECIDED,
	SCOPE_NONE,
	SCOPE_RUNTIME, // Its other texts are the names of code and files, which must stay whole.
	SCOPE_ALL_TEXT,
};

static const char *const library_prefixes[] = {
	"System.Net.",
	"System.Data.",
	"Private.InternalDiagnostics.",
	"Microsoft.AspNetCore.",
	"Microsoft-AspNetCore-",
	"Microsoft-Extensions-Logging",
	PROVIDER_DIAGNOSTIC_SOURCE,
	PROVIDER_METERS,
	"Microsoft-DotNETCore-EventPipe",
	"Microsoft.Data.",
	"Npgsql",
};

// By the end of a field's name, in any case.
static const struct {
	const char *suffix;
	enum field_content content;
	bool in_runtime;
} contents[] = {
	{ "ExceptionMessage", CONTENT_MESSAGE, true },
	{ "CommandLine", CONTENT_SECRET, true },
	{ "ConnectionString", CONTENT_SECRET, false },
	{ "Password", CONTENT_SECRET, false },
	{ "Token", CONTENT_SECRET, false },
	{ "Sql", CONTENT_SQL, false },
	{ "CommandText", CONTENT_SQL, false },
	{ "Command", CONTENT_COMMAND_TYPE, false },
	{ "Uri", CONTENT_URL, false },
	{ "Url", CONTENT_URL, false },
	{ "Path", CONTENT_PATH, false },
	{ "PathAndQuery", CONTENT_URL, false },
	{ "QueryString", CONTENT_URL, false },
	{ "RouteValues", CONTENT_ROUTE_VALUES, false },
	{ SPAN_TAGS, CONTENT_TAGS, false },
};

static enum field_content find_content(const char *name, enum redaction_scope scope)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		size_t suffix_length = strlen(contents[i].suffix);
		if ((scope == SCOPE_ALL_TEXT || contents[i].in_runtime) && length >= suffix_length &&
		    strcasecmp(name + length - suffix_length, contents[i].suffix) == 0)
			return contents[i].content;
	}
	return scope == SCOPE_ALL_TEXT ? CONTENT_MESSAGE : CONTENT_UNKNOWN;
}

// By any part of a tag's name, in any case. Most are names of OpenTelemetry's conventions.
static const struct {
	const char *part;
	enum field_content content;
} tag_contents[] = {
	{ "db.statement", CONTENT_SQL }, { "db.query.text", CONTENT_SQL },    { ".parameter.", CONTENT_SECRET },
	{ ".header.", CONTENT_SECRET },	 { "url.query", CONTENT_SECRET },     { "connection_string", CONTENT_SECRET },
	{ "secret", CONTENT_SECRET },	 { "authorization", CONTENT_SECRET }, { "cookie", CONTENT_SECRET },
	{ "apikey", CONTENT_SECRET },	 { "api_key", CONTENT_SECRET },	      { "api.key", CONTENT_SECRET },
	{ "url.", CONTENT_URL },	 { "http.target", CONTENT_URL },
};

static void redact_text(struct buffer *out, const char *text, enum field_content content, bool is_mysql)
{
	if (content == CONTENT_SECRET)
		buffer_text(out, *text ? "*" : "");
	else if (content == CONTENT_URL || content == CONTENT_PATH)
		redact_url(out, text);
	else if (content == CONTENT_SQL)
		redact_sql(out, text, is_mysql);
	else
		redact_message(out, text);
}

static enum field_content find_tag_content(const char *name)
{
	enum field_content content = find_content(name, SCOPE_ALL_TEXT);
	for (size_t i = 0; i < ARRAY_SIZE(tag_contents) && content != CONTENT_SECRET; i++)
		content = strcasestr(name, tag_contents[i].part) ? tag_contents[i].content : content;
	return content;
}

// Nothing in a list of tags is escaped, so what looks like a further tag may be the rest of this value. This tells
// whether such a rest would be secret.
static bool may_go_on_in_secret(const char *value, enum field_content content, bool is_mysql, const char *further_tag)
{
	CLEANUP(freep) char *longer = xasprintf("%s%s", value, further_tag);
	CLEANUP(buffer_free) struct buffer redacted = { 0 };
	redact_text(&redacted, longer, content, is_mysql);
	size_t tag_start = redacted.size - MIN(redacted.size, strlen(further_tag));
	return strcmp(buffer_string(&redacted) + tag_start, further_tag) != 0 ||
	       (content == CONTENT_SQL && strchr(value, '['));
}

// After a value that may go on, only such a name is believed to begin a tag.
static bool is_conventional_tag(const char *name)
{
	static const char *const prefixes[] = { "aspnetcore.", "client.", "db.",  "error.",  "http.", "messaging.",
						"network.",    "otel.",	  "rpc.", "server.", "url.",  "user_agent." };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static void redact_meter_tags(struct buffer *out, const char *text)
{
	bool is_mysql = strcasestr(text, "=mysql") || strcasestr(text, "=mariadb"), is_in_doubt = false;
	CLEANUP(freep) char *copy = xstrdup(text);
	CLEANUP(buffer_free) struct buffer sql = { 0 };
	const char *key, *value, *separator = "";
	for (char *rest = copy; meter_tags_next(&rest, &key, &value);) {
		if (is_in_doubt && !is_conventional_tag(key))
			continue;
		buffer_printf(out, "%s%s%s", separator, key, value == key + strlen(key) + 1 ? "=" : "");
		separator = ",";
		enum field_content content = find_tag_content(key);
		// Nothing tells a further tag from the rest of `set a=1,b='x'`, so all that follows is taken for both.
		if (content == CONTENT_SQL && *value && !sql.size) {
			buffer_text(&sql, "=");
			redact_sql(&sql, text + (value - copy), is_mysql);
			rest = (char *)buffer_string(&sql);
			meter_tags_next(&rest, &key, &value);
		}
		redact_text(out, value, content, is_mysql);
		is_in_doubt = may_go_on_in_secret(value, content, is_mysql, ",x=y@z");
	}
}

static void redact_tags(struct buffer *out, const char *text)
{
	bool is_mysql = strcasestr(text, ", mysql]") || strcasestr(text, ", mariadb]"), is_in_doubt = false;
	const char *separator = "";
	for (struct span_tag tag; span_tags_next(&text, &tag);) {
		CLEANUP(freep) char *name = xstrndup(tag.name, tag.name_length);
		CLEANUP(freep) char *value = xstrndup(tag.value, tag.value_length);
		if (is_in_doubt && !is_conventional_tag(name))
			continue;
		enum field_content content = find_tag_content(name);
		buffer_printf(out, "%s[%s, ", separator, name);
		separator = ",";
		redact_text(out, value, content, is_mysql);
		buffer_text(out, tag.value[tag.value_length] ? "]" : "");
		is_in_doubt = *text && may_go_on_in_secret(value, content, is_mysql, "],[x, y@z");
	}
	redact_message(out, text);
}

static enum redaction_scope find_scope(const struct event_schema *schema)
{
	enum redaction_scope scope =
		provider_is_built_in(schema->provider) || strcmp(schema->provider, PROVIDER_BUILD) == 0 ? SCOPE_RUNTIME
													: SCOPE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(library_prefixes); i++)
		if (text_starts_with(schema->provider, library_prefixes[i]))
			scope = SCOPE_ALL_TEXT;
	for (size_t i = 0; i < schema->field_count; i++)
		if (schema->fields[i].type == FIELD_UTF16Z && find_content(schema->fields[i].name, scope))
			return scope;
	return SCOPE_NONE;
}

struct payload_edit {
	struct redactor *redactor;
	enum redaction_scope scope;
	const uint8_t *copied; // The original's bytes up to here are in redactor->payload.
	enum field_content value_content;
	bool is_of_meters, is_mysql, is_request_start;
};

static void redact_field(void *context, const struct field_value *value)
{
	struct payload_edit *edit = context;
	struct redactor *redactor = edit->redactor;
	if (value->kind != VALUE_UTF16 || value->field->type != FIELD_UTF16Z || value->bytes.pos < edit->copied)
		return;
	// DiagnosticSource and the loggers send named values as an array of Key and Value.
	const char *name = value->field->name;
	bool is_value = edit->value_content && strcmp(name, "Value") == 0;
	enum field_content content = is_value ? edit->value_content : find_content(name, edit->scope);
	if (content == CONTENT_UNKNOWN)
		return;

	struct buffer *out = &redactor->redacted;
	redactor->text.size = out->size = 0;
	text_from_utf16(&redactor->text, value->bytes);
	const char *text = buffer_string(&redactor->text);
	edit->value_content = strcmp(name, "Key") == 0 ? find_content(text, edit->scope) : CONTENT_UNKNOWN;
	edit->is_mysql |= content == CONTENT_COMMAND_TYPE && strcasestr(text, "MySql");
	edit->is_request_start |= strcmp(text, DIAGNOSTICS_OF_ASP_NET ".Hosting.BeginRequest") == 0;
	if (content == CONTENT_PATH && edit->is_request_start)
		redact_request_path(out, text);
	else if (content == CONTENT_ROUTE_VALUES)
		redact_route_values(out, text);
	else if (content == CONTENT_TAGS && edit->is_of_meters)
		redact_meter_tags(out, text);
	else if (content == CONTENT_TAGS)
		redact_tags(out, text);
	else
		redact_text(out, text, content, edit->is_mysql);
	if (strcmp(buffer_string(out), text) == 0)
		return;

	buffer_put(&redactor->payload, edit->copied, value->bytes.pos - edit->copied);
	text_to_utf16z(&redactor->payload, buffer_string(out));
	edit->copied = value->bytes.pos + value->bytes.left + sizeof(uint16_t);
}

struct cursor redactor_apply(struct redactor *redactor, const struct event_type *type, struct cursor payload)
{
	while (redactor->scopes.size <= type->index)
		buffer_u8(&redactor->scopes, SCOPE_UNDECIDED);
	uint8_t *scope = &redactor->scopes.data[type->index];
	if (*scope == SCOPE_NONE)
		return payload;
	const struct event_schema *schema = &event_descriptions_get(&redactor->descriptions, type)->schema;
	if (*scope == SCOPE_UNDECIDED && (*scope = find_scope(schema)) == SCOPE_NONE)
		return payload;

	struct payload_edit edit = { .redactor = redactor,
				     .scope = *scope,
				     .copied = payload.pos,
				     .is_of_meters = strcmp(schema->provider, PROVIDER_METERS) == 0 };
	redactor->payload.size = 0;
	payload_walk(schema, payload.pos, payload.left, redact_field, &edit);
	if (edit.copied == payload.pos)
		return payload;
	buffer_put(&redactor->payload, edit.copied, payload.pos + payload.left - edit.copied);
	return cursor_over(redactor->payload.data, redactor->payload.size);
}

void redactor_free(struct redactor *redactor)
{
	event_descriptions_free(&redactor->descriptions);
	buffer_free(&redactor->scopes);
	buffer_free(&redactor->payload);
	buffer_free(&redactor->text);
	buffer_free(&redactor->redacted);
}
