#include "modules/symbol_table.h"

#include "tests/support/unit.h"

#define COUNT 1500
#define NAME_STEP 301 /* so that names cross every kind of boundary */

struct file {
	Elf64_Ehdr header;
	Elf64_Sym symbols[COUNT];
	char names[COUNT][NAME_STEP];
};

/* Symbol N has the value N, and a name of N % 280 letters and then "<N>". */
static struct image *make_image(struct symbol_table *table)
{
	struct file *file = calloc(1, sizeof(*file));
	struct image *image;

	file->header = (Elf64_Ehdr){ { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
				     .e_version = EV_CURRENT };
	for (int i = 1; i < COUNT; i++) {
		file->symbols[i] = (Elf64_Sym){ i * NAME_STEP, .st_shndx = 1, .st_value = i };
		memset(file->names[i], 'x', i % 280);
		snprintf(file->names[i] + i % 280, 16, "<%d>", i);
	}
	ck_assert_ptr_null(image_from_memory(file, sizeof(*file), "file", &image));
	*table = (struct symbol_table){ image,
					{ { offsetof(struct file, symbols), sizeof(file->symbols) },
					  { offsetof(struct file, names), sizeof(file->names) } } };
	return image;
}

TEST(names_are_the_same_before_and_after_all_have_been_read)
{
	CLEANUP(symbol_table_deinit) struct symbol_table table;
	OWNED(image_release) struct image *image = make_image(&table);
	const struct file *file = (struct file *)image->memory;
	const char *names[COUNT];

	for (int i = 0; i < COUNT; i++) {
		ck_assert_ptr_null(symbol_table_name(&table, i * NAME_STEP, &names[i]));
		ck_assert(i > 300 || !table.all_names);
	}
	ck_assert(table.all_names && !names[0]);
	for (int i = 1; i < COUNT; i++)
		ck_assert_str_eq(names[i], file->names[i]);
}

TEST(a_search_finds_a_whole_name_wherever_it_is)
{
	struct symbol_table table;
	OWNED(image_release) struct image *image = make_image(&table);
	const struct file *file = (struct file *)image->memory;
	CLEANUP(vector_deinit) symbol_values values = { 0 };

	ck_assert_ptr_null(symbol_table_search(&table, "<7>", &values));
	ck_assert_uint_eq(values.count, 0);
	for (size_t i = 1; i < COUNT; i++) {
		ck_assert_ptr_null(symbol_table_search(&table, file->names[i], &values));
		ck_assert(values.count == i && values.items[i - 1] == i);
	}
}
