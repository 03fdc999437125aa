#include "core/length.h"

#include "core/number.h"
#include "core/text.h"

bool length_is_of_calls(const char *event_name)
{
	return event_name && text_starts_with(event_name, TRIGGER_PREFIX_CALLS);
}

bool length_is_known_for(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_WAITS || trigger->kind == TRIGGER_WAKERS ||
	       length_is_of_calls(trigger->name);
}

bool length_parse(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NS_PER_US },   { "ns", 1 },	{ "us", NS_PER_US },
		{ "ms", NS_PER_MS }, { "s", NS_PER_S },
	};
	uint64_t billionths;

	if (!number_take_billionths(&text, &billionths))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcmp(text, units[i].name) == 0) {
			*ns = billionths / (NS_PER_S / units[i].ns);
			return true;
		}
	}
	return false;
}
