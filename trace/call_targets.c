#include "trace/call_targets.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/text.h"
#include "events/redaction.h"

#define MAX_TITLE_SIZE 4000
#define MAX_CACHED_COMMANDS 65536
#define MIN_TOKEN_LENGTH 16

// "42", "sku-7", "A1093", a GUID or an address are ids. "v2", "oauth2" and "sha256" are names.
static bool is_id(const char *segment, size_t length)
{
	size_t digits = 0, runs = 0;
	for (size_t i = 0; i < length; i++) {
		if (segment[i] == '@' || segment[i] == '%')
			return true;
		if (!isdigit((unsigned char)segment[i]))
			continue;
		if (i && (segment[i - 1] == '-' || segment[i - 1] == '_'))
			return true;
		runs += !i || !isdigit((unsigned char)segment[i - 1]);
		digits++;
	}
	bool is_version = length > 1 && tolower((unsigned char)segment[0]) == 'v' && digits <= 2;
	return digits && !is_version &&
	       (2 * digits > length || runs > 1 || length >= MIN_TOKEN_LENGTH || isdigit((unsigned char)segment[0]));
}

void put_folded_path(struct buffer *out, const char *path)
{
	for (;; path++) {
		size_t length = strcspn(path, "/?#");
		if (is_id(path, length))
			buffer_text(out, "{id}");
		else
			buffer_put(out, path, length);
		path += length;
		if (*path != '/')
			return;
		buffer_u8(out, '/');
	}
}

static const char *from_utf16(struct call_targets *targets, struct cursor utf16)
{
	targets->text.size = 0;
	text_from_utf16(&targets->text, utf16);
	return buffer_string(&targets->text);
}

// The target whose title is in targets->title.
static struct call_target *get_target(struct call_targets *targets, const struct trace_process *process,
				      enum call_kind kind)
{
	uint64_t seed = hash_pair(process->index, kind);
	const char *title = buffer_string(&targets->title);
	uint64_t key = XXH3_64bits_withSeed(title, targets->title.size, seed);
	struct call_target *target = map_get(&targets->by_title, key);
	if (!target && targets->count >= MAX_CALL_TARGETS) {
		key = seed;
		title = kind == CALL_HTTP ? "(other URLs)" : "(other commands)";
		target = map_get(&targets->by_title, key);
	}
	if (target)
		return target;
	CLEANUP(buffer_free) struct buffer kept = { 0 };
	text_put_valid(&kept, title, MAX_TITLE_SIZE);
	target = xmalloc(sizeof(*target));
	*target = (struct call_target){ targets->count, kind, process,
					.title = trace_keep_text(targets->trace, buffer_string(&kept)) };
	*ARRAY_PUSH(targets->items, targets->count, targets->capacity) = target;
	map_put(&targets->by_title, key, target);
	return target;
}

static bool lacks_server(const struct call_target *target)
{
	return !target->server && target->index < MAX_CALL_TARGETS;
}

const struct call_target *call_targets_get_http(struct call_targets *targets, const struct trace_process *process,
						struct cursor method, const char *host, struct cursor path)
{
	struct buffer *title = &targets->title;
	title->size = 0;
	text_from_utf16(title, method);
	buffer_text(title, title->size ? " " : "");
	buffer_text(title, host);
	put_folded_path(title, from_utf16(targets, path));
	struct call_target *target = get_target(targets, process, CALL_HTTP);
	if (lacks_server(target) && *host)
		target->server = trace_keep_text(targets->trace, host);
	return target;
}

// Another recorder's trace still has the literals.
static void put_command_title(struct buffer *title, const char *sql)
{
	redact_sql(title, sql, false);
	size_t size = 0;
	for (size_t i = 0; i < title->size; i++) {
		if (!isspace(title->data[i]))
			title->data[size++] = title->data[i];
		else if (size && title->data[size - 1] != ' ')
			title->data[size++] = ' ';
	}
	title->size = size - (size && title->data[size - 1] == ' ');
	buffer_text(title, title->size ? "" : "(a batch of commands)");
}

const struct call_target *call_targets_get_sql(struct call_targets *targets, const struct trace_process *process,
					       struct cursor sql, struct cursor server)
{
	uint64_t key = XXH3_64bits_withSeed(sql.pos, sql.left, process->index);
	struct call_target *target = map_get(&targets->by_command_text, key);
	if (!target) {
		targets->title.size = 0;
		put_command_title(&targets->title, from_utf16(targets, sql));
		target = get_target(targets, process, CALL_SQL);
		if (targets->by_command_text.count < MAX_CACHED_COMMANDS)
			map_put(&targets->by_command_text, key, target);
	}
	if (lacks_server(target) && server.left)
		target->server = trace_keep_text(targets->trace, from_utf16(targets, server));
	return target;
}

void call_targets_free(struct call_targets *targets)
{
	for (size_t i = 0; i < targets->count; i++)
		free(targets->items[i]);
	free(targets->items);
	map_free(&targets->by_title);
	map_free(&targets->by_command_text);
	buffer_free(&targets->text);
	buffer_free(&targets->title);
}
