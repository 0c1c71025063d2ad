using System.Net;
using System.Net.Sockets;

static class Http
{
    // Asks a server of its own, which redirects the first request.
    public static async Task UseSecrets()
    {
        using var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        string host = listener.LocalEndpoint.ToString();
        string url = $"http://me:s3cr3t-user@{host}/orders/7?token=s3cr3t-query&s3cr3t-bare#s3cr3t-fragment";
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
        client.DefaultRequestHeaders.Authorization = new("Bearer", "s3cr3t-header");
        Task<string> reply = client.GetStringAsync(url);
        await Answer(listener, $"302 Found\r\nLocation: http://me:s3cr3t-next@{host}/moved?code=s3cr3t-redirect#s3cr3t-part");
        await Answer(listener, "200 OK");
        await reply;
        try
        {
            throw new TimeoutException($"no answer from {url} or from Host=db;Password=s3cr3t-message;Port=1");
        }
        catch (TimeoutException)
        {
        }
    }

    static async Task Answer(TcpListener listener, string status)
    {
        using TcpClient peer = await listener.AcceptTcpClientAsync();
        using var request = new StreamReader(peer.GetStream());
        while (await request.ReadLineAsync() is { Length: > 0 })
        {
        }
        await using var response = new StreamWriter(peer.GetStream());
        await response.WriteAsync($"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    }
}
