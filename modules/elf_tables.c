#include "modules/elf_tables.h"

static Elf_Scn *find_section(const struct image *image, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(image->elf, section))) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

bool elf_tables_has_section(const struct image *image, uint32_t type)
{
	GElf_Shdr header;

	return find_section(image, type, &header);
}

static struct elf_place place_in_file(const struct image *image, uint64_t offset, uint64_t size)
{
	if (offset > image->file_size || size > image->file_size - offset)
		return (struct elf_place){ 0 };
	return (struct elf_place){ offset, size };
}

static struct elf_place place_at(const struct image *image, uint64_t address, uint64_t size)
{
	uint64_t offset;

	if (!address || !image_offset_of(image, address, &offset))
		return (struct elf_place){ 0 };
	return place_in_file(image, offset, size);
}

static struct elf_place place_of(const struct image *image, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
	    (header.sh_flags & SHF_COMPRESSED))
		return (struct elf_place){ 0 };
	return place_in_file(image, header.sh_offset, header.sh_size);
}

static Elf_Data *data_in(const struct image *image, struct elf_place place, Elf_Type type)
{
	return place.size
		       ? elf_getdata_rawchunk(image->elf, (int64_t)place.offset, place.size, type)
		       : NULL;
}

static Elf_Data *data_at(const struct image *image, uint64_t address, uint64_t size, Elf_Type type)
{
	return data_in(image, place_at(image, address, size), type);
}

uint64_t elf_tables_tag(Elf_Data *dynamic, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

Elf_Data *elf_tables_dynamic(const struct image *image)
{
	GElf_Phdr header;

	if (!image_program_header(image, PT_DYNAMIC, &header))
		return NULL;
	return data_at(image, header.p_vaddr, header.p_filesz, ELF_T_DYN);
}

/* The last symbol ends the chain of the highest bucket, and its hash has the lowest bit set. */
static uint64_t count_by_gnu_hash(const struct image *image, uint64_t address)
{
	struct {
		uint32_t bucket_count, first_symbol, filter_count, shift;
	} header;
	uint64_t buckets_address, chains, last = 0;
	Elf_Data *buckets;
	uint32_t hash;

	if (!address || image_read(image, address, &header, sizeof(header)) != sizeof(header))
		return 0;
	buckets_address = address + sizeof(header) +
			  gelf_fsize(image->elf, ELF_T_ADDR, header.filter_count, EV_CURRENT);
	buckets = data_at(image, buckets_address, header.bucket_count * sizeof(hash), ELF_T_WORD);
	for (size_t i = 0; buckets && i < header.bucket_count; i++)
		last = MAX(last, ((const uint32_t *)buckets->d_buf)[i]);
	if (!buckets || last < header.first_symbol)
		return header.first_symbol;
	chains = buckets_address + buckets->d_size - header.first_symbol * sizeof(hash);
	for (int steps = 0; steps < UINT16_MAX; steps++, last++) {
		if (image_read(image, chains + last * sizeof(hash), &hash, sizeof(hash)) !=
			    sizeof(hash) ||
		    (hash & 1))
			break;
	}
	return last + 1;
}

static uint64_t count_dynamic_symbols(const struct image *image, Elf_Data *dynamic)
{
	uint64_t hash = elf_tables_tag(dynamic, DT_HASH);
	uint32_t counts[2]; /* of buckets and of symbols */

	if (hash && image_read(image, hash, counts, sizeof(counts)) == sizeof(counts))
		return counts[1];
	return count_by_gnu_hash(image, elf_tables_tag(dynamic, DT_GNU_HASH));
}

static struct elf_symbol_places locate_as_linker(const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	uint64_t count = count_dynamic_symbols(image, dynamic);

	return (struct elf_symbol_places){
		.symbols = place_at(image, elf_tables_tag(dynamic, DT_SYMTAB),
				    gelf_fsize(image->elf, ELF_T_SYM, count, EV_CURRENT)),
		.names = place_at(image, elf_tables_tag(dynamic, DT_STRTAB),
				  elf_tables_tag(dynamic, DT_STRSZ)),
		.versions = place_at(image, elf_tables_tag(dynamic, DT_VERSYM),
				     count * sizeof(GElf_Versym)),
	};
}

/* If the last byte of the strings is a NUL, every one of them ends. */
static struct elf_symbols checked(struct elf_symbols table)
{
	if (!table.symbols || !table.names || !table.names->d_buf || !table.names->d_size ||
	    ((const char *)table.names->d_buf)[table.names->d_size - 1])
		return (struct elf_symbols){ 0 };
	return table;
}

static struct elf_symbols read_section(const struct image *image, uint32_t type)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(image, type, &header);

	if (!section)
		return (struct elf_symbols){ 0 };
	return checked((struct elf_symbols){
		.symbols = elf_getdata(section, NULL),
		.names = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL),
	});
}

struct elf_symbols elf_tables_symtab(const struct image *image)
{
	return read_section(image, SHT_SYMTAB);
}

struct elf_symbols elf_tables_dynsym(const struct image *image)
{
	struct elf_symbols table = read_section(image, SHT_DYNSYM);
	struct elf_symbol_places places;
	GElf_Shdr header;

	if (table.symbols) {
		table.versions = elf_getdata(find_section(image, SHT_GNU_versym, &header), NULL);
		return table;
	}
	places = locate_as_linker(image);
	return checked((struct elf_symbols){
		.symbols = data_in(image, places.symbols, ELF_T_SYM),
		.names = data_in(image, places.names, ELF_T_BYTE),
		.versions = data_in(image, places.versions, ELF_T_HALF),
	});
}

static struct elf_symbol_places checked_places(const struct image *image,
					       struct elf_symbol_places table)
{
	char last;

	if (!table.symbols.size || !table.names.size ||
	    table.symbols.size % gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT) ||
	    elf_getident(image->elf, NULL)[EI_DATA] != ELFDATA2LSB ||
	    !image_read_file(image, table.names.offset + table.names.size - 1, &last, 1) || last)
		return (struct elf_symbol_places){ 0 };
	return table;
}

static struct elf_symbol_places locate_section(const struct image *image, uint32_t type)
{
	struct elf_symbol_places table = { 0 };
	GElf_Shdr header;
	Elf_Scn *section = find_section(image, type, &header);

	if (section)
		table = (struct elf_symbol_places){
			place_of(image, section),
			place_of(image, elf_getscn(image->elf, header.sh_link)),
		};
	return checked_places(image, table);
}

struct elf_symbol_places elf_tables_locate_symtab(const struct image *image)
{
	return locate_section(image, SHT_SYMTAB);
}

struct elf_symbol_places elf_tables_locate_dynsym(const struct image *image)
{
	struct elf_symbol_places table = locate_section(image, SHT_DYNSYM);

	if (!table.symbols.size)
		return checked_places(image, locate_as_linker(image));
	table.versions = place_of(image, find_section(image, SHT_GNU_versym, &(GElf_Shdr){ 0 }));
	return table;
}

const char *elf_tables_name(const struct elf_symbols *table, const GElf_Sym *symbol)
{
	if (!symbol->st_name || symbol->st_name >= table->names->d_size)
		return NULL;
	return (const char *)table->names->d_buf + symbol->st_name;
}

struct elf_relocations elf_tables_dynamic_relocations(const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	bool is_rel = arch_is_32_bit(image->arch);
	uint64_t entry_size = is_rel ? sizeof(Elf32_Rel) : sizeof(Elf64_Rela);
	uint64_t size = elf_tables_tag(dynamic, is_rel ? DT_RELSZ : DT_RELASZ);
	uint64_t relative_count = elf_tables_tag(dynamic, is_rel ? DT_RELCOUNT : DT_RELACOUNT);

	return (struct elf_relocations){ elf_tables_tag(dynamic, is_rel ? DT_REL : DT_RELA), size,
					 MIN(relative_count * entry_size, size) };
}

static Elf_Type relocation_type(const struct image *image)
{
	return arch_is_32_bit(image->arch) ? ELF_T_REL : ELF_T_RELA;
}

Elf_Data *elf_tables_plt_relocations(const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	uint32_t section_type = relocation_type(image) == ELF_T_REL ? SHT_REL : SHT_RELA;

	if (dynamic)
		return data_at(image, elf_tables_tag(dynamic, DT_JMPREL),
			       elf_tables_tag(dynamic, DT_PLTRELSZ), relocation_type(image));
	/* A static program has only those that choose a function for the processor. */
	return elf_getdata(find_section(image, section_type, &(GElf_Shdr){ 0 }), NULL);
}

Elf_Data *elf_tables_other_relocations(const struct image *image)
{
	const struct elf_relocations table = elf_tables_dynamic_relocations(image);

	return data_at(image, table.address + table.relative_size, table.size - table.relative_size,
		       relocation_type(image));
}

bool elf_tables_relocation(const struct image *image, Elf_Data *table, int index,
			   GElf_Rela *relocation)
{
	uint32_t addend = 0;
	GElf_Rel entry;

	if (!gelf_getrel(table, index, &entry))
		return gelf_getrela(table, index, relocation);
	if (!GELF_R_SYM(entry.r_info))
		image_read(image, entry.r_offset, &addend, sizeof(addend));
	*relocation = (GElf_Rela){ entry.r_offset, entry.r_info, addend };
	return true;
}

void elf_tables_relocate(const struct image *image, struct section *data)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	Elf_Data *table = data_at(image, elf_tables_tag(dynamic, DT_RELA),
				  elf_tables_tag(dynamic, DT_RELASZ), ELF_T_RELA);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
		uint64_t offset = relocation.r_offset - data->address;
		uint32_t type = GELF_R_TYPE(relocation.r_info);

		if ((type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) &&
		    offset < data->size && data->size - offset >= sizeof(relocation.r_addend))
			memcpy(data->bytes + offset, &relocation.r_addend,
			       sizeof(relocation.r_addend));
	}
}
