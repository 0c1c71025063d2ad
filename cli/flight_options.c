#include "cli/flight_options.h"

#include "cli/values.h"

#define BLANKS " \t\r\n"
#define MAX_LENGTH 1024

// In the order of enum trigger_kind.
static const char *const kinds[] = { "gc-pause", "exception", "activity", "call", "cpu", "event", "exit", "oom", NULL };
static const char *const examples[] = { "'gc-pause>200ms'",
					"exception or exception:System.IO.IOException",
					"'activity>2s' or 'activity:NAME>2s'",
					"'call>50ms'",
					"'cpu>90%'",
					"event:PROVIDER/NAME",
					"exit",
					"oom" };

static char *copy_trimmed(const char *start, size_t length)
{
	for (; length && strchr(BLANKS, *start); length--)
		start++;
	while (length && strchr(BLANKS, start[length - 1]))
		length--;
	return xstrndup(start, length);
}

static int refuse(const struct trigger *trigger, struct error *err)
{
	error_say(err, ERROR_INPUT, -EINVAL, "--trigger cannot be '%s'", trigger->text);
	error_advise(err, "Write it like %s%s.", examples[trigger->kind],
		     *examples[trigger->kind] == '\'' ? ", with the quotes: a shell takes a bare > as a redirection"
						      : "");
	return -EINVAL;
}

static int parse_threshold(struct trigger *trigger, const char *rest, struct error *err)
{
	if (*rest != '>')
		return refuse(trigger, err);
	rest += rest[1] == '=' ? 2 : 1;
	if (trigger->kind == TRIGGER_CPU) {
		size_t length = strcspn(rest, "%");
		CLEANUP(freep) char *number = xstrndup(rest, length);
		return rest[length] && rest[length + 1] ? refuse(trigger, err)
							: parse_number("the percentage of a CPU trigger", number, 1,
								       1000000, &trigger->threshold, err);
	}
	// A bare number would mean seconds, and whoever writes gc-pause>200 means milliseconds.
	if (!rest[strspn(rest, "0123456789." BLANKS)])
		return refuse(trigger, err);
	return parse_duration("the time of a trigger", rest, &trigger->threshold, err);
}

static int parse_event(struct trigger *trigger, const char *rest, struct error *err)
{
	const char *split = *rest == ':' ? strpbrk(++rest, "/:") : NULL;
	if (!split || strpbrk(rest, ",*\"[;"))
		return refuse(trigger, err);
	trigger->provider = copy_trimmed(rest, split - rest);
	trigger->name = copy_trimmed(split + 1, strlen(split + 1));
	return *trigger->provider && *trigger->name ? 0 : refuse(trigger, err);
}

static int parse_rest(struct trigger *trigger, const char *rest, struct error *err)
{
	switch (trigger->kind) {
	case TRIGGER_ACTIVITY:
		if (*rest == ':' && rest[1] != '>' && strchr(rest, '>')) {
			trigger->name = copy_trimmed(rest + 1, strrchr(rest, '>') - rest - 1);
			rest = strrchr(rest, '>');
		}
		return parse_threshold(trigger, rest, err);
	case TRIGGER_GC_PAUSE:
	case TRIGGER_CALL:
	case TRIGGER_CPU:
		return parse_threshold(trigger, rest, err);
	case TRIGGER_EVENT:
		return parse_event(trigger, rest, err);
	case TRIGGER_EXCEPTION:
		if (*rest == ':' && rest[1]) {
			trigger->name = copy_trimmed(rest + 1, strlen(rest + 1));
			return 0;
		}
		break;
	default:
		break;
	}
	return *rest ? refuse(trigger, err) : 0;
}

int parse_trigger(const char *text, struct trigger *ret, struct error *err)
{
	struct trigger trigger = { .text = copy_trimmed(text, strnlen(text, MAX_LENGTH)) };
	size_t length = strcspn(trigger.text, ":<>=");
	CLEANUP(freep) char *word = xstrndup(trigger.text, length);
	int kind = 0, rc = parse_choice("--trigger", word, kinds, &kind, err);
	trigger.kind = kind;
	if (rc < 0 || (rc = parse_rest(&trigger, trigger.text + length, err)) < 0) {
		trigger_free(&trigger);
		return rc;
	}
	*ret = trigger;
	return 0;
}

// "5m" is five minutes, and "5M" five megabytes.
int parse_ring(const char *value, struct flight_settings *flight, struct error *err)
{
	flight->ring_ns = flight->ring_bytes = 0;
	if (strpbrk(value, "bBkKgG") || (is_size(value) && strpbrk(value, "MiItT")))
		return parse_size("--ring", value, &flight->ring_bytes, err);
	int rc = parse_duration("--ring", value, &flight->ring_ns, err);
	return rc == 0 && !flight->ring_ns ? refuse_option(err, "--ring cannot be empty", "Write it like 30s or 64MB.")
					   : rc;
}
