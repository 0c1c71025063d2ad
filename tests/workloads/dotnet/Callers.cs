using System.Runtime.CompilerServices;
using System.Threading.Channels;

namespace Workload;

// Work that resumes on the pool or the timer. Each method ViaX is the async caller of all that BurnX does, and of no
// other Burn. Every method of the chain suspends first, so that no thread's stack has the ViaX.
static class Callers
{
    static int burnMs;

    public static void Run(int ms)
    {
        burnMs = ms;
        AllAsync().Wait();
    }

    // Has the JIT optimise the runtime's methods, and inline one into another.
    public static void WarmUp(int ms)
    {
        burnMs = 0;
        for (long end = Cpu.ProcessMs + ms; Cpu.ProcessMs < end;)
            Task.WaitAll(Enumerable.Range(0, 5000).Select(_ => Task.Run(QuickAsync)).ToArray());
    }

    static async Task QuickAsync()
    {
        await AfterLoad();
        await AfterYield();
    }

    static async Task AllAsync()
    {
        await AfterLoad();
        await AfterYield();
        await AfterFailure();
        await ViaTask();
        await ViaValueTask();
        await Task.WhenAll(ViaLeft(), ViaRight());
        await ViaRun();
        await ViaIterator();
        await ViaForEach();
        await ViaChannel();
        await ViaRecursion(depth: 40);
    }

    // These go on inline, on the stack of a method that has just finished or yielded.
    static async Task AfterLoad()
    {
        await LoadAsync();
        Spend(BurnAfterLoad);
    }

    static async Task AfterYield()
    {
        await foreach (int _ in YieldAsync())
            Spend(BurnAfterYield);
    }

    static async Task AfterFailure()
    {
        try
        {
            await FailAsync();
        }
        catch (InvalidOperationException)
        {
        }
        Spend(BurnAfterFailure);
    }

    static async Task LoadAsync() => await Task.Delay(10);

    static async IAsyncEnumerable<int> YieldAsync()
    {
        await Task.Delay(10);
        yield return 0;
    }

    static async Task FailAsync()
    {
        await Task.Delay(10);
        throw new InvalidOperationException();
    }

    static async Task ViaTask() => await StepAsync(BurnTask);
    static async Task ViaValueTask() => await ValueStepAsync(BurnValueTask);
    static async Task ViaLeft() => await StepAsync(BurnLeft);
    static async Task ViaRight() => await StepAsync(BurnRight);
    static async Task ViaRun() => await Task.Run(() => StepAsync(BurnRun, before: true));

    static async Task ViaIterator()
    {
        await foreach (int _ in StepsAsync())
            await Task.Yield();
    }

    static async Task ViaForEach() =>
        await Parallel.ForEachAsync(new[] { false, true, false }, new ParallelOptions { MaxDegreeOfParallelism = 3 },
            async (before, _) => await StepAsync(BurnForEach, before));

    static async Task ViaChannel()
    {
        var channel = Channel.CreateUnbounded<int>();
        Task consumer = ConsumeAsync(channel.Reader);
        await Task.Delay(10);
        channel.Writer.TryWrite(0);
        await consumer;
    }

    static async Task ViaRecursion(int depth)
    {
        await Task.Yield();
        await (depth > 0 ? ViaRecursion(depth - 1) : StepAsync(BurnRecursion));
    }

    static async Task StepAsync(Func<int> burn, bool before = false)
    {
        if (before)
            Spend(burn);
        await Task.Delay(10);
        Spend(burn);
    }

    static async ValueTask ValueStepAsync(Func<int> burn)
    {
        await Task.Yield();
        Spend(burn);
        Thread.Sleep(30);
        for (int i = 0; i < 10; i++)
            GC.KeepAlive(new byte[1 << 20]);
    }

    static async IAsyncEnumerable<int> StepsAsync()
    {
        for (int i = 0; i < 2; i++)
        {
            await Task.Delay(10);
            Spend(BurnIterator);
            yield return i;
        }
    }

    static async Task ConsumeAsync(ChannelReader<int> reader)
    {
        await reader.ReadAsync();
        Spend(BurnChannel);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spend(Func<int> burn)
    {
        for (long end = Cpu.ThreadMs + burnMs; Cpu.ThreadMs < end;)
            burn();
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnAfterLoad() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnAfterYield() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnAfterFailure() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnTask() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnValueTask() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnLeft() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnRight() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnRun() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnIterator() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnForEach() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnChannel() => Cpu.Spin(Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int BurnRecursion() => Cpu.Spin(Cpu.Slice) + 1;
}
