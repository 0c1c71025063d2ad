#include "events/gap_kinds.h"

#include "events/task_events.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" // A row names only the flags that it sets.

#define WHAT_A_PROVIDER_IS                                                                              \
	"A provider is an EventSource: for an ActivitySource give --spans {provider}, and for a Meter " \
	"--meters {provider}."

// clang-format off
const struct gap_kind_info gap_kinds[GAP_KIND_COUNT] = {
	[GAP_RUNTIME_STOPPED] = {
		"runtime-stopped", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"No .NET events or method names came from {processes} while stopped by a signal or a debugger; kill"
		" -CONT resumes a process.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_SILENT] = {
		"runtime-silent", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime did not answer in time in {processes}, so events and method names may be missing;"
		" it may be frozen, starved of CPU or held by another tool.",
		.is_uncounted = true,
	},
	[GAP_SOCKET_SEARCH_STUCK] = {
		"socket-search-stuck", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The search for a .NET diagnostics socket got stuck in {processes}, so runtime events may be "
		"missing; a file system that it uses, or its TMPDIR, does not answer.",
		.is_uncounted = true,
	},
	[GAP_DIAGNOSTICS_DISABLED] = {
		"diagnostics-disabled", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		".NET diagnostics are switched off in {processes}, so there are no runtime events; start it without"
		" DOTNET_EnableDiagnostics=0 and DOTNET_EnableDiagnostics_IPC=0.",
		.is_uncounted = true,
	},
	[GAP_SOCKET_NOT_FOUND] = {
		"socket-not-found", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"No .NET diagnostics socket was found for {processes}, so there are no runtime events; it needs a "
		"writable TMPDIR (or /tmp) when it starts, and the socket there must not be deleted. The names of jitted "
		"methods come through it too. On a read-only root, mount a tmpfs or emptyDir on /tmp, or set "
		"TMPDIR=/dev/shm.",
		.is_uncounted = true,
	},
	[GAP_SOCKET_DENIED] = {
		"socket-denied", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Permission was denied for the .NET diagnostics socket of {processes}; record as root or as that "
		"process's user.",
		.is_uncounted = true,
	},
	[GAP_OPEN_FILES_LIMIT] = {
		"open-files-limit", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The recorder reached its limit on open files, so .NET events and method names may be missing from "
		"{processes}. Raise the hard limit (ulimit -Hn).",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_MISSED] = {
		"runtime-missed", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"No .NET events or method names came from {processes}: the program or the recording ended before the"
		" runtime was reached. "
		"With -- COMMAND a runtime waits for the recorder; for NativeAOT, COMMAND must name its file.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_REACHED_LATE] = {
		"runtime-reached-late", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The first .NET events of {processes} may be missing: the runtime ran before it was reached. "
		"With -- COMMAND a runtime waits for the recorder; for NativeAOT, COMMAND must name its file.",
		.is_uncounted = true,
		.is_passing = true,
	},
	[GAP_RUNTIME_PAUSED] = {
		"runtime-paused", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime was paused at start-up in {processes}, so it gave no events. One with "
		"DOTNET_DefaultDiagnosticPortSuspend=1 is resumed if you record it with --pid; one with "
		"DOTNET_DiagnosticPorts waits for the tool behind that port.",
	},
	[GAP_EVENT_SOURCES_OFF] = {
		"event-sources-off", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"There are no counters or EventSource events from {processes}, built with EventSourceSupport=false."
		" Set System.Diagnostics.Tracing.EventSource.IsSupported to true in its runtimeconfig.json and "
		"restart it; a trimmed application must be built again.",
	},
	[GAP_AOT_WITHOUT_EVENTS] = {
		"aot-without-events", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"There are no .NET events from {processes}: a NativeAOT program gives them only if it was built with "
		"<EventSourceSupport>true</EventSourceSupport>.",
		.is_uncounted = true,
	},
	[GAP_AOT_EVENTS_WITHOUT_STACKS] = {
		"aot-events-without-stacks", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET events of {processes} have no stacks, because a NativeAOT runtime collects none. CPU "
		"samples and --off-cpu have stacks, and show where it allocates, throws and waits.",
	},
	[GAP_COUNTERS_AT_APP_INTERVAL] = {
		"counters-at-app-interval", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The counters of {processes} come at the interval of another listener, which a shorter one would "
		"change for good. To ask for each second even so, give --providers "
		"System.Runtime:0:4:EventCounterIntervalSec=1.",
	},
	[GAP_SPAN_SEARCH_CUT] = {
		"spans-search-cut", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"A prefix in --spans may miss sources of {processes}, whose assemblies could not be read in time or "
		"have too many such names. Give a longer prefix, or whole names.",
	},
	[GAP_CONNECTION_BROKEN] = {
		"connection-broken", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime hung up or sent malformed data in {processes}, so later events and method names "
		"are missing.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_TOO_OLD] = {
		"runtime-too-old", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The runtime is older than .NET 6 in {processes}, so there are no runtime events; start it with "
		"COMPlus_PerfMapEnabled=1 for method names.",
		.is_uncounted = true,
	},
	[GAP_SESSION_REFUSED] = {
		"session-refused", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"A .NET event session could not be started in {processes}; a runtime allows 64 sessions, and 64 KB "
		"of provider names and arguments.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_LACKS_USER_EVENTS] = {
		"runtime-lacks-user-events", GAP_LIST_BY_PROCESS, SOURCE_USER_EVENTS,
		"No .NET events came from {processes}, where user_events could not be used (it needs .NET 10); "
		"--dotnet-transport auto records them.",
		.is_uncounted = true,
	},
	[GAP_PERF_MAP_UNAVAILABLE] = {
		"perf-map-unavailable", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The perf map could not be switched on in {processes} (it needs .NET 8, a writable /tmp and no "
		"jitdump), so method events gave the names.",
	},
	[GAP_PERF_MAP_PATH_TAKEN] = {
		"perf-map-path-taken", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The perf map was not switched on in {processes}, so method events gave the names: its perf-PID.map"
		" or perfinfo-PID.map is a link, a special file or another user's, and the runtime would overwrite "
		"it. Remove that from its /tmp.",
	},
	[GAP_METHOD_EVENTS_LOST] = {
		"method-events-lost", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Some method events were lost in {processes}, so jitted frames may lack names.",
	},
	[GAP_SESSION_RESTARTED] = {
		"session-restarted", GAP_LIST_BY_PROCESS, SOURCE_USER_EVENTS,
		"The .NET event session was restarted in {processes} to recover lost metadata, and events in the "
		"gap are missing; a larger --buffersize or --dotnet-transport stream avoids that.",
		.is_uncounted = true,
	},
	[GAP_RECORDER_SUSPENDED] = {
		"recorder-suspended", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"While the recorder was suspended, .NET events may have been missed in {processes}.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_DIED] = {
		"runtime-died", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		".NET events may be missing from {processes}: it crashed, was killed or called exec, and a runtime "
		"sends its stream only every 100 ms. Through user_events (.NET 10), events do not wait.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_DIED_WITH_LARGE_EVENTS] = {
		"runtime-died-with-large-events", GAP_LIST_BY_PROCESS, SOURCE_USER_EVENTS,
		".NET events of over 8 KB may be missing from {processes}: it crashed, was killed or called exec, "
		"and a runtime sends such events only every 100 ms.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_BUFFER_FULL] = {
		"runtime-buffer-full", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Events came faster than the .NET runtime could send them in {processes}, and it does not count all"
		" that it drops. Give a larger --buffersize (each thread that writes takes 100 KB), or record fewer.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_BUFFER_CUT] = {
		"runtime-buffer-cut", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime's buffer filled up in {processes}, and it does not count all that it drops. The "
		"buffer gets at most half of the process's free memory: raise its limit, or record fewer events.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_BUFFER_SHRUNK] = {
		"runtime-buffer-shrunk", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		".NET events may be missing from {processes}: it neared its memory limit, so its event session was "
		"restarted with a smaller buffer. Raise the limit, or record fewer events.",
		.is_uncounted = true,
	},
	[GAP_OBJECTS_NOT_FOLLOWED] = {
		"objects-not-followed", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Sampled objects of {processes} could not be followed, since events were lost or memory was short. A "
		"leak may seem smaller than it is. Give a larger --buffersize, or the recorder more memory.",
	},
	[GAP_EVENTS_TOO_LARGE] = {
		"events-too-large", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Events were lost in {processes} because they were over 64 KB, the most that a .NET runtime sends "
		"to any tool. Shorten their text to 32,000 characters.",
	},
	[GAP_USER_EVENTS_ALONE] = {
		"user-events-alone", GAP_LIST_BY_PROCESS, SOURCE_USER_EVENTS,
		"If {processes} wrote events of over 8 KB, user_events dropped them uncounted; --dotnet-transport "
		"auto records them.",
		.is_uncounted = true,
	},
	[GAP_RUNTIME_SLOW] = {
		"runtime-slow", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime did not answer in time in {processes}, so method names may be missing; it may be "
		"starved of CPU or held by another tool.",
	},
	[GAP_IL_MAPS_LOST] = {
		"il-maps-lost", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Some IL maps of {processes} were malformed or came during a flood of events, so those methods have"
		" no source lines.",
	},
	[GAP_SESSION_CUT_SHORT] = {
		"session-cut-short", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"The .NET runtime did not end its session in time in {processes}, so its last events may be "
		"missing.",
		.is_uncounted = true,
	},

	[GAP_USER_EVENTS_UNAVAILABLE] = {
		"user-events-unavailable", GAP_LIST_SINGLY, SOURCE_USER_EVENTS,
		".NET events came through the EventPipe stream, whose stacks hold managed frames only: {cause}.",
	},
	[GAP_USER_EVENTS_NOT_OPENED] = {
		"user-events-not-opened", GAP_LIST_SINGLY, SOURCE_USER_EVENTS,
		".NET events came through streams: {cause}.{remedy}",
	},
	[GAP_USER_EVENTS_BACKED_UP] = {
		"user-events-backed-up", GAP_LIST_SINGLY, SOURCE_USER_EVENTS,
		"user_events dropped {count} .NET event{s} that the stream then delivered, with managed frames only."
		" It drops those of over 8 KB, and what overflows --buffersize.",
	},
	[GAP_PROC_READ_STUCK] = {
		"proc-read-stuck", GAP_LIST_SINGLY, SOURCE_STREAM,
		"A read of /proc never returned, so later .NET events and method names are missing.",
		.is_uncounted = true,
	},
	[GAP_PROVIDER_NOT_REACHED] = {
		"provider-not-reached", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events: no .NET process was reached.",
	},
	[GAP_PROVIDER_WITHOUT_KEYWORDS] = {
		"provider-without-keywords", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events. " WHAT_A_PROVIDER_IS
		" If it is an EventSource, its name's case matters, keywords 0 select only events that have no keyword, "
		"and a * before the name selects all. A runtime also drops each event of over 64 KB.",
	},
	[GAP_PROVIDER_IDLE] = {
		"provider-idle", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events: nothing happened that keywords {keywords} select at level "
		"{level}, unless the event was over 64 KB, which a runtime drops.",
	},
	[GAP_PROVIDER_SILENT_AT_LEVEL] = {
		"provider-silent-at-level", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events. " WHAT_A_PROVIDER_IS
		" If it is an EventSource, its name's case matters, and its events may have a level above {level}."
		"{remedy} A runtime also drops each event of over 64 KB.",
	},
	[GAP_PROVIDER_SILENT] = {
		"provider-silent", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events. " WHAT_A_PROVIDER_IS
		" If it is an EventSource, its name's case matters.{remedy} A runtime also drops each event of over 64 KB.",
	},
	[GAP_PROVIDER_SILENT_WITH_LOSS] = {
		"provider-silent-with-loss", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Provider {provider} gave no events. They may be among those that are missing; if not, check its "
		"name, whose case matters. " WHAT_A_PROVIDER_IS,
	},
	[GAP_METERS_SERIES_LIMIT] = {
		"meters-series-limit", GAP_LIST_SINGLY, SOURCE_STREAM,
		"The meters of process {pid} reached the limit of {count} series, so later ones are "
		"missing{when}. Name fewer meters, or raise --max-time-series.",
	},
	[GAP_METERS_HISTOGRAM_LIMIT] = {
		"meters-histogram-limit", GAP_LIST_SINGLY, SOURCE_STREAM,
		"The meters of process {pid} reached the limit of {count} histogram{s}, one for each set of tags, so "
		"later ones are missing{when}. Raise --max-histograms, or give --meters 'METER\\INSTRUMENT'.",
	},
	[GAP_METERS_SHARED] = {
		"meters-shared", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Another tool was reading the meters of process {pid}, so its settings hold: a reading every {peak_ms} "
		"ms, of at most {total} series and {count} histogram{s}.",
	},
	[GAP_METERS_TAKEN] = {
		"meters-taken", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Another tool was reading the meters of {processes} without sharing them, as dotnet-counters collect "
		"does. The trace has only those that it asked for too; for others, stop it and record again.",
	},
	[GAP_METERS_REFUSED_TOOL] = {
		"meters-refused-tool", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Another tool asked for the meters of {processes} while they were recorded, and the runtime turned it "
		"away: it does not share them, as dotnet-counters collect, or it wants another interval or other limits. "
		"Start such a tool first.",
	},
	[GAP_METERS_ASKED_LATE] = {
		"meters-asked-late", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Some meters of {processes} were not yet counting: before .NET 9, their whole names must be found out "
		"first. Give those to --meters if the first measurements matter.",
	},
	[GAP_METERS_OF_OLD_RUNTIME] = {
		"meters-old-runtime", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Before .NET 8, as in {processes}, meters need their whole names in the right case, serve one tool at a "
		"time, and have no counts in their histograms.",
	},
	[GAP_METERS_FAILED] = {
		"meters-failed", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Reading the meters of {processes} threw an exception, so values may be missing. rec-trace events "
		"--event System.Diagnostics.Metrics shows it.",
	},
	[GAP_METERS_SILENT] = {
		"meters-silent", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Meter {subject} gave no values: no process has it, nothing was measured, or the process ended before "
		"the first --meter-interval had passed. rec-trace metrics lists the meters that there were. EventCounters, such as "
		"System.Runtime's before .NET 9, are no Meter: see --profile counters.",
	},
	[GAP_METERS_NOT_REACHED] = {
		"meters-not-reached", GAP_LIST_SINGLY, SOURCE_STREAM,
		"Meter {subject} gave no values: no .NET process was reached.",
	},
	[GAP_CONTEXTS_WITHOUT_BPF] = {
		"contexts-without-bpf", GAP_LIST_SINGLY, SOURCE_CPU,
		"CPU samples and waits belong to no request or activity, because only the BPF sampler can tell which.",
	},
	[GAP_CONTEXTS_NOT_FOUND] = {
		"contexts-not-found", GAP_LIST_BY_PROCESS, SOURCE_CPU,
		"The CPU samples and waits of {processes} belong to no request or activity, because the runtime's "
		"threads could not be read. That takes CoreCLR, not NativeAOT, and root or CAP_SYS_PTRACE.",
	},
	[GAP_SPANS_NOT_REACHED] = {
		"spans-not-reached", GAP_LIST_SINGLY, SOURCE_STREAM,
		"--spans {subject} gave no span, because no .NET process with EventSources was reached.",
	},
	[GAP_MADE_SPANS] = {
		"made-spans", GAP_LIST_SINGLY, SOURCE_STREAM,
		"The app's own tracing sampled no span of {subject}. If it does not listen to that source, the spans "
		"existed only while recording, and the calls and spans within them had a parent that is not sampled.",
	},
	[GAP_MADE_SPANS_OF_ALL] = {
		"made-spans-of-all", GAP_LIST_SINGLY, SOURCE_STREAM,
		"--spans '*' also made the spans of sources that the app's own tracing leaves out, so that may have "
		"dropped the spans within them while recording. Name the sources, or give a prefix.",
	},
	[GAP_SPANS_SILENT] = {
		"spans-silent", GAP_LIST_SINGLY, SOURCE_STREAM,
		"--spans {subject} gave no span: none started, or no ActivitySource has that name, whose case matters "
		"before .NET 9. It is the name in new ActivitySource(...), not a span's. An EventSource belongs in "
		"--providers.",
	},
	[GAP_SPANS_OF_PREFIX_SILENT] = {
		"spans-of-prefix-silent", GAP_LIST_SINGLY, SOURCE_STREAM,
		"--spans {subject} gave no span: none started, or no ActivitySource has such a name. A prefix finds "
		"the names that are written in the app's assemblies, so give a name that the app puts together in full.",
	},
	[GAP_NO_DATABASE_COMMANDS] = {
		"no-database-commands", GAP_LIST_SINGLY, SOURCE_STREAM,
		"--profile database saw no command. It knows Npgsql, SqlClient and Entity Framework Core; for another"
		" driver, name its EventSource in --providers.",
	},

	[GAP_REQUESTS_SAMPLED] = {
		"requests-sampled", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Requests and their calls came so fast in {processes} that they were sampled in short windows, "
		"in which a saturated service is slower. Counts are estimates, and latencies are those of the windows. "
		"--profile triage,requests records every one, at a higher cost.",
	},
	[GAP_EXCEPTIONS_SAMPLED] = {
		"exceptions-sampled", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Exceptions came so fast in {processes} that they were sampled, and their counts are estimates. "
		"--profile triage,exceptions records every one, at a higher cost.",
	},
	[GAP_ALLOCATIONS_SAMPLED] = {
		"allocations-sampled", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Allocations came so fast in {processes} that they were sampled only for a part of the time. "
		"--profile triage,allocations samples throughout, at a higher cost.",
	},
	[GAP_AWAITS_SAMPLED] = {
		"async-sampled", GAP_LIST_BY_PROCESS, SOURCE_STREAM,
		"Awaits came so fast in {processes} that they were recorded only for a part of the time, and their "
		"totals are estimates. To record every one, at a higher cost, add --providers " PROVIDER_TASKS ":0xBB:5.",
	},
	[GAP_WAITS_SAMPLED] = {
		"waits-sampled", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Waits came so fast{when} that those under 10 ms were sampled, and their totals are estimates. "
		"--off-cpu records every one, at a higher cost.",
	},
	[GAP_FILE_IO_SAMPLED] = {
		"file-io-sampled", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"No file was in use among many calls on sockets or pipes, so files were watched only now and then{when}, and "
		"after each wait for a disk. --profile triage,io watches them throughout, at a higher cost.",
	},

	[GAP_LOST_IN_KERNEL] = {
		"lost-in-kernel", GAP_LIST_AS_TOTAL, SOURCE_RECORDER,
		"Events came faster than they were read, unless another note tells why the kernel dropped them. Give"
		" a larger --buffersize, or record fewer.",
	},
	[GAP_LOST_IN_RUNTIME] = {
		"lost-in-runtime", GAP_LIST_AS_TOTAL, SOURCE_RECORDER,
		"The .NET runtime dropped events before it could send them.",
	},
	[GAP_LOST_IN_RECORDER] = {
		"lost-in-recorder", GAP_LIST_AS_TOTAL, SOURCE_RECORDER,
		"The recorder dropped events: its output was slow or full, its memory ran short, or their layout never"
		" arrived.",
	},
	[GAP_LATE_EVENTS] = {
		"late-events", GAP_LIST_AS_TOTAL, SOURCE_RECORDER,
		"{count} event{s} came late. rec-trace shows their true times; PerfView and other readers show each at the "
		"time at which it was written, so their pauses and durations may be wrong.",
	},

	[GAP_SUSPENDED] = {
		"suspended", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The recorder was suspended{when}, and read no buffers meanwhile.",
	},
	[GAP_OUTPUT_STALLED] = {
		"output-stalled", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The output fell behind{when}, so events were dropped. Write to a faster disk or reader, or record "
		"fewer events.",
	},
	[GAP_OUTPUT_FAILED] = {
		"output-failed", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The trace ended early, and has no events{when}: {cause}.",
	},

	[GAP_KERNEL_TIME_HIDDEN] = {
		"kernel-time-hidden", GAP_LIST_SINGLY, SOURCE_CPU,
		"Time in the kernel is missing from the samples, because this user may not see it. Run with sudo, "
		"or set kernel.perf_event_paranoid to 1.",
	},
	[GAP_PERF_UNAVAILABLE] = {
		"perf-unavailable", GAP_LIST_SINGLY, SOURCE_CPU,
		"The trace has .NET events only: {cause}.{remedy}",
	},
	[GAP_BPF_UNAVAILABLE] = {
		"bpf-unavailable", GAP_LIST_SINGLY, SOURCE_CPU,
		"The perf sampler was used, whose deep stacks are approximate or truncated: {cause}.{remedy}",
	},
	[GAP_RINGS_OVER_BUFFERSIZE] = {
		"rings-over-buffersize", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The kernel's buffers took {kb} KB, which is more than --buffersize: they cannot be smaller for "
		"these events on {count} CPUs.",
	},
	[GAP_SAMPLE_RINGS_SHRUNK] = {
		"sample-rings-shrunk", GAP_LIST_SINGLY, SOURCE_CPU,
		"The limit on locked memory shrank each CPU's sample buffer to {kb} KB. If samples were lost, raise"
		" it (ulimit -l) or grant CAP_IPC_LOCK.",
	},
	[GAP_TRACEPOINTS_REFUSED] = {
		"tracepoints-refused", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{count} of the {total} events that a wildcard chose were left out. For one, {cause}.",
	},
	[GAP_TRACEPOINTS_SLOW_TO_CLOSE] = {
		"tracepoints-slow-to-close", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The kernel takes up to a tenth of a second to release each of the {count} events. That goes on in "
		"the background, as the process 'rec-trace close'. For all system calls, --profile syscalls costs "
		"less.",
	},
	[GAP_SAMPLE_RATE_LOWERED] = {
		"sample-rate-lowered", GAP_LIST_SINGLY, SOURCE_CPU,
		"Samples were taken {count} times a second, because kernel.perf_event_max_sample_rate is {total}, "
		"and the kernel stops a timer that nears it. Raise it for more samples.",
	},

	[GAP_SAMPLES_THROTTLED] = {
		"samples-throttled", GAP_LIST_SINGLY, SOURCE_CPU,
		"The kernel throttled the CPU samples{when}, so CPU times are too low. Lower --frequency, or raise "
		"kernel.perf_event_max_sample_rate, which the kernel lowers by itself.",
		.is_uncounted = true,
	},
	[GAP_SAMPLES_SKIPPED] = {
		"samples-skipped", GAP_LIST_SINGLY, SOURCE_CPU,
		"The kernel skipped CPU samples while a target ran another tool's BPF program or changed a BPF map, "
		"so CPU times are too low. --sampler perf gets those samples.",
		.is_uncounted = true,
		.is_passing = true,
	},
	[GAP_CLOCK_EVENTS_THROTTLED] = {
		"clock-events-throttled", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The kernel throttled {subject}{when}, so some of its events are missing. Give it a longer period, "
		"or raise kernel.perf_event_max_sample_rate.",
		.is_uncounted = true,
	},
	[GAP_TRACEPOINT_HIDDEN] = {
		"tracepoint-hidden", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Events of {subject} may be missing{when}: another tool has a BPF program on it, which can hide "
		"them, and {cause}. `bpftool perf` lists such programs.",
		.is_uncounted = true,
	},
	[GAP_PRIVILEGED_PROGRAM_HIDDEN] = {
		"privileged-program-hidden", GAP_LIST_BY_PROCESS, SOURCE_PROCESSES,
		"The kernel gave no samples or events of {processes}: it hides a setuid, setgid, setcap or "
		"unreadable program, and its children, from this user. Run with sudo.",
		.is_uncounted = true,
	},
	[GAP_PRIVILEGED_PROGRAM_LATE] = {
		"privileged-program-late", GAP_LIST_BY_PROCESS, SOURCE_KERNEL_EVENTS,
		"Kernel events are missing for {processes}: the exec of a setuid, setgid or setcap program ends "
		"them, and they had to be opened again. Give that program as COMMAND itself, or record its --cgroup.",
		.is_uncounted = true,
		.is_passing = true,
	},
	[GAP_NEW_TARGET_HIDDEN] = {
		"new-target-hidden", GAP_LIST_BY_PROCESS, SOURCE_PROCESSES,
		"The kernel gave no samples or events of {processes}: this user can sample only the targets that were "
		"there at the start. Run with sudo.",
		.is_uncounted = true,
	},
	[GAP_NEW_TARGET_LATE] = {
		"new-target-late", GAP_LIST_BY_PROCESS, SOURCE_KERNEL_EVENTS,
		"The first kernel events of {processes} are missing, because it became a target during the recording.",
		.is_uncounted = true,
	},
	[GAP_NEW_THREADS_MISSED] = {
		"new-threads-missed", GAP_LIST_SINGLY, SOURCE_PROCESSES,
		"Threads that started while the recording was set up may have no samples or events. Run with sudo, "
		"or record again.",
		.is_uncounted = true,
	},
	[GAP_CPUS_REACHED_LATE] = {
		"cpus-reached-late", GAP_LIST_SINGLY, SOURCE_PROCESSES,
		"CPU {subject} came online, and what ran there{when} may be missing.",
		.is_uncounted = true,
	},
	[GAP_CPU_ADDED] = {
		"cpu-added", GAP_LIST_SINGLY, SOURCE_PROCESSES,
		"CPU {count} came online during the recording, and some or all of what ran on it{when} was not "
		"recorded: {cause}.{remedy}",
		.is_uncounted = true,
	},
	[GAP_BPF_PROGRAMS_SKIPPED] = {
		"bpf-programs-skipped", GAP_LIST_SINGLY, SOURCE_PROCESSES,
		"The kernel skipped {count} run{s} of the recorder's BPF programs, so some events may be missing.",
		.is_uncounted = true,
	},
	[GAP_LAST_LOSS_UNREPORTED] = {
		"last-loss-unreported", GAP_LIST_SINGLY, SOURCE_PROCESSES,
		"A buffer was full when the recording ended, and Linux before 6.0 does not tell how many events it "
		"dropped then. Give a larger --buffersize.",
		.is_uncounted = true,
	},

	[GAP_MEMORY_DROPPED_EVENTS] = {
		"memory-dropped-events", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Events were dropped for want of memory{when}, and are counted as lost: the cgroup's memory limit "
		"leaves the recorder {mb} MB. Raise the limit, or record fewer.",
	},
	[GAP_MEMORY_HURRIED_EVENTS] = {
		"memory-hurried-events", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Events were written without waiting for late events or names{when}, for want of memory: the "
		"cgroup's memory limit leaves the recorder {mb} MB.",
	},
	[GAP_MEMORY_CUT_STACKS] = {
		"memory-cut-stacks", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Some stacks are truncated or approximate{when}, for want of memory: the "
		"cgroup's memory limit leaves the recorder {mb} MB.",
	},
	[GAP_MEMORY_LACKED_FOR_NAMES] = {
		"memory-lacked-for-names", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Some generated code has no names or no source lines, for want of memory: the cgroup's memory limit "
		"leaves the recorder {mb} MB.",
	},
	[GAP_MEMORY_LACKED_FOR_FILE] = {
		"memory-lacked-for-file", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Frames in {subject} may lack names, and stacks may end there: its tables do not fit under the "
		"cgroup's memory limit.",
	},
	[GAP_MEMORY_LACKED_FOR_STREAM] = {
		"memory-lacked-for-stream", GAP_LIST_SINGLY, SOURCE_STREAM,
		"A .NET stream was closed for want of memory, so its later events are missing: the cgroup's memory "
		"limit leaves the recorder {mb} MB.",
		.is_uncounted = true,
	},
	[GAP_MEMORY_SHRANK_RINGS] = {
		"memory-shrank-rings", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The cgroup's memory limit shrank the kernel's buffers to {kb} KB for {count} CPUs. If events were "
		"lost or stacks truncated, raise it.",
	},
	[GAP_MEMORY_SHORTENED_RING] = {
		"memory-shortened-ring", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The ring held less than --ring asked for: the cgroup's memory limit leaves the recorder {mb} MB. "
		"Raise the limit, or record fewer events.",
	},
	[GAP_MEMORY_RAN_OUT] = {
		"memory-ran-out", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The recording ended early, so that nothing would be killed at the cgroup's memory limit. Raise the "
		"limit, or record from outside the container.",
	},
	[GAP_MEMORY_FILLED_BY_TRACE] = {
		"memory-filled-by-trace", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The recording ended early: its output is on a tmpfs, which counts against the cgroup's memory limit,"
		" and may take {mb} MB there. Write it to a disk.",
	},
	[GAP_OPEN_FILES_RAN_OUT] = {
		"open-files-ran-out", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The recorder reached its limit of {count} open files, so frames may lack names and stacks may end "
		"early. Raise the hard limit (ulimit -Hn).",
	},

	[GAP_IO_UNAVAILABLE] = {
		"io-unavailable", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"I/O on files and sockets was not recorded: {cause}.{remedy}",
	},
	[GAP_IO_SKIPPED] = {
		"io-skipped", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The kernel did not show {count} of the machine's system calls to the programs that count I/O, so the "
		"totals of files and sockets may be that many operations short.",
	},

	[GAP_ALLOCATOR_NOT_PROBED] = {
		"allocator-not-probed", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The native memory of process {pid} was not recorded: {cause}.{remedy}",
		.is_uncounted = true,
	},
	[GAP_ALLOCATOR_PROBED_LATE] = {
		"allocator-probed-late", GAP_LIST_BY_PROCESS, SOURCE_KERNEL_EVENTS,
		"The first native allocations of {processes} are missing: a new process runs before its probes are set.",
		.is_passing = true,
	},
	[GAP_OTHER_ALLOCATOR] = {
		"other-allocator", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Process {pid} has {subject} in place of the C library's malloc. Its blocks were not recorded, only those "
		"of its calls of mmap that are no reservations.",
	},
	[GAP_STATIC_ALLOCATOR] = {
		"static-allocator", GAP_LIST_BY_PROCESS, SOURCE_KERNEL_EVENTS,
		"Only malloc and its family were recorded in {processes}: in a static program, its own calls of mmap cannot "
		"be told from the allocator's.",
	},
	[GAP_TOO_MANY_ALLOCATORS] = {
		"too-many-allocators", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Native memory is recorded for {count} processes at a time, and there were more. Name one with --pid.",
		.is_uncounted = true,
	},
	[GAP_NATIVE_SAMPLES_COARSE] = {
		"native-samples-coarse", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The recorder fell behind{when}, and took very few samples of native blocks, so the sizes from that time can "
		"be far off. Give it more CPU time, or a larger --buffersize.",
	},
	[GAP_NATIVE_BLOCKS_FORGOTTEN] = {
		"native-blocks-forgotten", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The probes on malloc and free were out during a suspension{when}, so all native blocks from before count as "
		"freed. To see what had leaked until then, end the scope earlier with --time.",
	},
	[GAP_NATIVE_TABLE_FULL] = {
		"native-table-full", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"The table of {count} sampled native blocks was full{when}. Further samples count as lost, so more may have "
		"leaked than the trace shows. Record for a shorter time, or fewer processes.",
	},

	[GAP_CALLS_UNMATCHED] = {
		"calls-unmatched", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"--calls '{subject}' matched no loaded method or function{when}.{suggestion}",
	},
	[GAP_CALLS_NONE] = {
		"calls-none", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"--calls matched {count} function{s} of process {pid}, such as {subject}, and saw no call.",
	},
	[GAP_CALLS_UNAVAILABLE] = {
		"calls-unavailable", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Calls in process {pid} were not recorded: {cause}.{remedy}",
		.is_uncounted = true,
	},
	[GAP_CALLS_LEFT_OUT] = {
		"calls-left-out", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"--calls needs more than the CPU's 4 breakpoints: one for each function, and one for each of its "
		"returns. It left out {count} function{s} of process {pid}: {subject}. Give a narrower pattern.",
	},
	[GAP_CALL_EXITS_LEFT_OUT] = {
		"call-exits-left-out", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} needs more than the CPU's 4 breakpoints: {count} of its {total} returns had none. Calls that"
		" left there are counted, but not timed. Record it alone, or its caller.",
	},
	[GAP_CALLS_OVER_BUDGET] = {
		"calls-over-budget", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} was called too often and was switched off{when}, to protect process {pid}. The budget is "
		"{count} call{s} a second; --call-budget raises it. CPU samples suit such a function better.",
		.is_uncounted = true,
	},
	[GAP_CALLS_MISSED] = {
		"calls-missed", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Calls of {subject} may be missing for {peak_ms} ms{when}: no breakpoint was on its code then.",
		.is_uncounted = true,
	},
	[GAP_CALLS_INLINED] = {
		"calls-inlined", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} is inlined into some of its callers{cause}, and their calls are not seen. Record a caller, "
		"or give the method [MethodImpl(MethodImplOptions.NoInlining)].",
		.is_uncounted = true,
	},
	[GAP_CALLS_MAY_BE_INLINED] = {
		"calls-may-be-inlined", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} may be inlined into callers that were compiled ahead of time, and their calls would not be "
		"seen.",
	},
	[GAP_CALLS_OF_ASYNC] = {
		"calls-of-async", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} is async or an iterator: a call is timed until it returns its task or enumerator, which is "
		"at the first await that has to wait. --profile async times the awaits.",
	},
	[GAP_CALLS_OF_GENERIC] = {
		"calls-of-generic", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"{subject} is generic. Each instantiation takes breakpoints of its own; one that has not run before the "
		"recording is seen only after the JIT has compiled it.",
	},
	[GAP_CALLS_WITHOUT_STACKS] = {
		"calls-without-stacks", GAP_LIST_SINGLY, SOURCE_KERNEL_EVENTS,
		"Some calls came too fast to keep their stacks. They are counted and timed; a larger --buffersize keeps"
		" more.",
	},

	[GAP_WAITS_BPF_UNAVAILABLE] = {
		"waits-bpf-unavailable", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Waits were recorded without BPF: {cause}.{remedy}",
	},
	[GAP_WAITS_KERNEL_HIDDEN] = {
		"waits-kernel-hidden", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Waits are only sleeping or preempted, and name no other thread, because this user may not see the "
		"kernel. Run with sudo.",
	},
	[GAP_WAITS_THROTTLING_HIDDEN] = {
		"waits-throttling-hidden", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Without BPF, waits under a CPU quota show as preempted.",
	},
	[GAP_WAITS_WITHOUT_WAKERS] = {
		"waits-without-wakers", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Waits name no waker, and those for a disk show as sleeping: {cause}.{remedy}",
	},
	[GAP_WAIT_RINGS_OVERFLOWED] = {
		"wait-rings-overflowed", GAP_LIST_SINGLY, SOURCE_WAITS,
		"The buffers for waits overflowed, so some waits lack a stack or a waker, or have run together. "
		"Raise --buffersize.",
		.is_passing = true,
	},
	[GAP_WAITS_WITHOUT_STACKS] = {
		"waits-without-stacks", GAP_LIST_SINGLY, SOURCE_WAITS,
		"{count} waits have no stack: without BPF, some stacks are read through /proc, which takes time and"
		" the right to trace the process.",
	},
	[GAP_WAIT_MEMORY_DENIED] = {
		"wait-memory-denied", GAP_LIST_SINGLY, SOURCE_WAITS,
		"The stacks of blocked threads could not be read: {cause}.{remedy}",
	},
	[GAP_WAITS_OF_TOO_MANY_THREADS] = {
		"waits-of-too-many-threads", GAP_LIST_SINGLY, SOURCE_WAITS,
		"The waits of some threads are missing: there was room to follow only so many. Before Linux 6.4 that"
		" is fixed at the start, for twice the threads that exist then. Record again, or fewer processes.",
		.is_uncounted = true,
	},
	[GAP_OPEN_WAITS_NOT_LISTED] = {
		"open-waits-not-listed", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Threads that were blocked at the end are missing: {cause}.{remedy}",
		.is_uncounted = true,
	},
	[GAP_OPEN_WAITS_TRUNCATED] = {
		"open-waits-truncated", GAP_LIST_SINGLY, SOURCE_WAITS,
		"Of the threads that were blocked at the end, {count} have truncated stacks. Reading them takes "
		"CAP_SYS_PTRACE, and is limited in time and size: record fewer processes.",
	},
	[GAP_DUMP_LACKS_OPEN_WAITS] = {
		"dump-lacks-open-waits", GAP_LIST_SINGLY, SOURCE_WAITS,
		"A dump may lack threads that stay blocked: {cause}.{remedy}",
		.is_uncounted = true,
		.is_passing = true,
	},

	[GAP_KERNEL_SYMBOLS_UNAVAILABLE] = {
		"kernel-symbols-unavailable", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Kernel frames have no names: {cause}.{remedy}",
	},
	[GAP_SYMBOLS_LATE] = {
		"symbols-late", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Up to {count} frames have no names, because their symbols took too long to read.",
	},
	[GAP_JIT_MEMORY_DENIED] = {
		"jit-memory-denied", GAP_LIST_BY_PROCESS, SOURCE_RECORDER,
		"Stacks through jitted code are approximate in {processes}: {cause}.{remedy}",
	},
	[GAP_HOT_CODE_STRIPPED] = {
		"hot-code-stripped", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Hot code in {subject} has no names, because the files are stripped. The trace holds their build "
		"ids: add --symbols with a folder of debug files or the URL of a symbol server to `rec-trace report`. "
		"Microsoft's public symbol server has those of .NET. Without them, `rec-trace report --categories` "
		"says what kind of work it is.",
	},

	[GAP_FILE_NOT_OPENED] = {
		"file-not-opened", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Some frames in {subject} have no names, and stacks may end there: the file was gone, or closed to "
		"this user.",
	},
	[GAP_FILE_NOT_UNDERSTOOD] = {
		"file-not-understood", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Frames in {subject} have no names: {cause}, and it is no ELF code for this CPU.",
	},
	[GAP_ASSEMBLIES_NOT_READ] = {
		"assemblies-not-read", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Some precompiled code in {subject} has no names: {cause}. With DOTNET_ReadyToRun=0 the application"
		" would run none.",
	},
	[GAP_PDB_REFUSED] = {
		"pdb-refused", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"The trace has no source lines for {subject}: {cause}. Give the PDB of this build to --symbols when"
		" you read the trace.",
	},
	[GAP_TOO_MANY_UNWIND_RULES] = {
		"too-many-unwind-rules", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Stacks through {subject} may be approximate: it has more unwind tables, or code without them, than"
		" the limit.",
	},
	[GAP_TOO_MANY_SYMBOLS] = {
		"too-many-symbols", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"{subject} has more symbols than the limit, so some frames have no names.",
	},
	[GAP_TOO_MANY_THREADS] = {
		"too-many-threads", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Process {pid} has too many threads: events of the rest went to thread 0.",
	},
	[GAP_TOO_MANY_MAPPINGS] = {
		"too-many-mappings", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Process {pid} has too many mappings of code: stacks end at the rest.",
	},
	[GAP_TOO_MUCH_GENERATED_CODE] = {
		"too-much-generated-code", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Process {pid} has more generated code than can be named.",
	},
	[GAP_DEPS_FILE_UNUSABLE] = {
		"deps-file-unusable", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"The .deps.json of process {pid} is damaged or too large, so its packages may count as the app's own "
		"code. --app says which assemblies are.",
	},
	[GAP_PERF_MAP_FOREIGN] = {
		"perf-map-foreign", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"The perf map of process {pid} was ignored: another user owns it.",
	},
	[GAP_PERF_MAP_NOT_REGULAR] = {
		"perf-map-not-regular", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"The perf map of process {pid} was ignored: it is not a regular file.",
	},
	[GAP_PERF_MAP_STALE] = {
		"perf-map-stale", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"The perf map of process {pid} was ignored: it is older than the process.",
	},
	[GAP_PERF_MAP_LONG_LINES] = {
		"perf-map-long-lines", GAP_LIST_AS_EXAMPLE, SOURCE_RECORDER,
		"Lines of over 16 KB in the perf map of process {pid} were skipped.",
	},

	[GAP_RING_SHORTENED] = {
		"ring-shortened", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"The ring held less than --ring asked for, because it reached 512 MB. Record fewer events, or give "
		"the ring a size.",
	},
	[GAP_TRIGGER_HELD_OFF] = {
		"trigger-held-off", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} fired {count} more time{s} in an incident that already had its dump.",
	},
	[GAP_TRIGGER_SAW_NO_GC] = {
		"trigger-saw-no-gc", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no collection was seen.",
	},
	[GAP_TRIGGER_SAW_SHORTER_PAUSES] = {
		"trigger-saw-shorter-pauses", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: the longest pause was {peak_ms} ms.",
	},
	[GAP_TRIGGER_SAW_NO_EXCEPTION] = {
		"trigger-saw-no-exception", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no exception was seen.",
	},
	[GAP_TRIGGER_SAW_OTHER_EXCEPTIONS] = {
		"trigger-saw-other-exceptions", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: only other types were thrown, and derived ones do not "
		"match.{suggestion}",
	},
	[GAP_TRIGGER_SAW_NO_LONG_ACTIVITY] = {
		"trigger-saw-no-long-activity", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no such activity of a recorded provider or source lasted that long."
		"{suggestion}",
	},
	[GAP_TRIGGER_SAW_NO_CALL] = {
		"trigger-saw-no-call", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no call was timed.",
	},
	[GAP_TRIGGER_SAW_SHORTER_CALLS] = {
		"trigger-saw-shorter-calls", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: the longest call took {peak_ms} ms.",
	},
	[GAP_TRIGGER_SAW_LOWER_LOAD] = {
		"trigger-saw-lower-load", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: the highest load was {peak} %.",
	},
	[GAP_TRIGGER_SAW_NO_TRACEPOINT] = {
		"trigger-saw-no-tracepoint", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no recorded process had that tracepoint.{suggestion}",
	},
	[GAP_TRIGGER_SAW_NO_EVENTS] = {
		"trigger-saw-no-events", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: {provider} gave no events. Check its name, whose case matters, and "
		"that a recorded .NET process has it.",
	},
	[GAP_TRIGGER_SAW_OTHER_EVENTS] = {
		"trigger-saw-other-events", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: {provider} gave events, but none of that name.{suggestion}",
	},
	[GAP_TRIGGER_SAW_NO_EXIT] = {
		"trigger-saw-no-exit", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no .NET process or named target ended.",
	},
	[GAP_TRIGGER_SAW_NO_OOM] = {
		"trigger-saw-no-oom", GAP_LIST_SINGLY, SOURCE_RECORDER,
		"Trigger {subject} never fired: no recorded process ran out of memory.",
	},
};
// clang-format on
