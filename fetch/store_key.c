// The keys are those of the Simple Symbol Query Protocol, as dotnet/symstore describes them.
#include "fetch/store_key.h"

#include <ctype.h>
#include <stdio.h>

#define PADDED_BUILD_ID_DIGITS 40
#define MIN_BUILD_ID_DIGITS 4
#define MAX_CHECKSUM_SIZE 160
#define PORTABLE_PDB_AGE "FFFFFFFF"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at == '/' || *at == '\\' || iscntrl((unsigned char)*at))
			return false;
	return *name && *name != '.' && strlen(name) <= STORE_KEY_MAX_NAME_SIZE;
}

static bool make_elf_key(const char *build_id, struct store_key *key)
{
	size_t digits = strlen(build_id);
	if (digits < MIN_BUILD_ID_DIGITS || digits >= sizeof(key->build_id) || digits % 2 ||
	    strspn(build_id, "0123456789abcdefABCDEF") != digits)
		return false;
	for (size_t i = 0; i < digits; i++)
		key->build_id[i] = tolower(build_id[i]);
	int padding = PADDED_BUILD_ID_DIGITS - MIN(digits, PADDED_BUILD_ID_DIGITS);
	snprintf(key->path, sizeof(key->path), "_.debug/elf-buildid-sym-%s%.*d/_.debug", key->build_id, padding, 0);
	return true;
}

static bool make_pdb_key(const uint8_t *signature, struct store_key *key)
{
	// A GUID's first three numbers are stored little-endian.
	static const uint8_t text_order[GUID_SIZE] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	CLEANUP(buffer_free) struct buffer name = { 0 }, id = { 0 };
	for (const unsigned char *at = (const unsigned char *)key->name; *at; at++) {
		if (strchr(ALPHANUMERIC "-._~", *at))
			buffer_u8(&name, tolower(*at));
		else
			buffer_printf(&name, "%%%02X", *at);
	}
	if (!name.size || name.size > STORE_KEY_MAX_NAME_SIZE)
		return false;
	for (size_t i = 0; i < GUID_SIZE; i++)
		buffer_printf(&id, "%02x", signature[text_order[i]]);
	const char *escaped = buffer_string(&name);
	snprintf(key->path, sizeof(key->path), "%s/%s" PORTABLE_PDB_AGE "/%s", escaped, buffer_string(&id), escaped);
	return true;
}

bool store_key_make(const struct debug_file_request *request, struct store_key *ret)
{
	*ret = (struct store_key){ .request = request, .checksum = "" };
	if (is_plain_name(request->name))
		snprintf(ret->name, sizeof(ret->name), "%s", request->name);
	if (request->kind == DEBUG_FILE_ELF)
		return make_elf_key(request->build_id, ret);
	const char *checksum = request->pdb_checksum ?: "";
	if (!checksum[strspn(checksum, ALPHANUMERIC ":")] && strlen(checksum) <= MAX_CHECKSUM_SIZE)
		ret->checksum = checksum;
	return make_pdb_key(request->pdb_signature, ret);
}

const char *store_key_label(const struct store_key *key)
{
	return *key->name ? key->name : key->build_id;
}
