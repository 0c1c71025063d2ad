// Collections, text, regular expressions and garbage. Each line of input gives the milliseconds of CPU time for which to work.
import java.io.*;
import java.lang.management.*;
import java.util.*;

public class Service {
    static long total;

    static void handle(int number) {
        Map<String, Integer> orders = new TreeMap<>();
        for (int i = 0; i < 500; i++)
            orders.merge("order " + i * number % 211, i, Integer::sum);
        total += orders.toString().split("[,=] ?").length;
        total += orders.values().stream().filter(count -> count % 2 == 0).count();
    }

    static void serve(long milliseconds) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + milliseconds * 1000000;
        for (int number = 0; threads.getCurrentThreadCpuTime() < end; number++)
            handle(number);
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; System.out.println("{}"))
            serve(Long.parseLong(line));
    }
}
