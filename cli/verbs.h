// The verbs. argv[0] is the verb's name; each returns the exit status.
#pragma once
#include <stdbool.h>

struct analysis;

int record_main(int argc, char **argv);
int list_events_main(int argc, char **argv);
int probe_main(int argc, char **argv);
// Removes collect-linux's --probe, with its value if it has one. Returns whether it asks for the verb probe.
bool take_probe_option(int *argc, char **argv);
int list_profiles_main(int argc, char **argv);
int analyze_main(const struct analysis *analysis, int argc, char **argv);
int heap_main(int argc, char **argv);
int events_main(int argc, char **argv);
int convert_main(int argc, char **argv);
int symbolize_main(int argc, char **argv);
int mcp_main(int argc, char **argv);
