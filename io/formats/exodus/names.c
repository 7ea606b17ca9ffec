#include "io/formats/exodus/names.h"

const mp_exodus_set_names mp_exodus_sets[] = {
    [MP_BLOCK] = {"num_el_blk", "eb_prop1", "eb_names", "eb_status", "num_el_in_blk", "connect",
                  NULL},
    [MP_CELL_SET] = {"num_elem_sets", "els_prop1", "els_names", "els_status", "num_ele_els",
                     "elem_els", "dist_fact_els"},
    [MP_FACET_SET] = {"num_side_sets", "ss_prop1", "ss_names", "ss_status", "num_side_ss",
                      "elem_ss", "dist_fact_ss"},
    [MP_NODE_SET] = {"num_node_sets", "ns_prop1", "ns_names", "ns_status", "num_nod_ns", "node_ns",
                     "dist_fact_ns"},
};

mp_exodus_name mp_exodus_format_name(const char *format, ...) {
  mp_exodus_name name;
  MP_FORMAT_INTO(name.text, format);
  return name;
}
