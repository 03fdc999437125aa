/*
 * The section of instructions. It is made of pieces: the function's own code, or for one that was
 * inlined, the code of each function that it is in.
 */
#include <ctype.h>
#include <inttypes.h>

#include "annotate/objdump.h"
#include "annotate/section.h"
#include "core/text.h"
#include "modules/elf_tables.h"
#include "modules/ranges.h"
#include "modules/symtab.h"
#include "symbols/demangle.h"

/* Each takes a run of objdump. */
#define MAX_PIECES 12
#define MAX_PIECE_SIZE (4 * MIB)

/* A function of up to this many instructions is shown whole. */
#define SHORT_FUNCTION 60
#define INSTRUCTION_WIDTH 40

struct piece {
	uint64_t start, end; /* addresses */
	const char *name;    /* or NULL */
	const struct location *locations;
	size_t count;
	uint64_t weight;
};

typedef VECTOR(struct piece) piece_list;

static uint64_t address_of(const struct annotation *annotation, const struct location *location)
{
	uint64_t address;

	return image_address_of(annotation->image, location->offset, &address) ? address : 0;
}

/* Disassembly has to begin where an instruction does. Leaves @piece empty if nothing says where. */
static struct error *find_bounds(struct image *image, uint64_t address, struct piece *piece)
{
	const struct symtab_function *function;
	struct code_range range;

	TRY(symtab_find(image, address, &function));
	if (function) {
		*piece = (struct piece){ function->start, function->end, function->name };
		return NULL;
	}
	TRY(ranges_find(image, address, &range));
	if (range.is_function)
		*piece = (struct piece){ range.start, range.end };
	return NULL;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->start, b->start);
}

static struct error *list_pieces(const struct annotation *annotation, piece_list *pieces)
{
	vector_for_each(location, &annotation->locations.instructions) {
		struct piece fresh = { 0 }, *last;

		if (annotation->image)
			TRY(find_bounds(annotation->image, address_of(annotation, location),
					&fresh));
		fresh.locations = location;
		if (!pieces->count || pieces->items[pieces->count - 1].start != fresh.start)
			TRY_ALLOC(vector_push(pieces, fresh));
		last = &pieces->items[pieces->count - 1];
		last->count++;
		last->weight += location->total.weight;
	}
	vector_sort(pieces, compare_pieces);
	return NULL;
}

static void add_instruction(struct annotation *annotation, uint64_t address, char *code,
			    const struct location *location)
{
	struct buffer *text = &annotation->document->text;
	size_t start;

	section_add_figures(annotation, location);
	buffer_printf(text, " %7" PRIx64, address);
	start = text->size;
	if (code) {
		buffer_text(text, "  ");
		section_add_code(annotation, code);
	}
	if (location && location->file) {
		if (code && text->size - start < INSTRUCTION_WIDTH)
			buffer_repeat(text, ' ', INSTRUCTION_WIDTH - (text->size - start));
		buffer_text(text, "  ");
		text_escape(text, text_basename(location->file));
		buffer_printf(text, ":%" PRIu32, location->line);
	}
	section_end_line(annotation, location);
}

static bool is_near_sample(const struct location *sums, size_t count, size_t index, size_t context)
{
	for (size_t i = index - MIN(index, context); i < count && i <= index + context; i++) {
		if (sums[i].total.samples)
			return true;
	}
	return false;
}

/* A jump within the function needs no "<function+0x40>" after its address, which may be long. */
static void drop_own_label(const struct piece *piece, char *code)
{
	char *label = strstr(code, " <"), *word = label;
	uint64_t target;

	if (!label)
		return;
	while (word > code && isxdigit((unsigned char)word[-1]))
		word--;
	target = strtoull(word, NULL, 16);
	if (target > piece->start && target < piece->end)
		*label = '\0';
}

/* In a caller's frame, the location is the last byte of the call instruction. */
static struct error *write_listing(struct annotation *annotation, const struct piece *piece,
				   const struct objdump_listing *listing)
{
	size_t count = listing->lines.count, next = 0;
	OWNED(free) struct location *sums = calloc(count, sizeof(*sums));
	bool is_whole = count <= SHORT_FUNCTION && !annotation->function->inlined;

	TRY_ALLOC(sums);
	for (const struct location *location = piece->locations;
	     location < piece->locations + piece->count; location++) {
		size_t rank = vector_rank(&listing->lines, address_of(annotation, location));
		struct location *sum = &sums[rank - !!rank];

		sum->file = location->file;
		sum->line = location->line;
		cost_add(&sum->self, location->self);
		cost_add(&sum->total, location->total);
	}
	for (size_t i = 0; i < count; i++) {
		if (!is_whole && !is_near_sample(sums, count, i, annotation->options->context))
			continue;
		if (i > next)
			section_add_gap(annotation);
		drop_own_label(piece, listing->lines.items[i].text);
		add_instruction(annotation, listing->lines.items[i].address,
				listing->lines.items[i].text,
				sums[i].total.samples ? &sums[i] : NULL);
		next = i + 1;
	}
	if (next < count)
		section_add_gap(annotation);
	return NULL;
}

static const char *why_no_listing(const struct annotation *annotation, const struct piece *piece)
{
	if (annotation->function->kind != FRAME_USER)
		return "# No instructions: this code is in no file.";
	if (!annotation->image || annotation->image->fd < 0)
		return "# No instructions: that build of the binary is not at hand; see --symfs.";
	if (piece->start == piece->end)
		return "# No instructions: nothing says where the function starts.";
	return "# No instructions: no objdump could read the binary; install binutils or llvm.";
}

static void write_titles(struct annotation *annotation, const struct piece *piece)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	struct buffer *text = &annotation->document->text;
	bool is_offset = annotation->function->kind == FRAME_USER && !annotation->image;

	document_end_line(annotation->document, 0);
	section_add_titles(annotation);
	buffer_printf(text, " %7s  Instructions", is_offset ? "Offset" : "Address");
	if (annotation->function->inlined && piece->name) {
		buffer_text(text, " in ");
		text_escape(text,
			    demangle(&name, piece->name) ? buffer_string(&name) : piece->name);
	}
	document_end_heading(annotation->document);
}

/* objdump knows Thumb code by the file's own symbols, and dwprof may have found others. */
static struct error *is_unmarked_thumb(struct image *image, uint64_t address, bool *is_one)
{
	const struct symtab_function *function = NULL;

	if (image->arch == ARCH_ARM && !elf_tables_has_section(image, SHT_SYMTAB))
		TRY(symtab_find(image, address, &function));
	*is_one = function && function->mode == SYMTAB_MODE_THUMB;
	return NULL;
}

static struct error *write_piece(struct annotation *annotation, const struct piece *piece,
				 bool may_run)
{
	CLEANUP(objdump_listing_deinit) struct objdump_listing listing = { 0 };
	const struct image *image = annotation->image;
	const struct annotate_options *options = annotation->options;
	struct objdump_request request = { options->objdump, options->disassembler_style, image,
					   piece->start, piece->end };

	if (may_run && image && image->fd >= 0 && piece->start < piece->end &&
	    piece->end - piece->start <= MAX_PIECE_SIZE) {
		TRY(is_unmarked_thumb(annotation->image, piece->start, &request.is_thumb));
		TRY(objdump_run(&request, &listing));
	}
	write_titles(annotation, piece);
	if (listing.lines.count)
		return write_listing(annotation, piece, &listing);
	if (may_run)
		document_add_text(annotation->document, why_no_listing(annotation, piece));
	for (const struct location *location = piece->locations;
	     location < piece->locations + piece->count; location++)
		add_instruction(annotation,
				image ? address_of(annotation, location) : location->offset, NULL,
				location);
	return NULL;
}

struct error *section_write_instructions(struct annotation *annotation)
{
	CLEANUP(vector_deinit) piece_list pieces = { 0 };

	TRY(list_pieces(annotation, &pieces));
	for (size_t i = 0; i < pieces.count; i++)
		TRY(write_piece(annotation, &pieces.items[i], i < MAX_PIECES));
	return NULL;
}
