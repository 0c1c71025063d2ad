// The answers of the analyses, as the page holds them.
#pragma once
#include "analysis/analysis.h"
#include "viewer/page_json.h"

#define PAGE_ROWS 100 // Of each table.

struct page_questions {
	struct question *items;
	size_t count, capacity;
};

// The question lasts until the next is added. It may fail without stopping the others.
struct question *page_questions_add(struct page_questions *questions, const struct analysis *analysis, size_t top);
// One for each analysis of a single trace. The timeline gets that interval.
void page_questions_add_all(struct page_questions *questions, const struct trace *trace, uint64_t interval_ns);
// The first that has an answer, or NULL.
const struct result *page_questions_find(const struct page_questions *questions, const char *name);
// Also serves as a CLEANUP guard.
void page_questions_free(struct page_questions *questions);

// Adds an element to an array. The route may be NULL.
void page_report_write(struct question *question, const char *route, struct json *json);
