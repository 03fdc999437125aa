/* Draws for a second. Only whole stacks show which part of the scene the library's time is for. */
#include <stdio.h>
#include <time.h>

#include "demo/vendor.h"

static double shade_sky(double x, double y)
{
	return 1 - y / 2;
}

static double shade_fractal(double x, double y)
{
	double real = 0, imaginary = 0;
	int steps = 0;

	for (; steps < 200 && real * real + imaginary * imaginary < 4; steps++) {
		double next = real * real - imaginary * imaginary + 3 * x - 2;

		imaginary = 2 * real * imaginary + 2 * y - 1;
		real = next;
	}
	return steps / 200.0;
}

static double draw_background(void)
{
	return vendor_draw(200, shade_sky);
}

static double draw_foreground(void)
{
	return vendor_draw(200, shade_fractal);
}

int main(void)
{
	double brightness = 0;
	int frames = 0;

	for (; clock() < CLOCKS_PER_SEC; frames++)
		brightness = (draw_background() + draw_foreground()) / 2;
	printf("Drew %d frames, of brightness %.2f.\n", frames, brightness);
}
