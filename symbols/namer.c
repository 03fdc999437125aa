#include "symbols/namer.h"

#include <errno.h>

#include "modules/symtab.h"

static struct error *name_user_frame(struct namer *namer, struct frame *frame)
{
	OWNED(image_release) struct image *image = NULL;
	uint64_t offset = frame_code_offset(frame), address;
	const struct symtab_function *function;

	TRY(store_find(namer->store, frame->module, &image));
	if (!image || !image_address_of(image, offset, &address))
		return NULL;
	TRY(symtab_find(image, address, &function));
	if (!function)
		return NULL;
	frame->symbol = catalog_symbol(namer->catalog, frame->module, function->name,
				       offset - (address - function->start));
	TRY_ALLOC(frame->symbol);
	return NULL;
}

/* Stacks are still worth having without the kernel's names. */
static struct error *read_kallsyms(struct namer *namer)
{
	OWNED(error_free)
	struct error *error = kallsyms_load(&namer->kallsyms, namer->kallsyms_path);

	namer->has_read_kallsyms = true;
	if (error && error->code == ENOMEM)
		return TAKE(error);
	if (error)
		notes_add(namer->notes, "kernel frames have no names: %s", error->message);
	else if (!namer->kallsyms.functions.count)
		notes_add(namer->notes, "kernel frames have no names: %s shows no addresses",
			  namer->kallsyms_path);
	return NULL;
}

static struct error *name_kernel_frame(struct namer *namer, struct frame *frame)
{
	const struct kernel_function *function;
	const struct module *module;

	if (namer->kallsyms_path && !namer->has_read_kallsyms)
		TRY(read_kallsyms(namer));
	function = kallsyms_find(&namer->kallsyms, frame_code_offset(frame));
	if (!function)
		return NULL;
	module = catalog_module(namer->catalog, function->module, NULL);
	TRY_ALLOC(module);
	frame->symbol = catalog_symbol(namer->catalog, module, function->name, function->start);
	TRY_ALLOC(frame->symbol);
	return NULL;
}

struct error *namer_name(struct namer *namer, struct frame *frame)
{
	if (frame->kind == FRAME_USER)
		return name_user_frame(namer, frame);
	if (frame->kind == FRAME_KERNEL)
		return name_kernel_frame(namer, frame);
	return NULL;
}

void namer_deinit(struct namer *namer)
{
	kallsyms_deinit(&namer->kallsyms);
}
