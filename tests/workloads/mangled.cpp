// Spins for 200 ms of CPU time in shapes::Grid<int>::fill(long).
#include <ctime>

namespace shapes
{
template <typename Cell> struct Grid {
	volatile Cell cell;

	__attribute__((noipa)) void fill(long turns)
	{
		for (long turn = 0; turn < turns; turn++)
			cell = turn;
	}
};
}

int main()
{
	shapes::Grid<int> grid;
	while (std::clock() < CLOCKS_PER_SEC / 5)
		grid.fill(1000000);
}
