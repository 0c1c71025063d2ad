// What a runtime sends besides its stream's framing: replies, and the payloads of method and module events.
#include "dotnet/ipc.h"
#include "events/method_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor bytes = cursor_over(data, size);
	struct ipc_reply reply;
	if (ipc_parse_reply(bytes, &reply) == 0 && ipc_reply_missing(bytes) != 0)
		abort();
	uint64_t id;
	if (ipc_parse_session_id(bytes, &id) == 0 && !id)
		abort();
	struct ipc_process_info info;
	if (ipc_parse_process_info(bytes, &info) == 0 && info.major_version > 9999)
		abort();

	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct dotnet_method method;
	if (method_event_parse(bytes, &text, &method) == 0 && strlen(method.signature) >= text.size)
		abort();
	struct dotnet_module module;
	if (module_event_parse(bytes, &text, &module) == 0 && strlen(module.pdb_path) >= text.size)
		abort();
	struct dotnet_il_map map;
	if (il_map_event_parse(bytes, &map) == 0 &&
	    map.offsets + (size_t)map.count * IL_MAP_ENTRY_SIZE > bytes.pos + bytes.left)
		abort();
	return 0;
}
