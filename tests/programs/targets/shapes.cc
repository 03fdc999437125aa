/* Burns CPU time under a C++ name with a namespace and a template argument. */
#include "program.h"

namespace geometry
{
template <typename Unit> struct Mesh {
	FRAME void refine(Unit steps)
	{
		burn(steps);
	}
};
} // namespace geometry

int main()
{
	geometry::Mesh<long>().refine(BUSY_MS);
}
