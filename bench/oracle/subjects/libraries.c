/* Calls two libraries whose inner loops are assembly without any CFI. */
#include <stdio.h>
#include <stdlib.h>

#include <gmp.h>
#include <jpeglib.h>

#define SIDE 16

static void calculate(void)
{
	mpz_t a, b, c;

	mpz_inits(a, b, c, NULL);
	mpz_ui_pow_ui(a, 3, 1500);
	mpz_fac_ui(b, 150);
	mpz_add_ui(b, b, 1);
	mpz_mul(c, a, b);
	mpz_tdiv_r(c, a, b);
	mpz_gcd(c, c, b);
	mpz_powm_ui(c, a, 17, b);
	free(mpz_get_str(NULL, 10, c));
	mpz_clears(a, b, c, NULL);
}

static void compress(void)
{
	unsigned char pixels[3 * SIDE], *row = pixels, *output = NULL;
	struct jpeg_compress_struct jpeg;
	struct jpeg_error_mgr errors;
	unsigned long size = 0;

	for (size_t i = 0; i < sizeof(pixels); i++)
		pixels[i] = i * 37;
	jpeg.err = jpeg_std_error(&errors);
	jpeg_create_compress(&jpeg);
	jpeg_mem_dest(&jpeg, &output, &size);
	jpeg.image_width = jpeg.image_height = SIDE;
	jpeg.input_components = 3;
	jpeg.in_color_space = JCS_RGB;
	jpeg_set_defaults(&jpeg);
	jpeg_start_compress(&jpeg, TRUE);
	while (jpeg.next_scanline < SIDE)
		jpeg_write_scanlines(&jpeg, &row, 1);
	jpeg_finish_compress(&jpeg);
	jpeg_destroy_compress(&jpeg);
	free(output);
}

int main(void)
{
	calculate();
	compress();
	return 0;
}
