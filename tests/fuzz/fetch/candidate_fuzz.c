// The input as a name from a trace, as a URL, and as a downloaded file.
#include <sys/mman.h>

#include "base/file.h"
#include "fetch/candidate.h"
#include "fetch/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_path(const char *path)
{
	size_t slashes = 0;
	for (const char *at = path; *at; at++)
		slashes += *at == '/';
	if (slashes != 2 || *path == '.' || *path == '/' || strstr(path, "/.") || strpbrk(path, " ?#\\\r\n"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t signature[GUID_SIZE];
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	CLEANUP(freep) char *shown = url_without_secrets(text), *url = url_of_file(text, "file");
	if (strpbrk(shown, "@?") || strchr(url, '#'))
		abort();
	const struct debug_file_request requests[] = {
		{ DEBUG_FILE_ELF, text, .build_id = text },
		{ DEBUG_FILE_PDB, text, NULL, signature, text },
		{ DEBUG_FILE_ELF, "a.so", .build_id = "0000" },
		{ DEBUG_FILE_PDB, "a.pdb", NULL, signature, "" },
	};
	CLEANUP(closep) int fd = memfd_create("file", 0);
	if (file_write_all(fd, data, size) < 0)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct store_key key;
		if (!store_key_make(&requests[i], &key))
			continue;
		check_path(key.path);
		struct candidate best = { .fd = -1 };
		struct error err;
		if ((candidate_offer(&best, &key, dup(fd), &err) == 0) != (best.fd >= 0))
			abort();
		closep(&best.fd);
	}
	return 0;
}
