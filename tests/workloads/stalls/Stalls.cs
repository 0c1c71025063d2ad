// A worker without HTTP whose threads wait in known ways. A comment "at NAME" marks each line that a test looks for.
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

static class Stalls
{
    static long waitedTicks;

    static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ');
            int[] numbers = words.Skip(1).Select(int.Parse).ToArray();
            waitedTicks = 0;
            switch (words[0])
            {
                case "stay": Stay(); break;
                case "deadlock": Deadlock(); break;
                case "deadlock-of-locks": DeadlockOfLocks(); break;
                case "convoy": Convoy(threads: numbers[0], turns: numbers[1], holdMs: numbers[2]); break;
                case "block-pool": BlockPool(items: numbers[0], ms: numbers[1]); break;
                case "awaits": Awaits.EachKind(turns: numbers[0]); break;
                case "await-for-ever": Awaits.ForEver(); break;
                case "await-flood": Awaits.Flood(ms: numbers[0], loops: numbers[1]); break;
                case "await-jobs": Awaits.Jobs(count: numbers[0], steps: numbers[1]); break;
                case "await-worker": Worker.Start(slots: numbers[0]); break;
                case "await-progress": Worker.WaitFor(jobs: numbers[0]); break;
                default: throw new ArgumentException($"unknown command {line}");
            }
            long waitedMs = waitedTicks * 1000 / Stopwatch.Frequency;
            Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"waitedMs\":{waitedMs},\"awaitedMs\":{Awaits.TakeLaps()}}}");
        }
    }

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    // Returns once the kernel has each of the threads asleep.
    static void AwaitBlocked(params string[] names)
    {
        for (int quietRounds = 0; quietRounds < 10; Thread.Sleep(5))
        {
            var asleep = new HashSet<string>();
            foreach (string task in Directory.GetDirectories("/proc/self/task"))
            {
                try
                {
                    string[] stat = File.ReadAllText(task + "/stat").Split('(', ')');
                    if (stat[2].StartsWith(" S"))
                        asleep.Add(stat[1]);
                }
                catch (IOException) { } // The thread has ended.
            }
            quietRounds = asleep.IsSupersetOf(names) ? quietRounds + 1 : 0;
        }
    }

    // System.Threading.Lock came with .NET 9.
    static Action NewLock()
    {
        Type type = Type.GetType("System.Threading.Lock");
        return type?.GetMethod("Enter").CreateDelegate<Action>(Activator.CreateInstance(type));
    }

    // One thread for each way to wait, for ever. Its name begins with what the wait is for.
    static void Stay()
    {
        var names = new List<string>();
        void Add(string name, ThreadStart wait) => names.Add(Start(name, wait).Name);
        Task<int> never = new TaskCompletionSource<int>().Task;
        object gate = new();
        var readersAndWriters = new ReaderWriterLockSlim();
        var mutex = new Mutex(initiallyOwned: true);
        Monitor.Enter(gate);
        readersAndWriters.EnterWriteLock();
        Add("lock-monitor", () => { lock (gate) { } });
        Add("lock-semaphore", () => new SemaphoreSlim(0).Wait());
        Add("lock-reader", () => readersAndWriters.EnterReadLock());
        if (NewLock() is Action enter)
        {
            enter();
            Add("lock-lock", () => enter());
        }
        Add("handle-mutex", () => mutex.WaitOne());
        Add("task-result", () => _ = never.Result);
        Add("task-wait", () => never.Wait());
        Add("task-awaiter", () => never.GetAwaiter().GetResult());
        Add("task-all", () => Task.WaitAll(never, never));
        Add("task-any", () => Task.WaitAny(never, never));
        Add("handle-event", () => new AutoResetEvent(false).WaitOne());
        Add("handle-slim", () => new ManualResetEventSlim().Wait());
        Add("handle-pulse", () => { lock (names) Monitor.Wait(names); });
        Thread sleeper = Start("sleep-thread", () => Thread.Sleep(int.MaxValue));
        Add("handle-join", () => sleeper.Join());
        Add("idle-queue", () => new BlockingCollection<int>().Take());
        Add("idle-consumer", () => { foreach (int item in new BlockingCollection<int>().GetConsumingEnumerable()) { } });
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        var client = new TcpClient();
        client.Connect((IPEndPoint)listener.LocalEndpoint);
        Socket served = listener.AcceptSocket();
        Add("socket-receive", () => { served.Receive(new byte[1]); GC.KeepAlive(client); });
        Add("idle-accept", () => listener.AcceptSocket());
        Task.Delay(1).Wait(); // Starts the pool and the timer's thread.
        AwaitBlocked(names.Append(sleeper.Name).ToArray());
    }

    [MethodImpl(NoInlining)]
    static void Transfer(object from, object to, Barrier bothHoldOne)
    {
        lock (from)
        {
            bothHoldOne.SignalAndWait();
            lock (to) { } // at transfer
        }
    }

    [MethodImpl(NoInlining)]
    static void Audit(object account)
    {
        lock (account) { } // at audit
    }

    // Two threads in a cycle, and one behind them.
    static void Deadlock()
    {
        object first = new(), second = new();
        var bothHoldOne = new Barrier(2);
        Start("forth", () => Transfer(first, second, bothHoldOne));
        Start("back", () => Transfer(second, first, bothHoldOne));
        SpinWait.SpinUntil(() => bothHoldOne.CurrentPhaseNumber == 1);
        Start("audit", () => Audit(first));
        AwaitBlocked("forth", "back", "audit");
    }

    [MethodImpl(NoInlining)]
    static void Swap(Action enterOne, Action enterOther, Barrier bothHoldOne)
    {
        enterOne();
        bothHoldOne.SignalAndWait();
        enterOther(); // at swap
        GC.KeepAlive(bothHoldOne);
    }

    static void DeadlockOfLocks()
    {
        Action first = NewLock(), second = NewLock();
        var bothHoldOne = new Barrier(2);
        Start("left", () => Swap(first, second, bothHoldOne));
        Start("right", () => Swap(second, first, bothHoldOne));
        SpinWait.SpinUntil(() => bothHoldOne.CurrentPhaseNumber == 1);
        AwaitBlocked("left", "right");
    }

    [MethodImpl(NoInlining)]
    static void Save(int ms)
    {
        Thread.Sleep(ms); // at save
        GC.KeepAlive(null);
    }

    [MethodImpl(NoInlining)]
    static void Update(object gate, int holdMs)
    {
        long start = Stopwatch.GetTimestamp();
        lock (gate) // at update
        {
            Interlocked.Add(ref waitedTicks, Stopwatch.GetTimestamp() - start);
            Save(holdMs);
        }
    }

    static void Convoy(int threads, int turns, int holdMs)
    {
        object gate = new();
        var together = new Barrier(threads);
        var done = new CountdownEvent(threads);
        for (int thread = 0; thread < threads; thread++)
            Start("convoy", () =>
            {
                together.SignalAndWait();
                for (int i = 0; i < turns; i++)
                    Update(gate, holdMs);
                done.Signal();
                new BlockingCollection<int>().Take(); // It stays, so that its id can be translated however late.
            });
        done.Wait();
    }

    static async Task<int> FetchAsync(int ms)
    {
        await Task.Delay(ms);
        return ms;
    }

    [MethodImpl(NoInlining)]
    static void Fetch(int ms)
    {
        long start = Stopwatch.GetTimestamp();
        _ = FetchAsync(ms).Result; // at fetch
        Interlocked.Add(ref waitedTicks, Stopwatch.GetTimestamp() - start);
    }

    static void BlockPool(int items, int ms)
    {
        var done = new CountdownEvent(items);
        for (int i = 0; i < items; i++)
            ThreadPool.QueueUserWorkItem(_ => { Fetch(ms); done.Signal(); });
        done.Wait();
    }
}
