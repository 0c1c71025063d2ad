// A queue worker on Channels. Its jobs share a semaphore, and with few slots they queue there.
using System.Threading.Channels;

static class Worker
{
    const int Consumers = 8;
    static readonly Channel<int> jobs = Channel.CreateUnbounded<int>();
    static SemaphoreSlim slots;
    static int done;

    public static void Start(int slots)
    {
        Worker.slots = new SemaphoreSlim(slots);
        _ = Produce();
        for (int i = 0; i < Consumers; i++)
            _ = Consume();
    }

    public static void WaitFor(int jobs)
    {
        for (int end = Volatile.Read(ref done) + jobs; Volatile.Read(ref done) < end;)
            Thread.Sleep(10);
    }

    static async Task Produce()
    {
        using var timer = new PeriodicTimer(TimeSpan.FromMilliseconds(10));
        while (await timer.WaitForNextTickAsync()) // at Produce
        {
            for (int i = 0; i < 3; i++)
                jobs.Writer.TryWrite(i);
        }
    }

    static async Task Consume()
    {
        await foreach (int job in jobs.Reader.ReadAllAsync()) // at Dequeue
            await Handle(job);
    }

    static async Task Handle(int job)
    {
        await slots.WaitAsync(); // at Handle
        try
        {
            await Task.Delay(10); // at Store
            Interlocked.Increment(ref done);
        }
        finally
        {
            slots.Release();
        }
    }
}
