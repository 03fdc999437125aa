#include "report/unnamed.h"

#include <inttypes.h>

#include "core/text.h"

/* Generated code is called by its runtime, which is known by the start of its file's name. */
static const char *find_map_flag(const struct stack *stack)
{
	static const struct {
		const char *file, *flag;
	} runtimes[] = {
		{ "node", "--perf-basic-prof" },
		{ "libnode.", "--perf-basic-prof" },
		{ "libjvm.", "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
		{ "libcoreclr.", "DOTNET_PerfMapEnabled=1" },
	};

	for (uint32_t i = 1; i < stack->depth; i++) {
		const char *file = text_basename(stack->frames[i]->module->path);

		for (size_t k = 0; k < ARRAY_SIZE(runtimes); k++) {
			if (text_starts_with(file, runtimes[k].file))
				return runtimes[k].flag;
		}
	}
	return NULL;
}

static bool find_module(struct unnamed *unnamed, const struct stack *stack, uint32_t *index)
{
	const struct frame *leaf = stack->frames[0];
	const struct module *module =
		catalog_weak_module(&unnamed->paths, leaf->module->path, NULL);
	struct unnamed_module *counted;

	if (!module || !vector_extend(&unnamed->modules, (size_t)module->id + 1))
		return false;
	*index = module->id;
	counted = &unnamed->modules.items[module->id];
	counted->kind = leaf->kind;
	if (leaf->kind == FRAME_JIT && !counted->map_flag)
		counted->map_flag = find_map_flag(stack);
	return true;
}

bool unnamed_count(struct unnamed *unnamed, const struct stack *stack)
{
	uint32_t id = stack->frames[0]->id;
	struct unnamed_frame *frame;

	if (!vector_extend(&unnamed->frames, (size_t)id + 1))
		return false;
	frame = &unnamed->frames.items[id];
	if (!frame->samples && !find_module(unnamed, stack, &frame->module))
		return false;
	frame->samples++;
	unnamed->modules.items[frame->module].samples++;
	return true;
}

uint64_t unnamed_take_name(struct unnamed *unnamed, const struct frame *frame)
{
	struct unnamed_frame counted;

	if (frame->id >= unnamed->frames.count || !unnamed_has_name(frame))
		return 0;
	counted = unnamed->frames.items[frame->id];
	unnamed->frames.items[frame->id].samples = 0;
	unnamed->modules.items[counted.module].samples -= counted.samples;
	return counted.samples;
}

static void add_remedy(const struct unnamed_module *module, const char *path, struct buffer *text)
{
	if (module->kind == FRAME_JIT && module->map_flag)
		buffer_printf(text, "; for a perf map, run it with %s", module->map_flag);
	else if (module->kind == FRAME_JIT)
		buffer_text(text, "; have its runtime write a perf map");
	else if (module->kind == FRAME_KERNEL)
		buffer_text(text, "; record with CAP_SYSLOG, and kernel.kptr_restrict below 2");
	else if (module->kind == FRAME_USER && path[0] == '/')
		buffer_text(text, "; install its debug package, set DEBUGINFOD_URLS, "
				  "or report with --symfs FOLDER of an unstripped build");
}

void unnamed_explain(const struct unnamed *unnamed, struct buffer *text)
{
	const struct unnamed_module *most = unnamed->modules.items;
	const char *path;

	vector_for_each(module, &unnamed->modules)
		most = module->samples > most->samples ? module : most;
	if (!unnamed->modules.count || !most->samples)
		return;
	path = unnamed->paths.modules.items[most - unnamed->modules.items]->path;
	buffer_printf(text, "  no name: %" PRIu64 " in ", most->samples);
	if (most->kind == FRAME_JIT)
		buffer_text(text, "generated code");
	else if (strcmp(path, MODULE_UNKNOWN) == 0)
		buffer_text(text, "unmapped memory");
	else
		text_escape(text, path);
	add_remedy(most, path, text);
	buffer_u8(text, '\n');
}

void unnamed_forget_frames(struct unnamed *unnamed)
{
	uint64_t all = 0;

	vector_deinit(&unnamed->frames);
	vector_for_each(module, &unnamed->modules)
		all += module->samples;
	for (size_t id = 0; id < unnamed->modules.count; id++) {
		if (unnamed_is_worth_keeping(unnamed->modules.items[id].samples, all))
			catalog_mark_module(unnamed->paths.modules.items[id]);
		else
			unnamed->modules.items[id] = (struct unnamed_module){ 0 };
	}
	catalog_sweep(&unnamed->paths);
}

void unnamed_deinit(struct unnamed *unnamed)
{
	catalog_deinit(&unnamed->paths);
	vector_deinit(&unnamed->modules);
	vector_deinit(&unnamed->frames);
}
