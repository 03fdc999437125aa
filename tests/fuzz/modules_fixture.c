/* Fuzz targets for the files that a target brings: archives, JIT files, symbols and ELF. */
#include "modules/apk.h"
#include "modules/jit/jitdump.h"
#include "modules/jit/perf_map.h"
#include "runtimes/runtime.h"
#include "sampler/probes/probe.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"
#include "symbols/namer.h"
#include "tests/fuzz/targets.h"
#include "unwind/sources.h"

/* So many addresses are looked up in each of so many segments. */
#define MAX_PLACES 24
#define MAX_SEGMENTS 2

struct error *fuzz_zip(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);
	CLEANUP(zip_deinit) struct zip zip = { 0 };
	struct zip_member member, found;

	TRY(zip_init(&zip, file.fd, file.path));
	for (struct cursor members = zip_members(&zip); zip_next(&members, &member);) {
		CLEANUP(buffer_deinit) struct buffer path = { 0 };
		OWNED(image_release) struct image *image = NULL;

		if (!zip_place(&zip, &member))
			continue;
		fuzz_require(member.offset <= input.size &&
			     member.size <= input.size - member.offset);
		if (zip_find_offset(&zip, member.offset, &found))
			fuzz_require(member.offset - found.offset < found.size);
		apk_member_path(&path, file.path, &member);
		error_free(apk_open_path(buffer_string(&path), &image));
	}
	return NULL;
}

static void use_code(const struct jit_code *code, uint64_t address)
{
	const struct jit_line *line = code ? jit_code_line(code, address) : NULL;

	if (!code)
		return;
	fuzz_require(jit_code_holds(code, address));
	fuzz_touch(code->name);
	fuzz_touch(line ? line->file : NULL);
}

/* The bytes go to both parsers, in two pieces. Whatever looks like an address is looked up. */
struct error *fuzz_jit(struct cursor input)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { 0 };
	CLEANUP(jitdump_deinit) struct jitdump dump = { 0 };
	struct cursor rest = input, first = cursor_slice(&rest, input.size / 3);
	const struct cursor pieces[] = { first, cursor_slice(&rest, cursor_left(&rest)) };

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		TRY(perf_map_parse(&map, pieces[i]));
		TRY(jitdump_parse(&dump, pieces[i]));
	}
	for (uint64_t time_ns = 0; cursor_left(&input);) {
		uint64_t word = cursor_u64(&input), address;
		char digits[sizeof(word) + 1] = "";

		address = strtoull(memcpy(digits, &word, sizeof(word)), NULL, 16);
		use_code(perf_map_find(&map, address, 0), address);
		use_code(code_list_find(&dump.list, word, time_ns), word);
		time_ns = word;
	}
	return NULL;
}

struct error *fuzz_kallsyms(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };

	TRY(input.size % 2 ? kallsyms_open(&kallsyms, file.path)
			   : kallsyms_load(&kallsyms, file.path));
	for (uint64_t address = 0xffffffff81000000; address < 0xffffffff81001000;
	     address += 0x100) {
		const struct kernel_function *function;

		TRY(kallsyms_need(&kallsyms, address));
		function = kallsyms_find(&kallsyms, address);
		fuzz_require(!function || function->start <= address);
		fuzz_touch(function ? function->name : NULL);
		fuzz_touch(function ? function->module : NULL);
	}
	return NULL;
}

static struct error *name(struct namer *namer, const struct module *module, uint64_t offset)
{
	struct frame frame = { .module = module, .offset = offset };
	CLEANUP(buffer_deinit) struct buffer label = { 0 };

	TRY(namer_name(namer, &frame));
	TRY(namer_add_lines(namer, &frame));
	if (frame.symbol && frame.symbol->name)
		demangle(&label, frame.symbol->name);
	for (uint32_t i = 0; i < frame.line_count; i++)
		fuzz_touch(frame.lines[i].file);
	return NULL;
}

static struct error *find_rules(struct image *image, const struct image_segment *segment,
				uint64_t offset)
{
	const struct unwind_extensions extensions = runtime_extensions();
	struct location at = {
		.abi = abi_of(image->arch),
		.extensions = &extensions,
		.code = { image, NULL, segment->address, segment->address + segment->size },
		.address = segment->address + offset,
		.is_return = offset && offset % 3 == 0,
	};
	const struct rule *rule;

	TRY(rule_cache_of(image, &at.cache));
	if (!at.abi)
		return NULL;
	TRY(sources_find(&at, FOUND_BY_CFI, &rule));
	/* Analysis is slow, and has a target of its own. */
	return rule || offset % 7 != 1 ? NULL : sources_find(&at, FOUND_BY_ANALYSIS, &rule);
}

static struct error *look_up(struct namer *namer, const struct module *module, struct image *image)
{
	size_t count = 0;

	vector_for_each(segment, &image->segments) {
		uint64_t size = MIN(segment->size, image->file_size);

		if (!segment->is_code || count++ >= MAX_SEGMENTS)
			continue;
		for (uint64_t at = 0; at < size; at += 4 * (size / 4 / MAX_PLACES + 1)) {
			TRY(name(namer, module, segment->file_offset + at));
			TRY(find_rules(image, segment, at));
		}
	}
	return NULL;
}

static struct error *find_probe(const char *path)
{
	const struct probe_request request = { PROBE_USDT, path, "shop", "sale", "" };
	const struct probe_targets targets = { .command = path, .notes = &fuzz_notes };
	CLEANUP(probe_list_deinit) probe_list probes = { 0 };

	return usdt_find(&request, "shop:sale", &targets, &probes);
}

/* A folder in which "lib" and "lib.dwp" lead to one file, which can so be its own debug file. */
struct links {
	char folder[32], file[48], package[48];
};

static void links_init(struct links *links, const char *to)
{
	*links = (struct links){ "/tmp/dwprof-fuzz-XXXXXX" };
	fuzz_require(mkdtemp(links->folder));
	snprintf(links->file, sizeof(links->file), "%s/lib", links->folder);
	snprintf(links->package, sizeof(links->package), "%s/lib.dwp", links->folder);
	fuzz_require(symlink(to, links->file) == 0 && symlink(to, links->package) == 0);
}

static void links_deinit(struct links *links)
{
	unlink(links->file);
	unlink(links->package);
	rmdir(links->folder);
}

/* libelf treats a file in memory differently, so one of an odd size is read that way. */
struct error *fuzz_elf(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);
	OWNED(store_free)
	struct store *store = store_new(&(struct search_paths){ .notes = &fuzz_notes });
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(namer_deinit) struct namer namer = { &catalog, store, .notes = &fuzz_notes };
	OWNED(image_release) struct image *opened = NULL;
	CLEANUP(links_deinit) struct links links;
	const struct module *module;
	struct image *image;

	links_init(&links, file.path);
	TRY(image_open(file.path, &opened));
	module = catalog_module(&catalog, links.file, &opened->build_id);
	TRY_ALLOC(store && module);
	if (input.size % 2)
		TRY(store_add(store, module, input.bytes, input.size));
	TRY(store_find_and_keep(store, module, &image));
	if (image)
		TRY(look_up(&namer, module, image));
	return find_probe(file.path);
}

/* Every runtime looks at it, so only their seeds tell the targets apart. */
struct error *fuzz_runtime_file(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);
	OWNED(image_release) struct image *image = NULL;
	const struct runtime_build *found;

	TRY(image_open(file.path, &image));
	TRY(runtime_find_builds(image, 0, &fuzz_notes, &found));
	return found ? NULL : error_new(0, "it has no runtime");
}
