#include "trace/kept_places.h"

#include "events/native_lines.h"

struct place_list {
	size_t count;
	struct dwarf_place places[];
};

void kept_places_free(struct kept_places *kept)
{
	struct place_list *list;
	MAP_FOR_EACH(list, &kept->by_address)
		free(list);
	map_free(&kept->by_address);
}

void kept_places_learn(struct kept_places *kept, struct trace_interned *interned, struct cursor payload)
{
	struct native_lines_cursor row = native_lines_over(payload);
	const char *build_id = intern_bytes(interned, row.build_id.pos, row.build_id.left);
	for (struct native_address address; native_lines_next(&row, &address);) {
		size_t count = MIN(address.count, DWARF_MAX_PLACES);
		struct place_list *list = xmalloc(sizeof(*list) + count * sizeof(*list->places));
		list->count = count;
		for (size_t i = 0; i < count; i++) {
			const struct native_place *place = &address.places[i];
			list->places[i] = (struct dwarf_place){
				.inlined = place->inlined ? intern_text(interned, place->inlined) : NULL,
				.file = intern_text(interned, place->file),
				.line = place->line,
			};
		}
		free(map_put(&kept->by_address, hash_pair((uintptr_t)build_id, address.address), list));
	}
}

size_t kept_places_find(const struct kept_places *kept, const char *build_id, uint64_t link_address,
			struct dwarf_place places[DWARF_MAX_PLACES])
{
	const struct place_list *list = map_get(&kept->by_address, hash_pair((uintptr_t)build_id, link_address));
	if (!list)
		return 0;
	memcpy(places, list->places, list->count * sizeof(*places));
	return list->count;
}
