#include "dotnet/providers.h"
#include "nettrace-format/schema.h"

// With this keyword, Start and Stop events carry activity ids.
#define ACTIVITY_IDS "System.Threading.Tasks.TplEventSource:0x80:4"

#define COMMAND_PROPERTIES                                                                               \
	"Command.Connection.ServerVersion;Command.CommandTimeout;Command.CommandType;"                   \
	"Command.Connection.ConnectionString;Command.Connection.Database;Command.Connection.DataSource;" \
	"Command.Connection.PacketSize"
#define SQL_CLIENT "SqlClientDiagnosticListener/System.Data.SqlClient."
#define EF_CORE "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."

// clang-format off
#define DATABASE_FILTER \
	SQL_CLIENT "WriteCommandBefore@Activity1Start:-Command;Command.CommandText;ConnectionId;Operation;" \
		COMMAND_PROPERTIES "\r\n" \
	SQL_CLIENT "WriteCommandAfter@Activity1Stop:\r\n" \
	EF_CORE "CommandExecuting@Activity2Start:-Command.CommandText;Command;ConnectionId;IsAsync;" \
		"Command.Connection.ClientConnectionId;" COMMAND_PROPERTIES "\r\n" \
	EF_CORE "CommandExecuted@Activity2Stop:"
// clang-format on

const struct recording_profile profiles[] = {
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
		// Not the allocationsampling keyword: only .NET 10 has it, and it turns off the ticks that viewers use.
		.name = "allocations",
		.description = "The type and stack of one allocation in about every 100 KB, and garbage collections",
		.providers = PROVIDER_RUNTIME ":0x1:5",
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
		.name = "network",
		.description = "HTTP, DNS, TLS, sockets and ASP.NET Core requests, as activities; records URLs",
		.providers = "System.Net.Http:*:4,System.Net.NameResolution:*:4,System.Net.Security:*:4,"
			     "System.Net.Sockets:*:4,Microsoft.AspNetCore.Hosting:*:4,"
			     "Microsoft-AspNetCore-Server-Kestrel:*:4," ACTIVITY_IDS,
	},
	{
		.name = "database",
		.description = "ADO.NET and Entity Framework commands; records SQL text and connection strings",
		.providers = ACTIVITY_IDS ",Microsoft-Diagnostics-DiagnosticSource:0x3:5:"
					  "FilterAndPayloadSpecs=\"" DATABASE_FILTER "\"",
	},
	{
		.name = "counters",
		.description = "The System.Runtime counters, each second",
		.providers = "System.Runtime:0:4:EventCounterIntervalSec=1",
	},
};

const size_t profile_count = ARRAY_SIZE(profiles);
