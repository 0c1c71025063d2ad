// The verbs. argv[0] is the verb's name; each returns the exit status.
#pragma once

struct analysis;

int record_main(int argc, char **argv);
int list_events_main(int argc, char **argv);
int probe_main(int argc, char **argv);
int list_profiles_main(int argc, char **argv);
int analyze_main(const struct analysis *analysis, int argc, char **argv);
int events_main(int argc, char **argv);
int convert_main(int argc, char **argv);
