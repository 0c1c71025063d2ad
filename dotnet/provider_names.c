#include "dotnet/provider_names.h"

#include <strings.h>

#include "nettrace-format/schema.h"

static const char *const well_known[] = {
	PROVIDER_RUNTIME,
	PROVIDER_RUNDOWN,
	PROVIDER_RUNTIME_PRIVATE,
	PROVIDER_SAMPLER,
	"Microsoft-AspNetCore-Server-Kestrel",
	"Microsoft-Diagnostics-DiagnosticSource",
	"Microsoft-Extensions-DependencyInjection",
	"Microsoft-Extensions-Logging",
	"Microsoft.AspNetCore.Hosting",
	"Microsoft.AspNetCore.Http.Connections",
	"Microsoft.Data.SqlClient.EventSource",
	"Microsoft.EntityFrameworkCore",
	"System.Buffers.ArrayPoolEventSource",
	"System.Collections.Concurrent.ConcurrentCollectionsEventSource",
	"System.Data.DataCommonEventSource",
	"System.Diagnostics.Eventing.FrameworkEventSource",
	"System.Diagnostics.Metrics",
	"System.Net.Http",
	"System.Net.NameResolution",
	"System.Net.Security",
	"System.Net.Sockets",
	"System.Runtime",
	"System.Threading.Tasks.Parallel.EventSource",
	"System.Threading.Tasks.TplEventSource",
};

const char *provider_name_canonical(const char *typed)
{
	for (size_t i = 0; i < ARRAY_SIZE(well_known); i++)
		if (strcasecmp(typed, well_known[i]) == 0)
			return well_known[i];
	return typed;
}
