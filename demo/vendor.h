/* All that a vendor tells of its library. */
#pragma once

typedef double vendor_shader(double x, double y);

/* Calls @shader for each pixel of a square, and returns the mean of their filtered values. */
double vendor_draw(int side, vendor_shader *shader);
