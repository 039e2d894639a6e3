// gemmi, behind a C interface: mmCIF, and what is known of elements and residues.
extern "C" {
#include "server/molecule/read/records.h"
}

#include <gemmi/elem.hpp>
#include <gemmi/read_cif.hpp>
#include <gemmi/resinfo.hpp>

#include <cmath>
#include <cstring>
#include <map>

namespace {

// The authors' names come first, since they are what PDB files and papers have.
enum Column { X = 0, Y = 1, Z = 2, Chain = 3, Residue = 5, Number = 7, Name = 9, Insertion = 11 };
enum { Alternate = Insertion + 1, Element, Occupancy, Group, Model };

gemmi::cif::Table atom_table(gemmi::cif::Block &block) {
    return block.find("_atom_site.",
                      {"Cartn_x", "Cartn_y", "Cartn_z", "?auth_asym_id", "?label_asym_id",
                       "?auth_comp_id", "?label_comp_id", "?auth_seq_id", "?label_seq_id",
                       "?auth_atom_id", "?label_atom_id", "?pdbx_PDB_ins_code", "?label_alt_id",
                       "?type_symbol", "?occupancy", "?group_PDB", "?pdbx_PDB_model_num"});
}

using Row = gemmi::cif::Table::Row;

std::string text_of(const Row &row, int column) {
    return row.has2(column) ? row.str(column) : std::string();
}

vw_status set_name(char *name, const Row &row, int column, const std::string &suffix = "") {
    std::string text = text_of(row, row.has2(column) ? column : column + 1) + suffix;
    return vw_set_name(name, text.data(), text.size());
}

// A number may end in its uncertainty: 1.234(5).
bool number_of(const Row &row, int column, double *number) {
    std::string text = text_of(row, column);
    return vw_read_number(text.data(), std::strcspn(text.c_str(), "("), number);
}

vw_status add_atom(const Row &row, uint32_t model, vw_records *records) {
    vw_record record = {};
    for (int axis = X; axis <= Z; axis++)
        if (!number_of(row, axis, &record.center[axis]))
            return vw_fail(VW_INVALID, "row %zu of _atom_site has no %c coordinate",
                           records->count + 1, "xyz"[axis]);
    double occupancy = 1;
    record.occupancy = number_of(row, Occupancy, &occupancy) ? static_cast<float>(occupancy) : 1;
    record.radius = -1;
    record.model = model;
    record.alternate = text_of(row, Alternate).c_str()[0];
    record.hetero = text_of(row, Group) == "HETATM";
    (void)vw_find_element(text_of(row, Element).c_str(), record.element);
    VW_TRY(set_name(record.chain, row, Chain));
    VW_TRY(set_name(record.residue, row, Residue));
    VW_TRY(set_name(record.number, row, Number, text_of(row, Insertion)));
    VW_TRY(set_name(record.name, row, Name));
    return vw_add_record(records, &record);
}

vw_status add_atoms(gemmi::cif::Document document, vw_records *records) {
    for (gemmi::cif::Block &block : document.blocks) {
        std::map<std::string, uint32_t> models;
        for (Row row : atom_table(block)) {
            auto model = models.emplace(text_of(row, Model), models.size()).first;
            VW_TRY(add_atom(row, model->second, records));
        }
        if (records->count)
            return vw_ok();
    }
    return vw_fail(VW_INVALID, "this CIF file has no _atom_site table with Cartesian coordinates");
}

} // namespace

vw_status vw_read_mmcif(const char *text, size_t size, vw_records *records) {
    records->format = "mmcif";
    try {
        return add_atoms(gemmi::read_cif_from_memory(text, size, "mmCIF"), records);
    } catch (const std::bad_alloc &) {
        return vw_no_memory();
    } catch (const std::exception &error) {
        return vw_fail(VW_INVALID, "%.*s", static_cast<int>(std::strcspn(error.what(), "\r\n")),
                       error.what());
    }
}

bool vw_find_element(const char *symbol, char element[4]) {
    size_t length = std::strlen(symbol);
    bool letters = length == 1 || (length == 2 && std::isalpha(symbol[1] & 0xFF));
    gemmi::El found = letters ? gemmi::find_element(symbol) : gemmi::El::X;
    if (found == gemmi::El::X)
        return false;
    std::strncpy(element, gemmi::element_name(found), 3);
    element[3] = '\0';
    return true;
}

double vw_van_der_waals_radius(const char *element) {
    return std::round(gemmi::vdw_radius(gemmi::find_element(element)) * 100.0) / 100;
}

bool vw_is_standard_residue(const char *name) {
    const gemmi::ResidueInfo residue = gemmi::find_tabulated_residue(name);
    return (residue.is_amino_acid() || residue.is_nucleic_acid()) && residue.is_standard();
}
