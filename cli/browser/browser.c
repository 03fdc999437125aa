/* The browser's loop, and what each key does. */
#include "cli/browser/browser.h"
#include "cli/browser/screen.h"
#include "cli/browser/state.h"

#define CONTROL_U 0x15

struct error *browser_check(void)
{
	return screen_check();
}

struct error *browser_open(const atomic_bool *must_close)
{
	return screen_open(must_close);
}

void browser_close(void)
{
	screen_close();
}

static const struct outline_entry *chosen(const struct browser *browser)
{
	const struct outline *outline = &browser->outline;

	return outline->entries.count ? &outline->entries.items[browser->viewport.cursor] : NULL;
}

/* Runs @change, and keeps the cursor on its entry or, failing that, on that entry's row. */
static struct error *keep_place(struct browser *browser, struct error *(*change)(struct outline *))
{
	struct viewport *viewport = &browser->viewport;
	const struct outline_entry *entry = chosen(browser), *row = entry;
	uint64_t ids[2] = { 0 };
	size_t found = OUTLINE_NO_ENTRY, above = viewport->cursor - viewport->top;

	if (entry) {
		while (row->level)
			row--;
		ids[0] = entry->id;
		ids[1] = row->id;
	}
	TRY(change(&browser->outline));
	for (size_t i = 0; i < ARRAY_SIZE(ids) && found == OUTLINE_NO_ENTRY; i++)
		found = outline_find(&browser->outline, ids[i]);
	viewport->cursor = found == OUTLINE_NO_ENTRY ? 0 : found;
	viewport->top = viewport->cursor - MIN(viewport->cursor, above);
	if (viewport->cursor < browser_list_height() && !above)
		viewport->top = 0;
	return NULL;
}

static struct error *from_top(struct browser *browser, struct error *(*change)(struct outline *))
{
	browser->viewport.cursor = 0;
	return change(&browser->outline);
}

static struct error *fold(struct browser *browser, int key)
{
	struct outline *outline = &browser->outline;
	size_t head = outline_head_of(outline, browser->viewport.cursor);
	size_t before = outline->entries.count;
	enum expansion was = outline->entries.items[head].fold, wanted = FOLD_CLOSED;

	if (was == FOLD_NONE)
		return NULL;
	if (key == 'e')
		wanted = FOLD_ALL_OPEN;
	else if (key != 'c' && key != '-' && was == FOLD_CLOSED)
		wanted = FOLD_OPEN;
	browser->viewport.cursor = head;
	TRY(outline_fold(outline, head, wanted));
	if (was == FOLD_CLOSED && wanted != FOLD_CLOSED && outline->entries.count == before)
		browser->message = outline->walk == CALLGRAPH_CALLEES
					   ? "No callees to show; v shows the callers"
					   : "No callers to show; v shows the callees";
	return NULL;
}

static struct error *zoom_to_module(struct browser *browser, const char *path)
{
	struct outline *outline = &browser->outline;
	OWNED(free) char *before = TAKE(outline->module_path);

	if (path && !(before && strcmp(before, path) == 0))
		TRY_ALLOC(outline->module_path = strdup(path));
	return keep_place(browser, outline_build);
}

static struct error *zoom_to_thread(struct browser *browser, const struct profile_context *thread)
{
	browser->outline.has_thread = thread;
	browser->outline.tid = thread ? thread->tid : 0;
	return keep_place(browser, outline_build);
}

static struct error *zoom_to_busiest_thread(struct browser *browser, const struct row *row)
{
	CLEANUP(vector_deinit) outline_threads threads = { 0 };

	TRY(outline_list_threads(&browser->outline, row, &threads));
	return threads.count ? zoom_to_thread(browser, threads.items[0].context) : NULL;
}

static struct error *choose_thread(struct browser *browser)
{
	const struct profile_context *thread;

	TRY(dialog_choose_thread(browser, &thread));
	return thread ? zoom_to_thread(browser, thread) : NULL;
}

static struct error *widen(struct browser *browser)
{
	struct outline *outline = &browser->outline;

	if (outline->search.size) {
		outline->search.size = 0;
		return keep_place(browser, outline_list);
	}
	if (outline->module_path)
		return zoom_to_module(browser, NULL);
	return outline->has_thread ? zoom_to_thread(browser, NULL) : NULL;
}

static struct error *go_to_row(struct browser *browser)
{
	struct outline *outline = &browser->outline;
	size_t row = outline_row_of(outline, browser->viewport.cursor);

	if (row == OUTLINE_NO_ENTRY) {
		browser->message = "That function has no row here; Esc or o may show it";
		return NULL;
	}
	browser->viewport.cursor = browser->viewport.top = row;
	return outline_fold(outline, row, FOLD_OPEN);
}

static struct error *next_event(struct browser *browser, bool forward)
{
	struct outline *outline = &browser->outline;
	const struct profile_event *events = outline->profile->events.items;
	size_t count = outline->profile->events.count;

	for (size_t step = 1; outline->event && step < count; step++) {
		size_t index = (outline->event - events + (forward ? step : count - step)) % count;

		if (events[index].cost.samples) {
			outline->event = &events[index];
			return from_top(browser, outline_build);
		}
	}
	browser->message = "No other event has samples";
	return NULL;
}

static struct error *press_on_entry(struct browser *browser, const struct outline_entry *entry,
				    int key)
{
	const struct module *module = entry->function->module;
	uint32_t keys =
		entry->level ? SORT_FRAME_KEYS : sort_order_mask(&browser->outline.options.order);

	switch (key) {
	case PRESS_ENTER:
	case '+':
	case '-':
	case 'e':
	case 'c':
		return fold(browser, key);
	case 'g':
		return go_to_row(browser);
	case 't':
		return zoom_to_busiest_thread(browser, entry->row);
	case 'H':
		return dialog_histogram(browser, entry->row);
	case 'd':
		if (module && (keys & SORT_FRAME_KEYS))
			return zoom_to_module(browser, module->path);
		browser->message = "This line is of no one module";
		return NULL;
	case 'a':
		if (module && (keys & BIT(SORT_SYMBOL)))
			return dialog_annotate(browser, entry->function);
		browser->message = "This line is of no one function";
		return NULL;
	default:
		return NULL;
	}
}

static struct error *press_to_narrow(struct browser *browser, int key)
{
	const struct outline *outline = &browser->outline;

	if (key == 't' && outline->has_thread)
		return zoom_to_thread(browser, NULL);
	if (key == 'd' && outline->module_path)
		return zoom_to_module(browser, NULL);
	switch (key) {
	case 'T':
		return choose_thread(browser);
	case 'k':
		return zoom_to_module(browser, MODULE_KERNEL);
	case PRESS_ESCAPE:
		return widen(browser);
	case '/':
		browser->prompt = PROMPT_SEARCH;
		browser->outline.search.size = 0;
		return keep_place(browser, outline_list);
	case 'L':
		browser->prompt = PROMPT_LIMIT;
		browser->limit.size = 0;
		return NULL;
	default:
		return chosen(browser) ? press_on_entry(browser, chosen(browser), key) : NULL;
	}
}

static struct error *press(struct browser *browser, int key)
{
	struct outline *outline = &browser->outline;

	switch (key) {
	case 'q':
		browser->is_over = true;
		return NULL;
	case '?':
	case 'h':
	case PRESS_HELP:
		return dialog_help(browser);
	case 'i':
		return dialog_info(browser);
	case 'E':
	case 'C':
		map_clear(&outline->folds);
		outline->is_all_open = key == 'E';
		return keep_place(browser, outline_list);
	case 'v':
		outline->walk =
			outline->walk == CALLGRAPH_CALLEES ? CALLGRAPH_CALLERS : CALLGRAPH_CALLEES;
		return keep_place(browser, outline_list);
	case 'o':
		outline->options.children = !outline->options.children;
		outline->walk = view_graph_walk(&outline->options);
		return from_top(browser, outline_list);
	case 'n':
		outline->options.show_samples = !outline->options.show_samples;
		return NULL;
	case PRESS_TAB:
	case PRESS_BACK_TAB:
		return next_event(browser, key == PRESS_TAB);
	case 'f':
		browser->is_frozen = browser->feed && !browser->is_frozen;
		return NULL;
	case 'z':
		if (browser->feed)
			browser->feed->forget(browser->feed);
		return NULL;
	default:
		if (viewport_move(&browser->viewport, key, browser_list_height()))
			return NULL;
		return press_to_narrow(browser, key);
	}
}

static void edit(struct buffer *text, int key)
{
	if (key == PRESS_ESCAPE || key == CONTROL_U)
		text->size = 0;
	else if (key >= ' ' && key <= UINT8_MAX && key != PRESS_BACKSPACE)
		buffer_u8(text, key);
	while (key == PRESS_BACKSPACE && text->size) {
		if ((text->bytes[--text->size] & 0xc0) != 0x80)
			break;
	}
}

static struct error *set_limit(struct browser *browser)
{
	struct view_options *options = &browser->outline.options;
	double percent = 0;

	if (browser->limit.size &&
	    !graph_style_parse_percent(buffer_string(&browser->limit), &percent)) {
		browser->message = "The limit is a number from 0 to 100";
		return NULL;
	}
	options->percent_limit = percent;
	options->graph.min_percent = percent > 0 ? percent : GRAPH_STYLE_DEFAULT.min_percent;
	return keep_place(browser, outline_list);
}

/* A search narrows the list as it is typed. */
static struct error *type(struct browser *browser, int key)
{
	bool is_search = browser->prompt == PROMPT_SEARCH;

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		browser->prompt = PROMPT_NONE;
	if (key == PRESS_ENTER)
		return is_search ? NULL : set_limit(browser);
	if (viewport_move(&browser->viewport, key > UINT8_MAX ? key : 0, browser_list_height()))
		return NULL;
	edit(is_search ? &browser->outline.search : &browser->limit, key);
	return is_search ? from_top(browser, outline_list) : NULL;
}

/* The event at @index if that is one, or else the first that has samples. */
static struct error *take_profile(struct browser *browser, size_t index)
{
	struct outline *outline = &browser->outline;
	const struct profile *profile = browser->subject->profile;

	outline->profile = profile;
	outline->event = index < profile->events.count ? &profile->events.items[index] : NULL;
	vector_for_each(event, &profile->events) {
		if (!outline->event && event->cost.samples)
			outline->event = event;
	}
	/* A cursor that rests at the top stays there, as other rows rise past it. */
	if (!browser->viewport.cursor && !(chosen(browser) && chosen(browser)->fold >= FOLD_OPEN))
		return outline_build(outline);
	return keep_place(browser, outline_build);
}

static struct error *follow_feed(struct browser *browser, bool *has_changed)
{
	const struct outline *outline = &browser->outline;
	size_t event = outline->event ? (size_t)(outline->event - outline->profile->events.items)
				      : SIZE_MAX;
	enum browser_news news;

	if (!browser->feed || browser->is_frozen)
		return NULL;
	TRY(browser->feed->poll(browser->feed, browser->subject, &news));
	browser->is_over |= news == BROWSER_ENDED;
	*has_changed |= news == BROWSER_NEW_PROFILE;
	return news == BROWSER_NEW_PROFILE ? take_profile(browser, event) : NULL;
}

static void browser_deinit(struct browser *browser)
{
	outline_deinit(&browser->outline);
	buffer_deinit(&browser->limit);
}

struct error *browser_run(struct browser_subject *subject, struct browser_feed *feed)
{
	CLEANUP(browser_deinit) struct browser browser = { subject, feed };
	bool has_changed = true;

	browser.outline.options = *subject->options;
	browser.outline.walk = view_graph_walk(subject->options);
	TRY(take_profile(&browser, SIZE_MAX));
	while (!browser.is_over) {
		int key;

		viewport_settle(&browser.viewport, browser.outline.entries.count,
				browser_list_height());
		if (has_changed)
			browser_draw(&browser);
		key = screen_key();
		has_changed = key != PRESS_NOTHING;
		if (key == PRESS_CLOSE)
			break;
		if (has_changed) {
			browser.message = NULL;
			TRY(browser.prompt ? type(&browser, key) : press(&browser, key));
		}
		viewport_settle(&browser.viewport, browser.outline.entries.count,
				browser_list_height());
		TRY(follow_feed(&browser, &has_changed));
	}
	return NULL;
}
