#include "tests/formats/recording_fixture.h"

#include <sys/mman.h>
#include <zstd.h>

static const char *const words[] = { "",    "main",  "_ZN3app3runEv", "/usr/lib/libc.so.6",
				     "a b", "\xff\t" };
static const char memory[3 * SNAPSHOT_PAGE_SIZE] = "what a target had in its memory";

/* xorshift64. */
static uint64_t next_random(struct take *take)
{
	take->random ^= take->random << 13;
	take->random ^= take->random >> 7;
	take->random ^= take->random << 17;
	return take->random;
}

static uint32_t below(struct take *take, uint32_t limit)
{
	return next_random(take) % limit;
}

/* Of any length, and now and then all ones. */
static uint64_t any_number(struct take *take)
{
	uint32_t shift = below(take, 70);

	return shift < 64 ? next_random(take) >> shift : UINT64_MAX;
}

static const char *any_word(struct take *take)
{
	return catalog_string(&take->catalog, words[below(take, ARRAY_SIZE(words))]);
}

static const struct module *module_of(struct take *take, uint32_t index)
{
	struct build_id id = build_id_from(memory, index * 7 % (BUILD_ID_MAX + 1));

	id.is_hash = index % 2;
	return catalog_module(&take->catalog, words[index % ARRAY_SIZE(words)], &id);
}

static struct symbol *any_symbol(struct take *take)
{
	const char *name = below(take, 5) ? any_word(take) : NULL;

	return catalog_symbol(&take->catalog, module_of(take, below(take, 9)), name,
			      any_number(take));
}

/* Each call gives the frame lines that it has not had before. */
static void name_frame(struct take *take, struct frame *frame)
{
	struct source_line lines[] = {
		{ any_symbol(take), any_word(take), any_number(take), any_number(take) },
		{ any_symbol(take), NULL, 0 },
		{ NULL, any_word(take), next_random(take), below(take, 2) },
	};
	uint32_t first = below(take, ARRAY_SIZE(lines));

	frame->symbol = any_symbol(take);
	ck_assert(
		catalog_set_lines(&take->catalog, frame, lines + first, ARRAY_SIZE(lines) - first));
}

static struct frame *frame_of(struct take *take, uint32_t index)
{
	size_t known = take->catalog.frames.count;
	struct frame *frame =
		catalog_frame(&take->catalog, &(struct frame){
						      .module = module_of(take, index % 9),
						      .offset = hash_pair(index, 1) >> index % 64,
						      .kind = index % FRAME_KIND_COUNT,
						      .method = index / 5 % FRAME_METHOD_COUNT,
						      .is_return = index % 2,
					      });

	frame->machinery = index / 2 % (MACHINERY_DISPATCH + 1);
	if (frame->id == known && below(take, 3))
		name_frame(take, frame);
	return frame;
}

static void fill_snapshot(struct take *take, struct snapshot *snapshot)
{
	snapshot->arch = below(take, ARCH_COUNT);
	snapshot->known_registers = next_random(take) % BIT(ARCH_REGISTER_COUNT);
	for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
		snapshot->registers[i] = snapshot->known_registers & BIT(i) ? any_number(take) : 0;
	snapshot_narrow_registers(snapshot); /* 32-bit code has fewer, and smaller ones */
	snapshot->live_bytes = any_number(take);
	snapshot->range_count = below(take, SNAPSHOT_MAX_RANGES + 1);
	for (size_t i = 0; i < snapshot->range_count; i++) {
		snapshot->ranges[i].address = any_number(take) / 2;
		snapshot->ranges[i].bytes = (const uint8_t *)memory;
		snapshot->ranges[i].size = below(take, sizeof(memory));
		snapshot->ranges[i].missing = below(take, 2) ? (const uint8_t *)"\0\1\0\1" : NULL;
	}
}

static void give_random_sample(struct take *take, struct event event)
{
	uint64_t addresses[] = { any_number(take), any_number(take), any_number(take) };
	struct sample *sample = &event.sample;
	struct snapshot snapshot = { 0 };
	struct frame *frames[8];

	*sample = (struct sample){ .has_stack = true, .stack.frames = frames, .period = 1001001 };
	sample->trigger = below(take, take->trigger_count);
	sample->cpu = below(take, 3) - 1;
	sample->comm = below(take, 9) ? catalog_string(&take->catalog, "busy") : any_word(take);
	sample->stack.depth = below(take, ARRAY_SIZE(frames) + 1);
	/* Outer frames vary least, as they do in a real program. */
	for (uint32_t i = 0; i < sample->stack.depth; i++)
		frames[sample->stack.depth - 1 - i] = frame_of(take, below(take, 2 + 2 * i * i));
	if (!below(take, 4)) {
		sample->period = any_number(take);
		sample->cgroup = any_word(take);
		sample->stack.end = below(take, STACK_END_COUNT);
		sample->stack.needed_bytes = any_number(take);
		sample->payload = (const uint8_t *)memory;
		sample->payload_size = below(take, 200);
		sample->length_ns = any_number(take);
		sample->goes_on = below(take, 2);
		sample->lock = (struct wait_lock){ any_number(take) | 4, any_symbol(take),
						   any_number(take) };
	}
	if (!below(take, 8)) {
		fill_snapshot(take, &snapshot);
		sample->snapshot = &snapshot;
		sample->kernel_chain = addresses;
		sample->kernel_depth = below(take, 4);
		sample->user_chain = addresses + 1;
		sample->user_depth = below(take, 3);
		sample->user_chain_end = below(take, STACK_END_COUNT);
	}
	take_give(take, event);
}

static void fill_mapping(struct take *take, struct mapping_event *mapping)
{
	mapping->start = below(take, 4) ? below(take, 64) : any_number(take);
	mapping->end = mapping->start + below(take, 16);
	mapping->file_offset = any_number(take);
	mapping->path = any_word(take);
	mapping->build_id = module_of(take, below(take, 2))->build_id;
	mapping->identity.device = any_number(take);
	mapping->identity.inode = any_number(take);
	mapping->identity.generation = any_number(take);
	mapping->kind = below(take, FRAME_KIND_COUNT);
	mapping->module = below(take, 4) ? module_of(take, below(take, 2)) : NULL;
}

static void fill_event(struct take *take, struct event *event)
{
	switch (event->type) {
	case EVENT_TRIGGER:
		event->trigger = (struct trigger){ take->trigger_count++,  any_word(take),
						   any_number(take),	   any_number(take),
						   any_number(take),	   any_number(take),
						   below(take, UNIT_COUNT) };
		break;
	case EVENT_MAPPING:
		fill_mapping(take, &event->mapping);
		break;
	case EVENT_CODE:
		event->code = (struct code_event){ below(take, 2) ? module_of(take, 3) : NULL,
						   below(take, 64), (const uint8_t *)memory,
						   below(take, 32) };
		break;
	case EVENT_FORK:
		event->fork = (struct fork_event){ below(take, 4) - 1, below(take, 4) - 1 };
		break;
	case EVENT_EXEC:
	case EVENT_COMM:
		event->comm = any_word(take);
		break;
	case EVENT_SWITCH:
		event->context_switch =
			(struct switch_event){ below(take, SWITCH_KIND_COUNT), below(take, 8) };
		break;
	case EVENT_LOSS:
		event->loss = (struct loss){ below(take, LOSS_KIND_COUNT), any_number(take) };
		break;
	case EVENT_NAME:
		event->frame = take->catalog.frames.items[below(take, take->catalog.frames.count)];
		name_frame(take, event->frame);
		break;
	default:
		break;
	}
}

void take_random_events(struct take *take, size_t count, uint64_t step_ns)
{
	for (size_t i = 0; i < count; i++) {
		struct event event = { .pid = below(take, 4) - 1, .tid = below(take, 4) - 1 };

		take->time_ns += below(take, 2 * step_ns);
		event.time_ns = take->time_ns - (below(take, 8) ? 0 : below(take, 4 * step_ns));
		event.type = below(take, 3) ? EVENT_SAMPLE : 1 + below(take, EVENT_TICK);
		if (event.type == EVENT_SAMPLE ||
		    (event.type == EVENT_NAME && !take->catalog.frames.count)) {
			event.type = EVENT_SAMPLE;
			give_random_sample(take, event);
			continue;
		}
		fill_event(take, &event);
		take_give(take, event);
	}
}

/* Not assert_ok(): Check writes to a file for each assertion that passes. */
void take_give(struct take *take, struct event event)
{
	struct error *error;

	if (!event.time_ns)
		event.time_ns = take->time_ns;
	error = stage_take(&take->given.stage, &event);
	error = error ? error : stage_take(take->writer, &event);
	if (error)
		ck_abort_msg("%s", error->message);
}

void take_start(struct take *take, bool raw_stacks, uint64_t seed)
{
	*take = (struct take){
		.output = { .fd = file_of(NULL, 0), .name = "test.data" },
		.random = hash_pair(seed, 1),
		.time_ns = START_NS,
		.trigger_count = 1,
	};
	take->writer = recording_writer_new(&take->output, raw_stacks);
	transcript_init(&take->given);
	take->given.omits_raw = !raw_stacks;
	take_give(take, (struct event){ .type = EVENT_HEADER,
					.header = { "", 0, false, ARCH_ARM64, "dwprof 1", "bpf",
						    "host", "6.1.0", "dwprof record",
						    1700000000 * NS_PER_S + seed, 128, 256 * KIB,
						    UINT64_C(0x7f) << 48 } });
	take_give(take, (struct event){ .type = EVENT_TRIGGER, .trigger.name = "cpu-clock" });
}

struct frame *take_frame(struct take *take, uint64_t offset, const char *name)
{
	const struct module *module = catalog_module(&take->catalog, "/bin/app", NULL);
	struct frame *frame = catalog_frame(&take->catalog,
					    &(struct frame){ .module = module, .offset = offset });

	if (name)
		frame->symbol = catalog_symbol(&take->catalog, module, name, offset);
	return frame;
}

void take_sample(struct take *take, struct frame *const *frames, uint32_t depth)
{
	take->time_ns += NS_PER_MS;
	take_give(take, (struct event){ .type = EVENT_SAMPLE,
					.pid = 7,
					.tid = 7,
					.sample = { .comm = "app",
						    .period = NS_PER_MS,
						    .has_stack = true,
						    .stack = { frames, depth } } });
}

void take_fill_span(struct take *take)
{
	for (size_t i = 0; i < 9900; i++)
		take_sample(take, NULL, 0);
	take->time_ns += NS_PER_S;
	take_give(take, (struct event){ .type = EVENT_TICK });
}

void take_finish(struct take *take)
{
	take_give(take, (struct event){ .type = EVENT_END });
	assert_ok(stage_finish(take->writer));
	take->file.size = take->output.written;
	take->file.bytes = malloc(take->file.size);
	ck_assert_int_eq(pread(take->output.fd, take->file.bytes, take->file.size, 0),
			 take->file.size);
}

void take_deinit(struct take *take)
{
	stage_free(take->writer);
	close(take->output.fd);
	output_deinit(&take->output);
	transcript_deinit(&take->given);
	catalog_deinit(&take->catalog);
	buffer_deinit(&take->file);
}

int file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("recording", 0);

	if (fd < 0 || (size && pwrite(fd, bytes, size, 0) != (ssize_t)size))
		ck_abort_msg("cannot make a file in memory");
	return fd;
}

struct error *read_bytes(const void *bytes, size_t size, struct transcript *transcript)
{
	CLEANUP(close_cleanup) int fd = file_of(bytes, size);
	CLEANUP(input_deinit) struct input input = { .fd = fd, .name = "test.data" };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };

	transcript_init(transcript);
	return recording_read(&input, &catalog, &transcript->stage, &transcript->notes);
}

size_t chunk_position(const struct buffer *file, size_t index)
{
	size_t position = 0;

	for (size_t i = 0; i <= index && position < file->size; i++)
		position +=
			ZSTD_findFrameCompressedSize(file->bytes + position, file->size - position);
	return position;
}
