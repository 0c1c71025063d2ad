// Reads lines of "file TAB mapping offset TAB offset" and prints each with the method's type, name and signature.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "image/assembly_file.h"
#include "symbolize/r2r_names.h"

static void print_name(const struct r2r_names *names, uint64_t offset)
{
	uint64_t start, end;
	CLEANUP(method_name_free) struct method_name name = { 0 };
	if (names && r2r_find_method(names, offset, &start, &end) && start == offset &&
	    r2r_name_method(names, start, &name))
		printf("%s\t%s\t%s\n", name.type, name.name, name.signature);
	else
		puts("unnamed");
}

int main(void)
{
	char line[PATH_MAX + 64], loaded[sizeof(line)] = "";
	CLEANUP(closep) int root_fd = open("/", O_PATH | O_CLOEXEC);
	struct r2r_image *image = NULL;
	struct r2r_names *names = NULL;
	while (fgets(line, sizeof(line), stdin) && strchr(line, '\t') != strrchr(line, '\t')) {
		char *last_tab = strrchr(line, '\t');
		uint64_t offset = strtoull(last_tab + 1, NULL, 10);
		*last_tab = '\0';
		printf("%s\t%" PRIu64 "\t", line, offset);
		if (strcmp(line, loaded) != 0) {
			memcpy(loaded, line, sizeof(line));
			char *rest = line;
			const char *path = strsep(&rest, "\t");
			CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
			CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
			struct error err;
			r2r_names_destroy(TAKE(names));
			r2r_image_destroy(TAKE(image));
			if (assembly_file_open_mapped(fd, strtoull(rest, NULL, 10), &file, &err) < 0 ||
			    r2r_image_create(&file.pe, &image, &err) < 0)
				fprintf(stderr, "%s: %s\n", line, err.cause);
			else
				names = r2r_names_create(image, &file.pe, &(struct r2r_place){ fd, root_fd, path });
		}
		print_name(names, offset);
	}
	r2r_names_destroy(names);
	r2r_image_destroy(image);
	return 0;
}
