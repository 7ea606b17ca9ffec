// gmsh's .msh: version 4.1 or 2.2, binary or text.
#include "io/text/decimal.h"
#include "kernels/base/host.h"
#include "pipeline/export/gmsh_rows.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/spelling.h"
#include "pipeline/files/output_options.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

static const mp_name_space no_names = {"gmsh", .longest = 127, .forbidden = "\""};

static void end_section(mp_gmsh_output *out, const char *name) {
  mp_record_file_print(&out->file, "%s$End%s\n", out->is_text ? "" : "\n", name);
}

static void add_format(mp_gmsh_output *out) {
  mp_record_file_print(&out->file, "$MeshFormat\n%s %d 8\n", out->is_version_2 ? "2.2" : "4.1",
                       !out->is_text);
  if (!out->is_text)
    mp_gmsh_put_int(out, 1, '\n'); // It shows the byte order.
  end_section(out, "MeshFormat");
}

static void add_names(mp_gmsh_output *out) {
  const mp_gmsh_physical *first = out->layout.groups, *end = first + out->layout.group_count;
  int count = 0;
  for (const mp_gmsh_physical *group = first; group < end; group++)
    count += group->set->name[0] != '\0';
  if (count == 0)
    return;
  mp_record_file_print(&out->file, "$PhysicalNames\n%d\n", count);
  mp_name_space names = no_names;
  for (const mp_gmsh_physical *group = first; group < end; group++) {
    if (group > first && group->dimension != group[-1].dimension)
      mp_name_space_free(&names); // Each dimension has its own.
    if (group->set->name[0])
      mp_record_file_print(&out->file, "%d %" PRId64 " \"%s\"\n", group->dimension, group->tag,
                           mp_name_space_spell_set(&names, group->set));
  }
  mp_name_space_free(&names);
  mp_record_file_print(&out->file, "$EndPhysicalNames\n");
}

// An entity has no shape, so the whole mesh's box stands for its own.
static void add_entity(mp_gmsh_output *out, const mp_gmsh_family *entity, mp_box box) {
  const bool is_point = entity->dimension == 0;
  mp_gmsh_put_int(out, entity->tag, ' ');
  mp_gmsh_put_point(out, box.low);
  if (!is_point)
    mp_gmsh_put_point(out, box.high);
  mp_gmsh_put_size(out, entity->group_count, is_point && entity->group_count == 0 ? '\n' : ' ');
  for (int at = 0; at < entity->group_count; at++)
    mp_gmsh_put_int(out, entity->groups[at],
                    is_point && at + 1 == entity->group_count ? '\n' : ' ');
  if (!is_point)
    mp_gmsh_put_size(out, 0, '\n'); // No entities bound it.
}

static void add_entities(mp_gmsh_output *out) {
  const mp_gmsh_layout *layout = &out->layout;
  const mp_mesh *mesh = layout->model->mesh;
  const mp_box box = mesh->verts.own.total > 0 ? mp_mesh_box(mesh) : (mp_box){0};
  mp_record_file_print(&out->file, "$Entities\n");
  for (int dimension = 0; dimension < 4; dimension++)
    mp_gmsh_put_size(out, layout->last_entity_tags[dimension], dimension < 3 ? ' ' : '\n');
  for (int dimension = 0; dimension < 4; dimension++)
    for (int at = 0; at < layout->entity_count; at++)
      if (layout->entities[at].dimension == dimension)
        add_entity(out, &layout->entities[at], box);
  end_section(out, "Entities");
}

static int64_t find_least_tag(const mp_gmsh_layout *layout, mp_association association) {
  const mp_user_numbers *given = &layout->numbers[association];
  if (given->field < 0)
    return 1;
  int64_t least = given->largest;
  for (mp_lid row = 0; row < mp_mesh_rows(layout->model->mesh, association)->count; row++)
    least = MP_MIN(least, given->numbers[row]);
  return (int64_t)mp_comm_reduce(MP_OP_MIN, (uint64_t)least);
}

static void begin_rows(mp_gmsh_output *out, mp_association association, int blocks, int64_t rows) {
  mp_record_file_print(&out->file, "$%s\n", association == MP_ON_POINTS ? "Nodes" : "Elements");
  if (out->is_version_2) {
    mp_record_file_print(&out->file, "%" PRId64 "\n", rows);
    return;
  }
  mp_gmsh_put_size(out, blocks, ' ');
  mp_gmsh_put_size(out, rows, ' ');
  mp_gmsh_put_size(out, rows > 0 ? find_least_tag(&out->layout, association) : 0, ' ');
  mp_gmsh_put_size(out, out->layout.largest_tags[association], '\n');
}

// All are in one block, so that they keep their order.
static void add_nodes(mp_gmsh_output *out) {
  const int64_t nodes = out->layout.model->mesh->verts.own.total;
  begin_rows(out, MP_ON_POINTS, 1, nodes);
  if (!out->is_version_2) {
    mp_gmsh_put_int(out, out->layout.entities[0].dimension, ' ');
    mp_gmsh_put_int(out, out->layout.entities[0].tag, ' ');
    mp_gmsh_put_int(out, 0, ' '); // Not parametric.
    mp_gmsh_put_size(out, nodes, '\n');
  }
  mp_gmsh_add_nodes(out);
  end_section(out, "Nodes");
}

static void add_elements(mp_gmsh_output *out) {
  begin_rows(out, MP_ON_CELLS, out->layout.block_count, out->layout.element_count);
  for (int at = 0; at < out->layout.block_count; at++)
    mp_gmsh_add_elements(out, &out->layout.blocks[at]);
  end_section(out, "Elements");
}

static void add_view(mp_gmsh_output *out, int at, const char *name) {
  const mp_gmsh_layout *layout = &out->layout;
  const mp_mesh *mesh = layout->model->mesh;
  const bool is_on_nodes = mesh->schema.fields[at].association == MP_ON_POINTS;
  const char *section = is_on_nodes ? "NodeData" : "ElementData";
  const mp_stored_field field = mp_model_field(layout->model, at);
  char times[MP_DECIMAL_BYTES + 3] = "0";
  if (mesh->schema.has_time)
    *mp_print_real(stpcpy(times, "1\n"), mesh->schema.time) = '\0';
  mp_record_file_print(&out->file, "$%s\n1\n\"%s\"\n%s\n3\n0\n%d\n%" PRId64 "\n", section, name,
                       times, field.components,
                       is_on_nodes ? mesh->verts.own.total : layout->element_count);
  if (is_on_nodes)
    mp_gmsh_add_values(out, field, NULL);
  for (int block = 0; !is_on_nodes && block < layout->block_count; block++)
    mp_gmsh_add_values(out, field, &layout->blocks[block]);
  end_section(out, section);
}

// Returns how many.
static int add_views(mp_gmsh_output *out, bool *is_held) {
  const mp_schema *schema = &out->layout.model->mesh->schema;
  mp_name_space names = no_names; // gmsh would join the views of one name.
  MP_HOST_SCRATCH char *integers = NULL;
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    is_held[at] = true;
    if (mp_field_is_hidden(field) || at == out->layout.numbers[field->association].field)
      continue;
    add_view(out, at, mp_name_space_spell(&names, field->name, "field"));
    if (!mp_number_is_real(field->type))
      mp_text_list_add(&integers, field->name);
  }
  if (integers)
    mp_warn("the gmsh file holds these fields of integers as reals: %s", integers);
  const int count = names.taken_count;
  mp_name_space_free(&names);
  return count;
}

static void warn_of_sides(const mp_model *model) {
  MP_HOST_SCRATCH char *list = NULL;
  for (const mp_set **set = model->sets; *set; set++) {
    uint32_t sides = 0;
    for (int at = 0; (*set)->kind == MP_FACET_SET && at < model->class_count; at++)
      sides |= mp_class_sides_in(&model->classes[at], *set);
    MP_HOST_SCRATCH char *label = mp_set_label(*set);
    if (sides > 1)
      mp_text_list_add(&list, label);
  }
  if (list)
    mp_warn("the gmsh file leaves out which side of their facets these sets are on: %s", list);
}

static void add_sections(mp_gmsh_output *out) {
  mp_model *model = out->layout.model;
  add_format(out);
  add_names(out);
  if (!out->is_version_2)
    add_entities(out);
  add_nodes(out);
  add_elements(out);
  MP_HOST_SCRATCH bool *is_held = MP_HOST_NEW(bool, model->mesh->schema.field_count);
  const bool has_views = add_views(out, is_held) > 0;
  const int64_t *largest = out->layout.largest_tags;
  if ((has_views || out->is_version_2) && MP_MAX(largest[0], largest[1]) > INT32_MAX)
    mp_fail(MP_BAD_INPUT,
            "a gmsh file with fields, or of version 2.2, holds at most %d nodes or elements; write "
            ".hdf or .xdmf instead",
            INT32_MAX);
  warn_of_sides(model);
  mp_model_warn_of_losses(
      model, &(mp_holdings){
                 {true, true, true, true}, .set_ids = true, .time = has_views, .fields = is_held});
}

void mp_mesh_save_gmsh(const mp_mesh *mesh, const mp_output_options *output,
                       mp_atomic_batch *pending_files) {
  mp_model model = mp_model_create(mesh, "gmsh");
  const bool is_version_2 = output->version == MP_GMSH_2_2;
  mp_gmsh_output out = {.layout = mp_gmsh_lay_out(&model, is_version_2),
                        .is_text = output->ascii,
                        .is_version_2 = is_version_2};
  if (mp_agree()) {
    add_sections(&out);
    mp_record_file_write(&out.file, output->path, NULL, NULL, pending_files);
  }
  mp_model_free(&model);
}
