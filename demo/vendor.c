/* Stands for a closed library such as a GL driver: it is built stripped, with no frame pointers. */
#include "demo/vendor.h"

static double filter(double value)
{
	for (int pass = 0; pass < 16; pass++)
		value = (value + 1) / (value + 2);
	return value;
}

static double draw_row(int side, double y, vendor_shader *shader)
{
	double sum = 0;

	for (int column = 0; column < side; column++)
		sum += filter(shader((double)column / side, y));
	return sum / side;
}

double vendor_draw(int side, vendor_shader *shader)
{
	double sum = 0;

	for (int row = 0; row < side; row++)
		sum += draw_row(side, (double)row / side, shader);
	return sum / side;
}
