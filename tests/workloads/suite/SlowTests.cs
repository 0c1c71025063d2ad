// Tests for `dotnet test`, each slow in its own way.
using System.Runtime.InteropServices;
using Xunit;

public class SlowTests
{
    [Fact]
    public void Spins()
    {
        long until = ThreadMs() + 500;
        for (int value = 0; ThreadMs() < until;)
            for (int i = 0; i < 5_000_000; i++)
                value = value * 31 + i;
    }

    [Fact]
    public void Sleeps() => Thread.Sleep(1000);

    [Fact]
    public async Task Awaits() => await Task.Delay(2000);

    static long ThreadMs()
    {
        const int ThreadClock = 3;
        long[] time = new long[2];
        clock_gettime(ThreadClock, time);
        return time[0] * 1000 + time[1] / 1_000_000;
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, [Out] long[] time);
}
