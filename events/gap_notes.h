// The words for a recording's gaps: what is missing, why, and how to get it.
#pragma once
#include "events/gaps.h"

#define MAX_GAP_NOTES 32 // Not counting the totals, or the note that says that others were left out.

struct gap_notes {
	struct gap_note {
		enum gap_kind kind; // Of the first gap that the note is about.
		char *text;	    // Whole sentences, safe to show on a terminal.
	} * items;
	size_t count;
	size_t capacity;
};

// The totals come first, and the rest in the order of the gaps. No text is repeated.
struct gap_notes gap_notes_make(const struct gaps *gaps);
// Also serves as a CLEANUP guard.
void gap_notes_free(struct gap_notes *notes);
