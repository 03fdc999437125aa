#include "cli/top/table.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/stop.h"
#include "core/text.h"
#include "report/text_table.h"

static void add_head(const struct recent_view *view, const struct profile_event *event,
		     struct buffer *text)
{
	const struct profile *profile = &view->merged.profile;
	uint64_t whole = 0, tenths;

	vector_for_each(stack, &profile->stacks) {
		if (profile_event_of(profile, stack) == event &&
		    stack_end_is_whole(profile_context_of(profile, stack)->end))
			whole += stack->cost.samples;
	}
	buffer_printf(text, "# %" PRIu64 " sample%s of ", event->cost.samples,
		      event->cost.samples == 1 ? "" : "s");
	text_escape(text, event->name);
	buffer_printf(text, " in the last %.1f s, %" PRIu64 " lost",
		      (double)view->duration_ns / NS_PER_S, view->lost);
	if (event->cost.samples) {
		tenths = whole * 1000 / event->cost.samples;
		buffer_printf(text, ", %.1f%% whole stacks", (double)tenths / 10);
	}
	buffer_u8(text, '\n');
}

static struct error *add_rows(const struct top_request *request, const struct profile *profile,
			      const struct profile_event *event, struct buffer *text)
{
	const struct view_options *options = &request->view;
	CLEANUP(calltree_deinit) struct calltree tree = { 0 };
	CLEANUP(rows_deinit) struct rows rows = { 0 };
	struct calltree_options shape = view_tree_options(options);
	struct text_table table;
	size_t shown;

	TRY(calltree_build(&tree, profile, event, &shape));
	TRY(rows_build(&rows, &tree, shape.group_by));
	rows_sort(&rows, options->children);
	shown = rows_count_from(&rows, options->percent_limit, event->cost);
	shown = MIN(shown, request->entries);
	table = text_table_fit(options, event->cost, &rows, shown, text);
	if (shown)
		text_table_add_heading(&table, text);
	for (size_t i = 0; i < shown; i++)
		text_table_add_row(&table, &rows.all.items[i], text);
	return NULL;
}

struct error *top_table_print(const struct top_request *request, const struct recent_view *view)
{
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;

	vector_for_each(event, &view->merged.profile.events) {
		add_head(view, event, &output.pending);
		TRY(add_rows(request, &view->merged.profile, event, &output.pending));
		buffer_u8(&output.pending, '\n');
	}
	stop_watch_output(&output);
	return output_flush(&output);
}
