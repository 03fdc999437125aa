#include "report/units.h"

const struct unit_style unit_styles[UNIT_COUNT] = {
	[UNIT_EVENTS] = {
		.scales = { { 1, "" } },
		.column = { 1, "" }, .total = { 1, "" }, .noun = " events",
		.pprof = "count", .speedscope = "none", .firefox = "samples",
	},
	[UNIT_NANOSECONDS] = {
		.scales = { { NS_PER_MS, " ms" }, { NS_PER_S, " s" } },
		.column = { NS_PER_MS, " ms" }, .total = { NS_PER_S, " s" }, .noun = "",
		.pprof = "nanoseconds", .speedscope = "nanoseconds", .firefox = "tracing-ms",
	},
	[UNIT_BYTES] = {
		.scales = { { 1, " B" }, { KIB, " KiB" }, { MIB, " MiB" }, { 1024 * MIB, " GiB" } },
		.column = { KIB, " KiB" }, .total = { MIB, " MiB" }, .noun = "",
		.pprof = "bytes", .speedscope = "bytes", .firefox = "bytes",
	},
};

void units_add_amount(struct buffer *text, enum trigger_unit unit, uint64_t weight)
{
	const struct unit_scale *scale = unit_styles[unit].scales;

	while (scale[1].size && weight >= scale[1].size)
		scale++;
	if (scale->size == 1)
		buffer_decimal(text, weight, 0, ' ');
	else
		buffer_printf(text, "%.3f", (double)weight / (double)scale->size);
	buffer_text(text, scale->suffix);
}
