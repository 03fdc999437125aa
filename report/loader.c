#include "report/loader.h"

#include <inttypes.h>

#include "report/summary.h"

struct error *loader_init(struct loader *loader, const struct profile_options *profile,
			  const struct wait_options *waits)
{
	*loader = (struct loader){ .summary = summary_stage_new(),
				   .separator = profile->keep_apart ? ", then " : " + " };
	loader->waits = wait_stage_new(&loader->catalog, waits);
	loader->profile = profile_stage_new(&loader->catalog, profile);
	TRY_ALLOC(loader->summary && loader->waits && loader->profile);
	loader->summary->next = loader->waits;
	loader->waits->next = loader->profile;
	return NULL;
}

void loader_deinit(struct loader *loader)
{
	stage_free(loader->summary);
	stage_free(loader->waits);
	stage_free(loader->profile);
	catalog_deinit(&loader->catalog);
	buffer_deinit(&loader->title);
}

/* A single recording is named by the command that it sampled, or else by the one that made it. */
static const char *make_title(struct loader *loader, const char *const *paths, size_t count)
{
	const char *command = summary_of(loader->summary)->header.command_line;
	const char *dashes = strstr(command, " -- ");

	if (count == 1 && *command)
		return dashes ? dashes + strlen(" -- ") : command;
	for (size_t i = 0; i < count; i++)
		buffer_printf(&loader->title, "%s%s", i ? loader->separator : "", paths[i]);
	return buffer_string(&loader->title);
}

struct error *loader_finish(struct loader *loader, const struct selection *selection,
			    const char *const *paths, size_t count, struct view *view)
{
	uint64_t samples = summary_of(loader->summary)->samples;

	TRY(selection_apply(selection, profile_of(loader->profile)));
	view->profile = profile_of(loader->profile);
	view->summary = loader->summary;
	view->title = make_title(loader, paths, count);
	TRY_ALLOC(!loader->title.failed);
	/* The filters that come before the summary give their own notes. */
	if (samples && !view->profile->stacks.count)
		notes_add(view->notes, "no sample matches the filters, which left out all %" PRIu64,
			  samples);
	return NULL;
}

void loader_note_lack_of_locks(const struct loader *loader, struct notes *notes)
{
	const struct profile *profile = profile_of(loader->profile);
	bool has_waits = false;

	vector_for_each(context, &profile->contexts) {
		if (context->lock_number)
			return;
		has_waits |= context->is_wait;
	}
	if (has_waits)
		notes_add(notes, "no wait is for a futex, or the file does not hold its locks");
	else if (profile->stacks.count)
		notes_add(notes,
			  "only waits have locks, and there are none here: see record --off-cpu");
}

void loader_note_broken_stacks(const struct loader *loader, struct notes *notes)
{
	const struct summary *summary = summary_of(loader->summary);
	uint64_t broken = summary->samples - summary->stack_ends[STACK_ROOT] -
			  summary->stack_ends[STACK_KERNEL_ONLY];

	if (broken && !summary->header.lacks_stack_ends)
		notes_add(notes,
			  "%" PRIu64 " of %" PRIu64
			  " stacks are not whole, and start with their reason, "
			  "such as [truncated]; `dwprof info` says what would help",
			  broken, summary->samples);
}
