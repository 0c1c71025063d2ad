// One benchmark that works in another method in each of its stages. Each call takes 60 ms of CPU time.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Configs;
using BenchmarkDotNet.Jobs;
using BenchmarkDotNet.Running;
using BenchmarkDotNet.Toolchains.InProcess.Emit;

var job = Job.Default.WithToolchain(InProcessEmitToolchain.Instance).WithUnrollFactor(1).WithInvocationCount(1)
    .WithWarmupCount(Stages.Warmups).WithIterationCount(Stages.Iterations);
var summary = BenchmarkRunner.Run<Stages>(ManualConfig.CreateMinimumViable().AddJob(job));
return summary.Reports.Length == 1 && summary.Reports[0].Success ? 0 : 1;

public class Stages
{
    public const int Warmups = 3, Iterations = 5;
    int calls;
    public long Prepared;

    [GlobalSetup]
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Prepare() => Prepared = Spin();

    // The first call only has the method compiled.
    [Benchmark]
    public long Work() => ++calls <= 1 + Warmups ? Early() + 1 : Measured() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Early() => Spin() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Measured() => Spin() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Spin()
    {
        long sum = 0;
        for (long end = ThreadCpuMs() + 60; ThreadCpuMs() < end;)
            for (int i = 0; i < 100_000; i++)
                sum = sum * 31 + i;
        return sum;
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, [Out] long[] time);

    static long ThreadCpuMs()
    {
        const int ThreadCpuClock = 3;
        var time = new long[2];
        clock_gettime(ThreadCpuClock, time);
        return time[0] * 1000 + time[1] / 1_000_000;
    }
}
