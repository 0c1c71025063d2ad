rec-trace(1)

# NAME

rec-trace - record CPU samples, waits, kernel events and .NET events into one trace

# SYNOPSIS

*rec-trace* [*record*] [_OPTION_...] [*--* _COMMAND_...]

*rec-trace* *info*|*report*|*events*|*convert* [_OPTION_...] _FILE_

*rec-trace* *probe*|*list-profiles*|*list-events* [_OPTION_...]

# DESCRIPTION

*rec-trace* records the machine, some of its processes, or _COMMAND_ and its descendants. Stacks run through kernel,
native and managed code, and need neither frame pointers nor a restart of the program. The result is a .nettrace file
for PerfView, TraceEvent and the verbs below.

A recording ends after *--duration*, when _COMMAND_ or the last named process ends, on a signal, or, without
_COMMAND_, on Enter. Messages go to standard error; the line "Recording started" appears once events flow.

The words *collect* and *collect-linux* mean the same as *record*.

A _TIME_ is 30 (seconds), 500ms, 30s, 5m, 1h30m, hh:mm:ss or dd:hh:mm:ss. A _SIZE_ has a unit, as in 64MB, and is at
least 64KB. A _LIST_ is separated by commas.

*-h*, *--help*
	Print the options of a verb.

*--version*
	Print the version.

# RECORD

## What to record

With none of these options, the profiles are dotnet-common and cpu-sampling.

*--on-cpu*
	CPU samples. Adds dotnet-common unless *--profile*, *--providers* or *--clrevents* is given.

*--off-cpu*
	Where and how long threads wait. Adds dotnet-common in the same way.

*--off-cpu-min* _TIME_
	Shorter waits are only totalled for each thread. The default is 100us.

*--profile* _LIST_
	Profiles, as *list-profiles* names them.

*--providers* _LIST_
	Providers of .NET events, each as _NAME_[:_KEYWORDS_[:_LEVEL_[:_ARGUMENTS_]]], or \*_NAME_ for all of an
	EventSource.

*--clrevents* _KEYWORDS_
	Keywords of the .NET runtime, joined by +, such as gc+exception.

*--clreventlevel* _LEVEL_
	The level for *--clrevents*.

*--perf-events* _LIST_
	Kernel tracepoints such as sched:\*, and software events, as *list-events* names them.

*--soft-page-faults*, *--hard-page-faults*
	Page faults that needed no disk, and those that waited for one.

## Whom to record

With none of these options and no _COMMAND_, the whole machine.

*-p*, *--pid*, *--process-id* _PID_
	A process. Repeatable.

*-n*, *--name* _NAME_
	The process that runs this program, or this assembly under dotnet.

*--cgroup* _PATH_
	The processes in and below a control group, now and later. Repeatable.

*--container* _ID_
	The same for a container, by the beginning of its id. Repeatable.

*--cpu* _LIST_
	Sample only these CPUs, such as 0,4-7.

*-a*, *--all*
	The whole machine, for as long as _COMMAND_ or the named processes run.

*--as-root*
	Under sudo, run _COMMAND_ as root instead of as the invoking user.

## How long, how often and where to

*--duration* _TIME_
	Stop after this long.

*-F*, *--frequency* _HZ_
	CPU samples a second. The default is 1000.

*--sample-rate* _TIME_
	The time between CPU samples, instead of *--frequency*.

*-o*, *--output*, *--out* _PATH_
	A file, a folder, or - for standard output. The default name is NAME_DATE_TIME.nettrace. The file has mode
	0600 and, under sudo, belongs to the invoking user.

*--live*[=json]
	Also print the events as they happen, as text or JSON Lines.

*--format* _FORMAT_
	Also write the trace in one of the formats of *convert*, by a metric that it has.

*--no-sampler-events*
	Leave out the copies of CPU samples that dotnet-trace and filtrace need.

## Bounds and the flight recorder

*--max-size* _SIZE_
	Stop before the trace grows past this. Not with *--ring* or *--trigger*.

*--ring* _TIME_|_SIZE_
	Keep only the recent past, in memory. Write it as a complete trace on SIGUSR2, on a trigger and at the end.
	Dumps after the first get a number in their name. With a trigger the default is 30s.

*--trigger* _WHEN_
	One of gc-pause>_TIME_, exception[:_TYPE_], activity>_TIME_, cpu>_PERCENT_%, event:_PROVIDER_/_NAME_, exit and oom.
	Switches on the events that it needs. Repeatable. Quote the > from the shell. For the whole machine, 100% is all
	CPUs; for other targets it is one CPU.

	An incident gets one dump. A trigger starts the next once it has been quiet for the ring's time (30s for a ring
	that is a size), or after an hour. Within a second after another trigger's dump, only exit and oom start one.
	The summary names each trigger that never fired, with the likely cause.

*--after* _TIME_
	Record on for this long after a trigger.

*--max-dumps* _N_
	Stop after this many dumps. With a trigger the default is 10.

*--buffersize* _MB_
	The most that the kernel's buffers take together, and the size of each runtime's. Without it, the kernel's keep
	within a quarter of the cgroup's memory limit. They need 512KB and, for each CPU, 128KB to 384KB; if that is more,
	the summary says so.

## Which way

The default of each is auto, which takes the best way that the machine allows and says what it left out. A way that is
named and unavailable is an error.

*--sampler* auto|bpf|perf
	bpf copies whole stacks. perf needs no BPF; deep stacks may be approximate or truncated.

*--dotnet-transport* auto|user-events|stream
	user-events needs .NET 10 and a kernel that has user_events. stream uses the diagnostics socket.

*--jit-symbols* auto|perf-map|events|none
	Where the names of JIT code come from. auto uses a perf map that the process already writes, else events.
	perf-map falls back to events, with a note, if a link or a file that is not the process's has the map's name.

# READING A TRACE

_FILE_ may be - for standard input.

*info* _FILE_
	Says what a trace holds, and what it lacks.

*report* _FILE_
	Ranks processes, threads and functions by a metric.

*events* _FILE_
	Prints the events in time order.

*convert* _FILE_
	Writes a trace in another tool's format.

*-p*, *--process* _NAME_|_PID_
	Only this process, or those of this name.

*-t*, *--thread* _NAME_|_TID_
	Only this thread, or those of this name.

*--time* _FROM_,_TO_
	Only this part of the trace, such as 1.5,2 or ,10s.

*--json*
	For *info*, *report*, *events*, *probe*, *list-profiles* and *list-events*: print JSON.

*-m*, *--metric* _NAME_
	For *report* and *convert*: cpu (the default), off-cpu, alloc, exceptions, contention, or an event's name. Without
	CPU samples, *convert* takes the first of the next four that the trace has, else GC/Triggered, else the event
	with the most stacks.

*-n*, *--top* _N_
	For *info* and *report*: rows in each table. The default is 15; 0 is all.

*--callers* _FUNCTION_
	For *report*: who calls it. A part of its name is enough.

*-e*, *--event* _NAME_
	For *events*: only this event or provider. Repeatable.

*-s*, *--stacks*
	For *events*: print each event's stack.

*-a*, *--all*
	For *events*: also those that only name code or repeat CPU samples.

*-f*, *--format* speedscope|chromium|pprof|folded|html
	For *convert*, which needs it. html is a flame graph for any browser, and chromium a timeline for Perfetto.

*-o*, *--output* _PATH_
	For *convert*: a file, a folder or -. The default is beside the trace.

# ASKING THE MACHINE

*probe*
	Says what can be recorded here, and how to get the rest. Also *--probe*. *--pid* and *--name* ask only one
	process, and *--output* _FILE_ writes collect-linux's CSV table instead.

*list-profiles*
	Lists the names that *--profile* takes.

*list-events* [_PATTERN_]
	Lists the events that *--perf-events* takes, with their fields.

# SIGNALS

SIGINT, SIGTERM, SIGHUP, SIGQUIT
	End the recording with a complete trace.

SIGUSR2
	With *--ring*, write a dump and record on. It does not wait for *--after*.

# EXIT STATUS

0
	Success. With _COMMAND_ and a good recording, the status is that of _COMMAND_, or 128 plus the signal that
	ended it.

1
	The recording failed.

3
	Bad arguments or input.

4
	This machine cannot do it.

# FILES

_/etc/default/rec-trace_
	The options of the flight recorder, rec-trace.service. *systemctl reload rec-trace* has it write a dump.

_/var/lib/rec-trace/_
	The dumps of rec-trace.service.

# EXAMPLES

Record a process for half a minute, and rank its functions:

```
sudo rec-trace -p 1234 --duration 30s -o api.nettrace
rec-trace report api.nettrace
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

# SEE ALSO

*perf*(1), *capabilities*(7)
