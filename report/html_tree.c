#include "report/html_tree.h"

#include <inttypes.h>

#include "report/json.h"

struct numbering {
	struct keys functions, modules, files;
};

/* For each site, the sites that have been seen to follow it, numbered from 1. */
struct successors {
	struct map numbers;	 /* by both sites */
	VECTOR(uint32_t) counts; /* by the first */
};

static void numbering_deinit(struct numbering *numbering)
{
	keys_deinit(&numbering->functions);
	keys_deinit(&numbering->modules);
	keys_deinit(&numbering->files);
}

static void successors_deinit(struct successors *successors)
{
	map_deinit(&successors->numbers);
	vector_deinit(&successors->counts);
}

static struct error *build_calls(struct html_tree *tree, const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(vector_deinit) VECTOR(struct profile_stack) stacks = { 0 };
	struct profile doubled = *profile;
	struct calltree_options options = {
		.group_by = tree->is_comparison ? 0 : BIT(SORT_COMM),
		.identity = view->options->addresses ? FUNCTIONS_BY_ADDRESS : FUNCTIONS_BY_LINE,
		.no_inline = view->options->no_inline,
		.mark_broken = true,
	};

	if (tree->is_comparison)
		options.identity = FUNCTIONS_BY_STABLE_NAME;
	for (size_t i = 0; i < profile->chains_with_machinery.count; i++)
		tree->has_machinery |=
			profile->chains_with_machinery.items[i] != profile->stacks.items[i].chain;
	if (!tree->has_machinery)
		return calltree_build(&tree->calls, profile, NULL, &options);

	vector_for_each(stack, &profile->stacks)
		TRY_ALLOC(vector_push(&stacks, *stack));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct profile_stack stack = profile->stacks.items[i];

		stack.chain = profile->chains_with_machinery.items[i];
		TRY_ALLOC(vector_push(&stacks, stack));
	}
	doubled.stacks.items = stacks.items;
	doubled.stacks.count = stacks.count;
	return calltree_build(&tree->calls, &doubled, NULL, &options);
}

/* Java's classes give a file no folder, so there one name can stand for several files. */
static bool number_file(struct html_tree *tree, struct keys *keys, const struct function *site,
			uint32_t *number)
{
	struct key key = { { (uintptr_t)site->file } };

	*number = HTML_NONE;
	if (!site->file)
		return true;
	if (site->language && !strchr(site->file, '/'))
		key.words[1] = (uintptr_t)site->symbol;
	return keys_number(keys, key, number) &&
	       (*number < tree->files.count || vector_push(&tree->files, site));
}

/* A comparison merges the functions of one name, so none of their modules is the right one. */
static bool number_module(struct html_tree *tree, struct keys *keys, const struct function *site,
			  uint32_t *number)
{
	*number = HTML_NONE;
	if (!site->module || tree->is_comparison)
		return true;
	return keys_number(keys, (struct key){ { (uintptr_t)site->module->path } }, number) &&
	       (*number < tree->modules.count || vector_push(&tree->modules, site->module->path));
}

static struct error *add_site(struct html_tree *tree, struct numbering *numbering,
			      const struct function *site)
{
	struct html_function function = { site };
	struct key key = { { (uintptr_t)site->symbol, (uintptr_t)site->name } };
	uint32_t number;

	TRY_ALLOC(number_module(tree, &numbering->modules, site, &function.module) &&
		  number_file(tree, &numbering->files, site, &function.file));
	key.words[2] = function.module;
	TRY_ALLOC(keys_number(&numbering->functions, key, &number) &&
		  vector_extend(&tree->functions, (size_t)number + 1));
	if (!tree->functions.items[number].site || !tree->functions.items[number].site->file)
		tree->functions.items[number] = function;
	TRY_ALLOC(vector_push(&tree->sites, (struct html_site){ number, function.file }));
	return NULL;
}

struct error *html_tree_build(struct html_tree *tree, const struct view *view)
{
	CLEANUP(numbering_deinit) struct numbering numbering = { 0 };

	tree->is_comparison = view->after;
	TRY(build_calls(tree, view));
	vector_for_each(site, &tree->calls.functions.all)
		TRY(add_site(tree, &numbering, site));
	return NULL;
}

void html_tree_deinit(struct html_tree *tree)
{
	calltree_deinit(&tree->calls);
	vector_deinit(&tree->sites);
	vector_deinit(&tree->functions);
	vector_deinit(&tree->modules);
	vector_deinit(&tree->files);
	vector_deinit(&tree->ranks);
}

static void add_language(struct buffer *json, const struct html_options *options, uint8_t number)
{
	const char *name = options->language_name ? options->language_name(number) : NULL;

	if (name)
		json_string_for_page(json, name);
	else
		buffer_printf(json, "\"Language %u\"", number);
}

static void add_languages(const struct html_tree *tree, const struct html_options *options,
			  struct buffer *json)
{
	bool is_used[UINT8_MAX + 1] = { 0 };
	size_t count = 0;

	vector_for_each(function, &tree->functions)
		is_used[function->site->language] = true;
	buffer_text(json, ",\n\"languages\":{");
	for (size_t number = 1; number < ARRAY_SIZE(is_used); number++) {
		if (!is_used[number])
			continue;
		json_separate(json, count++);
		buffer_printf(json, "\"%zu\":", number);
		add_language(json, options, number);
	}
	buffer_u8(json, '}');
}

static const char *kind_name(const struct function *site)
{
	static const char *const names[FRAME_KIND_COUNT] = {
		[FRAME_USER] = "native",      [FRAME_KERNEL] = "kernel",
		[FRAME_JIT] = "jit",	      [FRAME_INTERPRETED] = "interpreted",
		[FRAME_UNMAPPED] = "missing",
	};

	/* A wait's state, and its waker's name, are in modules of the same name: see waits.h. */
	if (site->kind == FRAME_JIT && strcmp(site->name, site->module->path) == 0)
		return "label";
	return names[site->kind];
}

static void add_function(struct buffer *json, const struct html_function *function)
{
	const struct function *site = function->site;

	buffer_text(json, ",[");
	json_string_for_page(json, site->name);
	if (site->language)
		buffer_printf(json, ",%u", site->language);
	else
		buffer_printf(json, ",\"%s\"", kind_name(site));
	buffer_printf(json, ",%" PRId32 ",%" PRId32 ",%" PRIu32 "]", (int32_t)function->module,
		      (int32_t)function->file, site->start_line);
}

/* To the page, the root and the threads are functions too: the first, and the last ones. */
void html_tree_add_names(const struct html_tree *tree, const struct html_options *options,
			 struct buffer *json)
{
	buffer_text(json, ",\n\"modules\":[");
	vector_for_each(path, &tree->modules) {
		json_separate(json, path - tree->modules.items);
		json_string_for_page(json, *path);
	}
	buffer_text(json, "],\n\"files\":[");
	vector_for_each(site, &tree->files) {
		json_separate(json, site - tree->files.items);
		json_string_for_page(json, (*site)->file);
	}
	buffer_u8(json, ']');
	add_languages(tree, options, json);
	buffer_text(json, ",\n\"functions\":[[\"all\",\"thread\",-1,-1,0]");
	vector_for_each(function, &tree->functions)
		add_function(json, function);
	vector_for_each(group, &tree->calls.groups) {
		buffer_text(json, ",[");
		json_string_for_page(json, (*group)->comm);
		buffer_text(json, ",\"thread\",-1,-1,0]");
	}
	buffer_u8(json, ']');
}

static void add_site_numbers(struct buffer *numbers, size_t function, uint32_t file, uint32_t line,
			     bool is_inlined)
{
	buffer_varint(numbers, function);
	buffer_varint(numbers, file == HTML_NONE ? 0 : file + 1);
	buffer_varint(numbers, (uint64_t)line << 1 | is_inlined);
}

/* The sites are in the order of the functions: the root's first, and the threads' last. */
static void add_sites(const struct html_tree *tree, struct buffer *numbers)
{
	buffer_varint(numbers, 1 + tree->sites.count + tree->calls.groups.count);
	add_site_numbers(numbers, 0, HTML_NONE, 0, false);
	vector_for_each(site, &tree->sites) {
		const struct function *place =
			&tree->calls.functions.all.items[site - tree->sites.items];

		/* A comparison does not tell a function's inlined copies from its others. */
		add_site_numbers(numbers, 1 + site->function, site->file, place->line,
				 place->inlined && !tree->is_comparison);
	}
	for (size_t i = 0; i < tree->calls.groups.count; i++)
		add_site_numbers(numbers, 1 + tree->functions.count + i, HTML_NONE, 0, false);
}

static uint32_t site_of(const struct html_tree *tree, uint32_t node)
{
	uint32_t item = calltree_at(&tree->calls, node)->item;

	if (node == CALLTREE_ROOT)
		return 0;
	if (calltree_is_function(&tree->calls, node))
		return 1 + item;
	return tree->is_comparison ? 0 : 1 + tree->sites.count + item;
}

/* A site has few successors, so their numbers compress several times better than the sites do. */
static bool add_successor(struct successors *successors, uint32_t caller, uint32_t site,
			  struct buffer *numbers)
{
	uint64_t key = map_key(caller, site), number = map_get_number(&successors->numbers, key);

	buffer_varint(numbers, number);
	if (number)
		return true;
	buffer_varint(numbers, site);
	return vector_extend(&successors->counts, (size_t)caller + 1) &&
	       map_set_number(&successors->numbers, key, ++successors->counts.items[caller]);
}

struct error *html_tree_add_numbers(struct html_tree *tree, struct buffer *numbers)
{
	CLEANUP(successors_deinit) struct successors successors = { 0 };
	const struct calltree *calls = &tree->calls;
	uint32_t node = CALLTREE_ROOT, depth = 0, last_depth = tree->is_comparison, rank = 0;

	add_sites(tree, numbers);
	TRY_ALLOC(vector_extend(&tree->ranks, calls->nodes.count));
	buffer_varint(numbers,
		      calls->nodes.count - (tree->is_comparison ? calls->groups.count : 0));
	while ((node = calltree_next(calls, node, &depth))) {
		uint32_t site = site_of(tree, node);

		if (!site)
			continue;
		tree->ranks.items[node] = ++rank;
		buffer_varint(numbers, last_depth + 1 - depth);
		TRY_ALLOC(add_successor(&successors,
					site_of(tree, calltree_at(calls, node)->parent), site,
					numbers));
		last_depth = depth;
	}
	return NULL;
}
