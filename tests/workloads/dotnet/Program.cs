// A program with known answers. Each argument is a command, such as "deep 500 1000". Without arguments it prints
// "ready" and takes commands from standard input until that ends. Each command answers with one line of JSON.
using System.Runtime.CompilerServices;

namespace Workload;

static class Program
{
    static void Main(string[] args)
    {
        if (args.FirstOrDefault() == "--padding") // It only lengthens the command line.
            args = Array.Empty<string>();
        foreach (string command in args)
            Answer(command);
        if (args.Length > 0)
            return;

        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine() is string command)
            Answer(command);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Answer(string command)
    {
        string[] words = command.Split(' ');
        long cpuBefore = Cpu.ProcessMs, wallBefore = Cpu.WallMs;
        int gcsBefore = GC.CollectionCount(0);
        Run(words[0], words[1..].Select(int.Parse).ToArray());
        Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"runtime\":{Environment.Version.Major}," +
            $"\"cpuMs\":{Cpu.ProcessMs - cpuBefore},\"wallMs\":{Cpu.WallMs - wallBefore},\"lapsMs\":{Laps.TakeJson()}," +
            $"\"gcs\":{GC.CollectionCount(0) - gcsBefore},\"totalGcs\":{GC.CollectionCount(0)}}}");
    }

    // Times are milliseconds of the thread's CPU time, so a busy machine changes no answer.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Run(string verb, int[] numbers)
    {
        switch (verb)
        {
            case "mixed": Mixed.Run(ms: numbers[0]); break;
            case "ordinary": Ordinary.Run(ms: numbers[0]); break;
            case "hash": Tools.Hash(ms: numbers[0]); break;
            case "children": Tools.RunChildren(count: numbers[0]); break;
            case "helpers": Helpers.Run(ms: numbers[0]); break;
            case "deep": Deep.Run(ms: numbers[0], depth: numbers[1]); break;
            case "tier-up": Chain.TierUp(); break;
            case "chain": Chain.Run(ms: numbers[0]); break;
            case "split": Split.Run(ms: numbers[0]); break;
            case "hot": Hot.Run(ms: numbers[0]); break;
            case "hot-naps": Hot.WithNaps(ms: numbers[0]); break;
            case "workers": Pool.Occupy(workers: numbers[0]); break;
            case "callers": Callers.Run(ms: numbers[0]); break;
            case "warm-callers": Callers.WarmUp(ms: numbers[0]); break;
            case "interop": Interop.Run(ms: numbers[0]); break;
            case "native-leaks": NativeLeaks.Run(megabytes: numbers[0]); break;
            case "methods": Emitted.Many(count: numbers[0]); break;
            case "churn": Emitted.Churn(count: numbers[0]); break;
            case "reuse": Emitted.Successive(ms: numbers[0], count: numbers[1]); break;
            case "events": Events.Emit(count: numbers[0]); break;
            case "crowd": Crowd.Run(threads: numbers[0], count: numbers[1], pauseMs: numbers[2], length: numbers[3]); break;
            case "ticks": Crowd.Write(first: numbers[0], count: numbers[1], pauseMs: 0, text: new string('x', numbers[2])); break;
            case "keep": Crowd.Keep(megabytes: numbers[0]); break;
            case "fail-fast": Environment.FailFast(null); break;
            case "spans": Spans.Run(count: numbers[0], fetchMs: numbers[1], crunchMs: numbers[2]); break;
            case "span-flood": Spans.Flood(count: numbers[0]); break;
            case "open-span": Spans.Hang(); break;
            case "kinds": Kinds.Emit(); break;
            case "text": Kinds.EmitText(length: numbers[0]); break;
            case "heart": Heart.Start(); break;
            case "beats": Heart.AwaitBeats(count: numbers[0]); break;
            case "sources-off": Heart.AwaitSourcesOff(); break;
            case "fill": Cart.Fill(turns: numbers[0]); break;
            case "checkout": Cart.Checkout(ms: numbers[0], fails: numbers[1] != 0); break;
            case "count": Cart.Count(); break;
            case "ship": Cart.ShipAsync(ms: numbers[0]).Wait(); break;
            case "tally": Cart.Tally(count: numbers[0]); break;
            case "bargain": Cart.Bargain(turns: numbers[0]); break;
            case "serve": Service.Start(clients: numbers[0]); break;
            case "replies": Service.AwaitReplies(count: numbers[0]); break;
            case "listen": Counters.Listen(ms: numbers[0]); break;
            case "unlisten": Counters.Unlisten(); break;
            case "reading": Counters.Await(ms: numbers[0]); break;
            case "orders": Meters.Order(count: numbers[0]); break;
            case "order-series": Meters.Spread(series: numbers[0]); break;
            case "other-reading": Meters.AwaitOther(); break;
            case "meter-readings": Meters.Await(count: numbers[0]); break;
            case "wait-handle": RuntimeEvents.WaitForHandle(count: numbers[0]); break;
            case "gc": RuntimeEvents.Collect(count: numbers[0]); break;
            case "throw": RuntimeEvents.Throw(count: numbers[0]); break;
            case "throws": Throws.Run(threads: numbers[0], count: numbers[1]); break;
            case "allocate": RuntimeEvents.Allocate(megabytes: numbers[0]); break;
            case "rhythm": Rhythm.Run(turns: numbers[0]); break;
            case "contend": RuntimeEvents.Contend(count: numbers[0]); break;
            case "block": Blocking.Run(count: numbers[0]); break;
            case "displaced-gc": Blocking.CollectOnOneCpu(ms: numbers[0], cpu: numbers[1]); break;
            case "exhaust": Exhaust.Run(ms: numbers[0], megabytes: numbers[1]); break;
            default: throw new ArgumentException($"unknown verb {verb}");
        }
    }
}
