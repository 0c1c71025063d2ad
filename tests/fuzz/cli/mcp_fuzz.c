// The first line is a message. Any JSON object on the second is what the verb printed.
#include <jansson.h>

#include "cli/mcp_protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_object(struct buffer *text)
{
	json_auto_t *value = json_loadb(buffer_string(text), text->size, JSON_DECODE_INT_AS_REAL, NULL);
	if (!json_is_object(value))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data, *end = memchr(text, '\n', size) ?: text + size;
	CLEANUP(mcp_request_free) struct mcp_request request = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 }, answer = { 0 };
	if (mcp_receive(text, end - text, &request, &out) == MCP_CALL) {
		json_auto_t *printed = json_loadb(end, text + size - end, 0, NULL);
		CLEANUP(freep) char *document = json_is_object(printed) ? json_dumps(printed, JSON_COMPACT) : NULL;
		struct error err;
		request.call.part.max_size /= 8; // So that short inputs are cut too.
		if (mcp_answer_fit(document ?: "{}", &request.call.part, &answer, &err) < 0) {
			mcp_put_failure(&request, &err, &out);
		} else {
			require_object(&answer);
			if (answer.size > request.call.part.max_size)
				abort();
			mcp_put_answer(&request, buffer_string(&answer), false, &out);
		}
	}
	if (out.size) {
		require_object(&out);
		if (memchr(out.data, '\n', out.size) != out.data + out.size - 1)
			abort();
	}
	return 0;
}
