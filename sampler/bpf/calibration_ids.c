/* Finds the fields that lead from a task to its ids: see include/linux/pid.h. */
#include "sampler/bpf/calibration_state.h"
#include "sampler/targets/targets.h"

#define MAX_PID_LEVEL 32
#define MAX_PID_BYTES 512

/* A struct pid begins with a count and its level. It ends with an id and a namespace for each. */
#define LEVEL sizeof(uint32_t)
#define NUMBER_SIZE (2 * WORD)

/*
 * An inherited pointer to a task that is long gone may be the leader's address by chance. The true
 * field is followed by the list of the tasks that this one traces, which is empty.
 */
static bool is_leader(const struct calibration *calibration, size_t at)
{
	const struct struct_copy *leader = &calibration->leader.task;

	return struct_copy_u64(&calibration->self.task, at) == leader->address &&
	       struct_copy_u64(leader, at) == leader->address &&
	       struct_copy_u64(leader, at + WORD) == leader->address + at + WORD;
}

/*
 * The pointer is followed by the task's link in a list of one, whose head is in the struct pid.
 * Gives the offset of that head, or 0 if the words at @at are not like that.
 */
static uint64_t list_offset(const struct struct_copy *task, size_t at)
{
	uint64_t pid = struct_copy_u64(task, at), head = struct_copy_u64(task, at + 2 * WORD);

	return is_kernel_pointer(pid) && pid - task->address >= task->size &&
			       !struct_copy_u64(task, at + WORD) && head - pid < MAX_PID_BYTES
		       ? head - pid
		       : 0;
}

static bool is_thread_pid(struct calibration *calibration, size_t at)
{
	const struct struct_copy *task = &calibration->self.task;
	const uint64_t list = list_offset(task, at), pid = struct_copy_u64(task, at);

	return list && list == list_offset(&calibration->leader.task, at) &&
	       list == list_offset(&calibration->caller.task, at) &&
	       pid != struct_copy_u64(&calibration->leader.task, at) &&
	       own_structs_word(&calibration->own, pid + list) == task->address + at + WORD;
}

static uint32_t read_u32(struct calibration *calibration, uint64_t address)
{
	uint32_t number = 0;

	own_structs_read(&calibration->own, address, &number, sizeof(number));
	return number;
}

/* The first number has the machine's id for the thread, and the last has dwprof's. */
static bool has_ids(struct calibration *calibration, const struct own_thread *thread,
		    size_t thread_pid, size_t numbers)
{
	const uint64_t pid = struct_copy_u64(&thread->task, thread_pid);
	const uint32_t level = read_u32(calibration, pid + LEVEL);

	return level <= MAX_PID_LEVEL &&
	       read_u32(calibration, pid + numbers) == thread->machine_tid &&
	       is_kernel_pointer(own_structs_word(&calibration->own, pid + numbers + WORD)) &&
	       read_u32(calibration, pid + numbers + level * NUMBER_SIZE) == thread->tid;
}

static size_t find_numbers(struct calibration *calibration, size_t thread_pid)
{
	for (size_t at = list_offset(&calibration->self.task, thread_pid); at < MAX_PID_BYTES;
	     at += WORD) {
		if (has_ids(calibration, &calibration->self, thread_pid, at) &&
		    has_ids(calibration, &calibration->leader, thread_pid, at) &&
		    has_ids(calibration, &calibration->caller, thread_pid, at))
			return at;
	}
	return STRUCT_NO_OFFSET;
}

static size_t find_inode(struct calibration *calibration, uint64_t pid, size_t numbers)
{
	const uint64_t own = pid + numbers + read_u32(calibration, pid + LEVEL) * NUMBER_SIZE;
	struct struct_copy *namespace = &calibration->other;

	return own_structs_copy_until(&calibration->own,
				      own_structs_word(&calibration->own, own + WORD),
				      targets_pid_namespace(), sizeof(uint32_t), namespace)
		       ? namespace->size - sizeof(uint32_t)
		       : STRUCT_NO_OFFSET;
}

struct error *calibration_find_ids(struct calibration *calibration)
{
	const struct struct_copy *task = &calibration->self.task;
	const size_t thread_pid = struct_copy_find(task, WORD, at, is_thread_pid(calibration, at));
	size_t numbers;

	TRY(calibration_require(calibration, "task_struct.group_leader",
				struct_copy_find(task, WORD, at, is_leader(calibration, at))));
	TRY(calibration_require(calibration, "task_struct.thread_pid", thread_pid));
	numbers = find_numbers(calibration, thread_pid);
	TRY(calibration_require(calibration, "pid.numbers", numbers));
	kernel_layout_add(calibration->layout, "pid.level", LEVEL);
	kernel_layout_add(calibration->layout, "upid", NUMBER_SIZE);
	kernel_layout_add(calibration->layout, "upid.nr", 0);
	kernel_layout_add(calibration->layout, "upid.ns", WORD);
	return calibration_require(
		calibration, "pid_namespace.ns.inum",
		find_inode(calibration, struct_copy_u64(task, thread_pid), numbers));
}
