#include "fetch/candidate.h"

#include "symbolize/portable_pdb.h"

static bool has_content(const struct elf_file *file, const char *name)
{
	const Elf64_Shdr *section = elf_file_section_named(file, name);
	return section && section->sh_type != SHT_NOBITS && section->sh_size;
}

static bool is_cut_short(const struct elf_file *file)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const Elf64_Shdr *section = &file->sections[i];
		if (section->sh_type != SHT_NOBITS &&
		    (section->sh_offset > file->size || section->sh_size > file->size - section->sh_offset))
			return true;
	}
	return file->header.e_shnum && !file->section_count;
}

static int judge_elf(const struct store_key *key, int fd, struct error *err)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open_any_cpu(fd, &file, err) < 0)
		return error_say(err, ERROR_INPUT, -ENOEXEC, "is no 64-bit ELF file");
	if (is_cut_short(&file))
		return error_say(err, ERROR_INPUT, -EBADMSG, "is damaged or cut short");
	if (strcmp(file.build_id, key->build_id) != 0)
		return error_say(err, ERROR_INPUT, -ESTALE, "is of another build");
	// The file that dwz shares may have nothing but strings.
	if (has_content(&file, ".debug_info") || has_content(&file, ".zdebug_info") || has_content(&file, ".debug_str"))
		return CANDIDATE_HAS_LINES;
	bool has_names = has_content(&file, ".symtab") || has_content(&file, ".gnu_debugdata");
	return has_names ? CANDIDATE_HAS_NAMES : CANDIDATE_STRIPPED;
}

static int judge_pdb(const struct store_key *key, int fd, struct error *err)
{
	CLEANUP(portable_pdb_destroyp) struct portable_pdb *pdb = NULL;
	return portable_pdb_read_file(fd, key->request->pdb_signature, &pdb, err) ?: CANDIDATE_HAS_LINES;
}

int candidate_offer(struct candidate *best, const struct store_key *key, int fd, struct error *err)
{
	int worth = key->request->kind == DEBUG_FILE_ELF ? judge_elf(key, fd, err) : judge_pdb(key, fd, err);
	if (worth > (int)best->worth) {
		closep(&best->fd);
		*best = (struct candidate){ fd, worth };
	} else {
		close(fd);
	}
	return MIN(worth, 0);
}

bool candidate_has_magic(const struct store_key *key, const uint8_t *start)
{
	return memcmp(start, key->request->kind == DEBUG_FILE_ELF ? ELFMAG : "BSJB", SELFMAG) == 0;
}
