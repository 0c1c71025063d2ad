// Test oracle: prints what TraceEvent sees in a .nettrace file. Uses public API only, and no recovery option.
using Microsoft.Diagnostics.Tracing.Etlx;

static class Oracle
{
    const string Usage = """
        usage: oracle VIEW FILE [ARGUMENT]
          open                  nothing: it only converts the file and opens the result
          stats                 JSON: event counts, losses, order, processes
          header                JSON: the header's keys
          events [FILTER]       JSON lines: events whose Provider/Event holds FILTER, with fields and frames
          compare JSON PREFIX.. JSON lines: how `rec-trace events --all --json` differs, for the providers so named
          gc                    JSON lines: collections per process
          runtime               JSON lines: each collection and each compilation, per process
          analysis              JSON lines: GC, JIT, allocations, exceptions, contention and activities per process
          lines FOLDER          JSON lines: source lines of frames, from the PDBs in FOLDER
          modules               JSON lines: mappings, with build ids
          folded [EVENT]        process, pid, frames, count, summed Value, tid; EVENT is cpu, cswitch or Provider/Event
          stacks [EVENT]        frames as PerfView shows them, count
          thread-time           JSON lines: CPU and blocked milliseconds per thread, as PerfView's Thread Time has them
          thread-stacks         JSON lines: the stacks and milliseconds of both thread-time computers
          resolved FOLDER       folded, after a symbol lookup in FOLDER
        """;

    // Exit status: 0 done, 1 TraceEvent rejected the file, 2 bad usage.
    static int Main(string[] args)
    {
        if (args is ["compare", string trace, string json, .. string[] prefixes]) // It needs no conversion.
        {
            PayloadComparison.Print(trace, json, prefixes);
            Output.Out.Flush();
            return 0;
        }

        Action<TraceLog> view = args.Length is 2 or 3 ? Choose(args[0], args[1], args.ElementAtOrDefault(2)) : null;
        if (view == null)
        {
            Console.Error.WriteLine(Usage);
            return 2;
        }

        // Convert in a private folder, so no stale .etlx is ever reused or left beside the input.
        DirectoryInfo scratch = Directory.CreateTempSubdirectory("oracle");
        try
        {
            var options = new TraceLogOptions { ConversionLog = TextWriter.Null };
            string etlx = TraceLog.CreateFromEventPipeDataFile(args[1], Path.Combine(scratch.FullName, "t.etlx"), options);
            using var log = new TraceLog(etlx);
            view(log);
            return 0;
        }
        catch (Exception e)
        {
            Console.Error.WriteLine($"oracle: {e.GetType().Name}: {e.Message}");
            return 1;
        }
        finally
        {
            Output.Out.Flush();
            scratch.Delete(recursive: true);
        }
    }

    static Action<TraceLog> Choose(string view, string path, string argument) => view switch
    {
        "open" => _ => { },
        "stats" => EventViews.Stats,
        "header" => _ => EventViews.Header(path),
        "events" => log => EventViews.Events(log, argument ?? ""),
        "gc" => EventViews.Gc,
        "runtime" => RuntimeView.Print,
        "analysis" => AnalysisView.Print,
        "lines" when argument != null => log => LineView.Print(log, path, argument),
        "modules" => EventViews.Modules,
        "folded" => log => StackViews.Folded(log, argument ?? "cpu"),
        "stacks" => log => StackViews.Stacks(log, argument ?? "cpu"),
        "thread-time" => ThreadTimeView.Print,
        "thread-stacks" => ThreadTimeView.PrintStacks,
        "resolved" when argument != null => log => StackViews.Resolved(log, argument),
        _ => null,
    };
}
