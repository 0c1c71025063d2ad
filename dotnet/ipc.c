#include "dotnet/ipc.h"

#include <errno.h>

#include "base/text.h"
#include "nettrace-format/schema.h"

#define MAGIC "DOTNET_IPC_V1"
#define COOKIE_SIZE 16
#define MAX_BUFFER_MB 4095 // Some runtimes count the bytes in 32 bits.
#define FORMAT_NETTRACE 1
#define PERF_MAP_TEXT_ONLY 3

enum command_set {
	SET_EVENT_PIPE = 2,
	SET_PROCESS = 4,
	SET_REPLY = 0xff,
};

enum command_id {
	EVENT_PIPE_STOP = 1,
	PROCESS_RESUME = 1,
	PROCESS_INFO_2 = 4,
	PROCESS_ENABLE_PERF_MAP = 5,
	PROCESS_DISABLE_PERF_MAP = 6,
	PROCESS_UNASSIGNED = 0xff,
	REPLY_OK = 0,
	REPLY_ERROR = 0xff,
};

static void begin_message(struct buffer *out, enum command_set set, uint8_t id)
{
	out->size = 0;
	buffer_put(out, MAGIC, sizeof(MAGIC));
	buffer_u16(out, 0);
	buffer_u8(out, set);
	buffer_u8(out, id);
	buffer_u16(out, 0);
}

static void end_message(struct buffer *out)
{
	uint16_t size = out->size;
	memcpy(out->data + sizeof(MAGIC), &size, sizeof(size));
}

static void put_string(struct buffer *out, const char *text)
{
	buffer_u32(out, 0);
	if (!text || !*text)
		return;
	size_t start = out->size;
	text_to_utf16z(out, text);
	uint32_t units = (out->size - start) / sizeof(uint16_t);
	memcpy(out->data + start - sizeof(units), &units, sizeof(units));
}

static void put_provider(struct buffer *out, enum ipc_collect command, const struct ipc_provider *provider,
			 bool user_events)
{
	buffer_u64(out, provider->keywords);
	buffer_u32(out, provider->level);
	put_string(out, provider->name);
	put_string(out, provider->arguments);
	if (command < IPC_COLLECT_5)
		return;
	buffer_u8(out, provider->only_listed);
	buffer_u32(out, provider->event_id_count);
	buffer_put(out, provider->event_ids, provider->event_id_count * sizeof(uint32_t));
	if (!user_events)
		return;
	put_string(out, provider->tracepoint);
	buffer_u32(out, 0); // No tracepoints for single events: an id that occurs in two of them crashes .NET 10.
}

static bool provider_is_safe(const struct ipc_provider *provider, bool user_events)
{
	if (!provider->name || !*provider->name || provider->level > EVENT_LEVEL_VERBOSE)
		return false;
	// The catch-all provider crashes .NET 10 under user_events.
	return !user_events || (strcmp(provider->name, "*") != 0 && provider->tracepoint && *provider->tracepoint);
}

static bool session_is_safe(enum ipc_collect command, const struct ipc_session *session)
{
	if (command < IPC_COLLECT_2 || command > IPC_COLLECT_5 || !session->provider_count)
		return false;
	if (session->user_events && command < IPC_COLLECT_5)
		return false;
	if (!session->user_events && !session->buffer_mb) // It crashes .NET 6 to 9.
		return false;
	for (size_t i = 0; i < session->provider_count; i++)
		if (!provider_is_safe(&session->providers[i], session->user_events))
			return false;
	return true;
}

int ipc_encode_collect(struct buffer *out, enum ipc_collect command, const struct ipc_session *session)
{
	out->size = 0;
	if (!session_is_safe(command, session))
		return -EINVAL;
	begin_message(out, SET_EVENT_PIPE, command);
	if (command >= IPC_COLLECT_5)
		buffer_u32(out, session->user_events);
	if (!session->user_events) {
		buffer_u32(out, MIN(session->buffer_mb, MAX_BUFFER_MB));
		buffer_u32(out, FORMAT_NETTRACE);
	}
	if (command >= IPC_COLLECT_4)
		buffer_u64(out, session->rundown_keywords);
	else
		buffer_u8(out, session->rundown_keywords != 0);
	if (command >= IPC_COLLECT_3 && !session->user_events)
		buffer_u8(out, session->stacks);
	buffer_u32(out, session->provider_count);
	for (size_t i = 0; i < session->provider_count; i++)
		put_provider(out, command, &session->providers[i], session->user_events);
	if (out->size > UINT16_MAX) {
		out->size = 0;
		return -E2BIG;
	}
	end_message(out);
	return 0;
}

void ipc_encode_stop(struct buffer *out, uint64_t session_id)
{
	begin_message(out, SET_EVENT_PIPE, EVENT_PIPE_STOP);
	buffer_u64(out, session_id);
	end_message(out);
}

void ipc_encode_process_info(struct buffer *out)
{
	begin_message(out, SET_PROCESS, PROCESS_INFO_2);
	end_message(out);
}

void ipc_encode_ping(struct buffer *out)
{
	begin_message(out, SET_PROCESS, PROCESS_UNASSIGNED);
	end_message(out);
}

void ipc_encode_resume(struct buffer *out)
{
	begin_message(out, SET_PROCESS, PROCESS_RESUME);
	end_message(out);
}

int ipc_encode_enable_perf_map(struct buffer *out, bool runtime_has_started)
{
	out->size = 0;
	if (!runtime_has_started)
		return -EINVAL;
	begin_message(out, SET_PROCESS, PROCESS_ENABLE_PERF_MAP);
	buffer_u32(out, PERF_MAP_TEXT_ONLY);
	end_message(out);
	return 0;
}

void ipc_encode_disable_perf_map(struct buffer *out)
{
	begin_message(out, SET_PROCESS, PROCESS_DISABLE_PERF_MAP);
	end_message(out);
}

struct reply_header {
	uint16_t size;
	uint8_t id;
};

static bool read_reply_header(struct cursor *c, struct reply_header *ret)
{
	const uint8_t *magic = cursor_take(c, sizeof(MAGIC), 1);
	ret->size = cursor_u16(c);
	uint8_t set = cursor_u8(c);
	ret->id = cursor_u8(c);
	cursor_skip(c, sizeof(uint16_t));
	return !c->overrun && memcmp(magic, MAGIC, sizeof(MAGIC)) == 0 && ret->size >= IPC_HEADER_SIZE &&
	       set == SET_REPLY && (ret->id == REPLY_OK || ret->id == REPLY_ERROR);
}

int ipc_reply_missing(struct cursor received)
{
	size_t size = received.left;
	if (size < IPC_HEADER_SIZE)
		return IPC_HEADER_SIZE - size;
	struct reply_header header;
	if (!read_reply_header(&received, &header))
		return -EBADMSG;
	return size < header.size ? header.size - size : 0;
}

int ipc_parse_reply(struct cursor received, struct ipc_reply *ret)
{
	struct reply_header header;
	if (!read_reply_header(&received, &header))
		return -EBADMSG;
	struct ipc_reply reply = { .ok = header.id == REPLY_OK };
	reply.payload = cursor_split(&received, header.size - IPC_HEADER_SIZE);
	if (!reply.ok)
		reply.error = cursor_u32(&reply.payload);
	if (reply.payload.overrun)
		return -EBADMSG;
	*ret = reply;
	return 0;
}

int ipc_parse_session_id(struct cursor payload, uint64_t *ret)
{
	uint64_t id = cursor_u64(&payload);
	if (!id)
		return -EBADMSG;
	*ret = id;
	return 0;
}

static struct cursor take_string(struct cursor *c)
{
	return cursor_split(c, (uint64_t)cursor_u32(c) * sizeof(uint16_t));
}

static unsigned leading_number(struct cursor utf16)
{
	unsigned number = 0;
	for (uint16_t unit; number < 1000 && (unit = cursor_u16(&utf16)) >= '0' && unit <= '9';)
		number = number * 10 + (unit - '0');
	return number;
}

int ipc_parse_process_info(struct cursor payload, struct ipc_process_info *ret)
{
	cursor_skip(&payload, sizeof(uint64_t) + COOKIE_SIZE);
	take_string(&payload); // Command line.
	take_string(&payload); // Operating system.
	take_string(&payload); // Architecture.
	take_string(&payload); // The entry assembly, which is set long before start-up is over.
	struct cursor version = take_string(&payload);
	if (payload.overrun)
		return -EBADMSG;
	*ret = (struct ipc_process_info){
		.major_version = leading_number(version),
	};
	return 0;
}
