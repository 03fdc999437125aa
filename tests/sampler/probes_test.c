#include "sampler/probes/probe.h"
#include "sampler/probes/usdt_argument.h"
#include "sampler/triggers/triggers.h"
#include "tests/support/unit.h"

#define NONE PROBE_NO_REGISTER

static const struct {
	const char *text;
	enum probe_kind kind;
	const char *file, *group, *name;
} spellings[] = {
	{ "sched:sched_switch/period=5/", PROBE_TRACEPOINT, "", "sched", "sched_switch" },
	{ "t:syscalls:sys_*", PROBE_TRACEPOINT, "", "syscalls", "sys_*" },
	{ "kprobe:vfs_read", PROBE_KPROBE, "", "", "vfs_read" },
	{ "p::vfs_read", PROBE_KPROBE, "", "", "vfs_read" },
	{ "uprobe:app:shop::pack<int, char>", PROBE_UPROBE, "app", "", "shop::pack<int, char>" },
	{ "p:c:malloc", PROBE_UPROBE, "c", "", "malloc" },
	{ "uprobe:/bin/app:net/http.Get/freq=9/", PROBE_UPROBE, "/bin/app", "", "net/http.Get" },
	{ "usdt:./app:shop:sale", PROBE_USDT, "./app", "shop", "sale" },
	{ "u:pthread:mutex_entry", PROBE_USDT, "pthread", "", "mutex_entry" },
};

TEST_ROWS(probe_is_read_in_each_tools_spelling, ARRAY_SIZE(spellings))
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };

	assert_ok(triggers_parse(spellings[row].text, &plans));
	ck_assert_int_eq(plans.items[0].probe->kind, spellings[row].kind);
	ck_assert_str_eq(plans.items[0].probe->file, spellings[row].file);
	ck_assert_str_eq(plans.items[0].probe->group, spellings[row].group);
	ck_assert_str_eq(plans.items[0].probe->name, spellings[row].name);
}

static const char *const misspellings[][2] = {
	{ "uprobe:malloc", "uprobe:FILE:FUNCTION" },   { "kprobe:", "kprobe:FUNCTION" },
	{ "usdt:a:b:c:d", "usdt:FILE:PROVIDER:NAME" }, { "sched:sched_switch:u", "no modifiers" },
	{ "uretprobe:libc:malloc", "returns" },	       { "cylces", "Did you mean cycles" },
};

TEST_ROWS(misspelt_probe_is_refused_with_its_form, ARRAY_SIZE(misspellings))
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };

	assert_fails(triggers_parse(misspellings[row][0], &plans), misspellings[row][1]);
}

/* The places of registers are those in <asm/ptrace.h>. */
static const struct {
	enum arch arch;
	const char *text;
	struct probe_argument expected;
	const char *symbol;
} operands[] = {
	{ ARCH_X86_64, "-4@%r9d", { 0, 64, NONE, 0, 4, true }, "" },
	{ ARCH_X86_64, "1@%ah", { 0, 81, NONE, 0, 1 }, "" },
	{ ARCH_X86_64, "-4@$-8192", { -8192, NONE, NONE, 0, 4, true }, "" },
	{ ARCH_X86_64, "8@-57(%rsp)", { -57, 152, NONE, 0, 8, false, true }, "" },
	{ ARCH_X86_64, "2@0x10(%rdi,%rax,4)", { 16, 112, 80, 2, 2, false, true }, "" },
	{ ARCH_X86_64, "4@40+Stats(%rip)", { 40, 128, NONE, 0, 4, false, true }, "Stats" },
	{ ARCH_X86_64, "8f@%xmm0", { 0, NONE, NONE }, "" },
	{ ARCH_ARM64, "-4@x19", { 0, 152, NONE, 0, 4, true }, "" },
	{ ARCH_ARM64, "4@200", { 200, NONE, NONE, 0, 4 }, "" },
	{ ARCH_ARM64, "8@[sp, 24]", { 24, 248, NONE, 0, 8, false, true }, "" },
	{ ARCH_ARM64, "4@[x1, x2, lsl 2]", { 0, 8, 16, 2, 4, false, true }, "" },
};

TEST_ROWS(usdt_operand_is_understood, ARRAY_SIZE(operands))
{
	const char *text = operands[row].text;
	struct usdt_argument taken;

	ck_assert(usdt_argument_take(&text, operands[row].arch, &taken));
	ck_assert_mem_eq(&taken.argument, &operands[row].expected, sizeof(taken.argument));
	ck_assert_str_eq(taken.symbol, operands[row].symbol);
	ck_assert(!usdt_argument_take(&text, operands[row].arch, &taken));
}
