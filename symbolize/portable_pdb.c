// A portable PDB is a metadata root as in ECMA-335, II.24, with tables of its own. Lines need three of them: the
// documents, a blob of sequence points for each method of the assembly, and the list of state machines.
#include "symbolize/portable_pdb.h"

#include <sys/stat.h>

#include "base/compare.h"
#include "base/file.h"
#include "base/memory_budget.h"
#include "base/sorted.h"
#include "base/text.h"
#include "events/line_events.h"
#include "image/cli_metadata.h"

#define ROOT_MAGIC 0x424a5342
#define WINDOWS_MAGIC 0x7263694d // "Micr"
#define HEAD_SIZE 1024		 // Holds the root, or the header of the tables.
#define FIRST_TABLE 0x30
#define WIDE_STRINGS 1
#define WIDE_GUIDS 2
#define WIDE_BLOBS 4
#define MAX_ROWS 0xffffff
#define LOCK_FINALLY_IL_SIZE 8 // ldloca, call Dispose, endfinally.
#define MAX_LOCK_POINTS 256
#define MAX_POINTS (1 << 17) // Of one method.
#define MAX_STATE_MACHINES (1 << 17)
#define MAX_LINE 0x20000000
#define MAX_PATH_PARTS 256
#define MAX_SPANNED_POINTS 1024
#define MAX_JOINED_POINTS 64
#define TRIVIAL_IL_SIZE 2

enum pdb_table {
	DOCUMENTS,
	METHODS,
	SCOPES,
	VARIABLES,
	CONSTANTS,
	IMPORTS,
	STATE_MACHINES,
	TABLE_COUNT,
};

struct portable_pdb {
	struct buffer tables; // The documents' rows, then the methods'.
	uint32_t document_count, method_count;
	uint8_t document_row_size, document_index_size, blob_index_size;
	struct buffer state_machines; // Pairs of rows: a MoveNext, and the method that starts it.
	struct buffer blobs;
};

// A part of some bytes, or else of a file.
struct pdb_input {
	int fd;
	const uint8_t *bytes;
	uint64_t offset, size;
};

struct sequence_point {
	uint32_t il_offset, line, document;
	uint32_t column;
	uint32_t lock_lines; // If its code ends by taking a Lock: so many of the next lines may hold that statement.
	bool is_brace;
	bool is_trivial; // A brace, or too little IL to take time, as in a catch clause.
};

static struct pdb_input input_part(struct pdb_input input, uint64_t offset, uint64_t size)
{
	bool fits = offset <= input.size && size <= input.size - offset;
	return (struct pdb_input){ input.fd, input.bytes, input.offset + (fits ? offset : 0), fits ? size : 0 };
}

// Replaces out with the input's first bytes, or all of them.
static int input_read(struct pdb_input input, uint64_t most, struct buffer *out)
{
	buffer_free(out);
	size_t size = MIN(input.size, most);
	if (!size)
		return -EBADMSG;
	*out = (struct buffer){ .data = memory_allocate_table(size), .size = size, .capacity = size };
	if (!out->data)
		return -ENOMEM;
	if (!input.bytes)
		return file_read_at(input.fd, out->data, size, input.offset) < 0 ? -EBADMSG : 0;
	memcpy(out->data, input.bytes + input.offset, size);
	return 0;
}

static uint8_t index_size(uint32_t row_count)
{
	return row_count > UINT16_MAX ? 4 : 2;
}

static int read_tables(struct portable_pdb *pdb, struct pdb_input stream)
{
	CLEANUP(buffer_free) struct buffer header = { 0 };
	int rc = input_read(stream, HEAD_SIZE, &header);
	if (rc < 0)
		return rc;
	struct cursor c = cursor_at(pe_bytes(&header), 6); // Reserved, version.
	uint16_t wide_heaps = cursor_u16(&c);
	uint64_t present = cursor_u64(&c);
	cursor_skip(&c, 8); // Which tables are sorted.
	uint32_t counts[TABLE_COUNT];
	for (unsigned i = 0; i < TABLE_COUNT; i++)
		c.overrun |= (counts[i] = present >> (FIRST_TABLE + i) & 1 ? cursor_u32(&c) : 0) > MAX_ROWS;
	cursor_take(&c, __builtin_popcountll(present >> (FIRST_TABLE + TABLE_COUNT)), sizeof(uint32_t));
	if (c.overrun || present << (64 - FIRST_TABLE))
		return -EBADMSG;
	unsigned string = wide_heaps & WIDE_STRINGS ? 4 : 2, blob = wide_heaps & WIDE_BLOBS ? 4 : 2;
	unsigned method = index_size(counts[METHODS]), imports = index_size(counts[IMPORTS]);
	const uint64_t row_sizes[TABLE_COUNT] = {
		[DOCUMENTS] = 2 * blob + 2 * (wide_heaps & WIDE_GUIDS ? 4 : 2),
		[METHODS] = index_size(counts[DOCUMENTS]) + blob,
		[SCOPES] = method + imports + index_size(counts[VARIABLES]) + index_size(counts[CONSTANTS]) + 8,
		[VARIABLES] = 4 + string,
		[CONSTANTS] = string + blob,
		[IMPORTS] = imports + blob,
		[STATE_MACHINES] = method + method,
	};
	uint64_t starts[TABLE_COUNT + 1] = { header.size - c.left };
	for (unsigned i = 0; i < TABLE_COUNT; i++)
		starts[i + 1] = starts[i] + counts[i] * row_sizes[i];
	pdb->document_count = counts[DOCUMENTS];
	pdb->method_count = counts[METHODS];
	pdb->document_row_size = row_sizes[DOCUMENTS];
	pdb->document_index_size = index_size(counts[DOCUMENTS]);
	pdb->blob_index_size = blob;
	if (counts[METHODS])
		rc = input_read(input_part(stream, starts[0], starts[SCOPES] - starts[0]), SIZE_MAX, &pdb->tables);
	if (rc == 0 && counts[STATE_MACHINES])
		rc = input_read(
			input_part(stream, starts[STATE_MACHINES], starts[TABLE_COUNT] - starts[STATE_MACHINES]),
			MAX_STATE_MACHINES * row_sizes[STATE_MACHINES], &pdb->state_machines);
	return rc;
}

static int read_streams(struct portable_pdb *pdb, struct pdb_input input, const uint8_t *id)
{
	CLEANUP(buffer_free) struct buffer root = { 0 }, own = { 0 };
	int rc = input_read(input, HEAD_SIZE, &root);
	if (rc < 0)
		return rc;
	struct cursor c = pe_bytes(&root);
	uint32_t magic = cursor_u32(&c);
	if (magic != ROOT_MAGIC)
		return magic == WINDOWS_MAGIC ? -EPROTO : -ENOEXEC;
	cursor_skip(&c, 8);		 // Version, reserved.
	cursor_skip(&c, cursor_u32(&c)); // The format's version, as text.
	cursor_skip(&c, 2);		 // Flags.
	struct pdb_input identity = { 0 }, tables = { 0 }, blobs = { 0 };
	for (unsigned count = cursor_u16(&c); count && !c.overrun; count--) {
		struct pe_range range = pe_range_parse(&c);
		const char *name = cursor_string(&c);
		cursor_skip(&c, 3 - strlen(name) % 4);
		if (strcmp(name, "#Pdb") == 0)
			identity = input_part(input, range.rva, range.size);
		else if (strcmp(name, "#~") == 0)
			tables = input_part(input, range.rva, range.size);
		else if (strcmp(name, "#Blob") == 0)
			blobs = input_part(input, range.rva, range.size);
	}
	if (c.overrun || identity.size < GUID_SIZE)
		return -EBADMSG;
	if ((rc = input_read(identity, GUID_SIZE, &own)) < 0)
		return rc;
	if (memcmp(own.data, id, GUID_SIZE) != 0)
		return -ESTALE;
	return read_tables(pdb, tables) ?: input_read(blobs, blobs.size, &pdb->blobs);
}

static int create(struct pdb_input input, const uint8_t *id, struct portable_pdb **ret, struct error *err)
{
	CLEANUP(portable_pdb_destroyp) struct portable_pdb *pdb = xcalloc(1, sizeof(*pdb));
	int rc = input.size > PORTABLE_PDB_MAX_SIZE ? -EFBIG : read_streams(pdb, input, id);
	switch (rc) {
	case 0:
		*ret = TAKE(pdb);
		return 0;
	case -ESTALE:
		return error_say(err, ERROR_INPUT, rc, "is of another build: its id is not the assembly's");
	case -EPROTO:
		return error_say(err, ERROR_INPUT, -ENOEXEC, "is a Windows PDB, not a portable one");
	case -ENOEXEC:
		return error_say(err, ERROR_INPUT, rc, "is not a portable PDB");
	case -EFBIG:
		return error_say(err, ERROR_INPUT, rc, "is larger than %d MB", PORTABLE_PDB_MAX_SIZE >> 20);
	case -ENOMEM:
		return error_say(err, ERROR_INPUT, -EFBIG, "does not fit in the memory that is left");
	default:
		return error_say(err, ERROR_INPUT, -EBADMSG, "is damaged");
	}
}

int portable_pdb_read_file(int fd, const uint8_t id[GUID_SIZE], struct portable_pdb **ret, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_set(err, -errno, "cannot be read");
	return create((struct pdb_input){ .fd = fd, .size = status.st_size }, id, ret, err);
}

int portable_pdb_create(struct cursor bytes, const uint8_t id[GUID_SIZE], struct portable_pdb **ret, struct error *err)
{
	return create((struct pdb_input){ .fd = -1, .bytes = bytes.pos, .size = bytes.left }, id, ret, err);
}

void portable_pdb_destroy(struct portable_pdb *pdb)
{
	if (!pdb)
		return;
	buffer_free(&pdb->tables);
	buffer_free(&pdb->state_machines);
	buffer_free(&pdb->blobs);
	free(pdb);
}

size_t portable_pdb_size(const struct portable_pdb *pdb)
{
	return sizeof(*pdb) + pdb->tables.capacity + pdb->state_machines.capacity + pdb->blobs.capacity;
}

static struct cursor find_blob(const struct portable_pdb *pdb, uint32_t index)
{
	struct cursor c = cursor_at(pe_bytes(&pdb->blobs), index);
	return cursor_split(&c, cli_read_number(&c));
}

// The sign is rotated into the lowest bit of however many the number takes.
static int32_t read_signed_number(struct cursor *c)
{
	size_t before = c->left;
	uint32_t value = cli_read_number(c), size = before - c->left;
	return (int32_t)(value >> 1) - (!(value & 1) ? 0 : size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28);
}

// The compiler gives a lock on System.Threading.Lock no point, so its code counts for the statement before. Only its
// finally block shows, as hidden code of a certain size. The points end with the block's body, which is indented.
static void mark_lock(struct sequence_point *points, size_t count)
{
	const struct sequence_point *last = &points[count - 1];
	bool has_braces = last->is_brace;
	struct sequence_point *body = &points[count - 1];
	while (has_braces && body > points && last - body < MAX_LOCK_POINTS && body[-1].column > last->column)
		body--;
	if (body > points && body[-1].document == body->document && body[-1].line < body->line)
		body[-1].lock_lines = body->line - body[-1].line - (has_braces && body->line > body[-1].line + 1);
}

// Returns the points that are not hidden, in the order of their IL offsets; none if the blob is malformed.
static struct sequence_point *read_points(const struct portable_pdb *pdb, uint32_t row, size_t *ret_count)
{
	struct cursor c = cursor_at(pe_bytes(&pdb->tables),
				    (uint64_t)pdb->document_count * pdb->document_row_size +
					    (uint64_t)(row - 1) * (pdb->document_index_size + pdb->blob_index_size));
	struct sequence_point point = { .document = cursor_uint(&c, pdb->document_index_size) }, *points = NULL;
	c = find_blob(pdb, cursor_uint(&c, pdb->blob_index_size));
	cli_read_number(&c); // The signature of its locals.
	point.document = point.document ?: cli_read_number(&c);
	size_t count = 0, capacity = 0;
	bool is_hidden = false;
	for (size_t i = 0; c.left && !c.overrun; i++) {
		uint32_t distance = cli_read_number(&c);
		c.overrun |= i >= MAX_POINTS || distance > INT32_MAX - point.il_offset;
		if (i && !distance) {
			point.document = cli_read_number(&c);
			continue;
		}
		point.il_offset += distance;
		if (count && point.il_offset - points[count - 1].il_offset <= TRIVIAL_IL_SIZE)
			points[count - 1].is_trivial = true;
		if (count && is_hidden && distance == LOCK_FINALLY_IL_SIZE)
			mark_lock(points, count);
		uint32_t line_count = cli_read_number(&c), column_count = cli_read_number(&c);
		is_hidden = !line_count && !column_count;
		if (is_hidden)
			continue;
		point.is_trivial = point.is_brace = !line_count && column_count == 1;
		point.line += count ? (uint32_t)read_signed_number(&c) : cli_read_number(&c);
		point.column += count ? (uint32_t)read_signed_number(&c) : cli_read_number(&c);
		c.overrun |= !point.line || point.line >= MAX_LINE || point.document - 1 >= pdb->document_count;
		*ARRAY_PUSH(points, count, capacity) = point;
	}
	*ret_count = c.overrun ? 0 : count;
	return points;
}

// A path is stored as a separator and the blobs of its parts. Returns its index in the map's files.
static uint32_t add_document(const struct portable_pdb *pdb, uint32_t row, struct line_map *map)
{
	struct cursor c = cursor_at(pe_bytes(&pdb->tables), (uint64_t)(row - 1) * pdb->document_row_size);
	c = find_blob(pdb, cursor_uint(&c, pdb->blob_index_size));
	uint8_t separator = cursor_u8(&c);
	CLEANUP(buffer_free) struct buffer path = { 0 }, valid = { 0 };
	for (size_t i = 0; c.left && !c.overrun && i < MAX_PATH_PARTS && path.size < LINE_MAP_MAX_PATH_SIZE; i++) {
		struct cursor part = find_blob(pdb, cli_read_number(&c));
		buffer_put(&path, &separator, i && separator);
		buffer_put(&path, part.pos, MIN(part.left, LINE_MAP_MAX_PATH_SIZE));
	}
	text_put_valid(&valid, buffer_string(&path), LINE_MAP_MAX_PATH_SIZE);
	return line_map_add_file(map, buffer_string(&valid));
}

static const struct sequence_point *find_point(const struct sequence_point *points, size_t count, uint32_t il_offset)
{
	return &points[COUNT_UP_TO(points + 1, count - 1, il_offset, il_offset)];
}

// The JIT marks a statement only where the IL stack is empty, and an optimising compiler keeps locals there. It also
// loses marks beside inlined calls. The code of such statements lies in the run of the last one that has a mark.
// `marks` are the map's IL offsets, sorted.
static uint32_t count_extra_lines(const struct sequence_point *points, size_t count, const struct sequence_point *point,
				  const uint32_t *marks, size_t mark_count)
{
	const struct sequence_point *last = point,
				    *end = points + MIN(count, (size_t)(point - points) + MAX_JOINED_POINTS);
	// A loop's condition stands before its body, and what follows it starts a block. The variable of a foreach also
	// follows a point of its line, but its condition is still to come.
	bool line_recurs = false;
	for (const struct sequence_point *later = point + 1; later < end; later++)
		line_recurs |= later->document == point->document && later->line == point->line &&
			       later[-1].line > later->line;
	if (point > points && point[-1].document == point->document && point[-1].line >= point->line + line_recurs)
		return 0;
	// A method's opening brace has code if the first statement has no point, as a lock on System.Threading.Lock.
	uint32_t least = 0;
	if (point == points && count > 1 && point->is_trivial && point[1].document == point->document &&
	    point[1].il_offset - point->il_offset > TRIVIAL_IL_SIZE && point[1].line > point->line)
		least = point[1].line - point->line - 1;
	size_t mark = point + 1 < end ? COUNT_VALUES_BELOW(marks, mark_count, point[1].il_offset) : 0;
	uint32_t next_mark = mark < mark_count ? marks[mark] : IL_OFFSET_NONE;
	while (last + 1 < end && last[1].document == point->document && last[1].line >= last->line &&
	       last[1].il_offset < next_mark)
		last++;
	while (last > point && last->is_trivial)
		last--;
	return MAX(last->line - point->line, least);
}

// For code that several statements lead to, and that may be of any between them: the point with the first line, or NULL
// if they make no range of lines.
static const struct sequence_point *find_line_range(const struct sequence_point *first,
						    const struct sequence_point *last, uint32_t *last_line)
{
	if (last - first > MAX_SPANNED_POINTS)
		return NULL;
	const struct sequence_point *lowest = first;
	for (const struct sequence_point *point = first; point <= last; point++) {
		if (point->document != first->document)
			return NULL;
		lowest = point->line < lowest->line ? point : lowest;
		*last_line = MAX(*last_line, point->line);
	}
	return lowest;
}

// An async method or an iterator only starts its state machine, and has no points of its own. It gets the first of
// that.
static bool add_first_line(const struct portable_pdb *pdb, uint32_t row, struct line_map *map)
{
	size_t count = 0, size = index_size(pdb->method_count);
	CLEANUP(freep) struct sequence_point *points = NULL;
	for (struct cursor c = pe_bytes(&pdb->state_machines); c.left >= 2 * size;) {
		uint32_t body = cursor_uint(&c, size);
		if (cursor_uint(&c, size) == row && body - 1 < pdb->method_count) {
			points = read_points(pdb, body, &count);
			break;
		}
	}
	if (!count || !map->count)
		return false;
	map->runs[0] = (struct line_run){ .line = points->line, .file = add_document(pdb, points->document, map) };
	map->count = 1;
	return true;
}

bool portable_pdb_add_lines(const struct portable_pdb *pdb, uint32_t token, struct line_map *map)
{
	uint32_t row = token & MAX_ROWS;
	if (token >> 24 != CLI_METHOD_DEF || !row || row > pdb->method_count)
		return false;
	size_t point_count, kept = 0, known_count = 0;
	CLEANUP(freep) struct sequence_point *points = read_points(pdb, row, &point_count);
	if (!point_count)
		return add_first_line(pdb, row, map);
	struct {
		uint32_t document, file;
	} known[LINE_MAP_MAX_FILES];
	CLEANUP(freep) uint32_t *marks = xcalloc(map->count + 1, sizeof(*marks));
	for (size_t i = 0; i < map->count; i++)
		marks[i] = map->runs[i].il_offset;
	qsort(marks, map->count, sizeof(*marks), compare_u32);
	for (size_t i = 0; i < map->count; i++) {
		struct line_run run = { .native_offset = map->runs[i].native_offset, .il_offset = IL_OFFSET_NONE };
		const struct sequence_point *point = NULL;
		uint32_t il_offset = map->runs[i].il_offset, last_line = 0;
		if (il_offset != IL_OFFSET_NONE) {
			const struct sequence_point *last =
				find_point(points, point_count, il_offset + map->runs[i].extra_il);
			last_line = last->line + count_extra_lines(points, point_count, last, marks, map->count);
			// Of a statement's runs, the lock that follows it is in the last.
			if (last->lock_lines &&
			    COUNT_VALUES_UP_TO(marks, map->count, il_offset + map->runs[i].extra_il) ==
				    COUNT_VALUES_BELOW(marks, map->count, last[1].il_offset))
				last_line = MAX(last_line, last->line + last->lock_lines);
			point = find_line_range(find_point(points, point_count, il_offset), last, &last_line);
		}
		if (point) {
			size_t at = 0;
			while (at < known_count && known[at].document != point->document)
				at++;
			if (at == known_count && at < ARRAY_SIZE(known)) {
				known[at].document = point->document;
				known[known_count++].file = add_document(pdb, point->document, map);
			}
			run.il_offset = point->il_offset;
			if (at < known_count) {
				run.line = point->line;
				run.file = known[at].file;
				run.extra_lines = last_line - point->line;
			}
		}
		if (!kept || map->runs[kept - 1].il_offset != run.il_offset ||
		    map->runs[kept - 1].extra_lines != run.extra_lines)
			map->runs[kept++] = run;
	}
	map->count = kept;
	return true;
}
