// Compares the output of `rec-trace events --all --json` with what TraceEvent decodes, event by event.
using System.Collections;
using System.Globalization;
using System.Reflection;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

sealed class PayloadComparison
{
    sealed class Tally
    {
        public int Events, Values;
        public readonly SortedDictionary<string, string> Differences = new();
    }

    readonly Dictionary<(string, long), Queue<JsonElement>> ours = new();
    readonly SortedDictionary<string, Tally> tallies = new(StringComparer.Ordinal);
    Tally tally;

    // Prints a line for each kind of event of the providers that begin with one of the prefixes. It has an example of
    // each field that differs; "(name)" stands for the event's name, and "(event)" for an event that only one side has.
    public static void Print(string path, string jsonPath, string[] prefixes)
    {
        bool Wanted(string provider) => prefixes.Any(provider.StartsWith);
        var comparison = new PayloadComparison();
        foreach (string line in File.ReadLines(jsonPath))
        {
            JsonElement e = JsonDocument.Parse(line).RootElement;
            string provider = e.GetProperty("provider").GetString();
            if (Wanted(provider))
                comparison.QueueOf(provider, e.GetProperty("tid").GetInt64()).Enqueue(e);
        }

        using var source = new EventPipeEventSource(path);
        TraceEventParser[] parsers = [source.Clr, new ClrRundownTraceEventParser(source), new ClrPrivateTraceEventParser(source), source.Dynamic];
        foreach (TraceEventParser parser in parsers)
            parser.All += _ => { };
        source.AllEvents += e =>
        {
            if (Wanted(e.ProviderName))
                comparison.CompareEvent(e);
        };
        source.Process();

        foreach (JsonElement left in comparison.ours.Values.SelectMany(queue => queue))
            comparison.TallyOf(left.GetProperty("provider") + "/" + left.GetProperty("name")).Differences["(event)"] = "only ours";
        foreach (var (name, tally) in comparison.tallies)
            Output.Print(new { name, events = tally.Events, values = tally.Values, differences = tally.Differences });
    }

    Queue<JsonElement> QueueOf(string provider, long tid) =>
        ours.TryGetValue((provider, tid), out var queue) ? queue : ours[(provider, tid)] = new();

    Tally TallyOf(string name) => tallies.TryGetValue(name, out var found) ? found : tallies[name] = new();

    void CompareEvent(TraceEvent theirs)
    {
        if (!QueueOf(theirs.ProviderName, theirs.ThreadID).TryDequeue(out JsonElement our))
        {
            TallyOf(Output.FullName(theirs)).Differences["(event)"] = "only TraceEvent's";
            return;
        }
        string name = our.GetProperty("name").GetString();
        tally = TallyOf($"{theirs.ProviderName}/{name}");
        tally.Events++;
        if (name != theirs.EventName)
            tally.Differences["(name)"] = theirs.EventName;
        JsonElement fields = our.GetProperty("fields");
        if (fields.TryGetProperty("Undecoded", out JsonElement undecoded))
            tally.Differences["Undecoded"] = undecoded.GetString();
        for (int i = 0; i < theirs.PayloadNames.Length; i++)
            CompareMember(theirs.PayloadNames[i], theirs.PayloadValue(i), fields);
        CompareElements(theirs, fields);
    }

    // The arrays of the runtime's events are no payload values: a method gives each element.
    void CompareElements(TraceEvent theirs, JsonElement fields)
    {
        (string Ours, string Method)[] arrays =
        [
            ("Values", "Values"), ("Values", "GenData"), ("Values", "Buckets"), ("Values", "Info"),
            ("ILOffsets", "ILOffset"), ("NativeOffsets", "NativeOffset"), ("TypeParameters", "TypeParameterID"),
        ];
        foreach (var (name, methodName) in arrays)
        {
            MethodInfo method = theirs.GetType().GetMethod(methodName);
            if (method == null || !fields.TryGetProperty(name, out JsonElement array))
                continue;
            int index = 0;
            foreach (JsonElement our in array.EnumerateArray())
            {
                Type indexType = method.GetParameters()[0].ParameterType;
                object element = method.Invoke(theirs, [indexType.IsEnum ? Enum.ToObject(indexType, index) : index]);
                index++;
                if (our.ValueKind != JsonValueKind.Object)
                    Compare(name, element, our);
                else
                    foreach (JsonProperty member in our.EnumerateObject())
                        if (element.GetType().GetProperty(member.Name) is PropertyInfo property)
                            Compare($"{name}.{member.Name}", property.GetValue(element), member.Value);
            }
        }
    }

    void CompareMember(string name, object theirs, JsonElement parent)
    {
        if (name == "") // rec-trace unwraps a first struct that has no name.
            Compare(name, theirs, parent);
        else if (parent.TryGetProperty(name, out JsonElement our))
            Compare(name, theirs, our);
        else
            tally.Differences[name] = "only TraceEvent's";
    }

    void Compare(string name, object theirs, JsonElement our)
    {
        if (theirs is IDictionary<string, object> members && our.ValueKind == JsonValueKind.Object)
            foreach (var (key, value) in members)
                CompareMember(key, value, our);
        else if (theirs is IList list && our.ValueKind == JsonValueKind.Array && list.Count == our.GetArrayLength())
            for (int i = 0; i < list.Count; i++)
                Compare(name, list[i], our[i]);
        else if (Agree(theirs, our))
            tally.Values++;
        else
            tally.Differences[name] = $"{theirs} against {our}";
    }

    static bool Agree(object theirs, JsonElement our)
    {
        string text = our.ToString();
        return theirs switch
        {
            string or char or Guid => theirs.ToString() == text,
            bool truth => our.ValueKind == (truth ? JsonValueKind.True : JsonValueKind.False),
            DateTime time => time.ToUniversalTime().ToString("O") == text,
            float real => our.ValueKind == JsonValueKind.Number ? our.GetSingle() == real : !float.IsFinite(real),
            double real => our.ValueKind == JsonValueKind.Number ? our.GetDouble() == real : !double.IsFinite(real),
            Enum => NamesAgree(theirs.ToString(), text),
            // TraceEvent takes many unsigned numbers as signed.
            int or short => Number(text) is ulong n && (n == (ulong)Convert.ToInt64(theirs) || n == (theirs is int i ? (uint)i : (ushort)(short)theirs)),
            sbyte or long => Number(text) == (ulong)Convert.ToInt64(theirs),
            byte or ushort or uint or ulong => Number(text) == Convert.ToUInt64(theirs),
            _ => false,
        };
    }

    // A method's flags hold its tier too, which TraceEvent has apart.
    static bool NamesAgree(string theirs, string ours) =>
        (theirs == "not_specified" ? "None" : theirs).Split(", ").ToHashSet().SetEquals(
            ours.Split('|').Where(name => !Enum.IsDefined(typeof(OptimizationTier), name) || name == theirs).DefaultIfEmpty("None"));

    static ulong? Number(string text) =>
        text.StartsWith("0x") ? ulong.Parse(text[2..], NumberStyles.HexNumber) :
        ulong.TryParse(text, out ulong unsigned) ? unsigned :
        long.TryParse(text, out long signed) ? (ulong)signed : null;
}
