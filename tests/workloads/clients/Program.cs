// A client of databases and of HTTP, with known answers. Each argument is a command, such as "parallel 8 5". Without
// arguments it prints "ready" and takes commands from standard input. Each command answers with one line of JSON.
// DATABASE holds the connection string of a PostgreSQL server. Every secret that it handles begins with "s3cr3t".
using System.Diagnostics;
using System.Text.Json;

if (args.Length == 0)
    Console.WriteLine("ready");
using var input = new StreamReader(Console.OpenStandardInput());
foreach (string command in args.Length > 0 ? args : Lines(input))
{
    string[] words = command.Split(' ');
    int Number(int index) => int.Parse(words[index]);
    await (words[0] switch
    {
        "serial" => Databases.Run(workers: 1, count: Number(1), Databases.ThroughNpgsql),
        "parallel" => Databases.Run(workers: Number(1), count: Number(2), Databases.ThroughNpgsql),
        "entities" => Databases.Run(workers: Number(1), count: Number(2), Databases.ThroughEntityFramework),
        "failures" => Databases.Fail(),
        "sql-client" => Databases.FailInSqlClient(count: Number(1)),
        "undisposed" => Databases.LeaveReaderUndisposed(),
        "blocked" => Databases.Block(),
        "telemetry" => Telemetry.Run(),
        "sql-secrets" => Databases.UseSecrets(),
        "http-secrets" => Http.UseSecrets(),
        "sleep" => Task.Delay(Number(1)),
        "ignore" => Task.CompletedTask,
        _ => throw new ArgumentException($"unknown verb {words[0]}"),
    });
    Console.WriteLine(JsonSerializer.Serialize(new
    {
        pid = Environment.ProcessId,
        runtime = Environment.Version.Major,
        commands = Databases.Timings,
        telemetry = Telemetry.Seen,
    }));
}

static IEnumerable<string> Lines(StreamReader input)
{
    while (input.ReadLine() is string line)
        yield return line;
}

// What an application's own tracing sees of commands in a request that is sampled, and in one that is not.
static class Telemetry
{
    public static readonly List<string> Seen = [];

    public static async Task Run()
    {
        Seen.Clear();
        using var source = new ActivitySource("Shop");
        using var listener = new ActivityListener
        {
            ShouldListenTo = _ => true,
            Sample = (ref ActivityCreationOptions<ActivityContext> options) =>
                options.Name == "sampled" || options.Parent.TraceFlags == ActivityTraceFlags.Recorded
                    ? ActivitySamplingResult.AllDataAndRecorded
                    : options.Source == source ? ActivitySamplingResult.PropagationData : ActivitySamplingResult.None,
            // As in OpenTelemetry's SDK, only an activity with data goes any further.
            ActivityStopped = activity =>
            {
                if (activity.IsAllDataRequested || activity.Recorded)
                    Seen.Add($"{activity.Source.Name} {activity.Recorded} {activity.TagObjects.Count()}");
            },
        };
        ActivitySource.AddActivityListener(listener);
        foreach (string name in new[] { "sampled", "unsampled" })
        {
            using Activity request = source.StartActivity(name);
            await Databases.ThroughNpgsql("select 1");
            Seen.Add($"{name} {Activity.Current == request} {request.Id[^2..]}");
        }
    }
}
