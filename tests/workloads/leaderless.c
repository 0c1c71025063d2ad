// For LD_PRELOAD: runs a program's main function on a second thread, and ends the main thread on SIGUSR2.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *run, int argc, char **argv, void *init, void *fini, void *loader_fini,
			   void *stack_end);

static struct {
	main_function *run;
	int argc;
	char **argv, **environment;
} program;

static void *run_program(void *unused)
{
	(void)unused;
	exit(program.run(program.argc, program.argv, program.environment));
}

static int lead(int argc, char **argv, char **environment)
{
	program.argc = argc;
	program.argv = argv;
	program.environment = environment;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pthread_t thread;
	int number;
	if (pthread_create(&thread, NULL, run_program, NULL) || sigwait(&signals, &number))
		return 1;
	pthread_exit(NULL);
}

start_function start_main __asm__("__libc_start_main");

int start_main(main_function *run, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack_end)
{
	program.run = run;
	start_function *real = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
	return real(lead, argc, argv, init, fini, loader_fini, stack_end);
}
