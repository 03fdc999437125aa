#include "modules/code_cache.h"

#include "tests/support/unit.h"

#define FILE_SIZE (2 * MIB) /* more than the cache holds */
#define ADDRESS 0x400000
#define OFFSET 300 /* of the segment, which begins and ends within blocks */
#define SIZE (FILE_SIZE - 2 * OFFSET)

static uint8_t byte_at(uint64_t offset)
{
	return offset % 251;
}

static struct image *make_image(void)
{
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} headers = {
		{ { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_DYN,
		  EM_X86_64,
		  EV_CURRENT,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_ehsize = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 1 },
		{ PT_LOAD, PF_R | PF_X, OFFSET, ADDRESS, .p_filesz = SIZE },
	};
	uint8_t *file = malloc(FILE_SIZE);
	struct image *image;

	for (size_t i = 0; i < FILE_SIZE; i++)
		file[i] = byte_at(i);
	memcpy(file, &headers, sizeof(headers));
	ck_assert_ptr_null(image_from_memory(file, FILE_SIZE, "code", &image));
	return image;
}

TEST(cached_code_is_that_of_the_file_up_to_the_end_of_its_segment)
{
	OWNED(image_release) struct image *image = make_image();
	uint8_t bytes[700];
	size_t wrong = 0;

	/* The second round finds other blocks in the places of the first ones. */
	for (uint64_t next = 0; next < 2 * SIZE; next += sizeof(bytes) - 1) {
		uint64_t at = next % SIZE;
		size_t size = code_cache_read(image, ADDRESS + at, bytes, sizeof(bytes));

		wrong += size != MIN(sizeof(bytes), SIZE - at);
		for (size_t i = 0; i < size; i++)
			wrong += bytes[i] != byte_at(OFFSET + at + i);
	}
	ck_assert_uint_eq(wrong, 0);
	ck_assert_uint_eq(code_cache_read(image, ADDRESS - 1, bytes, 1), 0);
	ck_assert_uint_eq(code_cache_read(image, ADDRESS + SIZE, bytes, 1), 0);
}
