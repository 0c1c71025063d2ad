// Internal to the reader: finds damage in a block that has no checksum.
//
// A crash or a failed copy leaves zeros: whole sectors in the middle of a file, or everything from some byte on. Zeros
// parse as valid events, so a block is examined before anything in it is believed. What cannot be found is damage that
// lies wholly within one event's payload, where an array or a text may hold any number of zeros.
#pragma once
#include "nettrace-reader/state.h"

enum block_sequel {
	SEQUEL_BLOCK, // Another block follows.
	SEQUEL_END,   // The file ends, with its end marker or without.
	SEQUEL_ZEROS, // An end marker follows, and then more: the marker may be part of a run of zeros.
};

// Null if the block is sound. Otherwise it says what is wrong, and cuts the body down to the whole events that precede
// the damage: to nothing if there are none.
const char *damage_find(const struct reader_state *state, unsigned kind, struct cursor *body, enum block_sequel sequel);
