<abi-corpus version='2.1' soname='libdwprof.so.0'>
  <elf-function-symbols>
    <elf-symbol name='dwprof_describe_runtimes' version='DWPROF_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_end_name' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_error' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_follow' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_free' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_map' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_name' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_new' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_read' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_unmap' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_unwind' version='DWPROF_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='lib/handle.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <class-decl name='dwprof_opts' size-in-bits='512' is-struct='yes' visibility='default' id='5453b06a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sz' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_depth' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='history_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='symfs' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='note' type-id='8102f025' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='note_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='only_languages' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='no_languages' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='5453b06a' const='yes' id='cd41e565'/>
    <pointer-type-def type-id='cd41e565' size-in-bits='64' id='6dbbfb5d'/>
    <pointer-type-def type-id='fda39aa9' size-in-bits='64' id='8102f025'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='dwprof_new' mangled-name='dwprof_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_new@@DWPROF_0.1'>
      <parameter type-id='6dbbfb5d' name='opts'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='dwprof_free' mangled-name='dwprof_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_free@@DWPROF_0.1'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='dwprof_error' mangled-name='dwprof_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_error@@DWPROF_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-type size-in-bits='64' id='fda39aa9'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='lib/live.c' language='LANG_C11'>
    <enum-decl name='dwprof_end' id='628161c8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_END_UNKNOWN' value='0'/>
      <enumerator name='DWPROF_END_ROOT' value='1'/>
      <enumerator name='DWPROF_END_KERNEL_ONLY' value='2'/>
      <enumerator name='DWPROF_END_TRUNCATED' value='3'/>
      <enumerator name='DWPROF_END_DEPTH_LIMIT' value='4'/>
      <enumerator name='DWPROF_END_UNREADABLE' value='5'/>
      <enumerator name='DWPROF_END_NO_MODULE' value='6'/>
      <enumerator name='DWPROF_END_NO_RULE' value='7'/>
    </enum-decl>
    <enum-decl name='dwprof_frame_kind' id='be7fa1db'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_FRAME_USER' value='0'/>
      <enumerator name='DWPROF_FRAME_KERNEL' value='1'/>
      <enumerator name='DWPROF_FRAME_JIT' value='2'/>
      <enumerator name='DWPROF_FRAME_INTERPRETED' value='3'/>
      <enumerator name='DWPROF_FRAME_UNMAPPED' value='4'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='dwprof_frame' size-in-bits='832' is-struct='yes' visibility='default' id='60989699'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='next' type-id='d71dc842' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kind' type-id='be7fa1db' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='function' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='symbol' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='function_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='module' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='module_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='build_id' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='build_id_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='language' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_mapping' size-in-bits='448' is-struct='yes' visibility='default' id='aae50d7a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sz' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='end' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='file_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='build_id' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='build_id_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_name_opts' size-in-bits='192' is-struct='yes' visibility='default' id='1edf7046'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sz' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_sample' size-in-bits='512' is-struct='yes' visibility='default' id='112fb846'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='frames' type-id='d71dc842' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='end' type-id='628161c8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='needed_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='tid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='comm' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='time_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='event' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='period' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='cpu' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <qualified-type-def type-id='60989699' const='yes' id='da71c7dc'/>
    <pointer-type-def type-id='da71c7dc' size-in-bits='64' id='d71dc842'/>
    <pointer-type-def type-id='d71dc842' size-in-bits='64' id='0be27bb8'/>
    <qualified-type-def type-id='aae50d7a' const='yes' id='02fe895b'/>
    <pointer-type-def type-id='02fe895b' size-in-bits='64' id='27b25ce3'/>
    <qualified-type-def type-id='1edf7046' const='yes' id='4916f6b7'/>
    <pointer-type-def type-id='4916f6b7' size-in-bits='64' id='ac263927'/>
    <qualified-type-def type-id='112fb846' const='yes' id='d5a4d2e5'/>
    <pointer-type-def type-id='d5a4d2e5' size-in-bits='64' id='2177dbdd'/>
    <pointer-type-def type-id='2177dbdd' size-in-bits='64' id='a6af45d5'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <qualified-type-def type-id='b96825af' const='yes' id='2b61797f'/>
    <pointer-type-def type-id='2b61797f' size-in-bits='64' id='9f7200cf'/>
    <function-decl name='dwprof_follow' mangled-name='dwprof_follow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_follow@@DWPROF_0.1'>
      <parameter type-id='95e97e5e' name='pid'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='dwprof_map' mangled-name='dwprof_map' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_map@@DWPROF_0.1'>
      <parameter type-id='95e97e5e' name='pid'/>
      <parameter type-id='27b25ce3' name='mapping'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='dwprof_unmap' mangled-name='dwprof_unmap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_unmap@@DWPROF_0.1'>
      <parameter type-id='95e97e5e' name='pid'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='dwprof_describe_runtimes' mangled-name='dwprof_describe_runtimes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_describe_runtimes@@DWPROF_0.2'>
      <parameter type-id='95e97e5e' name='map_fd'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='dwprof_unwind' mangled-name='dwprof_unwind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_unwind@@DWPROF_0.1'>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='fields_size'/>
      <parameter type-id='a6af45d5' name='sample'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='dwprof_name' mangled-name='dwprof_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_name@@DWPROF_0.1'>
      <parameter type-id='95e97e5e' name='pid'/>
      <parameter type-id='713a56f5' name='addresses'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac263927' name='opts'/>
      <parameter type-id='0be27bb8' name='frames'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/read.c' language='LANG_C11'>
    <typedef-decl name='dwprof_sample_fn' type-id='30b9b3e9' id='75712b72'/>
    <pointer-type-def type-id='75712b72' size-in-bits='64' id='ced9076b'/>
    <function-decl name='dwprof_read' mangled-name='dwprof_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_read@@DWPROF_0.1'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='ced9076b' name='fn'/>
      <parameter type-id='eaa32e2f' name='context'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='30b9b3e9'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2177dbdd'/>
      <return type-id='95e97e5e'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='lib/result.c' language='LANG_C11'>
    <function-decl name='dwprof_end_name' mangled-name='dwprof_end_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='dwprof_end_name@@DWPROF_0.1'>
      <parameter type-id='628161c8' name='end'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
