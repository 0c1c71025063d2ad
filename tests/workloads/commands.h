// The main function of the workloads that take commands. Each argument is one, such as "deep 500 1000". Without
// arguments it prints "ready" and takes them from standard input until that ends.
#pragma once

// The workload's own: carries a command out, and answers with one line of JSON. It may cut the text up.
void answer(char *command);
