// Whether a file is the debug file that was asked for.
#pragma once
#include "fetch/store_key.h"

// How much it can tell. The search goes on until a file has lines.
enum candidate_worth {
	CANDIDATE_STRIPPED = 1,
	CANDIDATE_HAS_NAMES,
	CANDIDATE_HAS_LINES,
};

// The best file so far. Start with { .fd = -1 }.
struct candidate {
	int fd;
	enum candidate_worth worth; // 0 while there is none.
};

// Takes fd, and keeps it if it is better. -ESTALE if the file is of another build. A failure's cause reads on from the
// file's name: "is of another build".
MUST_CHECK int candidate_offer(struct candidate *best, const struct store_key *key, int fd, struct error *err);
// Whether a file that starts with these four bytes may be of the kind that is wanted.
bool candidate_has_magic(const struct store_key *key, const uint8_t *start);
