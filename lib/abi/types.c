/* What programs rely on though no exported function mentions it, for `make abi-check` to see. */
#include "bpf/record.h"
#include "bpf/walker.h"
#include "lib/dwprof.h"

enum dwprof_flag dwprof_flag;
enum dwprof_frame_flag dwprof_frame_flag;
enum dwprof_name_flag dwprof_name_flag;
enum dwprof_arch dwprof_arch;
struct dwprof_record dwprof_record;
struct dwprof_ids dwprof_ids;
struct walker_key walker_key;
struct walker_description walker_description;
struct walker_section walker_section;
