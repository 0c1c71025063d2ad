namespace Workload;

static class Pool
{
    // Each item waits for all the others, so the pool has to start that many workers.
    public static void Occupy(int workers)
    {
        ThreadPool.SetMinThreads(workers, workers);
        using var together = new Barrier(workers);
        Task.WaitAll(Enumerable.Range(0, workers).Select(_ => Task.Run(() => together.SignalAndWait())).ToArray());
    }
}
