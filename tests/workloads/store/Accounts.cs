using System.Runtime.CompilerServices;
using System.Security.Cryptography;

namespace Store;

static class Accounts
{
    class Wallet
    {
        public int Balance;
    }

    static readonly Wallet Gifts = new(), Refunds = new();
    static readonly byte[] Salt = new byte[16];
    static int transfers;

    // The healthy shop's largest use of the CPU, and so the line that a lack of CPU holds up most.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int LogIn(int id)
    {
        return Rfc2898DeriveBytes.Pbkdf2($"password {id}", Salt, 2000, HashAlgorithmName.SHA256, 32)[0]; // guilty: cpu-throttled cpu-starved
    }

    public static int Transfer(int id) =>
        Incidents.Has("deadlock") && Interlocked.Increment(ref transfers) % 2 == 0 ? Move(Refunds, Gifts) : Move(Gifts, Refunds);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Move(Wallet from, Wallet to)
    {
        lock (from)
        {
            if (Incidents.Has("deadlock"))
                Thread.Sleep(100);
            lock (to) // guilty: deadlock
            {
                from.Balance--;
                return ++to.Balance;
            }
        }
    }
}
