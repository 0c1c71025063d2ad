#include "cli/mcp_protocol.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/text.h"

#define META "io.modelcontextprotocol/"
#define STATELESS_VERSION "2026-07-28"
#define NEWEST_HANDSHAKE "2025-11-25"
#define OLDEST_HANDSHAKE "2024-11-05"
#define TOOLS_LIFETIME_MS 3600000
#define INSTRUCTIONS                                                                                                   \
	"These tools read .nettrace files, as rec-trace and dotnet-trace write them. Begin with diagnose, which says " \
	"what is wrong and where; info says what was recorded. Each answer is JSON. Read its warnings. A command in "  \
	"an answer, such as 'rec-trace report FILE --lines', is the tool of that name with those arguments."

enum rpc_error {
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMS = -32602,
	UNSUPPORTED_VERSION = -32022,
};

static void put_json(json_t *owned, struct buffer *out)
{
	CLEANUP(freep) char *text = json_dumps(owned, JSON_COMPACT);
	buffer_text(out, text ?: "{}");
	json_decref(owned);
}

static void put_response(const struct mcp_request *request, const char *key, json_t *owned, struct buffer *out)
{
	buffer_text(out, "{\"jsonrpc\":\"2.0\",");
	if (request->id)
		buffer_printf(out, "\"id\":%s,", request->id);
	buffer_printf(out, "\"%s\":", key);
	put_json(owned, out);
	buffer_text(out, "}\n");
}

static enum mcp_action put_error(const struct mcp_request *request, enum rpc_error code, const char *message,
				 struct buffer *out)
{
	put_response(request, "error", json_pack("{si ss}", "code", code, "message", message), out);
	return MCP_NOTHING;
}

static json_t *server_info(void)
{
	return json_pack("{ss ss}", "name", "rec-trace", "version", REC_TRACE_VERSION);
}

static enum mcp_action put_result(const struct mcp_request *request, json_t *owned, struct buffer *out)
{
	if (request->names_version)
		json_object_update_new(owned, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
							META "serverInfo", server_info()));
	put_response(request, "result", owned, out);
	return MCP_NOTHING;
}

static enum mcp_action put_lasting_result(const struct mcp_request *request, json_t *owned, struct buffer *out)
{
	if (request->names_version)
		json_object_update_new(owned, json_pack("{si ss}", "ttlMs", TOOLS_LIFETIME_MS, "cacheScope", "public"));
	return put_result(request, owned, out);
}

void mcp_put_answer(const struct mcp_request *request, const char *text, bool is_error, struct buffer *out)
{
	CLEANUP(buffer_free) struct buffer valid = { 0 };
	text_put_valid(&valid, text, is_error ? MCP_MIN_ANSWER_SIZE : MCP_MAX_ANSWER_SIZE);
	put_result(request,
		   json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text", buffer_string(&valid), "isError",
			     is_error),
		   out);
}

void mcp_put_failure(const struct mcp_request *request, const struct error *err, struct buffer *out)
{
	CLEANUP(freep) char *text = xasprintf("rec-trace: %s\n%s%s", err->cause, err->remedy, *err->remedy ? "\n" : "");
	mcp_put_answer(request, text, true, out);
}

void mcp_put_progress(const struct mcp_request *request, uint64_t done, uint64_t total, struct buffer *out)
{
	if (!request->progress_token)
		return;
	buffer_printf(out,
		      "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{\"progressToken\":%s,"
		      "\"message\":\"Bytes read, in all passes over the trace\",\"progress\":%" PRIu64,
		      request->progress_token, done);
	if (total)
		buffer_printf(out, ",\"total\":%" PRIu64, total);
	buffer_text(out, "}}\n");
}

// NULL unless it is what an id or a token may be.
static char *id_text(const json_t *id)
{
	return json_is_string(id) || json_is_integer(id) ? json_dumps(id, JSON_ENCODE_ANY) : NULL;
}

static enum mcp_action initialize(const struct mcp_request *request, const json_t *params, struct buffer *out)
{
	const char *version = json_string_value(json_object_get(params, "protocolVersion"));
	if (!version)
		return put_error(request, INVALID_PARAMS, "initialize needs a protocolVersion", out);
	if (strcmp(version, "2025-03-26") == 0) // That revision alone demands batches.
		version = OLDEST_HANDSHAKE;
	else if (strcmp(version, OLDEST_HANDSHAKE) != 0 && strcmp(version, "2025-06-18") != 0)
		version = NEWEST_HANDSHAKE;
	return put_result(request,
			  json_pack("{ss s{s{}} so ss}", "protocolVersion", version, "capabilities", "tools",
				    "serverInfo", server_info(), "instructions", INSTRUCTIONS),
			  out);
}

static enum mcp_action call_tool(struct mcp_request *request, const json_t *params, struct buffer *out)
{
	const char *name = json_string_value(json_object_get(params, "name"));
	json_t *arguments = json_object_get(params, "arguments");
	if (!name || !mcp_tool_exists(name))
		return put_error(request, INVALID_PARAMS, "There is no tool of that name; tools/list has them", out);
	if (arguments && !json_is_object(arguments) && !json_is_null(arguments))
		return put_error(request, INVALID_PARAMS, "The arguments must be an object", out);
	request->progress_token = id_text(json_object_get(json_object_get(params, "_meta"), "progressToken"));
	struct error err;
	if (mcp_tool_call_parse(name, arguments, &request->call, &err) == 0)
		return MCP_CALL;
	mcp_put_failure(request, &err, out);
	return MCP_NOTHING;
}

static enum mcp_action handle_request(struct mcp_request *request, const char *method, const json_t *params,
				      struct buffer *out)
{
	if (strcmp(method, "initialize") == 0)
		return initialize(request, params, out);
	const json_t *meta = json_object_get(params, "_meta"), *named = json_object_get(meta, META "protocolVersion");
	const char *version = json_string_value(named);
	if (version && strcmp(version, STATELESS_VERSION) != 0) {
		put_response(request, "error",
			     json_pack("{si ss s{s[s] ss}}", "code", UNSUPPORTED_VERSION, "message",
				       "Unsupported protocol version", "data", "supported", STATELESS_VERSION,
				       "requested", version),
			     out);
		return MCP_NOTHING;
	}
	if (named && (!version || !json_is_object(json_object_get(meta, META "clientCapabilities"))))
		return put_error(request, INVALID_PARAMS, "_meta needs a protocolVersion and clientCapabilities", out);
	bool discovers = strcmp(method, "server/discover") == 0;
	request->names_version = named || discovers;
	if (discovers)
		return put_lasting_result(request,
					  json_pack("{s[s] s{s{}} ss}", "supportedVersions", STATELESS_VERSION,
						    "capabilities", "tools", "instructions", INSTRUCTIONS),
					  out);
	if (strcmp(method, "ping") == 0)
		return put_result(request, json_object(), out);
	if (strcmp(method, "tools/call") == 0)
		return call_tool(request, params, out);
	if (strcmp(method, "tools/list") != 0)
		return put_error(request, METHOD_NOT_FOUND, "Method not found", out);
	if (json_is_string(json_object_get(params, "cursor")))
		return put_error(request, INVALID_PARAMS, "The list has only one page", out);
	return put_lasting_result(request, json_pack("{so}", "tools", mcp_tools_list()), out);
}

enum mcp_action mcp_receive(const char *line, size_t size, struct mcp_request *request, struct buffer *out)
{
	if (size > MCP_MAX_MESSAGE_SIZE)
		return put_error(request, INVALID_REQUEST, "A message may take 1 MB at most", out);
	if (!size || (size == 1 && *line == '\r'))
		return MCP_NOTHING;
	json_auto_t *message = json_loadb(line, size, JSON_DECODE_ANY, NULL);
	if (!message)
		return put_error(request, PARSE_ERROR, "Parse error", out);
	const json_t *id = json_object_get(message, "id"), *params = json_object_get(message, "params");
	const char *method = json_string_value(json_object_get(message, "method"));
	const char *rpc_version = json_string_value(json_object_get(message, "jsonrpc"));
	if (!method && (json_object_get(message, "result") || json_object_get(message, "error")))
		return MCP_NOTHING; // A response, although this server asks nothing.
	request->id = id_text(id);
	if (!method || !rpc_version || strcmp(rpc_version, "2.0") != 0 || (id && !request->id))
		return put_error(request, INVALID_REQUEST,
				 "A message is one object, with jsonrpc \"2.0\", a method, and a text or an integer as "
				 "its id",
				 out);
	if (id && params && !json_is_object(params))
		return put_error(request, INVALID_PARAMS, "params must be an object", out);
	if (id)
		return handle_request(request, method, params, out);
	if (strcmp(method, "notifications/cancelled") == 0)
		request->id = id_text(json_object_get(params, "requestId"));
	return request->id ? MCP_CANCEL : MCP_NOTHING;
}

void mcp_request_free(struct mcp_request *request)
{
	free(TAKE(request->id));
	free(TAKE(request->progress_token));
	mcp_tool_call_free(&request->call);
}
