// A service whose pages time their own steps. DATABASE holds the connection string of a PostgreSQL server.
// Each line of input is a path and a trace id. It requests that, and prints the status and what the page answered.
using System.Net.Sockets;
using Npgsql;

if (!ThreadPool.SetMinThreads(Pages.PoolThreads, 1) || !ThreadPool.SetMaxThreads(Pages.PoolThreads, 1))
    throw new Exception("the pool keeps its size");
var pages = new Pages(Partner.Start(), NpgsqlDataSource.Create(Environment.GetEnvironmentVariable("DATABASE")));
var hanging = new TaskCompletionSource();
WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.SetMinimumLevel(LogLevel.Critical); // With a logger, requests have trace ids.
builder.WebHost.UseUrls("http://127.0.0.1:0");
WebApplication app = builder.Build();
app.MapGet("/mixed/{ms}", pages.Mixed);
app.MapGet("/loop/{count}", pages.Loop);
app.MapGet("/blocking/{ms}", pages.Blocking);
app.MapGet("/narrow/{count}", pages.Narrow);
app.MapGet("/broken/{id}", pages.Broken);
app.MapGet("/starved/{ms}", pages.Starved);
app.MapGet("/hang/{id}", (int id) => pages.Hang(id, hanging));
app.StartAsync().Wait();

// Through a bare socket, so that these requests are not among the outgoing calls.
var address = new Uri(app.Urls.Single());
using var input = new StreamReader(Console.OpenStandardInput());
var connections = new List<TcpClient>();
Console.WriteLine("ready");
while (input.ReadLine()?.Split(' ') is [string path, string traceId])
{
    connections.Add(new TcpClient(address.Host, address.Port));
    Stream stream = connections[^1].GetStream();
    stream.Write(System.Text.Encoding.ASCII.GetBytes(
        $"GET {path} HTTP/1.0\r\ntraceparent: 00-{traceId.PadLeft(32, '0')}-00000000000000ab-01\r\n\r\n"));
    string[] reply = ["- 0", ""];
    if (path.StartsWith("/hang/"))
        hanging.Task.Wait();
    else
        reply = new StreamReader(stream).ReadToEnd().Split("\r\n\r\n");
    Console.WriteLine($$"""{"pid":{{Environment.ProcessId}},"status":{{reply[0].Split(' ')[1]}},"laps":{{(reply[1] == "" ? "null" : reply[1])}}}""");
}
