#include "viewer/document.h"

#include <assert.h>
#include <resolv.h>
#include <zlib.h>

#include "base/embed.h"
#include "base/text.h"

// Each follows those that it imports.
// clang-format off
#define FOR_EACH_MODULE(MODULE) \
	MODULE(data) MODULE(dom) MODULE(format) MODULE(state) MODULE(scope) MODULE(tree) MODULE(boxes) MODULE(labels) \
	MODULE(search) MODULE(flame) MODULE(profile) MODULE(flame_view) MODULE(table) MODULE(sums) \
	MODULE(function_view) MODULE(intervals) MODULE(meters) MODULE(waterfall) MODULE(reports) MODULE(tabs) MODULE(findings) \
	MODULE(tracks) MODULE(timeline) MODULE(main)
// clang-format on
#define EMBED_MODULE(name) EMBED(page_##name##_js, "viewer/js/" #name ".js")
#define MODULE_TEXT(name) page_##name##_js,

EMBED(page_html, "viewer/page.html")
EMBED(page_css, "viewer/page.css")
FOR_EACH_MODULE(EMBED_MODULE)

// A page from disk cannot import files, so the modules become one. That is why each import is one line, and why no two
// of them have the same name at their top level.
static void put_script(struct buffer *out)
{
	static const char *const modules[] = { FOR_EACH_MODULE(MODULE_TEXT) };
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		for (const char *line = modules[i], *end; (end = strchr(line, '\n')); line = end + 1)
			if (!text_starts_with(line, "import "))
				buffer_put(out, line, end + 1 - line);
	}
}

static void put_data(struct buffer *out, const struct buffer *data)
{
	uLongf size = compressBound(data->size);
	CLEANUP(freep) uint8_t *deflated = xmalloc(size);
	if (compress(deflated, &size, data->data, data->size) != Z_OK)
		abort(); // It fails only for lack of memory.
	size_t room = size / 3 * 4 + 8;
	char *text = (char *)buffer_reserve(out, room);
	out->size += b64_ntop(deflated, size, text, room);
}

// Copies the page up to the marker, and returns what follows that.
static const char *copy_until(struct buffer *out, const char *page, const char *marker)
{
	const char *found = strstr(page, marker);
	assert(found);
	buffer_put(out, page, found - page);
	return found + strlen(marker);
}

void page_document_write(const struct buffer *data, struct buffer *out)
{
	const char *rest = copy_until(out, page_html, "/* style */");
	buffer_text(out, page_css);
	rest = copy_until(out, rest, "/* data */");
	put_data(out, data);
	rest = copy_until(out, rest, "/* script */");
	put_script(out);
	buffer_text(out, rest);
}
