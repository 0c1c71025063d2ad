using System.Net;
using System.Net.Sockets;

// The HTTP service that the pages call, at /NAME/MS/STATUS. It needs no thread of the pool.
static class Partner
{
    public static Uri Start()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        Pages.StartThread(() =>
        {
            while (listener.AcceptTcpClient() is TcpClient peer)
                Pages.StartThread(() => Serve(peer.GetStream()));
        });
        return new Uri($"http://{listener.LocalEndpoint}");
    }

    static void Serve(Stream stream)
    {
        using var reader = new StreamReader(stream);
        while (reader.ReadLine()?.Split(' ')[1].Split('/') is string[] path)
        {
            while (reader.ReadLine() is { Length: > 0 })
            {
            }
            Thread.Sleep(int.Parse(path[2]));
            stream.Write(System.Text.Encoding.ASCII.GetBytes($"HTTP/1.1 {path[3]} X\r\nContent-Length: 0\r\n\r\n"));
        }
    }
}
