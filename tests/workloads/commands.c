#include "tests/workloads/commands.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		answer(argv[i]);
	if (argc > 1)
		return 0;

	puts("ready");
	fflush(stdout);
	char line[4096];
	while (fgets(line, sizeof(line), stdin))
		answer(line);
	return 0;
}
