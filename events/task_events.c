#include "events/task_events.h"

#include "base/macros.h"

enum {
	EVENT_WAIT_BEGIN = 10,
	EVENT_WAIT_END = 11,
	EVENT_OPERATION_BEGIN = 14,
	EVENT_OPERATION_END = 15,
	EVENT_OPERATION_RELATION = 16,
	EVENT_WORK_BEGIN = 17,
	EVENT_WORK_END = 18,
	// These two are the framework's. No id is used by both providers.
	EVENT_ENQUEUE = 30,
	EVENT_DEQUEUE = 31,
};

#define WAIT_IS_ASYNCHRONOUS 2
#define WORK_IS_EXECUTION 2
#define RELATION_JOIN 1
#define RELATION_CHOICE 2

static bool name_starts_with(struct cursor utf16, const char *prefix)
{
	while (*prefix && cursor_u16(&utf16) == (uint8_t)*prefix)
		prefix++;
	return !*prefix;
}

static enum task_kind kind_of_name(struct cursor utf16)
{
	static const struct {
		const char *prefix;
		enum task_kind kind;
	} names[] = {
		{ "Async: ", TASK_METHOD },   { "Task: ", TASK_DELEGATE },    { "Task.ContinueWith", TASK_DELEGATE },
		{ "Task.Delay", TASK_DELAY }, { "Task.When", TASK_COMBINED }, { "Task.Unwrap", TASK_UNWRAP },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (name_starts_with(utf16, names[i].prefix))
			return names[i].kind;
	return TASK_UNKNOWN;
}

bool task_event_parse(const struct event_description *description, struct cursor payload, struct task_event *ret)
{
	uint32_t id = description->schema.id;
	if (id == EVENT_WAIT_BEGIN || id == EVENT_WAIT_END)
		cursor_skip(&payload, 2 * sizeof(uint32_t)); // The current scheduler and task.
	struct task_event event = { .task_id = id == EVENT_WORK_END ? 0 : cursor_u32(&payload) };
	switch (id) {
	case EVENT_WAIT_BEGIN:
		if (cursor_u32(&payload) != WAIT_IS_ASYNCHRONOUS)
			return false;
		event.kind = TASK_WAIT_BEGIN;
		event.awaiter_id = cursor_u32(&payload);
		break;
	case EVENT_WAIT_END:
		event.kind = TASK_WAIT_END;
		break;
	case EVENT_OPERATION_BEGIN:
		event.kind = TASK_CREATED;
		event.task_kind = kind_of_name(payload);
		break;
	case EVENT_OPERATION_END:
		event.kind = TASK_FINISHED;
		break;
	case EVENT_OPERATION_RELATION: {
		uint32_t relation = cursor_u32(&payload);
		if (relation != RELATION_JOIN && relation != RELATION_CHOICE)
			return false;
		event.kind = TASK_JOINED;
		break;
	}
	case EVENT_WORK_BEGIN:
		event.kind = cursor_u32(&payload) == WORK_IS_EXECUTION ? TASK_RUN_BEGIN : TASK_NOTIFY_BEGIN;
		break;
	case EVENT_WORK_END:
		event.kind = TASK_WORK_END;
		break;
	case EVENT_ENQUEUE:
	case EVENT_DEQUEUE:
		event.kind = id == EVENT_ENQUEUE ? TASK_ITEM_QUEUED : TASK_ITEM_TAKEN;
		break;
	default:
		return false;
	}
	if (payload.overrun)
		return false;
	*ret = event;
	return true;
}
