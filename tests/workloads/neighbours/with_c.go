// Adds a part to service.go that works in C, and in Go code that C calls.
package main

/*
extern void calledBack(void);

// It displaces the runtime's own thread-local variable.
static __thread volatile long calls[4];

__attribute__((noinline)) static void spin_in_c(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		;
}

static void enter_c(void)
{
	spin_in_c();
	calledBack();
	spin_in_c();
	calls[1]++;
}
*/
import "C"

//export calledBack
//go:noinline
func calledBack() {
	spin()
}

//go:noinline
func callC() {
	C.enter_c()
}

func init() {
	parts = append(parts, callC)
}
