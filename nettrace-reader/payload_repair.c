#include "nettrace-reader/payload_repair.h"

#include "nettrace-reader/payload.h"

#define MAX_WIDENED_FIELDS 8 // Each doubles the encodings to try. Later ones go with the last of these.
#define MAX_LONG_OVERLOAD_FIELDS 3
// Payloads of zeros fit many encodings and never settle on one, so searches are rationed, in encodings tried.
#define CREDIT_PER_EVENT 8
#define MAX_CREDIT 4096
#define NO_FIT UINT32_MAX

// The low bits of an encoding say which of the narrow integers took 4 bytes. 0 is the declared encoding.
enum encoding_flag {
	ENCODING_WIDENED_MASK = (1 << MAX_WIDENED_FIELDS) - 1,
	ENCODING_LONG_INTEGERS = 1 << MAX_WIDENED_FIELDS,
	ENCODING_NARROW_BOOLS = 2 << MAX_WIDENED_FIELDS,
	ENCODING_WHOLE_DECIMALS = 4 << MAX_WIDENED_FIELDS,
};

struct payload_repair {
	const struct event_schema *declared;
	uint32_t possible; // The bits that an encoding of these fields can have.
	uint32_t encoding; // The latest that fitted best.
	bool is_settled;   // No other one fitted then.
	unsigned credit;
	struct event_schema sent; // Has the fields below.
	struct field fields[];	  // As `encoding` has them, between searches.
};

// A pass over a payload that checks, and may rewrite, the numbers whose types differ between two trees of one shape.
struct payload_conversion {
	const struct field *sent, *declared;
	struct buffer *out; // Or NULL.
	const uint8_t *copied_to;
	bool is_impossible;
	uint32_t odd_texts;
};

static bool is_integer(uint8_t type)
{
	return type >= FIELD_UTF16_UNIT && type <= FIELD_U64;
}

static bool is_narrow_integer(uint8_t type)
{
	return is_integer(type) && field_type_size(type) < sizeof(uint32_t);
}

static bool integer_fits(uint8_t type, int64_t value)
{
	unsigned bits = 8 * field_type_size(type);
	bool is_signed = type == FIELD_I8 || type == FIELD_I16 || type == FIELD_I32;
	int64_t above = value >> (bits - is_signed);
	return above == 0 || (is_signed && above == -1);
}

// A System.Decimal: 16 zero bits, the scale, the sign, then the high 32 and the low 64 bits of the digits.
static bool decimal_to_double(struct cursor c, double *ret)
{
	const unsigned max_scale = 28, negative = 0x80;
	unsigned unused = cursor_u16(&c), scale = cursor_u8(&c), sign = cursor_u8(&c);
	long double digits = cursor_u32(&c) * 0x1p64L, divisor = 1;
	digits += cursor_u64(&c);
	for (unsigned i = 0; i < scale; i++)
		divisor *= 10;
	*ret = (sign ? -digits : digits) / divisor;
	return !unused && scale <= max_scale && (!sign || sign == negative);
}

// Numbers that are misread as text seldom look like ASCII.
static bool is_odd_text(struct cursor text)
{
	uint16_t first = cursor_u16(&text);
	return !text.overrun && (first < ' ' || first > '~');
}

static void replace_number(struct payload_conversion *conversion, const struct field_value *value, size_t sent_size,
			   uint64_t number, size_t size)
{
	if (!conversion->out)
		return;
	buffer_put(conversion->out, conversion->copied_to, value->at - conversion->copied_to);
	buffer_put(conversion->out, &number, size);
	conversion->copied_to = value->at + sent_size;
}

static void convert_value(void *context, const struct field_value *value)
{
	struct payload_conversion *conversion = context;
	uint8_t sent = value->field->type, declared = conversion->declared[value->field - conversion->sent].type;
	conversion->is_impossible |= value->kind == VALUE_BOOL && value->number > 1;
	conversion->odd_texts += sent == FIELD_UTF16Z && is_odd_text(value->bytes);
	if (sent == declared)
		return;
	struct field_value converted = *value;
	if (declared == FIELD_DECIMAL)
		conversion->is_impossible |= !decimal_to_double(value->bytes, &converted.real);
	else if (is_integer(declared))
		conversion->is_impossible |= !integer_fits(declared, value->integer);
	replace_number(conversion, value, field_type_size(sent), converted.number, field_type_size(declared));
}

static void assume_encoding(struct payload_repair *repair, uint32_t encoding)
{
	const struct field *declared = repair->declared->fields, *next_parameter = declared;
	unsigned narrow_count = 0;
	for (size_t i = 0; i < repair->sent.field_count; i++) {
		uint8_t type = declared[i].type;
		if (type == FIELD_BOOL32 && (encoding & ENCODING_NARROW_BOOLS))
			type = FIELD_BOOL8;
		if (type == FIELD_DECIMAL && (encoding & ENCODING_WHOLE_DECIMALS))
			type = FIELD_GUID; // Any 16 bytes.
		if (&declared[i] == next_parameter) {
			next_parameter = field_next(next_parameter);
			if (is_integer(type) && field_type_size(type) < sizeof(uint64_t) &&
			    (encoding & ENCODING_LONG_INTEGERS))
				type = FIELD_I64;
			if (is_narrow_integer(type)) {
				type = encoding >> narrow_count & 1 ? FIELD_I32 : type;
				narrow_count += narrow_count < MAX_WIDENED_FIELDS - 1;
			}
		}
		repair->fields[i].type = type;
	}
}

// How odd the payload looks in the assumed encoding; NO_FIT if it cannot have that one. out may be NULL.
static uint32_t convert(const struct payload_repair *repair, struct cursor payload, struct buffer *out)
{
	struct payload_conversion conversion = { repair->fields, repair->declared->fields, out,
						 .copied_to = payload.pos };
	if (payload_walk(&repair->sent, payload.pos, payload.left, convert_value, &conversion) != 0 ||
	    conversion.is_impossible)
		return NO_FIT;
	if (out)
		buffer_put(out, conversion.copied_to, payload.pos + payload.left - conversion.copied_to);
	return conversion.odd_texts;
}

// Of equally good encodings, the present one stays, and otherwise the one nearest to the declaration wins.
static void search(struct payload_repair *repair, struct cursor payload)
{
	uint32_t best = repair->encoding, best_oddness = NO_FIT, fit_count = 0, encoding = 0;
	do {
		if (!(encoding & ENCODING_LONG_INTEGERS) || !(encoding & ENCODING_WIDENED_MASK)) {
			assume_encoding(repair, encoding);
			uint32_t oddness = convert(repair, payload, NULL);
			fit_count += oddness != NO_FIT;
			if (oddness < best_oddness || (oddness == best_oddness && encoding == repair->encoding)) {
				best = encoding;
				best_oddness = oddness;
			}
		}
		encoding = (encoding - repair->possible) & repair->possible; // The next subset of those bits.
	} while (encoding);
	repair->encoding = best;
	repair->is_settled = fit_count == 1;
	assume_encoding(repair, best);
}

// Kernel events have such fields too, and padding that would pass for a widened one.
static bool is_from_event_source(const struct event_schema *schema)
{
	for (size_t i = 0; i < schema->field_count; i++)
		if (schema->fields[i].type > FIELD_ARRAY)
			return false;
	return schema->field_count && strcmp(schema->fields[0].name, "common_type") != 0 &&
	       strcmp(schema->provider, PROVIDER_OWN) != 0 && !provider_is_built_in(schema->provider);
}

static uint32_t find_possible_flags(const struct event_schema *schema)
{
	uint32_t flags = 0, widened = 0;
	const struct field *end = schema->fields + schema->field_count;
	for (const struct field *field = schema->fields; field < end; field++) {
		flags |= field->type == FIELD_BOOL32 ? ENCODING_NARROW_BOOLS : 0;
		flags |= field->type == FIELD_DECIMAL ? ENCODING_WHOLE_DECIMALS : 0;
	}
	for (const struct field *field = schema->fields; field < end; field = field_next(field)) {
		if (is_narrow_integer(field->type))
			widened = (widened << 1 | 1) & ENCODING_WIDENED_MASK;
		if (is_integer(field->type) && field_type_size(field->type) < sizeof(uint64_t) &&
		    schema->field_count <= MAX_LONG_OVERLOAD_FIELDS)
			flags |= ENCODING_LONG_INTEGERS;
	}
	return flags | widened;
}

struct payload_repair *payload_repair_create(const struct event_schema *schema)
{
	uint32_t possible = is_from_event_source(schema) ? find_possible_flags(schema) : 0;
	if (!possible)
		return NULL;
	size_t fields_size = schema->field_count * sizeof(struct field);
	struct payload_repair *repair = xmalloc(sizeof(*repair) + fields_size);
	*repair = (struct payload_repair){ schema, possible, .credit = MAX_CREDIT, .sent = *schema };
	repair->sent.fields = memcpy(repair->fields, schema->fields, fields_size);
	return repair;
}

void payload_repair_destroy(struct payload_repair *repair)
{
	free(repair);
}

struct cursor payload_repair(struct payload_repair *repair, struct cursor payload, struct buffer *space)
{
	if (!repair)
		return payload;
	repair->credit = MIN(repair->credit + CREDIT_PER_EVENT, MAX_CREDIT);
	unsigned cost = 1u << __builtin_popcount(repair->possible);
	space->size = 0;
	bool fits = convert(repair, payload, repair->encoding ? space : NULL) != NO_FIT;
	if ((!fits || !repair->is_settled) && repair->credit >= cost) {
		repair->credit -= cost;
		search(repair, payload);
		space->size = 0;
		fits = convert(repair, payload, repair->encoding ? space : NULL) != NO_FIT;
	}
	return fits && repair->encoding ? cursor_over(space->data, space->size) : payload;
}

static void widen_pointer(void *conversion, const struct field_value *value)
{
	if (value->field->type == FIELD_POINTER)
		replace_number(conversion, value, sizeof(uint32_t), value->number, sizeof(uint64_t));
}

struct cursor payload_widen_pointers(const struct event_schema *described, struct cursor payload, struct buffer *space)
{
	struct payload_conversion conversion = { .out = space, .copied_to = payload.pos };
	space->size = 0;
	payload_walk(described, payload.pos, payload.left, widen_pointer, &conversion);
	buffer_put(space, conversion.copied_to, payload.pos + payload.left - conversion.copied_to);
	return cursor_over(space->data, space->size);
}
