#include "events/app_code.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/macros.h"

#define MAX_LIST_SIZE (64 << 10)

// These tables serve the assemblies that no list has. An entry is a whole name, or the part before a dot.
static const char *const framework_families[] = {
	"system", "microsoft", "mscorlib", "netstandard", "windowsbase", "anonymously hosted dynamicmethods assembly",
};

// clang-format off
static const char *const package_families[] = {
	"anglesharp", "autofac", "automapper", "awssdk", "azure", "benchmarkdotnet", "bouncycastle", "castle",
	"confluent", "coverlet", "csc", "csvhelper", "dapper", "datadog", "dotnet", "dynamicproxygenassembly2",
	"elastic", "elasticsearch", "fluentassertions", "fluentvalidation", "fsharp", "google", "grpc", "hangfire",
	"hotchocolate", "htmlagilitypack", "humanizer", "log4net", "mailkit", "masstransit", "mediatr", "messagepack",
	"mimekit", "mongodb", "moq", "msbuild", "mstest", "mysql", "mysqlconnector", "newtonsoft", "nhibernate", "nlog",
	"nodatime", "npgsql", "nsubstitute", "nuget", "nunit", "nunit3", "opentelemetry", "oracle", "orleans",
	"pipelines", "polly", "pomelo", "prometheus", "protobuf-net", "quartz", "rabbitmq", "refit", "restsharp",
	"sentry", "serilog", "sixlabors", "skiasharp", "sqlitepclraw", "stackexchange", "swashbuckle", "testhost",
	"vbcscompiler", "vstest", "xunit", "yamldotnet", "yarp",
};
// clang-format on

const char *app_list_name(enum app_list list)
{
	static const char *const names[APP_LIST_COUNT] = { "entry", "projects", "packages", "patterns" };
	return names[list];
}

struct simple_name {
	char text[NAME_MAX + 1];
};

// Without the folder and the extension. The runtime's traces may come from Windows.
static struct simple_name simple_name_of(const char *file)
{
	for (const char *at = file; *at; at++)
		if (*at == '/' || *at == '\\')
			file = at + 1;
	struct simple_name name;
	snprintf(name.text, sizeof(name.text), "%s", file);
	char *extension = strrchr(name.text, '.');
	if (extension && (strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0))
		*extension = 0;
	return name;
}

// The runtime ignores the case of an assembly's name.
static uint64_t key_of(enum app_list list, struct simple_name name)
{
	size_t length = 0;
	for (; name.text[length]; length++)
		name.text[length] = (char)tolower((unsigned char)name.text[length]);
	return XXH3_64bits_withSeed(name.text, length, list);
}

void app_code_add(struct app_code *code, enum app_list list, const char *file)
{
	struct simple_name name = simple_name_of(file);
	struct buffer *names = &code->lists[list];
	// Any pointer marks a key as present.
	if (*name.text && names->size < MAX_LIST_SIZE && !map_put(&code->listed, key_of(list, name), code))
		buffer_printf(names, "%s" APP_LIST_SEPARATOR, name.text);
}

// Moves `names` past the first of them. False at the end.
static bool take_name(const char **names, const char *end, struct simple_name *ret)
{
	if (*names == end)
		return false;
	const char *separator = memchr(*names, *APP_LIST_SEPARATOR, end - *names) ?: end;
	snprintf(ret->text, sizeof(ret->text), "%.*s", (int)MIN(separator - *names, NAME_MAX), *names);
	*names = separator + (separator < end);
	return true;
}

void app_code_add_all(struct app_code *code, enum app_list list, const char *names)
{
	struct simple_name name;
	for (const char *end = names + strlen(names); take_name(&names, end, &name);)
		app_code_add(code, list, name.text);
}

void app_code_take_patterns(struct app_code *code, const struct app_code *from)
{
	const struct buffer *patterns = &from->lists[APP_PATTERNS];
	if (!patterns->size)
		return;
	code->lists[APP_PATTERNS].size = 0;
	buffer_put(&code->lists[APP_PATTERNS], patterns->data, patterns->size);
}

void app_code_free(struct app_code *code)
{
	for (int list = 0; list < APP_LIST_COUNT; list++)
		buffer_free(&code->lists[list]);
	map_free(&code->listed);
}

static bool is_in_family(const char *name, const char *const *families, size_t count)
{
	size_t length = strcspn(name, ".");
	for (size_t i = 0; i < count; i++)
		if (strncasecmp(name, families[i], length) == 0 && !families[i][length])
			return true;
	return false;
}

static enum assembly_role role_without_patterns(const struct app_code *code, struct simple_name name)
{
	// The lists of a trace's processes are joined, and what one builds, another may have as a package.
	if (map_get(&code->listed, key_of(APP_PROJECTS, name)))
		return ASSEMBLY_APP;
	if (map_get(&code->listed, key_of(APP_PACKAGES, name)))
		return ASSEMBLY_LIBRARY;
	if (is_in_family(name.text, framework_families, ARRAY_SIZE(framework_families)))
		return ASSEMBLY_FRAMEWORK;
	if (is_in_family(name.text, package_families, ARRAY_SIZE(package_families)))
		return ASSEMBLY_LIBRARY;
	return ASSEMBLY_APP; // Also a plug-in, which the app's .deps.json does not list.
}

enum assembly_role app_code_role(const struct app_code *code, const char *file)
{
	struct simple_name name = simple_name_of(file), pattern;
	if (!*name.text || *name.text == '[' || *name.text == '?')
		return ASSEMBLY_FRAMEWORK;
	enum assembly_role role = role_without_patterns(code, name);
	const struct buffer *patterns = &code->lists[APP_PATTERNS];
	if (!patterns->size)
		return role;
	for (const char *at = (const char *)patterns->data, *end = at + patterns->size; take_name(&at, end, &pattern);)
		if (fnmatch(pattern.text, name.text, FNM_CASEFOLD) == 0)
			return ASSEMBLY_APP;
	return role == ASSEMBLY_APP ? ASSEMBLY_LIBRARY : role;
}
