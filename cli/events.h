// The events verb, for a caller that wants one JSON document.
#pragma once
#include <argp.h>

// It ends with a zeroed option.
extern const struct argp_option events_options[];

// As events_main, but it prints one object: `events`, `total`, `skip`, `nextSkip`, `scope` and `warnings`. The page
// ends at --limit, or where the object would grow beyond about max_size. It has one event even if that is larger.
int events_page_main(int argc, char **argv, size_t max_size);
