#include "dotnet/app_settings.h"

#include <fcntl.h>

#include <strings.h>

#include "image/native_aot.h"
#include "linux/dotnet_host.h"
#include "linux/proc.h"

#define MAX_CONFIG_SIZE (1 << 20)
#define EVENT_SOURCE_KEY "\"System.Diagnostics.Tracing.EventSource.IsSupported\""

static const char *find_setting(struct buffer *environment, const char *name)
{
	CLEANUP(freep) char *newer = xasprintf("DOTNET_%s", name);
	CLEANUP(freep) char *older = xasprintf("COMPlus_%s", name);
	return proc_find_variable(environment, newer) ?: proc_find_variable(environment, older);
}

// The runtime reads numbers as hexadecimal, and ignores a value that is none.
static unsigned long find_number(struct buffer *environment, const char *name, unsigned long fallback)
{
	const char *text = find_setting(environment, name) ?: "";
	char *end;
	unsigned long number = strtoul(text, &end, 16);
	return end == text ? fallback : number;
}

bool app_disables_diagnostics(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	return proc_read(pid, "environ", &environment) == 0 && (!find_number(&environment, "EnableDiagnostics", 1) ||
								!find_number(&environment, "EnableDiagnostics_IPC", 1));
}

bool app_waits_on_socket(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	return proc_read(pid, "environ", &environment) == 0 &&
	       find_number(&environment, "DefaultDiagnosticPortSuspend", 0);
}

bool app_waits_on_port(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	if (proc_read(pid, "environ", &environment) < 0)
		return false;
	CLEANUP(freep) char *ports = xstrdup(find_setting(&environment, "DiagnosticPorts") ?: "");
	char *rest = ports;
	for (const char *port; (port = strsep(&rest, ";"));)
		if (*port && !strcasestr(port, ",nosuspend") && !strcasestr(port, ",listen"))
			return true;
	return false;
}

bool app_disables_event_sources(pid_t pid)
{
	CLEANUP(freep) char *program = proc_read_link(pid, "exe");
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	if (!program || proc_read(pid, "cmdline", &arguments) < 0)
		return false;
	CLEANUP(host_files_free) struct host_files files = dotnet_host_find_files(pid, program, &arguments);
	CLEANUP(buffer_free) struct buffer config = { 0 };
	if (dotnet_host_read(pid, HOST_RUNTIME_CONFIG, &files, MAX_CONFIG_SIZE, &config) < 0)
		return false;
	const char *value = strstr(buffer_string(&config), EVENT_SOURCE_KEY);
	if (!value)
		return false;
	value += strlen(EVENT_SOURCE_KEY);
	return strncasecmp(value + strspn(value, " \t\r\n:\""), "false", strlen("false")) == 0;
}

static enum native_aot_kind examine_program(pid_t pid)
{
	CLEANUP(closep) int fd = proc_open(pid, "exe", O_RDONLY);
	return native_aot_examine(fd);
}

bool app_is_aot_with_events(pid_t pid)
{
	return examine_program(pid) == NATIVE_AOT_WITH_EVENTS;
}

bool app_is_aot_without_events(pid_t pid)
{
	return examine_program(pid) == NATIVE_AOT_WITHOUT_EVENTS;
}
