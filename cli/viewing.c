#include "cli/viewing.h"

#include <errno.h>
#include <fcntl.h>

#include "cli/memory.h"
#include "formats/destination.h"
#include "formats/script/preamble.h"
#include "runtimes/language.h"

enum {
	OPTION_FORMAT = 0x2000,
	OPTION_USER_ONLY,
	OPTION_KERNEL_ONLY,
	OPTION_STATE,
};

static const struct argp_option focus_options[] = {
	{ "focus", CLI_FIELD(struct selection, focus), "REGEX", 0,
	  "With a function whose name matches" },
	{ "ignore", CLI_FIELD(struct selection, ignore), "REGEX", 0,
	  "With no function whose name matches" },
	{ 0 },
};

static error_t parse_focus_option(int key, char *value, struct argp_state *state)
{
	if (cli_set_field(key, value, state))
		return ARGP_ERR_UNKNOWN;
	cli_check_usage(state, selection_check(state->input));
	return 0;
}

const struct argp viewing_focus_argp = { .options = focus_options, .parser = parse_focus_option };

static const struct argp_option view_options[] = {
	{ "output", 'o', "FILE", 0, "Write to FILE, whose extension implies the format" },
	{ "format", OPTION_FORMAT, "FORMAT", 0, "One of the formats below" },
	{ "user-only", OPTION_USER_ONLY, NULL, 0, "Leave out the kernel's frames" },
	{ "kernel-only", OPTION_KERNEL_ONLY, NULL, 0, "Leave out all but the kernel's frames" },
	{ "show-runtime-frames", CLI_FIELD(struct viewing, selection.shows_machinery), NULL, 0,
	  VIEWING_MACHINERY_HELP },
	{ "show-art-frames", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "wall", CLI_FIELD(struct viewing, aggregation.wall), NULL, 0,
	  "Show CPU time and waits together, as one event" },
	{ "state", OPTION_STATE, "STATE,...", OPTION_ARG_OPTIONAL,
	  "Put each wait under its state: sleep, disk or preempted; with a list, keep only those" },
	{ "no-wakers", CLI_FIELD(struct viewing, waits.hides_wakers), NULL, 0,
	  "Leave out the stacks that record --wakers added" },
	{ 0 },
};

void viewing_set_output(struct viewing *viewing, const char *path)
{
	viewing->output_path = strcmp(path, "-") == 0 ? NULL : path;
	viewing->has_output = true;
}

void viewing_require_text(const struct viewing *viewing, const struct argp_state *state,
			  const char *option)
{
	const struct view_format *format = viewing->format;

	/* A file name that no format can have is refused later. */
	if (!format)
		error_free(view_format_for_path(viewing->formats, viewing->output_path, NULL,
						&format));
	if (option && format && strcmp(format->name, "text") != 0)
		argp_error(state, "%s applies to the format text, and not to %s", option,
			   format->name);
}

static void keep_kinds(struct argp_state *state, struct selection *selection, uint32_t kinds)
{
	selection->kinds = selection->kinds ? selection->kinds & kinds : kinds;
	if (!selection->kinds)
		argp_error(state, "the options that choose frames leave none");
}

static error_t parse_view_option(int key, char *value, struct argp_state *state)
{
	struct viewing *viewing = state->input;
	struct selection *selection = &viewing->selection;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &viewing->replay;
		state->child_inputs[1] = selection;
		return 0;
	case 'o':
		viewing_set_output(viewing, value);
		return 0;
	case OPTION_FORMAT:
		cli_check_usage(state,
				view_format_named(viewing->formats, value, &viewing->format));
		return 0;
	case OPTION_USER_ONLY:
		keep_kinds(state, selection, SELECTION_USER_KINDS);
		return 0;
	case OPTION_KERNEL_ONLY:
		keep_kinds(state, selection, SELECTION_KERNEL_KINDS);
		return 0;
	case OPTION_STATE:
		if (value)
			cli_check_usage(state, wait_options_parse_states(&viewing->waits, value));
		else
			viewing->waits.states = WAIT_ALL_STATES;
		return 0;
	case ARGP_KEY_END:
		/* A view's summary counts every sample, so the profile is narrowed afterwards. */
		selection->languages = viewing->replay.languages.only;
		viewing->replay.languages.only = 0;
		if (selection->languages)
			keep_kinds(state, selection, SELECTION_USER_KINDS);
		return 0;
	default:
		return cli_set_field(key, value, state);
	}
}

static const struct argp_child view_children[] = {
	{ .argp = &reading_stack_argp },
	VIEWING_FOCUS_CHILD,
	{ 0 },
};

const struct argp viewing_argp = {
	.options = view_options,
	.parser = parse_view_option,
	.children = view_children,
};

static struct error *check_output(const struct viewing *viewing)
{
	const char *output_path = viewing->output_path;

	if (viewing->format->is_binary && !output_path && isatty(STDOUT_FILENO))
		return error_new(EINVAL, "%s is not text: name a file with -o, or use a pipe",
				 viewing->format->name);
	vector_for_each(path, &viewing->paths) {
		if (destination_would_overwrite(*path, output_path ?: "-"))
			return error_new(EEXIST,
					 "%s is the recording being read; give -o another file",
					 *path);
	}
	return NULL;
}

static const char *language_name(uint8_t number)
{
	const struct language *language = language_find(number);

	return language ? language->name : NULL;
}

static void settle_options(struct viewing *viewing)
{
	const struct view_format *format = viewing->format;
	const char *events = viewing->replay.filter.events;
	const uint32_t keys = sort_order_mask(&viewing->options.order);

	viewing->replay.joins_wakers = !events || !strstr(events, TRIGGER_NAME_WAKERS);
	viewing->options.no_inline = viewing->selection.no_inline = !viewing->replay.source_lines;
	viewing->replay.source_lines |= view_shows_lines(&viewing->options);
	viewing->replay.sink_shows_losses = format->shows_summary;
	viewing->replay.filter.wants_only_lengths = format->needs_lengths;
	viewing->replay.filter.keeps_cpu_time = viewing->aggregation.wall && !format->needs_lengths;
	viewing->aggregation.keep_lengths |= format->needs_lengths;
	viewing->replay.gives_lengths = viewing->aggregation.keep_lengths;
	viewing->aggregation.by_cpu = keys & BIT(SORT_CPU);
	viewing->aggregation.by_lock = (keys & BIT(SORT_LOCK)) || format->needs_locks;
	viewing->waits.shows_locks = (keys & BIT(SORT_LOCK)) && !format->shows_keys;
	viewing->selection.prefers_waits =
		(keys & BIT(SORT_LOCK)) && !events && !viewing->aggregation.wall;
	viewing->aggregation.keep_moments = format->needs_moments;
	viewing->options.html.is_excerpt = viewing->replay.filter.times;
	viewing->options.html.language_name = language_name;
}

static struct error *read_recordings(struct viewing *viewing)
{
	CLEANUP(wait_pieces_deinit)
	struct wait_pieces pieces = replay_wait_pieces(viewing->paths.items, viewing->paths.count);
	struct replay_options replay = viewing->replay;
	struct loader *loader = &viewing->loader;

	replay.pieces = &pieces;
	TRY(loader_init(loader, &viewing->aggregation, &viewing->waits));
	if (viewing->wants_preamble) {
		TRY_ALLOC(viewing->preamble_stage = script_preamble_stage_new(&viewing->preamble));
		loader->profile->next = viewing->preamble_stage;
	}
	vector_for_each(path, &viewing->paths) {
		replay.path = *path;
		TRY(reading_progress_run(&replay, &loader->catalog, loader->summary));
	}
	viewing->view = (struct view){ .options = &viewing->options,
				       .preamble = buffer_string(&viewing->preamble),
				       .notes = &cli_notes };
	TRY_ALLOC(!viewing->preamble.failed);
	TRY(loader_finish(loader, &viewing->selection, viewing->paths.items, viewing->paths.count,
			  &viewing->view));
	return memory_check();
}

struct error *viewing_load(struct viewing *viewing)
{
	TRY_ALLOC(viewing->paths.count || vector_push(&viewing->paths, replay_path(NULL)));
	if (!viewing->format)
		TRY(view_format_for_path(viewing->formats, viewing->output_path, &cli_notes,
					 &viewing->format));
	TRY(check_output(viewing));
	settle_options(viewing);
	TRY(read_recordings(viewing));
	if (sort_order_mask(&viewing->options.order) & BIT(SORT_LOCK))
		loader_note_lack_of_locks(&viewing->loader, &cli_notes);
	if (!viewing->format->shows_summary && !viewing->format->needs_lengths &&
	    viewing->selection.kinds != SELECTION_KERNEL_KINDS)
		loader_note_broken_stacks(&viewing->loader, &cli_notes);
	return NULL;
}

/* The file is opened only now, so that a recording that cannot be read leaves it as it was. */
struct error *viewing_write(const struct viewing *viewing)
{
	const char *path = viewing->output_path;
	CLEANUP(output_deinit) struct output output = CLI_OUTPUT;
	OWNED(close) int fd = -1;

	if (path) {
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (fd < 0)
			return error_system(errno, "cannot write to %s", path);
		output = (struct output){ .fd = fd, .name = path };
	}
	TRY(viewing->format->write(&viewing->view, &output));
	TRY(output_flush(&output));
	if (path && close(take_fd(&fd)) != 0)
		return error_system(errno, "cannot write to %s", path);
	return NULL;
}

void viewing_deinit(struct viewing *viewing)
{
	vector_deinit(&viewing->paths);
	loader_deinit(&viewing->loader);
	stage_free(viewing->preamble_stage);
	buffer_deinit(&viewing->preamble);
}
