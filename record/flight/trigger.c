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

static void add_event_needs(const struct trigger *trigger, struct buffer *providers, struct buffer *perf_events)
{
	const char *provider = trigger->provider;
	if (strcasecmp(provider, PROVIDER_RUNTIME) == 0)
		buffer_printf(providers, ",%s:0x100003C01D:5", provider); // Not every keyword: some force collections.
	else if (trigger->is_tracepoint)
		buffer_printf(perf_events, ",%s:%s", provider, trigger->name);
	else
		buffer_printf(providers, ",*%s", provider);
}

void trigger_add_required_events(const struct trigger *trigger, struct buffer *providers, struct buffer *perf_events)
{
	if (trigger->kind == TRIGGER_GC_PAUSE)
		buffer_text(providers, "," PROVIDER_RUNTIME ":0x1:4");
	else if (trigger->kind == TRIGGER_EXCEPTION || trigger->kind == TRIGGER_OOM)
		buffer_text(providers, "," EXCEPTIONS);
	else if (trigger->kind == TRIGGER_ACTIVITY)
		buffer_text(providers, "," REQUESTS);
	else if (trigger->kind == TRIGGER_EVENT)
		add_event_needs(trigger, providers, perf_events);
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
