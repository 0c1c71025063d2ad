// One benchmark that works in another method in each of its stages. Each call takes 40 ms of CPU time.
using System.Runtime.CompilerServices;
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

    [GlobalSetup]
    public void Prepare() => Spin();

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
        for (var end = Environment.CpuUsage.TotalTime + TimeSpan.FromMilliseconds(40); Environment.CpuUsage.TotalTime < end;)
            for (int i = 0; i < 100_000; i++)
                sum = sum * 31 + i;
        return sum;
    }
}
