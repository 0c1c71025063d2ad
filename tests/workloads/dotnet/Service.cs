using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

// A service on loopback and its clients, which check every reply. A reply passes through recursion, exceptions, new
// threads, the managed and the native heap, and a native frame between managed ones.
static class Service
{
    const int PatienceMs = 30_000;
    static readonly long[][] Kept = new long[256][];
    static long replies;

    public static void Start(int clients)
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        for (int i = 0; i < clients; i++)
        {
            var client = new TcpClient { NoDelay = true };
            client.Connect((IPEndPoint)listener.LocalEndpoint);
            _ = Serve(listener.AcceptTcpClient());
            new Thread(() => Ask(client)) { IsBackground = true }.Start();
        }
    }

    public static void AwaitReplies(int count)
    {
        long goal = Volatile.Read(ref replies) + count;
        if (!SpinWait.SpinUntil(() => Volatile.Read(ref replies) >= goal, PatienceMs))
            throw new TimeoutException("the service hangs");
    }

    static void Ask(TcpClient client)
    {
        client.ReceiveTimeout = PatienceMs;
        var reader = new BinaryReader(client.GetStream());
        for (long order = 1;; order++, Interlocked.Increment(ref replies))
        {
            client.GetStream().Write(BitConverter.GetBytes(order));
            long reply = reader.ReadInt64(), depth = order % 4;
            if (reply != 2 * order + (order % 16 == 0 ? -1 : depth * (depth + 1) / 2) + (order % 32 == 1 ? 1 : 0))
                Environment.FailFast($"wrong reply {reply} to order {order}");
            Thread.Sleep(4);
        }
    }

    static async Task Serve(TcpClient client)
    {
        client.NoDelay = true;
        var request = new byte[sizeof(long)];
        for (NetworkStream stream = client.GetStream();;)
        {
            for (int size = 0; size < request.Length;)
                size += await stream.ReadAsync(request.AsMemory(size));
            long order = BitConverter.ToInt64(request);
            long reply = order % 32 == 2
                ? await Task.Factory.StartNew(() => Reply(order), TaskCreationOptions.LongRunning)
                : Reply(order);
            await stream.WriteAsync(BitConverter.GetBytes(reply));
        }
    }

    static unsafe long Reply(long order)
    {
        long[] managed = GC.AllocateArray<long>(order % 64 == 3 ? 20_000 : 2_000, pinned: order % 64 == 4);
        var native = (long*)Marshal.AllocHGlobal(order % 64 == 5 ? 1 << 20 : 16_000);
        managed[^1] = native[1_999] = order;
        Kept[order % Kept.Length] = managed;
        if (order % 64 == 6)
            GC.Collect(order % 256 == 6 ? 2 : 1);
        long price;
        try
        {
            price = Price(order % 4, fails: order % 16 == 0);
        }
        catch (InvalidOperationException)
        {
            price = -1;
        }
        price += managed[^1] + native[1_999] + (order % 32 == 1 ? bridge_call(&Callback) : 0);
        Marshal.FreeHGlobal((IntPtr)native);
        return price;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Price(long depth, bool fails) =>
        fails ? throw new InvalidOperationException() : depth == 0 ? 0 : Price(depth - 1, false) + depth;

    [UnmanagedCallersOnly]
    static int Callback()
    {
        try
        {
            return (int)Price(1, fails: true);
        }
        catch (InvalidOperationException)
        {
            return 0;
        }
    }

    [DllImport("bridge")]
    static extern unsafe int bridge_call(delegate* unmanaged<int> callback);
}
