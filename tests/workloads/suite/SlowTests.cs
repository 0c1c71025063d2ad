// Tests for `dotnet test`, each slow in its own way.
using System.Diagnostics;
using Xunit;

public class SlowTests
{
    [Fact]
    public void Spins()
    {
        using var process = Process.GetCurrentProcess();
        var until = process.TotalProcessorTime + TimeSpan.FromMilliseconds(500);
        for (int value = 0; process.TotalProcessorTime < until; process.Refresh())
            for (int i = 0; i < 5_000_000; i++)
                value = value * 31 + i;
    }

    [Fact]
    public void Sleeps() => Thread.Sleep(1000);

    [Fact]
    public async Task Awaits() => await Task.Delay(2000);
}
