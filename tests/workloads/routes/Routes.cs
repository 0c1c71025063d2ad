// An ASP.NET Core service that is its own client, in which each function of Work runs for one route only.
//
//   mix N MS       N requests to each route, over kept-alive HTTP/1.1 and HTTP/2, beside work for no request
//   traced ID MS   one request with that trace id, among others to its route
//   pings N        N requests that do nothing, on each of four connections
//   jobs N MS      N activities of an EventSource, beside work outside them
//   hang, release  starts a request that blocks its thread; lets all such requests end
//   address        tells where it listens
//
// With the argument `quiet` it has no logger, so ASP.NET Core makes no Activity for a request.
using System.Diagnostics;
using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Routes;

ThreadPool.SetMinThreads(8, 8);
WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
if (!args.Contains("quiet"))
    builder.Logging.AddConsole(options => options.LogToStandardErrorThreshold = LogLevel.Trace).SetMinimumLevel(LogLevel.Critical);
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http1);
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http2);
});
builder.Services.AddControllers();
WebApplication app = builder.Build();
using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
using SemaphoreSlim hanging = new(0), released = new(0);
var hung = new List<Task>();
int sampledCount = 0, activityCount = 0;

app.UseWhen(context => context.Request.Path.StartsWithSegments("/handled"),
    branch => branch.UseExceptionHandler(handler => handler.Run(context => context.Response.WriteAsync("sorry"))));
app.MapGet("/alpha/{ms:int}", async (int ms) =>
{
    await Task.Yield();
    Work.Alpha(ms);
    await Task.Delay(1);
    Work.Alpha(ms);
});
app.MapPost("/beta/{name}/items/{ms}", async (string name, int ms) =>
{
    await Task.Delay(1);
    await Task.Run(() => Work.Beta(ms));
});
app.MapGet("/calls/{ms}", async (int ms) =>
{
    await Send("/ping");
    Work.Calls(ms);
    await Send("/ping");
    await Task.Delay(5 * ms);
});
app.MapGet("/either/{which}/{ms}", async (string which, int ms) =>
{
    await Task.Yield();
    (which == "traced" ? Work.Traced : (Action<int>)Work.Untraced)(ms);
});
app.MapGet("/ping", () =>
{
    if (Activity.Current != null)
        Interlocked.Increment(ref activityCount);
    if (Activity.Current?.Recorded == true)
        Interlocked.Increment(ref sampledCount);
    return "pong";
});
app.MapGet("/fail/{id}", string (int id) => throw new InvalidOperationException("planted"));
app.MapGet("/handled/{id}", string (int id) => throw new InvalidOperationException("planted"));
app.MapGet("/hang/{id}", (int id) => Work.Hang(hanging, released));
app.MapControllers();
await app.StartAsync();

using var input = new StreamReader(Console.OpenStandardInput());
Console.WriteLine("ready");
while (input.ReadLine()?.Split(' ') is string[] words)
{
    if (words[0] == "mix")
        await BesideBackground(() => Mix(int.Parse(words[1]), words[2]));
    else if (words[0] == "traced")
        await Task.WhenAll(Send($"/either/other/{words[2]}", 2), Send($"/either/traced/{words[2]}", 2, words[1]),
            Send($"/either/other/{words[2]}", 2));
    else if (words[0] == "pings")
        await Task.WhenAll(Enumerable.Range(0, 4).Select(async _ =>
        {
            for (int i = int.Parse(words[1]); i > 0; i--)
                await Send("/ping");
        }));
    else if (words[0] == "jobs")
        await BesideBackground(() => Task.WhenAll(Enumerable.Range(0, int.Parse(words[1])).Select(i => Jobs.Run(i, int.Parse(words[2])))));
    else if (words[0] == "hang")
    {
        hung.Add(Send($"/hang/{hung.Count}"));
        await hanging.WaitAsync();
    }
    else if (words[0] == "release")
    {
        released.Release(hung.Count);
        await Task.WhenAll(hung);
        hung.Clear();
    }
    Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"address\":\"{app.Urls.First()}\"," +
        $"\"activities\":{activityCount},\"sampled\":{sampledCount}}}");
}
released.Release(hung.Count + 1);
await app.StopAsync();

async Task Send(string path, int version = 1, string traceId = null)
{
    using var request = new HttpRequestMessage(path.StartsWith("/beta") ? HttpMethod.Post : HttpMethod.Get,
        app.Urls.ElementAt(version - 1) + path + "?token=s3cr3t-query");
    request.Version = version == 2 ? HttpVersion.Version20 : HttpVersion.Version11;
    request.VersionPolicy = HttpVersionPolicy.RequestVersionExact;
    if (traceId != null)
        request.Headers.Add("traceparent", $"00-{traceId}-00f067aa0ba902b7-00");
    (await client.SendAsync(request)).Dispose();
}

Task Mix(int count, string ms)
{
    string[] paths = [$"/alpha/{ms}", $"/beta/#/items/{ms}", $"/calls/{ms}", "/api/Things/#", "/fail/#", "/handled/#", "/missing/#"];
    return Task.WhenAll(paths.SelectMany(path => new[] { 1, 2 }.Select(async version =>
    {
        for (int i = version - 1; i < count; i += 2)
            await Send(path.Replace("#", $"{100 + i}"), version);
    })));
}

// The background shares the pool's threads with the requests, and so finds the activity ids that they leave there.
static async Task BesideBackground(Func<Task> start)
{
    Task work = Task.Run(start);
    while (!work.IsCompleted)
    {
        await Task.Delay(2);
        Work.Background(2);
    }
    await work;
}
