<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='dwprof_arch' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_flag' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_frame_flag' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_ids' size='12' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_name_flag' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='dwprof_record' size='464' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='walker_description' size='96' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='walker_key' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='walker_section' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='lib/abi/types.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='3f1a6b60' size-in-bits='640' id='49c024a5'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='d3130597' size-in-bits='2112' id='0f67605e'>
      <subrange length='33' type-id='f0981eeb' id='6a5934df'/>
    </array-type-def>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='128' id='ac1fa8c0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9a4ff801' size-in-bits='768' id='afc90e41'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <enum-decl name='dwprof_arch' id='e90c2fc7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_ARCH_NONE' value='0'/>
      <enumerator name='DWPROF_ARCH_X86_64' value='1'/>
      <enumerator name='DWPROF_ARCH_ARM64' value='2'/>
      <enumerator name='DWPROF_ARCH_X86' value='3'/>
      <enumerator name='DWPROF_ARCH_ARM' value='4'/>
    </enum-decl>
    <enum-decl name='dwprof_flag' id='582a5b55'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_NO_LINES' value='1'/>
      <enumerator name='DWPROF_DEBUGINFOD' value='2'/>
    </enum-decl>
    <enum-decl name='dwprof_frame_flag' id='d2990d6f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_FRAME_INLINED' value='1'/>
      <enumerator name='DWPROF_FRAME_RETURN' value='2'/>
      <enumerator name='DWPROF_FRAME_MACHINERY' value='4'/>
    </enum-decl>
    <enum-decl name='dwprof_name_flag' id='fe35f52f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='DWPROF_NAME_ALL_RETURNS' value='1'/>
      <enumerator name='DWPROF_NAME_NO_RETURNS' value='2'/>
    </enum-decl>
    <class-decl name='dwprof_ids' size-in-bits='96' is-struct='yes' visibility='default' id='7e1ccb06'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid_namespace' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='pid' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tid' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_part' size-in-bits='64' is-struct='yes' visibility='default' id='ca8af3f9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_range' size-in-bits='192' is-struct='yes' visibility='default' id='9a4ff801'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='ca8af3f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='missing' type-id='ca8af3f9' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='dwprof_record' size-in-bits='3712' is-struct='yes' visibility='default' id='7610f0f9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='version' type-id='d315442e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='arch' type-id='8f048e17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24'>
        <var-decl name='range_count' type-id='8f048e17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='cpu' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='time_ns' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pid' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='tid' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='comm' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cgroup_id' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='period' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='trigger' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='live_bytes' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='registers' type-id='0f67605e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2624'>
        <var-decl name='ranges' type-id='afc90e41' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3392'>
        <var-decl name='kernel_chain' type-id='ca8af3f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3456'>
        <var-decl name='user_chain' type-id='ca8af3f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3520'>
        <var-decl name='payload' type-id='ca8af3f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3584'>
        <var-decl name='ids' type-id='ca8af3f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3648'>
        <var-decl name='calls' type-id='ca8af3f9' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='walker_description' size-in-bits='768' is-struct='yes' visibility='default' id='70532d3a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='code_address' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='code_size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='number' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='layout' type-id='49c024a5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='walker_key' size-in-bits='64' is-struct='yes' visibility='default' id='3a045a8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='number' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='walker_section' size-in-bits='64' is-struct='yes' visibility='default' id='5005bd87'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='number' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__u16' type-id='f0981eec' id='d315442e'/>
    <typedef-decl name='__u32' type-id='f0981eed' id='3f1a6b60'/>
    <typedef-decl name='__u64' type-id='f0981eee' id='d3130597'/>
    <typedef-decl name='__u8' type-id='002ac4a6' id='8f048e17'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='f0981eee'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <var-decl name='dwprof_flag' type-id='582a5b55' mangled-name='dwprof_flag' visibility='default' elf-symbol-id='dwprof_flag'/>
    <var-decl name='dwprof_frame_flag' type-id='d2990d6f' mangled-name='dwprof_frame_flag' visibility='default' elf-symbol-id='dwprof_frame_flag'/>
    <var-decl name='dwprof_name_flag' type-id='fe35f52f' mangled-name='dwprof_name_flag' visibility='default' elf-symbol-id='dwprof_name_flag'/>
    <var-decl name='dwprof_arch' type-id='e90c2fc7' mangled-name='dwprof_arch' visibility='default' elf-symbol-id='dwprof_arch'/>
    <var-decl name='dwprof_record' type-id='7610f0f9' mangled-name='dwprof_record' visibility='default' elf-symbol-id='dwprof_record'/>
    <var-decl name='dwprof_ids' type-id='7e1ccb06' mangled-name='dwprof_ids' visibility='default' elf-symbol-id='dwprof_ids'/>
    <var-decl name='walker_key' type-id='3a045a8f' mangled-name='walker_key' visibility='default' elf-symbol-id='walker_key'/>
    <var-decl name='walker_description' type-id='70532d3a' mangled-name='walker_description' visibility='default' elf-symbol-id='walker_description'/>
    <var-decl name='walker_section' type-id='5005bd87' mangled-name='walker_section' visibility='default' elf-symbol-id='walker_section'/>
  </abi-instr>
</abi-corpus>
