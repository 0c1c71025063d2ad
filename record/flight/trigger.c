#include "record/flight/trigger.h"

#include "nettrace-format/runtime_events.h"

#define EXCEPTIONS PROVIDER_RUNTIME ":0x8000:4"
// Kestrel's own activities are left out: they are connections, which last long when all is well.
#define REQUESTS "System.Threading.Tasks.TplEventSource:0x80:4,Microsoft.AspNetCore.Hosting:*:4,System.Net.Http:*:4"

void trigger_free(struct trigger *trigger)
{
	free(trigger->text);
	free(trigger->provider);
	free(trigger->name);
}

void trigger_classify_provider(struct trigger *trigger, const struct provider_list *named)
{
	const char *provider = trigger->provider;
	trigger->is_tracepoint = provider && !provider[strspn(provider, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
				 !provider_list_find(named, provider);
}

void trigger_add_required_events(const struct trigger *trigger, struct buffer *providers, struct buffer *perf_events)
{
	switch (trigger->kind) {
	case TRIGGER_GC_PAUSE:
		buffer_text(providers, "," PROVIDER_RUNTIME ":0x1:4");
		break;
	case TRIGGER_EXCEPTION:
	case TRIGGER_OOM:
		buffer_text(providers, "," EXCEPTIONS);
		break;
	case TRIGGER_ACTIVITY:
		buffer_text(providers, "," REQUESTS);
		break;
	case TRIGGER_EVENT:
		if (strcasecmp(trigger->provider, PROVIDER_RUNTIME) == 0) // Not every keyword: some force collections.
			buffer_printf(providers, ",%s:0x100003C01D:5", trigger->provider);
		else if (trigger->is_tracepoint)
			buffer_printf(perf_events, ",%s:%s", trigger->provider, trigger->name);
		else
			buffer_printf(providers, ",*%s", trigger->provider);
		break;
	case TRIGGER_CALL:
	case TRIGGER_CPU:
	case TRIGGER_EXIT:
		break;
	}
}

int trigger_check_load(const struct trigger *trigger, bool whole_machine, unsigned cpu_count, struct error *err)
{
	unsigned max = whole_machine ? 100 : 100 * cpu_count;
	if (trigger->kind != TRIGGER_CPU || trigger->threshold < max)
		return 0;
	if (whole_machine) {
		error_say(err, ERROR_INPUT, -ERANGE,
			  "--trigger '%.100s' can never fire: for the whole machine, 100 %% is all CPUs together",
			  trigger->text);
		error_advise(err, "Give less than 100, such as 'cpu>90%%'. Or record only some processes, as with "
				  "--pid; then 100 %% is one CPU.");
	} else {
		error_say(err, ERROR_INPUT, -ERANGE,
			  "--trigger '%.100s' can never fire: 100 %% is one CPU, and this recording samples %u",
			  trigger->text, cpu_count);
		error_advise(err, "Give less than %u, such as 'cpu>%u%%'.", max, max / 10 * 9);
	}
	return -ERANGE;
}
