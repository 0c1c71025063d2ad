#include "dotnet/findings.h"

#include <inttypes.h>

#include "base/text.h"

// The list of processes goes between the two parts.
static const struct {
	const char *before;
	const char *after;
} sentences[TROUBLE_COUNT] = {
	[TROUBLE_STOPPED] = { "No .NET events or method names came from ",
			      " while stopped by a signal or a debugger; kill -CONT resumes a process." },
	[TROUBLE_SILENT] = { "The .NET runtime did not answer in time in ",
			     ", so events and method names may be missing; it may be frozen, starved of CPU or held by "
			     "another tool." },
	[TROUBLE_STUCK] = { "The search for a .NET diagnostics socket got stuck in ",
			    ", so runtime events may be missing; a file system that it uses, or its TMPDIR, does not "
			    "answer." },
	[TROUBLE_DISABLED] = { ".NET diagnostics are switched off in ",
			       ", so there are no runtime events; start it without DOTNET_EnableDiagnostics=0 and "
			       "DOTNET_EnableDiagnostics_IPC=0." },
	[TROUBLE_NO_SOCKET] = { "No .NET diagnostics socket was found for ",
				", so there are no runtime events; it needs a writable TMPDIR (or /tmp) when it "
				"starts, "
				"and the socket there must not be deleted." },
	[TROUBLE_DENIED] = { "Permission was denied for the .NET diagnostics socket of ",
			     "; record as root or as that process's user." },
	[TROUBLE_BROKEN] = { "The .NET runtime hung up or sent malformed data in ",
			     ", so later events and method names are missing." },
	[TROUBLE_TOO_OLD] = { "The runtime is older than .NET 6 in ",
			      ", so there are no runtime events; start it with COMPlus_PerfMapEnabled=1 for method "
			      "names." },
	[TROUBLE_REFUSED] = { "A .NET event session could not be started in ",
			      "; a runtime allows 64 sessions, and 64 KB of provider names and arguments." },
	[TROUBLE_NO_USER_EVENTS] = { "No .NET events came from ", ", where user_events could not be used (it needs "
								  ".NET 10); --dotnet-transport auto "
								  "records them." },
	[TROUBLE_NO_PERF_MAP] = { "The perf map could not be switched on in ",
				  " (it needs .NET 8 and a writable /tmp), so method events gave the names." },
	[TROUBLE_PERF_MAP_TAKEN] = { "The perf map was not switched on in ",
				     ", so method events gave the names: its perf-PID.map or perfinfo-PID.map is a "
				     "link, a special file or another user's, and the runtime would overwrite it. "
				     "Remove that from its /tmp." },
	[TROUBLE_NAMES_LOST] = { "Some method events were lost in ", ", so jitted frames may lack names." },
	[TROUBLE_RESTARTED] = { "The .NET event session was restarted in ",
				" to recover lost metadata, and events in the gap are missing; a larger --buffersize "
				"or "
				"--dotnet-transport stream avoids that." },
	[TROUBLE_SUSPENDED] = { "While the recorder was suspended, no .NET events were collected from ", "." },
	[TROUBLE_CUT_SHORT] = { "The .NET runtime did not end its session in time in ",
				", so its last events may be missing." },
};

void findings_add(struct findings *findings, enum trouble trouble, const struct proc_status *process, unsigned *noted)
{
	if (*noted & 1U << trouble)
		return;
	*noted |= 1U << trouble;
	struct troubled_processes *list = &findings->of[trouble];
	for (size_t i = 0; i < MIN(list->count, MAX_NAMED_PROCESSES); i++)
		if (list->first[i].pid == process->pid)
			return;
	if (list->count < MAX_NAMED_PROCESSES) {
		list->first[list->count].pid = process->pid;
		memcpy(list->first[list->count].comm, process->comm, COMM_SIZE);
	}
	list->count++;
}

static void put_processes(struct buffer *text, const struct troubled_processes *list)
{
	for (size_t i = 0; i < MIN(list->count, MAX_NAMED_PROCESSES); i++) {
		if (i)
			buffer_text(text, i + 1 == list->count ? " and " : ", ");
		text_put_printable(text, list->first[i].comm);
		buffer_printf(text, " (%d)", list->first[i].pid);
	}
	if (list->count > MAX_NAMED_PROCESSES)
		buffer_printf(text, " and %u more", list->count - MAX_NAMED_PROCESSES);
}

void findings_tell(const struct findings *findings, const struct dotnet_handlers *handlers, void *context)
{
	for (size_t trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
		if (!findings->of[trouble].count)
			continue;
		CLEANUP(buffer_free) struct buffer text = { 0 };
		buffer_text(&text, sentences[trouble].before);
		put_processes(&text, &findings->of[trouble]);
		buffer_text(&text, sentences[trouble].after);
		handlers->note(context, buffer_string(&text));
	}
}

static void put_likely_cause(struct buffer *text, const struct provider *provider, unsigned process_count)
{
	if (!process_count)
		buffer_text(text, "no .NET process was reached.");
	else if (!provider->keywords)
		buffer_text(text,
			    "keywords 0 select only events that have no keyword; a * before its name selects all.");
	else if (strcmp(provider->name, PROVIDER_RUNTIME) == 0)
		buffer_printf(text, "nothing happened that keywords 0x%" PRIX64 " select at level %u.",
			      provider->keywords, provider->level);
	else if (provider->level && provider->level < EVENT_LEVEL_VERBOSE)
		buffer_printf(text, "check its name, whose case matters, and its keywords, or try a level above %u.",
			      provider->level);
	else
		buffer_text(text, "check its name, whose case matters, and its keywords.");
}

char *note_silent_provider(const struct provider *provider, unsigned process_count)
{
	struct buffer text = { 0 };
	buffer_text(&text, "Provider ");
	text_put_printable(&text, provider->name);
	buffer_text(&text, " gave no events: ");
	put_likely_cause(&text, provider, process_count);
	return buffer_string(&text);
}
