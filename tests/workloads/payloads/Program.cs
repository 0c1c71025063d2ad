// Causes events with every shape of payload. It prints "ready", and answers each command from standard input with a
// line of JSON.
using var input = new StreamReader(Console.OpenStandardInput());
Console.WriteLine("ready");
while (input.ReadLine() is string command)
{
    switch (command)
    {
        case "sources": EveryType.Write(); break;
        case "runtime": RuntimeWork.Run(); break;
        default: throw new ArgumentException($"unknown command {command}");
    }
    Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
}
