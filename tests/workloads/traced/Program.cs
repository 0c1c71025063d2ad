// An app with the OpenTelemetry SDK. Each argument is a sampler: on, off, ratio, or none for no SDK at all. For each it
// does the same jobs, and prints one line of JSON: what it exported, and the traceparent of each of its HTTP calls.
// Trace ids are the same in each run, and span ids are left out, so two runs print the same unless something disturbs one.
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Text.Json;
using OpenTelemetry;
using OpenTelemetry.Trace;

const int JobCount = 20;
// The SDK does not listen to the broker, whose spans would become the parents of the jobs if anything else did.
ActivitySource broker = new("Broker"), jobs = new("Traced.Jobs"), steps = new("Traced.Steps");
using var server = new TcpListener(IPAddress.Loopback, 0);
server.Start();
using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });

foreach (string sampler in args)
{
    List<Activity> exported = [];
    List<string> sent = [];
    using var tracing = sampler == "none" ? null : Sdk.CreateTracerProviderBuilder().AddSource("Traced.*")
        .SetSampler(new ParentBasedSampler(sampler switch
        {
            "on" => new AlwaysOnSampler(),
            "off" => new AlwaysOffSampler(),
            _ => new TraceIdRatioBasedSampler(0.5),
        }))
        .AddInMemoryExporter(exported).Build();
    for (int number = 0; number < JobCount; number++)
    {
        var traceId = ActivityTraceId.CreateFromBytes(System.Security.Cryptography.MD5.HashData([(byte)number]));
        Activity.TraceIdGenerator = () => traceId;
        // Two jobs in four come from another service, which has sampled one of them.
        ActivityContext remote = number % 4 < 2 ? default : new(traceId, ActivitySpanId.CreateRandom(),
            number % 4 == 2 ? ActivityTraceFlags.Recorded : ActivityTraceFlags.None, isRemote: true);
        using var delivery = broker.StartActivity("deliver");
        using var job = jobs.StartActivity("job", ActivityKind.Consumer, remote)?.SetTag("number", number);
        using var step = steps.StartActivity("call");
        sent.Add(await Call());
    }
    var spans = exported.Select(span => $"{span.DisplayName} {span.TraceId} {span.ActivityTraceFlags} " +
        $"{string.Join(',', span.TagObjects)} in " + (span.ParentSpanId == default ? "nothing" : span.HasRemoteParent
            ? "remote" : exported.Find(other => other.SpanId == span.ParentSpanId)?.DisplayName ?? "a missing span"));
    Console.WriteLine(JsonSerializer.Serialize(new { sampler, exported = spans, sent }));
}

// Returns the trace id and the flags that the server got.
async Task<string> Call()
{
    var reply = client.GetAsync($"http://{server.LocalEndpoint}/");
    using var connection = await server.AcceptTcpClientAsync();
    var reader = new StreamReader(connection.GetStream());
    string context = "none";
    while (await reader.ReadLineAsync() is { Length: > 0 } line)
        if (line.Split('-') is ["traceparent: 00", var traceId, _, var flags])
            context = $"{traceId} {flags}";
    await connection.GetStream().WriteAsync("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"u8.ToArray());
    (await reply).Dispose();
    return context;
}
