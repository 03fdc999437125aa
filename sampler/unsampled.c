#include "sampler/unsampled.h"

#include <math.h>

#include "sampler/targets/proc.h"

/* Measuring is at most this frequent, and takes at most a two-hundredth of a CPU. */
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define COST_FACTOR 200

/* A smaller difference comes from unfinished periods, and from the timer firing late. */
#define MIN_PERIODS 4
#define MIN_PERCENT 2

/* A CPU's clock hits a target by chance, so a difference must also exceed the sampling error. */
#define MIN_STANDARD_DEVIATIONS 3

static bool samples_whole_processes(const struct sampler_options *options)
{
	return options->inherit && !options->tids.count && !options->cpus.count &&
	       !options->windows.count && !options->control;
}

/* Parents are read first, so a child that is reaped meanwhile is missed, not counted twice. */
static uint64_t read_cpu_ns(id_list *pids)
{
	uint64_t total_ns = 0, cpu_ns;
	size_t kept = 0;

	vector_for_each(pid, pids) {
		if (proc_read_cpu_ns(*pid, &cpu_ns)) {
			total_ns += cpu_ns;
			pids->items[kept++] = *pid;
		}
	}
	pids->count = kept;
	return total_ns;
}

struct error *unsampled_init(struct unsampled *unsampled, const struct backend *backend,
			     const struct trigger_set *set, const struct sampler_options *options,
			     const id_list *pids)
{
	vector_for_each(group, &backend->triggers) {
		const struct resolved_trigger *resolved = &set->triggers.items[group->trigger];
		const struct unsampled_account account = { group,
							   resolved->trigger.kind == TRIGGER_CLOCK,
							   resolved_trigger_period(resolved) };

		if (resolved->counts_cpu_time &&
		    (!group->is_on_cpus ||
		     (account.is_clock && !options->all_processes && !options->cgroup)))
			TRY_ALLOC(vector_push(&unsampled->accounts, account));
	}
	if (!unsampled->accounts.count)
		return NULL;
	for (size_t i = 0; samples_whole_processes(options) && i < pids->count; i++)
		TRY_ALLOC(vector_push(&unsampled->pids, pids->items[i]));
	/* The children's user and system times have each been rounded down. */
	unsampled->cpu_before_ns = read_cpu_ns(&unsampled->pids) + 2 * proc_tick_ns();
	unsampled->steal_before_ns = proc_steal_ns();
	return NULL;
}

void unsampled_deinit(struct unsampled *unsampled)
{
	vector_deinit(&unsampled->accounts);
	vector_deinit(&unsampled->pids);
}

struct error *unsampled_add(struct unsampled *unsampled, const struct sampler_options *options,
			    uint32_t pid)
{
	if (unsampled->accounts.count && samples_whole_processes(options))
		TRY_ALLOC(id_list_has(&unsampled->pids, pid) || vector_push(&unsampled->pids, pid));
	return NULL;
}

void unsampled_measure(struct unsampled *unsampled, bool is_last)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), cost_ns, cpu_ns;

	if (!unsampled->accounts.count || (!is_last && now_ns < unsampled->due_ns))
		return;
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	cpu_ns = excess(read_cpu_ns(&unsampled->pids), unsampled->cpu_before_ns);
	vector_for_each(account, &unsampled->accounts) {
		const struct perf_group *group = account->group;
		bool has_count = !group->is_on_cpus && !unsampled->counts_bystanders;
		uint64_t count = has_count ? perf_group_read(group).count : 0;

		if (account->is_clock && count)
			count = excess(count, proc_steal_since(unsampled->steal_before_ns));
		if (account->is_clock)
			account->missed = MAX(account->missed, excess(cpu_ns, count));
		account->used = count + account->missed;
	}
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
	unsampled->due_ns = now_ns + MAX(MIN_INTERVAL_NS, COST_FACTOR * cost_ns);
}

static void sum_samples(struct unsampled_account *account, const struct batch *batch)
{
	vector_for_each(entry, &batch->entries) {
		const struct event *event = entry->event;

		if (event->type == EVENT_SAMPLE &&
		    event->sample.trigger == account->group->trigger) {
			account->period = event->sample.period;
			account->sampled += account->period;
		}
		if (event->type == EVENT_LOSS && event->loss.kind == LOSS_SAMPLES &&
		    account->group->is_on_cpus)
			account->sampled += event->loss.count * account->period;
	}
}

static bool is_worth_a_sample(const struct unsampled_account *account, uint64_t lack)
{
	double deviation = sqrt((double)account->used * (double)account->period);

	if (account->group->is_on_cpus && !account->settled &&
	    (double)lack <= MIN_STANDARD_DEVIATIONS * deviation)
		return false;
	return lack > MIN_PERIODS * account->period &&
	       lack > excess(account->used, account->settled) / 100 * MIN_PERCENT;
}

struct error *unsampled_settle(struct unsampled *unsampled, struct batch *batch, uint64_t now_ns)
{
	vector_for_each(account, &unsampled->accounts) {
		struct event event = { .type = EVENT_SAMPLE, .time_ns = now_ns };
		uint64_t lack;

		sum_samples(account, batch);
		lack = excess(account->used, account->sampled);
		if (!is_worth_a_sample(account, lack))
			continue;
		account->sampled = account->settled = account->used;
		event.sample = (struct sample){ .trigger = account->group->trigger,
						.period = lack,
						.comm = NAME_UNSAMPLED,
						.is_unsampled = true };
		TRY(batch_add(batch, &event));
	}
	return NULL;
}
