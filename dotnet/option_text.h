// Option values as people type them, or paste them from a web page, a chat or a Windows file.
#pragma once
#include <stdbool.h>

// A new string of valid UTF-8, with typographic quotes, dashes and spaces made plain, and invisible marks removed.
char *option_text_plain(const char *text);
// Cuts white space off both ends, in place.
char *option_text_trim(char *text);
// Cuts the next word off *rest, without the white space and quotes around it. NULL once there is none.
char *option_text_next_word(char **rest, const char *separators);
// Compares without regard to case, hyphens and underscores.
bool option_text_matches(const char *typed, const char *name);
