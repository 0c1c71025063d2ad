#include "dotnet/providers.h"
#include "events/request_events.h"
#include "nettrace-format/schema.h"

// With this keyword, Start and Stop events carry activity ids.
#define ACTIVITY_IDS PROVIDER_TASKS ":0x80:4"

// Each line of DiagnosticSource's filter makes an event of a source's. Its "-" leaves out all that is not listed,
// such as a query's result. events/activities.c pairs by the ids, and events/redactor.c needs Command before its text.
// clang-format off
#define COMMAND_PROPERTIES \
	"ConnectionId;Command;Command.CommandText;Command.CommandTimeout;Command.CommandType;" \
	"Command.Connection.Database;Command.Connection.DataSource;Command.Connection.PacketSize"
#define SQL_CLIENT(space, event) "SqlClientDiagnosticListener/" space ".Data.SqlClient.WriteCommand" event
#define SQL_CLIENT_FILTER(space, properties) \
	SQL_CLIENT(space, "Before") "@Activity1Start:-OperationId;Operation;" properties "\r\n" \
	SQL_CLIENT(space, "After") "@Activity1Stop:-OperationId\r\n" \
	SQL_CLIENT(space, "Error") "@Activity1Stop:-OperationId\r\n"
#define EF_CORE "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command.Command"
#define EF_CORE_FILTER(properties) \
	EF_CORE "Executing@Activity2Start:-CommandId;IsAsync;Command.Connection.ClientConnectionId;" properties "\r\n" \
	EF_CORE "Executed@Activity2Stop:-CommandId;Duration\r\n" \
	EF_CORE "Error@Activity2Stop:-CommandId;Duration\r\n" \
	EF_CORE "Canceled@Activity2Stop:-CommandId;Duration\r\n"
// Npgsql.Sql has a command's text, and only its span tells which stop is whose. Any sampling but Propagate would make
// the application's own tracing export spans that it had chosen to drop.
#define NPGSQL_FILTER "[AS]Npgsql/-Propagate:-SpanId;Status"
// HttpClient's own events lack the method, and an id that .NET 10 does not repeat. Unlike HttpRequestOut, these two start
// no span, so the application sends the same headers.
#define HTTP_FILTER \
	"HttpHandlerDiagnosticListener/System.Net.Http.Request:-LoggingRequestId;Request.Method.Method;" \
	"Host=Request.RequestUri.Authority;Path=Request.RequestUri.AbsolutePath\r\n" \
	"HttpHandlerDiagnosticListener/System.Net.Http.Response:-LoggingRequestId;Response.StatusCode"
#define DATABASE_PROVIDERS(properties) \
	ACTIVITY_IDS "," PROVIDER_NPGSQL ":0:4," PROVIDER_DIAGNOSTIC_SOURCE ":0x2:5:FilterAndPayloadSpecs=\"" \
	SQL_CLIENT_FILTER("System", properties) SQL_CLIENT_FILTER("Microsoft", properties) \
	EF_CORE_FILTER(properties) NPGSQL_FILTER "\""
// clang-format on

const struct recording_profile profiles[] = {
	{
		.name = "triage",
		.description = "All that rec-trace diagnose needs, cheap enough for a loaded service",
		// Collections, modules, contention, the pool and tiering. side_sessions.c adds the rest.
		.providers = PROVIDER_RUNTIME ":0x1000014009:4",
		.kernel_sources = KERNEL_WAITS | KERNEL_FILE_IO,
		.includes = "cpu-sampling,counters",
	},
	{
		.name = "dotnet-common",
		.description =
			"Garbage collections, exceptions, assembly loads, the thread pool and tiered compilation",
		.providers = PROVIDER_RUNTIME ":0x100003801D:4",
	},
	{
		.name = "cpu-sampling",
		.description = "Stacks of running threads",
		.kernel_sources = KERNEL_CPU_SAMPLES,
	},
	{
		.name = "thread-time",
		.description = "Stacks of waiting threads, and how long they wait",
		.kernel_sources = KERNEL_WAITS,
	},
	{
		.name = "io",
		.description = "Files by path and sockets by peer: operations, bytes, latency, and sampled stacks",
		.kernel_sources = KERNEL_FILE_IO | KERNEL_SOCKET_IO,
	},
	{
		.name = "disk-io",
		.description = "Each request to a disk: device, bytes, latency, and the stack that made it",
		.kernel_sources = KERNEL_DISK_IO,
	},
	{
		.name = "syscalls",
		.description = "Each system call: name, arguments, result, duration and stack",
		.kernel_sources = KERNEL_SYSTEM_CALLS,
	},
	{
		.name = "gc-collect",
		.description = "Garbage collections alone, at very low cost",
		.providers = PROVIDER_RUNTIME ":0x1:4," PROVIDER_RUNTIME_PRIVATE ":0x1:4",
	},
	{
		.name = "gc-verbose",
		.description = "Garbage collections, sampled allocations, handles and exceptions",
		.providers = PROVIDER_RUNTIME ":0x8003:5",
	},
	{
		// .NET 10 knows the high keyword, and sends AllocationSampled in place of AllocationTick.
		.name = "allocations",
		.description = "The type and stack of one allocation in about every 100 KB, and garbage collections",
		.providers = PROVIDER_RUNTIME ":0x80000000001:5",
	},
	{
		// SESSION_OBJECTS has the rest.
		.name = "leaks",
		.description =
			"Which sampled .NET objects stay alive through collections, with their allocating stacks",
		.providers = PROVIDER_RUNTIME ":0x1:4",
	},
	{
		.name = "native-leaks",
		.description = "A sample of the blocks from malloc and mmap, with their stacks, and which are freed",
		.kernel_sources = KERNEL_NATIVE_BLOCKS,
		.includes = "counters",
	},
	{
		.name = "benchmark",
		.description = "CPU samples and BenchmarkDotNet's iterations, for --benchmark",
		.providers = "BenchmarkDotNet.EngineEventSource:*:4",
		.includes = "cpu-sampling,dotnet-common",
	},
	{
		.name = "build",
		.description = "CPU samples and MSBuild's projects, targets and tasks, for the verb spans",
		.providers = PROVIDER_BUILD ":0x1:4," ACTIVITY_IDS,
		.includes = "cpu-sampling",
	},
	{
		.name = "contention",
		.description = "Waits for locks and, from .NET 9, for wait handles",
		.providers = PROVIDER_RUNTIME ":0x40000004000:5",
	},
	{
		.name = "exceptions",
		.description = "Each exception, where it is thrown and where it is caught",
		.providers = PROVIDER_RUNTIME ":0x8000:4",
	},
	{
		.name = "jit",
		.description = "Each method that is compiled, with its time and tier, and module loads",
		.providers = PROVIDER_RUNTIME ":0x1000000018:5",
	},
	{
		// Assemblies as they are sought and loaded, and compilations.
		.name = "startup",
		.description = "All that rec-trace startup needs, from exec to the first reply",
		.providers = PROVIDER_RUNTIME ":0x1C:5," PROVIDER_HOSTING ":0:4," ACTIVITY_IDS,
		.includes = "cpu-sampling,thread-time",
	},
	{
		// With Kestrel's events, a request would lie within its connection, where .NET 10 repeats activity ids.
		.name = "requests",
		.description =
			"ASP.NET Core requests with route, status and trace id; their CPU samples and outgoing calls",
		.providers = ACTIVITY_IDS ",System.Net.Http:0x1:4," PROVIDER_DIAGNOSTIC_SOURCE
					  ":0x2:4:FilterAndPayloadSpecs=\"" REQUEST_FILTER "\r\n" HTTP_FILTER "\"",
		.includes = "cpu-sampling,database",
	},
	{
		// Awaits of tasks; tasks that begin, join and end; and each run of one, which alone shows a ValueTask.
		// The pool's queue tells who woke a method.
		.name = "async",
		.description = "Each await, and who awaits whom; CPU samples. A flood of awaits is sampled",
		.providers = PROVIDER_TASKS ":0xBB:5," PROVIDER_FRAMEWORK ":0x10:5",
		.includes = "cpu-sampling",
	},
	{
		.name = "network",
		.description =
			"HTTP, DNS, TLS, sockets and ASP.NET Core requests, as activities; URLs lose their queries",
		.providers = "System.Net.Http:*:4,System.Net.NameResolution:*:4,System.Net.Security:*:4,"
			     "System.Net.Sockets:*:4,Microsoft.AspNetCore.Hosting:*:4,"
			     "Microsoft-AspNetCore-Server-Kestrel:*:4," ACTIVITY_IDS,
	},
	{
		.name = "database",
		.description =
			"The commands of Npgsql, SqlClient and Entity Framework, with their SQL but not its values",
		.providers = DATABASE_PROVIDERS(COMMAND_PROPERTIES),
		.providers_with_secrets = DATABASE_PROVIDERS(COMMAND_PROPERTIES ";Command.Connection.ConnectionString"),
	},
	{
		.name = "counters",
		.description = "The System.Runtime counters, each second",
		.providers = "System.Runtime:0:4:EventCounterIntervalSec=1",
	},
};

const size_t profile_count = ARRAY_SIZE(profiles);
_Static_assert(ARRAY_SIZE(profiles) <= 32, "a set of profiles is kept in 32 bits");
