rec-trace(1)

# NAME

rec-trace - record CPU samples, waits, kernel events and .NET events into one trace

# SYNOPSIS

*rec-trace* [*record*] [_OPTION_...] [*--* _COMMAND_...]

*rec-trace* _VERB_ [_OPTION_...] _FILE_|_FOLDER_...

*rec-trace* *diff* [_OPTION_...] _BEFORE_ [_AFTER_]

*rec-trace* *heap* [_OPTION_...] *-p* _PID_

*rec-trace* *probe*|*list-profiles*|*list-events*|*mcp* [_OPTION_...]

# DESCRIPTION

*rec-trace* records the machine, some of its processes, or _COMMAND_ and its descendants. Stacks run through kernel,
native and managed code, and need neither frame pointers nor a restart of the program. The result is a .nettrace file
for PerfView, TraceEvent and the verbs that read it: diagnose, info, report, requests, spans, calls, locks, threadpool, io, gc, jit,
timeline, metrics, processes, startup, heap, events, diff, convert and symbolize. Begin with *--profile* triage, which ends with a diagnosis.

A recording ends after *--duration*, when _COMMAND_ or the last named process ends, on a signal, or, without
_COMMAND_, on Enter. Messages go to standard error. The line "Recording started" appears once events flow.

The words *collect* and *collect-linux* mean the same as *record*, but take a *--duration* of hh:mm too. A value may
follow its option after a blank, a colon or an equals sign. In the options of a recording, *@*_FILE_ stands for the
words in that file.

A _TIME_ is 30 (seconds), 500ms, 30s, 5m, 1h30m, hh:mm:ss or dd:hh:mm:ss. A _SIZE_ has a unit, as in 64MB, and is at
least 64KB. The items of a _LIST_ are separated by commas.

*-h*, *--help*
	Print the options of a verb.

*--version*
	Print the version, and what the static program leaves out.

*--licenses*
	Print the licence, and in the static program the notices of its libraries.

# RECORD

## What to record

With none of these options, *rec-trace* records the profiles dotnet-common and cpu-sampling.

*--on-cpu*
	Record CPU samples. This also adds the profile dotnet-common, unless *--profile*, *--providers* or *--clrevents* is given.

*--off-cpu*
	Record where and how long threads wait. This adds dotnet-common as *--on-cpu* does.

*--off-cpu-min* _TIME_
	Waits shorter than this get no event of their own, and are only added up for each thread. The default is 100us.

*--profile* _LIST_
	Record these profiles. *rec-trace list-profiles* describes them. triage holds all that *diagnose* needs, and samples
	floods of waits, requests, exceptions and allocations. Name a profile beside it to record all of that profile's events.
	native-leaks probes *malloc* and *mmap* in its targets, and does not take the whole machine.
	async records awaits, which triage does not, and samples a flood of them.

*--meters* _NAME_
	Record this .NET Meter. A trailing \* matches a prefix, and _METER_\\_INSTRUMENT_ one instrument. Repeatable.

*--meter-interval* _TIME_, *--max-time-series* _N_, *--max-histograms* _N_
	The time between the readings of meters (1s), and the most series (1000) and histograms (10) that a process keeps.

*--spans* _SOURCE_
	Record the spans of this ActivitySource, and CPU samples. A trailing \* matches a prefix. Repeatable.

*--providers* _LIST_
	Record the events of these .NET providers. Write each as _NAME_[:_KEYWORDS_[:_LEVEL_[:_ARGUMENTS_]]], or as
	\*_NAME_ for all the events of an EventSource.

*--clrevents* _KEYWORDS_
	Record the .NET runtime's events that have these keywords, joined by +, such as gc+exception.

*--clreventlevel* _LEVEL_
	The level for *--clrevents*: 0 to 5, or a name such as verbose.

*--calls* _PATTERN_
	Record each entry and exit of the matching .NET methods and native functions, such as 'Cart.Add\*'. _PATTERN_ is
	of the form [_MODULE_!]_NAME_[(_PARAMETERS_)], where \* stands for any text. The CPU's breakpoints suffice for one or two functions
	in each process. It is not for the whole machine. Repeatable.

*--call-budget* _N_
	Switch a function of *--calls* off if it gets more than _N_ calls a second, beyond ten seconds' worth at once. The
	default is 5000.

*--command-lines*
	Also record each process's arguments, with any secrets in them. Without it, only the assembly that *dotnet* runs
	is recorded.

*--keep-secrets*
	Also record connection strings, the literals in SQL, the passwords, queries and fragments of URLs, and the
	arguments of providers. Without it they stay out of every output. The messages of exceptions and the paths of
	URLs are recorded either way.

*--perf-events* _LIST_
	Record these kernel tracepoints, such as sched:\*, and software events. *rec-trace list-events* lists them.

*--soft-page-faults*, *--hard-page-faults*
	Record the page faults that needed no disk, or those that waited for a disk.

## Whom to record

With none of these options and no _COMMAND_, *rec-trace* records the whole machine.

*-p*, *--pid*, *--process-id* _PID_
	Record this process. Repeatable.

*-n*, *--name* _NAME_
	Record each process that runs this program, or that runs this assembly under dotnet, including those that start later.

*--cgroup* _PATH_
	Record the processes in and below this control group, including those that enter it later. Repeatable.

*--container* _ID_
	Record the processes of this container. Give its name in Docker or Podman, its id, or the beginning of its id. Repeatable.

*--pod* _NAMESPACE_/_NAME_[/_CONTAINER_]
	Record the processes of this Kubernetes pod, or of that container of it, through restarts. An asterisk stands for
	any part of a name, and new pods that match are picked up. Repeatable.

*--cpu* _LIST_
	Sample only these CPUs, such as 0,4-7.

*-a*, *--all*
	Record the whole machine, for as long as _COMMAND_ or the named processes run.

*--as-root*
	Under sudo, run _COMMAND_ as root instead of as the invoking user.

## How long, how often and where to

*--duration* _TIME_
	Stop after this long.

*-F*, *--frequency* _HZ_
	Take this many samples a second on each busy CPU. The default is 1000, and 250 with the profile triage.

*--sample-rate* _TIME_
	The time between CPU samples, instead of *--frequency*.

*-o*, *--output*, *--out* _PATH_
	Write the trace to this file or folder, or to standard output if _PATH_ is -. The default name is NAME_DATE_TIME.nettrace.
	The file has mode 0600 and, under sudo, belongs to the invoking user. A name that rec-trace chooses never replaces a file.

*--live*[=json]
	Also print the events as they happen, as text or JSON Lines.

*--format* _FORMAT_
	Also write the trace in one of the formats of *convert*, by the default metric of *convert*.

*--no-sampler-events*
	Leave out the second copy of each CPU sample, which dotnet-trace and filtrace need.

## Bounds and the flight recorder

*--max-size* _SIZE_
	Stop before the trace grows past this size. This cannot be combined with *--ring*, *--trigger* or *--rotate*.

*--ring* _TIME_|_SIZE_
	Keep only this much of the newest events, in memory. Write them as a complete trace, called a dump, on SIGUSR2,
	when a trigger fires, and when the recording ends. Dumps after the first get a number in their name. With a
	trigger, the default is 30s.

*--trigger* _WHEN_
	Write a dump when this happens. _WHEN_ is gc-pause>_TIME_, exception[:_TYPE_], activity[:_NAME_]>_TIME_, call>_TIME_, cpu>_PERCENT_%,
	event:_PROVIDER_/_NAME_, exit or oom. Quote it if it holds a >. A trigger switches on the events that it needs.
	For cpu, 100% means all CPUs in a recording of the whole machine, and one CPU otherwise. Repeatable.

	After a trigger has started a dump, it starts another only once it has been quiet for the length of the ring, or
	after an hour. If the ring is given as a size, the quiet time is 30s. Within a second after another trigger's
	dump, only exit and oom start a dump. The summary names each trigger that never fired, and suggests a cause.

*--after* _TIME_
	After a trigger fires, record for this much longer before writing the dump.

*--max-dumps* _N_
	Stop after this many dumps. With a trigger the default is 10.

*--buffersize* _MB_
	The most that the kernel's buffers take together, and also the size of each .NET runtime's buffer, as a _SIZE_ or a
	number of megabytes. Under a cgroup's memory limit, the kernel's buffers take by default a quarter of what the
	recorder may use. They need at least 512KB, plus 128KB to 384KB for each CPU. If that exceeds the bound, the summary says so.
	A runtime's buffer never gets more than half of the memory that its process has free.

## Continuous recording

*--rotate* _TIME_
	Begin a new, self-contained file this often, in the folder that *--output* names. Files are named after the
	target, the machine, their start in UTC, the recording and their number. The open one ends in .part. The
	recording waits for processes that *--name*, *--cgroup*, *--container* or *--pod* match, and outlives them.

*--keep* _SIZE_
	Delete the oldest rotated files or dumps, those of earlier runs too, to stay under this size. No other file is
	deleted. Files on which *--on-file* has succeeded go first.

*--on-file* _COMMAND_
	Run this with /bin/sh on each finished trace, beside the recording. The path is $1; if _COMMAND_ does not mention
	$1, it is appended. If the command fails, the file stays and is tried again, also by the next run in that folder.
	The exit status is 1 if such files remain at the end.

*--on-file-timeout* _TIME_
	Kill that command after this long. The default is 5m.

## How to record

The default of each option is auto, which takes the best way that the machine allows and says what it left out. If you
name a sampler or a transport that the machine does not allow, the recording does not start.

*--sampler* auto|bpf|perf
	How CPU samples are taken. bpf copies up to 256KB of each stack. perf needs no BPF, but its deep stacks may be
	approximate or truncated.

*--dotnet-transport* auto|user-events|stream
	How .NET events reach the recorder. user-events needs .NET 10 and a kernel that has user_events. stream uses the
	runtime's diagnostics socket. auto uses user-events where it can, with a stream beside it for the events that the
	kernel drops, such as those of over 8 KB.

*--jit-symbols* auto|perf-map|events|none
	Where the names of jitted code come from. auto uses the runtime's events, and a perf map that the process already
	writes for what they lack. perf-map has the runtime write a map, which gives no source lines. It falls back to
	events, with a note, if a link or another user's file is at the map's path.

# READING A TRACE

_FILE_ may be several files, a folder with its subfolders, or a pattern, which are read as one trace; *heap* and
*symbolize* take one file. It may be - for standard input. A long read shows its progress on a terminal, unless standard output is a pipe.

## Verbs

*diagnose* _FILE_ [*--brief*]
	Says what is wrong, what it costs, where in the app it is, and which command shows more. *--brief* prints the short
	form with which a recording with *--profile triage* ends.

*info* _FILE_
	Prints what a trace holds: its header, processes, events and losses, and why a module has no source lines.

*report* _FILE_
	Ranks processes, threads, and functions or source lines by a metric.

*io* _FILE_
	Shows files by path, sockets by peer and disks by device, with operations, bytes, latency and the app's line.
	*--profile* io,disk-io records them.

*metrics* _FILE_ [*--name* _TEXT_]
	Prints the counters, gauges and histograms of meters by tag. *--name* selects meters and instruments.

*processes* _FILE_
	Prints the tree of processes with their start, duration, CPU time and exit status.

*startup* _FILE_ [*--ready* _EVENT_]
	Divides a .NET process's time from exec to Main, to ready and to its first reply, and says what ReadyToRun could save at
	most. *--ready* names the event with which the app says that it is ready. Record with *--profile* startup.

*spans* _FILE_
	Prints spans and EventSources' Start/Stop pairs by name: count, errors, latency, own time and CPU; then the slowest and the
	open ones as trees. *--by* _FIELD_ sums them by a tag or a field, such as taskName or projectPath in a build.

*requests* _FILE_
	Prints requests by route, where their time went, the outgoing HTTP calls and SQL commands, and the slowest and the
	open requests. With *--trace-id*, also the steps of that request.

*gc* _FILE_
	Prints the garbage collections with their pauses and causes, the heap's size and the allocation rate.

*jit* _FILE_
	Prints what the JIT compiled, by process, tier and assembly, and which lines waited for it.

*threadpool* _FILE_ [*--interval* _TIME_]
	Prints each .NET thread pool's threads, queue and starvation over time, and the lines that block its threads.

*calls* _FILE_
	Prints the count, total, p50 and p99 of each function that *--calls* recorded, its callers, and the slowest calls.

*locks* _FILE_
	Prints deadlocks, stuck threads, and for each lock its waiters and what its holder did meanwhile.

*timeline* _FILE_ [*--interval* _TIME_] [*--table*]
	Draws CPU, collections, allocation, exceptions, requests, counters and meters by interval, and gives the *--time* of a
	spike. *--table* also prints each interval's figures.

*heap* *-p* _PID_|*-n* _NAME_|*--container* _ID_|*--pod* _POD_ [*-o* _PATH_] [*--buffersize* _MB_]
	Takes a snapshot of a .NET process's heap, which pauses that process, and reports on it as below.

*heap* _FILE_ [*--by* size|count|retained] [*--type* _TEXT_] [*--top* _N_]
	Prints a snapshot's types with their counts, sizes and retained sizes, each with a chain from a root. To find the
	line that leaks without a pause, record the profile leaks, and use *report* *-m* live.

*events* _FILE_
	Prints the events in time order.

*convert* _FILE_
	Writes a trace in another tool's format.

*diff* _BEFORE_ [_AFTER_]
	Compares two traces, or two times of one, function by function, and marks the changes that are within noise.
	Each side may be a folder, or a day of one, as in *--before* yesterday *--after* today. Of two snapshots of a heap, it
	compares the types.

*symbolize* _FILE_
	Writes a copy of a trace with the names and lines from debug files in it. Without *--symbols*, it uses the files on
	this machine, and the servers in DEBUGINFOD_URLS if that is set.

*mcp*
	Serves the verbs that answer questions, and *events*, as tools of the Model Context Protocol on standard input and
	output. Each call names its trace. It writes no file and opens no connection.

## Options of all these verbs

Of these, *symbolize* takes only *--symbols*, and *mcp* none.

*--symbols* _FOLDER_|_URL_|debuginfod
	Take ELF debug files and portable PDBs from this folder, from this symbol server or debuginfod, or from the servers
	in DEBUGINFOD_URLS. Repeatable.

*--host* _NAME_
	Read only the files of this machine. A final \* stands for any text.

*-p*, *--process* _NAME_|_PID_
	Use only this process, or the processes of this program or app: both dotnet and Shop find "dotnet Shop.dll".
	Among several hosts, 123@node-a is that host's pid.

*--pod* _NAMESPACE_/_NAME_[/_CONTAINER_]
	Use only the processes of this pod or container. An asterisk stands for any part of a name.

*-t*, *--thread* _NAME_|_TID_
	Use only this thread, or the threads of this name.

*--route* _ROUTE_, *--trace-id* _ID_
	Use only what was done for the requests to this route, such as 'GET /orders/{id}', or with this W3C trace id or
	traceparent. They need a recording with the profile requests or triage, or with *--spans*.

*--activity* _NAME_
	Use only what was done for the spans of that name, or between an EventSource's events NAMEStart and NAMEStop.

*--app* _PATTERN_
	The assemblies that are your own code, instead of the projects in the app's .deps.json. It may be repeated, and
	have wildcards. Given to a recording, it holds for *--live* and is the trace's default.

*--time* _FROM_,_TO_
	Use only this time, counted from the start of the trace, such as 1.5,2 or ,10s. Or on the clock: 03:12 is that minute,
	2026-12-31 that day, and 03:12,03:15 or 2026-12-31T03:12Z,+5m a range. Without a zone it is local time. Files outside
	the range are not read.

*--root* _FUNCTION_
	Use only the stacks that hold this function, from there down.

*--benchmark*
	Use only the workload that BenchmarkDotNet measured. Record it with the profile benchmark.

*--physical*
	Use each stack as its thread had it. By default, an async method that has finished is left out above its continuations,
	and with the profile async, work stands under its async callers, which are marked [async].

*--json*
	Print JSON. All verbs but *convert*, *symbolize* and *mcp* take it, as do *probe*, *list-profiles* and *list-events*.

## Options of some verbs

*-m*, *--metric* _NAME_
	For *report*, *diff* and *convert*: what to add up. _NAME_ is cpu, off-cpu, alloc, exceptions, contention, wait, rethrows, await, live, native-live, or an
	event's name. The default of *report* and *diff* is cpu. The default of *convert* is the first of those that the trace has. If it
	has none, *convert* takes GC/Triggered, or else the event with the most stacks.

*-n*, *--top* _N_
	The number of rows in each table; 0 means all. The default is 15 for most tables. In *heap*, *-n* is *--name*, and in
	*events* it is *--limit*.

*--idle*
	For *report* with off-cpu or wait: also count the threads that have no work.

*--categories*
	For *report*: also print the shares of the app, its packages, the garbage collector, the JIT and so on.

*--lines*
	For *report*: rank source lines instead of functions, or add them to a tree.

*--source* _FILE_
	For *report*: print this source file with each line's weight. The end of its path is enough.

*--callers* _FUNCTION_
	For *report*: print the callers of this function. A part of its name is enough.

*--callees* _FUNCTION_
	For *report*: print what this function calls.

*--tree*
	For *report*: print the tree of all calls, from the starts of the threads down.

*--depth* _N_, *--min-share* _PERCENT_
	For those three: the number of levels, and the share below which a branch goes into the row [others]. The defaults
	are all levels and 1.

*-e*, *--event* _NAME_
	For *events*: print only this event or provider. Repeatable.

*-w*, *--where* _CONDITION_
	For *events*: print only the events with such a field, as in 'Depth>1' or 'Url~orders'. Repeatable.

*--min-duration* _TIME_, *--max-duration* _TIME_
	For *events*: print only the events, and the pairs of Start and Stop, that lasted so long.

*--skip* _N_, *-n*, *--limit* _N_
	For *events*: print one page, and on standard error the number of events and the command for the next page.

*-s*, *--stacks*
	For *events*: print each event's stack.

*-a*, *--all*
	For *events*: also print the events that only name code or repeat CPU samples.

*--before* _FROM_,_TO_, *--after* _FROM_,_TO_
	For *diff*: the two times to compare.

*--per* second|run|request|operation
	For *diff*: what the weights are divided by. The default is operation with *--benchmark*, run if both traces hold a
	whole command, and otherwise second.

*--fail-above* _PERCENT_
	For *diff*: exit with 5 if a function or the whole grew, beyond noise, by more than this share of the whole before.

*-f*, *--format* speedscope|chromium|pprof|folded|html|filtrace
	For *convert*: the format to write, which is required. html is a page of findings, graphs and tables for a
	browser, and chromium is a timeline for Perfetto. filtrace is the sidecar that tells that tool what was switched on.
	For *diff*: html writes a page with a flame graph of the changes.

*--sources* _FOLDER_
	For *convert --format html*: put the text of the hot lines into the page, from the source files below this folder.

*--steps*
	For *requests* with *--json*: add the steps of the slowest and the open requests.

*-o*, *--output* _PATH_
	For *convert*, *diff --format* and *symbolize*: a file, a folder, or - for standard output. The default is a file beside the trace.
	A name that the verb chooses gets a number if it is taken.

# ASKING THE MACHINE

*probe*
	Prints what this machine lets you record, how to get the rest, and the .NET processes. *--probe* means the same.
	*--pid* and *--name* limit the list of processes. *--output* _FILE_ writes that list as collect-linux's CSV table
	instead.

*list-profiles*
	Lists the names that *--profile* takes.

*list-events* [_PATTERN_]
	Lists the events that *--perf-events* takes, with their fields.

# SIGNALS

SIGINT, SIGTERM, SIGHUP, SIGQUIT
	End the recording with a complete trace. A second signal gives up what is not yet written, and counts it as lost.

SIGUSR2
	With *--ring*, write a dump and keep recording. This dump does not wait for *--after*.

# EXIT STATUS

0
	Success. With _COMMAND_ and a good recording, the status is that of _COMMAND_, or 128 plus the signal that
	ended it.

1
	The recording failed, or files remain on which *--on-file* has not succeeded.

3
	The arguments or the input are wrong.

4
	This machine, or this user, cannot make the recording.

5
	*diff* found more growth than *--fail-above* allows.

128 plus a signal's number
	That signal stopped rec-trace before the recording began, or made it leave work undone.

# ENVIRONMENT

REC_TRACE_MACHINE_NAME
	Replaces the host name in a trace and in the names of rotated files. A pod sets it to its node's name.

DEBUGINFOD_URLS, DEBUGINFOD_TIMEOUT, DEBUGINFOD_MAXTIME, DEBUGINFOD_MAXSIZE
	The servers of *--symbols* debuginfod, and the limits on each download from any server.

TZ
	The zone of a time on the clock that names none.

TMPDIR
	Where the verbs copy a trace that comes through a pipe.

# FILES

_/etc/default/rec-trace_
	The options of the flight recorder, rec-trace.service. *systemctl reload rec-trace* makes it write a dump.

_/var/lib/rec-trace/_
	The dumps or rotated files of rec-trace.service.

_FOLDER/.rec-trace.UID/_
	The list of the files in that folder which *--keep* may delete, and on which *--on-file* has yet to succeed.

_~/.cache/rec-trace/symbols/_
	What *--symbols* has downloaded. It is safe to delete.

# EXAMPLES

Find out what is wrong with a container's service:

```
sudo rec-trace --container api --profile triage --duration 30s
```

Record a process for half a minute, and rank its functions, then its source lines:

```
sudo rec-trace -p 1234 --duration 30s -o api.nettrace
rec-trace report api.nettrace
rec-trace report --lines api.nettrace
```

Find where a command waits:

```
sudo rec-trace --off-cpu -o wait.nettrace -- dotnet app.dll
rec-trace report --metric off-cpu wait.nettrace
```

Keep the half minute around a long garbage collection:

```
sudo rec-trace -n api --ring 30s --trigger 'gc-pause>200ms' --after 2s
```

Record some pods all day, and ask about five minutes of the night:

```
sudo rec-trace --pod 'shop/api-*' -F 19 --rotate 1m --keep 2GB -o traces
rec-trace report traces --time 03:10,+5m
```

# SEE ALSO

*perf*(1), *capabilities*(7)
