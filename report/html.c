/*
 * One page that needs no network: the files of report/page/, and the profile in two elements that
 * page/data.js reads. "names" is JSON, and "numbers" is a stream of varints.
 */
#include <ctype.h>
#include <libdeflate.h>

#include "report/comparison.h"
#include "report/html_samples.h"
#include "report/html_source.h"
#include "report/json.h"
#include "report/summary.h"
#include "report/view_format.h"

/* Up to this size the names are left as text, in which grep can find them. */
#define MAX_PLAIN_SIZE MIB
#define GZIP_LEVEL 6

#define EMBED(file) ".incbin \"report/page/" file "\"\n"

/* clang-format off */
__asm__(".pushsection .rodata\n"
	"page_before_data:\n"
	EMBED("page.html")
	".ascii \"<style>\"\n"
	EMBED("page.css")
	".asciz \"</style>\\n\"\n"
	"page_after_data:\n"
	".ascii \"<script>\"\n"
	EMBED("data.js") EMBED("model.js") EMBED("branch.js") EMBED("breakdown.js") EMBED("bins.js")
	EMBED("search.js") EMBED("state.js") EMBED("format.js") EMBED("colour.js") EMBED("dom.js")
	EMBED("flame.js") EMBED("table.js") EMBED("function.js") EMBED("threads.js")
	EMBED("strip.js") EMBED("tracks.js") EMBED("heat.js") EMBED("footer.js") EMBED("keys.js")
	EMBED("page.js")
	".asciz \"</script>\\n\"\n"
	".popsection");
/* clang-format on */
extern const char page_before_data[] __attribute__((visibility("hidden")));
extern const char page_after_data[] __attribute__((visibility("hidden")));

static void add_description(const struct view *view, struct buffer *json)
{
	const struct profile_event *events = view->profile->events.items;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	const char *lines;

	buffer_text(json, "{\"title\":");
	json_string_for_page(json, view->title);
	if (view->after)
		comparison_explain_lengths(view, &text);
	if (text.size) {
		text.bytes[0] = (uint8_t)toupper(text.bytes[0]);
		buffer_u8(&text, '\n');
	}
	summary_explain(view->summary, &text);
	lines = buffer_string(&text);
	json->failed |= text.failed;
	buffer_text(json, ",\"notes\":[");
	for (size_t start = 0, end; !text.failed && start < text.size; start = end + 1) {
		end = start + strcspn(lines + start, "\n");
		text.bytes[end] = '\0';
		json_separate(json, start);
		json_string_for_page(json, lines + start);
	}
	buffer_u8(json, ']');
	if (view->after)
		buffer_printf(json, ",\"compared\":[%td,%td]", view->before - events,
			      view->after - events);
}

static struct error *write_base64(struct output *output, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t offset = 0; offset < size; offset += 3) {
		size_t count = MIN(size - offset, 3);
		char text[] = "====";
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes[offset + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			text[i] = digits[bits >> (18 - 6 * i) & 63];
		buffer_add(&output->pending, text, 4);
		TRY(output_spill(output));
	}
	return NULL;
}

static struct error *write_gzip(struct output *output, const struct buffer *data)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	OWNED(free) uint8_t *packed = NULL;
	size_t size;

	TRY_ALLOC(compressor);
	size = libdeflate_gzip_compress_bound(compressor, data->size);
	packed = malloc(size);
	if (packed)
		size = libdeflate_gzip_compress(compressor, data->bytes, data->size, packed, size);
	libdeflate_free_compressor(compressor);
	TRY_ALLOC(packed);
	return write_base64(output, packed, size);
}

static struct error *write_element(struct output *output, const char *id, const struct buffer *data,
				   bool is_plain)
{
	TRY_ALLOC(!data->failed);
	buffer_printf(&output->pending, "<script id='%s' type='application/%s'>", id,
		      is_plain ? "json" : "gzip");
	if (is_plain)
		buffer_add(&output->pending, data->bytes, data->size);
	else
		TRY(write_gzip(output, data));
	buffer_text(&output->pending, "</script>\n");
	return NULL;
}

static struct error *write_names(const struct view *view, const struct html_tree *tree,
				 struct output *output)
{
	CLEANUP(buffer_deinit) struct buffer json = { 0 };

	add_description(view, &json);
	html_samples_add_names(view, &json);
	html_tree_add_names(tree, &view->options->html, &json);
	TRY(html_source_add(view, tree, &json));
	buffer_u8(&json, '}');
	return write_element(output, "names", &json, json.size <= MAX_PLAIN_SIZE);
}

static struct error *write_numbers(const struct view *view, struct html_tree *tree,
				   struct output *output)
{
	CLEANUP(buffer_deinit) struct buffer numbers = { 0 };

	TRY(html_tree_add_numbers(tree, &numbers));
	html_samples_add_numbers(view, tree, &numbers);
	return write_element(output, "numbers", &numbers, false);
}

struct error *html_write(const struct view *view, struct output *output)
{
	CLEANUP(html_tree_deinit) struct html_tree tree = { 0 };

	TRY(html_tree_build(&tree, view));
	buffer_text(&output->pending, page_before_data);
	TRY(write_names(view, &tree, output));
	TRY(write_numbers(view, &tree, output));
	buffer_text(&output->pending, page_after_data);
	return NULL;
}
