#include "dotnet/app_settings.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "image/bundle.h"
#include "linux/proc.h"

#define CONFIG_SUFFIX ".runtimeconfig.json"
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

// A new string: the path that the process meant by an argument. The current folder may have changed since, but then
// the file is usually mapped.
static char *resolve_argument(pid_t pid, const char *argument)
{
	if (*argument == '/')
		return xstrdup(argument);
	CLEANUP(freep) char *ending = xasprintf("/%s\n", basename(argument));
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	const char *text = proc_read(pid, "maps", &maps) == 0 ? buffer_string(&maps) : "";
	const char *found = strstr(text, ending);
	if (found) {
		const char *path = strchr(memrchr(text, '\n', found - text) ?: text, '/');
		return xstrndup(path, strcspn(path, "\n"));
	}
	CLEANUP(freep) char *folder = proc_read_link(pid, "cwd");
	return xasprintf("%s/%s", folder ?: "", argument);
}

// A new string: where the host looked for the runtimeconfig.json.
static char *find_config_path(pid_t pid)
{
	CLEANUP(freep) char *program = proc_read_link(pid, "exe");
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	if (program && strcmp(basename(program), "dotnet") == 0 && proc_read(pid, "cmdline", &arguments) == 0) {
		struct cursor c = cursor_over(arguments.data, arguments.size);
		for (const char *last = "", *argument; (argument = cursor_string(&c)) && !c.overrun; last = argument) {
			const char *extension = strrchr(argument, '.');
			if (strcmp(last, "--runtimeconfig") == 0)
				return resolve_argument(pid, argument);
			if (extension && strcasecmp(extension, ".dll") == 0) {
				CLEANUP(freep) char *assembly = resolve_argument(pid, argument);
				return xasprintf("%.*s" CONFIG_SUFFIX, (int)(strlen(assembly) - strlen(extension)),
						 assembly);
			}
		}
	}
	return xasprintf("%s" CONFIG_SUFFIX, program ?: "");
}

static void read_config(pid_t pid, struct buffer *out)
{
	CLEANUP(freep) char *path = find_config_path(pid);
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	CLEANUP(closep) int fd = root_fd < 0 ? -1 : file_open_in_root(root_fd, path, 0);
	bool is_bundled = fd < 0;
	if (is_bundled)
		fd = proc_open(pid, "exe", O_RDONLY);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0)
		return;
	uint64_t offset = 0, size = file.st_size;
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (is_bundled && (!bundle_read(fd, size, &bundle) || !bundle_find_runtime_config(&bundle, &offset, &size)))
		return;
	if (size <= MAX_CONFIG_SIZE && file_read_at(fd, buffer_reserve(out, size), size, offset) == 0)
		out->size = size;
}

bool app_disables_event_sources(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer config = { 0 };
	read_config(pid, &config);
	const char *value = strstr(buffer_string(&config), EVENT_SOURCE_KEY);
	if (!value)
		return false;
	value += strlen(EVENT_SOURCE_KEY);
	return strncasecmp(value + strspn(value, " \t\r\n:\""), "false", strlen("false")) == 0;
}
