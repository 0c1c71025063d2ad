// The two kinds of EventSource that declare their events as methods. The last field shows whether the others had the
// right width.
using System.Diagnostics.Tracing;

enum Tiny : byte { Blue = 200 }
enum SignedTiny : sbyte { Cold = -3 }
enum Small : short { Below = -300 }
enum UnsignedSmall : ushort { High = 60000 }
enum Usual { Third = 3 }
enum Large : long { Far = -5_000_000_000 }

[EventData]
sealed class Point
{
    public int X { get; set; }
    public bool Visible { get; set; }
}

[EventSource(Name = "Payloads-Manifest")]
sealed class ManifestSource : EventSource
{
    [Event(1)]
    public void Integers(sbyte i8, byte u8, short i16, ushort u16, int i32, uint u32, long i64, ulong u64, int after) =>
        WriteEvent(1, i8, u8, i16, u16, i32, u32, i64, u64, after);
    [Event(2)] public void Reals(float single, double wide, int after) => WriteEvent(2, single, wide, after);
    [Event(3)] public void Others(bool yes, bool no, char letter, Guid id, DateTime moment, IntPtr pointer, int after) =>
        WriteEvent(3, yes, no, letter, id, moment, pointer, after);
    [Event(4)] public void Texts(string plain, string empty, string none) => WriteEvent(4, plain, empty, none);
    [Event(5)] public void Enums(Tiny a, SignedTiny b, Small c, UnsignedSmall d, Usual e, Large f, string after) =>
        WriteEvent(5, a, b, c, d, e, f, after);
    [Event(6)] public void EnumAmongBytes(byte before, Tiny colour, byte behind, bool yes, string after) =>
        WriteEvent(6, before, colour, behind, yes, after);
    // The compiler picks overloads of WriteEvent that widen these arguments.
    [Event(7)] public void WidenedToInt(byte small, short negative, char letter) => WriteEvent(7, small, negative, letter);
    [Event(8)] public void WidenedToLong(int negative, uint large, long wide) => WriteEvent(8, negative, large, wide);
    [Event(9)] public void Bytes(byte[] bytes) => WriteEvent(9, bytes);
    [Event(10)] public void NumberAndBytes(long number, byte[] bytes) => WriteEvent(10, number, bytes);
    [Event(11)] public void Nothing() => WriteEvent(11);

    [Event(12)]
    public unsafe void ByHand(Tiny colour, bool yes, int after)
    {
        int wideYes = yes ? 1 : 0;
        EventData* data = stackalloc EventData[3];
        data[0] = new EventData { DataPointer = (IntPtr)(&colour), Size = sizeof(Tiny) };
        data[1] = new EventData { DataPointer = (IntPtr)(&wideYes), Size = sizeof(int) };
        data[2] = new EventData { DataPointer = (IntPtr)(&after), Size = sizeof(int) };
        WriteEventCore(12, 3, data);
    }
}

[EventSource(Name = "Payloads-Described")]
sealed class DescribedSource() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
{
    [Event(1)]
    public void Integers(sbyte i8, byte u8, short i16, ushort u16, int i32, uint u32, long i64, ulong u64, int after) =>
        WriteEvent(1, i8, u8, i16, u16, i32, u32, i64, u64, after);
    [Event(2)] public void Reals(float single, double wide, int after) => WriteEvent(2, single, wide, after);
    [Event(3)] public void Others(bool yes, bool no, char letter, Guid id, DateTime moment, IntPtr pointer, int after) =>
        WriteEvent(3, yes, no, letter, id, moment, pointer, after);
    [Event(4)] public void Texts(string plain, string empty, string none, int after) => WriteEvent(4, plain, empty, none, after);
    [Event(5)] public void Enums(Tiny a, SignedTiny b, Small c, UnsignedSmall d, Usual e, Large f, string after) =>
        WriteEvent(5, a, b, c, d, e, f, after);
    [Event(6)] public void Money(decimal price, bool paid, string after) => WriteEvent(6, price, paid, after);
    [Event(7)] public void Bytes(byte[] bytes, int after) => WriteEvent(7, new object[] { bytes, after });
    [Event(8)] public void Arrays(int[] numbers, bool[] flags, string after) => WriteEvent(8, new object[] { numbers, flags, after });
    [Event(9)] public void Nested(Point from, Point to, int after) => WriteEvent(9, new object[] { from, to, after });
    [Event(10)] public void Pairs(string name, IEnumerable<KeyValuePair<string, string>> pairs) =>
        WriteEvent(10, new object[] { name, pairs });
    [Event(11)] public void Maybe(int? some, int? none, int after) => WriteEvent(11, new object[] { some, none, after });
    [Event(12)] public void Times(TimeSpan span, DateTimeOffset moment, int after) => WriteEvent(12, new object[] { span, moment, after });
    [Event(13)] public void TwoTexts(string first, string none) => WriteEvent(13, first, none);
    [Event(14)] public void WidenedToInt(byte small, short negative, char letter) => WriteEvent(14, small, negative, letter);

    [Event(15)]
    public unsafe void ByHand(decimal price, bool paid, int after)
    {
        int widePaid = paid ? 1 : 0;
        EventData* data = stackalloc EventData[3];
        data[0] = new EventData { DataPointer = (IntPtr)(&price), Size = sizeof(decimal) };
        data[1] = new EventData { DataPointer = (IntPtr)(&widePaid), Size = sizeof(int) };
        data[2] = new EventData { DataPointer = (IntPtr)(&after), Size = sizeof(int) };
        WriteEventCore(15, 3, data);
    }
}
