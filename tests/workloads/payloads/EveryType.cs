using System.Diagnostics.Tracing;

// Writes an event for each type that an EventSource accepts, in each of the three ways to write one.
static class EveryType
{
    static readonly ManifestSource Manifest = new();
    static readonly DescribedSource Described = new();
    static readonly EventSource Written = new("Payloads-Written");

    public static void Write()
    {
        if (!SpinWait.SpinUntil(() => Manifest.IsEnabled() && Described.IsEnabled() && Written.IsEnabled(), 30_000))
            throw new TimeoutException("nobody enabled the three sources");
        const int After = 1234;
        const string Last = "the last field";
        var id = new Guid("00112233-4455-6677-8899-aabbccddeeff");
        var moment = new DateTime(2024, 2, 29, 12, 30, 15, DateTimeKind.Utc);
        var offsetMoment = new DateTimeOffset(2024, 2, 29, 12, 30, 15, TimeSpan.FromHours(2));
        var pointer = new IntPtr(78_187_493_530);
        var point = new Point { X = 5, Visible = true };
        KeyValuePair<string, string>[] pairs = [new("a", "1"), new("b", null)];

        Manifest.Integers(-8, 200, -300, 60000, -70000, 4_000_000_000, -5_000_000_000, 6_000_000_000, After);
        Manifest.Reals(0.1f, -2.25, After);
        Manifest.Others(true, false, 'é', id, moment, pointer, After);
        Manifest.Texts("naïve \"😀\"", "", null);
        Manifest.Enums(Tiny.Blue, SignedTiny.Cold, Small.Below, UnsignedSmall.High, Usual.Third, Large.Far, Last);
        Manifest.EnumAmongBytes(1, Tiny.Blue, 2, true, Last);
        Manifest.WidenedToInt(200, -300, 'x');
        Manifest.WidenedToLong(-7, 4_000_000_000, 5_000_000_000);
        Manifest.Bytes([1, 2, 3]);
        Manifest.NumberAndBytes(9, [1, 2, 3]);
        Manifest.Nothing();
        Manifest.ByHand(Tiny.Blue, true, After);

        Described.Integers(-8, 200, -300, 60000, -70000, 4_000_000_000, -5_000_000_000, 6_000_000_000, After);
        Described.Reals(0.1f, -2.25, After);
        Described.Others(true, false, 'é', id, moment, pointer, After);
        Described.Texts("naïve \"😀\"", "", null, After);
        Described.Enums(Tiny.Blue, SignedTiny.Cold, Small.Below, UnsignedSmall.High, Usual.Third, Large.Far, Last);
        Described.Money(19.5m, true, Last);
        Described.Bytes([1, 2, 3], After);
        Described.Arrays([1, 2], [true, false], Last);
        Described.Nested(point, point, After);
        Described.ByHand(-19.25m, true, After);
        Described.Pairs("tags", pairs);
        Described.Maybe(4, null, After);
        Described.Times(TimeSpan.FromSeconds(1.5), offsetMoment, After);
        Described.TwoTexts("first", null);
        Described.WidenedToInt(200, -300, 'x');

        Written.Write("Integers", new { i8 = (sbyte)-8, u8 = (byte)200, i16 = (short)-300, u16 = (ushort)60000, i32 = -70000,
            u32 = 4_000_000_000, i64 = -5_000_000_000, u64 = 6_000_000_000UL, after = After });
        Written.Write("Reals", new { single = 0.1f, wide = -2.25, after = After });
        Written.Write("Others", new { yes = true, no = false, letter = 'é', id, moment, pointer, after = After });
        Written.Write("Texts", new { plain = "naïve \"😀\"", empty = "", none = (string)null, after = After });
        Written.Write("Enums", new { a = Tiny.Blue, b = SignedTiny.Cold, c = Small.Below, d = UnsignedSmall.High, e = Usual.Third,
            f = Large.Far, after = Last });
        Written.Write("Money", new { price = 19.5m, paid = true, after = Last });
        Written.Write("Bytes", new { bytes = new byte[] { 1, 2, 3 }, after = After });
        Written.Write("Arrays", new { numbers = new[] { 1, 2 }, flags = new[] { true, false }, after = Last });
        Written.Write("Nested", new { point, after = After });
        Written.Write("Points", new { points = new[] { point, point }, after = After });
        Written.Write("Pairs", new { name = "tags", pairs });
        Written.Write("Pair", new { pair = pairs[0], after = After });
        Written.Write("Maybe", new { some = (int?)4, none = (int?)null, after = After });
        Written.Write("Times", new { span = TimeSpan.FromSeconds(1.5), moment = offsetMoment, after = After });
        Written.Write("Nothing");
    }
}
